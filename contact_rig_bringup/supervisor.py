"""Run a process plan without launch_ros: start the processes, watch them, and stop them all.

Each process has a terminal session of its own, so Ctrl-C reaches only the supervisor, which then
sends every process one SIGINT. Their output is passed on to stderr. The exception is the line
``error: ...`` that a node ends with, which the supervisor raises as its own error.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from contact_rig.errors import ContactRigError, RunError
from contact_rig.processes import STOP_SIGNALS
from contact_rig_bringup.plan import STOP_TIMEOUT_S, NodeProcess, ProcessPlan
from contact_rig_bringup.restarts import RestartPolicy, describe_exit

# The option of Linux's prctl(2) that sets the signal which a process gets when its parent dies.
_PR_SET_PDEATHSIG = 1
# How often the processes and ``done`` are looked at. The terminal's keys are read in ``done``, so
# this is also how long a key can wait. Chosen by judgement.
_POLL_PERIOD_S = 0.05
# How long to wait for the last output of a process that has ended. There must be a limit, because
# a child of that process may hold the pipe open. Chosen by judgement.
_LAST_OUTPUT_TIMEOUT_S = 1.0
# What ``contact_rig.errors.exit_status_of`` prints before an error's message.
_ERROR_PREFIX = "error: "


def supervise(
    plan: ProcessPlan,
    environment: Mapping[str, str] | None = None,
    done: Callable[[], bool] = lambda: False,
) -> bool:
    """Run a plan until it ends by itself, a stop signal comes, or ``done`` returns true.

    A node that crashes is restarted. Every process has ended by the time that this returns.

    Args:
        plan: The processes to run.
        environment: Variables to add to the plan's own, such as those of a private domain.
        done: Called many times a second. It should not block.

    Returns:
        Whether the run ended by itself, as a replay does at the end of its bag.

    Raises:
        ContactRigError: If a node failed and was not restarted. Several nodes may meet the same
            bad input, so only the first failure is raised.
    """
    run = _SupervisedRun(plan, {**plan.environment, **(environment or {})})
    with _catch_stop_signals() as told_to_stop:
        try:
            run.start()
            while run.running and not (run.has_ended or told_to_stop.is_set() or done()):
                time.sleep(_POLL_PERIOD_S)
                run.handle_exits()
        finally:
            run.stop()
    if run.failures:
        raise run.failures[0]
    return run.has_ended


class _ChildProcess:
    """A started process, with a thread that passes its output on.

    Attributes:
        process: Its entry in the plan.
        popen: The handle of the process.
        error: The message of the last error that it printed, or "".
    """

    def __init__(self, process: NodeProcess, environment: Mapping[str, str]) -> None:
        self.process = process
        self.error = ""
        self.popen = subprocess.Popen(
            process.command,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
            preexec_fn=_prepare_child,
        )
        self._relay_thread = threading.Thread(target=self._relay_output, daemon=True)
        self._relay_thread.start()

    def failure(self) -> ContactRigError:
        """Return what went wrong, as an error to raise. Call it once the process has ended."""
        self._relay_thread.join(_LAST_OUTPUT_TIMEOUT_S)
        status = self.popen.returncode
        if self.error and status == ContactRigError.exit_status:
            return ContactRigError(self.error)
        return RunError(self.error or describe_exit(self.process.name, status))

    def _relay_output(self) -> None:
        assert self.popen.stdout is not None
        with self.popen.stdout as lines:
            for line in lines:
                if line.startswith(_ERROR_PREFIX):
                    self.error = line.removeprefix(_ERROR_PREFIX).strip()
                else:
                    print(line, end="", file=sys.stderr, flush=True)


def _prepare_child() -> None:
    """Set up a new process's signals. This runs in the child, before Python is started there."""
    # A stop signal that comes during start-up then waits until the node looks for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    # If the supervisor is killed, the node still stops in good order.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGINT)


class _SupervisedRun:
    """The state of a plan that is being run.

    Attributes:
        running: The processes that have not been seen to end.
        has_ended: Whether the end of a process has ended the run.
        failures: The errors of the nodes that failed and were not restarted, earliest first.
    """

    def __init__(self, plan: ProcessPlan, environment: Mapping[str, str]) -> None:
        self.running: list[_ChildProcess] = []
        self.has_ended = False
        self.failures: list[ContactRigError] = []
        self._plan = plan
        self._environment = environment
        self._policy = RestartPolicy(plan)

    def start(self) -> None:
        """Start every process of the plan."""
        for process in self._plan.processes:
            self.running.append(_ChildProcess(process, self._environment))

    def handle_exits(self) -> None:
        """Deal with each process that has ended since the last call."""
        ended = [child for child in self.running if child.popen.poll() is not None]
        for child in ended:
            self.running.remove(child)
            if child.process.viewer:
                cause = child.failure() if child.popen.returncode else ""
                _warn(f"The panels have closed, and the run goes on. {cause}")
            else:
                self._handle_node_exit(child)

    def stop(self) -> None:
        """Tell every process to stop, wait for them, and kill those that take too long."""
        for child in self.running:
            child.popen.send_signal(signal.SIGINT)
        deadline_s = time.monotonic() + STOP_TIMEOUT_S
        for child in self.running:
            try:
                child.popen.wait(max(0.0, deadline_s - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.popen.kill()
                child.popen.wait()
            if child.popen.returncode and not child.process.viewer:
                self.failures.append(child.failure())

    def _handle_node_exit(self, child: _ChildProcess) -> None:
        status = child.popen.returncode
        decision = self._policy.decide(child.process.name, status)
        if decision.restart:
            _warn(f"{decision.text} Restarting it.")
            self.running.append(_ChildProcess(decision.restart, self._environment))
        elif decision.ends_run:
            self.has_ended = True
            if status != 0:
                self.failures.append(child.failure())
        else:
            self.failures.append(child.failure())
            _warn(f"{decision.text} {child.error} The other nodes go on without it.")


def _warn(text: str) -> None:
    """Print a warning on one line, without the double spaces that an empty part leaves."""
    print("warning:", *text.split(), file=sys.stderr, flush=True)


@contextmanager
def _catch_stop_signals() -> Iterator[threading.Event]:
    """Yield an event that a stop signal sets. Outside the main thread it is never set."""
    told_to_stop = threading.Event()
    previous_handlers = {}
    # Python lets only the main thread install handlers.
    if threading.current_thread() is threading.main_thread():
        for number in STOP_SIGNALS:
            previous_handlers[number] = signal.signal(number, lambda *_: told_to_stop.set())
    try:
        yield told_to_stop
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
