"""What the card knows of one exported recording. It holds no path."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from contact_rig_data.campaign.admission import Admission
from contact_rig_data.campaign.card.reviews import review_figures
from contact_rig_data.campaign.card.sensors import Sensor, measure_sensors
from contact_rig_data.campaign.facts import EpisodeFacts, episode_facts, origin_of
from contact_rig_data.campaign.lineage import provenance_of
from contact_rig_data.campaign.tally import Vocabulary, vocabulary_of
from contact_rig_data.labels import Labels
from contact_rig_data.labels.view import taxonomy_of
from contact_rig_data.recording import Recording

if TYPE_CHECKING:
    from contact_rig_data.calibration import Snapshots


@dataclass(frozen=True)
class CardSource:
    """Plain data, which may be made in another process.

    Attributes:
        origin: ``simulation``, ``live``, ``replay`` or ``import``; empty for a bare bag.
        consent: Whether the session refers to its operator's consent.
        splits: One for each episode; none if the campaign has no splits.
        withdrawn: The indices of the episodes that were left out for lack of consent.
        agreement: Figures of the agreement between its reviewers, by name.
    """

    session: str
    origin: str
    consent: bool
    licences: list[str]
    sensors: list[Sensor]
    episodes: list[EpisodeFacts]
    vocabulary: Vocabulary
    splits: list[str]
    hold_out: str
    withdrawn: list[int]
    truncated: bool
    campaign: str
    description: str
    known_biases: list[str]
    withdrawn_operators: frozenset[str] = frozenset()
    reviewers: int = 0
    agreement: dict[str, float] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """Without the names of those who have withdrawn, as the result is published."""
        parts = {key: list(map(vars, getattr(self, key))) for key in ("sensors", "episodes")}
        return {k: v for k, v in (vars(self) | parts).items() if k != "withdrawn_operators"}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "CardSource":
        """The inverse of ``to_json``."""
        parts: dict[str, Any] = {
            "sensors": [Sensor(**sensor) for sensor in content["sensors"]],
            "episodes": list(map(EpisodeFacts.from_json, content["episodes"])),
        }
        return cls(**(content | parts))


def describe_source(
    recording: Recording,
    admission: Admission,
    snapshots: "Snapshots | None",
    labels: Labels | None = None,
) -> CardSource:
    """Describe a recording and its admitted episodes. This reads about two seconds of it.

    The zeros' drift is that between the ``snapshots``, and unknown without them. Without
    ``labels``, the review files are read from their usual place.
    """
    episodes = admission.episodes
    provenance = provenance_of(recording)
    settings, splitting = admission.campaign.settings, admission.split_settings
    # A rig may be named after its bag's file, and that after a person. Only sameness matters here.
    rig = hashlib.sha256(recording.rig.name.encode(errors="replace")).hexdigest()[:8]
    facts = [replace(e, rig=rig) for e in episode_facts(recording, episodes, admission.session)]
    labelled = any(episode.object for episode in facts)
    reviewers, agreement = review_figures(recording, labels) if episodes else (0, {})
    return CardSource(
        session=admission.session,
        origin=origin_of(recording),
        consent=bool(provenance and provenance.consent),
        licences=sorted({recording.rig.capture.licence, settings.licence} - {""}),
        sensors=measure_sensors(recording, episodes[0].start_ns, snapshots) if episodes else [],
        episodes=facts,
        vocabulary=vocabulary_of(taxonomy_of(recording)) if labelled else {},
        splits=[admission.split(episode) for episode in episodes if splitting],
        hold_out=splitting.hold_out if splitting else "none",
        withdrawn=[episode.index for episode in admission.withdrawn],
        truncated=recording.reader.truncated,
        campaign=settings.name,
        description=settings.description,
        known_biases=list(settings.known_biases),
        withdrawn_operators=admission.withdrawn_operators,
        reviewers=reviewers,
        agreement=agreement,
    )
