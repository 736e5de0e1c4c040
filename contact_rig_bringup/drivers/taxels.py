"""A taxel array on a serial port."""

import termios
import time
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError, RunError
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import TACTILE_ARRAY
from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_bringup.drivers.clock import DeviceClock
from contact_rig_bringup.drivers.counters import Unwrapper
from contact_rig_bringup.drivers.device import Device, Reading, Readings, library
from contact_rig_bringup.drivers.framing import framing_for
from contact_rig_sync.clocks.steps import wall_offset_ns

_WAIT_S = 0.1
_UNITS = {"counts": "counts", "n": "N", "pa": "Pa"}
_PLANES = ("normal", "shear_x", "shear_y")


def outputs(device: Device) -> dict[str, str]:
    """The type of each topic."""
    return {device.channel.topic: TACTILE_ARRAY}


def readings(device: Device) -> Readings:
    """Nothing is ever written to the port."""
    converter = Converter(device, time.monotonic_ns())
    with _open(device) as port:
        while True:
            data = port.read(1)
            data += port.read(port.in_waiting)
            yield converter.convert(data, time.monotonic_ns(), wall_offset_ns())


def _open(device: Device) -> Any:
    path, baud = str(device.folder / device.driver.address), device.driver.baud
    try:
        return library("serial", "pyserial").Serial(path, baud, timeout=_WAIT_S, exclusive=True)
    except (termios.error, ValueError) as error:
        raise RunError(f"the port cannot be set up for {baud} baud: {error}") from error


class Converter:
    """Frames are timed by their own time, or else by their counter, or else by their arrival."""

    def __init__(self, device: Device, now_ns: int) -> None:
        driver = self._driver = device.driver
        self._device, self._read_ns = device, now_ns
        self._grid = rows, columns = device.channel.grid or (1, driver.taxels or 0)
        if rows * columns != driver.taxels:
            raise ConfigError(
                f"Channel '{device.name}': a grid of {rows} x {columns} does not hold the "
                f"driver's {driver.taxels} taxels."
            )
        ticks_ns = {"time_us": 1000.0, "time_ms": float(MILLISECOND)}
        if driver.sample_rate:
            ticks_ns["counter"] = SECOND / driver.sample_rate
        self._timers = [
            (i, ticks_ns[key]) for i, key in enumerate(driver.prefix) if key in ticks_ns
        ]
        self._framing, self._clock = framing_for(driver), DeviceClock()
        self._frames, self._ticks = Unwrapper(), Unwrapper()

    def convert(self, data: bytes, now_ns: int, offset_ns: int) -> Reading:
        """Bytes read at the monotonic ``now_ns``; ``offset_ns`` leads to the system clock."""
        reading, steps = Reading(), self._clock.steps
        frames = self._cut(data, reading)
        if len(frames):
            prefix, values = np.hsplit(frames, [len(self._driver.prefix)])
            self._count_losses(prefix.astype(np.int64), reading)
            stamps = self._times(prefix.astype(np.int64), now_ns) + offset_ns
            messages = list(map(self._encode, stamps.tolist(), values))
            reading.messages[self._device.channel.topic] = messages
            reading.counts["clock_steps"] = self._clock.steps - steps
        self._read_ns = now_ns
        return reading

    def _cut(self, data: bytes, reading: Reading) -> Floats:
        before, frames = self._framing.damaged, self._framing.feed(data)
        sound = (np.abs(frames[:, : len(self._driver.prefix)]) < 2**53).all(axis=1)
        reading.counts["damaged"] = self._framing.damaged - before + int((~sound).sum())
        if "counter" not in self._driver.prefix:
            reading.counts["lost"] = reading.counts["damaged"]
        if self._framing.damaged > before:
            reading.facts["last_damage"] = self._framing.complaint
        return np.asarray(frames[sound])

    def _count_losses(self, prefix: Times, reading: Reading) -> None:
        if "counter" in self._driver.prefix:
            _, steps = self._frames.unwrap(prefix[:, self._driver.prefix.index("counter")])
            reading.counts["lost"] = int(np.maximum(steps - 1, 0).sum())

    def _times(self, prefix: Times, now_ns: int) -> Times:
        count = len(prefix)
        if not self._timers:  # Frames that come together were sent since the read before.
            return now_ns - (now_ns - self._read_ns) // count * np.arange(count - 1, -1, -1)
        column, tick_ns = self._timers[0]
        ticks, _ = self._ticks.unwrap(prefix[:, column])
        return self._clock.times(np.rint(ticks * tick_ns).astype(np.int64), np.full(count, now_ns))

    def _encode(self, stamp_ns: int, values: Floats) -> bytes:
        names = self._driver.values
        table = np.ascontiguousarray(values.reshape(-1, len(names)).T, np.float32)
        planes = {p: table[names.index(p)] if p in names else table[0, :0] for p in _PLANES}
        return encode(
            TACTILE_ARRAY,
            header=header(stamp_ns, self._device.frame_id),
            rows=self._grid[0],
            columns=self._grid[1],
            unit=_UNITS[self._driver.unit],
            **planes,
        )
