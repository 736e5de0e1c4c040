"""Rates, clocks and losses: what the session check finds, weighed for a rig that is to record."""

from collections.abc import Collection, Iterator

from contact_rig.spans import lengths, merged, spans_of
from contact_rig.units import SECOND
from contact_rig_data import checks
from contact_rig_data.checks.finding import error_if
from contact_rig_data.checks.measure.clock_shape import clock_shape
from contact_rig_data.preflight.report import PreflightFinding

RECALIBRATE = "Measure the latencies again with 'contact-rig calibrate latency'."
# Where the cure for a rig that is to record is not the one for a recorded session.
_CURES = {
    "misaligned": RECALIBRATE,
    "constant_command": "Drive the robot through it in the trial, or correct its 'topic'.",
    **dict.fromkeys(("truncated", "unfinished"), "Check the recorder's log."),
}
_LOSSES = ("gap", "frozen", "zeros", "saturated", "nan", "damaged", "dead_axis", "lost")
# A shorter recording does not tell a slow drift from a passing load.
_EXTRAPOLATE_S = 30
# These judge the demonstrations, and a trial has none to speak of.
_UNASKED = (
    "events_unverified", "events_unseen", "event_unconfirmed", "tolerance_loose", "label_missing",
    # The trial reports the fields that are required.
    "label_required", "field_absent", "field_default",
)  # fmt: skip


def stream_findings(
    result: checks.Result, seconds: float, silent: Collection[str] = ()
) -> Iterator[PreflightFinding]:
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
        yield PreflightFinding(error_if(serious), code, name, text, _CURES.get(code, group[0].cure))
