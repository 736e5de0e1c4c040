"""A rolling plot, with the proposed events drawn across it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from contact_rig.events import Event
from contact_rig.units import SECOND
from contact_rig_rqt.canvas import CENTRE, Canvas, write
from contact_rig_rqt.monitor.tape import Curves, Look, Tape
from contact_rig_rqt.monitor.trace import WINDOW_S
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, pg
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme, scaled_font, theme_of, tint

_tint = cache(tint)
_NO_CURVES = Curves(np.empty(0, np.int64), np.empty((0, 0)))


class CurveArea(Canvas):
    """The inside of a plot: all that is painted anew for each frame."""

    def __init__(self, parent: QtWidgets.QWidget) -> None:
        super().__init__(parent)
        self.achieved = self.commanded = _NO_CURVES
        self.columns: tuple[str, ...] = ()
        self.events: Sequence[Event] = ()
        self.limits, self.now_ns = (0.0, 0.0), 0
        self._tape: Tape | None = None
        self._symbols: dict[tuple[str, str], QtGui.QPixmap] = {}

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        size = self.size() * self.devicePixelRatioF()
        look = Look(size.width(), size.height(), self.limits, self.columns, theme)
        if self._tape is None or self._tape.look != look:
            self._tape = Tape(look)
        self._tape.advance(self.achieved, self.commanded, self.now_ns)
        painter.drawPixmap(self.rect(), self._tape.picture)
        self._draw_events(painter, theme)

    def _draw_events(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """A slip is shaded until its end."""
        right, height, since_ns = self.width(), self.height(), self.now_ns - WINDOW_S * SECOND
        scale = right / (WINDOW_S * SECOND)
        for event in self.events:
            end_ns = event.end_ns if event.kind == "slip" and event.end_ns else event.time_ns
            if end_ns <= since_ns or event.time_ns > self.now_ns:
                continue
            colour, left = theme.event(event.kind), (event.time_ns - since_ns) * scale // 1
            if end_ns > event.time_ns:
                band = QtCore.QRectF(left, 0, (end_ns - event.time_ns) * scale, height)
                painter.fillRect(band, _tint(colour, 0.18))
            painter.fillRect(QtCore.QRectF(left, 0, 1, height), _tint(colour, 0.5))
            painter.drawPixmap(QtCore.QPointF(left - 10, 0), self._symbol(event.kind, colour))

    def _symbol(self, kind: str, colour: str) -> QtGui.QPixmap:
        """Laying out even one letter costs more than the curves do, so it is done once."""
        if (kind, colour) not in self._symbols:
            ratio = self.devicePixelRatioF()
            self._symbols[kind, colour] = picture = QtGui.QPixmap(QtCore.QSize(21, 12) * ratio)
            picture.setDevicePixelRatio(ratio)
            picture.fill(Qt.GlobalColor.transparent)
            with QtGui.QPainter(picture) as painter:
                painter.setFont(scaled_font(self, 0.78))
                box = QtCore.QRectF(0, -1, 21, 12)
                write(painter, box, EVENT_SYMBOLS.get(kind, "?"), colour, CENTRE)
        return self._symbols[kind, colour]


class RollingPlot(pg.PlotWidget):  # type: ignore[misc]
    """Axes that stand still, around an ``area`` that moves.

    ``least_span`` keeps noise at rest from filling the plot.
    """

    def __init__(self, least_span: float) -> None:
        super().__init__(enableMenu=False)
        self._least_span, self.area = least_span, CurveArea(self)
        self.plotItem.vb.geometryChanged.connect(self._place_area)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(120, 4 * self.fontMetrics().height())
        self.hideButtons()
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setRange(xRange=(-WINDOW_S, 0), yRange=(-least_span, least_span), padding=0)
        self.getAxis("bottom").setTicks([[(-s, f"-{s} s") for s in range(2, WINDOW_S, 2)]])
        self.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance("-0.00"))
        self._restyle()

    def set_curves(self, achieved: Curves, commanded: Curves, columns: Sequence[str]) -> None:
        """Take new curves, and fit the axis to them."""
        area = self.area
        area.achieved, area.commanded, area.columns = achieved, commanded, tuple(columns)
        values = np.concatenate([achieved.values.ravel(), commanded.values.ravel()])
        if len(values := values[np.isfinite(values)]):
            self._fit(float(values.min()), float(values.max()))

    def move_on(self, now_ns: int, events: Sequence[Event], notice: str) -> None:
        """Paint a frame. ``notice`` says why the curves are out of date, if they are."""
        self.area.now_ns, self.area.events, self.area.notice = now_ns, events, notice
        self.area.update()

    def changeEvent(self, event: QtCore.QEvent) -> None:
        if event.type() == QtCore.QEvent.Type.PaletteChange and "area" in vars(self):
            self._restyle()
        super().changeEvent(event)

    def _place_area(self) -> None:
        self.area.setGeometry(self.plotItem.vb.sceneBoundingRect().toRect().adjusted(1, 0, -1, -1))

    def _fit(self, low: float, high: float) -> None:
        """Widen at once, and narrow only when most of the plot is empty."""
        span, (bottom, top) = max(high - low, self._least_span, 1e-6 * abs(high)), self.area.limits
        if low <= bottom or high >= top or top - bottom > 2.5 * span:
            self.area.limits = (low + high) / 2 - 0.65 * span, (low + high) / 2 + 0.65 * span
            self.setYRange(*self.area.limits, padding=0)

    def _restyle(self) -> None:
        theme = theme_of(self)
        self.setBackground(theme.surface)
        for axis in map(self.getAxis, ("left", "bottom")):
            axis.setPen(theme.grid)
            axis.setTextPen(theme.muted)
            axis.setStyle(tickFont=scaled_font(self, 0.78), maxTickLevel=0, tickLength=3)
            axis.setStyle(hideOverlappingLabels=True)
