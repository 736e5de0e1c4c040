"""One picture or depth image as the string that stands for it in an Example."""

import io
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig_data.export.layout import Feature, Layout

_SMALL = 256 * 256
_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "png": {"compress_level": 1},
}


def picture_format(layout: Layout, feature: Feature) -> str:
    """PNG for tactile images, whose signal is faint, and for small ones, where it costs little."""
    small = feature.shape[0] * feature.shape[1] <= _SMALL
    return "png" if small or layout.streams[feature.channel].spec.is_touch else "jpeg"


def encode(layout: Layout, feature: Feature, pixels: NDArray[Any]) -> bytes:
    """``pixels`` has the feature's shape and type."""
    if feature.role == "depth":
        return zlib.compress(pixels.tobytes(), 1)
    form, buffer = picture_format(layout, feature), io.BytesIO()
    Image.fromarray(pixels).save(buffer, form, **_OPTIONS[form])
    return buffer.getvalue()


def decode(feature: Feature, data: bytes) -> NDArray[Any]:
    """The inverse of ``encode``."""
    if feature.role == "depth":
        return np.frombuffer(zlib.decompress(data), feature.dtype).reshape(feature.shape)
    with Image.open(io.BytesIO(data), formats=tuple(_OPTIONS)) as image:
        return np.asarray(image)
