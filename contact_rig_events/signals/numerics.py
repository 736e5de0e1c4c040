"""Small measurements on windows of samples.

On so few rows, numpy's own ``norm`` and ``mean`` take up to four times as long.
"""

import math
from functools import cache

import numpy as np

from contact_rig.samples import Floats


def length(vector: Floats) -> float:
    """Return the Euclidean length of a (D,) vector."""
    return math.sqrt(vector.dot(vector))


def lengths(rows: Floats) -> Floats:
    """Return the (N,) Euclidean lengths of (N, D) rows."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def cosine(one: Floats, other: Floats) -> float:
    """Return the cosine of the angle between two (D,) vectors, or 0 if either has no length."""
    return float(one @ other) / (length(one) * length(other) or 1.0)


def mean(rows: Floats) -> Floats:
    """Return the (D,) mean of (N, D) rows."""
    average: Floats = _equal_weights(len(rows)).dot(rows)
    return average


def scatter(rows: Floats) -> float:
    """Return the root mean square distance of (N, D) rows from the line that fits them over time.

    It is 0 for fewer than three rows, as a line passes through any two.
    """
    degrees_of_freedom = len(rows) - 2
    if degrees_of_freedom <= 0:
        return 0.0
    # Without a large offset, the difference of two sums of squares keeps its precision.
    shifted = rows - rows[0]
    line = line_basis(len(rows)) @ shifted
    unexplained = max(np.vdot(shifted, shifted) - np.vdot(line, line), 0)
    return math.sqrt(unexplained / degrees_of_freedom)


@cache
def line_basis(count: int) -> Floats:
    """Return a (2, count) orthonormal basis of straight lines: a constant, and a slope."""
    slope = np.arange(count, dtype=np.float64) - (count - 1) / 2
    return np.stack([np.full(count, count**-0.5), slope / (length(slope) or 1.0)])


@cache
def _equal_weights(count: int) -> Floats:
    return np.full(count, 1 / count)
