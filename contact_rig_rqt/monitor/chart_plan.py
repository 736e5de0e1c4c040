"""Decides which charts the Monitor gives a rig.

Every channel of numbers starts with a chart for each of its main plots. A command's chart is then
laid over that of the channel that it drives, if the two have columns in common. On a crowded board
the charts that say least are dropped. The columns are known only once messages arrive, so until
then the plan goes by what each kind is expected to send.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.kind_spec import Plot
from contact_rig_data.browse.lanes import group_of, plots_of

ColumnsByChannel = Mapping[str, tuple[str, ...]]

# With this many essential charts the board is full, and optional ones are left out. It was chosen
# by judgement, so that the essential ones stay large enough to read.
_FULL_BOARD_CHARTS = 4


class ChartedQuantity(NamedTuple):
    """What one chart shows.

    Attributes:
        channel: The name of the channel.
        plot: Which of the channel's plots it is, such as force or torque.
        command: The name of the command that is drawn over it, if any.
    """

    channel: str
    plot: Plot
    command: str | None = None


def has_charts(spec: KindSpec) -> bool:
    """Return whether a kind is drawn as curves. Images and taxel arrays get tiles instead."""
    return spec.form == "numbers" and spec.quantity != "taxels"


def plan_charts(
    rig: Rig, columns: ColumnsByChannel, apart: Collection[str] = ()
) -> list[ChartedQuantity]:
    """Return a rig's charts in order: force and torque first, then joints, then the rest.

    Args:
        rig: The rig.
        columns: The columns that each channel has sent. It has none if it has sent nothing.
        apart: The commands that must keep a chart of their own.
    """
    # For each channel, its charts by their group of columns.
    charts: dict[str, dict[str, ChartedQuantity]] = {}
    for name in rig.where(has_charts):
        plots = _main_plots(rig, name, columns)
        charts[name] = {plot.group: ChartedQuantity(name, plot) for plot in plots}

    for command in rig.commands:
        driven = rig.owner_of(command)
        if driven not in charts or command in apart:
            continue
        for group, command_chart in list(charts[command].items()):
            # A chart has room for one command, which is the first in the rig file.
            is_free = group not in charts[driven] or charts[driven][group].command is None
            if is_free and _share_columns(rig, columns, command, driven, group):
                charts[driven][group] = ChartedQuantity(driven, command_chart.plot, command)
                del charts[command][group]

    planned = [chart for by_group in charts.values() for chart in by_group.values()]
    essential = [chart for chart in planned if _is_essential(rig, chart)]
    if len(essential) >= _FULL_BOARD_CHARTS:
        planned = essential
    return sorted(planned, key=lambda chart: _rank(rig.channels[chart.channel].spec))


def _main_plots(rig: Rig, name: str, columns: ColumnsByChannel) -> list[Plot]:
    """Return the plots of a channel that are worth watching live. There is at least one."""
    channel = rig.channels[name]
    spec = channel.spec
    plots = plots_of(rig, name, columns.get(name) or _expected_groups(rig, name))
    if spec.per_joint:
        preferred = [channel.interface, *spec.groups, *(plot.group for plot in plots)]
        return [min(plots, key=lambda plot: preferred.index(plot.group))]
    if spec.is_command:
        return plots
    return [plot for plot in plots if _reads_at_a_glance(plot)] or plots[:1]


def _reads_at_a_glance(plot: Plot) -> bool:
    """Rule out a hidden plot, and an optional one that Review draws only as a change."""
    return plot.shown == "always" or (plot.shown == "with room" and not plot.relative)


def _expected_groups(rig: Rig, name: str) -> list[str]:
    """Return the groups of columns to assume for a channel that has sent nothing yet."""
    channel = rig.channels[name]
    if channel.spec.is_command and channel.spec.per_joint:
        return [channel.joint_interface]
    return [plot.group for plot in channel.spec.plots] or list(channel.spec.groups) or ["value"]


def _share_columns(
    rig: Rig, columns: ColumnsByChannel, command: str, driven: str, group: str
) -> bool:
    """Return whether a channel has any of a command's columns in a group, or is expected to."""
    commanded = {column for column in columns.get(command, ()) if group_of(column) == group}
    measured = columns.get(driven, ())
    if commanded and measured:
        return not commanded.isdisjoint(measured)
    if rig.channels[command].spec.quantity != rig.channels[driven].spec.quantity:
        return False
    return any(group_of(column) == group for column in measured or _expected_groups(rig, driven))


def _is_essential(rig: Rig, chart: ChartedQuantity) -> bool:
    """Return whether a chart is shown even on a full board.

    A tool's pose mostly repeats its joints, so it is optional. One from /tf is worth watching all
    the same, since any link of its chain may be wrong.
    """
    channel = rig.channels[chart.channel]
    if chart.command or channel.spec.is_command or channel.frame:
        return True
    return not channel.spec.plots or any(plot.shown == "always" for plot in channel.spec.plots)


def _rank(spec: KindSpec) -> int:
    """Return where a kind's charts go. The lowest rank is at the top."""
    if spec.per_joint:
        return 1
    return 0 if spec.is_touch else 2
