"""Counts what a recording holds, channel by channel, for ``contact-rig inspect``.

It gives no verdict, and is much quicker than a check. It finds gaps and unusable samples by the
same rules as live frames and ``check``.
"""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.errors import ChannelError
from contact_rig.incidents import Incident
from contact_rig.messages.picture import LOST_COLOUR_WARNING, Picture
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.episode_edits import with_discards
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

# For each reason to be unusable, the end of the sentence "3 messages ...". Damaged messages have a
# count of their own.
_REASON_TEXTS = {
    UnusableReason.NAN: "lack a value, or hold NaN",
    UnusableReason.SATURATED: "are saturated",
    UnusableReason.IMPLAUSIBLE: "hold an impossible value",
    UnusableReason.LOST: "stand for a lost marker",
    UnusableReason.ZEROS: "have dropped to exact zeros",
    UnusableReason.JUMP: "jump further than anything can move",
}

# Channels never start or end together. One gets a note if it is further off than this,
_RAGGED_S = 1.0
# and than this many of its periods. Both were chosen by judgement.
_RAGGED_PERIODS = 3


@dataclass(frozen=True)
class ChannelSummary:
    """One channel's figures. The fields are the keys of a channel in ``inspect --json``.

    Attributes:
        kind: Its kind.
        topic: Its topic.
        messages: How many samples it has.
        rate_hz: Its measured rate, or None if it has too few samples.
        declared_rate_hz: The rate that the rig file gives, if any.
        jitter_ns: How much the time between samples varies.
        precision_ns: How far off a stamp may be, if stamps come in bursts or are often late.
        gaps: How many gaps it has.
        gap_spans: Those gaps.
        backwards: How many samples are stamped earlier than the one before.
        unstamped: How many have no stamp.
        malformed: How many messages are damaged.
        unusable: How many samples no frame may rest on, such as NaN, damaged or saturated ones.
        notes: Its faults in words. Each may follow the channel's name and a colon.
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
class RecordingSummary:
    """A recording's totals. The fields are the keys of ``inspect --json``.

    Attributes:
        messages: How many messages the bag has, on all topics.
        start_ns: Its first receive time, or None if it is empty.
        end_ns: Its last receive time.
        truncated: Whether it was cut short.
        channels: The figures of each channel of the rig.
        topics: The ``type`` and the number of ``messages`` of each topic in the bag.
        episodes: The episodes as they were marked, with any later discards.
        incidents: What went wrong while it was recorded.
    """

    messages: int
    start_ns: int | None
    end_ns: int | None
    truncated: bool
    channels: dict[str, ChannelSummary]
    topics: dict[str, dict[str, Any]]
    episodes: list[Episode]
    incidents: list[Incident]


def summarise(recording: Recording, strict: bool = True) -> RecordingSummary:
    """Read a recording once, and return its totals and the figures of every channel.

    Args:
        recording: The recording.
        strict: If false, a channel that cannot be decoded only gets a note.

    Raises:
        ChannelError: A channel cannot be decoded, and ``strict`` is true.
    """
    names = list(recording.rig.channels)
    try:
        channels = _summarise_channels(recording, names)
    except ChannelError:
        if strict:
            raise
        channels = {name: _summarise_or_note(recording, name) for name in names}
    reader = recording.reader
    topics = {
        name: {"type": info.schema.msgtype, "messages": info.count}
        for name, info in sorted(reader.topics.items())
    }
    start_ns, end_ns = reader.span or (None, None)
    labels = read_labels(recording)
    return RecordingSummary(
        messages=reader.count,
        start_ns=start_ns,
        end_ns=end_ns,
        truncated=reader.truncated,
        channels=channels,
        topics=topics,
        episodes=with_discards(labels.marked_episodes, labels.decisions),
        incidents=recording.incidents(),
    )


class _ChannelInspector:
    """Takes one channel's blocks in order, and counts its faults.

    Attributes:
        received_ns: The first and the last receive time so far, or None before any sample.
        unseen_joints: The joints that the rig file lists, and that have had no value yet.
        lost_colour: Whether its publisher compressed colour images to grey.
    """

    def __init__(self, recording: Recording, name: str) -> None:
        self._recording = recording
        self._name = name
        self._channel = recording.rig.channels[name]
        self._gaps = ChannelGaps(self._channel, recording.rig)
        self._judge = SampleJudge(self._channel)
        self._times: list[Times] = [np.empty(0, np.int64)]
        # How many unusable samples have each combination of ``UnusableReason`` bits.
        self._reason_counts: Counter[int] = Counter()
        self.received_ns: tuple[int, int] | None = None
        self.unseen_joints = set(self._channel.joints or ())
        self.lost_colour = False

    def push(self, samples: Samples) -> None:
        """Take the next block, which is not empty."""
        if any(isinstance(each, Picture) and each.lost_colour() for each in samples.payloads[:1]):
            self.lost_colour = True
        self.push_times(samples)
        reasons = self._judge.judge(samples)
        self._reason_counts.update(reasons[reasons != 0].tolist())
        first_ns = self.received_ns[0] if self.received_ns else int(samples.receive_ns[0])
        self.received_ns = (first_ns, int(samples.receive_ns[-1]))
        if self.unseen_joints:
            has_value = np.isfinite(samples.values).any(axis=0)
            for index in np.flatnonzero(has_value).tolist():
                self.unseen_joints.discard(samples.columns[index].partition(".")[2])

    def push_times(self, samples: Samples) -> None:
        """Take only the times of the next block."""
        self._times.append(samples.time_ns)
        self._gaps.push(samples)

    def finish(self) -> ChannelSummary:
        """Return the channel's figures, with a note for each sort of faulty message."""
        time_ns = np.concatenate(self._times)
        coverages = self._gaps.finish()
        gaps = channel_gaps(self._channel, coverages)
        coarsest = coarsest_timeline(self._channel, coverages)
        whole = coverages.get(WHOLE_MESSAGE)
        rate = measure_rate(time_ns, whole.gaps if whole else None)
        timeline = self._recording.timeline
        malformed = self._recording.malformed[self._name]
        counts = {
            "have no stamp, so their receive time is used": timeline.unstamped[self._name],
            "are not covered by the recorded clock mapping": timeline.unmapped[self._name],
            "are damaged": malformed,
            "are stamped earlier than the one before": rate.backwards,
            # Bursts repeat their stamps, and have a note of their own.
            "repeat the stamp before": 0 if coarsest else rate.repeated,
        }
        for reason, text in _REASON_TEXTS.items():
            counts[text] = sum(n for bits, n in self._reason_counts.items() if bits & reason)
        notes = [f"{count} messages {text}." for text, count in counts.items() if count]
        if coarsest:
            notes.append(f"its {describe_precision(coarsest)}")
        if not len(time_ns):
            notes = ["there are no messages."]
        return ChannelSummary(
            kind=self._channel.kind,
            topic=self._channel.topic,
            messages=len(time_ns),
            rate_hz=rate.rate_hz,
            declared_rate_hz=self._channel.rate_hz,
            jitter_ns=rate.jitter_ns,
            precision_ns=coarsest.precision_ns if coarsest else None,
            gaps=len(gaps),
            gap_spans=gaps,
            backwards=rate.backwards,
            unstamped=timeline.unstamped[self._name],
            malformed=malformed,
            unusable=self._reason_counts.total(),
            notes=tuple(notes),
        )


def _summarise_channels(recording: Recording, names: list[str]) -> dict[str, ChannelSummary]:
    """Read the named channels together, and return their figures."""
    inspectors = {name: _ChannelInspector(recording, name) for name in names}
    for name, samples in recording.blocks(names):
        inspectors[name].push(samples)
    # A command that may pause may also start late and end early.
    stream_spans = {
        name: inspector.received_ns
        for name, inspector in inspectors.items()
        if inspector.received_ns and not recording.rig.channels[name].may_pause
    }
    summaries = {}
    for name, inspector in inspectors.items():
        summary = inspector.finish()
        notes = list(summary.notes)
        for joint in sorted(inspector.unseen_joints):
            notes.append(f"the joint '{joint}' never has a value.")
        if name in stream_spans:
            notes += _notes_on_ends(name, summary.rate_hz, stream_spans)
        if inspector.lost_colour:
            notes.append(f"its {LOST_COLOUR_WARNING}")
        summaries[name] = replace(summary, notes=tuple(notes))
    return summaries


def _notes_on_ends(
    name: str, rate_hz: float | None, spans: dict[str, tuple[int, int]]
) -> list[str]:
    """Note a late start or an early end, which only the other channels' receive times show."""
    first_ns, last_ns = spans[name]
    late_s = (first_ns - min(start_ns for start_ns, _ in spans.values())) / SECOND
    early_s = (max(end_ns for _, end_ns in spans.values()) - last_ns) / SECOND
    limit_s = max(_RAGGED_S, _RAGGED_PERIODS / (rate_hz or math.inf))
    notes = []
    if late_s > limit_s:
        notes.append(f"it starts {late_s:.1f} s after the others.")
    if early_s > limit_s:
        notes.append(f"it ends {early_s:.1f} s before the others.")
    return notes


def _summarise_or_note(recording: Recording, name: str) -> ChannelSummary:
    """Return one channel's figures. If it cannot be decoded, they are of its receive times."""
    try:
        return _summarise_channels(recording, [name])[name]
    except ChannelError as error:
        topic = recording.rig.channels[name].topic
        parts = [stretch[topic][0] for stretch in recording.reader.stretches([topic])]
        receive_ns = np.concatenate([np.empty(0, np.int64), *parts])
        inspector = _ChannelInspector(recording, name)
        inspector.push_times(Samples.at(receive_ns, []))
        return replace(inspector.finish(), notes=(f"not decoded. {error}",))
