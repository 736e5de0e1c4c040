"""Names for the numbers of a message that has none, from the channel that ``of`` names."""

from dataclasses import dataclass

import numpy as np

from contact_rig.errors import ChannelError, NotKnownYet
from contact_rig.rig import Rig
from contact_rig.rig.pairing import names_a_finger
from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND

Names = tuple[str, ...]

# The owner is watched for this long, to hear each publisher that shares its topic.
_WATCH_NS = 250 * MILLISECOND


@dataclass(frozen=True)
class OwnerJoints:
    """The joints of the channel that a command drives, or that a torque belongs to.

    Attributes:
        name: The name of that channel.
        groups: Each set of joints that come together in a message, in the message's order.
        is_gripper: Whether that channel is a gripper.
        claimed: The joints that other channels on its topic list as theirs.
    """

    name: str
    groups: tuple[Names, ...]
    is_gripper: bool = False
    claimed: frozenset[str] = frozenset()

    @property
    def joints(self) -> Names:
        """All its joints."""
        return tuple(dict.fromkeys(joint for group in self.groups for joint in group))

    def names_for(self, count: int) -> Names:
        """The joints that ``count`` numbers stand for. ``ChannelError`` unless that is plain.

        They are those of one message, or what is left of them without another channel's joints,
        or without the gripper's joints on an arm's topic and the arm's on a gripper's.
        """
        fitting = set()
        for group in self.groups:
            unclaimed = tuple(joint for joint in group if joint not in self.claimed)
            own_sort = tuple(j for j in group if names_a_finger(j) == self.is_gripper)
            fitting |= {names for names in (group, unclaimed, own_sort) if len(names) == count}
        if len(fitting) == 1:
            return fitting.pop()
        has = f"has the joints {', '.join(self.joints)}" if self.groups else "has no message"
        raise ChannelError(
            f"its messages have {count} numbers and no names, and channel '{self.name}' {has}. "
            "Add 'joints: [...]' to this channel, with a name for each number in the message's "
            "order."
        )


class OwnerWatch:
    """Learns a channel's joints from its ``joints`` key, or else from its first samples."""

    def __init__(self, rig: Rig, name: str) -> None:
        self._rig = rig
        self._name = name
        listed = rig.channels[name].joints
        self._groups: dict[Names, None] = {listed: None} if listed else {}
        self._end_ns: int | None = None
        self.is_complete = bool(listed)

    def add(self, samples: Samples, until_ns: int = 0) -> None:
        """Take in the next block, with which all that was received before ``until_ns`` is in."""
        if self.is_complete:
            return
        if len(samples):
            if self._end_ns is None:
                self._end_ns = int(samples.receive_ns[0]) + _WATCH_NS
            until_ns = max(until_ns, int(samples.receive_ns[-1]))
            self._add_groups(samples[samples.receive_ns < self._end_ns])
        self.is_complete = self._end_ns is not None and until_ns >= self._end_ns

    def _add_groups(self, samples: Samples) -> None:
        joints = [column.partition(".")[2] for column in samples.columns]
        for known in dict.fromkeys(map(tuple, np.isfinite(samples.values).tolist())):
            present = {joint for joint, has_value in zip(joints, known, strict=True) if has_value}
            if present:
                self._groups[
                    tuple(joint for joint in dict.fromkeys(joints) if joint in present)
                ] = None

    def close(self) -> None:
        """Note that no more samples will come."""
        self.is_complete = True

    def result(self) -> OwnerJoints:
        """What was learnt. Raises ``NotKnownYet`` while the first samples are still awaited."""
        if not self.is_complete:
            raise NotKnownYet(f"it waits for the joint names of channel '{self._name}'.")
        owner = self._rig.channels[self._name]
        claimed = frozenset(
            joint
            for name, other in self._rig.channels.items()
            if name != self._name and other.topic == owner.topic and not other.spec.of
            for joint in other.joints or ()
        )
        return OwnerJoints(
            self._name, tuple(self._groups), owner.spec.subject == "gripper", claimed
        )
