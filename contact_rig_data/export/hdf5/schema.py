"""What the file's writer and its reader agree on."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.dataset.episodes import EpisodeRecord
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.formats import step_keys

FILE = "dataset.hdf5"
# Tables are compressed in blocks of this size.
BLOCK_BYTES = 64 << 10
# Each open table caches a few blocks.
CACHE_BYTES = 4 * BLOCK_BYTES
# robomimic clips depth to [0, 1], so this distance is 1. A power of two divides exactly.
FULL_SCALE_MM = 8192


def open_file(folder: Path, name: str = FILE) -> Any:
    """Open an ``h5py.File`` for reading. It takes no lock, as shared disks often have none."""
    return h5py.File(folder / name, "r", locking=False, rdcc_nbytes=CACHE_BYTES)


def demo_keys(layout: DatasetLayout) -> dict[str, str]:
    """Return each feature's path within a demo. For depth, that is the path of the exact image."""
    keys = step_keys(layout, "obs", "actions")
    for feature in layout.features:
        if feature.role == "depth":
            keys[feature.name] = "depth/" + keys[feature.name].removeprefix("obs/")
    return keys


def observed_key(exact_key: str) -> str:
    """Return the path of the scaled depth that robomimic reads, given that of the exact depth."""
    return "obs/" + exact_key.removeprefix("depth/")


def depth_share(depth: NDArray[Any]) -> NDArray[np.float32]:
    """Return millimetres or metres as a share of ``FULL_SCALE_MM``, with 0 where unmeasured."""
    full_scale = FULL_SCALE_MM / 1000 if depth.dtype.kind == "f" else FULL_SCALE_MM
    measured = np.nan_to_num(depth.astype(np.float32), nan=0, posinf=0, neginf=0)
    return np.asarray(np.clip(measured / np.float32(full_scale), 0, 1))


def episode_ends(record: EpisodeRecord) -> dict[str, NDArray[Any]]:
    """Return ``dones`` and ``rewards``. The last frame is done, and rewarded after a success."""
    dones = np.zeros(record.length, np.int64)
    dones[-1] = 1
    rewards = np.zeros(record.length)
    if record.outcome == "success":
        rewards[-1] = 1
    return {"dones": dones, "rewards": rewards}
