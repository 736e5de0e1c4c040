"""From bags to the tasks of an export. Whatever is wrong with them is found here, not later."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from contact_rig.errors import ContactRigError, choices
from contact_rig_data.campaign import CardSource, DatasetCard
from contact_rig_data.campaign.counting import CountingVerdict
from contact_rig_data.campaign.lineage import session_id
from contact_rig_data.checks.measure.strays import read_opening
from contact_rig_data.export.action import NEXT_STATE
from contact_rig_data.export.appending import (
    KnownEpisodes,
    passes_filters,
    relation,
    session_of,
    with_given_task,
)
from contact_rig_data.export.faults import FaultyEpisode
from contact_rig_data.export.features import plan_layout
from contact_rig_data.export.format import Dataset, ExportError, Record, load_format
from contact_rig_data.export.layout import Choices, Layout
from contact_rig_data.export.mounts import check_axes
from contact_rig_data.export.progress import Stages
from contact_rig_data.export.selection import Selection, count_bags, select
from contact_rig_data.export.settings import MAX_FPS, ExportSettings
from contact_rig_data.export.survey import Request, Survey, Surveyed, survey
from contact_rig_data.export.task import EpisodeTask
from contact_rig_data.export.zeros import Zero, settle_zeros
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE

DEFAULT_FPS = 30


@dataclass
class Plan:
    """What an export will do to its dataset.

    Attributes:
        layout: None if there is neither an earlier dataset nor an episode to write.
        surveys: They hold only the episodes of ``tasks`` and ``relabelled``.
        tasks: The episodes to write.
        relabelled: Those whose frames the dataset has, and whose labels have changed.
        dropped: The IDs of the dataset's episodes that go, with or without a successor.
        removed: How many of those have no successor, by reason.
        left_out: How many episodes of the bags are not added, by reason.
        faulty: Those of them that fail.
    """

    card: DatasetCard
    layout: Layout | None = None
    surveys: list[Survey] = field(default_factory=list)
    tasks: list[EpisodeTask] = field(default_factory=list)
    relabelled: list[EpisodeTask] = field(default_factory=list)
    dropped: set[str] = field(default_factory=set)
    removed: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    faulty: list[FaultyEpisode] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        """Whether there is anything to do."""
        return bool(self.tasks or self.relabelled or self.dropped)


def make_plan(
    bags: Sequence[Path],
    settings: ExportSettings,
    existing: Dataset | None,
    stages: Stages,
) -> Plan:
    """``existing`` is the dataset that is appended to."""
    return _Planner(settings, existing, stages.listener.warn).plan(bags, stages)


class _Planner:
    def __init__(
        self, settings: ExportSettings, existing: Dataset | None, warn: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._existing = existing
        self._warn = warn
        self._plan = Plan(DatasetCard(existing.folder if existing else None))
        self._earlier = {e.record.id: e.record for e in existing.entries} if existing else {}
        self._known = KnownEpisodes(self._earlier.values())
        self._relabelled: set[str] = set()

    def plan(self, bags: Sequence[Path], stages: Stages) -> Plan:
        plan = self._plan
        settings = self._settings
        plan.layout = self._existing.layout if self._existing else None
        counts = count_bags(bags, settings, plan.card.earlier)
        selections = [self._select(bag, counts.get(bag)) for bag in bags]
        self._follow_other_discards(selections)
        _check_filter(selections, settings)
        _check_names(selections, settings.choices)
        fps = plan.layout.fps if plan.layout else settings.fps or _usual_fps(selections[0])
        jobs = [(each, self._request(each, fps)) for each in selections]
        surveys = stages.run("survey", survey, jobs)
        if settings.trial:
            _raise_missing_fields(surveys)
        taken = {}
        # Of two copies of one session, the fuller one counts, whichever is named first.
        for position in sorted(range(len(surveys)), key=lambda i: -_message_count(surveys[i])):
            taken[position] = self._take(surveys[position])
        for position, found in enumerate(surveys):
            for text in (*found.selection.admission.warnings, *found.warnings):
                self._warn(text)
            if taken[position] or not found.episodes:
                plan.card.add(_card_of(found, taken[position]))
            if taken[position]:
                plan.surveys.append(replace(found, episodes=taken[position]))
        if plan.surveys:
            self._make_tasks(fps)
        plan.left_out["faulty"] = len(plan.faulty)
        plan.left_out = +plan.left_out
        return plan

    def _select(self, bag: Path, count: CountingVerdict | None) -> Selection:
        """Episodes that the dataset has are looked at again, whatever the filters say."""
        selection = select(bag, self._settings, count)
        self._plan.card.check_consent(selection.admission.withdrawn_operators)
        self._plan.left_out += selection.left_out
        held = set()
        for record in self._known.of_session(selection.admission.session):
            index = record.details["episode"]
            if index in selection.removed:
                self._remove(record, selection.removed[index])
            else:
                held.add(index)
        wanted = {episode.index for episode in selection.admission.episodes}
        if held <= wanted:
            return selection
        unfiltered = replace(self._settings, only_outcome=(), only_task=(), skip_unlabelled=False)
        admission = select(bag, unfiltered, count).admission
        episodes = [episode for episode in admission.episodes if episode.index in held | wanted]
        return replace(selection, admission=replace(admission, episodes=episodes))

    def _follow_other_discards(self, selections: Sequence[Selection]) -> None:
        """Remove what was discarded in the dataset's sessions that lie beside the given ones.

        A dataset holds no path, so those that lie elsewhere cannot be found.
        """
        unseen = {session_of(record) for record in self._earlier.values()}
        unseen -= {selection.admission.session for selection in selections}
        folders = dict.fromkeys(selection.path.parent for selection in selections)
        for file in (f for each in folders for f in sorted(each.glob(f"*/{SESSION_FILE}"))):
            if not unseen:
                return
            with suppress(ContactRigError):  # One that cannot be read stays unseen.
                recording = Recording(file.parent)
                session = session_id(recording)
                if session in unseen:
                    discarded = {e.index for e in read_labels(recording).episodes if e.discarded}
                    unseen.remove(session)
                    for record in self._known.of_session(session):
                        if record.details["episode"] in discarded:
                            self._remove(record, "discarded")
        if unseen:
            self._warn(
                f"{len(unseen)} of the dataset's recordings are neither given nor sessions beside "
                "those given. Give them too, if episodes of theirs were discarded since."
            )

    def _request(self, selection: Selection, fps: int) -> Request:
        """A session that was retimed for the dataset is retimed again."""
        settings = self._settings
        records = self._known.of_session(selection.admission.session)
        return Request(
            fps=fps,
            choices=self._existing.layout.choices if self._existing else settings.choices,
            judge=not settings.trial,
            retime=settings.retime or any(r.details["recording"]["retimed_ms"] for r in records),
            task_given=bool(settings.task),
        )

    def _take(self, found: Survey) -> list[Surveyed]:
        """The episodes of a bag that are to be written or relabelled."""
        self._plan.faulty += found.hopeless
        taken = []
        for episode in found.episodes:
            known = self._known.counterpart(episode.record)
            record = with_given_task(episode.record, known)
            if self._is_taken(found, replace(episode, record=record), known):
                taken.append(replace(episode, record=record))
                self._known.add(record)
        return taken

    def _is_taken(self, found: Survey, episode: Surveyed, known: Record | None) -> bool:
        plan = self._plan
        record = episode.record
        bag = str(found.selection.path)
        is_in_dataset = known is not None and self._earlier.get(known.id) is known
        change = relation(record, known) if is_in_dataset or known is None else "same"
        if change in ("same", "other rig"):
            plan.left_out["duplicate"] += 1
            if change == "other rig":
                self._warn(
                    f"{bag}: episode {record.details['episode']} is in the dataset already, read "
                    "with another rig file. To have it anew, export to a new folder."
                )
            return False
        was_kept = known is not None and known.details["verdict"] == "failed"
        if episode.reasons and not (self._settings.keep_faulty or was_kept):
            plan.faulty.append(FaultyEpisode(bag, record.details["episode"], episode.reasons))
            if known:
                self._remove(known, "faulty")
            return False
        if known is None:
            return True
        if passes_filters(known, self._settings) and not passes_filters(record, self._settings):
            self._remove(known, "relabelled")
            return False
        self._drop(known)
        if change == "relabelled":
            self._relabelled.add(record.id)
        return True

    def _remove(self, record: Record, reason: str) -> None:
        self._plan.removed[reason] += 1
        self._drop(record)

    def _drop(self, record: Record) -> None:
        self._known.remove(record)
        self._plan.dropped.add(record.id)
        self._plan.card.drop(session_of(record), record.details["episode"])

    def _make_tasks(self, fps: int) -> None:
        plan = self._plan
        layout = plan_layout(plan.surveys, fps, self._settings, plan.layout, self._warn)
        kept = [record for record in self._earlier.values() if record.id not in plan.dropped]
        new = [episode.record for each in plan.surveys for episode in each.episodes]
        bags = [str(each.selection.path) for each in plan.surveys for _ in each.episodes]
        check_axes(layout, [*kept, *new], ["the dataset"] * len(kept) + bags)
        plan.layout = layout
        earlier = {key: self._earlier[key] for key in self._relabelled}
        plan.surveys = _with_settled_zeros(plan.surveys, layout, earlier, self._warn)
        keeps_videos = getattr(load_format(self._settings.format), "RELABELS_ROWS", False)
        for found in plan.surveys:
            place = found.selection
            for episode in _with_all_samples(found.episodes, layout):
                rig = place.rig or place.inferred
                task = EpisodeTask(place.path, rig, layout, episode, found.profiles, found.start)
                in_place = keeps_videos and episode.record.id in self._relabelled
                (plan.relabelled if in_place else plan.tasks).append(task)


def _message_count(found: Survey) -> int:
    return int(found.episodes[0].record.details["recording"]["messages"]) if found.episodes else 0


def _raise_missing_fields(surveys: Sequence[Survey]) -> None:
    """Preflight names each field, unless a broken clock only makes them look absent."""
    for found in surveys:
        first_reasons = [episode.reasons[0] for episode in found.episodes if episode.reasons]
        if found.missing and all(reason.code != "backwards" for reason in first_reasons):
            raise found.missing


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
    rate_hz = recording.rig.sync.rate_hz or read_opening(recording).reference_hz or DEFAULT_FPS
    return min(MAX_FPS, max(1, round(rate_hz)))


def _card_of(found: Survey, episodes: Sequence[Surveyed]) -> CardSource:
    indices, card = {episode.record.details["episode"] for episode in episodes}, found.card
    kept = [i for i, facts in enumerate(card.episodes) if facts.index in indices]
    splits = [card.splits[i] for i in kept if card.splits]
    return replace(card, episodes=[card.episodes[i] for i in kept], splits=splits)


def _with_settled_zeros(
    surveys: Sequence[Survey],
    layout: Layout,
    earlier: Mapping[str, Record],
    warn: Callable[[str], None],
) -> list[Survey]:
    """With the zeros that the dataset removes, which each episode's record also keeps.

    An episode that is among the ``earlier`` ones, by ID, keeps the zeros that it was written with.
    """
    episodes = [(str(each.selection.path), one) for each in surveys for one in each.episodes]
    settled = {}
    for name in layout.load_channels:
        found = [(bag, episode.zeros.get(name, [])) for bag, episode in episodes]
        settled[name] = iter(settle_zeros(found, name, name in layout.zeroed, warn))

    def with_zeros(episode: Surveyed) -> Surveyed:
        zeros = {name: next(each) for name, each in settled.items()}
        if episode.record.id in earlier:
            written = earlier[episode.record.id].details["zeros"]
            zeros = {name: [Zero(**fields) for fields in own] for name, own in written.items()}
        stated = {name: [asdict(zero) for zero in own] for name, own in zeros.items()}
        record = replace(episode.record, details=episode.record.details | {"zeros": stated})
        return replace(episode, record=record, zeros=zeros)

    return [replace(each, episodes=list(map(with_zeros, each.episodes))) for each in surveys]


def _with_all_samples(episodes: Sequence[Surveyed], layout: Layout) -> Iterator[Surveyed]:
    """With the count of each of the dataset's channels, even of those that a bag lacks."""
    for episode in episodes:
        counts = {n: episode.extents[n].count for n, each in layout.streams.items() if each.columns}
        yield replace(episode, record=replace(episode.record, samples=counts))
