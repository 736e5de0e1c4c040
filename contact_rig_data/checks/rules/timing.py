"""Checks of when samples came: their rate, their gaps, and the quality of their stamps.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask, Times
from contact_rig.spans import clipped, lengths, merged, spans_of
from contact_rig.units import MILLISECOND
from contact_rig.wording import counted
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import (
    Finding,
    episode_finding,
    error_if,
    unverified,
    with_spans,
)
from contact_rig_data.checks.measure.pace import episode_rate_hz
from contact_rig_data.checks.measure.strays import MIN_ASTRAY_SAMPLES
from contact_rig_data.checks.track import ChannelTrack, SampleFlag
from contact_rig_sync.latency.survey import is_timed
from contact_rig_sync.validity.coverage import describe_precision
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS

# A rate that differs from the declared one by more than this share of it is a warning.
_RATE_WARNING_SHARE = 0.03
# One that is slower by more than this share is an error.
_RATE_ERROR_SHARE = 0.10
# With no declared rate, the rate has fallen if gaps take up more than this share of an episode,
_MAX_LACKING_SHARE = 1 / 3
# and there are more gaps than this. A few long ones are outages, which have findings of their own.
_FEW_GAPS = 4

# In any recording, channels start and stop this far apart,
_RAGGED_NS = 100 * MILLISECOND
# plus the wait for a sample, which is at least this many periods.
_RAGGED_PERIODS = 1.5

# Time that goes back by less than this is only samples out of order, even during contact.
_MAX_REORDERING_NS = 100 * MILLISECOND
# If more than this share of samples repeat the stamp before, the stamps tell nothing.
_MAX_REPEATED_STAMP_SHARE = 0.9
# Stamps that are less precise than this cannot place a sample in a motion at all.
_MAX_IMPRECISION_NS = 250 * MILLISECOND
# A stamp that is late by this many tolerances is worth a warning, although no sample is lost.
_LATE_TOLERANCES = 2

# An error with one of these codes explains a channel's strays, so they get no finding of their own.
_CAUSES_OF_STRAYS = ("clock_offset", "clock_jump", "backwards")
# The samples that have no stamp of their own.
_NO_STAMP = SampleFlag.DAMAGED | SampleFlag.UNSTAMPED


def check_rate(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Compare the achieved rate with the declared one. A fall spoils only its own episodes."""
    if track.channel.may_pause:
        return
    pace = evidence.paces[track.name]
    declared_hz = track.channel.rate_hz
    if pace.rate_hz is None:
        yield unverified("rate", track.name, "It has too few distinct times to measure a rate.")
        return
    if not declared_hz:
        yield from _falls_in_rate(track, evidence)
        return

    episode_rates_hz = {}
    for episode in evidence.context.episodes:
        rate_hz = episode_rate_hz(track, pace, episode)
        if rate_hz is not None:
            episode_rates_hz[episode.index] = rate_hz
    slowest_hz = (1 - _RATE_ERROR_SHARE) * declared_hz
    slow_episodes = [index for index, rate_hz in episode_rates_hz.items() if rate_hz < slowest_hz]
    all_rates_hz = [pace.rate_hz, *episode_rates_hz.values()]
    if 0 < len(slow_episodes) < len(episode_rates_hz):
        for index in slow_episodes:
            text = _describe_rate(episode_rates_hz[index], declared_hz)
            yield Finding("error", "rate", track.name, text, scope="episode", episode=index)
    elif all(abs(rate_hz / declared_hz - 1) > _RATE_WARNING_SHARE for rate_hz in all_rates_hz):
        text = _describe_rate(pace.rate_hz, declared_hz)
        yield Finding(error_if(pace.rate_hz < slowest_hz), "rate", track.name, text)


def check_gaps(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report missing samples, and a start or an end that leaves part of an episode without any."""
    if track.channel.may_pause:
        return
    context = evidence.context
    pace = evidence.paces[track.name]
    yield from context.weigh_loss(track, "gap", pace.gaps, "It lacks {amount}")

    first_ns = track.received_ns[0] - evidence.recorder_lag_ns
    last_ns = track.received_ns[1] - evidence.recorder_lag_ns
    start_ns = context.episodes[0].start_ns
    end_ns = context.episodes[-1].end_ns
    slack_ns = _RAGGED_NS + max(pace.rhythm.limit_ns, _RAGGED_PERIODS * track.period_ns)
    if first_ns - start_ns > slack_ns:
        spans = spans_of([(start_ns, first_ns)])
        yield from context.weigh_loss(track, "gap", spans, "It starts late, and lacks {amount}")
    if end_ns - last_ns > slack_ns:
        spans = spans_of([(last_ns, end_ns)])
        yield from context.weigh_loss(track, "gap", spans, "It ends early, and lacks {amount}")


def check_missing_stamps(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report samples whose stamps are zero or absent, so that receive times stand in."""
    spec = track.channel.spec
    is_unstamped = track.has(SampleFlag.UNSTAMPED)
    if is_unstamped.any() and track.has(_NO_STAMP).all():
        text = "Its messages have no stamps. Receive times stand in, with their delay and jitter."
        if is_timed(spec):  # Most commands and plain numbers have no header.
            yield unverified("unstamped", track.name, text)
    elif not spec.is_command:  # In a command, a stamp of zero means "now".
        text = "Receive time stands in for the zero stamp of {amount}"
        yield from evidence.context.warn(track, "unstamped", track.spans_where(is_unstamped), text)


def check_stamp_order(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report stamps that are earlier than the one before, or equal to it."""
    context = evidence.context
    time_ns = track.time_ns
    intervals_ns = np.diff(time_ns)
    # Two neighbours are compared if both have stamps, and no jump of the clock parts them. They
    # must also have the same columns, or else they come from two publishers.
    is_stamped = ~track.has(_NO_STAMP)
    is_comparable = is_stamped[1:] & is_stamped[:-1] & (np.diff(track.pattern) == 0)
    is_comparable[[jump.row - 1 for jump in evidence.clock_shapes[track.name].jumps]] = False

    rows = np.flatnonzero(is_comparable & (intervals_ns < 0))
    rows = rows[~_is_beside_lone_stray(time_ns, rows)]
    spans = merged(np.column_stack([time_ns[rows + 1], time_ns[rows]]))
    limit_ns = max(_MAX_REORDERING_NS, track.bearable_ns(context.tolerance_ns))
    text = "Its time goes back"
    yield from context.weigh(track, "backwards", spans, text, contact_limit_ns=limit_ns)

    count = int(np.count_nonzero(is_comparable & (intervals_ns == 0)))
    # Bursts repeat their stamps, and are reported as imprecise instead.
    if count and not evidence.paces[track.name].coarsest:
        severity = error_if(count > _MAX_REPEATED_STAMP_SHARE * len(track))
        text = f"The stamp of the message before is repeated by {counted(count, track.noun)}."
        yield Finding(severity, "repeated_stamp", track.name, text)


def check_stamp_precision(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report stamps that come in bursts or late. No sample is lost, but its time is less sure."""
    context = evidence.context
    pace = evidence.paces[track.name]
    if pace.coarsest:
        severity = error_if((pace.coarsest.precision_ns or 0) > _MAX_IMPRECISION_NS)
        text = f"Its {describe_precision(pace.coarsest)}"
        yield Finding(severity, "imprecise_stamps", track.name, text)
    elif not track.has(_NO_STAMP).any():
        spans = pace.late[lengths(pace.late) > _LATE_TOLERANCES * context.tolerance_ns]
        text = "No sample is lost, but its stamps are late"
        yield from context.warn(track, "imprecise_stamps", spans, text)


def check_strays(evidence: Evidence) -> Iterator[Finding]:
    """Report samples whose stamps give them no place in time, unless an error names the cause."""
    for name in evidence.context.rig.channels:
        causes = [
            finding
            for finding in evidence.findings
            if finding.channel == name
            and finding.code in _CAUSES_OF_STRAYS
            and finding.severity == "error"
        ]
        if not evidence.strays.finder.has_only_strays(name):
            yield from _stray_findings(name, causes, evidence)
        elif not any(cause.scope == "session" for cause in causes):
            text = "All its samples are stamped far from when they were received."
            yield Finding("error", "stray", name, text)


def _describe_rate(achieved_hz: float, declared_hz: float) -> str:
    excess = achieved_hz / declared_hz - 1
    side = "over" if excess > 0 else "under"
    return (
        f"It achieves {achieved_hz:.1f} Hz, {abs(excess):.0%} {side} the declared "
        f"{declared_hz:g} Hz."
    )


def _falls_in_rate(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Fail episodes that lack much of a channel in many gaps, none of which need be serious."""
    spec = track.channel.spec
    if spec.tracked or spec.subject == "hand":
        return  # A tracker may lose sight of its target at any time.
    for episode in evidence.context.episodes:
        gaps = clipped(evidence.paces[track.name].gaps, episode.start_ns, episode.end_ns)
        lacking_share = int(lengths(gaps).sum()) / max(1, episode.end_ns - episode.start_ns)
        if lacking_share > _MAX_LACKING_SHARE and len(gaps) > _FEW_GAPS:
            text = f"Its rate falls, and it lacks {lacking_share:.0%} of its usual {track.noun}s."
            yield Finding("error", "rate", track.name, text, scope="episode", episode=episode.index)


def _is_beside_lone_stray(time_ns: Times, rows: Times) -> Mask:
    """Return which steps back, from each of ``rows`` to the next, are to or from one wild stamp.

    Such a step is large, but the stamps on both sides of the wild one agree. ``check_strays``
    reports it.
    """
    around_ns = time_ns.take(rows[:, None] + np.arange(-1, 3), mode="clip")
    neighbours_agree = np.abs(around_ns[:, 2:] - around_ns[:, :2]).min(axis=1) < CLOCK_JUMP_NS
    is_large = time_ns[rows] - time_ns[rows + 1] > 2 * CLOCK_JUMP_NS
    return np.asarray(neighbours_agree & is_large)


def _stray_findings(name: str, causes: list[Finding], evidence: Evidence) -> Iterator[Finding]:
    """Report a channel's samples that are astray in each episode, and then the strays elsewhere."""
    finder = evidence.strays.finder
    astray_ns = evidence.strays.astray_ns(name)
    elsewhere_count = finder.strays[name]
    for episode in evidence.context.episodes:
        if evidence.context.marked:
            own_ns = astray_ns[(astray_ns >= episode.start_ns) & (astray_ns <= episode.end_ns)]
        else:
            own_ns = astray_ns[astray_ns >= finder.opening.start_ns]
        elsewhere_count -= len(own_ns)
        if len(own_ns) and not any(cause.bears_on(episode.index) for cause in causes):
            severity = error_if(len(own_ns) >= MIN_ASTRAY_SAMPLES)
            text = (
                f"It has {counted(len(own_ns), 'sample')} stamped far from the time of receipt, "
                "or far behind an earlier one."
            )
            finding = episode_finding(severity, "stray", name, text, episode)
            yield with_spans(finding, [(int(own_ns.min()), int(own_ns.max()))])
    if elsewhere_count > 0 and not causes:
        text = (
            f"An export leaves out {counted(elsewhere_count, 'sample')} that no episode needs, "
            "being stamped far from the time of receipt."
        )
        yield Finding("warning", "stray", name, text, scope="outside")
