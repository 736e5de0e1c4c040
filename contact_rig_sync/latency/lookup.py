"""A gel's picture as one curve of the load's size, learnt from the whole recording."""

import numpy as np

from contact_rig.samples import Floats
from contact_rig_sync.latency.series import Series

_KNOTS = 14
_COMPONENTS = 3
_FLOOR = 1e-4  # Of the picture's variance: an error that a stamp's jitter accounts for.
_NEAR_S = 0.03
_CHANGE = 0.01  # Of the largest load: how much it must vary near a frame that tells the lag.


class Lookup:
    """picture(t + lag) = f(|load(t) - rest|), with f piecewise linear in the logarithm.

    A gel saturates, so few frames catch it between light and firm touch. Each frame near a
    change of load is a window of its own, and those that fall on an impact count for little.
    """

    everywhere = True

    def __init__(self, load: Series, picture: Series, lag: float) -> None:
        size = np.linalg.norm(load.values - load.rest, axis=1, keepdims=True)
        self._size = Series(load.times, size).curve(0.5 * load.period)
        self._least = max(10.0, size.max() / 500)
        self._most = np.log1p(size.max() / self._least)
        around = self._size.at(picture.times[:, None] - lag + np.linspace(-_NEAR_S, _NEAR_S, 13))
        change = np.ptp(around[..., 0], axis=1)
        rows = np.isfinite(change)
        self._times, self._values = picture.times[rows], picture.values[rows, :_COMPONENTS]
        self._telling = change[rows] > _CHANGE * size.max()
        self._spread = float(self._values.var(axis=0).sum()) if rows.any() else 1.0

    def costs(self, lags: Floats) -> Floats:
        """(W, L) log of each frame's squared error, as a share of the picture's variance."""
        errors = np.array([self._errors(lag)[self._telling] for lag in lags]).T
        return np.asarray(np.log(errors / self._spread))

    def misfit(self, lag: float) -> Floats:
        """(W,) zeros: each frame errs in its own way, which the scatter shows."""
        return np.zeros(np.count_nonzero(self._telling))

    def _errors(self, lag: float) -> Floats:
        """(N,) squared errors of a fit by reweighted least squares, above a floor."""
        size = np.nan_to_num(self._size.at(self._times - lag)).clip(0)
        place = np.log1p(size / self._least) / self._most * (_KNOTS - 1)
        basis = np.maximum(1 - np.abs(place - np.arange(_KNOTS)), 0)
        bend = np.diff(np.eye(_KNOTS), 2, axis=0)
        floor, errors = 10 + _FLOOR * self._spread, np.ones(len(size))
        for _ in range(5):
            weighted = basis.T * (errors.min(initial=np.inf) / errors)
            gram = weighted @ basis + 1e-3 * bend.T @ bend + 1e-9 * np.eye(_KNOTS)
            fitted = basis @ np.linalg.solve(gram, weighted @ self._values)
            errors = np.square(self._values - fitted).sum(axis=1) + floor
        return errors
