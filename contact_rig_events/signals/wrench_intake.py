"""Which rows of a wrench are readings."""

import numpy as np

from contact_rig.samples import Floats, Samples, Times
from contact_rig_events.signals.intake import Intake

_LEADING = 1000
_TELLING = 12
_NOISY_AXES = 5


class WrenchIntake(Intake):
    """Also drops rows of six exact zeros, which some robots send when they have no estimate.

    A noisy sensor never reads so. One without noise does, and is known by the zeros in its other
    rows, or by a first load that keeps its direction exactly. Zeros at the very start are kept
    back until the rows after them tell which it is.
    """

    def __init__(self) -> None:
        super().__init__(names=tuple(f"{f}.{a}" for f in ("force", "torque") for a in "xyz"))
        self._noisy: bool | None = None
        self._exact = False
        self._held: tuple[Times, Floats] = np.empty(0, np.int64), np.empty((0, 6))

    @property
    def waiting_ns(self) -> int | None:
        """The time of the first row other than zeros that is kept back."""
        times, rows = self._held
        return int(times[rows.any(axis=1).argmax()]) if len(times) and rows.any() else None

    def __call__(self, samples: Samples) -> tuple[Times, Floats]:
        times, rows = super().__call__(samples)
        if self._noisy is None:
            times, rows = self._begin(times, rows)
        if self._exact or not len(times) or (self._noisy and rows.all()):
            return times, rows
        counts = np.count_nonzero(rows, axis=1)
        latest = np.maximum.accumulate(np.where(counts, np.arange(len(counts)) + 1, 0))
        noisy = np.concatenate([[bool(self._noisy)], counts >= _NOISY_AXES])[latest]
        self._noisy = bool(noisy[-1])
        kept = (counts > 0) | ~noisy
        return times[kept], rows[kept]

    def _begin(self, times: Times, rows: Floats) -> tuple[Times, Floats]:
        """All rows so far, once they tell whether the sensor has noise; until then, none."""
        times, rows = np.concatenate([self._held[0], times]), np.vstack([self._held[1], rows])
        first = int(rows.any(axis=1).argmax()) if rows.any() else len(rows)
        told = rows[first : first + _TELLING]
        full = len(told) > 0 and np.count_nonzero(told[0]) >= _NOISY_AXES
        times, rows = times[max(first - _LEADING, 0) :], rows[max(first - _LEADING, 0) :]
        if not len(told) or (first and full and len(told) < _TELLING):
            self._held = times, rows
            return times[:0], rows[:0]
        self._noisy, self._held = bool(full), (times[:0], rows[:0])
        if first and full:
            sizes = np.linalg.svd(told, compute_uv=False)
            self._exact = bool(sizes[1] < 1e-6 * sizes[0])
        return times, rows
