"""A rolling plot of the last seconds, with the proposed events drawn across it.

Stroking every curve in full for each frame would cost too much. So the plot has three layers:

- ``RollingPlot`` is a pyqtgraph widget that draws only the axes, which seldom change.
- ``CurveArea`` lies over its inside, and is the only part that is painted for each frame.
- ``ScrollingCurves`` keeps the curves as a picture. For each frame it shifts the picture to the
  left, and strokes only the strip at the right that is new or has changed.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from contact_rig.events import Event
from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND
from contact_rig_rqt.monitor.traces import WINDOW_NS, WINDOW_S
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, pg
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme, theme_of, tint
from contact_rig_rqt.widgets import CENTRE, Canvas, draw_text, scaled_font, text_width

# Qt strokes a wide line tens of times more slowly than a hairline. So a measurement's line is two
# hairlines at these (x, y) offsets.
_LINE_OFFSETS_PX = ((0, 0), (0.5, 0.6))
# A command's band is five hairlines, in the same way.
_BAND_OFFSETS_PX = ((0, -2), (-1, -1), (0, 0), (1, 1), (0, 2))
# A command's band is pale, so that the measurement shows inside it.
_BAND_OPACITY = 0.4
# How far a stroke's ink may reach from its point, with the offsets and antialiasing.
_INK_REACH_PX = 3
# A trace may yet move its last two points, and with them the line from the point before.
_UNSETTLED_POINTS = 3
# If a trace's end moves back by more than this, the trace has restarted and is drawn anew. Less
# may be samples out of order. It was chosen by judgement.
_RESTART_NS = 100 * MILLISECOND

# When the axis is fitted, it reaches this share of the data's span each way from their middle.
# The headroom lets a signal grow a little before everything must be drawn again.
_AXIS_REACH = 0.65
# The axis narrows only once it is this many times the data's span, so that it seldom jumps.
_MAX_AXIS_SPANS = 2.5
# The span is at least this share of the highest value, so that a huge constant still has an axis.
_MIN_RELATIVE_SPAN = 1e-6
# The width and the height of an event's symbol.
_SYMBOL_SIZE_PX = (21, 12)

_cached_tint = cache(tint)


class CurveSet(NamedTuple):
    """The curves of one channel in one plot.

    Attributes:
        time_ns: (N,) times on the rig's clock.
        values: (N, K) values. Column k gets the theme's k-th colour. NaN breaks a line.
        hold_ns: How long a command's last values stay in force. It is 0 for a measurement.
    """

    time_ns: Times
    values: Floats
    hold_ns: int = 0


_NO_CURVES = CurveSet(np.empty(0, np.int64), np.empty((0, 0)))  # No times, and no columns.


class PlotAppearance(NamedTuple):
    """What a picture of curves is drawn for. If any of it changes, the picture is drawn anew.

    Attributes:
        width: The width in the screen's own pixels, which may be finer than Qt's.
        height: The height in the same pixels.
        limits: The values at the bottom and at the top.
        columns: The names of the curves.
        theme: The colours.
    """

    width: int
    height: int
    limits: tuple[float, float]
    columns: tuple[str, ...]
    theme: Theme


class ScrollingCurves:
    """A picture of curves that scrolls. Commands are pale bands, and measurements lines over them.

    Attributes:
        appearance: What the picture is drawn for.
        picture: The curves, up to the time last given to ``advance``.
    """

    def __init__(self, appearance: PlotAppearance) -> None:
        self.appearance = appearance
        self.picture = QtGui.QPixmap(appearance.width, appearance.height)
        # The time at the right edge, in whole pixels since the clock's zero. Counting in whole
        # pixels keeps what has scrolled in line with what is drawn next.
        self._right_edge_px = 0
        self._drawn: Sequence[CurveSet] = ()

    def advance(self, achieved: CurveSet, commanded: CurveSet, now_ns: int) -> None:
        """Bring the picture up to date, with ``now_ns`` at its right edge."""
        width = self.appearance.width
        right_edge_px = now_ns * width // WINDOW_NS
        shift_px = right_edge_px - self._right_edge_px
        self._right_edge_px = right_edge_px
        left = self._first_stale_x((achieved, commanded), shift_px)
        self._drawn = (achieved, commanded)
        if left:
            self.picture.scroll(-shift_px, 0, self.picture.rect())
        with QtGui.QPainter(self.picture) as painter:
            painter.setClipRect(left, 0, width - left, self.appearance.height)
            painter.fillRect(self.picture.rect(), QtGui.QColor(self.appearance.theme.surface))
            self._stroke(painter, commanded, left, _BAND_OPACITY, _BAND_OFFSETS_PX)
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            self._stroke(painter, achieved, left, 1.0, _LINE_OFFSETS_PX)

    def _first_stale_x(self, wanted: Sequence[CurveSet], shift_px: int) -> int:
        """Return the leftmost column of pixels that scrolling does not put right. 0 redraws all."""
        if shift_px < 0 or not self._drawn:
            return 0
        width = self.appearance.width
        left = width - shift_px
        for old, new in zip(self._drawn, wanted, strict=True):
            both_empty = not len(old.time_ns) and not len(new.time_ns)
            if new.time_ns is old.time_ns or both_empty:
                continue
            if not len(old.time_ns) or not len(new.time_ns):
                return 0
            settled_ns = int(old.time_ns[-_UNSETTLED_POINTS:].min())
            if new.hold_ns and settled_ns not in new.time_ns:
                return 0  # A command's time went back, and it replaced what was drawn.
            if new.time_ns[-_UNSETTLED_POINTS:].min() < settled_ns - _RESTART_NS:
                return 0
            settled_x = width + settled_ns * width // WINDOW_NS - self._right_edge_px
            left = min(left, settled_x)
        return max(0, left - _INK_REACH_PX)

    def _stroke(
        self,
        painter: QtGui.QPainter,
        curves: CurveSet,
        left: int,
        opacity: float,
        offsets_px: Sequence[tuple[float, float]],
    ) -> None:
        """Stroke the curves from the column ``left`` onwards, once for each offset."""
        bottom, top = self.appearance.limits
        if not curves.values.size or top <= bottom:
            return
        x, y_by_curve = self._pixels_from(left, curves)
        is_unbroken = math.isfinite(np.sum(y_by_curve))
        connect = "all" if is_unbroken else "finite"
        for index, y in enumerate(y_by_curve):
            painter.setPen(_hairline(self.appearance.theme.curve(index), opacity))
            path = pg.arrayToQPath(x, y, connect, finiteCheck=not is_unbroken)
            for offset in offsets_px:
                painter.drawPath(path.translated(*offset))

    def _pixels_from(self, left: int, curves: CurveSet) -> tuple[Floats, Floats]:
        """Return the (M,) x and (K, M) y of the points that can leave ink right of ``left``."""
        width = self.appearance.width
        bottom, top = self.appearance.limits
        right_edge_ns = self._right_edge_px * WINDOW_NS // width
        # Times far outside the window are pulled in to one window's length beyond either edge.
        windows_from_edge = ((curves.time_ns - right_edge_ns) / WINDOW_NS).clip(-2, 1)
        x = width * (1 + windows_from_edge)

        # Start one point before the first visible one, so that the line into it is drawn.
        visible = x >= left - _INK_REACH_PX
        first = max(0, int(visible.argmax()) - 1) if visible.any() else len(x) - 1
        x = x[first:]
        y_by_curve = (top - curves.values[first:].T) * (self.appearance.height / (top - bottom))

        if curves.hold_ns:
            held_until_ns = int(curves.time_ns[-1]) + curves.hold_ns
            held_until_x = width * (1 + min((held_until_ns - right_edge_ns) / WINDOW_NS, 1))
            x = np.append(x, max(x[-1], held_until_x))
            y_by_curve = np.column_stack([y_by_curve, y_by_curve[:, -1]])
        return x, y_by_curve


@cache
def _hairline(colour: str, opacity: float) -> QtGui.QPen:
    return QtGui.QPen(tint(colour, opacity), 0)


class CurveArea(Canvas):
    """The inside of a plot: the curves and the events. Set its attributes, then repaint it.

    Attributes:
        achieved: The curves of the plot's own channel.
        commanded: The curves of the command that lies over it.
        columns: The names of the curves.
        events: The proposals to draw across the curves.
        limits: The values at the bottom and at the top.
        now_ns: The time at the right edge.
    """

    def __init__(self, parent: QtWidgets.QWidget) -> None:
        super().__init__(parent)
        self.achieved = _NO_CURVES
        self.commanded = _NO_CURVES
        self.columns: tuple[str, ...] = ()
        self.events: Sequence[Event] = ()
        self.limits = (0.0, 0.0)
        self.now_ns = 0
        self._curves: ScrollingCurves | None = None
        self._symbols: dict[tuple[str, str], QtGui.QPixmap] = {}

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the curves, and the events over them."""
        size = self.size() * self.devicePixelRatioF()
        appearance = PlotAppearance(size.width(), size.height(), self.limits, self.columns, theme)
        if self._curves is None or self._curves.appearance != appearance:
            self._curves = ScrollingCurves(appearance)
        self._curves.advance(self.achieved, self.commanded, self.now_ns)
        painter.drawPixmap(self.rect(), self._curves.picture)
        self._draw_events(painter, theme)

    def _draw_events(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Draw each event as a line under its symbol. A slip is also shaded until its end."""
        height = self.height()
        left_edge_ns = self.now_ns - WINDOW_NS
        px_per_ns = self.width() / WINDOW_NS
        for event in self.events:
            end_ns = event.end_ns if event.kind == "slip" and event.end_ns else event.time_ns
            if end_ns <= left_edge_ns or event.time_ns > self.now_ns:
                continue
            colour = theme.event(event.kind)
            x = math.floor((event.time_ns - left_edge_ns) * px_per_ns)
            if end_ns > event.time_ns:
                band = QtCore.QRectF(x, 0, (end_ns - event.time_ns) * px_per_ns, height)
                painter.fillRect(band, _cached_tint(colour, 0.18))
            painter.fillRect(QtCore.QRectF(x, 0, 1, height), _cached_tint(colour, 0.5))
            symbol_corner = QtCore.QPointF(x - _SYMBOL_SIZE_PX[0] // 2, 0)
            painter.drawPixmap(symbol_corner, self._symbol(event.kind, colour))

    def _symbol(self, kind: str, colour: str) -> QtGui.QPixmap:
        """Return a kept picture of a symbol. Laying out one letter costs more than the curves."""
        if (kind, colour) not in self._symbols:
            width, height = _SYMBOL_SIZE_PX
            ratio = self.devicePixelRatioF()
            picture = QtGui.QPixmap(QtCore.QSize(width, height) * ratio)
            picture.setDevicePixelRatio(ratio)
            picture.fill(Qt.GlobalColor.transparent)
            with QtGui.QPainter(picture) as painter:
                painter.setFont(scaled_font(self, 0.78))
                box = QtCore.QRectF(0, -1, width, height)
                draw_text(painter, box, EVENT_SYMBOLS.get(kind, "?"), colour, CENTRE)
            self._symbols[kind, colour] = picture
        return self._symbols[kind, colour]


class RollingPlot(pg.PlotWidget):  # type: ignore[misc]
    """Axes that stand still, around an area that moves.

    Args:
        min_span: The least range of values that the axis is fitted to, in the curves' unit. It
            keeps the noise of a sensor at rest from filling the plot.

    Attributes:
        area: The inside of the plot.
    """

    def __init__(self, min_span: float) -> None:
        super().__init__(enableMenu=False)
        self._min_span = min_span
        self.area = CurveArea(self)
        self.plotItem.vb.geometryChanged.connect(self._place_area)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(120, 4 * self.fontMetrics().height())
        self.hideButtons()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setRange(xRange=(-WINDOW_S, 0), yRange=(-min_span, min_span), padding=0)
        ticks = [(-age_s, f"-{age_s} s") for age_s in range(2, WINDOW_S, 2)]
        self.getAxis("bottom").setTicks([ticks])
        self.getAxis("left").setWidth(text_width(self, "-0.00"))
        self._apply_theme()

    def set_curves(self, achieved: CurveSet, commanded: CurveSet, columns: Sequence[str]) -> None:
        """Take new curves, whose names are ``columns``, and fit the vertical axis to them."""
        self.area.achieved = achieved
        self.area.commanded = commanded
        self.area.columns = tuple(columns)
        values = np.concatenate([achieved.values.ravel(), commanded.values.ravel()])
        finite = values[np.isfinite(values)]
        if len(finite):
            self._fit_axis(float(finite.min()), float(finite.max()))

    def show_frame(self, now_ns: int, events: Sequence[Event], notice: str) -> None:
        """Paint a frame that ends at ``now_ns``. A ``notice`` says why the curves are stale."""
        self.area.now_ns = now_ns
        self.area.events = events
        self.area.notice = notice
        self.area.update()

    def changeEvent(self, event: QtCore.QEvent) -> None:
        """Follow a change of palette."""
        # pyqtgraph's constructor causes these events too, before there are axes to colour.
        is_built = "area" in vars(self)
        if event.type() == QtCore.QEvent.Type.PaletteChange and is_built:
            self._apply_theme()
        super().changeEvent(event)

    def _place_area(self) -> None:
        inside = self.plotItem.vb.sceneBoundingRect().toRect()
        self.area.setGeometry(inside.adjusted(1, 0, -1, -1))

    def _fit_axis(self, low: float, high: float) -> None:
        """Widen the axis at once, but narrow it only when most of the plot is empty."""
        span = max(high - low, self._min_span, _MIN_RELATIVE_SPAN * abs(high))
        bottom, top = self.area.limits
        overflows = low <= bottom or high >= top
        if overflows or top - bottom > _MAX_AXIS_SPANS * span:
            middle = (low + high) / 2
            self.area.limits = (middle - _AXIS_REACH * span, middle + _AXIS_REACH * span)
            self.setYRange(*self.area.limits, padding=0)

    def _apply_theme(self) -> None:
        theme = theme_of(self)
        self.setBackground(theme.surface)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.grid)
            axis.setTextPen(theme.muted)
            axis.setStyle(tickFont=scaled_font(self, 0.78), maxTickLevel=0, tickLength=3)
            axis.setStyle(hideOverlappingLabels=True)
