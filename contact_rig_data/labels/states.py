"""Contact states that follow from events, so that a verdict on an event changes them too."""

from collections.abc import Sequence

from contact_rig.episodes import LabelledSpan
from contact_rig.events import Event
from contact_rig.rig import Rig
from contact_rig_data.labels.spans import painted

STATES = ("free", "touching", "grasped", "slipping")


def states_by_hand(
    rig: Rig, events: Sequence[Event], start_ns: int, end_ns: int
) -> dict[str, list[LabelledSpan]]:
    """Each hand's state from ``start_ns`` to ``end_ns``; no hand if nothing senses contact.

    ``events`` are in order of time. One that names no hand counts only on a rig with one hand.
    """
    from contact_rig_events.registry import choose_detectors  # Slow to import.

    pads: dict[str, int] = {}
    for name, detector in choose_detectors(rig).items():
        hand = rig.channels[name].hand
        pads[hand] = pads.get(hand, 0) + (detector.role == "finger")
    states = {}
    for hand, count in pads.items():
        own = [event for event in events if event.hand == hand or len(pads) == 1]
        held = "grasped" if count else "touching"
        first = LabelledSpan(
            held if rig.events.initial_state == "contact" else "free", start_ns, end_ns
        )
        states[hand] = painted([first, *_changes(own, min(2, count), start_ns, end_ns)])
    return states


def _changes(events: Sequence[Event], grip: int, start_ns: int, end_ns: int) -> list[LabelledSpan]:
    """What a held object touches leaves the hand's state as it is."""
    contacts, slips = [], []
    for event in events:
        begin_ns = max(event.time_ns, start_ns)
        if event.kind == "slip":
            slips.append(LabelledSpan("slipping", begin_ns, min(event.end_ns or begin_ns, end_ns)))
        elif event.kind == "regrasp" or "environment" not in event.evidence:
            holds = event.kind == "regrasp" or len(event.fingers) >= grip > 0
            state = "free" if event.kind == "release" else "grasped" if holds else "touching"
            contacts.append(LabelledSpan(state, begin_ns, end_ns))
    return contacts + slips


def combined(hands: Sequence[Sequence[LabelledSpan]]) -> list[LabelledSpan]:
    """One state for the whole rig: that of the hand which is furthest along ``STATES``."""
    if len(hands) == 1:
        return list(hands[0])
    return painted(sorted((s for hand in hands for s in hand), key=lambda s: STATES.index(s.label)))
