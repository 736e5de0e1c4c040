"""Which measured channels a command drives, and which joints of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_sync.commands.held import HeldCommand


@dataclass(frozen=True)
class Link:
    """A measured channel that a command drives.

    Attributes:
        joints: For each commanded joint, its name in the measured channel. Empty where the whole
            command drives the whole channel, as a pose command drives an arm.
    """

    channel: str
    joints: dict[str, str] = field(default_factory=dict)


def links_of(
    rig: Rig, name: str, command: HeldCommand, measured: Mapping[str, Samples]
) -> list[Link]:
    """What the command ``name`` drives, among the ``measured`` channels that have samples.

    Joints are matched by name, so one command may drive two arms, or an arm and its gripper.
    Where no name matches, a command drives its ``of``; a single number drives the gripper.
    The list is empty if the rig file leaves it open.
    """
    channel = rig.channels[name]
    candidates = [each for each in rig.of_kind(*channel.spec.of) if len(measured.get(each, ()))]
    owner = rig.owner_of(name)
    if not channel.spec.per_joint:
        return [Link(owner)] if owner in candidates else []
    joints = {each: measured[each].names("position") for each in candidates}
    by_name = _links_by_name(rig, name, command.items, joints)
    if by_name and (channel.of is None or any(link.channel == channel.of for link in by_name)):
        return by_name
    grippers = [each for each in candidates if is_gripper(rig, each)]
    if channel.of is None and len(command.items) == 1 and grippers:
        owner = _only(rig, name, grippers)
    if owner not in candidates:
        return []
    if len(command.items) == len(joints[owner]):
        return [Link(owner, dict(zip(command.items, joints[owner], strict=True)))]
    return [Link(owner)] if channel.of or len(command.items) < len(joints[owner]) else []


def is_gripper(rig: Rig, name: str) -> bool:
    """Whether the channel ``name`` measures a gripper."""
    return rig.channels[name].spec.subject == "gripper"


def _links_by_name(
    rig: Rig, name: str, commanded: list[str], joints: Mapping[str, list[str]]
) -> list[Link]:
    links: dict[str, Link] = {}
    for joint in commanded:
        holders = [each for each, names in joints.items() if joint in names]
        # An arm's channel that lists no joints also holds those of the gripper on its topic.
        grippers = [each for each in holders if is_gripper(rig, each)]
        if holder := _only(rig, name, grippers or holders):
            links.setdefault(holder, Link(holder)).joints[joint] = joint
    return list(links.values())


def _only(rig: Rig, name: str, candidates: list[str]) -> str | None:
    """The candidate that the command's ``of`` or ``hand`` singles out, or the only one."""
    command = rig.channels[name]
    if command.of in candidates:
        return command.of
    if len(candidates) > 1:
        candidates = [each for each in candidates if rig.channels[each].hand == command.hand]
    return candidates[0] if len(candidates) == 1 else None
