"""The last seconds of a channel, reduced to the points that a rolling plot can show.

A measurement is cut into bins of time, and each bin keeps only its lowest and its highest value.
That is a few hundred points at any rate, and a peak of one sample is never lost. A command is kept
as the corners of steps, because it is in force until the next one.

A trace never changes. Adding a block makes a new one, so Qt's thread can draw the old one while
the worker builds the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from contact_rig.samples import EMPTY, Floats, Samples, Times, concatenate, widen
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse.bands import Steps, filled_forward

WINDOW_S = 10
"""How much of the past a plot shows. It was chosen by judgement."""
WINDOW_NS = WINDOW_S * SECOND

# The length of a measurement's bins. The window then has 200, each a few pixels wide.
_BIN_NS = 50 * MILLISECOND
# The most points that a window can need: two for each bin, and a break between any two bins. The
# limit keeps stamps that stand still from filling the memory.
_MAX_POINTS = 3 * (WINDOW_NS // _BIN_NS + 2)
# When a measurement's time goes back by more than this, its clock is taken to have restarted, and
# so does its trace. Less is taken for samples out of order. It was chosen by judgement.
_RESTART_NS = SECOND
# No axis can be drawn for values of this size, so they are treated as missing.
_TOO_LARGE = 1e30

# The length of a command's bins. It is about a pixel, so the steps of a fast stream form a curve.
_COMMAND_BIN_NS = 20 * MILLISECOND
# A generous limit on a command's points, for stamps that stand still.
_MAX_COMMAND_POINTS = 40_000
# How long a command's single messages are kept, for the figures in the legend.
_RECENT_COMMANDS_NS = SECOND
# Channels are read in turns, so a measurement may be newer than the last command only because the
# next command has not been read yet. Beyond this lead, which was chosen by judgement, the last
# command is taken to be still in force.
_UNREAD_COMMAND_NS = 200 * MILLISECOND


@dataclass(frozen=True, eq=False)
class RollingTrace:
    """The points of a measurement's curves: each bin's lowest and highest value.

    Attributes:
        time_ns: (N,) times on the rig's clock.
        values: (N, len(columns)) values. NaN breaks a line.
        columns: The names of the columns.
        open: The samples of the last bin, which is still open to more.
    """

    time_ns: Times = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    columns: tuple[str, ...] = ()
    open: Samples = EMPTY

    def extended(self, block: Samples, gap_ns: int) -> "RollingTrace":
        """Return this trace with a further block, and without what has left the window.

        Args:
            block: At least one sample.
            gap_ns: The line is broken between bins whose samples are further apart than this.
        """
        if len(self.open) and block.time_ns[0] < self.open.time_ns[-1] - _RESTART_NS:
            return RollingTrace().extended(block, gap_ns)
        samples = concatenate([self.open, block])
        # A sample that is out of order joins the latest bin so far.
        bins = np.maximum.accumulate(samples.time_ns // _BIN_NS)
        bin_starts = np.flatnonzero(np.diff(bins, prepend=bins[0] - 1))
        times, values = _bin_extremes(samples, bin_starts)
        times, values = _break_at_gaps(times, values, gap_ns)

        # The last two old points were those of the open bin, which has just been reduced again.
        times = np.concatenate([self.time_ns[:-2], times])
        values = np.concatenate([widen(self.values[:-2], values.shape[1]), values])

        first_in_window = int((times >= times[-1] - WINDOW_NS).argmax())
        first = max(first_in_window, len(times) - _MAX_POINTS)
        still_open = samples[bin_starts[-1] :][-_MAX_POINTS:]
        return RollingTrace(times[first:], values[first:], samples.columns, still_open)

    def select(self, names: Sequence[str]) -> Floats:
        """Return the (N, len(names)) values of some columns. One that the trace lacks is NaN."""
        indices = [self.columns.index(name) if name in self.columns else -1 for name in names]
        width = len(self.columns)
        if -1 in indices:
            width += 1  # Widening appends a column of NaN, which is what index -1 then selects.
        return widen(self.values, width)[:, indices]

    def latest(self, name: str) -> float:
        """Return a column's most recent finite value in the last bin, or NaN if it has none."""
        if name not in self.columns:
            return np.nan
        values = self.open.values[:, self.columns.index(name)]
        finite = values[np.isfinite(values)]
        return float(finite[-1]) if len(finite) else np.nan


@dataclass(frozen=True, eq=False)
class CommandTrace(RollingTrace):
    """The points of a command's curves: the corners of its steps.

    The first point may be from long before the window, if that command is still in force in it.

    Attributes:
        open: The messages of the last second, and the one that was in force before them.
    """

    def extended(self, block: Samples, gap_ns: int) -> "CommandTrace":
        """Return this trace with a further block of commands.

        If time has gone back, the block replaces the points that are later than its start.

        Args:
            block: At least one message.
            gap_ns: The line is broken between messages that are further apart than this.
        """
        if (np.diff(block.time_ns) < 0).any():
            block = block[np.argsort(block.time_ns, kind="stable")]
        earlier_count = int(self.open.time_ns.searchsorted(block.time_ns[0], "right"))
        messages = concatenate([self.open[:earlier_count], block])
        messages = replace(messages, values=filled_forward(_drawable(messages.values)))
        steps = Steps.of(messages[earlier_count:], _COMMAND_BIN_NS)

        # The line goes on from the message before the block, and the old points up to it stay.
        kept_points = 0
        if earlier_count:
            previous = messages[earlier_count - 1 : earlier_count]
            steps = steps.after(previous)
            kept_points = int(self.time_ns.searchsorted(previous.time_ns[0], "right"))
        steps_after_gaps = np.flatnonzero(np.diff(steps.time_ns) > gap_ns) + 1
        times, values = steps.corners(steps_after_gaps)
        # The first corner is always NaN, and would break the line from the old points.
        times = np.concatenate([self.time_ns[:kept_points], times[1:]])
        values = np.concatenate([widen(self.values[:kept_points], values.shape[1]), values[1:]])

        now_ns = int(block.time_ns[-1])
        first = max(_row_in_force(times, now_ns - WINDOW_NS), len(times) - _MAX_COMMAND_POINTS)
        first_recent = _row_in_force(messages.time_ns, now_ns - _RECENT_COMMANDS_NS)
        recent = messages[first_recent:][-_MAX_COMMAND_POINTS:]
        return CommandTrace(times[first:], values[first:], messages.columns, recent)

    def in_force(self, name: str, time_ns: int) -> float:
        """Return a column's commanded value at a recent time, or NaN if there was none by then."""
        row = int(self.open.time_ns.searchsorted(time_ns, "right")) - 1
        if row < 0 or name not in self.columns:
            return np.nan
        return float(self.open.values[row, self.columns.index(name)])

    def error_of(self, achieved: RollingTrace, name: str) -> float:
        """Return achieved minus commanded for one column, or NaN if either is unknown.

        The two are compared at the latest time that both have reached. Comparing their newest
        values would show an error whenever their messages arrive apart.
        """
        values = achieved.select([name])[:, 0]
        is_finite = np.isfinite(values)
        times = achieved.time_ns[is_finite]
        if not len(times) or not len(self.open):
            return np.nan
        compare_at_ns = int(times[-1])
        last_command_ns = int(self.open.time_ns[-1])
        if 0 < compare_at_ns - last_command_ns < _UNREAD_COMMAND_NS:
            compare_at_ns = last_command_ns
        # Times are made relative first, since a float cannot hold a date in nanoseconds.
        measured = np.interp(0, times - compare_at_ns, values[is_finite])
        return float(measured) - self.in_force(name, compare_at_ns)


def _drawable(values: Floats) -> Floats:
    """Return the values, with NaN in place of those that no axis can hold."""
    return np.where(np.abs(values) < _TOO_LARGE, values, np.nan)


def _bin_extremes(samples: Samples, bin_starts: Times) -> tuple[Times, Floats]:
    """Reduce each of B bins to two points, at the times of its first and its last sample.

    The highest value comes first in a bin that falls, and last in any other, so that a smooth
    signal gives a smooth line.

    Returns:
        (2 B,) times and (2 B, K) values.
    """
    bin_ends = np.append(bin_starts[1:], len(samples)) - 1
    values = _drawable(samples.values)
    low = np.fmin.reduceat(values, bin_starts)
    high = np.fmax.reduceat(values, bin_starts)
    falling = values[bin_ends] < values[bin_starts]
    pairs = np.stack([np.where(falling, high, low), np.where(falling, low, high)], axis=1)
    times = samples.time_ns[np.stack([bin_starts, bin_ends], axis=1).ravel()]
    return times, pairs.reshape(len(times), values.shape[1])


def _break_at_gaps(times: Times, values: Floats, gap_ns: int) -> tuple[Times, Floats]:
    """Insert a point of NaN before each pair of points that follows a gap."""
    silences_ns = times[2::2] - times[1:-1:2]  # From the end of each bin to the start of the next.
    breaks = 2 * np.flatnonzero(silences_ns > gap_ns) + 2
    if not breaks.size:
        return times, values
    return np.insert(times, breaks, times[breaks]), np.insert(values, breaks, np.nan, axis=0)


def _row_in_force(times: Times, time_ns: int) -> int:
    """Return the last row at or before a time, or the first row if all are later."""
    return max(int(times.searchsorted(time_ns, "right")) - 1, 0)
