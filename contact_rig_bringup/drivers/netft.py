"""The driver of an ATI Net F/T: wrenches in SI units, stamped by the box's own sample counter.

It publishes three topics:

- The channel's topic has every sample. One that the box flags as saturated or faulted is six NaNs
  there, so that it is masked downstream.
- ``TOPIC/flagged`` has the measured values of those samples.
- ``TOPIC/status`` has each change of the box's status word.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig import topics
from contact_rig.messages.types import build, encode, header
from contact_rig.messages.wrench_block import encode_block
from contact_rig.rig.message_types import WRENCH, WRENCH_BLOCK
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.clock import CounterUnwrapper, DeviceClock
from contact_rig_bringup.drivers.device import Device, Reading, Readings
from contact_rig_bringup.drivers.diagnostics import encode_status
from contact_rig_bringup.drivers.netft_protocol import (
    RDT_RECORD,
    Datagram,
    NetFtSettings,
    fetch_settings,
    rdt_stream,
    receive_datagrams,
)
from contact_rig_sync.clocks.steps import wall_offset_ns
from contact_rig_sync.diagnostics import ERROR, OK

# An (N,) array of ``RDT_RECORD``.
_RdtRecords = NDArray[Any]

_THRESHOLD_LATCHED_BIT = 0x0001_0000  # In the box's status word.
_SATURATED_BIT = 0x0002_0000  # A strain gauge is out of range.
_ERROR_BIT = 0x8000_0000  # Set along with other bits.
# The status words of a good sample. A latched threshold is no fault, although a Net F/T sets its
# error bit for that too.
_GOOD_STATUSES = (0, _THRESHOLD_LATCHED_BIT, _ERROR_BIT | _THRESHOLD_LATCHED_BIT)

# Without ``batch_ms``, datagrams are still gathered for this long. At 7 kHz, waking for each costs
# more than converting it does.
_DEFAULT_GATHER_MS = 2.0


def outputs(device: Device) -> dict[str, str]:
    """Return the message type of each topic that the driver publishes."""
    flagged_topic, status_topic = device.driver.side_topics(device.channel.topic)
    return {
        device.channel.topic: WRENCH_BLOCK if device.driver.batch_ms else WRENCH,
        flagged_topic: WRENCH,
        status_topic: topics.DIAGNOSTICS.msgtype,
    }


def readings(device: Device) -> Readings:
    """Have the box stream, and yield its samples in blocks until the connection fails.

    The box's settings are read on each connection, since someone may have changed them.
    """
    driver = device.driver
    settings = fetch_settings(driver)
    converter = NetFtConverter(device, settings)
    gather_ms = driver.batch_ms or _DEFAULT_GATHER_MS
    with rdt_stream(driver.address, driver.port) as stream:
        yield Reading(facts=settings.facts)
        while True:
            yield converter.convert(receive_datagrams(stream, gather_ms), wall_offset_ns())


class NetFtConverter:
    """Turns the datagrams of one connection into messages.

    Args:
        device: The Net F/T.
        settings: What its page said at the start of this connection.
    """

    def __init__(self, device: Device, settings: NetFtSettings) -> None:
        self._device = device
        self._settings = settings
        self._flagged_topic, self._status_topic = device.driver.side_topics(device.channel.topic)
        self._wrench_encoder = _WrenchStampedEncoder(device.frame_id)
        self._record_counter = CounterUnwrapper()
        self._tick_counter = CounterUnwrapper()
        self._clock = DeviceClock()
        self._highest_record: int | None = None
        self._last_sample: int | None = None
        self._box_counts_samples = settings.clock_field == "sample"
        self._last_status = -1  # No status word is negative, so the first counts as a change.

    def convert(self, datagrams: Sequence[Datagram], to_wall_ns: int) -> Reading:
        """Take in the next datagrams, and return the messages of the new samples in them.

        Args:
            datagrams: Each one's bytes, and its arrival on the system clock.
            to_wall_ns: The system clock minus the monotonic clock.
        """
        reading = Reading()
        whole = [datagram for datagram in datagrams if _holds_whole_records(datagram[0])]
        reading.counts["damaged"] = len(datagrams) - len(whole)
        if not whole:
            return reading
        records, arrivals_ns = _unpack_records(whole)

        is_new, reading.counts["lost"] = self._find_new_records(records)
        if is_new.any():
            is_new[is_new] = self._find_new_samples(records[is_new])
        if not is_new.any():
            return reading
        records = records[is_new]

        steps_before = self._clock.steps
        times_ns = self._monotonic_times_ns(records, arrivals_ns[is_new] - to_wall_ns)
        reading.counts["clock_steps"] = self._clock.steps - steps_before
        self._add_samples(reading, records, times_ns + to_wall_ns)
        return reading

    def _find_new_records(self, records: _RdtRecords) -> tuple[Mask, int]:
        """Return which records have a higher number than any before, and how many were skipped.

        A record that comes twice is not new. Nor is one that was overtaken, since it has already
        been counted as lost.
        """
        numbers, _ = self._record_counter.unwrap(records["record"].astype(np.int64))
        highest_before = self._highest_record
        if highest_before is None:
            highest_before = int(numbers[0]) - 1
        highest_so_far = np.maximum.accumulate(np.append(highest_before, numbers))
        self._highest_record = int(highest_so_far[-1])
        is_new = np.asarray(np.diff(highest_so_far) > 0)
        return is_new, self._highest_record - highest_before - int(is_new.sum())

    def _find_new_samples(self, records: _RdtRecords) -> Mask:
        """Return (N,) whether each of N >= 1 records holds a new sample, rather than a repeat.

        An Axia that sends faster than it samples repeats a sample, with its number. But a box whose
        sample number has never changed may not use that field, so all its records count as new.
        """
        numbers = records["sample"].astype(np.int64)
        last_number = numbers[0] if self._last_sample is None else self._last_sample
        has_new_number = numbers != np.append(last_number, numbers[:-1])
        is_counting = np.logical_or.accumulate(has_new_number) | self._box_counts_samples
        is_new = np.asarray(has_new_number | ~is_counting)
        if self._last_sample is None:
            is_new[0] = True
        self._box_counts_samples = bool(is_counting[-1])
        self._last_sample = int(numbers[-1])
        return is_new

    def _monotonic_times_ns(self, records: _RdtRecords, arrivals_ns: Times) -> Times:
        """Return when records were sampled. Both that and their arrivals are monotonic times."""
        ticks, _ = self._tick_counter.unwrap(records[self._settings.clock_field].astype(np.int64))
        device_ns = np.rint(ticks * (SECOND / self._settings.clock_rate_hz)).astype(np.int64)
        return self._clock.times(device_ns, arrivals_ns)

    def _add_samples(self, reading: Reading, records: _RdtRecords, stamps_ns: Times) -> None:
        """Put the messages of new records into ``reading``, with their counts of faults."""
        wrenches = records["counts"] * self._settings.si_per_count
        statuses = records["status"].astype(np.int64)
        is_flagged = ~np.isin(statuses, _GOOD_STATUSES)
        masked_wrenches = np.where(is_flagged[:, None], np.nan, wrenches)
        status_changes = np.flatnonzero(np.diff(statuses, prepend=self._last_status))
        self._last_status = int(statuses[-1])

        if self._device.driver.batch_ms:
            samples = [encode_block(stamps_ns, masked_wrenches, self._device.frame_id)]
        else:
            samples = self._wrench_encoder.encode(stamps_ns, masked_wrenches)
        flagged = self._wrench_encoder.encode(stamps_ns[is_flagged], wrenches[is_flagged])
        changes = [
            self._status_message(int(stamps_ns[index]), int(statuses[index]))
            for index in status_changes
        ]
        reading.messages = {
            self._device.channel.topic: samples,
            self._flagged_topic: flagged,
            self._status_topic: changes,
        }

        saturated_count = int(np.count_nonzero(statuses & _SATURATED_BIT))
        reading.counts["saturated"] = saturated_count
        reading.counts["faulted"] = int(is_flagged.sum()) - saturated_count
        reading.facts["status"] = _status_text(self._last_status)

    def _status_message(self, stamp_ns: int, status: int) -> bytes:
        """Return the serialised ``DiagnosticArray`` that announces a new status word."""
        values = {"status": _status_text(status)}
        if status in _GOOD_STATUSES:
            return encode_status(self._device, stamp_ns, OK, "ok", values)
        fault = "saturated" if status & _SATURATED_BIT else "faulted"
        return encode_status(self._device, stamp_ns, ERROR, fault, values)


class _WrenchStampedEncoder:
    """Serialises the ``WrenchStamped`` messages of one frame, quickly enough for 7 kHz.

    Such a message is CDR's preamble (4 bytes), the stamp (8), the frame's name with its padding,
    and six doubles (48). The parts that never change are cut from one message that the general
    encoder has made.
    """

    def __init__(self, frame_id: str) -> None:
        zero = build("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0)
        no_wrench = build("geometry_msgs/msg/Wrench", force=zero, torque=zero)
        example = encode(WRENCH, header=header(0, frame_id), wrench=no_wrench)
        self._preamble = example[:4]
        self._frame_name = example[12:-48]
        self._pack = struct.Struct(f"<4siI{len(self._frame_name)}s6d").pack

    def encode(self, stamps_ns: Times, wrenches: Floats) -> list[bytes]:
        """Return a message for each of (N,) stamps and (N, 6) forces and torques."""
        return [
            self._pack(self._preamble, *divmod(stamp_ns, SECOND), self._frame_name, *wrench)
            for stamp_ns, wrench in zip(stamps_ns.tolist(), wrenches.tolist(), strict=True)
        ]


def _holds_whole_records(data: bytes) -> bool:
    return len(data) > 0 and len(data) % RDT_RECORD.itemsize == 0


def _unpack_records(datagrams: Sequence[Datagram]) -> tuple[_RdtRecords, Times]:
    """Return the (N,) records in undamaged datagrams, and the (N,) time at which each arrived."""
    payloads, arrivals_ns = zip(*datagrams, strict=True)
    records = np.frombuffer(b"".join(payloads), RDT_RECORD)
    record_counts = [len(payload) // RDT_RECORD.itemsize for payload in payloads]
    return records, np.repeat(arrivals_ns, record_counts)


def _status_text(status: int) -> str:
    return f"0x{status:08X}"
