"""JPEG, decoded so that lost data is noticed.

libjpeg fills in what a file lacks, and only warns. Pillow drops those warnings, and simplejpeg
raises them.
"""

import re

import numpy as np
from numpy.typing import NDArray

SIGNATURE = b"\xff\xd8\xff"
_LOSS = re.compile(r"Corrupt JPEG data|Premature end")
_SPARE_BYTES = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
# Many USB cameras pad each part of a sound image by up to this many bytes.
_MOST_PADDING = 32
# The markers that follow picture data: the eight restarts, and the end of the image.
_RESTARTS = range(0xD0, 0xD8)
_END = b"\xff\xd9"


def decode_jpeg(data: bytes, max_pixels: int) -> NDArray[np.uint8] | None:
    """(H, W, 3) RGB or (H, W) grey. None for a file that is only unusual: Pillow may read it.

    Raises:
        ValueError: Picture data is lost or corrupt.
    """
    import simplejpeg  # type: ignore[import-untyped]

    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data)
        if height * width > max_pixels or colours not in ("YCbCr", "RGB", "Gray"):
            return None
        if colours == "Gray":
            return np.asarray(simplejpeg.decode_jpeg(data, "GRAY")[..., 0], np.uint8)
        return np.asarray(simplejpeg.decode_jpeg(data, "RGB"), np.uint8)
    except KeyError:  # A subsampling that simplejpeg has no name for.
        return None
    except ValueError as error:
        if _LOSS.search(str(error)) and not _is_padding(str(error), data):
            raise
        return None


def _is_padding(warning: str, data: bytes) -> bool:
    """Whether libjpeg warns only of filler, rather than of picture data that it had no use for."""
    spare = _SPARE_BYTES.search(warning)
    if not spare:
        return False
    count = int(spare[1])
    marker = int(spare[2], 16)
    if count <= _MOST_PADDING or marker not in (*_RESTARTS, _END[1]):
        return True
    end = data.rfind(_END)
    return marker == _END[1] and len(set(data[end - count : end])) == 1
