"""What the decoder of a command needs to know about the joints that the command drives.

Two things come from other channels:

- **Names.** A Float64MultiArray has numbers and no joint names. It takes them from its *owner*,
  which is the channel that its ``of`` key names. An external torque has an owner too.
  ``OwnerJointsLearner`` learns the owner's joints, and ``OwnerJoints`` is the result.
- **Positions.** A trajectory whose first point is far ahead sets out from where the joints are.
  ``MeasuredPositions`` keeps their recent positions.

The code that reads the topics feeds both, and passes them to a decoder in its ``DecoderContext``.
"""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from contact_rig.errors import ChannelError, NotKnownYet
from contact_rig.rig import Rig
from contact_rig.rig.pairing import names_a_finger, pair_joints
from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND, SECOND

JointNames = tuple[str, ...]

# The owner's first samples are watched for this long, so as to hear from each publisher that
# shares its topic. Chosen by judgement.
_LEARNING_TIME_NS = 250 * MILLISECOND
# A position that was received longer ago than this no longer says where a joint is. Chosen by
# judgement.
MAX_POSITION_AGE_NS = 500 * MILLISECOND
# Positions are kept for this long, because a command may be decoded later than the positions that
# were received with it. Chosen by judgement.
_POSITION_HISTORY_NS = 2 * SECOND


@dataclass(frozen=True)
class OwnerJoints:
    """The joints of the channel that a command drives, or that a torque belongs to.

    Attributes:
        name: The name of that channel.
        groups: Each set of joints that come together in one message, in the message's order.
            There are several if several publishers share the topic.
        is_gripper: Whether that channel is a gripper.
        claimed: The joints that other channels on its topic list as theirs.
    """

    name: str
    groups: tuple[JointNames, ...]
    is_gripper: bool = False
    claimed: frozenset[str] = frozenset()

    @property
    def joints(self) -> JointNames:
        """All its joints, each once, in order of first appearance."""
        return tuple(dict.fromkeys(joint for group in self.groups for joint in group))

    def names_for(self, count: int) -> JointNames:
        """Return the joints that ``count`` unnamed numbers stand for.

        Each group offers three candidates: all its joints, those that no other channel claims,
        and those of the owner's own sort, which are fingers for a gripper and the rest for an arm.

        Raises:
            ChannelError: No candidate has that many joints, or different ones do.
        """
        fitting = set()
        for group in self.groups:
            unclaimed = tuple(joint for joint in group if joint not in self.claimed)
            own_sort = tuple(joint for joint in group if names_a_finger(joint) == self.is_gripper)
            fitting |= {names for names in (group, unclaimed, own_sort) if len(names) == count}
        if len(fitting) == 1:
            return fitting.pop()
        has = f"has the joints {', '.join(self.joints)}" if self.groups else "has no message"
        raise ChannelError(
            f"its messages have {count} numbers and no names, and channel '{self.name}' {has}. "
            "Add 'joints: [...]' to this channel, with a name for each number in the message's "
            "order."
        )


# Returns the joints of a channel's owner, or None if it has no owner. It may raise NotKnownYet.
FindOwnerJoints = Callable[[], OwnerJoints | None]


class OwnerJointsLearner:
    """Learns a channel's joints from its ``joints`` key, or else from its first samples.

    Args:
        rig: The rig.
        name: The name of the channel, which is the owner of some other.

    Attributes:
        is_complete: Whether it needs no more samples.
    """

    def __init__(self, rig: Rig, name: str) -> None:
        self._rig = rig
        self._name = name
        listed = rig.channels[name].joints
        self.is_complete = bool(listed)
        # A dict serves as a set that keeps its order.
        self._groups: dict[JointNames, None] = {listed: None} if listed else {}
        # The receive time at which learning ends, once the first sample has come.
        self._end_ns: int | None = None

    def add(self, samples: Samples, until_ns: int = 0) -> None:
        """Take in the channel's next block.

        Args:
            samples: The block, which may be empty.
            until_ns: No sample that is still to come was received before this time.
        """
        if self.is_complete:
            return
        if len(samples):
            if self._end_ns is None:
                self._end_ns = int(samples.receive_ns[0]) + _LEARNING_TIME_NS
            until_ns = max(until_ns, int(samples.receive_ns[-1]))
            self._add_groups(samples[samples.receive_ns < self._end_ns])
        self.is_complete = self._end_ns is not None and until_ns >= self._end_ns

    def _add_groups(self, samples: Samples) -> None:
        """Note each set of joints that have values in the same row."""
        joint_of_column = [column.partition(".")[2] for column in samples.columns]
        all_joints = dict.fromkeys(joint_of_column)
        has_value = np.isfinite(samples.values).tolist()
        distinct_rows = dict.fromkeys(map(tuple, has_value))
        for row in distinct_rows:
            present = {joint for joint, known in zip(joint_of_column, row, strict=True) if known}
            if present:
                group = tuple(joint for joint in all_joints if joint in present)
                self._groups[group] = None

    def close(self) -> None:
        """Note that no more samples will come."""
        self.is_complete = True

    def result(self) -> OwnerJoints:
        """Return what was learnt.

        Raises:
            NotKnownYet: It still needs samples.
        """
        if not self.is_complete:
            raise NotKnownYet(f"it waits for the joint names of channel '{self._name}'.")
        owner = self._rig.channels[self._name]
        claimed: set[str] = set()
        for name, other in self._rig.channels.items():
            # A command or a torque lists joints that belong to another channel, so it claims none.
            if name != self._name and other.topic == owner.topic and not other.spec.of:
                claimed.update(other.joints or ())
        is_gripper = owner.spec.subject == "gripper"
        return OwnerJoints(self._name, tuple(self._groups), is_gripper, frozenset(claimed))


def driven_channels(rig: Rig, command: str) -> list[str]:
    """Return the names of the channels that may measure the joints of a joint command."""
    return list(rig.of_kind(*rig.channels[command].spec.of))


class MeasuredPositions:
    """Keeps the recent samples of the channels that measure joints."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._blocks: dict[str, deque[Samples]] = {}

    def add(self, name: str, samples: Samples) -> None:
        """Take in the next block of the channel ``name``, and forget its old blocks."""
        if not len(samples):
            return
        blocks = self._blocks.setdefault(name, deque())
        oldest_needed_ns = samples.receive_ns[0] - _POSITION_HISTORY_NS
        while blocks and blocks[0].receive_ns[-1] < oldest_needed_ns:
            blocks.popleft()
        blocks.append(samples)

    def before(self, command: str, joints: Sequence[str], receive_ns: int) -> dict[str, float]:
        """Return where a command's joints were last measured before a time.

        Args:
            command: The name of the command's channel.
            joints: The joints that it commands.
            receive_ns: The time, as a receive time.

        Returns:
            The position of each joint by name. A joint is left out unless some channel has
            measured it, under that very name, within ``MAX_POSITION_AGE_NS``.
        """
        latest = {name: self._latest_positions(name, receive_ns) for name in self._blocks}
        measured_joints = {name: list(positions) for name, positions in latest.items()}
        pairing = pair_joints(self._rig, command, joints, measured_joints)
        positions = {}
        for link in pairing.links:
            for commanded_joint, measured_joint in link.joints.items():
                if commanded_joint == measured_joint:
                    positions[commanded_joint] = latest[link.channel][measured_joint]
        return positions

    def _latest_positions(self, name: str, receive_ns: int) -> dict[str, float]:
        """Return the last fresh position before a receive time, for each joint of one channel."""
        positions = {}
        for block in self._blocks[name]:
            age_ns = receive_ns - block.receive_ns
            fresh = block[(age_ns > 0) & (age_ns <= MAX_POSITION_AGE_NS)]
            values_by_joint = fresh.field("position").T
            for joint, values in zip(fresh.names("position"), values_by_joint, strict=True):
                known = values[np.isfinite(values)]
                if len(known):
                    positions[joint] = float(known[-1])
        return positions
