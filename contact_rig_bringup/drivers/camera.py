"""The driver of a UVC camera. Its frames are published as it sent them, and are never decoded.

The camera is a V4L2 device, or a named pipe that carries a container with timestamps. Either is
read through FFmpeg.
"""

import fcntl
import os
import struct
import time
from collections import deque
from collections.abc import Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError, RunError
from contact_rig.messages.compressed import JPEG_END, JPEG_START
from contact_rig.messages.types import encode, header
from contact_rig.rig.driver_settings import CONTROLS, Driver
from contact_rig.rig.message_types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from contact_rig.units import SECOND
from contact_rig_bringup.drivers.clock import DeviceClock
from contact_rig_bringup.drivers.device import Device, Reading, Readings
from contact_rig_bringup.drivers.intrinsics import IntrinsicsFile
from contact_rig_bringup.drivers.libraries import ffmpeg_input
from contact_rig_sync.clocks.steps import wall_offset_ns

# FFmpeg's name for each value of the rig file's ``format``.
_FFMPEG_FORMATS = {"mjpeg": "mjpeg", "yuyv": "yuyv422"}
# Linux's request to set a V4L2 control.
_VIDIOC_S_CTRL = 0xC008561C
_YUYV_BYTES_PER_PIXEL = 2  # Each pixel has its brightness, and half of a pair's colour.

# A frame's time is taken to be on the monotonic clock if, on that clock, it is younger than this.
# No frame waits so long, and a time on another clock is hardly ever so near. By judgement.
_OLDEST_KERNEL_STAMP_NS = 10 * SECOND
# The frame interval is the median of this many of the latest intervals. By judgement.
_RECENT_INTERVALS = 15
# No frame is counted as missing until this many intervals are known. By judgement.
_LEAST_INTERVALS = 5


def outputs(device: Device) -> dict[str, str]:
    """Return the message type of each topic that the driver publishes."""
    types = {device.channel.topic: COMPRESSED_IMAGE if device.driver.format == "mjpeg" else IMAGE}
    if device.driver.calibration:
        types[str(device.channel.info_topic)] = CAMERA_INFO
    return types


def readings(device: Device) -> Readings:
    """Open the camera, and yield a reading for each frame until the connection fails.

    The controls are set on each connection, since a camera forgets them when it is unplugged.

    Raises:
        ConfigError: If the camera's format or size is not the one that the rig file gives.
    """
    driver = device.driver
    path = device.folder / driver.address
    intrinsics = None
    if driver.calibration:
        intrinsics = IntrinsicsFile.load(device.folder / driver.calibration)
    with _open_camera(path, driver) as container:
        set_controls(path, driver.controls)
        size = _checked_size(device, container, intrinsics)
        converter = _CameraFrameConverter(device, size, intrinsics)
        with closing(container.demux(video=0)) as packets:
            # A packet borrows one of the camera's buffers, and must not outlive the container. So
            # no variable holds one, and only copies leave ``map``.
            for frame, taken_ns in filter(None, map(_copy_packet, packets)):
                yield converter.convert(frame, taken_ns, time.monotonic_ns(), wall_offset_ns())


def set_controls(path: Path, controls: Mapping[str, int]) -> None:
    """Set V4L2 controls, by their names in the rig file, on the camera at ``path``.

    They are set in order, since a manual value is refused until its automatic mode is off.

    Raises:
        RunError: If the camera refuses one.
    """
    for name, value in controls.items():
        descriptor = os.open(path, os.O_RDWR | os.O_NOCTTY)
        try:
            fcntl.ioctl(descriptor, _VIDIOC_S_CTRL, struct.pack("@Ii", CONTROLS[name], value))
        except OSError as error:
            raise RunError(f"the control {name}={value} is refused: {error.strerror}") from error
        finally:
            os.close(descriptor)


def _open_camera(path: Path, driver: Driver) -> AbstractContextManager[Any]:
    """Return the camera as a PyAV container, whose packets are the frames as they were sent."""
    if path.is_file() or path.is_dir():
        raise ConfigError(
            f"{path} is neither a camera nor a named pipe. For a video, use 'contact-rig import'."
        )
    if path.is_fifo():
        return ffmpeg_input(str(path), None, {})
    options = {"input_format": _FFMPEG_FORMATS[driver.format]}
    if driver.size:
        width, height = driver.size
        options["video_size"] = f"{width}x{height}"
    if driver.fps:
        options["framerate"] = f"{driver.fps:g}"
    return ffmpeg_input(str(path), "v4l2", options)


def _checked_size(
    device: Device, container: Any, intrinsics: IntrinsicsFile | None
) -> tuple[int, int]:
    """Return the frames' width and height, once the camera's mode is known to be the right one.

    A camera that lacks the mode it was asked for picks another, and does not fail.
    """
    driver = device.driver
    camera = f"Channel '{device.name}': {driver.address}"
    if not container.streams.video:
        raise ConfigError(f"{camera} sends no video.")
    codec = container.streams.video[0].codec_context
    sent_format = codec.pix_fmt if codec.name == "rawvideo" else codec.name
    if sent_format != _FFMPEG_FORMATS[driver.format]:
        raise ConfigError(f"{camera} sends {sent_format}, but 'format' is {driver.format}.")
    size = (codec.width, codec.height)
    size_by_key = {"size": driver.size, "calibration": intrinsics.size if intrinsics else None}
    for key, wanted in size_by_key.items():
        if wanted and wanted != size:
            raise ConfigError(f"{camera} sends {list(size)}, but '{key}' says {list(wanted)}.")
    return size


def _copy_packet(packet: Any) -> tuple[bytes, int] | None:
    """Return a packet's bytes and its time in nanoseconds, or None if it has no time."""
    if packet.pts is None:
        return None
    return bytes(packet), int(packet.pts * packet.time_base * SECOND)


class MissedFrameCounter:
    """Estimates how many frames are missing, from the gaps between those that came.

    Gaps are judged by the measured frame interval, since cameras often miss their rated one.
    """

    def __init__(self) -> None:
        self._intervals_ns: deque[int] = deque(maxlen=_RECENT_INTERVALS)
        self._last_ns: int | None = None

    def missed_before(self, time_ns: int) -> int:
        """Take in the next frame's time, and return how many are missing just before it."""
        previous_ns = self._last_ns
        self._last_ns = time_ns
        if previous_ns is None or time_ns <= previous_ns:
            return 0
        interval_ns = time_ns - previous_ns
        self._intervals_ns.append(interval_ns)
        if len(self._intervals_ns) < _LEAST_INTERVALS:
            return 0
        return max(0, round(interval_ns / median_low(self._intervals_ns)) - 1)


class _CameraFrameConverter:
    """Turns the frames of one connection into messages.

    V4L2 stamps frames on the monotonic clock. Times on any other clock are fitted to that one.
    """

    def __init__(
        self, device: Device, size: tuple[int, int], intrinsics: IntrinsicsFile | None
    ) -> None:
        self._device = device
        self._is_jpeg = device.driver.format == "mjpeg"
        self._width, self._height = size
        self._intrinsics = intrinsics
        self._missed_frames = MissedFrameCounter()
        self._clock = DeviceClock()
        self._has_kernel_stamps = False

    def convert(self, frame: bytes, taken_ns: int, now_ns: int, to_wall_ns: int) -> Reading:
        """Return the reading for one frame. A frame that was cut short is counted and left out.

        Args:
            frame: The frame as the camera sent it.
            taken_ns: The time that came with it.
            now_ns: When it was read, on the monotonic clock.
            to_wall_ns: The system clock minus the monotonic clock.
        """
        stamp_ns = self._monotonic_time_ns(taken_ns, now_ns) + to_wall_ns
        reading = Reading(facts={"stamps": "kernel" if self._has_kernel_stamps else "fitted"})
        reading.counts.update(lost=self._missed_frames.missed_before(taken_ns), damaged=0)
        if not self._is_whole(frame):
            reading.counts.update(lost=1, damaged=1)
            return reading
        channel = self._device.channel
        reading.messages[channel.topic] = [self._encode(stamp_ns, frame)]
        if self._intrinsics:
            info = self._intrinsics.encode(stamp_ns, self._device.frame_id)
            reading.messages[str(channel.info_topic)] = [info]
        return reading

    def _monotonic_time_ns(self, taken_ns: int, now_ns: int) -> int:
        """Return when a frame was taken, on the monotonic clock."""
        # The first frames may come with no time at all, so each is tried until one fits.
        if not self._has_kernel_stamps:
            age_ns = now_ns - taken_ns
            self._has_kernel_stamps = taken_ns > 0 and 0 <= age_ns < _OLDEST_KERNEL_STAMP_NS
        if self._has_kernel_stamps:
            return taken_ns
        return int(self._clock.times(np.array([taken_ns]), np.array([now_ns]))[0])

    def _is_whole(self, frame: bytes) -> bool:
        if self._is_jpeg:
            # Some cameras add padding after the end marker.
            return frame.startswith(JPEG_START) and frame.rfind(JPEG_END) > 0
        return len(frame) == _YUYV_BYTES_PER_PIXEL * self._width * self._height

    def _encode(self, stamp_ns: int, frame: bytes) -> bytes:
        """Return a frame as a serialised ``CompressedImage`` or ``Image``."""
        frame_header = header(stamp_ns, self._device.frame_id)
        data = np.frombuffer(frame, np.uint8)
        if self._is_jpeg:
            return encode(COMPRESSED_IMAGE, header=frame_header, format="jpeg", data=data)
        return encode(
            IMAGE,
            header=frame_header,
            width=self._width,
            height=self._height,
            encoding="yuv422_yuy2",
            is_bigendian=0,
            step=_YUYV_BYTES_PER_PIXEL * self._width,
            data=data,
        )
