"""What is a gap: the one rule for live frames, ``inspect``, ``check``, Review and the export.

An interval that is longer than the timeline's rhythm allows is a gap, unless the next samples
make up for it and so show that its end was only stamped late. The verdict rests on the samples
before the interval and on at most ``CATCH_UP_NS`` after its start, so a live frame can wait for it.
"""

from collections import deque
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.validity.rhythm import WITHIN_BURST, Rhythm, even_rhythm, measure_rhythm

JUMP_NS = 500 * MILLISECOND
"""Times that step by more than this, while receive times do not, belong to another clock."""

CATCH_UP_NS = 140 * MILLISECOND
"""How long late stamps have to get back on schedule. It is within a frame's default wait."""

# They have this many samples for it too, and two more for each period of the interval.
_CATCH_UP_SAMPLES = 8
# Where samples often come in a rush, one delay may follow another before they are back.
_CATCH_UP_SAMPLES_IN_BURSTS = 64
# They are back on schedule once no more than this share of the interval is still owed.
_STILL_OWED = 0.25
# The schedule is the median over this many samples or bursts, so that no early stamp sets it.
_SCHEDULE_VOTES = 7
# They are sought among this many samples before the interval.
_SCHEDULE_SAMPLES = 512
# At a timeline's start, an interval is judged by the rhythm up to this long after its end.
_FIRST_LOOK_NS = 100 * MILLISECOND
# The rhythm is measured stretch by stretch. One has this many intervals at least and at most,
_STRETCH_INTERVALS = (32, 16_384)
# and lasts a quarter of the timeline's age, within these bounds.
_STRETCH_NS = (SECOND, 4 * SECOND)
# The usual rhythm is that of the median sample in this many stretches, or about ten minutes.
_STRETCHES_KEPT = 150
# A longer interval counts as this long in sums, which absurd stamps would overflow.
_LONGEST_NS = 3600 * SECOND
# Two publishers on different clocks make a jump of every message, so only so many are kept.
_JUMPS_KEPT = 1000
_NO_TIMES: Times = np.empty(0, np.int64)


@dataclass(slots=True, eq=False)
class LongInterval:
    """An interval that may be a gap. The finder that gave it fills in the verdict.

    Attributes:
        row: The number, from 0, of the sample that ends it.
        start_ns: The time of the sample before.
        end_ns: The time of the sample at ``row``.
        received_ns: When the sample at ``row`` was received.
        rhythm: The timeline's, as it was known at the start of the interval.
        settled_ns: When the sample that settled the verdict was received; None until then.
        missing: About how many samples are lost; 0 if it is no gap.
        stands_ns: For how long the sample before still stands for the timeline, if it is a gap.
        leads_ns: For how long before its time the sample after does.
    """

    row: int
    start_ns: int
    end_ns: int
    received_ns: int
    rhythm: Rhythm
    settled_ns: int | None = None
    missing: int = 0
    stands_ns: int = 0
    leads_ns: int = 0

    @property
    def is_gap(self) -> bool:
        """Whether it is settled as one, and the sample before does not last through it."""
        return self.missing > 0 and self.start_ns + self.stands_ns < self.end_ns

    def is_settled_by(self, receive_ns: int) -> bool:
        """Whether the samples that were received by then gave the verdict."""
        return self.settled_ns is not None and self.settled_ns <= receive_ns

    def is_covered(self, time_ns: int) -> bool:
        """Whether a sample stands for a time within it, even if it is a gap."""
        return time_ns <= self.start_ns + self.stands_ns or time_ns >= self.end_ns - self.leads_ns


class GapFinder:
    """Takes one timeline's samples in order of arrival. Block size never changes a verdict.

    Args:
        declared_hz: The rate that the rig file expects, if it gives one.

    Attributes:
        rhythm: The usual one, which the next interval will be judged by.
        changes: Each rhythm so far, with the receive time from which it held.
        count: The samples so far.
    """

    def __init__(self, declared_hz: float | None = None) -> None:
        self._declared_ns = SECOND / declared_hz if declared_hz else 0.0
        self.rhythm = even_rhythm(self._declared_ns)
        self.changes = deque([(0, self.rhythm)])
        self.count = 0
        self._latest_ns = 0
        self._received_ns = 0
        self._previous_ns = 0
        # The latest samples: the time that had elapsed at each, and when it was received.
        self._elapsed = _NO_TIMES
        self._received = _NO_TIMES
        self._unsettled: list[LongInterval] = []
        # The stretch that is being gathered, the row that it starts at, and the earlier ones.
        self._stretch: list[Times] = []
        self._stretch_row = 0
        self._stretch_start_ns = 0
        self._stretches: deque[tuple[Rhythm, int]] = deque(maxlen=_STRETCHES_KEPT)
        # The rows below this are judged as at a timeline's start. None while that lasts.
        self._grown_row: int | None = None
        # Of each jump back: its row, and the times before and after it.
        self._jumps_back: deque[tuple[int, int, int]] = deque(maxlen=_JUMPS_KEPT)

    def push(self, time_ns: Times, receive_ns: Times) -> list[LongInterval]:
        """Add a block that is not empty, and return the long intervals that end in it."""
        if not self.count:
            self._latest_ns = int(time_ns[0])
            self._previous_ns = self._latest_ns
        first_row = self.count
        reach = np.concatenate([[self._latest_ns], time_ns])
        intervals = reach[1:] - reach[:-1]
        if np.minimum.reduce(intervals) < 0:
            reach = self._reach(time_ns)
            intervals = np.maximum(reach[1:] - reach[:-1], 0)
        intervals = np.minimum(intervals, _LONGEST_NS)
        self._latest_ns = int(reach[-1])
        self._previous_ns = int(time_ns[-1])
        received = np.maximum.accumulate(np.concatenate([[self._received_ns], receive_ns]))
        elapsed = intervals.cumsum() + (self._elapsed[-1] if first_row else 0)
        self._elapsed = np.concatenate([self._elapsed, elapsed])
        self._received = np.concatenate([self._received, received[1:]])
        self.count += len(time_ns)
        self._received_ns = int(received[-1])

        found = []
        done = 0 if first_row else 1
        while done < len(intervals):
            end = self._stretch_end() - first_row
            part = intervals[done : end + 1]
            self._stretch.append(part)
            for i in ((part > self.rhythm.limit_ns).nonzero()[0] + done).tolist():
                ends = int(reach[i]), int(reach[i + 1])
                found.append(LongInterval(first_row + i, *ends, int(received[i + 1]), self.rhythm))
            done += len(part)
            if end < len(intervals):
                self._measure(first_row + end, int(received[end + 1]))
        self._unsettled += found
        self._settle(is_final=False)
        return found

    def finish(self) -> None:
        """Settle the last intervals, which nothing can make up for any more."""
        self._settle(is_final=True)

    def rhythm_by(self, receive_ns: int) -> Rhythm:
        """The rhythm that was known at a receive time. Earlier ones are forgotten."""
        while len(self.changes) > 1 and self.changes[1][0] <= receive_ns:
            self.changes.popleft()
        return self.changes[0][1]

    def without_excursions(self, gaps: list[LongInterval]) -> list[LongInterval]:
        """``gaps`` without the time that stamps only leapt over, on a visit to another clock."""
        kept = []
        for gap in gaps:
            length_ns = gap.end_ns - gap.start_ns
            jumps = self._jumps_back if length_ns > JUMP_NS else ()
            earlier = [jump for jump in jumps if jump[0] < gap.row][-1:]
            later = [jump for jump in jumps if jump[0] > gap.row][:1]
            rest = gap
            for row, from_ns, to_ns in (*earlier, *later):
                if row < gap.row and gap.start_ns < from_ns <= gap.end_ns + JUMP_NS:
                    rest = replace(rest, start_ns=from_ns)
                elif row > gap.row and abs(from_ns - to_ns - length_ns) <= JUMP_NS:
                    rest = replace(rest, end_ns=min(to_ns, gap.end_ns))
            if rest is gap:
                kept.append(gap)
            elif rest.end_ns - rest.start_ns > gap.rhythm.limit_ns:
                rest.missing = _missing(rest.end_ns - rest.start_ns, gap.rhythm)
                kept.append(rest)
        return kept

    def _reach(self, time_ns: Times) -> Times:
        """The latest time before the block and at each sample. A jump back starts it anew."""
        times = np.concatenate([[self._previous_ns], time_ns])
        jumps = ((times[:-1] - times[1:] > JUMP_NS).nonzero()[0] + 1).tolist()
        times[0] = self._latest_ns
        for start, stop in pairwise([0, *jumps, len(times)]):
            np.maximum.accumulate(times[start:stop], out=times[start:stop])
        self._jumps_back += [(self.count + i - 1, int(times[i - 1]), int(times[i])) for i in jumps]
        return times

    @property
    def _kept_row(self) -> int:
        """The row of the first sample that is still kept."""
        return self.count - len(self._elapsed)

    def _stretch_end(self) -> int:
        """The row after which the rhythm is measured next. It may be still to come."""
        least, most = _STRETCH_INTERVALS
        length_ns = min(max(self._stretch_start_ns // 4, _STRETCH_NS[0]), _STRETCH_NS[1])
        full = self._kept_row + int(self._elapsed.searchsorted(self._stretch_start_ns + length_ns))
        end = min(max(full, self._stretch_row + least), self._stretch_row + most)
        if self._grown_row is None:  # In the first stretch, also whenever the count has doubled.
            return min(end, 1 << sum(map(len, self._stretch)).bit_length())
        return end

    def _measure(self, row: int, received_ns: int) -> None:
        """Bring ``rhythm`` up to date with the intervals up to ``row``."""
        intervals = np.concatenate(self._stretch)
        elapsed_ns = int(self._elapsed[row - self._kept_row])
        measured = measure_rhythm(intervals, self._declared_ns)
        least, most = _STRETCH_INTERVALS
        is_whole = row >= most or (row >= least and elapsed_ns >= _STRETCH_NS[0])
        if is_whole:
            self._grown_row = self._grown_row or row + 1
            self._stretch = []
            self._stretch_row = row
            self._stretch_start_ns = elapsed_ns
            if measured.limit_ns:  # Stamps that froze say nothing.
                self._stretches.append((measured, len(intervals)))
        if self._stretches:
            measured = _usual(self._stretches)
        if measured.limit_ns and measured != self.rhythm:
            self.rhythm = measured
            self.changes.append((received_ns, measured))

    def _settle(self, is_final: bool) -> None:
        """Give each interval its verdict if the samples allow, and forget those not needed."""
        grown: dict[Rhythm, list[LongInterval]] = {}
        for interval in self._unsettled:
            if self._is_early(interval):
                self._judge_early(interval, is_final)
            else:
                grown.setdefault(interval.rhythm, []).append(interval)
        for rhythm, intervals in grown.items():
            self._judge(intervals, rhythm, is_final)
        self._unsettled = [each for each in self._unsettled if each.settled_ns is None]
        if self._grown_row is None or any(map(self._is_early, self._unsettled[:1])):
            return
        needed_row = self._unsettled[0].row if self._unsettled else self.count
        surplus = max(0, needed_row - 1 - _SCHEDULE_SAMPLES - self._kept_row)
        self._elapsed = self._elapsed[surplus:]
        self._received = self._received[surplus:]

    def _is_early(self, interval: LongInterval) -> bool:
        return self._grown_row is None or interval.row < self._grown_row

    def _judge_early(self, interval: LongInterval, is_final: bool) -> None:
        """Too little came before it to know the rhythm, so the next samples help to measure it."""
        last = int(self._elapsed.searchsorted(self._elapsed[interval.row] + _FIRST_LOOK_NS))
        if last == self.count and not is_final:
            return
        last = min(last, self.count - 1)
        rhythm = measure_rhythm(np.diff(self._elapsed[: last + 1]), self._declared_ns)
        if not rhythm.limit_ns:  # All other stamps so far are equal: it ends the first burst.
            rhythm = even_rhythm(interval.end_ns - interval.start_ns)
        if interval.end_ns - interval.start_ns > rhythm.limit_ns:
            self._judge([interval], rhythm, is_final)
            if interval.settled_ns is None:
                return
        interval.settled_ns = max(interval.settled_ns or 0, int(self._received[last]))

    def _judge(self, intervals: list[LongInterval], rhythm: Rhythm, is_final: bool) -> None:
        """Settle each at the first sample that is back on schedule, or the last that could be."""
        elapsed = self._elapsed
        period_ns = max(rhythm.period_ns, 1.0)
        rows = np.array([interval.row for interval in intervals]) - self._kept_row
        starts = elapsed[rows - 1]
        lengths = elapsed[rows] - starts
        allowed_ns = np.maximum(rhythm.limit_ns - rhythm.spacing_ns, _STILL_OWED * lengths)
        allowed_ns += self._earliness(rows - 1, rhythm)

        samples = _CATCH_UP_SAMPLES_IN_BURSTS if rhythm.in_bursts else _CATCH_UP_SAMPLES
        by_count = rows + samples + (2 * lengths / period_ns).astype(np.int64)
        lasts = np.minimum(by_count, elapsed.searchsorted(starts + CATCH_UP_NS))
        counts = np.minimum(lasts + 1, len(elapsed)) - rows
        offsets = counts.cumsum() - counts
        owner = np.repeat(np.arange(len(rows)), counts)
        steps = np.arange(len(owner)) - offsets[owner]
        later = rows[owner] + steps
        on_schedule = elapsed[later] - starts[owner] - period_ns * (steps + 1) <= allowed_ns[owner]
        caught_up = np.minimum.reduceat(np.where(on_schedule, later, len(elapsed)), offsets)

        is_gap = caught_up == len(elapsed)
        settling = np.where(is_gap, lasts, caught_up)
        is_settled = (settling < len(elapsed)) | is_final
        settled_ns = self._received[np.minimum(settling, len(elapsed) - 1)].tolist()
        for i in is_settled.nonzero()[0].tolist():
            interval = intervals[i]
            interval.settled_ns = settled_ns[i]
            if is_gap[i]:
                interval.missing = _missing(interval.end_ns - interval.start_ns, rhythm)

    def _earliness(self, rows: Times, rhythm: Rhythm) -> Floats:
        """How far each of some kept samples is ahead of the schedule of those before it.

        Of a burst only the last sample counts, which is the least late one.
        """
        elapsed = self._elapsed
        first = max(0, int(rows[0]) - _SCHEDULE_SAMPLES)
        intervals = np.diff(elapsed[first : rows[-1] + 2])
        burst_ends = first + np.flatnonzero(intervals >= WITHIN_BURST * rhythm.spacing_ns)
        own = rows[:, None]
        places = burst_ends.searchsorted(own) - np.arange(_SCHEDULE_VOTES)
        voters = burst_ends[np.maximum(places, burst_ends.searchsorted(own - _SCHEDULE_SAMPLES))]
        ahead_ns = elapsed[voters] - elapsed[own] + rhythm.period_ns * (own - voters)
        return np.asarray(np.maximum(np.sort(ahead_ns)[:, _SCHEDULE_VOTES // 2], 0))


def find_gaps(time_ns: Times, declared_hz: float | None = None) -> list[LongInterval]:
    """The gaps of a whole timeline, whose times are given in the order they arrived."""
    if not len(time_ns):
        return []
    finder = GapFinder(declared_hz)
    intervals = finder.push(time_ns, time_ns)
    finder.finish()
    return finder.without_excursions([interval for interval in intervals if interval.missing])


def _usual(stretches: deque[tuple[Rhythm, int]]) -> Rhythm:
    """The rhythm of the median sample, given each stretch's rhythm and its count of samples."""

    def median_by(field: str) -> Rhythm:
        ordered = sorted(stretches, key=lambda stretch: getattr(stretch[0], field))
        counts = np.cumsum([count for _, count in ordered])
        return ordered[int(counts.searchsorted(counts[-1] / 2))][0]

    return median_by("limit_ns")._replace(period_ns=median_by("period_ns").period_ns)


def _missing(length_ns: int, rhythm: Rhythm) -> int:
    return max(1, round((length_ns - rhythm.spacing_ns) / (rhythm.period_ns or length_ns)))
