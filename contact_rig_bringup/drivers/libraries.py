"""The libraries of the optional ``drivers`` extra, which are imported only when they are used.

Serial ports need pyserial. Cameras and microphones need PyAV, whose wheels hold FFmpeg with its
V4L2 and ALSA inputs.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from contact_rig.errors import RunError, SetupError

# FFmpeg reads ahead to learn what a stream holds, and those packets then arrive late. These options
# make it read as little as it can.
_LEAST_PROBING = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}


def import_library(module_name: str, package_name: str) -> Any:
    """Import and return a module that only some drivers need.

    Args:
        module_name: The name to import, such as ``av``.
        package_name: The name that users know it by, such as ``PyAV``.

    Raises:
        SetupError: If it is not installed.
    """
    try:
        return import_module(module_name)
    except ImportError as error:
        raise SetupError(
            f"This driver needs {package_name}, which cannot be imported. Install it with "
            "'pip install contact_rig[drivers]', or run the command through ./rig."
        ) from error


@contextmanager
def ffmpeg_input(address: str, input_format: str | None, options: dict[str, str]) -> Iterator[Any]:
    """Open a device through FFmpeg, and give its PyAV container to the ``with`` block.

    Args:
        address: The device's path or name.
        input_format: FFmpeg's name for the type of device. With None, FFmpeg goes by the content.
        options: The options of that format.

    Raises:
        SetupError: If PyAV is missing, or was built without that format.
        RunError: If FFmpeg fails. Also if the block ends without an error, since a device's stream
            ends only when the device has gone.
    """
    av = import_library("av", "PyAV")
    if input_format and not any(input_format in names.split(",") for names in av.formats_available):
        raise SetupError(
            f"PyAV {av.__version__} here has no {input_format} input. Install a newer wheel."
        )
    all_options = _LEAST_PROBING | options
    try:
        with av.open(address, format=input_format, container_options=all_options) as container:
            yield container
    except av.FFmpegError as error:
        raise RunError(error.strerror) from error
    raise RunError("the stream has ended")
