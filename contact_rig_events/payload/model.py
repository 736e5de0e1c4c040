"""The wrench that the tool itself causes."""

import numpy as np

from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats
from contact_rig_events.payload.motion import DOUBT
from contact_rig_events.signals.numerics import length, mean

LEVER_M = 0.25
SCALE = np.repeat([1, 1 / LEVER_M], 3)
_UNKNOWN_KG = 2.0
_DECLARED_SHARE = 0.03
_NOISE_N = 0.1
_WANDER_KG = 1e-4


class ToolModel:
    """wrench = matrix [gravity, inertia] + bias, with torques divided by ``LEVER_M``.

    For mass m at centre c, force = m (gravity + inertia) and torque = c x force. A Kalman filter
    starts from that, or from nothing without a payload, and refines the matrix out of contact.
    So it also learns an unknown mounting, a sign, or a sensor that removes gravity by itself.

    Attributes:
        mass: The tool's apparent mass in kg.
    """

    def __init__(self, payload: Payload | None) -> None:
        self._weights = np.zeros((7, 6))
        spread = _UNKNOWN_KG
        if payload:
            force = payload.sign * payload.mass_kg * np.eye(3)
            self._weights[:6] = np.tile(
                np.hstack([force, np.cross(payload.centre_m, force)]) * SCALE, (2, 1)
            )
            spread = _DECLARED_SHARE * payload.mass_kg + 0.01
        self._covariance = np.diag([spread**2] * 6 + [_NOISE_N**2])
        self._wander = np.diag([_WANDER_KG**2] * 7)
        self._first: Floats | None = None
        self.mass = payload.mass_kg if payload else 0.0

    def response(self, push: Floats) -> Floats:
        """(..., 3) force read when the tool is pushed with its mass times (..., 3) ``push``."""
        return push @ self._weights[3:6, :3]

    def weight(self, motion: Floats) -> Floats:
        """(6,) wrench at one row of motion, without bias."""
        return np.asarray(motion[:6] @ self._weights[:6])

    def predict(self, motion: Floats) -> tuple[Floats, Floats]:
        """(N, 6) change of wrench since the first pose, and (N,) newtons by which it may be off."""
        inputs = self._inputs(motion)
        variance = np.einsum("ij,ij->i", inputs @ self._covariance, inputs)
        doubt = 3 * np.sqrt(np.maximum(variance - _NOISE_N**2, 0))
        return inputs @ self._weights, doubt + self.mass * motion[:, DOUBT]

    def learn(self, motion: Floats, wrench: Floats) -> None:
        """Update from rows without contact: their motion, and their wrench less the baseline."""
        average = mean(motion)
        inputs = self._inputs(average[None])[0]
        error = mean(wrench) - inputs @ self._weights
        self._covariance += self._wander
        reach = self._covariance @ inputs
        variance = inputs @ reach + _NOISE_N**2 + (max(self.mass, 0.5) * average[DOUBT]) ** 2
        if length(error) ** 2 < 16 * variance:
            self._weights += np.outer(reach / variance, error)
            self._covariance -= np.outer(reach / variance, reach)
            self.mass = float(np.sqrt(np.square(self._weights[:6, :3]).sum(axis=1).max()))

    def _inputs(self, motion: Floats) -> Floats:
        if self._first is None:
            self._first = np.append(motion[0, :6], 0.0)
        inputs = motion[:, :7] - self._first
        inputs[:, 6] = 1.0
        return inputs
