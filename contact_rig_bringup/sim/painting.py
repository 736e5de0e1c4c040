"""Paints the table and a model's solids as a pinhole camera sees them, without OpenGL.

It is the painter's algorithm. The table is one texture, warped into the view. The solids are then
sorted from back to front, and each is painted over what is there. A box or a cylinder is painted
as its flat faces, and a sphere or a capsule as one shaded shape. A pixel's coverage comes from its
distance to the shape's outline, so the picture follows motion that is far finer than a pixel.

The camera's frame has x to the right, y down and z ahead. Pixel centres have whole coordinates, as
in ``CameraInfo``. Colours and shading were chosen by eye.
"""

from collections import defaultdict
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig.samples import Floats, Mask
from contact_rig_bringup.sim.scene import HIDDEN_GEOM_GROUP

_Float32s = NDArray[np.float32]
_Colour = tuple[int, ...]
# Left, top, right and bottom. The last two are just outside it.
_PixelBox = tuple[int, int, int, int]

# The world's x and y of the table's first corner.
_TABLE_CORNER_M = (-0.25, -0.7)
_TABLE_SIDE_M = 1.4  # The table is square.
_TABLE_TEXELS = 700  # Along each side of its texture.
_TEXEL_M = _TABLE_SIDE_M / _TABLE_TEXELS
# The table has a grid of soft lines, which are this far apart,
_GRID_SPACING_M = 0.05
# and fade over this distance.
_GRID_LINE_M = 0.002
_WOOD_COLOUR = np.array([226, 208, 178])  # The table at full brightness.
_ROOM_COLOUR = (58, 64, 76)  # Whatever is beyond the table.

# MuJoCo's numbers for the types of geom (mjtGeom).
_SPHERE = 2
_CAPSULE = 3  # A cylinder with round ends.
_CYLINDER = 5  # With flat ends.
_BOX = 6  # Meshes, planes and other types are not painted.
# A cylinder is painted as a prism with this many sides, so no face has more corners.
_MAX_CORNERS = 16

# The direction towards the light, in the world.
_TO_LIGHT = np.array([0.45, -0.25, 0.86])
# A face has this share of its colour when the light grazes it,
_AMBIENT_SHARE = 0.68
# and this much more when it faces the light.
_DIRECT_SHARE = 0.32
# The unlit side of a round solid has this share of its colour.
_SHADOW_SHARE = 0.45
# What is no further ahead of the camera than this is not painted.
_NEAR_PLANE_M = 0.005
# Each face is widened by this, which closes the seams between faces.
_FACE_OVERLAP_PX = 0.15
# The coverage of a pixel that is wholly inside a shape, and of one that is wholly outside.
_OPAQUE = np.float32(255)
_CLEAR = np.float32(0)  # Both are float32, so that they never widen an array.


def paint_table(
    matrix: Floats, eye_m: Floats, axes: Floats, size: tuple[int, int], stride_px: int
) -> Image.Image:
    """Return an RGB image of the empty table, and the room behind it.

    Args:
        matrix: The camera's (3, 3) intrinsic matrix.
        eye_m: (3,) the camera's position in the world.
        axes: (3, 3) with the camera's axes in the world as columns.
        size: The image's width and height in pixels.
        stride_px: The texture is sampled at this spacing, and the result is enlarged.
    """
    to_corner_m = np.array([*_TABLE_CORNER_M, 0]) - eye_m
    texel_to_ray = np.column_stack([[_TEXEL_M, 0, 0], [0, _TEXEL_M, 0], to_corner_m])
    # Pillow's pixel centres are at halves.
    pixel_to_sample = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, stride_px]])
    sample_to_texel = np.linalg.inv(pixel_to_sample @ matrix @ axes.T @ texel_to_ray)
    coefficients = (sample_to_texel / sample_to_texel[2, 2]).ravel()[:8].tolist()

    sampled_size = (size[0] // stride_px, size[1] // stride_px)
    bilinear = Image.Resampling.BILINEAR
    sampled = _table_texture().transform(
        sampled_size, Image.Transform.PERSPECTIVE, coefficients, bilinear
    )
    brightness = sampled.resize(size, bilinear)
    brightness.putpalette(_table_palette())
    return brightness.convert("RGB")


@cache
def _table_texture() -> Image.Image:
    """Return the table's brightness as a grey image: arbitrary wavy streaks, and the grid."""
    x_m = (np.arange(_TABLE_TEXELS, dtype=np.float32) + 0.5) * _TEXEL_M
    y_m = x_m[:, None]
    to_line_m = (x_m + _GRID_SPACING_M / 2) % _GRID_SPACING_M - _GRID_SPACING_M / 2
    lines = np.exp(-np.square(to_line_m / _GRID_LINE_M))
    grid = np.maximum(lines, lines[:, None])
    fine_streaks = np.sin(230 * x_m + 2 * np.sin(11 * y_m))
    broad_streaks = np.sin(97 * x_m + 3 * np.sin(7 * y_m + 1))
    brightness = 232 + 4 * (fine_streaks + broad_streaks) - 50 * grid
    return Image.fromarray(brightness.astype(np.uint8))


@cache
def _table_palette() -> bytes:
    """Return the colour of each brightness. Pillow gives 0 outside a texture, which is the room."""
    colours = np.arange(256)[:, None] / 255 * _WOOD_COLOUR
    colours[0] = _ROOM_COLOUR
    return bytes(colours.astype(np.uint8).tobytes())


class _ProjectedFace(NamedTuple):
    """A convex polygon in the image.

    Attributes:
        edges: (E, 3) the a, b and c of each edge. At the pixel x, y, the edge leaves a coverage of
            a x + b y + c, on a scale of 0 to 255.
        box: The pixels that it may cover.
        colour: Its colour, with the lighting.
    """

    edges: _Float32s
    box: _PixelBox
    colour: _Colour


class SolidPainter:
    """Paints the visible geoms of one model for one camera.

    Geoms are numbered here from 0 to G, in MuJoCo's order. Their F flat faces are kept in arrays,
    so that all are projected at once.

    Args:
        model: The ``MjModel``.
        wanted: (geoms,) which of the model's geoms may be painted.
        matrix: The camera's (3, 3) intrinsic matrix.
        size: The image's width and height in pixels.
    """

    def __init__(self, model: Any, wanted: Mask, matrix: Floats, size: tuple[int, int]) -> None:
        self._matrix = matrix
        self._size = size
        is_solid = np.isin(model.geom_type, (_SPHERE, _CAPSULE, _CYLINDER, _BOX))
        self._geom_ids = np.flatnonzero(wanted & is_solid & (model.geom_group < HIDDEN_GEOM_GROUP))
        self._half_sizes_m = np.array(model.geom_aabb[self._geom_ids, 3:])
        self._colours = np.array(model.geom_rgba[self._geom_ids, :3]) * 255.0
        geom_types = model.geom_type[self._geom_ids]
        self._capsules = np.flatnonzero(geom_types == _CAPSULE).tolist()
        self._round_geoms = set(np.flatnonzero(np.isin(geom_types, (_SPHERE, _CAPSULE))).tolist())

        faces_m = []
        face_geoms = []
        for geom, geom_type in enumerate(geom_types):
            for unit_face in _UNIT_FACES.get(geom_type, ()):
                faces_m.append(unit_face * self._half_sizes_m[geom])
                face_geoms.append(geom)
        self._face_geoms = np.array(face_geoms)
        self._face_corner_counts = [len(face) for face in faces_m]
        # (F, _MAX_CORNERS, 3) in each geom's frame. A face's corners repeat to fill its row.
        self._face_corners_m = np.array([np.resize(face, (_MAX_CORNERS, 3)) for face in faces_m])
        first, second, third = np.moveaxis(self._face_corners_m[:, :3], 1, 0)
        normals = np.cross(second - first, third - second)
        self._face_normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def paint(self, image: Image.Image, data: Any, eye_m: Floats, axes: Floats) -> None:
        """Paint the solids over ``image``.

        Args:
            image: The RGB image, which is changed.
            data: The ``MjData`` that holds the geoms' poses.
            eye_m: (3,) the camera's position in the world.
            axes: (3, 3) with the camera's axes in the world as columns.
        """
        centres_m = (data.geom_xpos[self._geom_ids] - eye_m) @ axes
        rotations = axes.T @ data.geom_xmat[self._geom_ids].reshape(-1, 3, 3)
        faces = self._project_faces(centres_m, rotations, _TO_LIGHT @ axes)

        canvas = _SmoothCanvas(image)
        # The arm's links overlap at its joints. They take their turns in a fixed order, so that
        # they do not flicker in front of each other.
        next_capsules = iter(self._capsules)
        for turn in _back_to_front(centres_m, rotations, self._half_sizes_m):
            geom = next(next_capsules) if turn in self._capsules else turn
            if geom in self._round_geoms:
                self._paint_round(canvas, geom, centres_m[geom], rotations[geom, :, 2])
            for face in faces[geom]:
                canvas.polygon(face)

    def _project_faces(
        self, centres_m: Floats, rotations: Floats, to_light: Floats
    ) -> dict[int, list[_ProjectedFace]]:
        """Return the faces of each geom that are in view. All arguments are in the camera's frame.

        An edge is the cross product of two homogeneous points. That holds for a corner behind the
        camera too, so no face needs clipping.
        """
        to_camera = rotations[self._face_geoms].transpose(0, 2, 1)
        corners_m = self._face_corners_m @ to_camera + centres_m[self._face_geoms, None]
        normals = (self._face_normals[:, None] @ to_camera)[:, 0]
        faces_camera = (normals * corners_m[:, 0]).sum(axis=1) < -1e-6
        is_ahead = corners_m[:, :, 2].max(axis=1) > _NEAR_PLANE_M
        shown = np.flatnonzero(faces_camera & is_ahead)
        geoms = self._face_geoms[shown]

        points = corners_m[shown] @ self._matrix.T
        lines = np.cross(np.roll(points, -1, axis=1), points)
        lines /= np.hypot(lines[..., :1], lines[..., 1:2]) + 1e-12  # Now they give distances.
        # A pixel whose centre is on an edge is half covered.
        edges = (255 * (lines + np.array([0, 0, 0.5 + _FACE_OVERLAP_PX]))).astype(np.float32)
        corners_px = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        boxes = self._pixel_boxes(corners_px.min(axis=1), corners_px.max(axis=1))
        lighting = _AMBIENT_SHARE + _DIRECT_SHARE * normals[shown] @ to_light
        colours = (self._colours[geoms] * lighting[:, None]).astype(int).tolist()

        faces = defaultdict(list)
        for row, (face, geom) in enumerate(zip(shown.tolist(), geoms.tolist(), strict=True)):
            if box := boxes[row]:
                own_edges = edges[row, : self._face_corner_counts[face]]
                faces[geom].append(_ProjectedFace(own_edges, box, tuple(colours[row])))
        return faces

    def _paint_round(
        self, canvas: "_SmoothCanvas", geom: int, centre_m: Floats, axis: Floats
    ) -> None:
        """Paint a capsule whose centre and axis are given. A sphere is a capsule of no length."""
        radius_m = self._half_sizes_m[geom, 0]
        to_end_m = (self._half_sizes_m[geom, 2] - radius_m) * axis
        ends = np.array([centre_m - to_end_m, centre_m + to_end_m]) @ self._matrix.T
        depths_m = ends[:, 2:]
        if depths_m.min() < radius_m + _NEAR_PLANE_M:
            return
        ends_px = ends[:, :2] / depths_m
        radii_px = self._matrix[0, 0] * radius_m / depths_m
        top_left_px = (ends_px - radii_px).min(axis=0)
        bottom_right_px = (ends_px + radii_px).max(axis=0)
        if box := self._pixel_boxes(top_left_px[None], bottom_right_px[None])[0]:
            colour = self._colours[geom].tolist()
            lit = tuple(int(level) for level in colour)
            unlit = tuple(int(_SHADOW_SHARE * level) for level in colour)
            canvas.capsule(np.hstack([ends_px, radii_px]).tolist(), box, unlit, lit)

    def _pixel_boxes(self, top_left_px: Floats, bottom_right_px: Floats) -> list[_PixelBox | None]:
        """Return the box of pixels around each of (N, 2) extents, or None if it is out of view."""
        width, height = self._size
        # One pixel more because the box excludes its end, and one for the soft edge.
        bounds = np.hstack([top_left_px, bottom_right_px + 2])
        bounds = bounds.clip(0, (width, height, width, height)).astype(int)
        return [
            (left, top, right, bottom) if left < right and top < bottom else None
            for left, top, right, bottom in bounds.tolist()
        ]


class _SmoothCanvas:
    """Paints anti-aliased shapes over an RGB image."""

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self._coordinates = np.arange(max(image.size), dtype=np.float32)

    def polygon(self, face: _ProjectedFace) -> None:
        """Paint a convex polygon. A pixel's coverage is the least that any edge leaves it."""
        edges, box, colour = face
        left, top, right, bottom = box
        by_column = edges[:, 0:1] * self._coordinates[left:right] + edges[:, 2:3]
        by_row = edges[:, 1:2] * self._coordinates[top:bottom]
        self._fill((by_column[:, None, :] + by_row[:, :, None]).min(axis=0), box, colour)

    def capsule(
        self, ends_px: list[list[float]], box: _PixelBox, unlit: _Colour, lit: _Colour
    ) -> None:
        """Paint a shaded rod with round ends. Each of its two ends is x, y and a radius."""
        start_x, start_y, start_radius = ends_px[0]
        end_x, end_y, end_radius = ends_px[1]
        left, top, right, bottom = box
        axis_x = end_x - start_x
        axis_y = end_y - start_y
        x = self._coordinates[left:right] - np.float32(start_x)
        y = self._coordinates[top:bottom, None] - np.float32(start_y)

        # Each pixel's offset from the nearest point of the axis, and the radius at that point.
        per_squared_length = 1 / max(axis_x * axis_x + axis_y * axis_y, 1e-6)
        along = (x * (axis_x * per_squared_length) + y * (axis_y * per_squared_length)).clip(0, 1)
        offset_x = x - along * axis_x
        offset_y = y - along * axis_y
        radius = start_radius + along * (end_radius - start_radius)
        squared_offset = offset_x * offset_x + offset_y * offset_y

        coverage = (radius + 0.5 - np.sqrt(squared_offset)) * _OPAQUE
        # The light fades towards the outline, and more so towards the bottom and the right.
        fading = (0.6 * squared_offset / radius + 0.2 * offset_x + 0.4 * offset_y) / radius
        light = (0.85 - fading) * _OPAQUE
        self._fill(coverage, box, unlit)
        self._fill(np.minimum(light, coverage), box, lit)

    def _fill(self, coverage: _Float32s, box: _PixelBox, colour: _Colour) -> None:
        """Blend a colour into a box, by each pixel's coverage. That array is clipped in place."""
        left, top, right, bottom = box
        size = (right - left, bottom - top)
        opacity = coverage.clip(_CLEAR, _OPAQUE, out=coverage).astype(np.uint8)
        mask = Image.frombuffer("L", size, opacity, "raw", "L", 0, 1)
        # Pillow pastes an image twice as fast as it pastes a bare colour.
        self._image.paste(Image.new("RGB", size, colour), box, mask)


def _back_to_front(centres_m: Floats, rotations: Floats, half_sizes_m: Floats) -> list[int]:
    """Return the order in which to paint G geoms, judged by their bounding boxes.

    If the plane of one box's face separates two boxes, the one on the camera's side of that plane
    is painted later. Boxes that overlap count as separated where they overlap least.

    Args:
        centres_m: (G, 3) in the camera's frame.
        rotations: (G, 3, 3) with each geom's axes in that frame as columns.
        half_sizes_m: (G, 3) of each bounding box.
    """
    # In these (G, G, 3) arrays, [i, j, k] is about box j, measured along the axis k of box i.
    offsets_m = (centres_m[None] - centres_m[:, None]) @ rotations
    axis_cosines = np.abs(rotations.transpose(0, 2, 1)[:, None] @ rotations)
    extents_m = (axis_cosines @ half_sizes_m[..., None])[..., 0]
    gaps_m = np.abs(offsets_m) - extents_m - half_sizes_m[:, None]
    eye_offsets_m = -(centres_m[:, None] @ rotations)
    is_on_eye_side = np.sign(offsets_m) * eye_offsets_m > half_sizes_m[:, None]

    widest_own_gap_m = gaps_m.max(axis=2)
    widest_gap_m = np.maximum(widest_own_gap_m, widest_own_gap_m.T)
    separates = gaps_m >= np.minimum(widest_gap_m, 0)[..., None] - 1e-6
    # may_hide[i, j]: no separating plane of either box has j on the camera's side of i.
    is_j_in_front = (separates & is_on_eye_side).any(axis=2)
    is_i_behind = (separates & ~is_on_eye_side).any(axis=2).T
    may_hide = ~(is_j_in_front | is_i_behind)
    return _hidden_first(may_hide & ~may_hide.T, np.linalg.norm(centres_m, axis=1))


def _hidden_first(hides: Mask, distances_m: Floats) -> list[int]:
    """Return an order in which each geom i follows every geom j for which ``hides[i, j]``.

    It is a depth-first topological sort. Distance from the camera settles ties and cycles.
    """
    hides_rows = hides.tolist()
    furthest_first = np.argsort(-distances_m).tolist()
    order = []
    visited = set()

    def visit(geom: int) -> None:
        visited.add(geom)
        for other in furthest_first:
            if hides_rows[geom][other] and other not in visited:
                visit(other)
        order.append(geom)

    for geom in furthest_first:
        if geom not in visited:
            visit(geom)
    return order


def _prism_faces(sides: int, corner_radius: float) -> list[Floats]:
    """Return the faces of a regular prism that runs along z from -1 to 1.

    Each face is (corners, 3), anticlockwise as seen from outside.
    """
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    top = np.column_stack(
        [corner_radius * np.cos(angles), corner_radius * np.sin(angles), np.ones(sides)]
    )
    bottom = top * [1, 1, -1]
    walls = [np.array([top[i - 1], bottom[i - 1], bottom[i], top[i]]) for i in range(sides)]
    return [*walls, top, bottom[::-1]]


# The faces of each type of geom that has any, for half sizes of 1.
_UNIT_FACES = {_BOX: _prism_faces(4, np.sqrt(2)), _CYLINDER: _prism_faces(_MAX_CORNERS, 1.0)}
