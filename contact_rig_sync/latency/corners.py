"""Motion stops where load starts: the corner that a rigid surface puts into a path."""

import math
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from contact_rig.samples import Floats
from contact_rig_sync.latency.estimate import REACH_S
from contact_rig_sync.latency.model import power, residual
from contact_rig_sync.latency.series import Series

_MIN_CONTACTS = 4
_HALF_S = 0.03
_SHARP = 3.5  # The duration of an instant stop once it is interpolated, in units of the blur.
_HALF_SAMPLES = 4
_MAX_STOPS = 4
_SUDDEN = 0.15  # The least fall of speed at a stop, as a share of the greatest speed.


class Stop(NamedTuple):
    """Roughly how long after each contact the motion stops, in seconds.

    Attributes:
        softness: How much longer the stop takes than the sampling makes any stop look. A
            fingertip that gives way stops late, by up to about this much.
    """

    lag: float
    softness: float


def find_stops(motion: Series, contacts: Floats) -> list[Stop]:
    """The lags at which speed falls abruptly after most ``contacts``, the nearest to zero first."""
    if len(contacts) < _MIN_CONTACTS:
        return []
    blur = max(0.001, motion.period / 2)
    lags = np.arange(-REACH_S, REACH_S, blur)
    path = motion.curve(blur).at(contacts[:, None] + lags)
    speeds = np.nan_to_num(np.linalg.norm(np.diff(path, axis=1), axis=2))
    speed = np.median(speeds / (speeds.max(axis=1, keepdims=True) + 1e-12), axis=0)
    span = max(4, round(0.012 / blur))
    falls = speed[:-span] - speed[span:]
    peaks = find_peaks(falls, height=max(_SUDDEN, falls.max() / 2), distance=round(0.1 / blur))[0]
    stops = []
    for first in sorted(peaks.tolist(), key=lambda peak: abs(lags[peak]))[:_MAX_STOPS]:
        braking = -np.diff(speed[first : first + span + 1])
        softness = blur * math.sqrt(max((speed[first] / braking.max()) ** 2 - _SHARP**2, 0))
        stops.append(Stop(float(lags[first + int(braking.argmax()) + 1]), softness))
    return stops


class Corner:
    """Around each contact, with s = t - contact - lag, the path is one parabola in s before
    s = 0 and another after, and they meet there. The cost compares that with one polynomial.
    """

    everywhere = True

    def __init__(self, motion: Series, contacts: Floats, lag: float) -> None:
        half = max(_HALF_SAMPLES, round(_HALF_S / motion.period))
        rows = np.searchsorted(motion.times, contacts + lag)[:, None] + np.arange(-half, half)
        inside = (rows[:, 0] >= 0) & (rows[:, -1] < len(motion.times))
        rows, self._scale = rows[inside], half * motion.period
        times = motion.times[rows] - contacts[inside, None]
        whole = np.abs(times - lag).max(axis=1, initial=0) < 1.5 * self._scale
        self._times, values = times[whole], motion.values[rows[whole]]
        self._values = values - values[:, half : half + 1]
        self._floor = 0.05 * half
        self._terms = 5 if half > _HALF_SAMPLES else 4
        smooth = ((self._times - lag) / self._scale)[..., None] ** np.arange(self._terms)
        self._smooth = power(residual(smooth, self._values, 1e-12)) + self._floor

    def costs(self, lags: Floats) -> Floats:
        """(W, L) log of the residual, relative to that of the smooth curve."""
        left = np.array([power(self._fit(lag)) for lag in lags]).T
        return np.asarray(np.log((left + self._floor) / self._smooth[:, None]))

    def misfit(self, lag: float) -> Floats:
        """(W,) the share of each residual that is not noise."""
        left = power(self._fit(lag)) + self._floor
        noise = (self._times.shape[1] - self._terms) * self._values.shape[2]
        return np.asarray(np.maximum(1 - noise / left, 0))

    def _fit(self, lag: float) -> Floats:
        s = (self._times - lag) / self._scale
        before, after = np.minimum(s, 0), np.maximum(s, 0)
        basis = np.stack([np.ones_like(s), before, before**2, after, after**2], axis=2)
        return residual(basis[..., : self._terms], self._values, 1e-12)
