"""From a rough lag to an exact one, with a sigma that allows for the law being imperfect."""

import math
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Mask
from contact_rig_sync.latency.valley import Fit, Valley, descend

MAX_SCATTER_S = 0.005
_FEW = 4
_MAX_LEFT = 0.3  # The share of the response that a law may leave, where it tells the lag.
_MOSTLY_LEFT = 0.8
_MISFIT = 0.25  # The part of its worst case by which a misfit is taken to move the lag.
_BETWEEN_SAMPLES = 0.05  # Of a period: how far interpolation is trusted.
# A minimum that should rise by less than this within a sample is too wide to be such a dip.
_TELLING_RISE = 0.1
# The share of that rise which a true minimum shows at the least.
_LEAST_RISE = 0.25
# At this many widths from a true minimum, the residual would be ten times as large.
_FAR_WIDTHS = 3


class Lag(NamedTuple):
    """Seconds."""

    value: float
    sigma: float


def refine(
    fit: Fit,
    start: float,
    step: float,
    period: float,
    most_scatter: float = MAX_SCATTER_S,
    least_windows: float = 0,
) -> Lag | None:
    """The lag near ``start``, if the law holds there and tells the lag.

    sigma² = scatter² + (width / 4)² misfit + (period / 20)², for the terms of ``Valley`` and
    ``Fit``, and the ``period`` of the channel that is interpolated. A lag that scatters by more
    than ``most_scatter`` seconds is refused, and so is one that rests on fewer windows than
    ``least_windows``, counted by their weights.
    """
    around = fit.costs(start + step * np.array([-10.0, 0, 10]))
    whole: Mask = np.asarray(np.isfinite(around).all(axis=1))
    valley = descend(lambda lags: np.nan_to_num(fit.costs(lags)[whole]), start, step)
    if valley is None or valley.scatter > most_scatter or not _holds(valley, fit.everywhere):
        return None
    if 1 / (valley.weights @ valley.weights) < least_windows:
        return None
    misfit = valley.weights @ np.nan_to_num(fit.misfit(valley.lag)[whole])
    systematic = _MISFIT * valley.width * math.sqrt(misfit)
    lag = Lag(valley.lag, math.hypot(valley.scatter, systematic, _BETWEEN_SAMPLES * period))
    if not _rises_beyond_a_sample(fit, whole, valley, period):
        return None
    return None if _fits_without_the_lag(fit, whole, valley, period) else lag


def _rises_beyond_a_sample(fit: Fit, whole: Mask, valley: Valley, period: float) -> bool:
    """Whether a whole sample to either side, the law fits worse by about what its width says.

    Interpolating averages the noise of two samples, so every cost dips half-way between samples.
    Where the signals are too smooth to tell the lag, one of those dips passes for a sharp minimum.
    """
    expected = min(math.log1p((period / valley.width) ** 2), math.log(2))
    if expected < _TELLING_RISE:
        return True
    costs = fit.costs(valley.lag + period * np.array([-1.0, 1.0]))[whole]
    rises = valley.weights @ np.nan_to_num(costs - valley.costs[:, None], nan=expected)
    return bool(rises.mean() > _LEAST_RISE * expected)


def _fits_without_the_lag(fit: Fit, whole: Mask, valley: Valley, period: float) -> bool:
    """Whether the law fits about as well near zero as at a lag far from it.

    Slow waves are a linear function of each other at any lag, and the best of many is then chance.
    """
    shift = period * round(valley.lag / period)
    if abs(shift) < _FAR_WIDTHS * valley.width:
        return False
    rises = fit.costs(np.array([valley.lag - shift]))[whole, 0] - valley.costs
    weights = np.where(np.isfinite(rises), valley.weights, 0)
    # A law that explains little cannot fit much worse. Half of what it explains is enough then.
    enough = np.minimum(math.log(2), -valley.costs / 2)
    return bool(weights @ np.nan_to_num(rises - enough) < 0)


def _holds(valley: Valley, everywhere: bool) -> bool:
    if everywhere:
        return bool(np.median(valley.costs) < math.log(_MOSTLY_LEFT))
    # Unrelated events of one shape give a few sharp windows, which disagree with each other.
    chance = 1 / (valley.weights @ valley.weights) < _FEW and valley.scatter > 2 * valley.width
    return bool(not chance and valley.weights @ valley.costs < math.log(_MAX_LEFT))
