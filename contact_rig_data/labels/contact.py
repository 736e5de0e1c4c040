"""What events imply about contact.

``states_by_hand`` turns events into the contact states that a dataset is labelled with. They are
worked out anew each time, so a verdict on an event changes them too. ``contacts_of`` gives a
coarser answer, for checks and calibration: when anything was being touched at all.

An event with ``environment`` in its evidence is a contact with the surroundings, such as a held
object that meets the table.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from contact_rig.episodes import LabelledSpan
from contact_rig.events import Event
from contact_rig.rig import Rig
from contact_rig.spans import Spans, merged, spans_of
from contact_rig.units import FOREVER_NS
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.labels.spans import painted
from contact_rig_data.recording import Recording

# The contact states. If two hands differ, the rig has whichever state comes later in this list.
_STATES = ("free", "touching", "grasped", "slipping")

# It takes two fingers to hold an object. On a hand with only one sensing finger, that one will do.
_FINGERS_IN_A_GRASP = 2


def states_by_hand(
    rig: Rig, events: Sequence[Event], start_ns: int, end_ns: int
) -> dict[str, list[LabelledSpan]]:
    """Return each hand's contact states, as they follow from events.

    Args:
        rig: The rig.
        events: In order of time. One that names no hand counts only on a rig with one hand.
        start_ns: The start of the recording, on the rig's clock.
        end_ns: Its end.

    Returns:
        By the name of each hand that can sense contact, spans that reach from start to end.
    """
    finger_counts = _sensing_fingers_by_hand(rig)
    has_one_hand = len(finger_counts) == 1
    states = {}
    for hand, finger_count in finger_counts.items():
        own_events = [event for event in events if has_one_hand or event.hand == hand]
        initial = LabelledSpan(_initial_state(rig, finger_count), start_ns, end_ns)
        changes = _state_changes(own_events, finger_count, start_ns, end_ns)
        states[hand] = painted([initial, *changes])
    return states


def states_of_rig(hands: Sequence[Sequence[LabelledSpan]]) -> list[LabelledSpan]:
    """Combine the hands' states into the rig's: at each time, that of the hand furthest along.

    The order is ``free``, ``touching``, ``grasped``, ``slipping``.
    """
    if len(hands) == 1:
        return list(hands[0])
    spans = [span for hand in hands for span in hand]
    return painted(sorted(spans, key=lambda span: _STATES.index(span.label)))


def _sensing_fingers_by_hand(rig: Rig) -> dict[str, int]:
    """Return how many fingers sense touch on each hand that has a detector of any kind."""
    # Deferred, because the detectors are slow to import and reading labels seldom needs them.
    from contact_rig_events.registry import choose_detectors

    counts: dict[str, int] = {}
    for name, detector in choose_detectors(rig).items():
        hand = rig.channels[name].hand
        counts.setdefault(hand, 0)
        if detector.role == "finger":
            counts[hand] += 1
    return counts


def _initial_state(rig: Rig, finger_count: int) -> str:
    if rig.events.initial_state != "contact":
        return "free"
    return "grasped" if finger_count else "touching"


def _state_changes(
    events: Sequence[Event], finger_count: int, start_ns: int, end_ns: int
) -> list[LabelledSpan]:
    """Return the spans to paint, in order, over a hand's initial state.

    A contact's state runs to the end of the recording, so that the next one cuts it short. Slips
    come last and lie over them. A slip without an end has no length, and changes nothing.
    """
    contacts = []
    slips = []
    for event in events:
        from_ns = max(event.time_ns, start_ns)
        if event.kind == "slip":
            slips.append(LabelledSpan("slipping", from_ns, min(event.end_ns or from_ns, end_ns)))
        elif state := _state_after(event, finger_count):
            contacts.append(LabelledSpan(state, from_ns, end_ns))
    return contacts + slips


def _state_after(event: Event, finger_count: int) -> str | None:
    """Return a hand's state after an onset, a release or a regrasp; None if it stays as it was."""
    if event.kind == "regrasp":
        return "grasped"
    if _is_environmental(event):
        return None
    if event.kind == "release":
        return "free"
    if finger_count and len(event.fingers) >= min(_FINGERS_IN_A_GRASP, finger_count):
        return "grasped"
    return "touching"


@dataclass(frozen=True, eq=False)
class SessionContacts:
    """A recording's events, and the stretches of contact that they imply.

    Attributes:
        events: The events, in order of time.
        recorded: Whether the events are those in the bag, and were not proposed afterwards.
        spans: (N, 2) when any hand was in contact, merged. A contact that was there from the start
            begins at 0, and one that is never released ends at ``FOREVER_NS``.
        durations_ns: How long each slip lasted, and each contact that has an onset and a release.
    """

    events: list[Event]
    recorded: bool
    spans: Spans
    durations_ns: list[int]


def find_contacts(recording: Recording) -> SessionContacts:
    """Return a recording's contacts, from the events in its bag or else from new proposals.

    The bag's events are used only with the rig that they were recorded with.
    """
    recorded_events = recording.proposed_events() if recording.has_own_rig else []
    if recorded_events:
        return contacts_of(recording.rig, recorded_events, recorded=True)
    return contacts_of(recording.rig, find_proposals(recording))


def contacts_of(rig: Rig, events: Sequence[Event], recorded: bool = False) -> SessionContacts:
    """Return the contacts that events imply, by pairing each hand's onsets with its releases.

    Args:
        rig: The rig, which says whether a recording may start in contact.
        events: The events, in any order.
        recorded: Whether they are the events in the bag.
    """
    ordered = sorted(events, key=lambda event: event.time_ns)
    stretches = [
        (event.time_ns, event.end_ns) for event in ordered if event.kind == "slip" and event.end_ns
    ]
    hands = {event.hand for event in ordered} or {""}
    for hand in hands:
        onsets_and_releases = [
            event for event in ordered if event.hand == hand and event.kind in ("onset", "release")
        ]
        stretches += _pair_onsets(onsets_and_releases, rig.events.initial_state == "contact")
    durations_ns = [
        end_ns - start_ns for start_ns, end_ns in stretches if 0 < start_ns < end_ns < FOREVER_NS
    ]
    return SessionContacts(ordered, recorded, merged(spans_of(stretches)), durations_ns)


def _pair_onsets(events: list[Event], may_start_in_contact: bool) -> list[tuple[int, int]]:
    """Return the start and the end of each contact, from one hand's onsets and releases.

    Contacts nest: a hand grasps an object, and then the object touches the table. Lifting off the
    table ends only the latest contact, and letting go ends them all.
    """
    starts_free = bool(events) and events[0].kind == "onset" and not _is_environmental(events[0])
    open_since_ns = [0] if may_start_in_contact and not starts_free else []
    stretches = []
    for event in events:
        if event.kind == "onset":
            open_since_ns.append(event.time_ns)
        elif open_since_ns and _is_environmental(event):
            stretches.append((open_since_ns.pop(), event.time_ns))
        elif open_since_ns:
            stretches.append((open_since_ns[0], event.time_ns))
            open_since_ns.clear()
    return stretches + [(start_ns, FOREVER_NS) for start_ns in open_since_ns]


def _is_environmental(event: Event) -> bool:
    """Whether it is a contact between the held object and its surroundings."""
    return bool(event.evidence.get("environment"))
