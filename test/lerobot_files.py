"""Reading what is particular to our LeRobot datasets, the way that the manual shows."""

import base64
import io

import numpy as np
from PIL import Image


def exact_depths(texts):
    """(frames, height, width, 1), from the rows of a ``depth.CHANNEL`` column."""
    files = (io.BytesIO(base64.b64decode(text)) for text in texts)
    return np.stack([np.asarray(Image.open(file)) for file in files])[..., None]
