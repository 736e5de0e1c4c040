"""From points in metres to pixels and back, with calibrated cameras.

One camera projects a point to a pixel, but can turn a pixel only into a ray. The rays of two or
more cameras are triangulated: we take the point with the least sum of squared distances to them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig_data.calibration.snapshot import Intrinsics
from contact_rig_data.hands.geometry import (
    GeometryError,
    dot_products,
    unit_vectors,
    vector_lengths,
)

_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial")
# The rational model has this many coefficients. plumb_bob is the same with the last three at 0.
_DISTORTION_COEFFICIENTS = 8
# Distortion has no closed inverse, so it is undone in this many iterations. Chosen by judgement.
_UNDISTORT_STEPS = 20
# Rays that cross at less than this say almost nothing about depth. Chosen by judgement.
_MIN_CROSSING_ANGLE_RAD = np.radians(3)


@dataclass(frozen=True)
class CameraModel:
    """A pinhole camera with OpenCV's distortion.

    Points and rays are in the camera's optical frame: z ahead, x to the right and y down.

    Attributes:
        info: The camera's calibration.

    Raises:
        GeometryError: The calibration uses a distortion model that is not supported.
    """

    info: Intrinsics

    def __post_init__(self) -> None:
        if any(self.info.d) and self.info.distortion_model not in _DISTORTION_MODELS:
            raise GeometryError(
                f"The distortion model '{self.info.distortion_model}' is not one of "
                f"{', '.join(_DISTORTION_MODELS)}."
            )

    def project(self, points: Floats) -> Floats:
        """Return the (..., 2) pixels of (..., 3) points; NaN for those behind the camera."""
        depth = points[..., 2:]
        on_plane = points[..., :2] / np.where(depth > 0, depth, np.nan)
        return np.asarray(self._distort(on_plane) * self._focal_px + self._centre_px)

    def rays(self, pixels: Floats) -> Floats:
        """Return the (..., 3) unit directions from the camera through (..., 2) pixels."""
        distorted = (pixels - self._centre_px) / self._focal_px
        on_plane = distorted
        with np.errstate(all="ignore"):  # Far outside the image the model has no inverse.
            if any(self.info.d):
                for _ in range(_UNDISTORT_STEPS):
                    on_plane = on_plane + distorted - self._distort(on_plane)
            depth = np.ones_like(on_plane[..., :1])
            return unit_vectors(np.concatenate([on_plane, depth], axis=-1))

    @property
    def _focal_px(self) -> Floats:
        return np.array([self.info.k[0], self.info.k[4]])

    @property
    def _centre_px(self) -> Floats:
        return np.array([self.info.k[2], self.info.k[5]])

    def _distort(self, on_plane: Floats) -> Floats:
        """Move (..., 2) points on the plane z = 1 as the lens does. The symbols are OpenCV's."""
        padded = [*self.info.d, *[0.0] * _DISTORTION_COEFFICIENTS]
        k1, k2, p1, p2, k3, k4, k5, k6 = padded[:_DISTORTION_COEFFICIENTS]
        x = on_plane[..., 0]
        y = on_plane[..., 1]
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        tangential_x = 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
        tangential_y = 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return np.stack([x * radial + tangential_x, y * radial + tangential_y], axis=-1)


class Rays(NamedTuple):
    """The lines of sight from one camera to a hand's keypoints.

    Attributes:
        origin: (3,) the camera's position in metres.
        directions: (N, 21, 3) unit vectors; NaN where the camera has no pixel.
    """

    origin: Floats
    directions: Floats

    def miss(self, points: Floats) -> Floats:
        """Return the (N, 21) distance in metres from each of (N, 21, 3) points to its ray."""
        offsets = points - self.origin
        along_ray_m = np.maximum(dot_products(offsets, self.directions), 0)
        return vector_lengths(offsets - along_ray_m[..., None] * self.directions)


def triangulate(views: Sequence[Rays]) -> Floats:
    """Find the keypoints at which the rays of several cameras meet.

    Args:
        views: The rays of each camera, in one coordinate frame and at the same N times.

    Returns:
        (N, 21, 3) points in metres; NaN where fewer than two rays cross at a useful angle.
    """
    # With P as the projection across a ray, the best point x solves sum(P) x = sum(P origin).
    shape = views[0].directions.shape
    matrices = np.zeros((*shape, 3))
    right_sides = np.zeros(shape)
    for origin, directions in views:
        along_ray = directions[..., :, None] * directions[..., None, :]
        across_ray = np.nan_to_num(np.eye(3) - along_ray)  # An unknown ray adds nothing.
        matrices += across_ray
        right_sides += across_ray @ origin

    # For two rays, the least eigenvalue is 1 minus the cosine of the angle between them.
    least_eigenvalues = np.linalg.eigvalsh(matrices)[..., 0]
    crossing = least_eigenvalues > 1 - np.cos(_MIN_CROSSING_ANGLE_RAD)
    points = np.full(shape, np.nan)
    points[crossing] = np.linalg.solve(matrices[crossing], right_sides[crossing][..., None])[..., 0]
    return points
