"""Readings from a device that is held by a process of its own.

A thread that is stuck in a camera's read cannot be ended, and keeps the camera busy. A process can.
"""

import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeAlias

from contact_rig.errors import ContactRigError
from contact_rig_bringup.drivers.device import Device, Reading

Link: TypeAlias = "Connection[Any, Any]"
_WORKER = "contact_rig_bringup.drivers.worker"
_START_S, _OPEN_S, _EXIT_S = 60.0, 10.0, 2.0
# Lets the worker report a silent device itself, which is quicker than starting another worker.
_GRACE_S = 0.5


class Reader:
    """Replaces a worker that hangs or dies."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._start()

    def read(self, wait_s: float) -> Reading:
        """The next reading, or an empty one after ``wait_s``. Raises what cannot be retried."""
        try:
            if self._link.poll(wait_s):
                return self._accept(self._link.recv())
        except (EOFError, OSError):
            return self._replace("the process that reads it has died")
        if time.monotonic() - self._heard > self._patience_s:
            return self._replace(f"a read has hung for {self._patience_s:g} s")
        return Reading()

    def close(self) -> None:
        """Let the worker release the device, and end it."""
        self._link.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_EXIT_S)
        self.process.kill()

    def _start(self) -> None:
        self._link, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-m", _WORKER, str(theirs.fileno())]
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
            )
            self._link.send(self._device)
        self._heard, self._patience_s = time.monotonic(), _START_S

    def _accept(self, word: Reading | ContactRigError) -> Reading:
        if isinstance(word, ContactRigError):
            raise word
        slack_s = _OPEN_S if word.opening else _GRACE_S
        self._heard, self._patience_s = time.monotonic(), self._device.driver.timeout_s + slack_s
        return word

    def _replace(self, reason: str) -> Reading:
        self.process.kill()
        self._link.close()
        self._start()
        return Reading(problem=f"{self._device.driver.address}: {reason}")
