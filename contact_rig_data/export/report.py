"""What an export did, and what its user should know about the dataset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from contact_rig.wording import listed
from contact_rig_data.export.faults import FaultyEpisode
from contact_rig_data.export.format import Dataset
from contact_rig_data.export.mounts import moved_cameras
from contact_rig_data.export.plan import Plan
from contact_rig_data.export.streams import present
from contact_rig_data.export.survey import NO_TASK
from contact_rig_data.export.training import training_advice
from contact_rig_data.export.verify import Tally

_MOST_LISTED = 20


@dataclass(frozen=True)
class ExportReport:
    """``episodes``, ``frames`` and ``splits`` are of the whole dataset, the rest of this run.

    Attributes:
        added: Episodes, each of them verified.
        resumed: Those of them that an interrupted run had written.
        updated: Episodes that the dataset had, and whose labels or frames were brought up to date.
        removed: Episodes that the dataset had and no longer has, by reason.
        left_out: Episodes, by reason.
        faulty: Those that are left out because they fail, each with its reasons.
        channels: The kind, samples, and frames that are not valid. For images, also the frames
            that repeat one, and the images that are in no frame.
        state: The names of the numbers in ``observation.state``.
        action: The same for ``action``.
        action_frames: The frame of each Cartesian channel in the action.
        next_steps: Lines on how to train. Where there is a command to run, it is the last.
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


def report_of(dataset: Dataset, out: Path, form: str) -> ExportReport:
    """The part of the report that is about the whole dataset, which will be at ``out``."""
    return ExportReport(
        str(out),
        form,
        *totals(dataset),
        state=[item.name for item in dataset.layout.state],
        action=[item.name for item in dataset.layout.action],
        action_frames=dataset.layout.action_frames,
        next_steps=training_advice(dataset, form, out),
    )


def totals(dataset: Dataset) -> tuple[int, int, int, dict[str, int]]:
    """The frame rate, episodes, frames and splits."""
    frames = sum(entry.record.length for entry in dataset.entries)
    splits = dict(Counter(entry.split for entry in dataset.entries))
    return dataset.layout.fps, len(dataset.entries), frames, splits


def channel_counts(dataset: Dataset, plan: Plan, tallies: Sequence[Tally]) -> dict[str, Any]:
    """For ``ExportReport.channels``."""
    counts: dict[str, Any] = {}
    for name, stream in dataset.layout.streams.items():
        counts[name] = {
            "kind": stream.kind,
            "samples": sum(task.episode.extents[name].count for task in plan.tasks),
            "invalid_frames": sum(tally.invalid[name] for tally in tallies),
        }
        if not stream.columns:
            counts[name]["repeated_frames"] = sum(tally.repeated[name] for tally in tallies)
            counts[name]["unused_images"] = sum(tally.unused[name] for tally in tallies)
    return counts


def cautions(dataset: Dataset, plan: Plan, counts: dict[str, Any]) -> Iterator[str]:
    """Warnings on the dataset as a whole."""
    layout, records = dataset.layout, [entry.record for entry in dataset.entries]
    if not layout.state:
        yield "there are no joints, poses, force or touch, so there is no 'observation.state'."
    if any(record.instruction == NO_TASK for record in records):
        yield f"episodes without a task say '{NO_TASK}'. Give one with --task."
    bare = [str(i) for i, record in enumerate(records) if not record.details["subtasks"]]
    if 0 < len(bare) < len(records):
        yield (
            f"the dataset's episode(s) {', '.join(bare)} have no subtasks, and SARM would train "
            "on zeros for them. --skip-unlabelled leaves them out."
        )
    yield from moved_cameras(layout, records)
    failed = [str(i) for i, record in enumerate(records) if record.details["verdict"] == "failed"]
    if failed:
        indices = listed(failed, _MOST_LISTED)
        yield f"the dataset's episode(s) {indices} fail 'contact-rig check', and are kept."
    for survey in plan.surveys:
        path, about = survey.selection.path, survey.episodes[0].record.details["recording"]
        if empty := [
            name for name in survey.profiles if name not in (*present(survey), *survey.without)
        ]:
            yield f"{path} has nothing on the channel(s) {', '.join(empty)}."
        if not about["has_force_or_touch"]:
            yield f"{path} has no force or touch, and is marked so."
        if about["proposals"] == "offline":
            yield f"{path} holds no proposed events for this rig, so they were proposed offline."
    for name, each in counts.items():
        if layout.streams[name].spec.is_touch and each.get("unused_images", 0) > len(plan.tasks):
            yield f"{each['unused_images']} images of '{name}' are in no frame. Raise --fps."
    frames = sum(task.episode.record.length for task in plan.tasks)
    masked = [f"{name} {n}" for name, each in counts.items() if (n := each["invalid_frames"])]
    if masked:
        yield f"of {frames} frames, these are masked in 'valid.CHANNEL': {', '.join(masked)}."
