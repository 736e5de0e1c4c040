"""Interpolating a channel's columns between two samples.

Live frames and exports both use ``blend``, so they give the same values. Interpolation is linear,
except for three sorts of column:

- Joint angles take the short way across a wrap.
- Flags, labels and axis-angle rotations take the value of the nearer sample.
- Quaternions take the shorter way round, and keep their unit length.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from contact_rig import angles
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats

# The groups of columns that take the nearer sample's value. Flags and labels have no values in
# between, and the axis-angle rotations of ``mano_pose`` wrap round.
_NEAREST_GROUPS = ("occluded", "contact", "mano_pose")
_QUATERNION_COLUMNS = ("orientation.x", "orientation.y", "orientation.z", "orientation.w")


def quaternion_columns(columns: Sequence[str]) -> list[int]:
    """Return the indices of a quaternion's x, y, z and w, or [] unless all four are there."""
    if not set(_QUATERNION_COLUMNS).issubset(columns):
        return []
    return [columns.index(name) for name in _QUATERNION_COLUMNS]


def blend(
    columns: Sequence[str],
    start: Floats,
    end: Floats,
    weight: ArrayLike,
    spec: KindSpec | None = None,
) -> Floats:
    """Interpolate between two samples, or between N pairs of samples.

    Args:
        columns: The names of the K columns, which decide how each is interpolated.
        start: (K,) or (N, K) values of the earlier samples.
        end: The values of the later samples, in the same shape.
        weight: One number, or (N,) of them: 0 gives ``start`` and 1 gives ``end``.
        spec: The channel's kind. It tells an arm's angles from a gripper's positions where the
            names do not.

    Returns:
        The interpolated values, in the shape of ``start``.
    """
    share = np.asarray(weight, np.float64)[..., None]
    change = end - start
    value: Floats = start + share * change

    joints = angles.angle_columns(columns, spec)
    if joints and (np.abs(change) > angles.SMALLEST_WRAP).any():
        value[..., joints] = angles.interpolate(start[..., joints], end[..., joints], share)

    nearest, quaternion = _nearest_and_quaternion_columns(tuple(columns))
    if nearest:
        value[..., nearest] = np.where(share <= 0.5, start[..., nearest], end[..., nearest])
    if quaternion:
        value[..., quaternion] = _blend_quaternions(
            start[..., quaternion], end[..., quaternion], share
        )
    return value


@lru_cache(maxsize=256)
def _nearest_and_quaternion_columns(columns: tuple[str, ...]) -> tuple[list[int], list[int]]:
    """Return the indices of both sorts of column. This is cached, as every frame asks for them."""
    nearest = [
        index for index, name in enumerate(columns) if name.partition(".")[0] in _NEAREST_GROUPS
    ]
    return nearest, quaternion_columns(columns)


def _blend_quaternions(start: Floats, end: Floats, share: Floats) -> Floats:
    """Mix (..., 4) quaternions linearly and normalise them. A mix of zero length gives NaN."""
    # q and -q are the same rotation. The one nearer to ``start`` gives the shorter way.
    sign = np.where((start * end).sum(axis=-1, keepdims=True) < 0, -1.0, 1.0)
    mixed = (1 - share) * start + share * sign * end
    length = np.linalg.norm(mixed, axis=-1, keepdims=True)
    return np.asarray(mixed / np.where(length > 0, length, np.nan))
