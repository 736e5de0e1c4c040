"""The summary of one session, which stands in for it until one of its files changes."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from contact_rig.errors import ChannelError
from contact_rig.taxonomy import Taxonomy, parse_taxonomy
from contact_rig_data.campaign.facts import (
    EpisodeFacts,
    episode_facts,
    origin_of,
)
from contact_rig_data.campaign.forces import peak_forces
from contact_rig_data.campaign.lineage import creation_times, provenance_of, session_id
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.discards import decision_times
from contact_rig_data.labels.view import taxonomy_of
from contact_rig_data.recording import Recording

Peaks = Mapping[tuple[int, int], float | None]


@dataclass(frozen=True)
class SessionSummary:
    """A session or a bag, with its reviewed labels.

    Attributes:
        id: The ``session_id``.
        extent: The bag's message count, and its first and last receive time.
        taxonomy_json: Empty if it has no taxonomy, and its episodes need none.
        objects: Those whose pose or contacts it records.
        kinds, channels: Of its rig's channels, the kinds and the names.
        created: Its ``creation_times``.
        decided_ns: By episode index, when a reviewer last discarded or restored it.
    """

    id: str
    extent: list[int]
    truncated: bool
    origin: str
    purpose: str
    operator: str
    consent: str
    licence: str
    taxonomy_json: str
    objects: list[str]
    kinds: list[str]
    channels: list[str]
    created: list[str]
    decided_ns: dict[int, int]
    episodes: list[EpisodeFacts]
    warnings: list[str]

    @classmethod
    def measure(cls, path: Path, known: Peaks | None = None) -> "SessionSummary":
        """Read a session. Its sensor data is not read if ``known`` has every episode's span."""
        recording = Recording(path)
        reader, session, name = recording.reader, recording.session, session_id(recording)
        labels = read_labels(recording)
        provenance = provenance_of(recording)
        facts = episode_facts(recording, labels.episodes, name)
        peaks, warnings = dict(known or {}), [reader.shortfall] * reader.truncated
        spans = [span for e in facts if (span := (e.start_ns, e.end_ns)) not in peaks]
        try:
            peaks |= zip(spans, peak_forces(recording, spans), strict=True)
        except ChannelError as error:
            warnings.append(f"Its forces are unknown. {error}")
        labelled = (session and session.taxonomy) or any(episode.object for episode in facts)
        of_objects = recording.rig.where(lambda spec: spec.takes_key("object"))
        tracked = map(recording.rig.object_of, of_objects)
        return cls(
            id=name,
            extent=[reader.count, *(reader.span or (0, 0))],
            truncated=reader.truncated,
            origin=origin_of(recording),
            purpose=provenance.purpose if provenance else "production",
            operator=provenance.operator if provenance else "",
            consent=provenance.consent if provenance else "",
            licence=recording.rig.capture.licence,
            taxonomy_json=json.dumps(asdict(taxonomy_of(recording)), ensure_ascii=False)
            if labelled
            else "",
            objects=sorted(set(tracked) & recording.rig.objects.keys()),
            kinds=sorted({channel.kind for channel in recording.rig.channels.values()}),
            channels=list(recording.rig.channels),
            created=creation_times(provenance),
            decided_ns=decision_times(labels.decisions),
            episodes=[replace(e, force_n=peaks.get((e.start_ns, e.end_ns))) for e in facts],
            warnings=[text.replace(str(path), "The bag") for text in warnings],
        )

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "SessionSummary":
        """The inverse of ``to_json``."""
        episodes: Any = list(map(EpisodeFacts.from_json, content["episodes"]))
        decided_ns: Any = {int(index): time_ns for index, time_ns in content["decided_ns"].items()}
        return cls(**(content | {"episodes": episodes, "decided_ns": decided_ns}))

    def to_json(self) -> dict[str, Any]:
        """Plain data."""
        return vars(self) | {"episodes": list(map(vars, self.episodes))}

    @property
    def taxonomy(self) -> Taxonomy | None:
        """What its labels come from."""
        return _taxonomy(self.taxonomy_json) if self.taxonomy_json else None

    @property
    def peaks(self) -> Peaks:
        """What ``measure`` need not read again while the bag and the rig stay the same."""
        return {} if self.warnings else {(e.start_ns, e.end_ns): e.force_n for e in self.episodes}


@lru_cache(maxsize=64)
def _taxonomy(text: str) -> Taxonomy:
    return parse_taxonomy(text)
