"""Read one video as compressed images.

The file is read twice. The first pass only lists its packets, which gives its length in time. The
second decodes one frame at a time while the session is written, so any length fits in memory.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from contact_rig.errors import ConfigError, SetupError
from contact_rig.messages.types import encode, header
from contact_rig.rig.message_types import COMPRESSED_IMAGE
from contact_rig.units import SECOND
from contact_rig_data.importing.source import Source, SourceMessages

# How frames are stored: a Pillow format and its settings.
# Gel detectors read differences of a few grey levels, so a gel's frames lose nothing further.
_GEL_FORMAT = ("png", {"compress_level": 1})
# A camera's frames lose little: a high quality, chosen by judgement, and full colour resolution.
_CAMERA_FORMAT = ("jpeg", {"quality": 97, "subsampling": 0})


def read_video(source: Source, notes: list[str]) -> SourceMessages:
    """Find a video's length, and return its frames as messages. The first frame is at time 0.

    Args:
        source: The video. If it has a ``rate``, that replaces the frames' own times.
        notes: Gains a sentence if frames seem to be missing.

    Raises:
        ConfigError: The file is no video, has no frames, or needs ``rate=``.
        SetupError: PyAV is not installed.
    """
    with _open_video(source) as (container, track):
        # For each frame, its time in ticks of the track's clock, or None if it has none.
        frame_ticks = [
            packet.dts if packet.pts is None else packet.pts
            for packet in container.demux(track)
            if packet.size
        ]
        promised_count = track.frames
        tick_s = track.time_base

    frame_count = len(frame_ticks)
    if not frame_count:
        raise ConfigError(f"{source.file} has no frames.")
    if promised_count > frame_count:
        notes.append(f"its header promises {promised_count} frames, and it holds {frame_count}.")

    if source.rate:
        length_s = (frame_count - 1) / Fraction(source.rate)
    elif None in frame_ticks:
        raise ConfigError(f"{source.file} does not give its frames' times. Add rate= in Hz.")
    else:
        length_s = (max(frame_ticks) - min(frame_ticks)) * tick_s
    last_ns = round(length_s * SECOND)
    return SourceMessages(COMPRESSED_IMAGE, 0, last_ns, partial(_serialise_frames, source))


def _serialise_frames(source: Source, shift_ns: int) -> Iterator[tuple[int, bytes]]:
    """Yield each frame's stamp and its CompressedImage."""
    image_format, settings = _GEL_FORMAT if source.spec.is_touch else _CAMERA_FORMAT
    for time_s, frame in _decode_frames(source):
        stamp_ns = shift_ns + round(time_s * SECOND)
        upright = frame.to_image().rotate(frame.rotation, expand=True)  # As a player shows it.
        compressed = io.BytesIO()
        upright.save(compressed, image_format, **settings)
        message = encode(
            COMPRESSED_IMAGE,
            header=header(stamp_ns),
            format=f"rgb8; {image_format} compressed bgr8",
            data=np.frombuffer(compressed.getvalue(), np.uint8),
        )
        yield stamp_ns, message


def _decode_frames(source: Source) -> Iterator[tuple[Fraction, Any]]:
    """Yield each frame's exact seconds since the first frame, and the PyAV frame."""
    with _open_video(source) as (container, track):
        first_tick: int | None = None
        for index, frame in enumerate(container.decode(track)):
            if source.rate:
                yield index / Fraction(source.rate), frame
                continue
            if frame.pts is None:
                raise ConfigError(f"{source.file}: frame {index} has no time. Add rate= in Hz.")
            if first_tick is None:
                first_tick = frame.pts
            yield (frame.pts - first_tick) * track.time_base, frame


@contextmanager
def _open_video(source: Source) -> Iterator[tuple[Any, Any]]:
    """Yield PyAV's container and its first video track. Read errors become ``ConfigError``."""
    try:
        import av  # Deferred because PyAV is optional.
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
