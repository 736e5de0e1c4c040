"""Short stretches of a bag, read at a cost that does not grow with its length."""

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
_EVENTS_BEFORE_NS = 30 * SECOND
_EVENTS_AFTER_NS = 2 * SECOND


def sensor_span(recording: Recording) -> Span | None:
    """The first and the last receive time of the channels; None if they have no message."""
    names = {channel.topic for channel in recording.rig.channels.values()}
    first, last = first_message(recording.reader, names), last_message(recording.reader, names)
    return (first.time_ns, last.time_ns) if first and last else None


def first_message(reader: Reader, names: Collection[str]) -> Message | None:
    """The first message on any of the topics."""
    return next(reader.messages(names), None)


def last_message(reader: Reader, names: Collection[str]) -> Message | None:
    """The last message on any of the topics."""
    for span in _back_from(reader, reader.span[1] if reader.span else 0, SECOND // 4):
        if found := list(reader.messages(names, span)):
            return found[-1]
    return None


def _back_from(reader: Reader, end_ns: int, length_ns: int) -> Iterator[Span]:
    """Ever longer spans, each before the last, until the start of the bag."""
    while reader.span and end_ns >= reader.span[0]:
        yield end_ns - length_ns, end_ns
        end_ns, length_ns = end_ns - length_ns - 1, 2 * length_ns


def excerpt(recording: Recording, names: Collection[str], span: Span) -> dict[str, Samples]:
    """The channels that have readable samples in a span of receive times.

    Cameras and depth come without their pictures, which would take gigabytes.
    Device clocks are fitted on the span alone, since their recorded mapping is all over the bag.
    """
    channels = {name: recording.rig.channels[name] for name in names}
    parts: dict[str, list[Samples]] = {name: [] for name in channels}

    def leave_out(name: str, _: ChannelError) -> None:
        del parts[name]

    for name, raw in recording.decoder.blocks(channels, span, on_error=leave_out):
        spec = channels[name].spec
        is_bulky = spec.is_image and not spec.is_touch
        parts[name].append(replace(raw, payloads=()) if is_bulky else raw)
    timeline = RigTimeline(recording.rig, recording.receive_clock, fit=channels.keys())
    return {n: timeline.place(n, concatenate(raw), final=True) for n, raw in parts.items() if raw}


def with_command_in_force(recording: Recording, name: str, sent: Samples, span: Span) -> Samples:
    """A command's ``excerpt`` of a span, after what was in force when the span began."""
    try:
        earlier = recording.command_before(name, recording.receive_clock.now(span[0]))
    except ChannelError:
        return sent
    # Two reads may meet the joints in different orders.
    columns = tuple(dict.fromkeys(earlier.columns + sent.columns))
    values = np.full((len(sent), len(columns)), np.nan)
    values[:, [columns.index(column) for column in sent.columns]] = sent.values
    return concatenate([earlier, replace(sent, values=values, columns=columns)])


class ContactFinder:
    """When a hand was in contact: from the events recorded nearby, or else proposed afresh."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        recorded = recording.has_own_rig and topics.EVENTS.name in recording.reader.topics
        self._proposed = (
            None if recorded else contacts_of(recording.rig, find_proposals(recording)).spans
        )

    def near(self, span: Span) -> Spans:
        """Stretches of contact on the rig's clock, which hold within a span of receive times."""
        if self._proposed is not None:
            return self._proposed
        rig, reader = self._recording.rig, self._recording.reader
        events: list[Event] = []
        length_ns = span[1] - span[0] + _EVENTS_BEFORE_NS
        for part in _back_from(reader, span[1] + _EVENTS_AFTER_NS, length_ns):
            events = self._events(part) + events
            edges = [event for event in events if event.kind in ("onset", "release")]
            if edges and reader.span and part[0] > reader.span[0]:
                # What came before is unread, so a first release ends a contact of any length.
                rig = replace(rig, events=replace(rig.events, initial_state="contact"))
                break
        return contacts_of(rig, latest_versions(events)).spans

    def _events(self, span: Span) -> list[Event]:
        reader = self._recording.reader
        messages = reader.messages(_EVENT_TOPICS, span)
        return [Event.from_message(reader.topics[m.topic].schema.decode(m.data)) for m in messages]
