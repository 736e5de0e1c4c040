"""What the file's writer and its reader agree on."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.format import Record
from contact_rig_data.export.layout import Layout
from contact_rig_data.export.steps import step_keys

FILE = "dataset.hdf5"
BLOCK_BYTES = 64 << 10
"""Tables are compressed in blocks of this size, and each open one caches a few."""
CACHE_BYTES = 4 * BLOCK_BYTES
FULL_SCALE_MM = 8192
"""robomimic clips depth to [0, 1], so this distance is 1. A power of two divides exactly."""


def open_file(folder: Path, name: str = FILE) -> Any:
    """For reading, and without a lock, which shared file systems often lack."""
    return h5py.File(folder / name, "r", locking=False, rdcc_nbytes=CACHE_BYTES)


def demo_keys(layout: Layout) -> dict[str, str]:
    """Each feature's path within a demo. Exact depth is in ``depth``; see ``observed_key``."""
    keys = step_keys(layout, "obs", "actions")
    for feature in layout.features:
        if feature.role == "depth":
            keys[feature.name] = "depth/" + keys[feature.name].removeprefix("obs/")
    return keys


def observed_key(exact_key: str) -> str:
    """Where the depth at ``exact_key`` is as robomimic takes it."""
    return "obs/" + exact_key.removeprefix("depth/")


def depth_share(depth: NDArray[Any]) -> NDArray[np.float32]:
    """Millimetres or metres as a share of ``FULL_SCALE_MM``; 0 where nothing was measured."""
    full_scale = FULL_SCALE_MM / 1000 if depth.dtype.kind == "f" else FULL_SCALE_MM
    measured = np.nan_to_num(depth.astype(np.float32), nan=0, posinf=0, neginf=0)
    return np.asarray(np.clip(measured / np.float32(full_scale), 0, 1))


def endings(record: Record) -> dict[str, NDArray[Any]]:
    """``dones`` is 1 in the last frame, and so is ``rewards`` if the episode succeeded."""
    dones = np.zeros(record.length, np.int64)
    dones[-1] = 1
    return {"dones": dones, "rewards": dones * float(record.outcome == "success")}
