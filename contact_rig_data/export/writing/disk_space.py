"""Refuses an export that the disk cannot hold, before it spends hours on writing.

How well pictures and numbers compress cannot be told from their size. So where room is scarce, the
first moments of a few episodes are written in the real format, and measured.
"""

import math
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from contact_rig_data.export.dataset.episodes import Dataset
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.frames.episode import EpisodeTask
from contact_rig_data.export.writing.parts import write_frames

# When episodes are joined, these files are copied, and so take their room twice. Others are linked.
_COPIED_SUFFIXES = (".hdf5", ".parquet")
# No format needs more than this many times the size of the frames in memory, copies included.
_MOST_GROWTH = 8
# A trial writes at least this many frames, which is enough for two key frames of a video.
_TRIAL_FRAMES = 20
# Trials are made of at most this many episodes. Chosen by judgement.
_TRIAL_EPISODES = 3
# The estimate may be too high, so an export is tried if this share of it is free.
_SHARE_NEEDED = 0.85


def check_space(
    format_name: str, parts: Mapping[Path, EpisodeTask], existing: Dataset | None, scratch: Path
) -> None:
    """Raise ``ExportError`` if the export clearly needs more room than there is.

    Args:
        format_name: One of ``formats.FORMATS``.
        parts: The task of each new episode, by its part. Parts that exist are written already.
        existing: The dataset that is appended to, or None.
        scratch: A folder on the dataset's disk. It is left as it was.
    """
    usage = shutil.disk_usage(scratch)
    if not usage.total:  # Some network file systems do not tell their size.
        return
    written_folders = [part for part in parts if part.is_dir()]
    if existing:
        written_folders.append(existing.folder)
    needed_bytes = float(sum(_copied_bytes(folder) for folder in written_folders))

    unwritten = [task for part, task in parts.items() if not part.is_dir()]
    if needed_bytes + _MOST_GROWTH * sum(map(_bytes_in_memory, unwritten)) < usage.free:
        return
    if unwritten:
        tried = unwritten[:: math.ceil(len(unwritten) / _TRIAL_EPISODES)]
        tried_bytes = sum(_estimate_bytes(format_name, task, scratch) for task in tried)
        needed_bytes += tried_bytes * _frame_count(unwritten) / _frame_count(tried)
    if _SHARE_NEEDED * needed_bytes > usage.free:
        smaller = "--image-size, --fps or --without"
        if format_name == "hdf5":
            smaller += ", or with --format lerobot, which stores video"
        raise ExportError(
            f"The export needs about {_size_text(needed_bytes)} while it is written, and "
            f"{scratch.parent} has {_size_text(usage.free)} free. Make room, choose another disk "
            f"with --out, or make the dataset smaller with {smaller}."
        )


def _frame_count(tasks: Iterable[EpisodeTask]) -> int:
    return sum(task.length for task in tasks)


def _bytes_in_memory(task: EpisodeTask) -> int:
    return sum(feature.frame_bytes for feature in task.layout.features) * task.length


def _stored_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _copied_bytes(folder: Path) -> int:
    """Return the size of the files in a part or a dataset that assembling will copy."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return sum(path.stat().st_size for path in files if path.suffix in _COPIED_SUFFIXES)


class _ChunkSize(NamedTuple):
    """The number of a chunk's frames, and of each channel's samples in it."""

    frames: int
    samples: dict[str, int]


def _estimate_bytes(format_name: str, task: EpisodeTask, scratch: Path) -> float:
    """Estimate the room that an episode takes, with its copy.

    Two trials of different lengths tell the cost of a frame from what every episode costs once.
    """
    chunks: list[_ChunkSize] = []
    trial_frames = 0
    for chunk in task.chunks():
        samples = {name: len(native.time_ns) for name, native in chunk.samples.items()}
        chunks.append(_ChunkSize(len(chunk), samples))
        trial_frames += len(chunk)
        if trial_frames >= _TRIAL_FRAMES and len(chunks) > 1:
            break
    trial_bytes = _trial_bytes(format_name, task, chunks, scratch)
    remaining_frames = task.length - trial_frames
    if not remaining_frames:
        return trial_bytes

    first_half = chunks[: len(chunks) // 2]
    added_bytes = trial_bytes - _trial_bytes(format_name, task, first_half, scratch)
    added_frames = trial_frames - sum(size.frames for size in first_half)
    bytes_per_frame = max(0, min(added_bytes / added_frames, trial_bytes / trial_frames))
    return trial_bytes + remaining_frames * bytes_per_frame


def _trial_bytes(
    format_name: str, task: EpisodeTask, chunks: Sequence[_ChunkSize], scratch: Path
) -> int:
    """Write an episode's first chunks as if they were all of it, and return the room they take."""
    whole = task.episode.record
    samples = {name: sum(size.samples.get(name, 0) for size in chunks) for name in whole.samples}
    record = replace(whole, length=sum(size.frames for size in chunks), samples=samples)
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        write_frames(format_name, task.layout, record, islice(task.chunks(), len(chunks)), folder)
        return _stored_bytes(folder) + _copied_bytes(folder)


def _size_text(size_bytes: float) -> str:
    if size_bytes >= 1e9:
        return f"{size_bytes / 1e9:.1f} GB"
    return f"{size_bytes / 1e6:.1f} MB"
