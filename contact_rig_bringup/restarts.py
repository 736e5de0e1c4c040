"""What follows when a node ends by itself. The launch files and the supervisor both ask here."""

import json
import signal
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, replace

from contact_rig.errors import ContactRigError, RunError
from contact_rig.incidents import Incident, append_incident
from contact_rig.units import SECOND
from contact_rig_bringup.plan import Plan, Process

_MAX_RESTARTS = 3
_WITHIN_NS = 60 * SECOND


@dataclass(frozen=True)
class Verdict:
    """``restart`` is the process to start in its place. ``text`` is empty unless it crashed."""

    ends_run: bool
    text: str = ""
    restart: Process | None = None


def describe_exit(name: str, status: int) -> str:
    """A sentence on a node that has died, given its exit status."""
    if status < 0:
        return f"The node {name} died of {signal.Signals(-status).name}."
    return f"The node {name} died, with exit status {status}."


class Restarts:
    """Restarts a crashed node, unless it keeps crashing, and logs the gap in the session."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._originals = {process.name: process for process in plan.processes}
        self._deaths: defaultdict[str, list[int]] = defaultdict(list)

    def judge(self, name: str, status: int) -> Verdict:
        """A node that ends with an error of ours has said why, and would only do so again."""
        process = self._originals[name]
        if process.viewer:
            return Verdict(ends_run=False)
        if status == ContactRigError.exit_status or (process.vital and status == 0):
            return Verdict(ends_run=True)
        deaths, incident = (
            self._deaths[name],
            Incident(name, describe_exit(name, status), time.time_ns()),
        )
        deaths.append(incident.start_ns)
        if self._plan.out:
            append_incident(self._plan.out, incident)
        recent = sum(incident.start_ns - death_ns < _WITHIN_NS for death_ns in deaths)
        if status == RunError.exit_status or not process.restarts or recent > _MAX_RESTARTS:
            return Verdict(process.vital, incident.text)
        again = {"count": len(deaths), "session": str(self._plan.out or ""), **asdict(incident)}
        arguments = "--restart", json.dumps(again), *process.arguments
        return Verdict(False, incident.text, replace(process, arguments=arguments))
