"""Messages that were sent with their default values, in place of a measurement.

A driver that cannot estimate a wrench sends zeros. A tracker that has lost its marker sends the
origin. Both are also real values, so what came before decides.
"""

import numpy as np

from contact_rig.samples import Floats, Mask, widen

# How many samples before a run of zeros tell whether the sensor is noisy.
_HISTORY = 64
_FEWEST = 10
# A sensor that has read zero this many times in a row, with no drop, rests there.
_RESTING = 10
# Coarse counts and a dead band give exact zeros in more than this share of the values.
_CHANCE_ZEROS = 0.05
# White noise turns round at two samples in three, and filtered noise at over one in ten.
_NOISY = 0.1
_FEWEST_AXES = 3
# A drop is longer than this many of an axis's usual steps. Noise about zero may hit it by chance.
_ABRUPT_STEPS = 5
# In metres, and in steps before it: a pose that gets to the origin from further away leapt there.
_LEAST_LEAP = 0.01
_LEAP_STEPS = 5


def runs_of(mask: Mask) -> list[tuple[int, int]]:
    """The first row of each run of true values, and the row after its last."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


class DropToZero:
    """Finds the exact zeros of a sensor that was noisy until then, and never rested at zero."""

    def __init__(self) -> None:
        self._before: Floats = np.empty((0, 0))
        self._zeros_in_a_row = 0
        self._has_dropped = False
        self._rests_at_zero = False

    def find(self, values: Floats) -> Mask:
        """Which of the next (N, K) rows are such zeros. Each row has at least one value."""
        dropped = np.zeros(len(values), bool)
        if self._rests_at_zero:
            return dropped
        first = len(self._before)
        table = np.concatenate([widen(self._before, values.shape[1]), values])
        self._before = table[-_HISTORY:]
        is_zero = np.asarray(~(np.abs(values) > 0).any(axis=1))
        for start, end in runs_of(is_zero) if is_zero.any() else ():
            if start > 0 or not self._zeros_in_a_row:
                self._zeros_in_a_row = 0
                row = first + start
                self._has_dropped = self._is_drop(table[max(0, row - _HISTORY) : row])
            self._zeros_in_a_row += end - start
            dropped[start:end] = self._has_dropped
            if not self._has_dropped and self._zeros_in_a_row >= _RESTING:
                self._rests_at_zero = True
                break
        if not is_zero[-1]:
            self._zeros_in_a_row = 0
        return dropped

    def _is_drop(self, before: Floats) -> bool:
        """Whether the rows ``before`` are those of a noisy sensor, or follow an earlier drop."""
        before = np.nan_to_num(before)
        is_measured = before.any(axis=1)
        if self._has_dropped and not is_measured.all():
            return True
        live = before[:, before.any(axis=0)]
        if len(live) < _FEWEST or live.shape[1] < _FEWEST_AXES:
            return False
        if not live[-1].all():  # A dead band swallows one axis after another.
            return False
        steps = np.diff(live, axis=0)
        steps = steps[steps.any(axis=1)]
        if len(steps) < _FEWEST // 2 or np.mean(live == 0) > _CHANCE_ZEROS:
            return False
        is_abrupt = np.abs(live[-1]) > _ABRUPT_STEPS * np.abs(steps).mean(axis=0)
        return bool(is_abrupt.any() and np.mean(steps[1:] * steps[:-1] < 0) > _NOISY)


class LeapToOrigin:
    """Finds the poses at exactly the origin that the channel reached by a leap."""

    def __init__(self) -> None:
        self._before: Floats = np.full((2, 3), np.nan)
        self._has_leapt = False

    def find(self, positions: Floats) -> Mask:
        """Which of the next (N, 3) finite positions stand for a lost marker."""
        table = np.concatenate([self._before, positions])
        self._before = table[-2:]
        lost = np.zeros(len(positions), bool)
        at_origin = np.asarray(~positions.any(axis=1))
        for start, end in runs_of(at_origin) if at_origin.any() else ():
            earlier, last = table[start : start + 2]
            if last.any():  # Otherwise the run began in the block before.
                step = float(np.nan_to_num(np.linalg.norm(last - earlier))) if earlier.any() else 0
                self._has_leapt = bool(np.linalg.norm(last) > max(_LEAST_LEAP, _LEAP_STEPS * step))
            lost[start:end] = self._has_leapt
        return lost
