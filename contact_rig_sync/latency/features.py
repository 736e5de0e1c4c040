"""Pictures and sound as a few numbers per sample, so that no payload has to be kept."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.messages.schema import MalformedError
from contact_rig.samples import Floats, Samples, concatenate
from contact_rig.units import SECOND
from contact_rig_sync.latency.tracker import POINTS, Tracker

ROWS, COLUMNS = 18, 24
_CELLS = tuple(f"picture.{i}" for i in range(ROWS * COLUMNS * 3))
_STEPS = tuple(f"step.{i}" for i in range(2 * POINTS))
_LOUDNESS_HZ = 4000
# BLAS spreads a product of more multiplications over threads, which stall on a busy machine.
_UNTHREADED = 250_000


def looks(block: Samples, tracker: Tracker | None) -> Samples:
    """Each picture as local means, and the steps of the points that ``tracker`` follows.

    The means are ``ROWS`` x ``COLUMNS`` x 3. A picture that cannot be decoded is a row of NaN.
    """
    columns = _CELLS + (_STEPS if tracker else ())
    values = np.full((len(block), len(columns)), np.nan)
    for row, picture in zip(values, block.payloads, strict=True):
        try:
            pixels = picture.pixels()
        except MalformedError:
            continue
        if pixels.size:
            row[: len(_CELLS)] = _shrink(pixels).ravel()
            row[len(_CELLS) :] = tracker.push(pixels).ravel() if tracker else ()
    return replace(block, values=values, columns=columns, payloads=())


def _shrink(pixels: NDArray[Any]) -> Floats:
    height, width = pixels.shape[:2]
    flat = pixels.reshape(height, -1).astype(np.float32)
    if pixels.dtype.kind == "f":
        flat[~np.isfinite(flat)] = 0
    strip = max(1, _UNTHREADED // (ROWS * height))
    down = _kernels(ROWS, height)
    rows = np.hstack([down @ flat[:, i : i + strip] for i in range(0, flat.shape[1], strip)])
    cells = _kernels(COLUMNS, width) @ rows.reshape(ROWS, width, -1)
    return np.resize(cells.transpose(2, 0, 1), (3, ROWS, COLUMNS)).astype(np.float64)


@lru_cache(maxsize=16)
def _kernels(cells: int, pixels: int) -> NDArray[np.float32]:
    """(cells, pixels) overlapping Gaussians, under which a moving edge changes cells smoothly."""
    distance = (np.arange(pixels) + 0.5) * cells / pixels - (np.arange(cells)[:, None] + 0.5)
    weights = np.exp(-0.5 * np.minimum(distance**2, 40))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def loudness(block: Samples) -> Samples:
    """The RMS of the sound's first difference, which drops hum, in bins of about 0.25 ms."""
    parts = []
    for i, sound in enumerate(block.payloads):
        if len(sound.values) < 2:
            continue
        power = np.square(np.diff(sound.values, axis=0)).mean(axis=1)
        edges = np.arange(0, len(power), max(1, round(sound.sample_rate / _LOUDNESS_HZ)))
        counts = np.diff(edges, append=len(power))
        level = np.sqrt(np.add.reduceat(power, edges) / counts)
        elapsed = ((edges + counts) * SECOND / sound.sample_rate).astype(np.int64)
        received = np.full(len(edges), block.receive_ns[i])
        times = block.time_ns[i] + elapsed
        parts.append(Samples(times, times, received, level[:, None], ("loudness.0",)))
    return concatenate(parts)
