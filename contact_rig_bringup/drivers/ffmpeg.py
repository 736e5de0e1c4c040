"""Capture through PyAV, whose wheels hold FFmpeg's V4L2 and ALSA inputs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from contact_rig.errors import RunError, SetupError
from contact_rig_bringup.drivers.device import library


@contextmanager
def capturing(name: str, kind: str | None, options: dict[str, str]) -> Iterator[Any]:
    """An open input of FFmpeg's format ``kind``. A device's stream never ends of itself."""
    av = library("av", "PyAV")
    if kind and not any(kind in names.split(",") for names in av.formats_available):
        raise SetupError(f"PyAV {av.__version__} here has no {kind} input. Install a newer wheel.")
    try:
        # The least probing, since the packets that FFmpeg reads ahead arrive late.
        quick = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
        with av.open(name, format=kind, container_options=quick | options) as container:
            yield container
    except av.FFmpegError as error:
        raise RunError(error.strerror) from error
    raise RunError("the stream has ended")
