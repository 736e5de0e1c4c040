"""A chart: the card that holds a rolling plot of one quantity, and a legend of its values now."""

import math
from typing import NamedTuple

from contact_rig_data.browse.lanes import group_of
from contact_rig_rqt.live.verdict import SEPARATOR
from contact_rig_rqt.monitor.chart_plan import ChartedQuantity
from contact_rig_rqt.monitor.judge import NOT_SENT_YET
from contact_rig_rqt.monitor.plot import CurveSet, RollingPlot
from contact_rig_rqt.monitor.streams import ChannelStream, MonitorScene
from contact_rig_rqt.monitor.traces import CommandTrace, RollingTrace
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.theme import Theme
from contact_rig_rqt.widgets import RIGHT, Canvas, Card, draw_text, scaled_font, text_width

# A chart's least span, as a multiple of that of a lane in Review. A chart is watched from afar, so
# noise should fill less of it.
_MIN_SPAN_FACTOR = 2
# The width of the legend, in digits.
_LEGEND_DIGITS = 20
# A legend of one-letter names, such as x, y and z, is written large if it is higher than this.
_LARGE_LEGEND_PX = 66

_NO_COMMAND = CommandTrace()


class LegendReading(NamedTuple):
    """One line of a legend.

    Attributes:
        name: The curve's name, such as ``x`` or a joint's.
        value: Its value now, or NaN if that is unknown.
        error: Achieved minus commanded. It is NaN if unknown, and None if nothing commands it.
    """

    name: str
    value: float
    error: float | None = None


class ChartLegend(Canvas):
    """Lists the colour, the name and the value of as many curves as fit, and counts the rest.

    Attributes:
        readings: A reading for each curve, in the order of the curves.
    """

    def __init__(self) -> None:
        super().__init__()
        self.readings: list[LegendReading] = []
        self.setFixedWidth(text_width(self, "0") * _LEGEND_DIGITS)

    def set_readings(self, readings: list[LegendReading]) -> None:
        """Show new values."""
        self.readings = readings
        self.update()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Write a line for each reading, with a column of errors if there is a command."""
        has_errors = any(reading.error is not None for reading in self.readings)
        has_short_names = all(len(reading.name) == 1 for reading in self.readings)
        is_large = has_short_names and not has_errors and self.height() > _LARGE_LEGEND_PX
        painter.setFont(scaled_font(self, 1.3 if is_large else 0.8))
        line_height = painter.fontMetrics().height()
        free_lines = self.height() // line_height
        line = QtCore.QRectF(0, 0, self.width() - 2, line_height)
        if has_errors:
            draw_text(painter, line, "error", theme.muted, RIGHT)
            line.translate(0, line_height)
            free_lines -= 1

        shown = self.readings
        if len(shown) > free_lines:
            shown = shown[: max(0, free_lines - 1)]  # The last line counts the rest.
        value_width = text_width(painter, "+0.000 ")
        error_width = value_width if has_errors else 0
        for index, reading in enumerate(shown):
            swatch = QtCore.QRectF(0, line.center().y() - 2, 10, 4)
            painter.fillRect(swatch, QtGui.QColor(theme.curve(index)))
            name_box = line.adjusted(14, 0, -value_width - error_width, 0)
            # Joints' names often differ only at one end, so they are shortened in the middle.
            name = painter.fontMetrics().elidedText(
                reading.name, Qt.TextElideMode.ElideMiddle, int(name_box.width())
            )
            draw_text(painter, name_box, name, theme.muted)
            value_box = line.adjusted(0, 0, -error_width, 0)
            draw_text(painter, value_box, _format_reading(reading.value), theme.text, RIGHT)
            if reading.error is not None:
                draw_text(painter, line, _format_reading(reading.error, "+"), theme.muted, RIGHT)
            line.translate(0, line_height)
        if hidden_count := len(self.readings) - len(shown):
            draw_text(painter, line, f"and {hidden_count} more", theme.muted)


def _format_reading(value: float, sign: str = "") -> str:
    """Write a value in about five characters. A ``sign`` of ``+`` marks positive ones too."""
    if not math.isfinite(value):
        return "-"
    value = round(value, 3) + 0.0  # Adding zero turns -0.0 into 0.0.
    if abs(value) < 10:
        return f"{value:{sign}.3f}"
    if abs(value) < 100:
        return f"{value:{sign}.2f}"
    if abs(value) < 1e5:
        return f"{value:{sign}.0f}"
    return f"{value:{sign}.0e}"


class Chart(Card):
    """One quantity of one channel. Achieved values are thin lines inside their commands' bands.

    Attributes:
        quantity: What the chart shows.
        plot: Its curves.
        legend: Its values now.
    """

    def __init__(self, quantity: ChartedQuantity) -> None:
        self.quantity = quantity
        self.plot = RollingPlot(_MIN_SPAN_FACTOR * quantity.plot.least_range)
        self.legend = ChartLegend()
        self._plotted: tuple[RollingTrace, RollingTrace] = (_NO_COMMAND, _NO_COMMAND)
        super().__init__(quantity.channel, self.plot, self.legend)

    def show_curves(self, scene: MonitorScene, now_s: float) -> None:
        """Move the plot on to the present."""
        stream, command = self._streams(scene)
        # The worker may replace a trace at any moment, so each is read once.
        own_trace = stream.trace
        command_trace = command.trace if command else _NO_COMMAND
        if (own_trace, command_trace) != self._plotted:
            self._plotted = (own_trace, command_trace)
            columns = self._columns(own_trace)
            own_hold_ns = stream.gap_ns if stream.channel.spec.is_command else 0
            command_hold_ns = command.gap_ns if command else 0
            self.plot.set_curves(
                CurveSet(own_trace.time_ns, own_trace.select(columns), own_hold_ns),
                CurveSet(command_trace.time_ns, command_trace.select(columns), command_hold_ns),
                columns,
            )
        self.plot.show_frame(scene.rig_time_ns(now_s), scene.events, stream.why_not_current(now_s))

    def show_figures(self, scene: MonitorScene, now_s: float) -> None:
        """Update the legend, and the note that gives the unit and the state of the command."""
        stream, command = self._streams(scene)
        columns = self._columns(stream.trace)
        self.legend.set_readings([self._reading(scene, column, now_s) for column in columns])

        notes = []
        if command:
            usual_state = "pale band" if command.has_samples else NOT_SENT_YET
            state = command.why_not_current(now_s) or usual_state
            notes.append(f"{self.quantity.command}: {state}")
        elif stream.channel.may_pause and not stream.has_samples:
            notes.append(NOT_SENT_YET)
        plot = self.quantity.plot
        notes.append(f"{plot.title}, {plot.unit}" if plot.unit else plot.title)
        self.set_note(SEPARATOR.join(notes))

    def _reading(self, scene: MonitorScene, column: str, now_s: float) -> LegendReading:
        stream, command = self._streams(scene)
        name = column.partition(".")[2]
        trace = stream.trace
        if stream.why_not_current(now_s):
            return LegendReading(name, math.nan, math.nan if command else None)
        if isinstance(trace, CommandTrace):
            return LegendReading(name, trace.in_force(column, scene.rig_time_ns(now_s)))
        if command is None:
            return LegendReading(name, trace.latest(column))
        error = math.nan
        if isinstance(command.trace, CommandTrace) and not command.why_not_current(now_s):
            error = command.trace.error_of(trace, column)
        return LegendReading(name, trace.latest(column), error)

    def _streams(self, scene: MonitorScene) -> tuple[ChannelStream, ChannelStream | None]:
        """Return the stream of the chart's channel, and that of the command over it, if any."""
        return scene.streams[self.quantity.channel], scene.streams.get(self.quantity.command or "")

    def _columns(self, trace: RollingTrace) -> list[str]:
        """Return those of a trace's columns that belong in this chart."""
        return [name for name in trace.columns if group_of(name) == self.quantity.plot.group]
