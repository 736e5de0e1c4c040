"""Sudden bends in a force, as at an impact. An arm's own motion is smooth."""

from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Setup
from contact_rig_events.signals.history import History
from contact_rig_events.signals.numerics import foot, length, lengths, line_basis

_SIGMAS = 4.0
_RECENT = 3
_BATCH = 2048


class Kink(NamedTuple):
    """A bend that stands out of the noise at sample number ``row``.

    Attributes:
        change: (3,) how far the force is from where it was heading.
        strength: That as a multiple of the threshold.
    """

    row: int
    change: Floats
    strength: float


class Kinks:
    """Compares the last three samples with a line through the 24 ms that ended 10 ms ago.

    Attributes:
        history: The force.
    """

    def __init__(self, setup: Setup, floor: float) -> None:
        self._setup, self._floor = setup, floor
        skip, half = setup.count(0.010, 4), setup.count(0.012, 3)
        self._before, self._span = 3 * half, 3 * half + skip
        rows = np.arange(self._span)
        older, self._newer = ((rows // half == part) / half for part in (1, 2))
        ahead = (rows[:, None] - (2.5 * half - 0.5)) / half
        # From a window to each sample's distance from the line, and to the last three's mean.
        self._errors = np.eye(self._span) - self._newer - ahead * (self._newer - older)
        self._change = self._errors[-_RECENT:].mean(axis=0)
        self.history = History(setup.count(2.0, 60))

    def find(self, start: int, stop: int) -> list[Kink]:
        """The bends at rows ``start`` to ``stop`` that are no noise, spike, gap or plateau."""
        start = max(start, self._span - 1)
        if start >= stop:
            return []
        rows = self.history.rows(start + 1 - self._span, stop)
        x, y, z = (np.correlate(axis, self._change) for axis in rows.T)
        large = np.flatnonzero(x * x + y * y + z * z > self._floor**2)
        batches = (large[i : i + _BATCH] for i in range(0, len(large), _BATCH))
        return [kink for batch in batches for kink in self._examine(rows, start, batch)]

    def date(self, kink: Kink) -> tuple[int, int]:
        """When the bend began, and how far off that may be, in nanoseconds."""
        start, stop = kink.row + 1 - self._span, kink.row + 1
        rise = self._errors @ self.history.rows(start, stop) @ kink.change / length(kink.change)
        return foot(self.history.times(start, stop), rise, float(rise[: self._before].std()), 0.1)

    def _examine(self, rows: Floats, start: int, offsets: Times) -> list[Kink]:
        windows = rows[offsets[:, None] + np.arange(self._span)]
        windows = windows - windows[:, :1]
        change, before = self._change @ windows, windows[:, : self._before]
        line = line_basis(self._before) @ before
        squares = np.einsum("ijk,ijk->i", before, before) - np.einsum("ijk,ijk->i", line, line)
        noise = np.sqrt(np.maximum(squares, 0) / (self._before - 2))
        size = lengths(change)
        strength = size / np.maximum(
            self._floor, _SIGMAS * noise / self._setup.settings.sensitivity
        )
        rise = np.einsum("ijk,ik->ij", self._errors[-_RECENT:] @ windows, change)
        moved = np.einsum(
            "ij,ij->i", windows[:, -_RECENT:].mean(axis=1) - self._newer @ windows, change
        )
        good = (strength > 1) & (rise.min(axis=1) > 0.4 * size**2) & (moved > 0.5 * size**2)
        kinks = (
            Kink(start + int(offsets[i]), change[i], float(strength[i])) for i in good.nonzero()[0]
        )
        return [kink for kink in kinks if self._is_unbroken(kink.row)]

    def _is_unbroken(self, row: int) -> bool:
        span_ns = self.history.time(row) - self.history.time(row + 1 - self._span)
        return 0 < span_ns < 1.5 * self._span * self._setup.period_ns
