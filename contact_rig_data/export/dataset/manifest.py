"""``contact_rig.json``: a dataset's layout and the record of each episode, in every format.

``--append`` reads it to learn what the dataset already holds. The details that the episodes of one
bag share are stored once, under ``recordings``, and each episode has its key there.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from contact_rig import __version__
from contact_rig.errors import too_new
from contact_rig.files.atomic import replace_text
from contact_rig.files.json_lines import convert_record
from contact_rig_data.export.dataset.episodes import Dataset, DatasetEntry, Details, EpisodeRecord
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import ExportError

MANIFEST = "contact_rig.json"
CARD = "README.md"
# The version that is written, and the only one that can be appended to. Release 0.1 wrote 1.
FORMAT_VERSION = 2

# These fields of the layout have defaults, which must not stand in for a stored key that was lost.
_NEEDED_LAYOUT_KEYS = ("features", "state", "action", "history", "choices")


@dataclass(frozen=True)
class Manifest:
    """The content of a dataset's ``contact_rig.json``.

    Attributes:
        format: One of ``formats.FORMATS``.
        dataset: The folder, the layout and the episodes.
        files: The paths, within the folder, of the files that the export wrote. Any others were
            added by a user, and an append keeps them.
        card_sha256: The digest of the card as the export wrote it, which shows a later edit.
    """

    format: str
    dataset: Dataset
    files: tuple[str, ...]
    card_sha256: str

    def write(self) -> None:
        """Write it into the dataset's folder."""
        recordings: dict[str, Details] = {}
        episodes = []
        for entry in self.dataset.entries:
            key = _store_once(entry.record, recordings)
            record = replace(entry.record, details=entry.record.details | {"recording": key})
            episodes.append({"index": entry.index, "split": entry.split} | vars(record))
        content = {
            "format_version": FORMAT_VERSION,
            "format": self.format,
            "software": f"contact_rig {__version__}",
            "grippers": _gripper_encodings(self.dataset.layout),
            "layout": asdict(self.dataset.layout),
            "episodes": episodes,
            "recordings": recordings,
            "files": self.files,
            "card_sha256": self.card_sha256,
        }
        replace_text(self.dataset.folder / MANIFEST, json.dumps(content, indent=1, allow_nan=False))


def _store_once(record: EpisodeRecord, recordings: dict[str, Details]) -> str:
    """Add the details of an episode's recording unless they are there, and return their key.

    Episodes of one bag that were exported at different times may have different details, as after a
    review. The later details then get a key with a "+".
    """
    key = record.recording_id
    while key in recordings and recordings[key] != record.recording:
        key += "+"
    recordings.setdefault(key, record.recording)
    return key


def _gripper_encodings(layout: DatasetLayout) -> dict[str, dict[str, Any]]:
    """Say of each gripper, and of each command with two values, whether it is binary."""
    return {
        name: {"encoding": "binary" if stream.levels else "continuous", "levels": stream.levels}
        for name, stream in layout.streams.items()
        if stream.spec.subject == "gripper" or stream.levels
    }


def card_digest(folder: Path) -> str:
    """Return the SHA-256 of a dataset's card in hexadecimal; empty if it has no card."""
    path = folder / CARD
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


class _ManifestVersion(msgspec.Struct):
    """What the manifests of all releases have."""

    format_version: int


class _ManifestEpisode(msgspec.Struct):
    """One of ``episodes``. The ``recording`` of its details is a key of ``recordings``."""

    index: int
    split: str
    id: str
    length: int
    samples: dict[str, int]
    instruction: str
    outcome: str
    details: Details


class _ManifestContent(msgspec.Struct):
    """The keys that an append reads."""

    format: str
    layout: DatasetLayout
    episodes: list[_ManifestEpisode]
    recordings: dict[str, Details]
    files: tuple[str, ...]
    card_sha256: str


def read_manifest(folder: Path) -> Manifest:
    """Read the manifest of the dataset in ``folder``.

    Raises:
        ExportError: It is missing or damaged, or this release cannot append to its version.
    """
    path = folder / MANIFEST
    if not path.is_file():
        raise ExportError(f"{folder} is not a dataset of contact-rig export: it has no {MANIFEST}.")
    try:
        stored = json.loads(path.read_bytes())
        _check_version(convert_record(stored, _ManifestVersion).format_version, folder)
        content = convert_record(stored, _ManifestContent)
        for key in _NEEDED_LAYOUT_KEYS:
            if key not in stored["layout"]:
                raise KeyError(key)
        entries = tuple(_entry_of(episode, content.recordings) for episode in content.episodes)
    except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
        raise ExportError(f"{path} is damaged ({error!r}). Export to a new folder.") from error
    dataset = Dataset(folder, content.layout, entries)
    return Manifest(content.format, dataset, content.files, content.card_sha256)


def _check_version(version: int, folder: Path) -> None:
    if version > FORMAT_VERSION:
        raise ExportError(too_new(folder / MANIFEST, version, FORMAT_VERSION))
    if version < FORMAT_VERSION:
        raise ExportError(
            f"{folder} was exported by an earlier release, whose state has no force and whose "
            "commands are interpolated, so new episodes would not match it. It is left as it "
            "is. Export its bags and the new ones together to a new folder."
        )


def _entry_of(episode: _ManifestEpisode, recordings: dict[str, Details]) -> DatasetEntry:
    record = EpisodeRecord(
        id=episode.id,
        length=episode.length,
        samples=episode.samples,
        instruction=episode.instruction,
        outcome=episode.outcome,
        details=episode.details | {"recording": recordings[episode.details["recording"]]},
    )
    return DatasetEntry(episode.index, episode.split, record)
