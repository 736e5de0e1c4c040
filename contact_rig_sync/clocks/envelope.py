"""Fit a device clock's offset and drift to the lower envelope of ``receive - stamp``.

No message arrives before it was sent. So that lag is never less than the clock's offset plus the
least transport delay, however much the delays vary. We keep the sample with the least lag of each
quarter second, and find the line under all of them that lies closest. Its slope is the drift.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND

# The largest slope. A ceramic or RC oscillator may be 2% off, and the fit adds an error of its own.
_MAX_DRIFT = 0.025

# The numbers below were chosen by judgement.

# One point is kept for each bucket of stamps this long, so that the fit is cheap at any rate.
BUCKET_NS = 250 * MILLISECOND
# The fit uses this many points, which is a minute, so that it follows a drift that changes.
_WINDOW_BUCKETS = 240
# Over a shorter span than this, uneven delays could pass for a drift.
_MIN_DRIFT_SPAN_NS = 2 * SECOND
# Within that span a drift counts only if it is obvious: if it has moved the lag by this much,
_OBVIOUS_CHANGE_NS = 2 * MILLISECOND
# and by this many times the scatter of the points about the line.
_OBVIOUS_SCATTERS = 4
# Any two points lie on a line, so it takes this many to show a scatter.
_MIN_POINTS_FOR_SCATTER = 3
# With fewer points than this, the line's uncertainty is given as unknown.
_MIN_POINTS_FOR_SIGMA = 4


@dataclass(frozen=True)
class LagLine:
    """The least lag as a line: ``lag = lag_ns + drift * (stamp - stamp_ns)``.

    Attributes:
        stamp_ns: The stamp at which the line is anchored.
        lag_ns: The lag at that stamp.
        drift: The slope, in nanoseconds per nanosecond. It is negative if the device runs fast.
        sigma_ns: The line's uncertainty, taken as the median height of the points above it. NaN
            if there are too few.
    """

    stamp_ns: int
    lag_ns: int
    drift: float
    sigma_ns: float

    def at(self, stamp_ns: int) -> int:
        """Return the lag at one stamp, in nanoseconds."""
        return self.lag_ns + round(self.drift * (stamp_ns - self.stamp_ns))


class LagEnvelope:
    """Keeps the sample with the least lag of each recent bucket, and fits a line under them.

    Args:
        window: How many buckets to keep.

    Attributes:
        points: The stamp and the lag of each bucket's sample, in nanoseconds, oldest first.
    """

    def __init__(self, window: int = _WINDOW_BUCKETS) -> None:
        self._window = window
        self.points: list[tuple[int, int]] = []

    def add(self, stamp_ns: Times, receive_ns: Times) -> None:
        """Add (N,) stamps and receive times. Those of a bucket before the latest are ignored."""
        if not len(stamp_ns):
            return
        lags_ns = receive_ns - stamp_ns
        buckets = stamp_ns // BUCKET_NS
        bucket_starts = (np.flatnonzero(buckets[1:] != buckets[:-1]) + 1).tolist()
        for start, end in pairwise([0, *bucket_starts, len(lags_ns)]):
            best = start + int(lags_ns[start:end].argmin())
            self._add_point(int(stamp_ns[best]), int(lags_ns[best]))
        del self.points[: -self._window]

    def shift(self, step_ns: int) -> None:
        """Move the points to a clock that reads ``step_ns`` more, as after a counter wrap."""
        self.points = [(stamp_ns + step_ns, lag_ns - step_ns) for stamp_ns, lag_ns in self.points]

    def fit(self, prior_drift: float) -> LagLine:
        """Return the line under all points that lies closest to them. There must be a point.

        Args:
            prior_drift: The slope to keep until the points span enough time to show their own,
                or obviously lie on a steep one.
        """
        # Count from the last point, so that floats hold the nanoseconds exactly.
        last_stamp_ns, last_lag_ns = self.points[-1]
        stamps_ns = np.array([stamp_ns - last_stamp_ns for stamp_ns, _ in self.points], np.float64)
        lags_ns = np.array([lag_ns - last_lag_ns for _, lag_ns in self.points], np.float64)
        span_ns = -stamps_ns[0]
        if span_ns >= _MIN_DRIFT_SPAN_NS:
            drift = _hull_slope(stamps_ns, lags_ns)
        else:
            drift = _early_drift(stamps_ns, lags_ns, prior_drift)
        drift = float(np.clip(drift, -_MAX_DRIFT, _MAX_DRIFT))

        levels_ns = lags_ns - drift * stamps_ns
        lowest_ns = levels_ns.min()
        sigma_ns = np.nan
        if len(levels_ns) >= _MIN_POINTS_FOR_SIGMA:
            sigma_ns = float(np.median(levels_ns) - lowest_ns)
        return LagLine(last_stamp_ns, last_lag_ns + round(lowest_ns), drift, sigma_ns)

    def _add_point(self, stamp_ns: int, lag_ns: int) -> None:
        """Start a new bucket, or replace the latest bucket's point by a lower one."""
        points = self.points
        bucket = stamp_ns // BUCKET_NS
        if not points or bucket > points[-1][0] // BUCKET_NS:
            points.append((stamp_ns, lag_ns))
            return
        last_stamp_ns, last_lag_ns = points[-1]
        if bucket == last_stamp_ns // BUCKET_NS and lag_ns < last_lag_ns:
            points[-1] = (stamp_ns, lag_ns)


def _early_drift(stamps_ns: Floats, lags_ns: Floats, prior_drift: float) -> float:
    """Return the slope of a short span of points if it is obvious, and else ``prior_drift``.

    Without this, a clock that is 1% off would look like a stalled one before the span is long.
    """
    if len(stamps_ns) < _MIN_POINTS_FOR_SCATTER:
        return prior_drift
    slope = _hull_slope(stamps_ns, lags_ns)
    change_ns = abs(slope - prior_drift) * (stamps_ns[-1] - stamps_ns[0])
    levels_ns = np.sort(lags_ns - slope * stamps_ns)
    # Leave out the highest point if there are enough: its bucket may only just have begun.
    top = max(_MIN_POINTS_FOR_SCATTER - 1, len(levels_ns) - 2)
    scatter_ns = levels_ns[top] - levels_ns[0]
    is_obvious = change_ns > max(_OBVIOUS_CHANGE_NS, _OBVIOUS_SCATTERS * scatter_ns)
    return slope if is_obvious and abs(slope) <= _MAX_DRIFT else prior_drift


def _hull_slope(x: Floats, y: Floats) -> float:
    """Return the slope of the line under at least two points, by rising x, that is closest to them.

    That line is the edge of their lower convex hull which spans their mean x. We walk along the
    hull from the left until we get there. SciPy's ``ConvexHull`` takes six times as long, and
    refuses points that all lie on one line.
    """
    mean_x = x.mean()
    left = 0
    while True:
        slopes = (y[left + 1 :] - y[left]) / (x[left + 1 :] - x[left])
        right = left + 1 + int(slopes.argmin())
        if x[right] >= mean_x:
            return float(slopes.min())
        left = right
