"""Which measured joints each number of a joint command drives."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from contact_rig.rig.kinds import KINDS
from contact_rig.rig.rig import Rig

MeasuredJoints = Mapping[str, Sequence[str]]
"""The names of the joints whose positions each channel has."""

_FINGER = re.compile(
    "|".join(spec.hint for spec in KINDS.values() if spec.subject == "gripper" and spec.hint),
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Link:
    """A measured channel that a command drives.

    Attributes:
        joints: For each commanded joint, its name in the measured channel. Empty where the whole
            command drives the whole channel, as a pose command drives an arm.
    """

    channel: str
    joints: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Pairing:
    """What one command drives.

    Attributes:
        undecided: The channels that a part of it fits equally well. That part has no link.
    """

    links: list[Link]
    undecided: list[str]

    def joint_of(self, commanded: str) -> tuple[str, str] | None:
        """The measured channel and joint that a commanded joint drives, if that is known."""
        for link in self.links:
            if commanded in link.joints:
                return link.channel, link.joints[commanded]
        return None


def is_gripper(rig: Rig, name: str) -> bool:
    """Whether the channel ``name`` measures a gripper."""
    return rig.channels[name].spec.subject == "gripper"


def names_a_finger(joint: str) -> bool:
    """Whether a joint's name is that of a gripper's, as where an arm's topic has its gripper."""
    return bool(_FINGER.search(joint))


def is_finger(rig: Rig, name: str, joint: str) -> bool:
    """Whether a joint of the channel ``name`` is a gripper's."""
    return is_gripper(rig, name) or names_a_finger(joint)


def pair_joints(rig: Rig, name: str, commanded: Sequence[str], joints: MeasuredJoints) -> Pairing:
    """Pair the ``commanded`` joints of the command ``name`` with the measured ``joints``.

    Joints are matched by name, so one command may drive two arms, or an arm and its gripper.
    Where no name matches, a single number or a finger drives the gripper, and the rest drive the
    arm's joints in order. The command's ``of`` and ``hand`` choose among several channels.
    """
    return _Pairer(rig, name, joints).pair(commanded)


class _Pairer:
    def __init__(self, rig: Rig, name: str, joints: MeasuredJoints) -> None:
        self._rig = rig
        self._command = rig.channels[name]
        self._of = self._command.of
        self._hand = self._command.hand or (rig.channels[self._of].hand if self._of else "")
        self._drives_gripper = self._of is not None and is_gripper(rig, self._of)
        self._joints = {
            each: joints[each]
            for each in rig.of_kind(*self._command.spec.of)
            if joints.get(each) and (each == self._of or not self._drives_gripper)
        }
        self._links: dict[str, Link] = {}
        self._undecided: list[str] = []

    def pair(self, commanded: Sequence[str]) -> Pairing:
        fingers = [joint for joint in commanded if self._drives_gripper or names_a_finger(joint)]
        others = [joint for joint in commanded if joint not in fingers]
        own = self._joints.get(self._of or "")
        # Names that only another arm has are a leader's own, if ``of`` says which arm it drives.
        is_foreign = own is not None and len(others) > 1 and not set(others) & set(own)
        if self._of and own is None:
            others = []  # Its own arm has no positions, and no other arm stands in.
        if is_foreign or not self._link_by_name(others):
            if len(commanded) == 1 and not self._of and any(map(self._fingers, self._joints)):
                fingers = list(commanded)
            else:
                self._link_in_order(others, self._arm_joints)
        if not self._link_by_name(fingers):
            self._link_in_order(fingers, self._fingers)
        return Pairing(list(self._links.values()), list(dict.fromkeys(self._undecided)))

    def _link_by_name(self, commanded: Sequence[str]) -> bool:
        """Link the joints that a channel has by the same name, and say if there are any."""
        has_namesake = False
        for joint in commanded:
            holders = self._on_its_side([c for c, own in self._joints.items() if joint in own])
            has_namesake |= bool(holders)
            if holder := self._choose(holders, joint):
                self._link(holder, {joint: joint})
        return has_namesake

    def _link_in_order(self, commanded: Sequence[str], part: Callable[[str], list[str]]) -> None:
        """``part`` gives those joints of a channel that the commanded ones may stand for."""
        holders = self._on_its_side([each for each in self._joints if part(each)])
        holder = self._choose(holders, part(holders[0])[0]) if holders and commanded else None
        if holder is None:
            return
        measured = part(holder)
        if len(commanded) == len(measured):
            self._link(holder, dict(zip(commanded, measured, strict=True)))
        elif len(commanded) == 1 and is_finger(self._rig, holder, measured[0]):
            self._link(holder, {commanded[0]: measured[0]})  # One goal moves all its fingers.
        elif len(commanded) == len(self._joints[holder]):
            self._link(holder, dict(zip(commanded, self._joints[holder], strict=True)))
        elif self._of or len(commanded) < len(measured):
            self._link(holder, {})

    def _link(self, holder: str, joints: dict[str, str]) -> None:
        self._links.setdefault(holder, Link(holder)).joints.update(joints)

    def _fingers(self, name: str) -> list[str]:
        return [joint for joint in self._joints[name] if is_finger(self._rig, name, joint)]

    def _arm_joints(self, name: str) -> list[str]:
        return [joint for joint in self._joints[name] if not is_finger(self._rig, name, joint)]

    def _on_its_side(self, names: list[str]) -> list[str]:
        if not self._hand:
            return names
        hands = {name: self._rig.channels[name].hand for name in names}
        return [name for name in names if name == self._of or hands[name] in ("", self._hand)]

    def _choose(self, holders: list[str], joint: str) -> str | None:
        """The one of ``holders`` that the rig file singles out. Notes them if it does not."""
        channels = self._rig.channels
        preferences: list[Callable[[str], bool]] = [
            lambda each: self._of is not None and channels[each].topic == channels[self._of].topic,
            lambda each: channels[each].hand == self._hand,
            # An arm's channel that lists no joints also holds those of the gripper on its topic.
            lambda each: is_gripper(self._rig, each) and _is_its_own(self._rig, each, joint),
            lambda each: each == self._of,
        ]
        for is_preferred in preferences:
            holders = list(filter(is_preferred, holders)) or holders
        shares_one_source = len({(channels[c].topic, channels[c].field) for c in holders}) == 1
        if shares_one_source and all(joint in self._joints[each] for each in holders):
            return main_holder(self._rig, holders, joint)
        if len(holders) == 1:
            return holders[0]
        self._undecided += holders
        return None


def main_holder(rig: Rig, holders: Sequence[str], joint: str) -> str:
    """Of the channels that take one joint from the same messages, the one that it belongs to."""
    return max(holders, key=lambda each: (_is_its_own(rig, each, joint), is_gripper(rig, each)))


def _is_its_own(rig: Rig, name: str, joint: str) -> bool:
    """Whether a channel lists a joint, or is of the sort that the joint's name suggests."""
    return bool(rig.channels[name].joints) or is_gripper(rig, name) == names_a_finger(joint)
