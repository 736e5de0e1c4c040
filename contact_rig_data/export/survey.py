"""Everything that an export learns from one bag before it writes anything."""

import json
import math
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig.units import SECOND
from contact_rig_data.calibration import Snapshots, read_snapshots
from contact_rig_data.campaign import CardSource, describe_source
from contact_rig_data.checks.judgement import Judgement, judgement_of
from contact_rig_data.checks.measure.following import CommandFault, CommandFollowing
from contact_rig_data.checks.measure.strays import BagOpening, read_opening
from contact_rig_data.export.action import NEXT_STATE, commands_wanted
from contact_rig_data.export.annotations import episode_details
from contact_rig_data.export.extent import Extent
from contact_rig_data.export.faults import (
    FaultyEpisode,
    Reason,
    field_reasons,
    merged_reasons,
    verdict_details,
)
from contact_rig_data.export.format import Record
from contact_rig_data.export.grid import Grid, marked_grid, whole_grid
from contact_rig_data.export.layout import SPAN_FEATURES, Choices
from contact_rig_data.export.masking import BadStretches
from contact_rig_data.export.mounts import mounts_of
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.progress import Pulse
from contact_rig_data.export.provenance import recording_details
from contact_rig_data.export.remarks import clock_faults, remarks
from contact_rig_data.export.resampler import Seed
from contact_rig_data.export.retiming import offsets_to_remove, retimed
from contact_rig_data.export.scan import Scan
from contact_rig_data.export.seeds import Seeder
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
# No sample further from an episode than this bears on its frames.
_NEAR_NS = 5 * SECOND
_NEXT_STATE_CURE = f"--action {NEXT_STATE} takes the motion itself as the action."
_DISCARD_CURE = "Drop it with 'contact-rig labels discard'."


@dataclass(frozen=True)
class Surveyed:
    """One episode that frames can be made of. The dictionaries are by channel.

    Attributes:
        bad: The stretches in and near it whose samples are masked.
        reasons: Why it is unfit to train on; none if it is fit.
    """

    record: Record
    split: str
    grid: Grid
    extents: dict[str, Extent]
    seeds: dict[str, Seed]
    zeros: dict[str, list[Zero]]
    bad: dict[str, BadStretches]
    reasons: list[Reason]


@dataclass
class Survey:
    """One bag.

    Attributes:
        selection: Its ``rig`` is the one to read the bag with, which is retimed if that was asked.
        start: For an ``Intake``.
        missing: The required fields that some episodes lack.
        idle: The commands that stood still in some episode, while another one moved the robot.
        without: The channels that the dataset leaves out.
        frame_ids: The frames that each channel's messages name, at the two ends of the bag.
        has_rig_file: Whether its rig was declared, and not inferred or named after an import.
        hopeless: The episodes of which no frames can be made.
    """

    selection: Selection
    rig: Rig
    start: BagOpening
    profiles: dict[str, Profile]
    missing: RequiredFieldError | None
    warnings: list[str]
    card: CardSource
    vocabulary: dict[str, tuple[str, ...]]
    idle: list[CommandFault]
    without: tuple[str, ...]
    frame_ids: dict[str, tuple[str, ...]]
    has_rig_file: bool
    episodes: list[Surveyed] = field(default_factory=list)
    hopeless: list[FaultyEpisode] = field(default_factory=list)


@dataclass(frozen=True)
class Request:
    """What a survey is made for.

    Attributes:
        judge: Whether to ask ``check``. Preflight's trial does not, as it has checks of its own.
        retime: Whether to remove the offsets that ``check`` measures, if the bag is misaligned.
        task_given: Whether the episodes' instruction is that of ``--task``.
    """

    fps: int
    choices: Choices
    judge: bool = True
    retime: bool = False
    task_given: bool = False


def survey(pulse: Pulse, selection: Selection, request: Request) -> Survey:
    """Judge and read a selected bag."""
    return _Surveyor(selection, request).survey(pulse)


class _Surveyor:
    """Marks, reviews and snapshots are those of the bag as it is. Samples may be retimed."""

    def __init__(self, selection: Selection, request: Request) -> None:
        self._request = request
        self._selection = selection
        self._original = selection.open()
        self._recording = self._original
        self._episodes = selection.admission.episodes
        rig = self._original.rig
        self._without = request.choices.without or ()
        wanted = commands_wanted(rig, request.choices.action)
        self._commands = [name for name in wanted if name not in self._without]
        self._unused = {*self._without, *(rig.commands.keys() - self._commands)}
        self._offsets_ms: dict[str, float] = {}
        self._judgement = Judgement([])
        if self._episodes and request.judge:
            self._judge()
        self._bad = {name: BadStretches() for name in rig.channels}
        for name, spans in self._judgement.unusable.items():
            self._bad[name] = BadStretches.of(spans)
        self._labels = read_labels(self._original, selection.labels)
        if self._offsets_ms and not self._labels.reviewers:  # Events are then proposed anew.
            self._labels = read_labels(self._recording, selection.labels)
        self._start = read_opening(self._recording)
        self._whole = self._recording.is_unmarked(self._labels.marked_episodes)
        self._bounds = [
            (self._start.start_ns, _FOREVER_NS) if self._whole else _bounds(episode, self._labels)
            for episode in self._episodes
        ]
        rig = self._recording.rig
        self._scan = Scan(rig, self._bounds, self._start, request.fps, self._bad)
        self._following = CommandFollowing(rig)

    def _judge(self) -> None:
        self._judgement = judgement_of(self._original, labels=self._selection.labels)
        if self._request.retime:
            self._offsets_ms = offsets_to_remove(self._judgement, self._unused)
        if self._offsets_ms:
            rig = retimed(self._original.rig, self._offsets_ms)
            self._recording = Recording(self._selection.path, rig)
            self._judgement = judgement_of(self._recording, labels=self._selection.labels)

    def survey(self, pulse: Pulse) -> Survey:
        recording = self._recording
        selection = self._selection
        missing = self._read(pulse)
        profiles = {name: profiler.finish() for name, profiler in self._scan.profilers.items()}
        own_reasons, idle = self._own_reasons(missing)
        snapshots = read_snapshots(self._original) if self._episodes else None
        taxonomy = taxonomy_of(recording)
        session = recording.session
        found = Survey(
            selection=replace(selection, rig=recording.rig) if self._offsets_ms else selection,
            rig=recording.rig,
            start=self._start,
            profiles=profiles,
            missing=missing,
            warnings=list(remarks(recording, self._episodes, self._scan, profiles, self._whole)),
            card=describe_source(self._original, selection.admission, snapshots, self._labels),
            vocabulary={g: taxonomy.labels(g) for g in (*SPAN_FEATURES, "failure_causes")},
            idle=idle,
            without=self._without,
            frame_ids=self._frame_ids(snapshots) if snapshots else {},
            has_rig_file=bool(selection.rig or (session and session.provenance.source != "import")),
        )
        if self._offsets_ms:
            shifts = ", ".join(f"{name} {-ms:+.1f} ms" for name, ms in self._offsets_ms.items())
            found.warnings.append(f"{selection.path} is retimed: {shifts}.")
        if snapshots:
            seeder = Seeder(found.rig, self._following, found.frame_ids)
            self._wait_for_commands(found, seeder)
            self._add_episodes(found, snapshots, seeder, own_reasons)
        return found

    def _frame_ids(self, snapshots: Snapshots) -> dict[str, tuple[str, ...]]:
        frames = {}
        for name, channel in self._recording.rig.channels.items():
            known = channel.parent or self._judgement.usual_frames.get(name)
            named = [known or end.frame_ids.get(name, "") for end in snapshots]
            frames[name] = tuple(dict.fromkeys(frame.lstrip("/") for frame in named if frame))
        return frames

    def _wait_for_commands(self, found: Survey, seeder: Seeder) -> None:
        """An episode begins no earlier than a command that nothing can stand in for.

        That is seldom so, and costs a second pass over the bag.
        """
        idle = {fault.channel for fault in found.idle}
        last = seeder.last_to_begin([name for name in self._commands if name not in idle])
        if last is None:
            return
        first_ns, name = last
        fps = self._request.fps
        for position, (start_ns, stop_ns) in enumerate(self._bounds):
            if start_ns + SECOND // fps <= first_ns < stop_ns:
                self._bounds[position] = first_ns, stop_ns
                found.warnings.append(
                    f"{self._selection.path}: episode {self._episodes[position].index} begins "
                    f"{(first_ns - start_ns) / SECOND:.1f} s late, with the first '{name}'. No "
                    "channel measures what that commands, so there is no action before it."
                )
                self._scan = Scan(found.rig, self._bounds, self._start, fps, self._bad)
                for each, block in self._recording.blocks(
                    _channels_to_read(found.rig, self._without)
                ):
                    self._scan.push(each, block)
                self._scan.finish()
                return

    def _read(self, pulse: Pulse) -> RequiredFieldError | None:
        """The one pass over the bag. It gives the required fields that some episodes lack."""
        recording = self._recording
        watch = _field_watch(recording, self._selection, self._bounds, self._unused)
        first_ns, last_ns = self._labels.span
        names = _channels_to_read(recording.rig, self._without)
        for name, block in recording.blocks(names) if self._episodes else ():
            samples = self._scan.push(name, block)
            watch.push(name, samples)
            self._following.push(name, samples)
            pulse.tell((int(block.receive_ns[-1]) - first_ns) / max(1, last_ns - first_ns))
        self._scan.finish()
        return watch.error()

    def _own_reasons(
        self, missing: RequiredFieldError | None
    ) -> tuple[dict[int, list[Reason]], list[CommandFault]]:
        """What fails each episode under this export's options, and ``Survey.idle``.

        A broken clock comes first, as it also makes fields look absent.
        """
        reasons: dict[int, list[Reason]] = {episode.index: [] for episode in self._episodes}
        for index, reason in clock_faults(self._episodes, self._scan, self._unused):
            reasons[index].append(reason)
        for index, reason in field_reasons(missing, self._recording.rig):
            reasons[index].append(reason)
        idle = []
        for episode, (start_ns, stop_ns) in zip(self._episodes, self._bounds, strict=True):
            for fault in self._following.faults(start_ns, stop_ns - 1) if self._commands else ():
                if fault.channel not in self._commands:
                    continue
                if fault.moved_by in self._commands:
                    idle.append(fault)
                else:
                    reason = Reason(fault.code, fault.channel, fault.text, _NEXT_STATE_CURE)
                    reasons[episode.index].append(reason)
        return reasons, idle

    def _add_episodes(
        self,
        found: Survey,
        snapshots: Snapshots,
        seeder: Seeder,
        own_reasons: dict[int, list[Reason]],
    ) -> None:
        zeros = ZeroFinder(self._original, snapshots, self._labels, found.profiles, self._bad)
        shared = self._recording_details(found.profiles, snapshots)
        session = f"{shared['session']}{zlib.crc32(str(self._scan.content).encode()):08x}"
        parts = zip(self._episodes, self._scan.extents, self._bounds, strict=True)
        for episode, extents, span in parts:
            errors = self._judgement.errors(episode.index, self._unused)
            checked = [Reason.of(error, not self._request.retime) for error in errors]
            reasons = merged_reasons(checked, own_reasons[episode.index])
            grid = self._grid(episode, extents, span, found.profiles)
            if isinstance(grid, Reason):
                faulty = FaultyEpisode(str(self._selection.path), episode.index, [*reasons, grid])
                found.hopeless.append(faulty)
                continue
            near = (grid.start_ns - _NEAR_NS, grid.stop_ns + _NEAR_NS)
            bad = {name: stretches.near(*near) for name, stretches in self._bad.items()}
            record = Record(
                id=f"{session}-{_number(episode, self._labels)}",
                length=grid.length,
                samples={},  # Known once the layout is.
                instruction=episode.instruction or episode.task or NO_TASK,
                outcome=episode.outcome,
                details=self._episode_details(episode, grid, bad, reasons) | {"recording": shared},
            )
            seeds = seeder.seeds(extents, grid)
            split = self._selection.admission.split(episode)
            found.episodes.append(
                Surveyed(record, split, grid, extents, seeds, zeros.during(grid), bad, reasons)
            )

    def _grid(
        self,
        episode: Episode,
        extents: dict[str, Extent],
        span: tuple[int, int],
        profiles: dict[str, Profile],
    ) -> Grid | Reason:
        """The times of an episode's frames, or why it can have none."""
        rig = self._recording.rig
        fps = self._request.fps
        if not any(extent.count for extent in extents.values()):
            return Reason("empty", None, "It has no sample on any channel.", _DISCARD_CURE)
        if self._whole:
            grid = whole_grid(rig, extents, profiles, fps)
        else:
            grid = marked_grid(rig, extents, span, episode.end_ns, fps)
        hours = (grid.stop_ns - grid.start_ns) / SECOND / 3600
        if hours > MAX_EPISODE_HOURS:
            message = (
                f"It lasts {math.ceil(hours):,} hours, and the limit is {MAX_EPISODE_HOURS}. A "
                "clock may have been set while it was recorded."
            )
            return Reason("too_long", None, message, _DISCARD_CURE)
        return grid

    def _recording_details(
        self, profiles: dict[str, Profile], snapshots: Snapshots
    ) -> dict[str, Any]:
        details = recording_details(
            self._recording, self._labels, profiles, snapshots, self._selection.with_notes
        )
        details["session"] = self._selection.admission.session
        details["messages"] = self._recording.reader.count
        details["retimed_ms"] = self._offsets_ms
        details["mounts"] = mounts_of(self._recording.rig, snapshots, self._judgement.usual_frames)
        details["angle_units"] = {n: p.angle_unit for n, p in profiles.items() if p.angle_unit}
        return _plain(details)

    def _episode_details(
        self, episode: Episode, grid: Grid, bad: dict[str, BadStretches], reasons: list[Reason]
    ) -> dict[str, Any]:
        findings = self._judgement.on(episode.index, self._unused)
        verdict = self._judgement.verdict(episode.index, self._unused)
        details = episode_details(episode, grid, self._labels, self._selection.with_notes)
        details |= verdict_details(findings, verdict, reasons)
        masks = {name: each.spans for name, each in bad.items() if name not in self._without}
        details["masks"] = {name: spans for name, spans in masks.items() if spans}
        details["task_given"] = self._request.task_given
        return _plain(details)


def _channels_to_read(rig: Rig, without: Collection[str]) -> list[str]:
    """A pose or joints that are left out may still tell a tool's weight, or a command's effect."""
    return [
        name for name in rig.channels if name not in without or name in rig.where(tells_position)
    ]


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


def _plain(details: dict[str, Any]) -> dict[str, Any]:
    """As it comes back from the manifest, where a number that is not finite is null."""
    return dict(json.loads(json.dumps(details), parse_constant=lambda _: None))
