"""Gives a lag its standard deviation, or refuses it as a chance match.

Every cost has a minimum somewhere, even between unrelated channels. So ``measure_lag`` accepts a
minimum only if the law really holds there, enough windows agree, and it is not an artefact of
interpolation or of slow waves.

The standard deviation of an accepted lag has three independent parts: the scatter of the bootstrap,
an allowance for the part of the residual that is not noise, and an allowance for interpolation.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.signal import find_peaks

from contact_rig.samples import Mask
from contact_rig_sync.latency.lag_search import CostMinimum, find_minimum
from contact_rig_sync.latency.law_fits import LawFit

# The standard deviation.

# Judgement: a misfit of the law is taken to move the lag by this share of the most that it could.
_MISFIT_SHARE = 0.25
# Judgement: how far interpolation is trusted, in periods of the interpolated channel.
_INTERPOLATION_SIGMA_PERIODS = 0.05

# Whether the law holds.

# Judgement: a window is used only if it has data this many steps to either side of the rough lag,
# so that the same windows are compared throughout the search.
_DATA_REACH_STEPS = 10.0
# Judgement: a sensor's lag is refused if it scatters by more than this many seconds. That is the
# default tolerance, so a rougher lag could verify nothing.
MAX_SCATTER_S = 0.005
# Judgement: the most of the response that a law may leave unexplained, as a share, in the windows
# that determine the lag.
_MAX_LEFT_SHARE = 0.3
# Judgement: the same in the median window, for a law that must hold everywhere.
_MAX_MEDIAN_LEFT_SHARE = 0.8
# Judgement: a lag is chance if it rests on fewer than this many windows, and also scatters by more
# than this many widths of its minimum. Unrelated events of one shape give a few sharp windows,
# which disagree with each other.
_FEW_WINDOWS = 4
_MAX_SCATTER_WIDTHS = 2

# Whether the minimum is an artefact. A rise is a difference of costs, so the log of a ratio.

# Judgement: the most that a cost is ever asked to rise, which is a doubling of the residual.
_CLEAR_RISE = math.log(2)
# Judgement: a minimum that should rise by less than this within a sample is too wide to be a dip
# between two samples.
_MIN_TESTABLE_RISE = 0.1
# Judgement: a true minimum shows at least this share of the rise that its width predicts.
_MIN_RISE_SHARE = 0.25
# Mathematics: this many widths from a true minimum, the residual is ten times as large.
_FAR_WIDTHS = 3
# Judgement: a law that explains little cannot fit much worse elsewhere. It is enough if it loses
# this share of what it explains.
_MIN_LOST_SHARE = 0.5

# Whether a lag is only the phase of a vibration. The fits are to the public set hiro_assembly,
# where a force-controlled arm rings in step with its force, and gave a false error.

# Fit: to hiro_assembly. Vibrations count if their half period is at most this many seconds, so
# those of 2.5 Hz and more.
_MAX_HALF_PERIOD_S = 0.2
# Judgement: the step, in seconds, in which the lags around the minimum are tried.
_ECHO_STEP_S = 0.01
# Fit: to hiro_assembly. A vibration decides a lag if, half a period away, the law gains over this
# share of what it gains at the lag itself.
_ECHO_GAIN_SHARE = 0.5
# Physics: a damper shifts a vibration by up to a quarter period, which is 0.5 half periods. The
# rest is an allowance.
_MAX_PHASE_HALF_PERIODS = 0.6


class Lag(NamedTuple):
    """How much later one thing is than another, and the standard deviation of that."""

    value_s: float
    sigma_s: float


def measure_lag(
    fit: LawFit,
    start_s: float,
    step_s: float,
    period_s: float,
    max_scatter_s: float = MAX_SCATTER_S,
    min_windows: float = 0,
) -> Lag | None:
    """Find the exact lag near a rough one, with its standard deviation.

    Args:
        fit: An exact form of the law.
        start_s: The rough lag.
        step_s: The step of the search's first grid.
        period_s: The sample period of the channel that is interpolated.
        max_scatter_s: A lag that scatters by more in the bootstrap is refused.
        min_windows: A lag that rests on fewer windows, counted by their weights, is refused.

    Returns:
        None if the law does not hold near ``start_s``, or does not determine the lag.
    """
    reach_steps = np.array([-_DATA_REACH_STEPS, 0, _DATA_REACH_STEPS])
    has_data: Mask = np.asarray(np.isfinite(fit.costs(start_s + step_s * reach_steps)).all(axis=1))
    minimum = find_minimum(
        lambda lags_s: np.nan_to_num(fit.costs(lags_s)[has_data]), start_s, step_s
    )
    if minimum is None or minimum.scatter_s > max_scatter_s:
        return None
    if not _law_holds(minimum, fit.must_hold_everywhere) or minimum.effective_windows < min_windows:
        return None
    if not _rises_beyond_a_sample(fit, has_data, minimum, period_s):
        return None
    if _fits_without_the_lag(fit, has_data, minimum, period_s):
        return None

    misfit = minimum.weights @ np.nan_to_num(fit.misfit(minimum.lag_s)[has_data])
    misfit_sigma_s = _MISFIT_SHARE * minimum.width_s * math.sqrt(misfit)
    interpolation_sigma_s = _INTERPOLATION_SIGMA_PERIODS * period_s
    return Lag(minimum.lag_s, math.hypot(minimum.scatter_s, misfit_sigma_s, interpolation_sigma_s))


def _law_holds(minimum: CostMinimum, must_hold_everywhere: bool) -> bool:
    """Return whether the law explains enough of the response at its minimum."""
    if must_hold_everywhere:
        return bool(np.median(minimum.costs) < math.log(_MAX_MEDIAN_LEFT_SHARE))
    windows_disagree = minimum.scatter_s > _MAX_SCATTER_WIDTHS * minimum.width_s
    if minimum.effective_windows < _FEW_WINDOWS and windows_disagree:
        return False
    return bool(minimum.weights @ minimum.costs < math.log(_MAX_LEFT_SHARE))


def _rises_beyond_a_sample(
    fit: LawFit, has_data: Mask, minimum: CostMinimum, period_s: float
) -> bool:
    """Return whether the law fits worse one sample to either side, as the minimum's width predicts.

    Interpolating averages the noise of two samples, so every cost dips half-way between samples.
    Where the signals are too smooth to tell the lag, one of those dips passes for a sharp minimum.
    """
    expected_rise = min(math.log1p((period_s / minimum.width_s) ** 2), _CLEAR_RISE)
    if expected_rise < _MIN_TESTABLE_RISE:
        return True
    costs = fit.costs(minimum.lag_s + period_s * np.array([-1.0, 1.0]))[has_data]
    rises = minimum.weights @ np.nan_to_num(costs - minimum.costs[:, None], nan=expected_rise)
    return bool(rises.mean() > _MIN_RISE_SHARE * expected_rise)


def _fits_without_the_lag(
    fit: LawFit, has_data: Mask, minimum: CostMinimum, period_s: float
) -> bool:
    """Return whether the minimum is far from zero, and yet the law fits about as well near zero.

    Slow waves are a linear function of each other at any lag, and the best of many is then chance.
    """
    # A shift by whole samples keeps the effect of interpolation the same at both lags.
    shift_s = period_s * round(minimum.lag_s / period_s)
    if abs(shift_s) < _FAR_WIDTHS * minimum.width_s:
        return False
    rises = fit.costs(np.array([minimum.lag_s - shift_s]))[has_data, 0] - minimum.costs
    weights = np.where(np.isfinite(rises), minimum.weights, 0)
    needed_rises = np.minimum(_CLEAR_RISE, -_MIN_LOST_SHARE * minimum.costs)
    return bool(weights @ np.nan_to_num(rises - needed_rises) < 0)


def may_be_vibration_phase(fit: LawFit, lag_s: float) -> bool:
    """Return whether a lag may be only the phase shift of a steady vibration.

    A damper or a force controller shifts a vibration by up to a quarter of its period, with no
    latency at all. Only what does not repeat, such as a tap, tells the two apart. If a vibration
    decides the lag, the law has an echo: it fits well again half a period away.

    Args:
        fit: An exact form of the law.
        lag_s: The lag at which it fits best.
    """
    if not _ECHO_STEP_S < abs(lag_s) <= _MAX_PHASE_HALF_PERIODS * _MAX_HALF_PERIOD_S:
        return False
    middle = round(_MAX_HALF_PERIOD_S / _ECHO_STEP_S)
    shifts_s = _ECHO_STEP_S * np.arange(-middle, middle + 1.0)
    costs = fit.costs(lag_s + shifts_s)
    gains = -costs[np.isfinite(costs).all(axis=1)].sum(axis=0)
    peaks, _ = find_peaks(gains)
    if len(peaks) < 2:
        return False
    own_peak = peaks[np.abs(peaks - middle).argmin()]
    for peak in peaks[peaks != own_peak].tolist():
        # Both peaks are measured from the lowest gain between them.
        trough = gains[min(peak, middle) : max(peak, middle) + 1].min()
        is_echo = gains[peak] - trough > _ECHO_GAIN_SHARE * (gains[own_peak] - trough)
        half_period_s = abs(shifts_s[peak])
        if is_echo and abs(lag_s) <= _MAX_PHASE_HALF_PERIODS * half_period_s:
            return True
    return False
