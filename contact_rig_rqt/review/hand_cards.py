"""The cards of a rig with hands or objects: keypoints over an image, and a view in 3D.

The 3D view needs no OpenGL. It projects the points itself, and paints triangles from back to front.

This module is slow to import, so it is imported only for a rig that needs it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from contact_rig.samples import Floats
from contact_rig_data.browse import Browser
from contact_rig_data.browse.stage import RigidBody, Skeleton, Stage, StageSnapshot, skeleton_at
from contact_rig_data.hands.geometry import transform_points, unit_vectors
from contact_rig_data.hands.meshes import Shape
from contact_rig_data.hands.skeleton import BONES
from contact_rig_rqt.image_view import ImageView
from contact_rig_rqt.qt import Qt, QtCore, QtGui, pg
from contact_rig_rqt.review.cards import ImageCard, MomentCard
from contact_rig_rqt.theme import Theme, tint
from contact_rig_rqt.widgets import Canvas, draw_text, fit_box, scaled_font

# The theme's curve colours that hands take in turn.
_HAND_COLOURS = (2, 1)
# Those that an object's zones take in turn, which are none of the hands'.
_ZONE_COLOURS = (4, 3, 6, 5)
# A keypoint that is further off than this is not drawn. Nor is one that is NaN.
_MAX_KEYPOINT_PX = 1e5
# Keypoints without an image get a margin of this share of their extent on each side.
_KEYPOINT_MARGIN = 0.15

# The length of the arrows that show an object's axes. It is also the least radius that is shown.
_AXIS_LENGTH_M = 0.04
# The azimuth and the elevation from which the 3D view looks at first.
_START_ANGLES_RAD = (0.6, 0.4)
# How far the view turns for each pixel that it is dragged.
_TURN_RAD_PER_PX = 0.012
# The view zooms in only once it shows this many times the radius that it needs, so that its scale
# seldom changes.
_MAX_SPARE_RADIUS = 1.3
# Triangles are painted one at a time, so a mesh with more than this would hold up playback. It is
# drawn as a cloud of points instead. The number was chosen by judgement.
_MAX_FACES = 2500
# About the most points in that cloud.
_MAX_CLOUD_POINTS = 3000


class KeypointCard(ImageCard):
    """A camera with its ``hand_2d`` channels drawn over it, or one such channel alone.

    Args:
        browser: The recording.
        name: The camera, or the ``hand_2d`` channel itself if that belongs to no camera.
        hands: The ``hand_2d`` channels to draw.
    """

    def __init__(self, browser: Browser, name: str, hands: list[str]) -> None:
        self._overlay = HandsOnImage()
        self._hand_channels = hands
        super().__init__(browser, name, self._overlay)

    def show_time(self, time_ns: int) -> None:
        """Show the nearest frame, with the keypoints of that frame's own time."""
        super().show_time(time_ns)
        frame_ns = time_ns if self.time_ns is None else self.time_ns
        skeletons = [skeleton_at(self._browser, name, frame_ns) for name in self._hand_channels]
        self._overlay.hands = [skeleton for skeleton in skeletons if skeleton]
        self._overlay.update()


class HandsOnImage(ImageView):
    """An image with hands drawn over it. Without an image, each hand fills the view.

    Attributes:
        hands: Skeletons whose points are in the image's pixels.
    """

    def __init__(self) -> None:
        super().__init__()
        self.hands: Sequence[Skeleton] = ()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the image, and then the hands."""
        super().draw(painter, theme)
        painter.setFont(scaled_font(self, 0.8))
        for index, hand in enumerate(self.hands):
            corner, size = self._shown_region(hand)
            box = fit_box(size[0], size[1], QtCore.QRectF(self.rect()))
            pixels = (hand.points - corner) * box.width() / size[0] + (box.left(), box.top())
            _draw_hand(painter, theme, hand, pixels, index)

    def _shown_region(self, hand: Skeleton) -> tuple[Floats, Floats]:
        """Return the (2,) corner and (2,) size of what fills the view, in the image's pixels."""
        if self.image is not None:
            return np.zeros(2), np.array([self.image.width(), self.image.height()])
        low = np.nanmin(hand.points, axis=0)
        extent = np.nanmax(hand.points, axis=0) + 1 - low
        return low - _KEYPOINT_MARGIN * extent, (1 + 2 * _KEYPOINT_MARGIN) * extent


class StageCard(MomentCard):
    """Every ``hand``, ``object_pose`` and ``contact_map`` channel together, in 3D.

    Attributes:
        view: Draws them.
    """

    height_share = 1.7

    def __init__(self, browser: Browser) -> None:
        self.view = StageView()
        self._stage = Stage(browser)
        super().__init__("hands and objects", self.view, note="drag to turn")

    def show_time(self, time_ns: int) -> None:
        """Show the hands and the objects as their nearest samples have them."""
        self.view.tableau = self._stage.at(time_ns)
        self.view.update()


class StageView(Canvas):
    """Hands and objects in a parallel projection with z up, which follows them. A drag turns it.

    Attributes:
        tableau: The hands and the objects of one moment, in one frame, in metres.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tableau = StageSnapshot()
        self._angles_rad = np.array(_START_ANGLES_RAD)
        self._radius_m = _AXIS_LENGTH_M
        self._last_mouse = QtCore.QPoint()
        self.setMinimumSize(64, 64)
        self.setCursor(Qt.CursorShape.OpenHandCursor)

    def caption_lines(self) -> list[str]:
        """Return the caption: each object's contacts by zone, occlusions, and what is missing."""
        lines = []
        for name, body in self.tableau.bodies.items():
            if body.touched is not None:
                by_zone = [f"{zone} {count}" for zone, count in body.zone_counts().items()]
                lines.append(", ".join([f"■ {name}: {len(body.touched)} touched", *by_zone]))
        if occluded_count := sum(int(hand.occluded.sum()) for hand in self.tableau.hands):
            lines.append(f"○ {occluded_count} occluded")
        return [*lines, *self.tableau.notes]

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the objects, the hands over them, and the caption."""
        painter.setFont(scaled_font(self, 0.8))
        hands = self.tableau.hands
        bodies = self._placed_bodies()
        point_sets = [hand.points for hand in hands]
        for body, placing in bodies:
            own_points = body.shape.vertices if body.shape else _axis_points()
            point_sets.append(transform_points(placing, own_points))
        if point_sets:
            camera = self._fit_camera(np.vstack(point_sets))
            for body, placing in bodies:
                _draw_body(painter, theme, body, camera @ placing)
            for index, hand in enumerate(hands):
                _draw_hand(
                    painter, theme, hand, transform_points(camera, hand.points)[:, :2], index
                )

        line_height = painter.fontMetrics().height()
        for lines_up, text in enumerate(reversed(self.caption_lines()), 1):
            top = self.height() - lines_up * line_height
            box = QtCore.QRectF(2, top, self.width() - 4, line_height)
            draw_text(painter, box, text, theme.muted)

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Begin to turn the view."""
        if event:
            self._last_mouse = event.pos()

    def mouseMoveEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Turn the view: sideways about z, and up or down to look from above or below."""
        if event and event.buttons():
            step = event.pos() - self._last_mouse
            self._last_mouse = event.pos()
            self._angles_rad += _TURN_RAD_PER_PX * np.array([step.x(), step.y()])
            self.update()

    def _placed_bodies(self) -> list[tuple[RigidBody, Floats]]:
        """Return the objects that can be drawn, each with its 4 x 4 pose.

        A mesh whose pose is unknown is drawn at the origin, but not beside hands, where its place
        would mislead.
        """
        placed = []
        for body in self.tableau.bodies.values():
            if body.placing is not None:
                placed.append((body, body.placing))
            elif body.shape and not self.tableau.hands:
                placed.append((body, np.eye(4)))
        return placed

    def _fit_camera(self, points_m: Floats) -> Floats:
        """Fit the view to (N, 3) points.

        Returns:
            The 4 x 4 transform from metres to pixels, whose axes are right, down and away.
        """
        sin_azimuth, sin_elevation = np.sin(self._angles_rad)
        cos_azimuth, cos_elevation = np.cos(self._angles_rad)
        rotation = np.array(
            [
                [cos_azimuth, -sin_azimuth, 0],
                [-sin_elevation * sin_azimuth, -sin_elevation * cos_azimuth, -cos_elevation],
                [cos_elevation * sin_azimuth, cos_elevation * cos_azimuth, -sin_elevation],
            ]
        )
        turned_m = points_m @ rotation.T
        low_m = np.nanmin(turned_m, axis=0)
        high_m = np.nanmax(turned_m, axis=0)

        # The radius is what half of the room's shorter side stands for.
        room_px = np.array([self.width() - 24, max(20, self.height() - 64)])
        extents_m = (high_m - low_m)[:2] * room_px.min() / room_px
        needed_m = max(_AXIS_LENGTH_M, float(extents_m.max()) / 2)
        self._radius_m = min(max(self._radius_m, needed_m), _MAX_SPARE_RADIUS * needed_m)

        px_per_m = room_px.min() / (2 * self._radius_m)
        centre_px = np.array([self.width() / 2, room_px[1] / 2 + 17, 0])
        camera = np.eye(4)
        camera[:3, :3] = px_per_m * rotation
        camera[:3, 3] = centre_px - px_per_m * (low_m + high_m) / 2
        return camera


def _draw_hand(
    painter: QtGui.QPainter, theme: Theme, hand: Skeleton, pixels: Floats, index: int
) -> None:
    """Draw a hand at (21, 2) pixels. An occluded point is hollow, and its bones are dotted."""
    colour = theme.curve(_HAND_COLOURS[index % len(_HAND_COLOURS)])
    is_known = np.asarray((np.abs(pixels) < _MAX_KEYPOINT_PX).all(axis=1))
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    for bone in BONES:
        ends = list(bone)
        if is_known[ends].all():
            style = Qt.PenStyle.DotLine if hand.occluded[ends].any() else Qt.PenStyle.SolidLine
            painter.setPen(QtGui.QPen(QtGui.QColor(colour), 2, style))
            painter.drawLine(QtCore.QLineF(*pixels[ends].ravel()))
    painter.setPen(QtGui.QPen(QtGui.QColor(colour), 1.2))
    for point, is_occluded in zip(pixels[is_known], hand.occluded[is_known], strict=True):
        radius_px = 3.5 if is_occluded else 2.5
        painter.setBrush(QtGui.QColor(theme.surface if is_occluded else colour))
        painter.drawEllipse(QtCore.QPointF(*point), radius_px, radius_px)
    if is_known.any():
        above_y = max(7, pixels[is_known, 1].min() - 12)
        _draw_name(painter, theme, pixels[is_known, 0].mean(), above_y, hand.name, colour)


def _draw_body(painter: QtGui.QPainter, theme: Theme, body: RigidBody, to_pixels: Floats) -> None:
    """Draw an object's mesh and its axes. ``to_pixels`` is 4 x 4, from the object's frame."""
    if body.shape:
        _draw_mesh(painter, theme, body.shape, body.touched or set(), to_pixels)
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
    painter.setPen(QtGui.QColor(theme.text))
    *tips, origin = transform_points(to_pixels, _axis_points())[:, :2]
    for axis_name, tip in zip("xyz", tips, strict=True):
        painter.drawLine(QtCore.QLineF(*origin, *tip))
        painter.drawText(QtCore.QPointF(tip[0] + 2, tip[1] + 4), axis_name)
    if not body.shape:
        _draw_name(painter, theme, origin[0], origin[1] + 13, body.name, theme.text)


def _draw_mesh(
    painter: QtGui.QPainter, theme: Theme, shape: Shape, touched: set[int], to_pixels: Floats
) -> None:
    """Draw a mesh coloured by zone, with a square on each touched vertex and the zones' names."""
    pixels = transform_points(to_pixels, shape.vertices)
    colours = np.full(len(pixels), theme.muted)
    for index, members in enumerate(shape.zones.values()):
        colours[members] = theme.curve(_ZONE_COLOURS[index % len(_ZONE_COLOURS)])
    painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing, False)
    if len(shape.faces) > _MAX_FACES:
        _draw_cloud(painter, pixels, colours)
    else:
        _draw_triangles(painter, theme, pixels[shape.faces], colours[shape.faces[:, 0]])

    painter.setPen(QtGui.QPen(QtGui.QColor(theme.bad), 3.5))
    painter.drawPoints(_polygon(pixels[sorted(touched)]))
    for name, members in shape.zones.items():
        below_y = pixels[members, 1].max() + 7  # Below, because hands come from above.
        _draw_name(painter, theme, pixels[members, 0].mean(), below_y, name, theme.text)


def _draw_cloud(painter: QtGui.QPainter, pixels: Floats, colours: NDArray[np.str_]) -> None:
    """Draw a sample of (V, 3) vertices as points, in their (V,) colours."""
    stride = 1 + len(pixels) // _MAX_CLOUD_POINTS
    for colour in np.unique(colours):
        painter.setPen(QtGui.QPen(tint(colour, 0.5), 2))
        painter.drawPoints(_polygon(pixels[colours == colour][::stride]))


def _draw_triangles(
    painter: QtGui.QPainter, theme: Theme, corners: Floats, colours: NDArray[np.str_]
) -> None:
    """Draw those of (F, 3, 3) triangles that face the viewer, in their (F,) colours."""
    normals = unit_vectors(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    furthest_first = np.argsort(-corners[..., 2].sum(axis=1))
    painter.setPen(Qt.PenStyle.NoPen)
    for face in furthest_first:
        away = normals[face, 2]  # -1 for a face that looks straight at the viewer.
        if away < 0:
            # The shade is translucent, so the surface's colour goes first, to hide what is behind.
            for fill in (QtGui.QColor(theme.surface), tint(colours[face], 0.6 + 0.3 * away)):
                painter.setBrush(fill)
                painter.drawConvexPolygon(_polygon(corners[face]))


def _draw_name(
    painter: QtGui.QPainter, theme: Theme, x: float, y: float, name: str, colour: str
) -> None:
    """Write a name on a pale patch, centred on a point."""
    box = QtCore.QRectF(painter.fontMetrics().boundingRect(name)).adjusted(-3, 0, 3, 0)
    box.moveCenter(QtCore.QPointF(x, y))
    painter.fillRect(box, tint(theme.surface, 0.75))
    painter.setPen(QtGui.QColor(colour))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, name)


def _axis_points() -> Floats:
    """Return (4, 3) points in an object's frame: the tips of x, y and z, and then the origin."""
    return np.eye(4, 3) * _AXIS_LENGTH_M


def _polygon(points: Floats) -> QtGui.QPolygonF:
    """Return the x and y of (N, 2) or (N, 3) points as a polygon."""
    polygon: QtGui.QPolygonF = pg.functions.arrayToQPolygonF(points[:, 0], points[:, 1])
    return polygon
