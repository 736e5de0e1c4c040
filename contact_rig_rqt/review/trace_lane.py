"""One lane of curves, under a legend that gives their values at the cursor.

The curves are pyqtgraph's paths, painted once into the strip's backdrop. pyqtgraph's
``PlotWidget`` would stroke them again for each frame of playback, and take twice as long.

Each curve has a tag of a letter or a number. The tag stands in the legend and on the curve, so that
curves can be told apart without colour.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig.units import SECOND
from contact_rig.wording import counted
from contact_rig_data.browse import Band, Lane
from contact_rig_data.browse.bands import NO_GAPS, Gaps, distinct_gaps
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, pg
from contact_rig_rqt.review.axis import (
    GUTTER_PX,
    CachedPicture,
    TimeAxis,
    TimelineStrip,
    grid_colour,
)
from contact_rig_rqt.review.curves import LaneCurve, lane_curves
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import CENTRE, LEFT, RIGHT, draw_text, scaled_font, text_width

# The least height of the curves' part of a lane.
_MIN_PLOT_HEIGHT_PX = 40
# The scale reaches beyond the data at the top and at the bottom by this share of their range.
_SCALE_PADDING = 0.06
# It also reaches at least this share of the highest value, so that a huge constant has a scale.
_MIN_RELATIVE_PADDING = 1e-6
# The fewest and the most steps between the labelled levels of the scale.
_LEVEL_STEPS = (2.0, 5.0)
# Each sample gets a dot once samples are this far apart.
_DOT_SPACING_PX = 6
# A curve whose ups and downs add up to this many times its lane's width is a solid band of ink,
# which needs no smoothing.
_SOLID_CURVE_WIDTHS = 8
# The legend's tags begin at least this far in, so that they line up from lane to lane.
_LEGEND_TAGS_X_PX = 200
# The distance along the axis between the tags on the curves.
_CURVE_TAG_STEP_PX = 20

_TAXEL_SUM_TAGS = {"normal": "n", "shear_x": "x", "shear_y": "y"}


class EventGuide(NamedTuple):
    """A vertical line across the lanes, at the time of an event."""

    time_ns: int
    kind: str
    is_selected: bool


class TraceLane(TimelineStrip):
    """The curves of one lane, on a scale that follows the data in view.

    Attributes:
        lane: Which columns of which channel it shows.
        relative: Whether each curve is drawn as its change from its first value in view.
        curves: The curves in view.
        gaps: (G, 2) the start and the end of each gap in the channel or its command.
        pending: (P, 2) the stretches that have not been read yet.
        values: The value of each column at the cursor.
    """

    def __init__(self, lane: Lane, axis: TimeAxis, relative: bool) -> None:
        super().__init__(axis)
        self.lane = lane
        self.relative = relative
        self.curves: list[LaneCurve] = []
        self.gaps = NO_GAPS
        self.pending = NO_GAPS
        self.values: Mapping[str, float] = {}
        self._guides: Sequence[EventGuide] = ()
        self._limits = (0.0, 1.0)
        self.setFont(scaled_font(self, 0.95))
        self._legend_height = self.fontMetrics().height() + 3
        # The legend outlasts the backdrop, since most seeks leave it as it is.
        self._legend = CachedPicture(self, self._draw_legend)
        self._value_boxes: list[QtCore.QRectF] = []
        self.setMinimumSize(GUTTER_PX, self._legend_height + _MIN_PLOT_HEIGHT_PX)
        ignored = QtWidgets.QSizePolicy.Policy.Ignored
        self.setSizePolicy(ignored, ignored)

    def set_bands(self, bands: Mapping[str, Band], pending: Gaps) -> None:
        """Show a new view, given its data by channel and the stretches that are still unread."""
        self.curves = lane_curves(self.lane, bands, self.axis.view.start_ns, self.relative)
        names = [name for name in (self.lane.channel, self.lane.command) if name in bands]
        self.gaps = distinct_gaps(*(bands[name].gaps for name in names))
        self.pending = pending
        low = min((float(curve.values.min()) for curve in self.curves), default=0.0)
        high = max((float(curve.values.max()) for curve in self.curves), default=0.0)
        padding = max(
            _SCALE_PADDING * (high - low),
            (self.lane.least_range - (high - low)) / 2,  # Noise at rest must not fill the lane.
            _MIN_RELATIVE_PADDING * abs(high),
        )
        self._limits = (low - padding, high + padding)
        self.invalidate_backdrop()

    def set_values(self, values: Mapping[str, float]) -> None:
        """Show the columns' values at the cursor."""
        self.values = values
        self.update()

    def set_guides(self, guides: Sequence[EventGuide]) -> None:
        """Show the lines of these events."""
        self._guides = guides
        self.update()

    def draw_backdrop(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the legend, the grid, the scale, the stretches without data, and the curves."""
        box = self._plot_box()
        legend_size = QtCore.QSize(self.width(), self._legend_height)
        legend = self._legend.pixmap(theme, legend_size, self.axis.pixels, self._notes())
        painter.drawPixmap(0, 0, legend)
        self.axis.draw_grid(painter, theme, box)
        if self.curves:
            self._draw_scale(painter, theme, box)
        self.axis.draw_holes(painter, self.pending.tolist(), box, theme.muted, "reading…")
        self.axis.draw_holes(painter, self.gaps.tolist(), box, theme.bad, "gap")
        self._draw_curves(painter, theme, box)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the backdrop, the events' lines, the cursor, and the values in the legend."""
        box = self._plot_box()
        self.paste_backdrop(painter, theme)
        for guide in self._guides:
            painter.setPen(_guide_pen(theme, guide))
            self.axis.draw_line(painter, guide.time_ns, box)
        self.axis.draw_cursor(painter, theme, box)
        painter.setPen(QtGui.QColor(theme.text))
        for value_box, column in zip(self._value_boxes, self.lane.columns, strict=False):
            painter.drawText(value_box, LEFT, _format_value(self.values.get(column, np.nan)))

    def _plot_box(self) -> QtCore.QRectF:
        return self.axis.row(self._legend_height, self.height() - self._legend_height - 2)

    def _y(self, value: Any) -> Any:
        """Return the height in the lane of a value, or of each value of an array."""
        low, high = self._limits
        box = self._plot_box()
        return box.bottom() - (value - low) * (box.height() / (high - low))

    def _notes(self) -> str:
        """Return what the legend says after the title, such as the unit and the gaps in view."""
        view = self.axis.view
        gaps_in_view = (self.gaps[:, 0] < view.end_ns) & (self.gaps[:, 1] > view.start_ns)
        notes = [self.lane.unit] if self.lane.unit else []
        if self.relative:
            notes.append("change in view")
        if self.lane.command:
            notes.append("commanded: dashed")
        if gap_count := int(gaps_in_view.sum()):
            notes.append(counted(gap_count, "gap"))
        return " · ".join(notes)

    def _draw_legend(self, painter: QtGui.QPainter, theme: Theme) -> None:
        painter.setPen(QtGui.QColor(theme.grid))
        painter.drawLine(0, 0, self.width(), 0)
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        room = QtCore.QRectF(6, 1, self._plot_box().right() - 6, self._legend_height - 1)
        tags_left = room.left() + _LEGEND_TAGS_X_PX
        plain_font = painter.font()
        bold_font = painter.font()
        bold_font.setBold(True)
        painter.setFont(bold_font)
        _write_and_advance(painter, room, self.lane.title, theme.text)
        painter.setFont(plain_font)
        _write_and_advance(painter, room, self._notes(), theme.muted)
        room.setLeft(max(room.left() + 6, tags_left))
        self._value_boxes = _draw_legend_entries(painter, theme, room, self.lane)

    def _draw_scale(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        """Draw a faint line at each of a few round values, with the value in the gutter."""
        line_height = painter.fontMetrics().height()
        low, high = self._limits
        for level in _round_levels(low, high, box.height() / (line_height + 1)):
            y = round(self._y(level))
            painter.setPen(grid_colour(theme))
            painter.drawLine(GUTTER_PX, y, int(box.right()), y)
            top = min(max(y - line_height / 2, box.top() - 3), box.bottom() - line_height + 3)
            label_box = QtCore.QRectF(0, top, GUTTER_PX - 7, line_height)
            label = f"{level + 0.0:.7g}"  # Adding zero turns -0.0 into 0.0.
            draw_text(painter, label_box, label, theme.muted, RIGHT)

    def _draw_curves(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        painter.setClipRect(box)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        px_per_s = SECOND / self.axis.view.width_ns * self.axis.pixels
        placed = [
            (curve, GUTTER_PX + curve.seconds * px_per_s, self._y(curve.values))
            for curve in self.curves
        ]
        for curve, x, y in placed:
            _stroke_curve(painter, theme, box, curve, x, y)
        if len(self.lane.columns) > 1:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            for curve, x, y in placed:
                if not curve.commanded:
                    self._tag_curve(painter, theme, box, curve.index, x, y)

    def _tag_curve(
        self,
        painter: QtGui.QPainter,
        theme: Theme,
        box: QtCore.QRectF,
        index: int,
        x: Floats,
        y: Floats,
    ) -> None:
        """Put a column's tag on its curve near the right end, each column's at its own x."""
        tag, _ = _tag_and_name(self.lane, index)
        tag_box = _tag_box(painter, tag)
        later_columns = len(self.lane.columns) - 1 - index
        centre_x = min(box.right(), x[-1]) - 10 - _CURVE_TAG_STEP_PX * later_columns
        curve_y = float(np.interp(centre_x, x, y))
        clearance = tag_box.height() / 2 + 1
        centre_y = min(max(curve_y, box.top() + clearance), box.bottom() - clearance)
        tag_box.moveCenter(QtCore.QPointF(centre_x, centre_y))
        _draw_tag(painter, theme, tag_box, tag, index)


def _guide_pen(theme: Theme, guide: EventGuide) -> QtGui.QPen:
    """Return a wide, pale pen for the selected event, and a thin, dashed one for any other."""
    colour = theme.event(guide.kind)
    cap = Qt.PenCapStyle.FlatCap
    if guide.is_selected:
        return QtGui.QPen(tint(colour, 0.35), 5, Qt.PenStyle.SolidLine, cap)
    return QtGui.QPen(tint(colour, 0.45), 1, Qt.PenStyle.DashLine, cap)


def _stroke_curve(
    painter: QtGui.QPainter,
    theme: Theme,
    box: QtCore.QRectF,
    curve: LaneCurve,
    x: Floats,
    y: Floats,
) -> None:
    """Draw a curve whose points are at (N,) pixels. A command is dashed, in the text's colour."""
    colour = QtGui.QColor(theme.text if curve.commanded else theme.curve(curve.index))
    pen = QtGui.QPen(colour, 0)
    if curve.commanded:
        pen.setDashPattern([3, 5])
    painter.setPen(pen)
    is_solid = np.abs(np.diff(y)).sum() > _SOLID_CURVE_WIDTHS * box.width()
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, not is_solid)
    connect = "all" if curve.joins[:-1].all() else curve.joins
    path = pg.arrayToQPath(x, y, connect, finiteCheck=False)
    painter.drawPath(path)
    if not is_solid and not curve.commanded:
        painter.drawPath(path.translated(0.3, 0.5))  # Far quicker than a wider pen.

    has_room_for_dots = len(x) * _DOT_SPACING_PX < box.width()
    if curve.exact and not curve.commanded and has_room_for_dots:
        dotted = np.ones(len(x), bool)
    else:
        dotted = curve.isolated_points()
    if dotted.any():
        painter.setPen(QtGui.QPen(colour, 3.5, cap=Qt.PenCapStyle.RoundCap))
        painter.drawPoints(pg.functions.arrayToQPolygonF(x[dotted], y[dotted]))


def _round_levels(low: float, high: float, max_count: float) -> list[float]:
    """Return round values between two limits: about ``max_count`` at most, and at least a pair."""
    fewest_steps, most_steps = _LEVEL_STEPS
    min_step = (high - low) / min(most_steps, max(fewest_steps, max_count))
    power = 10.0 ** np.floor(np.log10(min_step))
    step = next(multiple * power for multiple in (1, 2, 5, 10) if multiple * power >= min_step)
    levels = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    if len(levels) < 2:
        levels = np.array([np.ceil(low / power), np.floor(high / power)]) * power
    return [float(level) for level in levels]


def _draw_legend_entries(
    painter: QtGui.QPainter, theme: Theme, room: QtCore.QRectF, lane: Lane
) -> list[QtCore.QRectF]:
    """Draw each column's tag, and its name too if there is room for all the names.

    Returns:
        The boxes that are left free for the columns' values, as many as fit.
    """
    right = room.right()
    entries = [_tag_and_name(lane, index) for index in range(len(lane.columns))]
    value_width = text_width(painter, "-0.00000") + 6
    names_width = text_width(painter, "".join(f"{name}  " for _, name in entries))
    names_fit = names_width + len(entries) * (value_width + 18) <= room.width()
    value_boxes = []
    for index, (tag, name) in enumerate(entries):
        tag_box = _tag_box(painter, tag).translated(room.left() + 0.5, room.top() + 1.5)
        if len(entries) > 1 and tag_box.right() < right:
            _draw_tag(painter, theme, tag_box, tag, index)
            room.setLeft(tag_box.right() + 4)
            if names_fit and name:
                _write_and_advance(painter, room, name, theme.muted)
        value_boxes.append(QtCore.QRectF(room.left(), room.top(), value_width, room.height()))
        room.setLeft(room.left() + value_width)
    return [box for box in value_boxes if box.right() <= right]


def _write_and_advance(
    painter: QtGui.QPainter, room: QtCore.QRectF, text: str, colour: str
) -> None:
    """Write a text at the left of ``room``, and move the room's left edge past it."""
    draw_text(painter, room, text, colour)
    room.setLeft(room.left() + text_width(painter, text) + 6)


def _tag_and_name(lane: Lane, index: int) -> tuple[str, str]:
    """Return a column's tag, and its name if that says more than the tag does."""
    column = lane.columns[index]
    name = column.partition(".")[2]
    if len(name) == 1:
        return name, ""
    if name in _TAXEL_SUM_TAGS:
        return _TAXEL_SUM_TAGS[name], name.replace("_", " ")
    # Joints often share a prefix, as in ``position.panda_joint1``. That is left out.
    prefix = column.partition("_")[0] + "_"
    if all(other.startswith(prefix) for other in lane.columns):
        name = column.removeprefix(prefix)
    return str(index + 1), name


def _tag_box(painter: QtGui.QPainter, tag: str) -> QtCore.QRectF:
    """Return a box at the origin that fits a tag. It is square unless the tag needs more."""
    height = painter.fontMetrics().height() - 1
    return QtCore.QRectF(0, 0, max(height, text_width(painter, tag) + 4), height)


def _draw_tag(
    painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF, tag: str, index: int
) -> None:
    painter.setPen(QtGui.QColor(theme.curve(index)))
    painter.setBrush(tint(theme.surface, 0.8))
    painter.drawRoundedRect(box, 3, 3)
    painter.drawText(box, CENTRE, tag)


def _format_value(value: float) -> str:
    """Write a value so that it fits its box in the legend."""
    if np.isnan(value):
        return "none"
    if abs(value) < 1:
        return f"{value:.4f}"
    if abs(value) < 10:
        return f"{value:.3f}"
    if abs(value) < 1e4:
        return f"{value:.1f}"
    if abs(value) < 1e7:
        return f"{value:.0f}"
    return f"{value:.0e}"
