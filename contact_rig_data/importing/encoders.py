"""Rows of numbers as the ROS messages of each kind, in SI units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.types import build, encode, header
from contact_rig.rig.message_types import FLOAT64_ARRAY, IMU, JOINT_STATE, TACTILE_ARRAY, TWIST
from contact_rig.samples import Floats
from contact_rig_data.importing import scaling
from contact_rig_data.importing.headings import Groups, Heading
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.units import SCALES

_GEOMETRY = "geometry_msgs/msg/"
_JOINT_MEASURES = {
    "position": scaling.JOINT_POSITION,
    "velocity": scaling.JOINT_VELOCITY,
    "effort": scaling.JOINT_EFFORT,
}


@dataclass(frozen=True)
class Encoder:
    """Makes the messages of one channel.

    Attributes:
        measures: What each column measures.
        fields: Makes a message's fields from a row.
        stamped: Whether the message has a header. Without one, its receive time is its time.
    """

    msgtype: str
    measures: list[scaling.Measure]
    fields: Callable[[Floats], dict[str, Any]]
    stamped: bool = True

    def encode(self, stamp_ns: int, row: Floats) -> bytes:
        """One serialised message."""
        if not self.stamped:
            return encode(self.msgtype, **self.fields(row))
        return encode(self.msgtype, header=header(stamp_ns), **self.fields(row))


def encoder_for(source: Source, groups: Groups) -> Encoder:
    """The encoder of rows that hold the groups' columns, one group after another."""
    if source.spec.per_joint:
        return _joints(source, groups)
    return _BY_QUANTITY[source.spec.quantity](source, groups["columns"])


def _require(source: Source, columns: list[Heading], counts: tuple[int, ...], fix: str) -> None:
    if len(columns) not in counts:
        raise ConfigError(
            f"{source.file}: {len(columns)} columns are chosen for '{source.name}', which needs "
            f"{' or '.join(map(str, counts))}. {fix}"
        )


def _vector(msgtype: str, values: Floats) -> Any:
    return build(_GEOMETRY + msgtype, **dict(zip("xyzw", values.tolist(), strict=False)))


def _wrench(source: Source, columns: list[Heading]) -> Encoder:
    _require(source, columns, (3, 6), "Give columns= as force x, y, z, then torque x, y, z.")

    def fields(row: Floats) -> dict[str, Any]:
        torque = row[3:] if len(row) > 3 else np.full(3, np.nan)
        parts = {"force": _vector("Vector3", row[:3]), "torque": _vector("Vector3", torque)}
        return {"wrench": build(_GEOMETRY + "Wrench", **parts)}

    measures = [scaling.FORCE] * 3 + [scaling.TORQUE] * 3
    return Encoder(_GEOMETRY + "WrenchStamped", measures, fields)


def _pose(source: Source, columns: list[Heading]) -> Encoder:
    _require(source, columns, (7,), "Give columns= as x, y, z, qx, qy, qz, qw.")

    def fields(row: Floats) -> dict[str, Any]:
        position, turn = _vector("Point", row[:3]), _vector("Quaternion", row[3:])
        return {"pose": build(_GEOMETRY + "Pose", position=position, orientation=turn)}

    measures = [scaling.POSITION] * 3 + [scaling.QUATERNION] * 4
    return Encoder(_GEOMETRY + "PoseStamped", measures, fields)


def _twist(source: Source, columns: list[Heading]) -> Encoder:
    _require(source, columns, (6,), "Give columns= as linear x, y, z, then angular x, y, z.")

    def fields(row: Floats) -> dict[str, Any]:
        parts = {"linear": _vector("Vector3", row[:3]), "angular": _vector("Vector3", row[3:])}
        return {"twist": build(_GEOMETRY + "Twist", **parts)}

    return Encoder(TWIST, [scaling.SPEED] * 3 + [scaling.TURN_RATE] * 3, fields)


def _imu(source: Source, columns: list[Heading]) -> Encoder:
    fix = "Give columns= as acceleration x, y, z, turn rate x, y, z, then any qx, qy, qz, qw."
    _require(source, columns, (6, 10), fix)
    has_orientation = len(columns) == 10
    unknown_covariance = np.zeros(9)
    orientation_covariance = np.zeros(9)
    if not has_orientation:
        orientation_covariance[0] = -1  # How sensor_msgs/Imu says that there is no estimate.

    def fields(row: Floats) -> dict[str, Any]:
        turn = row[6:] if has_orientation else np.full(4, np.nan)
        return {
            "linear_acceleration": _vector("Vector3", row[:3]),
            "linear_acceleration_covariance": unknown_covariance,
            "angular_velocity": _vector("Vector3", row[3:6]),
            "angular_velocity_covariance": unknown_covariance,
            "orientation": _vector("Quaternion", turn),
            "orientation_covariance": orientation_covariance,
        }

    measures = [scaling.ACCELERATION] * 3 + [scaling.TURN_RATE] * 3 + [scaling.QUATERNION] * 4
    return Encoder(IMU, measures, fields)


def _any_numbers(source: Source, columns: list[Heading]) -> Encoder:
    """Numbers of unknown meaning keep their own units."""
    if not columns:
        raise ConfigError(f"{source.file} has no column of values for '{source.name}'.")
    layout = build("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    measures = [scaling.ANY_NUMBER] * len(columns)
    return Encoder(
        FLOAT64_ARRAY, measures, lambda row: {"layout": layout, "data": row}, stamped=False
    )


def _joints(source: Source, groups: Groups) -> Encoder:
    main = next(iter(groups.values()))
    names = [column.name or f"joint_{i}" for i, column in enumerate(main, 1)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ConfigError(f"{source.file}: two joints are called '{repeated[0]}'. Rename one.")
    for key, columns in groups.items():
        _require(source, columns, (len(main) or 1,), f"Give {key}= one column for each joint.")
    first = source.spec.groups[0]
    present = [first if key == "columns" else key for key in groups]

    def fields(row: Floats) -> dict[str, Any]:
        arrays = dict(zip(present, row.reshape(len(present), -1), strict=True))
        return {"name": names} | {key: arrays.get(key, row[:0]) for key in _JOINT_MEASURES}

    return Encoder(JOINT_STATE, [_JOINT_MEASURES[key] for key in present for _ in main], fields)


def _tactile(source: Source, columns: list[Heading]) -> Encoder:
    planes = 3 if source.shear else 1
    rows, width = source.grid or (1, max(1, len(columns) // planes))
    fix = "Check columns= and grid=. With three values per taxel, add shear=interleaved or planar."
    _require(source, columns, (rows * width * planes,), fix)
    given = columns[0].unit or next(iter(source.units), "")
    unit = "N" if given in SCALES["force"] else "Pa" if given in SCALES["pressure"] else "counts"

    def fields(row: Floats) -> dict[str, Any]:
        table = row.reshape(-1, 3).T if source.shear == "interleaved" else row.reshape(planes, -1)
        *shear, normal = np.ascontiguousarray(table, np.float32)
        x, y = shear or (normal[:0], normal[:0])
        size = {"rows": rows, "columns": width, "unit": unit}
        return size | {"normal": normal, "shear_x": x, "shear_y": y}

    return Encoder(TACTILE_ARRAY, [scaling.TAXEL] * len(columns), fields)


# The encoder of each ``quantity`` in the table of kinds that is not per joint.
_BY_QUANTITY: dict[str, Callable[[Source, list[Heading]], Encoder]] = {
    "wrench": _wrench,
    "pose": _pose,
    "twist": _twist,
    "imu": _imu,
    "taxels": _tactile,
    "any_numbers": _any_numbers,
}
