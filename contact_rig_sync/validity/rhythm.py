"""How a timeline's samples usually follow one another: evenly, with jitter, or in bursts.

An interval can only be called too long beside the usual one. ``measure_rhythm`` finds that in a
batch of intervals, with medians, so that the gaps among them do not disturb it. ``RhythmTracker``
does so again and again as a stream goes on, and takes the median of the results. A fall in rate
therefore counts as a loss until most recent samples have come at the new rate.
"""

from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import SECOND

# The standard deviation of normal noise, in units of its median absolute deviation.
_SIGMA_PER_MEDIAN_DEVIATION = 1.4826

# The other numbers in this file were chosen by judgement.

# An interval this many times the usual one has room for a lost sample: it is halfway to two.
GAP_FACTOR = 1.5
# Jitter is no loss, so it raises the limit to this many standard deviations above the median.
_JITTER_SIGMAS = 3.0

# Samples belong to one burst if they are closer than this share of the time between bursts.
WITHIN_BURST_SHARE = 0.25
# A stream comes in bursts only if at least this share of its intervals lie within a burst.
_MIN_INTERVAL_SHARE_IN_BURSTS = 0.2
# Bursts take up at most this share of the time. Longer runs are samples between losses.
_MAX_TIME_SHARE_IN_BURSTS = 1 / 3
# A pause between bursts is a loss, and is left out of the period, beyond this many usual pauses.
_LOST_BURST_PAUSES = 1.75
# Uneven pauses are no losses, so that limit grows by this many times the spread of the pauses.
_LOST_BURST_SPREADS = 4
# A measured period counts as the declared one if it is within this share of it.
_DECLARED_PERIOD_TOLERANCE = 0.25

# The rhythm is measured stretch by stretch. A stretch needs this many intervals for its medians.
_MIN_STRETCH_INTERVALS = 32
# A stretch ends at this many intervals, so that it ends even if the stamps have frozen.
_MAX_STRETCH_INTERVALS = 16_384
# A stretch lasts the timeline's age divided by this, so a young timeline is measured more often.
_AGE_PER_STRETCH = 4
# The shortest stretch, which is also how long a timeline's start lasts at least.
_MIN_STRETCH_NS = SECOND
# The longest stretch, so that the measurements of an old timeline stay current.
_MAX_STRETCH_NS = 4 * SECOND
# The usual rhythm is the median over this many stretches, which is about ten minutes.
_STRETCHES_KEPT = 150


class Rhythm(NamedTuple):
    """How a timeline's samples usually follow one another. All zeros while nothing is known.

    Attributes:
        period_ns: The mean time per sample, while none is lost.
        spacing_ns: The usual wait for a later stamp: the period, or the time between bursts.
        limit_ns: The longest interval that is surely no gap.
        in_bursts: Whether several samples at a time have the same stamp, or nearly.
    """

    period_ns: float = 0.0
    spacing_ns: int = 0
    limit_ns: int = 0
    in_bursts: bool = False

    @property
    def burst_size(self) -> int:
        """About how many samples usually come together; 1 if they come singly."""
        return max(1, round(self.spacing_ns / self.period_ns)) if self.in_bursts else 1


def even_rhythm(period_ns: float) -> Rhythm:
    """Return the rhythm of samples that come exactly every ``period_ns``."""
    return Rhythm(period_ns, round(period_ns), round(GAP_FACTOR * period_ns))


def measure_rhythm(intervals_ns: Times, declared_period_ns: float = 0.0) -> Rhythm:
    """Measure the rhythm of consecutive intervals, some of which may be gaps.

    Args:
        intervals_ns: (N,) at least one interval, and none negative.
        declared_period_ns: The period that the rig file expects, or 0. It only decides between
            two readings of the same stamps: bursts, or short runs with losses between them.

    Returns:
        The rhythm. It is all zeros if most stamps are equal and form no bursts.
    """
    sorted_ns = np.sort(intervals_ns)
    middle = (len(sorted_ns) - 1) // 2
    median_ns = int(sorted_ns[middle])
    bursts = _burst_rhythm(intervals_ns, sorted_ns, declared_period_ns)
    if bursts and not _is_as_declared(median_ns, declared_period_ns):
        return bursts
    if not median_ns:
        return Rhythm()

    deviations_ns = np.abs(sorted_ns - median_ns)
    median_deviation_ns = float(np.partition(deviations_ns, middle)[middle])
    sigma_ns = _SIGMA_PER_MEDIAN_DEVIATION * median_deviation_ns
    leeway_ns = max((GAP_FACTOR - 1) * median_ns, _JITTER_SIGMAS * sigma_ns)
    period_ns = float(sorted_ns[deviations_ns <= leeway_ns].mean())
    return Rhythm(period_ns, median_ns, round(median_ns + leeway_ns))


def _burst_rhythm(
    intervals_ns: Times, sorted_ns: Times, declared_period_ns: float
) -> Rhythm | None:
    """Return the rhythm if the samples come in bursts, and otherwise None."""
    # The longest interval may be an outage, so it is left out of the time.
    cumulative_ns = np.cumsum(sorted_ns[:-1])
    if not len(cumulative_ns) or not cumulative_ns[-1]:
        return None
    total_ns = cumulative_ns[-1]

    # Most intervals may lie within bursts, but most of the time passes between them. So the
    # median that weights each interval by its length is the pause between bursts.
    spacing_ns = int(sorted_ns[cumulative_ns.searchsorted(total_ns / 2)])
    shortest_pause_ns = WITHIN_BURST_SHARE * spacing_ns
    count_in_bursts = int(sorted_ns.searchsorted(shortest_pause_ns))
    if count_in_bursts < _MIN_INTERVAL_SHARE_IN_BURSTS * len(sorted_ns):
        return None

    # The period is the mean interval over whole bursts, without the pauses that are losses.
    pauses = np.flatnonzero(intervals_ns >= shortest_pause_ns)
    whole_bursts_ns = intervals_ns[pauses[0] + 1 : pauses[-1] + 1]
    # The pauses are the longest intervals. Step down past the very longest, and a tenth of them.
    ninth_decile_ns = max(spacing_ns, sorted_ns[-2 - len(pauses) // 10])
    spread_ns = ninth_decile_ns - spacing_ns
    longest_pause_ns = _LOST_BURST_PAUSES * spacing_ns + _LOST_BURST_SPREADS * spread_ns
    lossless_ns = whole_bursts_ns[whole_bursts_ns <= longest_pause_ns]
    if not lossless_ns.any():
        return None
    period_ns = float(lossless_ns.mean())

    are_bursts_short = cumulative_ns[count_in_bursts - 1] <= _MAX_TIME_SHARE_IN_BURSTS * total_ns
    if not are_bursts_short and not _is_as_declared(period_ns, declared_period_ns):
        return None
    return Rhythm(period_ns, spacing_ns, round(GAP_FACTOR * spacing_ns), in_bursts=True)


def _is_as_declared(period_ns: float, declared_period_ns: float) -> bool:
    return abs(period_ns - declared_period_ns) < _DECLARED_PERIOD_TOLERANCE * declared_period_ns


class RhythmTracker:
    """Keeps a timeline's usual rhythm up to date as its intervals come in.

    The rhythm changes only after samples that the times themselves determine, which is why block
    size cannot change it. The caller asks for ``next_measured_row``, gives ``add`` the intervals
    up to that sample, and then calls ``measure``. In names, ``row`` is a sample's index, counted
    from the timeline's first sample.

    Args:
        declared_period_ns: The period that the rig file expects, or 0. It is the rhythm until
            the first measurement.

    Attributes:
        current: The usual rhythm, by which the next interval will be judged.
        changes: Each rhythm so far, after the receive time from which it held.
        first_mature_row: The index of the sample after the first stretch; None until that is
            complete. Earlier samples had too few before them for a reliable rhythm.
        stretch_end_ns: The timeline's age at which the stretch being gathered is long enough.
    """

    def __init__(self, declared_period_ns: float) -> None:
        self.current = even_rhythm(declared_period_ns)
        self.changes = deque([(0, self.current)])
        self.first_mature_row: int | None = None
        self.stretch_end_ns = _MIN_STRETCH_NS
        self._declared_period_ns = declared_period_ns
        # The blocks of intervals of the stretch that is being gathered, and where it starts.
        self._stretch: list[Times] = []
        self._stretch_start_row = 0
        # The rhythm and the number of intervals of each earlier stretch.
        self._stretches: deque[tuple[Rhythm, int]] = deque(maxlen=_STRETCHES_KEPT)

    def next_measured_row(self, row_at_stretch_end: int) -> int:
        """Return the index of the sample after which ``measure`` is due. It may not have come yet.

        Args:
            row_at_stretch_end: The index of the first sample at or past ``stretch_end_ns``, or the
                number of samples if there is none yet.
        """
        earliest_row = self._stretch_start_row + _MIN_STRETCH_INTERVALS
        latest_row = self._stretch_start_row + _MAX_STRETCH_INTERVALS
        row = min(max(row_at_stretch_end, earliest_row), latest_row)
        if self.first_mature_row is not None:
            return row
        # Within the first stretch, also measure whenever the count has doubled.
        gathered = sum(map(len, self._stretch))
        return min(row, 1 << gathered.bit_length())

    def add(self, intervals_ns: Times) -> None:
        """Add the next (N,) intervals, which must not go beyond ``next_measured_row``."""
        self._stretch.append(intervals_ns)

    def measure(self, row: int, age_ns: int, receive_ns: int) -> None:
        """Bring ``current`` up to date with the intervals that were added.

        Args:
            row: The index of the sample that ends the last of them.
            age_ns: The time from the timeline's first sample to that one.
            receive_ns: When that sample was received.
        """
        intervals_ns = np.concatenate(self._stretch)
        rhythm = measure_rhythm(intervals_ns, self._declared_period_ns)
        is_old_enough = row >= _MIN_STRETCH_INTERVALS and age_ns >= _MIN_STRETCH_NS
        if is_old_enough or row >= _MAX_STRETCH_INTERVALS:
            self._start_stretch(row, age_ns)
            if rhythm.limit_ns:  # Stamps that froze say nothing of the rhythm.
                self._stretches.append((rhythm, len(intervals_ns)))
        if self._stretches:
            period_ns = self._median_stretch(attrgetter("period_ns")).period_ns
            rhythm = self._median_stretch(attrgetter("limit_ns"))._replace(period_ns=period_ns)
        if rhythm.limit_ns and rhythm != self.current:
            self.current = rhythm
            self.changes.append((receive_ns, rhythm))

    def advance_to(self, receive_ns: int) -> Rhythm:
        """Return the rhythm that was known at a receive time, and forget the earlier ones."""
        changes = self.changes
        while len(changes) > 1 and changes[1][0] <= receive_ns:
            changes.popleft()
        return changes[0][1]

    def _start_stretch(self, row: int, age_ns: int) -> None:
        if self.first_mature_row is None:
            self.first_mature_row = row + 1
        self._stretch = []
        self._stretch_start_row = row
        length_ns = min(max(age_ns // _AGE_PER_STRETCH, _MIN_STRETCH_NS), _MAX_STRETCH_NS)
        self.stretch_end_ns = age_ns + length_ns

    def _median_stretch(self, key: Callable[[Rhythm], float]) -> Rhythm:
        """Return the median of the stretches' rhythms by ``key``, weighted by their samples."""
        ordered = sorted(self._stretches, key=lambda stretch: key(stretch[0]))
        counts = np.cumsum([count for _, count in ordered])
        rhythm, _ = ordered[int(counts.searchsorted(counts[-1] / 2))]
        return rhythm
