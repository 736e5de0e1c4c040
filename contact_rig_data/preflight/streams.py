"""Rates, clocks and losses: what the session check finds, weighed for a rig that is to record."""

from collections.abc import Collection, Iterator

from contact_rig.units import SECOND
from contact_rig_data import checks
from contact_rig_data.checks.clock_shape import clock_shape
from contact_rig_data.checks.finding import error_if
from contact_rig_data.checks.spans import lengths, merged, spans_of
from contact_rig_data.preflight.report import Finding

RECALIBRATE = "Measure the latencies again with 'contact-rig calibrate latency'."
_CLOCK = "Synchronise its host with PTP or chrony, or give the channel 'clock: device'."
_DEVICE = "Check the device, its cable and its driver's log."
_CURES = {
    "rate": "Set the driver's rate, lighten the load on its bus or host, or correct rate_hz.",
    "gap": "Check its cable and the host's load, and publish it with reliable QoS.",
    "implausible": "Check the driver's units, byte order and calibration.",
    "saturated": "Unload the sensor, or choose a wider range or a lower gain.",
    "missing": "Correct 'joints' in the rig file, or what the driver publishes.",
    "repeated": "Publish no faster than the device measures.",
    "undecoded": "Publish another encoding, or name the true one with 'encoding'.",
    "colour_lost": "Name the raw image topic in the rig file, or have the driver publish rgb8.",
    "misaligned": RECALIBRATE,
    "constant_command": "Drive the robot through it in the trial, or correct its 'topic'.",
    "command_order": "Correct 'joints' in the rig file.",
    "unmapped": "Check the sync node's log.",
    "recorder_clock": "Synchronise the recording host's clock, and lighten its load.",
    **dict.fromkeys(("truncated", "unfinished"), "Check the recorder's log."),
    **dict.fromkeys(("clock_offset", "clock_drift", "clock_jump"), _CLOCK),
    **dict.fromkeys(
        ("unstamped", "backwards", "repeated_stamp"), "Have the driver stamp each sample anew."
    ),
}
_LOSSES = ("gap", "frozen", "zeros", "saturated", "nan", "damaged")
# A shorter recording does not tell a slow drift from a passing load.
_EXTRAPOLATE_S = 30
# These judge the demonstrations, and a trial has none to speak of.
_UNASKED = (
    "events_unverified", "events_unseen", "event_unconfirmed", "tolerance_loose", "label_missing",
)  # fmt: skip


def stream_findings(
    result: checks.Result, seconds: float, silent: Collection[str] = ()
) -> Iterator[Finding]:
    """One finding for each code and channel. The ``silent`` commands are judged elsewhere."""
    groups: dict[tuple[str, str | None], list[checks.Finding]] = {}
    for finding in result.findings:
        if (
            finding.code not in (*_UNASKED, "alignment_unverified")
            and finding.channel not in silent
        ):
            groups.setdefault((finding.code, finding.channel), []).append(finding)
    rig = result.context.rig
    for (code, name), group in groups.items():
        serious, text = group[0].severity == "error", group[0].message
        if name and code in _LOSSES and any(finding.spans for finding in group):
            spans = merged(spans_of(span for finding in group for span in finding.spans))
            percent = 100 * int(lengths(spans).sum()) / SECOND / seconds
            serious = serious or percent > rig.preflight.max_loss_percent
            text += f" In all, that is {min(percent, 100):.1f}% of the time."
        elif name and code == "clock_drift" and seconds >= _EXTRAPOLATE_S:
            minutes = rig.preflight.session_minutes
            drift_ms = abs(clock_shape(result.tracks[name]).drift) * minutes * 60e3
            serious = serious or drift_ms > rig.tolerance_ms
            text += f" In {minutes:g} minutes that makes {drift_ms:.0f} ms."
        yield Finding(error_if(serious), code, name, text, _CURES.get(code, _DEVICE))
