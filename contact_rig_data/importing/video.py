"""A video file as a stream of compressed images."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError, SetupError
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import COMPRESSED_IMAGE
from contact_rig.units import SECOND
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.stream import Stream

# Gel detectors read differences of a few grey levels, so their frames lose nothing further.
_GEL_FORMAT = ("png", {"compress_level": 1})
_CAMERA_FORMAT = ("jpeg", {"quality": 97, "subsampling": 0})


def read_video(source: Source, notes: list[str]) -> Stream:
    """Find the video's extent. Its frames are decoded later, one at a time."""
    with _opened(source) as (container, track):
        packets = [(p.pts, p.dts) for p in container.demux(track) if p.size]
        ticks = sorted(
            tick for pts, dts in packets if (tick := dts if pts is None else pts) is not None
        )
        promised, tick_s = track.frames, track.time_base
    if not packets:
        raise ConfigError(f"{source.file} has no frames.")
    if promised > len(packets):
        notes.append(f"its header promises {promised} frames, and it holds {len(packets)}.")
    if source.rate:
        span_s = (len(packets) - 1) / Fraction(source.rate)
    elif len(ticks) == len(packets):
        span_s = (ticks[-1] - ticks[0]) * tick_s
    else:
        raise ConfigError(f"{source.file} does not give its frames' times. Add rate= in Hz.")
    return Stream(COMPRESSED_IMAGE, 0, round(span_s * SECOND), lambda ns: _payloads(source, ns))


def _payloads(source: Source, shift_ns: int) -> Iterator[tuple[int, bytes]]:
    for seconds, frame in _frames(source):
        stamp_ns = shift_ns + round(seconds * SECOND)
        form, settings = _GEL_FORMAT if source.spec.is_touch else _CAMERA_FORMAT
        buffer = io.BytesIO()
        upright = frame.to_image().rotate(frame.rotation, expand=True)  # As a player shows it.
        upright.save(buffer, form, **settings)
        fields = {
            "format": f"rgb8; {form} compressed bgr8",
            "data": np.frombuffer(buffer.getvalue(), np.uint8),
        }
        yield stamp_ns, encode(COMPRESSED_IMAGE, header=header(stamp_ns), **fields)


def _frames(source: Source) -> Iterator[tuple[Fraction, Any]]:
    """Each frame, with its time since the first."""
    with _opened(source) as (container, track):
        first: int | None = None
        for index, frame in enumerate(container.decode(track)):
            if source.rate:
                yield index / Fraction(source.rate), frame
                continue
            if frame.pts is None:
                raise ConfigError(f"{source.file}: frame {index} has no time. Add rate= in Hz.")
            first = frame.pts if first is None else first
            yield (frame.pts - first) * track.time_base, frame


@contextmanager
def _opened(source: Source) -> Iterator[tuple[Any, Any]]:
    try:
        import av
    except ImportError as error:
        raise SetupError(f"Reading {source.file} needs PyAV. Run: pip install av") from error
    try:
        # Only this file is read: a playlist inside it cannot name further files or addresses.
        with (
            source.file.open("rb") as file,
            av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container,
        ):
            if not container.streams.video:
                raise ConfigError(f"{source.file} holds no video.")
            yield container, container.streams.video[0]
    except (av.FFmpegError, OSError) as error:
        raise ConfigError(f"Cannot read the video {source.file}: {error.strerror}.") from error
