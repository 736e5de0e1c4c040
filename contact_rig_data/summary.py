"""What a recording holds, channel by channel."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError
from contact_rig.journal import Incident
from contact_rig.messages.picture import LOST_COLOUR, Picture
from contact_rig.samples import Times
from contact_rig.units import SECOND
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
    spans: dict[str, tuple[int, int]] = {}
    unseen = {name: set(recording.rig.channels[name].joints or ()) for name in names}
    grey: set[str] = set()
    for name, samples in recording.blocks(names):
        if any(isinstance(p, Picture) and p.lost_colour() for p in samples.payloads[:1]):
            grey.add(name)
        times[name].append(samples.time_ns)
        first_ns = spans[name][0] if name in spans else int(samples.receive_ns[0])
        spans[name] = first_ns, int(samples.receive_ns[-1])
        if unseen[name]:
            known = compress(samples.columns, np.isfinite(samples.values).sum(axis=0))
            unseen[name] -= {column.partition(".")[2] for column in known}
    channels = {name: _channel(recording, name, np.concatenate(times[name])) for name in names}
    streams = {n: span for n, span in spans.items() if not recording.rig.channels[n].may_pause}
    for name, channel in channels.items():
        notes = [f"the joint '{joint}' never has a value." for joint in sorted(unseen[name])]
        notes += _absences(channel, streams[name], streams.values()) if name in streams else ()
        notes += [f"its {LOST_COLOUR}"] if name in grey else ()
        channels[name] = replace(channel, notes=(*channel.notes, *notes))
    return channels


def _absences(
    channel: ChannelSummary, own: tuple[int, int], spans: Collection[tuple[int, int]]
) -> list[str]:
    """A late start or an early end, which no interval between its own samples shows."""
    late_s = (own[0] - min(start for start, _ in spans)) / SECOND
    early_s = (max(end for _, end in spans) - own[1]) / SECOND
    limit_s = max(1.0, 3 / (channel.rate_hz or math.inf))
    texts = (
        f"it starts {late_s:.1f} s after the others.",
        f"it ends {early_s:.1f} s before the others.",
    )
    return list(compress(texts, (late_s > limit_s, early_s > limit_s)))


def _measure_or_note(recording: Recording, name: str) -> ChannelSummary:
    try:
        return _measure(recording, [name])[name]
    except ChannelError as error:
        topic = recording.rig.channels[name].topic
        parts = [stretch[topic][0] for stretch in recording.reader.stretches([topic])]
        received = np.concatenate([np.empty(0, np.int64), *parts])
        return replace(_channel(recording, name, received), notes=(f"not decoded. {error}",))


def _channel(recording: Recording, name: str, time_ns: Times) -> ChannelSummary:
    channel, rate = recording.rig.channels[name], measure_rate(time_ns)
    unstamped, malformed = recording.timeline.unstamped[name], recording.malformed[name]
    gaps = () if channel.may_pause else rate.gaps
    counts = {
        "have no stamp, so their receive time is used": unstamped,
        "are not covered by the recorded clock mapping": recording.timeline.unmapped[name],
        "are damaged": malformed,
        "are stamped earlier than the one before": rate.backwards,
        "repeat the stamp before": rate.repeated,
    }
    notes = [f"{count} messages {fault}." for fault, count in counts.items() if count]
    return ChannelSummary(
        kind=channel.kind,
        topic=channel.topic,
        messages=len(time_ns),
        rate_hz=rate.rate_hz,
        declared_rate_hz=channel.rate_hz,
        jitter_ns=rate.jitter_ns,
        gaps=len(gaps),
        gap_spans=gaps,
        backwards=rate.backwards,
        unstamped=unstamped,
        malformed=malformed,
        notes=tuple(notes if len(time_ns) else ["there are no messages."]),
    )
