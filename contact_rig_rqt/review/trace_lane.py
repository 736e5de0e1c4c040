"""One lane of curves, with its legend and the values at the cursor."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from contact_rig.units import SECOND
from contact_rig.wording import counted
from contact_rig_data.browse import Band, Lane
from contact_rig_data.browse.envelope import NO_GAPS, Gaps, merged
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, pg
from contact_rig_rqt.review.axis import GUTTER, Axis
from contact_rig_rqt.review.curves import Curve, curves_of
from contact_rig_rqt.review.legend import draw_legend, draw_tags, draw_values
from contact_rig_rqt.review.strip import Still, Strip
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import RIGHT, draw_text, scaled_font

_DOT_PIXELS = 6  # Samples this far apart are each shown as a dot.
_SOLID = 8  # A curve this many times as long as its lane is a band, and needs no smoothing.
Guide = tuple[int, str, bool]


class TraceLane(Strip):
    """The scale follows the data in view.

    The curves are pyqtgraph's paths, painted once into a picture over which the cursor moves.
    A ``PlotWidget`` would stroke them again at each frame of playback, and take twice as long.

    Attributes:
        curves: What is drawn.
        gaps: The holes in the channel; ``pending`` are the stretches not yet read.
        values: The columns' values at the cursor.
        guides: The time, kind and selectedness of the events whose lines cross the lane.
    """

    def __init__(self, lane: Lane, axis: Axis) -> None:
        super().__init__(axis)
        self.lane, self.relative = lane, lane.relative
        self.curves: list[Curve] = []
        self.gaps = self.pending = NO_GAPS
        self.values: Mapping[str, float] = {}
        self.guides: Sequence[Guide] = ()
        self.setFont(scaled_font(self, 0.95))
        self._header, self._limits = self.fontMetrics().height() + 3, (0.0, 1.0)
        self._legend = Still(self, self._draw_header)
        self._slots: list[QtCore.QRectF] = []
        self.setMinimumSize(GUTTER, self._header + 40)
        self.setSizePolicy(*[QtWidgets.QSizePolicy.Policy.Ignored] * 2)

    def set_bands(self, bands: Mapping[str, Band], pending: Gaps) -> None:
        """Draw the view's bands."""
        self.curves = curves_of(self.lane, bands, self.axis.view.start_ns, self.relative)
        shown = [bands[n].gaps for n in (self.lane.channel, self.lane.command) if n in bands]
        self.gaps, self.pending = merged(*shown), pending
        low = min((float(curve.values.min()) for curve in self.curves), default=0.0)
        high = max((float(curve.values.max()) for curve in self.curves), default=0.0)
        pad = max(0.06 * (high - low), (self.lane.least_range - (high - low)) / 2, 1e-6 * abs(high))
        self._limits = low - pad, high + pad
        self.forget_still()

    def _box(self) -> QtCore.QRectF:
        return self.axis.box(self._header, self.height() - self._header - 2)

    def _y(self, value: Any) -> Any:
        low, high = self._limits
        box = self._box()
        return box.bottom() - (value - low) * (box.height() / (high - low))

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        box = self._box()
        painter.drawPixmap(0, 0, self.still(theme))
        for time_ns, kind, selected in self.guides:
            style = Qt.PenStyle.SolidLine if selected else Qt.PenStyle.DashLine
            colour = tint(theme.event(kind), 0.35 if selected else 0.45)
            painter.setPen(QtGui.QPen(colour, 5 if selected else 1, style, Qt.PenCapStyle.FlatCap))
            self.axis.draw_line(painter, time_ns, box)
        self.axis.draw_cursor(painter, theme, box)
        draw_values(painter, theme, self._slots, self.lane, self.values)

    def draw_still(self, painter: QtGui.QPainter, theme: Theme) -> None:
        box = self._box()
        size = QtCore.QSize(self.width(), self._header)
        painter.drawPixmap(0, 0, self._legend.pixmap(theme, size, self.axis.pixels, self._notes()))
        self.axis.draw_grid(painter, theme, box)
        line = painter.fontMetrics().height()
        for level in _levels(*self._limits, box.height() / (line + 1)) if self.curves else ():
            y = round(self._y(level))
            painter.setPen(tint(theme.grid, 0.55))
            painter.drawLine(GUTTER, y, int(box.right()), y)
            top = min(max(y - line / 2, box.top() - 3), box.bottom() - line + 3)
            label = QtCore.QRectF(0, top, GUTTER - 7, line)
            draw_text(painter, label, f"{level + 0.0:.7g}", theme.muted, RIGHT)
        self.axis.draw_holes(painter, self.pending.tolist(), box, theme.muted, "reading…")
        self.axis.draw_holes(painter, self.gaps.tolist(), box, theme.bad, "gap")
        self._draw_curves(painter, theme, box)

    def _draw_header(self, painter: QtGui.QPainter, theme: Theme) -> None:
        painter.setPen(QtGui.QColor(theme.grid))
        painter.drawLine(0, 0, self.width(), 0)
        header = QtCore.QRectF(6, 1, self._box().right() - 6, self._header - 1)
        self._slots = draw_legend(painter, theme, header, self.lane, self._notes())

    def _notes(self) -> str:
        view = self.axis.view
        gaps = ((self.gaps[:, 0] < view.end_ns) & (self.gaps[:, 1] > view.start_ns)).sum()
        notes = (
            self.lane.unit,
            "change in view" * self.relative,
            "commanded: dashed" * bool(self.lane.command),
            counted(int(gaps), "gap") * bool(gaps),
        )
        return " · ".join(filter(None, notes))

    def _draw_curves(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        painter.setClipRect(box)
        painter.setBrush(Qt.BrushStyle.NoBrush)
        scale, tags = SECOND / self.axis.view.width_ns * self.axis.pixels, []
        for curve in self.curves:
            x, y = GUTTER + curve.seconds * scale, self._y(curve.values)
            colour = theme.text if curve.commanded else theme.curve(curve.index)
            path = pg.arrayToQPath(x, y, "all" if curve.joins[:-1].all() else curve.joins, False)
            pen = QtGui.QPen(QtGui.QColor(colour), 0)
            pen.setDashPattern([3, 5] if curve.commanded else [])
            painter.setPen(pen)
            solid = np.abs(np.diff(y)).sum() > _SOLID * box.width()
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, not solid)
            painter.drawPath(path)
            if not solid and not curve.commanded:
                painter.drawPath(path.translated(0.3, 0.5))  # Far quicker than a wider pen.
            if not curve.commanded:
                tags.append((curve.index, x, y))
            sparse = curve.exact and len(x) * _DOT_PIXELS < self.axis.pixels and not curve.commanded
            if (dots := curve.alone | sparse).any():
                painter.setPen(QtGui.QPen(QtGui.QColor(colour), 3.5, cap=Qt.PenCapStyle.RoundCap))
                painter.drawPoints(pg.functions.arrayToQPolygonF(x[dots], y[dots]))
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        draw_tags(painter, theme, box, self.lane, tags)


def _levels(low: float, high: float, most: float) -> list[float]:
    """Up to ``most`` round values between two, and at least a pair."""
    rough = (high - low) / min(5.0, max(2.0, most))
    power = 10.0 ** np.floor(np.log10(rough))
    step = next(k * power for k in (1, 2, 5, 10) if k * power >= rough)
    levels = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
    if len(levels) < 2:
        levels = np.array([np.ceil(low / power), np.floor(high / power)]) * power
    return [float(level) for level in levels]
