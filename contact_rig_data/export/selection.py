"""Step 1: chooses the episodes of each bag that are wanted, and that a dataset may hold.

Which episodes *count* is decided by ``campaign.counting``, as for coverage and the audit. That
leaves out discarded ones, those of operators who have withdrawn, sessions that are not for
production, and copies. The export's own filters then apply, and the campaign gives each remaining
episode its split. No samples are read yet, so a slip in an option is refused quickly.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig.errors import choices
from contact_rig.rig import Rig
from contact_rig_data.campaign import Admission, Campaign, CardSource, admit
from contact_rig_data.campaign.admission import candidate_of
from contact_rig_data.campaign.counting import CandidateRecording, CountingVerdict, count_episodes
from contact_rig_data.campaign.lineage import provenance_of, session_id
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.settings import ExportSettings
from contact_rig_data.export.state_action.action import NEXT_STATE
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording

FILTER_REASONS = frozenset({"outcome", "task", "unlabelled"})
"""The reasons for leaving an episode out that ``filter_reason`` gives."""


@dataclass(frozen=True)
class SelectedBag:
    """One bag with its chosen episodes, as a worker is told of it.

    Attributes:
        path: The bag, as an absolute path.
        rig: The rig to read it with, in place of its own; or None.
        inferred_rig: For a bag that has no rig, the one that was inferred. Inferring is slow.
        labels: The folder of its review files, if that is not the usual one.
        admission: Its session's ID, and the chosen episodes with their splits.
        left_out: How many episodes were not chosen, by reason.
        forbidden: The index of each episode that no dataset may hold, with the reason:
            ``discarded``, ``withdrawn``, ``reference``, or its session's purpose, such as
            ``calibration``. An append removes these from the dataset.
        tasks: The tasks of all its episodes, chosen or not.
        channels: The names of its rig's channels.
        with_notes: Whether the dataset gets what people wrote in their own words.
    """

    path: Path
    rig: Rig | None
    inferred_rig: Rig | None
    labels: Path | None
    admission: Admission
    left_out: Counter[str]
    forbidden: dict[int, str]
    tasks: frozenset[str]
    channels: tuple[str, ...]
    with_notes: bool

    @property
    def reading_rig(self) -> Rig | None:
        """The rig to open the bag with; None for a session's own."""
        return self.rig or self.inferred_rig

    def open(self) -> Recording:
        """Open the bag."""
        return Recording(self.path, self.reading_rig)


def count_bags(
    bags: Sequence[Path], settings: ExportSettings, exported: Sequence[CardSource] = ()
) -> dict[Path, CountingVerdict]:
    """Decide which episodes of each bag count, with all the others in view.

    Two bags that begin with the very same messages are not called copies here, because one may be
    only a part of the other. Planning compares their episodes one by one.

    Args:
        bags: All the bags of this export.
        settings: Its options.
        exported: The recordings that the dataset already has.

    Returns:
        The count of each bag; none for preflight's trial, which has no campaign.
    """
    if settings.trial:
        return {}
    candidates = []
    for path in dict.fromkeys(bags):
        recording = Recording(path, settings.rig)
        labels = read_labels(recording, settings.labels)
        candidates.append(
            candidate_of(recording, labels.episodes, settings.campaign, labels.decisions)
        )
    earlier = [_exported_candidate(source) for source in exported if source.episodes]
    earlier_sessions = {candidate.session for candidate in earlier}
    all_counts = count_episodes([*candidates, *earlier])
    counts = {}
    for candidate, count in zip(candidates, all_counts[: len(candidates)], strict=True):
        begins_alike = count.copy_of is not None and count.copy_of.session == candidate.session
        if begins_alike or candidate.session in earlier_sessions:
            count = replace(count, copy_of=None)
        counts[candidate.path] = count
    return counts


def _exported_candidate(source: CardSource) -> CandidateRecording:
    channels = frozenset(sensor.name for sensor in source.sensors)
    return CandidateRecording(
        Path(), source.session, source.episodes, channels=channels, is_exported=True
    )


def select_episodes(
    path: Path, settings: ExportSettings, count: CountingVerdict | None = None
) -> SelectedBag:
    """Choose the episodes of a bag that count and that pass the filters, and give each its split.

    Args:
        path: The bag.
        settings: The export's options.
        count: The bag's count from ``count_bags``. Without it, the bag is taken alone.

    Raises:
        ExportError: The bag has no known channel, or no messages.
    """
    recording = Recording(path, settings.rig)
    labels_folder = settings.labels.absolute() if settings.labels else None
    if not recording.rig.channels:
        found = ", ".join(sorted(recording.reader.topics)) or "none"
        raise ExportError(
            f"{path} has no channel of a known kind. Its topics are: {found}. Name some with --rig."
        )
    episodes = read_labels(recording, labels_folder).episodes
    if not episodes:
        raise ExportError(f"{path} holds no messages.")
    if settings.trial:
        count = CountingVerdict(
            {episode.index: "discarded" for episode in episodes if episode.discarded}
        )
    elif count is None:
        count = count_episodes([candidate_of(recording, episodes, settings.campaign)])[0]

    provenance = provenance_of(recording)
    purpose = provenance.purpose if provenance else ""
    forbidden = {
        index: purpose if reason == "not_production" else reason
        for index, reason in count.excluded.items()
    }
    left_out: Counter[str] = Counter()
    offered = []
    for episode in episodes:
        reason = forbidden.get(episode.index) or _unwanted_reason(episode, settings, count)
        if reason:
            left_out[reason] += 1
        # The withdrawn ones are handed on, so that the card can say how many there were.
        if reason in ("", "withdrawn"):
            offered.append(
                replace(episode, instruction=settings.task) if settings.task else episode
            )

    if settings.trial:
        admission = Admission(Campaign(), session_id(recording), offered, [], frozenset())
    else:
        admission = admit(recording, offered, settings.campaign, count)
    warnings = [*admission.warnings, *_explanations(path, count, purpose)]
    return SelectedBag(
        path=path.absolute(),
        rig=settings.rig,
        inferred_rig=None if settings.rig or recording.session else recording.rig,
        labels=labels_folder,
        admission=replace(admission, warnings=warnings),
        left_out=left_out,
        forbidden=forbidden,
        tasks=frozenset(episode.task for episode in episodes if episode.task),
        channels=tuple(recording.rig.channels),
        with_notes=settings.with_notes,
    )


def _unwanted_reason(episode: Episode, settings: ExportSettings, count: CountingVerdict) -> str:
    """Say why this export leaves out an episode that a dataset may hold; empty if it does not."""
    if count.copy_of is not None:
        return "duplicate"
    if settings.trial and not episode.complete:
        return "unfinished"
    return filter_reason(settings, episode.outcome, episode.task, bool(episode.subtasks))


def filter_reason(settings: ExportSettings, outcome: str, task: str, has_subtasks: bool) -> str:
    """Apply ``--only-outcome``, ``--only-task`` and ``--skip-unlabelled`` to an episode.

    Returns:
        The one of ``FILTER_REASONS`` that leaves it out, or empty text if it passes.
    """
    if settings.only_outcome and (outcome or "unjudged") not in settings.only_outcome:
        return "outcome"
    if settings.only_task and task not in settings.only_task:
        return "task"
    if settings.skip_unlabelled and not has_subtasks:
        return "unlabelled"
    return ""


def _explanations(path: Path, count: CountingVerdict, purpose: str) -> Iterator[str]:
    """Yield why episodes are left out, where the user may not expect it."""
    if "not_production" in count.excluded.values():
        yield f"{path} is left out, as it is a {purpose} session."
    elif "reference" in count.excluded.values():
        yield f"{path} is left out, as it is a reference set of the campaign's audit."
    elif count.copy_of:
        other = "the dataset" if count.copy_of.is_exported else count.copy_of.path
        yield f"{path} is left out, as {other} has the same episodes."
    else:
        for index, copy in count.discarded_in.items():
            yield f"{path}: episode {index} is left out, as it was discarded in the copy {copy}."


def check_named_options(selections: Sequence[SelectedBag], settings: ExportSettings) -> None:
    """Raise ``ExportError`` if an option names a task or a channel that none of the bags has."""
    tasks = sorted({task for selection in selections for task in selection.tasks})
    for task in settings.only_task:
        if task not in tasks:
            raise ExportError(f"No episode has the task '{task}'. {choices(task, tasks)}")

    channels = list(dict.fromkeys(name for selection in selections for name in selection.channels))
    without = settings.choices.without or ()
    state_channels = [name.partition(".")[0] for name in settings.state or ()]
    for option, names, valid in (
        ("--without", without, channels),
        ("--state", state_channels, channels),
        ("--action", settings.action or (), [*channels, NEXT_STATE]),
    ):
        for name in names:
            if name not in valid:
                raise ExportError(f"{option}: there is no channel '{name}'. {choices(name, valid)}")
    if set(channels) <= set(without):
        raise ExportError("--without leaves no channel to export.")
