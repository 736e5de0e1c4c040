"""The time ruler, and the cameras' frames."""

from collections.abc import Mapping

from contact_rig_data.browse import Band, clock_text
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.review.axis import GUTTER, Axis
from contact_rig_rqt.review.strip import Strip
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import CENTRE, scaled_font


class Ruler(Strip):
    """Minutes and seconds since the recording began."""

    def __init__(self, axis: Axis) -> None:
        super().__init__(axis)
        self.setFixedHeight(self.fontMetrics().height() + 6)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        (ticks, decimals), view, bottom = self.axis.ticks(), self.axis.view, self.height()
        painter.setPen(QtGui.QColor(theme.muted))
        for time_ns in ticks:
            box = QtCore.QRectF(self.axis.x(time_ns) - 50, 0, 100, bottom - 3)
            text = clock_text(time_ns - view.origin_ns, decimals)
            if box.center().x() + self.fontMetrics().horizontalAdvance(text) / 2 < self.width():
                painter.drawText(box, CENTRE, text)
            self.axis.draw_line(painter, time_ns, self.axis.box(bottom - 4, 4))
        if view.start_ns <= view.cursor_ns <= view.end_ns:
            x = int(self.axis.x(view.cursor_ns)) + 0.5
            corners = ((x - 5, bottom - 6), (x + 5, bottom - 6), (x, bottom))
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QtGui.QColor(theme.text))
            painter.drawPolygon(QtGui.QPolygonF([QtCore.QPointF(*corner) for corner in corners]))


class FrameRows(Strip):
    """A tick for each frame of each image channel, so that a dropped one can be seen."""

    def __init__(self, axis: Axis, names: list[str]) -> None:
        super().__init__(axis)
        self._names = names
        self.bands: Mapping[str, Band] = {}
        self.setFont(scaled_font(self, 0.88))
        self._row_height = self.fontMetrics().height() + 1
        self.setFixedHeight(len(names) * self._row_height + 3 * bool(names))

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        view = self.axis.view
        for i, name in enumerate(self._names):
            row = self.axis.box(1 + i * self._row_height, self._row_height)
            self.name_row(painter, theme, row, name)
            if band := self.bands.get(name):
                x = (band.time_ns - view.start_ns) / view.width_ns * self.axis.pixels
                top, high, colour = int(row.top()) + 3, self._row_height - 5, tint(theme.muted, 1)
                for left in set(x[(x >= 0) & (x <= self.axis.pixels)].astype(int).tolist()):
                    painter.fillRect(GUTTER + left, top, 1, high, colour)
                self.axis.draw_holes(painter, band.gaps.tolist(), row, theme.bad, "gap")
        self.axis.draw_cursor(painter, theme, self.axis.box(0, self.height()))
