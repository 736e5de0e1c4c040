"""Whether the robot's motion follows its commands, so that they are an action to train on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contact_rig.rig import KINDS, Rig
from contact_rig.rig.pairing import CommandLink, is_gripper, names_a_finger
from contact_rig.samples import EMPTY, Floats, Samples
from contact_rig.units import SECOND
from contact_rig_data.checks.cures import CURES
from contact_rig_sync.commands.held import CommandSignal, held_command
from contact_rig_sync.commands.movement import Movement
from contact_rig_sync.commands.pairing import command_links, find_joint_order, joint_order
from contact_rig_sync.commands.thinning import ThinnedTrace

__all__ = ["CommandFault", "Drive", "Following", "find_joint_order"]

# A command that varies by less than this, in its own unit, differs only by rounding.
_UNCHANGED = 1e-4
# For this long after a command's last change, motion may still be the answer to it.
_SETTLING_NS = 2 * SECOND
_IDLE = {"place": "never changes", "speed": "is zero throughout", "load": "never changes"}


@dataclass(frozen=True)
class CommandFault:
    """Why a command is no action to train on, in one episode.

    Attributes:
        code: ``constant_command`` or ``command_order``.
        channel: The command.
        cause: Sentences that call the command "it".
        cure: What to do about it.
        moved_by: Another command that does account for the motion, if there is one. The episode is
            then sound, as long as ``channel`` is left out of its action.
    """

    code: str
    channel: str
    cause: str
    cure: str
    moved_by: str | None = None

    @property
    def text(self) -> str:
        """The cause, and then the cure."""
        return f"{self.cause} {self.cure}"


@dataclass(frozen=True, eq=False)
class Drive:
    """A command, or the joints of it that go to one channel, with the movement that it drives.

    Attributes:
        name: The command's channel.
        movement: None for a command that is compared with a load, such as a wrench.
    """

    name: str
    command: CommandSignal
    link: CommandLink
    movement: Movement | None

    def is_idle(self, start_ns: int, end_ns: int) -> bool:
        """Whether it asks for nothing new: its target stays, or its speed is zero."""
        values = self.command.during(start_ns, end_ns)
        if not len(values):
            return True
        size = np.abs(values) if self.command.meaning == "speed" else np.ptp(values, axis=0)
        return bool(size.max() < _UNCHANGED)

    @cached_property
    def changes(self) -> np.ndarray:
        """The rows of the command that differ from the row before."""
        steps = np.abs(np.diff(self.command.values, axis=0)).max(axis=1, initial=0)
        return np.flatnonzero(steps >= _UNCHANGED) + 1


class Following:
    """Compares each command with the motion that it drives, from blocks that pass by.

    Push every block of a recording, and then ask about each episode.
    """

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        drivable = {kind for spec in KINDS.values() if spec.is_command for kind in spec.of}
        self._traces = {
            name: ThinnedTrace(channel)
            for name, channel in rig.channels.items()
            if channel.spec.is_command
            or (channel.kind in drivable and channel.spec.senses == "motion")
        }
        self._drives: list[Drive] | None = None
        self._order_faults: list[CommandFault] | None = None

    def push(self, name: str, samples: Samples) -> None:
        """Add the next block of any channel."""
        if name in self._traces:
            self._traces[name].push(samples)
            self._drives = None
            self._order_faults = None

    def trace(self, name: str) -> Samples:
        """A command, or the positions of joints, a gripper or a pose, at 20 Hz in order of time.

        Every change of a command that changes seldom is there. Other channels have no samples.
        """
        return self._traces[name].samples() if name in self._traces else EMPTY

    def drives(self) -> list[Drive]:
        """Each command that has a value, once for each measured channel that it drives."""
        if self._drives is None:
            self._drives = [drive for name in self._rig.commands for drive in self._drives_of(name)]
        return self._drives

    def faults(self, start_ns: int, end_ns: int) -> list[CommandFault]:
        """What is wrong with the commands in the episode from ``start_ns`` to ``end_ns``."""
        if self._order_faults is None:
            self._order_faults = [f for drive in self.drives() if (f := self._order_fault(drive))]
        constant = [self._constant_fault(drive, start_ns, end_ns) for drive in self.drives()]
        return [*self._order_faults, *filter(None, constant)]

    def other_mover(self, drive: Drive, start_ns: int, end_ns: int) -> str | None:
        """Another command that is at work on the same arm or gripper in a stretch of time."""
        for other in self.drives():
            is_rival = other.name != drive.name and self._same_mechanism(drive.link, other.link)
            if is_rival and not other.is_idle(start_ns, end_ns):
                return other.name
        return None

    def _drives_of(self, name: str) -> list[Drive]:
        command = held_command(self.trace(name), self._rig.channels[name])
        if command is None:
            return []
        if not self._rig.channels[name].spec.per_joint and command.meaning == "load":
            owner = self._rig.owner_of(name)
            return [Drive(name, command, CommandLink(owner), None)] if owner else []
        measured = {each: self.trace(each) for each in self._traces}
        drives = []
        for link in command_links(self._rig, name, command, measured):
            spec = self._rig.channels[link.channel].spec
            if link.joints and all(map(names_a_finger, link.joints.values())):
                spec = replace(spec, subject="gripper")  # Its fingers are on an arm's topic.
            movement = Movement.of(spec, measured[link.channel], list(link.joints.values()))
            own = self._part(name, command, list(link.joints)) if link.joints else command
            drives.append(Drive(name, own, link, movement))
        return drives

    def _part(self, name: str, command: CommandSignal, joints: list[str]) -> CommandSignal:
        """The command for some joints, from when the first of those was commanded."""
        part = command.of_joints(joints)
        trace = self.trace(name)
        values = trace.values[:, [trace.columns.index(column) for column in part.columns]]
        sent = part.time_ns >= trace.time_ns[np.isfinite(values).any(axis=1)][0]
        return replace(part, time_ns=part.time_ns[sent], values=part.values[sent])

    def _same_mechanism(self, first: CommandLink, second: CommandLink) -> bool:
        """Whether two links lead to the same joints, or to the joints and the tool of one arm."""
        if first.channel == second.channel:
            shared = set(first.joints.values()) & set(second.joints.values())
            return bool(shared) or not (first.joints and second.joints)
        if is_gripper(self._rig, first.channel) or is_gripper(self._rig, second.channel):
            return False
        one = self._rig.channels[first.channel]
        other = self._rig.channels[second.channel]
        return one.kind != other.kind and (one.hand == other.hand or not (one.hand and other.hand))

    def _order_fault(self, drive: Drive) -> CommandFault | None:
        """The order belongs to the whole recording, so all of it is the evidence."""
        channel = self._rig.channels[drive.name]
        if len(drive.link.joints) < 2 or is_gripper(self._rig, drive.link.channel):
            return None
        order = joint_order(drive.command, self.trace(drive.link.channel))
        if order is None or order == list(drive.link.joints.values()):
            return None
        renamed = dict(zip(drive.link.joints, order, strict=True))
        whole = held_command(self.trace(drive.name), channel) or drive.command
        joints = ", ".join(renamed.get(item, item) for item in whole.items)
        cause = (
            f"Its numbers drive other joints of '{drive.link.channel}' than they are named after, "
            f"since an array is in the controller's own order. They drive joints: [{joints}]."
        )
        cure = (
            f"In the rig file, give '{drive.name}' the key 'joints' with the names in that order."
        )
        return CommandFault("command_order", drive.name, cause, cure)

    def _constant_fault(self, drive: Drive, start_ns: int, end_ns: int) -> CommandFault | None:
        if drive.movement is None or not drive.is_idle(start_ns, end_ns):
            return None
        move = _unexplained_move(drive, drive.movement, start_ns, end_ns)
        if move is None:
            return None
        moved_by = self.other_mover(drive, start_ns, end_ns)
        is_sent = drive.command.time_ns[0] <= end_ns
        if moved_by and (drive.command.meaning != "place" or not is_sent):
            return None  # No speed, or a steady load, is still true beside the other command.
        column, distance = move
        what = _IDLE[drive.command.meaning] if is_sent else "has not been sent yet"
        cause = f"It {what}, while {column} of '{drive.link.channel}' moves by {distance:.3g}. "
        if moved_by:
            cause += f"'{moved_by}' moves the robot instead."
            cure = (
                f"Leave '{drive.name}' out of the rig file, or choose the action with export "
                "--action."
            )
        else:
            cause += "So it is not what moves the robot, and a policy would learn to stand still."
            cure = CURES["constant_command"]
        return CommandFault("constant_command", drive.name, cause, cure, moved_by)


def _unexplained_move(
    drive: Drive, movement: Movement, start_ns: int, end_ns: int
) -> tuple[str, float] | None:
    """The largest move under an idle command that its last change does not account for."""
    time_ns = drive.command.time_ns
    changes = drive.changes[time_ns[drive.changes] <= end_ns]
    of_gripper = movement.spec.subject == "gripper"
    excused = None
    if len(changes):
        start_ns = max(start_ns, int(time_ns[changes[-1]]) + _SETTLING_NS)
        if of_gripper and drive.command.meaning == "place":
            excused = _way_to_goal(drive.command, movement, int(changes[-1]))
    elif of_gripper and time_ns[0] <= end_ns:  # Its first goal may have been a new one.
        start_ns = max(start_ns, int(time_ns[0]) + _SETTLING_NS)
    return movement.largest_move(start_ns, end_ns, excused)


def _way_to_goal(command: CommandSignal, movement: Movement, row: int) -> Floats:
    """(K,) the sign of each finger's move after the change of goal in ``row``, in any units.

    A gripper may go on that way at any time, as when the object is pulled out of its grasp.
    """
    goals = command.at(movement.time_ns)
    sent = np.isfinite(goals[:, 0])
    if not sent.any():
        return np.zeros(len(movement.columns))
    change = command.values[row] - command.values[row - 1]
    along_change = (goals[sent] - goals[sent].mean(axis=0)) @ change
    if np.ptp(along_change) == 0:
        return np.zeros(len(movement.columns))
    return np.asarray(np.sign(along_change @ movement.values[sent]))
