"""An image message that is decoded only when its pixels are wanted."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages.colour import from_bayer, from_yuv
from contact_rig.messages.compressed import decompress, lost_colour
from contact_rig.messages.schema import MalformedError, Schema

_NAMED = {
    "mono8": "8UC1", "mono16": "16UC1", "rgb8": "8UC3", "bgr8": "8UC3", "rgba8": "8UC4",
    "bgra8": "8UC4", "rgb16": "16UC3", "bgr16": "16UC3", "yuv422": "8UC2", "uyvy": "8UC2",
    "yuv422_yuy2": "8UC2", "yuyv": "8UC2", "rgba16": "16UC4", "bgra16": "16UC4",
}  # fmt: skip
_BAYER = re.compile(r"bayer_(rggb|bggr|gbrg|grbg)(8|16)")
LOST_COLOUR = (
    "colour images were compressed to grey by their publisher. Record the raw topic, or have the "
    "driver publish rgb8."
)


def pixel_format(encoding: str, big_endian: bool) -> tuple[np.dtype[Any], int]:
    """The element type and the number of planes of a ``sensor_msgs/Image`` encoding."""
    plain = f"{bayer[2]}UC1" if (bayer := _BAYER.fullmatch(encoding)) else encoding
    match = re.fullmatch(r"(8[US]|16[US]|32[SF]|64F)C([1-4])", _NAMED.get(encoding, plain))
    if not match:
        known = f"{', '.join(_NAMED)}, or like bayer_rggb8 or 32FC1"
        raise ChannelError(
            f"the image encoding '{encoding}' is unsupported, being none of {known}."
        )
    letter = {"U": "u", "S": "i", "F": "f"}[match[1][-1]]
    return np.dtype(f"{'>' if big_endian else '<'}{letter}{int(match[1][:-1]) // 8}"), int(match[2])


@dataclass(frozen=True, eq=False)
class Picture:
    """One Image or CompressedImage. ``encoding`` overrides what a raw image says of itself."""

    schema: Schema
    data: bytes
    encoding: str | None = None

    def pixels(self) -> NDArray[Any]:
        """(height, width, 3) in RGB order, or (height, width) for grey and depth images.

        Raises:
            MalformedError: This image is damaged, even if a part of it could be shown.
            ChannelError: Its encoding or its compression is unsupported.
        """
        message = self.schema.decode(self.data)
        try:
            if hasattr(message, "format"):
                return decompress(message.format, message.data.tobytes())
            return _unpack(message, self.encoding or message.encoding)
        except (AttributeError, TypeError, ValueError) as error:
            raise MalformedError(f"Its {self.schema.msgtype} is no usual image: {error}") from error

    def lost_colour(self) -> bool:
        """Whether its publisher compressed a colour image to grey, as it does with YUV."""
        try:
            return lost_colour(str(getattr(self.schema.decode(self.data), "format", "")))
        except ChannelError:
            return False


def _unpack(message: Any, encoding: str) -> NDArray[Any]:
    dtype, planes = pixel_format(encoding, bool(message.is_bigendian))
    height, row = message.height, message.width * planes * dtype.itemsize
    if not height or not row:  # Either alone may be absurd.
        return np.empty((0, 0), dtype)
    if message.step < row or len(message.data) < height * message.step:
        raise MalformedError(
            f"A {message.width} x {height} {encoding} image with step {message.step} has only "
            f"{len(message.data)} bytes."
        )
    rows = message.data[: height * message.step].reshape(height, message.step)[:, :row]
    pixels: NDArray[Any] = np.ascontiguousarray(rows).view(dtype).astype(dtype.newbyteorder("="))
    pixels = pixels.reshape(height, message.width, planes)
    if planes == 2 and encoding in _NAMED:
        return from_yuv(pixels, luma=1 if encoding in ("yuv422", "uyvy") else 0)
    if bayer := _BAYER.fullmatch(encoding):
        return from_bayer(pixels[..., 0], bayer[1])
    if encoding.startswith("bgr"):
        return pixels[..., 2::-1]
    return pixels[..., 0] if planes == 1 else pixels[..., :3]
