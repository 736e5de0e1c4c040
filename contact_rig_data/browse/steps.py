"""A command as it is drawn: level from each message to the next, and upright where it changes."""

from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Samples, Times
from contact_rig_sync.commands.held import fill_missing


class Steps(NamedTuple):
    """A command's changes. Each row stands for the messages of one bin of time.

    Attributes:
        time_ns: (N,) ascending.
        low: With ``high``, (N, K) the extremes of the row's messages.
        last: (N, K) what is in force from the row until the next.
    """

    time_ns: Times
    low: Floats
    high: Floats
    last: Floats

    @classmethod
    def of(cls, samples: Samples, bin_ns: int) -> "Steps":
        """From samples in order of time, at least one. A row has the time of its last message."""
        values = filled_forward(samples.values)
        bins = samples.time_ns // bin_ns
        firsts = np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))
        lasts = np.append(firsts[1:], len(bins)) - 1
        low = np.fmin.reduceat(values, firsts)
        high = np.fmax.reduceat(values, firsts)
        return cls(samples.time_ns[lasts], low, high, values[lasts])

    def since(self, time_ns: int) -> "Steps":
        """The row that is in force at a time, and all later ones."""
        first = max(int(self.time_ns.searchsorted(time_ns, "right")) - 1, 0)
        return Steps(self.time_ns[first:], self.low[first:], self.high[first:], self.last[first:])

    def after(self, earlier: Samples) -> "Steps":
        """The same steps, after a row for each of some earlier messages of the same columns."""
        tables = (np.vstack([earlier.values, table]) for table in (self.low, self.high, self.last))
        return Steps(np.concatenate([earlier.time_ns, self.time_ns]), *tables)

    def corners(self, breaks: Times) -> tuple[Times, Floats]:
        """The (4 N,) times and (4 N, K) values of a line through the steps.

        At each row's time the line goes from the value before, through both extremes, to the last.
        It is broken by NaN before the first row, and before each row whose index is in ``breaks``.
        """
        before = np.full_like(self.last, np.nan)
        before[1:] = self.last[:-1]
        before[breaks] = np.nan
        falling = self.last < before
        low = np.where(np.isnan(self.low), self.last, self.low)
        high = np.where(np.isnan(self.high), self.last, self.high)
        points = [before, np.where(falling, high, low), np.where(falling, low, high), self.last]
        time_ns = self.time_ns.repeat(len(points))
        return time_ns, np.stack(points, axis=1).reshape(len(time_ns), self.last.shape[1])


def filled_forward(values: Floats) -> Floats:
    """(N, K) values in which a message that leaves a column out leaves it as it was."""
    known = np.isfinite(values)
    if known.all():
        return values
    return np.where(np.logical_or.accumulate(known), fill_missing(values), np.nan)
