"""Which charts a rig gets, going by the columns that its channels have sent."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.kind_spec import Plot
from contact_rig_data.browse.plots import group_of, plots_of

Columns = Mapping[str, tuple[str, ...]]
_ROOM = 4  # With fewer charts than this, there is room for those that are shown only with room.


class Quantity(NamedTuple):
    """What a chart shows: one plot of a channel, and the command that lies over it, if any."""

    channel: str
    plot: Plot
    command: str | None = None


def has_charts(spec: KindSpec) -> bool:
    """Whether a kind is drawn as curves. Pictures and pads have tiles."""
    return spec.form == "numbers" and spec.quantity != "taxels"


def quantities(rig: Rig, columns: Columns, apart: Collection[str] = ()) -> list[Quantity]:
    """The charts: force and torque first, then joints, then the rest.

    Args:
        rig: The rig.
        columns: Each channel's columns. One that has sent nothing has none.
        apart: The commands that must not lie over their channel.
    """
    charts: dict[str, dict[str, Quantity]] = {}
    for name in rig.where(has_charts):
        charts[name] = {plot.group: Quantity(name, plot) for plot in _shown(rig, name, columns)}
    for command in rig.commands:
        owner = rig.owner_of(command)
        if owner not in charts or command in apart:
            continue
        for group, own in list(charts[command].items()):
            beneath = charts[owner].get(group, own)
            if beneath.command is None and _share(rig, columns, command, owner, group):
                charts[owner][group] = Quantity(owner, own.plot, command)
                del charts[command][group]
    found = [quantity for own in charts.values() for quantity in own.values()]
    needed = [quantity for quantity in found if _is_needed(rig, quantity)]
    if len(needed) >= _ROOM:
        found = needed
    return sorted(found, key=lambda quantity: _place(rig.channels[quantity.channel].spec))


def _is_needed(rig: Rig, quantity: Quantity) -> bool:
    """Whether a chart is shown even on a crowded board.

    A tool's pose mostly repeats its joints. One from /tf is worth watching all the same, since any
    link of its chain may be wrong.
    """
    channel = rig.channels[quantity.channel]
    if quantity.command or channel.spec.is_command or channel.frame:
        return True
    return not channel.spec.plots or any(plot.shown == "always" for plot in channel.spec.plots)


def _shown(rig: Rig, name: str, columns: Columns) -> list[Plot]:
    """Joints get one plot, and so does a pose. Everything else gets all of its plots."""
    channel = rig.channels[name]
    spec = channel.spec
    plots = plots_of(rig, name, columns.get(name) or _expected_groups(rig, name))
    if spec.per_joint:
        order = [channel.interface, *spec.groups, *(plot.group for plot in plots)]
        return [min(plots, key=lambda plot: order.index(plot.group))]
    if spec.is_command:
        return plots
    # A plot that Review draws as a change, and only with room, says little at a glance.
    telling = [
        p for p in plots if p.shown == "always" or (p.shown == "with room" and not p.relative)
    ]
    return telling or plots[:1]


def _expected_groups(rig: Rig, name: str) -> list[str]:
    """The groups of a channel that has sent nothing yet."""
    channel = rig.channels[name]
    if channel.spec.is_command and channel.spec.per_joint:
        return [channel.joint_interface]
    return [plot.group for plot in channel.spec.plots] or list(channel.spec.groups) or ["value"]


def _share(rig: Rig, columns: Columns, command: str, owner: str, group: str) -> bool:
    """Whether a channel has some of a command's columns in a group, or is expected to."""
    commanded = {column for column in columns.get(command, ()) if group_of(column) == group}
    measured = columns.get(owner, ())
    if commanded and measured:
        return not commanded.isdisjoint(measured)
    if rig.channels[command].spec.quantity != rig.channels[owner].spec.quantity:
        return False
    return group in map(group_of, measured or _expected_groups(rig, owner))


def _place(spec: KindSpec) -> int:
    if spec.per_joint:
        return 1
    return 0 if spec.is_touch else 2
