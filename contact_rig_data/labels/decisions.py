"""What a reviewer can decide.

A ``Decision`` is one step of a reviewer's work, and one line of their review file. It holds any
number of changes: verdicts on events, and edits of spans, outcomes and discards. A decision is
never altered or deleted. To undo one, a later decision names it.

The fields of these classes are the keys of the review files, so they cannot be renamed.
"""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from contact_rig.errors import ContactRigError
from contact_rig.events import Event
from contact_rig.files.json_lines import Int64

EventOrigin = Literal["proposed", "marked", "added", "settled"]
"""Where an event came from: the detectors, the operator, a reviewer, or a settled disagreement."""


class ReviewError(ContactRigError):
    """A decision is refused, or a file of labels cannot be read or written."""


@dataclass(frozen=True)
class EventVerdict:
    """A reviewer's acceptance or rejection of one event.

    It repeats the event in full, so that it still stands if the detectors change.

    Attributes:
        key: Names the event. Later verdicts on the same event repeat the key.
        source: Where the event came from.
        original: The proposal or the mark as it was, or the event as it was first added.
        event: The event as it is accepted, perhaps moved or of another kind. None rejects it.
    """

    key: str
    source: EventOrigin
    original: Event
    event: Event | None


@dataclass(frozen=True)
class SpanEdit:
    """Gives a label to a stretch of time.

    Attributes:
        group: The label's group, such as ``phases``. It is one of the values of ``SPAN_GROUPS``.
        label: A label of the taxonomy, or ``none`` to clear the stretch.
        start_ns: The start of the stretch, on the rig's clock.
        end_ns: Its end, which is not part of it.
    """

    group: str
    label: str
    start_ns: Int64
    end_ns: Int64


@dataclass(frozen=True)
class OutcomeEdit:
    """Sets the outcome of an episode.

    Attributes:
        episode: The episode's index.
        outcome: ``success``, ``failure``, or empty for not judged.
    """

    episode: Int64
    outcome: str


@dataclass(frozen=True)
class DiscardEdit:
    """Discards an episode, or restores it.

    Attributes:
        episode: The episode's index.
        discarded: True to discard it, and False to restore it.
        reason: Free text.
    """

    episode: Int64
    discarded: bool
    reason: str = ""


@dataclass(frozen=True)
class Decision:
    """Changes that are made together, and undone together.

    Attributes:
        id: A random name that no other decision has.
        by: The reviewer's pseudonym.
        at_ns: When it was made, on the wall clock. It is later than that of every decision that
            its maker had seen, even if their clock was behind.
        action: A few words for people, such as ``accept slip``.
        blind: Whether it was made with the proposals, the marks and others' labels hidden.
        verdicts: Its verdicts on events.
        spans: Its edits of spans. A later one lies over an earlier one.
        outcomes: Its edits of outcomes.
        undoes: The ID of the decision that it takes back, if it is an undo.
        settles: The ID of the disagreement that it settles, if it is a settlement.
        discards: The episodes that it discards or restores.
    """

    id: str
    by: str
    at_ns: int
    action: str
    blind: bool = False
    verdicts: tuple[EventVerdict, ...] = ()
    spans: tuple[SpanEdit, ...] = ()
    outcomes: tuple[OutcomeEdit, ...] = ()
    undoes: str = ""
    settles: str = ""
    discards: tuple[DiscardEdit, ...] = ()


def in_force(decisions: Iterable[Decision]) -> list[Decision]:
    """Return the decisions that count, oldest first.

    Undone decisions are left out, and so are the undos themselves. A decision that is given twice,
    as from a copied file, counts once.
    """
    by_id = {decision.id: decision for decision in decisions}
    ordered = sorted(by_id.values(), key=lambda each: (each.at_ns, each.by, each.id))
    undone_ids = {decision.undoes for decision in ordered}
    return [each for each in ordered if not each.undoes and each.id not in undone_ids]


def event_key(source: EventOrigin, event: Event) -> str:
    """Return a key for an event. Unlike its ``id``, it is the same in each run of the detectors."""
    return f"{source}:{event.kind}:{event.hand}:{event.time_ns}"


def verdict_that_adds(event: Event) -> EventVerdict:
    """Return the verdict that adds a new event, under a random key."""
    return EventVerdict(f"added:{uuid.uuid4().hex}", "added", original=event, event=event)
