"""A card with a rolling plot of one quantity, and its present values."""

import math

from contact_rig_data.browse.plots import group_of
from contact_rig_rqt.card import Card
from contact_rig_rqt.monitor.held_trace import HeldTrace
from contact_rig_rqt.monitor.legend import Legend, Reading
from contact_rig_rqt.monitor.plot import RollingPlot
from contact_rig_rqt.monitor.quantities import Quantity
from contact_rig_rqt.monitor.signals import Scene
from contact_rig_rqt.monitor.stream import Stream
from contact_rig_rqt.monitor.tape import Curves
from contact_rig_rqt.monitor.trace import Trace

_NO_COMMAND = HeldTrace()
_LEAST_RANGES = (
    2  # A chart is watched from afar, so noise gets less of it than of a lane in Review.
)
_NOT_SENT = "none yet"


class Chart(Card):
    """Achieved values are thin lines, which stay inside the pale bands of their commands."""

    def __init__(self, quantity: Quantity) -> None:
        self.quantity = quantity
        self._shown: tuple[Trace, Trace] = (_NO_COMMAND, _NO_COMMAND)
        self.plot = RollingPlot(_LEAST_RANGES * quantity.plot.least_range)
        self.legend = Legend()
        super().__init__(quantity.channel, self.plot, self.legend)

    def show_curves(self, scene: Scene, now_s: float) -> None:
        """Move the plot on to ``now_s``."""
        stream, command = self._streams(scene)
        own = stream.trace
        commanded = command.trace if command else _NO_COMMAND
        if (own, commanded) != self._shown:
            self._shown = (own, commanded)
            columns = self._columns(own)
            own_hold_ns = stream.gap_ns if stream.channel.spec.is_command else 0
            hold_ns = command.gap_ns if command else 0
            self.plot.set_curves(
                Curves(own.time_ns, own.select(columns), own_hold_ns),
                Curves(commanded.time_ns, commanded.select(columns), hold_ns),
                columns,
            )
        self.plot.move_on(scene.time_ns(now_s), scene.events, stream.doubt(now_s))

    def show_figures(self, scene: Scene, now_s: float) -> None:
        """Update the legend and the title."""
        stream, command = self._streams(scene)
        columns = self._columns(stream.trace)
        self.legend.set_readings([self._reading(scene, column, now_s) for column in columns])
        plot = self.quantity.plot
        notes = [f"{plot.title}, {plot.unit}" if plot.unit else plot.title]
        if command:
            state = command.doubt(now_s) or ("pale band" if command.has_spoken else _NOT_SENT)
            notes.insert(0, f"{self.quantity.command}: {state}")
        elif stream.channel.may_pause and not stream.has_spoken:
            notes.insert(0, _NOT_SENT)
        self.set_note("  ·  ".join(notes))

    def _reading(self, scene: Scene, column: str, now_s: float) -> Reading:
        stream, command = self._streams(scene)
        name = column.partition(".")[2]
        own = stream.trace
        if stream.doubt(now_s):
            return Reading(name, math.nan, math.nan if command else None)
        if isinstance(own, HeldTrace):
            return Reading(name, own.in_force(column, scene.time_ns(now_s)))
        if command is None:
            return Reading(name, own.latest(column))
        error = math.nan
        if isinstance(command.trace, HeldTrace) and not command.doubt(now_s):
            error = command.trace.error_of(own, column)
        return Reading(name, own.latest(column), error)

    def _streams(self, scene: Scene) -> tuple[Stream, Stream | None]:
        """That of the chart's channel, and that of the command over it."""
        return scene.streams[self.quantity.channel], scene.streams.get(self.quantity.command or "")

    def _columns(self, trace: Trace) -> list[str]:
        return [name for name in trace.columns if group_of(name) == self.quantity.plot.group]
