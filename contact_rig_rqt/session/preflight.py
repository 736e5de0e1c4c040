"""The preflight result that the Session panel shows.

During a recording it is the one that the recorder found when it began. That comes with the
session's announcement, so it is right even if the panel runs on another machine. Before a
recording it is the latest result stored on this machine, which the next session would rest on.
"""

from datetime import datetime
from typing import NamedTuple

from contact_rig.rig import Rig
from contact_rig.wording import counted
from contact_rig_data.preflight import NoPassError, find_pass, last_report
from contact_rig_data.session import Provenance
from contact_rig_rqt.live.verdict import PanelVerdict, VerdictLevel
from contact_rig_rqt.live.workers import RigListener

# How often the stored result is read again, so that a preflight which has just been run shows up.
# It was chosen by judgement.
_REREAD_S = 2.0

_NO_PASS = "NO PREFLIGHT PASS"
_SEVERITY_SYMBOLS = {"error": VerdictLevel.BAD.symbol, "warning": VerdictLevel.WARNING.symbol}


class PreflightDisplay(NamedTuple):
    """What the panel shows of a preflight: a verdict, and a line of text for each finding."""

    verdict: PanelVerdict
    findings: tuple[str, ...] = ()


class PreflightListener(RigListener):
    """Follows the session, and reads the stored preflight so that Qt's thread need not.

    Attributes:
        preflight: What to show now.
    """

    def __init__(self, rig: Rig | None) -> None:
        super().__init__(rig)
        unknown = PanelVerdict(VerdictLevel.UNKNOWN, "Preflight", "The rig is not known yet.")
        self.preflight = PreflightDisplay(unknown)
        self._read_due_s = 0.0

    def poll(self, now_s: float) -> None:
        """Bring ``preflight`` up to date, if that is due."""
        if self.rig is None or now_s < self._read_due_s:
            return
        self._read_due_s = now_s + _REREAD_S
        is_recording = self.health.disk(now_s) is not None
        if self.session and is_recording:
            self.preflight = _session_preflight(self.session.provenance, self.session.rig)
        else:
            self.preflight = _stored_preflight(self.rig)


def _session_preflight(provenance: Provenance, rig: Rig) -> PreflightDisplay:
    """Describe the pass that a session began with, or why it began without one."""
    if provenance.preflight:
        return _describe_pass(provenance.preflight.time, provenance.preflight.warnings)
    if provenance.source == "replay":
        return _describe_exemption("replay")
    if provenance.purpose != "production":
        return _describe_exemption(provenance.purpose)
    reason = f"Overridden: {provenance.override}" if provenance.override else ""
    verdict = PanelVerdict(VerdictLevel.WARNING, _NO_PASS, reason)
    return PreflightDisplay(verdict, _stored_findings(rig))


def _stored_preflight(rig: Rig) -> PreflightDisplay:
    """Describe the latest result for a rig on this machine."""
    try:
        passed = find_pass(rig)
    except NoPassError as error:
        report = last_report(rig)
        if report and not report.passed:
            verdict = PanelVerdict(VerdictLevel.BAD, "PREFLIGHT FAILED", _day_and_time(report.time))
            return PreflightDisplay(verdict, _stored_findings(rig))
        return PreflightDisplay(PanelVerdict(VerdictLevel.WARNING, _NO_PASS), (str(error),))
    return _describe_pass(passed.time, passed.warnings)


def _describe_pass(iso_time: str, warnings: tuple[str, ...]) -> PreflightDisplay:
    count = counted(len(warnings), "warning") if warnings else "no findings"
    detail = f"{_day_and_time(iso_time)}, {count}"
    lines = tuple(f"{VerdictLevel.WARNING.symbol} {warning}" for warning in warnings)
    return PreflightDisplay(PanelVerdict(VerdictLevel.GOOD, "Preflight passed", detail), lines)


def _describe_exemption(kind_of_session: str) -> PreflightDisplay:
    detail = f"This is a {kind_of_session}."
    return PreflightDisplay(PanelVerdict(VerdictLevel.UNKNOWN, "No preflight needed", detail))


def _stored_findings(rig: Rig) -> tuple[str, ...]:
    """Return a line for each finding of the rig's last preflight on this machine."""
    report = last_report(rig)
    if report is None:
        return ()
    return tuple(
        f"{_SEVERITY_SYMBOLS[finding.severity]} {finding.title}: {finding.message} {finding.cure}"
        for finding in report.findings
    )


def _day_and_time(iso_time: str) -> str:
    """Return a stored time in the local zone, such as ``Mon 09:30``, or as it is if unreadable."""
    try:
        return f"{datetime.fromisoformat(iso_time).astimezone():%a %H:%M}"
    except ValueError:
        return iso_time
