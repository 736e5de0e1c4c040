"""Follow the gaps of a channel: of its messages, and of each joint with a timeline of its own.

``gaps.py`` says which intervals of a timeline are gaps. This file adds two things that depend on
the channel.

The first is which timelines there are. Several publishers may share a joint topic and each give
some of the joints. All columns start on one timeline, which splits when they come in different
messages. The topic takes a *turn* whenever a message has no joint in common with the one before.

The second is how far into a gap a sample still *covers*, that is, may serve as the value.
"""

from collections import deque
from collections.abc import Iterator
from copy import deepcopy

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Mask, Samples, Times
from contact_rig.spans import spans_of
from contact_rig.units import FOREVER_NS, SECOND, from_ms
from contact_rig_sync.validity.coverage import (
    WHOLE_MESSAGE,
    Coverage,
    Gap,
    join_gaps,
    merge_nonempty_spans,
)
from contact_rig_sync.validity.gaps import GapFinder, LongInterval
from contact_rig_sync.validity.rhythm import Rhythm

# Late stamps set a timeline's precision once their intervals take up this share of its time.
# This and the next keep a rare hiccup from doing so, and were chosen by judgement.
_OFTEN_LATE_SHARE = 0.05
# There must also be at least this many such intervals.
_OFTEN_LATE_COUNT = 3


class ColumnTimeline:
    """The timeline of those columns of a channel that have their values in the same messages.

    Attributes:
        columns: The names of the columns.
        finder: Judges the timeline's intervals.
        intervals: Its long intervals in order of arrival, until a live reader takes them out.
    """

    def __init__(self, channel: Channel, rig: Rig, columns: list[str]) -> None:
        self.columns = columns
        self.finder = GapFinder(channel.rate_hz)
        self.intervals: deque[LongInterval] = deque()
        self._spec = channel.spec
        self._max_wait_ns = from_ms(rig.sync.max_wait_ms)
        self._tolerance_ns = from_ms(rig.tolerance_ms)
        self._min_time_ns = FOREVER_NS
        self._max_time_ns = -FOREVER_NS
        # What ``push`` was given for the last sample.
        self._last_duration_ns = 0
        self._last_turns = 0

    def push(
        self,
        time_ns: Times,
        receive_ns: Times,
        durations_ns: Times | None = None,
        turns: Times | None = None,
    ) -> None:
        """Add the next samples, in order of arrival.

        Args:
            time_ns: (N,) their times. N must be at least 1.
            receive_ns: (N,) their receive times.
            durations_ns: For sound, (N,) how long each block lasts.
            turns: For joints, (N,) how many turns the topic had taken by each sample.
        """
        first_row = self.finder.count
        for interval in self.finder.push(time_ns, receive_ns):
            end = interval.row - first_row
            duration_ns = self._last_duration_ns
            if durations_ns is not None and end > 0:
                duration_ns = int(durations_ns[end - 1])
            took_turn = False
            if turns is not None:
                turns_before = int(turns[end - 1]) if end > 0 else self._last_turns
                took_turn = int(turns[end]) > turns_before

            forward_ns, back_ns = self.cover_ns(interval.rhythm, duration_ns, took_turn)
            if self._spec.is_sound and interval.length_ns - duration_ns <= self._tolerance_ns:
                forward_ns = interval.length_ns  # So short a hole in a sound is no gap.
            interval.cover_forward_ns = forward_ns
            interval.cover_back_ns = back_ns
            self.intervals.append(interval)

        if durations_ns is not None:
            self._last_duration_ns = int(durations_ns[-1])
        if turns is not None:
            self._last_turns = int(turns[-1])
        self._min_time_ns = min(self._min_time_ns, int(np.minimum.reduce(time_ns)))
        self._max_time_ns = max(self._max_time_ns, int(np.maximum.reduce(time_ns)))

    def cover_ns(
        self, rhythm: Rhythm, duration_ns: int = 0, took_turn: bool = False
    ) -> tuple[int, int]:
        """Return how far into a gap the sample before covers, and how far the sample after.

        Args:
            rhythm: The timeline's rhythm at the gap.
            duration_ns: For sound, how long the block before the gap lasts.
            took_turn: For joints, whether another publisher sent a message during the gap.
        """
        if self._spec.is_sound:
            return duration_ns, 0
        is_too_slow_to_wait_for = rhythm.spacing_ns > self._max_wait_ns
        if self._spec.is_command or took_turn or is_too_slow_to_wait_for:
            return rhythm.limit_ns, 0  # The last value is held.
        if self._spec.is_image:
            return rhythm.limit_ns // 2, rhythm.limit_ns // 2  # The nearest image is shown.
        return 0, 0

    def finish(self, turns: int) -> Coverage:
        """Return the result after the last block, given how many turns the topic took in all."""
        finder = self.finder
        finder.finish()
        holes = finder.without_excursions([each for each in self.intervals if each.is_gap])
        late = [each for each in self.intervals if not each.missing]
        bridged_ns = [each.length_ns for each in self.intervals if not each.is_gap]
        bridged_ns += [rhythm.limit_ns for _, rhythm in finder.rhythms.changes]
        return Coverage(
            gaps=tuple(self._as_gap(hole) for hole in holes),
            late=spans_of((each.start_ns, each.end_ns) for each in late),
            uncovered=self._uncovered(holes, took_turn=turns > self._last_turns),
            bridged_ns=max(bridged_ns),
            rhythm=finder.rhythms.current,
            precision_ns=self._precision_ns([each.length_ns for each in late]),
        )

    def _as_gap(self, hole: LongInterval) -> Gap:
        """Return a hole as it is reported. In a sound it starts where the block before ends."""
        duration_ns = hole.cover_forward_ns if self._spec.is_sound else 0
        return Gap(hole.start_ns + duration_ns, hole.end_ns, hole.missing)

    def _uncovered(self, holes: list[LongInterval], took_turn: bool) -> Times:
        """Return (N, 2) the spans that no sample covers: at both ends, and in the holes."""
        rhythm = self.finder.rhythms.current
        forward_ns, back_ns = self.cover_ns(rhythm, self._last_duration_ns, took_turn)
        spans = [
            (-FOREVER_NS, self._min_time_ns - back_ns),
            (self._max_time_ns + forward_ns + 1, FOREVER_NS),
        ]
        for hole in holes:
            start_ns = hole.start_ns + hole.cover_forward_ns + 1
            spans.append((start_ns, hole.end_ns - hole.cover_back_ns))
        return merge_nonempty_spans(spans_of(spans))

    def _precision_ns(self, late_lengths_ns: list[int]) -> int | None:
        """Return the usual pause if the stamps come in bursts or are often late, or else None."""
        if self._spec.is_sound:
            return None
        rhythm = self.finder.rhythms.current
        if rhythm.burst_size > 1:
            return rhythm.spacing_ns
        if len(late_lengths_ns) < _OFTEN_LATE_COUNT:
            return None
        span_ns = self._max_time_ns - self._min_time_ns
        is_often_late = sum(late_lengths_ns) > _OFTEN_LATE_SHARE * span_ns
        return int(np.median(late_lengths_ns)) if is_often_late else None


class ChannelGaps:
    """Finds the gaps of one channel, block by block. A command that may pause has none.

    Attributes:
        timelines: The channel's timelines. The first is that of ``WHOLE_MESSAGE``, and of the
            columns that every message has.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self.timelines = [ColumnTimeline(channel, rig, [WHOLE_MESSAGE])]
        self._channel = channel
        self._rig = rig
        self._columns: tuple[str, ...] = ()
        # (1, K) which columns had a value in the last message that had any. No row before that.
        self._last_known: Mask = np.zeros((0, 0), bool)
        self._turns = 0
        # The receive time of the first turn, from which the topic is known to be shared.
        self._first_turn_ns = FOREVER_NS

    def push(self, samples: Samples) -> None:
        """Add the next block, in order of arrival. Sound must not be expanded into PCM frames."""
        spec = self._channel.spec
        if not len(samples) or self._channel.may_pause:
            return
        if spec.per_joint:
            self._push_joints(samples)
        elif spec.is_sound and samples.payloads:
            self._push_sound(samples)
        else:
            self.timelines[0].push(samples.time_ns, samples.receive_ns)

    def finish(self) -> dict[str, Coverage]:
        """Return the result after the last block, for ``WHOLE_MESSAGE`` and each joint's columns.

        Columns on one timeline share one object. A timeline with no samples is left out.
        """
        coverages: dict[str, Coverage] = {}
        for timeline in self.timelines:
            if timeline.finder.count:
                coverages |= dict.fromkeys(timeline.columns, timeline.finish(self._turns))
        return coverages

    def take_gaps(self) -> tuple[Gap, ...]:
        """Return the gaps that were settled since the last call, and forget them.

        A stream that never ends uses this in place of ``finish``.
        """
        needed = set(self._channel.spec.needed_columns(self._columns) or [WHOLE_MESSAGE])
        gaps = []
        for timeline in self.timelines:
            timeline.finder.rhythms.advance_to(FOREVER_NS)
            while timeline.intervals and timeline.intervals[0].settled_ns is not None:
                interval = timeline.intervals.popleft()
                if interval.is_gap and needed.intersection(timeline.columns):
                    gaps.append(Gap(interval.start_ns, interval.end_ns, interval.missing))
        return join_gaps(gaps)

    def _push_sound(self, samples: Samples) -> None:
        """Add blocks of sound. Each lasts until its last PCM frame, and a damaged one has none."""
        durations_ns = np.array(
            [(len(sound.values) - 1) * SECOND // sound.sample_rate for sound in samples.payloads]
        )
        intact = durations_ns >= 0
        if intact.any():
            self.timelines[0].push(
                samples.time_ns[intact], samples.receive_ns[intact], durations_ns[intact]
            )

    def _push_joints(self, samples: Samples) -> None:
        """Give each timeline the messages in which its joints have values."""
        if len(samples.columns) > len(self._columns):
            self._add_columns(samples.columns)
        known = np.isfinite(samples.values)
        if len(self.timelines) == 1 and not self._turns and known.size and known.all():
            # The usual case, at less cost: all joints come together.
            self._last_known = known[-1:]
            self.timelines[0].push(samples.time_ns, samples.receive_ns)
            return

        turns = self._count_turns(known, samples.receive_ns)
        rows_by_column = dict(zip(samples.columns, known.T, strict=True))
        rows_by_column[WHOLE_MESSAGE] = np.ones(len(samples), bool)
        self.timelines = [part for each in self.timelines for part in _split(each, rows_by_column)]
        for timeline in self.timelines:
            rows = rows_by_column[timeline.columns[0]]
            if rows.any():
                timeline.push(samples.time_ns[rows], samples.receive_ns[rows], turns=turns[rows])

    def _add_columns(self, columns: tuple[str, ...]) -> None:
        """Take on new columns. Those that appear after the first message get a new timeline."""
        added = list(columns[len(self._columns) :])
        if self.timelines[0].finder.count:
            self.timelines.append(ColumnTimeline(self._channel, self._rig, added))
        else:
            self.timelines[0].columns.extend(added)
        self._columns = columns

    def _count_turns(self, known: Mask, receive_ns: Times) -> Times:
        """Return (N,) the topic's turns up to each message, given (N, K) which values it has."""
        before = np.zeros((len(self._last_known), known.shape[1]), bool)
        before[:, : self._last_known.shape[1]] = self._last_known
        filled_rows = np.flatnonzero(known.any(axis=1))
        chain = np.concatenate([before, known[filled_rows]])
        self._last_known = chain[-1:]

        # The channel's very first message has none before it to be compared with.
        compared_rows = filled_rows if len(before) else filled_rows[1:]
        is_turn = np.zeros(len(known), bool)
        is_turn[compared_rows] = ~(chain[1:] & chain[:-1]).any(axis=1)
        if not self._turns and is_turn.any():
            self._first_turn_ns = int(receive_ns[is_turn.argmax()])
        turns = self._turns + is_turn.cumsum()
        self._turns = int(turns[-1])
        return np.asarray(turns)


class LiveGaps(ChannelGaps):
    """A channel's gaps as a live frame may know them: from the samples received by its due time.

    No answer depends on how far beyond the given receive time samples have been pushed.

    ``max_time_ns`` is always the time of the latest sample on the frame's own clock. An interval
    that ends after it is the leap to a wild stamp, and does not count.
    """

    def settled_at(self, time_ns: int, max_time_ns: int, arrival_ns: int) -> int | None:
        """Return the receive time from which it was known whether ``time_ns`` is in a gap.

        ``arrival_ns`` is when the first sample past ``time_ns`` was received. The result is never
        earlier than that, and is None while the verdict is open.
        """
        settled_ns = arrival_ns
        for timeline in self.timelines:
            for interval in _intervals_around(timeline, time_ns, max_time_ns, arrival_ns):
                if interval.is_covered(time_ns):
                    continue
                if interval.settled_ns is None:
                    return None
                settled_ns = max(settled_ns, interval.settled_ns)
        return settled_ns

    def holes_at(self, time_ns: int, max_time_ns: int, due_ns: int) -> dict[str, LongInterval]:
        """Return, by column, the interval around ``time_ns`` that is a gap or open at ``due_ns``.

        Columns with no such interval are left out.
        """
        holes: dict[str, LongInterval] = {}
        for timeline in self.timelines:
            for interval in _intervals_around(timeline, time_ns, max_time_ns, due_ns):
                if interval.is_gap or not interval.is_settled_by(due_ns):
                    holes |= dict.fromkeys(timeline.columns, interval)
        return holes

    def covers_ns(self, due_ns: int) -> dict[str, int]:
        """Return, by column, how long its last sample covers while the next has not arrived.

        ``due_ns`` must not go back from one call to the next.
        """
        is_shared = self._first_turn_ns <= due_ns
        covers_ns: dict[str, int] = {}
        for timeline in self.timelines:
            rhythm = timeline.finder.rhythms.advance_to(due_ns)
            forward_ns, _ = timeline.cover_ns(rhythm, took_turn=is_shared)
            covers_ns |= dict.fromkeys(timeline.columns, forward_ns)
        return covers_ns

    def forget(self, receive_ns: int) -> None:
        """Drop what was settled before ``receive_ns``. No later frame may be due before that."""
        for timeline in self.timelines:
            timeline.finder.rhythms.advance_to(receive_ns)
            while timeline.intervals and timeline.intervals[0].is_settled_by(receive_ns - 1):
                timeline.intervals.popleft()


def _split(timeline: ColumnTimeline, rows_by_column: dict[str, Mask]) -> list[ColumnTimeline]:
    """Give columns that now come in different messages each a copy of their common past."""
    groups: dict[bytes, list[str]] = {}
    for column in timeline.columns:
        groups.setdefault(rows_by_column[column].tobytes(), []).append(column)
    parts = [timeline] + [deepcopy(timeline) for _ in range(len(groups) - 1)]
    for part, columns in zip(parts, groups.values(), strict=True):
        part.columns = columns
    return parts


def _intervals_around(
    timeline: ColumnTimeline, time_ns: int, max_time_ns: int, receive_ns: int
) -> Iterator[LongInterval]:
    """Yield the long intervals that contain ``time_ns`` and had ended by ``receive_ns``."""
    for interval in timeline.intervals:
        if interval.received_ns > receive_ns:
            return
        if interval.start_ns < time_ns < interval.end_ns <= max_time_ns:
            yield interval
