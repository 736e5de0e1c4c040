"""What a recording holds, channel by channel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError
from contact_rig.journal import Incident
from contact_rig.samples import Times
from contact_rig_data.recording import Recording
from contact_rig_sync.rates import Gap, measure_rate


@dataclass(frozen=True)
class ChannelSummary:
    """One channel's measured figures. ``notes`` say in words what the counts of faults say."""

    kind: str
    topic: str
    messages: int
    rate_hz: float | None
    declared_rate_hz: float | None
    jitter_ns: float | None
    gaps: int
    gap_spans: tuple[Gap, ...]
    backwards: int
    unstamped: int
    malformed: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Summary:
    """A recording's totals. ``start_ns`` and ``end_ns`` are receive times, as the bag has them."""

    messages: int
    start_ns: int | None
    end_ns: int | None
    truncated: bool
    channels: dict[str, ChannelSummary]
    topics: dict[str, dict[str, Any]]
    episodes: list[Episode]
    incidents: list[Incident]


def summarise(recording: Recording, strict: bool = True) -> Summary:
    """Measure every channel. Unless ``strict``, one that cannot be decoded only gets a note."""
    reader, names = recording.reader, list(recording.rig.channels)
    try:
        channels = _measure(recording, names)
    except ChannelError:
        if strict:
            raise
        channels = {name: _measure_or_note(recording, name) for name in names}
    topics = {
        name: {"type": info.schema.msgtype, "messages": info.count}
        for name, info in sorted(reader.topics.items())
    }
    start_ns, end_ns = reader.span or (None, None)
    story = recording.episodes(), recording.incidents()
    return Summary(reader.count, start_ns, end_ns, reader.truncated, channels, topics, *story)


def _measure(recording: Recording, names: list[str]) -> dict[str, ChannelSummary]:
    times: dict[str, list[Times]] = {name: [np.empty(0, np.int64)] for name in names}
    for name, samples in recording.blocks(names):
        times[name].append(samples.time_ns)
    return {name: _channel(recording, name, np.concatenate(times[name])) for name in names}


def _measure_or_note(recording: Recording, name: str) -> ChannelSummary:
    try:
        return _measure(recording, [name])[name]
    except ChannelError as error:
        messages = recording.reader.messages([recording.rig.channels[name].topic])
        received = np.array([message.time_ns for message in messages], np.int64)
        return replace(_channel(recording, name, received), notes=(f"not decoded. {error}",))


def _channel(recording: Recording, name: str, time_ns: Times) -> ChannelSummary:
    channel, rate = recording.rig.channels[name], measure_rate(time_ns)
    unstamped, malformed = recording.timeline.unstamped[name], recording.malformed[name]
    counts = {
        "have no stamp, so their receive time is used": unstamped,
        "are not covered by the recorded clock mapping": recording.timeline.unmapped[name],
        "are damaged": malformed,
        "are stamped earlier than the one before": rate.backwards,
    }
    notes = [f"{count} messages {fault}." for fault, count in counts.items() if count]
    return ChannelSummary(
        kind=channel.kind,
        topic=channel.topic,
        messages=len(time_ns),
        rate_hz=rate.rate_hz,
        declared_rate_hz=channel.rate_hz,
        jitter_ns=rate.jitter_ns,
        gaps=len(rate.gaps),
        gap_spans=rate.gaps,
        backwards=rate.backwards,
        unstamped=unstamped,
        malformed=malformed,
        notes=tuple(notes if len(time_ns) else ["there are no messages."]),
    )
