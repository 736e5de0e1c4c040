"""Sudden bends in a force, as at an impact. An arm's own motion is smooth."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Setup
from contact_rig_events.signals.history import History
from contact_rig_events.signals.numerics import foot, length, lengths, mean, scatter

_SIGMAS = 4.0


class Kink(NamedTuple):
    """A bend that stands out of the noise at sample number ``row``.

    Attributes:
        change: (3,) how far the force is from where it was heading.
        strength: That as a multiple of the threshold.
    """

    row: int
    time_ns: int
    spread_ns: int
    change: Floats
    strength: float


class Kinks:
    """Compares the last three samples with a line through the 24 ms that ended 10 ms ago.

    Attributes:
        history: The force.
    """

    def __init__(self, setup: Setup, floor: float) -> None:
        self._setup, self._floor = setup, floor
        self._recent, self._skip, self._half = 3, setup.count(0.010, 4), setup.count(0.012, 3)
        self._reach = (self._skip + (self._half - self._recent) / 2) / self._half
        self._span = self._skip + 2 * self._half
        self._gate: float | None = None
        self.history = History(setup.count(2.0, 60))

    def candidates(self, start: int, stop: int) -> Iterator[int]:
        """The rows from ``start`` to ``stop`` that are worth a call of ``examine``."""
        start = max(start, 2 * self._span)
        if start >= stop:
            return
        if self._gate is None:
            self._gate = max(self._floor, 2.5 * scatter(self.history.rows(0, 2 * self._span)))
        sums = self.history.rows(start - self._span, stop).cumsum(axis=0)
        count, half = stop - start, self._half
        old, middle, new = (sums[i * half : i * half + count] for i in range(3))
        latest = (sums[-count:] - sums[-count - self._recent : -self._recent]) / self._recent
        trend = (new - middle) * ((1 + self._reach) / half) - (middle - old) * (self._reach / half)
        yield from (start + np.flatnonzero(lengths(latest - trend) > self._gate)).tolist()

    def examine(self, row: int) -> Kink | None:
        """The bend that ends at ``row``, unless it is noise, a spike, a gap or a levelling off."""
        start, half = row + 1 - self._span, self._half
        rows, times = self.history.rows(start, row + 1), self.history.times(start, row + 1)
        if not self._is_unbroken(times):
            return None
        older, newer = mean(rows[:half]), mean(rows[half : 2 * half])
        steps = (np.arange(len(rows)) - (1.5 * half - 0.5)) / half
        errors = rows - newer - steps[:, None] * (newer - older)
        change = mean(errors[-self._recent :])
        size = length(change)
        noise = scatter(self.history.rows(start - half, start + 2 * half))
        threshold = max(self._floor, _SIGMAS * noise / self._setup.settings.sensitivity)
        if size <= threshold:
            return None
        rise = errors @ change / size
        moved = (mean(rows[-self._recent :]) - newer) @ change / size
        if rise[-self._recent :].min() < 0.4 * size or moved < 0.5 * size:
            return None
        time_ns, spread_ns = foot(times, rise, noise / 2, 0.1)
        return Kink(row, time_ns, spread_ns, change, size / threshold)

    def _is_unbroken(self, times: Times) -> bool:
        return bool(0 < times[-1] - times[0] < 2 * self._span * self._setup.period_ns)
