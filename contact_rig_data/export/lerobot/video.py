"""Encode one episode of one camera as an MP4 file of constant rate, and decode it again.

Encoding blocks until it is done, so no frame is ever dropped. A JPEG message can go to the encoder
in YUV, which takes a fifth of the time of converting it to RGB and back.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from contact_rig.errors import ChannelError
from contact_rig.messages.compressed import JPEG_END, JPEG_START
from contact_rig.messages.picture import Picture
from contact_rig_data.export.dataset.layout import DatasetLayout, Feature
from contact_rig_data.export.errors import ExportError, VerificationError
from contact_rig_data.export.workers.process_settings import scheduling_kept


class _Codec(NamedTuple):
    """FFmpeg's name of an encoder, how the name of its pixel format begins, and its options."""

    encoder: str
    pixel_format: str
    options: dict[str, Any]


# "av1" is what LeRobot itself uses. H.264 keeps JPEG's full range, and by default has a constant
# quantiser, which spares x264 a third of its work. ``g`` is the number of frames per key frame.
# Finer key frames (``i_qfactor``) leave the frames after them less to correct.
_CODECS = {
    "h264": _Codec("libx264", "yuvj", {"g": 10, "preset": "ultrafast", "qp": 25, "i_qfactor": 0.5}),
    "av1": _Codec("libsvtav1", "yuv", {"g": 2, "preset": 12, "crf": 30}),
}
# A picture with a side of fewer pixels than this keeps its colour at full resolution.
_TINY_PIXELS = 16
# FFmpeg's numbers for the ranges of YUV values.
_LIMITED_RANGE = 1
_FULL_RANGE = 2
# The decoder pads each side of a picture by up to this many pixels.
_PADDING_PIXELS = 64
# The largest JPEG that is resized, in pixels (8K), so that a damaged header cannot take all memory.
_LARGEST_SIZE = (4320, 7680)


def _options(layout: DatasetLayout) -> dict[str, Any]:
    """Return the encoder's options. A ``crf`` of the user's replaces our choice of quality."""
    usual = _CODECS[layout.codec].options
    if layout.crf is None:
        return dict(usual)
    return {key: usual[key] for key in ("g", "preset")} | {"crf": layout.crf}


def video_info(layout: DatasetLayout, feature: Feature) -> dict[str, Any]:
    """Return a video's ``info`` for ``meta/info.json``.

    Colour keeps its full resolution where the size is odd or tiny, and is otherwise halved.
    """
    height, width = feature.shape[:2]
    options = _options(layout)
    full_colour = height % 2 or width % 2 or min(height, width) < _TINY_PIXELS
    video = {
        "height": height,
        "width": width,
        "codec": layout.codec,
        "pix_fmt": _CODECS[layout.codec].pixel_format + ("444p" if full_colour else "420p"),
        "fps": layout.fps,
        "channels": 3,
        **{key: options.pop(key, None) for key in ("g", "crf", "preset")},
        "extra_options": options,
    }
    info = {f"video.{key}": value for key, value in video.items()}
    return info | {"is_depth_map": False, "has_audio": False}


class VideoEncoder:
    """Encodes the frames of one video into an open PyAV container.

    It uses one thread, so that the file does not depend on the machine. Episodes run in parallel.
    """

    def __init__(self, container: Any, layout: DatasetLayout, feature: Feature) -> None:
        self._container = container
        self._count = 0
        self._period = Fraction(1, layout.fps)
        options = {key: str(value) for key, value in _options(layout).items()}
        if layout.codec == "av1":
            os.environ.setdefault("SVT_LOG", "1")
            options["svtav1-params"] = "lp=1"
        encoder = _CODECS[layout.codec].encoder
        self._stream = container.add_stream(encoder, layout.fps, options=options)
        self._stream.height, self._stream.width = feature.shape[:2]
        self._format = video_info(layout, feature)["video.pix_fmt"]
        self._stream.pix_fmt = self._format
        self._stream.codec_context.thread_count = 1
        with scheduling_kept():
            container.start_encoding()
        self._range = _FULL_RANGE if self._format.startswith("yuvj") else _LIMITED_RANGE
        self._to_yuv: Any = VideoReformatter()

    def add(self, picture: Any) -> None:
        """Encode the next frame: an (H, W, 3) RGB array, or a full-range ``VideoFrame``."""
        frame = picture
        if isinstance(picture, np.ndarray):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        if frame.format.name != self._format:
            ranges = {"src_color_range": _FULL_RANGE, "dst_color_range": self._range}
            frame = self._to_yuv.reformat(frame, format=self._format, **ranges)
        frame.pts = self._count
        frame.time_base = self._period
        frame.pict_type = PictureType.NONE  # A JPEG would ask for a key frame.
        self._container.mux(self._stream.encode(frame))
        self._count += 1

    def finish(self) -> None:
        """Write the frames that the encoder still holds."""
        self._container.mux(self._stream.encode(None))


@contextmanager
def encoding(path: Path, layout: DatasetLayout, feature: Feature) -> Iterator[VideoEncoder]:
    """Give an encoder whose file at ``path`` is complete when the ``with`` block ends.

    Raises:
        ExportError: The codec is missing, or refuses the image size.
    """
    try:
        with av.open(str(path), "w") as container:
            encoder = VideoEncoder(container, layout, feature)
            yield encoder
            encoder.finish()
    except (av.FFmpegError, av.codec.codec.UnknownCodecError) as error:
        if isinstance(error, OSError):  # The disk's fault, and not the codec's.
            raise
        size = f"{feature.shape[1]} x {feature.shape[0]}"
        raise ExportError(
            f"Cannot encode '{feature.channel}' ({size}) as {layout.codec}: {error}"
        ) from error


class DecodedFrames:
    """Decoded frames, each turned to RGB only when it is asked for."""

    def __init__(self, frames: list[Any]) -> None:
        self._frames = frames
        self._to_rgb: Any = VideoReformatter()

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, row: int) -> Any:
        return self._to_rgb.reformat(self._frames[row], format="rgb24").to_ndarray()


def decoding(path: Path, fps: int) -> Iterator[Any]:
    """Yield every ``VideoFrame`` of a video.

    Raises:
        VerificationError: A frame is damaged, or its time is not ``index / fps``.
    """
    try:
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for index, frame in enumerate(container.decode(video=0)):
                if frame.is_corrupt or abs(frame.time - index / fps) > 1e-6:
                    raise VerificationError(f"frame {index} of {path.name} is damaged or mistimed")
                yield frame
    except (av.FFmpegError, IndexError) as error:
        raise VerificationError(f"a video cannot be decoded ({error})") from error


class JpegShortcut:
    """Decodes JPEG messages to ``VideoFrame`` objects in YUV, at the feature's size.

    Call it with a message. It returns None for anything but a faultless colour JPEG, which is then
    decoded in the usual way. It resizes with the same triangle filter as ``pictures.resize``.
    """

    def __init__(self, feature: Feature) -> None:
        self._size = feature.shape[:2]
        self._resized = feature.resized
        self._scaler: Any = VideoReformatter()
        self._decoder: Any = av.CodecContext.create("mjpeg", "r")
        self._decoder.thread_count = 1
        height, width = _LARGEST_SIZE if feature.resized else self._size
        most_pixels = (height + _PADDING_PIXELS) * (width + _PADDING_PIXELS)
        self._decoder.options = {"err_detect": "explode", "max_pixels": str(most_pixels)}

    def __call__(self, picture: Picture) -> Any:
        """Return the ``VideoFrame`` of one message, or None."""
        try:
            message = picture.schema.decode(picture.data)
            data = message.data.tobytes() if hasattr(message, "format") else b""
            if not (data.startswith(JPEG_START) and data.endswith(JPEG_END)):
                return None
            (frame,) = self._decoder.decode(av.Packet(data))
        except (ChannelError, av.FFmpegError, ValueError):
            return None
        if frame.is_corrupt or not frame.format.name.startswith("yuvj"):
            return None
        if (frame.height, frame.width) == self._size:
            return frame
        if not self._resized:
            return None
        height, width = self._size
        return self._scaler.reformat(frame, width, height, "yuvj444p", interpolation="BILINEAR")
