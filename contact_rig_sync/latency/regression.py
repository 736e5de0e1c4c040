"""How well one channel's values explain another's, window by window, at trial lags."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Mask
from contact_rig_sync.latency.model import Model, centred, power, residual
from contact_rig_sync.latency.series import Series

Term = tuple[Series, int]
"""A series, and the order of its derivative: 0 or 2. An odd order could pose as a delay."""

_MAX_WINDOWS = 160
_MAX_ROWS = 40_000
_ACTIVE = 9.0  # The variance, in units of noise, of a window that is worth fitting.


class Regression:
    """The slower channel is taken at its own samples, and the faster is interpolated to them."""

    everywhere = False

    def __init__(self, source: Sequence[Term], response: Series, model: Model) -> None:
        self._model = model
        self._source_slow = source[0][0].period > 1.05 * response.period
        sides: list[Sequence[Term]] = [source, [(response, 0)]]
        held, self._moved = sides if self._source_slow else sides[::-1]
        slow, fast = held[0][0], self._moved[0][0]
        self._blur = blur = max(model.blur, 0.5 * fast.period)
        self._raw = blur < 0.45 * slow.period
        stride = max(1, int(1.2 * blur / slow.period))
        times = slow.times[::stride]
        values = slow.values[::stride] if self._raw else self._sample(held, times)
        rows = _windows(times, values, max(round(model.window / (stride * slow.period)), 12))
        self._times, self._held = times[rows], centred(values[rows])
        self._basis = model.features(self._held) if self._source_slow and len(rows) else None

    def costs(self, lags: Floats) -> Floats:
        """(W, L) log of the share of the response that is left; NaN where data is missing."""
        table = np.empty((len(self._times), len(lags)))
        for column, lag in enumerate(lags if len(table) else ()):
            left, response, whole = self._fit(lag)
            share = (power(left) + self._floor) / (power(response) + self._floor)
            table[:, column] = np.where(whole, np.log(share), np.nan)
        return table

    def misfit(self, lag: float) -> Floats:
        """(W,) the share of each residual that is smooth, and so is not noise; NaN as above."""
        left, _, whole = self._fit(lag)
        skip = 1 if self._raw else 3
        smooth = np.abs((left[:, skip:] * left[:, :-skip]).sum(axis=(1, 2)))
        return np.where(whole, smooth / (power(left) + self._floor), np.nan)

    @property
    def _floor(self) -> float:
        return 0.05 * float(self._times.shape[1])

    def _fit(self, lag: float) -> tuple[Floats, Floats, Mask]:
        moved = self._sample(self._moved, self._times + (lag if self._source_slow else -lag))
        whole = np.isfinite((moved[..., 0] + moved[..., -1]).sum(axis=1))
        moved[~whole] = 0
        moved = centred(moved)
        response = moved if self._source_slow else self._held
        basis = self._model.features(moved) if self._basis is None else self._basis
        return residual(basis, response, 1e-3 * self._floor), response, whole

    def _sample(self, terms: Sequence[Term], times: Floats) -> Floats:
        parts = [series.curve(self._blur, order).at(times) for series, order in terms]
        return np.concatenate(parts, axis=-1)


def _windows(times: Floats, values: Floats, length: int) -> NDArray[np.intp]:
    """(W, length) rows of the liveliest windows, which overlap by half and span no long gap."""
    length = min(length, max(len(times) // 3, 12))
    rows = np.arange(0, len(times) - length + 1, length // 2)[:, None] + np.arange(length)
    if not len(rows):
        return rows
    spans = times[rows[:, -1]] - times[rows[:, 0]]
    variance = np.nan_to_num(values[rows].var(axis=1).max(axis=1)) * (spans < 2 * np.median(spans))
    best = np.argsort(-variance)[: min(_MAX_WINDOWS, _MAX_ROWS // length)]
    return np.asarray(rows[np.sort(best[variance[best] > _ACTIVE])])
