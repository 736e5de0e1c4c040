"""One physical quantity over time, and its value between samples."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.signal import oaconvolve

from contact_rig.samples import Floats

_LONGEST_BRIDGE_S = 0.03
_MAX_POINTS = 1_500_000


@dataclass(frozen=True)
class Curve:
    """(N, K) values at ``start + i * step`` seconds. The first and the last row are NaN."""

    start: float
    step: float
    values: Floats

    def at(self, times: Floats) -> Floats:
        """(..., K) values at (...) times; NaN in a gap or beyond the ends."""
        place = np.clip((times - self.start) / self.step, 0, len(self.values) - 1.001)
        row = place.astype(np.intp)
        low = self.values.take(row, axis=0)
        rise = self.values.take(row + 1, axis=0) - low
        return np.asarray(low + (place - row)[..., None] * rise)


@dataclass(frozen=True, eq=False)
class Series:
    """(N,) rising times in seconds, and (N, K) principal components in units of their noise."""

    times: Floats
    values: Floats
    _curves: dict[tuple[float, int], Curve] = field(default_factory=dict, repr=False)

    @cached_property
    def period(self) -> float:
        """The usual time between samples, which holds for stamps that come in bursts too."""
        span = min(16, len(self.times) - 1)
        return float(np.median(self.times[span:] - self.times[:-span])) / span

    @cached_property
    def rest(self) -> Floats:
        """(K,) the values at which the recording begins."""
        return np.asarray(np.median(self.values[self.times < self.times[0] + 0.2], axis=0))

    def curve(self, blur: float, order: int = 0) -> Curve:
        """The series under a Gaussian of ``blur`` seconds, or its second derivative times blur².

        The kernel is symmetric, so it delays nothing. It also evens out the noise: plain
        interpolation is quieter between samples, which would pull a fit towards those lags.
        """
        key = (round(blur, 5), order)
        if key not in self._curves:
            self._curves[key] = self._smooth(*key)
        return self._curves[key]

    def _smooth(self, blur: float, order: int) -> Curve:
        step = min(self.period, max(blur / 6, self.period / 4))
        step = max(step, float(self.times[-1] - self.times[0]) / _MAX_POINTS)
        grid = np.arange(self.times[0] - step, self.times[-1] + 2 * step, step)
        values = np.column_stack([np.interp(grid, self.times, v) for v in self.values.T])
        # Linear interpolation has already blurred by a variance of period² / 6.
        width = math.sqrt(max(blur**2 - self.period**2 / 6, (0.3 * self.period) ** 2))
        width = max(width / step, 1.0)
        kernel = _gaussian(width, order)
        padded = np.pad(values, ((len(kernel) // 2,) * 2, (0, 0)), mode="edge")
        values = oaconvolve(padded, kernel[:, None], "valid", axes=0)
        gaps = np.diff(self.times, prepend=-np.inf, append=np.inf)
        longest = max(3.5 * self.period, _LONGEST_BRIDGE_S)
        values[gaps[np.searchsorted(self.times, grid)] > longest] = np.nan
        skip = max(1, int(blur / 6 / step))
        values = np.ascontiguousarray(values[::skip])
        values[-1] = np.nan
        return Curve(float(grid[0]), step * skip, values)


def _gaussian(width: float, order: int) -> Floats:
    x = np.arange(-math.ceil(5 * width), math.ceil(5 * width) + 1) / width
    kernel = np.exp(-0.5 * x**2)
    kernel /= kernel.sum()
    return np.asarray(kernel * (x**2 - kernel @ x**2) if order else kernel)
