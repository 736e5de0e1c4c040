"""Findings on when samples came: their rate, gaps, and stamps that are absent or out of order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.clock_shape import ClockShape
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding, counted, error_if, unverified
from contact_rig_data.checks.spans import Spans, lengths, merged, spans_of
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.latency.survey import is_timed
from contact_rig_sync.rates import measure_rate

_RATE_WARNING = 0.03
_RATE_ERROR = 0.10
# Channels start and stop this far apart in any recording.
_RAGGED_NS = 100 * MILLISECOND
_FAR_BACK_NS = 100 * MILLISECOND
_OUTAGE_SAMPLES = 4


@dataclass(frozen=True, eq=False)
class Pace:
    """``rate_hz`` has scattered losses counted against it, but not outages."""

    rate_hz: float | None
    gaps: Spans


def holes(time_ns: Times) -> Spans:
    """The time that missing samples would have taken up."""
    rate = measure_rate(time_ns)
    period_ns = round(rate.period_ns or 0)
    return spans_of((gap.start_ns + period_ns, gap.end_ns) for gap in rate.gaps)


def pace(track: Track, shape: ClockShape) -> Pace:
    """Measure each stretch between jumps of the clock on its own, since a jump loses nothing."""
    parts = np.split(track.time_ns, [jump.row for jump in shape.jumps])
    gaps = np.vstack([holes(part) for part in parts])
    outages = lengths(gaps)[lengths(gaps) > _OUTAGE_SAMPLES * track.period_ns]
    running_ns = sum(int(np.ptp(part)) for part in parts) - int(outages.sum())
    return Pace((len(track) - len(parts)) * SECOND / running_ns if running_ns > 0 else None, gaps)


def rates(track: Track, measured: Pace) -> Iterator[Finding]:
    """Compare the achieved rate with the declared one."""
    declared, achieved = track.channel.rate_hz, measured.rate_hz
    if track.channel.may_pause:
        return
    if achieved is None:
        yield unverified("rate", track.name, "It has too few distinct times to measure a rate.")
    elif declared and abs(excess := achieved / declared - 1) > _RATE_WARNING:
        text = (
            f"It achieves {achieved:.1f} Hz, {abs(excess):.0%} {'over' if excess > 0 else 'under'}"
            f" the declared {declared:g} Hz."
        )
        yield Finding(error_if(excess < -_RATE_ERROR), "rate", track.name, text)


def gaps(track: Track, measured: Pace, context: Context, lag_ns: int) -> Iterator[Finding]:
    """Holes, and a start or an end that leaves part of an episode without the channel."""
    if track.channel.may_pause:
        return
    yield from context.loss(track, "gap", measured.gaps, "It lacks {amount}")
    first_ns, last_ns = (time_ns - lag_ns for time_ns in track.received_ns)
    start_ns, end_ns = context.episodes[0].start_ns, context.episodes[-1].end_ns
    slack_ns = _RAGGED_NS + 1.5 * track.period_ns
    if first_ns - start_ns > slack_ns:
        late = spans_of([(start_ns, first_ns)])
        yield from context.loss(track, "gap", late, "It starts late, and lacks {amount}")
    if end_ns - last_ns > slack_ns:
        early = spans_of([(last_ns, end_ns)])
        yield from context.loss(track, "gap", early, "It ends early, and lacks {amount}")


def stamps(track: Track, shape: ClockShape, context: Context) -> Iterator[Finding]:
    """Messages that are damaged, have no stamp, or are stamped before the one before."""
    damaged, unstamped = track.has(Flag.DAMAGED), track.has(Flag.UNSTAMPED)
    yield from context.loss(track, "damaged", track.where(damaged), "Damage hides {amount}")
    if (unstamped | damaged).all() and unstamped.any():
        text = "Its messages have no stamps. Receive times stand in, with their delay and jitter."
        if is_timed(track.channel.spec):  # Most commands and plain numbers have no header.
            yield unverified("unstamped", track.name, text)
    elif not track.channel.spec.is_command:  # There a stamp of zero means "now".
        text = "Receive time stands in for the zero stamp of {amount}"
        spans = track.where(unstamped)
        yield from context.weigh(
            Fault("unstamped", track.name, spans, text, np.inf, np.inf, track.amount)
        )
    yield from _disorder(track, shape, context)


def _disorder(track: Track, shape: ClockShape, context: Context) -> Iterator[Finding]:
    stamped = ~track.has(Flag.DAMAGED | Flag.UNSTAMPED)
    steps = np.diff(track.time_ns)
    comparable = stamped[1:] & stamped[:-1] & (np.diff(track.pattern) == 0)
    comparable[[jump.row - 1 for jump in shape.jumps]] = False
    rows = np.flatnonzero(comparable & (steps < 0))
    spans = merged(np.column_stack([track.time_ns[rows + 1], track.time_ns[rows]]))
    bearable_ns = max(_FAR_BACK_NS, track.bearable_ns(context.tolerance_ns))
    yield from context.weigh(
        Fault("backwards", track.name, spans, "Its time goes back", bearable_ns)
    )
    if count := int(np.count_nonzero(comparable & (steps == 0))):
        text = f"The stamp of the message before is repeated by {counted(count, track.noun)}."
        yield Finding(error_if(count > 0.9 * len(track)), "repeated_stamp", track.name, text)
