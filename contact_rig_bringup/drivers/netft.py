"""ATI Net F/T: wrenches in SI units, timed by the box's own sample counter."""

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
from contact_rig_bringup.drivers import rdt
from contact_rig_bringup.drivers.clock import DeviceClock
from contact_rig_bringup.drivers.counters import Unwrapper
from contact_rig_bringup.drivers.device import Device, Reading, Readings
from contact_rig_bringup.drivers.diagnostics import encode_status
from contact_rig_bringup.drivers.netft_settings import Settings, fetch_settings
from contact_rig_sync.clocks.steps import wall_offset_ns
from contact_rig_sync.diagnostics import ERROR, OK

_SATURATED = 0x0002_0000
# A latched threshold is no fault, although a Net F/T raises its error bit for it too.
_USABLE = (0, 0x0001_0000, 0x8001_0000)


def outputs(device: Device) -> dict[str, str]:
    """The type of each topic."""
    flagged, status = device.driver.side_topics(device.channel.topic)
    msgtype = WRENCH_BLOCK if device.driver.batch_ms else WRENCH
    return {device.channel.topic: msgtype, flagged: WRENCH, status: topics.DIAGNOSTICS.msgtype}


def readings(device: Device) -> Readings:
    """The settings are read on each connection, since someone may have changed them."""
    settings = fetch_settings(device.driver)
    converter, gather_ms = Converter(device, settings), device.driver.batch_ms or rdt.GATHER_MS
    with rdt.streaming(device.driver.address, device.driver.port) as link:
        yield Reading(facts=settings.facts)
        while True:
            yield converter.convert(rdt.receive(link, gather_ms), wall_offset_ns())


class Converter:
    """A sample that the box flags is NaN on the channel's topic, and whole on ``flagged``."""

    def __init__(self, device: Device, settings: Settings) -> None:
        self._device, self._settings = device, settings
        self._topic, self._flagged_topic, self._status_topic = outputs(device)
        self._records, self._ticks, self._clock = Unwrapper(), Unwrapper(), DeviceClock()
        self._newest: int | None = None
        self._last_sample: int | None = None
        self._counts_samples = settings.counter == "sample"
        self._status = -1
        zero = build("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0)
        body = build("geometry_msgs/msg/Wrench", force=zero, torque=zero)
        self._blank = encode(WRENCH, header=header(0, device.frame_id), wrench=body)

    def convert(self, datagrams: Sequence[tuple[bytes, int]], offset_ns: int) -> Reading:
        """Datagrams and their arrival times; ``offset_ns`` is system minus monotonic time."""
        reading, size = Reading(), rdt.RECORD.itemsize
        whole = [(data, at) for data, at in datagrams if data and not len(data) % size]
        reading.counts["damaged"] = len(datagrams) - len(whole)
        if whole:
            records = np.frombuffer(b"".join(data for data, _ in whole), rdt.RECORD)
            arrivals = np.repeat([at for _, at in whole], [len(data) // size for data, _ in whole])
            fresh = self._in_order(records, reading)
            fresh[fresh] = self._newly_sampled(records[fresh])
            if fresh.any():
                stamps = self._times(records[fresh], arrivals[fresh] - offset_ns, reading)
                self._fill(reading, records[fresh], stamps + offset_ns)
        return reading

    def _in_order(self, records: NDArray[Any], reading: Reading) -> Mask:
        """A repeated record is left out, and so is one that was overtaken and counted as lost."""
        numbers, _ = self._records.unwrap(records["record"].astype(np.int64))
        before = int(numbers[0]) - 1 if self._newest is None else self._newest
        newest = np.maximum.accumulate(np.append(before, numbers))
        fresh, self._newest = np.diff(newest) > 0, int(newest[-1])
        reading.counts["lost"] = self._newest - before - int(fresh.sum())
        return np.asarray(fresh)

    def _newly_sampled(self, records: NDArray[Any]) -> Mask:
        """An Axia that sends faster than it samples repeats a sample, with its number.

        A box whose sample counter has never moved does not use it.
        """
        numbers = records["sample"].astype(np.int64)
        if not len(numbers):
            return np.zeros(0, bool)
        is_first = self._last_sample is None
        before = numbers[0] if self._last_sample is None else self._last_sample
        is_new = numbers != np.append(before, numbers[:-1])
        is_counting = np.logical_or.accumulate(is_new) | self._counts_samples
        is_new[0] |= is_first
        self._counts_samples = bool(is_counting[-1])
        self._last_sample = int(numbers[-1])
        return np.asarray(is_new | ~is_counting)

    def _times(self, records: NDArray[Any], arrivals: Times, reading: Reading) -> Times:
        ticks, _ = self._ticks.unwrap(records[self._settings.counter].astype(np.int64))
        device_ns = np.rint(ticks * (SECOND / self._settings.rate_hz)).astype(np.int64)
        steps, times = self._clock.steps, self._clock.times(device_ns, arrivals)
        reading.counts["clock_steps"] = self._clock.steps - steps
        return times

    def _fill(self, reading: Reading, records: NDArray[Any], stamps: Times) -> None:
        values = records["counts"] * self._settings.scale
        status = records["status"].astype(np.int64)
        bad = ~np.isin(status, _USABLE)
        changes = np.flatnonzero(np.diff(status, prepend=self._status))
        self._status = int(status[-1])
        reading.messages = {
            self._topic: self._samples(stamps, np.where(bad[:, None], np.nan, values)),
            self._flagged_topic: self._wrenches(stamps[bad], values[bad]),
            self._status_topic: [self._change(int(stamps[i]), int(status[i])) for i in changes],
        }
        saturated = int(np.count_nonzero(status & _SATURATED))
        reading.counts.update(saturated=saturated, faulted=int(bad.sum()) - saturated)
        reading.facts["status"] = f"0x{self._status:08X}"

    def _samples(self, stamps: Times, values: Floats) -> list[bytes]:
        if self._device.driver.batch_ms:
            return [encode_block(stamps, values, self._device.frame_id)]
        return self._wrenches(stamps, values)

    def _wrenches(self, stamps: Times, values: Floats) -> list[bytes]:
        """The stamp follows CDR's preamble, and the six values end the message."""
        preamble, frame = self._blank[:4], self._blank[12:-48]
        pack = struct.Struct(f"<4siI{len(frame)}s6d").pack
        rows = zip(stamps.tolist(), values.tolist(), strict=True)
        return [pack(preamble, *divmod(stamp, SECOND), frame, *row) for stamp, row in rows]

    def _change(self, stamp_ns: int, status: int) -> bytes:
        fault = "saturated" if status & _SATURATED else "faulted"
        level, text = (OK, "ok") if status in _USABLE else (ERROR, fault)
        return encode_status(self._device, stamp_ns, level, text, {"status": f"0x{status:08X}"})
