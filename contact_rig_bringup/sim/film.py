"""An image sensor's noise and bias, and JPEG compression."""

import io

import numpy as np
from PIL import Image, ImageChops

from contact_rig_bringup.sim.faults import ChannelFaults
from contact_rig_bringup.sim.seeds import Random

HEADROOM = 12
"""Pictures keep this many grey levels away from black and from white."""

_JPEG_QUALITY = 85
_MARGIN = 128


class Film:
    """Each picture's noise is cut, at a random place, from one sheet that is a little larger."""

    def __init__(self, size: tuple[int, int], faults: ChannelFaults, random: Random) -> None:
        self._random = random
        self._place = (-1, -1)
        noise = random.standard_normal((size[1] + _MARGIN, size[0] + _MARGIN, 1), np.float32)
        grain = np.rint(faults.noise * noise + random.normal(0, faults.bias, 3)).clip(-128, 127)
        self._can_saturate = np.abs(grain).max() > HEADROOM
        self._sheet = Image.fromarray((grain + 128 * self._can_saturate).astype("i2").astype("u1"))

    def develop(self, image: Image.Image) -> bytes:
        """A noisy JPEG of an RGB image."""
        x, y = self._random.integers(_MARGIN, size=2).tolist()
        if (x, y) == self._place:  # A still scene would give the same picture, as if frozen.
            x += 1
        self._place = (x, y)
        grain = self._sheet.crop((x, y, x + image.width, y + image.height))
        if self._can_saturate:
            image = ImageChops.add(image, grain, offset=-128)
        else:  # The same result, many times faster.
            image = ImageChops.add_modulo(image, grain)
        file = io.BytesIO()
        image.save(file, "JPEG", quality=_JPEG_QUALITY)
        return file.getvalue()
