"""Measures the offset, drift and jumps of a channel's stamps against their receive times.

A sample's *lag* is its receive time minus its stamp. Transport only ever adds to it, so the least
lag in each quarter second follows the stamping clock. We call those samples the *points*. Their
level is the clock's offset, their slope is its drift, and a lasting step in them is a jump.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.track import LAG_NS, ROW, STAMP_NS, ChannelTrack
from contact_rig_sync.clocks.envelope import BUCKET_NS, LagEnvelope, LagLine

# Stamps that are further ahead of their arrival than this are not on the recorder's clock.
MAX_AHEAD_NS = 50 * MILLISECOND
# Nor are stamps that are always further behind it than this.
MAX_BEHIND_NS = SECOND
# A drift that adds up to less than this over a recording is not worth a word.
MIN_TOTAL_DRIFT_NS = MILLISECOND / 2

# The offset is taken from this many points at the start.
_OFFSET_POINTS = 10

# A running median over this many points removes passing delays, and keeps lasting steps.
_MEDIAN_POINTS = 5
# A smaller step of the lag is no jump.
_MIN_JUMP_NS = 2 * MILLISECOND
# Nor is one of less than this many times the usual difference between two points.
_MIN_JUMP_RATIO = 10
# The stamps must step as far as the lag does, to within this share of the step.
_JUMP_MISFIT_SHARE = 0.25

# A drift is fitted only to a stretch without jumps that is this long,
_MIN_FIT_NS = 4 * SECOND
# and has this many points.
_MIN_FIT_POINTS = 12
# A smaller drift, in seconds per second, is taken for none.
_MIN_DRIFT = 10e-6
# The drift must add up to this many standard deviations of the points about their line.
_MIN_DRIFT_SIGMAS = 5
# The drift of each half of the points, over that of all, must be in this range. A passing load
# tilts only one half.
_HALF_DRIFT_RANGE = (0.4, 2.5)


@dataclass(frozen=True)
class StampJump:
    """A lasting jump of a channel's stamps.

    Attributes:
        row: The first sample after the jump.
        time_ns: About when that sample was received.
        size_ns: How far the stamps jumped forward. It is negative for a jump back.
    """

    row: int
    time_ns: int
    size_ns: int


@dataclass(frozen=True)
class ClockShape:
    """How a channel's stamps behave against receive time.

    Attributes:
        lag_ns: The lag of its least delayed samples, at the start.
        drift: How much faster the stamps run than receive time, in seconds per second. It is 0 if
            that is within the noise.
        span_ns: The length of time over which the drift was measured.
        jumps: The jumps, in order.
    """

    lag_ns: int = 0
    drift: float = 0.0
    span_ns: int = 0
    jumps: tuple[StampJump, ...] = ()


def clock_shape(track: ChannelTrack) -> ClockShape:
    """Measure a channel's stamps. One with a device clock, or with no stamps, gets a flat shape."""
    points = _one_point_per_bucket(track.envelope)
    if track.channel.clock == "device" or not len(points):
        return ClockShape()
    jumps = _find_jumps(track, points)
    stretches = np.split(points, np.searchsorted(points[:, ROW], [jump.row for jump in jumps]))

    longest = max(stretches, key=len)
    span_ns = int(longest[-1, STAMP_NS] - longest[0, STAMP_NS])
    can_fit = span_ns >= _MIN_FIT_NS and len(longest) >= _MIN_FIT_POINTS
    drift = _clear_drift(longest) if can_fit else 0.0

    first_stretch = next(stretch for stretch in stretches if len(stretch))
    first_lags_ns = first_stretch[:_OFFSET_POINTS, LAG_NS]
    # Of a command's few messages, the first may be an old one that its publisher retained.
    lag_ns = first_lags_ns.min() if track.channel.may_pause else np.median(first_lags_ns)
    return ClockShape(int(lag_ns), drift, span_ns, jumps)


def recorder_lag_ns(shapes: Iterable[ClockShape]) -> int:
    """Return how far the recorder's clock is ahead of the stamps, if all channels are far off.

    It is 0 unless every channel's stamps are off in the same direction.
    """
    lags_ns = [shape.lag_ns for shape in shapes]
    if lags_ns and (min(lags_ns) > MAX_BEHIND_NS or max(lags_ns) < -MAX_AHEAD_NS):
        return median_low(lags_ns)
    return 0


def _one_point_per_bucket(envelope: Times) -> Times:
    """Keep the least lag in each bucket. The envelope has two where a block ended inside one."""
    buckets = (envelope[:, STAMP_NS] + envelope[:, LAG_NS]) // BUCKET_NS
    order = np.lexsort((envelope[:, LAG_NS], buckets))
    _, first_of_each_bucket = np.unique(buckets[order], return_index=True)
    return envelope[np.sort(order[first_of_each_bucket])]


def _find_jumps(track: ChannelTrack, points: Times) -> tuple[StampJump, ...]:
    """Return the lasting steps of the lag at which the stamps step too.

    A queue that fills also makes the lag step, but leaves the stamps evenly spaced.
    """
    if len(points) < _MEDIAN_POINTS:
        return ()
    lags_ns = points[:, LAG_NS]
    middle = _MEDIAN_POINTS // 2
    windows = sliding_window_view(np.pad(lags_ns, middle, mode="reflect"), _MEDIAN_POINTS)
    smooth_lags_ns = np.sort(windows)[:, middle]  # Unlike np.median, this keeps exact integers.
    steps_ns = -np.diff(smooth_lags_ns)  # The lag falls when the stamps jump forward.
    min_step_ns = max(_MIN_JUMP_NS, _MIN_JUMP_RATIO * np.median(np.abs(np.diff(lags_ns))))

    jumps_by_row = {}
    for i in np.flatnonzero(np.abs(steps_ns) > min_step_ns).tolist():
        point_before = points[max(0, i - 1)]
        point_after = points[min(len(points) - 1, i + 2)]
        intervals_ns = np.diff(track.time_ns[point_before[ROW] : point_after[ROW] + 1])
        misfits_ns = np.abs(intervals_ns - track.period_ns - steps_ns[i])
        if misfits_ns.min() < _JUMP_MISFIT_SHARE * abs(steps_ns[i]):
            row = int(point_before[ROW] + 1 + misfits_ns.argmin())
            time_ns = int(track.time_ns[row - 1] + point_before[LAG_NS])
            jumps_by_row[row] = StampJump(row, time_ns, int(steps_ns[i]))
    return tuple(jumps_by_row[row] for row in sorted(jumps_by_row))


def _clear_drift(points: Times) -> float:
    """Return the stamps' drift, or 0 unless it stands out of the scatter in both halves."""
    whole = _fit_line(points)
    total_ns = abs(whole.drift) * (points[-1, STAMP_NS] - points[0, STAMP_NS])
    if abs(whole.drift) < _MIN_DRIFT:
        return 0.0
    if total_ns < max(MIN_TOTAL_DRIFT_NS, _MIN_DRIFT_SIGMAS * whole.sigma_ns):
        return 0.0
    lowest, highest = _HALF_DRIFT_RANGE
    for half in np.array_split(points, 2):
        if not lowest < _fit_line(half).drift / whole.drift < highest:
            return 0.0
    return -whole.drift  # The line is that of the lag, which falls when the stamps run fast.


def _fit_line(points: Times) -> LagLine:
    """Fit a line to the lags of some points, as the mapping of a device clock is fitted."""
    _, in_order = np.unique(points[:, STAMP_NS], return_index=True)
    stamp_ns = points[in_order, STAMP_NS]
    envelope = LagEnvelope(len(points))
    envelope.add(stamp_ns, stamp_ns + points[in_order, LAG_NS])
    return envelope.fit(0.0)
