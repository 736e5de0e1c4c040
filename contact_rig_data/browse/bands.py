"""A channel over a stretch of time, in the form in which it is drawn.

Where there are more samples than pixels, each bin of time keeps its least and its greatest value,
so that a spike of one sample is never averaged away. A measurement becomes a ``Band`` directly. A
command first becomes ``Steps``, because it holds its value from each message to the next.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.rig import Channel
from contact_rig.samples import Floats, Samples, Times
from contact_rig_sync.commands.held import fill_missing
from contact_rig_sync.validity.gaps import LongInterval, find_gaps

Gaps = NDArray[np.int64]
"""(G, 2) the times, in nanoseconds, on either side of each hole in a stream."""

# The gaps of a stream that has none.
NO_GAPS: Gaps = np.empty((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Band:
    """One channel over a stretch of time, ready to draw.

    Attributes:
        time_ns: (N,) ascending. Each is a sample's time, or the middle of a bin that holds some.
        low: (N, len(columns)) the least value in each row. NaN where there is no valid value.
        high: The greatest value, likewise.
        columns: The names of the traces.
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
        """Return the band of some traces, which are in order of time.

        It has every sample if there are at most ``most``, and otherwise bins of ``bin_ns``.
        """
        if len(traces) <= most:
            values = traces.values
            return cls(traces.time_ns, values, values, traces.columns, gaps, exact=True)
        bins, low, high = extremes_by_bin(traces.time_ns // bin_ns, traces.values)
        return cls(bins * bin_ns + bin_ns // 2, low, high, traces.columns, gaps)


def extremes_by_bin(bins: Times, values: Floats) -> tuple[Times, Floats, Floats]:
    """Find the least and the greatest value of each column in each bin. NaN is ignored.

    Args:
        bins: (N,) the number of each row's bin, ascending. There is at least one row.
        values: (N, K) the rows.

    Returns:
        The (B,) numbers of the bins that hold a row, their (B, K) least values, and their greatest.
    """
    first_rows = _first_rows(bins)
    low = np.fmin.reduceat(values, first_rows)
    high = np.fmax.reduceat(values, first_rows)
    return bins[first_rows], low, high


def _first_rows(bins: Times) -> Times:
    """Return the index of the first row of each bin."""
    return np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))


class Steps(NamedTuple):
    """A command's changes. Each row stands for the messages of one bin of time.

    Attributes:
        time_ns: (N,) ascending.
        low: (N, K) the least value among the row's messages.
        high: (N, K) the greatest.
        last: (N, K) what is in force from the row until the next.
    """

    time_ns: Times
    low: Floats
    high: Floats
    last: Floats

    @classmethod
    def of(cls, samples: Samples, bin_ns: int) -> "Steps":
        """Return the steps of one or more messages, which are in order of time.

        A row has the time of the last message in its bin.
        """
        values = filled_forward(samples.values)
        first_rows = _first_rows(samples.time_ns // bin_ns)
        last_rows = np.append(first_rows[1:], len(samples)) - 1
        low = np.fmin.reduceat(values, first_rows)
        high = np.fmax.reduceat(values, first_rows)
        return cls(samples.time_ns[last_rows], low, high, values[last_rows])

    def since(self, time_ns: int) -> "Steps":
        """Return the row that is in force at a time, and all later ones."""
        first = max(int(self.time_ns.searchsorted(time_ns, "right")) - 1, 0)
        return Steps(self.time_ns[first:], self.low[first:], self.high[first:], self.last[first:])

    def after(self, earlier: Samples) -> "Steps":
        """Return these steps, preceded by a row for each earlier message of the same columns."""
        return Steps(
            np.concatenate([earlier.time_ns, self.time_ns]),
            np.vstack([earlier.values, self.low]),
            np.vstack([earlier.values, self.high]),
            np.vstack([earlier.values, self.last]),
        )

    def corners(self, breaks: Times) -> tuple[Times, Floats]:
        """Return the points of a line that is level between rows, and upright at each row.

        At a row's time the line goes from the value before, through both extremes, to the last.

        Args:
            breaks: The indices of the rows before which the line is broken by NaN. It is also
                broken before the first.

        Returns:
            The (4 N,) times and the (4 N, K) values.
        """
        before = np.full_like(self.last, np.nan)
        before[1:] = self.last[:-1]
        before[breaks] = np.nan
        low = np.where(np.isnan(self.low), self.last, self.low)
        high = np.where(np.isnan(self.high), self.last, self.high)
        is_falling = self.last < before
        first_extreme = np.where(is_falling, high, low)
        second_extreme = np.where(is_falling, low, high)
        points = [before, first_extreme, second_extreme, self.last]
        time_ns = self.time_ns.repeat(len(points))
        return time_ns, np.stack(points, axis=1).reshape(len(time_ns), self.last.shape[1])


def filled_forward(values: Floats) -> Floats:
    """Return a command's (N, K) values with each NaN replaced by the column's last real value.

    A message that leaves a joint out leaves it as it was. Before a column's first value it stays
    NaN.
    """
    is_known = np.isfinite(values)
    if is_known.all():
        return values
    has_begun = np.logical_or.accumulate(is_known)
    return np.where(has_begun, fill_missing(values), np.nan)


def gaps_among(channel: Channel, time_ns: Times) -> Gaps:
    """Return the gaps among some of a channel's times, judged without those that came before.

    The silence of a command that may pause is no gap.
    """
    if channel.may_pause:
        return NO_GAPS
    return gaps_to_draw(channel, find_gaps(time_ns, channel.rate_hz))


def gaps_to_draw(channel: Channel, gaps: list[LongInterval]) -> Gaps:
    """Return the stretch that is drawn as a hole for each gap between a channel's messages."""
    if not gaps:
        return NO_GAPS
    if channel.spec.is_sound:
        # A block of sound lasts until the next one is due, so the hole begins only then.
        holes = [(gap.start_ns + gap.rhythm.spacing_ns, gap.end_ns) for gap in gaps]
        return np.array(holes, np.int64)
    return np.array([(gap.start_ns, gap.end_ns) for gap in gaps], np.int64)


def distinct_gaps(*gaps: Gaps) -> Gaps:
    """Return the gaps of several lists in order, each once. Ones that only overlap stay two."""
    if not any(len(each) for each in gaps):
        return NO_GAPS
    return np.unique(np.vstack(gaps), axis=0)
