"""Achieved rate and jitter, measured from sample times."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import SECOND
from contact_rig_sync.validity.channel_gaps import Gap
from contact_rig_sync.validity.gaps import find_gaps
from contact_rig_sync.validity.rhythm import measure_rhythm

# A longer silence than this, and than five periods, does not count against the rate.
_OUTAGE_NS = SECOND
# This many equal stamps in a row are a clock that froze, and no burst.
_FROZEN = 2000


@dataclass(frozen=True)
class Rate:
    """What a stream achieved. The figures are None with fewer than two distinct times.

    Attributes:
        rate_hz: Samples per second, with dropped samples counted against it, but not outages.
        period_ns: The usual time between samples.
        jitter_ns: The standard deviation of the intervals that are not gaps.
        backwards: How many samples are earlier than the one before.
        repeated: How many have the same time as the one before.
    """

    rate_hz: float | None = None
    period_ns: float | None = None
    jitter_ns: float | None = None
    gaps: tuple[Gap, ...] = ()
    backwards: int = 0
    repeated: int = 0


def measure_rate(time_ns: Times, gaps: Iterable[Gap] | None = None) -> Rate:
    """Measure times given in the order they arrived. Give their ``gaps`` if those are known."""
    times = np.sort(time_ns)
    steps = np.diff(time_ns)
    repeated = int((steps == 0).sum())
    if (times[_FROZEN:] == times[:-_FROZEN]).any():  # Stamps that froze say nothing of the rate.
        times = np.unique(times)
    if len(times) < 2 or times[0] == times[-1]:
        return Rate(repeated=repeated)
    if gaps is None:
        gaps = (Gap(gap.start_ns, gap.end_ns, gap.missing) for gap in find_gaps(time_ns))
    gaps = tuple(gaps)
    intervals = np.diff(times)
    period = _period(times)
    running = intervals[intervals <= max(_OUTAGE_NS, 5 * period)]
    holes = times[1:-1].searchsorted([gap.end_ns for gap in gaps])
    steady = np.delete(intervals, holes)
    return Rate(
        rate_hz=len(running) * SECOND / float(running.sum()) if running.any() else SECOND / period,
        period_ns=period,
        jitter_ns=float(steady.std()) if len(steady) else 0.0,
        gaps=gaps,
        backwards=int((steps < 0).sum()),
        repeated=repeated,
    )


def _period(times: Times) -> float:
    """The median interval; for samples that come in bursts, the mean with outages left out."""
    intervals = np.diff(times)
    rhythm = measure_rhythm(intervals)
    usual_ns = rhythm.period_ns if rhythm.in_bursts else float(np.median(intervals))
    return usual_ns or float(intervals.mean())
