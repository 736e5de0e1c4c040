"""``robomimic.h5``: the demos of ``dataset.hdf5``, with their actions scaled to [-1, 1].

robomimic's policies cannot give an action outside that range, and version 0.3 has no way to scale
one. The file is small, since all else in it is a link.
"""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.hdf5.output import new_file
from contact_rig_data.export.hdf5.schema import FILE

SCALED_FILE = "robomimic.h5"


def scaled_actions(demo: Any) -> NDArray[np.float32]:
    """The actions of a demo of ``dataset.hdf5``. A number that never changes becomes 0."""
    limits = demo.file["data"].attrs
    low = limits["action_min"].astype(np.float64)
    high = limits["action_max"].astype(np.float64)
    travel = np.where(high > low, high - low, 1)
    actions = demo["actions"][()].astype(np.float64)
    return np.asarray((2 * actions - low - high) / travel, np.float32)


def write_scaled(source: Any, folder: Path) -> None:
    """Write the file into ``folder``, from the open ``dataset.hdf5``."""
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
