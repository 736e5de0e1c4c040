"""Everything that an export learns from one bag before it writes anything."""

import json
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig.units import SECOND
from contact_rig_data.calibration import Snapshots, read_snapshots
from contact_rig_data.campaign import CardSource, describe_source
from contact_rig_data.checks.following import CommandFault, Following
from contact_rig_data.export.action import commands_wanted
from contact_rig_data.export.annotations import episode_details
from contact_rig_data.export.extent import Extent
from contact_rig_data.export.format import ExportError, Record
from contact_rig_data.export.grid import Grid, marked_grid, whole_grid
from contact_rig_data.export.intake import Glance, glance
from contact_rig_data.export.layout import SPAN_FEATURES, Choices
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.progress import Pulse
from contact_rig_data.export.provenance import recording_details
from contact_rig_data.export.remarks import clock_faults, remarks
from contact_rig_data.export.resampler import Seed
from contact_rig_data.export.scan import Scan
from contact_rig_data.export.seeds import seeds_of
from contact_rig_data.export.selection import Selection
from contact_rig_data.export.state import tells_position
from contact_rig_data.export.zeros import Zero, ZeroFinder
from contact_rig_data.labels import Labels, read_labels
from contact_rig_data.labels.view import taxonomy_of
from contact_rig_data.recording import Recording
from contact_rig_data.required import FieldWatch, RequiredFieldError, required_fields

MAX_EPISODE_HOURS = 12
NO_TASK = "unspecified task"
_FOREVER_NS = 2**62


@dataclass(frozen=True)
class Surveyed:
    """One episode that is fit for export. The dictionaries are by channel."""

    record: Record
    split: str
    grid: Grid
    extents: dict[str, Extent]
    seeds: dict[str, Seed]
    zeros: dict[str, list[Zero]]


@dataclass
class Survey:
    """One bag.

    Attributes:
        start: For an ``Intake``.
        missing: The required fields that some episodes lack.
        unclocked: For each episode whose stamps cannot be trusted, a sentence on why.
        miscommanded: The same for each episode whose commands would make a wrong action.
        idle: The commands that stood still in some episode, while another one moved the robot.
        without: The channels that the dataset leaves out.
        frame_ids: The frames that each channel's messages name, at the two ends of the bag.
    """

    selection: Selection
    rig: Rig
    start: Glance
    profiles: dict[str, Profile]
    missing: RequiredFieldError | None
    unclocked: dict[int, str]
    warnings: list[str]
    card: CardSource
    vocabulary: dict[str, tuple[str, ...]]
    miscommanded: dict[int, str]
    idle: list[CommandFault]
    without: tuple[str, ...]
    frame_ids: dict[str, tuple[str, ...]]
    episodes: list[Surveyed] = field(default_factory=list)


def survey(pulse: Pulse, selection: Selection, fps: int, choices: Choices) -> Survey:
    """Read a selected bag, for frames at a given rate and with the chosen features."""
    recording, episodes = selection.open(), selection.admission.episodes
    rig = recording.rig
    without = choices.without or ()
    commands = [name for name in commands_wanted(rig, choices.action) if name not in without]
    unused = {*without, *(rig.commands.keys() - commands)}
    labels, start = read_labels(recording, selection.labels), glance(recording)
    whole = recording.is_unmarked(labels.marked_episodes)
    bounds = [(start.start_ns, _FOREVER_NS) if whole else _bounds(e, labels) for e in episodes]
    scan = Scan(recording.rig, bounds, start, fps)
    watch = _field_watch(recording, selection, bounds, unused)
    following = Following(rig)
    first_ns, last_ns = labels.span
    for name, block in recording.blocks(_channels_to_read(rig, without)) if episodes else ():
        samples = scan.push(name, block)
        watch.push(name, samples)
        following.push(name, samples)
        pulse.tell((int(block.receive_ns[-1]) - first_ns) / max(1, last_ns - first_ns))
    scan.finish()
    miscommanded, idle = _command_faults(following, commands, episodes, bounds)
    profiles = {name: profiler.finish() for name, profiler in scan.profilers.items()}
    taxonomy = taxonomy_of(recording)
    snapshots = read_snapshots(recording) if episodes else None
    found = Survey(
        *(selection, recording.rig, start, profiles, watch.error()),
        unclocked=clock_faults(episodes, scan, without),
        warnings=list(remarks(recording, episodes, scan, profiles, whole)),
        card=describe_source(recording, selection.admission, snapshots, labels),
        vocabulary={group: taxonomy.labels(group) for group in (*SPAN_FEATURES, "failure_causes")},
        miscommanded=miscommanded,
        idle=idle,
        without=without,
        frame_ids=_frame_ids(rig, snapshots) if snapshots else {},
    )
    if not snapshots:
        return found
    zeros = ZeroFinder(recording, snapshots, labels, profiles)
    grids = list(_grids(found, scan, bounds, fps, whole))
    shared = _plain(recording_details(recording, labels, profiles, snapshots))
    session = f"{selection.admission.session}{zlib.crc32(str(scan.content).encode()):08x}"
    for episode, extents, grid in grids:
        details = _plain(episode_details(episode, grid, labels))
        record = Record(
            id=f"{session}-{_number(episode, labels)}",
            length=grid.length,
            samples={},  # Known once the layout is.
            instruction=episode.instruction or episode.task or NO_TASK,
            outcome=episode.outcome,
            details=details | {"recording": shared},
        )
        seeds = seeds_of(rig, extents, grid, following, snapshots.start.frame_ids)
        split = selection.admission.split(episode)
        found.episodes.append(Surveyed(record, split, grid, extents, seeds, zeros.during(grid)))
    return found


def _channels_to_read(rig: Rig, without: Collection[str]) -> list[str]:
    """A pose or joints that are left out may still tell a tool's weight, or a command's effect."""
    return [
        name for name in rig.channels if name not in without or name in rig.where(tells_position)
    ]


def _command_faults(
    following: Following,
    commands: Collection[str],
    episodes: Sequence[Episode],
    bounds: Sequence[tuple[int, int]],
) -> tuple[dict[int, str], list[CommandFault]]:
    """``Survey.miscommanded`` and ``Survey.idle``, where the action is made of ``commands``."""
    miscommanded: dict[int, str] = {}
    idle = []
    for episode, (start_ns, stop_ns) in zip(episodes, bounds, strict=True):
        for fault in following.faults(start_ns, stop_ns - 1) if commands else ():
            if fault.channel not in commands:
                continue
            if fault.moved_by in commands:
                idle.append(fault)
            else:
                text = f"In episode {episode.index}, the command '{fault.channel}' is no action."
                miscommanded.setdefault(episode.index, f"{text} {fault.text}")
    return miscommanded, idle


def _frame_ids(rig: Rig, snapshots: Snapshots) -> dict[str, tuple[str, ...]]:
    frames = {}
    for name, channel in rig.channels.items():
        named = [channel.parent or end.frame_ids.get(name, "") for end in snapshots]
        frames[name] = tuple(dict.fromkeys(frame.lstrip("/") for frame in named if frame))
    return frames


def _number(episode: Episode, labels: Labels) -> str:
    """Marks that others wrote may use an index again."""
    same = (each for each in labels.marked_episodes if each.index == episode.index)
    earlier = sum(each.start_ns < episode.start_ns for each in same)
    return f"{episode.index}_{earlier}" if earlier else str(episode.index)


def _bounds(episode: Episode, labels: Labels) -> tuple[int, int]:
    """A sample at the very end belongs to the episode, unless the next one starts with it."""
    shared = any(other.start_ns == episode.end_ns for other in labels.marked_episodes)
    return episode.start_ns, episode.end_ns + (not shared)


def _field_watch(
    recording: Recording,
    selection: Selection,
    bounds: list[tuple[int, int]],
    unused: Collection[str],
) -> FieldWatch:
    """An inferred rig declares nothing, so its topics may be empty. ``--task`` is a task."""
    fields, topics = required_fields(recording), recording.reader.topics
    fields = [name for name in fields if name.partition(".")[0] not in unused]
    if not (selection.rig or recording.session):
        fields = [name for name in fields if topics[recording.rig.channels[name].topic].count]
    episodes = [
        replace(each, start_ns=start_ns, end_ns=stop_ns - 1, task=each.task or each.instruction)
        for each, (start_ns, stop_ns) in zip(selection.admission.episodes, bounds, strict=True)
    ]
    return FieldWatch(fields, episodes, recording.rig)


def _grids(
    found: Survey, scan: Scan, bounds: list[tuple[int, int]], fps: int, whole: bool
) -> Iterator[tuple[Episode, dict[str, Extent], Grid]]:
    faulty = {
        *found.unclocked,
        *found.miscommanded,
        *(found.missing.episodes if found.missing else ()),
    }
    path, episodes = found.selection.path, found.selection.admission.episodes
    for episode, extents, span in zip(episodes, scan.extents, bounds, strict=True):
        if episode.index in faulty:
            continue
        if not any(extent.count for extent in extents.values()):
            raise ExportError(f"{path}: episode {episode.index} has no sample on any channel.")
        if whole:
            grid = whole_grid(found.rig, extents, found.profiles, fps)
        else:
            grid = marked_grid(found.rig, extents, span, episode.end_ns, fps)
        if (hours := (grid.stop_ns - grid.start_ns) / SECOND / 3600) > MAX_EPISODE_HOURS:
            raise ExportError(
                f"{path}: episode {episode.index} lasts {hours:,.0f} hours, and the limit is "
                f"{MAX_EPISODE_HOURS}. A clock may have been set while it was recorded."
            )
        yield episode, extents, grid


def _plain(details: dict[str, Any]) -> dict[str, Any]:
    """As it comes back from the manifest, where a number that is not finite is null."""
    return dict(json.loads(json.dumps(details), parse_constant=lambda _: None))
