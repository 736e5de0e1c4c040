"""JointJog messages as rows. As in MoveIt Servo, a jog stops the joints that it leaves out."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.field_path import object_at
from contact_rig.messages.joint_names import Names, OwnerJoints
from contact_rig.messages.joints import FindOwner, names_for
from contact_rig.messages.row_decoder import RowDecoder
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import Channel
from contact_rig.rig.pairing import names_a_finger
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND

_MAX_COLUMNS = 1000
# Joints that share the first word of their names are an arm of their own, if there are this many.
_LEAST_ARM_JOINTS = 4


class JogDecoder(RowDecoder):
    """Gives one row for each message, with zero for each joint that the message leaves out.

    The joints are the channel's ``joints``. Without that key they are those of the arm that it
    jogs, and any other that has been jogged before.
    """

    def __init__(self, channel: Channel, schema: Schema, find_owner: FindOwner) -> None:
        self._channel = channel
        self._schema = schema
        self._find_owner = find_owner
        self._index: dict[str, int] = {}
        self._seen: set[tuple[str, Names]] = set()

    @property
    def memory_ns(self) -> int:
        return 0 if self._channel.joints else SECOND // 4

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        owner = self._find_owner() if len(messages) and not self._channel.joints else None
        stamps = np.zeros(len(messages), np.int64)
        rows: list[list[float]] = []
        for number, data in enumerate(messages):
            try:
                stamps[number], row = self._read(self._schema.decode(data), owner)
            except MalformedError:
                self.malformed += 1
                row = []
            except (AttributeError, TypeError) as error:
                raise ChannelError("its definition of JointJog has other fields.") from error
            rows.append(row)
        values = np.full((len(rows), len(self._index)), np.nan)
        for number, row in enumerate(rows):
            values[number, : len(row)] = row
        return Samples(stamps, stamps, received, values, tuple(self._index))

    def _read(self, message: Any, owner: OwnerJoints | None) -> tuple[int, list[float]]:
        """One message's stamp, and its value for each of the columns so far."""
        jog = object_at(message, self._channel.field)
        is_displacement = len(jog.displacements) > 0 and not len(jog.velocities)
        group = "displacement" if is_displacement else "velocity"
        numbers = jog.displacements if is_displacement else jog.velocities
        names = tuple(jog.joint_names)
        if len(numbers) and not names:
            names = names_for(len(numbers), self._channel, self._find_owner)
        if len(numbers) and len(names) != len(numbers):
            raise MalformedError(f"{len(names)} joint names come with {len(numbers)} of {group}.")
        if len(numbers) or not self._index:
            self._add_columns(group, names, owner)
        row = [0.0] * len(self._index)
        for joint, number in zip(names, numbers, strict=False):
            if f"{group}.{joint}" in self._index:
                row[self._index[f"{group}.{joint}"]] = float(number)
        return _stamp_of(jog) or _stamp_of(message), row

    def _add_columns(self, group: str, names: Names, owner: OwnerJoints | None) -> None:
        if (group, names) in self._seen:
            return
        arm = _joints_stopped(owner, names) if owner else ()
        for joint in self._channel.joints or (*arm, *names):
            self._index.setdefault(f"{group}.{joint}", len(self._index))
        if len(self._index) > _MAX_COLUMNS:
            raise ChannelError(f"its jogs name over {_MAX_COLUMNS} different joints.")
        self._seen.add((group, names))


def _stamp_of(message: Any) -> int:
    return nanoseconds(message.header.stamp) if hasattr(message, "header") else 0


def _joints_stopped(owner: OwnerJoints, named: Collection[str]) -> Names:
    """The owner's joints that a jog of the ``named`` ones is for: no gripper's or other arm's."""
    joints = [joint for joint in owner.joints if joint not in owner.claimed]
    if not owner.is_gripper:
        joints = [joint for joint in joints if joint in named or not names_a_finger(joint)]
    arms = _arm_of_each(joints)
    jogged = {arms[joint] for joint in named if joint in arms}
    if not jogged and (named or len(set(arms.values())) > 1):
        return ()
    return tuple(joint for joint in joints if not named or arms[joint] in jogged)


def _arm_of_each(joints: Sequence[str]) -> dict[str, str]:
    """What tells two arms on one topic apart: a side, or a first word. Empty if nothing does."""
    words = {}
    for joint in joints:
        side = re.search("left|right", joint, re.IGNORECASE)
        words[joint] = side.group() if side else joint.partition("_")[0]
    arms = [word for word, count in Counter(words.values()).items() if count >= _LEAST_ARM_JOINTS]
    return {joint: word if len(arms) > 1 and word in arms else "" for joint, word in words.items()}
