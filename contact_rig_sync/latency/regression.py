"""How well one channel's values explain another's, window by window, at trial lags."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats
from contact_rig_sync.latency.series import Series

Term = tuple[Series, int]
"""A series, and the order of its derivative: 0 or 2. An odd order could pose as a delay."""

_MAX_WINDOWS = 160
_MAX_ROWS = 40_000
_ACTIVE = 9.0  # The variance, in units of noise, of a window that is worth fitting.


@dataclass(frozen=True)
class Model:
    """In each window, response(t + lag) = c + A φ(source(t)), with c and A free.

    Attributes:
        window: Seconds.
        blur: Seconds of Gaussian smoothing for both sides, at least.
        degree: φ is the source itself if 1; otherwise powers of the distance along its path.
        rank: How many of the source's local principal components φ keeps; all if 0.
    """

    window: float
    blur: float = 0.0
    degree: int = 1
    rank: int = 0


class Regression:
    """The slower channel is taken at its own samples, and the faster is interpolated to them."""

    def __init__(self, source: Sequence[Term], response: Series, model: Model) -> None:
        self._model = model
        self._source_slow = source[0][0].period > 1.05 * response.period
        fast, slow = sorted([source[0][0], response], key=lambda series: series.period)
        slow = source[0][0] if self._source_slow else response
        self.blur = blur = max(model.blur, 0.7 * fast.period)
        self._raw = blur < 0.6 * slow.period
        held, self._moved = (
            (source, [(response, 0)]) if self._source_slow else ([(response, 0)], source)
        )
        self.spacing = (stride := max(1, int(1.2 * blur / slow.period))) * slow.period
        times = slow.times[::stride]
        values = slow.values[::stride] if self._raw else self._sample(held, times)
        rows = _windows(times, values, max(round(model.window / self.spacing), 12))
        self._times, self._held = times[rows], _centred(values[rows])
        self._basis = self._features(self._held) if self._source_slow and len(rows) else None

    def costs(self, lags: Floats) -> Floats:
        """(W, L) log of the share of the response that is left; NaN where data is missing."""
        table = np.empty((len(self._times), len(lags)))
        for column, lag in enumerate(lags if len(table) else ()):
            left, response, whole = self._fit(lag)
            share = (_power(left) + self._floor) / (_power(response) + self._floor)
            table[:, column] = np.where(whole, np.log(share), np.nan)
        return table

    def misfit(self, lag: float) -> Floats:
        """(W,) the share of each residual that is smooth, and so is not noise; NaN as above."""
        left, _, whole = self._fit(lag)
        skip = 1 if self._raw else 3
        smooth = np.abs((left[:, skip:] * left[:, :-skip]).sum(axis=(1, 2)))
        return np.where(whole, smooth / (_power(left) + self._floor), np.nan)

    @property
    def _floor(self) -> float:
        return 0.05 * float(self._times.shape[1])

    def _fit(self, lag: float) -> tuple[Floats, Floats, Floats]:
        moved = self._sample(self._moved, self._times + (lag if self._source_slow else -lag))
        whole = np.isfinite(moved[..., 0]).all(axis=1) & np.isfinite(moved[..., -1]).all(axis=1)
        moved[~whole] = 0
        moved = _centred(moved)
        response = moved if self._source_slow else self._held
        basis = self._features(moved) if self._basis is None else self._basis
        across = basis.transpose(0, 2, 1)
        gram = across @ basis + 1e-3 * self._floor * np.eye(basis.shape[2])
        return response - basis @ np.linalg.solve(gram, across @ response), response, whole

    def _sample(self, terms: Sequence[Term], times: Floats) -> Floats:
        parts = [series.curve(self.blur, order).at(times) for series, order in terms]
        return np.concatenate(parts, axis=-1)

    def _features(self, source: Floats) -> Floats:
        degree, rank = self._model.degree, self._model.rank
        if 0 < rank < source.shape[2]:
            source = (
                source
                @ np.linalg.eigh(source.transpose(0, 2, 1) @ source)[1][..., : -rank - 1 : -1]
            )
        if degree == 1:
            return source
        size = np.abs(source[..., :1]).max(axis=1, keepdims=True) + 1.0
        powers = size * np.cumprod(np.repeat(source[..., :1] / size, degree, axis=2), axis=2)
        return np.concatenate([source, _centred(powers[..., 1:])], axis=2)


def _windows(times: Floats, values: Floats, length: int) -> np.typing.NDArray[np.intp]:
    """(W, length) rows of the liveliest windows, which overlap by half and span no long gap."""
    length = min(length, max(len(times) // 3, 12))
    rows = np.arange(0, len(times) - length + 1, length // 2)[:, None] + np.arange(length)
    if not len(rows):
        return rows
    spans = times[rows[:, -1]] - times[rows[:, 0]]
    variance = np.nan_to_num(values[rows].var(axis=1).max(axis=1)) * (spans < 2 * np.median(spans))
    best = np.argsort(-variance)[: min(_MAX_WINDOWS, _MAX_ROWS // length)]
    return rows[np.sort(best[variance[best] > _ACTIVE])]


def _centred(values: Floats) -> Floats:
    return np.asarray(values - np.full((1, values.shape[1]), 1 / values.shape[1]) @ values)


def _power(values: Floats) -> Floats:
    return np.asarray(np.einsum("wnk,wnk->w", values, values))
