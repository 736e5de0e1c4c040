"""Tells whether the robot follows its commands, so that they are an action to train on.

Commands and measured motion are thinned to 20 Hz as the bag is read. Each command is then paired
with what it drives, and two faults are looked for:

    constant_command   The command stays the same in an episode, while what it drives moves.
    command_order      The numbers of an array drive other joints than they are named after.

``check`` and the export both ask here. The numbers in this file were chosen by judgement.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from contact_rig.rig import KINDS, Rig
from contact_rig.rig.pairing import CommandLink, is_gripper, names_a_finger
from contact_rig.samples import EMPTY, Floats, Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.checks.cures import CURES
from contact_rig_sync.commands.held import CommandSignal, held_command
from contact_rig_sync.commands.movement import Movement
from contact_rig_sync.commands.pairing import command_links, joint_order
from contact_rig_sync.commands.thinning import ThinnedTrace

# A command that varies by less than this, in its own unit, differs only by rounding.
_MIN_CHANGE = 1e-4
# For this long after a command's last change, motion may still be the answer to it.
_SETTLING_NS = 2 * SECOND


@dataclass(frozen=True)
class CommandFault:
    """Why a command is no action to train on, in one episode.

    Attributes:
        code: ``constant_command`` or ``command_order``.
        channel: The command's name.
        cause: What is wrong, in sentences that call the command "it".
        cure: What to do about it.
        moved_by: Another command that does account for the motion, if there is one. The episode is
            then good, as long as ``channel`` is left out of its action.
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
class CommandDrive:
    """A command together with one measured channel that it drives.

    Attributes:
        name: The command's name.
        command: Its values. If it drives several channels, only those of this channel's joints.
        link: The driven channel, and which of its joints each commanded joint is.
        movement: How that channel moved. None for a Cartesian load such as a wrench, which need
            not cause any motion.
    """

    name: str
    command: CommandSignal
    link: CommandLink
    movement: Movement | None

    def is_idle(self, start_ns: int, end_ns: int) -> bool:
        """Return whether it asks for nothing new between two times.

        That is so if its target or its load stays the same, or if its speed is zero.
        """
        values = self.command.during(start_ns, end_ns)
        if not len(values):
            return True
        sizes = np.abs(values) if self.command.meaning == "speed" else np.ptp(values, axis=0)
        return bool(sizes.max() < _MIN_CHANGE)

    @cached_property
    def changed_rows(self) -> Times:
        """The rows of the command that differ from the row before."""
        steps = np.abs(np.diff(self.command.values, axis=0)).max(axis=1, initial=0)
        return np.flatnonzero(steps >= _MIN_CHANGE) + 1


class CommandFollowing:
    """Compares each command with the motion that it drives.

    Push every block of a recording, and then ask for the ``faults`` of each episode.
    """

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        drivable_kinds = {kind for spec in KINDS.values() if spec.is_command for kind in spec.of}
        self._traces = {
            name: ThinnedTrace(channel)
            for name, channel in rig.channels.items()
            if channel.spec.is_command
            or (channel.kind in drivable_kinds and channel.spec.senses == "motion")
        }
        # These are worked out when they are first asked for, and forgotten at each push.
        self._drives: list[CommandDrive] | None = None
        self._order_faults: list[CommandFault] | None = None

    def push(self, name: str, samples: Samples) -> None:
        """Take the next block of any channel."""
        if name in self._traces:
            self._traces[name].push(samples)
            self._drives = None
            self._order_faults = None

    def trace(self, name: str) -> Samples:
        """Return a command, or the positions of joints, a gripper or a pose, at 20 Hz.

        The samples are in order of time. A command that changes seldom keeps every change. Any
        other channel has no samples.
        """
        return self._traces[name].samples() if name in self._traces else EMPTY

    def drives(self) -> list[CommandDrive]:
        """Return each command that has a value, once for each measured channel that it drives."""
        if self._drives is None:
            self._drives = [drive for name in self._rig.commands for drive in self._drives_of(name)]
        return self._drives

    def faults(self, start_ns: int, end_ns: int) -> list[CommandFault]:
        """Return what is wrong with the commands in the episode between two times."""
        if self._order_faults is None:
            order_faults = [self._order_fault(drive) for drive in self.drives()]
            self._order_faults = [fault for fault in order_faults if fault]
        constant_faults = [self._constant_fault(drive, start_ns, end_ns) for drive in self.drives()]
        return self._order_faults + [fault for fault in constant_faults if fault]

    def other_mover(self, drive: CommandDrive, start_ns: int, end_ns: int) -> str | None:
        """Return another command that works the same arm or gripper between two times, if any."""
        for other in self.drives():
            is_rival = other.name != drive.name and self._is_same_mechanism(drive.link, other.link)
            if is_rival and not other.is_idle(start_ns, end_ns):
                return other.name
        return None

    def _drives_of(self, name: str) -> list[CommandDrive]:
        channel = self._rig.channels[name]
        command = held_command(self.trace(name), channel)
        if command is None:
            return []
        if not channel.spec.per_joint and command.meaning == "load":
            owner = self._rig.owner_of(name)
            return [CommandDrive(name, command, CommandLink(owner), None)] if owner else []
        traces = {each: self.trace(each) for each in self._traces}
        drives = []
        for link in command_links(self._rig, name, command, traces):
            spec = self._rig.channels[link.channel].spec
            driven_joints = list(link.joints.values())
            if driven_joints and all(map(names_a_finger, driven_joints)):
                spec = replace(spec, subject="gripper")  # Its fingers are on an arm's topic.
            movement = Movement.of(spec, traces[link.channel], driven_joints)
            part = self._of_joints(name, command, list(link.joints)) if link.joints else command
            drives.append(CommandDrive(name, part, link, movement))
        return drives

    def _of_joints(self, name: str, command: CommandSignal, joints: list[str]) -> CommandSignal:
        """Return the command for some joints, from when the first of those was commanded."""
        part = command.of_joints(joints)
        trace = self.trace(name)
        values = trace.values[:, [trace.columns.index(column) for column in part.columns]]
        first_sent_ns = trace.time_ns[np.isfinite(values).any(axis=1)][0]
        is_sent = part.time_ns >= first_sent_ns
        return replace(part, time_ns=part.time_ns[is_sent], values=part.values[is_sent])

    def _is_same_mechanism(self, first: CommandLink, second: CommandLink) -> bool:
        """Return whether two links lead to the same joints, or to one arm's joints and its tool."""
        if first.channel == second.channel:
            if not first.joints or not second.joints:
                return True
            return bool(set(first.joints.values()) & set(second.joints.values()))
        if is_gripper(self._rig, first.channel) or is_gripper(self._rig, second.channel):
            return False
        one = self._rig.channels[first.channel]
        other = self._rig.channels[second.channel]
        may_share_hand = one.hand == other.hand or not one.hand or not other.hand
        return one.kind != other.kind and may_share_hand

    def _order_fault(self, drive: CommandDrive) -> CommandFault | None:
        """Look for an array in the wrong order. The whole recording is the evidence for that."""
        link = drive.link
        if len(link.joints) < 2 or is_gripper(self._rig, link.channel):
            return None
        true_order = joint_order(drive.command, self.trace(link.channel))
        if true_order is None or true_order == list(link.joints.values()):
            return None
        true_names = dict(zip(link.joints, true_order, strict=True))
        channel = self._rig.channels[drive.name]
        whole_command = held_command(self.trace(drive.name), channel) or drive.command
        joints = ", ".join(true_names.get(item, item) for item in whole_command.items)
        cause = (
            f"Its numbers drive other joints of '{link.channel}' than they are named after, "
            f"since an array is in the controller's own order. They drive joints: [{joints}]."
        )
        cure = (
            f"In the rig file, give '{drive.name}' the key 'joints' with the names in that order."
        )
        return CommandFault("command_order", drive.name, cause, cure)

    def _constant_fault(
        self, drive: CommandDrive, start_ns: int, end_ns: int
    ) -> CommandFault | None:
        """Look for motion under a command that is idle throughout an episode."""
        if drive.movement is None or not drive.is_idle(start_ns, end_ns):
            return None
        move = _unexplained_move(drive, drive.movement, start_ns, end_ns)
        if move is None:
            return None
        moved_by = self.other_mover(drive, start_ns, end_ns)
        is_sent = drive.command.time_ns[0] <= end_ns
        if moved_by and (drive.command.meaning != "place" or not is_sent):
            return None  # A zero speed or a steady load is still true beside the other command.

        if not is_sent:
            idleness = "has not been sent yet"
        elif drive.command.meaning == "speed":
            idleness = "is zero throughout"
        else:
            idleness = "never changes"
        column, distance = move
        cause = f"It {idleness}, while {column} of '{drive.link.channel}' moves by {distance:.3g}. "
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
    drive: CommandDrive, movement: Movement, start_ns: int, end_ns: int
) -> tuple[str, float] | None:
    """Return the column and size of the largest move that the command's last change did not cause.

    None if there is no real move between the two times.
    """
    time_ns = drive.command.time_ns
    changed_rows = drive.changed_rows[time_ns[drive.changed_rows] <= end_ns]
    drives_gripper = movement.spec.subject == "gripper"
    excused_directions = None
    if len(changed_rows):
        last_change = int(changed_rows[-1])
        start_ns = max(start_ns, int(time_ns[last_change]) + _SETTLING_NS)
        if drives_gripper and drive.command.meaning == "place":
            excused_directions = _directions_to_goal(drive.command, movement, last_change)
    elif drives_gripper and time_ns[0] <= end_ns:
        # A gripper's first goal may have been a new one.
        start_ns = max(start_ns, int(time_ns[0]) + _SETTLING_NS)
    return movement.largest_move(start_ns, end_ns, excused_directions)


def _directions_to_goal(command: CommandSignal, movement: Movement, row: int) -> Floats:
    """Return (K,) the sign of the move that the new goal in ``row`` asks of each finger.

    A gripper may go on that way at any time, as when the object is pulled out of its grasp. Goals
    and positions may be in different units, so the signs come from how the two vary together.
    """
    unknown = np.zeros(len(movement.columns))
    goals = command.at(movement.time_ns)
    is_sent = np.isfinite(goals[:, 0])
    if not is_sent.any():
        return unknown
    change = command.values[row] - command.values[row - 1]
    along_change = (goals[is_sent] - goals[is_sent].mean(axis=0)) @ change
    if np.ptp(along_change) == 0:
        return unknown
    return np.asarray(np.sign(along_change @ movement.values[is_sent]))
