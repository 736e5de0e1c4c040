"""Dating a slow, straight flank, whose foot lies deep in the noise."""

import math

import numpy as np

from contact_rig.samples import Floats

RAMP_S = 0.04
_FITS = 1.15
_ROUNDING = 0.005
_SIGMAS = 10.0


def ramp_foot(rise: Floats, shortest: int) -> int | None:
    """The index k for which ``rise`` (N,) is best fitted, in least squares, by

        a + b max(i - k, 0)

    None unless the ramp rises for ``shortest`` samples, and the fit leaves only white noise.
    For a fall, pass the array reversed.
    """
    count = len(rise)
    if count < shortest + 2:
        return None
    centred, spans = rise - rise.mean(), np.arange(1.0, count)  # A span is count - 1 - k.
    products = centred[:0:-1].cumsum().cumsum()
    squares = (spans**2).cumsum() - spans.cumsum() ** 2 / count
    explained = np.maximum(products, 0) ** 2 / squares
    best = int(explained.argmax())
    left = math.sqrt(max(float(centred @ centred - explained[best]), 0) / count)
    white = math.sqrt(float(np.square(np.diff(rise, 2)).mean()) / 6)
    top = float(products[best] / squares[best] * spans[best])
    straight = left <= _FITS * white + _ROUNDING * top
    if spans[best] < shortest or not straight or explained[best] <= (_SIGMAS * left) ** 2:
        return None
    return count - 2 - best
