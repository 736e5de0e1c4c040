"""Surveys one bag: learns everything that an export needs to know before it writes anything.

The survey asks ``check`` for its judgement, and retimes the bag if that is wanted. It then reads
all the samples once. From that pass it describes each chosen episode: its frames' times, its
record, its zeros, and the reasons why it is unfit, if any. It runs in a worker, and knows nothing
of the other bags.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig.units import FOREVER_NS, SECOND
from contact_rig_data.calibration import Snapshots, read_snapshots
from contact_rig_data.campaign import CardSource, describe_source
from contact_rig_data.checks.judgement import Judgement, judgement_of
from contact_rig_data.checks.measure.following import CommandFault, CommandFollowing
from contact_rig_data.checks.measure.strays import BagOpening, read_opening
from contact_rig_data.export.dataset.episodes import NO_TASK, Details, EpisodeRecord
from contact_rig_data.export.dataset.layout import SPAN_FEATURES, FeatureChoices
from contact_rig_data.export.selection import SelectedBag
from contact_rig_data.export.state_action.action import wanted_commands
from contact_rig_data.export.state_action.state import tells_position
from contact_rig_data.export.survey import details, faults
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.faults import FaultReason, FaultyEpisode
from contact_rig_data.export.survey.frame_grid import FrameGrid, marked_grid, whole_bag_grid
from contact_rig_data.export.survey.initial_values import InitialValueFinder, InitialValues
from contact_rig_data.export.survey.mounts import mount_details
from contact_rig_data.export.survey.samples import BadSpans
from contact_rig_data.export.survey.scan import BagScan, ChannelTally, EpisodeBounds
from contact_rig_data.export.survey.zeros import SensorZero, ZeroFinder
from contact_rig_data.export.workers.stages import ProgressFile
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.labels import taxonomy_of
from contact_rig_data.recording import Recording
from contact_rig_data.required import FieldWatch, RequiredFieldError, required_fields

# No sample further from an episode than this bears on its frames, so an episode keeps only the bad
# spans within it. A frame reads 2 s ahead at most, and its history goes back 1 s at most.
_EPISODE_MARGIN_NS = 5 * SECOND


@dataclass(frozen=True)
class SurveyRequest:
    """The options that a survey depends on.

    Attributes:
        fps: The dataset's frame rate.
        choices: The options that shape the features.
        ask_check: Whether to ask ``check``. Preflight's trial does not, having checks of its own.
        retime: Whether to remove the offsets that ``check`` measures, if the bag is misaligned.
        task_given: Whether the episodes' instruction is that of ``--task``.
    """

    fps: int
    choices: FeatureChoices
    ask_check: bool
    retime: bool
    task_given: bool


@dataclass(frozen=True)
class SurveyedEpisode:
    """One episode of which frames can be made. The dictionaries are by channel.

    Attributes:
        record: What the manifest will say of it. Planning adds its zeros and its sample counts.
        split: Its split in the campaign.
        grid: The times of its frames.
        tallies: What each channel has in it.
        initial_values: What stands in for each channel until its first sample.
        zeros: For force and touch, the zero at its start and after each tare.
        bad: The stretches in and near it whose samples are masked.
        reasons: Why it is unfit to train on; none if it is fit.
    """

    record: EpisodeRecord
    split: str
    grid: FrameGrid
    tallies: dict[str, ChannelTally]
    initial_values: dict[str, InitialValues]
    zeros: dict[str, list[SensorZero]]
    bad: dict[str, BadSpans]
    reasons: list[FaultReason]


@dataclass
class BagSurvey:
    """What was learnt of one bag.

    Attributes:
        selection: The bag and its chosen episodes. If it was retimed, this has the retimed rig.
        rig: The rig that the bag was read with.
        opening: What its first seconds show, by which stray samples are told.
        profiles: The profile of each channel of the rig.
        missing_fields: The required fields that some episodes lack, if there are any.
        warnings: What to tell the user.
        card: What the dataset's card says of it.
        vocabulary: The labels of its taxonomy, by group.
        idle_commands: The commands that stood still in some episode while another moved the robot.
        without: The channels that the dataset leaves out.
        frame_ids: The coordinate frames that each channel's messages name, at the bag's two ends.
        has_rig_file: Whether its rig was declared, and not inferred or named after an import.
        episodes: The chosen episodes of which frames can be made, fit or not.
        unexportable: The others, which not even ``--keep-faulty`` can keep.
    """

    selection: SelectedBag
    rig: Rig
    opening: BagOpening
    profiles: dict[str, ChannelProfile]
    missing_fields: RequiredFieldError | None
    warnings: list[str]
    card: CardSource
    vocabulary: dict[str, tuple[str, ...]]
    idle_commands: list[CommandFault]
    without: tuple[str, ...]
    frame_ids: dict[str, tuple[str, ...]]
    has_rig_file: bool
    episodes: list[SurveyedEpisode] = field(default_factory=list)
    unexportable: list[FaultyEpisode] = field(default_factory=list)

    @property
    def usable_profiles(self) -> dict[str, ChannelProfile]:
        """The profiles of the wanted channels of which the bag has any value or good image."""
        return {
            name: profile
            for name, profile in self.profiles.items()
            if (profile.columns or profile.image_shape) and name not in self.without
        }


def survey_bag(progress: ProgressFile, selection: SelectedBag, request: SurveyRequest) -> BagSurvey:
    """Judge and read one bag. This is the task of the stage ``survey``."""
    return _BagSurveyor(selection, request).run(progress)


class _BagSurveyor:
    """Holds the state of one survey.

    Marks, reviews and snapshots come from ``_original``, the bag as it is. Samples come from
    ``_recording``, which is the same unless the bag is retimed.
    """

    def __init__(self, selection: SelectedBag, request: SurveyRequest) -> None:
        self._selection = selection
        self._request = request
        self._episodes = selection.admission.episodes
        self._original = selection.open()
        self._recording = self._original

        rig = self._original.rig
        self._without = request.choices.without or ()
        wanted = wanted_commands(rig, request.choices.action)
        self._commands = [name for name in wanted if name not in self._without]
        # The channels whose faults cost no episode.
        self._unused = {*self._without, *(rig.commands.keys() - self._commands)}

        self._offsets_ms: dict[str, float] = {}
        self._judgement = Judgement([])
        if self._episodes and request.ask_check:
            self._judge_and_retime()
        self._rig = self._recording.rig
        self._bad = {name: BadSpans() for name in rig.channels}
        for name, spans in self._judgement.unusable.items():
            self._bad[name] = BadSpans.of(spans)

        self._labels = read_labels(self._original, selection.labels)
        if self._offsets_ms and not self._labels.reviewers:
            # Events are proposed anew at the corrected times. Reviewed ones would lose their match.
            self._labels = read_labels(self._recording, selection.labels)

        self._opening = read_opening(self._recording)
        self._is_unmarked = self._recording.is_unmarked(self._labels.marked_episodes)
        self._bounds = [self._bounds_of(episode) for episode in self._episodes]
        self._scan = self._new_scan()
        self._following = CommandFollowing(self._rig)

    def run(self, progress: ProgressFile) -> BagSurvey:
        """Read the bag, and describe it and its episodes."""
        missing_fields = self._read_samples(progress)
        profiles = {name: profiler.finish() for name, profiler in self._scan.profilers.items()}
        own_reasons, idle_commands = self._find_own_reasons(missing_fields)
        snapshots = read_snapshots(self._original) if self._episodes else None

        selection = self._selection
        taxonomy = taxonomy_of(self._recording)
        label_groups = (*SPAN_FEATURES, "failure_causes")
        session = self._recording.session
        is_recorded_session = session is not None and session.provenance.source != "import"
        survey = BagSurvey(
            selection=replace(selection, rig=self._rig) if self._offsets_ms else selection,
            rig=self._rig,
            opening=self._opening,
            profiles=profiles,
            missing_fields=missing_fields,
            warnings=list(self._warnings(profiles)),
            card=describe_source(self._original, selection.admission, snapshots, self._labels),
            vocabulary={group: taxonomy.labels(group) for group in label_groups},
            idle_commands=idle_commands,
            without=self._without,
            frame_ids=self._frame_ids(snapshots) if snapshots else {},
            has_rig_file=selection.rig is not None or is_recorded_session,
        )
        if snapshots:
            initial = InitialValueFinder(self._rig, self._following, survey.frame_ids)
            self._wait_for_first_command(survey, initial)
            self._add_episodes(survey, snapshots, initial, own_reasons)
        return survey

    def _judge_and_retime(self) -> None:
        """Ask ``check``. If retiming is wanted and needed, retime the bag and ask again."""
        labels_folder = self._selection.labels
        self._judgement = judgement_of(self._original, labels=labels_folder)
        if self._request.retime:
            self._offsets_ms = faults.offsets_to_remove(self._judgement, self._unused)
        if self._offsets_ms:
            rig = faults.retimed_rig(self._original.rig, self._offsets_ms)
            self._recording = Recording(self._selection.path, rig)
            self._judgement = judgement_of(self._recording, labels=labels_folder)

    def _bounds_of(self, episode: Episode) -> EpisodeBounds:
        """Return the times whose samples belong to an episode.

        That includes its very end, unless the next episode starts there.
        """
        if self._is_unmarked:
            return EpisodeBounds(self._opening.start_ns, FOREVER_NS)
        if any(other.start_ns == episode.end_ns for other in self._labels.marked_episodes):
            return EpisodeBounds(episode.start_ns, episode.end_ns)
        return EpisodeBounds(episode.start_ns, episode.end_ns + 1)

    def _new_scan(self) -> BagScan:
        return BagScan(self._rig, self._bounds, self._opening, self._request.fps, self._bad)

    def _channels_to_read(self) -> list[str]:
        """Return the wanted channels, and every channel of positions.

        Positions that the dataset leaves out may still show a tool's weight or a command's effect.
        """
        positions = self._rig.where(tells_position)
        return [
            name for name in self._rig.channels if name not in self._without or name in positions
        ]

    def _read_samples(self, progress: ProgressFile) -> RequiredFieldError | None:
        """Make the pass over the bag, and return the required fields that some episodes lack."""
        field_watch = self._field_watch()
        first_ns, last_ns = self._labels.span
        duration_ns = max(1, last_ns - first_ns)
        if self._episodes:
            for name, block in self._recording.blocks(self._channels_to_read()):
                samples = self._scan.push(name, block)
                field_watch.push(name, samples)
                self._following.push(name, samples)
                progress.report((int(block.receive_ns[-1]) - first_ns) / duration_ns)
        self._scan.finish()
        return field_watch.error()

    def _field_watch(self) -> FieldWatch:
        """Make the watch on the required fields, which is given the samples as they pass."""
        recording = self._recording
        fields = [
            name
            for name in required_fields(recording)
            if name.partition(".")[0] not in self._unused
        ]
        if not (self._selection.rig or recording.session):
            # An inferred rig declares nothing, so its topics may be empty.
            topics = recording.reader.topics
            fields = [name for name in fields if topics[self._rig.channels[name].topic].count]
        episodes = []
        for episode, (start_ns, stop_ns) in zip(self._episodes, self._bounds, strict=True):
            task = episode.task or episode.instruction  # So that --task counts as one.
            episodes.append(replace(episode, start_ns=start_ns, end_ns=stop_ns - 1, task=task))
        return FieldWatch(fields, episodes, self._rig)

    def _find_own_reasons(
        self, missing_fields: RequiredFieldError | None
    ) -> tuple[dict[int, list[FaultReason]], list[CommandFault]]:
        """Find what fails each episode under this export's options.

        Returns:
            The reasons by episode index, and ``BagSurvey.idle_commands``. A broken clock comes
            first among the reasons, as it also makes fields look absent.
        """
        reasons: dict[int, list[FaultReason]] = {episode.index: [] for episode in self._episodes}
        for index, reason in faults.clock_reasons(self._episodes, self._scan, self._unused):
            reasons[index].append(reason)
        for index, reason in faults.field_reasons(missing_fields, self._rig):
            reasons[index].append(reason)
        idle_commands = []
        for episode, bounds in zip(self._episodes, self._bounds, strict=True):
            for fault in self._command_faults(bounds):
                if fault.moved_by in self._commands:
                    idle_commands.append(fault)
                else:
                    reasons[episode.index].append(faults.command_reason(fault))
        return reasons, idle_commands

    def _command_faults(self, bounds: EpisodeBounds) -> list[CommandFault]:
        """Return what is wrong in one episode with the commands that are wanted for the action."""
        if not self._commands:
            return []
        found = self._following.faults(bounds.start_ns, bounds.stop_ns - 1)
        return [fault for fault in found if fault.channel in self._commands]

    def _warnings(self, profiles: dict[str, ChannelProfile]) -> Iterator[str]:
        """Yield what the user should know of the pass that was just made."""
        recording = self._recording
        if recording.reader.truncated:
            yield recording.reader.shortfall
        for episode in self._episodes:
            if not episode.complete:
                yield f"{recording.path}: episode {episode.index} has no end mark."
        if self._episodes:
            for name, profile in profiles.items():
                yield from self._channel_warnings(name, profile)
        if self._offsets_ms:
            shifts = ", ".join(f"{name} {-ms:+.1f} ms" for name, ms in self._offsets_ms.items())
            yield f"{self._selection.path} is retimed: {shifts}."

    def _channel_warnings(self, name: str, profile: ChannelProfile) -> Iterator[str]:
        recording = self._recording
        scan = self._scan
        too_early = 0
        if self._is_unmarked:
            too_early = scan.sample_counts[name] - scan.tallies[0][name].count
        # A command's time is when it was sent, and the usual ones have no stamp.
        unstamped = 0 if name in self._rig.commands else recording.timeline.unstamped[name]
        strays = scan.astray.strays[name]
        for count, fate in (
            (unstamped, "have no stamp, and take their receive time"),
            (recording.malformed[name], "are damaged, and are masked"),
            (strays, "are left out, being stamped far from when they were received"),
            (too_early, "are left out, being stamped before the recording began"),
        ):
            if count:
                yield f"{recording.path}: {count} sample(s) of '{name}' {fate}."
        if profile.lost_colour:
            yield f"{recording.path}: the colour images of '{name}' were compressed to grey."

    def _frame_ids(self, snapshots: Snapshots) -> dict[str, tuple[str, ...]]:
        frame_ids = {}
        for name, channel in self._rig.channels.items():
            known = channel.parent or self._judgement.usual_frames.get(name)
            named = [known or snapshot.frame_ids.get(name, "") for snapshot in snapshots]
            frame_ids[name] = tuple(dict.fromkeys(frame.lstrip("/") for frame in named if frame))
        return frame_ids

    def _wait_for_first_command(self, survey: BagSurvey, initial: InitialValueFinder) -> None:
        """Make an episode begin no earlier than a command that nothing can stand in for.

        That is seldom needed, and costs a second pass over the bag.
        """
        idle = {fault.channel for fault in survey.idle_commands}
        last = initial.last_unmeasured_start([name for name in self._commands if name not in idle])
        if last is None:
            return
        command_ns, command = last
        period_ns = SECOND // self._request.fps
        for position, (start_ns, stop_ns) in enumerate(self._bounds):
            if start_ns + period_ns <= command_ns < stop_ns:
                survey.warnings.append(
                    f"{self._selection.path}: episode {self._episodes[position].index} begins "
                    f"{(command_ns - start_ns) / SECOND:.1f} s late, with the first '{command}'. "
                    "No channel measures what that commands, so there is no action before it."
                )
                self._bounds[position] = EpisodeBounds(command_ns, stop_ns)
                self._scan_again()
                return

    def _scan_again(self) -> None:
        self._scan = self._new_scan()
        for name, block in self._recording.blocks(self._channels_to_read()):
            self._scan.push(name, block)
        self._scan.finish()

    def _add_episodes(
        self,
        survey: BagSurvey,
        snapshots: Snapshots,
        initial: InitialValueFinder,
        own_reasons: dict[int, list[FaultReason]],
    ) -> None:
        """Add each chosen episode to ``survey.episodes`` or to ``survey.unexportable``."""
        zeros = ZeroFinder(self._original, snapshots, self._labels, survey.profiles, self._bad)
        recording = self._recording_details(survey.profiles, snapshots)
        for position, episode in enumerate(self._episodes):
            errors = self._judgement.errors(episode.index, self._unused)
            checked = [faults.check_reason(error, not self._request.retime) for error in errors]
            reasons = faults.merge_reasons(checked, own_reasons[episode.index])
            grid = self._grid_or_reason(position, survey.profiles)
            if isinstance(grid, FaultReason):
                bag = str(self._selection.path)
                survey.unexportable.append(FaultyEpisode(bag, episode.index, [*reasons, grid]))
                continue
            near = (grid.start_ns - _EPISODE_MARGIN_NS, grid.stop_ns + _EPISODE_MARGIN_NS)
            bad = {name: spans.overlapping(*near) for name, spans in self._bad.items()}
            own_details = self._episode_details(episode, grid, bad, reasons)
            record = EpisodeRecord(
                id=self._episode_id(episode),
                length=grid.length,
                samples={},
                instruction=episode.instruction or episode.task or NO_TASK,
                outcome=episode.outcome,
                details=own_details | {"recording": recording},
            )
            tallies = self._scan.tallies[position]
            surveyed = SurveyedEpisode(
                record=record,
                split=self._selection.admission.split(episode),
                grid=grid,
                tallies=tallies,
                initial_values=initial.find(tallies, grid),
                zeros=zeros.during(grid),
                bad=bad,
                reasons=reasons,
            )
            survey.episodes.append(surveyed)

    def _grid_or_reason(
        self, position: int, profiles: dict[str, ChannelProfile]
    ) -> FrameGrid | FaultReason:
        """Return the frames of the chosen episode at ``position``, or why it can have none."""
        tallies = self._scan.tallies[position]
        fps = self._request.fps
        if not any(tally.count for tally in tallies.values()):
            return faults.NO_SAMPLES
        if self._is_unmarked:
            grid = whole_bag_grid(self._rig, tallies, profiles, fps)
        else:
            end_ns = self._episodes[position].end_ns
            grid = marked_grid(self._rig, tallies, self._bounds[position], end_ns, fps)
        return faults.length_reason(grid) or grid

    def _episode_id(self, episode: Episode) -> str:
        """Make ``EpisodeRecord.id``.

        Marks that other programs wrote may use an index again. Each later use gets a suffix.
        """
        content = zlib.crc32(str(self._scan.content_sum).encode())
        episode_id = f"{self._selection.admission.session}{content:08x}-{episode.index}"
        earlier_uses = sum(
            other.index == episode.index and other.start_ns < episode.start_ns
            for other in self._labels.marked_episodes
        )
        return f"{episode_id}_{earlier_uses}" if earlier_uses else episode_id

    def _recording_details(
        self, profiles: dict[str, ChannelProfile], snapshots: Snapshots
    ) -> Details:
        found = details.recording_details(
            self._recording, self._labels, profiles, snapshots, self._selection.with_notes
        )
        found["session"] = self._selection.admission.session
        found["messages"] = self._recording.reader.count
        found["retimed_ms"] = self._offsets_ms
        found["mounts"] = mount_details(self._rig, snapshots, self._judgement.usual_frames)
        found["angle_units"] = {
            name: profile.angle_unit for name, profile in profiles.items() if profile.angle_unit
        }
        return details.as_stored(found)

    def _episode_details(
        self,
        episode: Episode,
        grid: FrameGrid,
        bad: dict[str, BadSpans],
        reasons: list[FaultReason],
    ) -> Details:
        findings = self._judgement.on(episode.index, self._unused)
        verdict = self._judgement.verdict(episode.index, self._unused)
        found = details.label_details(episode, grid, self._labels, self._selection.with_notes)
        found |= details.verdict_details(findings, verdict, reasons)
        found["masks"] = {
            name: each.spans for name, each in bad.items() if each and name not in self._without
        }
        found["task_given"] = self._request.task_given
        return details.as_stored(found)
