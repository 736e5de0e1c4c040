"""Judge a preflight recording, and keep the result for the recorder.

``session.yaml`` embeds ``PreflightPass``, so this file imports nothing that reads a session.
"""

from contact_rig_data.preflight.report import Finding, PreflightPass, Report
from contact_rig_data.preflight.results import NoPassError, find_pass, last_report, save_report

__all__ = [
    "Finding",
    "NoPassError",
    "PreflightPass",
    "Report",
    "find_pass",
    "last_report",
    "save_report",
]
