"""LeRobot's statistics, taken over frames and never averaged from episodes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Mask

Stats = dict[str, list[Any]]
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
# A level of a summary holds about this many values (1 MB), so that a wide feature stays cheap.
_LEVEL_VALUES = 1 << 17
# Whatever the width, it holds from this many rows to this many.
_LEAST_ROWS = 64
_MOST_ROWS = 1 << 14
# Of a picture, about this many pixels along the shorter side are counted.
_LATTICE_SIDE = 60


class Summary:
    """Of rows of K columns, leaving out NaN. Its memory grows with the logarithm of their number.

    Quantiles are exact until a level is full. It is then sorted, and passes every other row up at
    twice the weight. For a few columns, that is after 16,384 rows and keeps ranks within 0.1%.
    """

    def __init__(self, width: int) -> None:
        self._capacity = min(_MOST_ROWS, max(_LEAST_ROWS, _LEVEL_VALUES // width))
        self._levels: list[Floats] = [np.empty((0, width))]
        self._count: Floats = np.zeros(width)
        self._mean: Floats = np.zeros(width)
        self._squares: Floats = np.zeros(width)
        self._low: Floats = np.full(width, np.nan)
        self._high: Floats = np.full(width, np.nan)
        self._turns: dict[int, int] = {}

    def add(self, values: NDArray[Any]) -> None:
        rows = values.astype(np.float64)
        if len(rows):
            count = (rows == rows).sum(axis=0)
            mean = np.nansum(rows, axis=0) / np.maximum(count, 1)
            self._pool(count, mean, np.nansum((rows - mean) ** 2, axis=0), rows)
            self._carry(0, rows)

    def merge(self, other: "Summary") -> None:
        """Add all the rows that ``other`` was given."""
        self._pool(other._count, other._mean, other._squares, np.stack([other._low, other._high]))
        for level, rows in enumerate(other._levels):
            self._carry(level, rows)

    def _pool(self, count: Floats, mean: Floats, squares: Floats, extremes: Floats) -> None:
        shift = mean - self._mean
        share = count / np.maximum(self._count + count, 1)
        self._squares += squares + shift**2 * self._count * share
        self._mean += shift * share
        self._count += count
        self._low = np.fmin(self._low, np.fmin.reduce(extremes))
        self._high = np.fmax(self._high, np.fmax.reduce(extremes))

    def _carry(self, level: int, rows: Floats) -> None:
        self._levels += [rows[:0].copy()] * (level + 1 - len(self._levels))
        rows = self._levels[level] = np.concatenate([self._levels[level], rows])
        if len(rows) > self._capacity:
            even = len(rows) // 2 * 2
            turn = self._turns.get(level, 0)
            self._levels[level] = rows[even:].copy()
            self._turns[level] = 1 - turn
            self._carry(level + 1, np.sort(rows[:even], axis=0)[turn::2])

    def stats(self, frames: int) -> Stats:
        """A column without any value has mean 0 and deviation 1, which normalises nothing."""
        empty = self._count == 0
        deviation = np.where(empty, 1.0, np.sqrt(self._squares / np.maximum(self._count, 1)))
        found = {"min": self._low, "max": self._high, "mean": self._mean, "std": deviation}
        found |= dict(zip(QUANTILES, self._quantiles(), strict=True))
        rows = np.nan_to_num(np.stack(list(found.values()))).tolist()
        return dict(zip(found, rows, strict=True)) | {"count": [frames]}

    def _quantiles(self) -> list[Floats]:
        rows = np.concatenate([*self._levels, self._low[None]])  # One row at least, of no weight.
        weights = [np.full(len(level), 1 << i) for i, level in enumerate(self._levels)]
        order = np.argsort(rows, axis=0)
        rows = np.take_along_axis(rows, order, axis=0)
        ranks = np.cumsum(np.concatenate([*weights, [0]])[order] * (rows == rows), axis=0)
        columns = np.arange(rows.shape[1])

        def at(rank: Floats) -> Floats:
            return np.asarray(rows[(ranks > rank).argmax(axis=0), columns])

        quantiles = []
        for share in QUANTILES.values():
            place = share * np.maximum(ranks[-1] - 1, 0)
            below = at(np.floor(place))
            quantiles.append(below + place % 1 * (at(np.ceil(place)) - below))
        return quantiles


def lattice_step(height: int, width: int) -> int:
    """The distance between the pixels that are counted."""
    return max(1, min(height, width) // _LATTICE_SIDE)


def count_pixels(frames: NDArray[np.uint8], valid: Mask) -> NDArray[np.int64]:
    """(3, 256): how often each level of each colour occurs in the valid ones of some RGB frames."""
    pixels = frames[valid].reshape(-1, 3)
    return np.array([np.bincount(plane, minlength=256) for plane in pixels.T], np.int64)


def pixel_stats(counts: NDArray[np.int64], frames: int) -> Stats:
    """From ``count_pixels``. Colours run from 0 to 1, in the shape (3, 1, 1)."""
    levels = np.arange(256) / 255
    total = counts.sum(axis=1, keepdims=True)
    ranks = counts.cumsum(axis=1)
    shares = counts / np.maximum(total, 1)
    mean = (shares * levels).sum(axis=1)  # A matrix product rounds by the number of threads.
    found = {"mean": mean, "std": np.sqrt((shares * (levels - mean[:, None]) ** 2).sum(axis=1))}
    for key, share in ({"min": 0.0, "max": 1.0} | QUANTILES).items():
        found[key] = levels[(ranks >= np.maximum(share * total, 1)).argmax(axis=1)]
    return {key: v.reshape(-1, 1, 1).tolist() for key, v in found.items()} | {"count": [frames]}
