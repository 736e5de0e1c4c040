"""Image messages, and their pixels as RGB, grey or depth arrays.

Most work on a camera's channel needs only its stamps. So ``PictureDecoder`` gives each message a
``Picture`` that keeps the bytes, and the pixels are decoded only when someone asks for them.
This file reads raw images and converts colours. ``compressed.py`` reads JPEG, PNG and the like.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages.compressed import decompress
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder, payload_samples
from contact_rig.messages.schema import MalformedError, Schema
from contact_rig.rig import Channel
from contact_rig.samples import Samples, Times

# What to tell the user when Picture.lost_colour() is true.
LOST_COLOUR_WARNING = (
    "colour images were compressed to grey by their publisher. Record the raw topic, or have the "
    "driver publish rgb8."
)

# A generic encoding is the bits, U, S or F for unsigned, signed or float, and C with the planes.
_GENERIC_ENCODING = re.compile(r"(8[US]|16[US]|32[SF]|64F)C([1-4])")
_NUMPY_KINDS = {"U": "u", "S": "i", "F": "f"}
# The generic encoding that each named one is stored as.
_NAMED_ENCODINGS = {
    "mono8": "8UC1",
    "mono16": "16UC1",
    "rgb8": "8UC3",
    "bgr8": "8UC3",
    "rgba8": "8UC4",
    "bgra8": "8UC4",
    "rgb16": "16UC3",
    "bgr16": "16UC3",
    "yuv422": "8UC2",
    "uyvy": "8UC2",
    "yuv422_yuy2": "8UC2",
    "yuyv": "8UC2",
    "rgba16": "16UC4",
    "bgra16": "16UC4",
}
_BAYER_ENCODING = re.compile(r"bayer_(?P<pattern>rggb|bggr|gbrg|grbg)(?P<bits>8|16)")

# A CompressedImage's format has the original encoding and then the stored one, as in
# "rgb8; jpeg compressed bgr8". These match a mosaic that was stored as it is, and lost colour.
_COMPRESSED_BAYER = re.compile(
    r"bayer_(?P<pattern>rggb|bggr|gbrg|grbg)\d+;.* compressed( bayer\w+)? *"
)
_COMPRESSED_TO_GREY = re.compile(r"(yu|uy|nv|rgb|bgr|bayer).*compressed mono")


@dataclass(frozen=True, eq=False)
class Picture:
    """One Image or CompressedImage message, whose pixels are decoded on request.

    Attributes:
        schema: The message's type.
        data: The serialised message.
        encoding: Overrides the encoding that a raw image states, for a driver that has it wrong.
    """

    schema: Schema
    data: bytes
    encoding: str | None = None

    def pixels(self) -> NDArray[Any]:
        """Decode the image. Every call decodes it anew.

        Returns:
            (height, width, 3) in RGB order, or (height, width) for grey and depth images.

        Raises:
            MalformedError: This image is damaged, even if a part of it could be shown.
            ChannelError: Its encoding or its compression is unsupported.
        """
        message = self.schema.decode(self.data)
        try:
            if hasattr(message, "format"):
                return _compressed_pixels(message)
            return _raw_pixels(message, self.encoding or message.encoding)
        except (AttributeError, TypeError, ValueError) as error:
            raise MalformedError(f"Its {self.schema.msgtype} is no usual image: {error}") from error

    def lost_colour(self) -> bool:
        """Tell whether the publisher compressed a colour image to grey, as it does with YUV."""
        try:
            message = self.schema.decode(self.data)
        except ChannelError:
            return False
        image_format = str(getattr(message, "format", ""))
        return bool(_COMPRESSED_TO_GREY.match(image_format))


class PictureDecoder(RowDecoder):
    """Decodes a channel of images. Damage shows only when a picture's pixels are asked for."""

    def __init__(self, channel: Channel, schema: Schema, context: DecoderContext) -> None:
        self._channel = channel
        self._schema = schema

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return a row for each message, with no columns and a ``Picture`` as its payload."""
        messages = list(messages)  # Packed messages would be copied again on each pass.
        pictures = [Picture(self._schema, data, self._channel.encoding) for data in messages]
        return payload_samples(self._schema, messages, receive_ns, pictures)


def pixel_format(encoding: str, big_endian: bool) -> tuple[np.dtype[Any], int]:
    """Say how a raw image stores its pixels.

    Args:
        encoding: The Image's ``encoding``, such as ``rgb8``, ``bayer_rggb8`` or ``32FC1``.
        big_endian: The Image's ``is_bigendian``.

    Returns:
        The type of each value, and the number of planes, which is the values in a pixel.

    Raises:
        ChannelError: The encoding is unsupported.
    """
    if bayer := _BAYER_ENCODING.fullmatch(encoding):
        generic = f"{bayer['bits']}UC1"
    else:
        generic = _NAMED_ENCODINGS.get(encoding, encoding)
    match = _GENERIC_ENCODING.fullmatch(generic)
    if not match:
        known = f"{', '.join(_NAMED_ENCODINGS)}, or like bayer_rggb8 or 32FC1"
        raise ChannelError(
            f"the image encoding '{encoding}' is unsupported, being none of {known}."
        )
    value_type, plane_count = match.groups()
    byte_order = ">" if big_endian else "<"
    numpy_kind = _NUMPY_KINDS[value_type[-1]]
    value_bytes = int(value_type[:-1]) // 8
    return np.dtype(f"{byte_order}{numpy_kind}{value_bytes}"), int(plane_count)


def _compressed_pixels(message: Any) -> NDArray[Any]:
    """Decode a CompressedImage. A Bayer mosaic that was stored as grey is converted to RGB."""
    pixels = decompress(message.format, message.data.tobytes())
    bayer = _COMPRESSED_BAYER.fullmatch(message.format)
    if bayer and pixels.ndim == 2:
        return _bayer_to_rgb(pixels, bayer["pattern"])
    return pixels


def _raw_pixels(message: Any, encoding: str) -> NDArray[Any]:
    """Decode an Image that has the given encoding."""
    dtype, plane_count = pixel_format(encoding, bool(message.is_bigendian))
    height = message.height
    row_bytes = message.width * plane_count * dtype.itemsize
    if not height or not row_bytes:
        return np.empty((0, 0), dtype)  # The other dimension may be absurd, so it is not kept.
    if message.step < row_bytes or len(message.data) < height * message.step:
        raise MalformedError(
            f"A {message.width} x {height} {encoding} image with step {message.step} has only "
            f"{len(message.data)} bytes."
        )
    padded_rows = message.data[: height * message.step].reshape(height, message.step)
    stored = np.ascontiguousarray(padded_rows[:, :row_bytes]).view(dtype)
    pixels: NDArray[Any] = stored.astype(dtype.newbyteorder("="))
    return _to_rgb_or_grey(pixels.reshape(height, message.width, plane_count), encoding)


def _to_rgb_or_grey(pixels: NDArray[Any], encoding: str) -> NDArray[Any]:
    """Convert (height, width, planes) as stored to what ``Picture.pixels`` returns."""
    plane_count = pixels.shape[2]
    if plane_count == 2 and encoding in _NAMED_ENCODINGS:
        luma_plane = 1 if encoding in ("yuv422", "uyvy") else 0
        return _yuv422_to_rgb(pixels, luma_plane)
    if bayer := _BAYER_ENCODING.fullmatch(encoding):
        return _bayer_to_rgb(pixels[..., 0], bayer["pattern"])
    if encoding.startswith("bgr"):
        return pixels[..., 2::-1]
    if plane_count == 1:
        return pixels[..., 0]
    return pixels[..., :3]


def _yuv422_to_rgb(pixels: NDArray[Any], luma_plane: int) -> NDArray[np.uint8]:
    """Convert (height, width, 2) of YUV 4:2:2 to (height, width, 3) of RGB.

    One plane is each pixel's brightness. The other holds U and V in turn, which each pair of
    pixels shares. The coefficients are those of BT.601 in limited range, as UVC cameras send it.
    """
    if pixels.shape[1] % 2:
        raise MalformedError("A 4:2:2 image has an odd width.")
    chroma = pixels[..., 1 - luma_plane]
    y = 1.164 * (pixels[..., luma_plane] - 16.0)
    u = np.repeat(chroma[:, 0::2] - 128.0, 2, axis=1)
    v = np.repeat(chroma[:, 1::2] - 128.0, 2, axis=1)
    rgb = np.stack([y + 1.596 * v, y - 0.392 * u - 0.813 * v, y + 2.017 * u], axis=-1)
    return np.asarray(np.clip(np.rint(rgb), 0, 255), np.uint8)


def _bayer_to_rgb(mosaic: NDArray[Any], pattern: str) -> NDArray[Any]:
    """Convert a (height, width) Bayer mosaic to (height, width, 3) by bilinear interpolation.

    Each pixel of a mosaic measures one colour. ``pattern``, such as ``rggb``, gives the colours of
    the first two pixels of the first two rows. Each colour is put in a plane of its own, with
    zeros where it was not measured. These weights, divided by 4, then fill in the zeros::

        red and blue   1 2 1        green   0 1 0
                       2 4 2                1 4 1
                       1 2 1                0 1 0
    """
    if mosaic.ndim != 2 or min(mosaic.shape) < 2:
        raise MalformedError("A Bayer image has one plane, and at least 2 x 2 pixels.")
    planes = np.zeros((3, *mosaic.shape), np.uint32)
    for place, colour in enumerate(pattern):
        row, column = divmod(place, 2)
        planes["rgb".index(colour), row::2, column::2] = mosaic[row::2, column::2]
    # Reflecting keeps the pattern going past the edges.
    padded = np.pad(planes, ((0, 0), (1, 1), (1, 1)), mode="reflect")
    row_sums = padded[:, :, :-2] + 2 * padded[:, :, 1:-1] + padded[:, :, 2:]
    sums = row_sums[:, :-2] + 2 * row_sums[:, 1:-1] + row_sums[:, 2:]
    green = 1
    above = padded[green, :-2, 1:-1]
    below = padded[green, 2:, 1:-1]
    sums[green] = row_sums[green, 1:-1] + 2 * planes[green] + above + below
    rounded = (sums + 2) // 4
    return np.ascontiguousarray(np.moveaxis(rounded, 0, 2), mosaic.dtype)
