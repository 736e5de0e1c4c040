"""How well a measured motion explains the steps of the points that a camera tracks."""

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig_sync.latency.model import Model, centred, residual
from contact_rig_sync.latency.series import Series

_MAX_WINDOWS = 200
_MOVED = 2.0  # Square pixels that a point's steps must add up to in a window.
_FLOOR = 1e-4  # Square pixels per step; no point is followed better.
_FEW = 4  # A window with fewer points than this counts for less.


class Parallax:
    """In each window, step(t + lag) = A Δφ(source(t)), with A free for each point.

    Steps are fitted, not places, because a tracker drifts. Each point has its own logarithmic
    cost, so one that slid, or that sits on something else, says little.
    """

    everywhere = False

    def __init__(self, source: Series, steps: Series, model: Model) -> None:
        self._model, self._source = model, source.curve(max(0.004, 0.5 * source.period))
        length = max(round(model.window / steps.period), 8)
        rows = np.arange(1, len(steps.times) - length, length // 3)[:, None] + np.arange(length)
        times, moves = steps.times[np.c_[rows[:, 0] - 1, rows]], steps.values[rows]
        live = np.nan_to_num(_per_point(moves, moves)) > _MOVED
        live &= (np.ptp(times, axis=1) < 2 * length * steps.period)[:, None]
        chosen = np.sort(np.argsort(-live.sum(axis=1))[: min(live.any(axis=1).sum(), _MAX_WINDOWS)])
        self._times, self._moves = times[chosen], np.nan_to_num(moves[chosen])
        self._weights = live[chosen] / np.maximum(live[chosen].sum(axis=1, keepdims=True), _FEW)
        self._floor = _FLOOR * length

    def costs(self, lags: Floats) -> Floats:
        """(W, L) mean log of the share of a point's steps that is left; NaN in gaps."""
        table = np.empty((len(self._times), len(lags)))
        total = _per_point(self._moves, self._moves) + self._floor
        for column, lag in enumerate(lags if len(table) else ()):
            left, whole = self._fit(lag)
            cost = self._weights * np.log((_per_point(left, left) + self._floor) / total)
            table[:, column] = np.where(whole, cost.sum(axis=1), np.nan)
        return table

    def misfit(self, lag: float) -> Floats:
        """(W,) the share of the residual that persists from step to step and point to point."""
        left, _ = self._fit(lag)
        smooth = _per_point(left[:, 1:], left[:, :-1]) / (_per_point(left, left) + self._floor)
        return np.asarray(np.abs((self._weights * smooth).sum(axis=1)) * self._weights.max(axis=1))

    def _fit(self, lag: float) -> tuple[Floats, Mask]:
        source = self._source.at(self._times - lag)
        whole = np.isfinite(source[..., 0].sum(axis=1))
        source[~whole] = 0
        basis = np.diff(self._model.features(centred(source)), axis=1)
        return residual(basis, self._moves, 10.0 * basis.shape[1]), whole


def _per_point(first: Floats, second: Floats) -> Floats:
    """(W, points) sums of the products of two (W, N, 2 points) arrays."""
    sums = np.einsum("wnk,wnk->wk", first, second)
    return np.asarray(sums[:, 0::2] + sums[:, 1::2])
