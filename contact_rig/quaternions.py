"""Rotations, for nodes that must start quickly.

SciPy's ``Rotation`` takes about a second to import, and raises on a quaternion of zeros.
"""

import numpy as np

from contact_rig.samples import Floats


def _basis() -> Floats:
    """(16, 9) map from the products of a unit quaternion's parts to its rotation matrix."""
    basis = np.zeros((4, 4, 3, 3))
    basis[0, 0] = np.eye(3)
    for i, axis in enumerate(np.eye(3)):
        basis[0, i + 1] = 2 * np.cross(np.eye(3), axis)
        basis[i + 1, i + 1] = -np.eye(3)
        basis[i + 1, 1:, i, :] += 2 * np.eye(3)
    return basis.reshape(16, 9)


_BASIS = _basis()


def from_wxyz(quaternions: Floats) -> Floats:
    """(N, 3, 3) matrices of (N, 4) unit quaternions in MuJoCo's order."""
    products = (quaternions[:, :, None] * quaternions[:, None, :]).reshape(-1, 16)
    return np.asarray(products @ _BASIS).reshape(-1, 3, 3)


def from_xyzw(quaternions: Floats) -> Floats:
    """(N, 3, 3) matrices of (N, 4) quaternions in ROS's order, of any length."""
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    return from_wxyz(quaternions[:, [3, 0, 1, 2]] / np.maximum(lengths, 1e-12))


def to_xyzw(matrices: Floats) -> Floats:
    """(N, 4) unit quaternions in ROS's order, of (N, 3, 3) rotation matrices.

    Of the two that stand for a rotation, it gives the one whose largest part is positive.
    """
    trace = np.trace(matrices, axis1=1, axis2=2)
    transposed = matrices.transpose(0, 2, 1)
    # Four times the products of the quaternion's parts. Each row is a multiple of it.
    products = np.empty((len(matrices), 4, 4))
    products[:, :3, :3] = matrices + transposed + (1 - trace)[:, None, None] * np.eye(3)
    products[:, 3, :3] = (matrices - transposed)[:, [2, 0, 1], [1, 2, 0]]
    products[:, :3, 3] = products[:, 3, :3]
    products[:, 3, 3] = 1 + trace
    largest = np.diagonal(products, axis1=1, axis2=2).argmax(axis=1)
    rows = products[np.arange(len(matrices)), largest]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _cross(first: Floats, second: Floats) -> Floats:
    """``np.cross`` of (N, 3) vectors, which is several times slower for a few rows."""
    forward = first[:, [1, 2, 0]] * second[:, [2, 0, 1]]
    return np.asarray(forward - first[:, [2, 0, 1]] * second[:, [1, 2, 0]])


def rotate(quaternions: Floats, vectors: Floats) -> Floats:
    """(N, 3) vectors turned by (N, 4) unit quaternions in ROS's order."""
    axis = quaternions[:, :3]
    twice = 2 * _cross(axis, vectors)
    return np.asarray(vectors + quaternions[:, 3:] * twice + _cross(axis, twice))


def multiply(first: Floats, second: Floats) -> Floats:
    """The products of (N, 4) quaternions in ROS's order: the turn ``second``, then ``first``."""
    vector = first[:, 3:] * second[:, :3] + second[:, 3:] * first[:, :3]
    dot = (first[:, :3] * second[:, :3]).sum(axis=1, keepdims=True)
    return np.hstack([vector + _cross(first, second), first[:, 3:] * second[:, 3:] - dot])


def slerp(start: Floats, end: Floats, share: Floats) -> Floats:
    """(N, 1) shares of the shorter way between (N, 4) unit quaternions, at a constant speed."""
    cosine = (start * end).sum(axis=1, keepdims=True)
    end = np.where(cosine < 0, -end, end)
    turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    # sin(share * angle) / sin(angle), in a form that also holds for an angle of 0.
    start_weight = (1 - share) * np.sinc((1 - share) * turns) / np.sinc(turns)
    end_weight = share * np.sinc(share * turns) / np.sinc(turns)
    return np.asarray(start_weight * start + end_weight * end)
