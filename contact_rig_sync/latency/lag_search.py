"""Finds the lag at which a law fits best.

The search has two stages. ``find_rough_lags`` tries every lag within reach, in large steps, on a
smoothed form of the law. ``find_minimum`` then starts from such a lag and follows ever finer grids
on an exact form.

Both use a bootstrap: they draw the windows at random many times, and see how far the best lag
moves. The draws have a fixed seed, so a result is repeatable.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from contact_rig.samples import Floats

CostFunction = Callable[[Floats], Floats]
"""Maps (L,) lags in seconds to the (W, L) costs of W windows, as ``LawFit.costs`` does."""

# Judgement: the largest lag that is looked for, early or late, in seconds. It leaves a margin
# around a camera that is a whole second late. The time of the wide search grows with it.
MAX_LAG_S = 1.25
# Judgement: the fewest windows that can tell a lag. With fewer, one event would decide it.
_MIN_WINDOWS = 3

# The wide search.

# Judgement: a window takes part if it has data at over this share of the lags.
_MIN_COVERED_SHARE = 0.3
# Judgement: a lag is a candidate if it gains at least this share of what the best lag gains.
_CANDIDATE_GAIN_SHARE = 0.7
# Judgement: candidates lie at least this many steps apart. Nearer peaks belong to one minimum.
_CANDIDATE_SPACING_STEPS = 5
# Judgement: the most candidates. Evenly spaced taps give a few, but if a law fits at more lags
# than this, none of them can be trusted.
_MAX_CANDIDATES = 4
# Judgement: in over this share of the bootstrap's draws, the best lag must lie within this many
# steps of a candidate. Otherwise the candidates rest on too few events.
_MIN_WINNING_SHARE = 0.7
_WINNING_REACH_STEPS = 2

# The fine search.

# Judgement: the lags of one grid, in steps from the best lag so far.
_GRID_STEPS = np.arange(-6.0, 7.0)
# Judgement: a minimum that is further than this many steps from the middle may really lie beyond
# the grid, so the grid is moved there before it is made finer.
_MAX_OFF_CENTRE_STEPS = 4.0
# Judgement: the step is divided by this number, as long as the bootstrap's scatter is under this
# many steps and the step is over this many seconds. A finer grid would add no precision.
_STEP_DIVISOR = 3
_RESOLVED_SCATTER_STEPS = 0.5
_FINEST_STEP_S = 1e-4
# Judgement: the most grids that are tried. A search that has not settled by then has no minimum.
_MAX_GRIDS = 10
# Judgement: the minimum's curvature is measured this many steps to either side of it.
_CURVATURE_REACH_STEPS = 2
# Mathematics: the least curvature of a parabola, which avoids dividing by zero on a flat cost.
_MIN_CURVATURE = 1e-12

# The bootstrap. Neighbouring windows overlap, so they are drawn together, as a group.

# Judgement: the most groups, and the fewest if there are enough windows. In between, a group is
# two windows.
_MAX_GROUPS = 16
_MIN_GROUPS = 6
# Mathematics: this many draws give a standard deviation to about 5%.
_DRAWS = 200


@dataclass(frozen=True)
class CostMinimum:
    """The minimum of a law's summed costs.

    Attributes:
        lag_s: Where it lies.
        scatter_s: The standard deviation of ``lag_s`` in the bootstrap.
        width_s: The change of lag that doubles the residual. By Cauchy-Schwarz, a misfit of the
            law that is the same in every window moves ``lag_s`` by this much at most.
        costs: (W,) each window's cost at ``lag_s``.
        weights: (W,) how much each window says about the lag. They sum to 1.
    """

    lag_s: float
    scatter_s: float
    width_s: float
    costs: Floats
    weights: Floats

    @property
    def effective_windows(self) -> float:
        """How many windows of equal weight would say as much about the lag."""
        return float(1 / (self.weights @ self.weights))


def find_rough_lags(costs: CostFunction, step_s: float) -> list[float]:
    """Search all lags within ``MAX_LAG_S`` for those at which a law fits best.

    A lag's gain is how much better the law fits there than by chance, which is taken to be each
    window's median cost over all lags.

    Args:
        costs: The costs of the law's smoothed form.
        step_s: About how far apart the trial lags are.

    Returns:
        The best lags in seconds, the nearest to zero first. Evenly spaced taps give several. The
        list is empty if no lag stands out, or if the result rests on a single event.
    """
    count = 2 * round(MAX_LAG_S / step_s) + 1
    lags_s = np.linspace(-MAX_LAG_S, MAX_LAG_S, count, dtype=np.float64)
    table = costs(lags_s)
    table = table[np.isfinite(table).mean(axis=1) > _MIN_COVERED_SHARE]
    if len(table) < _MIN_WINDOWS:
        return []
    table = np.nan_to_num(table - np.nanmedian(table, axis=1, keepdims=True))
    gains = -table.sum(axis=0)
    least_gain = _CANDIDATE_GAIN_SHARE * gains.max()
    candidates, _ = find_peaks(gains, height=least_gain, distance=_CANDIDATE_SPACING_STEPS)
    if not 0 < len(candidates) <= _MAX_CANDIDATES:
        return []
    best_of_draws = _bootstrap_sums(table).argmin(axis=1)
    steps_to_candidate = np.abs(best_of_draws[:, None] - candidates).min(axis=1)
    if (steps_to_candidate <= _WINNING_REACH_STEPS).mean() <= _MIN_WINNING_SHARE:
        return []
    return sorted(lags_s[candidates].tolist(), key=abs)


def find_minimum(costs: CostFunction, lag_s: float, step_s: float) -> CostMinimum | None:
    """Follow ever finer grids to a minimum, until the grid is about as fine as the lag is certain.

    Args:
        costs: The costs of the law's exact form, with no NaN.
        lag_s: Where to start.
        step_s: The step of the first grid.

    Returns:
        None if there are too few windows, or if the search settles on no minimum.
    """
    for _ in range(_MAX_GRIDS):
        table = costs(lag_s + step_s * _GRID_STEPS)
        if len(table) < _MIN_WINDOWS:
            return None
        offset_steps = float(_lowest_points(table.sum(axis=0)[None])[0])
        lag_s += step_s * offset_steps
        if abs(offset_steps) > _MAX_OFF_CENTRE_STEPS:
            continue
        scatter_s = step_s * _scatter_steps(table)
        if scatter_s < _RESOLVED_SCATTER_STEPS * step_s and step_s > _FINEST_STEP_S:
            step_s /= _STEP_DIVISOR
            continue
        return _describe_minimum(costs, lag_s, scatter_s, step_s)
    return None


def _describe_minimum(
    costs: CostFunction, lag_s: float, scatter_s: float, step_s: float
) -> CostMinimum | None:
    """Measure how sharp a minimum is in each window. Return None if it is flat in all.

    At a distance d from its minimum, a window's residual is r (1 + (d / width)²). The window's
    sharpness is 1 / width².
    """
    reach_s = _CURVATURE_REACH_STEPS * step_s
    before, middle, after = np.exp(costs(lag_s + reach_s * np.array([-1.0, 0.0, 1.0]))).T
    sharpness = np.maximum((before + after) / (2 * middle) - 1, 0) / reach_s**2
    if not sharpness.any():
        return None
    weights = sharpness / sharpness.sum()
    width_s = 1 / math.sqrt(weights @ sharpness)
    return CostMinimum(lag_s, scatter_s, width_s, np.log(middle), weights)


def _bootstrap_sums(table: Floats) -> Floats:
    """Return (draws, L) sums of a (W, L) table, over groups of windows drawn with replacement."""
    count = _group_count(len(table))
    group_sums = np.array([group.sum(axis=0) for group in np.array_split(table, count)])
    times_drawn = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)
    return np.asarray(times_drawn @ group_sums)


def _group_count(windows: int) -> int:
    fewest = min(windows, _MIN_GROUPS)
    return min(_MAX_GROUPS, max(windows // 2, fewest))


def _scatter_steps(table: Floats) -> float:
    """Return the bootstrap's standard deviation of the best lag, in steps of the grid.

    Few groups understate it, so it is widened by n / (n - 2), as Student's t is.
    """
    count = _group_count(len(table))
    return float(_lowest_points(_bootstrap_sums(table)).std()) * count / (count - 2)


def _lowest_points(curves: Floats) -> Floats:
    """Return where each of (D, L) curves on the grid is lowest, in steps from the middle.

    A parabola through the lowest point and its neighbours gives the place between two points.
    """
    rows = np.arange(len(curves))
    lowest = np.clip(curves.argmin(axis=1), 1, len(_GRID_STEPS) - 2)
    before = curves[rows, lowest - 1]
    after = curves[rows, lowest + 1]
    curvature = np.maximum(before + after - 2 * curves[rows, lowest], _MIN_CURVATURE)
    return np.asarray(_GRID_STEPS[lowest] + np.clip((before - after) / (2 * curvature), -1, 1))
