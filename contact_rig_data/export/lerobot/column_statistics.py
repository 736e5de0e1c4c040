"""The mean, deviation, range and quantiles of columns of numbers, in bounded memory.

They are taken over all frames. An average of the episodes' statistics would give wrong quantiles.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats

# One feature's statistics by LeRobot's keys, such as "mean", each with a number for each column.
Stats = dict[str, list[Any]]
# The quantiles that LeRobot stores, by their keys.
QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
# A level holds about this many values (1 MB), so that a wide feature stays cheap.
_LEVEL_VALUES = 1 << 17
# The fewest rows of a level, however wide the feature is.
_LEAST_ROWS = 64
# The most rows of a level, however narrow the feature is.
_MOST_ROWS = 1 << 14


class ColumnStatistics:
    """Running statistics of rows of ``width`` columns. NaN is left out.

    For the quantiles, rows are kept in levels, and a row in level n stands for 2**n rows. A level
    that is full is sorted, and every other row moves up. Memory therefore grows with the logarithm
    of the number of rows. Quantiles are exact until the first level is full. For a few columns that
    is after 16,384 rows, and ranks then stay within 0.1%.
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
        """Add (N, K) rows."""
        rows = values.astype(np.float64)
        if not len(rows):
            return
        count = (~np.isnan(rows)).sum(axis=0)
        mean = np.nansum(rows, axis=0) / np.maximum(count, 1)
        squares = np.nansum((rows - mean) ** 2, axis=0)
        self._pool(count, mean, squares, rows)
        self._carry(0, rows)

    def merge(self, other: "ColumnStatistics") -> None:
        """Add all the rows that ``other`` was given."""
        self._pool(other._count, other._mean, other._squares, np.stack([other._low, other._high]))
        for level, rows in enumerate(other._levels):
            self._carry(level, rows)

    def _pool(self, count: Floats, mean: Floats, squares: Floats, extremes: Floats) -> None:
        """Combine the moments of further rows with ours, and widen the range to ``extremes``."""
        shift = mean - self._mean
        share = count / np.maximum(self._count + count, 1)
        self._squares += squares + shift**2 * self._count * share
        self._mean += shift * share
        self._count += count
        self._low = np.fmin(self._low, np.fmin.reduce(extremes))
        self._high = np.fmax(self._high, np.fmax.reduce(extremes))

    def _carry(self, level: int, rows: Floats) -> None:
        """Add rows to a level. If that fills it, pass half of them on to the next."""
        while len(self._levels) <= level:
            self._levels.append(rows[:0].copy())
        rows = np.concatenate([self._levels[level], rows])
        if len(rows) <= self._capacity:
            self._levels[level] = rows
            return
        paired = len(rows) // 2 * 2
        self._levels[level] = rows[paired:].copy()
        # The lower and the upper row of each pair are taken in turn, so that there is no bias.
        turn = self._turns.get(level, 0)
        self._turns[level] = 1 - turn
        self._carry(level + 1, np.sort(rows[:paired], axis=0)[turn::2])

    def stats(self, frames: int) -> Stats:
        """Return LeRobot's statistics, with ``frames`` as their count.

        A column without any value gets mean 0 and deviation 1, which normalise nothing.
        """
        empty = self._count == 0
        deviation = np.where(empty, 1.0, np.sqrt(self._squares / np.maximum(self._count, 1)))
        found = {"min": self._low, "max": self._high, "mean": self._mean, "std": deviation}
        found |= dict(zip(QUANTILES, self._quantiles(), strict=True))
        rows = np.nan_to_num(np.stack(list(found.values()))).tolist()
        return dict(zip(found, rows, strict=True)) | {"count": [frames]}

    def _quantiles(self) -> list[Floats]:
        """Return (K,) values for each of ``QUANTILES``, interpolated between ranks."""
        rows = np.concatenate([*self._levels, self._low[None]])  # One row at least, of no weight.
        weights = [np.full(len(level), 1 << i) for i, level in enumerate(self._levels)]
        order = np.argsort(rows, axis=0)
        rows = np.take_along_axis(rows, order, axis=0)
        sorted_weights = np.concatenate([*weights, [0]])[order]
        ranks = np.cumsum(np.where(np.isnan(rows), 0, sorted_weights), axis=0)
        columns = np.arange(rows.shape[1])

        def value_at(rank: Floats) -> Floats:
            return np.asarray(rows[(ranks > rank).argmax(axis=0), columns])

        quantiles = []
        for share in QUANTILES.values():
            place = share * np.maximum(ranks[-1] - 1, 0)
            below = value_at(np.floor(place))
            above = value_at(np.ceil(place))
            quantiles.append(below + place % 1 * (above - below))
        return quantiles
