"""One physical quantity over time, and its value between samples.

To try a lag, one channel must be read at the times of another. A ``Series`` holds the samples as
they came. Its ``smoothed`` method resamples them on an even grid under a Gaussian, and the
resulting ``SmoothedCurve`` is quick to read at any time.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.signal import oaconvolve

from contact_rig.samples import Floats

# Judgement: the period is measured across this many samples at once, so that it also holds for
# stamps that come in bursts.
_PERIOD_SPAN_SAMPLES = 16
# Judgement: the resting level is the median of this many seconds at the start of the series.
_REST_S = 0.2

# Judgement: blurs that agree to this many decimals of a second share one cached curve.
_BLUR_DECIMALS = 5
# Judgement: grid points per standard deviation of the blur. With so many, straight lines between
# them follow the smoothed curve closely.
_POINTS_PER_BLUR = 6
# Judgement: the most grid points per sample. A finer grid would only cost time.
_MAX_POINTS_PER_SAMPLE = 4
# Judgement: the most grid points in a curve, which bounds its memory.
_MAX_POINTS = 1_500_000
# Mathematics: linear interpolation blurs by a variance of the period squared, over this number.
_INTERPOLATION_VARIANCE_DIVISOR = 6
# Judgement: the Gaussian's least standard deviation, in periods, so that it always smooths.
_MIN_KERNEL_PERIODS = 0.3
# Mathematics: a Gaussian has under a millionth of its area beyond this many standard deviations.
_KERNEL_REACH_SIGMAS = 5

# Judgement: an interval between samples is a gap, and is not interpolated across, if it is longer
# than both this many periods and this many seconds. Two lost samples in a row are still bridged.
_GAP_PERIODS = 3.5
_GAP_S = 0.03
# Mathematics: an index to read at stays this far below a curve's length, so that a next row exists.
_END_MARGIN_ROWS = 1.001


@dataclass(frozen=True)
class SmoothedCurve:
    """Values on an even grid of times.

    Attributes:
        start_s: The time of the first row.
        step_s: The time from one row to the next.
        values: (N, K). Rows in a gap are NaN, and so are the first and the last.
    """

    start_s: float
    step_s: float
    values: Floats

    def at(self, times_s: Floats) -> Floats:
        """Interpolate (..., K) values at (...) times. They are NaN in a gap or beyond the ends."""
        last = len(self.values) - _END_MARGIN_ROWS
        position = np.clip((times_s - self.start_s) / self.step_s, 0, last)
        row = position.astype(np.intp)
        before = self.values.take(row, axis=0)
        rise = self.values.take(row + 1, axis=0) - before
        return np.asarray(before + (position - row)[..., None] * rise)


@dataclass(frozen=True, eq=False)
class Series:
    """The samples of one quantity.

    Attributes:
        times_s: (N,) rising. There are at least two.
        values: (N, K). For a sensor these are usually principal components, in units of their
            noise.
    """

    times_s: Floats
    values: Floats
    _curves: dict[tuple[float, int], SmoothedCurve] = field(default_factory=dict, repr=False)

    @cached_property
    def period_s(self) -> float:
        """The usual time between samples."""
        span = min(_PERIOD_SPAN_SAMPLES, len(self.times_s) - 1)
        return float(np.median(self.times_s[span:] - self.times_s[:-span])) / span

    @cached_property
    def rest(self) -> Floats:
        """(K,) the values with which the series begins, taken as its resting level."""
        at_start = self.times_s < self.times_s[0] + _REST_S
        return np.asarray(np.median(self.values[at_start], axis=0))

    def backwards(self) -> "Series":
        """Return the series with time negated, in which a release looks like an onset."""
        return Series(-self.times_s[::-1], self.values[::-1])

    def smoothed(self, blur_s: float, derivative: int = 0) -> SmoothedCurve:
        """Smooth the series with a Gaussian. The result is cached.

        The kernel is symmetric, so it delays nothing. It also evens out the noise: plain
        interpolation is quieter between samples, which would pull a fit towards those lags.

        Args:
            blur_s: The Gaussian's standard deviation.
            derivative: 0 for the values, or 2 for their second derivative times ``blur_s``².
        """
        key = (round(blur_s, _BLUR_DECIMALS), derivative)
        if key not in self._curves:
            self._curves[key] = self._smooth(*key)
        return self._curves[key]

    def _smooth(self, blur_s: float, derivative: int) -> SmoothedCurve:
        """Interpolate onto a grid, convolve, blank the gaps, and drop the rows not needed."""
        wanted_step_s = blur_s / _POINTS_PER_BLUR
        step_s = min(self.period_s, max(wanted_step_s, self.period_s / _MAX_POINTS_PER_SAMPLE))
        step_s = max(step_s, float(self.times_s[-1] - self.times_s[0]) / _MAX_POINTS)
        grid_s = np.arange(self.times_s[0] - step_s, self.times_s[-1] + 2 * step_s, step_s)
        columns = [np.interp(grid_s, self.times_s, column) for column in self.values.T]

        # The interpolation has already done a part of the blurring.
        remaining_variance = blur_s**2 - self.period_s**2 / _INTERPOLATION_VARIANCE_DIVISOR
        kernel_s = math.sqrt(max(remaining_variance, (_MIN_KERNEL_PERIODS * self.period_s) ** 2))
        kernel = _gaussian_kernel(max(kernel_s / step_s, 1.0), derivative)
        margin = len(kernel) // 2
        padded = np.pad(np.column_stack(columns), ((margin, margin), (0, 0)), mode="edge")
        values = oaconvolve(padded, kernel[:, None], "valid", axes=0)

        intervals_s = np.diff(self.times_s, prepend=-np.inf, append=np.inf)
        interval_at_row_s = intervals_s[np.searchsorted(self.times_s, grid_s)]
        values[interval_at_row_s > max(_GAP_PERIODS * self.period_s, _GAP_S)] = np.nan

        stride = max(1, int(wanted_step_s / step_s))
        values = np.ascontiguousarray(values[::stride])
        values[-1] = np.nan
        return SmoothedCurve(float(grid_s[0]), step_s * stride, values)


def _gaussian_kernel(sigma_rows: float, derivative: int) -> Floats:
    """Return a Gaussian that sums to 1, or its second derivative, which sums to 0."""
    reach = math.ceil(_KERNEL_REACH_SIGMAS * sigma_rows)
    x = np.arange(-reach, reach + 1) / sigma_rows
    kernel = np.exp(-0.5 * x**2)
    kernel /= kernel.sum()
    if derivative:
        kernel = kernel * (x**2 - kernel @ x**2)
    return np.asarray(kernel)
