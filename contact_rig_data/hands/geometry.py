"""Vectors, rigid transforms, and the coordinate frames that ``/tf_static`` links.

A transform is a 4 x 4 matrix. A pose is seven numbers: x, y and z in metres, then a quaternion x,
y, z, w. An unknown point or pose is NaN, and stays NaN through every function here.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial.transform import Rotation

from contact_rig.errors import ContactRigError
from contact_rig.samples import Floats
from contact_rig_data.calibration.snapshot import Transform


class GeometryError(ContactRigError):
    """The recording lacks what a geometric question needs, such as a mesh or a calibration."""


def dot_products(first: Floats, second: Floats) -> Floats:
    """Return the (...) dot products of two arrays of (..., K) vectors."""
    return np.asarray((first * second).sum(axis=-1))


def vector_lengths(vectors: Floats) -> Floats:
    """Return the (...) lengths of (..., K) vectors."""
    return np.asarray(np.sqrt(dot_products(vectors, vectors)))


def unit_vectors(vectors: Floats) -> Floats:
    """Return (..., K) vectors scaled to length 1; NaN for those of length 0."""
    lengths = vector_lengths(vectors)[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, np.nan))


def transform_points(matrix: Floats, points: Floats) -> Floats:
    """Apply a 4 x 4 transform to (..., 3) points."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def transform_poses(matrix: Floats, poses: Floats) -> Floats:
    """Apply a 4 x 4 transform to (N, 7) poses."""
    result = poses.copy()
    known = np.isfinite(poses).all(axis=1)
    if known.any():
        positions = transform_points(matrix, poses[known, :3])
        orientations = Rotation.from_matrix(matrix[:3, :3]) * Rotation.from_quat(poses[known, 3:])
        result[known] = np.hstack([positions, orientations.as_quat()])
    return result


def rotation_matrices(poses: Floats) -> Floats:
    """Return the (N, 3, 3) rotation matrices of (N, 7) poses."""
    matrices = np.full((len(poses), 3, 3), np.nan)
    known = np.isfinite(poses).all(axis=1)
    if known.any():
        matrices[known] = Rotation.from_quat(poses[known, 3:]).as_matrix()
    return matrices


class StaticFrames:
    """The trees of coordinate frames that static transforms form.

    A leading slash in a frame's name is ignored. A frame without a transform is a root.

    Args:
        transforms: The pose of each child frame in its parent.
    """

    def __init__(self, transforms: Mapping[str, Transform]) -> None:
        self._transforms = {child.lstrip("/"): each for child, each in transforms.items()}

    def root(self, frame: str) -> str:
        """Return the frame at the top of the tree that ``frame`` is in."""
        root, _ = self._climb_to_root(frame)
        return root

    def between(self, source: str, target: str) -> Floats:
        """Return the 4 x 4 transform that takes points in ``source`` to ``target``.

        Raises:
            GeometryError: The frames are in different trees, or a tree is malformed.
        """
        source_root, source_to_root = self._climb_to_root(source)
        target_root, target_to_root = self._climb_to_root(target)
        if source_root != target_root:
            raise GeometryError(f"/tf_static does not link the frames '{source}' and '{target}'.")
        return np.asarray(np.linalg.inv(target_to_root) @ source_to_root, np.float64)

    def _climb_to_root(self, frame: str) -> tuple[str, Floats]:
        """Return a frame's root, and the transform that takes the frame's points there."""
        to_root = np.eye(4)
        frame = frame.lstrip("/")
        visited = set()
        while link := self._transforms.get(frame):
            if frame in visited or not any(link.rotation):
                raise GeometryError(f"/tf_static has a loop or a zero quaternion at '{frame}'.")
            visited.add(frame)
            to_parent = np.eye(4)
            to_parent[:3, :3] = Rotation.from_quat(link.rotation).as_matrix()
            to_parent[:3, 3] = link.translation
            to_root = to_parent @ to_root
            frame = link.parent.lstrip("/")
        return frame, to_root
