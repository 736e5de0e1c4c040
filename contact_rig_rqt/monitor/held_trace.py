"""The last seconds of a command, as the steps that a plot shows."""

from dataclasses import dataclass, replace

import numpy as np

from contact_rig.samples import Samples, Times, concatenate, widen
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse.steps import Steps, filled_forward
from contact_rig_rqt.monitor.trace import WINDOW_S, Trace, drawable

_BIN_NS = 20 * MILLISECOND  # About a pixel, so that the steps of a fast stream merge into a curve.
_MOST_POINTS = 40_000  # For stamps that stand still.
_RECENT_NS = SECOND  # How long single messages are kept, for the figures in the legend.
# A command that is this much older than a measurement is not waiting to be read: it still holds.
_UNREAD_NS = 200 * MILLISECOND


@dataclass(frozen=True, eq=False)
class HeldTrace(Trace):
    """Its points are the corners of the steps. The first may be from long before the window.

    Attributes:
        open: The messages of the last second, and the one that was in force before them.
    """

    def with_commands(self, block: Samples, gap_ns: int) -> "HeldTrace":
        """This and a further block, which replaces any later points, as when time goes back.

        Messages more than ``gap_ns`` apart are not joined.
        """
        if (np.diff(block.time_ns) < 0).any():
            block = block[np.argsort(block.time_ns, kind="stable")]
        standing = int(self.open.time_ns.searchsorted(block.time_ns[0], "right"))
        messages = concatenate([self.open[:standing], block])
        messages = replace(messages, values=filled_forward(drawable(messages.values)))
        steps = Steps.of(messages[standing:], _BIN_NS)

        # The line goes on from the message before.
        kept = 0
        if standing:
            before = messages[standing - 1 : standing]
            steps = steps.after(before)
            kept = int(self.time_ns.searchsorted(before.time_ns[0], "right"))
        times, values = steps.corners(np.flatnonzero(np.diff(steps.time_ns) > gap_ns) + 1)
        times = np.concatenate([self.time_ns[:kept], times[1:]])
        values = np.concatenate([widen(self.values[:kept], values.shape[1]), values[1:]])

        now_ns = int(block.time_ns[-1])
        first = max(_row_at(times, now_ns - WINDOW_S * SECOND), len(times) - _MOST_POINTS)
        recent = messages[_row_at(messages.time_ns, now_ns - _RECENT_NS) :][-_MOST_POINTS:]
        return HeldTrace(times[first:], values[first:], messages.columns, recent)

    def in_force(self, name: str, time_ns: int) -> float:
        """A column's value at a recent time; NaN before the first command."""
        row = int(self.open.time_ns.searchsorted(time_ns, "right")) - 1
        if row < 0 or name not in self.columns:
            return np.nan
        return float(self.open.values[row, self.columns.index(name)])

    def error_of(self, achieved: Trace, name: str) -> float:
        """A measured column less its command, at the latest time that both have reached."""
        values = achieved.select([name])[:, 0]
        times = achieved.time_ns[np.isfinite(values)]
        if not len(times) or not len(self.open):
            return np.nan
        at_ns = int(times[-1])
        if 0 < at_ns - self.open.time_ns[-1] < _UNREAD_NS:
            at_ns = int(self.open.time_ns[-1])
        measured = np.interp(0, times - at_ns, values[np.isfinite(values)])
        return float(measured) - self.in_force(name, at_ns)


def _row_at(times: Times, time_ns: int) -> int:
    """The last row at or before a time, or else the first."""
    return max(int(times.searchsorted(time_ns, "right")) - 1, 0)
