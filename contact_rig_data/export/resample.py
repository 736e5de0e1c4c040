"""One timeline at the frames' times, given the gaps that the survey found in the whole bag."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import SECOND
from contact_rig_sync.validity.coverage import Coverage, merge_nonempty_spans

# A sample further ahead than this is not read for a frame, which then holds the one before.
_FURTHEST_NS = 2 * SECOND
_NO_SPANS: Times = np.empty((0, 2), np.int64)
Rows = NDArray[np.intp]


class Bracket(NamedTuple):
    """For each frame, the samples on either side. They are one sample where none is blended.

    Attributes:
        before: The last sample up to the frame's time; the first one for a frame before it.
        weight: Of ``after``, from 0 to 1.
        valid: Whether the frame lies on a sample or between two, and not in a gap.
    """

    before: Rows
    after: Rows
    weight: Floats
    valid: Mask


class Rules:
    """Where a timeline has a value. Without a ``coverage``, that is only on its samples.

    Attributes:
        reach_ns: No sample further ahead than this bears on a frame.
    """

    def __init__(self, coverage: Coverage | None = None) -> None:
        self._gaps = _NO_SPANS
        self._uncovered = _NO_SPANS
        self._bridged_ns = 0
        if coverage:
            gaps = [(gap.start_ns + 1, gap.end_ns) for gap in coverage.gaps]
            self._gaps = merge_nonempty_spans(np.array(gaps, np.int64).reshape(-1, 2))
            self._uncovered = coverage.uncovered
            self._bridged_ns = coverage.bridged_ns
        self.reach_ns = min(_FURTHEST_NS, self._bridged_ns + 1)

    def __repr__(self) -> str:
        """All that decides its answers, since it is part of the name of a finished episode."""
        return f"Rules({self._gaps.tolist()}, {self._uncovered.tolist()}, {self._bridged_ns})"

    def bracket(self, times: Times, frames: Times) -> Bracket:
        """``times`` are sorted, and there is at least one."""
        before, following, known = self._neighbours(times, frames)
        age = frames - times[before]
        step = times[following] - times[before]
        valid = self._is_covered(frames, age)
        blended = valid & known & (age > 0) & ~_within(self._gaps, frames)
        weight = np.where(blended, age / np.maximum(step, 1), 0.0)
        return Bracket(before, np.where(blended, following, before), weight, valid)

    def nearest(self, times: Times, frames: Times) -> tuple[Rows, Mask]:
        """For images: each frame's nearest sample, and whether it is near enough."""
        before, following, known = self._neighbours(times, frames)
        later = known & (times[following] - frames < np.abs(frames - times[before]))
        rows = np.where(later, following, before)
        return rows, self._is_covered(frames, np.abs(times[rows] - frames))

    def is_fresh(self, times: Times, frames: Times) -> Mask:
        """For a stream of commands: whether the next one is not yet overdue at each frame."""
        before, _, _ = self._neighbours(times, frames)
        return self._is_covered(frames, frames - times[before])

    def _neighbours(self, times: Times, frames: Times) -> tuple[Rows, Rows, Mask]:
        count = times.searchsorted(frames, "right")
        following = np.minimum(count, len(times) - 1)
        known = (count < len(times)) & (times[following] - frames <= self.reach_ns)
        return np.maximum(count - 1, 0), following, known

    def _is_covered(self, frames: Times, age: Times) -> Mask:
        """``age`` is that of the sample which each frame rests on."""
        is_in_hand = (age >= 0) & (age <= self._bridged_ns)
        return np.asarray(is_in_hand & ~_within(self._uncovered, frames))


def _within(spans: Times, times: Times) -> Mask:
    """Which times lie in spans that are in order and apart."""
    return np.asarray(spans.ravel().searchsorted(times, "right") % 2 == 1)
