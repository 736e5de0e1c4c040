"""Find from geometry where a hand touches an object, and how far it is from doing so.

The flesh round each bone is a capsule: all points within a radius of the bone's axis. The object is
its mesh. Keypoints are in metres and in the object's own frame, as ``Scene.on_object`` gives them.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig_data.hands.geometry import dot_products, unit_vectors, vector_lengths
from contact_rig_data.hands.meshes import NearestSurface, Shape
from contact_rig_data.hands.skeleton import (
    BONE_BASES,
    BONE_ENDS,
    BONE_RADII_M,
    KEYPOINT_NAMES,
    bone_vectors,
)
from contact_rig_data.hands.streams import Vertices

# By default, a vertex this far from the skin still counts as touched. Chosen by judgement.
CONTACT_MARGIN_M = 0.003
# Gaps are measured only this near to an object's bounding box, to save time. Chosen by judgement.
GAP_REACH_M = 0.05
# Gaps are probed at these shares of each bone's length: at its middle and at its far end.
_PROBE_POSITIONS = np.array([0.5, 1.0])
_PROBE_RADII_M = np.repeat(BONE_RADII_M, len(_PROBE_POSITIONS))
# A fingertip's keypoint is on the skin, so the axis of its capsule stops one radius short of it.
_AXIS_SHORTENING_M = np.where(
    [KEYPOINT_NAMES[end].endswith("tip") for end in BONE_ENDS], BONE_RADII_M, 0.0
)
# This stands in for the squared length of a bone that has none, to avoid a division by zero.
_MIN_SQUARED_LENGTH_M2 = 1e-12


class SurfaceGaps(NamedTuple):
    """How a hand lies against an object in N frames, at 40 probes: two on each bone.

    Attributes:
        gap: (N, 40) metres from the skin to the surface. It is negative where they overlap,
            infinite beyond ``GAP_REACH_M``, and NaN where unknown.
        points: (N, 40, 3) the nearest point of the surface; NaN where the gap is not finite.
        normals: (N, 40, 3) the outward normal at each of those points.
    """

    gap: Floats
    points: Floats
    normals: Floats

    @property
    def least(self) -> Floats:
        """(N,) the narrowest gap in each frame, in metres; NaN where none is known."""
        return np.asarray(np.fmin.reduce(self.gap, axis=1))


def touched_vertices(points: Floats, shape: Shape, margin_m: float = CONTACT_MARGIN_M) -> Vertices:
    """Return the sorted vertices that a hand touches in one frame.

    Args:
        points: (21, 3) finite keypoints in the object's frame.
        shape: The object.
        margin_m: How far outside the skin a vertex still counts as touched.
    """
    starts, ends = _capsule_axes(points)
    axes = ends - starts
    reach_m = BONE_RADII_M + margin_m

    # The k-d tree quickly finds the vertices in a ball round each capsule. They form the pairs of
    # a bone and a vertex that are worth measuring.
    balls = shape.tree.query_ball_point((starts + ends) / 2, vector_lengths(axes) / 2 + reach_m)
    bones = np.repeat(np.arange(len(balls)), [len(ball) for ball in balls])
    vertices = np.fromiter(chain.from_iterable(balls), np.int32, len(bones))

    offsets = shape.vertices[vertices] - starts[bones]
    pair_axes = axes[bones]
    squared_lengths_m2 = np.maximum(dot_products(pair_axes, pair_axes), _MIN_SQUARED_LENGTH_M2)
    along_axis = np.clip(dot_products(offsets, pair_axes) / squared_lengths_m2, 0, 1)
    distances_m = vector_lengths(offsets - along_axis[:, None] * pair_axes)
    return np.unique(vertices[distances_m <= reach_m[bones]])


def surface_gaps(points: Floats, shape: Shape) -> SurfaceGaps:
    """Measure the gaps between an object and a hand's (N, 21, 3) keypoints in its frame."""
    starts, ends = _capsule_axes(points)
    probes = starts[:, :, None] + _PROBE_POSITIONS[:, None] * (ends - starts)[:, :, None]
    nearest = near_surface(probes.reshape(len(points), -1, 3), shape, GAP_REACH_M)
    return SurfaceGaps(nearest.distance - _PROBE_RADII_M, nearest.points, nearest.normals)


def near_surface(points: Floats, shape: Shape, reach_m: float) -> NearestSurface:
    """Find the nearest part of a surface, but only for the points that are near the object.

    Args:
        points: (..., 3) points in the object's frame, which may be NaN.
        shape: The object.
        reach_m: How far from its bounding box a point is still measured.

    Returns:
        Arrays with the leading shape of ``points``. The distance is infinite for a point that is
        out of reach and NaN for an unknown one. Both have NaN as their surface point and normal.
    """
    surface_points = np.full(points.shape, np.nan)
    normals = np.full(points.shape, np.nan)
    distances_m = np.where(np.isnan(points).any(axis=-1), np.nan, np.inf)
    is_near = shape.is_near(points, reach_m)
    nearest = shape.nearest(points[is_near])
    surface_points[is_near] = nearest.points
    normals[is_near] = nearest.normals
    distances_m[is_near] = nearest.distance
    return NearestSurface(surface_points, normals, distances_m)


def _capsule_axes(points: Floats) -> tuple[Floats, Floats]:
    """Return the starts and ends, each (..., 20, 3), of the capsules of (..., 21, 3) keypoints."""
    directions = np.nan_to_num(unit_vectors(bone_vectors(points)))
    starts = points[..., BONE_BASES, :]
    ends = points[..., BONE_ENDS, :] - directions * _AXIS_SHORTENING_M[:, None]
    return starts, ends
