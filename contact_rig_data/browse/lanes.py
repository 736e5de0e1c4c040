"""Which traces share an axis, and in what order the axes come.

The table of kinds gives a ``Plot`` for each group of a channel's columns, such as a wrench's
``force``. A ``Lane`` is such a plot of one channel on Review's timeline. A command is drawn over
the channel that it drives where the two share columns, and has lanes of its own for the rest.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contact_rig.rig import Rig
from contact_rig.rig.kind_spec import Plot
from contact_rig.samples import Samples

# A group that the table of kinds has no plot for gets a plain one, which ranks after all of those.
_PLAIN_RANK = 1000
# Its unit is unknown, so its least range only keeps a constant from filling the axis.
_PLAIN_LEAST_RANGE = 0.001

# A gripper's goal is taken to be in other units than its position, such as 0 to 255 against
# metres, if the largest of one is this many times the largest of the other. Chosen by judgement.
_OTHER_UNITS_RATIO = 4.0

# A plot that is shown only "with room" has it if fewer lanes than this rank above it. More would
# crowd the timeline. Chosen by judgement.
_CROWDED_LANE_COUNT = 4


@dataclass(frozen=True)
class Lane:
    """Columns of one channel that are drawn on one axis.

    Attributes:
        channel: The channel's name.
        columns: The names of its traces that are in this lane.
        title: Such as ``wrist force``.
        unit: The unit of the values, or empty if it is not known.
        least_range: The axis spans at least this, so that noise at rest looks like noise.
        command: The command whose columns of the same names are drawn with them, dashed, or empty.
        relative: Whether each trace is drawn as its change within the view.
        shown: Whether the lane is shown before the user chooses.
    """

    channel: str
    columns: tuple[str, ...]
    title: str
    unit: str
    least_range: float
    command: str = ""
    relative: bool = False
    shown: bool = True


class _LaneContent(NamedTuple):
    """A lane before it is known whether it is shown."""

    channel: str
    plot: Plot
    columns: tuple[str, ...]
    command: str


def group_of(column: str) -> str:
    """Return the group of a column, such as ``force`` for ``force.x``."""
    return column.partition(".")[0]


def plots_of(rig: Rig, name: str, columns: Sequence[str]) -> list[Plot]:
    """Return a plot for each group of the columns of channel ``name``, in the columns' order.

    A command takes the plots of the channel that it drives, if that is of the same quantity.
    """
    spec = rig.channels[name].spec
    plots = {plot.group: plot for plot in spec.plots}
    driven = rig.owner_of(name) if spec.is_command else None
    if driven and rig.channels[driven].spec.quantity == spec.quantity:
        plots |= {plot.group: plot for plot in rig.channels[driven].spec.plots}
    groups = dict.fromkeys(group_of(column) for column in columns)
    return [plots.get(group) or _plain_plot(group) for group in groups]


def _plain_plot(group: str) -> Plot:
    return Plot(group, group, "", least_range=_PLAIN_LEAST_RANGE, rank=_PLAIN_RANK)


def plan_lanes(
    rig: Rig, columns: Mapping[str, tuple[str, ...]], apart: Collection[str] = ()
) -> list[Lane]:
    """Return the lanes of a timeline from top to bottom. Every column is in one of them.

    Args:
        rig: The rig.
        columns: The columns of each channel's traces, by the channel's name.
        apart: The commands that must not be drawn over the channel that they drive.
    """
    contents = _lane_contents(rig, columns, apart)
    contents.sort(key=lambda content: content.plot.rank)
    ranks = [content.plot.rank for content in contents]
    # Each command shows in some lane, and so does each pose from /tf, whose chain may be wrong.
    still_to_show = {
        name for name, channel in rig.channels.items() if channel.spec.is_command or channel.frame
    }
    lanes = []
    for channel, plot, own_columns, command in contents:
        has_room = ranks.index(plot.rank) < _CROWDED_LANE_COUNT
        shown = (
            plot.shown == "always"
            or (plot.shown == "with room" and has_room)
            or channel in still_to_show
            or command in still_to_show
        )
        still_to_show -= {channel, command}
        lanes.append(
            Lane(
                channel,
                own_columns,
                title=f"{channel} {plot.title}",
                unit=plot.unit,
                least_range=plot.least_range,
                command=command,
                relative=plot.relative,
                shown=shown,
            )
        )
    return lanes


def _lane_contents(
    rig: Rig, columns: Mapping[str, tuple[str, ...]], apart: Collection[str]
) -> list[_LaneContent]:
    """Share out every column among lanes, channel by channel."""
    overlays = _overlaid_commands(rig, columns, apart)
    contents = []
    for name, own_columns in columns.items():
        drawn_elsewhere: set[str] = set()
        for (driven, group), command in overlays.items():
            if command == name:
                drawn_elsewhere.update(_in_group(columns[driven], group))
        remaining = [column for column in own_columns if column not in drawn_elsewhere]
        for plot in plots_of(rig, name, remaining):
            command = overlays.get((name, plot.group), "")
            contents.append(_LaneContent(name, plot, _in_group(remaining, plot.group), command))
    return contents


def _in_group(columns: Sequence[str], group: str) -> tuple[str, ...]:
    return tuple(column for column in columns if group_of(column) == group)


def _overlaid_commands(
    rig: Rig, columns: Mapping[str, tuple[str, ...]], apart: Collection[str]
) -> dict[tuple[str, str], str]:
    """Return, by channel and group, the first of the channel's commands that shares a column."""
    overlays: dict[tuple[str, str], str] = {}
    for command in rig.commands:
        driven = rig.owner_of(command)
        if driven and driven in columns and command not in apart:
            for column in set(columns.get(command, ())) & set(columns[driven]):
                overlays.setdefault((driven, group_of(column)), command)
    return overlays


def grippers_by_goal(rig: Rig) -> dict[str, str]:
    """Return the name of the gripper that each *goal* drives. A goal is a gripper's command."""
    grippers = rig.of_kind("gripper")
    by_goal = {}
    for command in rig.commands:
        driven = rig.owner_of(command)
        if driven is not None and driven in grippers:
            by_goal[command] = driven
    return by_goal


def largest_position(samples: Samples) -> float:
    """Return the greatest magnitude of any position in some samples, or 0 if they have none."""
    magnitudes = np.abs(samples.field("position"))
    return float(magnitudes[np.isfinite(magnitudes)].max(initial=0.0))


def goals_in_other_units(rig: Rig, largest: Mapping[str, float]) -> frozenset[str]:
    """Return the goals that would flatten their gripper's curve on one axis, or be flattened by it.

    Args:
        rig: The rig.
        largest: The ``largest_position`` so far of each gripper and each goal, by name.
    """
    goals = set()
    for goal, gripper in grippers_by_goal(rig).items():
        smaller, greater = sorted([largest.get(goal, 0.0), largest.get(gripper, 0.0)])
        if smaller and greater > _OTHER_UNITS_RATIO * smaller:
            goals.add(goal)
    return frozenset(goals)
