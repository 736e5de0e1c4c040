"""The mass, centre of mass, bias and mounting of a tool, from a recording of it moving freely.

The fit is by least squares on

    force = sign * m * Q a + bias
    torque = c x (sign * m * Q a) + bias

Here m is the mass and c the centre of mass. The *felt acceleration* a is gravity less the
acceleration of c, and Q is any rotation that the given mounting lacks. Because a depends on c and
on the mounting, the fit is repeated with its own result. Outliers, such as contacts, are dropped.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from contact_rig.errors import ChannelError
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Mask, Samples
from contact_rig_events.detector import FOREVER_NS
from contact_rig_events.payload.motion import (
    GRAVITY,
    INERTIA,
    MOTION_WIDTH,
    UNCERTAINTY,
    SensorMotion,
)
from contact_rig_events.signals.intake import MonotonicTimes, WrenchIntake
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.pairing import InterpolatedPairing
from contact_rig_events.tuning import payload as tuning


@dataclass(frozen=True)
class PayloadFit:
    """A fitted payload, and how well it explains the recording.

    Attributes:
        payload: The result.
        force_residual_n: The root mean square of the unexplained force, over the used samples.
        torque_residual_nm: The same for the torque.
        used: The share of the samples that were not dropped as outliers.
    """

    payload: Payload
    force_residual_n: float
    torque_residual_nm: float
    used: float


def fit_payload(wrench: Samples, pose: Samples, given: Payload | None = None) -> PayloadFit:
    """Fit the tool on a wrench sensor.

    Args:
        wrench: All samples of the wrench channel.
        pose: All samples of the pose channel that carries the sensor.
        given: What the rig file declares. It is the first guess, and its other keys are kept.

    Raises:
        ChannelError: Too few wrench samples have a pose, or the tool hardly turns.
    """
    fit = PayloadFit(given or Payload(0.0), 0.0, 0.0, 0.0)
    for _ in range(tuning.FIT_ROUNDS):
        rows, motion = _pair_with_motion(wrench, pose, fit.payload)
        fit = _fit_without_outliers(rows, motion, fit.payload)
    return fit


def _pair_with_motion(wrench: Samples, pose: Samples, payload: Payload) -> tuple[Floats, Floats]:
    """Return the (N, 6) wrenches that have poses around them, and their motion rows."""
    pairing = InterpolatedPairing(MOTION_WIDTH, FOREVER_NS)
    if len(wrench) and len(pose):
        thinned = wrench[:: len(wrench) // tuning.FIT_MAX_SAMPLES + 1]
        pairing.add_rows(*WrenchIntake().push(MonotonicTimes().push(thinned)))
        pairing.add_companion(*SensorMotion(payload).push(MonotonicTimes().push(pose)))
    paired = pairing.take_ready(final=True)
    has_pose = ~paired.is_held & np.isfinite(paired.companion[:, 0])
    if has_pose.sum() < tuning.FIT_MIN_SAMPLES:
        raise ChannelError(
            f"Only {has_pose.sum()} valid wrench samples have a pose at their time; a fit needs "
            f"{tuning.FIT_MIN_SAMPLES}. Are both channels on one clock?"
        )
    return paired.rows[has_pose], paired.companion[has_pose]


def _fit_without_outliers(rows: Floats, motion: Floats, given: Payload) -> PayloadFit:
    """Fit all rows, and then again and again those that the last fit explained."""
    felt = motion[:, GRAVITY] + motion[:, INERTIA]
    is_inlier = np.ones(len(rows), bool)
    for _ in range(tuning.FIT_OUTLIER_ROUNDS):
        _check_tool_turns(felt[is_inlier])
        payload, errors = _solve(rows, felt, is_inlier, given)
        # A sample whose motion is uncertain may be further off.
        misfit = lengths(errors[:, :3]) / (1 + motion[:, UNCERTAINTY])
        limit = tuning.FIT_OUTLIER_RATIO * np.median(misfit) + tuning.FIT_OUTLIER_TOLERANCE_N
        is_inlier = misfit <= limit
    return PayloadFit(
        payload,
        force_residual_n=_rms_length(errors[is_inlier, :3]),
        torque_residual_nm=_rms_length(errors[is_inlier, 3:]),
        used=float(is_inlier.mean()),
    )


def _check_tool_turns(felt: Floats) -> None:
    """Refuse (N, 3) felt accelerations that do not vary in at least two directions."""
    _, second_spread, _ = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(felt.T))))
    if second_spread < tuning.FIT_MIN_SPREAD_M_S2:
        raise ChannelError(
            f"The tool hardly turns (its gravity varies by {second_spread:.2f} m/s^2, of "
            f"{tuning.FIT_MIN_SPREAD_M_S2} needed), so weight cannot be told from bias. Record it "
            "tilted by 20 degrees or more about two horizontal axes, touching nothing."
        )


def _solve(rows: Floats, felt: Floats, is_inlier: Mask, given: Payload) -> tuple[Payload, Floats]:
    """Return the payload that fits the inliers, and the (N, 6) errors of all rows.

    Each quantity is taken about its mean, which removes the bias until the last step.
    """
    signed_mass_kg, rotation = _fit_mass_and_rotation(
        _centred(rows[is_inlier, :3]), _centred(felt[is_inlier])
    )
    force_n = signed_mass_kg * felt @ rotation.T
    # The torque is linear in the centre. Each column is that of a centre one metre along an axis.
    unit_torques = np.cross(np.eye(3)[:, None], _centred(force_n[is_inlier])).reshape(3, -1).T
    torques_nm = _centred(rows[is_inlier, 3:]).ravel()
    centre_m = np.linalg.lstsq(unit_torques, torques_nm, rcond=None)[0]
    errors = rows - np.hstack([force_n, np.cross(centre_m, force_n)])
    bias = errors[is_inlier].mean(axis=0)
    mounting = Rotation.from_quat(given.sensor_orientation) * Rotation.from_matrix(rotation.T)
    payload = replace(
        given,
        mass_kg=abs(signed_mass_kg),
        sign=-1 if signed_mass_kg < 0 else 1,
        centre_m=tuple(centre_m.tolist()),
        bias=tuple(bias.tolist()),
        sensor_orientation=tuple(mounting.as_quat(canonical=True).tolist()),
    )
    return payload, errors - bias


def _fit_mass_and_rotation(force_n: Floats, felt: Floats) -> tuple[float, Floats]:
    """Return the signed mass in kg and the (3, 3) rotation Q, by Procrustes' method.

    A rotation that is slight, or that explains little, is replaced by none.
    """
    felt_squares = np.vdot(felt, felt)
    left, singular_values, right = np.linalg.svd(force_n.T @ felt)
    # This is a rotation times the sensor's sign.
    orthogonal = left @ right
    sign = float(np.sign(np.linalg.det(orthogonal)))
    rotation = sign * orthogonal
    mass_kg = sign * float(singular_values.sum() / felt_squares)
    residual_n = _rms_length(force_n - abs(mass_kg) * felt @ orthogonal.T)

    unrotated_mass_kg = float(np.vdot(force_n, felt) / felt_squares)
    unrotated_residual_n = _rms_length(force_n - unrotated_mass_kg * felt)
    is_slight = Rotation.from_matrix(rotation).magnitude() < tuning.FIT_MIN_ROTATION_RAD
    if is_slight or residual_n > tuning.FIT_ROTATION_RESIDUAL_SHARE * unrotated_residual_n:
        return unrotated_mass_kg, np.eye(3)
    return mass_kg, rotation


def _centred(rows: Floats) -> Floats:
    return np.asarray(rows - rows.mean(axis=0))


def _rms_length(rows: Floats) -> float:
    return float(np.sqrt(np.square(rows).sum(axis=1).mean()))
