"""Which campaign a bag belongs to."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from contact_rig.errors import ConfigError, too_new
from contact_rig.yaml_schema import parse, read_yaml_text
from contact_rig_data.campaign.settings import CAMPAIGN_FORMAT, CampaignSettings

CAMPAIGN_FILES = ("campaign.yaml", "campaign.yml")
SPLIT_FILE = "splits.jsonl"


@dataclass(frozen=True)
class Campaign:
    """A campaign. A bag that belongs to none gets the default settings, and no file or folder.

    Attributes:
        folder: Where its splits are recorded.
    """

    settings: CampaignSettings = field(default_factory=CampaignSettings)
    file: Path | None = None
    folder: Path | None = None

    @property
    def references(self) -> dict[Path, Path]:
        """For each session that has one, its reference set. Links are resolved."""
        pairs = self.settings.audit.references.items()
        return {self.path(one).resolve(): self.path(other).resolve() for one, other in pairs}

    def path(self, name: str) -> Path:
        """A path that the campaign file gives."""
        return (self.file.parent if self.file else Path()) / name


def load_campaign(path: Path | str) -> Campaign:
    """Read a campaign file, or the ``campaign.yaml`` of a folder."""
    file = _file_in(Path(path)) if Path(path).is_dir() else Path(path)
    settings = _parse(read_yaml_text(file), str(file))
    return Campaign(settings, _absolute(file), file.parent.resolve())


def find_campaign(bag: Path | str, given: Path | str | None = None) -> Campaign:
    """The campaign file ``given``, or else the nearest one in or above ``bag``.

    Splits that were made without a campaign file are found in the same way.
    """
    if given is not None:
        return load_campaign(given)
    ledger = None
    for folder in folders_above(bag):
        if os.path.lexists(file := _file_in(folder)):
            found = load_campaign(file)
            return Campaign(found.settings, found.file, ledger or found.folder)
        if ledger is None and os.path.lexists(folder / SPLIT_FILE):
            ledger = folder.resolve()
    return Campaign(folder=ledger)


def common_campaign(bags: Iterable[Path], given: Path | str | None = None) -> Campaign:
    """The one campaign of several bags or folders."""
    if given is not None:
        return load_campaign(given)
    found = {c.file and c.file.resolve(): c for c in map(find_campaign, bags)}
    if len(found) > 1:
        names = ", ".join(sorted(str(file or "none") for file in found))
        raise ConfigError(
            f"These folders belong to different campaigns: {names}. Choose one with --campaign."
        )
    return next(iter(found.values()), Campaign())


def folders_above(bag: Path | str) -> list[Path]:
    """``bag`` and the folders above it, nearest first: as it was named, then behind any links."""
    ways = _absolute(Path(bag)), Path(bag).resolve()
    return list(dict.fromkeys(folder for way in ways for folder in (way, *way.parents)))


def _file_in(folder: Path) -> Path:
    files = [folder / name for name in CAMPAIGN_FILES]
    return next(filter(os.path.lexists, files), files[0])


def _absolute(path: Path) -> Path:
    return path.resolve() if ".." in path.parts else path.absolute()


@lru_cache(maxsize=16)
def _parse(text: str, source: str) -> CampaignSettings:
    if all(line.lstrip()[:1] in ("", "#") for line in text.splitlines()):
        return CampaignSettings()  # It only marks the folder.
    version = re.search(r"^format: *(\d{1,9})\b", text, re.MULTILINE)
    if version and int(version[1]) > CAMPAIGN_FORMAT:
        raise ConfigError(too_new(source, int(version[1]), CAMPAIGN_FORMAT))
    return parse(CampaignSettings, text, source)
