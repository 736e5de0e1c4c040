"""The time axis that all the timeline's strips share, and the base of those strips.

Every strip is as wide as the timeline. At its left is a gutter for names and scales, and the rest
is the axis. Most of a strip changes only when the view moves, so it is kept as a picture, and only
the cursor is painted for each frame of playback.
"""

from collections.abc import Callable, Iterable

from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.review.navigation import Viewport
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import RIGHT, Canvas, draw_text, scaled_font, text_width

GUTTER_PX = 84
"""The width at the left of the axis."""

# The width at the right of the axis, which has room for a scroll bar.
_RIGHT_MARGIN_PX = 14
# The least distance between ticks, which leaves room for their labels.
_TICK_SPACING_PX = 90
# A time far out of view is put no further away than this, which is still off any screen.
_FAR_PX = 1e5
# A hole in the data that is narrower than this would show no hatching, so it gets a cross.
_MIN_HATCHED_PX = 6
# Half the width of that cross. A cross is left out if it is nearer than this to the one before.
_CROSS_ARM_PX = 3
# A caption that does not fit is still written, cut short, if it has this much room.
_MIN_CAPTION_PX = 64

# Qt reports the wheel's turn in eighths of a degree, and a notch is 15 degrees.
_WHEEL_UNITS_PER_NOTCH = 120
# Each notch of the wheel multiplies the view's width by this. It was chosen by judgement.
_ZOOM_PER_NOTCH = 0.75
# This many notches pan the view by its own width. It was chosen by judgement.
_NOTCHES_PER_VIEW = 8


class TimeAxis(QtCore.QObject):
    """Maps time to pixels in the same way for every strip, and moves the view with the mouse.

    A click or a drag seeks. The wheel zooms. Shift with the wheel pans, and so does a drag with
    the right or the middle button.

    Attributes:
        view: The stretch of time that the axis spans, and the cursor.
        pixels: The length of the axis.
    """

    def __init__(self, view: Viewport) -> None:
        super().__init__()
        self.view = view
        self.pixels = 1000  # Until ``fit_to_width`` is called.
        # During a pan: the mouse's x and the view's start when it began.
        self._pan_origin: tuple[float, int] | None = None

    def fit_to_width(self, strip_width: int) -> None:
        """Set the length of the axis for strips of this width."""
        self.pixels = max(1, strip_width - GUTTER_PX - _RIGHT_MARGIN_PX)

    def x(self, time_ns: int) -> float:
        """Return where a time lies in a strip. It may be outside the axis."""
        offset_px = (time_ns - self.view.start_ns) / self.view.width_ns * self.pixels
        return GUTTER_PX + min(_FAR_PX, max(-_FAR_PX, offset_px))

    def time_at(self, x: float) -> int:
        """Return the time at a place in a strip, or at the nearer end of the axis."""
        share = min(1.0, max(0.0, (x - GUTTER_PX) / self.pixels))
        return self.view.start_ns + round(share * self.view.width_ns)

    def row(self, top: float, height: float) -> QtCore.QRectF:
        """Return a box that spans the whole axis."""
        return QtCore.QRectF(GUTTER_PX, top, self.pixels, height)

    def between(self, start_ns: int, end_ns: int, row: QtCore.QRectF) -> QtCore.QRectF:
        """Return the part of a row between two times. However brief, it is two pixels wide."""
        left = self.x(start_ns)
        width = max(2.0, self.x(end_ns) - left)
        return QtCore.QRectF(left, row.top(), width, row.height()).intersected(row)

    def ticks(self) -> tuple[list[int], int]:
        """Return the round times in view, and how many decimals of a second tell them apart."""
        return self.view.ticks(self.pixels // _TICK_SPACING_PX)

    def draw_line(self, painter: QtGui.QPainter, time_ns: int, box: QtCore.QRectF) -> None:
        """Draw a vertical line across a box with the painter's pen, if the time is in view."""
        if self.view.is_in_view(time_ns):
            x = int(self.x(time_ns))
            painter.drawLine(x, int(box.top()), x, int(box.bottom()))

    def draw_grid(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        """Draw a faint line across a box at each tick."""
        painter.setPen(grid_colour(theme))
        tick_times_ns, _ = self.ticks()
        for time_ns in tick_times_ns:
            self.draw_line(painter, time_ns, box)

    def draw_cursor(self, painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF) -> None:
        """Draw the cursor's line across a box."""
        painter.setPen(QtGui.QColor(theme.text))
        self.draw_line(painter, self.view.cursor_ns, box)

    def draw_holes(
        self,
        painter: QtGui.QPainter,
        holes: Iterable[list[int]],
        box: QtCore.QRectF,
        colour: str,
        label: str,
    ) -> None:
        """Hatch the stretches that have no data. A narrow one gets a cross instead.

        Args:
            painter: The painter.
            holes: The start and the end of each stretch, in order of time.
            box: The row to draw in.
            colour: The colour of the hatching and of the label.
            label: Written in each hole that has room for it.
        """
        hatching = QtGui.QBrush(tint(colour, 0.5), Qt.BrushStyle.BDiagPattern)
        previous_right = -_FAR_PX
        for start_ns, end_ns in holes:
            hole = self.between(start_ns, end_ns, box)
            is_narrow = hole.width() < _MIN_HATCHED_PX
            if hole.isEmpty() or (is_narrow and abs(hole.right() - previous_right) < _CROSS_ARM_PX):
                continue
            previous_right = hole.right()
            painter.fillRect(hole, tint(colour, 0.1))
            if is_narrow:
                _draw_cross(painter, hole.center().x(), hole.top() + 4, colour)
                continue
            painter.fillRect(hole, hatching)
            if hole.width() > text_width(painter, label) + 8:
                painter.setPen(QtGui.QColor(colour))
                painter.drawText(hole, Qt.AlignmentFlag.AlignCenter, label)

    def press(self, event: QtGui.QMouseEvent) -> None:
        """Begin a seek with the left button, or a pan with any other."""
        is_seek = event.button() == Qt.MouseButton.LeftButton
        self._pan_origin = None if is_seek else (event.x(), self.view.start_ns)
        self.drag(event)

    def drag(self, event: QtGui.QMouseEvent) -> None:
        """Go on with the seek or the pan that ``press`` began."""
        if self._pan_origin is None:
            self.view.seek(self.time_at(event.x()))
        else:
            origin_x, origin_start_ns = self._pan_origin
            moved_ns = round((event.x() - origin_x) / self.pixels * self.view.width_ns)
            self.view.show(origin_start_ns - moved_ns, self.view.width_ns)

    def wheel(self, event: QtGui.QWheelEvent) -> None:
        """Zoom about the mouse, or pan. Over the gutter the event is left to scroll the lanes."""
        x = event.position().x()
        if x < GUTTER_PX:
            event.ignore()
            return
        event.accept()
        sideways_notches = event.angleDelta().x() / _WHEEL_UNITS_PER_NOTCH
        upward_notches = event.angleDelta().y() / _WHEEL_UNITS_PER_NOTCH
        has_shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        view = self.view
        if has_shift or abs(sideways_notches) > abs(upward_notches):
            notches = sideways_notches + upward_notches
            moved_ns = round(notches * view.width_ns / _NOTCHES_PER_VIEW)
            view.show(view.start_ns - moved_ns, view.width_ns)
        else:
            view.zoom(_ZOOM_PER_NOTCH**upward_notches, self.time_at(x))


class CachedPicture:
    """A picture of part of a widget, which is painted again only when it is out of date.

    Args:
        widget: The widget whose font and pixel ratio the picture takes.
        draw: Paints the picture, on the theme's surface colour.
    """

    def __init__(self, widget: Canvas, draw: Callable[[QtGui.QPainter, Theme], None]) -> None:
        self._widget = widget
        self._draw = draw
        self._pixmap = QtGui.QPixmap()
        self._painted_for: tuple[object, ...] | None = None

    def pixmap(self, theme: Theme, size: QtCore.QSize, *state: object) -> QtGui.QPixmap:
        """Return the picture. It is painted again after ``invalidate``, or for other arguments.

        ``state`` is anything else that the picture depends on.
        """
        ratio = self._widget.devicePixelRatioF()
        wanted = (theme, size, ratio, state)
        if wanted != self._painted_for:
            self._painted_for = wanted
            self._pixmap = QtGui.QPixmap(size * ratio)
            self._pixmap.setDevicePixelRatio(ratio)
            self._pixmap.fill(QtGui.QColor(theme.surface))
            with QtGui.QPainter(self._pixmap) as painter:
                painter.setFont(self._widget.font())
                self._draw(painter, theme)
        return self._pixmap

    def invalidate(self) -> None:
        """Have the picture painted again when it is next wanted."""
        self._painted_for = None


class TimelineStrip(Canvas):
    """The base of the widgets that lie along the time axis. It hands the mouse to the axis.

    A subclass may paint all that does not move with the cursor in ``draw_backdrop``. Its ``draw``
    then starts with ``paste_backdrop``, and adds the rest.

    Attributes:
        axis: The shared axis.
    """

    def __init__(self, axis: TimeAxis) -> None:
        super().__init__()
        self.axis = axis
        self._backdrop = CachedPicture(self, self.draw_backdrop)
        self.setFont(scaled_font(self, 0.85))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)  # A right drag pans.
        self.setSizePolicy(QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Fixed)
        axis.view.panned.connect(self.update)
        axis.view.sought.connect(self.update)

    def draw_backdrop(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint what does not move with the cursor."""

    def paste_backdrop(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the kept backdrop. It is drawn anew if the size or the theme has changed."""
        painter.drawPixmap(0, 0, self._backdrop.pixmap(theme, self.size(), self.axis.pixels))

    def invalidate_backdrop(self) -> None:
        """Repaint the strip with a new backdrop, because what that shows has changed."""
        self._backdrop.invalidate()
        self.update()

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Begin a seek or a pan."""
        if event:
            self.axis.press(event)

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Go on with a seek or a pan."""
        if event and event.buttons():
            self.axis.drag(event)

    def wheelEvent(self, event: QtGui.QWheelEvent | None) -> None:
        """Zoom or pan."""
        if event:
            self.axis.wheel(event)


def grid_colour(theme: Theme) -> QtGui.QColor:
    """Return the colour of the faint lines behind a strip's content."""
    return tint(theme.grid, 0.55)


def draw_row_name(painter: QtGui.QPainter, theme: Theme, row: QtCore.QRectF, name: str) -> None:
    """Write a row's name in the gutter beside it."""
    box = QtCore.QRectF(2, row.top(), GUTTER_PX - 9, row.height())
    draw_text(painter, box, name, theme.muted, RIGHT)


def draw_caption(painter: QtGui.QPainter, room: QtCore.QRectF, text: str, colour: str) -> None:
    """Write a caption if it fits, or if enough of it fits to be of use."""
    if room.width() >= min(_MIN_CAPTION_PX, text_width(painter, text)):
        draw_text(painter, room, text, colour)


def _draw_cross(painter: QtGui.QPainter, x: float, y: float, colour: str) -> None:
    arm = _CROSS_ARM_PX
    painter.setPen(QtGui.QColor(colour))
    painter.drawLines(
        QtCore.QLineF(x - arm, y + arm, x + arm, y - arm),
        QtCore.QLineF(x - arm, y - arm, x + arm, y + arm),
    )
