"""From a channel's samples to rows of finite numbers with fixed columns."""

import numpy as np

from contact_rig.angles import AngleUnwrapper
from contact_rig.samples import Floats, Samples, Times

_ABSURD = 1e12


class Intake:
    """Picks the columns of some fields. A row with no value is dropped; a lone gap is held.

    A column that begins late counts from its first value, so its arrival is no step. Nor is the
    wrap of a joint's angle.

    Attributes:
        names: The columns: as given, or else those of ``fields``. With ``present``, only those
            that the first message has, as joints may share their topic with others.
    """

    def __init__(self, *fields: str, present: bool = False, names: tuple[str, ...] = ()) -> None:
        self._fields, self._present, self.names = fields, present, names
        self._columns: tuple[str, ...] = ()
        self._picks: list[int] = []
        self._last: Floats = np.empty(0)
        self._offset: Floats | None = None
        self._whole = False
        self._unwrapper = AngleUnwrapper()

    def __call__(self, samples: Samples) -> tuple[Times, Floats]:
        """(N,) times and (N, len(names)) values."""
        if not self.names and not self._choose(samples):
            return samples.time_ns[:0], np.empty((0, 0))
        times, values = samples.time_ns, self._pick(samples)
        if not (self._whole and np.abs(values).max() < _ABSURD):
            times, values = self._mend(times, values)
        if len(times):
            self._last = values[-1]
        values = self._unwrapper.push(values, self.names)
        return times, values if self._offset is None else np.nan_to_num(values - self._offset)

    def _choose(self, samples: Samples) -> bool:
        wanted = [i for i, name in enumerate(samples.columns) if name.split(".")[0] in self._fields]
        valid = np.abs(samples.values[:, wanted]) < _ABSURD
        if valid.any():
            kept = valid[valid.any(axis=1).argmax()] | (not self._present)
            self.names = tuple(samples.columns[i] for i in np.array(wanted)[kept])
        return bool(self.names)

    def _pick(self, samples: Samples) -> Floats:
        if samples.columns == self.names:
            return samples.values
        if samples.columns != self._columns or not self._picks:
            index = {name: i for i, name in enumerate(samples.columns)}
            self._columns, self._picks = samples.columns, [index.get(n, -1) for n in self.names]
        if -1 in self._picks:
            padded = np.column_stack([samples.values, np.full(len(samples), np.nan)])
            return padded.take(self._picks, axis=1)
        return samples.values.take(self._picks, axis=1)

    def _mend(self, times: Times, values: Floats) -> tuple[Times, Floats]:
        valid = np.abs(values) < _ABSURD
        kept = valid.any(axis=1)
        times, values, valid = times[kept], values[kept], valid[kept]
        if not len(times):
            return times, values
        if not len(self._last):
            self._last = np.full(len(self.names), np.nan)
            self._offset = None if valid[0].all() else np.where(valid[0], 0.0, np.nan)
        columns = np.arange(len(self.names))
        if self._offset is not None:
            begun = np.isnan(self._offset) & valid.any(axis=0)
            self._offset[begun] = values[valid.argmax(axis=0), columns][begun]
        latest = np.maximum.accumulate(valid * np.arange(1, len(times) + 1)[:, None], axis=0)
        values = np.vstack([self._last, values])[latest, columns]
        self._whole = bool(np.isfinite(values[-1]).all())
        return times, values
