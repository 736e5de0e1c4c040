"""Decompress the pixels of a CompressedImage, as the plugins of image_transport write it.

An image that has lost data must not pass for a good one. libjpeg fills in what a JPEG lacks, and
only warns. Pillow drops those warnings, but simplejpeg raises them, so a JPEG goes to simplejpeg
first. Pillow reads the other formats, and the unusual JPEGs that simplejpeg cannot.
"""

import io
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import ChannelError
from contact_rig.messages.schema import MalformedError

# A larger image is refused, because a few bytes can claim a size that would fill the memory.
# Chosen by judgement.
_MAX_PIXELS = 40_000_000

# These are sought in the message's `format`.
_VIDEO_FORMATS = re.compile(r"h\.?26[45]|hevc|av1|vp[89]|theora", re.IGNORECASE)
_SUPPORTED_FORMATS = re.compile(
    r"jpe?g(?!.?(xl|2000|ls))|png|tiff?|webp|compressedDepth", re.IGNORECASE
)
_ADVICE = "Record JPEG, PNG or raw images."

# What compressedDepth puts before its PNG: a format number, and then A and B. Depth in floats is
# stored inverted, as 16-bit values: depth = A / (value - B).
_DEPTH_PREFIX = struct.Struct("<iff")

# The markers with which a whole JPEG file begins and ends.
JPEG_START = b"\xff\xd8"
JPEG_END = b"\xff\xd9"
# Another marker always follows the first.
_JPEG_SIGNATURE = JPEG_START + b"\xff"
# The second byte of each marker that may follow picture data: the eight restarts, and the end.
_RESTART_MARKERS = range(0xD0, 0xD8)
_END_MARKER = JPEG_END[1]
# libjpeg's warnings.
_DATA_LOSS_WARNING = re.compile(r"Corrupt JPEG data|Premature end")
_SPARE_BYTES_WARNING = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
# Many USB cameras pad each part of an undamaged JPEG by up to this many bytes.
_MAX_PADDING_BYTES = 32


def decompress(image_format: str, data: bytes) -> NDArray[Any]:
    """Decompress one image.

    Args:
        image_format: The message's ``format``, such as ``rgb8; jpeg compressed bgr8``.
        data: The message's ``data``.

    Returns:
        (height, width, 3) in RGB order, or (height, width) for grey, depth or a Bayer mosaic.

    Raises:
        MalformedError: This image is damaged.
        ChannelError: Its compression is unsupported.
    """
    if "compressedDepth" in image_format:
        return _decompress_depth(image_format, data)
    if _VIDEO_FORMATS.search(image_format):
        raise ChannelError(
            f"its images are '{image_format}' video, which is unsupported. {_ADVICE}"
        )
    return _decode_file(image_format, data)


def _decompress_depth(image_format: str, data: bytes) -> NDArray[Any]:
    """Return uint16 depth as it was stored, or float32 depth with NaN where there is none."""
    if not image_format.startswith(("16UC1", "mono16", "32FC1")) or "rvl" in image_format:
        raise ChannelError(
            f"compressedDepth is read as 16UC1 or 32FC1 in PNG, and '{image_format}' is "
            "unsupported. Set the publisher's compressedDepth format to png."
        )
    values = _decode_file(image_format, data[_DEPTH_PREFIX.size :])
    if values.dtype != np.uint16:
        raise MalformedError(f"A '{image_format}' image does not hold 16-bit values.")
    if not image_format.startswith("32FC1"):
        return values
    _, scale, offset = _DEPTH_PREFIX.unpack_from(data)
    if not 0 < scale < np.inf or not -np.inf < offset < 1:
        raise MalformedError(
            f"A '{image_format}' image has the impossible depth scale {scale}, {offset}."
        )
    with np.errstate(over="ignore"):
        depth = scale / (values.clip(1) - offset)
        return np.where(values > 0, depth, np.nan).astype(np.float32)


def _decode_file(image_format: str, data: bytes) -> NDArray[Any]:
    """Decode a JPEG, PNG, TIFF or WebP file. ``image_format`` serves only to explain a failure."""
    # Pillow is slow to import, and most commands never look at pixels.
    from PIL import Image, UnidentifiedImageError

    try:
        if data.startswith(_JPEG_SIGNATURE):
            pixels = _decode_jpeg_strictly(data)
            if pixels is not None:
                return pixels
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "TIFF", "WEBP")) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise ValueError(f"{image.width} x {image.height} is over {_MAX_PIXELS} pixels.")
            if image.mode.startswith("I"):  # Pillow's modes for 16-bit grey.
                return np.asarray(image).astype(np.uint16)
            if image.mode in ("L", "F", "RGB"):  # 8-bit grey, float, and colour.
                return np.asarray(image)
            return np.asarray(image.convert("RGB"))
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError) as error:
        is_unknown_file = isinstance(error, UnidentifiedImageError) and bool(data)
        if is_unknown_file and _names_another_compression(image_format):
            raise ChannelError(
                f"its images are compressed as '{image_format}', which is unsupported. {_ADVICE}"
            ) from error
        raise MalformedError(f"A '{image_format}' image cannot be decoded: {error}") from error


def _names_another_compression(image_format: str) -> bool:
    """Tell whether a format is legible, so not itself damaged, and names none that we read."""
    is_legible = bool(image_format) and image_format.isprintable()
    return is_legible and not _SUPPORTED_FORMATS.search(image_format)


def _decode_jpeg_strictly(data: bytes) -> NDArray[np.uint8] | None:
    """Decode a JPEG so that lost data is noticed.

    Returns:
        (height, width, 3) of RGB, or (height, width) of grey. None for a file that is only
        unusual, which Pillow should try.

    Raises:
        ValueError: Picture data is lost or corrupt.
    """
    # Imported here for the same reason as Pillow.
    import simplejpeg  # type: ignore[import-untyped]

    try:
        height, width, colour_space, _ = simplejpeg.decode_jpeg_header(data)
        if height * width > _MAX_PIXELS or colour_space not in ("YCbCr", "RGB", "Gray"):
            return None
        if colour_space == "Gray":
            return np.asarray(simplejpeg.decode_jpeg(data, "GRAY")[..., 0], np.uint8)
        return np.asarray(simplejpeg.decode_jpeg(data, "RGB"), np.uint8)
    except KeyError:  # The file has a subsampling that simplejpeg has no name for.
        return None
    except ValueError as error:
        warning = str(error)
        if _DATA_LOSS_WARNING.search(warning) and not _is_only_padding(warning, data):
            raise
        return None


def _is_only_padding(warning: str, data: bytes) -> bool:
    """Tell whether libjpeg warns only of harmless filler.

    It gives the same warning for picture data that is left over because something was lost.
    """
    match = _SPARE_BYTES_WARNING.search(warning)
    if not match:
        return False
    spare_count = int(match[1])
    next_marker = int(match[2], 16)
    if spare_count <= _MAX_PADDING_BYTES:
        return True
    if next_marker == _END_MARKER:
        # Filler repeats one value, and picture data does not.
        end = data.rfind(JPEG_END)
        return len(set(data[end - spare_count : end])) == 1
    # No picture data comes before any other marker than a restart.
    return next_marker not in _RESTART_MARKERS
