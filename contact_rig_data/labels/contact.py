"""The session's events, and the stretches of contact that they imply."""

from collections.abc import Sequence
from dataclasses import dataclass

from contact_rig.events import Event
from contact_rig.rig import Rig
from contact_rig.spans import Spans, merged, spans_of
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.recording import Recording

_FOREVER_NS = 2**62


@dataclass(frozen=True, eq=False)
class Contacts:
    """``recorded`` tells the session's own events from those proposed for the check.

    Attributes:
        spans: When any hand was in contact. One that has no start or end runs on without limit.
        durations_ns: How long each slip, and each contact with an onset and a release, lasted.
    """

    events: list[Event]
    recorded: bool
    spans: Spans
    durations_ns: list[int]


def find_contacts(recording: Recording) -> Contacts:
    """Recorded events hold only for the rig that they were recorded with."""
    rig = recording.rig
    if recording.has_own_rig and (events := recording.proposed_events()):
        return contacts_of(rig, events, recorded=True)
    return contacts_of(rig, find_proposals(recording))


def contacts_of(rig: Rig, events: Sequence[Event], recorded: bool = False) -> Contacts:
    """Pair onsets with releases, hand by hand."""
    ordered = sorted(events, key=lambda event: event.time_ns)
    pairs = [(e.time_ns, e.end_ns) for e in ordered if e.kind == "slip" and e.end_ns]
    for hand in {event.hand for event in ordered} or {""}:
        own = [e for e in ordered if e.hand == hand and e.kind in ("onset", "release")]
        pairs += _paired(own, rig.events.initial_state == "contact")
    durations = [end - start for start, end in pairs if 0 < start < end < _FOREVER_NS]
    return Contacts(ordered, recorded, merged(spans_of(pairs)), durations)


def _paired(events: list[Event], may_start_in_contact: bool) -> list[tuple[int, int]]:
    """Letting go ends every contact of the hand; lifting off a surface ends only the latest."""
    starts_free = bool(events) and events[0].kind == "onset" and not _with_surroundings(events[0])
    open_ns = [0] if may_start_in_contact and not starts_free else []
    pairs = []
    for event in events:
        if event.kind == "onset":
            open_ns.append(event.time_ns)
            continue
        if open_ns:
            ended = len(open_ns) - 1 if _with_surroundings(event) else 0
            pairs.append((open_ns[ended], event.time_ns))
            del open_ns[ended:]
    return pairs + [(start_ns, _FOREVER_NS) for start_ns in open_ns]


def _with_surroundings(event: Event) -> bool:
    return bool(event.evidence.get("environment"))
