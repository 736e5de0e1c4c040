"""The base of the lanes."""

from collections.abc import Callable

from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.review.axis import GUTTER, Axis
from contact_rig_rqt.theme import Theme
from contact_rig_rqt.widgets import RIGHT, Canvas, draw_text, scaled_font


class Still:
    """A picture of part of a widget, which ``draw`` paints only when it is out of date."""

    def __init__(self, widget: Canvas, draw: Callable[[QtGui.QPainter, Theme], None]) -> None:
        self._widget, self._draw = widget, draw
        self._pixmap, self._made_for = QtGui.QPixmap(), object()

    def pixmap(self, theme: Theme, size: QtCore.QSize, *state: object) -> QtGui.QPixmap:
        """It lasts until ``forget``, or until an argument changes."""
        ratio = self._widget.devicePixelRatioF()
        if self._made_for != (wanted := (theme, size, ratio, state)):
            self._pixmap, self._made_for = QtGui.QPixmap(size * ratio), wanted
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(QtGui.QColor(theme.surface))
            with QtGui.QPainter(self._pixmap) as painter:
                painter.setFont(self._widget.font())
                self._draw(painter, theme)
        return self._pixmap

    def forget(self) -> None:
        """Paint it anew when it is next wanted."""
        self._made_for = None


class Strip(Canvas):
    """A lane that paints itself, in rows that are named in the gutter."""

    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self.axis = axis
        self.setFont(scaled_font(self, 0.85))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setSizePolicy(QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Fixed)
        self._still = Still(self, self.draw_still)
        axis.view.panned.connect(self.update)
        axis.view.sought.connect(self.update)

    def still(self, theme: Theme) -> QtGui.QPixmap:
        """What ``draw_still`` paints. It lasts until ``forget_still``, a resize or a theme."""
        return self._still.pixmap(theme, self.size(), self.axis.pixels)

    def draw_still(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint what does not move with the cursor."""

    def forget_still(self) -> None:
        """Paint everything anew."""
        self._still.forget()
        self.update()

    @staticmethod
    def name_row(painter: QtGui.QPainter, theme: Theme, row: QtCore.QRectF, name: str) -> None:
        """Write a row's name in the gutter."""
        box = QtCore.QRectF(2, row.top(), GUTTER - 9, row.height())
        draw_text(painter, box, name, theme.muted, RIGHT)

    @staticmethod
    def caption(painter: QtGui.QPainter, room: QtCore.QRectF, text: str, colour: str) -> None:
        """Write a label if it fits, or if enough of it would to be of use."""
        if room.width() >= min(64, painter.fontMetrics().horizontalAdvance(text)):
            draw_text(painter, room, text, colour)

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if event:
            self.axis.press(event)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if event and event.buttons():
            self.axis.drag(event)

    def wheelEvent(self, event: QtGui.QWheelEvent | None) -> None:
        if event:
            self.axis.wheel(event)
