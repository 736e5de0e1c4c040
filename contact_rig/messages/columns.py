"""Which numbers of a message become which columns, for wrenches, twists, poses, IMUs and signals.

Each ``..._columns`` function takes the layout of one message and the channel, and says where each
column's number lies. It runs once for each layout, and sees no values. A column is named
``group.item``, such as ``force.x``, and the kind's entry lists its ``groups``. A group of one
number has the item ``0``, as in ``range.0``.

Each ``finish_...`` function then works on the values of a whole block, where that is needed.
``quantities.py`` connects both to the table of kinds, and says how to add another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contact_rig import quaternions
from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import (
    BareNumbers,
    follow_path,
    is_array,
    parse_path,
    select_part,
)
from contact_rig.messages.layout import ColumnLocations, MessageLayout, NumberLocation
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Samples


def _axis_columns(group: str, axes: str = "xyz") -> tuple[str, ...]:
    return tuple(f"{group}.{axis}" for axis in axes)


_ORIENTATION_COLUMNS = _axis_columns("orientation", "xyzw")
WRENCH_COLUMNS = _axis_columns("force") + _axis_columns("torque")
POSE_COLUMNS = _axis_columns("position") + _ORIENTATION_COLUMNS
_TWIST_COLUMNS = _axis_columns("linear") + _axis_columns("angular")
_IMU_COLUMNS = (
    _axis_columns("linear_acceleration") + _axis_columns("angular_velocity") + _ORIENTATION_COLUMNS
)
# The entries of a pose's 4x4 matrix. They are columns only until finish_pose replaces them.
_MATRIX_COLUMNS = tuple(f"matrix.{index}" for index in range(16))
# How far each entry of that matrix may be from a rigid motion's. It allows for rounded numbers,
# and was chosen by judgement.
_MATRIX_TOLERANCE = 0.01


def name_bare_numbers(bare: BareNumbers, names: Sequence[str], expected: str) -> ColumnLocations:
    """Make one column of each number.

    Args:
        bare: The numbers.
        names: A column's name for each.
        expected: Ends the error's sentence, such as "a twist has 6".

    Raises:
        ChannelError: There are not as many numbers as names.
    """
    if len(bare.numbers) != len(names):
        raise ChannelError(f"its field has {len(bare.numbers)} numbers, but {expected}.")
    return dict(zip(names, bare.numbers, strict=True))


def _vector_columns(message: dict[str, Any], names: Sequence[str]) -> ColumnLocations:
    """Locate columns that are named as the fields are: ``force.x`` is ``message.force.x``."""
    columns: ColumnLocations = {}
    for name in names:
        vector, _, axis = name.partition(".")
        columns[name] = message[vector][axis]
    return columns


def _unwrap(message: dict[str, Any], *field_names: str) -> dict[str, Any]:
    """Step into wrappers that add a header or a covariance, such as ``pose.pose``."""
    for name in field_names:
        while isinstance(message.get(name), dict):
            message = message[name]
    return message


def wrench_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations:
    """Locate ``force.x`` to ``torque.z`` in a Wrench, stamped or not, or in six numbers."""
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        return name_bare_numbers(part, WRENCH_COLUMNS, "a wrench has 6: force, then torque")
    return _vector_columns(_unwrap(part, "wrench"), WRENCH_COLUMNS)


def twist_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations:
    """Locate ``linear.x`` to ``angular.z`` in a Twist, stamped or not, or in six numbers."""
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        return name_bare_numbers(part, _TWIST_COLUMNS, "a twist has 6: linear, then angular")
    return _vector_columns(_unwrap(part, "twist"), _TWIST_COLUMNS)


def pose_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations:
    """Locate ``position.x`` to ``orientation.w`` in a Pose, a Transform or seven numbers.

    Sixteen numbers are a matrix. Its entries are located, and ``finish_pose`` converts them.
    """
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        names = _MATRIX_COLUMNS if len(part.numbers) == len(_MATRIX_COLUMNS) else POSE_COLUMNS
        expected = "a pose has 7 (x, y, z, then a quaternion's x, y, z, w) or 16 (a matrix)"
        return name_bare_numbers(part, names, expected)
    pose = _unwrap(part, "pose", "transform")
    if "translation" in pose:
        pose = {"position": pose["translation"], "orientation": pose["rotation"]}
    return _vector_columns(pose, POSE_COLUMNS)


def finish_pose(samples: Samples) -> Samples:
    """Convert column-major 4x4 matrices to poses. Samples that are already poses are unchanged.

    A matrix that is not a rigid motion gives a row of NaN.

    Raises:
        ChannelError: The matrices are in row-major order, or only some messages hold a matrix.
    """
    if _MATRIX_COLUMNS[0] not in samples.columns:
        return samples
    if samples.columns != _MATRIX_COLUMNS:
        raise ChannelError("its field has 7 numbers in some messages, and 16 in others.")
    matrices = samples.values.reshape(-1, 4, 4).transpose(0, 2, 1)
    rotations = matrices[:, :3, :3]
    translations = matrices[:, :3, 3]
    last_rows = matrices[:, 3]
    is_rotation = _are_rotations(rotations)

    # A row-major matrix, read this way, has its translation in the last row and zeros in its
    # place. The tests are for exactly 0, because a real translation may be very small.
    is_transposed = (last_rows[:, :3] != 0).any(axis=1) & (translations == 0).all(axis=1)
    if (is_rotation & is_transposed).any():
        raise ChannelError(
            "its field is a matrix in row-major order. Only column-major order is read, which "
            "has the translation at 12 to 14."
        )

    has_rigid_last_row = (np.abs(last_rows - (0, 0, 0, 1)) < _MATRIX_TOLERANCE).all(axis=1)
    is_rigid = is_rotation & has_rigid_last_row
    values = np.full((len(samples), len(POSE_COLUMNS)), np.nan)
    values[is_rigid, :3] = translations[is_rigid]
    values[is_rigid, 3:] = quaternions.to_xyzw(rotations[is_rigid])
    return replace(samples, values=values, columns=POSE_COLUMNS)


def _are_rotations(matrices: Floats) -> Mask:
    """Tell which of (N, 3, 3) matrices are orthonormal, and are not reflections."""
    with np.errstate(invalid="ignore", over="ignore"):
        products = matrices @ matrices.transpose(0, 2, 1)
        deviations = np.abs(products - np.eye(3)).max(axis=(1, 2))
        determinants = np.linalg.det(np.nan_to_num(matrices))
        return np.asarray((deviations < _MATRIX_TOLERANCE) & (determinants > 0))


def imu_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations:
    """Locate the acceleration, the angular velocity and the orientation in an Imu.

    A last column holds the orientation's first covariance, which ``finish_imu`` uses and removes.
    """
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        raise ChannelError("its field leads to numbers, not to an Imu. Use 'kind: signal'.")
    columns = _vector_columns(part, _IMU_COLUMNS)
    columns["covariance.0"] = part["orientation_covariance"][0]
    return columns


def finish_imu(samples: Samples) -> Samples:
    """Set the orientation to NaN where an Imu has none, and remove the covariance column.

    An Imu with no orientation has -1 as its first covariance, or a quaternion of zeros.
    """
    if not samples.columns:
        return samples
    covariance = samples.values[:, -1]
    values = samples.values[:, :-1].copy()
    orientation = values[:, -len(_ORIENTATION_COLUMNS) :]
    is_absent = (covariance == -1) | (orientation == 0).all(axis=1)
    orientation[is_absent] = np.nan
    return replace(samples, values=values, columns=_IMU_COLUMNS)


def signal_columns(layout: MessageLayout, channel: Channel) -> ColumnLocations:
    """Locate every number under the channel's ``field``, or in the whole message if it has none.

    A column's group is the last name in ``field``, or else the name of the message's own field.
    Its item is the rest of the way to the number, joined by ``_``, or ``0`` if there is no rest.
    Examples are ``gain.0``, ``stiffness.2`` and ``limit.twist_linear_x``.

    Raises:
        ChannelError: There is only text.
    """
    steps = parse_path(channel.field)
    prefix = [steps[-1].name] if steps else []
    ends = follow_path(layout.tree, channel.field)
    columns: ColumnLocations = {}
    for end in ends:
        if isinstance(end.item, str):
            raise ChannelError(f"the field path '{channel.field}' leads to text, not to numbers.")
        way_to_end = (*prefix, *map(str, end.indices))
        for (group, *rest), location in _numbers_under(end.item, way_to_end):
            item = "_".join(rest) or "0"
            columns[f"{group}.{item}"] = location
    if ends and not columns and all(_is_only_text(end.item) for end in ends):
        raise ChannelError("its messages hold no numbers.")
    return columns


def _numbers_under(
    part: Any, way: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], NumberLocation]]:
    """Yield each number in a part of a tree, after the names and indices that lead to it."""
    if is_array(part):
        for index, item in enumerate(part):
            yield from _numbers_under(item, (*way, str(index)))
    elif isinstance(part, NumberLocation):
        yield way, part
    elif isinstance(part, dict):
        for name, item in part.items():
            if name in ("header", "layout") and _is_metadata(item):
                continue
            yield from _numbers_under(item, (*way, name))


def _is_only_text(part: Any) -> bool:
    """Tell whether a part could never hold a number. An array that is empty just now could."""
    if isinstance(part, dict):
        return _is_metadata(part) or all(map(_is_only_text, part.values()))
    return isinstance(part, str)


def _is_metadata(part: Any) -> bool:
    """Tell whether a part is a Header or a MultiArrayLayout, whose numbers are not data."""
    return isinstance(part, dict) and ("stamp" in part or "data_offset" in part)
