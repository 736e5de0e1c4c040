"""JPEG straight to the encoder's YUV, which takes a fifth of the time of the way through RGB."""

from functools import lru_cache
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


class Lattices:
    """The RGB pixels that statistics count, of a run of RGB arrays or of a shortcut's frames.

    Only a few pixels of each frame are copied as it passes. Their colour is converted once.
    """

    def __init__(self) -> None:
        self._lattices: list[NDArray[np.uint8]] = []
        self._in_yuv: list[int] = []

    def add(self, picture: Any) -> None:
        """Take the next picture's."""
        if isinstance(picture, np.ndarray):
            step = lattice_step(*picture.shape[:2])
            self._lattices.append(picture[::step, ::step].copy())
        else:
            self._in_yuv.append(len(self._lattices))
            self._lattices.append(_yuv_lattice(picture))

    def rgb(self) -> NDArray[np.uint8]:
        """(pictures, height, width, 3) of all that were added."""
        lattices = np.stack(self._lattices)
        if self._in_yuv:
            yuv = lattices[self._in_yuv]
            size = (yuv.shape[2], yuv.shape[0] * yuv.shape[1])
            converted = Image.frombytes("YCbCr", size, yuv.tobytes()).convert("RGB")
            lattices[self._in_yuv] = np.asarray(converted).reshape(yuv.shape)
        return lattices


def _yuv_lattice(frame: Any) -> NDArray[np.uint8]:
    step = lattice_step(frame.height, frame.width)
    shape = (len(range(0, frame.height, step)), len(range(0, frame.width, step)), 3)
    lattice = np.empty(shape, np.uint8)
    for index, plane in enumerate(frame.planes):
        places = _places(frame.height, frame.width, plane.height, plane.width, plane.line_size)
        lattice[..., index] = np.frombuffer(plane, np.uint8).take(places)
    return lattice


@lru_cache(maxsize=32)
def _places(height: int, width: int, rows: int, columns: int, line_bytes: int) -> NDArray[np.intp]:
    """Where a picture's lattice lies in a plane of ``rows`` and ``columns``, which may be fewer."""
    step = lattice_step(height, width)
    lines = np.arange(0, height, step) * rows // height
    return lines[:, None] * line_bytes + np.arange(0, width, step) * columns // width
