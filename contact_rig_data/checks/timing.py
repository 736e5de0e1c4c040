"""Findings on when samples came: their rate, gaps, and stamps that are absent or out of order."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.samples import Mask, Times
from contact_rig.spans import Spans, clipped, lengths, merged, overlap, spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import counted
from contact_rig_data.checks.clock_shape import ClockShape
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding, error_if, unverified
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.latency.survey import is_timed
from contact_rig_sync.validity.coverage import (
    WHOLE_MESSAGE,
    Coverage,
    channel_gaps,
    coarsest_timeline,
    describe_precision,
)
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS, find_gaps
from contact_rig_sync.validity.rhythm import Rhythm, even_rhythm

# How far the achieved rate may be from the declared one, as a share of it.
_RATE_WARNING = 0.03
_RATE_ERROR = 0.10
# With no declared rate, an episode may lack this share of its samples in short gaps.
_MOST_LACKING = 1 / 3
# An episode's own rate is judged if it should hold this many samples.
_FEWEST_FOR_RATE = 50
# Channels start and stop this far apart in any recording.
_RAGGED_NS = 100 * MILLISECOND
# Time that goes back by less than this is samples out of order.
_FAR_BACK_NS = 100 * MILLISECOND
# A gap of more samples than this is an outage, which does not count against the rate.
_OUTAGE_SAMPLES = 4
# Stamps that are coarser than this cannot place a sample in a motion at all.
_COARSEST_NS = 250 * MILLISECOND
# A stamp that is late by this many tolerances is worth a word, although no sample is lost.
_LATE_TOLERANCES = 2


@dataclass(frozen=True, eq=False)
class Pace:
    """How a channel's samples came.

    Attributes:
        rate_hz: With scattered losses counted against it, but not outages.
        gaps: The time that the missing samples would have taken up.
        outages: The long gaps, and the time that a clock leapt over.
        late: For each late stamp that was made up for, the time by which it was late.
        coarsest: Its timeline with the least precise stamps, if any is imprecise.
    """

    rate_hz: float | None
    gaps: Spans
    outages: Spans
    late: Spans
    rhythm: Rhythm
    coarsest: Coverage | None

    @property
    def precision_ms(self) -> float | None:
        """How far off a stamp may be, where they come in bursts or are often late."""
        return (self.coarsest.precision_ns or 0) / MILLISECOND if self.coarsest else None


def holes(time_ns: Times) -> Spans:
    """The time that the missing samples of one timeline would have taken up."""
    gaps = find_gaps(time_ns)
    spans = spans_of((gap.start_ns + gap.rhythm.spacing_ns, gap.end_ns) for gap in gaps)
    return np.asarray(spans[lengths(spans) > 0])


def pace(
    track: Track, shape: ClockShape, coverages: Mapping[str, Coverage], skipped: Spans
) -> Pace:
    """A jump of a clock loses nothing. ``skipped`` is the time that the computer's leapt over."""
    whole = coverages.get(WHOLE_MESSAGE)
    rhythm = whole.rhythm if whole else even_rhythm(track.period_ns)
    gaps = _missing(track, whole, coverages) if whole else holes(track.time_ns)
    gaps = gaps[~np.isin(gaps[:, 1], track.time_ns[[jump.row for jump in shape.jumps]])]
    is_skipped = overlap(gaps, skipped) > 0
    outages = gaps[is_skipped | (lengths(gaps) > _OUTAGE_SAMPLES * track.period_ns)]
    parts = np.split(track.time_ns, [jump.row for jump in shape.jumps])
    running_ns = sum(_running_ns(part, outages, rhythm) for part in parts)
    return Pace(
        rate_hz=(len(track) - len(parts)) * SECOND / running_ns if running_ns > 0 else None,
        gaps=gaps[~is_skipped],
        outages=outages,
        late=whole.late + np.array([rhythm.spacing_ns, 0]) if whole else spans_of([]),
        rhythm=rhythm,
        coarsest=coarsest_timeline(track.channel, coverages),
    )


def _running_ns(times: Times, outages: Spans, rhythm: Rhythm) -> int:
    """The time that samples span, without the outages and the leaps to wild stamps."""
    ordered = np.sort(times, kind="stable")
    leaps = np.flatnonzero(np.diff(ordered) > max(CLOCK_JUMP_NS, _OUTAGE_SAMPLES * rhythm.limit_ns))
    leapt = np.column_stack([ordered[leaps] + rhythm.spacing_ns, ordered[leaps + 1]])
    idle = merged(np.vstack([clipped(outages, ordered[0], ordered[-1]), leapt]))
    return int(ordered[-1] - ordered[0] - lengths(idle).sum())


def _missing(track: Track, whole: Coverage, coverages: Mapping[str, Coverage]) -> Spans:
    """Where messages are missing. A joint that is absent from those that came is another fault."""
    spans = spans_of((gap.start_ns, gap.end_ns) for gap in whole.gaps)
    of_joints = spans_of((g.start_ns, g.end_ns) for g in channel_gaps(track.channel, coverages))
    spans = spans[overlap(spans, of_joints) > 0]
    if not track.channel.spec.is_sound:  # The gap of a sound starts where its block ends.
        spans[:, 0] += np.minimum(whole.rhythm.spacing_ns, lengths(spans) * 2 // 3)
    return spans


def rates(track: Track, measured: Pace, context: Context) -> Iterator[Finding]:
    """Compare the achieved rate with the declared one. A fall spoils only its own episodes."""
    declared = track.channel.rate_hz
    if track.channel.may_pause:
        return
    if measured.rate_hz is None:
        yield unverified("rate", track.name, "It has too few distinct times to measure a rate.")
        return
    judged = [(e, _rate_in(track, measured, e)) for e in context.episodes]
    achieved = {episode.index: rate_hz for episode, rate_hz in judged if rate_hz is not None}
    if not declared:
        yield from _slumps(track, measured, context)
        return
    slow = {i: rate_hz for i, rate_hz in achieved.items() if rate_hz < (1 - _RATE_ERROR) * declared}
    if slow and len(slow) < len(achieved):
        for index, rate_hz in slow.items():
            yield Finding("error", "rate", track.name, _beside(rate_hz, declared), "episode", index)
    elif all(
        abs(hz / declared - 1) > _RATE_WARNING for hz in (measured.rate_hz, *achieved.values())
    ):
        is_slow = measured.rate_hz < (1 - _RATE_ERROR) * declared
        yield Finding(error_if(is_slow), "rate", track.name, _beside(measured.rate_hz, declared))


def _beside(achieved: float, declared: float) -> str:
    excess = achieved / declared - 1
    side = "over" if excess > 0 else "under"
    return f"It achieves {achieved:.1f} Hz, {abs(excess):.0%} {side} the declared {declared:g} Hz."


def _rate_in(track: Track, measured: Pace, episode: Episode) -> float | None:
    """The rate in one episode, without its outages. None if too little of it remains."""
    times = track.time_ns[(track.time_ns >= episode.start_ns) & (track.time_ns <= episode.end_ns)]
    if len(times) < 2:
        return None
    running_ns = _running_ns(times, measured.outages, measured.rhythm)
    if running_ns < max(1, _FEWEST_FOR_RATE * measured.rhythm.spacing_ns):
        return None
    return (len(times) - 1) * SECOND / running_ns


def _slumps(track: Track, measured: Pace, context: Context) -> Iterator[Finding]:
    """Episodes that lack much of a channel in gaps, none of which need be serious by itself."""
    if track.channel.spec.tracked or track.channel.spec.subject == "hand":
        return
    for episode in context.episodes:
        gaps = clipped(measured.gaps, episode.start_ns, episode.end_ns)
        lacking = int(lengths(gaps).sum()) / max(1, episode.end_ns - episode.start_ns)
        if lacking > _MOST_LACKING and len(gaps) > _OUTAGE_SAMPLES:
            text = f"Its rate falls, and it lacks {lacking:.0%} of its usual {track.noun}s."
            yield Finding("error", "rate", track.name, text, "episode", episode.index)


def _precision(track: Track, measured: Pace, context: Context) -> Iterator[Finding]:
    """Stamps that come in bursts or late. No sample is lost, but its time is less sure."""
    if coarsest := measured.coarsest:
        severity = error_if((coarsest.precision_ns or 0) > _COARSEST_NS)
        text = f"Its {describe_precision(coarsest)}"
        yield Finding(severity, "imprecise_stamps", track.name, text)
    elif not track.has(Flag.DAMAGED | Flag.UNSTAMPED).any():
        late = measured.late[lengths(measured.late) > _LATE_TOLERANCES * context.tolerance_ns]
        text = "No sample is lost, but its stamps are late"
        fault = Fault("imprecise_stamps", track.name, late, text, np.inf, np.inf)
        yield from context.weigh(fault)


def gaps(track: Track, measured: Pace, context: Context, lag_ns: int) -> Iterator[Finding]:
    """Holes, and a start or an end that leaves part of an episode without the channel."""
    if track.channel.may_pause:
        return
    yield from context.loss(track, "gap", measured.gaps, "It lacks {amount}")
    first_ns, last_ns = (time_ns - lag_ns for time_ns in track.received_ns)
    start_ns, end_ns = context.episodes[0].start_ns, context.episodes[-1].end_ns
    slack_ns = _RAGGED_NS + max(measured.rhythm.limit_ns, 1.5 * track.period_ns)
    if first_ns - start_ns > slack_ns:
        late = spans_of([(start_ns, first_ns)])
        yield from context.loss(track, "gap", late, "It starts late, and lacks {amount}")
    if end_ns - last_ns > slack_ns:
        early = spans_of([(last_ns, end_ns)])
        yield from context.loss(track, "gap", early, "It ends early, and lacks {amount}")


def stamps(track: Track, shape: ClockShape, measured: Pace, context: Context) -> Iterator[Finding]:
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
    yield from _disorder(track, shape, measured, context)
    yield from _precision(track, measured, context)


def _disorder(
    track: Track, shape: ClockShape, measured: Pace, context: Context
) -> Iterator[Finding]:
    stamped = ~track.has(Flag.DAMAGED | Flag.UNSTAMPED)
    steps = np.diff(track.time_ns)
    comparable = stamped[1:] & stamped[:-1] & (np.diff(track.pattern) == 0)
    comparable[[jump.row - 1 for jump in shape.jumps]] = False
    rows = np.flatnonzero(comparable & (steps < 0))
    rows = rows[~_is_wild(track.time_ns, rows)]
    spans = merged(np.column_stack([track.time_ns[rows + 1], track.time_ns[rows]]))
    bearable_ns = max(_FAR_BACK_NS, track.bearable_ns(context.tolerance_ns))
    yield from context.weigh(
        Fault("backwards", track.name, spans, "Its time goes back", bearable_ns)
    )
    count = int(np.count_nonzero(comparable & (steps == 0)))
    if count and not measured.coarsest:  # Bursts repeat their stamps, and have their own finding.
        text = f"The stamp of the message before is repeated by {counted(count, track.noun)}."
        yield Finding(error_if(count > 0.9 * len(track)), "repeated_stamp", track.name, text)


def _is_wild(times: Times, rows: Times) -> Mask:
    """Which steps back, after ``rows``, lead to or from one lone stamp. Strays have a finding."""
    around = times.take(rows[:, None] + np.arange(-1, 3), mode="clip")
    is_back = np.abs(around[:, 2:] - around[:, :2]).min(axis=1) < CLOCK_JUMP_NS
    return np.asarray(is_back & (times[rows] - times[rows + 1] > 2 * CLOCK_JUMP_NS))
