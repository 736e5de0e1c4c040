"""One episode of one camera as an MP4 of constant rate. Encoding blocks; it never drops a frame."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from contact_rig_data.export.format import ExportError, VerificationError
from contact_rig_data.export.layout import Feature, Layout
from contact_rig_data.export.scheduling import scheduling_kept

# "av1" is what LeRobot itself uses. H.264 keeps JPEG's full range, and by default has a constant
# quantiser, which spares x264 a third of its work. ``g`` is the frames to each key frame.
# Finer key frames (``i_qfactor``) leave the frames after them less to correct.
_CODECS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "h264": ("libx264", "yuvj", {"g": 10, "preset": "ultrafast", "qp": 25, "i_qfactor": 0.5}),
    "av1": ("libsvtav1", "yuv", {"g": 2, "preset": 12, "crf": 30}),
}
# A picture with a side of fewer pixels than this keeps its colour at full resolution.
_TINY = 16
# FFmpeg's numbers for the ranges of YUV values.
_LIMITED = 1
_FULL = 2


def _options(layout: Layout) -> dict[str, Any]:
    usual = _CODECS[layout.codec][2]
    if layout.crf is None:
        return dict(usual)
    return {key: usual[key] for key in ("g", "preset")} | {"crf": layout.crf}


def video_info(layout: Layout, feature: Feature) -> dict[str, Any]:
    """A video's ``info``. Colour keeps its full resolution where the size is odd or tiny."""
    height, width = feature.shape[:2]
    options = _options(layout)
    full = height % 2 or width % 2 or min(height, width) < _TINY
    video = {
        "height": height,
        "width": width,
        "codec": layout.codec,
        "pix_fmt": _CODECS[layout.codec][1] + ("444p" if full else "420p"),
        "fps": layout.fps,
        "channels": 3,
        **{key: options.pop(key, None) for key in ("g", "crf", "preset")},
        "extra_options": options,
    }
    return {f"video.{k}": v for k, v in video.items()} | {"is_depth_map": False, "has_audio": False}


class Encoder:
    """One thread, so that the file does not depend on the machine; episodes run in parallel."""

    def __init__(self, container: Any, layout: Layout, feature: Feature) -> None:
        self._container = container
        self._count = 0
        self._period = Fraction(1, layout.fps)
        options = {key: str(value) for key, value in _options(layout).items()}
        if layout.codec == "av1":
            os.environ.setdefault("SVT_LOG", "1")
            options["svtav1-params"] = "lp=1"
        self._stream = container.add_stream(_CODECS[layout.codec][0], layout.fps, options=options)
        self._stream.height, self._stream.width = feature.shape[:2]
        self._stream.pix_fmt = self._format = video_info(layout, feature)["video.pix_fmt"]
        self._stream.codec_context.thread_count = 1
        with scheduling_kept():
            container.start_encoding()
        self._range = _FULL if self._format.startswith("yuvj") else _LIMITED
        self._to_yuv: Any = VideoReformatter()

    def add(self, picture: Any) -> None:
        """Encode RGB pixels or a full-range ``VideoFrame``."""
        frame = picture
        if isinstance(picture, np.ndarray):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
        if frame.format.name != self._format:
            ranges = {"src_color_range": _FULL, "dst_color_range": self._range}
            frame = self._to_yuv.reformat(frame, format=self._format, **ranges)
        frame.pts = self._count
        frame.time_base = self._period
        frame.pict_type = PictureType.NONE  # A JPEG would ask for a key frame.
        self._container.mux(self._stream.encode(frame))
        self._count += 1

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))


@contextmanager
def encoding(path: Path, layout: Layout, feature: Feature) -> Iterator[Encoder]:
    """An encoder whose file is complete when the block ends."""
    try:
        with av.open(str(path), "w") as container:
            encoder = Encoder(container, layout, feature)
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
    """Every frame of a video, each of which must be at ``index / fps``."""
    try:
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for index, frame in enumerate(container.decode(video=0)):
                if frame.is_corrupt or abs(frame.time - index / fps) > 1e-6:
                    raise VerificationError(f"frame {index} of {path.name} is damaged or mistimed")
                yield frame
    except (av.FFmpegError, IndexError) as error:
        raise VerificationError(f"a video cannot be decoded ({error})") from error
