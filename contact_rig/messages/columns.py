"""Which numbers of a message become which columns, for each kind of channel."""

from collections.abc import Callable
from typing import Any

from contact_rig.messages.hands import contact_map_columns, hand_2d_columns, hand_columns
from contact_rig.messages.layout import Layout, Numbers
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Channel, Kind

# A column that maps to None exists, but this message has no value for it.
Columns = dict[str, Numbers | None]

_POINT_FIELDS = {"position": "positions", "velocity": "velocities", "effort": "effort"}


def _vector(field: str, vector: dict[str, Numbers]) -> Columns:
    return {f"{field}.{axis}": number for axis, number in vector.items()}


def _wrench(layout: Layout, _: Channel) -> Columns:
    wrench = layout.tree.get("wrench", layout.tree)
    return _vector("force", wrench["force"]) | _vector("torque", wrench["torque"])


def _pose(layout: Layout, _: Channel) -> Columns:
    position, orientation = (layout.tree.get("pose") or layout.tree["transform"]).values()
    return _vector("position", position) | _vector("orientation", orientation)


def _twist(layout: Layout, _: Channel) -> Columns:
    twist = layout.tree.get("twist", layout.tree)
    return _vector("linear", twist["linear"]) | _vector("angular", twist["angular"])


def _imu(layout: Layout, channel: Channel) -> Columns:
    columns: Columns = {}
    for group in channel.spec.groups:
        columns |= _vector(group, layout.tree[group])
    return columns


def _joint_arrays(tree: dict[str, Any], kind: Kind) -> tuple[list[str], dict[str, Numbers]]:
    if "joint_names" not in tree:
        fields = ["effort"] if kind == "external_torque" else _POINT_FIELDS
        return tree["name"], {field: tree[field] for field in fields}
    # Older controllers fill only the second name of each pair.
    keys = ("reference", "desired") if kind == "joint_command" else ("feedback", "actual")
    point = max((tree[key] for key in keys if key in tree), key=lambda p: len(p["positions"]))
    return tree["joint_names"], {field: point[key] for field, key in _POINT_FIELDS.items()}


def _joints(layout: Layout, channel: Channel) -> Columns:
    if "layout" in layout.tree:
        numbers = layout.tree["data"]
        keys = channel.joints or [str(i) for i, _ in enumerate(numbers)]
        group = channel.interface or "position"
        return {f"{group}.{key}": number for key, number in zip(keys, numbers, strict=True)}
    if "data" in layout.tree:
        return {"position.gripper": layout.tree["data"]}
    names, arrays = _joint_arrays(layout.tree, channel.kind)
    columns: Columns = {}
    for field, numbers in arrays.items():
        if not len(numbers):
            continue
        if names and len(names) != len(numbers):
            raise MalformedError(f"{len(names)} joint names come with {len(numbers)} of {field}.")
        keys = names or channel.joints or [str(i) for i, _ in enumerate(numbers)]
        by_name = {key: numbers[i] for i, key in enumerate(keys[: len(numbers)])}
        columns |= {f"{field}.{name}": by_name.get(name) for name in channel.joints or by_name}
    return columns


# The decoder of each ``quantity`` in the table of kinds.
COLUMNS: dict[str, Callable[[Layout, Channel], Columns]] = {
    "wrench": _wrench,
    "joints": _joints,
    "joint_torques": _joints,
    "pose": _pose,
    "twist": _twist,
    "imu": _imu,
    "keypoints": hand_columns,
    "pixel_keypoints": hand_2d_columns,
    "contact": contact_map_columns,
}
