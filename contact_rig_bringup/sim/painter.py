"""Anti-aliased flat shapes. A pixel's coverage comes from its distance to the outline.

Pixel centres have whole coordinates, as in ``CameraInfo``.
"""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Box = tuple[int, int, int, int]
Colour = tuple[int, ...]
Singles = NDArray[np.float32]
_OPAQUE = np.float32(255)
_CLEAR = np.float32(0)


class Painter:
    """Paints over an RGB image. A box is left, top, right and bottom, the last two excluded."""

    def __init__(self, image: Image.Image) -> None:
        self.image = image
        self._steps = np.arange(max(image.size), dtype=np.float32)

    def polygon(self, edges: Singles, box: Box, colour: Colour) -> None:
        """A convex polygon. Each of (E, 3) ``edges`` gives 255 * coverage as a x + b y + c."""
        left, top, right, bottom = box
        across = edges[:, 0:1] * self._steps[left:right] + edges[:, 2:3]
        down = edges[:, 1:2] * self._steps[top:bottom]
        self._fill((across[:, None, :] + down[:, :, None]).min(axis=0), box, colour)

    def capsule(self, ends: list[list[float]], box: Box, shade: Colour, lit: Colour) -> None:
        """A rounded rod between two ends, each x, y and radius in pixels; or a ball."""
        (x0, y0, r0), (x1, y1, r1) = ends
        dx, dy = x1 - x0, y1 - y0
        x = self._steps[box[0] : box[2]] - np.float32(x0)
        y = self._steps[box[1] : box[3], None] - np.float32(y0)
        scale = 1 / max(dx * dx + dy * dy, 1e-6)
        along = (x * (dx * scale) + y * (dy * scale)).clip(0, 1)
        x, y, radius = x - along * dx, y - along * dy, r0 + along * (r1 - r0)
        squared = x * x + y * y
        coverage = (radius + 0.5 - np.sqrt(squared)) * _OPAQUE
        light = (0.85 - (0.6 * squared / radius + 0.2 * x + 0.4 * y) / radius) * _OPAQUE
        self._fill(coverage, box, shade)
        self._fill(np.minimum(light, coverage), box, lit)

    def _fill(self, coverage: Singles, box: Box, colour: Colour) -> None:
        mask = coverage.clip(_CLEAR, _OPAQUE, out=coverage).astype(np.uint8)
        size = box[2] - box[0], box[3] - box[1]
        paint = Image.new("RGB", size, colour)  # Pasted twice as fast as a bare colour.
        self.image.paste(paint, box, Image.frombuffer("L", size, mask, "raw", "L", 0, 1))
