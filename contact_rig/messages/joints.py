"""Decode messages that hold one value for each joint: states, torques, commands and jogs.

The columns are ``position.NAME``, ``velocity.NAME`` and ``effort.NAME``. Joints are matched by
name, so their order may change from one message to the next. Numbers that come without names are
named by the channel's ``joints`` key, or else after its owner's joints (see
``measured_joints.py``), or else by their index.

``joint_columns`` serves every such message except JointJog. A jog also says something about the
joints that it leaves out, so it has a decoder of its own. For JointTrajectory, see
``trajectory_decoder.py``.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import BareNumbers, object_at, select_part
from contact_rig.messages.layout import ColumnLocations, MessageLayout, NumberLocation
from contact_rig.messages.measured_joints import FindOwnerJoints, JointNames, OwnerJoints
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import Channel
from contact_rig.rig.pairing import names_a_finger
from contact_rig.samples import Samples, Times
from contact_rig.units import MILLISECOND

# For each group of columns, the array of a JointTrajectoryPoint that fills it.
POINT_ARRAYS = {"position": "positions", "velocity": "velocities", "effort": "effort"}

# The most columns that a channel of jogs or trajectories may have. It bounds the memory if every
# message names new joints, and was chosen by judgement.
MAX_COMMAND_COLUMNS = 1000
# A read from the middle of a bag first looks back this far for earlier jogs or trajectories. It
# looks further if that is not enough, so this affects only speed.
COMMAND_MEMORY_NS = 250 * MILLISECOND
# Joints that share a side or a first word are an arm of their own if there are at least this many.
# It keeps wrist_1 to wrist_3 from passing for an arm, and was chosen by judgement.
_MIN_ARM_JOINTS = 4


def joint_columns(
    layout: MessageLayout, channel: Channel, find_owner: FindOwnerJoints
) -> ColumnLocations | None:
    """Locate a column for each group and joint.

    Args:
        layout: Of a JointState, a JointTrajectoryPoint, a controller's state, or bare numbers.
        channel: The channel. If it lists ``joints``, those are the columns, in that order.
        find_owner: Is asked only if the numbers have no names.

    Returns:
        The columns. None if the message has none of the listed joints, or is an empty command.
    """
    part = select_part(layout.tree, channel.field)
    if isinstance(part, BareNumbers):
        columns = _columns_of_bare_numbers(part, channel, find_owner)
    else:
        columns = _columns_of_message(part, channel, find_owner)
    has_values = any(location is not None for location in columns.values())
    if not has_values and (channel.joints or channel.spec.is_command):
        return None
    return columns


def _columns_of_bare_numbers(
    bare: BareNumbers, channel: Channel, find_owner: FindOwnerJoints
) -> ColumnLocations:
    """Name bare numbers. A scalar is for the owner's only joint, or else is called ``gripper``."""
    if not bare.numbers:
        return {}
    names: JointNames
    if bare.is_scalar and not channel.joints:
        owner = find_owner()
        names = owner.joints if owner and len(owner.joints) == 1 else ("gripper",)
    else:
        names = _names_for_unnamed(len(bare.numbers), channel, find_owner)
    group = channel.joint_interface
    return {f"{group}.{name}": location for name, location in zip(names, bare.numbers, strict=True)}


def _columns_of_message(
    message: dict[str, Any], channel: Channel, find_owner: FindOwnerJoints
) -> ColumnLocations:
    """Name the numbers of each array of a message. An empty array gives no columns."""
    own_names, arrays = _names_and_arrays(message, channel)
    columns: ColumnLocations = {}
    for group, array in arrays.items():
        count = len(array)
        if not count:
            continue
        if own_names:
            if len(own_names) != count:
                raise MalformedError(f"{len(own_names)} joint names come with {count} of {group}.")
            names = own_names
        elif "name" in message:
            names = _names_for_unnamed_joint_state(count, channel, find_owner)
        else:
            names = _names_for_unnamed(count, channel, find_owner)
        locations = dict(zip(names, array, strict=False))
        for name in channel.joints or locations:
            columns[f"{group}.{name}"] = locations.get(name)
    return columns


def _names_and_arrays(
    message: dict[str, Any], channel: Channel
) -> tuple[JointNames, dict[str, NumberLocation]]:
    """Return the message's own joint names, if it has any, and its array for each group."""
    groups = channel.spec.groups
    if "name" in message:  # A JointState.
        return tuple(message["name"]), {group: message[group] for group in groups}
    if "positions" in message:  # A JointTrajectoryPoint.
        names: JointNames = ()
        point = message
    else:  # A JointTrajectoryControllerState.
        names = tuple(message["joint_names"])
        point = _controller_point(message, channel.spec.is_command)
    return names, {group: point[POINT_ARRAYS[group]] for group in groups}


def _controller_point(state: dict[str, Any], is_command: bool) -> Any:
    """Return the commanded or the measured point of a controller's state.

    Each has a current field and an older one. Older controllers fill only the older field.
    """
    current, older = ("reference", "desired") if is_command else ("feedback", "actual")
    points = [state[name] for name in (current, older) if name in state]
    if not points:
        raise KeyError(current)  # TableDecoder reports this as a missing field.
    return max(points, key=lambda point: len(point["positions"]))


def _names_for_unnamed(count: int, channel: Channel, find_owner: FindOwnerJoints) -> JointNames:
    """Name ``count`` numbers by the ``joints`` key, or else by the owner, or else by index."""
    if channel.joints:
        if len(channel.joints) != count:
            raise ChannelError(
                f"a message has {count} numbers, but 'joints' names {len(channel.joints)}. List a "
                "name for each number, in the message's order."
            )
        return channel.joints
    owner = find_owner()
    return owner.names_for(count) if owner else _index_names(count)


def _names_for_unnamed_joint_state(
    count: int, channel: Channel, find_owner: FindOwnerJoints
) -> JointNames:
    """Name the numbers of a JointState that lacks its names. A count that fits none is no error."""
    if channel.joints:
        return channel.joints
    try:
        return _names_for_unnamed(count, channel, find_owner)
    except ChannelError:
        return _index_names(count)


def _index_names(count: int) -> JointNames:
    return tuple(map(str, range(count)))


class JogDecoder(RowDecoder):
    """Decodes JointJog messages into the columns ``velocity.NAME`` or ``displacement.NAME``.

    As in MoveIt Servo, a jog stops the joints that it leaves out, so they get zeros. The joints
    are those of the channel's ``joints`` key. Without that key they are those of the arm that is
    jogged, and any other that has been jogged before.
    """

    def __init__(self, channel: Channel, schema: Schema, context: DecoderContext) -> None:
        self._channel = channel
        self._schema = schema
        self._find_owner = context.owner_joints
        self._column_indices: dict[str, int] = {}
        # Each group and list of joints whose columns have been added.
        self._known_jogs: set[tuple[str, JointNames]] = set()

    @property
    def memory_ns(self) -> int:
        """Earlier jogs matter only if the joints are not listed, because then they add columns."""
        return 0 if self._channel.joints else COMMAND_MEMORY_NS

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return a row for each message. A damaged one gives a row of NaN with no stamp."""
        needs_owner = len(messages) > 0 and not self._channel.joints
        owner = self._find_owner() if needs_owner else None
        stamps_ns = np.zeros(len(messages), np.int64)
        rows: list[list[float]] = []
        for index, data in enumerate(messages):
            try:
                stamps_ns[index], row = self._read_jog(self._schema.decode(data), owner)
            except MalformedError:
                self.malformed += 1
                row = []
            except (AttributeError, TypeError) as error:
                raise ChannelError("its definition of JointJog has other fields.") from error
            rows.append(row)
        # A row is NaN in the columns that only a later message has added.
        values = np.full((len(rows), len(self._column_indices)), np.nan)
        for index, row in enumerate(rows):
            values[index, : len(row)] = row
        return Samples(stamps_ns, stamps_ns, receive_ns, values, tuple(self._column_indices))

    def _read_jog(self, message: Any, owner: OwnerJoints | None) -> tuple[int, list[float]]:
        """Return one message's stamp, and its value for each of the columns so far."""
        jog = object_at(message, self._channel.field)
        if len(jog.displacements) and not len(jog.velocities):
            group = "displacement"
            values = jog.displacements
        else:
            group = "velocity"
            values = jog.velocities
        names = tuple(jog.joint_names)
        if len(values):
            names = names or _names_for_unnamed(len(values), self._channel, self._find_owner)
            if len(names) != len(values):
                raise MalformedError(
                    f"{len(names)} joint names come with {len(values)} of {group}."
                )
        # An empty jog stops every joint. If it is the first, it needs columns to say so.
        if len(values) or not self._column_indices:
            self._add_columns(group, names, owner)
        row = [0.0] * len(self._column_indices)
        for joint, value in zip(names, values, strict=False):
            column = self._column_indices.get(f"{group}.{joint}")
            if column is not None:
                row[column] = float(value)
        return _header_stamp_ns(jog) or _header_stamp_ns(message), row

    def _add_columns(self, group: str, names: JointNames, owner: OwnerJoints | None) -> None:
        """Add the columns that a jog of these joints gives a value, if they are new."""
        if (group, names) in self._known_jogs:
            return
        arm_joints = _joints_of_jogged_arm(owner, names) if owner else ()
        for joint in self._channel.joints or (*arm_joints, *names):
            self._column_indices.setdefault(f"{group}.{joint}", len(self._column_indices))
        if len(self._column_indices) > MAX_COMMAND_COLUMNS:
            raise ChannelError(f"its jogs name over {MAX_COMMAND_COLUMNS} different joints.")
        self._known_jogs.add((group, names))


def _header_stamp_ns(message: Any) -> int:
    return nanoseconds(message.header.stamp) if hasattr(message, "header") else 0


def _joints_of_jogged_arm(owner: OwnerJoints, named: Collection[str]) -> JointNames:
    """Return the owner's joints that a jog of the ``named`` ones either moves or stops.

    A gripper or a second arm on the owner's topic is left out, because the jog does not stop it.
    """
    joints = [joint for joint in owner.joints if joint not in owner.claimed]
    if not owner.is_gripper:
        joints = [joint for joint in joints if joint in named or not names_a_finger(joint)]
    arm_of = _arm_of_each_joint(joints)
    if not named:
        # An empty jog stops the whole arm, but does not say which of two.
        has_one_arm = len(set(arm_of.values())) <= 1
        return tuple(joints) if has_one_arm else ()
    jogged_arms = {arm_of[joint] for joint in named if joint in arm_of}
    return tuple(joint for joint in joints if arm_of[joint] in jogged_arms)


def _arm_of_each_joint(joints: Sequence[str]) -> dict[str, str]:
    """Label each joint with its arm: ``left``, ``right``, or the first word of its name.

    The label is empty for a joint of no such arm, and for all if there are not two such arms.
    """
    labels = {}
    for joint in joints:
        side = re.search("left|right", joint, re.IGNORECASE)
        labels[joint] = side.group() if side else joint.partition("_")[0]
    joint_counts = Counter(labels.values())
    arms = {label for label, count in joint_counts.items() if count >= _MIN_ARM_JOINTS}
    if len(arms) < 2:
        return dict.fromkeys(labels, "")
    return {joint: label if label in arms else "" for joint, label in labels.items()}
