"""Join the episodes' files into ``dataset.hdf5``, and write ``robomimic.h5`` beside it.

robomimic's policies cannot give an action outside [-1, 1], and version 0.3 has no way to scale
one. So ``robomimic.h5`` holds the actions scaled to that range. It is small, since everything else
in it is a link to the first file.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.dataset.episodes import Dataset, DatasetEntry
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.hdf5.closable_file import new_file
from contact_rig_data.export.hdf5.schema import FILE, open_file

# The version of our own additions to robomimic's layout.
_FORMAT_VERSION = 2
# robomimic wants an environment's type, even for a real robot. This one assumes the least.
_GYM_ENVIRONMENT = 2
SCALED_FILE = "robomimic.h5"


def assemble(dataset: Dataset, existing: Dataset | None) -> None:
    """Fill ``dataset.folder`` from the new parts and the episodes of ``existing``.

    Demos are copied into a new file, so that one which is left out leaves nothing behind.
    """
    with new_file(dataset.folder / FILE) as (file, check_written):
        data = file.create_group("data")
        episodes = file.create_group("episodes")
        for entry in dataset.entries:
            _copy(entry, existing, episodes)
            check_written()
            demo = episodes[entry.record.id]
            data[f"demo_{entry.index}"] = demo  # A second name for the same group.
            _describe(demo, entry)
        for split in dict.fromkeys(entry.split for entry in dataset.entries):
            names = [f"demo_{entry.index}" for entry in dataset.entries if entry.split == split]
            file[f"mask/{split}"] = np.array(names, "S")
        if "mask/validation" in file:  # robomimic's own name for it
            file["mask/valid"] = file["mask/validation"]
        _describe_all(data, dataset)
    if dataset.layout.action:
        with open_file(dataset.folder) as file:
            write_scaled(file, dataset.folder)


def _copy(entry: DatasetEntry, existing: Dataset | None, episodes: Any) -> None:
    """Copy a demo from its part, or from the existing dataset, into the group ``episodes``."""
    folder = entry.part or (existing and existing.folder)
    assert folder
    try:
        source = open_file(folder)
    except OSError as error:
        raise ExportError(f"Cannot open {folder / FILE}: {error}") from error
    name = f"episodes/{entry.record.id}"
    with source:
        if name not in source:
            raise ExportError(f"{folder / FILE} no longer has {name}. Export to a new folder.")
        source.copy(name, episodes)


def _describe(demo: Any, entry: DatasetEntry) -> None:
    """Set a demo's attributes. HDF5 cannot store a NUL in a text."""
    record = entry.record
    demo.attrs.update(num_samples=record.length, id=record.id, split=entry.split)
    demo.attrs.update(instruction=record.instruction.replace("\0", ""), outcome=record.outcome)
    demo.attrs["details"] = json.dumps(record.details)


def _describe_all(data: Any, dataset: Dataset) -> None:
    """Set the attributes of the group ``data``, with the range of each number of the action."""
    layout = dataset.layout
    data.attrs["total"] = sum(entry.record.length for entry in dataset.entries)
    data.attrs["env_args"] = json.dumps(
        {"env_name": layout.robot, "type": _GYM_ENVIRONMENT, "env_kwargs": {}}
    )
    data.attrs.update(
        fps=layout.fps, format_version=_FORMAT_VERSION, layout=json.dumps(asdict(layout))
    )
    if layout.action:
        low = np.full(len(layout.action), np.nan, np.float32)
        high = low.copy()
        for demo in data.values():
            actions = demo["actions"][()]
            low = np.fmin(low, np.fmin.reduce(actions))
            high = np.fmax(high, np.fmax.reduce(actions))
        data.attrs.update(actions_normalized=False, action_min=low, action_max=high)


def scaled_actions(demo: Any) -> NDArray[np.float32]:
    """Return a demo's (N, A) actions scaled to [-1, 1]. A number that never changes becomes 0."""
    limits = demo.file["data"].attrs
    low = limits["action_min"].astype(np.float64)
    high = limits["action_max"].astype(np.float64)
    travel = np.where(high > low, high - low, 1)
    actions = demo["actions"][()].astype(np.float64)
    return np.asarray((2 * actions - low - high) / travel, np.float32)


def write_scaled(source: Any, folder: Path) -> None:
    """Write ``robomimic.h5`` into ``folder``. ``source`` is the open ``dataset.hdf5``."""
    with new_file(folder / SCALED_FILE) as (file, check_written):
        source.copy("mask", file)
        data = file.create_group("data")
        data.attrs.update(source["data"].attrs)
        data.attrs["actions_normalized"] = True
        for name, original in source["data"].items():
            demo = data.create_group(name)
            demo.attrs.update(
                {key: value for key, value in original.attrs.items() if key != "details"}
            )
            for key in original:
                if key != "actions":
                    demo[key] = h5py.ExternalLink(FILE, f"data/{name}/{key}")
            demo["actions"] = scaled_actions(original)
            demo["actions"].attrs.update(original["actions"].attrs)
            check_written()
