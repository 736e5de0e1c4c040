"""The map of the whole recording."""

import numpy as np

from contact_rig.units import SECOND
from contact_rig_data.browse import Band
from contact_rig_rqt.qt import QtCore, QtGui, pg
from contact_rig_rqt.review.axis import GUTTER, Axis
from contact_rig_rqt.review.curves import points_of
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.span_rows import shade_discarded
from contact_rig_rqt.review.strip import Strip
from contact_rig_rqt.theme import Theme, tint


class Minimap(Strip):
    """The whole recording: activity, episodes, a tick for each waiting event, and the view."""

    def __init__(self, axis: Axis, editor: Editor) -> None:
        super().__init__(axis)
        self._editor = editor
        self._band: Band | None = None
        self.setFixedHeight(28)
        editor.relabelled.connect(self.forget_still)

    def set_band(self, band: Band) -> None:
        """Draw this channel's activity."""
        self._band = band
        self.forget_still()

    def _x(self, time_ns: int) -> float:
        first_ns, last_ns = self.axis.view.limits
        return GUTTER + (time_ns - first_ns) / (last_ns - first_ns) * self.axis.pixels

    def _between(self, start_ns: int, end_ns: int, row: QtCore.QRectF) -> QtCore.QRectF:
        left = self._x(start_ns)
        return QtCore.QRectF(left, row.top(), max(3.0, self._x(end_ns) - left), row.height())

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        view, row = self.axis.view, self.axis.box(3, self.height() - 6)
        painter.drawPixmap(0, 0, self.still(theme))
        painter.setPen(QtGui.QColor(theme.accent))
        painter.setBrush(tint(theme.accent, 0.18))
        painter.drawRect(self._between(view.start_ns, view.end_ns, row).adjusted(0, -1, 0, 0))
        cursor = QtCore.QRectF(int(self._x(view.cursor_ns)), row.top(), 1, row.height())
        painter.fillRect(cursor, QtGui.QColor(theme.text))

    def draw_still(self, painter: QtGui.QPainter, theme: Theme) -> None:
        row, review = self.axis.box(3, self.height() - 6), self._editor.review
        painter.setPen(QtGui.QColor(theme.grid))
        painter.drawLine(0, 0, self.width(), 0)
        self.name_row(painter, theme, row, "whole")
        shade, warning = QtGui.QColor(theme.window), QtGui.QColor(theme.warning)
        for episode in review.labels.episodes:
            box = self._between(episode.start_ns, episode.end_ns, row) & row
            painter.fillRect(box.adjusted(0, 0, -1, 0), shade)
            if episode.discarded:
                shade_discarded(painter, theme, box)
        self._draw_activity(painter, theme, row.adjusted(0, 6, 0, -1))
        for x in {int(self._x(i.event.time_ns)) for i in review.items() if i.status == "pending"}:
            painter.fillRect(QtCore.QRectF(x, row.top(), 2, 4) & row, warning)

    def _draw_activity(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        """The envelope of the column that varies most."""
        if self._band is None or not np.isfinite(self._band.low).any():
            return
        ranges = np.fmax.reduce(self._band.high) - np.fmin.reduce(self._band.low)
        column = int(np.nanargmax(ranges))
        seconds, values, joins = points_of(self._band, column, self.axis.view.limits[0])
        first_ns, last_ns = self.axis.view.limits
        x = GUTTER + seconds * SECOND / (last_ns - first_ns) * self.axis.pixels
        y = box.bottom() - box.height() * (values - values.min()) / (ranges[column] or 1)
        painter.setPen(QtGui.QColor(theme.muted))
        painter.drawPath(pg.arrayToQPath(x, y, connect=joins))

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if event and event.buttons():
            first_ns, last_ns = self.axis.view.limits
            share = (event.x() - GUTTER) / self.axis.pixels
            self.axis.view.seek(first_ns + round(share * (last_ns - first_ns)), always=True)

    mouseMoveEvent = mousePressEvent
