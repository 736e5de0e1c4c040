"""Events under construction: the cues behind each, and what follows from them."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field

from contact_rig.events import Event, EventKind
from contact_rig_events.cue import Cue


@dataclass(eq=False)
class Draft:
    """An event with its cues by channel.

    Attributes:
        timing: The channels whose cues may date it; the others only support it.
        notes: Evidence about the event as a whole.
    """

    id: int
    kind: EventKind
    hand: str
    detected_ns: int
    cues: dict[str, Cue] = field(default_factory=dict)
    timing: set[str] = field(default_factory=set)
    fingers: set[str] = field(default_factory=set)
    notes: dict[str, float] = field(default_factory=dict)
    end_ns: int | None = None

    @property
    def time_ns(self) -> int:
        """That of the cue which is surely the first, given its spread; for a release, the last."""
        cues = [self.cues[name] for name in self.timing]
        sign = -1 if self.kind == "release" else 1
        _, time_ns = min((sign * cue.time_ns + cue.spread_ns, cue.time_ns) for cue in cues)
        return min(time_ns, self.detected_ns)

    @property
    def confidence(self) -> float:
        """1 - product(doubt) over channels, with doubt = 1 / (1 + strength): 0.5 at a threshold."""
        return round(1 - math.prod(1 / (1 + cue.strength) for cue in self.cues.values()), 4)

    def event(self) -> Event:
        """The present version."""
        evidence = self.notes | {
            f"{name}.{key}": float(f"{value:.4g}")
            for name, cue in self.cues.items()
            for key, value in {"strength": cue.strength, **cue.evidence}.items()
            if math.isfinite(value)
        }
        time_ns = self.time_ns
        end_ns = None if self.end_ns is None else max(self.end_ns, time_ns)
        names = tuple(sorted(self.cues)), tuple(sorted(self.fingers))
        return Event(
            self.kind,
            time_ns,
            end_ns,
            self.detected_ns,
            self.confidence,
            *names,
            self.hand,
            evidence,
            self.id,
        )


class Ledger:
    """Numbers the events of all hands, and collects their versions."""

    def __init__(self) -> None:
        self._count = 0
        self._changes: list[Event] = []

    def open(
        self,
        kind: EventKind,
        hand: str,
        cues: dict[str, Cue],
        fingers: Collection[str],
        **notes: float,
    ) -> Draft:
        """Propose an event that all of ``cues`` date."""
        self._count += 1
        detected_ns = max(cue.detected_ns for cue in cues.values())
        draft = Draft(
            self._count, kind, hand, detected_ns, dict(cues), set(cues), set(fingers), notes
        )
        self.note(draft)
        return draft

    def join(self, draft: Draft, name: str, cue: Cue, dates: bool, finger: bool = False) -> None:
        """Add a channel's cue, unless the channel has one in this event."""
        if name not in draft.cues:
            draft.cues[name] = cue
            draft.timing.update([name] * dates)
            draft.fingers.update([name] * finger)
            self.note(draft)

    def note(self, draft: Draft) -> None:
        """Record that ``draft`` has changed."""
        self._changes.append(draft.event())

    def take_changes(self) -> list[Event]:
        """Every version since the last call, in order."""
        changes, self._changes = self._changes, []
        return changes
