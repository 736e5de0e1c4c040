"""The rate and the jitter that a timeline achieved, measured from its sample times."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import SECOND
from contact_rig_sync.validity.coverage import Gap
from contact_rig_sync.validity.gaps import find_gaps
from contact_rig_sync.validity.rhythm import measure_rhythm

# The numbers in this file were chosen by judgement.

# A longer silence is an outage, which says nothing of the rate while the stream runs.
_OUTAGE_NS = SECOND
# An outage also lasts more than this many periods, so that a slow stream is not all outages.
_OUTAGE_PERIODS = 5
# More equal stamps than this are a clock that froze, and no burst.
_MAX_EQUAL_STAMPS = 2000


@dataclass(frozen=True)
class AchievedRate:
    """What a stream achieved. The first three are None with fewer than two distinct times.

    Attributes:
        rate_hz: Samples per second. Dropped samples count against it, but outages do not.
        period_ns: The usual time between samples.
        jitter_ns: The standard deviation of the intervals that are not gaps.
        gaps: The gaps that were left out of the jitter.
        backwards: How many samples are earlier than the one before.
        repeated: How many samples have the same time as the one before.
    """

    rate_hz: float | None = None
    period_ns: float | None = None
    jitter_ns: float | None = None
    gaps: tuple[Gap, ...] = ()
    backwards: int = 0
    repeated: int = 0


def measure_rate(time_ns: Times, gaps: Iterable[Gap] | None = None) -> AchievedRate:
    """Measure the rate and the jitter of one timeline.

    Args:
        time_ns: (N,) its times, in the order they arrived. N may be 0.
        gaps: Its gaps, if they are known already. Otherwise they are found here.
    """
    steps_ns = np.diff(time_ns)
    repeated = int((steps_ns == 0).sum())
    sorted_ns = np.sort(time_ns)
    has_frozen = (sorted_ns[_MAX_EQUAL_STAMPS:] == sorted_ns[:-_MAX_EQUAL_STAMPS]).any()
    if has_frozen:  # Stamps that froze say nothing of the rate.
        sorted_ns = np.unique(sorted_ns)
    if len(sorted_ns) < 2 or sorted_ns[0] == sorted_ns[-1]:
        return AchievedRate(repeated=repeated)

    intervals_ns = np.diff(sorted_ns)
    period_ns = _usual_period_ns(intervals_ns)
    running_ns = intervals_ns[intervals_ns <= max(_OUTAGE_NS, _OUTAGE_PERIODS * period_ns)]
    if running_ns.any():
        rate_hz = len(running_ns) * SECOND / float(running_ns.sum())
    else:
        rate_hz = SECOND / period_ns

    if gaps is None:
        gaps = (Gap(gap.start_ns, gap.end_ns, gap.missing) for gap in find_gaps(time_ns))
    gaps = tuple(gaps)
    gap_indices = sorted_ns[1:-1].searchsorted([gap.end_ns for gap in gaps])
    steady_ns = np.delete(intervals_ns, gap_indices)
    return AchievedRate(
        rate_hz=rate_hz,
        period_ns=period_ns,
        jitter_ns=float(steady_ns.std()) if len(steady_ns) else 0.0,
        gaps=gaps,
        backwards=int((steps_ns < 0).sum()),
        repeated=repeated,
    )


def _usual_period_ns(intervals_ns: Times) -> float:
    """Return the median interval; for samples in bursts, the mean with the losses left out."""
    rhythm = measure_rhythm(intervals_ns)
    period_ns = rhythm.period_ns if rhythm.in_bursts else float(np.median(intervals_ns))
    return period_ns or float(intervals_ns.mean())
