"""The lower envelope of ``receive - stamp``: the clock offset plus the least transport delay."""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND

BUCKET_NS = 250 * MILLISECOND
_WINDOW_BUCKETS = 240
_MIN_DRIFT_SPAN_NS = 2 * SECOND
# A ceramic or RC oscillator may be 2% off. This leaves room for the error of the fit.
_MAX_DRIFT = 0.025
# In a shorter span, a drift shows plainly once it has moved the lag by this much,
_PLAIN_CHANGE_NS = 2 * MILLISECOND
# and by this many times the scatter of at least three points about the line.
_PLAIN_SCATTERS = 4


@dataclass(frozen=True)
class Line:
    """``lag = lag_ns + drift * (stamp - stamp_ns)``, with a standard deviation."""

    stamp_ns: int
    lag_ns: int
    drift: float
    sigma_ns: float

    def at(self, stamp_ns: int) -> int:
        """The lag at one stamp."""
        return self.lag_ns + round(self.drift * (stamp_ns - self.stamp_ns))


class Envelope:
    """The least-delayed sample of each quarter second, over the last minute."""

    def __init__(self, window: int = _WINDOW_BUCKETS) -> None:
        self._window = window
        self.points: list[tuple[int, int]] = []

    def add(self, stamp_ns: Times, receive_ns: Times) -> None:
        """Take in samples whose stamps do not go back by more than a bucket."""
        lag, bucket = receive_ns - stamp_ns, stamp_ns // BUCKET_NS
        edges = [0, *(np.flatnonzero(bucket[1:] != bucket[:-1]) + 1).tolist(), len(lag)]
        for start, end in zip(edges, edges[1:] if len(lag) else [], strict=False):
            best = start + int(lag[start:end].argmin())
            point = int(stamp_ns[best]), int(lag[best])
            last_bucket = self.points[-1][0] // BUCKET_NS if self.points else None
            if last_bucket is None or bucket[best] > last_bucket:
                self.points.append(point)
            elif bucket[best] == last_bucket and point[1] < self.points[-1][1]:
                self.points[-1] = point
        del self.points[: -self._window]

    def shift(self, step_ns: int) -> None:
        """Move the points to a clock that reads ``step_ns`` more, as after a counter wrap."""
        self.points = [(stamp + step_ns, lag - step_ns) for stamp, lag in self.points]

    def fit(self, prior_drift: float) -> Line:
        """The line under all points that lies closest to them.

        It is the edge of their lower convex hull that spans their mean stamp. Until the points
        span enough time to show a slope, or plainly lie on a steep one, it keeps ``prior_drift``.
        """
        origin, base = self.points[-1]
        x = np.array([stamp - origin for stamp, _ in self.points], np.float64)
        y = np.array([lag - base for _, lag in self.points], np.float64)
        is_long = -x[0] >= _MIN_DRIFT_SPAN_NS
        drift = _hull_slope(x, y) if is_long else _early_drift(x, y, prior_drift)
        drift = float(np.clip(drift, -_MAX_DRIFT, _MAX_DRIFT))
        level = y - drift * x
        sigma = float(np.median(level) - level.min()) if len(x) >= 4 else np.nan
        return Line(origin, base + round(level.min()), drift, sigma)


def _early_drift(x: Floats, y: Floats, prior_drift: float) -> float:
    """A clock that is 1% off would look like a stalled one before the usual span is reached."""
    if len(x) < 3:
        return prior_drift
    slope = _hull_slope(x, y)
    change_ns = abs(slope - prior_drift) * (x[-1] - x[0])
    above_ns = np.sort(y - slope * x)
    # Two points are on the line anyway, and the last may be from a bucket that has just begun.
    scatter_ns = above_ns[max(2, len(x) - 2)] - above_ns[0]
    is_plain = change_ns > max(_PLAIN_CHANGE_NS, _PLAIN_SCATTERS * scatter_ns)
    return slope if is_plain and abs(slope) <= _MAX_DRIFT else prior_drift


def _hull_slope(x: Floats, y: Floats) -> float:
    """SciPy's ``ConvexHull`` takes six times as long, and refuses points on one line."""
    left, middle = 0, x.mean()
    while True:
        slopes = (y[left + 1 :] - y[left]) / (x[left + 1 :] - x[left])
        right = left + 1 + int(slopes.argmin())
        if x[right] >= middle:
            return float(slopes.min())
        left = right
