"""Findings on commands: those that the robot does not follow, that come late, or that were lost."""

from collections.abc import Iterator, Mapping

import numpy as np

from contact_rig.samples import Floats
from contact_rig.spans import merged, overlap, spans_of
from contact_rig.units import MILLISECOND, from_ms
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding, duration, error_if
from contact_rig_data.checks.following import Drive, Following
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.commands.movement import Movement
from contact_rig_sync.latency import ChannelAlignment

_CLEAR = 3.0  # Standard deviations by which a command must be late.
# A stream is steady if this many intervals in a row are no silence.
_STEADY_INTERVALS = 10
_SILENT_PERIODS = 5
# The motion is known at 20 Hz, which cannot show whether it went on through a shorter silence.
_SHORTEST_SILENCE_NS = 250 * MILLISECOND
_USUAL_DELAY_MS = 100.0  # Stands in for a delay that is not measurable.
_LEAP = 3.0  # Times the change from one message to the next, on either side of the silence.
_SPEED_OVER_NS = 250 * MILLISECOND  # That change is the mean over this long.
# Motion goes on through a silence if it covers this share of a real move (for a joint, 0.01 rad),
_LEAST_TRAVEL = 0.1
# and if each third of the silence has this share of it.
_LEAST_SHARE = 0.05
# A command that is received this much later than it was sent falls several frames too late.
_BACKLOG_NS = 200 * MILLISECOND


def findings(
    following: Following,
    tracks: Mapping[str, Track],
    alignment: Mapping[str, ChannelAlignment],
    context: Context,
) -> Iterator[Finding]:
    """Every finding that compares a command with the motion that it drives."""
    for episode in context.episodes:
        span = episode.start_ns, episode.end_ns
        for fault in following.faults(*span):
            severity = error_if(fault.moved_by is None)
            where = episode.index, *span
            yield Finding(
                severity, fault.code, fault.channel, fault.cause, "episode", *where, cure=fault.cure
            )
    for name, channel in alignment.items():
        if channel.delay and name not in context.rig.commands:
            cause, _, cure = channel.reason.partition(". ")
            text = f"It is declared as a sensor, but {cause}."
            yield Finding("error", "undeclared_command", name, text, cure=f"{cure}.")
        else:
            yield from _late(name, alignment, context)
    for name, track in tracks.items():
        if track.channel.spec.is_command:
            yield from _backlog(track, tracks, context)
        if track.channel.may_pause:
            delay = alignment[name].delay if name in alignment else None
            delay_ms = _USUAL_DELAY_MS if delay is None or delay.value is None else delay.value
            yield from _losses(track, following, from_ms(max(delay_ms, 0)), context)


def _late(
    name: str, alignment: Mapping[str, ChannelAlignment], context: Context
) -> Iterator[Finding]:
    """A command may lead its motion by any amount, but cannot come after it."""
    delay = alignment[name].delay
    if delay is None or delay.value is None or delay.channel is None:
        return
    # Holding a value ages it by half a period, and the motion's own stamps may be early.
    early_ms = max(0.0, -(alignment[delay.channel].offset_ms or 0.0))
    excused_ms = delay.period_ms / 2 + early_ms + _CLEAR * (delay.sigma or 0.0)
    if -delay.value - excused_ms > context.rig.tolerance_ms:
        text = (
            f"It comes {-delay.value:.1f} ms after the motion of '{delay.channel}' that it should "
            "cause."
        )
        yield Finding("error", "command_late", name, text)


def _backlog(command: Track, tracks: Mapping[str, Track], context: Context) -> Iterator[Finding]:
    """Commands with no stamp that arrived while every stamped channel was arriving late."""
    stamped = [t.envelope for t in tracks.values() if t.channel.clock == "rig" and len(t.envelope)]
    received_ns = command.time_ns[command.has(Flag.UNSTAMPED)] + command.channel.latency_ns
    if not stamped or not len(received_ns):
        return
    behind = []
    for envelope in stamped:
        lags_ns = envelope[:, 2]
        behind.append(np.interp(received_ns, envelope[:, 1] + lags_ns, lags_ns - lags_ns.min()))
    late_ns = np.min(behind, axis=0).astype(np.int64)
    spans = merged(np.column_stack([received_ns - late_ns, received_ns])[late_ns > _BACKLOG_NS])
    what = (
        f"It has no stamps, and all messages arrived up to {duration(late_ns.max())} late, so its "
        "times are wrong"
    )
    yield from context.weigh(Fault("command_backlog", command.name, spans, what, 0, 0))


def _losses(
    track: Track, following: Following, delay_ns: int, context: Context
) -> Iterator[Finding]:
    """Silences of a command that may pause, in which the robot went on getting it."""
    episodes = merged(spans_of((episode.start_ns, episode.end_ns) for episode in context.episodes))
    lost = [
        (start_ns + period_ns, end_ns)
        for start_ns, end_ns, period_ns in _silences(track)
        for drive in following.drives()
        if drive.name == track.name
        and drive.movement is not None
        and _leaps(drive, start_ns, end_ns, period_ns)
        # By twice its delay, a robot that gets no new command has all but stopped.
        and _goes_on(drive.movement, start_ns + 2 * delay_ns, end_ns)
        and not following.other_mover(drive, start_ns, end_ns)
    ]
    spans = merged(spans_of(lost))
    what = "It stops and then leaps while the robot moves on, so it lacks {amount}"
    return context.loss(track, "gap", spans[overlap(spans, episodes) > 0], what)


def _silences(track: Track) -> Iterator[tuple[int, int, int]]:
    """The start and the end of each silence after a steady stream, and that stream's period."""
    times = np.sort(track.time_ns)
    intervals = np.diff(times)
    for row in np.flatnonzero(intervals >= _SHORTEST_SILENCE_NS).tolist():
        before = intervals[max(0, row - _STEADY_INTERVALS) : row]
        if len(before) == _STEADY_INTERVALS:
            period_ns = int(before.mean())
            if before.max() <= _SILENT_PERIODS * period_ns < intervals[row]:
                yield int(times[row]), int(times[row + 1]), period_ns


def _leaps(drive: Drive, start_ns: int, end_ns: int, period_ns: int) -> bool:
    """Whether a target resumes far from where it stopped. A speed may change at any time."""
    if drive.command.meaning != "place":
        return False
    times = np.array([start_ns - _SPEED_OVER_NS, start_ns, end_ns, end_ns + _SPEED_OVER_NS])
    before, across, after = np.nan_to_num(_distances(drive.command.at(times)))
    return bool(across > _LEAP * max(before, after) * period_ns / _SPEED_OVER_NS)


def _goes_on(movement: Movement, start_ns: int, end_ns: int) -> bool:
    """Whether there is motion all through a stretch of time."""
    if end_ns <= start_ns or not movement.columns:
        return False
    thirds = np.linspace(0, end_ns - start_ns, 4)
    elapsed = movement.time_ns - start_ns
    places = np.column_stack([np.interp(thirds, elapsed, column) for column in movement.values.T])
    travel = _distances(places / movement.least_move)
    return bool(travel.sum() > _LEAST_TRAVEL and travel.min() > _LEAST_SHARE * travel.sum())


def _distances(places: Floats) -> Floats:
    """(N - 1,) the distance from each of (N, K) places to the next."""
    return np.asarray(np.linalg.norm(np.diff(places, axis=0), axis=1))
