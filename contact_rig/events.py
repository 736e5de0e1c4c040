"""Contact events, and their form as messages."""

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
    """One physical event. A later ``Event`` with the same ``id`` replaces an earlier one.

    Attributes:
        time_ns: When it happened, on the rig's clock.
        end_ns: When it ended, for kinds that last and once that is known.
        detected_ns: The time of the sample that decided it.
        confidence: From 0 to 1.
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
        """The event as a serialised ``ContactEvent``."""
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
        """The event in a ``ContactEvent``, as rclpy or a bag reader gives it."""
        values = map(float, message.evidence_values)
        return cls(
            message.kind,
            message.time_ns,
            message.end_ns if message.has_end else None,
            message.detected_ns,
            message.confidence,
            tuple(message.channels),
            tuple(message.fingers),
            message.hand,
            dict(zip(message.evidence_names, values, strict=False)),
            message.id,
        )


def latest(versions: Iterable[Event]) -> list[Event]:
    """The last version of each event, in order of time."""
    by_id = {event.id: event for event in versions}
    return sorted(by_id.values(), key=lambda event: (event.time_ns, event.id))
