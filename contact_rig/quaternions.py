"""Rotations as arrays of quaternions and matrices, in numpy alone.

SciPy's ``Rotation`` is not used here, because it takes about a second to import, which would delay
every node's start, and because it raises on a quaternion of zeros.

Quaternions are in ROS's order, x, y, z, w, except in ``from_wxyz``.
"""

import numpy as np

from contact_rig.samples import Floats

# Lengths are raised to this before dividing, so that a quaternion of zeros gives no NaN.
_MIN_LENGTH = 1e-12


def _products_to_matrix() -> Floats:
    """Build the (16, 9) linear map from the products of a quaternion's parts to its matrix.

    For a unit quaternion with scalar part w and vector part v, the rotation matrix is
    ``(w**2 - v . v) I + 2 w [v]x + 2 v v^T``, where ``[v]x`` is the matrix of the cross product.
    Every term is a product of two parts, so one matrix product converts any number of quaternions.
    """
    terms = np.zeros((4, 4, 3, 3))  # Indexed by the two parts, in the order w, x, y, z.
    terms[0, 0] = np.eye(3)
    for index, axis in enumerate(np.eye(3)):
        part = index + 1
        terms[0, part] = 2 * np.cross(np.eye(3), axis)
        terms[part, part] = -np.eye(3)
        terms[part, 1:, index, :] += 2 * np.eye(3)
    return terms.reshape(16, 9)


_PRODUCTS_TO_MATRIX = _products_to_matrix()


def from_wxyz(quaternions: Floats) -> Floats:
    """Convert (N, 4) unit quaternions in MuJoCo's order, w first, to (N, 3, 3) matrices."""
    products = (quaternions[:, :, None] * quaternions[:, None, :]).reshape(-1, 16)
    return np.asarray(products @ _PRODUCTS_TO_MATRIX).reshape(-1, 3, 3)


def from_xyzw(quaternions: Floats) -> Floats:
    """Convert (N, 4) quaternions of any length to (N, 3, 3) rotation matrices.

    A quaternion of zeros gives a matrix of zeros.
    """
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    return from_wxyz(quaternions[:, [3, 0, 1, 2]] / np.maximum(lengths, _MIN_LENGTH))


def to_xyzw(matrices: Floats) -> Floats:
    """Convert (N, 3, 3) rotation matrices to (N, 4) unit quaternions.

    Both q and -q stand for a rotation. The result is the one whose largest part is positive.
    """
    trace = np.trace(matrices, axis1=1, axis2=2)
    transposed = matrices.transpose(0, 2, 1)
    # products[n, i, j] is 4 q[i] q[j], so each of its rows is a multiple of the quaternion.
    products = np.empty((len(matrices), 4, 4))
    products[:, :3, :3] = matrices + transposed + (1 - trace)[:, None, None] * np.eye(3)
    products[:, 3, :3] = (matrices - transposed)[:, [2, 0, 1], [1, 2, 0]]
    products[:, :3, 3] = products[:, 3, :3]
    products[:, 3, 3] = 1 + trace
    # The row of the largest part is the furthest from zero, and so the most precise.
    largest_part = np.diagonal(products, axis1=1, axis2=2).argmax(axis=1)
    rows = products[np.arange(len(matrices)), largest_part]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def rotate(quaternions: Floats, vectors: Floats) -> Floats:
    """Rotate each of (N, 3) vectors by the matching one of (N, 4) unit quaternions."""
    vector_part = quaternions[:, :3]
    scalar_part = quaternions[:, 3:]
    twice_cross = 2 * _cross(vector_part, vectors)
    return np.asarray(vectors + scalar_part * twice_cross + _cross(vector_part, twice_cross))


def multiply(first: Floats, second: Floats) -> Floats:
    """Multiply (N, 4) quaternions row by row. A product rotates by ``second``, then ``first``."""
    scaled_sum = first[:, 3:] * second[:, :3] + second[:, 3:] * first[:, :3]
    dot = (first[:, :3] * second[:, :3]).sum(axis=1, keepdims=True)
    vector_part = scaled_sum + _cross(first, second)
    scalar_part = first[:, 3:] * second[:, 3:] - dot
    return np.hstack([vector_part, scalar_part])


def slerp(start: Floats, end: Floats, share: Floats) -> Floats:
    """Interpolate rotations at a constant angular speed, along the shorter way.

    Args:
        start: (N, 4) unit quaternions.
        end: (N, 4) unit quaternions.
        share: (N, 1) weights: 0 gives ``start`` and 1 gives the rotation of ``end``.

    Returns:
        (N, 4) unit quaternions.
    """
    cosine = (start * end).sum(axis=1, keepdims=True)
    end = np.where(cosine < 0, -end, end)
    angle_over_pi = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    # Each weight is sin(share * angle) / sin(angle). Written with sinc, it also holds at angle 0.
    start_weight = (1 - share) * np.sinc((1 - share) * angle_over_pi) / np.sinc(angle_over_pi)
    end_weight = share * np.sinc(share * angle_over_pi) / np.sinc(angle_over_pi)
    return np.asarray(start_weight * start + end_weight * end)


def _cross(first: Floats, second: Floats) -> Floats:
    """Return the (N, 3) cross products of the first three columns of two arrays.

    ``np.cross`` is several times slower for a few rows.
    """
    forward = first[:, [1, 2, 0]] * second[:, [2, 0, 1]]
    backward = first[:, [2, 0, 1]] * second[:, [1, 2, 0]]
    return np.asarray(forward - backward)
