"""The driver of a taxel array on a serial port.

The board streams frames unasked. A frame is a prefix, which may hold a counter and a time, and
then the values of each taxel in turn. Frames are stamped by the best clock that they have: their
own time, or else their counter if the rig file gives a ``sample_rate``, or else their arrival.
"""

import termios
import time
from typing import Any, NamedTuple

import numpy as np

from contact_rig.errors import ConfigError, RunError
from contact_rig.messages.types import encode, header
from contact_rig.rig.driver_settings import Driver
from contact_rig.rig.message_types import TACTILE_ARRAY
from contact_rig.samples import Floats, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_bringup.drivers.clock import CounterUnwrapper, DeviceClock
from contact_rig_bringup.drivers.device import Device, Reading, Readings
from contact_rig_bringup.drivers.framing import framing_for
from contact_rig_bringup.drivers.libraries import import_library
from contact_rig_sync.clocks.steps import wall_offset_ns

# A read of a silent port returns after this long, so that the worker can see that it should stop.
_READ_TIMEOUT_S = 0.1
# A float holds whole numbers exactly up to this. A larger prefix, or a NaN, is damage.
_LARGEST_PREFIX = 2**53
# The spelling in a message of each ``unit`` of the rig file.
_MESSAGE_UNITS = {"counts": "counts", "n": "N", "pa": "Pa"}
_MESSAGE_ARRAYS = ("normal", "shear_x", "shear_y")


def outputs(device: Device) -> dict[str, str]:
    """Return the message type of each topic that the driver publishes."""
    return {device.channel.topic: TACTILE_ARRAY}


def readings(device: Device) -> Readings:
    """Open the port, and yield what each read gives until it fails. Nothing is written to it."""
    converter = TaxelFrameConverter(device, time.monotonic_ns())
    with _open_port(device) as port:
        while True:
            # Wait for one byte, and then take all that have come with it.
            data = port.read(1)
            data += port.read(port.in_waiting)
            yield converter.convert(data, time.monotonic_ns(), wall_offset_ns())


def _open_port(device: Device) -> Any:
    """Return the device's port as pyserial's ``Serial``, locked against other readers."""
    serial = import_library("serial", "pyserial")
    path = device.folder / device.driver.address
    baud = device.driver.baud
    try:
        return serial.Serial(str(path), baud, timeout=_READ_TIMEOUT_S, exclusive=True)
    except (termios.error, ValueError) as error:
        raise RunError(f"the port cannot be set up for {baud} baud: {error}") from error


class _PrefixClock(NamedTuple):
    """The column of a frame's prefix that tells its time, and how long one count of it is."""

    column: int
    tick_ns: float


def _find_prefix_clock(driver: Driver) -> _PrefixClock | None:
    """Return the part of the prefix that is a clock, if any is."""
    ticks_ns = {"time_us": 1000.0, "time_ms": float(MILLISECOND)}
    if driver.sample_rate:
        ticks_ns["counter"] = SECOND / driver.sample_rate
    for column, meaning in enumerate(driver.prefix):
        if meaning in ticks_ns:
            return _PrefixClock(column, ticks_ns[meaning])
    return None


class TaxelFrameConverter:
    """Turns the bytes of one connection into ``TactileArray`` messages.

    Args:
        device: The taxel array.
        now_ns: When the connection begins, on the monotonic clock.

    Raises:
        ConfigError: If the channel's ``grid`` does not hold the driver's number of taxels.
    """

    def __init__(self, device: Device, now_ns: int) -> None:
        driver = device.driver
        self._device = device
        self._rows, self._columns = device.channel.grid or (1, driver.taxels or 0)
        if self._rows * self._columns != driver.taxels:
            raise ConfigError(
                f"Channel '{device.name}': a grid of {self._rows} x {self._columns} does not hold "
                f"the driver's {driver.taxels} taxels."
            )
        self._framing = framing_for(driver)
        self._prefix = driver.prefix
        self._prefix_clock = _find_prefix_clock(driver)
        self._frame_counter = CounterUnwrapper()
        self._tick_counter = CounterUnwrapper()
        self._clock = DeviceClock()
        self._last_read_ns = now_ns

    def convert(self, data: bytes, now_ns: int, to_wall_ns: int) -> Reading:
        """Take in the next bytes, and return a message for each frame that they complete.

        Args:
            data: What one read of the port gave.
            now_ns: When it was read, on the monotonic clock.
            to_wall_ns: The system clock minus the monotonic clock.
        """
        reading = Reading()
        frames = self._readable_frames(data, reading)
        if "counter" not in self._prefix:
            # Without a counter, the damaged frames are the only ones known to be lost.
            reading.counts["lost"] = reading.counts["damaged"]
        if len(frames):
            prefixes = frames[:, : len(self._prefix)].astype(np.int64)
            values = frames[:, len(self._prefix) :]
            if "counter" in self._prefix:
                reading.counts["lost"] = self._count_skipped_frames(prefixes)
            steps_before = self._clock.steps
            stamps_ns = self._monotonic_times_ns(prefixes, now_ns) + to_wall_ns
            reading.counts["clock_steps"] = self._clock.steps - steps_before
            messages = list(map(self._encode, stamps_ns.tolist(), values))
            reading.messages[self._device.channel.topic] = messages
        self._last_read_ns = now_ns
        return reading

    def _readable_frames(self, data: bytes, reading: Reading) -> Floats:
        """Return the (frames, numbers) that ``data`` completes. Note any damage in ``reading``."""
        damaged_before = self._framing.damaged
        frames = self._framing.feed(data)
        unframed_count = self._framing.damaged - damaged_before
        if unframed_count:
            reading.facts["last_damage"] = self._framing.last_damage
        has_valid_prefix = (np.abs(frames[:, : len(self._prefix)]) < _LARGEST_PREFIX).all(axis=1)
        reading.counts["damaged"] = unframed_count + int(np.count_nonzero(~has_valid_prefix))
        return np.asarray(frames[has_valid_prefix])

    def _count_skipped_frames(self, prefixes: Times) -> int:
        """Return how many frames the counter has skipped, up to the last of these."""
        _, steps = self._frame_counter.unwrap(prefixes[:, self._prefix.index("counter")])
        return int(np.maximum(steps - 1, 0).sum())

    def _monotonic_times_ns(self, prefixes: Times, now_ns: int) -> Times:
        """Return the times of the frames of one read, on the monotonic clock."""
        count = len(prefixes)
        if self._prefix_clock is None:
            # These frames were all sent since the read before, so they are spread over that time.
            interval_ns = (now_ns - self._last_read_ns) // count
            return now_ns - interval_ns * np.arange(count - 1, -1, -1)
        ticks, _ = self._tick_counter.unwrap(prefixes[:, self._prefix_clock.column])
        device_ns = np.rint(ticks * self._prefix_clock.tick_ns).astype(np.int64)
        return self._clock.times(device_ns, np.full(count, now_ns))

    def _encode(self, stamp_ns: int, values: Floats) -> bytes:
        """Return the values of one frame as a serialised message. Absent shear stays empty."""
        driver = self._device.driver
        by_meaning = np.ascontiguousarray(values.reshape(-1, len(driver.values)).T, np.float32)
        arrays = dict.fromkeys(_MESSAGE_ARRAYS, np.empty(0, np.float32))
        for meaning, array in zip(driver.values, by_meaning, strict=True):
            if meaning != "skip":
                arrays[meaning] = array
        return encode(
            TACTILE_ARRAY,
            header=header(stamp_ns, self._device.frame_id),
            rows=self._rows,
            columns=self._columns,
            unit=_MESSAGE_UNITS[driver.unit],
            **arrays,
        )
