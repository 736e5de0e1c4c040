"""Which traces share a lane of the timeline, and in what order the lanes come."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from contact_rig.rig import Rig
from contact_rig.rig.kind_spec import Plot
from contact_rig_data.browse.plots import group_of, plots_of

_ROOM = 4  # With fewer lanes than this above it, there is room for a plot that needs it.


@dataclass(frozen=True)
class Lane:
    """Columns of one channel that are drawn on one axis.

    Attributes:
        command: The channel whose columns of the same names are drawn with them, dashed.
        least_range: The axis spans at least this, so that noise at rest looks like noise.
        relative: Whether each trace is drawn as its change within the view.
        shown: Whether it is shown before the user chooses.
    """

    channel: str
    columns: tuple[str, ...]
    title: str
    unit: str
    least_range: float
    command: str = ""
    relative: bool = False
    shown: bool = True


class _Draft(NamedTuple):
    """A lane before it is known whether it is shown."""

    channel: str
    plot: Plot
    columns: tuple[str, ...]
    command: str


def plan_lanes(
    rig: Rig, columns: Mapping[str, tuple[str, ...]], apart: Collection[str] = ()
) -> list[Lane]:
    """The lanes, from top to bottom. Every column is in one of them.

    Args:
        rig: The rig.
        columns: The columns of each channel's traces.
        apart: The commands that must not lie over the channel that they drive.
    """
    overlays = _overlays(rig, columns, apart)
    drafts = []
    for name, own in columns.items():
        drawn = {
            column
            for (owner, group), command in overlays.items()
            if command == name
            for column in columns[owner]
            if group_of(column) == group
        }
        left = [column for column in own if column not in drawn]
        for plot in plots_of(rig, name, left):
            items = tuple(column for column in left if group_of(column) == plot.group)
            drafts.append(_Draft(name, plot, items, overlays.get((name, plot.group), "")))
    drafts.sort(key=lambda draft: draft.plot.rank)
    ranks = [draft.plot.rank for draft in drafts]
    # Each command shows in some lane, and so does each pose from /tf, whose chain may be wrong.
    unseen = {name for name, each in rig.channels.items() if each.spec.is_command or each.frame}
    lanes = []
    for name, plot, items, command in drafts:
        has_room = ranks.index(plot.rank) < _ROOM
        shown = plot.shown == "always" or (plot.shown == "with room" and has_room)
        shown = shown or not unseen.isdisjoint((name, command))
        unseen -= {name, command}
        title = f"{name} {plot.title}"
        lanes.append(
            Lane(name, items, title, plot.unit, plot.least_range, command, plot.relative, shown)
        )
    return lanes


def _overlays(
    rig: Rig, columns: Mapping[str, tuple[str, ...]], apart: Collection[str]
) -> dict[tuple[str, str], str]:
    """For a channel and a group of its columns, the first of its commands that shares some."""
    overlays: dict[tuple[str, str], str] = {}
    for command in rig.commands:
        owner = rig.owner_of(command)
        if owner and owner in columns and command not in apart:
            for column in set(columns.get(command, ())) & set(columns[owner]):
                overlays.setdefault((owner, group_of(column)), command)
    return overlays
