"""Checks that all channels tell the same time.

There are four ways in which they may not:

- A channel's signal is measurably earlier or later than the others'.
- The recording computer's own clock stepped.
- A ``clock: rig`` channel is really stamped by another clock, which is offset, drifts or jumps.
- The mapping of a ``clock: device`` channel started again, or does not cover its samples.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, pairwise
from statistics import median_low

from contact_rig.spans import spans_of
from contact_rig.units import FOREVER_NS, MILLISECOND, SECOND
from contact_rig.wording import counted
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding, duration, error_if, unverified
from contact_rig_data.checks.measure.clock_shape import (
    MAX_AHEAD_NS,
    MAX_BEHIND_NS,
    MIN_TOTAL_DRIFT_NS,
    ClockShape,
    StampJump,
)
from contact_rig_data.checks.measure.clock_steps import ClockStep
from contact_rig_data.checks.track import ChannelTrack

# A slow transport may delay every message by up to this much.
_MAX_TRANSPORT_NS = 300 * MILLISECOND
# After a jump, a device clock's new mapping rests on too few samples for about this long.
_REMAPPING_NS = SECOND


def check_alignment(evidence: Evidence) -> Iterator[Finding]:
    """Report each channel that is not shown to be within the tolerance of the others."""
    for name, alignment in evidence.alignment.channels.items():
        reason = alignment.reason.rstrip(".")
        if alignment.verdict == "misaligned":
            yield Finding("error", "misaligned", name, f"{reason[:1].upper()}{reason[1:]}.")
        elif alignment.verdict == "unverified":
            text = f"Its alignment could not be verified: {reason}."
            yield unverified("alignment_unverified", name, text)


def check_clock_steps(evidence: Evidence) -> Iterator[Finding]:
    """Fail each episode that a step of the computer's clock touches."""
    context = evidence.context
    for step in evidence.clock_steps:
        if step.size_ns < 0:
            _mask_recorded_twice(step, evidence)
            direction = "back"
            effect = "so that time was recorded twice, and its samples are mixed up"
        else:
            direction = "forward"
            effect = "so that time never passed"
        text = (
            f"The computer's clock stepped {direction} by about {duration(abs(step.size_ns))} at "
            f"{context.describe_time(step.start_ns)}, {effect}."
        )
        finding = Finding("error", "clock_step", None, text)
        yield from context.in_each_episode(finding, (step.start_ns, step.end_ns))


def check_rig_clocks(evidence: Evidence) -> Iterator[Finding]:
    """Report the offset, drift and jumps of each channel that should be on the rig's clock.

    An offset or a drift that all channels share does not misalign them. It is put down to the
    recorder, and each channel is judged by what is left.
    """
    shared_lag_ns = evidence.recorder_lag_ns
    drifts = [shape.drift for shape in evidence.clock_shapes.values()]
    shared_drift = median_low(drifts) if len(drifts) > 1 and all(drifts) else 0.0
    if shared_lag_ns or shared_drift:
        text = (
            f"All stamps differ from their receive times, by {duration(-shared_lag_ns)} and "
            f"{shared_drift * 1e6:+.0f} ppm. The recorder seems to have been on another clock."
        )
        yield unverified("recorder_clock", None, text)

    for name, shape in evidence.clock_shapes.items():
        track = evidence.tracks[name]
        # The lag at the start, and after each jump.
        lags_ns = [shape.lag_ns - shared_lag_ns]
        for jump in shape.jumps:
            lags_ns.append(lags_ns[-1] - jump.size_ns)
        # If the first lag is not believable, a jump may have set the clock right.
        starts_right = -MAX_AHEAD_NS <= lags_ns[0] <= MAX_BEHIND_NS
        lag_ns = lags_ns[0] if starts_right else min(lags_ns, key=abs)
        own = replace(shape, lag_ns=lag_ns, drift=shape.drift - shared_drift)
        yield from _offset_findings(track, lag_ns, evidence)
        yield from _drift_findings(name, own, evidence.context)
        if own.jumps:
            _mask_stamped_twice(track, own.jumps, evidence.context)
            yield from _worst_per_episode(list(_jump_findings(name, own, lags_ns, evidence)))


def check_device_clocks(evidence: Evidence) -> Iterator[Finding]:
    """Report jumps of each device clock, and samples that its recorded mapping does not cover."""
    for name, track in evidence.tracks.items():
        if track.channel.clock != "device":
            continue
        jump_times_ns = [
            piece.from_stamp_ns + piece.offset_ns
            for piece in evidence.clock_pieces
            if piece.channel == name and piece.reason == "jump"
        ]
        spans = spans_of((time_ns, time_ns + _REMAPPING_NS) for time_ns in jump_times_ns)
        text = "Its device clock jumped, and its times are uncertain"
        yield from evidence.context.weigh(track, "clock_jump", spans, text, contact_limit_ns=0)
        if count := evidence.unmapped[name]:
            text = (
                f"The recorded clock mapping does not cover {counted(count, track.noun)} of "
                f"{len(track)}, whose times are extrapolated or taken from their arrival."
            )
            if count > len(track) / 2:
                yield Finding("error", "unmapped", name, text)
            else:
                yield unverified("unmapped", name, text)


def _mask_recorded_twice(step: ClockStep, evidence: Evidence) -> None:
    """Mask, in every channel, the time that a step back repeated, and a period on each side."""
    for name, track in evidence.tracks.items():
        margin_ns = min(round(track.period_ns), -step.size_ns)
        stamps = spans_of([(step.start_ns - margin_ns, step.end_ns + margin_ns + 1)])
        evidence.context.mask(name, stamps - track.channel.latency_ns)


def _offset_findings(track: ChannelTrack, lag_ns: int, evidence: Evidence) -> Iterator[Finding]:
    """Report stamps that are ahead of their arrival, or far behind it."""
    context = evidence.context
    # The declared latency excuses an offset in its own direction.
    ahead_ns = -lag_ns - max(0, track.channel.latency_ns)
    behind_ns = lag_ns + min(0, track.channel.latency_ns)
    # Simulated time advances in ticks, and a shared lag hides each channel's transport delay.
    is_lag_vague = evidence.recorder_lag_ns or context.rig.use_sim_time
    slack_ns = _MAX_TRANSPORT_NS if is_lag_vague else 0
    if ahead_ns > context.tolerance_ns + slack_ns:
        text = f"Its stamps are {duration(-lag_ns)} ahead of the time they arrive."
        yield Finding(error_if(ahead_ns > MAX_AHEAD_NS), "clock_offset", track.name, text)
    elif behind_ns > _MAX_TRANSPORT_NS:
        text = f"Its stamps are always {duration(lag_ns)} or more old on arrival."
        yield Finding(error_if(behind_ns > MAX_BEHIND_NS), "clock_offset", track.name, text)


def _drift_findings(name: str, shape: ClockShape, context: CheckContext) -> Iterator[Finding]:
    total_ns = abs(shape.drift) * shape.span_ns
    if total_ns > MIN_TOTAL_DRIFT_NS:
        text = (
            f"Its stamps drift by {shape.drift * 1e6:+.0f} ppm against receive time, which is "
            f"{duration(total_ns)} over {duration(shape.span_ns)}."
        )
        yield Finding(error_if(total_ns > context.tolerance_ns), "clock_drift", name, text)


def _jump_findings(
    name: str, shape: ClockShape, lags_ns: list[int], evidence: Evidence
) -> Iterator[Finding]:
    """Fail each stretch between jumps whose lag is not the right one, and warn of other jumps.

    ``lags_ns`` has the lag of each stretch, and ``shape.lag_ns`` is the right one.
    """
    context = evidence.context
    jump_times_ns = [jump.time_ns - evidence.recorder_lag_ns for jump in shape.jumps]
    for index, stretch in enumerate(pairwise([-FOREVER_NS, *jump_times_ns, FOREVER_NS])):
        # A message names the jump that begins the stretch. For the first, the one that ends it.
        is_first = index == 0
        jump_index = 0 if is_first else index - 1
        size_ns = shape.jumps[jump_index].size_ns
        time_ns = jump_times_ns[jump_index]
        text = (
            f"Its stamps jump {'forward' if size_ns > 0 else 'back'} by "
            f"{duration(abs(size_ns))} at {context.describe_time(time_ns)}"
        )
        off_ns = abs(lags_ns[index] - shape.lag_ns)
        if off_ns > context.tolerance_ns:
            text += f", and are {duration(off_ns)} off {'before' if is_first else 'after'} that."
            yield from context.in_each_episode(Finding("error", "clock_jump", name, text), stretch)
        elif not is_first:
            warning = Finding("warning", "clock_jump", name, f"{text}.")
            yield from context.in_each_episode(warning, (time_ns, time_ns))


def _worst_per_episode(findings: list[Finding]) -> list[Finding]:
    """Keep each episode's first error, or else its first warning."""
    by_episode: dict[int | None, Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity != "error"):
        by_episode.setdefault(finding.episode, finding)
    return list(by_episode.values())


def _mask_stamped_twice(
    track: ChannelTrack, jumps: tuple[StampJump, ...], context: CheckContext
) -> None:
    """Mask the times that two stretches of samples both claim, as they do after a jump back."""
    bounds = [0, *(jump.row for jump in jumps), len(track)]
    stretches = [
        (int(track.time_ns[first]), int(track.time_ns[end - 1])) for first, end in pairwise(bounds)
    ]
    for one, other in combinations(stretches, 2):
        start_ns = max(one[0], other[0])
        end_ns = min(one[1], other[1])
        if end_ns - start_ns > context.tolerance_ns:
            context.mask(track.name, spans_of([(start_ns, end_ns + 1)]))
