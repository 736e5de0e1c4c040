"""Times a motion against a load by the instants of contact: motion stops when load begins.

A rigid surface puts a corner into the path of whatever hits it. We look for the lag at which such a
corner follows each onset of the load. The same is done with time reversed, where each release of
the load is an onset.

A soft contact stops the motion late and lets it go early. So the two lags bracket the truth, and
their difference shows the error. This method is rougher than a law, and serves only channels that
no law links.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from contact_rig.samples import Floats
from contact_rig_sync.latency.contact_onsets import find_onsets
from contact_rig_sync.latency.lag_search import MAX_LAG_S
from contact_rig_sync.latency.lag_uncertainty import Lag, measure_lag
from contact_rig_sync.latency.law_fits import (
    MIN_BLUR_PERIODS,
    POWER_FLOOR_PER_SAMPLE,
    window_power,
    window_residuals,
)
from contact_rig_sync.latency.series import Series

# Combining stops and releases.

# Judgement: a stop and a release whose lags differ by more than this many seconds are not the two
# ends of one contact.
_MAX_DISAGREEMENT_S = 0.06
# Judgement: the longest, in seconds, that a fingertip is taken to give way without that showing.
_MAX_HIDDEN_SOFTNESS_S = 0.01
# Judgement: of several stops, the nearest to zero is taken whose error is at most this many times
# the smallest. Evenly spaced taps give stops that are about equally good.
_AS_PRECISE_RATIO = 2

# The rough search for stops.

# Judgement: the fewest contacts, so that their median speed is not that of a single move.
_MIN_CONTACTS = 4
# Judgement: the finest step in which lags are tried, in seconds. It bounds the time for a fast
# channel.
_MIN_STEP_S = 0.001
# Judgement: the fall of speed is taken over this many seconds, and at least this many steps.
_FALL_S = 0.012
_MIN_FALL_STEPS = 4
# Judgement: at a stop, the speed falls by at least this share of the greatest speed, and by this
# share of the largest fall.
_MIN_FALL_OF_SPEED = 0.15
_MIN_FALL_OF_LARGEST = 0.5
# Judgement: stops lie at least this many seconds apart. Nearer falls belong to one stop.
_STOP_SPACING_S = 0.1
# Judgement: the most stops that are fitted, which bounds the time.
_MAX_STOPS = 4
# Judgement: how many blurs an instant stop seems to take, once it is interpolated and smoothed.
_INSTANT_STOP_BLURS = 3.5
# Mathematics: keeps a speed of zero from being divided by zero.
_TINY_SPEED = 1e-12

# The exact fit of a corner.

# Judgement: the first step of the search, in periods of the motion.
_SEARCH_STEP_PERIODS = 0.25
# Judgement: the path is fitted for this many seconds to either side of a contact, and at least this
# many samples. It must be short enough for a parabola to describe each side.
_HALF_WINDOW_S = 0.03
_MIN_HALF_WINDOW_SAMPLES = 4
# Judgement: a window whose samples reach this many times as far as they should spans a gap.
_MAX_WINDOW_STRETCH = 1.5
# Mathematics: two parabolas that meet have this many coefficients.
_CORNER_TERMS = 5
# Mathematics: a ridge that keeps the equations solvable if one side of the corner has no samples.
_RIDGE = 1e-12


class _RoughStop(NamedTuple):
    """A sudden fall of speed that follows most contacts.

    Attributes:
        lag_s: Roughly how long after each contact it comes.
        softness_s: How much longer the stop takes than the sampling makes any stop look. A
            fingertip that gives way stops late, by up to about this much.
    """

    lag_s: float
    softness_s: float


class _FittedStop(NamedTuple):
    """A ``_RoughStop`` with its exact lag, and the standard deviation of that."""

    lag_s: float
    sigma_s: float
    softness_s: float


def lag_of_touchdown(motion: Series, load: Series) -> Lag | None:
    """Return how much later a load is stamped than a motion, or None if contacts stop nothing."""
    stop = _best_stop(motion, load)
    if stop is None:
        return None
    release = _best_stop(motion.backwards(), load.backwards())
    # A stop's lag is that of the motion after the load. A release's has its sign reversed already.
    if release is None or abs(release.lag_s + stop.lag_s) > _MAX_DISAGREEMENT_S:
        # Stops alone cannot show a softness that is finer than a sample.
        hidden_softness_s = min(motion.period_s, _MAX_HIDDEN_SOFTNESS_S)
        return Lag(-stop.lag_s, math.hypot(stop.sigma_s, stop.softness_s, hidden_softness_s))

    lags_s = np.array([-stop.lag_s, release.lag_s])
    sigmas_s = np.array([stop.sigma_s, release.sigma_s])
    softness_s = np.array([stop.softness_s, release.softness_s])
    weights = 1 / (sigmas_s**2 + softness_s**2 + motion.period_s**2)
    weights /= weights.sum()
    lag_s = float(weights @ lags_s)
    variance = weights**2 @ sigmas_s**2 + weights @ (lags_s - lag_s) ** 2
    return Lag(lag_s, math.sqrt(variance))


def _best_stop(motion: Series, load: Series) -> _FittedStop | None:
    """Return how long after the load's onsets the motion stops, if it does."""
    contacts = find_onsets(load).contacts()
    stops = []
    for rough in _find_rough_stops(motion, contacts.times_s):
        if lag := _fit_corner(motion, contacts.times_s, rough.lag_s):
            sigma_s = math.hypot(lag.sigma_s, contacts.bias_s)
            stops.append(_FittedStop(lag.value_s, sigma_s, rough.softness_s))
    errors_s = [math.hypot(stop.sigma_s, stop.softness_s, motion.period_s / 2) for stop in stops]
    for stop, error_s in zip(stops, errors_s, strict=True):
        if error_s <= _AS_PRECISE_RATIO * min(errors_s):
            return stop
    return None


def _find_rough_stops(motion: Series, contacts_s: Floats) -> list[_RoughStop]:
    """Find the lags at which speed falls suddenly after most contacts, nearest to zero first."""
    if len(contacts_s) < _MIN_CONTACTS:
        return []
    step_s = max(_MIN_STEP_S, MIN_BLUR_PERIODS * motion.period_s)
    fall_steps = max(_MIN_FALL_STEPS, round(_FALL_S / step_s))
    spacing_steps = round(_STOP_SPACING_S / step_s)
    if not spacing_steps:
        return []  # The motion is sampled too seldom to show a stop: at 2.5 Hz or less.

    # The usual speed at each lag after a contact, as a share of the greatest speed.
    lags_s = np.arange(-MAX_LAG_S, MAX_LAG_S, step_s)
    paths = motion.smoothed(blur_s=step_s).at(contacts_s[:, None] + lags_s)
    speeds = np.nan_to_num(np.linalg.norm(np.diff(paths, axis=1), axis=2))
    speed = np.median(speeds / (speeds.max(axis=1, keepdims=True) + _TINY_SPEED), axis=0)

    falls = speed[:-fall_steps] - speed[fall_steps:]
    least_fall = max(_MIN_FALL_OF_SPEED, _MIN_FALL_OF_LARGEST * falls.max())
    peaks, _ = find_peaks(falls, height=least_fall, distance=spacing_steps)
    nearest_first = sorted(peaks.tolist(), key=lambda peak: abs(lags_s[peak]))
    stops = []
    for first in nearest_first[:_MAX_STOPS]:
        braking = -np.diff(speed[first : first + fall_steps + 1])
        duration_steps = speed[first] / braking.max()
        softness_s = step_s * math.sqrt(max(duration_steps**2 - _INSTANT_STOP_BLURS**2, 0))
        hardest = first + int(braking.argmax()) + 1
        stops.append(_RoughStop(float(lags_s[hardest]), softness_s))
    return stops


def _fit_corner(motion: Series, contacts_s: Floats, rough_lag_s: float) -> Lag | None:
    """Find the exact lag of the corner, in two fits. The first only centres the windows."""
    step_s = max(_MIN_STEP_S, _SEARCH_STEP_PERIODS * motion.period_s)

    def fit_near(lag_s: float) -> Lag | None:
        fit = _PathCornerFit(motion, contacts_s, lag_s)
        return measure_lag(fit, lag_s, step_s, motion.period_s)

    first = fit_near(rough_lag_s)
    return fit_near(first.value_s) if first else None


class _PathCornerFit:
    """A ``LawFit`` that looks for a corner in a path, with one window for each contact.

    The path is fitted by one parabola before the contact plus the lag, and another after, which
    meet there. The cost compares that with a single polynomial of as many coefficients.
    """

    must_hold_everywhere = True

    def __init__(self, motion: Series, contacts_s: Floats, rough_lag_s: float) -> None:
        half = max(_MIN_HALF_WINDOW_SAMPLES, round(_HALF_WINDOW_S / motion.period_s))
        self._half_window_s = half * motion.period_s
        self._floor = POWER_FLOOR_PER_SAMPLE * half
        # The shortest window has too few samples for all terms, so its second part is straight.
        self._terms = _CORNER_TERMS if half > _MIN_HALF_WINDOW_SAMPLES else _CORNER_TERMS - 1

        middle_rows = np.searchsorted(motion.times_s, contacts_s + rough_lag_s)
        rows = middle_rows[:, None] + np.arange(-half, half)
        is_inside = (rows[:, 0] >= 0) & (rows[:, -1] < len(motion.times_s))
        rows = rows[is_inside]
        since_contact_s = motion.times_s[rows] - contacts_s[is_inside, None]
        reach_s = np.abs(since_contact_s - rough_lag_s).max(axis=1, initial=0)
        is_unbroken = reach_s < _MAX_WINDOW_STRETCH * self._half_window_s
        self._since_contact_s = since_contact_s[is_unbroken]
        path = motion.values[rows[is_unbroken]]
        self._path = path - path[:, half : half + 1]

        polynomial = self._scaled_times(rough_lag_s)[..., None] ** np.arange(self._terms)
        residuals = window_residuals(polynomial, self._path, _RIDGE)
        self._power_without_corner = window_power(residuals) + self._floor

    def costs(self, lags_s: Floats) -> Floats:
        """Return (W, L) the log of the residual with a corner, over that without one."""
        powers = np.array([self._power_with_corner(lag_s) for lag_s in lags_s]).T
        return np.asarray(np.log(powers / self._power_without_corner[:, None]))

    def misfit(self, lag_s: float) -> Floats:
        """Return (W,) the share of each residual that noise does not account for."""
        _, samples, columns = self._path.shape
        noise_power = (samples - self._terms) * columns  # Each degree of freedom adds 1.
        return np.asarray(np.maximum(1 - noise_power / self._power_with_corner(lag_s), 0))

    def _scaled_times(self, lag_s: float) -> Floats:
        """Return the (W, N) times since the corner, scaled to run from about -1 to 1."""
        return np.asarray((self._since_contact_s - lag_s) / self._half_window_s)

    def _power_with_corner(self, lag_s: float) -> Floats:
        """Return the (W,) sums of squares that two parabolas leave, above the floor."""
        times = self._scaled_times(lag_s)
        before = np.minimum(times, 0)
        after = np.maximum(times, 0)
        features = np.stack([np.ones_like(times), before, before**2, after, after**2], axis=2)
        residuals = window_residuals(features[..., : self._terms], self._path, _RIDGE)
        return window_power(residuals) + self._floor
