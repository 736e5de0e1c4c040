"""Judge the streams' timing: rates, clocks, losses, and whether the saved latencies still hold.

The session check has measured all of this already. Its findings are about one recording, and here
they are weighed for a rig that is about to record many. So a loss or a drift that is harmless in a
minute can be an error.

Some drivers stamp with another offset at each launch, which changes their latency. Taps in the
trial show that, through the check's finding ``misaligned``. There is also a way that needs neither
motion nor touch. Such a driver delivers as promptly as before, so the age of its stamps on arrival
changes by as much as its latency does. That age is compared with the one at an earlier pass.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date

from contact_rig.rig import Channel, Rig
from contact_rig.spans import lengths, merged, spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks import Finding, Result
from contact_rig_data.checks.finding import error_if
from contact_rig_data.checks.measure.clock_shape import clock_shape
from contact_rig_data.checks.track import LAG_NS, ChannelTrack
from contact_rig_data.preflight.report import PreflightFinding

_RECALIBRATE = "Measure the latencies again with 'contact-rig calibrate latency'."

# The codes whose cure for a rig that is to record is not the one for a recorded session.
_RIG_CURES = {
    "misaligned": _RECALIBRATE,
    "constant_command": "Drive the robot through it in the trial, or correct its 'topic'.",
    "truncated": "Check the recorder's log.",
    "unfinished": "Check the recorder's log.",
}

# The check's codes for time without usable samples.
_LOSS_CODES = ("gap", "frozen", "zeros", "saturated", "nan", "damaged", "dead_axis", "lost")

# The check's codes that a preflight does not pass on.
_IGNORED_CODES = (
    # These judge the demonstrations, and a trial has none to speak of.
    "events_unverified",
    "events_unseen",
    "event_unconfirmed",
    "tolerance_loose",
    "label_missing",
    # The trial's own findings report the fields that are required.
    "label_required",
    "field_absent",
    "field_default",
    # One finding for all channels, latency_unverified, takes the place of this.
    "alignment_unverified",
)

# The least recording from which a clock's drift is extrapolated to a whole session. A shorter one
# does not tell a slow drift from a passing load. Chosen by judgement.
_MIN_DRIFT_RECORDING_S = 30
# How many days in the future ``latency_measured`` may lie, as it can across time zones.
_MAX_DAYS_AHEAD = 1


def stream_findings(
    result: Result, seconds: float, silent: Collection[str] = ()
) -> Iterator[PreflightFinding]:
    """Turn the check's findings into one for each code and channel.

    Args:
        result: The check of the preflight's recording.
        seconds: The length of that recording.
        silent: The commands that may pause and were never sent. They are judged elsewhere.
    """
    groups: dict[tuple[str, str | None], list[Finding]] = {}
    for finding in result.findings:
        if finding.code not in _IGNORED_CODES and finding.channel not in silent:
            groups.setdefault((finding.code, finding.channel), []).append(finding)
    for group in groups.values():
        yield _weighed_for_a_session(group, result, seconds)


def _weighed_for_a_session(
    group: Sequence[Finding], result: Result, seconds: float
) -> PreflightFinding:
    """Return one finding for those of one code and channel, of which the first is the worst."""
    rig = result.context.rig
    first = group[0]
    is_error = first.severity == "error"
    message = first.message
    if first.channel and first.code in _LOSS_CODES and any(finding.spans for finding in group):
        spans = merged(spans_of(span for finding in group for span in finding.spans))
        lost_percent = 100 * int(lengths(spans).sum()) / SECOND / seconds
        is_error = is_error or lost_percent > rig.preflight.max_loss_percent
        message += f" In all, that is {min(lost_percent, 100):.1f}% of the time."
    elif first.channel and first.code == "clock_drift" and seconds >= _MIN_DRIFT_RECORDING_S:
        minutes = rig.preflight.session_minutes
        drift_ms = abs(clock_shape(result.tracks[first.channel]).drift) * minutes * 60e3
        is_error = is_error or drift_ms > rig.tolerance_ms
        message += f" In {minutes:g} minutes that makes {drift_ms:.0f} ms."
    cure = _RIG_CURES.get(first.code, first.cure)
    return PreflightFinding(error_if(is_error), first.code, first.channel, message, cure)


def arrival_ms(track: ChannelTrack | None) -> float | None:
    """Return the least age that a channel's stamps had on arrival.

    It is None for a channel that has no samples, no stamps on the rig's clock, or no latency.
    """
    if track is None or not len(track.envelope):
        return None
    if track.channel.clock == "device" or not _has_latency(track.channel):
        return None
    ages_ns = track.envelope[:, LAG_NS]
    return int(ages_ns.min()) / MILLISECOND


def latency_findings(
    result: Result, known_arrivals_ms: Mapping[str, float]
) -> Iterator[PreflightFinding]:
    """Report latencies that seem to have changed, and those that the trial did not confirm.

    Args:
        result: The check of the preflight's recording.
        known_arrivals_ms: Each channel's ``arrival_ms`` at the first pass with its present latency.
    """
    rig = result.context.rig
    for name, before_ms in known_arrivals_ms.items():
        now_ms = arrival_ms(result.tracks.get(name))
        # Taps are the better evidence, so a shift is no fault if they show that it is aligned.
        if now_ms is None or result.channel(name)["alignment"] == "aligned":
            continue
        if abs(now_ms - before_ms) > rig.preflight.max_latency_shift_ms:
            message = (
                f"Its stamps are {now_ms:.1f} ms old on arrival. They were {before_ms:.1f} ms old "
                "at the first pass with this latency, so it has probably changed."
            )
            yield PreflightFinding("error", "latency_changed", name, message, _RECALIBRATE)

    unconfirmed = [
        name
        for name, alignment in result.alignment.items()
        if alignment.verdict == "unverified" and _has_latency(rig.channels[name])
    ]
    if unconfirmed:
        message = f"The trial did not confirm the latency of {', '.join(unconfirmed)}."
        cure = "In the trial, tap a hard surface several times in view of the cameras."
        yield PreflightFinding("warning", "latency_unverified", None, message, cure)


def latency_age_findings(rig: Rig) -> Iterator[PreflightFinding]:
    """Report latencies that were never measured, or too long ago. This needs no recording."""
    valid_days = rig.preflight.latency_valid_days
    for name, channel in rig.channels.items():
        if not _has_latency(channel):
            continue
        if channel.latency_measured is None:
            message = f"Its latency of {channel.latency_ms:g} ms was never measured."
            yield PreflightFinding("warning", "latency_unmeasured", name, message, _RECALIBRATE)
            continue
        age_days = _days_since(channel.latency_measured)
        if age_days is None or age_days < -_MAX_DAYS_AHEAD:
            message = f"latency_measured is '{channel.latency_measured}', not a past YYYY-MM-DD."
            yield PreflightFinding("error", "latency_stale", name, message, _RECALIBRATE)
        elif age_days > valid_days:
            message = f"Its latency was measured {age_days} days ago, and holds for {valid_days:g}."
            yield PreflightFinding("error", "latency_stale", name, message, _RECALIBRATE)


def _has_latency(channel: Channel) -> bool:
    """Return whether ``calibrate latency`` measures it. A command's lead is no latency."""
    return channel.spec.latency is not None and not channel.spec.is_command


def _days_since(text: str) -> int | None:
    """Return the days since the date with which ``text`` begins; None if it begins with none."""
    try:
        day = date.fromisoformat(text[: len("YYYY-MM-DD")])
    except ValueError:
        return None
    return (date.today() - day).days
