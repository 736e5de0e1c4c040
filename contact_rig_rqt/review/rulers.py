"""The strips that say where in the recording the view is: by time, by frame, and in the whole."""

from collections.abc import Mapping

import numpy as np

from contact_rig.units import SECOND
from contact_rig_data.browse import Band, clock_text
from contact_rig_rqt.qt import Qt, QtCore, QtGui, pg
from contact_rig_rqt.review.axis import GUTTER_PX, TimeAxis, TimelineStrip, draw_row_name
from contact_rig_rqt.review.curves import band_points
from contact_rig_rqt.review.editor import ReviewEditor
from contact_rig_rqt.review.span_rows import shade_discarded
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import CENTRE, scaled_font, text_width

# The height of the map of the whole recording.
_MINIMAP_HEIGHT_PX = 28
# On that map, the view and each episode are at least this wide, so that they can be seen.
_MIN_MAP_BOX_PX = 3.0


class TimeRuler(TimelineStrip):
    """Minutes and seconds since the recording began, with a pointer at the cursor."""

    def __init__(self, axis: TimeAxis) -> None:
        super().__init__(axis)
        self.setFixedHeight(self.fontMetrics().height() + 6)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the ticks with their times, and the pointer."""
        view = self.axis.view
        tick_times_ns, decimals = self.axis.ticks()
        tick_row = self.axis.row(self.height() - 4, 4)
        painter.setPen(QtGui.QColor(theme.muted))
        for time_ns in tick_times_ns:
            label = clock_text(time_ns - view.origin_ns, decimals)
            box = QtCore.QRectF(self.axis.x(time_ns) - 50, 0, 100, self.height() - 3)
            label_right = box.center().x() + text_width(self, label) / 2
            if label_right < self.width():
                painter.drawText(box, CENTRE, label)
            self.axis.draw_line(painter, time_ns, tick_row)
        if view.is_in_view(view.cursor_ns):
            self._draw_pointer(painter, theme)

    def _draw_pointer(self, painter: QtGui.QPainter, theme: Theme) -> None:
        x = int(self.axis.x(self.axis.view.cursor_ns)) + 0.5  # The middle of the cursor's pixel.
        bottom = self.height()
        corners = [
            QtCore.QPointF(x - 5, bottom - 6),
            QtCore.QPointF(x + 5, bottom - 6),
            QtCore.QPointF(x, bottom),
        ]
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QtGui.QColor(theme.text))
        painter.drawPolygon(QtGui.QPolygonF(corners))


class FrameRows(TimelineStrip):
    """A row for each image channel, with a tick for each frame, so that a dropped one can be seen.

    Args:
        axis: The shared axis.
        names: The image channels.
    """

    def __init__(self, axis: TimeAxis, names: list[str]) -> None:
        super().__init__(axis)
        self._names = names
        self._bands: Mapping[str, Band] = {}
        self.setFont(scaled_font(self, 0.88))
        self._row_height = self.fontMetrics().height() + 1
        self.setFixedHeight(len(names) * self._row_height + 3 if names else 0)

    def set_bands(self, bands: Mapping[str, Band]) -> None:
        """Show the frames of a new view. ``bands`` has the data in view, by channel."""
        self._bands = bands
        self.update()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint each row's name, ticks and gaps, and the cursor."""
        for index, name in enumerate(self._names):
            row = self.axis.row(1 + index * self._row_height, self._row_height)
            draw_row_name(painter, theme, row, name)
            if band := self._bands.get(name):
                self._draw_ticks(painter, theme, row, band)
                self.axis.draw_holes(painter, band.gaps.tolist(), row, theme.bad, "gap")
        self.axis.draw_cursor(painter, theme, self.axis.row(0, self.height()))

    def _draw_ticks(
        self, painter: QtGui.QPainter, theme: Theme, row: QtCore.QRectF, band: Band
    ) -> None:
        view = self.axis.view
        offsets_px = (band.time_ns - view.start_ns) / view.width_ns * self.axis.pixels
        in_view = (offsets_px >= 0) & (offsets_px <= self.axis.pixels)
        top = int(row.top()) + 3
        colour = QtGui.QColor(theme.muted)
        for offset_px in set(offsets_px[in_view].astype(int).tolist()):
            painter.fillRect(GUTTER_PX + offset_px, top, 1, self._row_height - 5, colour)


class Minimap(TimelineStrip):
    """The whole recording: its activity, its episodes, a tick for each waiting event, and the view.

    It takes only its length from the axis. Its times run between the view's limits.
    """

    def __init__(self, axis: TimeAxis, editor: ReviewEditor) -> None:
        super().__init__(axis)
        self._editor = editor
        self._activity: Band | None = None
        self.setFixedHeight(_MINIMAP_HEIGHT_PX)
        editor.labels_changed.connect(self.invalidate_backdrop)

    def set_activity(self, band: Band) -> None:
        """Draw a channel's envelope over the whole recording, as far as that has been read."""
        self._activity = band
        self.invalidate_backdrop()

    def draw_backdrop(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the episodes, the activity over them, and the waiting events along the top."""
        row = self._row()
        review = self._editor.review
        painter.setPen(QtGui.QColor(theme.grid))
        painter.drawLine(0, 0, self.width(), 0)
        draw_row_name(painter, theme, row, "whole")

        episode_colour = QtGui.QColor(theme.window)
        for episode in review.labels.episodes:
            box = self._between(episode.start_ns, episode.end_ns).intersected(row)
            painter.fillRect(box.adjusted(0, 0, -1, 0), episode_colour)
            if episode.discarded:
                shade_discarded(painter, theme, box)
        self._draw_activity(painter, theme, row.adjusted(0, 6, 0, -1))

        waiting_colour = QtGui.QColor(theme.warning)
        waiting = [item for item in review.items() if item.status == "pending"]
        for x in {int(self._x(item.event.time_ns)) for item in waiting}:
            painter.fillRect(QtCore.QRectF(x, row.top(), 2, 4).intersected(row), waiting_colour)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the backdrop, a frame around the stretch in view, and the cursor."""
        view = self.axis.view
        row = self._row()
        self.paste_backdrop(painter, theme)
        painter.setPen(QtGui.QColor(theme.accent))
        painter.setBrush(tint(theme.accent, 0.18))
        painter.drawRect(self._between(view.start_ns, view.end_ns).adjusted(0, -1, 0, 0))
        cursor = QtCore.QRectF(int(self._x(view.cursor_ns)), row.top(), 1, row.height())
        painter.fillRect(cursor, QtGui.QColor(theme.text))

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Centre the view and the cursor on the time that was clicked."""
        self._seek_to_mouse(event)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Keep the view and the cursor under the mouse while it is dragged."""
        self._seek_to_mouse(event)

    def _seek_to_mouse(self, event: QtGui.QMouseEvent | None) -> None:
        if event and event.buttons():
            view = self.axis.view
            share = (event.x() - GUTTER_PX) / self.axis.pixels
            view.seek(view.limits[0] + round(share * view.max_width_ns), always=True)

    def _row(self) -> QtCore.QRectF:
        return self.axis.row(3, self.height() - 6)

    def _x(self, time_ns: int) -> float:
        view = self.axis.view
        return GUTTER_PX + (time_ns - view.limits[0]) / view.max_width_ns * self.axis.pixels

    def _between(self, start_ns: int, end_ns: int) -> QtCore.QRectF:
        left = self._x(start_ns)
        row = self._row()
        width = max(_MIN_MAP_BOX_PX, self._x(end_ns) - left)
        return QtCore.QRectF(left, row.top(), width, row.height())

    def _draw_activity(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        """Draw the envelope of the column that varies most, scaled to fill the box."""
        band = self._activity
        if band is None or not np.isfinite(band.low).any():
            return
        view = self.axis.view
        ranges = np.fmax.reduce(band.high) - np.fmin.reduce(band.low)
        column = int(np.nanargmax(ranges))
        seconds, values, joins = band_points(band, column, view.limits[0])
        x = GUTTER_PX + seconds * SECOND / view.max_width_ns * self.axis.pixels
        y = box.bottom() - box.height() * (values - values.min()) / (ranges[column] or 1)
        painter.setPen(QtGui.QColor(theme.muted))
        painter.drawPath(pg.arrayToQPath(x, y, connect=joins))
