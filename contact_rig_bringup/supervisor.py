"""Run a plan without launch_ros: start the processes, watch them, and stop them all."""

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
from contact_rig_bringup.plan import STOP_TIMEOUT_S, Plan, Process, describe_exit

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PR_SET_PDEATHSIG = 1
_POLL_S = 0.05
_ERROR = "error: "


def _prepare_child() -> None:
    """Hold stop signals until the node looks for them, and get one if the supervisor is killed."""
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGINT)


class _Child:
    """A running process. Its output passes through, except for the error that it ends with."""

    def __init__(self, process: Process, environment: Mapping[str, str]) -> None:
        self.process, self.error = process, ""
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
        self.relay = threading.Thread(target=self._relay, daemon=True)

    def _relay(self) -> None:
        assert self.popen.stdout is not None
        with self.popen.stdout as lines:
            for line in lines:
                if line.startswith(_ERROR):
                    self.error = line.removeprefix(_ERROR).strip()
                else:
                    print(line, end="", file=sys.stderr, flush=True)

    def failure(self) -> ContactRigError:
        """What went wrong, once it has ended badly."""
        self.relay.join(1.0)
        status = self.popen.returncode
        if self.error and status == ContactRigError.exit_status:
            return ContactRigError(self.error)
        return RunError(f"{describe_exit(self.process.name, status)} {self.error}".strip())


def supervise(
    plan: Plan,
    environment: Mapping[str, str] | None = None,
    done: Callable[[], bool] = lambda: False,
) -> None:
    """Run until a vital process ends, a stop signal comes or ``done()`` is true.

    Several nodes may meet the same bad input; only the first failure is raised.
    """
    children: list[_Child] = []
    failures: list[ContactRigError] = []
    with _stop_requests() as stop:
        try:
            for process in plan.processes:
                children.append(_Child(process, {**plan.environment, **(environment or {})}))
            for child in children:
                child.relay.start()
            running = list(children)
            while not stop.is_set() and not done() and _watch(running, failures):
                time.sleep(_POLL_S)
        finally:
            _stop([child for child in children if child.popen.returncode is None], failures)
    if failures:
        raise failures[0]


def _watch(running: list[_Child], failures: list[ContactRigError]) -> bool:
    """Note the processes that have ended, and say whether the run goes on."""
    for child in [child for child in running if child.popen.poll() is not None]:
        running.remove(child)
        if child.popen.returncode or not child.process.vital:
            failures.append(child.failure())
        if child.process.vital or not isinstance(failures[-1], RunError):
            return False
        print(f"warning: {failures[-1]} The other nodes go on.", file=sys.stderr, flush=True)
    return bool(running)


def _stop(children: list[_Child], failures: list[ContactRigError]) -> None:
    for child in children:
        child.popen.send_signal(signal.SIGINT)
    deadline = time.monotonic() + STOP_TIMEOUT_S
    for child in children:
        try:
            child.popen.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.popen.kill()
            child.popen.wait()
        if child.popen.returncode and child.relay.ident:
            failures.append(child.failure())


@contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    stop = threading.Event()
    main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in _SIGNALS if main}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
