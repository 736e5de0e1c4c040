"""``contact_rig.json``: a dataset's layout, and the record of each of its episodes."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from contact_rig import __version__
from contact_rig.errors import too_new
from contact_rig.files.atomic import replace_text
from contact_rig_data.export.format import Dataset, Entry, ExportError, Record
from contact_rig_data.export.layout import Layout

MANIFEST, CARD = "contact_rig.json", "README.md"
FORMAT_VERSION = 2


@dataclass(frozen=True)
class Manifest:
    """``files`` are those that the export wrote, and ``card`` is the digest of its README."""

    format: str
    dataset: Dataset
    files: tuple[str, ...]
    card: str

    def write(self) -> None:
        """What the episodes of one recording share is stored once."""
        layout, episodes = self.dataset.layout, []
        recordings: dict[str, Any] = {}
        for entry in self.dataset.entries:
            record, key = entry.record, entry.record.id.rpartition("-")[0]
            while (
                recordings.setdefault(key, record.details["recording"])
                != record.details["recording"]
            ):
                key += "+"
            fields = vars(replace(record, details=record.details | {"recording": key}))
            episodes.append({"index": entry.index, "split": entry.split} | fields)
        content = {
            "format_version": FORMAT_VERSION,
            "format": self.format,
            "software": f"contact_rig {__version__}",
            "grippers": {
                name: {"encoding": "binary" if s.levels else "continuous", "levels": s.levels}
                for name, s in layout.streams.items()
                if s.spec.subject == "gripper" or s.levels
            },
            "layout": asdict(layout),
            "episodes": episodes,
            "recordings": recordings,
            "files": self.files,
            "card_sha256": self.card,
        }
        replace_text(self.dataset.folder / MANIFEST, json.dumps(content, indent=1, allow_nan=False))


def card_digest(folder: Path) -> str:
    """Of a dataset's README; empty if it has none."""
    path = folder / CARD
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def read_manifest(folder: Path) -> Manifest:
    """Of the dataset in ``folder``, if this release can extend it."""
    path = folder / MANIFEST
    if not path.is_file():
        raise ExportError(f"{folder} is not a dataset of contact-rig export: it has no {MANIFEST}.")
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise ExportError(too_new(path, content["format_version"], FORMAT_VERSION))
        if content["format_version"] < FORMAT_VERSION:
            raise ExportError(
                f"{folder} was exported by an earlier release, whose state has no force and whose "
                "commands are interpolated, so new episodes would not match it. It is left as it "
                "is. Export its bags and the new ones together to a new folder."
            )
        entries = tuple(_entry(each, content["recordings"]) for each in content["episodes"])
        dataset = Dataset(folder, Layout.from_json(content["layout"]), entries)
        return Manifest(content["format"], dataset, tuple(content["files"]), content["card_sha256"])
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise ExportError(f"{path} is damaged ({error!r}). Export to a new folder.") from error


def _entry(fields: dict[str, Any], recordings: dict[str, Any]) -> Entry:
    fields["details"]["recording"] = recordings[fields["details"]["recording"]]
    return Entry(fields.pop("index"), fields.pop("split"), Record(**fields))
