"""Which intervals of one timeline are gaps.

An interval that is longer than the timeline's rhythm allows has one of two causes. If samples
were lost, those after it stay behind their old schedule for good. If its end was only stamped
late, the next samples come sooner than usual and are soon back on schedule. So a long interval is
a gap unless the next samples catch up.

For example, with a period of 10 ms, both timelines below have an interval of 30 ms that ends at
index 3. The schedule counts periods from the sample before it. To be back on schedule, a sample
must be behind by at most a quarter of the interval, 7.5 ms::

    index              0   1   2   3   4   5   6
    schedule, ms       0  10  20  30  40  50  60

    stamped late, ms   0  10  20  50  51  52  60
    behind by                     20  11   2   0    Back on schedule at index 5: no gap.

    two lost, ms       0  10  20  50  60  70  80
    behind by                     20  20  20  20    Never back: a gap, with 2 samples missing.

The verdict rests on the samples before the interval, and on those up to ``CATCH_UP_NS`` after its
start. A live frame can therefore wait for it.

A sample's *index* counts from the timeline's first sample; attributes call it ``row``. The finder
forgets old samples, so a sample's *position* in the arrays that are kept is its index minus the
number forgotten. A sample's *age* is the sum of all intervals up to it. Verdicts use ages rather
than times, because ages never fall, even where the stamps do.
"""

from collections import deque
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.validity.rhythm import (
    WITHIN_BURST_SHARE,
    Rhythm,
    RhythmTracker,
    even_rhythm,
    measure_rhythm,
)

# The numbers in this file were chosen by judgement.

# Times that step by more than this, while receive times do not, belong to another clock.
CLOCK_JUMP_NS = 500 * MILLISECOND
# How long late stamps have to get back on schedule. It is within a frame's default wait.
CATCH_UP_NS = 140 * MILLISECOND
# They must also be back within this many samples, plus the allowance below.
_CATCH_UP_SAMPLES = 8
# The same for samples in bursts, where one delay may follow another before they are back.
_CATCH_UP_SAMPLES_IN_BURSTS = 64
# A longer delay takes longer to make up: this many more samples for each period of the interval.
_CATCH_UP_SAMPLES_PER_PERIOD = 2
# Samples are back on schedule once they are behind by no more than this share of the interval.
_ON_SCHEDULE_SHARE = 0.25
# The schedule is the median over this many samples or bursts, so that no early stamp sets it.
_SCHEDULE_VOTERS = 7
# The voters are sought among this many samples before the interval, which bounds the memory.
_SCHEDULE_SAMPLES = 512
# At a timeline's start, an interval is judged by the rhythm up to this long after its end.
_START_LOOK_AHEAD_NS = 100 * MILLISECOND
# A longer interval counts as this long in sums, which absurd stamps would overflow.
_MAX_INTERVAL_NS = 3600 * SECOND
# Two publishers on different clocks make a jump of every message, so only this many are kept.
_JUMPS_KEPT = 1000


@dataclass(slots=True, eq=False)
class LongInterval:
    """An interval that may be a gap. The ``GapFinder`` that gave it fills in the verdict later.

    A sample *covers* the times at which it may serve as the channel's value. How far that reaches
    into a gap depends on the kind of channel, so the finder leaves both covers at 0.

    Attributes:
        row: The index of the sample that ends the interval.
        start_ns: The time of the sample before that one.
        end_ns: The time of the sample that ends the interval.
        received_ns: When the sample that ends the interval was received.
        rhythm: The timeline's rhythm, as it was known at the start of the interval.
        settled_ns: When the sample that settled the verdict was received; None until then.
        missing: About how many samples are lost; 0 if none is, or while the verdict is open.
        cover_forward_ns: How far past ``start_ns`` the sample before covers.
        cover_back_ns: How far before ``end_ns`` the sample after covers.
    """

    row: int
    start_ns: int
    end_ns: int
    received_ns: int
    rhythm: Rhythm
    settled_ns: int | None = None
    missing: int = 0
    cover_forward_ns: int = 0
    cover_back_ns: int = 0

    @property
    def length_ns(self) -> int:
        """The time between the two samples."""
        return self.end_ns - self.start_ns

    @property
    def is_gap(self) -> bool:
        """Whether samples are known to be lost, and the sample before does not cover the hole."""
        return self.missing > 0 and self.start_ns + self.cover_forward_ns < self.end_ns

    def is_settled_by(self, receive_ns: int) -> bool:
        """Return whether the samples received by ``receive_ns`` gave the verdict."""
        return self.settled_ns is not None and self.settled_ns <= receive_ns

    def is_covered(self, time_ns: int) -> bool:
        """Return whether one of the two samples covers a time within the interval."""
        return (
            time_ns <= self.start_ns + self.cover_forward_ns
            or time_ns >= self.end_ns - self.cover_back_ns
        )


class _JumpBack(NamedTuple):
    """At the sample with index ``row``, the times went back from ``from_ns`` to ``to_ns``."""

    row: int
    from_ns: int
    to_ns: int


class GapFinder:
    """Finds the gaps of one timeline, block by block. Block size never changes a verdict.

    Args:
        declared_hz: The rate that the rig file expects, if it gives one.

    Attributes:
        rhythms: The timeline's usual rhythm, now and earlier.
        count: The number of samples so far.
    """

    def __init__(self, declared_hz: float | None = None) -> None:
        self._declared_period_ns = SECOND / declared_hz if declared_hz else 0.0
        self.rhythms = RhythmTracker(self._declared_period_ns)
        self.count = 0
        # The last sample's time, and the greatest so far. They differ if it came out of order.
        self._last_time_ns = 0
        self._max_time_ns = 0
        self._last_receive_ns = 0
        # The age and the receive time of each sample that a verdict may still need, by position.
        # Neither ever falls.
        self._ages_ns: Times = np.empty(0, np.int64)
        self._receives_ns: Times = np.empty(0, np.int64)
        self._unsettled: list[LongInterval] = []
        self._jumps_back: deque[_JumpBack] = deque(maxlen=_JUMPS_KEPT)

    def push(self, time_ns: Times, receive_ns: Times) -> list[LongInterval]:
        """Add the next samples, in order of arrival.

        Args:
            time_ns: (N,) their times. N must be at least 1.
            receive_ns: (N,) their receive times.

        Returns:
            The long intervals that end in this block. Some may have no verdict yet: a later
            ``push`` or ``finish`` writes it into the same objects.
        """
        first_index = self.count
        # Interval i lies between edges i and i + 1. It ends at the block's sample i, whose index in
        # the timeline is first_index + i.
        edges_ns, intervals_ns = self._intervals_to(time_ns)
        received_ns = self._remember(intervals_ns, receive_ns)

        # The rhythm may change within the block, so go through the block in parts. Each part runs
        # from ``start`` through ``last``, the sample after which the rhythm is next measured. Both
        # count from the block's first sample, and ``last`` may lie beyond the block.
        rhythms = self.rhythms
        found = []
        start = 0 if first_index else 1  # The timeline's first sample ends no interval.
        while start < len(intervals_ns):
            first_kept_index = self._first_kept_index
            stretch_end = first_kept_index + int(self._ages_ns.searchsorted(rhythms.stretch_end_ns))
            measured_index = rhythms.next_measured_row(stretch_end)
            last = measured_index - first_index
            part_ns = intervals_ns[start : last + 1]
            rhythms.add(part_ns)
            for offset in (part_ns > rhythms.current.limit_ns).nonzero()[0].tolist():
                i = start + offset
                interval = LongInterval(
                    row=first_index + i,
                    start_ns=int(edges_ns[i]),
                    end_ns=int(edges_ns[i + 1]),
                    received_ns=int(received_ns[i]),
                    rhythm=rhythms.current,
                )
                found.append(interval)
            start += len(part_ns)
            if last < len(intervals_ns):  # Otherwise the measurement waits for a later block.
                age_ns = int(self._ages_ns[measured_index - first_kept_index])
                rhythms.measure(measured_index, age_ns, int(received_ns[last]))

        self._unsettled += found
        self._settle(is_final=False)
        return found

    def finish(self) -> None:
        """Settle the intervals that are still open, since no sample can catch up any more."""
        self._settle(is_final=True)

    def without_excursions(self, gaps: list[LongInterval]) -> list[LongInterval]:
        """Return ``gaps`` without the time that the stamps only leapt over.

        Stamps that visit another clock and return make one jump back and one long interval
        forward, in either order. Only the part of that interval which the jump does not undo is
        a gap. This needs hindsight, so live frames do not use it.
        """
        kept = []
        for gap in gaps:
            rest = self._without_excursion(gap) if gap.length_ns > CLOCK_JUMP_NS else gap
            if rest is gap:
                kept.append(gap)
            elif rest.length_ns > gap.rhythm.limit_ns:
                rest.missing = _count_missing(rest.length_ns, gap.rhythm)
                kept.append(rest)
        return kept

    def _without_excursion(self, gap: LongInterval) -> LongInterval:
        """Return a shortened copy of ``gap`` if a jump next to it undoes it, or else ``gap``."""
        rest = gap
        earlier = [jump for jump in self._jumps_back if jump.row < gap.row]
        if earlier and gap.start_ns < earlier[-1].from_ns <= gap.end_ns + CLOCK_JUMP_NS:
            # The stamps had gone back, and this interval is their return.
            rest = replace(rest, start_ns=earlier[-1].from_ns)
        later = next((jump for jump in self._jumps_back if jump.row > gap.row), None)
        if later and abs(later.from_ns - later.to_ns - gap.length_ns) <= CLOCK_JUMP_NS:
            # The stamps leapt ahead here, and came back by about as much.
            rest = replace(rest, end_ns=min(later.to_ns, gap.end_ns))
        return rest

    @property
    def _first_kept_index(self) -> int:
        """The index of the sample that ``_ages_ns`` and ``_receives_ns`` start at."""
        return self.count - len(self._ages_ns)

    def _intervals_to(self, time_ns: Times) -> tuple[Times, Times]:
        """Return the (N + 1,) edges and the (N,) lengths of the intervals that end in a block.

        An edge is the greatest time so far, so a sample out of order has an interval of 0.
        """
        if not self.count:
            self._max_time_ns = int(time_ns[0])
            self._last_time_ns = self._max_time_ns
        edges_ns = np.concatenate([[self._max_time_ns], time_ns])
        intervals_ns = edges_ns[1:] - edges_ns[:-1]
        if np.minimum.reduce(intervals_ns) < 0:
            edges_ns = self._running_max(time_ns)
            intervals_ns = np.maximum(edges_ns[1:] - edges_ns[:-1], 0)
        self._max_time_ns = int(edges_ns[-1])
        self._last_time_ns = int(time_ns[-1])
        return edges_ns, np.minimum(intervals_ns, _MAX_INTERVAL_NS)

    def _running_max(self, time_ns: Times) -> Times:
        """Return the greatest time before a block and at each of its samples.

        The maximum starts anew at each jump back, and the jump is noted.
        """
        edges_ns = np.concatenate([[self._last_time_ns], time_ns])
        is_jump = edges_ns[:-1] - edges_ns[1:] > CLOCK_JUMP_NS
        jumps = (is_jump.nonzero()[0] + 1).tolist()
        edges_ns[0] = self._max_time_ns
        for start, stop in pairwise([0, *jumps, len(edges_ns)]):
            np.maximum.accumulate(edges_ns[start:stop], out=edges_ns[start:stop])
        for i in jumps:  # Edge i is the block's sample i - 1.
            jump = _JumpBack(self.count + i - 1, int(edges_ns[i - 1]), int(edges_ns[i]))
            self._jumps_back.append(jump)
        return edges_ns

    def _remember(self, intervals_ns: Times, receive_ns: Times) -> Times:
        """Keep a block for the verdicts, and return its receive times, made never to fall."""
        chain_ns = np.concatenate([[self._last_receive_ns], receive_ns])
        received_ns: Times = np.maximum.accumulate(chain_ns)[1:]
        age_before_ns = self._ages_ns[-1] if self.count else 0
        self._ages_ns = np.concatenate([self._ages_ns, intervals_ns.cumsum() + age_before_ns])
        self._receives_ns = np.concatenate([self._receives_ns, received_ns])
        self._last_receive_ns = int(received_ns[-1])
        self.count += len(intervals_ns)
        return received_ns

    def _settle(self, is_final: bool) -> None:
        """Give each open interval its verdict if the samples allow, and forget the old samples."""
        by_rhythm: dict[Rhythm, list[LongInterval]] = {}
        for interval in self._unsettled:
            if self._is_at_start(interval.row):
                self._judge_at_start(interval, is_final)
            else:
                by_rhythm.setdefault(interval.rhythm, []).append(interval)
        for rhythm, intervals in by_rhythm.items():
            self._judge(intervals, rhythm, is_final)
        self._unsettled = [each for each in self._unsettled if each.settled_ns is None]

        # Keep the sample that starts the oldest open interval, and the voters before it.
        needed_index = self._unsettled[0].row if self._unsettled else self.count
        if not self._is_at_start(needed_index):  # A verdict at the start needs every sample.
            surplus = max(0, needed_index - 1 - _SCHEDULE_SAMPLES - self._first_kept_index)
            self._ages_ns = self._ages_ns[surplus:]
            self._receives_ns = self._receives_ns[surplus:]

    def _is_at_start(self, index: int) -> bool:
        """Return whether too few samples came before ``index`` for a reliable rhythm."""
        mature_index = self.rhythms.first_mature_row
        return mature_index is None or index < mature_index

    def _judge_at_start(self, interval: LongInterval, is_final: bool) -> None:
        """Judge an interval by a rhythm that the samples just after it help to measure."""
        ages_ns = self._ages_ns  # Nothing has been forgotten yet, so positions equal indices.
        last = int(ages_ns.searchsorted(ages_ns[interval.row] + _START_LOOK_AHEAD_NS))
        if last == self.count and not is_final:
            return
        last = min(last, self.count - 1)
        rhythm = measure_rhythm(np.diff(ages_ns[: last + 1]), self._declared_period_ns)
        if not rhythm.limit_ns:  # All other stamps so far are equal: it ends the first burst.
            rhythm = even_rhythm(interval.length_ns)
        if interval.length_ns > rhythm.limit_ns:
            self._judge([interval], rhythm, is_final)
            if interval.settled_ns is None:
                return
        interval.settled_ns = max(interval.settled_ns or 0, int(self._receives_ns[last]))

    def _judge(self, intervals: list[LongInterval], rhythm: Rhythm, is_final: bool) -> None:
        """Settle each interval at the first sample back on schedule, or the last that could be."""
        kept = len(self._ages_ns)
        ends = np.array([interval.row for interval in intervals]) - self._first_kept_index
        caught_up, last_chances = _find_catch_ups(self._ages_ns, ends, rhythm)
        # A position of ``kept`` or more stands for a sample that has not come. An interval that
        # nothing has caught up with is a gap only once its last chance has come, or at the end.
        is_gap = caught_up == kept
        deciding = np.where(is_gap, last_chances, caught_up)
        is_settled = (deciding < kept) | is_final
        settled_ns = self._receives_ns[np.minimum(deciding, kept - 1)].tolist()
        for i in is_settled.nonzero()[0].tolist():
            interval = intervals[i]
            interval.settled_ns = settled_ns[i]
            if is_gap[i]:
                interval.missing = _count_missing(interval.length_ns, rhythm)


def find_gaps(time_ns: Times, declared_hz: float | None = None) -> list[LongInterval]:
    """Return the gaps of a whole timeline, in order of arrival.

    Args:
        time_ns: (N,) all its times, in the order they arrived.
        declared_hz: The rate that the rig file expects, if it gives one.
    """
    if not len(time_ns):
        return []
    finder = GapFinder(declared_hz)
    intervals = finder.push(time_ns, time_ns)
    finder.finish()
    return finder.without_excursions([interval for interval in intervals if interval.missing])


def _find_catch_ups(ages_ns: Times, ends: Times, rhythm: Rhythm) -> tuple[Times, Times]:
    """Find where the samples get back on schedule after each of M long intervals.

    In the module's example, ``ends`` is [3]. The first result is [5] for the late stamps, and [7],
    which is N, for the loss. Its last chance, at 160 ms, is yet to come, so its verdict waits.

    Args:
        ages_ns: (N,) the age of each sample that is kept.
        ends: (M,) the positions in ``ages_ns`` of the samples that end the intervals, rising.
        rhythm: The rhythm that sets the schedule.

    Returns:
        (M,) the position of the first sample that is back on schedule soon enough, or N if none is.
        (M,) the last chance: the position of the last sample that would be soon enough. It is N or
        more if that sample is yet to come.
    """
    period_ns = max(rhythm.period_ns, 1.0)
    starts_ns = ages_ns[ends - 1]
    lengths_ns = ages_ns[ends] - starts_ns
    allowed_ns = np.maximum(rhythm.limit_ns - rhythm.spacing_ns, _ON_SCHEDULE_SHARE * lengths_ns)
    # If the sample before an interval was early, the later ones only seem to be behind.
    allowed_ns += _lead_over_schedule_ns(ages_ns, ends - 1, rhythm)

    base_samples = _CATCH_UP_SAMPLES_IN_BURSTS if rhythm.in_bursts else _CATCH_UP_SAMPLES
    extra_samples = (_CATCH_UP_SAMPLES_PER_PERIOD * lengths_ns / period_ns).astype(np.int64)
    last_by_count = ends + base_samples + extra_samples
    last_by_time = ages_ns.searchsorted(starts_ns + CATCH_UP_NS)
    last_chances = np.minimum(last_by_count, last_by_time)

    # An interval's candidates are the samples from its end through its last chance. Lay those of
    # all intervals end to end, and test them in one go. For ends [3, 9] and last chances [5, 10]:
    #     counts      3        2       how many candidates each interval has
    #     offsets     0        3       where each interval's candidates start in the lists below
    #     owners      0  0  0  1  1    which interval each candidate belongs to
    #     steps       0  1  2  0  1    how many samples after that interval's end it comes
    #     candidates  3  4  5  9 10    its position in ages_ns
    counts = np.minimum(last_chances + 1, len(ages_ns)) - ends
    offsets = counts.cumsum() - counts
    owners = np.repeat(np.arange(len(ends)), counts)
    steps = np.arange(len(owners)) - offsets[owners]
    candidates = ends[owners] + steps
    behind_ns = ages_ns[candidates] - starts_ns[owners] - period_ns * (steps + 1)
    on_schedule = np.where(behind_ns <= allowed_ns[owners], candidates, len(ages_ns))
    # The minimum over each interval's candidates is the first that is on schedule, or else N.
    return np.minimum.reduceat(on_schedule, offsets), last_chances


def _lead_over_schedule_ns(ages_ns: Times, positions: Times, rhythm: Rhythm) -> Floats:
    """Return (M,) how far some samples are ahead of the schedule of those before; at least 0.

    The sample itself and a few before it are the *voters*. Each predicts the sample's age: its own
    age plus one period for each sample since. The lead is the median prediction minus the real age.
    Of a burst only the last sample votes, because it is the least late one. In an even rhythm,
    every sample is a burst of its own.

    Args:
        ages_ns: (N,) the age of each sample that is kept.
        positions: (M,) the positions in ``ages_ns`` of samples that start long intervals, rising.
        rhythm: The rhythm that sets the schedule.
    """
    first = max(0, int(positions[0]) - _SCHEDULE_SAMPLES)
    intervals_ns = np.diff(ages_ns[first : positions[-1] + 2])
    burst_ends = first + np.flatnonzero(intervals_ns >= WITHIN_BURST_SHARE * rhythm.spacing_ns)

    # ``voters`` is (M, _SCHEDULE_VOTERS) positions, newest first. If too few bursts are within
    # reach, the oldest of them votes several times.
    judged = positions[:, None]
    latest_bursts = burst_ends.searchsorted(judged) - np.arange(_SCHEDULE_VOTERS)
    oldest_burst = burst_ends.searchsorted(judged - _SCHEDULE_SAMPLES)
    voters = burst_ends[np.maximum(latest_bursts, oldest_burst)]
    leads_ns = ages_ns[voters] - ages_ns[judged] + rhythm.period_ns * (judged - voters)
    median_ns = np.sort(leads_ns)[:, _SCHEDULE_VOTERS // 2]
    return np.asarray(np.maximum(median_ns, 0))


def _count_missing(length_ns: int, rhythm: Rhythm) -> int:
    """Return about how many samples a gap of ``length_ns`` has swallowed; at least one."""
    period_ns = rhythm.period_ns or length_ns
    return max(1, round((length_ns - rhythm.spacing_ns) / period_ns))
