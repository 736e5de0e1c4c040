"""The lag between a motion and a load that share nothing but the instants of contact."""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig_sync.latency.corners import Corner, find_stops
from contact_rig_sync.latency.onsets import find_onsets, reverse
from contact_rig_sync.latency.refine import Lag, refine
from contact_rig_sync.latency.series import Series

_SOFTEST_S = 0.01  # The most that a fingertip is taken to give without that showing.
_MAX_GAP_S = 0.06  # Corners that disagree by more are not the two ends of one contact.
_TRACKED_PIXELS = 0.02  # The noise of a tracked step.


def touchdown_lag(motion: Series, load: Series) -> Lag | None:
    """How much later ``load`` is stamped than ``motion``.

    A soft contact stops the motion late and lets it go early, so the corners at the onsets and
    at the releases bracket the truth, and their gap is the error. One kind of corner alone
    cannot show a softness that is finer than a sample.
    """
    stop, start = _corner(motion, load), _corner(reverse(motion), reverse(load))
    if stop is None:
        return None
    if start is None or abs(start[0].value + stop[0].value) > _MAX_GAP_S:
        return Lag(
            -stop[0].value, math.hypot(stop[0].sigma, stop[1], min(motion.period, _SOFTEST_S))
        )
    lags = np.array([-stop[0].value, start[0].value])
    sigmas = np.array([stop[0].sigma, start[0].sigma])
    weights = 1 / (sigmas**2 + np.array([stop[1], start[1]]) ** 2 + motion.period**2)
    weights /= weights.sum()
    lag = float(weights @ lags)
    return Lag(lag, math.sqrt(weights**2 @ sigmas**2 + weights @ (lags - lag) ** 2))


def path_length(picture: Series) -> Series:
    """How far a picture has changed in all, which grows as the distance that things moved."""
    steps = np.linalg.norm(np.diff(picture.values, axis=0, prepend=picture.values[:1]), axis=1)
    return Series(picture.times, np.cumsum(steps)[:, None])


def tracked_length(steps: Series) -> Series:
    """How far the fastest tracked points have moved in all, which the lighting does not change."""
    times, rows = np.unique(steps.times, return_index=True)
    sizes = np.hypot(steps.values[rows, 0::2], steps.values[rows, 1::2])
    sizes[np.isnan(sizes).all(axis=1)] = 0
    return Series(times, np.cumsum(np.nanquantile(sizes, 0.9, axis=1))[:, None] / _TRACKED_PIXELS)


def _corner(motion: Series, load: Series) -> tuple[Lag, float] | None:
    """How long after the load's onsets the motion stops, and how soft that stop is."""
    contacts = find_onsets(load).contacts()
    found = [
        (Lag(lag.value, math.hypot(lag.sigma, contacts.bias)), stop.softness)
        for stop in find_stops(motion, contacts.times)
        if (lag := _fit(motion, contacts.times, stop.lag))
    ]
    errors = [math.hypot(lag.sigma, softness, motion.period / 2) for lag, softness in found]
    return next(
        (f for f, error in zip(found, errors, strict=True) if error <= 2 * min(errors)), None
    )


def _fit(motion: Series, contacts: Floats, start: float) -> Lag | None:
    """Fit twice, since the first fit centres the windows."""
    step = max(0.001, motion.period / 4)
    lag = refine(Corner(motion, contacts, start), start, step, motion.period)
    return lag and refine(Corner(motion, contacts, lag.value), lag.value, step, motion.period)
