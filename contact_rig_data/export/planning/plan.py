"""Makes the plan of an export: the layout, and which episodes to write, relabel or remove.

The bags are selected and surveyed first. Each surveyed episode is then compared with those that the
dataset already has, and is taken, or left out as a duplicate or as faulty. The layout is decided
from the episodes that are taken, and each of them becomes a task for a worker.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from contact_rig.errors import ContactRigError
from contact_rig_data.campaign import CardSource, DatasetCard
from contact_rig_data.campaign.counting import CountingVerdict
from contact_rig_data.campaign.lineage import session_id
from contact_rig_data.checks.measure.strays import read_opening
from contact_rig_data.export.dataset.episodes import Dataset, EpisodeRecord
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.formats import load_format
from contact_rig_data.export.frames.episode import EpisodeTask
from contact_rig_data.export.planning.appending import (
    EpisodeChange,
    KnownEpisodes,
    change_from,
    passes_filters,
    with_given_task,
)
from contact_rig_data.export.planning.features import plan_layout
from contact_rig_data.export.planning.shared_zeros import with_settled_zeros
from contact_rig_data.export.selection import (
    SelectedBag,
    check_named_options,
    count_bags,
    select_episodes,
)
from contact_rig_data.export.settings import MAX_FPS, ExportSettings
from contact_rig_data.export.survey.bag import BagSurvey, SurveyedEpisode, SurveyRequest, survey_bag
from contact_rig_data.export.survey.faults import BROKEN_CLOCK, FaultyEpisode
from contact_rig_data.export.survey.mounts import check_axes
from contact_rig_data.export.workers.stages import StageRunner
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE

# The frame rate of a rig that has no camera and declares none. It is that of most cameras.
_DEFAULT_FPS = 30


@dataclass
class ExportPlan:
    """What an export will do to its dataset.

    Attributes:
        card: The dataset's card, with the recordings that it will have.
        layout: None if there is neither an earlier dataset nor an episode to write.
        surveys: The bags that have episodes in ``tasks`` or ``relabelled``, with only those.
        tasks: The episodes to write.
        relabelled: Those whose frames the dataset has, and whose labels the format can replace.
        dropped_ids: The dataset's episodes that go, with or without a successor.
        removed: How many of those have no successor, by reason.
        left_out: How many episodes of the bags are not added, by reason.
        faulty: Those of them that fail.
    """

    card: DatasetCard
    layout: DatasetLayout | None = None
    surveys: list[BagSurvey] = field(default_factory=list)
    tasks: list[EpisodeTask] = field(default_factory=list)
    relabelled: list[EpisodeTask] = field(default_factory=list)
    dropped_ids: set[str] = field(default_factory=set)
    removed: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)
    faulty: list[FaultyEpisode] = field(default_factory=list)

    @property
    def has_changes(self) -> bool:
        """Whether there is anything to do."""
        return bool(self.tasks or self.relabelled or self.dropped_ids)


def make_plan(
    bags: Sequence[Path], settings: ExportSettings, existing: Dataset | None, stages: StageRunner
) -> ExportPlan:
    """Select and survey the bags, and decide what to do with each episode.

    Args:
        bags: At least one bag.
        settings: The export's options.
        existing: The dataset that is appended to, or None.
        stages: Runs the surveys, and has the listener for warnings.

    Raises:
        ExportError: The options or the bags do not fit each other, or the existing dataset.
        RequiredFieldError: In preflight's trial, an episode lacks a required field.
    """
    return _ExportPlanner(settings, existing, stages).plan(bags)


class _ExportPlanner:
    """Holds the state of one plan while it is made."""

    def __init__(
        self, settings: ExportSettings, existing: Dataset | None, stages: StageRunner
    ) -> None:
        self._settings = settings
        self._existing = existing
        self._stages = stages
        self._warn = stages.listener.warn
        if existing:
            self._plan = ExportPlan(DatasetCard(existing.folder), existing.layout)
        else:
            self._plan = ExportPlan(DatasetCard(None))
        # The existing dataset's records, by ID.
        self._earlier = {record.id: record for record in existing.records} if existing else {}
        self._known = KnownEpisodes(self._earlier.values())
        self._relabelled_ids: set[str] = set()

    def plan(self, bags: Sequence[Path]) -> ExportPlan:
        """Do all the steps, and return the plan."""
        plan = self._plan
        counts = count_bags(bags, self._settings, plan.card.earlier)
        selections = [self._select(bag, counts.get(bag)) for bag in bags]
        self._follow_discards_beside(selections)
        check_named_options(selections, self._settings)

        fps = self._frame_rate(selections[0])
        requests = [(selection, self._survey_request(selection, fps)) for selection in selections]
        surveys = self._stages.run("survey", survey_bag, requests)
        if self._settings.trial:
            _raise_missing_fields(surveys)

        self._take_episodes(surveys)
        if plan.surveys:
            self._make_tasks(self._decide_layout(fps))
        if plan.faulty:
            plan.left_out["faulty"] = len(plan.faulty)
        return plan

    def _select(self, bag: Path, count: CountingVerdict | None) -> SelectedBag:
        """Select a bag's episodes, and remove from the dataset those that it may no longer hold.

        The others that the dataset has are looked at again, whatever the filters say.
        """
        selection = select_episodes(bag, self._settings, count)
        self._plan.card.check_consent(selection.admission.withdrawn_operators)
        self._plan.left_out += selection.left_out
        in_dataset = set()
        for record in self._known.of_session(selection.admission.session):
            if record.index_in_bag in selection.forbidden:
                self._remove(record, selection.forbidden[record.index_in_bag])
            else:
                in_dataset.add(record.index_in_bag)
        chosen = {episode.index for episode in selection.admission.episodes}
        if in_dataset <= chosen:
            return selection
        unfiltered = replace(self._settings, only_outcome=(), only_task=(), skip_unlabelled=False)
        admission = select_episodes(bag, unfiltered, count).admission
        wanted = in_dataset | chosen
        episodes = [episode for episode in admission.episodes if episode.index in wanted]
        return replace(selection, admission=replace(admission, episodes=episodes))

    def _follow_discards_beside(self, selections: Sequence[SelectedBag]) -> None:
        """Remove what was discarded in the dataset's sessions that lie beside the given ones.

        A dataset holds no path, so the sessions that lie elsewhere cannot be found.
        """
        unseen = {record.session_id for record in self._earlier.values()}
        unseen -= {selection.admission.session for selection in selections}
        for parent in dict.fromkeys(selection.path.parent for selection in selections):
            for session_file in sorted(parent.glob(f"*/{SESSION_FILE}")):
                if not unseen:
                    return
                with suppress(ContactRigError):  # A session that cannot be read stays unseen.
                    recording = Recording(session_file.parent)
                    session = session_id(recording)
                    if session in unseen:
                        self._remove_discarded(recording, session)
                        unseen.remove(session)
        if unseen:
            self._warn(
                f"{len(unseen)} of the dataset's recordings are neither given nor sessions beside "
                "those given. Give them too, if episodes of theirs were discarded since."
            )

    def _remove_discarded(self, recording: Recording, session: str) -> None:
        episodes = read_labels(recording).episodes
        discarded = {episode.index for episode in episodes if episode.discarded}
        for record in self._known.of_session(session):
            if record.index_in_bag in discarded:
                self._remove(record, "discarded")

    def _frame_rate(self, first: SelectedBag) -> int:
        """Return the frame rate.

        The first that is known counts: the existing dataset's, ``--fps``, the one that the first
        bag's rig declares, and the measured rate of that bag's reference camera.
        """
        if self._existing:
            return self._existing.layout.fps
        if self._settings.fps:
            return self._settings.fps
        recording = first.open()
        rate_hz = recording.rig.sync.rate_hz or read_opening(recording).reference_hz or _DEFAULT_FPS
        return min(MAX_FPS, max(1, round(rate_hz)))

    def _survey_request(self, selection: SelectedBag, fps: int) -> SurveyRequest:
        settings = self._settings
        records = self._known.of_session(selection.admission.session)
        was_retimed = any(record.recording["retimed_ms"] for record in records)
        return SurveyRequest(
            fps=fps,
            choices=self._existing.layout.choices if self._existing else settings.choices,
            ask_check=not settings.trial,
            retime=settings.retime or was_retimed,
            task_given=bool(settings.task),
        )

    def _take_episodes(self, surveys: Sequence[BagSurvey]) -> None:
        """Fill ``ExportPlan.surveys`` and the card, in the order in which the bags were named."""
        # Of two copies of one session, the fuller one counts, whichever is named first.
        fullest_first = sorted(enumerate(surveys), key=lambda pair: -_message_count(pair[1]))
        taken = {position: self._take_from(survey) for position, survey in fullest_first}
        for position, survey in enumerate(surveys):
            for text in (*survey.selection.admission.warnings, *survey.warnings):
                self._warn(text)
            episodes = taken[position]
            # A bag of which nothing was chosen is still on the card, which counts its withdrawals.
            if episodes or not survey.episodes:
                self._plan.card.add(_card_source(survey, episodes))
            if episodes:
                self._plan.surveys.append(replace(survey, episodes=episodes))

    def _take_from(self, survey: BagSurvey) -> list[SurveyedEpisode]:
        """Return the episodes of a bag that are to be written or relabelled."""
        self._plan.faulty += survey.unexportable
        taken = []
        for surveyed in survey.episodes:
            known = self._known.counterpart(surveyed.record)
            episode = replace(surveyed, record=with_given_task(surveyed.record, known))
            if self._decide(str(survey.selection.path), episode, known):
                taken.append(episode)
                self._known.add(episode.record)
        return taken

    def _decide(self, bag: str, episode: SurveyedEpisode, known: EpisodeRecord | None) -> bool:
        """Tell whether an episode is taken, and note what becomes of its counterpart ``known``."""
        settings = self._settings
        record = episode.record
        is_taken_from_other_bag = known is not None and self._earlier.get(known.id) is not known
        change = EpisodeChange.NONE if is_taken_from_other_bag else change_from(known, record)
        if change is EpisodeChange.OTHER_RIG:
            self._warn(
                f"{bag}: episode {record.index_in_bag} is in the dataset already, read "
                "with another rig file. To have it anew, export to a new folder."
            )
        if change in (EpisodeChange.NONE, EpisodeChange.OTHER_RIG):
            self._plan.left_out["duplicate"] += 1
            return False

        was_kept_faulty = known is not None and known.has_failed_check
        if episode.reasons and not (settings.keep_faulty or was_kept_faulty):
            self._plan.faulty.append(FaultyEpisode(bag, record.index_in_bag, episode.reasons))
            if known:
                self._remove(known, "faulty")
            return False

        if known is None:
            return True
        if passes_filters(known, settings) and not passes_filters(record, settings):
            self._remove(known, "relabelled")
            return False
        self._drop(known)
        if change is EpisodeChange.LABELS:
            self._relabelled_ids.add(record.id)
        return True

    def _remove(self, record: EpisodeRecord, reason: str) -> None:
        """Take an episode out of the dataset, with no successor."""
        self._plan.removed[reason] += 1
        self._drop(record)

    def _drop(self, record: EpisodeRecord) -> None:
        """Take an episode out of the dataset and off its card."""
        self._known.remove(record)
        self._plan.dropped_ids.add(record.id)
        self._plan.card.drop(record.session_id, record.index_in_bag)

    def _decide_layout(self, fps: int) -> DatasetLayout:
        """Settle the layout and the zeros, once all the episodes that are taken are known."""
        plan = self._plan
        layout = plan_layout(plan.surveys, fps, self._settings, plan.layout, self._warn)
        records = [record for record in self._earlier.values() if record.id not in plan.dropped_ids]
        origins = ["the dataset"] * len(records)
        for survey in plan.surveys:
            for episode in survey.episodes:
                records.append(episode.record)
                origins.append(str(survey.selection.path))
        check_axes(layout, records, origins)

        relabelled = {record_id: self._earlier[record_id] for record_id in self._relabelled_ids}
        plan.surveys = with_settled_zeros(plan.surveys, layout, relabelled, self._warn)
        plan.layout = layout
        return layout

    def _make_tasks(self, layout: DatasetLayout) -> None:
        plan = self._plan
        can_relabel = getattr(load_format(self._settings.format), "RELABELS_ROWS", False)
        for survey in plan.surveys:
            for episode in survey.episodes:
                task = EpisodeTask(
                    path=survey.selection.path,
                    rig=survey.selection.reading_rig,
                    layout=layout,
                    episode=_with_sample_counts(episode, layout),
                    profiles=survey.profiles,
                    opening=survey.opening,
                )
                if can_relabel and episode.record.id in self._relabelled_ids:
                    plan.relabelled.append(task)
                else:
                    plan.tasks.append(task)


def _raise_missing_fields(surveys: Sequence[BagSurvey]) -> None:
    """Raise a survey's ``RequiredFieldError``, from which preflight names each missing field.

    It is not raised for a bag with a broken clock, which only makes fields look absent.
    """
    for survey in surveys:
        first_codes = [episode.reasons[0].code for episode in survey.episodes if episode.reasons]
        if survey.missing_fields and BROKEN_CLOCK not in first_codes:
            raise survey.missing_fields


def _message_count(survey: BagSurvey) -> int:
    return survey.episodes[0].record.bag_messages if survey.episodes else 0


def _card_source(survey: BagSurvey, taken: Sequence[SurveyedEpisode]) -> CardSource:
    """Return what the card says of a bag, with only the episodes that are taken."""
    card = survey.card
    indices = {episode.record.index_in_bag for episode in taken}
    rows = [row for row, facts in enumerate(card.episodes) if facts.index in indices]
    splits = [card.splits[row] for row in rows] if card.splits else []
    return replace(card, episodes=[card.episodes[row] for row in rows], splits=splits)


def _with_sample_counts(episode: SurveyedEpisode, layout: DatasetLayout) -> SurveyedEpisode:
    """Fill in ``EpisodeRecord.samples``, also for the dataset's channels that the bag lacks."""
    counts = {
        name: episode.tallies[name].count
        for name, stream in layout.streams.items()
        if stream.columns
    }
    return replace(episode, record=replace(episode.record, samples=counts))
