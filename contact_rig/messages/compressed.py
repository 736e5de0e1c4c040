"""The pixels of a CompressedImage, as image_transport's plugins write it."""

import io
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages import jpeg
from contact_rig.messages.colour import from_bayer
from contact_rig.messages.schema import MalformedError

MAX_PIXELS = 40_000_000
# compressedDepth's prefix: a format number, then A and B of ``depth = A / (value - B)``.
_DEPTH_PREFIX = struct.Struct("<iff")
_VIDEO = re.compile(r"h\.?26[45]|hevc|av1|vp[89]|theora", re.IGNORECASE)
_SUPPORTED = re.compile(r"jpe?g(?!.?(xl|2000|ls))|png|tiff?|webp|compressedDepth", re.IGNORECASE)
_RECORD = "Record JPEG, PNG or raw images."


def decompress(form: str, data: bytes) -> NDArray[Any]:
    """``form`` is the message's ``format``, such as ``rgb8; jpeg compressed bgr8``."""
    if "compressedDepth" in form:
        return _depth(form, data)
    if _VIDEO.search(form):
        raise ChannelError(f"its images are '{form}' video, which is unsupported. {_RECORD}")
    pixels = _open(form, data)
    bayer = re.fullmatch(r"bayer_(rggb|bggr|gbrg|grbg)\d+;.* compressed( bayer\w+)? *", form)
    return from_bayer(pixels, bayer[1]) if bayer and pixels.ndim == 2 else pixels


def lost_colour(form: str) -> bool:
    """Whether the publisher compressed a colour image to grey, as it does with YUV."""
    return bool(re.match(r"(yu|uy|nv|rgb|bgr|bayer).*compressed mono", form))


def _depth(form: str, data: bytes) -> NDArray[Any]:
    if not form.startswith(("16UC1", "mono16", "32FC1")) or "rvl" in form:
        raise ChannelError(
            f"compressedDepth is read as 16UC1 or 32FC1 in PNG, and '{form}' is unsupported. "
            "Set the publisher's compressedDepth format to png."
        )
    values = _open(form, data[_DEPTH_PREFIX.size :])
    if values.dtype != np.uint16:
        raise MalformedError(f"A '{form}' image does not hold 16-bit values.")
    if not form.startswith("32FC1"):
        return values
    _, a, b = _DEPTH_PREFIX.unpack_from(data)
    if not 0 < a < np.inf or not -np.inf < b < 1:
        raise MalformedError(f"A '{form}' image has the impossible depth scale {a}, {b}.")
    with np.errstate(over="ignore"):
        return np.where(values > 0, a / (values.clip(1) - b), np.nan).astype(np.float32)


def _open(form: str, data: bytes) -> NDArray[Any]:
    # Slow to import, and most commands never look at pixels.
    from PIL import Image, UnidentifiedImageError

    try:
        if data.startswith(jpeg.SIGNATURE):
            pixels = jpeg.decode_jpeg(data, MAX_PIXELS)
            if pixels is not None:
                return pixels
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "WEBP")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"{image.width} x {image.height} is over {MAX_PIXELS} pixels.")
            if image.mode.startswith("I"):
                return np.asarray(image).astype(np.uint16)
            return np.asarray(image if image.mode in ("L", "F", "RGB") else image.convert("RGB"))
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
        is_unknown = isinstance(error, UnidentifiedImageError) and bool(data)
        if is_unknown and form.isprintable() and form and not _SUPPORTED.search(form):
            text = f"its images are compressed as '{form}', which is unsupported. {_RECORD}"
            raise ChannelError(text) from error
        raise MalformedError(f"A '{form}' image cannot be decoded: {error}") from error
