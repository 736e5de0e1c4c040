"""A hand's skeleton, and keypoints over a camera's image."""

from collections.abc import Sequence

import numpy as np

from contact_rig.samples import Floats
from contact_rig_data.browse.stage import Skeleton
from contact_rig_data.hands.skeleton import BONES
from contact_rig_rqt.image_view import ImageView
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import fit_box, scaled_font

_HAND_COLOURS = (2, 1)


def draw_label(painter: QtGui.QPainter, theme: Theme, at: Floats, text: str, colour: str) -> None:
    """A name, centred on a point."""
    box = QtCore.QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-3, 0, 3, 0)
    box.moveCenter(QtCore.QPointF(*at[:2]))
    painter.fillRect(box, tint(theme.surface, 0.75))
    painter.setPen(QtGui.QColor(colour))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def draw_hand(
    painter: QtGui.QPainter, theme: Theme, hand: Skeleton, at: Floats, index: int
) -> None:
    """A skeleton at (21, 2) pixels. An occluded point is hollow, and its bones are dashed."""
    colour, known = (
        theme.curve(_HAND_COLOURS[index % 2]),
        np.asarray((np.abs(at) < 1e5).all(axis=1)),
    )
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    for bone in map(list, BONES):
        style = Qt.PenStyle.DotLine if hand.occluded[bone].any() else Qt.PenStyle.SolidLine
        painter.setPen(QtGui.QPen(QtGui.QColor(colour), 2, style))
        if known[bone].all():
            painter.drawLine(QtCore.QLineF(*at[bone].ravel()))
    painter.setPen(QtGui.QPen(QtGui.QColor(colour), 1.2))
    for point, occluded in zip(at[known], hand.occluded[known], strict=True):
        painter.setBrush(QtGui.QColor(theme.surface if occluded else colour))
        painter.drawEllipse(QtCore.QPointF(*point), 2.5 + occluded, 2.5 + occluded)
    if known.any():
        above = np.array([at[known, 0].mean(), max(7, at[known, 1].min() - 12)])
        draw_label(painter, theme, above, hand.name, colour)


class HandsOnImage(ImageView):
    """An image with keypoints in its pixels. Without an image, the keypoints fill the view."""

    hands: Sequence[Skeleton] = ()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        super().draw(painter, theme)
        painter.setFont(scaled_font(self, 0.8))
        for index, hand in enumerate(self.hands):
            corner, size = np.nanmin(hand.points, axis=0), np.nanmax(hand.points, axis=0) + 1
            corner, size = corner - 0.15 * (size - corner), 1.3 * (size - corner)
            if self.image is not None:
                corner, size = np.zeros(2), np.array([self.image.width(), self.image.height()])
            box = fit_box(size[0], size[1], QtCore.QRectF(self.rect()))
            at = (hand.points - corner) * box.width() / size[0] + (box.left(), box.top())
            draw_hand(painter, theme, hand, at, index)
