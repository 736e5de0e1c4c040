"""An export from start to end: survey, write, assemble, verify, publish."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from contact_rig_data.campaign import SPLITS
from contact_rig_data.export.description import card_sections
from contact_rig_data.export.faults import NoEpisodeError, faults_text
from contact_rig_data.export.format import Dataset, Entry, ExportError, load_format
from contact_rig_data.export.manifest import CARD, MANIFEST, Manifest, card_digest, read_manifest
from contact_rig_data.export.plan import Plan, make_plan
from contact_rig_data.export.progress import Listener, Stages
from contact_rig_data.export.report import ExportReport, cautions, channel_counts, report_of, totals
from contact_rig_data.export.settings import ExportSettings
from contact_rig_data.export.space import check_space
from contact_rig_data.export.staging import Staging, files_in, link, staged
from contact_rig_data.export.work import check_episode, part_name, write_part
from contact_rig_data.export.workers import open_executor
from contact_rig_data.session.folder import copy_meshes, locate_meshes

# The reasons for leaving an episode out that are options of the command.
_FILTERS = {"outcome", "task", "unlabelled"}


def export(
    bags: Iterable[Path | str],
    out: Path | str,
    settings: ExportSettings | None = None,
    listener: Listener | None = None,
) -> ExportReport:
    """Write a dataset, which appears at ``out`` once all its new episodes match their bags."""
    settings, listener = settings or ExportSettings(), listener or Listener()
    if not (paths := [Path(bag) for bag in bags]):
        raise ExportError("Name at least one bag.")
    if settings.labels and len(paths) > 1:
        raise ExportError("--labels is the folder of one bag. Add the others with --append.")
    load_format(settings.format)
    with staged(Path(out).resolve()) as staging:
        manifest = _existing(staging.out, settings)
        existing = manifest.dataset if manifest else None
        with open_executor(settings.jobs, settings.ray) as executor:
            stages = Stages(executor, listener, staging.pulses)
            plan = make_plan(paths, settings, existing, stages)
            _check_something_is_left(plan, existing, settings)
            if plan.has_changes:
                report = _build(plan, settings.format, existing, staging, stages)
                if manifest:
                    _keep_additions(manifest, staging, listener)
                staging.publish()
            else:
                assert existing
                report = report_of(existing, staging.out, settings.format)
    return replace(
        report,
        left_out=dict(plan.left_out),
        faulty=plan.faulty,
        removed=dict(plan.removed),
        warnings=listener.warnings,
    )


def _check_something_is_left(
    plan: Plan, existing: Dataset | None, settings: ExportSettings
) -> None:
    """An append that adds nothing is no failure, unless all that it could add is faulty."""
    kept = len(existing.entries) - len(plan.dropped) if existing else 0
    counts = ", ".join(f"{count} {why}" for why, count in plan.left_out.items())
    lines = [f"No episode is left to export. Left out: {counts}.", *faults_text(plan.faulty)]
    if settings.trial and plan.faulty:
        raise NoEpisodeError("\n".join(lines[1:]))
    if plan.tasks or plan.relabelled:
        return
    if existing and not kept:
        lines.append("The dataset would be empty, and is left as it is. Delete it.")
    elif existing and (plan.dropped or plan.left_out["duplicate"] or not plan.faulty):
        return
    only_filtered = not (existing or plan.faulty) and plan.left_out.keys() & _FILTERS
    raise (ExportError if only_filtered else NoEpisodeError)("\n".join(lines))


def _existing(out: Path, settings: ExportSettings) -> Manifest | None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return None
    if not settings.append:
        other = ", or add to it with --append" * (out / MANIFEST).is_file()
        raise ExportError(
            f"{out} already exists, and is never overwritten. Choose a new folder{other}."
        )
    manifest = read_manifest(out)
    own = {"format": manifest.format} | vars(manifest.dataset.layout)
    for option in ("format", "fps", "gaps", "codec", "crf"):
        if getattr(settings, option) not in (None, own[option]):
            raise ExportError(
                f"{out} has the {option} {own[option]}, which --append cannot change."
            )
    for option, given in asdict(settings.choices).items():
        if given not in (None, getattr(manifest.dataset.layout.choices, option)):
            flag = "--" + option.replace("_", "-")
            raise ExportError(
                f"{out} was not made with this {flag}, which --append cannot change. Leave it out "
                "to go on as the dataset began, or export to a new folder."
            )
    if lost := [name for name in manifest.files if not (out / name).exists() and name != CARD]:
        raise ExportError(f"{out} has lost {lost[0]} since it was exported. Use a new folder.")
    return manifest


def _build(
    plan: Plan,
    form: str,
    existing: Dataset | None,
    staging: Staging,
    stages: Stages,
) -> ExportReport:
    tasks = {staging.parts / part_name(form, task): task for task in plan.tasks}
    staging.tidy({part.name for part in tasks})
    check_space(form, tasks, existing, staging.folder)
    jobs = [(form, task, part) for part, task in tasks.items() if not part.is_dir()]
    stages.run("write", write_part, jobs, [j[1].episode.grid.length for j in jobs])
    new = [Entry(0, t.episode.split, t.episode.record, part) for part, t in tasks.items()]
    assert plan.layout
    dataset = Dataset(staging.draft, plan.layout, _numbered(existing, plan, new))
    load_format(form).assemble(dataset, existing)
    brief = replace(dataset, entries=tuple(map(_without_details, dataset.entries)))
    changed = {task.episode.record.id: task for task in (*plan.tasks, *plan.relabelled)}
    checks = [
        (form, changed[e.record.id], brief, e.index)
        for e in dataset.entries
        if e.record.id in changed
    ]
    sizes = [check[1].episode.grid.length for check in checks]
    tallies = stages.run("verify", check_episode, checks, sizes)
    written = [
        tally for tally, check in zip(tallies, checks, strict=True) if brief.entries[check[3]].part
    ]
    counts = channel_counts(dataset, plan, written) if written else {}
    for text in cautions(dataset, plan, counts):
        stages.listener.warn(text)
    _describe(plan, form, dataset, staging.out.name)
    report = report_of(dataset, staging.out, form)
    updated = len(plan.dropped) - plan.removed.total()
    added = len(changed) - updated
    return replace(
        report, added=added, updated=updated, resumed=len(tasks) - len(jobs), channels=counts
    )


def _keep_additions(manifest: Manifest, staging: Staging, listener: Listener) -> None:
    """The card is written anew, and one that was edited is kept beside it."""
    staging.keep_others(manifest.files)
    if (digest := card_digest(staging.out)) not in ("", manifest.card):
        link(staging.out / CARD, staging.draft / (name := f"README.{digest[:8]}.md"))
        listener.warn(f"{CARD} had been edited. It is written anew, and yours is now {name}.")


def _numbered(existing: Dataset | None, plan: Plan, new: Sequence[Entry]) -> tuple[Entry, ...]:
    """The dataset's entries. An episode that is written again keeps its place."""
    relabelled = {task.episode.record.id: task.episode for task in plan.relabelled}
    unplaced = {entry.record.id: entry for entry in new}
    kept = []
    for entry in existing.entries if existing else ():
        key = entry.record.id
        if key in relabelled:
            episode = relabelled[key]
            kept.append(Entry(0, episode.split, episode.record, previous=entry.index))
        elif key in unplaced:
            kept.append(unplaced.pop(key))
        elif key not in plan.dropped:
            kept.append(replace(entry, previous=entry.index))
    order: tuple[str, ...] = SPLITS
    entries = sorted([*kept, *unplaced.values()], key=lambda entry: order.index(entry.split))
    return tuple(replace(entry, index=index) for index, entry in enumerate(entries))


def _without_details(entry: Entry) -> Entry:
    """Every worker is sent every entry."""
    details = entry.record.details
    brief = {key: details[key] for key in ("verdict", "findings")}
    return replace(entry, record=replace(entry.record, details=brief))


def _describe(plan: Plan, form: str, dataset: Dataset, name: str) -> None:
    fps, _, frames, _ = totals(dataset)
    plan.card.write(dataset.folder, name, form, fps, frames)
    with (dataset.folder / CARD).open("a", encoding="utf-8") as card:
        card.write(f"\n{card_sections(dataset)}\n")
    Manifest(
        form, dataset, (*files_in(dataset.folder), MANIFEST), card_digest(dataset.folder)
    ).write()
    for survey in plan.surveys:  # Not among the manifest's files, so that an append keeps them.
        if any(item.mesh for item in survey.rig.objects.values()):
            folder = dataset.folder / "meshes" / survey.episodes[0].record.id.rpartition("-")[0]
            folder.mkdir(parents=True, exist_ok=True)
            copy_meshes(locate_meshes(survey.rig, survey.selection.path), folder)
