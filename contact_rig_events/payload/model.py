"""The wrench that the tool itself causes, as a linear function of its motion.

    wrench = [gravity, inertia, 1] @ weights

For a mass m at the centre c, force = m (gravity + inertia) and torque = c x force. A Kalman filter
starts from those weights, or from zeros if the rig file declares no payload, and refines them out
of contact. So it also learns an unknown mounting, a sign, or a sensor that removes gravity by
itself.

Every wrench here is *scaled*: it is multiplied by `WRENCH_SCALE`, so that all six parts are
newtons.
"""

import numpy as np

from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats
from contact_rig_events.payload.motion import INERTIA, UNCERTAINTY
from contact_rig_events.signals.numerics import length, mean
from contact_rig_events.tuning import payload as tuning

# The columns of a wrench: three forces, and then three torques.
WRENCH_WIDTH = 6

# It leaves the three forces as they are, and divides the three torques by a lever.
WRENCH_SCALE = np.repeat([1, 1 / tuning.LEVER_M], 3)

# The model's inputs are the first columns of a motion row, gravity and inertia, and then a 1.
_ACCELERATIONS = slice(0, 6)
_CONSTANT = 6
_INPUT_COUNT = 7


class ToolModel:
    """Predicts the scaled wrench of a tool from motion rows, and learns from what is measured.

    Attributes:
        mass_kg: The tool's apparent mass.
    """

    def __init__(self, payload: Payload | None) -> None:
        self._weights = np.zeros((_INPUT_COUNT, WRENCH_WIDTH))
        self.mass_kg = 0.0
        spread_kg = tuning.UNKNOWN_MASS_KG
        if payload:
            forces = payload.sign * payload.mass_kg * np.eye(3)
            wrenches = np.hstack([forces, np.cross(payload.centre_m, forces)]) * WRENCH_SCALE
            # Gravity and inertia act alike.
            self._weights[_ACCELERATIONS] = np.tile(wrenches, (2, 1))
            self.mass_kg = payload.mass_kg
            spread_kg = tuning.DECLARED_MASS_SHARE * payload.mass_kg + tuning.DECLARED_MASS_KG
        # All six axes share their inputs, and so one covariance serves them all.
        variances = np.empty(_INPUT_COUNT)
        variances[_ACCELERATIONS] = spread_kg**2
        variances[_CONSTANT] = tuning.MODEL_NOISE_N**2
        self._covariance = np.diag(variances)
        self._process_noise = np.diag([tuning.MODEL_WANDER_KG**2] * _INPUT_COUNT)
        self._first_inputs: Floats | None = None

    def force_for(self, acceleration: Floats) -> Floats:
        """Return the (..., 3) force read for a push of the tool's mass times ``acceleration``."""
        return acceleration @ self._weights[INERTIA, :3]

    def weight(self, motion: Floats) -> Floats:
        """Return the (6,) scaled wrench of the tool at one motion row, without any bias."""
        return np.asarray(motion[_ACCELERATIONS] @ self._weights[_ACCELERATIONS])

    def predict(self, motion: Floats) -> tuple[Floats, Floats]:
        """Predict the wrench at N motion rows.

        Returns:
            The (N, 6) change of the scaled wrench since the first row that the model was ever
            given, and the (N,) newtons by which that may be off.
        """
        inputs = self._inputs(motion)
        variance = np.einsum("ij,ij->i", inputs @ self._covariance, inputs)
        # A constant error is left out, because the tracker's baseline absorbs it.
        deviation_n = np.sqrt(np.maximum(variance - tuning.MODEL_NOISE_N**2, 0))
        error_n = tuning.PREDICTION_SIGMAS * deviation_n + self.mass_kg * motion[:, UNCERTAINTY]
        return inputs @ self._weights, error_n

    def learn(self, motion: Floats, wrench: Floats) -> None:
        """Make one step of the filter, from the mean of N samples without contact.

        Args:
            motion: Their N motion rows.
            wrench: (N, 6) their scaled wrench, less the baseline.
        """
        mean_motion = mean(motion)
        inputs = self._inputs(mean_motion[None])[0]
        error = mean(wrench) - inputs @ self._weights
        self._covariance += self._process_noise
        cross_covariance = self._covariance @ inputs
        motion_error_n = max(self.mass_kg, tuning.MIN_LEARNING_MASS_KG) * mean_motion[UNCERTAINTY]
        variance = inputs @ cross_covariance + tuning.MODEL_NOISE_N**2 + motion_error_n**2
        if length(error) ** 2 < tuning.OUTLIER_SIGMAS**2 * variance:
            gain = cross_covariance / variance
            self._weights += np.outer(gain, error)
            self._covariance -= np.outer(gain, cross_covariance)
            squared_masses = np.square(self._weights[_ACCELERATIONS, :3]).sum(axis=1)
            self.mass_kg = float(np.sqrt(squared_masses.max()))

    def _inputs(self, motion: Floats) -> Floats:
        """Return (N, 7) inputs: the change of gravity and inertia since the first row, and 1."""
        if self._first_inputs is None:
            self._first_inputs = np.append(motion[0, _ACCELERATIONS], 0.0)
        inputs = motion[:, :_INPUT_COUNT] - self._first_inputs
        inputs[:, _CONSTANT] = 1.0
        return inputs
