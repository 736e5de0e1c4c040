"""Writes each episode as a *part*, and gives the parts their places in the dataset.

A part is a folder with one episode in the chosen format. Its name is a digest of everything that
went into it. So an export that is run again after an interruption finds the parts that are still
right, and never takes one that was made with other options or labels.
"""

import hashlib
import shutil
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from contact_rig import __version__
from contact_rig_data.campaign import SPLITS
from contact_rig_data.export.dataset.episodes import (
    Dataset,
    DatasetEntry,
    EpisodeRecord,
    FrameChunk,
)
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.formats import load_format
from contact_rig_data.export.frames.episode import EpisodeTask
from contact_rig_data.export.pictures import decode_chunks
from contact_rig_data.export.planning.plan import ExportPlan
from contact_rig_data.export.workers.stages import ProgressFile

# The hexadecimal digits in a part's name. 128 bits are enough that no two parts share one.
_NAME_DIGITS = 32


def part_name(format_name: str, task: EpisodeTask) -> str:
    """Return the name of an episode's part.

    It changes with the release, the format, the bag's content, the rig, the labels and the layout.
    It does not change with the bag's path or the episode's split, which no part holds.
    """
    placeless = replace(task, path=Path(), episode=replace(task.episode, split=""))
    description = ascii((__version__, format_name, placeless))
    return hashlib.sha256(description.encode()).hexdigest()[:_NAME_DIGITS]


def write_part(progress: ProgressFile, format_name: str, task: EpisodeTask, part: Path) -> None:
    """Write an episode to the folder ``part``. This is the task of the stage ``write``.

    The folder gets its name only when it is whole, so the task may safely be run twice at once.
    """
    unfinished = part.with_suffix(f".{uuid.uuid4().hex}")
    unfinished.mkdir()
    try:
        chunks = progress.report_frames(task.chunks(), task.length)
        write_frames(format_name, task.layout, task.episode.record, chunks, unfinished)
        unfinished.rename(part)
    except OSError:
        if not part.is_dir():  # Otherwise another worker was first.
            raise
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def write_frames(
    format_name: str,
    layout: DatasetLayout,
    record: EpisodeRecord,
    chunks: Iterable[FrameChunk],
    folder: Path,
) -> None:
    """Decode the images of an episode's chunks, and have a format write them into ``folder``."""
    module = load_format(format_name)
    decoded = decode_chunks(layout, chunks, getattr(module, "Shortcut", None))
    module.write(layout, record, decoded, folder)


def number_entries(
    plan: ExportPlan, parts: Mapping[Path, EpisodeTask], existing: Dataset | None
) -> tuple[DatasetEntry, ...]:
    """Return the entries of the new dataset, for the format to assemble.

    They are in order of split. Within a split, the existing episodes come first. One that is
    relabelled or written again keeps its place among them.

    Args:
        plan: Says which existing episodes are relabelled, and which go.
        parts: The task of each episode that was written, by its part.
        existing: The dataset that is appended to, or None.
    """
    written = {
        task.episode.record.id: DatasetEntry(0, task.episode.split, task.episode.record, part)
        for part, task in parts.items()
    }
    relabelled = {task.episode.record.id: task.episode for task in plan.relabelled}
    earlier_entries = existing.entries if existing else ()
    entries = []
    for earlier in earlier_entries:
        record_id = earlier.record.id
        if record_id in relabelled:
            episode = relabelled[record_id]
            entries.append(DatasetEntry(0, episode.split, episode.record, previous=earlier.index))
        elif record_id in written:
            entries.append(written.pop(record_id))
        elif record_id not in plan.dropped_ids:
            entries.append(replace(earlier, previous=earlier.index))
    entries += written.values()

    split_order: tuple[str, ...] = SPLITS
    entries.sort(key=lambda entry: split_order.index(entry.split))
    return tuple(replace(entry, index=index) for index, entry in enumerate(entries))
