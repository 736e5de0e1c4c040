"""The last seconds of a channel, reduced to what a plot can show."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from contact_rig.samples import EMPTY, Floats, Samples, Times, concatenate, widen
from contact_rig.units import MILLISECOND, SECOND

WINDOW_S = 10
_BIN_NS = 50 * MILLISECOND
# Two points for each bin, and room for a break between any two.
_MOST_POINTS = 3 * (WINDOW_S * SECOND // _BIN_NS + 2)
_STEP_BACK_NS = SECOND
_HUGE = 1e30  # No axis can be drawn for more.


@dataclass(frozen=True, eq=False)
class Trace:
    """Each bin's lowest and highest value, so that a peak of one sample is never lost.

    Attributes:
        time_ns: (N,) on the rig's clock.
        values: (N, len(columns)); NaN where a line is to be broken.
        open: The samples of the last bin, which may yet grow.
    """

    time_ns: Times = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    columns: tuple[str, ...] = ()
    open: Samples = EMPTY

    def extended(self, block: Samples, gap_ns: int) -> "Trace":
        """This and a further block. Samples more than ``gap_ns`` apart are not joined."""
        if len(self.open) and block.time_ns[0] < self.open.time_ns[-1] - _STEP_BACK_NS:
            return Trace().extended(block, gap_ns)
        samples = concatenate([self.open, block])
        bins = np.maximum.accumulate(samples.time_ns // _BIN_NS)
        starts = np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))
        times, values = _extremes(samples, starts)
        if (breaks := 2 * np.flatnonzero(times[2::2] - times[1:-1:2] > gap_ns) + 2).size:
            times = np.insert(times, breaks, times[breaks])
            values = np.insert(values, breaks, np.nan, axis=0)
        times = np.concatenate([self.time_ns[:-2], times])
        values = np.concatenate([widen(self.values[:-2], values.shape[1]), values])
        first = max(
            int((times >= times[-1] - WINDOW_S * SECOND).argmax()), len(times) - _MOST_POINTS
        )
        still_open = samples[starts[-1] :][-_MOST_POINTS:]
        return Trace(times[first:], values[first:], samples.columns, still_open)

    def select(self, names: Sequence[str]) -> Floats:
        """(N, len(names)) values; NaN for a column that the channel lacks."""
        places = [self.columns.index(name) if name in self.columns else -1 for name in names]
        return widen(self.values, len(self.columns) + (-1 in places))[:, places]

    def latest(self, name: str) -> float:
        """A column's most recent value in the last bin; NaN if there is none."""
        if name not in self.columns:
            return np.nan
        values = self.open.values[:, self.columns.index(name)]
        known = values[np.isfinite(values)]
        return float(known[-1]) if len(known) else np.nan


def drawable(values: Floats) -> Floats:
    """The values, with NaN for those that no axis can hold."""
    return np.where(np.abs(values) < _HUGE, values, np.nan)


def _extremes(samples: Samples, starts: Times) -> tuple[Times, Floats]:
    """Two points for each bin, in the order that follows its slope."""
    ends = np.append(starts[1:], len(samples)) - 1
    values = drawable(samples.values)
    low, high = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    falling = values[ends] < values[starts]
    pairs = np.stack([np.where(falling, high, low), np.where(falling, low, high)], axis=1)
    times = samples.time_ns[np.stack([starts, ends], axis=1).ravel()]
    return times, pairs.reshape(len(times), values.shape[1])
