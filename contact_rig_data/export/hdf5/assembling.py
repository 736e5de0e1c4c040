"""The demos' files joined into one, with what robomimic reads about the whole."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from contact_rig_data.export.format import Dataset, Entry, ExportError
from contact_rig_data.export.hdf5.output import new_file
from contact_rig_data.export.hdf5.scaled import write_scaled
from contact_rig_data.export.hdf5.schema import FILE, open_file

_VERSION = 2
_GYM = 2
"""robomimic wants an environment's type, even for a real robot. This one assumes the least."""


def assemble(dataset: Dataset, existing: Dataset | None) -> None:
    """Demos are copied as they are stored, so that one left out leaves nothing behind."""
    with new_file(dataset.folder / FILE) as (file, check_written):
        data, episodes = file.create_group("data"), file.create_group("episodes")
        for entry in dataset.entries:
            _copy(entry, existing, episodes)
            check_written()
            data[f"demo_{entry.index}"] = demo = episodes[entry.record.id]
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


def _copy(entry: Entry, existing: Dataset | None, episodes: Any) -> None:
    folder = entry.part or (existing and existing.folder)
    assert folder
    try:
        source = open_file(folder)
    except OSError as error:
        raise ExportError(f"Cannot open {folder / FILE}: {error}") from error
    with source:
        if (name := f"episodes/{entry.record.id}") not in source:
            raise ExportError(f"{folder / FILE} no longer has {name}. Export to a new folder.")
        source.copy(name, episodes)


def _describe(demo: Any, entry: Entry) -> None:
    record = entry.record
    demo.attrs.update(num_samples=record.length, id=record.id, split=entry.split)
    demo.attrs.update(instruction=record.instruction.replace("\0", ""), outcome=record.outcome)
    demo.attrs["details"] = json.dumps(record.details)


def _describe_all(data: Any, dataset: Dataset) -> None:
    layout = dataset.layout
    data.attrs["total"] = sum(entry.record.length for entry in dataset.entries)
    data.attrs["env_args"] = json.dumps({"env_name": layout.robot, "type": _GYM, "env_kwargs": {}})
    data.attrs.update(fps=layout.fps, format_version=_VERSION, layout=json.dumps(asdict(layout)))
    if layout.action:
        low = high = np.full(len(layout.action), np.nan, np.float32)
        for demo in data.values():
            actions = demo["actions"][()]
            low, high = (
                np.fmin(low, np.fmin.reduce(actions)),
                np.fmax(high, np.fmax.reduce(actions)),
            )
        data.attrs.update(actions_normalized=False, action_min=low, action_max=high)
