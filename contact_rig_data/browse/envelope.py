"""The least and the greatest value in each bin of time, so that no spike is ever averaged away."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Samples, Times
from contact_rig_data.browse.steps import Steps

Gaps = NDArray[np.int64]
NO_GAPS: Gaps = np.empty((0, 2), np.int64)


def merged(*gaps: Gaps) -> Gaps:
    """Each of the gaps once, in order."""
    return np.unique(np.vstack(gaps), axis=0) if any(map(len, gaps)) else NO_GAPS


@dataclass(frozen=True, eq=False)
class Band:
    """One channel over a stretch of time, ready to draw.

    Attributes:
        time_ns: (N,) ascending; a sample's time, or the middle of a bin that holds some.
        low: With ``high``, (N, len(columns)). NaN where there is no valid value.
        gaps: (G, 2) the times on either side of each hole in the stream.
        exact: Whether each row is one sample, so that ``low`` is ``high``.
        held: Whether the rows are the corners of a command's steps. Then too ``low`` is ``high``.
    """

    time_ns: Times
    low: Floats
    high: Floats
    columns: tuple[str, ...]
    gaps: Gaps
    exact: bool = False
    held: bool = False

    @classmethod
    def of(cls, traces: Samples, gaps: Gaps, bin_ns: int, most: int) -> "Band":
        """Every sample if there are at most ``most``, and otherwise bins of ``bin_ns``."""
        if len(traces) <= most:
            return cls(traces.time_ns, traces.values, traces.values, traces.columns, gaps, True)
        bins, low, high = extremes(traces.time_ns // bin_ns, traces.values)
        return cls(bins * bin_ns + bin_ns // 2, low, high, traces.columns, gaps)


def extremes(bins: Times, values: Floats) -> tuple[Times, Floats, Floats]:
    """Each distinct one of the ascending ``bins``, with the extremes of its rows of ``values``."""
    firsts = np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))
    return bins[firsts], np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)


class Envelope:
    """One channel over a whole recording, in ``count`` bins. Blocks may come in any order.

    For a command it also keeps the last value of each bin, which holds until the next.
    """

    def __init__(self, start_ns: int, bin_ns: int, count: int, is_command: bool = False) -> None:
        self._start_ns = start_ns
        self._bin_ns = bin_ns
        self._filled = np.zeros(count, bool)
        self._extremes: dict[str, NDArray[np.float32]] = {}
        self._lasts: dict[str, NDArray[np.float32]] = {}
        self._last_ns = np.zeros(count, np.int64) if is_command else None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns seen so far."""
        return tuple(self._extremes)

    def add(self, traces: Samples) -> None:
        """Take in samples that are in order of time. Those outside the bins are left out."""
        bins = (traces.time_ns - self._start_ns) // self._bin_ns
        inside = slice(*np.searchsorted(bins, (0, len(self._filled))))
        if not len(bins[inside]):
            return
        bins, low, high = extremes(bins[inside], traces.values[inside])
        self._filled[bins] = True
        for i, name in enumerate(traces.columns):
            if name not in self._extremes:
                self._extremes[name] = np.full((2, len(self._filled)), np.nan, np.float32)
            lows, highs = self._extremes[name]
            lows[bins] = np.fmin(lows[bins], low[:, i])
            highs[bins] = np.fmax(highs[bins], high[:, i])
        if self._last_ns is not None:
            self._add_lasts(traces[inside], self._last_ns)

    def _add_lasts(self, traces: Samples, last_ns: Times) -> None:
        steps = Steps.of(traces.with_times(traces.time_ns - self._start_ns), self._bin_ns)
        bins = steps.time_ns // self._bin_ns
        newer = steps.time_ns >= last_ns[bins]
        last_ns[bins[newer]] = steps.time_ns[newer]
        for name, values in zip(traces.columns, steps.last.T, strict=True):
            if name not in self._lasts:
                self._lasts[name] = np.full(len(self._filled), np.nan, np.float32)
            given = newer & np.isfinite(values)
            self._lasts[name][bins[given]] = values[given]

    def steps(self, start_ns: int, end_ns: int, bin_ns: int) -> Steps:
        """A stretch of a command, in the rows of its ``band``. A column left out of one is NaN."""
        band = self.band(start_ns, end_ns, bin_ns, NO_GAPS)
        step = max(1, bin_ns // self._bin_ns)
        firsts = (band.time_ns - self._start_ns) // self._bin_ns // step * step
        last = np.full_like(band.low, np.nan)
        for i, name in enumerate(band.columns):
            given = np.flatnonzero(np.isfinite(self._lasts[name]))
            rows = np.searchsorted(given, firsts + step) - 1
            inside = np.isfinite(band.low[:, i]) & (rows >= 0)
            last[inside, i] = self._lasts[name][given[rows[inside]]]
        return Steps(band.time_ns, band.low, band.high, last)

    def band(
        self, start_ns: int, end_ns: int, bin_ns: int, gaps: Gaps, only: Sequence[str] = ()
    ) -> Band:
        """A stretch of all columns or of ``only`` some, in bins joined up to ``bin_ns``."""
        step, size = max(1, bin_ns // self._bin_ns), len(self._filled)
        first = min(size, max(0, (start_ns - self._start_ns) // self._bin_ns // step - 1) * step)
        last = min(size, max(first, (end_ns - self._start_ns) // self._bin_ns + 2 * step))
        starts = np.arange(0, last - first, step)
        filled = np.logical_or.reduceat(self._filled[first:last], starts)
        columns = tuple(name for name in self._extremes if name in only or not only)
        low, high = np.empty((2, int(filled.sum()), len(columns)))
        for i, (lows, highs) in enumerate(self._extremes[name] for name in columns):
            low[:, i] = np.fmin.reduceat(lows[first:last], starts)[filled]
            high[:, i] = np.fmax.reduceat(highs[first:last], starts)[filled]
        times = (first + starts[filled]) * self._bin_ns + step * self._bin_ns // 2
        return Band(self._start_ns + times, low, high, columns, gaps)
