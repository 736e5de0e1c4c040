"""What follows when a node ends by itself. The launch files and the supervisor both ask here.

That depends on the exit status:

- 2, bad input. The node has said what is wrong, and would only say so again. The run ends.
- 0 from a vital node. Its work is done, as when a replay reaches the end of the bag. The run ends.
- 1, a ``RunError`` such as a full disk. A restart would not cure it, so the node stays down.
- Anything else is a crash. The node is restarted, unless it keeps crashing.

The last two are written to the session's journal. A vital node that stays down ends the run.
"""

import json
import signal
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, replace

from contact_rig.errors import ContactRigError, RunError
from contact_rig.incidents import Incident, append_incident
from contact_rig.units import SECOND
from contact_rig_bringup.plan import NodeProcess, ProcessPlan

# A node is restarted at most this often within the window, so that one which crashes on every
# start is given up. Both were chosen by judgement.
_MAX_RESTARTS = 3
_RESTART_WINDOW_NS = 60 * SECOND


@dataclass(frozen=True)
class ExitDecision:
    """What to do about a process that has ended.

    Attributes:
        ends_run: Whether to stop all the other processes.
        text: A sentence on how it died. It is empty if its end was not an incident.
        restart: The process to start in its place, if any.
    """

    ends_run: bool
    text: str = ""
    restart: NodeProcess | None = None


def describe_exit(name: str, status: int) -> str:
    """Return a sentence on a node that has died. A negative ``status`` is a signal's number."""
    if status < 0:
        return f"The node {name} died of {signal.Signals(-status).name}."
    return f"The node {name} died, with exit status {status}."


class RestartPolicy:
    """Decides what follows the end of each process of a plan, and remembers the crashes."""

    def __init__(self, plan: ProcessPlan) -> None:
        self._session = plan.out
        self._processes = {process.name: process for process in plan.processes}
        self._deaths_ns: defaultdict[str, list[int]] = defaultdict(list)

    def decide(self, name: str, status: int) -> ExitDecision:
        """Decide what follows the end of a process. A death is also logged in the session.

        Args:
            name: The process's name in the plan.
            status: Its exit status, or the negated number of the signal that killed it.
        """
        process = self._processes[name]
        if process.viewer:
            return ExitDecision(ends_run=False)
        if status == ContactRigError.exit_status or (process.vital and status == 0):
            return ExitDecision(ends_run=True)

        incident = Incident(name, describe_exit(name, status), time.time_ns())
        deaths_ns = self._deaths_ns[name]
        deaths_ns.append(incident.start_ns)
        if self._session:
            append_incident(self._session, incident)

        recent = [at_ns for at_ns in deaths_ns if incident.start_ns - at_ns < _RESTART_WINDOW_NS]
        if status == RunError.exit_status or not process.restarts or len(recent) > _MAX_RESTARTS:
            return ExitDecision(ends_run=process.vital, text=incident.text)
        successor = self._successor(process, incident, restart_count=len(deaths_ns))
        return ExitDecision(ends_run=False, text=incident.text, restart=successor)

    def _successor(
        self, process: NodeProcess, incident: Incident, restart_count: int
    ) -> NodeProcess:
        """Return the same process, told of the crash so that it can log when it is back."""
        crash = {"count": restart_count, "session": str(self._session or ""), **asdict(incident)}
        # The option goes first, because a driver's arguments end with a section for ROS.
        return replace(process, arguments=("--restart", json.dumps(crash), *process.arguments))
