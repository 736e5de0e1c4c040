"""Which measured joint each number of a joint command drives.

Comparing a command with the motion that follows needs this pairing, and a rig file seldom spells
it out. The commanded joints are split into a gripper's fingers and the others. Each part is then
paired in the first of these ways that applies:

1. By name. So one command may drive two arms, or an arm and its gripper.
2. In order, where no name matches. Fingers, or a command of a single number, drive the gripper.
   The others drive the arm's joints.

Where several measured channels fit, the command's ``of`` and ``hand`` keys choose among them. If
they do not, that part of the command stays unpaired and the candidates are reported.

A *holder* of a joint is a measured channel that has its positions.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from contact_rig.rig.kinds import KINDS
from contact_rig.rig.rig import Rig

# For each measured channel's name, the names of the joints whose positions it has.
MeasuredJoints = Mapping[str, Sequence[str]]

_FINGER_NAME = re.compile(
    "|".join(spec.hint for spec in KINDS.values() if spec.subject == "gripper" and spec.hint),
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CommandLink:
    """A measured channel that a command drives.

    Attributes:
        channel: The measured channel's name.
        joints: For each commanded joint, its name in the measured channel. Empty where the whole
            command drives the whole channel, as a pose command drives an arm.
    """

    channel: str
    joints: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Pairing:
    """Everything that one command drives.

    Attributes:
        links: One for each measured channel that it drives.
        undecided: The channels that a part of it fits equally well. That part has no link.
    """

    links: list[CommandLink]
    undecided: list[str]

    def joint_of(self, commanded: str) -> tuple[str, str] | None:
        """Return the measured channel and joint that a commanded joint drives; None if unknown."""
        for link in self.links:
            if commanded in link.joints:
                return link.channel, link.joints[commanded]
        return None


def is_gripper(rig: Rig, name: str) -> bool:
    """Tell whether the channel called ``name`` measures a gripper."""
    return rig.channels[name].spec.subject == "gripper"


def names_a_finger(joint: str) -> bool:
    """Tell whether a joint's name suggests a gripper, as ``finger_joint`` does."""
    return bool(_FINGER_NAME.search(joint))


def is_finger(rig: Rig, name: str, joint: str) -> bool:
    """Tell whether ``joint`` of the channel ``name`` is a gripper's, by the kind or by its name.

    The name matters because an arm's topic often carries its gripper's joints too.
    """
    return is_gripper(rig, name) or names_a_finger(joint)


def main_holder(rig: Rig, holders: Sequence[str], joint: str) -> str:
    """Choose the channel that a joint belongs to, among ``holders`` that read the same messages.

    A channel that claims the joint comes first, then a gripper, and then the earliest.
    """
    return max(holders, key=lambda name: (_claims_joint(rig, name, joint), is_gripper(rig, name)))


def _claims_joint(rig: Rig, name: str, joint: str) -> bool:
    """Tell whether a holder lists its joints, or is of the sort that the joint's name suggests."""
    lists_joints = bool(rig.channels[name].joints)
    return lists_joints or is_gripper(rig, name) == names_a_finger(joint)


def pair_joints(rig: Rig, name: str, commanded: Sequence[str], joints: MeasuredJoints) -> Pairing:
    """Pair the joints of one command with measured joints, as the module's docstring describes.

    Args:
        rig: The rig that has the command and the measured channels.
        name: The name of the command's channel.
        commanded: The names of the command's joints, in order.
        joints: The joints of each measured channel, in order.
    """
    return _JointPairer(rig, name, joints).pair(commanded)


class _JointPairer:
    """Collects the links of one command. ``pair`` is called once."""

    def __init__(self, rig: Rig, name: str, joints: MeasuredJoints) -> None:
        command = rig.channels[name]
        self._rig = rig
        self._owner = command.of
        self._hand = command.hand
        if self._owner and not self._hand:
            self._hand = rig.channels[self._owner].hand
        self._drives_gripper = self._owner is not None and is_gripper(rig, self._owner)

        # The joints of each channel that it may drive. A gripper's command drives nothing else.
        self._candidates = {
            candidate: joints[candidate]
            for candidate in rig.of_kind(*command.spec.of)
            if joints.get(candidate) and (candidate == self._owner or not self._drives_gripper)
        }
        self._links: dict[str, CommandLink] = {}
        self._undecided: list[str] = []

    def pair(self, commanded: Sequence[str]) -> Pairing:
        """Link the arm's part of the command, and then the gripper's."""
        fingers = [joint for joint in commanded if self._drives_gripper or names_a_finger(joint)]
        others = [joint for joint in commanded if joint not in fingers]
        if self._owner and self._owner not in self._candidates:
            others = []  # Its own arm has no positions, and no other arm may stand in for it.

        if self._has_leaders_names(others) or not self._link_by_name(others):
            if self._is_lone_gripper_goal(commanded):
                fingers = list(commanded)
            else:
                self._link_in_order(others, self._arm_joints_of)
        if not self._link_by_name(fingers):
            self._link_in_order(fingers, self._fingers_of)
        return Pairing(list(self._links.values()), list(dict.fromkeys(self._undecided)))

    def _has_leaders_names(self, commanded: Sequence[str]) -> bool:
        """Tell whether several joints share no name with the arm that ``of`` says they drive.

        They are then a leader device's own names, and a match with another arm means nothing.
        """
        owner_joints = self._candidates.get(self._owner or "")
        if owner_joints is None:
            return False
        return len(commanded) > 1 and set(commanded).isdisjoint(owner_joints)

    def _is_lone_gripper_goal(self, commanded: Sequence[str]) -> bool:
        """Tell whether the command is one number with no ``of``, on a rig that has fingers."""
        if len(commanded) != 1 or self._owner:
            return False
        return any(self._fingers_of(name) for name in self._candidates)

    def _link_by_name(self, commanded: Sequence[str]) -> bool:
        """Link each joint to a measured one of the same name. Return whether any name matched."""
        has_match = False
        for joint in commanded:
            holders = [name for name, joints in self._candidates.items() if joint in joints]
            holders = self._on_same_hand(holders)
            if not holders:
                continue
            has_match = True
            if holder := self._choose(holders, joint):
                self._link(holder, {joint: joint})
        return has_match

    def _link_in_order(
        self, commanded: Sequence[str], joints_of: Callable[[str], list[str]]
    ) -> None:
        """Link joints to those of one channel by their order.

        Args:
            commanded: The commanded joints, whose names match no measured ones.
            joints_of: Gives those of a channel's joints that they may stand for.
        """
        holders = self._on_same_hand([name for name in self._candidates if joints_of(name)])
        if not holders or not commanded:
            return
        first_joint = joints_of(holders[0])[0]
        holder = self._choose(holders, first_joint)
        if holder is None:
            return
        measured = joints_of(holder)
        all_measured = self._candidates[holder]
        if len(commanded) == len(measured):
            self._link(holder, dict(zip(commanded, measured, strict=True)))
        elif len(commanded) == 1 and is_finger(self._rig, holder, measured[0]):
            self._link(holder, {commanded[0]: measured[0]})  # One goal moves all its fingers.
        elif len(commanded) == len(all_measured):
            self._link(holder, dict(zip(commanded, all_measured, strict=True)))
        elif self._owner or len(commanded) < len(measured):
            self._link(holder, {})  # It drives this channel, but which joints is unknown.

    def _link(self, holder: str, joints: dict[str, str]) -> None:
        """Note that the command drives ``holder``, and add pairs of joints to that link."""
        self._links.setdefault(holder, CommandLink(holder)).joints.update(joints)

    def _fingers_of(self, name: str) -> list[str]:
        return [joint for joint in self._candidates[name] if is_finger(self._rig, name, joint)]

    def _arm_joints_of(self, name: str) -> list[str]:
        return [joint for joint in self._candidates[name] if not is_finger(self._rig, name, joint)]

    def _on_same_hand(self, names: list[str]) -> list[str]:
        """Drop the channels that belong to another hand, unless the command's ``of`` names them."""
        if not self._hand:
            return names
        return [
            name
            for name in names
            if name == self._owner or self._rig.channels[name].hand in ("", self._hand)
        ]

    def _choose(self, holders: list[str], joint: str) -> str | None:
        """Return the one of ``holders`` that the rig file singles out for ``joint``.

        If it singles out none, the best ones are noted as undecided and the result is None.
        """
        rig = self._rig
        owner_topic = rig.channels[self._owner].topic if self._owner else None
        # Each preference narrows the choice in turn, unless no holder meets it.
        preferences: list[Callable[[str], bool]] = [
            lambda name: rig.channels[name].topic == owner_topic,
            lambda name: rig.channels[name].hand == self._hand,
            # An arm's channel that lists no joints also holds those of the gripper on its topic.
            lambda name: is_gripper(rig, name) and _claims_joint(rig, name, joint),
            lambda name: name == self._owner,
        ]
        for is_preferred in preferences:
            preferred = [name for name in holders if is_preferred(name)]
            holders = preferred or holders

        sources = {(rig.channels[name].topic, rig.channels[name].field) for name in holders}
        if len(sources) == 1 and all(joint in self._candidates[name] for name in holders):
            return main_holder(rig, holders, joint)
        if len(holders) == 1:
            return holders[0]
        self._undecided += holders
        return None
