"""The shift in time that best maps a command onto the motion, column by column."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from scipy.signal import fftconvolve, find_peaks

from contact_rig.samples import Floats
from contact_rig_sync.latency.estimate import REACH_S

GRID_S = 0.005
"""The time between the rows of the signals that are compared."""

_REACH = round(REACH_S / GRID_S)
# Motion counts only this near to a change of the command. Other motion has other causes.
_NEAR_S = 0.3
_ACTIVE = 0.02  # The share of its largest size from which a command counts as changing.
_SEEN = 0.5  # The share of the command that must meet measured samples at a shift.
_PARTS = 8  # The standard deviation comes from leaving out each of this many parts in turn.
_RIVAL = 1.2  # A shift that leaves at most this many times what the best leaves is as good.
_PERFECT = 0.002  # A share that is left by rounding and interpolation alone.
_SLIGHTLY_EARLY_S = -0.05  # Of shifts that are as good, those before this come last.


@dataclass(frozen=True)
class Shift:
    """The response comes ``seconds`` after the source.

    Attributes:
        sigma: The standard deviation of that, in seconds.
        explained: The share of the response's power that the shifted source accounts for, 0 to 1.
    """

    seconds: float
    sigma: float
    explained: float


def derivative(values: Floats, order: int, blur_s: float) -> Floats:
    """(N, K) values on the grid, smoothed without delay and differentiated ``order`` times."""
    smooth: Floats = gaussian_filter1d(values, blur_s / GRID_S, axis=0, mode="nearest")
    for _ in range(order):
        smooth = np.gradient(smooth, GRID_S, axis=0)
    return smooth


def best_shift(source: Floats, response: Floats, may_invert: bool) -> Shift | None:
    """Fit ``response(t + shift) = gain * source(t)``, with one gain for each column.

    Args:
        source: (N, K) on the grid, zero at rest, and NaN where it is unknown.
        response: (N, K) likewise.
        may_invert: Whether a gain may be negative.

    Returns:
        None if the source never leaves zero, or if no shift within reach fits best.
    """
    size = np.nan_to_num(np.linalg.norm(source, axis=1))
    active = maximum_filter1d(size, 2 * round(_NEAR_S / GRID_S) + 1) > _ACTIVE * size.max()
    active &= np.isfinite(source).all(axis=1)
    rows = np.flatnonzero(active)
    if len(rows) < _PARTS:
        return None
    padded = np.pad(response, ((_REACH, _REACH), (0, 0)), constant_values=np.nan)
    parts = [_sums(source, padded, part) for part in np.array_split(rows, _PARTS)]
    total = np.sum(parts, axis=0)
    explained = _explained(total, may_invert)
    peak = _best_peak(explained)
    if peak is None:
        return None
    without_each = [_summit(_explained(total - part, may_invert), peak) for part in parts]
    scatter = math.sqrt(_PARTS - 1) * float(np.std(without_each))
    return Shift(_summit(explained, peak), math.hypot(scatter, GRID_S / 10), float(explained[peak]))


def _sums(source: Floats, padded: Floats, rows: np.ndarray) -> Floats:
    """(3, shifts, K) sums over ``rows`` of source times response, source² and response²."""
    first = rows[0]
    counted = np.zeros((rows[-1] + 1 - first, source.shape[1]))
    counted[rows - first] = 1
    own = np.nan_to_num(source[first : rows[-1] + 1]) * counted
    around = padded[first : rows[-1] + 1 + 2 * _REACH]
    known = np.isfinite(around).astype(np.float64)
    around = np.nan_to_num(around)
    pairs = (around, own), (known, own**2), (around**2, counted)
    return np.array([fftconvolve(long, short[::-1], "valid", axes=0) for long, short in pairs])


def _explained(sums: Floats, may_invert: bool) -> Floats:
    """(shifts,) the share of the response that the best gains account for."""
    product, source_power, response_power = sums
    if not may_invert:
        product = np.maximum(product, 0)
    seen = source_power.sum(axis=1)
    tiny = np.finfo(np.float64).tiny
    fitted = product**2 / np.maximum(source_power, 1e-9 * seen.max() + tiny)
    total = response_power.sum(axis=1)
    share = fitted.sum(axis=1) / np.maximum(total, 1e-6 * total.max() + tiny)
    return np.where(seen > _SEEN * seen.max(), np.minimum(share, 1), 0.0)


def _best_peak(explained: Floats) -> int | None:
    """A motion that repeats fits at several shifts. The shortest delay is taken."""
    peaks = find_peaks(explained)[0]
    left = 1 - explained[peaks]
    good = peaks[left <= _RIVAL * (1 - explained.max()) + _PERFECT]
    if not len(good):
        return None
    seconds = (good - _REACH) * GRID_S
    return int(good[np.lexsort((np.abs(seconds), seconds < _SLIGHTLY_EARLY_S))[0]])


def _summit(explained: Floats, start: int) -> float:
    """The shift, in seconds, at the top of the hill that row ``start`` is on."""
    row = start
    while 1 < row < len(explained) - 2:
        uphill = int(explained[row - 1 : row + 2].argmax()) - 1
        if explained[row + uphill] <= explained[row]:
            break
        row += uphill
    before, top, after = explained[row - 1 : row + 2]
    bend = 2 * top - before - after
    between = np.clip((after - before) / (2 * bend), -1, 1) if bend > 0 else 0.0
    return float((row + between - _REACH) * GRID_S)
