"""One timeline at the frames' times: the live aligner's rules, for many frames at once."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from contact_rig.rig import Rig
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import SECOND, from_ms
from contact_rig_data.export.profile import Pace
from contact_rig_sync.validity.rhythm import GAP_FACTOR

HISTORY = 32
_FURTHEST_NS = 2 * SECOND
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
    """What counts as a gap on a timeline of a given pace.

    Attributes:
        reach_ns: No sample further ahead than this bears on a frame.
    """

    def __init__(self, rig: Rig, pace: Pace, least_ns: int = 0) -> None:
        tolerated_ns = round(2 * from_ms(rig.tolerance_ms) / GAP_FACTOR)
        self._pace, self._least_ns = pace, least_ns
        self._ceiling_ns = max(2 * pace.usual_ns, tolerated_ns)
        self._is_slow = pace.usual_ns > from_ms(rig.sync.max_wait_ms)
        self.reach_ns = min(_FURTHEST_NS, round(GAP_FACTOR * self._ceiling_ns) + least_ns + 1)

    def bracket(self, times: Times, frames: Times) -> Bracket:
        """``times`` are sorted, and there is at least one."""
        before, following, known = self._neighbours(times, frames)
        age = frames - times[before]
        step = times[following] - times[before]
        limit = self._limit(times, before, np.maximum(step, age))
        blended = known & (age > 0) & (step <= limit)
        held = self._is_slow & ~known & (age >= 0) & (age <= limit)
        weight = np.where(blended, age / np.maximum(step, 1), 0.0)
        after = np.where(blended, following, before)
        return Bracket(before, after, weight, blended | held | (age == 0))

    def nearest(self, times: Times, frames: Times) -> tuple[Rows, Mask]:
        """For images: each frame's nearest sample, and whether it is near enough."""
        before, following, known = self._neighbours(times, frames)
        later = known & (times[following] - frames < np.abs(frames - times[before]))
        rows = np.where(later, following, before)
        offset = np.abs(times[rows] - frames)
        return rows, offset <= self._limit(times, before, 2 * offset) / 2

    def is_fresh(self, times: Times, frames: Times) -> Mask:
        """For a stream of commands: whether the next one is not yet overdue at each frame."""
        before, _, _ = self._neighbours(times, frames)
        age = frames - times[before]
        return np.asarray((age >= 0) & (age <= self._limit(times, before, age)))

    def _neighbours(self, times: Times, frames: Times) -> tuple[Rows, Rows, Mask]:
        count = times.searchsorted(frames, "right")
        following = np.minimum(count, len(times) - 1)
        known = (count < len(times)) & (times[following] - frames <= self.reach_ns)
        return np.maximum(count - 1, 0), following, known

    def _limit(self, times: Times, before: Rows, intervals: Times) -> Floats:
        """The longest interval after each of the samples ``before`` that is no gap.

        Jitter in the latest intervals widens it, but a slump must not. Where none of the
        ``intervals`` to be judged comes near any possible limit, a lower bound is given instead.
        """
        steps = np.concatenate([np.full(HISTORY, self._pace.long_ns), np.diff(times)])
        lowest_ns = max(GAP_FACTOR * min(int(steps.min()), self._ceiling_ns), self._least_ns)
        if intervals.max(initial=0) <= lowest_ns:
            return np.full(len(before), float(lowest_ns))
        rows, places = np.unique(before, return_inverse=True)
        recent = np.sort(sliding_window_view(steps, HISTORY)[rows], axis=1)
        long_ns = np.minimum(recent[:, (HISTORY - 1) * 7 // 8], self._ceiling_ns)
        return np.asarray(np.maximum(GAP_FACTOR * long_ns, self._least_ns), np.float64)[places]
