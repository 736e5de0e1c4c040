"""Events under construction.

The first channel to feel something opens an `EventDraft`, and other channels join it later. The
`EventLedger` numbers the drafts, and turns each change of one into a new version of its event.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from contact_rig.events import Event, EventKind
from contact_rig_events.detector import Cue
from contact_rig_events.tuning import fusion as tuning


@dataclass(eq=False)
class EventDraft:
    """An event with the cues behind it, from which its time, confidence and evidence follow.

    Attributes:
        id: The event's ID, which all its versions share.
        kind: The kind of event.
        hand: The hand that it happened to.
        detected_ns: When it was first proposed.
        cues: One cue for each channel that felt it.
        dating_channels: The channels whose cues may date it. The others only support it.
        fingers: The finger channels that take part in it.
        evidence: Measurements of the event as a whole, beside those of its cues.
        end_ns: When it ended, once that is known.
    """

    id: int
    kind: EventKind
    hand: str
    detected_ns: int
    cues: dict[str, Cue] = field(default_factory=dict)
    dating_channels: set[str] = field(default_factory=set)
    fingers: set[str] = field(default_factory=set)
    evidence: dict[str, float] = field(default_factory=dict)
    end_ns: int | None = None

    @property
    def time_ns(self) -> int:
        """When it happened: the time of the first cue, or for a release that of the last.

        Each cue is ranked by the least favourable time within its spread. So a sharp cue wins over
        a vague one that only may have been earlier.
        """
        cues = [self.cues[name] for name in self.dating_channels]
        sign = -1 if self.kind == "release" else 1
        _, time_ns = min((sign * cue.time_ns + cue.spread_ns, cue.time_ns) for cue in cues)
        return min(time_ns, self.detected_ns)

    @property
    def confidence(self) -> float:
        """1 - product(1 / (1 + strength)) over the cues. One cue at its threshold gives 0.5."""
        doubt = math.prod(1 / (1 + cue.strength) for cue in self.cues.values())
        return round(1 - doubt, tuning.CONFIDENCE_DECIMALS)

    def is_near(self, cue: Cue, within_ns: int = tuning.SAME_EVENT_NS) -> bool:
        """Return whether ``cue`` is within ``within_ns`` of this event, allowing for its spread."""
        return abs(cue.time_ns - self.time_ns) <= within_ns + cue.spread_ns

    def to_event(self) -> Event:
        """Return the present version of the event."""
        evidence = dict(self.evidence)
        for name, cue in self.cues.items():
            for key, value in {"strength": cue.strength, **cue.evidence}.items():
                if math.isfinite(value):
                    evidence[f"{name}.{key}"] = float(f"{value:.{tuning.EVIDENCE_DIGITS}g}")
        time_ns = self.time_ns
        return Event(
            kind=self.kind,
            time_ns=time_ns,
            end_ns=None if self.end_ns is None else max(self.end_ns, time_ns),
            detected_ns=self.detected_ns,
            confidence=self.confidence,
            channels=tuple(sorted(self.cues)),
            fingers=tuple(sorted(self.fingers)),
            hand=self.hand,
            evidence=evidence,
            id=self.id,
        )


class EventLedger:
    """Numbers the events of all hands, and collects every version of them."""

    def __init__(self) -> None:
        self._last_id = 0
        self._versions: list[Event] = []

    def open(
        self,
        kind: EventKind,
        hand: str,
        cues: dict[str, Cue],
        fingers: Collection[str],
        **evidence: float,
    ) -> EventDraft:
        """Propose a new event, and return its draft.

        Args:
            kind: The kind of event.
            hand: The hand that it happened to.
            cues: The cues by channel. Each of them may date the event.
            fingers: The finger channels that take part in it.
            evidence: Measurements of the event as a whole.
        """
        self._last_id += 1
        draft = EventDraft(
            id=self._last_id,
            kind=kind,
            hand=hand,
            detected_ns=max(cue.detected_ns for cue in cues.values()),
            cues=dict(cues),
            dating_channels=set(cues),
            fingers=set(fingers),
            evidence=evidence,
        )
        self._versions.append(draft.to_event())
        return draft

    def join(
        self, draft: EventDraft, name: str, cue: Cue, *, may_date: bool, is_finger: bool = False
    ) -> None:
        """Add a cue to an event, unless its channel already has one there.

        Args:
            draft: The event.
            name: The cue's channel.
            cue: The cue.
            may_date: Whether the cue may give the event its time, or only supports it.
            is_finger: Whether to list the channel among the event's fingers.
        """
        if name in draft.cues:
            return
        draft.cues[name] = cue
        if may_date:
            draft.dating_channels.add(name)
        if is_finger:
            draft.fingers.add(name)
        self._versions.append(draft.to_event())

    def set_end(self, draft: EventDraft, end_ns: int) -> None:
        """Give an event its end, or a new one."""
        draft.end_ns = end_ns
        self._versions.append(draft.to_event())

    def take_changes(self) -> list[Event]:
        """Return every version of any event since the last call, in order."""
        versions = self._versions
        self._versions = []
        return versions
