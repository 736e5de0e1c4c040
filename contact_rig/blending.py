"""How each column gets its value between two samples, the same way live and in an export."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from contact_rig import angles
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats

# Flags and labels have no values in between, and axis-angle rotations wrap round.
_HELD_FIELDS = ("occluded", "contact", "mano_pose")
_QUATERNION = tuple(f"orientation.{axis}" for axis in "xyzw")


def held_columns(columns: Sequence[str]) -> list[int]:
    """The indices of the columns that hold the nearer sample's value, and are not interpolated."""
    return [i for i, name in enumerate(columns) if name.partition(".")[0] in _HELD_FIELDS]


def quaternion_columns(columns: Sequence[str]) -> list[int]:
    """The indices of a quaternion's x, y, z and w; none if the channel has no orientation."""
    return [columns.index(name) for name in _QUATERNION] if {*_QUATERNION} <= {*columns} else []


def blend(
    columns: Sequence[str],
    start: Floats,
    end: Floats,
    weight: ArrayLike,
    spec: KindSpec | None = None,
) -> Floats:
    """The value ``weight`` of the way from ``start`` to ``end``: linear, but for three cases.

    Held columns take the nearer sample's value. Orientations take the shorter way, and stay unit
    quaternions. Joint angles take the short way across a wrap; the channel's ``spec`` tells them
    from a gripper's positions where the names do not. The samples are (K,) with one weight, or
    (N, K) with (N,) weights.
    """
    share = np.asarray(weight, np.float64)[..., None]
    change = end - start
    value: Floats = start + share * change
    held, turn = _special(tuple(columns))
    joints = angles.angle_columns(columns, spec)
    if joints and (np.abs(change) > angles.SHORTEST_WRAP).any():
        value[..., joints] = angles.between(start[..., joints], end[..., joints], share)
    if held:
        value[..., held] = np.where(share <= 0.5, start[..., held], end[..., held])
    if turn:
        first, last = start[..., turn], end[..., turn]
        sign = np.where((first * last).sum(axis=-1, keepdims=True) < 0, -1.0, 1.0)
        mixed = (1 - share) * first + share * sign * last
        length = np.linalg.norm(mixed, axis=-1, keepdims=True)
        value[..., turn] = mixed / np.where(length > 0, length, np.nan)
    return value


@lru_cache(maxsize=256)
def _special(columns: tuple[str, ...]) -> tuple[list[int], list[int]]:
    return held_columns(columns), quaternion_columns(columns)
