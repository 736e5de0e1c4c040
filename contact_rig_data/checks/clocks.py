"""Findings on clocks: a rig channel that is on another one, and device clocks that jumped."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import accumulate, combinations, pairwise
from statistics import median_low

from contact_rig import topics
from contact_rig.spans import spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import counted
from contact_rig_data.checks.clock_shape import ClockShape, Jump
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding, duration, error_if, unverified
from contact_rig_data.checks.track import Track
from contact_rig_data.recording import Recording
from contact_rig_sync.clocks import ClockPiece

# Stamps this far ahead of their arrival, or this far behind it, are not on the rig's clock.
_AHEAD_NS = 50 * MILLISECOND
_BEHIND_NS = SECOND
_SLOW_NS = 300 * MILLISECOND
# After a jump, a device clock's new mapping rests on too few samples for about this long.
_SETTLING_NS = SECOND
_FOREVER_NS = 2**62


def shared_lag_ns(shapes: Mapping[str, ClockShape]) -> int:
    """How far the recorder's clock is from the one that all channels stamp with; usually 0."""
    lags = [shape.lag_ns for shape in shapes.values()]
    apart = lags and (min(lags) > _BEHIND_NS or max(lags) < -_AHEAD_NS)
    return median_low(lags) if apart else 0


def rig_clocks(
    tracks: Mapping[str, Track], shapes: Mapping[str, ClockShape], context: Context
) -> Iterator[Finding]:
    """What all channels share does not misalign them, and is put down to the recorder."""
    lag_ns = shared_lag_ns(shapes)
    drifts = [shape.drift for shape in shapes.values()]
    drift = median_low(drifts) if len(drifts) > 1 and all(drifts) else 0.0
    if lag_ns or drift:
        yield unverified(
            "recorder_clock",
            None,
            f"All stamps differ from their receive times, by {duration(-lag_ns)} and "
            f"{drift * 1e6:+.0f} ppm. The recorder seems to have been on another clock.",
        )
    for name, shape in shapes.items():
        own = replace(shape, lag_ns=shape.lag_ns - lag_ns, drift=shape.drift - drift)
        lags_ns = list(accumulate((-jump.size_ns for jump in own.jumps), initial=own.lag_ns))
        if not -_AHEAD_NS <= own.lag_ns <= _BEHIND_NS:  # A jump may have set the clock right.
            own = replace(own, lag_ns=min(lags_ns, key=abs))
        yield from _offset(tracks[name], own, context, relative=bool(lag_ns))
        yield from _drift(name, own, context)
        yield from _jumps(tracks[name], own, lags_ns, context, lag_ns)


def _offset(track: Track, shape: ClockShape, context: Context, relative: bool) -> Iterator[Finding]:
    early_ns = -shape.lag_ns - max(0, track.channel.latency_ns)
    late_ns = shape.lag_ns + min(0, track.channel.latency_ns)
    # Simulated time advances in ticks, and a shared lag hides each channel's transport delay.
    slack_ns = _SLOW_NS if relative or context.rig.use_sim_time else 0
    if early_ns > context.tolerance_ns + slack_ns:
        text = f"Its stamps are {duration(-shape.lag_ns)} ahead of the time they arrive."
        yield Finding(error_if(early_ns > _AHEAD_NS), "clock_offset", track.name, text)
    elif late_ns > _SLOW_NS:
        text = f"Its stamps are always {duration(shape.lag_ns)} or more old on arrival."
        yield Finding(error_if(late_ns > _BEHIND_NS), "clock_offset", track.name, text)


def _drift(name: str, shape: ClockShape, context: Context) -> Iterator[Finding]:
    total_ns = abs(shape.drift) * shape.span_ns
    if total_ns > MILLISECOND / 2:
        text = (
            f"Its stamps drift by {shape.drift * 1e6:+.0f} ppm against receive time, which is "
            f"{duration(total_ns)} over {duration(shape.span_ns)}."
        )
        yield Finding(error_if(total_ns > context.tolerance_ns), "clock_drift", name, text)


def in_episodes(finding: Finding, span: tuple[int, int], context: Context) -> Iterator[Finding]:
    """The finding once for each episode that a span touches, or else as a warning outside them."""
    touched = [e for e in context.episodes if e.start_ns <= span[1] and span[0] <= e.end_ns]
    for episode in touched:
        part = (max(span[0], episode.start_ns), min(span[1], episode.end_ns))
        placed = replace(finding, start_ns=part[0], end_ns=part[1], spans=(part,))
        yield replace(placed, scope="episode", episode=episode.index)
    if not touched:
        yield replace(finding, severity="warning", scope="outside")


def _jumps(
    track: Track, shape: ClockShape, lags_ns: list[int], context: Context, shared_ns: int
) -> Iterator[Finding]:
    """The stamps are wrong for as long as their lag is not the shape's own.

    ``lags_ns`` has the lag before the first jump, and after each. An episode gets one finding.
    """
    if not shape.jumps:
        return
    _mask_twice_stamped(track, shape.jumps, context)
    times = [jump.time_ns - shared_ns for jump in shape.jumps]
    found: list[Finding] = []
    for i, span in enumerate(pairwise([-_FOREVER_NS, *times, _FOREVER_NS])):
        jump = shape.jumps[max(0, i - 1)]
        time_ns = jump.time_ns - shared_ns
        off_ns = abs(lags_ns[i] - shape.lag_ns)
        text = (
            f"Its stamps jump {'forward' if jump.size_ns > 0 else 'back'} by "
            f"{duration(abs(jump.size_ns))} at {context.place(time_ns)}"
        )
        if off_ns > context.tolerance_ns:
            text += f", and are {duration(off_ns)} off {'after' if i else 'before'} that."
            found += in_episodes(Finding("error", "clock_jump", track.name, text), span, context)
        elif i:
            warning = Finding("warning", "clock_jump", track.name, f"{text}.")
            found += in_episodes(warning, (time_ns, time_ns), context)
    worst: dict[int | None, Finding] = {}
    for finding in sorted(found, key=lambda finding: finding.severity != "error"):
        worst.setdefault(finding.episode, finding)
    yield from worst.values()


def _mask_twice_stamped(track: Track, jumps: tuple[Jump, ...], context: Context) -> None:
    """After a jump back, two stretches of samples may claim the same times."""
    edges = [0, *(jump.row for jump in jumps), len(track)]
    stretches = [(int(track.time_ns[a]), int(track.time_ns[b - 1])) for a, b in pairwise(edges)]
    for one, other in combinations(stretches, 2):
        start_ns = max(one[0], other[0])
        end_ns = min(one[1], other[1])
        if end_ns - start_ns > context.tolerance_ns:
            context.mask(track.name, spans_of([(start_ns, end_ns + 1)]))


def device_clocks(
    recording: Recording, tracks: Mapping[str, Track], context: Context
) -> Iterator[Finding]:
    """From the recorded mappings, or those fitted in the recording's latest read."""
    recorded = map(ClockPiece.from_message, recording.decoded(topics.CLOCK_MAPS))
    jumps = [piece for piece in (*recorded, *recording.timeline.fitted) if piece.reason == "jump"]
    for name, track in tracks.items():
        if track.channel.clock != "device":
            continue
        times = [p.from_stamp_ns + p.offset_ns for p in jumps if p.channel == name]
        spans = spans_of((time_ns, time_ns + _SETTLING_NS) for time_ns in times)
        text = "Its device clock jumped, and its times are uncertain"
        yield from context.weigh(Fault("clock_jump", name, spans, text, 0))
        if count := recording.timeline.unmapped[name]:
            text = (
                f"The recorded clock mapping does not cover {counted(count, track.noun)} of "
                f"{len(track)}, whose times are extrapolated or taken from their arrival."
            )
            most = 2 * count > len(track)
            yield Finding(error_if(most), "unmapped", name, text, unverified=not most)
