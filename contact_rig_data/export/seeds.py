"""What stands in for each channel at the start of an episode, until it has a sample there."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from contact_rig.rig import Rig
from contact_rig.rig.pairing import is_finger, pair_joints
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.checks.measure.following import CommandFollowing
from contact_rig_data.export.extent import Extent
from contact_rig_data.export.goals import Move, Series, Unasked, moves_of, stand_in, value_at
from contact_rig_data.export.grid import Grid
from contact_rig_data.export.resampler import Seed
from contact_rig_data.export.state import group_of, joint_of

# The groups of a command's columns that say where to be. Zero in any other asks for nothing.
_PLACES = ("position", "orientation")
# The joint of a gripper's goal that names none.
_LONE_GOAL = "gripper"


@dataclass(frozen=True, eq=False)
class CommandSeed(Seed):
    """A command's seed, whose gripper goals are settled once all the bags are known.

    Attributes:
        moves: For each column that is a gripper's goal, what the bag's goals did.
        unasked: Those columns that have had no goal by the start of the episode.
    """

    moves: Mapping[str, Sequence[Move]] = field(default_factory=dict)
    unasked: Mapping[str, Unasked] = field(default_factory=dict)


def with_goals(seed: Seed, moves: Mapping[str, Sequence[Sequence[float]]]) -> Seed:
    """The seed with its grippers' positions turned into goals, by the dataset's ``moves``."""
    if not isinstance(seed, CommandSeed):
        return seed
    values = dict(seed.values)
    for column, gripper in seed.unasked.items():
        if found := stand_in(gripper, [Move(*move) for move in moves.get(column, ())]):
            values[column] = found.goal
    return Seed(values, seed.sent_ns)


class Seeder:
    """Finds the seeds of one bag's episodes.

    A measurement's is its last value before the episode, or else its first in it. A command's is
    the one in force. Before the very first command, it is the command to stay: the first one is
    never brought forward by a frame or more, or a gripper would close before it was told to.

    Args:
        following: It has been given the whole bag.
        frame_ids: The frames that each channel's messages name.
    """

    def __init__(
        self, rig: Rig, following: CommandFollowing, frame_ids: Mapping[str, Sequence[str]]
    ) -> None:
        self._rig = rig
        self._following = following
        self._frame_ids = frame_ids
        self._first_ns = {name: _first_times(following.trace(name)) for name in rig.commands}
        # For each command, the measured course of the columns that say where to be.
        self._paths: dict[str, dict[str, Series]] = {name: {} for name in rig.commands}
        self._moves: dict[str, dict[str, list[Move]]] = {name: {} for name in rig.commands}
        self._first_moves: dict[tuple[str, str], Move | None] = {}
        for name, channel in rig.commands.items():
            if channel.spec.per_joint:
                self._follow_joints(name)
            elif pose := self._measured_pose(name):
                self._paths[name] = _places(following.trace(pose))

    def last_to_begin(self, commands: Collection[str]) -> tuple[int, str] | None:
        """When the last of those ``commands`` begins that nothing can stand in for, and which."""
        beginnings = [
            (time_ns, name)
            for name in commands
            for column, time_ns in self._first_ns[name].items()
            if group_of(column) in _PLACES and column not in self._paths[name]
        ]
        return max(beginnings, default=None)

    def seeds(self, extents: Mapping[str, Extent], grid: Grid) -> dict[str, Seed]:
        """The seed of each channel in one episode."""
        return {
            name: self._command(name, extent, grid) if name in self._paths else Seed(extent.seed)
            for name, extent in extents.items()
        }

    def _command(self, name: str, extent: Extent, grid: Grid) -> CommandSeed:
        first_ns = self._first_ns[name]
        second_frame_ns = grid.first_ns + SECOND // grid.fps
        begun = {column for column, time_ns in first_ns.items() if time_ns < second_frame_ns}
        given = {column: value for column, value in extent.seed.items() if column in begun}
        given |= {column: sample.value for column, sample in extent.in_force.items()}
        staying = {column: 0.0 for column in first_ns if group_of(column) not in _PLACES}
        for column, path in self._paths[name].items():
            staying[column] = float(value_at(path, np.array([grid.start_ns]))[0])
        unasked = {
            column: Unasked(staying[column], self._first_moves[name, column])
            for column in self._moves[name]
            if column not in given
        }
        sent_ns = {column: sample.time_ns for column, sample in extent.in_force.items()}
        return CommandSeed(staying | given, sent_ns, self._moves[name], unasked)

    def _follow_joints(self, name: str) -> None:
        goals = _places(self._following.trace(name))
        drivable = self._rig.of_kind(*self._rig.channels[name].spec.of)
        paths = {each: _places(self._following.trace(each)) for each in drivable}
        joints = {each: list(map(joint_of, own)) for each, own in paths.items()}
        for commanded in self._commanded_joints(name, joints):
            for link in pair_joints(self._rig, name, commanded, joints).links:
                for joint, measured in link.joints.items():
                    column = f"position.{joint}"
                    path = paths[link.channel][f"position.{measured}"]
                    self._paths[name][column] = path
                    if is_finger(self._rig, link.channel, measured):
                        moves, first = (
                            moves_of(goals[column], path) if column in goals else ([], None)
                        )
                        self._moves[name][column] = moves
                        self._first_moves[name, column] = first

    def _commanded_joints(self, name: str, joints: Mapping[str, list[str]]) -> list[Sequence[str]]:
        """The joints of a command, or each set that it may have if this bag has none of it."""
        if self._first_ns[name]:
            return [list(dict.fromkeys(map(joint_of, self._first_ns[name])))]
        if listed := self._rig.channels[name].joints:
            return [listed]
        return [[_LONE_GOAL], *([joint] for own in joints.values() for joint in own)]

    def _measured_pose(self, name: str) -> str | None:
        """The one channel that measures what a Cartesian command asks for, in the same frame."""
        channels = self._rig.channels
        command = channels[name]
        owner = self._rig.owner_of(name)
        hand = command.hand or (channels[owner].hand if owner else "")
        poses = [
            each
            for each, channel in self._rig.of_kind(*command.spec.of).items()
            if channel.spec.quantity == command.spec.quantity
        ]
        if command.of in poses:
            poses = [command.of]
        elif hand:
            poses = [each for each in poses if channels[each].hand in ("", hand)]
        frame = tuple(self._frame_ids.get(name, ()))
        poses = [each for each in poses if tuple(self._frame_ids.get(each, ())) == frame]
        arms = self._rig.where(lambda spec: spec.subject == "arm" and spec.senses == "motion")
        if len(arms) > 1 and command.of not in poses:  # It may be the other arm's tool.
            poses = [each for each in poses if hand and channels[each].hand == hand]
        return poses[0] if len(poses) == 1 else None


def _series(samples: Samples) -> dict[str, Series]:
    """The times and values of each column that has any."""
    found = {}
    for column, values in zip(samples.columns, samples.values.T, strict=True):
        known = np.isfinite(values)
        if known.any():
            found[column] = samples.time_ns[known], values[known]
    return found


def _places(samples: Samples) -> dict[str, Series]:
    return {column: own for column, own in _series(samples).items() if group_of(column) in _PLACES}


def _first_times(samples: Samples) -> dict[str, int]:
    return {column: int(times[0]) for column, (times, _) in _series(samples).items()}
