"""A UVC camera. Its frames are published as it sent them, and are never decoded."""

import time
from contextlib import closing
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.clock import DeviceClock
from contact_rig_bringup.drivers.counters import Cadence
from contact_rig_bringup.drivers.device import Device, Reading, Readings
from contact_rig_bringup.drivers.intrinsics import Intrinsics
from contact_rig_bringup.drivers.v4l2 import FORMATS, open_camera, set_controls
from contact_rig_sync.clocks.steps import wall_offset_ns

_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_OLDEST_NS = 10 * SECOND


def outputs(device: Device) -> dict[str, str]:
    """The type of each topic."""
    types = {device.channel.topic: COMPRESSED_IMAGE if device.driver.format == "mjpeg" else IMAGE}
    if device.driver.calibration:
        types[str(device.channel.info_topic)] = CAMERA_INFO
    return types


def readings(device: Device) -> Readings:
    """Controls are set on each connection, since a camera forgets them when it is unplugged."""
    driver, path = device.driver, device.folder / device.driver.address
    intrinsics = Intrinsics.load(device.folder / driver.calibration) if driver.calibration else None
    with open_camera(path, driver) as container:
        set_controls(path, driver.controls)
        converter = Converter(device, _checked_size(device, container, intrinsics), intrinsics)
        with closing(container.demux(video=0)) as packets:
            for frame, taken_ns in filter(None, map(_copy, packets)):
                yield converter.convert(frame, taken_ns, time.monotonic_ns(), wall_offset_ns())


def _copy(packet: Any) -> tuple[bytes, int] | None:
    """A packet lends one of the camera's buffers, and must not outlive the container."""
    if packet.pts is None:
        return None
    return bytes(packet), int(packet.pts * packet.time_base * SECOND)


def _checked_size(device: Device, container: Any, intrinsics: Intrinsics | None) -> tuple[int, int]:
    """A camera that lacks the mode it was asked for picks another, and does not fail."""
    driver, where = device.driver, f"Channel '{device.name}': {device.driver.address}"
    if not container.streams.video:
        raise ConfigError(f"{where} sends no video.")
    codec = container.streams.video[0].codec_context
    size = codec.width, codec.height
    found = codec.pix_fmt if codec.name == "rawvideo" else codec.name
    if found != FORMATS[driver.format]:
        raise ConfigError(f"{where} sends {found}, but 'format' is {driver.format}.")
    for key, wanted in ("size", driver.size), ("calibration", intrinsics and intrinsics.size):
        if wanted and wanted != size:
            raise ConfigError(f"{where} sends {list(size)}, but '{key}' says {list(wanted)}.")
    return size


class Converter:
    """V4L2 stamps frames on the monotonic clock. Times on any other clock are fitted to it."""

    def __init__(self, device: Device, size: tuple[int, int], intrinsics: Intrinsics | None):
        self._device, self._size, self._intrinsics = device, size, intrinsics
        self._cadence, self._clock = Cadence(), DeviceClock()
        self._monotonic = False

    def convert(self, frame: bytes, taken_ns: int, now_ns: int, offset_ns: int) -> Reading:
        """A frame read at the monotonic ``now_ns``; ``offset_ns`` leads to the system clock."""
        channel, whole = self._device.channel, self._is_whole(frame)
        stamp_ns = self._time(taken_ns, now_ns) + offset_ns
        reading = Reading(facts={"stamps": "kernel" if self._monotonic else "fitted"})
        lost = self._cadence.missed_before(taken_ns) + (not whole)
        reading.counts.update(lost=lost, damaged=int(not whole))
        if whole:
            reading.messages[channel.topic] = [self._encode(stamp_ns, frame)]
        if whole and self._intrinsics:
            info = self._intrinsics.encode(stamp_ns, self._device.frame_id)
            reading.messages[str(channel.info_topic)] = [info]
        return reading

    def _time(self, taken_ns: int, now_ns: int) -> int:
        if not self._monotonic:  # The first frames may come with no time at all.
            self._monotonic = taken_ns > 0 and 0 <= now_ns - taken_ns < _OLDEST_NS
        if self._monotonic:
            return taken_ns
        return int(self._clock.times(np.array([taken_ns]), np.array([now_ns]))[0])

    def _is_whole(self, frame: bytes) -> bool:
        if self._device.driver.format == "mjpeg":  # Some cameras pad after the end marker.
            return frame.startswith(_JPEG_START) and frame.rfind(_JPEG_END) > 0
        return len(frame) == 2 * self._size[0] * self._size[1]

    def _encode(self, stamp_ns: int, frame: bytes) -> bytes:
        head, data = header(stamp_ns, self._device.frame_id), np.frombuffer(frame, np.uint8)
        if self._device.driver.format == "mjpeg":
            return encode(COMPRESSED_IMAGE, header=head, format="jpeg", data=data)
        width, height = self._size
        shape = {"width": width, "height": height, "step": 2 * width}
        return encode(
            IMAGE, header=head, encoding="yuv422_yuy2", is_bigendian=0, data=data, **shape
        )
