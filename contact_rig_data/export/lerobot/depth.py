"""Exact depth, kept beside the grey video that policies see.

LeRobot gives every image feature to a policy, and its stock policies fail on one of a single
plane. As numbers, depth would get statistics for each pixel. As text, it is left alone by the
policies and carried along by the dataset tools. So it is an image file, in base64.
"""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig_data.export.dataset.layout import Feature
from contact_rig_data.export.errors import VerificationError
from contact_rig_data.export.pictures import depth_view
from contact_rig_data.export.verification import look_alike


def depth_key(feature: Feature) -> str:
    """Return the name of the column that holds a depth feature exactly."""
    return f"depth.{feature.channel}"


def depth_info(feature: Feature) -> dict[str, Any]:
    """Return what ``meta/info.json`` says of that column."""
    in_millimetres = feature.dtype == "uint16"
    about = {
        "encoding": "base64",
        "file_format": "png" if in_millimetres else "tiff",
        "unit": "mm" if in_millimetres else "m",
    }
    return {"dtype": "string", "shape": (1,), "names": None, "info": about}


def encode_depth(depth: NDArray[Any]) -> str:
    """Return (H, W, 1) depth in base64: a PNG file for millimetres, or a TIFF file for metres."""
    image = Image.fromarray(depth[..., 0])
    file = io.BytesIO()
    if depth.dtype == np.uint16:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "TIFF")
    return base64.b64encode(file.getvalue()).decode("ascii")


class StoredDepths:
    """Frames of depth read back. Each is decoded, and compared with its view, when it is asked for.

    Args:
        feature: The depth feature.
        texts: Some rows of its exact column.
        views: The same frames of its video, in RGB.
    """

    def __init__(self, feature: Feature, texts: Any, views: Any) -> None:
        self._feature = feature
        self._texts = texts
        self._views = views

    def __len__(self) -> int:
        return min(len(self._texts), len(self._views))

    def __getitem__(self, row: int) -> NDArray[Any]:
        try:
            file = io.BytesIO(base64.b64decode(self._texts[row].as_py()))
            with Image.open(file, formats=("PNG", "TIFF")) as image:
                depth = np.asarray(image).astype(self._feature.dtype)[..., None]
        except (OSError, ValueError) as error:
            raise VerificationError(f"{depth_key(self._feature)} is damaged ({error})") from error
        if not look_alike(self._views[row], depth_view(depth)):
            raise VerificationError(f"{self._feature.name} does not show the depth beside it")
        return depth
