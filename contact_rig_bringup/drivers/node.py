"""The driver node: publishes the device of one channel, and its state on /diagnostics."""

import argparse
import time

from contact_rig import topics
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.device import Device
from contact_rig_bringup.drivers.diagnostics import DriverDiagnostics
from contact_rig_bringup.drivers.registry import BACKENDS
from contact_rig_bringup.drivers.worker import WorkerHandle

# A step waits no longer than this for a reading, so that the node can stop and report in time.
_READ_WAIT_S = 0.1
# The state is reported this often, and also whenever the device goes down or comes back.
_REPORT_PERIOD_NS = SECOND // 2


class DriverNode:
    """Publishes what a worker process reads from one device.

    Its topics exist from the start, and stay through every outage.

    Args:
        runtime: The running node. Its arguments name the rig file and the channel.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._device = Device.load(runtime.args.rig, runtime.args.channel)
        outputs = BACKENDS[self._device.driver.type].outputs(self._device)
        self._publishers = {
            topic: runtime.publisher(topics.Topic(topic, msgtype))
            for topic, msgtype in outputs.items()
        }
        self._diagnostics_publisher = runtime.publisher(topics.DIAGNOSTICS)
        self._diagnostics = DriverDiagnostics(self._device)
        self._next_report_ns = 0
        self._worker = WorkerHandle(self._device)

    def step(self) -> None:
        """Publish the next reading, and the device's state if that is due or has changed."""
        reading = self._worker.read(_READ_WAIT_S)
        for topic, messages in reading.messages.items():
            for message in messages:
                self._publishers[topic].publish(message)

        # The log gets the first loss and each new problem, and no repeats.
        name = self._device.name
        problem_before = self._diagnostics.problem
        if reading.counts["lost"] and not self._diagnostics.lost:
            self._runtime.warn(f"Channel '{name}' is losing samples; /diagnostics counts them.")
        self._diagnostics.add(reading, time.monotonic_ns())
        if reading.problem and reading.problem != problem_before:
            self._runtime.warn(f"Channel '{name}' is down. {reading.problem}")

        has_changed = self._diagnostics.problem != problem_before
        if has_changed or time.monotonic_ns() >= self._next_report_ns:
            self._report()

    def finish(self) -> None:
        """Release the device, and publish the final counts."""
        self._worker.close()
        self._report()

    def _report(self) -> None:
        self._next_report_ns = time.monotonic_ns() + _REPORT_PERIOD_NS
        self._diagnostics_publisher.publish(self._diagnostics.report(time.time_ns()))


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--channel", required=True, help="a channel that has a 'driver' key")


def main() -> int:
    """Run the node until it is stopped, and return its exit status."""
    return run_node("contact_rig_driver", __doc__, DriverNode, _add_arguments)


if __name__ == "__main__":
    raise SystemExit(main())
