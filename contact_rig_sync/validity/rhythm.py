"""How a timeline's samples usually follow one another: evenly, with jitter, or in bursts."""

from typing import NamedTuple

import numpy as np

from contact_rig.samples import Times

GAP_FACTOR = 1.5
"""An interval this many times the usual one has room for a lost sample."""

WITHIN_BURST = 0.25
"""Samples belong to one burst if they are closer than this share of the time between bursts."""

# Jitter widens the limit to this many of its standard deviations above the usual interval.
_JITTER_SIGMAS = 3.0
# The standard deviation of normal noise, in units of its median absolute deviation.
_SIGMA_PER_DEVIATION = 1.4826
# A stream comes in bursts if at least this share of its intervals lie within one,
_LEAST_SHARE_IN_BURSTS = 0.2
# and those take up no more than this share of the time. Longer runs are samples between losses.
_MOST_TIME_IN_BURSTS = 1 / 3
# A pause between bursts is a loss, and left out of the period, beyond this many usual ones,
_LOSS_PAUSES = 1.75
# and this many times what the longer ones exceed the usual one by.
_LOSS_SPREADS = 4
# A declared period is taken to be met by a measured one that is within this share of it.
_AS_DECLARED = 0.25


class Rhythm(NamedTuple):
    """All zeros while nothing is known.

    Attributes:
        period_ns: The mean time for each sample, while none is lost.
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
        """About how many samples usually come together."""
        return max(1, round(self.spacing_ns / self.period_ns)) if self.in_bursts else 1


def even_rhythm(period_ns: float) -> Rhythm:
    """That of samples which come exactly every ``period_ns``."""
    return Rhythm(period_ns, round(period_ns), round(GAP_FACTOR * period_ns))


def measure_rhythm(intervals: Times, declared_ns: float = 0.0) -> Rhythm:
    """The rhythm of consecutive intervals, none of them negative, among which may be gaps.

    Args:
        intervals: At least one.
        declared_ns: The period that the rig file expects, or 0. It only decides between two
            readings of the same stamps: bursts, or short runs with losses between them.
    """
    ordered = np.sort(intervals)
    median_ns = int(ordered[(len(ordered) - 1) // 2])
    bursts = _as_bursts(intervals, ordered, declared_ns)
    if bursts and not _meets(median_ns, declared_ns):
        return bursts
    if not median_ns:
        return Rhythm()
    deviations = np.abs(ordered - median_ns)
    middle = (len(ordered) - 1) // 2
    sigma_ns = _SIGMA_PER_DEVIATION * float(np.partition(deviations, middle)[middle])
    leeway_ns = max((GAP_FACTOR - 1) * median_ns, _JITTER_SIGMAS * sigma_ns)
    period_ns = float(ordered[deviations <= leeway_ns].mean())
    return Rhythm(period_ns, median_ns, round(median_ns + leeway_ns))


def _as_bursts(intervals: Times, ordered: Times, declared_ns: float) -> Rhythm | None:
    """The rhythm if the samples come in bursts. The longest interval may be an outage."""
    elapsed = np.cumsum(ordered[:-1])
    if not len(elapsed) or not elapsed[-1]:
        return None
    spacing_ns = int(ordered[elapsed.searchsorted(elapsed[-1] / 2)])
    close = int(ordered.searchsorted(WITHIN_BURST * spacing_ns))
    if close < _LEAST_SHARE_IN_BURSTS * len(ordered):
        return None
    pauses = np.flatnonzero(intervals >= WITHIN_BURST * spacing_ns)
    whole_bursts = intervals[pauses[0] + 1 : pauses[-1] + 1]
    longer_ns = max(spacing_ns, ordered[-2 - len(pauses) // 10])  # Nine in ten are no longer.
    longest_ns = _LOSS_PAUSES * spacing_ns + _LOSS_SPREADS * (longer_ns - spacing_ns)
    running = whole_bursts[whole_bursts <= longest_ns]
    period_ns = float(running.mean()) if running.any() else 0.0
    is_tight = elapsed[close - 1] <= _MOST_TIME_IN_BURSTS * elapsed[-1]
    if not period_ns or not (is_tight or _meets(period_ns, declared_ns)):
        return None
    return Rhythm(period_ns, spacing_ns, round(GAP_FACTOR * spacing_ns), in_bursts=True)


def _meets(period_ns: float, declared_ns: float) -> bool:
    return abs(period_ns - declared_ns) < _AS_DECLARED * declared_ns
