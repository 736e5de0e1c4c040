"""How a channel's stamps behave against receive time: their offset, drift and jumps."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.track import Track
from contact_rig_sync.clocks.envelope import BUCKET_NS, LagEnvelope, LagLine

_SMOOTHING = 5
_SMALLEST_JUMP_NS = 2 * MILLISECOND
_SHORTEST_FIT_NS = 4 * SECOND
_SMALLEST_DRIFT = 10e-6


@dataclass(frozen=True)
class Jump:
    """The stamps moved on by ``size_ns`` at ``row``, which was received at about ``time_ns``."""

    row: int
    time_ns: int
    size_ns: int


@dataclass(frozen=True)
class ClockShape:
    """``lag_ns`` is the least ``receive - stamp`` at the start.

    Attributes:
        drift: How much faster the stamps run than the rig's clock; 0 if that is within the noise.
        span_ns: The time over which the drift was measured.
    """

    lag_ns: int = 0
    drift: float = 0.0
    span_ns: int = 0
    jumps: tuple[Jump, ...] = ()


def clock_shape(track: Track) -> ClockShape:
    """Measure a ``clock: rig`` channel. Any other, or one without stamps, has a flat shape."""
    points = _fastest(track.envelope)
    if track.channel.clock == "device" or not len(points):
        return ClockShape()
    jumps = _jumps(track, points)
    segments = np.split(points, np.searchsorted(points[:, 0], [jump.row for jump in jumps]))
    longest = max(segments, key=len)
    span_ns = int(longest[-1, 1] - longest[0, 1])
    drift = _drift(longest) if span_ns >= _SHORTEST_FIT_NS and len(longest) >= 12 else 0.0
    opening = next(part for part in segments if len(part))[: 2 * _SMOOTHING, 2]
    # Of a command's few messages, the first may be an old one that its publisher retained.
    lag_ns = opening.min() if track.channel.may_pause else np.median(opening)
    return ClockShape(int(lag_ns), drift, span_ns, jumps)


def _fastest(envelope: Times) -> Times:
    """One point for each bucket, although blocks end inside them."""
    bucket = (envelope[:, 1] + envelope[:, 2]) // BUCKET_NS
    order = np.lexsort((envelope[:, 2], bucket))
    return envelope[np.sort(order[np.unique(bucket[order], return_index=True)[1]])]


def _jumps(track: Track, points: Times) -> tuple[Jump, ...]:
    """Lasting steps of the lag at which the stamps step too. A queue that fills moves only one."""
    if len(points) < _SMOOTHING:
        return ()
    padded = np.pad(points[:, 2], _SMOOTHING // 2, mode="reflect")
    steps = -np.diff(np.sort(sliding_window_view(padded, _SMOOTHING))[:, _SMOOTHING // 2])
    least = max(_SMALLEST_JUMP_NS, 10 * np.median(np.abs(np.diff(points[:, 2]))))
    jumps = {}
    for i in np.flatnonzero(np.abs(steps) > least).tolist():
        first, last = points[max(0, i - 1), 0], points[min(len(points) - 1, i + 2), 0]
        misfit = np.abs(np.diff(track.time_ns[first : last + 1]) - track.period_ns - steps[i])
        if misfit.min() < abs(steps[i]) / 4:
            row = int(first + 1 + misfit.argmin())
            time_ns = int(track.time_ns[row - 1] + points[max(0, i - 1), 2])
            jumps[row] = Jump(row, time_ns, int(steps[i]))
    return tuple(jumps[row] for row in sorted(jumps))


def _drift(points: Times) -> float:
    """The slope, if it stands out of the scatter and both halves of the points show it."""
    whole, halves = _fit(points), [_fit(half) for half in np.array_split(points, 2)]
    total_ns = abs(whole.drift) * (points[-1, 1] - points[0, 1])
    if abs(whole.drift) < _SMALLEST_DRIFT or total_ns < max(MILLISECOND / 2, 5 * whole.sigma_ns):
        return 0.0
    return -whole.drift if all(0.4 < half.drift / whole.drift < 2.5 for half in halves) else 0.0


def _fit(points: Times) -> LagLine:
    envelope = LagEnvelope(len(points))
    rising = points[np.unique(points[:, 1], return_index=True)[1]]
    envelope.add(rising[:, 1], rising[:, 1] + rising[:, 2])
    return envelope.fit(0.0)
