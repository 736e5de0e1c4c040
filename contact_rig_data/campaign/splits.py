"""A campaign's splits, as ``splits.jsonl`` records them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.files.json_lines import JsonObject, convert_record, extend_ledger, read_ledger
from contact_rig.yaml_schema import parse
from contact_rig_data.campaign.assignment import Entry, Key, assign, group_of
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.location import SPLIT_FILE, Campaign, find_campaign
from contact_rig_data.campaign.settings import Split, SplitSettings


@dataclass(frozen=True)
class Splits:
    """The split of each episode that was asked for, by ``EpisodeFacts.key``.

    Attributes:
        added: How many had none before.
    """

    settings: SplitSettings
    of: dict[Key, Split]
    added: int
    warnings: list[str]


def split_settings(campaign: Campaign) -> SplitSettings | None:
    """The campaign file's, or else those on record; None if the campaign has no splits."""
    if campaign.settings.splits or campaign.folder is None:
        return campaign.settings.splits
    return _read(campaign.folder / SPLIT_FILE)[0]


def split_folder(
    campaign: Campaign, paths: Sequence[Path], bags: Sequence[Path]
) -> tuple[Path, int]:
    """Where the splits of ``bags`` belong, and how many of them would not find them unaided.

    Without a campaign, ``paths`` must be one folder, and they belong there.
    """
    folder, owners = campaign.folder, {bag: find_campaign(bag) for bag in bags}
    if folder is None and not (len(paths) == 1 and paths[0].is_dir()):
        raise ConfigError(
            "These belong to no campaign, so there is no place for their splits. Name the one "
            "folder that holds them, or put a campaign.yaml above them."
        )
    folder = folder or paths[0].resolve()
    for bag, own in owners.items():
        if own.folder not in (None, folder) and split_settings(own):
            raise ConfigError(
                f"{bag} gets its splits from {own.folder}, so it cannot get others from {folder}."
            )
    unaided = (
        own.folder == folder if campaign.folder else not own.folder for own in owners.values()
    )
    return folder, len(bags) - sum(unaided)


def assign_splits(
    folder: Path, episodes: Sequence[EpisodeFacts], settings: SplitSettings, record: bool = True
) -> Splits:
    """Look the episodes up, and assign those that are new. Only a change needs a writable file."""
    path = folder / SPLIT_FILE
    splits, lines = _extend(path, episodes, settings)
    if lines and record:
        with extend_ledger(path) as new_lines:
            splits, lines = _extend(path, episodes, settings)
            new_lines.extend(lines)
    return splits


def _extend(
    path: Path, episodes: Sequence[EpisodeFacts], settings: SplitSettings
) -> tuple[Splits, list[dict[str, Any]]]:
    recorded, earlier = _read(path)
    if recorded and _fixed(recorded) != _fixed(settings):
        raise ConfigError(
            f"{path} was made with {_fixed(recorded)}, not {_fixed(settings)}. Splits never "
            "change: restore those settings, or move the file away to begin new splits."
        )
    new, before = assign(episodes, earlier, settings), {e.key: e.split for e in earlier}
    after = before | {entry.key: entry.split for entry in new}
    warnings = []
    if moved := sum(before[key] != after[key] for key in before):
        warnings.append(
            f"{moved} episode(s) changed split, because their object or operator is held out "
            "elsewhere. Earlier exports have them in the old one."
        )
    unknown = sum(not group_of(episode, settings) for episode in episodes)
    if unknown and settings.hold_out != "none":
        warnings.append(
            f"{unknown} episode(s) name no {settings.hold_out}, so they are in train, and may "
            "show one that is held out."
        )
    lines = [{"settings": asdict(settings)}] * (recorded != settings) + list(map(vars, new))
    found = {episode.key: after[episode.key] for episode in episodes}
    return Splits(settings, found, len(after) - len(before), warnings), lines


def _fixed(settings: SplitSettings) -> str:
    shares = "/".join(f"{100 * share:g}" for share in settings.shares.values())
    return f"seed {settings.seed}, shares {shares} and hold_out {settings.hold_out}"


def _read(path: Path) -> tuple[SplitSettings | None, list[Entry]]:
    """Return the latest settings in a ledger of splits, and all of its entries."""
    settings = None
    entries = []
    for line in read_ledger(path, dict[str, Any]):
        if "settings" in line:
            text = json.dumps(line["settings"], ensure_ascii=False)
            settings = parse(SplitSettings, text, f"{path}, in its settings")
            continue
        try:
            entries.append(convert_record(line, Entry))
        except ValueError:
            raise _not_splits(path, line) from None
        if settings is None:
            raise _not_splits(path, line)
    return settings, entries


def _not_splits(path: Path, line: JsonObject) -> ConfigError:
    return ConfigError(
        f"{path} is not a record of splits, as it has the line {json.dumps(line):.200}. "
        "Restore it from a backup."
    )
