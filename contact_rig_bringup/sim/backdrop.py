"""The table and the room behind it, as a camera sees them."""

from functools import cache

import numpy as np
from PIL import Image

from contact_rig.samples import Floats

_CORNER = (-0.25, -0.7)  # m: where the table begins
_LENGTH = 1.4
_TEXELS = 700
_ROOM = (58, 64, 76)
_WOOD = np.array([226, 208, 178])


@cache
def _table() -> Image.Image:
    """The table's brightness: streaks, and a soft line every 5 cm."""
    x = (np.arange(_TEXELS, dtype=np.float32) + 0.5) * (_LENGTH / _TEXELS)
    y = x[:, None]
    lines = [np.exp(-np.square(((axis + 0.025) % 0.05 - 0.025) / 0.002)) for axis in (x, y)]
    streaks = np.sin(230 * x + 2 * np.sin(11 * y)) + np.sin(97 * x + 3 * np.sin(7 * y + 1))
    return Image.fromarray((232 + 4 * streaks - 50 * np.maximum(*lines)).astype(np.uint8))


@cache
def _palette() -> bytes:
    colours = np.arange(256)[:, None] / 255 * _WOOD
    colours[0] = _ROOM
    return bytes(colours.astype(np.uint8).tobytes())


def backdrop(
    matrix: Floats, eye: Floats, axes: Floats, size: tuple[int, int], coarseness: int
) -> Image.Image:
    """The view of a camera with intrinsic ``matrix`` at ``eye``, whose ``axes`` are columns.

    It is sampled every ``coarseness`` pixels, which saves time where the table is close.
    """
    texel = _LENGTH / _TEXELS
    to_world = np.column_stack([[texel, 0, 0], [0, texel, 0], np.array([*_CORNER, 0]) - eye])
    # Pillow's pixel centres are at halves.
    to_pillow = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, coarseness]])
    inverse = np.linalg.inv(to_pillow @ matrix @ axes.T @ to_world)
    terms = (inverse / inverse[2, 2]).ravel()[:8].tolist()
    small, smooth = (size[0] // coarseness, size[1] // coarseness), Image.Resampling.BILINEAR
    view = (
        _table().transform(small, Image.Transform.PERSPECTIVE, terms, smooth).resize(size, smooth)
    )
    view.putpalette(_palette())
    return view.convert("RGB")
