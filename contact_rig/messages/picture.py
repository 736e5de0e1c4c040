"""An image message that is decoded only when its pixels are wanted."""

import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages.schema import MalformedError, Schema

_NAMED = {
    "mono8": "8UC1", "mono16": "16UC1", "rgb8": "8UC3", "bgr8": "8UC3", "rgba8": "8UC4",
    "bgra8": "8UC4", "rgb16": "16UC3", "bgr16": "16UC3", "yuv422": "8UC2", "uyvy": "8UC2",
    "yuv422_yuy2": "8UC2", "yuyv": "8UC2",
}  # fmt: skip
_DEPTH_PREFIX = 12


def pixel_format(encoding: str, big_endian: bool) -> tuple[np.dtype[Any], int]:
    """The element type and the number of planes of a ``sensor_msgs/Image`` encoding."""
    match = re.fullmatch(r"(8[US]|16[US]|32[SF]|64F)C([1-4])", _NAMED.get(encoding, encoding))
    if not match:
        known = ", ".join(_NAMED)
        raise ChannelError(f"the image encoding '{encoding}' is none of {known}, or like 32FC1.")
    letter = {"U": "u", "S": "i", "F": "f"}[match[1][-1]]
    return np.dtype(f"{'>' if big_endian else '<'}{letter}{int(match[1][:-1]) // 8}"), int(match[2])


@dataclass(frozen=True, eq=False)
class Picture:
    """One Image or CompressedImage. ``encoding`` overrides what a raw image says of itself."""

    schema: Schema
    data: bytes
    encoding: str | None = None

    def pixels(self) -> NDArray[Any]:
        """(height, width, 3) in RGB order, or (height, width) for grey and depth images."""
        message = self.schema.decode(self.data)
        if hasattr(message, "format"):
            return _decompress(message.format, message.data.tobytes())
        return _unpack(message, self.encoding or message.encoding)


def _unpack(message: Any, encoding: str) -> NDArray[Any]:
    dtype, planes = pixel_format(encoding, bool(message.is_bigendian))
    height, row = message.height, message.width * planes * dtype.itemsize
    if message.step < row or len(message.data) < height * message.step:
        raise MalformedError(
            f"A {message.width} x {height} {encoding} image with step {message.step} has only "
            f"{len(message.data)} bytes."
        )
    rows = message.data[: height * message.step].reshape(height, message.step)[:, :row]
    pixels: NDArray[Any] = np.ascontiguousarray(rows).view(dtype).astype(dtype.newbyteorder("="))
    pixels = pixels.reshape(height, message.width, planes)
    if planes == 2 and encoding in _NAMED:
        return _from_yuv(pixels, luma=1 if encoding in ("yuv422", "uyvy") else 0)
    if encoding.startswith("bgr"):
        return pixels[..., 2::-1]
    return pixels[..., 0] if planes == 1 else pixels[..., :3]


def _from_yuv(pairs: NDArray[Any], luma: int) -> NDArray[np.uint8]:
    """4:2:2 in BT.601 limited range, as UVC cameras send it."""
    if pairs.shape[1] % 2:
        raise MalformedError("A 4:2:2 image has an odd width.")
    y = 1.164 * (pairs[..., luma] - 16.0)
    u, v = (np.repeat(pairs[:, start::2, 1 - luma] - 128.0, 2, axis=1) for start in (0, 1))
    rgb = np.stack([y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u], axis=-1)
    return np.asarray(np.clip(np.rint(rgb), 0, 255), np.uint8)


def _decompress(form: str, data: bytes) -> NDArray[Any]:
    from PIL import Image  # Slow to import, and most commands never look at pixels.

    if "compressedDepth" in form:
        if not form.startswith("16UC1") or "rvl" in form:
            raise ChannelError(f"compressedDepth is read as 16UC1 PNG only, not as '{form}'.")
        data = data[_DEPTH_PREFIX:]
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "WEBP")) as image:
            if image.mode.startswith("I"):
                return np.asarray(image).astype(np.uint16)
            return np.asarray(image if image.mode in ("L", "F") else image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise MalformedError(f"A '{form}' image cannot be decoded: {error}") from error
