"""What a reviewer decides. One ``Decision`` is one line of their file, and one step of undo."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from contact_rig.errors import ContactRigError
from contact_rig.events import Event
from contact_rig.files.json_lines import Int64

Source = Literal["proposed", "marked", "added", "settled"]


class ReviewError(ContactRigError):
    """A decision is refused, or a review file cannot be read or written."""


@dataclass(frozen=True)
class Verdict:
    """On one event. It repeats the event in full, so it stands if the detectors change.

    Attributes:
        key: Names the event; later verdicts on it repeat the key.
        original: The proposal or the mark as it was, or the event as it was first added.
        event: The event as accepted; None if it is rejected.
    """

    key: str
    source: Source
    original: Event
    event: Event | None


@dataclass(frozen=True)
class SpanEdit:
    """Gives ``label`` to a stretch of one of ``SPAN_GROUPS``' values. ``none`` clears it."""

    group: str
    label: str
    start_ns: Int64
    end_ns: Int64


@dataclass(frozen=True)
class OutcomeEdit:
    """An episode's outcome: ``success``, ``failure``, or empty for not judged."""

    episode: Int64
    outcome: str


@dataclass(frozen=True)
class DiscardEdit:
    """Discards the episode with that index, or restores it. The ``reason`` is free text."""

    episode: Int64
    discarded: bool
    reason: str = ""


@dataclass(frozen=True)
class Decision:
    """Changes that are made, and undone, together.

    Attributes:
        at_ns: When it was made, on the wall clock, and after every decision that its maker saw.
        action: A few words for people, such as ``accept slip``.
        undoes: The ID of the decision that this one takes back.
        settles: The ID of the disagreement that this one settles.
    """

    id: str
    by: str
    at_ns: int
    action: str
    blind: bool = False
    verdicts: tuple[Verdict, ...] = ()
    spans: tuple[SpanEdit, ...] = ()
    outcomes: tuple[OutcomeEdit, ...] = ()
    undoes: str = ""
    settles: str = ""
    discards: tuple[DiscardEdit, ...] = ()


def in_force(decisions: Iterable[Decision]) -> list[Decision]:
    """The decisions that have not been undone, oldest first."""
    ordered = sorted({d.id: d for d in decisions}.values(), key=lambda d: (d.at_ns, d.by, d.id))
    gone = {decision.undoes for decision in ordered}
    return [decision for decision in ordered if not decision.undoes and decision.id not in gone]


def event_key(source: Source, event: Event) -> str:
    """A name for an event that does not depend on the IDs of one run of the detectors."""
    return f"{source}:{event.kind}:{event.hand}:{event.time_ns}"


def added(event: Event) -> Verdict:
    """The verdict that adds an event."""
    return Verdict(f"added:{uuid.uuid4().hex}", "added", event, event)
