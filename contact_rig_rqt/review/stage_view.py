"""Hands and objects in space, with the contacts and the zones on each object."""

from typing import Any

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_data.browse.stage import Body, Tableau
from contact_rig_data.hands.frames import moved
from contact_rig_data.hands.skeleton import unit
from contact_rig_rqt.qt import Qt, QtCore, QtGui, pg
from contact_rig_rqt.review.hand_view import draw_hand, draw_label
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import Canvas, draw_text, scaled_font

_MOST_FACES, _MOST_POINTS = 2500, 3000
_AXIS_M = 0.04


def _polygon(points: Floats) -> QtGui.QPolygonF:
    polygon: QtGui.QPolygonF = pg.functions.arrayToQPolygonF(points[:, 0], points[:, 1])
    return polygon


class StageView(Canvas):
    """A parallel projection with z up, which follows its content. Dragging turns it."""

    def __init__(self) -> None:
        super().__init__()
        self.tableau = Tableau()
        self._turn, self._held = np.array([0.6, 0.4]), QtCore.QPoint()
        self._radius_m = _AXIS_M
        self.setMinimumSize(64, 64)
        self.setCursor(Qt.CursorShape.OpenHandCursor)

    def lines(self) -> list[str]:
        """The text beneath: each object's contacts by zone, occlusions, and what is missing."""
        lines = [
            f"■ {name}: {len(body.touched)} touched"
            + "".join(f", {zone} {count}" for zone, count in body.zone_counts().items())
            for name, body in self.tableau.bodies.items()
            if body.touched is not None
        ]
        hidden = sum(int(hand.occluded.sum()) for hand in self.tableau.hands)
        return [*lines, *[f"○ {hidden} occluded"] * bool(hidden), *self.tableau.notes]

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        painter.setFont(scaled_font(self, 0.8))
        hands, line = self.tableau.hands, painter.fontMetrics().height()
        bodies = [
            (body, np.eye(4) if body.placing is None else body.placing)
            for body in self.tableau.bodies.values()
            if body.placing is not None or (body.shape and not hands)
        ]
        parts = [hand.points for hand in hands]
        parts += [
            moved(at, b.shape.vertices if b.shape else np.eye(4, 3) * _AXIS_M) for b, at in bodies
        ]
        if parts:
            camera = self._camera(np.vstack(parts))
            for body, placing in bodies:
                self._draw_body(painter, theme, body, camera @ placing)
            for index, hand in enumerate(hands):
                draw_hand(painter, theme, hand, moved(camera, hand.points)[:, :2], index)
        for row, text in enumerate(reversed(self.lines()), 1):
            draw_text(
                painter,
                QtCore.QRectF(2, self.height() - row * line, self.width() - 4, line),
                text,
                theme.muted,
            )

    def _camera(self, points: Floats) -> Floats:
        """4 x 4, from metres to pixels right, down and away. The scale seldom changes."""
        (sa, se), (ca, ce) = np.sin(self._turn), np.cos(self._turn)
        turn = np.array([[ca, -sa, 0], [-se * sa, -se * ca, -ce], [ce * sa, ce * ca, -se]])
        low, high = (extreme(points @ turn.T, axis=0) for extreme in (np.nanmin, np.nanmax))
        room = np.array([self.width() - 24, max(20, self.height() - 64)])
        radius_m = max(_AXIS_M, float(((high - low)[:2] * room.min() / room).max()) / 2)
        self._radius_m = min(max(self._radius_m, radius_m), 1.3 * radius_m)
        scale, camera = room.min() / (2 * self._radius_m), np.eye(4)
        camera[:3, :3] = scale * turn
        camera[:3, 3] = (self.width() / 2, room[1] / 2 + 17, 0) - scale * (low + high) / 2
        return camera

    def _draw_body(self, painter: QtGui.QPainter, theme: Theme, body: Body, camera: Floats) -> None:
        if body.shape:
            at, zones = moved(camera, body.shape.vertices), body.shape.zones
            colours = np.full(len(at), theme.muted)
            for index, members in enumerate(zones.values()):
                colours[members] = theme.curve((4, 3, 6, 5)[index % 4])
            self._draw_surface(painter, theme, at, body.shape.faces, colours)
            painter.setPen(QtGui.QPen(QtGui.QColor(theme.bad), 3.5))
            painter.drawPoints(_polygon(at[sorted(body.touched or ())]))
            for name, members in zones.items():
                below = at[members, 0].mean(), at[members, 1].max() + 7  # Hands come from above.
                draw_label(painter, theme, np.array(below), name, theme.text)
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        origin, *tips = moved(camera, np.vstack([np.zeros(3), np.eye(3) * _AXIS_M]))[:, :2]
        for name, tip in zip("xyz", tips, strict=True):
            painter.setPen(QtGui.QColor(theme.text))
            painter.drawLine(QtCore.QLineF(*origin, *tip))
            painter.drawText(QtCore.QPointF(*np.add(tip, (2, 4))), name)
        if not body.shape:
            draw_label(painter, theme, np.add(origin, (0, 13)), body.name, theme.text)

    @staticmethod
    def _draw_surface(
        painter: QtGui.QPainter, theme: Theme, at: Floats, faces: Times, colours: Any
    ) -> None:
        """Shaded triangles from back to front, or for a fine mesh a cloud of its vertices."""
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, False)
        if len(faces) > _MOST_FACES:
            for colour in np.unique(colours):
                painter.setPen(QtGui.QPen(tint(colour, 0.5), 2))
                painter.drawPoints(_polygon(at[colours == colour][:: 1 + len(at) // _MOST_POINTS]))
            return
        corners = at[faces]
        normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        painter.setPen(Qt.PenStyle.NoPen)
        for face in np.argsort(-corners[..., 2].sum(axis=1)):
            if normals[face, 2] < 0:
                shade = tint(colours[faces[face, 0]], 0.6 + 0.3 * normals[face, 2])
                for fill in (QtGui.QColor(theme.surface), shade):
                    painter.setBrush(fill)
                    painter.drawConvexPolygon(_polygon(corners[face]))

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        self._held = event.pos() if event else self._held

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        if event and event.buttons():
            step, self._held = event.pos() - self._held, event.pos()
            self._turn += 0.012 * np.array([step.x(), step.y()])
            self.update()
