"""What a campaign needs to know of an episode, as plain data.

Coverage, the audit, splits and the dataset card all work on ``EpisodeFacts``, so they need not open
a bag. Its fields are stored by name in the summary cache and in a dataset's ``card_facts.json``.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig.units import SECOND
from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.lineage import original_id, provenance_of
from contact_rig_data.labels.labels import taxonomy_of
from contact_rig_data.recording import Recording

EpisodeKey = tuple[str, int]
"""A session ID and an episode's index. Splits are drawn from its ``repr``, so it stays a tuple."""

# The label on the axis ``recovery`` for each value of a failure's ``recovered``.
_RECOVERY_LABELS = {True: "recovered", False: "not_recovered", None: "not_attempted"}
RECOVERIES = tuple(_RECOVERY_LABELS.values())


@dataclass(frozen=True)
class EpisodeFacts:
    """One episode, with its labels and those of its session. A label that is unknown is empty.

    A field that holds labels, such as ``task`` or ``grasp_type``, is called an *axis*.

    Attributes:
        session: The ``session_id`` of its recording.
        index: Its number in that recording.
        material: With ``geometry`` and ``rigidity``, what the taxonomy says of its ``object``.
        operator: The episode's own operator, or else the session's.
        operators: The canonical names of everyone whose consent it needs: its own operator, the
            session's, and those of the sessions that it is a replay of, in that order.
        grasp_type: Each grasp type that it uses.
        failure_cause: The cause of each failure.
        recovery: One of ``RECOVERIES`` for each failure.
        induced: Whether a failure was caused on purpose.
        complete: Whether it was ended.
        replayed: Whether it was recorded from a replayed bag.
        rig: The rig's name.
        method: The rig's ``capture.method``.
        force_feedback: The rig's ``capture.force_feedback``.
        force_n: The peak force, where it has been measured.
        original: The ``original_id``, which the recording's copies and replays share.
    """

    session: str
    index: int
    start_ns: int
    end_ns: int
    task: str = ""
    outcome: str = ""
    object: str = ""
    material: str = ""
    geometry: str = ""
    rigidity: str = ""
    operator: str = ""
    operators: tuple[str, ...] = ()
    grasp_type: tuple[str, ...] = ()
    failure_cause: tuple[str, ...] = ()
    recovery: tuple[str, ...] = ()
    induced: bool = False
    complete: bool = True
    discarded: bool = False
    replayed: bool = False
    rig: str = ""
    method: str = ""
    force_feedback: bool | None = None
    force_n: float | None = None
    original: str = ""

    @property
    def key(self) -> EpisodeKey:
        """The name of the episode, which stays the same wherever its session is moved."""
        return self.session, self.index

    @property
    def span(self) -> tuple[int, int]:
        """Its start and its end, in nanoseconds."""
        return self.start_ns, self.end_ns

    @property
    def seconds(self) -> float:
        """How long it lasts."""
        return (self.end_ns - self.start_ns) / SECOND

    def labels(self, axis: str) -> tuple[str, ...]:
        """Return its distinct labels on one axis, such as ``task``. There may be none."""
        value = getattr(self, axis)
        if isinstance(value, tuple):
            return _distinct(value) if len(value) > 1 else value
        return (value,) if value else ()

    def is_by(self, people: Collection[str]) -> bool:
        """Return whether any of its ``operators`` is among ``people``, by canonical name."""
        return any(name in people for name in self.operators)


def episode_facts(
    recording: Recording, episodes: Iterable[Episode], session: str
) -> list[EpisodeFacts]:
    """Return the facts of some episodes. No sensor data is read, so ``force_n`` is None.

    If the rig tracks just one object, that is the object of every episode that names none.

    Args:
        recording: The recording that the episodes are in.
        episodes: The episodes, with the labels that are to be used.
        session: The recording's ``session_id``.
    """
    rig = recording.rig
    provenance = provenance_of(recording)
    session_operator = provenance.operator if provenance else ""
    originals = provenance.originals if provenance else ()
    original_operators = [original.operator for original in originals]

    episodes = list(episodes)
    tracked_object = _only_tracked_object(rig)
    object_names = [episode.object or tracked_object for episode in episodes]
    known_objects = taxonomy_of(recording).objects if any(object_names) else {}

    facts = []
    for episode, object_name in zip(episodes, object_names, strict=True):
        described = known_objects.get(object_name)
        operators = (episode.operator, session_operator, *original_operators)
        facts.append(
            EpisodeFacts(
                session=session,
                index=episode.index,
                start_ns=episode.start_ns,
                end_ns=episode.end_ns,
                task=episode.task,
                outcome=episode.outcome,
                object=object_name,
                material=described.material if described else "",
                geometry=described.geometry if described else "",
                rigidity=described.rigidity if described else "",
                operator=episode.operator or session_operator,
                operators=_distinct(map(canonical_name, operators)),
                grasp_type=_distinct(span.label for span in episode.grasp_types),
                failure_cause=tuple(failure.cause for failure in episode.failures),
                recovery=tuple(_RECOVERY_LABELS[failure.recovered] for failure in episode.failures),
                induced=any(failure.induced for failure in episode.failures),
                complete=episode.complete,
                discarded=episode.discarded,
                replayed=provenance is not None and provenance.source == "replay",
                rig=rig.name,
                method=rig.capture.method or "",
                force_feedback=rig.capture.force_feedback,
                original=original_id(provenance, session),
            )
        )
    return facts


def _only_tracked_object(rig: Rig) -> str:
    """Return the object whose pose the rig records, if there is just one and the rig lists it."""
    tracked = {rig.object_of(name) for name in rig.of_kind("object_pose")}
    listed = tracked & rig.objects.keys()
    return listed.pop() if listed and len(tracked) == 1 else ""


def _distinct(labels: Iterable[str]) -> tuple[str, ...]:
    """Return the labels in their order, without repeats and without empty ones."""
    return tuple(dict.fromkeys(filter(None, labels)))
