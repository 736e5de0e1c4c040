"""Zeros that a driver sent in place of a measurement.

A driver that cannot estimate a wrench sends zeros. A tracker that has lost its marker sends the
origin. Both can also be real values, so the samples before them decide: a noisy sensor does not
fall to exact zeros at once, and a marker does not leap to exactly the origin.
"""

import numpy as np

from contact_rig.samples import Floats, Mask, widen
from contact_rig.spans import runs

# The numbers in this file were chosen by judgement.

# How many samples before a run of zeros are looked at to tell whether the sensor is noisy.
_HISTORY_SAMPLES = 64
# With fewer samples than this, noise cannot be told, and the zeros are believed.
_MIN_SAMPLES = 10
# The same holds with fewer changes than this among those samples.
_MIN_CHANGES = _MIN_SAMPLES // 2
# Fewer axes than this may all read zero by chance.
_MIN_AXES = 3
# A sensor that has read zero this many times in a row, with no drop, rests there.
_RESTING_SAMPLES = 10
# Coarse counts and a dead band give exact zeros in more than this share of the values.
_MAX_ZERO_SHARE = 0.05
# White noise changes direction at two samples in three, and filtered noise at over this share.
_MIN_REVERSAL_SHARE = 0.1
# A drop is longer than this many of an axis's usual steps. Noise about zero may hit it by chance.
_DROP_STEPS = 5

# A pose that gets to the origin from closer than this may really have moved there.
_MIN_LEAP_M = 0.01
# So may a fast one, unless the way was longer than this many times the step before.
_LEAP_STEPS = 5


class DropToZeroFinder:
    """Finds the exact zeros of a sensor that was noisy until then, and never rested at zero."""

    def __init__(self) -> None:
        self._history: Floats = np.empty((0, 0))
        self._zeros_in_a_row = 0
        # Whether the latest run of zeros was a drop.
        self._has_dropped = False
        self._rests_at_zero = False

    def find(self, values: Floats) -> Mask:
        """Return (N,) which of the next samples are zeros in place of a measurement.

        Args:
            values: (N, K) the samples. N is at least 1, and each row has at least one value.
        """
        is_dropped = np.zeros(len(values), bool)
        if self._rests_at_zero:
            return is_dropped
        first_new_row = len(self._history)
        table = np.concatenate([widen(self._history, values.shape[1]), values])
        self._history = table[-_HISTORY_SAMPLES:]

        is_zero = np.asarray(~(np.abs(values) > 0).any(axis=1))  # NaN counts as zero here.
        zero_runs = runs(is_zero).tolist() if is_zero.any() else []
        for start, end in zero_runs:
            began_in_last_block = start == 0 and self._zeros_in_a_row > 0
            if not began_in_last_block:
                self._zeros_in_a_row = 0
                row = first_new_row + start
                self._has_dropped = self._is_drop(table[max(0, row - _HISTORY_SAMPLES) : row])
            self._zeros_in_a_row += end - start
            is_dropped[start:end] = self._has_dropped
            if not self._has_dropped and self._zeros_in_a_row >= _RESTING_SAMPLES:
                self._rests_at_zero = True
                break
        if not is_zero[-1]:
            self._zeros_in_a_row = 0
        return is_dropped

    def _is_drop(self, before: Floats) -> bool:
        """Return whether zeros that follow the (N, K) samples ``before`` are a drop."""
        before = np.nan_to_num(before)
        is_measured = before.any(axis=1)
        if self._has_dropped and not is_measured.all():  # The last drop was only just now.
            return True

        live_axes = before[:, before.any(axis=0)]
        if len(live_axes) < _MIN_SAMPLES or live_axes.shape[1] < _MIN_AXES:
            return False
        last = live_axes[-1]
        if not last.all():  # A dead band swallows one axis after another.
            return False
        steps = np.diff(live_axes, axis=0)
        steps = steps[steps.any(axis=1)]
        if len(steps) < _MIN_CHANGES or np.mean(live_axes == 0) > _MAX_ZERO_SHARE:
            return False

        is_abrupt = (np.abs(last) > _DROP_STEPS * np.abs(steps).mean(axis=0)).any()
        is_noisy = np.mean(steps[1:] * steps[:-1] < 0) > _MIN_REVERSAL_SHARE
        return bool(is_abrupt and is_noisy)


class LeapToOriginFinder:
    """Finds the poses at exactly the origin that the channel reached by a leap."""

    def __init__(self) -> None:
        self._last_two_m: Floats = np.full((2, 3), np.nan)
        # Whether the latest run of poses at the origin began with a leap.
        self._has_leapt = False

    def find(self, positions_m: Floats) -> Mask:
        """Return (N,) which of the next (N, 3) finite positions mean that the marker is lost."""
        table_m = np.concatenate([self._last_two_m, positions_m])
        self._last_two_m = table_m[-2:]
        is_lost = np.zeros(len(positions_m), bool)
        at_origin = np.asarray(~positions_m.any(axis=1))
        origin_runs = runs(at_origin).tolist() if at_origin.any() else []
        for start, end in origin_runs:
            second_last_m, last_m = table_m[start : start + 2]
            if last_m.any():  # Otherwise the run began in the block before.
                self._has_leapt = _is_leap_to_origin(second_last_m, last_m)
            is_lost[start:end] = self._has_leapt
        return is_lost


def _is_leap_to_origin(second_last_m: Floats, last_m: Floats) -> bool:
    """Return whether the origin is too far to follow two (3,) positions, NaN if there was none."""
    step_m = 0.0
    if second_last_m.any():
        step_m = float(np.nan_to_num(np.linalg.norm(last_m - second_last_m)))
    return bool(np.linalg.norm(last_m) > max(_MIN_LEAP_M, _LEAP_STEPS * step_m))
