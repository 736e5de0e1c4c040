"""Finds what stands in for each channel at the start of an episode, until it has a sample there.

For a measurement, that is its last value before the episode, or else its first in it. For a
command, it is the one in force. Before the very first command, it is the command to stay: zero for
a velocity or a force, and the measured value for a position or a pose. The first command is never
brought forward by a frame or more, or a gripper would close before it was told to.

A gripper's goal to stay may be in another unit than its position. It is settled only once all the
bags are known, by ``InitialValues.with_gripper_goals``.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from contact_rig.rig import Rig
from contact_rig.rig.pairing import is_finger, pair_joints
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.checks.measure.following import CommandFollowing
from contact_rig_data.export.state_action.action import command_hand
from contact_rig_data.export.state_action.gripper_goals import (
    ColumnSeries,
    GripperMove,
    UncommandedGripper,
    find_moves,
    holding_goal,
)
from contact_rig_data.export.state_action.state import column_group, column_joint, is_arm
from contact_rig_data.export.survey.frame_grid import FrameGrid
from contact_rig_data.export.survey.scan import ChannelTally

# The groups of a command's columns that say where to be. Zero in any other asks for nothing.
_TARGET_GROUPS = ("position", "orientation")
# The joint's name in a gripper's goal that names none.
_NAMELESS_GOAL = "gripper"


@dataclass(frozen=True, eq=False)
class InitialValues:
    """What stands in for one channel in one episode. The dictionaries are by column.

    Attributes:
        values: The values.
        sent_ns: For a command that was sent before the episode, and so is in force: when that was.
        gripper_moves: For a gripper's goal: what the goals of the whole bag did.
        uncommanded: For a gripper's goal that has not been sent by the start of the episode: the
            gripper. ``values`` has its position.
    """

    values: Mapping[str, float]
    sent_ns: Mapping[str, int] = field(default_factory=dict)
    gripper_moves: Mapping[str, Sequence[GripperMove]] = field(default_factory=dict)
    uncommanded: Mapping[str, UncommandedGripper] = field(default_factory=dict)

    def with_gripper_goals(self, moves: Mapping[str, Sequence[Sequence[float]]]) -> "InitialValues":
        """Return them with each uncommanded gripper's position turned into a goal.

        Args:
            moves: This channel's entry in ``DatasetLayout.gripper_moves``.
        """
        values = dict(self.values)
        for column, gripper in self.uncommanded.items():
            column_moves = [GripperMove(*move) for move in moves.get(column, ())]
            if found := holding_goal(gripper, column_moves):
                values[column] = found.goal
        return InitialValues(values, self.sent_ns)


@dataclass
class _CommandCourse:
    """What a whole bag shows of one command. The dictionaries are by the command's columns.

    Attributes:
        first_sent_ns: When each column first had a value.
        measured: For a column that says where to be, where the robot was; if anything measures it.
        moves: For a column that is a gripper's goal, what its goals did.
        first_moves: For the same columns, what the first goal did, if that is seen.
    """

    first_sent_ns: dict[str, int]
    measured: dict[str, ColumnSeries] = field(default_factory=dict)
    moves: dict[str, list[GripperMove]] = field(default_factory=dict)
    first_moves: dict[str, GripperMove | None] = field(default_factory=dict)


class InitialValueFinder:
    """Finds the initial values in the episodes of one bag.

    Args:
        rig: The rig that the bag was read with.
        following: Has the commands and the motion, and has been given the whole bag.
        frame_ids: The coordinate frames that each channel's messages name.
    """

    def __init__(
        self, rig: Rig, following: CommandFollowing, frame_ids: Mapping[str, Sequence[str]]
    ) -> None:
        self._rig = rig
        self._following = following
        self._frame_ids = frame_ids
        self._commands = {name: self._course_of(name) for name in rig.commands}

    def last_unmeasured_start(self, commands: Collection[str]) -> tuple[int, str] | None:
        """Find when the action is first complete, given that some commands have no stand-in.

        Those are the ones that ask for a position which no channel measures.

        Returns:
            When the last of them among ``commands`` was first sent, and its name. None if there is
            no such command.
        """
        starts = []
        for name in commands:
            course = self._commands[name]
            for column, time_ns in course.first_sent_ns.items():
                if _is_target(column) and column not in course.measured:
                    starts.append((time_ns, name))
        return max(starts, default=None)

    def find(
        self, tallies: Mapping[str, ChannelTally], grid: FrameGrid
    ) -> dict[str, InitialValues]:
        """Return each channel's initial values in the episode that has these tallies and frames."""
        found = {}
        for name, tally in tallies.items():
            if name in self._commands:
                found[name] = _initial_command(self._commands[name], tally, grid)
            else:
                found[name] = InitialValues(tally.start_values)
        return found

    def _course_of(self, name: str) -> _CommandCourse:
        sent = _column_series(self._following.trace(name))
        course = _CommandCourse({column: int(each.time_ns[0]) for column, each in sent.items()})
        if self._rig.channels[name].spec.per_joint:
            self._add_measured_joints(name, sent, course)
        elif pose := self._measured_pose(name):
            course.measured = self._measured_targets(pose)
        return course

    def _measured_targets(self, name: str) -> dict[str, ColumnSeries]:
        """Return the positions and orientations that a measured channel has."""
        series = _column_series(self._following.trace(name))
        return {column: each for column, each in series.items() if _is_target(column)}

    def _add_measured_joints(
        self, name: str, sent: Mapping[str, ColumnSeries], course: _CommandCourse
    ) -> None:
        """Add to ``course`` the joints that a joint command drives, and its grippers' moves."""
        drivable = self._rig.of_kind(*self._rig.channels[name].spec.of)
        positions = {channel: self._measured_targets(channel) for channel in drivable}
        joints = {channel: list(map(column_joint, own)) for channel, own in positions.items()}
        for commanded in self._possible_joint_lists(name, sent, joints):
            for link in pair_joints(self._rig, name, commanded, joints).links:
                for commanded_joint, measured_joint in link.joints.items():
                    column = f"position.{commanded_joint}"
                    measured = positions[link.channel][f"position.{measured_joint}"]
                    course.measured[column] = measured
                    if is_finger(self._rig, link.channel, measured_joint):
                        _add_gripper_moves(course, column, sent.get(column), measured)

    def _possible_joint_lists(
        self, name: str, sent_columns: Collection[str], joints: Mapping[str, list[str]]
    ) -> list[Sequence[str]]:
        """Return the joints of a command, or each list that it may have if this bag has none of it.

        Other bags of the dataset may have the command, and this one then needs its initial values.
        """
        if sent_columns:
            return [list(dict.fromkeys(map(column_joint, sent_columns)))]
        if declared := self._rig.channels[name].joints:
            return [declared]
        single_joints = [[joint] for own in joints.values() for joint in own]
        return [[_NAMELESS_GOAL], *single_joints]

    def _measured_pose(self, name: str) -> str | None:
        """Return the one channel that measures what a Cartesian command asks for, in its frame."""
        channels = self._rig.channels
        command = channels[name]
        hand = command_hand(self._rig, name)
        poses = [
            pose
            for pose, channel in self._rig.of_kind(*command.spec.of).items()
            if channel.spec.quantity == command.spec.quantity
        ]
        if command.of in poses:
            poses = [command.of]
        elif hand:
            poses = [pose for pose in poses if channels[pose].hand in ("", hand)]
        frames = tuple(self._frame_ids.get(name, ()))
        poses = [pose for pose in poses if tuple(self._frame_ids.get(pose, ())) == frames]
        has_several_arms = len(self._rig.where(is_arm)) > 1
        if has_several_arms and command.of not in poses:  # It may be the other arm's tool.
            poses = [pose for pose in poses if hand and channels[pose].hand == hand]
        return poses[0] if len(poses) == 1 else None


def _add_gripper_moves(
    course: _CommandCourse, column: str, goals: ColumnSeries | None, positions: ColumnSeries
) -> None:
    """Note that ``column`` is a gripper's goal, and what the bag's ``goals`` did, if it has any."""
    if goals is None:
        course.moves[column] = []
        course.first_moves[column] = None
    else:
        course.moves[column], course.first_moves[column] = find_moves(goals, positions)


def _initial_command(course: _CommandCourse, tally: ChannelTally, grid: FrameGrid) -> InitialValues:
    """Return what a command is at the start of an episode: as it was sent, or else to stay."""
    second_frame_ns = grid.first_frame_ns + SECOND // grid.fps
    begun = {
        column for column, time_ns in course.first_sent_ns.items() if time_ns < second_frame_ns
    }
    sent = {column: value for column, value in tally.start_values.items() if column in begun}
    sent |= {column: last.value for column, last in tally.in_force.items()}

    staying = {column: 0.0 for column in course.first_sent_ns if not _is_target(column)}
    for column, measured in course.measured.items():
        staying[column] = float(measured.held_at(np.array([grid.start_ns]))[0])

    uncommanded = {
        column: UncommandedGripper(staying[column], first_move)
        for column, first_move in course.first_moves.items()
        if column not in sent
    }
    sent_ns = {column: last.time_ns for column, last in tally.in_force.items()}
    return InitialValues(staying | sent, sent_ns, course.moves, uncommanded)


def _column_series(samples: Samples) -> dict[str, ColumnSeries]:
    """Return the times and the values of each column that has any."""
    found = {}
    for column, values in zip(samples.columns, samples.values.T, strict=True):
        has_value = np.isfinite(values)
        if has_value.any():
            found[column] = ColumnSeries(samples.time_ns[has_value], values[has_value])
    return found


def _is_target(column: str) -> bool:
    return column_group(column) in _TARGET_GROUPS
