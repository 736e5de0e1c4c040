"""From bags to the tasks of an export. Whatever is wrong with them is found here, not later."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from contact_rig.errors import choices
from contact_rig_data.campaign import CardSource, DatasetCard
from contact_rig_data.export.action import NEXT_STATE, WrongActionError
from contact_rig_data.export.features import plan_layout
from contact_rig_data.export.format import Dataset, ExportError, Record
from contact_rig_data.export.intake import glance
from contact_rig_data.export.layout import Choices, Layout
from contact_rig_data.export.progress import Stages
from contact_rig_data.export.selection import Selection, select
from contact_rig_data.export.settings import MAX_FPS, ExportSettings
from contact_rig_data.export.survey import Survey, Surveyed, survey
from contact_rig_data.export.task import EpisodeTask
from contact_rig_data.export.zeros import settle_zeros
from contact_rig_data.required import RequiredFieldError

DEFAULT_FPS = 30
_MOST_FAULTS = 20


@dataclass
class Plan:
    """``surveys`` hold only the episodes that are to be written, and ``left_out`` counts others."""

    card: DatasetCard
    surveys: list[Survey] = field(default_factory=list)
    tasks: list[EpisodeTask] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)


def make_plan(
    bags: Sequence[Path],
    settings: ExportSettings,
    existing: Dataset | None,
    stages: Stages,
) -> Plan:
    """``existing`` is the dataset that is appended to."""
    plan = Plan(DatasetCard(existing.folder if existing else None))
    selections = [select(bag, settings) for bag in bags]
    _check_filter(selections, settings)
    for selection in selections:
        plan.card.check_consent(selection.admission.withdrawn_operators)
        plan.left_out += selection.left_out
    fps = existing.layout.fps if existing else settings.fps or _usual_fps(selections[0])
    chosen = existing.layout.choices if existing else settings.choices
    _check_names(selections, settings.choices)
    surveys = stages.run("survey", survey, [(each, fps, chosen) for each in selections])
    _refuse_faults(surveys, settings, stages.listener.warn)
    known = {entry.record.id: entry.record for entry in existing.entries} if existing else {}
    for found in surveys:
        plan.left_out["faulty"] += len(found.selection.admission.episodes) - len(found.episodes)
        for text in (*found.selection.admission.warnings, *found.warnings):
            stages.listener.warn(text)
        new = list(_new_episodes(found, known, stages.listener.warn))
        plan.left_out["duplicate"] += len(found.episodes) - len(new)
        if new or not found.episodes:
            plan.card.add(_card_of(found, new))
        plan.surveys += [replace(found, episodes=new)] if new else []
    if plan.surveys:
        earlier = existing.layout if existing else None
        layout = plan_layout(plan.surveys, fps, settings, earlier, stages.listener.warn)
        plan.surveys = _with_settled_zeros(plan.surveys, layout, stages.listener.warn)
        plan.tasks = [
            EpisodeTask(s.selection.path, settings.rig, layout, each, s.profiles, s.start)
            for s in plan.surveys
            for each in _with_all_samples(s.episodes, layout)
        ]
    plan.left_out = +plan.left_out
    return plan


def _check_filter(selections: Sequence[Selection], settings: ExportSettings) -> None:
    tasks = sorted({task for selection in selections for task in selection.tasks})
    for task in settings.only_task:
        if task not in tasks:
            raise ExportError(f"No episode has the task '{task}'. {choices(task, tasks)}")


def _check_names(selections: Sequence[Selection], chosen: Choices) -> None:
    """A slip in a channel's name is refused before any bag is read."""
    channels = list(dict.fromkeys(name for each in selections for name in each.channels))
    named = {
        "--without": chosen.without or (),
        "--state": [name.partition(".")[0] for name in chosen.state or ()],
        "--action": chosen.action or (),
    }
    for option, names in named.items():
        valid = [*channels, NEXT_STATE] if option == "--action" else channels
        for name in names:
            if name not in valid:
                raise ExportError(f"{option}: there is no channel '{name}'. {choices(name, valid)}")
    if set(channels) <= set(chosen.without or ()):
        raise ExportError("--without leaves no channel to export.")


def _usual_fps(selection: Selection) -> int:
    """The rig's frame rate, or else its reference camera's, as measured."""
    recording = selection.open()
    rate_hz = recording.rig.sync.rate_hz or glance(recording).reference_hz or DEFAULT_FPS
    return min(MAX_FPS, max(1, round(rate_hz)))


def _refuse_faults(
    surveys: Sequence[Survey], settings: ExportSettings, warn: Callable[[str], None]
) -> None:
    """A broken clock comes first, as it also makes fields look absent."""
    clocks = [f"{s.selection.path}: {text}" for s in surveys for text in s.unclocked.values()]
    missing = [(s.selection.path, s.missing) for s in surveys if s.missing]
    fields = [f"{path}: {error}" for path, error in missing]
    commands = [f"{s.selection.path}: {text}" for s in surveys for text in s.miscommanded.values()]
    cure = "--skip-faulty leaves such episodes out."
    if settings.skip_faulty:
        for text in clocks + fields + commands:
            warn(f"{text} They are left out.")
    elif clocks:
        raise ExportError("\n".join([*clocks, cure]))
    elif missing:
        first = missing[0][1]
        text = "\n".join([*fields, *_cures(surveys), cure])
        raise RequiredFieldError(first.absent, first.default, text)
    elif commands:
        other = f"--action {NEXT_STATE} takes the motion itself as the action."
        raise WrongActionError("\n".join([*commands[:_MOST_FAULTS], f"{other} {cure}"]))


def _cures(surveys: Sequence[Survey]) -> Iterator[str]:
    """How to export the episodes that lack a field, where the lack is no accident."""
    faulty = {f: s for s in surveys if s.missing for f in (*s.missing.absent, *s.missing.default)}
    if faulty.pop("subtasks", None):
        yield "Subtasks can be added in 'contact-rig review'."
    if faulty:
        found = next(iter(faulty.values()))
        listed = found.rig.preflight.required
        rest = [f for f in (found.rig.channels if listed is None else listed) if f not in faulty]
        yield (
            f"To export them as they are, give --rig a rig file with the line 'preflight: "
            f"{{required: [{', '.join(rest)}]}}'. 'contact-rig init' drafts one from a bag."
        )


def _new_episodes(
    found: Survey, known: dict[str, Record], warn: Callable[[str], None]
) -> Iterator[Surveyed]:
    for episode in found.episodes:
        record = episode.record
        if (earlier := known.setdefault(record.id, record)) is record:
            yield episode
        elif _labels(earlier) != _labels(record):
            warn(
                f"{found.selection.path}: episode {record.details['episode']} is in the dataset "
                "already, with other labels or times. To have the new ones, export to a new folder."
            )


def _labels(record: Record) -> object:
    return record.instruction, record.outcome, record.details | {"recording": None, "zeros": None}


def _card_of(found: Survey, episodes: Sequence[Surveyed]) -> CardSource:
    indices, card = {episode.record.details["episode"] for episode in episodes}, found.card
    kept = [i for i, facts in enumerate(card.episodes) if facts.index in indices]
    splits = [card.splits[i] for i in kept if card.splits]
    return replace(card, episodes=[card.episodes[i] for i in kept], splits=splits)


def _with_settled_zeros(
    surveys: Sequence[Survey], layout: Layout, warn: Callable[[str], None]
) -> list[Survey]:
    """With the zeros that the dataset removes, which each episode's record also keeps."""
    episodes = [(str(each.selection.path), one) for each in surveys for one in each.episodes]
    settled = {}
    for name in layout.load_channels:
        found = [(bag, episode.zeros.get(name, [])) for bag, episode in episodes]
        settled[name] = iter(settle_zeros(found, name, name in layout.zeroed, warn))

    def with_zeros(episode: Surveyed) -> Surveyed:
        zeros = {name: next(each) for name, each in settled.items()}
        stated = {name: [asdict(zero) for zero in own] for name, own in zeros.items()}
        record = replace(episode.record, details=episode.record.details | {"zeros": stated})
        return replace(episode, record=record, zeros=zeros)

    return [replace(each, episodes=list(map(with_zeros, each.episodes))) for each in surveys]


def _with_all_samples(episodes: Sequence[Surveyed], layout: Layout) -> Iterator[Surveyed]:
    """With the count of each of the dataset's channels, even of those that a bag lacks."""
    for episode in episodes:
        counts = {n: episode.extents[n].count for n, each in layout.streams.items() if each.columns}
        yield replace(episode, record=replace(episode.record, samples=counts))
