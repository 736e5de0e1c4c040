"""Contact events, and their conversion to and from ``ContactEvent`` messages.

An event is the moment when a contact begins (onset), ends (release), slips, or is taken up again
(regrasp). The detectors in ``contact_rig_events`` propose them, and the simulator states its truth
in the same form.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from contact_rig import topics
from contact_rig.messages.types import encode, header

EventKind = Literal["onset", "release", "slip", "regrasp"]
EVENT_KINDS: tuple[EventKind, ...] = ("onset", "release", "slip", "regrasp")


@dataclass(frozen=True)
class Event:
    """One version of one physical event.

    An event may be revised as more data arrive, for example when a second sensor confirms it.

    Attributes:
        kind: What happened.
        time_ns: When it happened, on the rig's clock.
        end_ns: When it ended, for kinds that last and once that is known.
        detected_ns: The time of the sample that decided it.
        confidence: From 0 to 1.
        channels: The names of the channels that show it.
        fingers: The fingers that it involves, where that is known.
        hand: The hand that it belongs to, on a rig with several.
        evidence: The measurements behind it, by name.
        id: Shared by all versions of the event. A later version replaces an earlier one.
    """

    kind: EventKind
    time_ns: int
    end_ns: int | None = None
    detected_ns: int = 0
    confidence: float = 1.0
    channels: tuple[str, ...] = ()
    fingers: tuple[str, ...] = ()
    hand: str = ""
    evidence: Mapping[str, float] = field(default_factory=dict)
    id: int = 0

    def encode(self) -> bytes:
        """Serialise the event as a ``ContactEvent`` message."""
        return encode(
            topics.EVENTS.msgtype,
            header=header(self.time_ns),
            id=self.id,
            kind=self.kind,
            time_ns=self.time_ns,
            detected_ns=self.detected_ns,
            end_ns=self.end_ns or 0,
            has_end=self.end_ns is not None,
            confidence=self.confidence,
            channels=list(self.channels),
            fingers=list(self.fingers),
            hand=self.hand,
            evidence_names=list(self.evidence),
            evidence_values=np.array(list(self.evidence.values()), np.float64),
        )

    @classmethod
    def from_message(cls, message: Any) -> "Event":
        """Convert a ``ContactEvent`` message, from rclpy or from a bag reader, to an event."""
        evidence_values = map(float, message.evidence_values)
        return cls(
            kind=message.kind,
            time_ns=message.time_ns,
            end_ns=message.end_ns if message.has_end else None,
            detected_ns=message.detected_ns,
            confidence=message.confidence,
            channels=tuple(message.channels),
            fingers=tuple(message.fingers),
            hand=message.hand,
            evidence=dict(zip(message.evidence_names, evidence_values, strict=False)),
            id=message.id,
        )


def latest_versions(versions: Iterable[Event]) -> list[Event]:
    """Keep the last of the ``versions`` of each event, and return those in order of time."""
    by_id = {event.id: event for event in versions}
    return sorted(by_id.values(), key=lambda event: (event.time_ns, event.id))
