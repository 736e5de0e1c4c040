"""JPEG straight to the encoder's YUV, which takes a fifth of the time of the way through RGB."""

from typing import Any

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from contact_rig.errors import ChannelError
from contact_rig.messages.picture import Picture
from contact_rig_data.export.layout import Feature
from contact_rig_data.export.lerobot.statistics import lattice_step

# The markers with which a whole JPEG file begins and ends.
_START = b"\xff\xd8"
_END = b"\xff\xd9"
# The decoder pads each side of a picture by up to this many pixels.
_PADDING_PIXELS = 64
# A JPEG to be resized may be this large (8K). It keeps a damaged header from taking all memory.
_LARGEST_SIZE = (4320, 7680)


class JpegShortcut:
    """Gives a ``VideoFrame`` of the feature's size for a faultless colour JPEG, and else None.

    It resizes with the triangle filter that ``pictures.resize`` has, applied to the YUV planes.
    """

    def __init__(self, feature: Feature) -> None:
        self._size = feature.shape[:2]
        self._resized = feature.resized
        self._scaler: Any = VideoReformatter()
        self._decoder: Any = av.CodecContext.create("mjpeg", "r")
        self._decoder.thread_count = 1
        height, width = _LARGEST_SIZE if feature.resized else self._size
        most = (height + _PADDING_PIXELS) * (width + _PADDING_PIXELS)
        self._decoder.options = {"err_detect": "explode", "max_pixels": str(most)}

    def __call__(self, picture: Picture) -> Any:
        try:
            message = picture.schema.decode(picture.data)
            data = message.data.tobytes() if hasattr(message, "format") else b""
            if not (data.startswith(_START) and data.endswith(_END)):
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


def lattice(picture: Any) -> NDArray[np.uint8]:
    """The RGB pixels that statistics count, of an RGB array or of a shortcut's frame."""
    if isinstance(picture, np.ndarray):
        step = lattice_step(*picture.shape[:2])
        return picture[::step, ::step].copy()
    step = lattice_step(picture.height, picture.width)
    size = picture.width // step, picture.height // step
    planes = (
        Image.frombuffer("L", (p.width, p.height), p, "raw", "L", p.line_size, 1)
        for p in picture.planes
    )
    small = [plane.resize(size, Image.Resampling.NEAREST) for plane in planes]
    return np.asarray(Image.merge("YCbCr", small).convert("RGB"))
