"""Turn a row of a log's values into the ROS message of its channel's kind.

Each ``quantity`` in the table of kinds that can be imported has a function here. It checks the
number of columns, says what each of them holds, and says where each goes in the message.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types
from contact_rig.samples import Floats
from contact_rig_data.importing import si_conversion as si
from contact_rig_data.importing.cells import ColumnGroups, Heading
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.units import SCALES

# The arrays of a JointState, and what each holds.
_JOINT_STATE_ARRAYS = {
    "position": si.JOINT_POSITION,
    "velocity": si.JOINT_VELOCITY,
    "effort": si.JOINT_EFFORT,
}


@dataclass(frozen=True)
class RowEncoder:
    """Makes the messages of one channel from rows of K values.

    Attributes:
        msgtype: The messages' ROS type.
        quantities: What each of the K columns holds.
        make_fields: Takes a (K,) row, and returns the message's fields without its header.
        has_header: Whether the message has a header. Without one, its receive time is its time.
    """

    msgtype: str
    quantities: list[si.LoggedQuantity]
    make_fields: Callable[[Floats], dict[str, Any]]
    has_header: bool = True

    def encode(self, stamp_ns: int, row: Floats) -> bytes:
        """Return the serialised message for a (K,) row of values in SI units."""
        if not self.has_header:
            return encode(self.msgtype, **self.make_fields(row))
        return encode(self.msgtype, header=header(stamp_ns), **self.make_fields(row))


def make_encoder(source: Source, groups: ColumnGroups) -> RowEncoder:
    """Return the encoder for rows that hold the columns of ``groups``, one group after another.

    Raises:
        ConfigError: The columns do not suit the source's kind.
    """
    if source.spec.per_joint:
        return _joints_encoder(source, groups)
    return _ENCODER_BY_QUANTITY[source.spec.quantity](source, groups["columns"])


def _check_count(source: Source, columns: list[Heading], valid: tuple[int, ...], cure: str) -> None:
    """Raise ``ConfigError`` unless the number of columns is one of ``valid``."""
    if len(columns) not in valid:
        raise ConfigError(
            f"{source.file}: {len(columns)} columns are chosen for '{source.name}', which needs "
            f"{' or '.join(map(str, valid))}. {cure}"
        )


def _vector(values: Floats, msgtype: str = "geometry_msgs/msg/Vector3") -> Any:
    x, y, z = values.tolist()
    return build(msgtype, x=x, y=y, z=z)


def _quaternion(values: Floats) -> Any:
    x, y, z, w = values.tolist()
    return build("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)


def _wrench_encoder(source: Source, columns: list[Heading]) -> RowEncoder:
    """A force sensor has no torque, which is NaN and never zero."""
    _check_count(source, columns, (3, 6), "Give columns= as force x, y, z, then torque x, y, z.")
    has_torque = len(columns) == 6
    quantities = [si.FORCE] * 3
    if has_torque:
        quantities += [si.TORQUE] * 3

    def make_fields(row: Floats) -> dict[str, Any]:
        force = _vector(row[:3])
        torque = _vector(row[3:] if has_torque else np.full(3, np.nan))
        return {"wrench": build(message_types.PLAIN_WRENCH, force=force, torque=torque)}

    return RowEncoder(message_types.WRENCH, quantities, make_fields)


def _pose_encoder(source: Source, columns: list[Heading]) -> RowEncoder:
    _check_count(source, columns, (7,), "Give columns= as x, y, z, qx, qy, qz, qw.")

    def make_fields(row: Floats) -> dict[str, Any]:
        position = _vector(row[:3], "geometry_msgs/msg/Point")
        orientation = _quaternion(row[3:])
        return {"pose": build(message_types.PLAIN_POSE, position=position, orientation=orientation)}

    return RowEncoder(message_types.POSE, [si.POSITION] * 3 + [si.QUATERNION] * 4, make_fields)


def _twist_encoder(source: Source, columns: list[Heading]) -> RowEncoder:
    _check_count(source, columns, (6,), "Give columns= as linear x, y, z, then angular x, y, z.")

    def make_fields(row: Floats) -> dict[str, Any]:
        linear = _vector(row[:3])
        angular = _vector(row[3:])
        return {"twist": build(message_types.PLAIN_TWIST, linear=linear, angular=angular)}

    return RowEncoder(message_types.TWIST, [si.SPEED] * 3 + [si.TURN_RATE] * 3, make_fields)


def _imu_encoder(source: Source, columns: list[Heading]) -> RowEncoder:
    cure = "Give columns= as acceleration x, y, z, turn rate x, y, z, then any qx, qy, qz, qw."
    _check_count(source, columns, (6, 10), cure)
    has_orientation = len(columns) == 10
    quantities = [si.ACCELERATION] * 3 + [si.TURN_RATE] * 3
    unknown_covariance = np.zeros(9)
    orientation_covariance = np.zeros(9)
    if has_orientation:
        quantities += [si.QUATERNION] * 4
    else:
        orientation_covariance[0] = -1  # How sensor_msgs/Imu says that there is no estimate.

    def make_fields(row: Floats) -> dict[str, Any]:
        return {
            "linear_acceleration": _vector(row[:3]),
            "linear_acceleration_covariance": unknown_covariance,
            "angular_velocity": _vector(row[3:6]),
            "angular_velocity_covariance": unknown_covariance,
            "orientation": _quaternion(row[6:] if has_orientation else np.full(4, np.nan)),
            "orientation_covariance": orientation_covariance,
        }

    return RowEncoder(message_types.IMU, quantities, make_fields)


def _signal_encoder(source: Source, columns: list[Heading]) -> RowEncoder:
    """Numbers of unknown meaning become a plain array, and keep their own units."""
    if not columns:
        raise ConfigError(f"{source.file} has no column of values for '{source.name}'.")
    layout = build("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)

    def make_fields(row: Floats) -> dict[str, Any]:
        return {"layout": layout, "data": row}

    quantities = [si.ANY_NUMBER] * len(columns)
    return RowEncoder(message_types.FLOAT64_ARRAY, quantities, make_fields, has_header=False)


def _joints_encoder(source: Source, groups: ColumnGroups) -> RowEncoder:
    """The joints are named after the columns of the first group."""
    first_group = next(iter(groups.values()))
    joints = [column.name or f"joint_{number}" for number, column in enumerate(first_group, 1)]
    repeated = [joint for joint in joints if joints.count(joint) > 1]
    if repeated:
        raise ConfigError(f"{source.file}: two joints are called '{repeated[0]}'. Rename one.")
    for key, columns in groups.items():
        cure = f"Give {key}= one column for each joint."
        _check_count(source, columns, (max(len(joints), 1),), cure)

    # The group ``columns`` holds the kind's main quantity: positions, or an external torque.
    filled_arrays = [source.spec.groups[0] if key == "columns" else key for key in groups]
    quantities = []
    for array in filled_arrays:
        quantities += [_JOINT_STATE_ARRAYS[array]] * len(joints)
    empty_fields = {"name": joints} | dict.fromkeys(_JOINT_STATE_ARRAYS, np.empty(0))

    def make_fields(row: Floats) -> dict[str, Any]:
        arrays = row.reshape(len(filled_arrays), -1)
        return empty_fields | dict(zip(filled_arrays, arrays, strict=True))

    return RowEncoder(message_types.JOINT_STATE, quantities, make_fields)


def _taxels_encoder(source: Source, columns: list[Heading]) -> RowEncoder:
    """Taxels come row by row. With shear, each has three values: x, y and normal."""
    values_per_taxel = 3 if source.shear else 1
    one_row = (1, max(1, len(columns) // values_per_taxel))
    grid_rows, grid_columns = source.grid or one_row
    cure = "Check columns= and grid=. With three values per taxel, add shear=interleaved or planar."
    _check_count(source, columns, (grid_rows * grid_columns * values_per_taxel,), cure)
    unit = _stored_taxel_unit(columns[0].unit or next(iter(source.units), ""))
    no_shear = np.empty(0, np.float32)

    def make_fields(row: Floats) -> dict[str, Any]:
        if source.shear == "interleaved":
            planes = row.reshape(-1, values_per_taxel).T
        else:
            planes = row.reshape(values_per_taxel, -1)
        *shear, normal = np.ascontiguousarray(planes, np.float32)
        shear_x, shear_y = shear or (no_shear, no_shear)
        return {
            "rows": grid_rows,
            "columns": grid_columns,
            "unit": unit,
            "normal": normal,
            "shear_x": shear_x,
            "shear_y": shear_y,
        }

    return RowEncoder(message_types.TACTILE_ARRAY, [si.TAXEL] * len(columns), make_fields)


def _stored_taxel_unit(logged_unit: str) -> str:
    """Return the unit that taxels have once they are converted."""
    if logged_unit in SCALES["force"]:
        return "N"
    if logged_unit in SCALES["pressure"]:
        return "Pa"
    return "counts"


# For each ``quantity`` in the table of kinds that is not per joint, what makes its encoder.
_ENCODER_BY_QUANTITY: dict[str, Callable[[Source, list[Heading]], RowEncoder]] = {
    "wrench": _wrench_encoder,
    "pose": _pose_encoder,
    "twist": _twist_encoder,
    "imu": _imu_encoder,
    "taxels": _taxels_encoder,
    "any_numbers": _signal_encoder,
}
