"""Adds up a driver's readings, and reports its state on ``/diagnostics``."""

from collections import Counter
from collections.abc import Mapping

from contact_rig import topics
from contact_rig.messages.types import build, encode, header
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.device import Device, Reading
from contact_rig_sync.diagnostics import ERROR, OK, WARN, fault_text

# The counters that every driver reports, even while they are 0. A driver may add others.
_COMMON_FAULTS = ("lost", "damaged", "reconnects")


def encode_status(
    device: Device, time_ns: int, level: int, message: str, values: Mapping[str, object]
) -> bytes:
    """Return a serialised ``DiagnosticArray`` that holds one status of a device.

    Args:
        device: The device that the status is about.
        time_ns: The array's stamp.
        level: ``OK``, ``WARN`` or ``ERROR``.
        message: The state in a few words.
        values: The status's keys and values. Each value is turned into text.
    """
    pairs = [
        build("diagnostic_msgs/msg/KeyValue", key=key, value=str(value))
        for key, value in values.items()
    ]
    status = build(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=level,
        name=f"contact_rig_driver: {device.name}",
        message=message,
        hardware_id=device.driver.address,
        values=pairs,
    )
    return encode(topics.DIAGNOSTICS.msgtype, header=header(time_ns), status=[status])


class DriverDiagnostics:
    """The state of one device, added up over all its connections.

    Attributes:
        problem: Why the device is not delivering. It is empty while the device is.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._fault_counts = Counter(dict.fromkeys(_COMMON_FAULTS, 0))
        self._reported_counts: Counter[str] = Counter()
        self._facts: dict[str, str] = {}
        self._message_count = 0
        self._last_message_ns = 0
        self._outage_ns = 0
        self.problem = f"connecting to {device.driver.address}"

    @property
    def lost(self) -> int:
        """How many samples have gone missing within a connection."""
        return self._fault_counts["lost"]

    def add(self, reading: Reading, monotonic_ns: int) -> None:
        """Take in a reading that came at ``monotonic_ns``."""
        self._fault_counts.update(reading.counts)
        self._facts.update(reading.facts)
        if messages := reading.messages.get(self._device.channel.topic):
            # The wait for the very first message is no outage.
            if self.problem and self._message_count:
                self._fault_counts["reconnects"] += 1
                self._outage_ns += monotonic_ns - self._last_message_ns
            self._message_count += len(messages)
            self._last_message_ns = monotonic_ns
            self.problem = ""
        if reading.problem:
            self.problem = reading.problem

    def report(self, time_ns: int) -> bytes:
        """Return the state as a serialised ``DiagnosticArray`` with the stamp ``time_ns``.

        Its level is ERROR while the device is down, and WARN if a count of faults has grown since
        the last report.
        """
        new_faults = self._fault_counts - self._reported_counts
        self._reported_counts = self._fault_counts.copy()
        if self.problem:
            level = ERROR
            message = self.problem
        elif new_faults:
            level = WARN
            message = "; ".join(fault_text(name, count) for name, count in new_faults.items())
        else:
            level = OK
            message = "ok"
        values = {
            "messages": self._message_count,
            "outage_s": round(self._outage_ns / SECOND, 3),
            **self._fault_counts,
            **self._facts,
        }
        return encode_status(self._device, time_ns, level, message, values)
