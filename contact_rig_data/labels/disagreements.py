"""Places where labels differ."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from contact_rig.events import Event
from contact_rig.taxonomy import NONE
from contact_rig_data.labels.records import event_record

EVENTS = "events"
OUTCOME = "outcome"
DISCARD = "discard"


@dataclass(frozen=True)
class Side:
    """What ``by`` says: a label, or an event's kind with the event. ``none`` if nothing."""

    by: str
    label: str = NONE
    event: Event | None = None


@dataclass(frozen=True)
class Disagreement:
    """One event, stretch of time or outcome on which the sides differ.

    Attributes:
        group: ``events``, ``outcome``, ``discard``, or a group of spans such as ``phases``.
        recording: The path of its recording; only its name, or empty, if none was given.
        key: The event's key in the review files, or the episode's index, where that is known.
    """

    group: str
    start_ns: int
    end_ns: int
    sides: tuple[Side, ...]
    recording: str = ""
    key: str = ""

    @cached_property
    def id(self) -> str:
        """The same whenever the same sides say the same."""
        said = sorted((s.by, s.label, s.event.time_ns if s.event else 0) for s in self.sides)
        content = json.dumps([self.group, self.start_ns, self.end_ns, said])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def describe(self) -> str:
        """Such as ``op_07: slip; op_08: slip +42 ms; op_09: none``."""
        words = []
        for side in self.sides:
            late_ms = (side.event.time_ns - self.start_ns) / 1e6 if side.event else 0
            words.append(f"{side.by}: {side.label}" + f" +{late_ms:.0f} ms" * (late_ms > 0.5))
        return "; ".join(words)

    def record(self) -> dict[str, Any]:
        """The disagreement, ready for JSON."""
        sides = [vars(s) | {"event": s.event and event_record(s.event)} for s in self.sides]
        return {"id": self.id} | vars(self) | {"sides": sides}


def about_event(sides: Iterable[Side], key: str = "", time_ns: int = 0) -> Disagreement:
    """A disagreement that spans the sides' events, or lies at ``time_ns`` if there is none."""
    said = tuple(sides)
    times = [side.event.time_ns for side in said if side.event] or [time_ns]
    return Disagreement(EVENTS, min(times), max(times), said, key=key)


def shifted(event: Event, by_ns: int) -> Event:
    """An event at a later time."""
    end_ns = None if event.end_ns is None else event.end_ns + by_ns
    return replace(event, time_ns=event.time_ns + by_ns, end_ns=end_ns)
