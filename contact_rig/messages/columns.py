"""Which numbers of a message become which columns: wrenches, twists, poses, IMUs and signals.

Each ``..._columns`` function takes the layout of one message, and says where each column lies.
Each ``finish_...`` function then works on the values of a whole block.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contact_rig import quaternions
from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import BareNumbers, follow, is_list, select, steps_of
from contact_rig.messages.layout import Columns, Layout, Numbers
from contact_rig.rig import Channel
from contact_rig.samples import Samples


def _names(*groups: str) -> tuple[str, ...]:
    """The columns of vectors. An orientation is a quaternion."""
    return tuple(
        f"{group}.{axis}"
        for group in groups
        for axis in ("xyzw" if group == "orientation" else "xyz")
    )


WRENCH_COLUMNS = _names("force", "torque")
POSE_COLUMNS = _names("position", "orientation")
_TWIST_COLUMNS = _names("linear", "angular")
_IMU_COLUMNS = _names("linear_acceleration", "angular_velocity", "orientation")
_MATRIX_COLUMNS = tuple(f"matrix.{index}" for index in range(16))
# How far a pose's matrix may be from a rigid motion, in each entry. It allows for rounded numbers.
_MATRIX_TOLERANCE = 0.01


def _from_vectors(message: dict[str, Any], names: Sequence[str]) -> Columns:
    """The columns ``vector.axis`` from the vectors of those names."""
    return {name: message[name.partition(".")[0]][name.partition(".")[2]] for name in names}


def _unwrapped(message: dict[str, Any], *keys: str) -> dict[str, Any]:
    """The core of a message that has been given a header or a covariance."""
    for key in keys:
        while isinstance(message.get(key), dict):
            message = message[key]
    return message


def named_numbers(bare: BareNumbers, names: Sequence[str], expected: str) -> Columns:
    """One column for each number. ``expected`` says, for the error, how many there must be."""
    if len(bare.numbers) != len(names):
        raise ChannelError(f"its field has {len(bare.numbers)} numbers, but {expected}.")
    return dict(zip(names, bare.numbers, strict=True))


def wrench_columns(layout: Layout, channel: Channel) -> Columns:
    """``force.x`` to ``torque.z``."""
    part = select(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        return named_numbers(part, WRENCH_COLUMNS, "a wrench has 6: force, then torque")
    return _from_vectors(_unwrapped(part, "wrench"), WRENCH_COLUMNS)


def twist_columns(layout: Layout, channel: Channel) -> Columns:
    """``linear.x`` to ``angular.z``."""
    part = select(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        return named_numbers(part, _TWIST_COLUMNS, "a twist has 6: linear, then angular")
    return _from_vectors(_unwrapped(part, "twist"), _TWIST_COLUMNS)


def pose_columns(layout: Layout, channel: Channel) -> Columns:
    """``position.x`` to ``orientation.w``, or the entries of a matrix for ``finish_pose``."""
    part = select(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        names = _MATRIX_COLUMNS if len(part.numbers) == len(_MATRIX_COLUMNS) else POSE_COLUMNS
        expected = "a pose has 7 (x, y, z, then a quaternion's x, y, z, w) or 16 (a matrix)"
        return named_numbers(part, names, expected)
    pose = _unwrapped(part, "pose", "transform")
    if "translation" in pose:
        pose = {"position": pose["translation"], "orientation": pose["rotation"]}
    return _from_vectors(pose, POSE_COLUMNS)


def finish_pose(samples: Samples) -> Samples:
    """Turn column-major 4x4 matrices into poses. One that is no rigid motion becomes NaN."""
    if _MATRIX_COLUMNS[0] not in samples.columns:
        return samples
    if samples.columns != _MATRIX_COLUMNS:
        raise ChannelError("its field has 7 numbers in some messages, and 16 in others.")
    matrices = samples.values.reshape(-1, 4, 4).transpose(0, 2, 1)
    rotations = matrices[:, :3, :3]
    with np.errstate(invalid="ignore", over="ignore"):
        skew = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
        is_rotation = (skew < _MATRIX_TOLERANCE) & (np.linalg.det(np.nan_to_num(rotations)) > 0)
    # Exactly 0, because a row-major matrix has its translation there, which may be small.
    has_last_row = (matrices[:, 3, :3] == 0).all(axis=1)
    if (is_rotation & ~has_last_row & (matrices[:, :3, 3] == 0).all(axis=1)).any():
        raise ChannelError(
            "its field is a matrix in row-major order. Only column-major order is read, which "
            "has the translation at 12 to 14."
        )
    is_rigid = is_rotation & (np.abs(matrices[:, 3] - (0, 0, 0, 1)) < _MATRIX_TOLERANCE).all(axis=1)
    values = np.full((len(samples), len(POSE_COLUMNS)), np.nan)
    values[is_rigid, :3] = matrices[is_rigid, :3, 3]
    values[is_rigid, 3:] = quaternions.to_xyzw(rotations[is_rigid])
    return replace(samples, values=values, columns=POSE_COLUMNS)


def imu_columns(layout: Layout, channel: Channel) -> Columns:
    """Acceleration, turn rate and orientation, and a last column for ``finish_imu``."""
    part = select(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        raise ChannelError("its field leads to numbers, not to an Imu. Use 'kind: signal'.")
    return _from_vectors(part, _IMU_COLUMNS) | {"covariance.0": part["orientation_covariance"][0]}


def finish_imu(samples: Samples) -> Samples:
    """An Imu with no orientation has -1 as its first covariance, or a quaternion of zeros."""
    if not samples.columns:
        return samples
    values = samples.values[:, :-1].copy()
    orientation = values[:, -4:]
    is_absent = (samples.values[:, -1] == -1) | (orientation == 0).all(axis=1)
    orientation[is_absent] = np.nan
    return replace(samples, values=values, columns=_IMU_COLUMNS)


def signal_columns(layout: Layout, channel: Channel) -> Columns:
    """Every number under the channel's ``field``, or of the whole message.

    A column's group is the last name of ``field``, or without one the name of the message's own
    field. Its item is the rest of the way to the number, joined by ``_``, or else ``0``.
    """
    start = (steps_of(channel.field)[-1][0],) if channel.field else ()
    ends = follow(layout.tree, channel.field)
    columns: Columns = {}
    for end in ends:
        if isinstance(end.item, str):
            raise ChannelError(f"the field path '{channel.field}' leads to text, not to numbers.")
        for (group, *rest), number in _leaves(end.item, (*start, *map(str, end.indices))):
            columns[f"{group}.{'_'.join(rest) or 0}"] = number
    if ends and not columns and all(_is_only_text(end.item) for end in ends):
        raise ChannelError("its messages hold no numbers.")
    return columns


def _is_only_text(part: Any) -> bool:
    """Whether it could never hold a number, as an array that happens to be empty could."""
    if isinstance(part, dict):
        return _is_bookkeeping(part) or all(map(_is_only_text, part.values()))
    return isinstance(part, str)


def _leaves(part: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Numbers]]:
    """Each number with the names and indices on the way to it. Headers and layouts are no data."""
    if is_list(part):
        for index, item in enumerate(part):
            yield from _leaves(item, (*path, str(index)))
    elif isinstance(part, Numbers):
        yield path, part
    elif isinstance(part, dict):
        for name, item in part.items():
            if not (name in ("header", "layout") and _is_bookkeeping(item)):
                yield from _leaves(item, (*path, name))


def _is_bookkeeping(part: Any) -> bool:
    """Whether it is a ``std_msgs`` Header or MultiArrayLayout."""
    return isinstance(part, dict) and ("stamp" in part or "data_offset" in part)
