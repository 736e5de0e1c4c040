"""Which episodes of a bag are wanted, and may be taken."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig_data.campaign import Admission, Campaign, CardSource, admit
from contact_rig_data.campaign.admission import candidate_of
from contact_rig_data.campaign.counting import CandidateRecording, CountingVerdict, count_episodes
from contact_rig_data.campaign.lineage import provenance_of, session_id
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.settings import ExportSettings
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording


@dataclass(frozen=True)
class Selection:
    """One bag, as a worker is told of it.

    Attributes:
        rig: In place of the bag's own, or None.
        left_out: How many episodes were not wanted, by reason.
        labels: The folder of its review files, if that is not the usual one.
        channels: The names of its rig's channels.
        removed: The index of each episode that no dataset may hold, with the reason: ``discarded``,
            ``withdrawn``, ``reference``, or its session's purpose, such as ``calibration``.
        inferred: The rig that was inferred, for a bag that has none. Inferring is slow.
        with_notes: Whether the dataset gets what people wrote in their own words.
    """

    path: Path
    rig: Rig | None
    admission: Admission
    left_out: Counter[str]
    tasks: frozenset[str] = frozenset()
    labels: Path | None = None
    channels: tuple[str, ...] = ()
    removed: dict[int, str] = field(default_factory=dict)
    with_notes: bool = False
    inferred: Rig | None = None

    def open(self) -> Recording:
        return Recording(self.path, self.rig or self.inferred)


def count_bags(
    bags: Sequence[Path], settings: ExportSettings, exported: Sequence[CardSource] = ()
) -> dict[Path, CountingVerdict]:
    """Which episodes of each bag count, with the others and the ``exported`` recordings in view.

    Two bags that begin with the very same messages are not called copies here. The plan compares
    their episodes one by one.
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
    earlier = [
        CandidateRecording(
            Path(),
            source.session,
            source.episodes,
            channels=frozenset(sensor.name for sensor in source.sensors),
            is_exported=True,
        )
        for source in exported
        if source.episodes
    ]
    held = {candidate.session for candidate in earlier}
    counts = {}
    for candidate, count in zip(candidates, count_episodes([*candidates, *earlier]), strict=False):
        is_same_bag = count.copy_of is not None and count.copy_of.session == candidate.session
        is_left_to_plan = is_same_bag or candidate.session in held
        counts[candidate.path] = replace(count, copy_of=None) if is_left_to_plan else count
    return counts


def select(path: Path, settings: ExportSettings, count: CountingVerdict | None = None) -> Selection:
    """Take the episodes that count and pass the filters, and give each its split.

    ``count`` is the bag's from ``count_bags``. Without it, the bag is taken alone.
    """
    recording = Recording(path, settings.rig)
    labels = settings.labels and settings.labels.absolute()
    if not recording.rig.channels:
        found = ", ".join(sorted(recording.reader.topics)) or "none"
        raise ExportError(
            f"{path} has no channel of a known kind. Its topics are: {found}. Name some with --rig."
        )
    if not (episodes := read_labels(recording, labels).episodes):
        raise ExportError(f"{path} holds no messages.")
    if settings.trial:
        count = CountingVerdict(
            {episode.index: "discarded" for episode in episodes if episode.discarded}
        )
    elif count is None:
        count = count_episodes([candidate_of(recording, episodes, settings.campaign)])[0]
    provenance = provenance_of(recording)
    purpose = provenance.purpose if provenance else ""
    removed = {i: purpose if why == "not_production" else why for i, why in count.excluded.items()}
    reasons = [removed.get(e.index) or _unwanted(e, settings, count) for e in episodes]
    # The withdrawn ones are handed on, so that the card can say how many there were.
    offered = [e for e, why in zip(episodes, reasons, strict=True) if why in ("", "withdrawn")]
    if settings.task:
        offered = [replace(episode, instruction=settings.task) for episode in offered]
    if settings.trial:
        admission = Admission(Campaign(), session_id(recording), offered, [], frozenset())
    else:
        admission = admit(recording, offered, settings.campaign, count)
    warnings = [*admission.warnings, *_explanations(path, count, purpose)]
    return Selection(
        path=path.absolute(),
        rig=settings.rig,
        admission=replace(admission, warnings=warnings),
        left_out=Counter(filter(None, reasons)),
        tasks=frozenset(episode.task for episode in episodes if episode.task),
        labels=labels,
        channels=tuple(recording.rig.channels),
        removed=removed,
        with_notes=settings.with_notes,
        inferred=None if settings.rig or recording.session else recording.rig,
    )


def _unwanted(episode: Episode, settings: ExportSettings, count: CountingVerdict) -> str:
    reasons = {
        "duplicate": count.copy_of is not None,
        "unfinished": settings.trial and not episode.complete,
        "outcome": settings.only_outcome
        and (episode.outcome or "unjudged") not in settings.only_outcome,
        "task": settings.only_task and episode.task not in settings.only_task,
        "unlabelled": settings.skip_unlabelled and not episode.subtasks,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")


def _explanations(path: Path, count: CountingVerdict, purpose: str) -> Iterator[str]:
    """Why episodes are left out, where the user may not expect it."""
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
