"""What stands in for each channel at the start of an episode, until it has a sample there."""

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.checks.following import Following
from contact_rig_data.export.extent import Extent
from contact_rig_data.export.grid import Grid
from contact_rig_data.export.resampler import Seed
from contact_rig_data.export.state import group_of, joint_of

# The groups of a command's columns that say where to be. Zero in any other asks for nothing.
_PLACES = ("position", "orientation")
# A gripper has reached its goal this long after it was sent, or by the next goal.
_SETTLING_NS = 2 * SECOND
# A gripper within this share of its travel from where a goal left it is taken to be at that goal.
_SAME_GOAL = 0.1
# The column of a gripper's goal that names no joint.
_LONE_GOAL = "position.gripper"


def seeds_of(
    rig: Rig,
    extents: dict[str, Extent],
    grid: Grid,
    following: Following,
    frame_ids: dict[str, str],
) -> dict[str, Seed]:
    """The seed of each channel in one episode.

    A measurement's is its last value before the episode, or else its first in it. A command's is
    the one in force. Before the very first command, it is the command to stay: the first one must
    not be brought forward by a frame or more, or a gripper would close before it was told to.
    """
    seeds = {}
    for name, extent in extents.items():
        if not rig.channels[name].spec.is_command:
            seeds[name] = Seed(extent.seed)
            continue
        staying = _staying(rig, name, following, grid.start_ns, frame_ids)
        second_frame_ns = grid.first_ns + SECOND // grid.fps
        if extent.first_ns is not None and extent.first_ns < second_frame_ns:
            staying = {c: value for c, value in staying.items() if c not in extent.seed}
        in_force = {column: sample.value for column, sample in extent.in_force.items()}
        sent_ns = {column: sample.time_ns for column, sample in extent.in_force.items()}
        seeds[name] = Seed(extent.seed | staying | in_force, sent_ns)
    return seeds


def _staying(
    rig: Rig, name: str, following: Following, time_ns: int, frame_ids: dict[str, str]
) -> dict[str, float]:
    """The values of a command that would keep the robot as it is at ``time_ns``."""
    command = following.trace(name)
    values = {column: 0.0 for column in command.columns if group_of(column) not in _PLACES}
    owner = rig.owner_of(name)
    if not rig.channels[name].spec.per_joint:
        if owner and frame_ids.get(owner, "") == frame_ids.get(name, ""):
            same_quantity = rig.channels[owner].spec.quantity == rig.channels[name].spec.quantity
            values |= _places_at(following.trace(owner), time_ns) if same_quantity else {}
        return values
    unsent = (*following.trace(owner).columns, _LONE_GOAL) if owner else ()
    for column in command.columns or unsent:
        if group_of(column) in _PLACES:
            values |= _staying_joint(rig, name, column, following, time_ns)
    return values


def _staying_joint(
    rig: Rig, name: str, column: str, following: Following, time_ns: int
) -> dict[str, float]:
    owner = rig.owner_of(name)
    movers = rig.where(lambda spec: spec.per_joint and spec.senses == "motion")
    for mover in dict.fromkeys([*filter(None, [owner]), *movers]):
        measured = following.trace(mover)
        is_gripper = rig.channels[mover].spec.subject == "gripper"
        joints = measured.names("position")
        if joint_of(column) in joints:
            measured_column = column
        elif mover == owner and is_gripper and joints:
            measured_column = f"position.{joints[0]}"
        else:
            continue
        place = _places_at(measured, time_ns).get(measured_column)
        if place is None:
            return {}
        if is_gripper and column in following.trace(name).columns:
            goals = _known(following.trace(name), column)
            place = _goal_for(place, goals, _known(measured, measured_column))
        return {column: place}
    return {}


def _goal_for(place: float, goals: tuple[Times, Floats], path: tuple[Times, Floats]) -> float:
    """The goal that leaves a gripper at ``place``. Goals may be in other units than positions.

    ``goals`` and ``path`` are the times and values of its commands and of its positions.
    """
    sent_ns, values = goals
    changes = np.flatnonzero(np.diff(values, prepend=np.nan) != 0)
    sent_ns = sent_ns[changes]
    values = values[changes]
    if len(np.unique(values)) < 2:
        return place
    settled_ns = np.minimum(sent_ns + _SETTLING_NS, np.append(sent_ns[1:], np.iinfo(np.int64).max))
    reached = path[1][np.maximum(path[0].searchsorted(settled_ns, "right") - 1, 0)]
    nearest = np.abs(reached - place).argmin()
    if abs(reached[nearest] - place) <= _SAME_GOAL * np.ptp(path[1]):
        return float(values[nearest])
    order = np.argsort(reached)
    return float(np.interp(place, reached[order], values[order]))


def _known(samples: Samples, column: str) -> tuple[Times, Floats]:
    values = samples.values[:, samples.columns.index(column)]
    known = np.isfinite(values)
    return samples.time_ns[known], values[known]


def _places_at(samples: Samples, time_ns: int) -> dict[str, float]:
    """Each position's last value up to ``time_ns``, or else its first."""
    places = {}
    for column in samples.columns:
        times, values = _known(samples, column)
        if group_of(column) in _PLACES and len(times):
            places[column] = float(values[max(0, int(times.searchsorted(time_ns, "right")) - 1)])
    return places
