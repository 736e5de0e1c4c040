"""Judge a preflight recording, and keep the result for the recorder."""

from contact_rig_data.preflight.report import PreflightFinding, Report
from contact_rig_data.preflight.results import NoPassError, find_pass, last_report, save_report
from contact_rig_data.session import PreflightPass

# The name under which the class is public.
Finding = PreflightFinding

__all__ = [
    "Finding",
    "NoPassError",
    "PreflightPass",
    "Report",
    "find_pass",
    "last_report",
    "save_report",
]
