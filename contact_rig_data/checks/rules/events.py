"""Checks of the events: do the signals confirm them, and is the tolerance fine enough for them?

An onset or a release is *confirmed* if some force or touch channel changes near it, as
``measure/event_witness.py`` measures. The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.events import Event
from contact_rig.units import MILLISECOND
from contact_rig.wording import at_most, counted
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import (
    Finding,
    Severity,
    duration,
    episode_finding,
    error_if,
    unverified,
    with_spans,
)
from contact_rig_data.checks.measure.event_witness import EVENT_REACH_NS

# With fewer events than this, it means little that most of them are unconfirmed.
_MIN_EVENTS = 3
# Misalignment by more than this share of an event's length moves much of it to the wrong frames.
_MAX_TOLERANCE_SHARE = 0.25


def check_events(evidence: Evidence) -> Iterator[Finding]:
    """Report events that no force or touch channel confirms, and channels that show no event."""
    context = evidence.context
    touch_channels = context.rig.where(lambda spec: spec.is_touch)
    if not touch_channels:
        return  # Such a rig senses no contacts.
    events = context.onsets_and_releases
    touch = [witness for name, witness in evidence.witnesses.items() if name in touch_channels]
    if not events or not touch:
        reason = "no contact begins or ends in it" if touch else "it has no force or touch data"
        text = f"Events could not be compared with the session's signals: {reason}."
        yield unverified("events_unverified", None, text)
        return

    is_confirmed = np.any([witness.shown for witness in touch], axis=0)
    unconfirmed = [events[index] for index in np.flatnonzero(~is_confirmed)]
    most_are_unconfirmed = len(events) >= _MIN_EVENTS and len(unconfirmed) > len(events) / 2
    severity = error_if(most_are_unconfirmed and context.contacts.recorded)
    yield from _unconfirmed_findings(unconfirmed, severity, context)

    for name, witness in evidence.witnesses.items():
        count = int(np.count_nonzero(witness.covered & is_confirmed))
        if count and not witness.shown.any():
            text = (
                f"It shows none of the {counted(count, 'event')} that other channels show. "
                "It may be out of reach of the contacts, or far out of step."
            )
            yield unverified("events_unseen", name, text)


def check_tolerance(evidence: Evidence) -> Iterator[Finding]:
    """Warn if the rig's tolerance is too loose for the shortest contact or slip."""
    context = evidence.context
    if not context.contacts.durations_ns:
        return
    shortest_ns = min(context.contacts.durations_ns)
    allowed_ns = _MAX_TOLERANCE_SHARE * shortest_ns
    if context.tolerance_ns > allowed_ns:
        text = (
            f"The tolerance of {context.rig.tolerance_ms:g} ms is too loose for the shortest "
            f"event, which lasts {duration(shortest_ns)} and allows at most "
            f"{at_most(allowed_ns / MILLISECOND)} ms."
        )
        yield Finding("warning", "tolerance_loose", None, text)


def _unconfirmed_findings(
    events: list[Event], severity: Severity, context: CheckContext
) -> Iterator[Finding]:
    """Yield one finding for each episode that has some of the unconfirmed events."""
    for episode in context.episodes:
        own = [event for event in events if episode.start_ns <= event.time_ns <= episode.end_ns]
        if not own:
            continue
        text = (
            f"No force or touch channel changes within {duration(EVENT_REACH_NS)} of "
            f"{counted(len(own), 'event')}; the first is the {own[0].kind} at "
            f"{duration(own[0].time_ns - episode.start_ns)}."
        )
        finding = episode_finding(severity, "event_unconfirmed", None, text, episode)
        yield with_spans(finding, [(event.time_ns, event.time_ns) for event in own])
