"""What an export did, and what its user should know about the dataset."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contact_rig.wording import listed
from contact_rig_data.export.dataset.episodes import NO_TASK, Dataset
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import MOST_NAMED_EPISODES
from contact_rig_data.export.frames.episode import EpisodeTask
from contact_rig_data.export.planning.plan import ExportPlan
from contact_rig_data.export.reporting.training_advice import training_advice
from contact_rig_data.export.survey.bag import BagSurvey
from contact_rig_data.export.survey.faults import FaultyEpisode
from contact_rig_data.export.survey.mounts import moved_cameras
from contact_rig_data.export.verification import FrameCounts


@dataclass(frozen=True)
class ExportReport:
    """The result of an export. ``export --json`` prints these fields.

    Attributes:
        out: The dataset's folder.
        format: Its format.
        fps: Its frames a second.
        episodes: How many episodes the whole dataset has.
        frames: How many frames the whole dataset has.
        splits: How many episodes each of its splits has.
        added: How many episodes this run added, each of them verified.
        resumed: How many of those an interrupted run had written.
        left_out: How many episodes of the bags were not added, by reason.
        channels: For each channel, in the episodes that were written: ``kind``, ``samples`` and
            ``invalid_frames``. For images, also ``repeated_frames`` and ``unused_images``.
        warnings: Each warning of this run, once.
        state: The names of the numbers in ``observation.state``.
        action: The same for ``action``.
        action_frames: The coordinate frame of each Cartesian channel in the action.
        next_steps: Lines on how to train. Where there is a command to run, it is the last.
        updated: How many episodes had their labels or their frames brought up to date.
        removed: How many episodes the dataset no longer has, by reason.
        faulty: The episodes that are left out because they fail, each with its reasons.
    """

    out: str
    format: str
    fps: int
    episodes: int
    frames: int
    splits: dict[str, int]
    added: int = 0
    resumed: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    channels: dict[str, dict[str, Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    state: list[str] = field(default_factory=list)
    action: list[str] = field(default_factory=list)
    action_frames: dict[str, str] = field(default_factory=dict)
    next_steps: list[str] = field(default_factory=list)
    updated: int = 0
    removed: dict[str, int] = field(default_factory=dict)
    faulty: list[FaultyEpisode] = field(default_factory=list)


def report_of(dataset: Dataset, plan: ExportPlan, format_name: str, out: Path) -> ExportReport:
    """Return the report on a dataset that will be at ``out``, and on the plan that led to it.

    The caller adds ``resumed``, ``channels`` and ``warnings``.
    """
    layout = dataset.layout
    updated = len(plan.dropped_ids) - plan.removed.total()
    return ExportReport(
        out=str(out),
        format=format_name,
        fps=layout.fps,
        episodes=len(dataset.entries),
        frames=dataset.frame_count,
        splits=dict(Counter(entry.split for entry in dataset.entries)),
        added=len(plan.tasks) + len(plan.relabelled) - updated,
        left_out=dict(plan.left_out),
        state=[item.name for item in layout.state],
        action=[item.name for item in layout.action],
        action_frames=layout.action_frames,
        next_steps=training_advice(dataset, format_name, out),
        updated=updated,
        removed=dict(plan.removed),
        faulty=plan.faulty,
    )


def channel_counts(
    layout: DatasetLayout, tasks: Sequence[EpisodeTask], counts: Sequence[FrameCounts]
) -> dict[str, dict[str, Any]]:
    """Return ``ExportReport.channels``, from the episodes that were written and their counts.

    It is empty if none was written.
    """
    if not tasks:
        return {}
    channels: dict[str, dict[str, Any]] = {}
    for name, stream in layout.streams.items():
        channels[name] = {
            "kind": stream.kind,
            "samples": sum(task.episode.tallies[name].count for task in tasks),
            "invalid_frames": sum(each.invalid[name] for each in counts),
        }
        if stream.spec.is_image:
            channels[name]["repeated_frames"] = sum(each.repeated[name] for each in counts)
            channels[name]["unused_images"] = sum(each.unused[name] for each in counts)
    return channels


def dataset_warnings(
    dataset: Dataset, plan: ExportPlan, channels: Mapping[str, Mapping[str, Any]]
) -> Iterator[str]:
    """Yield the warnings on a finished dataset. ``channels`` is from ``channel_counts``."""
    yield from _episode_warnings(dataset)
    for survey in plan.surveys:
        yield from _bag_warnings(survey)
    yield from _channel_warnings(dataset.layout, plan.tasks, channels)


def _episode_warnings(dataset: Dataset) -> Iterator[str]:
    entries = dataset.entries
    if not dataset.layout.state:
        yield "there are no joints, poses, force or touch, so there is no 'observation.state'."
    if any(entry.record.instruction == NO_TASK for entry in entries):
        yield f"episodes without a task say '{NO_TASK}'. Give one with --task."
    unlabelled = [str(entry.index) for entry in entries if not entry.record.details["subtasks"]]
    if 0 < len(unlabelled) < len(entries):
        yield (
            f"the dataset's episode(s) {', '.join(unlabelled)} have no subtasks, and SARM would "
            "train on zeros for them. --skip-unlabelled leaves them out."
        )
    yield from moved_cameras(dataset)
    if failed := [entry.index for entry in entries if entry.record.has_failed_check]:
        indices = listed(failed, MOST_NAMED_EPISODES)
        yield f"the dataset's episode(s) {indices} fail 'contact-rig check', and are kept."


def _bag_warnings(survey: BagSurvey) -> Iterator[str]:
    path = survey.selection.path
    recording = survey.episodes[0].record.recording
    accounted_for = {*survey.usable_profiles, *survey.without}
    if empty := [name for name in survey.profiles if name not in accounted_for]:
        yield f"{path} has nothing on the channel(s) {', '.join(empty)}."
    if not recording["has_force_or_touch"]:
        yield f"{path} has no force or touch, and is marked so."
    if recording["proposals"] == "offline":
        yield f"{path} holds no proposed events for this rig, so they were proposed offline."


def _channel_warnings(
    layout: DatasetLayout, tasks: Sequence[EpisodeTask], channels: Mapping[str, Mapping[str, Any]]
) -> Iterator[str]:
    masked = []
    for name, counts in channels.items():
        unused_images = counts.get("unused_images", 0)
        # One image in each episode may lie beyond its first or its last frame.
        if layout.streams[name].spec.is_touch and unused_images > len(tasks):
            yield f"{unused_images} images of '{name}' are in no frame. Raise --fps."
        if counts["invalid_frames"]:
            masked.append(f"{name} {counts['invalid_frames']}")
    if masked:
        frames = sum(task.length for task in tasks)
        yield f"of {frames} frames, these are masked in 'valid.CHANNEL': {', '.join(masked)}."
