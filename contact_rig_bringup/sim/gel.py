"""An optical tactile pad: a lit gel whose printed markers move with shear."""

import numpy as np
from PIL import Image

from contact_rig.samples import Floats
from contact_rig_bringup.sim.film import HEADROOM
from contact_rig_bringup.sim.footprint import Footprint
from contact_rig_bringup.sim.trace import Trace

_PIXELS = 160
_CELLS = 16
_MARKERS = 9
_MARKER_PIXELS = 2.0
_SHIFT = 900.0  # pixels per newton of shear on a cell, for small loads
_DEPTH = 0.06  # N on a cell that presses it most of the way in
_REST = np.array([118.0, 132.0, 140.0])
# Red, green and blue light from three sides: each one's response to depth and its two slopes.
_LIGHTS = np.array([[28.0, 14.0, -12.0], [420.0, -210.0, -210.0], [0.0, 360.0, -360.0]])


class Gel:
    """The left pad seen from inside. Image x is the sensor's x; image y points to the tip."""

    size = (_PIXELS, _PIXELS)
    matrix = np.array([[130.0, 0, (_PIXELS - 1) / 2], [0, 130.0, (_PIXELS - 1) / 2], [0, 0, 1]])

    def __init__(self) -> None:
        self._footprint, self._pixels = Footprint("left", _CELLS), np.arange(float(_PIXELS))
        cells, markers = _centres(_CELLS), _centres(_MARKERS)
        self._to_pixels = _smoother(self._pixels, cells, 7.0)
        self._to_markers = _smoother(markers, cells, 16.0)
        self._markers = np.array(np.meshgrid(markers, markers))

    def picture(self, trace: Trace, time: float) -> Image.Image:
        """The gel at ``time`` seconds."""
        forces = self._footprint.forces(trace, np.array([time]))[0].reshape(3, _CELLS, _CELLS)
        depth = np.tanh(_product(self._to_pixels @ forces[0], self._to_pixels.T) / _DEPTH)
        down, across = np.gradient(depth)
        colours = _REST + np.stack([depth, across, down], axis=2) @ _LIGHTS
        colours *= (1 - 0.85 * self._ink(forces[1:]))[..., None]
        return Image.fromarray(colours.clip(HEADROOM, 255 - HEADROOM).astype(np.uint8))

    def _ink(self, shear: Floats) -> Floats:
        """(rows, columns) darkness of the markers under (2, cells, cells) shear."""
        shift = 6 * np.tanh(_SHIFT / 6 * self._to_markers @ shear @ self._to_markers.T)
        places = (self._markers + shift).reshape(2, -1, 1)
        x, y = np.exp(-0.5 * np.minimum(np.square((self._pixels - places) / _MARKER_PIXELS), 60))
        return np.asarray(np.minimum(1.4 * _product(y.T, x), 1))


def _product(left: Floats, right: Floats) -> Floats:
    """``left @ right`` in bands, each too small for BLAS to start threads that would then spin."""
    return np.asarray(left.reshape(-1, 8, len(right)) @ right).reshape(len(left), -1)


def _centres(count: int) -> Floats:
    return (np.arange(count) + 0.5) * _PIXELS / count - 0.5


def _smoother(targets: Floats, sources: Floats, width: float) -> Floats:
    weights = np.exp(-0.5 * np.square((targets[:, None] - sources) / width))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
