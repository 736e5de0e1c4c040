"""How a channel's columns are plotted, and which commands lie over it. Monitor asks this too."""

from collections.abc import Mapping, Sequence

import numpy as np

from contact_rig.rig import Rig
from contact_rig.rig.kind_spec import Plot
from contact_rig.samples import Samples

_PLAIN_RANK = 1000  # After every plot of the table.
_PLAIN_RANGE = 0.001  # Its unit is unknown, so only a constant is kept from filling the axis.
# A gripper's goal is taken to be in other units than its position, such as 0 to 255 against
# metres, if the largest of one is this many times the largest of the other.
_OTHER_UNITS_RATIO = 4.0


def group_of(column: str) -> str:
    """The part of a column's name before the dot."""
    return column.partition(".")[0]


def plots_of(rig: Rig, name: str, columns: Sequence[str]) -> list[Plot]:
    """A plot for each group of a channel's columns, in the order of the columns.

    A command takes the plots of the channel that it drives, if that is of the same quantity. A
    group that the table has no plot for gets a plain one.
    """
    spec = rig.channels[name].spec
    plots = {plot.group: plot for plot in spec.plots}
    owner = rig.owner_of(name) if spec.is_command else None
    if owner and rig.channels[owner].spec.quantity == spec.quantity:
        plots |= {plot.group: plot for plot in rig.channels[owner].spec.plots}
    return [
        plots.get(group) or Plot(group, group, "", _PLAIN_RANGE, _PLAIN_RANK)
        for group in dict.fromkeys(map(group_of, columns))
    ]


def largest_position(samples: Samples) -> float:
    """The greatest size of any position in some samples; 0 if they have none."""
    positions = np.abs(samples.field("position"))
    return float(positions[np.isfinite(positions)].max(initial=0.0))


def grippers_by_goal(rig: Rig) -> dict[str, str]:
    """For each command that drives a gripper, that gripper."""
    grippers = rig.of_kind("gripper")
    return {name: owner for name in rig.commands if (owner := rig.owner_of(name)) in grippers}


def goals_in_other_units(rig: Rig, largest: Mapping[str, float]) -> frozenset[str]:
    """The goals that would flatten their gripper's curve on a shared axis, or be flattened by it.

    Args:
        rig: The rig.
        largest: The ``largest_position`` so far of each gripper and each of their goals.
    """
    found = set()
    for goal, gripper in grippers_by_goal(rig).items():
        smaller, greater = sorted(largest.get(name, 0.0) for name in (goal, gripper))
        if smaller and greater > _OTHER_UNITS_RATIO * smaller:
            found.add(goal)
    return frozenset(found)
