"""What a campaign needs to know of a session and its episodes, as plain data."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

from contact_rig import topics
from contact_rig.episodes import Episode
from contact_rig.units import SECOND
from contact_rig_data.campaign.consent import person
from contact_rig_data.campaign.lineage import original_id, provenance_of
from contact_rig_data.labels.view import taxonomy_of
from contact_rig_data.recording import Recording

RECOVERIES = ("recovered", "not_recovered", "not_attempted")
_SEVERAL = "operators", "grasp_type", "failure_cause", "recovery"


@dataclass(frozen=True)
class EpisodeFacts:
    """One episode. A label that is not known is empty.

    Attributes:
        session: The ``session_id``.
        operator: The episode's own, or else the session's.
        operators: Both of these, and those of what it is a replay of, as ``person`` gives them.
        failure_cause, recovery: The cause of each failure, and one of ``RECOVERIES`` for it.
        force_n: The peak force, where it has been measured.
        original: The ``original_id``, which its copies and replays share.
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

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "EpisodeFacts":
        """The inverse of ``vars``."""
        lists: dict[str, Any] = {key: tuple(content[key]) for key in _SEVERAL}
        return cls(**(content | lists))

    @property
    def key(self) -> tuple[str, int]:
        """What names it for good, wherever its session is moved."""
        return self.session, self.index

    @property
    def seconds(self) -> float:
        """How long it lasts."""
        return (self.end_ns - self.start_ns) / SECOND

    def labels(self, axis: str) -> tuple[str, ...]:
        """Its labels on one axis, such as ``task``. It may have several, or none."""
        value = getattr(self, axis)
        if isinstance(value, tuple):
            return _distinct(value) if len(value) > 1 else value
        return (value,) if value else ()

    def is_by(self, people: Collection[str]) -> bool:
        """Whether its own operator or its session's is one of ``people``."""
        return any(name in people for name in self.operators)


def origin_of(recording: Recording) -> str:
    """The session's source; empty for a bare bag. The simulator's truth outlives a replay."""
    if topics.TRUTH.name in recording.reader.topics:
        return "simulation"
    return recording.session.provenance.source if recording.session else ""


def episode_facts(
    recording: Recording, episodes: Iterable[Episode], session: str
) -> list[EpisodeFacts]:
    """The facts that need no sensor data. The only tracked object stands in for a marked one."""
    provenance = provenance_of(recording)
    earlier = [each.operator for each in provenance.originals] if provenance else []
    host, capture = provenance.operator if provenance else "", recording.rig.capture
    tracked = {recording.rig.object_of(name) for name in recording.rig.of_kind("object_pose")}
    only = "".join(tracked & recording.rig.objects.keys()) if len(tracked) == 1 else ""
    episodes = [replace(episode, object=episode.object or only) for episode in episodes]
    objects = taxonomy_of(recording).objects if any(e.object for e in episodes) else {}
    names = {True: "recovered", False: "not_recovered", None: "not_attempted"}
    return [
        EpisodeFacts(
            *(session, e.index, e.start_ns, e.end_ns, e.task, e.outcome, e.object),
            **(vars(objects[e.object]) if e.object in objects else {}),
            operator=e.operator or host,
            operators=_distinct(map(person, (e.operator, host, *earlier))),
            grasp_type=_distinct(span.label for span in e.grasp_types),
            failure_cause=tuple(failure.cause for failure in e.failures),
            recovery=tuple(names[failure.recovered] for failure in e.failures),
            induced=any(failure.induced for failure in e.failures),
            complete=e.complete,
            discarded=e.discarded,
            replayed=provenance is not None and provenance.source == "replay",
            rig=recording.rig.name,
            method=capture.method or "",
            force_feedback=capture.force_feedback,
            original=original_id(provenance, session),
        )
        for e in episodes
    ]


def _distinct(labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, labels)))
