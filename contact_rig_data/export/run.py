"""Runs an export from start to end: plan, write, assemble, verify, describe and publish.

All the work happens in a staging folder beside the dataset. The dataset itself changes only in the
last step, by a rename, so an export that fails or is interrupted leaves it as it was.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, replace
from pathlib import Path

from contact_rig_data.export.dataset.episodes import Dataset
from contact_rig_data.export.dataset.manifest import (
    CARD,
    MANIFEST,
    Manifest,
    card_digest,
    read_manifest,
)
from contact_rig_data.export.errors import ExportError, NoEpisodeError
from contact_rig_data.export.formats import load_format
from contact_rig_data.export.planning.plan import ExportPlan, make_plan
from contact_rig_data.export.reporting.card import write_card
from contact_rig_data.export.reporting.report import (
    ExportReport,
    channel_counts,
    dataset_warnings,
    report_of,
)
from contact_rig_data.export.selection import FILTER_REASONS
from contact_rig_data.export.settings import ExportSettings
from contact_rig_data.export.survey.faults import faults_text
from contact_rig_data.export.verification import FrameCounts, verify_episode, without_long_details
from contact_rig_data.export.workers import ray_cluster
from contact_rig_data.export.workers.local import local_executor
from contact_rig_data.export.workers.stages import Executor, ExportListener, StageRunner
from contact_rig_data.export.writing.disk_space import check_space
from contact_rig_data.export.writing.parts import number_entries, part_name, write_part
from contact_rig_data.export.writing.staging import Staging, files_in, link_or_copy, staged
from contact_rig_data.session.folder import copy_meshes, locate_meshes


def export(
    bags: Iterable[Path | str],
    out: Path | str,
    settings: ExportSettings | None = None,
    listener: ExportListener | None = None,
) -> ExportReport:
    """Write a dataset, which appears at ``out`` once all its new episodes match their bags.

    After an interruption, the same call keeps the episodes that were finished.

    Args:
        bags: Sessions or other bags; at least one.
        out: The dataset's folder. It must be new or empty, unless ``settings.append`` is set.
        settings: The options. By default, a LeRobot dataset of all the episodes that are fit.
        listener: Is told of warnings and progress as they come.

    Returns:
        What was done, and what the dataset now holds.

    Raises:
        NoEpisodeError: None of the episodes may be exported.
        ExportError: The options or the bags cannot make the dataset, or it cannot be written.
        VerificationError: What was written differs from a bag.
        SetupError: The format's libraries are not installed, or the Ray cluster cannot be used.
    """
    settings = settings or ExportSettings()
    listener = listener or ExportListener()
    paths = [Path(bag) for bag in bags]
    if not paths:
        raise ExportError("Name at least one bag.")
    if settings.labels and len(paths) > 1:
        raise ExportError("--labels is the folder of one bag. Add the others with --append.")
    load_format(settings.format)  # So that a missing library is named before any bag is read.

    with staged(Path(out).resolve()) as staging:
        manifest = _existing_manifest(staging.out, settings)
        existing = manifest.dataset if manifest else None
        with _open_executor(settings) as executor:
            stages = StageRunner(executor, listener, staging.progress)
            plan = make_plan(paths, settings, existing, stages)
            _check_something_is_left(plan, existing, settings)
            if plan.has_changes:
                report = _build_draft(plan, settings.format, existing, staging, stages)
                if manifest:
                    _keep_users_files(manifest, staging, listener)
                staging.publish()
            else:
                assert existing  # A new dataset without episodes has just been refused.
                report = report_of(existing, plan, settings.format, staging.out)
    return replace(report, warnings=listener.warnings)


def _open_executor(settings: ExportSettings) -> AbstractContextManager[Executor]:
    if settings.ray is None:
        return local_executor(settings.jobs)
    return ray_cluster.connect(settings.ray)


def _existing_manifest(out: Path, settings: ExportSettings) -> Manifest | None:
    """Return the manifest of the dataset to append to; None if ``out`` is new or empty."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return None
    if not settings.append:
        cure = "Choose a new folder"
        if (out / MANIFEST).is_file():
            cure += ", or add to it with --append"
        raise ExportError(f"{out} already exists, and is never overwritten. {cure}.")
    manifest = read_manifest(out)
    _check_same_options(manifest, settings)
    for name in manifest.files:
        if name != CARD and not (out / name).exists():  # The card is written anew anyway.
            raise ExportError(f"{out} has lost {name} since it was exported. Use a new folder.")
    return manifest


def _check_same_options(manifest: Manifest, settings: ExportSettings) -> None:
    """Refuse an option that differs from the one that a dataset was made with."""
    out = manifest.dataset.folder
    layout = manifest.dataset.layout
    for option, given, stored in (
        ("format", settings.format, manifest.format),
        ("fps", settings.fps, layout.fps),
        ("gaps", settings.gaps, layout.gaps),
        ("codec", settings.codec, layout.codec),
        ("crf", settings.crf, layout.crf),
    ):
        if given is not None and given != stored:
            raise ExportError(f"{out} has the {option} {stored}, which --append cannot change.")
    for option, choice in asdict(settings.choices).items():
        if choice is not None and choice != getattr(layout.choices, option):
            flag = "--" + option.replace("_", "-")
            raise ExportError(
                f"{out} was not made with this {flag}, which --append cannot change. Leave it out "
                "to go on as the dataset began, or export to a new folder."
            )


def _check_something_is_left(
    plan: ExportPlan, existing: Dataset | None, settings: ExportSettings
) -> None:
    """Raise an error that lists what was left out, if the export has nothing to give.

    An append that adds nothing is no failure, unless all that it could add is faulty, or it would
    empty the dataset. Preflight's trial fails on any faulty episode.
    """
    fault_lines = faults_text(plan.faulty)
    if settings.trial and plan.faulty:
        raise NoEpisodeError("\n".join(fault_lines))
    if plan.tasks or plan.relabelled:
        return
    counts = ", ".join(f"{count} {reason}" for reason, count in plan.left_out.items())
    text = "\n".join([f"No episode is left to export. Left out: {counts}.", *fault_lines])
    if existing is None:
        if not plan.faulty and plan.left_out.keys() & FILTER_REASONS:
            raise ExportError(text)  # The options are at fault, and not the data.
        raise NoEpisodeError(text)
    if len(plan.dropped_ids) == len(existing.entries):
        raise NoEpisodeError(
            f"{text}\nThe dataset would be empty, and is left as it is. Delete it."
        )
    if plan.faulty and not plan.dropped_ids and not plan.left_out["duplicate"]:
        raise NoEpisodeError(text)


def _build_draft(
    plan: ExportPlan,
    format_name: str,
    existing: Dataset | None,
    staging: Staging,
    stages: StageRunner,
) -> ExportReport:
    """Make the whole new dataset in ``staging.draft``, and return the report on it."""
    parts = {staging.parts / part_name(format_name, task): task for task in plan.tasks}
    staging.start_draft({part.name for part in parts})
    check_space(format_name, parts, existing, staging.folder)
    unwritten = {part: task for part, task in parts.items() if not part.is_dir()}
    calls = [(format_name, task, part) for part, task in unwritten.items()]
    stages.run("write", write_part, calls, sizes=[task.length for task in unwritten.values()])

    assert plan.layout  # There is one as soon as there is an episode, old or new.
    dataset = Dataset(staging.draft, plan.layout, number_entries(plan, parts, existing))
    load_format(format_name).assemble(dataset, existing)

    counts = _verify(plan, format_name, dataset, stages)
    written_counts = [counts[task.episode.record.id] for task in plan.tasks]
    channels = channel_counts(dataset.layout, plan.tasks, written_counts)
    for text in dataset_warnings(dataset, plan, channels):
        stages.listener.warn(text)

    write_card(plan.card, dataset, staging.out.name, format_name)
    files = (*files_in(dataset.folder), MANIFEST)
    Manifest(format_name, dataset, files, card_digest(dataset.folder)).write()
    _copy_meshes(plan, dataset)
    report = report_of(dataset, plan, format_name, staging.out)
    return replace(report, resumed=len(parts) - len(unwritten), channels=channels)


def _verify(
    plan: ExportPlan, format_name: str, dataset: Dataset, stages: StageRunner
) -> dict[str, FrameCounts]:
    """Verify each episode that was written or relabelled, and return its counts by its ID."""
    tasks = {task.episode.record.id: task for task in (*plan.tasks, *plan.relabelled)}
    changed = [entry for entry in dataset.entries if entry.record.id in tasks]
    brief = without_long_details(dataset)
    calls = [(format_name, tasks[entry.record.id], brief, entry.index) for entry in changed]
    sizes = [entry.record.length for entry in changed]
    counts = stages.run("verify", verify_episode, calls, sizes)
    return {entry.record.id: each for entry, each in zip(changed, counts, strict=True)}


def _copy_meshes(plan: ExportPlan, dataset: Dataset) -> None:
    """Copy each recording's meshes. The manifest does not list them, so an append keeps them."""
    for survey in plan.surveys:
        if any(item.mesh for item in survey.rig.objects.values()):
            folder = dataset.folder / "meshes" / survey.episodes[0].record.recording_id
            folder.mkdir(parents=True, exist_ok=True)
            copy_meshes(locate_meshes(survey.rig, survey.selection.path), folder)


def _keep_users_files(manifest: Manifest, staging: Staging, listener: ExportListener) -> None:
    """Carry into the draft what a user added to the old dataset, and a card that was edited."""
    staging.keep_added_files(manifest.files)
    digest = card_digest(staging.out)
    if digest and digest != manifest.card_sha256:
        name = f"README.{digest[:8]}.md"
        link_or_copy(staging.out / CARD, staging.draft / name)
        listener.warn(f"{CARD} had been edited. It is written anew, and yours is now {name}.")
