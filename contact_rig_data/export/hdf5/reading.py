"""A demo read back, by the paths that robomimic takes to it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from contact_rig_data.export.format import Chunk, Dataset, Entry, Native, VerificationError
from contact_rig_data.export.hdf5.scaled import SCALED_FILE, scaled_actions
from contact_rig_data.export.hdf5.schema import (
    FILE,
    demo_keys,
    depth_share,
    endings,
    observed_key,
    open_file,
)
from contact_rig_data.export.layout import Layout
from contact_rig_data.export.steps import frames_per_chunk


def read(dataset: Dataset, index: int) -> Iterator[Chunk]:
    """Every chunk has an equal share of the raw samples, whichever frames they belong to."""
    entry, where = dataset.entries[index], f"demo_{index} of {FILE}"
    try:
        with open_file(dataset.folder) as file:
            demo = file[f"data/demo_{index}"]
            for fault in _faults(demo, dataset.layout, entry):
                raise VerificationError(f"In {where}, {fault}.")
            yield from _chunks(demo, dataset.layout, entry)
            if dataset.layout.action:
                with open_file(dataset.folder, SCALED_FILE) as scaled:
                    found = scaled[f"data/demo_{index}/actions"][()]
                if found.tobytes() != scaled_actions(demo).tobytes():
                    raise VerificationError(f"{SCALED_FILE} has other actions than {where}.")
    except (OSError, KeyError) as error:
        raise VerificationError(f"Cannot read {where}: {error}") from error


def _faults(demo: Any, layout: Layout, entry: Entry) -> Iterator[str]:
    length = entry.record.length
    if (demo.attrs["id"], demo.attrs["num_samples"]) != (entry.record.id, length):
        yield "the attributes are another episode's"
    if f"demo_{entry.index}".encode() not in demo.file[f"mask/{entry.split}"][()]:
        yield f"the split '{entry.split}' lacks the demo"
    for key, values in endings(entry.record).items():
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


def _chunks(demo: Any, layout: Layout, entry: Entry) -> Iterator[Chunk]:
    length, step = entry.record.length, frames_per_chunk(layout)
    keys = demo_keys(layout)
    tables = {name: demo[key] for name, key in keys.items()}
    raw = {c: [demo[f"raw/{c}/{key}"] for key in Native._fields] for c in entry.record.samples}
    for start in range(0, length, step):
        stop = min(start + step, length)
        samples = {
            channel: Native(*(t[len(t) * start // length : len(t) * stop // length] for t in pair))
            for channel, pair in raw.items()
        }
        values = {name: table[start:stop] for name, table in tables.items()}
        for name, key in keys.items():
            if not key.startswith("depth/"):
                continue
            observed = observed_key(key)
            if not np.array_equal(demo[observed][start:stop], depth_share(values[name])):
                raise VerificationError(f"{observed} does not show {key}.")
        yield Chunk(values, samples)
