"""Turns a camera, gel or depth image into a ``QImage``, and shows it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ContactRigError
from contact_rig.messages.picture import Picture
from contact_rig_rqt.qt import QtCore, QtGui, QtWidgets
from contact_rig_rqt.theme import Theme
from contact_rig_rqt.widgets import Canvas, fit_box

# The grey level, of 255, that the lowest depth gets. Black is kept for pixels that have no depth.
_DARKEST_GREY = 40


class DisplayImage(NamedTuple):
    """An image that is ready to be shown, or else None and the reason why it cannot be."""

    image: QtGui.QImage | None = None
    problem: str = ""


def decode_for_display(picture: Picture) -> DisplayImage:
    """Decode an image message. This may be called from any thread."""
    try:
        return DisplayImage(to_image(picture.pixels()))
    except ContactRigError as error:
        return DisplayImage(None, str(error))


def to_image(pixels: NDArray[Any]) -> QtGui.QImage:
    """Convert pixels to an image that owns its memory.

    Args:
        pixels: (height, width, 3) RGB, or (height, width) grey. Values that are not 8-bit, such
            as depth, are stretched over their own range, and zero and NaN are drawn black.
    """
    if pixels.ndim == 3 and pixels.shape[2] < 3:
        pixels = pixels[..., 0]
    if pixels.dtype != np.uint8:
        pixels = _stretch_to_8_bits(pixels)
    pixels = np.ascontiguousarray(pixels)
    height, width = pixels.shape[:2]
    formats = QtGui.QImage.Format
    pixel_format = formats.Format_RGB888 if pixels.ndim == 3 else formats.Format_Grayscale8
    borrowed = QtGui.QImage(pixels.tobytes(), width, height, pixels.strides[0], pixel_format)
    return borrowed.convertToFormat(formats.Format_RGB32)


def _stretch_to_8_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    has_depth = np.isfinite(pixels) & (pixels != 0)
    grey = np.zeros(pixels.shape, np.uint8)
    if has_depth.any():
        depths = pixels[has_depth].astype(np.float32)
        spread = np.ptp(depths) or 1.0
        grey[has_depth] = _DARKEST_GREY + (255 - _DARKEST_GREY) * (depths - depths.min()) / spread
    return grey


class ImageView(Canvas):
    """Shows one image as large as fits, in its own proportions.

    Attributes:
        image: The image that is shown, or None.
    """

    def __init__(self, parent: QtWidgets.QWidget | None = None) -> None:
        super().__init__(parent)
        self.image: QtGui.QImage | None = None
        self.setMinimumSize(64, 48)

    def set_image(self, image: QtGui.QImage | None, notice: str = "") -> None:
        """Show an image, or none, with a notice across it if one is given."""
        self.image = image
        self.notice = notice
        self.update()

    def set_picture(self, picture: Picture) -> None:
        """Decode and show an image message. If it cannot be decoded, show the reason instead."""
        image, problem = decode_for_display(picture)
        self.set_image(image, problem)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the image, centred and smoothly scaled."""
        if self.image is not None and not self.image.isNull():
            box = fit_box(self.image.width(), self.image.height(), QtCore.QRectF(self.rect()))
            painter.setRenderHint(QtGui.QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(box, self.image)
