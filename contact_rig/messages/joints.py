"""The columns of joints, their commands and their torques: ``position.NAME`` and the like."""

from collections.abc import Callable
from typing import Any

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import BareNumbers, select
from contact_rig.messages.joint_names import Names, OwnerJoints
from contact_rig.messages.layout import Columns, Layout, Numbers
from contact_rig.messages.schema import MalformedError
from contact_rig.rig import Channel

FindOwner = Callable[[], OwnerJoints | None]

# The group of columns that each array of a JointTrajectoryPoint fills.
POINT_ARRAYS = {"position": "positions", "velocity": "velocities", "effort": "effort"}


def joint_columns(layout: Layout, channel: Channel, find_owner: FindOwner) -> Columns | None:
    """One column for each group and joint. None for a message with none of the channel's joints."""
    part = select(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        columns = _from_numbers(part, channel, find_owner)
    else:
        columns = _from_message(part, channel, find_owner)
    has_values = any(number is not None for number in columns.values())
    if not has_values and (channel.joints or channel.spec.is_command):
        return None
    return columns


def _from_numbers(bare: BareNumbers, channel: Channel, find_owner: FindOwner) -> Columns:
    if not bare.numbers:
        return {}
    names: Names
    if bare.is_lone and not channel.joints:
        owner = find_owner()
        names = owner.joints if owner and len(owner.joints) == 1 else ("gripper",)
    else:
        names = names_for(len(bare.numbers), channel, find_owner)
    pairs = zip(names, bare.numbers, strict=True)
    return {f"{channel.joint_interface}.{name}": number for name, number in pairs}


def _from_message(message: dict[str, Any], channel: Channel, find_owner: FindOwner) -> Columns:
    own_names, arrays = _joint_arrays(message, channel)
    columns: Columns = {}
    for group, numbers in arrays.items():
        if not len(numbers):
            continue
        if own_names and len(own_names) != len(numbers):
            raise MalformedError(
                f"{len(own_names)} joint names come with {len(numbers)} of {group}."
            )
        if own_names:
            names = own_names
        elif "name" in message:
            names = _names_for_joint_state(len(numbers), channel, find_owner)
        else:
            names = names_for(len(numbers), channel, find_owner)
        by_name = dict(zip(names, numbers, strict=False))
        columns |= {f"{group}.{name}": by_name.get(name) for name in channel.joints or by_name}
    return columns


def _joint_arrays(message: dict[str, Any], channel: Channel) -> tuple[Names, dict[str, Numbers]]:
    """The message's own joint names, if it has any, and its array for each group of columns."""
    if "name" in message:  # JointState
        return tuple(message["name"]), {group: message[group] for group in channel.spec.groups}
    if "positions" in message:  # JointTrajectoryPoint
        return (), _point_arrays(message, channel)
    names = tuple(message["joint_names"])
    # JointTrajectoryControllerState. Older controllers fill only the second name of each pair.
    keys = ("reference", "desired") if channel.spec.is_command else ("feedback", "actual")
    points = [message[key] for key in keys if key in message] or [message[keys[0]]]
    return names, _point_arrays(max(points, key=lambda point: len(point["positions"])), channel)


def _point_arrays(point: dict[str, Any], channel: Channel) -> dict[str, Numbers]:
    return {group: point[POINT_ARRAYS[group]] for group in channel.spec.groups}


def names_for(count: int, channel: Channel, find_owner: FindOwner) -> Names:
    """From ``joints``, or else from the owner. With neither, each number's index is its name."""
    if channel.joints:
        if len(channel.joints) != count:
            raise ChannelError(
                f"a message has {count} numbers, but 'joints' names {len(channel.joints)}. List a "
                "name for each number, in the message's order."
            )
        return channel.joints
    owner = find_owner()
    return owner.names_for(count) if owner else _indices(count)


def _names_for_joint_state(count: int, channel: Channel, find_owner: FindOwner) -> Names:
    """A JointState should have names. One that has none is read whatever its count."""
    try:
        return channel.joints or names_for(count, channel, find_owner)
    except ChannelError:
        return _indices(count)


def _indices(count: int) -> Names:
    return tuple(map(str, range(count)))
