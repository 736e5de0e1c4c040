"""A driver's state, for ``/diagnostics``."""

from collections import Counter
from collections.abc import Mapping

from contact_rig import topics
from contact_rig.messages.types import build, encode, header
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.device import Device, Reading
from contact_rig_sync.diagnostics import ERROR, OK, WARN, fault_text

_FAULTS = ("lost", "damaged", "reconnects")


def encode_status(
    device: Device, time_ns: int, level: int, message: str, values: Mapping[str, object]
) -> bytes:
    """A serialised ``DiagnosticArray`` with one status."""
    pairs = [build("diagnostic_msgs/msg/KeyValue", key=k, value=str(v)) for k, v in values.items()]
    status = build(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=level,
        name=f"contact_rig_driver: {device.name}",
        message=message,
        hardware_id=device.driver.address,
        values=pairs,
    )
    return encode(topics.DIAGNOSTICS.msgtype, header=header(time_ns), status=[status])


class Tally:
    """Adds up the readings of all connections.

    Attributes:
        problem: Why the device is not delivering; empty while it is.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._faults = Counter(dict.fromkeys(_FAULTS, 0))
        self._reported: Counter[str] = Counter()
        self._facts: dict[str, str] = {}
        self._messages = self._heard_ns = self._outage_ns = 0
        self.problem = f"connecting to {device.driver.address}"

    @property
    def lost(self) -> int:
        """The samples that the device numbered, but that never arrived."""
        return self._faults["lost"]

    def add(self, reading: Reading, monotonic_ns: int) -> None:
        """Take in a reading that came at ``monotonic_ns``."""
        self._faults.update(reading.counts)
        self._facts.update(reading.facts)
        if count := len(reading.messages.get(self._device.channel.topic, ())):
            if self.problem and self._messages:
                self._faults["reconnects"] += 1
                self._outage_ns += monotonic_ns - self._heard_ns
            self._messages += count
            self.problem, self._heard_ns = "", monotonic_ns
        self.problem = reading.problem or self.problem

    def report(self, time_ns: int) -> bytes:
        """The state. A fault that has grown since the last report is a warning."""
        grown = "; ".join(fault_text(*fault) for fault in (self._faults - self._reported).items())
        self._reported = self._faults.copy()
        level = ERROR if self.problem else WARN if grown else OK
        totals = {"messages": self._messages, "outage_s": round(self._outage_ns / SECOND, 3)}
        values = {**totals, **self._faults, **self._facts}
        return encode_status(self._device, time_ns, level, self.problem or grown or "ok", values)
