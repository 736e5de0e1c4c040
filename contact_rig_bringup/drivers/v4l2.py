"""Opening a camera: a V4L2 device, or a named pipe that carries its stream."""

import fcntl
import os
import struct
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError, RunError
from contact_rig.rig.driver_settings import CONTROLS, Driver
from contact_rig_bringup.drivers.ffmpeg import capturing

VIDIOC_S_CTRL = 0xC008561C
FORMATS = {"mjpeg": "mjpeg", "yuyv": "yuyv422"}


def open_camera(path: Path, driver: Driver) -> AbstractContextManager[Any]:
    """The camera as a PyAV container, whose packets are the frames as they were sent."""
    if path.is_file() or path.is_dir():
        raise ConfigError(
            f"{path} is neither a camera nor a named pipe. For a video, use 'contact-rig import'."
        )
    if path.is_fifo():
        return capturing(str(path), None, {})
    options = {"input_format": FORMATS[driver.format]}
    if driver.size:
        options["video_size"] = "{}x{}".format(*driver.size)
    if driver.fps:
        options["framerate"] = f"{driver.fps:g}"
    return capturing(str(path), "v4l2", options)


def set_controls(path: Path, controls: Mapping[str, int]) -> None:
    """Set them in order: a manual value is refused until its automatic mode is off."""
    for name, value in controls.items():
        descriptor = os.open(path, os.O_RDWR | os.O_NOCTTY)
        try:
            fcntl.ioctl(descriptor, VIDIOC_S_CTRL, struct.pack("@Ii", CONTROLS[name], value))
        except OSError as error:
            raise RunError(f"the control {name}={value} is refused: {error.strerror}") from error
        finally:
            os.close(descriptor)
