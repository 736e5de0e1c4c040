"""Clipping that shows in the data: a lively column that sticks at its largest magnitude."""

import math

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.spans import lengths, merged, runs, spans_of
from contact_rig_data.checks.track import Plateau

# A plateau counts if the column's own habit of repeating values makes it this unlikely.
_CHANCE = 1e-9
_SHORTEST = 4


class PlateauFinder:
    """Follows one column through samples that are not wholly repeats of the one before."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._peak = self._last = 0.0
        self._count = self._repeats = self._held = self._run = self._longest = 0
        self._last_row = 0
        self._rows: list[tuple[int, int]] = []

    def add(self, values: Floats, rows: Times) -> None:
        """Take in values, with the row of each in the channel."""
        if not len(values):
            return
        size = np.nan_to_num(np.abs(values))
        if size.max() > self._peak:
            self._peak, self._rows = float(size.max()), []
            self._held = self._run = self._longest = 0
        repeated = values == np.r_[self._last, values[:-1]]
        self._count += len(values)
        self._repeats += int(repeated.sum())
        self._hold(runs(repeated & (size == self._peak)), np.r_[self._last_row, rows])
        self._last, self._last_row = float(values[-1]), int(rows[-1])

    def _hold(self, held: Times, rows: Times) -> None:
        """``rows`` starts with the last row of the block before."""
        sizes = lengths(held)
        self._held += int(sizes.sum())
        sizes[held[:, 0] == 0] += self._run
        self._run = int(sizes[held[:, 1] == len(rows) - 1].sum())
        self._longest = max(self._longest, int(sizes.max(initial=0)))
        self._rows += [(rows[first], rows[last] + 1) for first, last in held.tolist()]

    def plateau(self) -> Plateau | None:
        """The column's plateau, unless chance or a value that it rests at explains it."""
        others = self._count - self._held
        if not self._peak or self._longest < _SHORTEST or 4 * others < self._count:
            return None
        habit = (self._repeats - self._held + 1) / (others + 1)
        if habit > 0.9 or self._longest * math.log(habit) > math.log(_CHANCE):
            return None
        return Plateau(self._column, self._peak, merged(spans_of(self._rows)))
