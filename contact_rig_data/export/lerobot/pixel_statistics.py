"""The statistics of a camera's colours, by which a trainer normalises its images.

Counting every pixel would cost as much as encoding it. So only a sparse lattice of each image is
counted, into one histogram for each colour. Histograms of episodes add up exactly.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig.samples import Mask
from contact_rig_data.export.lerobot.column_statistics import QUANTILES, Stats

# The lattice has about this many pixels along an image's shorter side.
_LATTICE_SIDE = 60


class LatticeSampler:
    """Collects the lattices of a run of images of one size.

    Only the lattice is copied as an image passes. Those in YUV are converted to RGB all at once.
    """

    def __init__(self) -> None:
        self._lattices: list[NDArray[np.uint8]] = []
        self._in_yuv: list[int] = []

    def add(self, picture: Any) -> None:
        """Take the lattice of an (H, W, 3) RGB array, or of a ``VideoFrame`` in YUV."""
        if isinstance(picture, np.ndarray):
            step = lattice_step(*picture.shape[:2])
            self._lattices.append(picture[::step, ::step].copy())
        else:
            self._in_yuv.append(len(self._lattices))
            self._lattices.append(_yuv_lattice(picture))

    def rgb(self) -> NDArray[np.uint8]:
        """Return the lattices of all images so far, as (images, rows, columns, 3) in RGB."""
        lattices = np.stack(self._lattices)
        if self._in_yuv:
            yuv = lattices[self._in_yuv]
            size = (yuv.shape[2], yuv.shape[0] * yuv.shape[1])
            converted = Image.frombytes("YCbCr", size, yuv.tobytes()).convert("RGB")
            lattices[self._in_yuv] = np.asarray(converted).reshape(yuv.shape)
        return lattices


def _yuv_lattice(frame: Any) -> NDArray[np.uint8]:
    """Return the (rows, columns, 3) lattice of a ``VideoFrame``, still in YUV."""
    step = lattice_step(frame.height, frame.width)
    shape = (len(range(0, frame.height, step)), len(range(0, frame.width, step)), 3)
    lattice = np.empty(shape, np.uint8)
    for index, plane in enumerate(frame.planes):
        places = _lattice_offsets(
            frame.height, frame.width, plane.height, plane.width, plane.line_size
        )
        lattice[..., index] = np.frombuffer(plane, np.uint8).take(places)
    return lattice


@lru_cache(maxsize=32)
def _lattice_offsets(
    height: int, width: int, rows: int, columns: int, line_bytes: int
) -> NDArray[np.intp]:
    """Return the byte offset of each lattice point in one plane of a frame.

    The image has ``height`` and ``width``. The plane has ``rows`` and ``columns``, which are fewer
    for colour at a lower resolution, and each of its rows takes ``line_bytes``.
    """
    step = lattice_step(height, width)
    lines = np.arange(0, height, step) * rows // height
    return lines[:, None] * line_bytes + np.arange(0, width, step) * columns // width


def lattice_step(height: int, width: int) -> int:
    """Return the distance in pixels between the points of the lattice."""
    return max(1, min(height, width) // _LATTICE_SIDE)


def count_pixels(frames: NDArray[np.uint8], valid: Mask) -> NDArray[np.int64]:
    """Count how often each level of each colour occurs.

    Args:
        frames: (N, H, W, 3) images or lattices in RGB.
        valid: (N,) whether each one counts.

    Returns:
        A (3, 256) histogram.
    """
    pixels = frames[valid].reshape(-1, 3)
    return np.array([np.bincount(plane, minlength=256) for plane in pixels.T], np.int64)


def pixel_stats(counts: NDArray[np.int64], frames: int) -> Stats:
    """Return LeRobot's statistics of a (3, 256) histogram, with ``frames`` as their count.

    Colours run from 0 to 1, and each statistic has the shape (3, 1, 1).
    """
    levels = np.arange(256) / 255
    total = counts.sum(axis=1, keepdims=True)
    ranks = counts.cumsum(axis=1)
    shares = counts / np.maximum(total, 1)
    mean = (shares * levels).sum(axis=1)  # A matrix product rounds by the number of threads.
    variance = (shares * (levels - mean[:, None]) ** 2).sum(axis=1)
    found = {"mean": mean, "std": np.sqrt(variance)}
    for key, share in ({"min": 0.0, "max": 1.0} | QUANTILES).items():
        found[key] = levels[(ranks >= np.maximum(share * total, 1)).argmax(axis=1)]
    stats = {key: values.reshape(-1, 1, 1).tolist() for key, values in found.items()}
    return stats | {"count": [frames]}
