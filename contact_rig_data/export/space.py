"""Refuse an export that the disk cannot hold, before it spends hours on writing.

How well pictures and numbers compress cannot be told from their size. So where room is scarce, the
first moments of a few episodes are written in the real format, and measured.
"""

import math
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.format import Dataset, ExportError, load_format
from contact_rig_data.export.pictures import develop
from contact_rig_data.export.task import EpisodeTask

# When episodes are joined, these files are copied, and all others are linked.
_COPIED_SUFFIXES = (".hdf5", ".parquet")
# No format needs more than this many times the size of the frames in memory, copies included.
_MOST_GROWTH = 8
# Enough frames for two key frames of a video, from this many episodes.
_TRIAL_FRAMES = 20
_TRIAL_EPISODES = 3
# The estimate may be too high, so an export is tried if this share of it is free.
_SHARE_NEEDED = 0.85


def check_space(
    form: str, tasks: Mapping[Path, EpisodeTask], existing: Dataset | None, scratch: Path
) -> None:
    """Raise ``ExportError`` if the export clearly needs more room than there is.

    Args:
        form: One of ``FORMATS``.
        tasks: Each new episode, by the folder of its part. Parts that exist are written already.
        existing: The dataset that is appended to.
        scratch: A folder on the dataset's disk. It is left as it was.
    """
    usage = shutil.disk_usage(scratch)
    if not usage.total:  # Some network file systems do not tell their size.
        return
    written = [part for part in tasks if part.is_dir()]
    if existing:
        written.append(existing.folder)
    needed = float(sum(_sizes(folder)[1] for folder in written))
    waiting = [task for part, task in tasks.items() if not part.is_dir()]
    if needed + _MOST_GROWTH * sum(map(_bytes_in_memory, waiting)) < usage.free:
        return
    if waiting:
        tried = waiting[:: math.ceil(len(waiting) / _TRIAL_EPISODES)]
        tried_bytes = sum(_episode_bytes(form, task, scratch) for task in tried)
        needed += tried_bytes * _frames(waiting) / _frames(tried)
    if _SHARE_NEEDED * needed > usage.free:
        smaller = "--image-size, --fps or --without"
        if form == "hdf5":
            smaller += ", or with --format lerobot, which stores video"
        raise ExportError(
            f"The export needs about {_amount(needed)} while it is written, and {scratch.parent} "
            f"has {_amount(usage.free)} free. Make room, choose another disk with --out, or make "
            f"the dataset smaller with {smaller}."
        )


def _frames(tasks: list[EpisodeTask]) -> int:
    return sum(task.episode.record.length for task in tasks)


def _bytes_in_memory(task: EpisodeTask) -> int:
    features = task.layout.features
    frame_bytes = sum(math.prod(f.shape) * np.dtype(f.dtype).itemsize for f in features)
    return frame_bytes * task.episode.record.length


def _sizes(folder: Path) -> NDArray[np.int64]:
    """The bytes of all its files, and of those among them that will be copied."""
    sizes = {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}
    copied = sum(size for path, size in sizes.items() if path.suffix in _COPIED_SUFFIXES)
    return np.array([sum(sizes.values()), copied])


def _episode_bytes(form: str, task: EpisodeTask, scratch: Path) -> float:
    """The room that an episode takes, with its copy.

    Two trials of different lengths tell the cost of a frame from what every episode costs once.
    """
    counts: list[tuple[int, dict[str, int]]] = []
    frames = 0
    for chunk in task.chunks():
        samples = {name: len(native.time_ns) for name, native in chunk.samples.items()}
        counts.append((len(chunk), samples))
        frames += len(chunk)
        if frames >= _TRIAL_FRAMES and len(counts) > 1:
            break
    size = _trial_bytes(form, task, counts, scratch)
    remaining = task.episode.record.length - frames
    if not remaining:
        return size
    half = counts[: len(counts) // 2]
    added_bytes = size - _trial_bytes(form, task, half, scratch)
    added_frames = frames - sum(length for length, _ in half)
    return size + remaining * max(0, min(added_bytes / added_frames, size / frames))


def _trial_bytes(
    form: str, task: EpisodeTask, counts: list[tuple[int, dict[str, int]]], scratch: Path
) -> int:
    """Write an episode's first chunks, whose frames and samples ``counts`` gives."""
    whole = task.episode.record
    record = replace(
        whole,
        length=sum(length for length, _ in counts),
        samples={name: sum(each.get(name, 0) for _, each in counts) for name in whole.samples},
    )
    module = load_format(form)
    chunks = islice(task.chunks(), len(counts))
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        developed = develop(task.layout, chunks, getattr(module, "Shortcut", None))
        module.write(task.layout, record, developed, Path(folder))
        return int(_sizes(Path(folder)).sum())


def _amount(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"
