"""Judge a preflight's recording, and keep the result for the recorder.

A preflight records the rig at rest, and then in a trial of two episodes.

- ``report``: the findings and the report, and the stored result that gives a rig its pass.
- ``streams``: rates, clocks, losses and latencies, from what the session check measures.
- ``action``: what the state and the action of an export will be, and which commands were silent.
- ``rest``: force bias and noise, joint errors, and dead taxels.
- ``cameras``: intrinsics, exposure and lighting.
- ``trial``: the trial can be exported, and losing a required field is an error.
- ``graph``: publishers, subscribers and their quality of service.
- ``disk``: free space and write speed.
- ``judge``: run all of those, and make the report.

The recorder imports this package at each start, so this file imports only ``report``.
"""

from contact_rig_data.preflight.report import (
    NoPassError,
    PreflightFinding,
    Report,
    find_pass,
    last_report,
    save_report,
)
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
