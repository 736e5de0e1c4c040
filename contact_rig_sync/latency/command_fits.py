"""Fits the time from a command to the motion that it causes. There are two methods.

``delay_after_jumps`` suits a command that jumps from one goal to the next, as a gripper's does. It
measures the time from each jump until the motion starts, so the two need not share a unit.

``best_shift`` suits a stream of targets. It finds the shift in time that best maps each column of
the command onto the same column of the motion.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.signal import fftconvolve, find_peaks

from contact_rig.samples import Floats
from contact_rig_sync.latency.lag_search import MAX_LAG_S
from contact_rig_sync.latency.lag_uncertainty import Lag
from contact_rig_sync.latency.series import Series

# Judgement: a change of the command is a jump if the command rests for this many seconds on both
# sides of it. The motion must rest as long before it.
_REST_S = 0.3
# Judgement: jumps must make up at least this share of all the command's change.
_MIN_JUMP_SHARE = 0.5
# Judgement: a motion is followed for this many seconds beyond the longest delay, to see how far it
# goes.
_TRAVEL_S = 2.0
# Judgement: a motion must travel this many times as far as it strayed before the jump, and this
# share of the channel's whole range. Less may be noise, or a push.
_MIN_TRAVEL_UNRESTS = 10.0
_MIN_TRAVEL_SHARE = 0.05
# Judgement: a line is drawn through the motion at these two shares of its travel, and followed back
# to rest. They are early, since a motion slows down later.
_LOW_SHARE = 0.05
_HIGH_SHARE = 0.2
# Judgement: the lower point is at least this many times as far as the motion strayed before.
_LOW_UNRESTS = 1.5
# Judgement: a motion that makes this share of its travel between two samples has no slope to use.
_INSTANT_SHARE = 0.9
# Judgement: delays whose median deviation exceeds this many seconds are coincidences.
_MAX_JUMP_SCATTER_S = 0.1
# Mathematics: the standard error of a median of n is about this many median deviations, over √n.
_MEDIAN_ERROR_DEVIATIONS = 2


def delay_after_jumps(times_s: Floats, goals: Floats, motion: Series) -> Lag | None:
    """Measure the median time from a jump of a command to the start of the motion.

    Args:
        times_s: (N,) when each goal came into force, rising.
        goals: (N, K) the command's values.
        motion: What the command drives, in any units.

    Returns:
        None unless the command changes mostly by jumps, and motion from rest follows them.
    """
    sizes = np.linalg.norm(np.diff(goals, axis=0, prepend=goals[:1]), axis=1)
    change_rows = np.r_[0, np.flatnonzero(sizes)]  # The first goal may be a new one too.
    rests_s = np.diff(times_s[change_rows], prepend=-np.inf, append=np.inf)
    is_jump = (rests_s[:-1] >= _REST_S) & (rests_s[1:] >= _REST_S)
    jump_rows = change_rows[is_jump]
    if sizes[jump_rows].sum() < _MIN_JUMP_SHARE * sizes.sum():
        return None

    min_travel = _MIN_TRAVEL_SHARE * float(np.linalg.norm(np.ptp(motion.values, axis=0)))
    delays_s = []
    for jump_s, rest_after_s in zip(times_s[jump_rows], rests_s[1:][is_jump], strict=True):
        end_s = jump_s + min(rest_after_s, MAX_LAG_S + _TRAVEL_S)
        start_s = _start_of_motion(motion, jump_s, end_s, min_travel)
        if start_s is not None and start_s - jump_s <= MAX_LAG_S:
            delays_s.append(start_s - jump_s)
    if not delays_s:
        return None

    delay_s = float(np.median(delays_s))
    scatter_s = float(np.median(np.abs(np.subtract(delays_s, delay_s))))
    if scatter_s > _MAX_JUMP_SCATTER_S:
        return None
    error_s = _MEDIAN_ERROR_DEVIATIONS * scatter_s / math.sqrt(len(delays_s))
    return Lag(delay_s, math.hypot(error_s, motion.period_s / 2))


def _start_of_motion(
    motion: Series, jump_s: float, end_s: float, min_travel: float
) -> float | None:
    """Return when a motion starts, between ``jump_s`` and ``end_s``.

    It is None if the motion did not rest before the jump, or does not travel far after it.
    """
    first, jump, last = np.searchsorted(motion.times_s, [jump_s - _REST_S, jump_s, end_s])
    if jump - first < 2 or last == jump:
        return None
    times_s = motion.times_s[first:last]
    rest = np.median(motion.values[first:jump], axis=0)
    distance = np.linalg.norm(motion.values[first:last] - rest, axis=1)
    unrest = distance[: jump - first].max()  # How far the motion strayed before the jump.
    travel = distance.max()
    if travel <= max(_MIN_TRAVEL_UNRESTS * unrest, min_travel):
        return None

    low = max(_LOW_SHARE * travel, _LOW_UNRESTS * unrest)
    high = _HIGH_SHARE * travel
    high_row = int((distance > high).argmax())
    low_row = int(np.flatnonzero(distance[:high_row] <= low)[-1]) + 1
    if distance[low_row] > _INSTANT_SHARE * travel:
        return float(times_s[low_row - 1 : low_row + 1].mean())
    low_s = _crossing_time(times_s, distance, low_row, low)
    high_s = _crossing_time(times_s, distance, high_row, high)
    return float(low_s - (high_s - low_s) * low / (high - low))


def _crossing_time(times_s: Floats, distance: Floats, row: int, level: float) -> float:
    """Return when ``distance`` passes ``level``, on its way from index ``row - 1`` to ``row``."""
    return float(np.interp(level, distance[row - 1 : row + 1], times_s[row - 1 : row + 1]))


# Judgement: a command and its motion are compared on a grid with steps of this many seconds. A
# parabola finds the shift between two steps.
GRID_STEP_S = 0.005
# The same as the longest lag, in steps of that grid.
_MAX_SHIFT_STEPS = round(MAX_LAG_S / GRID_STEP_S)
# Judgement: the command counts as active where it exceeds this share of its largest size.
_ACTIVE_SHARE = 0.02
# Judgement: motion counts only within this many seconds of an active command. Other motion has
# other causes.
_ACTIVE_REACH_S = 0.3
# Judgement: at a shift, over this share of the command must meet measured samples. A small overlap
# could fit well by chance.
_MIN_OVERLAP_SHARE = 0.5
# Judgement: the standard deviation comes from leaving out each of this many parts in turn.
_JACKKNIFE_PARTS = 8
# Judgement: the least standard deviation is the grid's step over this number.
_GRID_SIGMA_DIVISOR = 10
# Judgement: a shift is as good as the best if its unexplained share of the response is at most this
# many times the best one's, plus this share, which rounding and interpolation alone can cause.
_AS_GOOD_RATIO = 1.2
_ROUNDING_SHARE = 0.002
# Judgement: of shifts that are as good, those before this many seconds come last. A motion cannot
# precede its command, but a wrong latency can make it seem to by a little.
_EARLIEST_LIKELY_S = -0.05
# Judgement: sums of squares count as at least these shares of their largest value. The FFT leaves
# rounding errors where they should be zero, and dividing by those would give a false fit.
_MIN_SOURCE_POWER_SHARE = 1e-9
_MIN_RESPONSE_POWER_SHARE = 1e-6


@dataclass(frozen=True)
class FittedShift:
    """The shift in time that best maps a source onto a response.

    Attributes:
        lag: How long after the source the response comes.
        explained_share: How much of the response's power the shifted source accounts for, 0 to 1.
    """

    lag: Lag
    explained_share: float


def smooth_derivative(values: Floats, order: int, blur_s: float) -> Floats:
    """Smooth (N, K) values on the grid without delaying them, and differentiate ``order`` times."""
    smooth: Floats = gaussian_filter1d(values, blur_s / GRID_STEP_S, axis=0, mode="nearest")
    for _ in range(order):
        smooth = np.gradient(smooth, GRID_STEP_S, axis=0)
    return smooth


def best_shift(source: Floats, response: Floats, may_invert: bool) -> FittedShift | None:
    """Fit ``response(t + shift) = gain * source(t)``, with one gain for each column.

    Args:
        source: (N, K) on the grid. It is zero at rest, and NaN where it is unknown.
        response: (N, K) likewise.
        may_invert: Whether a gain may be negative.

    Returns:
        None if the source never leaves zero, or if no shift within ``MAX_LAG_S`` fits best.
    """
    size = np.nan_to_num(np.linalg.norm(source, axis=1))
    largest_nearby = maximum_filter1d(size, 2 * round(_ACTIVE_REACH_S / GRID_STEP_S) + 1)
    is_active = (largest_nearby > _ACTIVE_SHARE * size.max()) & np.isfinite(source).all(axis=1)
    rows = np.flatnonzero(is_active)
    if len(rows) < _JACKKNIFE_PARTS:
        return None

    margins = ((_MAX_SHIFT_STEPS, _MAX_SHIFT_STEPS), (0, 0))
    padded = np.pad(response, margins, constant_values=np.nan)
    parts = [_shifted_sums(source, padded, part) for part in np.array_split(rows, _JACKKNIFE_PARTS)]
    total = np.sum(parts, axis=0)
    explained = _explained_shares(total, may_invert)
    peak = _best_peak(explained)
    if peak is None:
        return None

    without_each_s = [_summit_s(_explained_shares(total - p, may_invert), peak) for p in parts]
    scatter_s = math.sqrt(_JACKKNIFE_PARTS - 1) * float(np.std(without_each_s))
    sigma_s = math.hypot(scatter_s, GRID_STEP_S / _GRID_SIGMA_DIVISOR)
    return FittedShift(Lag(_summit_s(explained, peak), sigma_s), float(explained[peak]))


def _shifted_sums(source: Floats, padded_response: Floats, rows: NDArray[np.intp]) -> Floats:
    """Sum over the source at the indices ``rows``, at every shift of the response.

    Returns:
        (3, shifts, K) the sums of source times response, of source² and of response². A sample
        counts only where the response is known.
    """
    first = rows[0]
    end = rows[-1] + 1
    row_weights = np.zeros((end - first, source.shape[1]))
    row_weights[rows - first] = 1
    own = np.nan_to_num(source[first:end]) * row_weights
    response = padded_response[first : end + 2 * _MAX_SHIFT_STEPS]
    response_weights = np.isfinite(response).astype(np.float64)
    response = np.nan_to_num(response)
    factors = [(response, own), (response_weights, own**2), (response**2, row_weights)]
    return np.array([fftconvolve(long, short[::-1], "valid", axes=0) for long, short in factors])


def _explained_shares(sums: Floats, may_invert: bool) -> Floats:
    """Return (shifts,) the share of the response that the best gains account for at each shift."""
    products, source_power, response_power = sums
    if not may_invert:
        products = np.maximum(products, 0)
    tiny = np.finfo(np.float64).tiny
    overlap = source_power.sum(axis=1)
    source_floor = _MIN_SOURCE_POWER_SHARE * overlap.max() + tiny
    explained = (products**2 / np.maximum(source_power, source_floor)).sum(axis=1)
    total = response_power.sum(axis=1)
    shares = explained / np.maximum(total, _MIN_RESPONSE_POWER_SHARE * total.max() + tiny)
    return np.where(overlap > _MIN_OVERLAP_SHARE * overlap.max(), np.minimum(shares, 1), 0.0)


def _best_peak(explained: Floats) -> int | None:
    """Return the index of the best shift. If a motion repeats, the shortest good shift wins."""
    peaks, _ = find_peaks(explained)
    most_left = _AS_GOOD_RATIO * (1 - explained.max()) + _ROUNDING_SHARE
    good = peaks[1 - explained[peaks] <= most_left]
    if not len(good):
        return None
    shifts_s = (good - _MAX_SHIFT_STEPS) * GRID_STEP_S
    is_too_early = shifts_s < _EARLIEST_LIKELY_S
    return int(good[np.lexsort((np.abs(shifts_s), is_too_early))[0]])


def _summit_s(explained: Floats, row: int) -> float:
    """Go uphill from index ``row`` to the nearest peak, and return its interpolated shift."""
    while 1 < row < len(explained) - 2:
        uphill = int(explained[row - 1 : row + 2].argmax()) - 1
        if explained[row + uphill] <= explained[row]:
            break
        row += uphill
    before, top, after = explained[row - 1 : row + 2]
    curvature = 2 * top - before - after
    fraction = np.clip((after - before) / (2 * curvature), -1, 1) if curvature > 0 else 0.0
    return float((row + fraction - _MAX_SHIFT_STEPS) * GRID_STEP_S)
