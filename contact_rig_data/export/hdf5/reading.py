"""Read a demo back, by the same paths that robomimic takes to it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from contact_rig_data.export.dataset.episodes import (
    Dataset,
    DatasetEntry,
    FrameChunk,
    NativeSamples,
)
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import VerificationError
from contact_rig_data.export.formats import frames_per_chunk
from contact_rig_data.export.hdf5.assembling import SCALED_FILE, scaled_actions
from contact_rig_data.export.hdf5.schema import (
    FILE,
    demo_keys,
    depth_share,
    episode_ends,
    observed_key,
    open_file,
)


def read(dataset: Dataset, index: int) -> Iterator[FrameChunk]:
    """Yield the frames and the raw samples of episode ``index``.

    Raises:
        VerificationError: The files are damaged, or contradict each other.
    """
    entry = dataset.entries[index]
    where = f"demo_{index} of {FILE}"
    try:
        with open_file(dataset.folder) as file:
            demo = file[f"data/demo_{index}"]
            if fault := next(_faults(demo, dataset.layout, entry), ""):
                raise VerificationError(f"In {where}, {fault}.")
            yield from _chunks(demo, dataset.layout, entry)
            if dataset.layout.action:
                with open_file(dataset.folder, SCALED_FILE) as scaled:
                    found = scaled[f"data/demo_{index}/actions"][()]
                if found.tobytes() != scaled_actions(demo).tobytes():
                    raise VerificationError(f"{SCALED_FILE} has other actions than {where}.")
    except (OSError, KeyError) as error:
        raise VerificationError(f"Cannot read {where}: {error}") from error


def _faults(demo: Any, layout: DatasetLayout, entry: DatasetEntry) -> Iterator[str]:
    """Yield each way in which a demo's attributes and tables disagree with its entry."""
    length = entry.record.length
    if (demo.attrs["id"], demo.attrs["num_samples"]) != (entry.record.id, length):
        yield "the attributes are another episode's"
    if f"demo_{entry.index}".encode() not in demo.file[f"mask/{entry.split}"][()]:
        yield f"the split '{entry.split}' lacks the demo"
    for key, values in episode_ends(entry.record).items():
        if not np.array_equal(demo[key], values):
            yield f"{key} does not mark the episode's end"
    for key in demo_keys(layout).values():
        if len(demo[key]) != length:
            yield f"{key} has {len(demo[key])} frames, not {length}"
    for key in demo.get("obs", ()):
        for frame in (0, length // 2, length - 1):
            following = demo["obs"][key][min(frame + 1, length - 1)]
            if demo["next_obs"][key][frame].tobytes() != following.tobytes():
                yield f"next_obs/{key} is not the frame after {frame}"


def _chunks(demo: Any, layout: DatasetLayout, entry: DatasetEntry) -> Iterator[FrameChunk]:
    """Yield the frames, each chunk with an equal share of the raw samples."""
    length = entry.record.length
    step = frames_per_chunk(layout)
    keys = demo_keys(layout)
    tables = {name: demo[key] for name, key in keys.items()}
    raw_tables = {
        channel: (demo[f"raw/{channel}/time_ns"], demo[f"raw/{channel}/values"])
        for channel in entry.record.samples
    }
    for start in range(0, length, step):
        stop = min(start + step, length)
        samples = {}
        for channel, (times, numbers) in raw_tables.items():
            samples[channel] = NativeSamples(
                _share(times, start, stop, length), _share(numbers, start, stop, length)
            )
        values = {name: table[start:stop] for name, table in tables.items()}
        for name, key in keys.items():
            if not key.startswith("depth/"):
                continue
            observed = observed_key(key)
            if not np.array_equal(demo[observed][start:stop], depth_share(values[name])):
                raise VerificationError(f"{observed} does not show {key}.")
        yield FrameChunk(values, samples)


def _share(table: Any, start: int, stop: int, length: int) -> Any:
    """Return the same share of a table's rows as frames ``start`` to ``stop`` are of ``length``."""
    return table[len(table) * start // length : len(table) * stop // length]
