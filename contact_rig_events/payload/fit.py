"""Mass, centre of mass, bias and mounting of a tool, from a recording of it moving freely."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from contact_rig.errors import ChannelError
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Mask, Samples
from contact_rig_events.payload.motion import DOUBT, GRAVITY, INERTIA, WIDTH, Motion
from contact_rig_events.signals.forward import Forward
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.paired import Paired
from contact_rig_events.signals.wrench_intake import WrenchIntake

_LEAST_ROWS = 50
_LEAST_SPREAD = 0.4  # m/s^2, in two directions: tilts of a few degrees
_SAME_MOUNT = np.radians(3)
_ROUNDS = 4
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class PayloadFit:
    """The residuals are root mean squares over the ``used`` share of the samples."""

    payload: Payload
    force_residual_n: float
    torque_residual_nm: float
    used: float


def fit_payload(wrench: Samples, pose: Samples, given: Payload | None = None) -> PayloadFit:
    """Least squares on force = sign m Q s + bias and torque = c x (sign m Q s) + bias.

    Here s is gravity less the acceleration of the centre c, and Q is any rotation that the given
    mounting lacks. As s depends on c, the fit is repeated. Outliers, such as contacts, are dropped.
    """
    fit = PayloadFit(given or Payload(0.0), 0.0, 0.0, 0.0)
    for _ in range(_ROUNDS):
        rows, motion = _pair(wrench, pose, fit.payload)
        felt, kept = motion[:, GRAVITY] + motion[:, INERTIA], np.ones(len(rows), bool)
        for _ in range(2 * _ROUNDS):
            _check_spread(felt[kept])
            found, errors = _solve(rows, felt, kept, fit.payload)
            misfit = lengths(errors[:, :3]) / (1 + motion[:, DOUBT])
            kept = misfit <= 2.5 * np.median(misfit) + 1e-9
        residuals = (_rms(errors[kept, :3]), _rms(errors[kept, 3:]))
        fit = PayloadFit(found, *residuals, float(kept.mean()))
    return fit


def _pair(wrench: Samples, pose: Samples, payload: Payload) -> tuple[Floats, Floats]:
    paired = Paired(WIDTH, 2**61)
    if len(wrench) and len(pose):
        paired.lead(*WrenchIntake()(Forward().push(wrench[:: len(wrench) // _MOST_ROWS + 1])))
        paired.guide(*Motion(payload)(Forward().push(pose)))
    _, rows, motion, held = paired.take(final=True)
    known = (held == 0) & np.isfinite(motion[:, 0])
    if known.sum() < _LEAST_ROWS:
        raise ChannelError(
            f"Only {known.sum()} valid wrench samples have a pose at their time; a fit needs "
            f"{_LEAST_ROWS}. Are both channels on one clock?"
        )
    return rows[known], motion[known]


def _check_spread(felt: Floats) -> None:
    spread = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(felt.T))))[1]
    if spread < _LEAST_SPREAD:
        raise ChannelError(
            f"The tool hardly turns (its gravity varies by {spread:.2f} m/s^2, of {_LEAST_SPREAD} "
            "needed), so weight cannot be told from bias. Record it tilted by 20 degrees or more "
            "about two horizontal axes, touching nothing."
        )


def _solve(rows: Floats, felt: Floats, kept: Mask, given: Payload) -> tuple[Payload, Floats]:
    """The payload that fits the ``kept`` rows, and the (N, 6) errors of all."""
    mass, turn = _weight(
        rows[kept, :3] - rows[kept, :3].mean(axis=0), felt[kept] - felt[kept].mean(axis=0)
    )
    force = mass * felt @ turn.T
    levers = np.cross(np.eye(3)[:, None], force[kept] - force[kept].mean(axis=0)).reshape(3, -1).T
    centre = np.linalg.lstsq(
        levers, (rows[kept, 3:] - rows[kept, 3:].mean(axis=0)).ravel(), rcond=None
    )[0]
    errors = rows - np.hstack([force, np.cross(centre, force)])
    bias = errors[kept].mean(axis=0)
    mount = Rotation.from_quat(given.sensor_orientation) * Rotation.from_matrix(turn.T)
    found = replace(
        given,
        mass_kg=abs(mass),
        sign=-1 if mass < 0 else 1,
        centre_m=tuple(centre.tolist()),
        bias=tuple(bias.tolist()),
        sensor_orientation=tuple(mount.as_quat(canonical=True).tolist()),
    )
    return found, errors - bias


def _weight(force: Floats, felt: Floats) -> tuple[float, Floats]:
    """Signed mass and rotation, by Procrustes' method. A rotation within the noise is none."""
    plain = float(np.vdot(force, felt) / np.vdot(felt, felt))
    left, sizes, right = np.linalg.svd(force.T @ felt)
    turn = left @ right
    sign = float(np.sign(np.linalg.det(turn)))
    mass = sign * float(sizes.sum() / np.vdot(felt, felt))
    turned = _rms(force - abs(mass) * felt @ turn.T)
    slight = Rotation.from_matrix(sign * turn).magnitude() < _SAME_MOUNT
    if slight or turned > 0.7 * _rms(force - plain * felt):
        return plain, np.eye(3)
    return mass, sign * turn


def _rms(rows: Floats) -> float:
    return float(np.sqrt(np.square(rows).sum(axis=1).mean()))
