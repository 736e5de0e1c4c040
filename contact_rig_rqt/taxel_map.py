"""Shows a taxel array as a heat map of normal force, with an arrow for each taxel's shear."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats, Samples
from contact_rig_rqt.image_view import to_image
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.theme import Theme
from contact_rig_rqt.widgets import LEFT, RIGHT, Canvas, draw_text, fit_box, scaled_font, text_width

# The RGB stops from no force to full scale on a dark surface. They get steadily lighter.
_DARK_RAMP = [(42, 48, 60), (92, 44, 122), (190, 62, 96), (246, 140, 50), (252, 232, 130)]
# The same on a light surface, where they get steadily darker.
_LIGHT_RAMP = [(236, 239, 243), (253, 214, 130), (246, 140, 60), (200, 56, 80), (96, 24, 104)]
# Cells narrower than this get no lines between them, since the lines would hide the colours.
_MIN_RULED_CELL_PX = 8
# The longest that the colour scale gets, with its two labels.
_MAX_SCALE_PX = 140
# The most arrows along each side of the map. A finer array shows that of every n-th taxel.
_MAX_ARROWS = 12
# An arrow up to this long is left out, since it would show no direction.
_MIN_ARROW_PX = 3
# The length of an arrow's head.
_HEAD_PX = 6
# On a short arrow the head takes at most this share of the length.
_MAX_HEAD_SHARE = 0.45


class TaxelMap(Canvas):
    """One sample of a taxel array, with its colour scale beneath.

    Row 0 is at the top. Shear x points right, and shear y down. A taxel that is NaN is crossed
    out. All values are in the sensor's own unit.

    Attributes:
        normal: (rows, columns) normal forces, or None if nothing is shown.
        shear: (rows, columns, 2) shear in x and y, or None if there is none.
        full_scale: The normal force that gets the hottest colour.
        shear_scale: The shear whose arrow is one cell long. 0 means half of ``full_scale``.
    """

    def __init__(self, parent: QtWidgets.QWidget | None = None) -> None:
        super().__init__(parent)
        self.normal: Floats | None = None
        self.shear: Floats | None = None
        self.full_scale = 1.0
        self.shear_scale = 0.0
        self.setMinimumSize(64, 64)

    def set_taxels(self, normal: Floats | None, shear: Floats | None, full_scale: float) -> None:
        """Show new values. A ``full_scale`` that is not positive and finite is taken as 1."""
        self.normal = normal
        self.shear = shear
        self.full_scale = full_scale if 0 < full_scale < math.inf else 1.0
        self.update()

    def set_sample(self, samples: Samples, row: int, full_scale: float) -> None:
        """Show one row of a tactile channel's samples. Taxels with no grid lie in one line."""
        taxel_count = sum(name.startswith("normal.") for name in samples.columns)
        if not taxel_count:
            self.set_taxels(None, None, full_scale)
            return
        grid = samples.grid or (1, taxel_count)
        planes = samples.values[row].reshape(-1, *grid)  # Normal, then shear x and y if any.
        shear = planes[1:].transpose(1, 2, 0) if len(planes) == 3 else None
        self.set_taxels(planes[0], shear, full_scale)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the heat map, the colour scale and the arrows."""
        if self.normal is None:
            return
        painter.setFont(scaled_font(self, 0.8))
        line_height = painter.fontMetrics().height()
        rows, columns = self.normal.shape
        room = QtCore.QRectF(self.rect()).adjusted(4, 2, -4, -line_height - 4)
        box = fit_box(columns, rows, room)
        cell_px = box.width() / columns
        painter.drawImage(box, _heat_image(self.normal / self.full_scale, theme))
        _draw_cells(painter, theme, box, cell_px, self.normal)
        scale_room = QtCore.QRectF(4, box.bottom() + 2, self.width() - 8, line_height)
        _draw_scale(painter, theme, scale_room, self.full_scale)
        if self.shear is not None:
            shear_scale = self.shear_scale or self.full_scale / 2
            _draw_arrows(painter, theme, _arrow_lines(box, cell_px, self.shear, shear_scale))


@cache
def _ramp_colours(dark: bool) -> NDArray[np.uint8]:
    """Return the (1, 256, 3) RGB colours from no force to full scale."""
    stops = np.array(_DARK_RAMP if dark else _LIGHT_RAMP)
    places = np.linspace(0, 255, len(stops))
    planes = [np.interp(range(256), places, plane) for plane in stops.T]
    return np.dstack(planes).astype(np.uint8)


@cache
def _ramp_image(dark: bool) -> QtGui.QImage:
    return to_image(_ramp_colours(dark))


def _heat_image(shares: Floats, theme: Theme) -> QtGui.QImage:
    """Colour (rows, columns) shares of full scale, one pixel for each. NaN counts as 0."""
    levels = (255 * np.fmin(np.fmax(shares, 0), 1)).astype(np.intp)
    return to_image(_ramp_colours(theme.dark)[0, levels])


def _draw_cells(
    painter: QtGui.QPainter, theme: Theme, box: QtCore.QRectF, cell_px: float, normal: Floats
) -> None:
    """Rule the lines between the cells, and cross out the cells that have no value."""
    left = box.left()
    top = box.top()
    rows, columns = normal.shape
    if cell_px >= _MIN_RULED_CELL_PX:
        painter.setPen(QtGui.QColor(theme.surface))
        for y in top + cell_px * np.arange(1, rows):
            painter.drawLine(QtCore.QLineF(left, y, box.right(), y))
        for x in left + cell_px * np.arange(1, columns):
            painter.drawLine(QtCore.QLineF(x, top, x, box.bottom()))
    crosses = QtGui.QBrush(QtGui.QColor(theme.muted), Qt.BrushStyle.DiagCrossPattern)
    for row, column in np.argwhere(~np.isfinite(normal)).tolist():
        cell = QtCore.QRectF(left + column * cell_px, top + row * cell_px, cell_px, cell_px)
        painter.fillRect(cell, crosses)


def _draw_scale(
    painter: QtGui.QPainter, theme: Theme, room: QtCore.QRectF, full_scale: float
) -> None:
    """Draw the colour ramp between the labels of its two ends."""
    high_label = f"{full_scale:.3g}"
    box = fit_box(min(room.width(), _MAX_SCALE_PX), room.height(), room)
    draw_text(painter, box, "0", theme.muted, LEFT)
    draw_text(painter, box, high_label, theme.muted, RIGHT)
    left_inset = text_width(painter, "0") + 4
    right_inset = text_width(painter, high_label) + 4
    top_inset = box.height() * 0.3
    ramp_box = box.adjusted(left_inset, top_inset, -right_inset, -top_inset)
    painter.drawImage(ramp_box, _ramp_image(theme.dark))


def _arrow_lines(
    box: QtCore.QRectF, cell_px: float, shear: Floats, shear_scale: float
) -> list[QtCore.QLineF]:
    """Return three lines for each arrow: its shaft and the two barbs of its head.

    Points and vectors are complex numbers, x + iy, so that a multiplication turns a barb. No
    arrow is longer than the distance to the next.
    """
    stride = math.ceil(max(shear.shape[:2]) / _MAX_ARROWS)
    shown = np.where(np.isfinite(shear), shear, 0)[::stride, ::stride]
    vectors = (shown[..., 0] + 1j * shown[..., 1]) / shear_scale
    long_enough = np.abs(vectors) * cell_px * stride > _MIN_ARROW_PX
    corner = complex(box.left(), box.top())
    lines = []
    for row, column in np.argwhere(long_enough).tolist():
        vector = complex(vectors[row, column])
        vector *= cell_px * stride / max(1.0, abs(vector))
        tail = corner + cell_px * (stride * (column + 1j * row) + 0.5 + 0.5j)
        tip = tail + vector
        head = vector * min(_MAX_HEAD_SHARE, _HEAD_PX / abs(vector))
        for end in (tail, tip - head * (1 + 0.6j), tip - head * (1 - 0.6j)):
            lines.append(QtCore.QLineF(tip.real, tip.imag, end.real, end.imag))
    return lines


def _draw_arrows(painter: QtGui.QPainter, theme: Theme, lines: list[QtCore.QLineF]) -> None:
    """Stroke the lines three times, each a little shifted from the one before."""
    if not lines:
        return
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    # Hairlines are far cheaper than wide lines. The first copy, in the surface's colour, keeps an
    # arrow visible on the hottest cells.
    for colour, shift_px in ((theme.surface, 1.0), (theme.text, -1.0), (theme.text, -0.4)):
        painter.setPen(QtGui.QPen(QtGui.QColor(colour), 0))
        painter.translate(shift_px, shift_px)
        painter.drawLines(*lines)
