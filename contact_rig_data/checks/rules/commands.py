"""Checks of commands: does the robot follow them, are their times right, and did all arrive?

A command is in force until the next one, and leads its motion by design. So it is never called
misaligned, and a command without ``rate_hz`` may pause for any length of time.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from contact_rig.samples import Floats
from contact_rig.spans import merged, overlap, spans_of
from contact_rig.units import MILLISECOND, from_ms
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding, duration, episode_finding, error_if
from contact_rig_data.checks.measure.following import CommandDrive
from contact_rig_data.checks.track import LAG_NS, STAMP_NS, ChannelTrack, SampleFlag
from contact_rig_sync.commands.movement import Movement
from contact_rig_sync.latency import Delay

# A command must be late by this many standard deviations of its measured delay.
_LATE_SIGMAS = 3.0
# A command that is received this much later than it was sent falls several frames too late.
_MAX_BACKLOG_NS = 200 * MILLISECOND

# A stream of commands is steady if this many intervals in a row hold no silence.
_STEADY_INTERVALS = 10
# A silence is an interval of more than this many periods.
_SILENCE_PERIODS = 5
# The motion is known at 20 Hz, which cannot show whether it went on through a shorter silence.
_MIN_SILENCE_NS = 250 * MILLISECOND
# This stands in for a command's delay if that could not be measured.
_DEFAULT_DELAY_MS = 100.0
# A target leaps if it changes across a silence by this many times its change for each message,
_LEAP_RATIO = 3.0
# which is averaged over this long on either side.
_SPEED_WINDOW_NS = 250 * MILLISECOND
# Motion goes on through a silence if it covers this share of a real move: 0.01 rad for a joint.
_MIN_TRAVEL = 0.1
# Each third of the silence must also have this share of that motion.
_MIN_SHARE_PER_THIRD = 0.05


def check_commands_are_followed(evidence: Evidence) -> Iterator[Finding]:
    """Report commands that stay constant while the robot moves, or that drive the wrong joints."""
    for episode in evidence.context.episodes:
        for fault in evidence.following.faults(episode.start_ns, episode.end_ns):
            severity = error_if(fault.moved_by is None)
            finding = episode_finding(severity, fault.code, fault.channel, fault.cause, episode)
            yield replace(finding, cure=fault.cure)


def check_command_delays(evidence: Evidence) -> Iterator[Finding]:
    """Report commands that come after their motion, and sensors that lead it as a command does."""
    for name, alignment in evidence.alignment.channels.items():
        if alignment.delay is None:
            continue
        if name in evidence.context.rig.commands:
            yield from _late_command_findings(name, alignment.delay, evidence)
        else:
            cause, _, cure = alignment.reason.partition(". ")
            text = f"It is declared as a sensor, but {cause}."
            yield Finding("error", "undeclared_command", name, text, cure=f"{cure}.")


def check_command_backlog(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report commands without stamps that arrived while every stamped channel was arriving late.

    Their receive times stand in for stamps, so they are then late too.
    """
    if not track.channel.spec.is_command:
        return
    receive_ns = track.time_ns[track.has(SampleFlag.UNSTAMPED)] + track.channel.latency_ns
    envelopes = [
        other.envelope
        for other in evidence.tracks.values()
        if other.channel.clock == "rig" and len(other.envelope)
    ]
    if not envelopes or not len(receive_ns):
        return
    # How much later than at its best each stamped channel was, when each command arrived.
    extra_lags_ns = []
    for envelope in envelopes:
        lag_ns = envelope[:, LAG_NS]
        arrival_ns = envelope[:, STAMP_NS] + lag_ns
        extra_lags_ns.append(np.interp(receive_ns, arrival_ns, lag_ns - lag_ns.min()))
    backlog_ns = np.min(extra_lags_ns, axis=0).astype(np.int64)
    in_transit = np.column_stack([receive_ns - backlog_ns, receive_ns])
    spans = merged(in_transit[backlog_ns > _MAX_BACKLOG_NS])
    text = (
        f"It has no stamps, and all messages arrived up to {duration(backlog_ns.max())} late, so "
        "its times are wrong"
    )
    yield from evidence.context.fail_episodes(track, "command_backlog", spans, text)


def check_lost_commands(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report silences of a command that may pause, in which the robot plainly went on getting it.

    That is so if a steady stream stops, the robot moves on, and the target resumes with a leap.
    """
    if not track.channel.may_pause:
        return
    following = evidence.following
    # After twice its delay, a robot that gets no new command has all but stopped.
    stopping_ns = 2 * _delay_ns(track.name, evidence)
    lost = []
    for start_ns, end_ns, period_ns in _silences(track):
        for drive in following.drives():
            if (
                drive.name == track.name
                and drive.movement is not None
                and _resumes_with_leap(drive, start_ns, end_ns, period_ns)
                and _moves_throughout(drive.movement, start_ns + stopping_ns, end_ns)
                and not following.other_mover(drive, start_ns, end_ns)
            ):
                lost.append((start_ns + period_ns, end_ns))
    spans = merged(spans_of(lost))
    spans = spans[overlap(spans, evidence.context.episode_spans) > 0]
    text = "It stops and then leaps while the robot moves on, so it lacks {amount}"
    yield from evidence.context.weigh_loss(track, "gap", spans, text)


def _late_command_findings(name: str, delay: Delay, evidence: Evidence) -> Iterator[Finding]:
    """Report a command that comes after its motion. It may lead the motion by any amount."""
    if delay.value is None or delay.channel is None:
        return
    late_ms = -delay.value
    # Holding a value ages it by half a period, and the motion's own stamps may be early.
    motion_offset_ms = evidence.alignment.channels[delay.channel].offset_ms or 0.0
    motion_early_ms = max(0.0, -motion_offset_ms)
    sigma_ms = delay.sigma or 0.0
    excused_ms = delay.period_ms / 2 + motion_early_ms + _LATE_SIGMAS * sigma_ms
    if late_ms - excused_ms > evidence.context.rig.tolerance_ms:
        text = (
            f"It comes {late_ms:.1f} ms after the motion of '{delay.channel}' that it should cause."
        )
        yield Finding("error", "command_late", name, text)


def _delay_ns(name: str, evidence: Evidence) -> int:
    """Return the time from a command to its motion: as measured, but not negative, or a default."""
    alignment = evidence.alignment.channels.get(name)
    if alignment is None or alignment.delay is None or alignment.delay.value is None:
        return from_ms(_DEFAULT_DELAY_MS)
    return from_ms(max(alignment.delay.value, 0))


def _silences(track: ChannelTrack) -> Iterator[tuple[int, int, int]]:
    """Yield the start and end of each silence after a steady stream, and that stream's period."""
    time_ns = np.sort(track.time_ns)
    intervals_ns = np.diff(time_ns)
    for row in np.flatnonzero(intervals_ns >= _MIN_SILENCE_NS).tolist():
        if row < _STEADY_INTERVALS:
            continue
        before_ns = intervals_ns[row - _STEADY_INTERVALS : row]
        period_ns = int(before_ns.mean())
        if before_ns.max() <= _SILENCE_PERIODS * period_ns < intervals_ns[row]:
            yield int(time_ns[row]), int(time_ns[row + 1]), period_ns


def _resumes_with_leap(drive: CommandDrive, start_ns: int, end_ns: int, period_ns: int) -> bool:
    """Return whether a target resumes far from where it stopped."""
    if drive.command.meaning != "place":
        return False  # A speed or a load may change by any amount at any time.
    time_ns = np.array([start_ns - _SPEED_WINDOW_NS, start_ns, end_ns, end_ns + _SPEED_WINDOW_NS])
    before, across, after = np.nan_to_num(_distances(drive.command.at(time_ns)))
    return bool(across > _LEAP_RATIO * max(before, after) * period_ns / _SPEED_WINDOW_NS)


def _moves_throughout(movement: Movement, start_ns: int, end_ns: int) -> bool:
    """Return whether there is motion in each third of the time from ``start_ns`` to ``end_ns``."""
    if end_ns <= start_ns or not movement.columns:
        return False
    thirds_ns = np.linspace(0, end_ns - start_ns, 4)
    elapsed_ns = movement.time_ns - start_ns
    columns = [np.interp(thirds_ns, elapsed_ns, column) for column in movement.values.T]
    travel = _distances(np.column_stack(columns) / movement.least_move)
    return bool(travel.sum() > _MIN_TRAVEL and travel.min() > _MIN_SHARE_PER_THIRD * travel.sum())


def _distances(positions: Floats) -> Floats:
    """Return (N - 1,) the distance from each of (N, K) positions to the next."""
    return np.asarray(np.linalg.norm(np.diff(positions, axis=0), axis=1))
