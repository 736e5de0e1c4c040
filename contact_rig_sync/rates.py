"""Achieved rate, jitter and gaps, measured from sample times."""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import SECOND

_OUTAGE_NS = SECOND
_NEIGHBOURS, _REACH = 8, 64
_FROZEN = 100


@dataclass(frozen=True)
class Gap:
    """The samples on either side of a hole, and about how many are missing."""

    start_ns: int
    end_ns: int
    missing: int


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


def measure_rate(time_ns: Times) -> Rate:
    """Measure times given in the order they arrived."""
    times, repeated = np.sort(time_ns), int((np.diff(time_ns) == 0).sum())
    if (times[_FROZEN:] == times[:-_FROZEN]).any():  # Stamps that froze say nothing of the rate.
        times = np.unique(times)
    if len(times) < 2 or times[0] == times[-1]:
        return Rate(repeated=repeated)
    intervals, period = np.diff(times), _period(times)
    holes = _holes(times, period)
    running = intervals[intervals <= max(_OUTAGE_NS, 5 * period)]
    return Rate(
        rate_hz=len(running) * SECOND / float(running.sum()) if running.any() else SECOND / period,
        period_ns=period,
        jitter_ns=float(np.delete(intervals, holes).std()),
        gaps=tuple(
            Gap(int(times[i]), int(times[i + 1]), max(1, round(intervals[i] / period) - 1))
            for i in holes
        ),
        backwards=int((np.diff(time_ns) < 0).sum()),
        repeated=repeated,
    )


def _catches_up(times: Times, period: float) -> bool:
    """Whether samples often come in a rush, as from a busy driver that stamps them late."""
    return bool((np.diff(times) < 0.5 * period).mean() > 0.02)


def _period(times: Times) -> float:
    """The median interval; for samples that come in bursts, the usual mean over longer strides."""
    stride = max(1, min(64, len(times) // 4))
    strides = (times[stride:] - times[:-stride]) / stride
    typical = np.quantile(strides, 0.5, method="lower")
    slow = float(strides[np.abs(strides - typical) <= typical / 2].mean())
    fast = float(np.median(np.diff(times)))
    return (slow if _catches_up(times, slow) else fast) or float(times[-1] - times[0]) / (
        len(times) - 1
    )


def _holes(times: Times, period: float) -> list[int]:
    """Indices of the long intervals that later samples do not make up for.

    A sample that was only stamped late is followed by short intervals, so its neighbours stay on
    one schedule. After a true loss, all later samples are at least a period behind it.
    """
    intervals = np.diff(times)
    holes, least = [], _REACH if _catches_up(times, period) else _NEIGHBOURS
    for i in np.flatnonzero(intervals > 1.5 * period).tolist():
        reach = min(_REACH, max(least, 2 * round(intervals[i] / period)))
        first, last = max(0, i + 1 - reach), min(len(times), i + 1 + reach)
        behind = (times[first:last] - times[i]) - period * np.arange(first - i, last - i)
        before, after = behind[: i + 1 - first], behind[i + 1 - first :].min()
        if after - before[-1] > 0.5 * period and after - before.min() > 0.7 * period:
            holes.append(i)
    return holes
