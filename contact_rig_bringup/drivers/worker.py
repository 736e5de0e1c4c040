"""The worker process that holds a device, and the node's handle on it.

A thread that is stuck in a camera's read cannot be ended, and keeps the camera busy. A process can
be ended. So the node never touches the device. Its ``WorkerHandle`` runs this module as a child
process, and the two talk over a pair of sockets:

1. The node sends the ``Device``, and nothing after that.
2. The worker connects and sends a ``Reading`` for each read. If the connection fails, it says why
   and connects again. If no new connection could help, it sends the error and ends.
3. The node replaces a worker that dies, or that sends nothing for too long.
4. When the node closes its socket or dies, the worker releases the device and ends.

The times below were chosen by judgement.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe
from threading import Event, Thread
from typing import Any, TypeAlias

from contact_rig.errors import ContactRigError, RunError
from contact_rig.messages.types import standard_types
from contact_rig_bringup.drivers.device import Device, Reading
from contact_rig_bringup.drivers.registry import BACKENDS

_Socket: TypeAlias = "Connection[Any, Any]"
_THIS_MODULE = "contact_rig_bringup.drivers.worker"

# How long a new worker may take to start Python and send its first reading, on a busy computer.
_START_TIMEOUT_S = 60.0
# How much longer than the driver's ``timeout_s`` it may take to open the device.
_OPEN_ALLOWANCE_S = 10.0
# How much longer than ``timeout_s`` a read may take. This lets the worker report a silent device
# itself, which is quicker than starting another worker.
_READ_ALLOWANCE_S = 0.5
# How long the node waits for a worker to end by itself, before it kills it.
_EXIT_TIMEOUT_S = 2.0
# The worker's pause between attempts to connect, so that an absent device costs little CPU.
_RETRY_PAUSE_S = 0.25
# How long the worker has to release the device once the node has gone.
_RELEASE_TIMEOUT_S = 0.5


class WorkerHandle:
    """The node's side: starts a worker for a device, and replaces it if it hangs or dies."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._start_worker()

    def read(self, wait_s: float) -> Reading:
        """Return the worker's next reading, or an empty one if none comes within ``wait_s``.

        If the worker had to be replaced, the reading's ``problem`` says why.

        Raises:
            ContactRigError: If the worker met an error that no new connection could mend.
        """
        try:
            if self._socket.poll(wait_s):
                return self._accept(self._socket.recv())
        except (EOFError, OSError):
            return self._replace_worker("the process that reads it has died")
        if time.monotonic() - self._last_heard_s > self._allowed_silence_s:
            return self._replace_worker(f"a read has hung for {self._allowed_silence_s:g} s")
        return Reading()

    def close(self) -> None:
        """Let the worker release the device, and end it."""
        self._socket.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_S)
        self._process.kill()

    def _start_worker(self) -> None:
        self._socket, worker_socket = Pipe()
        with worker_socket:
            descriptor = worker_socket.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-m", _THIS_MODULE, str(descriptor)],
                stdin=subprocess.DEVNULL,
                pass_fds=[descriptor],
            )
            self._socket.send(self._device)
        self._expect_reading_within(_START_TIMEOUT_S)

    def _accept(self, received: Reading | ContactRigError) -> Reading:
        """Return the reading that the worker sent, or raise the error that it sent."""
        if isinstance(received, ContactRigError):
            raise received
        allowance_s = _OPEN_ALLOWANCE_S if received.opening else _READ_ALLOWANCE_S
        self._expect_reading_within(self._device.driver.timeout_s + allowance_s)
        return received

    def _expect_reading_within(self, duration_s: float) -> None:
        self._last_heard_s = time.monotonic()
        self._allowed_silence_s = duration_s

    def _replace_worker(self, reason: str) -> Reading:
        """Kill the worker and start another. Return the reading that reports the outage."""
        self._process.kill()
        self._socket.close()
        self._start_worker()
        return _outage(self._device, reason)


def main() -> None:
    """Run as the worker. The one argument is the file descriptor of the socket to the node."""
    # Ctrl-C reaches the whole process group. The node decides when its worker ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    node: _Socket = Connection(int(sys.argv[1]))
    stop = Event()
    with suppress(EOFError, ConnectionError):
        device = node.recv()
        Thread(target=_end_with_node, args=(node, stop), daemon=True).start()
        standard_types()  # This is slow the first time, and the first samples should not wait.
        _keep_connected(device, node, stop)


def _keep_connected(device: Device, node: _Socket, stop: Event) -> None:
    """Connect again and again until ``stop``, or an error that no new connection could mend."""
    while not stop.is_set():
        node.send(Reading(opening=True))
        try:
            _forward_readings(device, node, stop)
        except (OSError, RunError) as error:
            reason = getattr(error, "strerror", None) or str(error)
            node.send(_outage(device, reason))
            stop.wait(_RETRY_PAUSE_S)
        except ContactRigError as error:
            node.send(error)
            return


def _forward_readings(device: Device, node: _Socket, stop: Event) -> None:
    """Connect once, and send the node each reading until ``stop``.

    Raises:
        RunError: If the device gives no valid sample for its ``timeout_s``. Only time spent in
            reading counts, so a node that is slow to take readings does not cause that.
    """
    timeout_s = device.driver.timeout_s
    silent_s = 0.0
    is_first_read = True  # It includes opening the device, which is no silence.
    with closing(BACKENDS[device.driver.type].readings(device)) as readings:
        while not stop.is_set():
            began_s = time.monotonic()
            reading = next(readings)
            if is_first_read or reading.messages.get(device.channel.topic):
                silent_s = 0.0
            else:
                silent_s += time.monotonic() - began_s
            is_first_read = False
            node.send(reading)
            if silent_s > timeout_s:
                raise RunError(f"no valid sample for {timeout_s:g} s")


def _end_with_node(node: _Socket, stop: Event) -> None:
    """Wait until the node hangs up or dies. Then end this process, even in a read that hangs."""
    with suppress(EOFError, OSError):
        node.recv()
    stop.set()
    time.sleep(_RELEASE_TIMEOUT_S)
    os._exit(0)


def _outage(device: Device, reason: str) -> Reading:
    """Return the reading that says why a device's connection has ended."""
    return Reading(problem=f"{device.driver.address}: {reason}")


if __name__ == "__main__":
    main()
