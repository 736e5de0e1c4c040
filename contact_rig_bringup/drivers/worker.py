"""The process that holds a device: it connects, reads, and connects again."""

import os
import signal
import sys
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from threading import Event, Thread
from typing import TYPE_CHECKING

from contact_rig.errors import ContactRigError, RunError
from contact_rig.messages.types import standard_types
from contact_rig_bringup.drivers.device import Device, Reading
from contact_rig_bringup.drivers.registry import BACKENDS

if TYPE_CHECKING:
    from contact_rig_bringup.drivers.reader import Link

_RETRY_S = 0.25
_CLOSE_S = 0.5


def serve(device: Device, link: "Link", stop: Event) -> None:
    """Send readings until ``stop``, or until an error that no new connection could mend."""
    while not stop.is_set():
        link.send(Reading(opening=True))
        try:
            _read(device, link, stop)
        except (OSError, RunError) as error:
            reason = getattr(error, "strerror", None) or error
            link.send(Reading(problem=f"{device.driver.address}: {reason}"))
            stop.wait(_RETRY_S)
        except ContactRigError as error:
            link.send(error)
            return


def _read(device: Device, link: "Link", stop: Event) -> None:
    """Silence is reckoned in time spent reading, so a node that is slow to take is not blamed."""
    silent_s: float | None = None
    with closing(BACKENDS[device.driver.type].readings(device)) as readings:
        while not stop.is_set():
            began, reading = time.monotonic(), next(readings)
            fresh = silent_s is None or reading.messages.get(device.channel.topic)
            silent_s = 0.0 if fresh else (silent_s or 0.0) + time.monotonic() - began
            link.send(reading)
            if silent_s > device.driver.timeout_s:
                raise RunError(f"no valid sample for {device.driver.timeout_s:g} s")


def _follow_node(link: "Link", stop: Event) -> None:
    """End when the node hangs up or dies, even in a read that never returns."""
    with suppress(EOFError, OSError):
        link.recv()
    stop.set()
    time.sleep(_CLOSE_S)
    os._exit(0)


def main() -> None:
    """Serve the device that arrives on the socket whose number is the argument."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    link: Link = Connection(int(sys.argv[1]))
    stop = Event()
    with suppress(EOFError, ConnectionError):
        device = link.recv()
        Thread(target=_follow_node, args=(link, stop), daemon=True).start()
        standard_types()  # Slow the first time, and the first samples should not wait for it.
        serve(device, link, stop)


if __name__ == "__main__":
    main()
