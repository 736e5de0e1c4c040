"""The gaps of a channel: of its messages, and of each joint that has a timeline of its own.

``gaps.py`` says which intervals are gaps. This adds what depends on the kind of channel: how far
into a gap a sample still stands for it.
"""

from collections import deque
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Mask, Samples, Times
from contact_rig.units import MILLISECOND, SECOND, from_ms
from contact_rig_sync.validity.gaps import GapFinder, LongInterval
from contact_rig_sync.validity.rhythm import Rhythm

WHOLE = ""
"""In place of a column's name: the channel's messages, whatever they hold."""

_FOREVER_NS = 2**62
# Late stamps set a timeline's precision once their intervals take up this share of its time.
_OFTEN_LATE = 0.05


@dataclass(frozen=True, order=True, slots=True)
class Gap:
    """The times of the samples on either side of a hole, and about how many are missing."""

    start_ns: int
    end_ns: int
    missing: int


@dataclass(frozen=True, eq=False)
class Coverage:
    """When one timeline of a whole recording has a value. Spans are (N, 2) starts and ends.

    Attributes:
        gaps: In order of arrival.
        late: The spans of the long intervals that were made up for.
        uncovered: The times that no sample stands for, also before the first and after the last.
            The spans are in order and apart, and do not include their ends.
        bridged_ns: No longer interval lies outside the gaps.
        rhythm: The usual one at the end.
        precision_ns: How far from its true time a stamp may usually be, if they come in bursts or
            are often late; otherwise None.
    """

    gaps: tuple[Gap, ...]
    late: Times
    uncovered: Times
    bridged_ns: int
    rhythm: Rhythm
    precision_ns: int | None


class ColumnTimeline:
    """The samples of some columns, which have their values in the same messages.

    Attributes:
        intervals: Its long intervals in order of arrival, until a live reader takes them out.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self._spec = channel.spec
        self._wait_ns = from_ms(rig.sync.max_wait_ms)
        self._tolerance_ns = from_ms(rig.tolerance_ms)
        self.finder = GapFinder(channel.rate_hz)
        self.intervals: deque[LongInterval] = deque()
        self._span_ns = (_FOREVER_NS, -_FOREVER_NS)
        self._last_extra = 0

    def push(self, time_ns: Times, receive_ns: Times, extras: Times | None) -> None:
        """Add a block that is not empty.

        ``extras`` has, for each block of sound, how long it lasts. For each sample of a joint it
        has how often the topic has turned from one publisher to another.
        """
        first_row = self.finder.count
        for interval in self.finder.push(time_ns, receive_ns):
            row = interval.row - first_row
            before = int(extras[row - 1]) if extras is not None and row else self._last_extra
            own = 0 if extras is None else int(extras[row])
            interval.stands_ns, interval.leads_ns = self.standing(interval.rhythm, before, own)
            length_ns = interval.end_ns - interval.start_ns
            if self._spec.is_sound and length_ns - before <= self._tolerance_ns:
                interval.stands_ns = length_ns
            self.intervals.append(interval)
        if extras is not None:
            self._last_extra = int(extras[-1])
        first_ns = min(self._span_ns[0], int(np.minimum.reduce(time_ns)))
        self._span_ns = (first_ns, max(self._span_ns[1], int(np.maximum.reduce(time_ns))))

    def standing(self, rhythm: Rhythm, before: int, after: int) -> tuple[int, int]:
        """How far into a gap the samples before and after it stand, given their ``extras``."""
        if self._spec.is_sound:
            return before, 0
        takes_turns = after > before
        if self._spec.is_command or takes_turns or rhythm.spacing_ns > self._wait_ns:
            return rhythm.limit_ns, 0
        if self._spec.is_image:
            return rhythm.limit_ns // 2, rhythm.limit_ns // 2
        return 0, 0

    def coverage(self, turns: int) -> Coverage:
        """The result after the last block. ``turns`` is the topic's count of them in all."""
        finder = self.finder
        finder.finish()
        first_ns, last_ns = self._span_ns
        holes = finder.without_excursions([each for each in self.intervals if each.is_gap])
        rhythms = [rhythm for _, rhythm in finder.changes]
        late = [(each.start_ns, each.end_ns) for each in self.intervals if not each.missing]
        lengths = [each.end_ns - each.start_ns for each in self.intervals if not each.is_gap]

        _, leads_ns = self.standing(finder.rhythm, 0, 0)
        stands_ns, _ = self.standing(finder.rhythm, self._last_extra, turns)
        uncovered = [(-_FOREVER_NS, first_ns - leads_ns), (last_ns + stands_ns + 1, _FOREVER_NS)]
        uncovered += [(h.start_ns + h.stands_ns + 1, h.end_ns - h.leads_ns) for h in holes]
        sounding = [hole.stands_ns if self._spec.is_sound else 0 for hole in holes]
        return Coverage(
            gaps=tuple(
                Gap(hole.start_ns + sounding_ns, hole.end_ns, hole.missing)
                for hole, sounding_ns in zip(holes, sounding, strict=True)
            ),
            late=np.array(late, np.int64).reshape(-1, 2),
            uncovered=in_order_and_apart(np.array(uncovered, np.int64)),
            bridged_ns=max([*lengths, *(rhythm.limit_ns for rhythm in rhythms)]),
            rhythm=finder.rhythm,
            precision_ns=self._precision_ns([end - start for start, end in late]),
        )

    def _precision_ns(self, late_ns: list[int]) -> int | None:
        if self._spec.is_sound:
            return None
        if self.finder.rhythm.burst_size > 1:
            return self.finder.rhythm.spacing_ns
        first_ns, last_ns = self._span_ns
        is_often = len(late_ns) > 2 and sum(late_ns) > _OFTEN_LATE * (last_ns - first_ns)
        return int(np.median(late_ns)) if is_often else None


class ChannelGaps:
    """Takes a channel's blocks in order of arrival, with sound not yet expanded.

    A command that may pause has no gaps, and no timeline here.

    Attributes:
        timelines: Each with its columns. The first one's include ``WHOLE``.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self._channel = channel
        self._rig = rig
        self.timelines = [(ColumnTimeline(channel, rig), [WHOLE])]
        self._columns: tuple[str, ...] = ()
        self._last_known: Mask = np.zeros((0, 0), bool)
        self._turns = 0
        # When the topic first turned to another publisher's joints.
        self._shared_ns = _FOREVER_NS

    def push(self, samples: Samples) -> None:
        """Add the next block."""
        spec = self._channel.spec
        if not len(samples) or self._channel.may_pause:
            return
        if spec.per_joint:
            self._push_joints(samples)
        elif spec.is_sound and samples.payloads:
            self._push_sound(samples)
        else:
            self.timelines[0][0].push(samples.time_ns, samples.receive_ns, None)

    def finish(self) -> dict[str, Coverage]:
        """By column, and for ``WHOLE``. A column that is not there has no timeline of its own."""
        found: dict[str, Coverage] = {}
        for timeline, columns in self.timelines:
            if timeline.finder.count:
                found |= dict.fromkeys(columns, timeline.coverage(self._turns))
        return found

    def take_gaps(self) -> tuple[Gap, ...]:
        """In place of ``finish``, for a live stream: the gaps settled since the last call."""
        needed = set(self._channel.spec.needed_columns(self._columns) or [WHOLE])
        gaps = []
        for timeline, columns in self.timelines:
            timeline.finder.rhythm_by(_FOREVER_NS)
            while timeline.intervals and timeline.intervals[0].settled_ns is not None:
                interval = timeline.intervals.popleft()
                if interval.is_gap and needed.intersection(columns):
                    gaps.append(Gap(interval.start_ns, interval.end_ns, interval.missing))
        return _joined(gaps)

    def _push_sound(self, samples: Samples) -> None:
        """A block lasts until its last PCM frame. A damaged one has none."""
        sounds = samples.payloads
        lasting_ns = np.array([(len(s.values) - 1) * SECOND // s.sample_rate for s in sounds])
        whole = lasting_ns >= 0
        if whole.any():
            timeline, _ = self.timelines[0]
            timeline.push(samples.time_ns[whole], samples.receive_ns[whole], lasting_ns[whole])

    def _push_joints(self, samples: Samples) -> None:
        if added := list(samples.columns[len(self._columns) :]):
            if self.timelines[0][0].finder.count:
                self.timelines.append((ColumnTimeline(self._channel, self._rig), added))
            else:
                self.timelines[0][1].extend(added)
            self._columns = samples.columns
        known = np.isfinite(samples.values)
        if len(self.timelines) == 1 and not self._turns and known.size and known.all():
            self._last_known = known[-1:]  # The usual case, at less cost: all joints come together.
            no_turns = np.zeros(len(samples), np.int64)
            self.timelines[0][0].push(samples.time_ns, samples.receive_ns, no_turns)
            return
        turns = self._count_turns(known, samples.receive_ns)
        masks = dict(zip(samples.columns, known.T, strict=True))
        masks[WHOLE] = np.ones(len(samples), bool)
        self.timelines = [part for each in self.timelines for part in _divided(*each, masks)]
        for timeline, columns in self.timelines:
            rows = masks[columns[0]]
            if rows.any():
                timeline.push(samples.time_ns[rows], samples.receive_ns[rows], turns[rows])

    def _count_turns(self, known: Mask, receive_ns: Times) -> Times:
        """For each message, how many so far had no joint in common with the one before."""
        rows = np.flatnonzero(known.any(axis=1))
        last = np.zeros((len(self._last_known), known.shape[1]), bool)
        last[:, : self._last_known.shape[1]] = self._last_known
        chain = np.concatenate([last, known[rows]])
        self._last_known = chain[-1:]
        is_turn = np.zeros(len(known), bool)
        is_turn[rows[1 - len(last) :]] = ~(chain[1:] & chain[:-1]).any(axis=1)
        if not self._turns and is_turn.any():
            self._shared_ns = int(receive_ns[is_turn.argmax()])
        turns = self._turns + is_turn.cumsum()
        self._turns = int(turns[-1])
        return np.asarray(turns)


def _divided(
    timeline: ColumnTimeline, columns: list[str], masks: dict[str, Mask]
) -> list[tuple[ColumnTimeline, list[str]]]:
    """Columns that now come in different messages each go on with a copy of their common past."""
    groups: dict[bytes, list[str]] = {}
    for column in columns:
        groups.setdefault(masks[column].tobytes(), []).append(column)
    first, *others = groups.values()
    return [(timeline, first), *((deepcopy(timeline), group) for group in others)]


def telling_timelines(channel: Channel, coverages: Mapping[str, Coverage]) -> list[Coverage]:
    """Those of ``ChannelGaps.finish()`` in whose gaps the channel is not valid, each once."""
    columns = channel.spec.needed_columns(tuple(name for name in coverages if name != WHOLE))
    return list(dict.fromkeys(coverages[name] for name in columns or coverages))


def channel_gaps(channel: Channel, coverages: Mapping[str, Coverage]) -> tuple[Gap, ...]:
    """A channel's gaps in order of time. Those of its joints that overlap are one."""
    return _joined([gap for each in telling_timelines(channel, coverages) for gap in each.gaps])


def coarsest_timeline(channel: Channel, coverages: Mapping[str, Coverage]) -> Coverage | None:
    """Of a channel's timelines whose stamps are imprecise, the one where they are most so."""
    imprecise = [each for each in telling_timelines(channel, coverages) if each.precision_ns]
    return max(imprecise, key=lambda each: each.precision_ns or 0, default=None)


def describe_precision(coverage: Coverage) -> str:
    """A sentence on a timeline that has a ``precision_ns``, to follow the word "its"."""
    rhythm = coverage.rhythm
    precision_ms = (coverage.precision_ns or 0) / MILLISECOND
    known = f"so a sample's time is known only to {precision_ms:.1f} ms."
    if rhythm.burst_size == 1:
        return f"stamps are often late and then catch up, {known}"
    return f"stamps come in bursts of about {rhythm.burst_size}, {known}"


def _joined(overlapping: list[Gap]) -> tuple[Gap, ...]:
    gaps: list[Gap] = []
    for gap in sorted(overlapping):
        if gaps and gap.start_ns < gaps[-1].end_ns:
            last = gaps.pop()
            end_ns = max(last.end_ns, gap.end_ns)
            gaps.append(Gap(last.start_ns, end_ns, max(last.missing, gap.missing)))
        else:
            gaps.append(gap)
    return tuple(gaps)


def in_order_and_apart(spans: Times) -> Times:
    """(N, 2) spans that cover the same times as ``spans``, and neither overlap nor are empty."""
    spans = spans[spans[:, 0] < spans[:, 1]]
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    apart = spans[1:, 0] > reach[:-1]
    return np.column_stack([spans[np.r_[True, apart], 0], reach[np.r_[apart, True]]])
