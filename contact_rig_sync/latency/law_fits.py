"""Computes how well a law fits two channels at a trial lag.

A fit cuts the recording into windows. In each it predicts the response from the shifted source by
least squares, and gives a cost: the logarithm of the share of the response that is left
unexplained. Because costs are logarithms, the windows in which the law really holds outweigh the
rest when they are summed.

There are three fits. ``RegressionFit`` serves most laws, ``TrackedPointFit`` serves a camera's
tracked points, and ``GelCurveFit`` serves a tactile image. In shapes, W counts windows, N the
samples in a window, K columns and L trial lags.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Mask
from contact_rig_sync.latency.series import Series

# Mathematics: a ridge of this share of the normal equations' trace is just above the rounding of
# float64, and keeps them invertible where two columns are alike.
_ROUNDING_RIDGE_SHARE = 1e-13
# Judgement: a series that is read between its samples is smoothed by at least this many of its
# periods. See ``Series.smoothed`` for why.
MIN_BLUR_PERIODS = 0.5
# Judgement: this many squared noise units per sample are added to each sum of squares, so that a
# window that fits perfectly does not have a cost of minus infinity.
POWER_FLOOR_PER_SAMPLE = 0.05
# Judgement: a window that lasts this many times as long as usual spans a gap, and is not used.
_MAX_WINDOW_STRETCH = 2


class LawFit(Protocol):
    """One form of a law, set up for the windows of one pair of channels.

    A lag is how many seconds later the response is stamped than the source.

    Attributes:
        must_hold_everywhere: Whether the law must hold in most windows, rather than in some.
    """

    must_hold_everywhere: bool

    def costs(self, lags_s: Floats) -> Floats:
        """Return the (W, L) costs at (L,) lags, with the windows in order of time.

        A cost is NaN where a window lacks data at that lag.
        """

    def misfit(self, lag_s: float) -> Floats:
        """Return (W,) the share of each window's residual that noise does not account for."""


@dataclass(frozen=True)
class WindowModel:
    """The form of a law within one window: response(t + lag) = c + A features(source(t)).

    The constant c and the matrix A are fitted anew in each window.

    Attributes:
        window_s: The length of a window.
        blur_s: The least Gaussian smoothing of both sides.
        components: How many of the source's principal components within the window are features.
            With 0, the source's own columns are the features.
        quadratic: The products of this many leading components are features too.
    """

    window_s: float
    blur_s: float = 0.0
    components: int = 0
    quadratic: int = 0

    def features(self, source: Floats) -> Floats:
        """Return the (W, N, F) features of a (W, N, K) source whose windows have a mean of 0."""
        if not self.components:
            return source
        _, axes = np.linalg.eigh(source.transpose(0, 2, 1) @ source)
        largest_first = axes[..., : -self.components - 1 : -1]
        linear = source @ largest_first
        # Dividing by the window's size keeps the products about as large as the components.
        size = np.abs(linear[..., :1]).max(axis=1, keepdims=True) + 1.0
        i, j = np.triu_indices(min(self.quadratic, linear.shape[2]))
        products = _centred(linear[..., i] * linear[..., j] / size)
        return np.concatenate([linear, products], axis=2)


def window_power(values: Floats) -> Floats:
    """Return the (W,) sums of squares of (W, N, K) values."""
    return np.asarray(np.einsum("wnk,wnk->w", values, values))


def window_residuals(features: Floats, response: Floats, ridge: float) -> Floats:
    """Fit each window by ridge regression, and return what is left of the response.

    Args:
        features: (W, N, F).
        response: (W, N, K). The result has the same shape.
        ridge: What is added to the diagonal of the normal equations.
    """
    transposed = features.transpose(0, 2, 1)
    gram = transposed @ features
    damping = ridge + _ROUNDING_RIDGE_SHARE * np.trace(gram, axis1=1, axis2=2)[:, None, None]
    gram += damping * np.eye(features.shape[2])
    fitted = features @ (np.linalg.inv(gram) @ (transposed @ response))
    return np.asarray(np.subtract(response, fitted, out=fitted))


def _centred(values: Floats) -> Floats:
    """Subtract each window's mean from (W, N, K) values."""
    averaging = np.full((1, values.shape[1]), 1 / values.shape[1])
    return np.asarray(values - averaging @ values)


# Judgement: the source counts as the slower channel only if its period is this many times the
# response's, so that jitter does not decide between two channels of one rate.
_SLOWER_PERIOD_RATIO = 1.05
# Judgement: a blur of under this many of its periods would hardly change the slower channel, so
# its samples are then used as they are.
_NEGLIGIBLE_BLUR_PERIODS = 0.45
# Judgement: smoothed samples are thinned to one in about this many blurs. More would add nothing.
_SAMPLE_SPACING_BLURS = 1.2
# Judgement: smoothing makes neighbouring residuals alike. This many rows apart they no longer are.
_INDEPENDENT_ROWS_APART = 3
# Judgement: the ridge of a regression, as a share of the floor of its sums of squares. It only
# steadies a window in which the source stands still.
_RIDGE_SHARE_OF_FLOOR = 1e-3
# Judgement: the fewest samples in a window, so that they outnumber the usual coefficients.
_MIN_WINDOW_SAMPLES = 12
# Judgement: a window is shortened until this many fit into the recording, end to end.
_MIN_WINDOWS_PER_RECORDING = 3
# Judgement: the most windows, and the most rows in all of them, which bound the time of a fit.
_MAX_WINDOWS = 160
_MAX_ROWS = 40_000
# Judgement: a window is fitted only if its variance exceeds this many squared noise units, which
# is a standard deviation of three times the noise.
_MIN_WINDOW_VARIANCE = 9.0


class SourceTerm(NamedTuple):
    """A part of a regression's source.

    Attributes:
        series: The quantity.
        derivative: 0 for its values, or 2 for its acceleration. An odd derivative is never used,
            since adding it to the values could pose as a delay.
    """

    series: Series
    derivative: int = 0


class RegressionFit:
    """A ``LawFit`` that regresses a response on a source, in overlapping windows.

    The slower channel stays at its own samples. The faster is shifted, and interpolated to those.
    """

    must_hold_everywhere = False

    def __init__(self, source: Sequence[SourceTerm], response: Series, model: WindowModel) -> None:
        """Choose the windows. All terms of ``source`` must come from one channel."""
        self._model = model
        source_period_s = source[0].series.period_s
        self._source_is_slower = source_period_s > _SLOWER_PERIOD_RATIO * response.period_s
        response_terms = [SourceTerm(response)]
        slower_terms = source if self._source_is_slower else response_terms
        self._faster_terms = response_terms if self._source_is_slower else source
        slower = slower_terms[0].series
        faster = self._faster_terms[0].series

        self._blur_s = max(model.blur_s, MIN_BLUR_PERIODS * faster.period_s)
        self._slower_is_raw = self._blur_s < _NEGLIGIBLE_BLUR_PERIODS * slower.period_s
        stride = max(1, int(_SAMPLE_SPACING_BLURS * self._blur_s / slower.period_s))
        times_s = slower.times_s[::stride]
        if self._slower_is_raw:
            values = slower.values[::stride]
        else:
            values = self._read_smoothed(slower_terms, times_s)

        length = max(round(model.window_s / (stride * slower.period_s)), _MIN_WINDOW_SAMPLES)
        rows = _liveliest_windows(times_s, values, length)
        self._times_s = times_s[rows]
        self._slower_values = _centred(values[rows])
        self._floor = POWER_FLOOR_PER_SAMPLE * float(rows.shape[1])
        # A source that is not shifted has the same features at every lag.
        self._fixed_features = None
        if self._source_is_slower and len(rows):
            self._fixed_features = model.features(self._slower_values)

    def costs(self, lags_s: Floats) -> Floats:
        """Return (W, L) the log of the share of the response that is left; NaN in a gap."""
        table = np.empty((len(self._times_s), len(lags_s)))
        if not len(table):
            return table
        for column, lag_s in enumerate(lags_s):
            residuals, response, has_data = self._fit(lag_s)
            share = (window_power(residuals) + self._floor) / (window_power(response) + self._floor)
            table[:, column] = np.where(has_data, np.log(share), np.nan)
        return table

    def misfit(self, lag_s: float) -> Floats:
        """Return (W,) the share of each residual that is smooth, and so not noise; NaN in a gap."""
        residuals, _, has_data = self._fit(lag_s)
        apart = 1 if self._slower_is_raw else _INDEPENDENT_ROWS_APART
        covariance = np.abs((residuals[:, apart:] * residuals[:, :-apart]).sum(axis=(1, 2)))
        return np.where(has_data, covariance / (window_power(residuals) + self._floor), np.nan)

    def _fit(self, lag_s: float) -> tuple[Floats, Floats, Mask]:
        """Return the (W, N, K) residuals and response, and (W,) whether a window has all data."""
        shift_s = lag_s if self._source_is_slower else -lag_s
        shifted = self._read_smoothed(self._faster_terms, self._times_s + shift_s)
        # There are at most two terms, and a gap blanks all the columns of a term.
        has_data = np.isfinite((shifted[..., 0] + shifted[..., -1]).sum(axis=1))
        shifted[~has_data] = 0
        shifted = _centred(shifted)
        response = shifted if self._source_is_slower else self._slower_values
        features = self._fixed_features
        if features is None:
            features = self._model.features(shifted)
        residuals = window_residuals(features, response, _RIDGE_SHARE_OF_FLOOR * self._floor)
        return residuals, response, has_data

    def _read_smoothed(self, terms: Sequence[SourceTerm], times_s: Floats) -> Floats:
        """Return the (..., K) columns of all terms, side by side, at (...) times."""
        parts = [term.series.smoothed(self._blur_s, term.derivative).at(times_s) for term in terms]
        return np.concatenate(parts, axis=-1)


def _liveliest_windows(times_s: Floats, values: Floats, length: int) -> NDArray[np.intp]:
    """Return the (W, at most ``length``) sample indices of the windows that vary most.

    The windows overlap by half, span no long gap, and are in order of time.
    """
    length = min(length, max(len(times_s) // _MIN_WINDOWS_PER_RECORDING, _MIN_WINDOW_SAMPLES))
    first_rows = np.arange(0, len(times_s) - length + 1, length // 2)
    rows = first_rows[:, None] + np.arange(length)
    if not len(rows):
        return rows
    durations_s = times_s[rows[:, -1]] - times_s[rows[:, 0]]
    is_unbroken = durations_s < _MAX_WINDOW_STRETCH * np.median(durations_s)
    variances = np.where(is_unbroken, np.nan_to_num(values[rows].var(axis=1).max(axis=1)), 0.0)
    liveliest = np.argsort(-variances)[: min(_MAX_WINDOWS, _MAX_ROWS // length)]
    liveliest = liveliest[variances[liveliest] > _MIN_WINDOW_VARIANCE]
    return np.asarray(rows[np.sort(liveliest)])


# Judgement: the least smoothing of the motion that tracked points are compared with, in seconds.
# It keeps the motion's noise out of its steps.
_POINT_SOURCE_BLUR_S = 0.004
# Judgement: the fewest frames in a window, so that they outnumber the coefficients.
_MIN_WINDOW_FRAMES = 8
# Judgement: a new window starts this many times within the length of one.
_POINT_WINDOW_OVERLAP = 3
# Judgement: the most windows, which bounds the time of a fit.
_MAX_POINT_WINDOWS = 200
# Judgement: a point counts in a window if its squared steps add up to over this many px².
_MIN_POINT_POWER_PX2 = 2.0
# Judgement: a window with fewer moving points than this counts for proportionally less.
_FULL_WEIGHT_POINTS = 4
# Judgement: the floor of a point's residual, in px² per step. No point is followed better.
_POINT_FLOOR_PX2 = 1e-4
# Judgement: the ridge, in squared noise units per step. A feature that is hardly more than the
# motion's noise then explains nothing.
_POINT_RIDGE_PER_STEP = 10.0


class TrackedPointFit:
    """A ``LawFit`` that explains the steps of a camera's tracked points by a measured motion.

    In each window, a point's step between two frames is linear in the change of the motion's
    features, with coefficients of the point's own. Steps are fitted, not positions, because a
    tracker drifts. Each point has its own logarithmic cost, so one that slid, or that sits on
    something else, says little.
    """

    must_hold_everywhere = False

    def __init__(self, motion: Series, point_steps: Series, model: WindowModel) -> None:
        """Choose the windows in which most points move. See ``ChannelSignals.point_steps``."""
        self._model = model
        blur_s = max(_POINT_SOURCE_BLUR_S, MIN_BLUR_PERIODS * motion.period_s)
        self._motion = motion.smoothed(blur_s)

        length = max(round(model.window_s / point_steps.period_s), _MIN_WINDOW_FRAMES)
        last_start = len(point_steps.times_s) - length
        first_rows = np.arange(1, last_start, length // _POINT_WINDOW_OVERLAP)
        rows = first_rows[:, None] + np.arange(length)
        steps = point_steps.values[rows]
        # A window of N steps has N + 1 frames.
        times_s = point_steps.times_s[np.column_stack([first_rows - 1, rows])]

        is_moving = np.nan_to_num(_sum_per_point(steps, steps)) > _MIN_POINT_POWER_PX2
        longest_s = _MAX_WINDOW_STRETCH * length * point_steps.period_s
        is_moving &= (np.ptp(times_s, axis=1) < longest_s)[:, None]
        moving_counts = is_moving.sum(axis=1)
        window_count = min(int(np.count_nonzero(moving_counts)), _MAX_POINT_WINDOWS)
        chosen = np.sort(np.argsort(-moving_counts)[:window_count])

        self._times_s = times_s[chosen]
        self._steps = np.nan_to_num(steps[chosen])
        shares = 1 / np.maximum(moving_counts[chosen, None], _FULL_WEIGHT_POINTS)
        self._point_weights = np.where(is_moving[chosen], shares, 0.0)
        self._floor = _POINT_FLOOR_PX2 * length

    def costs(self, lags_s: Floats) -> Floats:
        """Return (W, L) the mean log of the share of a point's steps that is left; NaN in a gap."""
        table = np.empty((len(self._times_s), len(lags_s)))
        if not len(table):
            return table
        total = _sum_per_point(self._steps, self._steps) + self._floor
        for column, lag_s in enumerate(lags_s):
            residuals, has_data = self._fit(lag_s)
            shares = (_sum_per_point(residuals, residuals) + self._floor) / total
            costs = (self._point_weights * np.log(shares)).sum(axis=1)
            table[:, column] = np.where(has_data, costs, np.nan)
        return table

    def misfit(self, lag_s: float) -> Floats:
        """Return (W,) the share of each residual that persists from one step to the next.

        It is divided by the number of points, whose errors average out.
        """
        residuals, _ = self._fit(lag_s)
        covariances = _sum_per_point(residuals[:, 1:], residuals[:, :-1])
        correlations = covariances / (_sum_per_point(residuals, residuals) + self._floor)
        mean_correlation = np.abs((self._point_weights * correlations).sum(axis=1))
        return np.asarray(mean_correlation * self._point_weights.max(axis=1))

    def _fit(self, lag_s: float) -> tuple[Floats, Mask]:
        """Return the (W, N, 2 P) residuals, and (W,) whether a window has all of the motion."""
        motion = self._motion.at(self._times_s - lag_s)
        has_data = np.isfinite(motion[..., 0].sum(axis=1))
        motion[~has_data] = 0
        changes = np.diff(self._model.features(_centred(motion)), axis=1)
        ridge = _POINT_RIDGE_PER_STEP * changes.shape[1]
        return window_residuals(changes, self._steps, ridge), has_data


def _sum_per_point(first: Floats, second: Floats) -> Floats:
    """Return the (W, P) sums of the products of two (W, N, 2 P) arrays of steps."""
    sums = np.einsum("wnk,wnk->wk", first, second)
    return np.asarray(sums[:, 0::2] + sums[:, 1::2])


# Judgement: the curve from load to picture is straight between this many knots.
_GEL_KNOTS = 14
# Judgement: the curve predicts this many of the picture's leading components.
_GEL_COMPONENTS = 3
# Judgement: the knots are even in the logarithm of the load, down to a light touch. That is the
# larger of this many noise units and the largest load over this ratio.
_LIGHT_TOUCH_NOISE_UNITS = 10.0
_LARGEST_TO_LIGHT_RATIO = 500
# Judgement: a frame bears on the lag if the load varies by over this share of its largest value
# within this many seconds of the frame. The load is read at this many times, 5 ms apart.
_TELLING_CHANGE_SHARE = 0.01
_TELLING_REACH_S = 0.03
_TELLING_READINGS = 13
# Judgement: the floor of a frame's squared error is this many squared noise units, plus this share
# of the picture's variance, which a stamp's jitter accounts for.
_GEL_NOISE_FLOOR = 10
_GEL_JITTER_SHARE = 1e-4
# Judgement: the rounds of reweighting, in which the frames that fit badly lose weight.
_GEL_ROUNDS = 5
# Judgement: the penalty on the curve's bends, relative to the best frame's weight. It carries the
# curve across the knots that no frame is near.
_GEL_BEND_PENALTY = 1e-3
# Mathematics: a ridge that keeps the equations solvable if all frames are at one knot.
_GEL_RIDGE = 1e-9


class GelCurveFit:
    """A ``LawFit`` that explains a gel's picture by one curve of the load's size.

    A gel saturates, so few frames catch it between a light and a firm touch, and a short window
    cannot learn the curve. So the curve is learnt from the whole recording. Each frame near a
    change of load is then a window of its own, and those that fall on an impact count for little.
    """

    must_hold_everywhere = True

    def __init__(self, load: Series, picture: Series, rough_lag_s: float) -> None:
        """Choose the frames that lie near a change of load, if the lag is about ``rough_lag_s``."""
        size = np.linalg.norm(load.values - load.rest, axis=1, keepdims=True)
        self._load_size = Series(load.times_s, size).smoothed(MIN_BLUR_PERIODS * load.period_s)
        self._light_touch = max(_LIGHT_TOUCH_NOISE_UNITS, size.max() / _LARGEST_TO_LIGHT_RATIO)
        self._log_range = np.log1p(size.max() / self._light_touch)

        offsets_s = np.linspace(-_TELLING_REACH_S, _TELLING_REACH_S, _TELLING_READINGS)
        nearby_sizes = self._load_size.at(picture.times_s[:, None] - rough_lag_s + offsets_s)
        changes = np.ptp(nearby_sizes[..., 0], axis=1)
        has_load = np.isfinite(changes)
        self._times_s = picture.times_s[has_load]
        self._pictures = picture.values[has_load, :_GEL_COMPONENTS]
        self._is_telling = changes[has_load] > _TELLING_CHANGE_SHARE * size.max()
        self._variance = float(self._pictures.var(axis=0).sum()) if has_load.any() else 1.0

    def costs(self, lags_s: Floats) -> Floats:
        """Return (W, L) the log of each frame's squared error, over the picture's variance."""
        errors = np.array([self._squared_errors(lag_s)[self._is_telling] for lag_s in lags_s]).T
        return np.asarray(np.log(errors / self._variance))

    def misfit(self, lag_s: float) -> Floats:
        """Return (W,) zeros. Each frame errs in its own way, which the bootstrap already shows."""
        return np.zeros(np.count_nonzero(self._is_telling))

    def _squared_errors(self, lag_s: float) -> Floats:
        """Fit the curve by reweighted least squares, and return each frame's squared error."""
        size = np.nan_to_num(self._load_size.at(self._times_s - lag_s)).clip(0)
        knot_position = np.log1p(size / self._light_touch) / self._log_range * (_GEL_KNOTS - 1)
        knot_shares = np.maximum(1 - np.abs(knot_position - np.arange(_GEL_KNOTS)), 0)
        bends = np.diff(np.eye(_GEL_KNOTS), 2, axis=0)
        bend_penalty = _GEL_BEND_PENALTY * bends.T @ bends
        ridge = _GEL_RIDGE * np.eye(_GEL_KNOTS)
        floor = _GEL_NOISE_FLOOR + _GEL_JITTER_SHARE * self._variance
        errors = np.ones(len(size))
        for _ in range(_GEL_ROUNDS):
            weighted = knot_shares.T * (errors.min(initial=np.inf) / errors)
            gram = weighted @ knot_shares + bend_penalty + ridge
            fitted = knot_shares @ np.linalg.solve(gram, weighted @ self._pictures)
            errors = np.square(self._pictures - fitted).sum(axis=1) + floor
        return errors
