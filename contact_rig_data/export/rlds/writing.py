"""Write each episode as one record, and then link the records into a dataset as its shards."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from contact_rig_data.export.dataset.episodes import (
    Dataset,
    DatasetEntry,
    EpisodeRecord,
    FrameChunk,
)
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.rlds.schema import (
    INSTRUCTION,
    METADATA,
    NAME,
    encode_image,
    example_keys,
    features_json,
    shard_path,
    step_flags,
)
from contact_rig_data.export.rlds.tfrecord import ExampleWriter
from contact_rig_data.export.writing.staging import link_or_copy

PART = "episode.tfrecord"
# protobuf cannot parse a message of 2 GiB or more.
LIMIT_BYTES = 2_000_000_000
# After this many frames, an episode that is on course for twice the limit is refused at once.
FRAMES_TO_PREDICT = 100
_DESCRIPTION = (
    "Force, touch, joints and cameras at {fps} steps a second, aligned by contact_rig. Values are "
    "float32, and times are int64 nanoseconds. contact_rig.json names the columns and the labels."
)


def write(
    layout: DatasetLayout, record: EpisodeRecord, chunks: Iterable[FrameChunk], part: Path
) -> None:
    """Write one episode's record into the empty folder ``part``.

    Raises:
        ExportError: As soon as it is clear that the episode cannot fit in a record.
    """
    example = ExampleWriter(part)
    keys = example_keys(layout)
    texts = record.id, record.outcome, json.dumps(record.details)
    for key, text in zip(METADATA, texts, strict=True):
        example.add(f"episode_metadata/{key}", [text.encode()])
    metadata_bytes = example.size
    done = 0
    for chunk in chunks:
        for feature in layout.features:
            values = chunk.values[feature.name]
            if feature.is_image:
                values = [encode_image(layout, feature, pixels) for pixels in values]
            example.add(keys[feature.name], values)
        for key, flags in step_flags(record, done, done + len(chunk)).items():
            example.add(key, flags)
        example.add(INSTRUCTION, [record.instruction.encode()] * len(chunk))
        done += len(chunk)
        bytes_per_frame = (example.size - metadata_bytes) / done
        _check_size(layout, record, done, example.size, bytes_per_frame)
    example.save(part / PART)


def _check_size(
    layout: DatasetLayout, record: EpisodeRecord, done: int, size: int, per_frame: float
) -> None:
    """Refuse an episode whose ``size`` in bytes after ``done`` frames is, or will be, too large."""
    predicted = size + per_frame * (record.length - done)
    if size > LIMIT_BYTES or (done >= FRAMES_TO_PREDICT and predicted > 2 * LIMIT_BYTES):
        raise ExportError(
            f"Episode {record.id} would take about {predicted / 1e9:.1f} GB. RLDS keeps an episode "
            f"in one protobuf message, which holds 2 GB: about "
            f"{LIMIT_BYTES / per_frame / layout.fps:.0f} s of this rig. Lower --fps, mark shorter "
            "episodes, or export as lerobot or hdf5."
        )


def assemble(dataset: Dataset, existing: Dataset | None) -> None:
    """Link the records into ``dataset.folder``, and write the files that describe them.

    A record holds neither its index nor its split, so it is never written again.
    """
    sizes: dict[str, list[int]] = {}
    for entry in dataset.entries:
        target = shard_path(dataset, entry)
        link_or_copy(_source(entry, existing), target)
        sizes.setdefault(entry.split, []).append(target.stat().st_size)
    info = {
        "name": NAME,
        "version": "1.0.0",
        "fileFormat": "tfrecord",
        "description": _DESCRIPTION.format(fps=dataset.layout.fps),
        "splits": [
            {"name": name, "shardLengths": ["1"] * len(each), "numBytes": str(sum(each))}
            for name, each in sizes.items()
        ],
    }
    _save(dataset.folder / "dataset_info.json", info)
    _save(dataset.folder / "features.json", features_json(dataset))


def _source(entry: DatasetEntry, existing: Dataset | None) -> Path:
    """Return an episode's record: in its new part, or in the existing dataset."""
    if entry.part:
        return entry.part / PART
    assert existing and entry.previous is not None
    return shard_path(existing, existing.entries[entry.previous])


def _save(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", "utf-8")
