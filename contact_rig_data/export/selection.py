"""Which episodes of a bag are wanted, and may be taken."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig_data.campaign import Admission, Campaign, admit
from contact_rig_data.campaign.facts import session_id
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
    """

    path: Path
    rig: Rig | None
    admission: Admission
    left_out: Counter[str]
    tasks: frozenset[str] = frozenset()
    labels: Path | None = None
    channels: tuple[str, ...] = ()

    def open(self) -> Recording:
        return Recording(self.path, self.rig)


def select(path: Path, settings: ExportSettings) -> Selection:
    """Apply the filters, then the campaign's consent and splits."""
    recording = Recording(path, settings.rig)
    labels = settings.labels and settings.labels.absolute()
    if not recording.rig.channels:
        found = ", ".join(sorted(recording.reader.topics)) or "none"
        raise ExportError(
            f"{path} has no channel of a known kind. Its topics are: {found}. Name some with --rig."
        )
    if not (episodes := read_labels(recording, labels).episodes):
        raise ExportError(f"{path} holds no messages.")
    reasons = [_unwanted(episode, settings) for episode in episodes]
    wanted = [episode for episode, reason in zip(episodes, reasons, strict=True) if not reason]
    if settings.task:
        wanted = [replace(episode, instruction=settings.task) for episode in wanted]
    if settings.trial:
        admission = Admission(Campaign(), session_id(recording), wanted, [], frozenset())
    else:
        admission = admit(recording, wanted, settings.campaign)
    left_out = Counter(filter(None, reasons)) + Counter(withdrawn=len(admission.withdrawn))
    tasks = frozenset(episode.task for episode in episodes if episode.task)
    channels = tuple(recording.rig.channels)
    return Selection(path.absolute(), settings.rig, admission, left_out, tasks, labels, channels)


def _unwanted(episode: Episode, settings: ExportSettings) -> str:
    reasons = {
        "discarded": episode.discarded,
        "unfinished": settings.trial and not episode.complete,
        "outcome": settings.only_outcome
        and (episode.outcome or "unjudged") not in settings.only_outcome,
        "task": settings.only_task and episode.task not in settings.only_task,
        "unlabelled": settings.skip_unlabelled and not episode.subtasks,
    }
    return next((reason for reason, applies in reasons.items() if applies), "")
