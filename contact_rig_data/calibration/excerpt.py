"""Read short stretches of a bag, at a cost that does not grow with the bag's length.

A snapshot needs only a few seconds from each end of a session, which may be hours long. Every span
here is a pair of receive times in nanoseconds, as the bag counts them, because that is what a bag
is indexed by. The samples and contacts that come back are on the rig's clock.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.events import Event, latest_versions
from contact_rig.messages.message import Message
from contact_rig.samples import Samples, concatenate
from contact_rig.spans import Spans
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.stretches import Span
from contact_rig_data.labels.contact import contacts_of
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.recording import Recording
from contact_rig_sync.clocks.timeline import RigTimeline

_EVENT_TOPICS = (topics.EVENTS.name, topics.EVENT_UPDATES.name)

# How much of a bag's end is read first in the search for a last message. It affects only the speed.
_FIRST_TAIL_NS = SECOND // 4
# Recorded events are first read from this long before a span, since a contact may have begun
# earlier. The search goes further back if it finds none. Chosen by judgement.
_EVENTS_BEFORE_NS = 30 * SECOND
# They are read until this long after it, since an event is published later than it happens. Chosen
# by judgement.
_EVENTS_AFTER_NS = 2 * SECOND


def sensor_span(recording: Recording) -> Span | None:
    """Return the first and the last receive time of the channels; None if they have no message."""
    topic_names = {channel.topic for channel in recording.rig.channels.values()}
    first = first_message(recording.reader, topic_names)
    last = last_message(recording.reader, topic_names)
    if first is None or last is None:
        return None
    return first.time_ns, last.time_ns


def first_message(reader: Reader, topic_names: Collection[str]) -> Message | None:
    """Return the first message on any of the topics; None if there is none."""
    return next(reader.messages(topic_names), None)


def last_message(reader: Reader, topic_names: Collection[str]) -> Message | None:
    """Return the last message on any of the topics; None if there is none."""
    if reader.span is None:
        return None
    for span in _spans_backwards(reader, reader.span[1], _FIRST_TAIL_NS):
        if messages := list(reader.messages(topic_names, span)):
            return messages[-1]
    return None


def _spans_backwards(reader: Reader, end_ns: int, length_ns: int) -> Iterator[Span]:
    """Yield adjoining spans from ``end_ns`` back to the bag's start, each twice the last's size."""
    while reader.span and end_ns >= reader.span[0]:
        start_ns = end_ns - length_ns
        yield start_ns, end_ns
        end_ns = start_ns - 1
        length_ns *= 2


def read_excerpt(recording: Recording, names: Collection[str], span: Span) -> dict[str, Samples]:
    """Read some channels over a short span.

    Cameras and depth come without their pictures, which would take gigabytes. Device clocks are
    fitted on the span alone, since their recorded mapping is spread all over the bag.

    Args:
        recording: The session or bag.
        names: The channels.
        span: The receive times to read.

    Returns:
        Each channel's samples. A channel that has none, or that cannot be decoded, is left out.
    """
    channels = {name: recording.rig.channels[name] for name in names}
    blocks: dict[str, list[Samples]] = {name: [] for name in channels}

    def leave_out(name: str, _: ChannelError) -> None:
        del blocks[name]

    for name, block in recording.decoder.blocks(channels, span, on_error=leave_out):
        spec = channels[name].spec
        if spec.is_image and not spec.is_touch:
            block = replace(block, payloads=())
        blocks[name].append(block)

    timeline = RigTimeline(recording.rig, recording.receive_clock, fit=channels.keys())
    return {
        name: timeline.place(name, concatenate(own_blocks), final=True)
        for name, own_blocks in blocks.items()
        if own_blocks
    }


def with_command_in_force(recording: Recording, name: str, sent: Samples, span: Span) -> Samples:
    """Put the command that was in force when a span began in front of those sent within it.

    Args:
        recording: The session or bag.
        name: A command channel.
        sent: That channel's excerpt of the span, which may be empty.
        span: The receive times of the excerpt.
    """
    try:
        earlier = recording.command_before(name, recording.receive_clock.now(span[0]))
    except ChannelError:
        return sent
    # The two reads may have met the joints in different orders.
    columns = tuple(dict.fromkeys(earlier.columns + sent.columns))
    values = np.full((len(sent), len(columns)), np.nan)
    values[:, [columns.index(column) for column in sent.columns]] = sent.values
    return concatenate([earlier, replace(sent, values=values, columns=columns)])


class ContactFinder:
    """Tells when a hand of the rig was in contact, so that no contact is taken for a sensor's zero.

    If the session recorded its events, only those near the time in question are read. Otherwise the
    events of the whole recording are proposed afresh, once.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._proposed_contacts: Spans | None = None
        has_events = recording.has_own_rig and topics.EVENTS.name in recording.reader.topics
        if not has_events:
            self._proposed_contacts = contacts_of(recording.rig, find_proposals(recording)).spans

    def near(self, span: Span) -> Spans:
        """Return (N, 2) stretches of contact on the rig's clock.

        They are right within ``span``, a pair of receive times, and may be wrong outside it.
        """
        if self._proposed_contacts is not None:
            return self._proposed_contacts
        rig = self._recording.rig
        reader = self._recording.reader
        events: list[Event] = []
        length_ns = span[1] - span[0] + _EVENTS_BEFORE_NS
        for part in _spans_backwards(reader, span[1] + _EVENTS_AFTER_NS, length_ns):
            events = self._recorded_events(part) + events
            state_is_known = any(event.kind in ("onset", "release") for event in events)
            if state_is_known and reader.span and part[0] > reader.span[0]:
                # What came before is unread, so a first release ends a contact of any length.
                rig = replace(rig, events=replace(rig.events, initial_state="contact"))
                break
        return contacts_of(rig, latest_versions(events)).spans

    def _recorded_events(self, span: Span) -> list[Event]:
        reader = self._recording.reader
        return [
            Event.from_message(reader.topics[message.topic].schema.decode(message.data))
            for message in reader.messages(_EVENT_TOPICS, span)
        ]
