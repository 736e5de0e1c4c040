"""What a recording holds, channel by channel."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError
from contact_rig.incidents import Incident
from contact_rig.messages.picture import LOST_COLOUR_WARNING, Picture
from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.discards import with_discards
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.channel_gaps import ChannelGaps
from contact_rig_sync.validity.coverage import (
    WHOLE_MESSAGE,
    Gap,
    channel_gaps,
    coarsest_timeline,
    describe_precision,
)
from contact_rig_sync.validity.rates import measure_rate
from contact_rig_sync.validity.unusable import SampleJudge, UnusableReason

# What the messages do that have a reason to be unusable. Damaged ones have a count of their own.
_FAULTS = {
    UnusableReason.NAN: "lack a value, or hold NaN",
    UnusableReason.SATURATED: "are saturated",
    UnusableReason.IMPLAUSIBLE: "hold an impossible value",
    UnusableReason.LOST: "stand for a lost marker",
    UnusableReason.ZEROS: "have dropped to exact zeros",
    UnusableReason.JUMP: "jump further than anything can move",
}


@dataclass(frozen=True)
class ChannelSummary:
    """One channel's measured figures. ``notes`` say in words what the counts of faults say.

    Attributes:
        precision_ns: How far off a stamp may be, where they come in bursts or are often late.
        unusable: The samples that no frame may rest on, such as NaN, damaged or saturated ones.
    """

    kind: str
    topic: str
    messages: int
    rate_hz: float | None
    declared_rate_hz: float | None
    jitter_ns: float | None
    precision_ns: int | None
    gaps: int
    gap_spans: tuple[Gap, ...]
    backwards: int
    unstamped: int
    malformed: int
    unusable: int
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


class _Verdicts:
    """Asks about one channel's gaps and unusable samples, as live frames do."""

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self.gaps = ChannelGaps(channel, rig)
        self.reasons: Counter[int] = Counter()
        self._judge = SampleJudge(channel)

    def push(self, samples: Samples) -> None:
        self.gaps.push(samples)
        reasons = self._judge.judge(samples)
        self.reasons.update(reasons[reasons != 0].tolist())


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
    labels = read_labels(recording)
    story = with_discards(labels.marked_episodes, labels.decisions), recording.incidents()
    return Summary(reader.count, start_ns, end_ns, reader.truncated, channels, topics, *story)


def _measure(recording: Recording, names: list[str]) -> dict[str, ChannelSummary]:
    times: dict[str, list[Times]] = {name: [np.empty(0, np.int64)] for name in names}
    spans: dict[str, tuple[int, int]] = {}
    unseen = {name: set(recording.rig.channels[name].joints or ()) for name in names}
    grey: set[str] = set()
    verdicts = {name: _Verdicts(recording.rig.channels[name], recording.rig) for name in names}
    for name, samples in recording.blocks(names):
        if any(isinstance(p, Picture) and p.lost_colour() for p in samples.payloads[:1]):
            grey.add(name)
        times[name].append(samples.time_ns)
        verdicts[name].push(samples)
        first_ns = spans[name][0] if name in spans else int(samples.receive_ns[0])
        spans[name] = first_ns, int(samples.receive_ns[-1])
        if unseen[name]:
            known = compress(samples.columns, np.isfinite(samples.values).sum(axis=0))
            unseen[name] -= {column.partition(".")[2] for column in known}
    channels = {n: _channel(recording, n, np.concatenate(times[n]), verdicts[n]) for n in names}
    streams = {n: span for n, span in spans.items() if not recording.rig.channels[n].may_pause}
    for name, channel in channels.items():
        notes = [f"the joint '{joint}' never has a value." for joint in sorted(unseen[name])]
        notes += _absences(channel, streams[name], streams.values()) if name in streams else ()
        notes += [f"its {LOST_COLOUR_WARNING}"] if name in grey else ()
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
        verdicts = _Verdicts(recording.rig.channels[name], recording.rig)
        verdicts.gaps.push(Samples.at(received, []))
        summary = _channel(recording, name, received, verdicts)
        return replace(summary, notes=(f"not decoded. {error}",))


def _channel(
    recording: Recording, name: str, time_ns: Times, verdicts: _Verdicts
) -> ChannelSummary:
    channel = recording.rig.channels[name]
    coverages = verdicts.gaps.finish()
    gaps = channel_gaps(channel, coverages)
    coarsest = coarsest_timeline(channel, coverages)
    rate = measure_rate(
        time_ns, coverages[WHOLE_MESSAGE].gaps if WHOLE_MESSAGE in coverages else None
    )
    unstamped, malformed = recording.timeline.unstamped[name], recording.malformed[name]
    counts = {
        "have no stamp, so their receive time is used": unstamped,
        "are not covered by the recorded clock mapping": recording.timeline.unmapped[name],
        "are damaged": malformed,
        "are stamped earlier than the one before": rate.backwards,
        "repeat the stamp before": 0 if coarsest else rate.repeated,
    }
    for reason, fault in _FAULTS.items():
        counts[fault] = sum(count for flags, count in verdicts.reasons.items() if flags & reason)
    notes = [f"{count} messages {fault}." for fault, count in counts.items() if count]
    if coarsest:
        notes.append(f"its {describe_precision(coarsest)}")
    return ChannelSummary(
        kind=channel.kind,
        topic=channel.topic,
        messages=len(time_ns),
        rate_hz=rate.rate_hz,
        declared_rate_hz=channel.rate_hz,
        jitter_ns=rate.jitter_ns,
        precision_ns=coarsest.precision_ns if coarsest else None,
        gaps=len(gaps),
        gap_spans=gaps,
        backwards=rate.backwards,
        unstamped=unstamped,
        malformed=malformed,
        unusable=verdicts.reasons.total(),
        notes=tuple(notes if len(time_ns) else ["there are no messages."]),
    )
