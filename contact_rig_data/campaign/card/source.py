"""What the dataset card knows of one exported recording, and how that is measured.

A ``CardSource`` is published in the dataset's ``card_facts.json``, with its fields as the keys. So
it holds no path, and no reference to a consent form. Describing a recording reads only about two
seconds of its sensor data.

Calibration and agreement are imported only where they are used. They are slow to import, and the
recorder loads this module at each start.
"""

import hashlib
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from contact_rig import topics
from contact_rig.files.json_lines import convert_record
from contact_rig.rig import KINDS, KindSpec
from contact_rig.rig.message_types import JOINT_TRAJECTORY, TF, WRENCH_BLOCK
from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.campaign.admission import Admission
from contact_rig_data.campaign.facts import EpisodeFacts, episode_facts
from contact_rig_data.campaign.lineage import origin_of, provenance_of
from contact_rig_data.campaign.tally import Vocabulary, vocabulary_of
from contact_rig_data.labels import Labels, read_labels
from contact_rig_data.labels.labels import taxonomy_of
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.rates import measure_rate

if TYPE_CHECKING:
    from contact_rig_data.calibration import Snapshots

# How much of a bag is read to measure its rates. It keeps the card's cost independent of the bag's
# length, and was chosen by judgement. The card's text says "two seconds".
_RATE_EXCERPT_NS = 2 * SECOND
# Two reviewers agree on an event if their times are this close. Chosen by judgement.
_AGREEMENT_TOLERANCE_MS = 100
# The message types in which one message is not one sample of a channel.
_MULTI_SAMPLE_TYPES = (WRENCH_BLOCK, JOINT_TRAJECTORY, TF)


@dataclass(frozen=True)
class SensorFigures:
    """One channel of one recording. A figure that was not measured is None.

    Attributes:
        name: The channel's name. Its ``kind``, ``model`` and latency are as the rig declares them.
        rate_hz: The rate of its samples over a short excerpt.
        mean_hz: All its samples over the time that the sensors ran, so that gaps lower it.
        latency_measured: The date of the calibration. Without one, the latency is only declared.
        clock_ppm: How fast its device clock drifts against the rig's, in parts per million.
        drift: How far each zero moved from start to end, under a name such as ``force (N)``.
        may_pause: Whether it is a command with no fixed rate, so that it has neither rate.
    """

    name: str
    kind: str
    model: str
    rate_hz: float | None
    mean_hz: float | None
    latency_ms: float
    latency_sigma_ms: float | None
    latency_measured: str | None
    clock_ppm: float | None
    drift: dict[str, float]
    may_pause: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise ValueError(f"'{self.kind}' is no kind of channel")

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]


@dataclass(frozen=True)
class CardSource:
    """One exported recording. It is plain data, so it may be made in another process.

    Attributes:
        session: Its ``session_id``.
        origin: ``simulation``, ``live``, ``replay`` or ``import``; empty for a bare bag.
        consent: Whether the session refers to its operator's consent.
        licences: The rig's licence and the campaign's, where they are stated.
        sensors: Its channels. Empty if none of its episodes was exported.
        episodes: The episodes that were exported.
        vocabulary: Its taxonomy's labels. Empty if no episode names an object.
        splits: The split of each episode. Empty if the campaign has no splits.
        hold_out: What the splits hold out whole: ``none``, ``object`` or ``operator``.
        withdrawn: The indices of the episodes that were left out for lack of consent.
        truncated: Whether the bag was cut short.
        campaign: With ``description`` and ``known_biases``, the campaign file's own words.
        withdrawn_operators: The canonical name of everyone who has withdrawn. It is not stored.
        reviewers: How many people reviewed it.
        agreement: Figures of the agreement between them, by name.
    """

    session: str
    origin: str
    consent: bool
    licences: list[str]
    sensors: list[SensorFigures]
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
        """Return it as JSON data. That is published, so it names no one who has withdrawn."""
        content = _field_values(self)
        content["sensors"] = [_field_values(sensor) for sensor in self.sensors]
        content["episodes"] = [_field_values(episode) for episode in self.episodes]
        del content["withdrawn_operators"]
        return content

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "CardSource":
        """Read what ``to_json`` gave. Raise ``ValueError`` if a key is missing or invalid."""
        return convert_record(content, cls)


def _field_values(record: CardSource | SensorFigures | EpisodeFacts) -> dict[str, Any]:
    """Return a record's fields by name.

    ``asdict`` is slow, since it copies every value. ``vars`` lacks the defaults of a record that
    was read from a file without them.
    """
    return {each.name: getattr(record, each.name) for each in fields(record)}


def describe_source(
    recording: Recording,
    admission: Admission,
    snapshots: "Snapshots | None",
    labels: Labels | None = None,
) -> CardSource:
    """Describe a recording and its admitted episodes for the card.

    Args:
        recording: The recording that is exported.
        admission: What ``admit`` gave for it.
        snapshots: The sensors at rest at its start and its end. Without them, the drift of their
            zeros is unknown.
        labels: Its labels. By default the review files are read from their usual place.
    """
    episodes = admission.episodes
    settings = admission.campaign.settings
    provenance = provenance_of(recording)

    # A rig may be named after its bag's file, and that after a person. The card only needs to know
    # whether two rigs are the same, so a digest stands for the name.
    rig_digest = hashlib.sha256(recording.rig.name.encode(errors="replace")).hexdigest()[:8]
    facts = episode_facts(recording, episodes, admission.session)
    facts = [replace(episode, rig=rig_digest) for episode in facts]
    names_objects = any(episode.object for episode in facts)

    reviewers = 0
    agreement: dict[str, float] = {}
    sensors = []
    if episodes:
        labels = labels or read_labels(recording)
        reviewers = len(labels.reviewers)
        agreement = _agreement_figures(recording, labels)
        sensors = measure_sensors(recording, episodes[0].start_ns, snapshots)

    splits: list[str] = []
    hold_out = "none"
    if admission.split_settings:
        splits = [admission.split(episode) for episode in episodes]
        hold_out = admission.split_settings.hold_out

    return CardSource(
        session=admission.session,
        origin=origin_of(recording),
        consent=bool(provenance and provenance.consent),
        licences=sorted({recording.rig.capture.licence, settings.licence} - {""}),
        sensors=sensors,
        episodes=facts,
        vocabulary=vocabulary_of(taxonomy_of(recording)) if names_objects else {},
        splits=splits,
        hold_out=hold_out,
        withdrawn=[episode.index for episode in admission.withdrawn],
        truncated=recording.reader.truncated,
        campaign=settings.name,
        description=settings.description,
        known_biases=list(settings.known_biases),
        withdrawn_operators=admission.withdrawn_operators,
        reviewers=reviewers,
        agreement=agreement,
    )


def measure_sensors(
    recording: Recording, start_ns: int, snapshots: "Snapshots | None"
) -> list[SensorFigures]:
    """Return the figures of each channel of a recording, in the rig's order.

    Args:
        recording: The recording.
        start_ns: Where the excerpt for the rates should begin, on the rig's clock.
        snapshots: The sensors at rest at its start and its end, if that was measured.
    """
    from contact_rig_data.calibration.excerpt import sensor_span  # Slow to import.

    first_ns, last_ns = sensor_span(recording) or (0, 0)
    drifts = _zero_drifts(recording, snapshots) if snapshots else {}
    rates_hz = _excerpt_rates_hz(recording, start_ns, first_ns, last_ns)
    # Each device clock's last estimate is the one that stays.
    clock_drifts_ppm: dict[str, float] = {
        piece.channel: 1e6 * piece.drift for piece in recording.decoded(topics.CLOCK_MAPS)
    }
    sensors = []
    for name, channel in recording.rig.channels.items():
        rate_hz = None
        mean_hz = None
        if not channel.may_pause:
            rate_hz = rates_hz.get(name)
            if last_ns > first_ns:
                intervals = max(0, _sample_count(recording, name) - 1)
                mean_hz = intervals * SECOND / (last_ns - first_ns)
        sensors.append(
            SensorFigures(
                name=name,
                kind=channel.kind,
                model=channel.model,
                rate_hz=rate_hz,
                mean_hz=mean_hz,
                latency_ms=channel.latency_ms,
                latency_sigma_ms=channel.latency_sigma_ms,
                latency_measured=channel.latency_measured,
                clock_ppm=clock_drifts_ppm.get(name),
                drift=drifts.get(name, {}),
                may_pause=channel.may_pause,
            )
        )
    return sensors


def _sample_count(recording: Recording, name: str) -> int:
    """Count a channel's samples. Where each message is one, the bag's index knows the number."""
    topic = recording.reader.topics.get(recording.rig.channels[name].topic)
    if topic is None:
        return 0
    if topic.schema.msgtype in _MULTI_SAMPLE_TYPES:
        return sum(len(samples) for _, samples in recording.blocks([name]))
    return topic.count


def _excerpt_rates_hz(
    recording: Recording, start_ns: int, first_ns: int, last_ns: int
) -> dict[str, float | None]:
    """Measure the rate of each channel that has samples in a short excerpt.

    Args:
        recording: The recording.
        start_ns: Where the excerpt should begin, on the rig's clock.
        first_ns: With ``last_ns``, the receive times between which the sensors ran. The excerpt is
            moved to lie between them.
    """
    rig_less_receive_ns = recording.receive_clock.now(first_ns) - first_ns
    begin_ns = start_ns - rig_less_receive_ns
    begin_ns = max(first_ns, min(begin_ns, last_ns - _RATE_EXCERPT_NS))
    time_blocks: dict[str, list[Times]] = {}
    for name, samples in recording.blocks(span=(begin_ns, begin_ns + _RATE_EXCERPT_NS)):
        time_blocks.setdefault(name, []).append(samples.time_ns)
    return {
        name: measure_rate(np.concatenate(blocks)).rate_hz for name, blocks in time_blocks.items()
    }


def _zero_drifts(recording: Recording, snapshots: "Snapshots") -> dict[str, dict[str, float]]:
    """Return the ``drift`` of each channel that was at rest at both ends, and was not tared."""
    # These are slow to import.
    from contact_rig_data.calibration.drift import drift_quantities
    from contact_rig_data.calibration.tares import tare_times

    at_start = snapshots.start.baselines | snapshots.start.joint_errors
    at_end = snapshots.end.baselines | snapshots.end.joint_errors
    drifts: dict[str, dict[str, float]] = {}
    for name, before in at_start.items():
        after = at_end.get(name)
        if after is None or not before.comparable(after) or tare_times(recording, name):
            continue
        drifts[name] = {}
        for quantity in drift_quantities(recording.rig, name, before):
            if quantity.fits(after):
                change = after.pick(quantity.columns)[0] - before.pick(quantity.columns)[0]
                drifts[name][f"{quantity.name} ({quantity.unit})"] = quantity.size(change)
    return drifts


def _agreement_figures(recording: Recording, labels: Labels) -> dict[str, float]:
    """Return each figure of agreement that is defined between the reviewers, by name."""
    if len(labels.reviewers) < 2:
        return {}
    # These are slow to import.
    from contact_rig_data.agreement import Comparison, measure
    from contact_rig_data.labels.label_sets import label_set

    label_sets = [label_set(recording, labels, reviewer) for reviewer in labels.reviewers]
    comparison = Comparison("", recording, labels, sets=label_sets)
    measured, _ = measure([comparison], _AGREEMENT_TOLERANCE_MS * MILLISECOND)
    figures = {f"Event F1 within {_AGREEMENT_TOLERANCE_MS} ms": measured["event_f1"]}
    for group, of_group in measured["categories"].items():
        figures[f"Cohen's kappa of {group.replace('_', ' ')}"] = of_group["kappa"]
    how = "with other labels in view" if any(each.sighted for each in label_sets) else "blind"
    return {f"{name}, {how}": value for name, value in figures.items() if value is not None}
