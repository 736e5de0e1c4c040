"""Judge what the sensors read while the rig stands still and untouched.

A wrench should then read only the weight of its tool, with little noise, and each joint should be
where its command puts it. A taxel should show some noise, so one that never changes may be dead.
The readings at rest come from the calibration's snapshot of the recording's start.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Floats
from contact_rig.wording import beside, counted
from contact_rig_data.calibration import Baseline, Snapshot
from contact_rig_data.checks.finding import error_if
from contact_rig_data.preflight.report import PreflightFinding
from contact_rig_data.recording import Recording

_WRENCH_COLUMNS = ["force.x", "force.y", "force.z", "torque.x", "torque.y", "torque.z"]

# A pad is noisy if more than this share of its columns vary at rest. On such a pad, a taxel that
# never changes cannot be merely untouched.
_NOISY_PAD_SHARE = 0.5
# How many columns a message names. It keeps the message short, and was chosen by judgement.
_MAX_NAMED_COLUMNS = 6


def rest_findings(rig: Rig, start: Snapshot) -> Iterator[PreflightFinding]:
    """Judge the wrenches and the joints in the snapshot that was taken at rest."""
    for name in rig.of_kind("wrench"):
        baseline = start.baselines.get(name)
        if baseline is None:
            message = f"Its bias could not be measured: {start.unmeasured[f'baselines.{name}']}."
            cure = "Leave the rig still and untouched until the trial begins."
            yield PreflightFinding("error", "no_rest", name, message, cure)
        elif baseline.columns == _WRENCH_COLUMNS:
            yield from _wrench_findings(rig, name, baseline)
    for name, errors in start.joint_errors.items():
        worst = int(np.abs(errors.mean).argmax())
        worst_error = errors.mean[worst]
        if abs(worst_error) > rig.preflight.max_joint_error:
            message = f"At rest, {errors.columns[worst]} is {worst_error:+.3f} off its command."
            cure = "Check the joint's zero, its unit, and that the controller is running."
            yield PreflightFinding("error", "joint_error", name, message, cure)


def _wrench_findings(rig: Rig, name: str, baseline: Baseline) -> Iterator[PreflightFinding]:
    max_force_n = rig.preflight.max_force_bias_n
    max_torque_nm = rig.preflight.max_torque_bias_nm
    force_n, torque_nm = _unexplained_wrench(rig.channels[name], baseline)
    if force_n > max_force_n or torque_nm > max_torque_nm:
        message = (
            f"At rest it reads {beside(force_n, max_force_n, decimals=2)} N and "
            f"{beside(torque_nm, max_torque_nm, decimals=3)} N m that nothing explains. The "
            f"limits are {max_force_n:g} N and {max_torque_nm:g} N m."
        )
        cure = "Free the tool and tare the sensor, or run 'contact-rig calibrate payload'."
        yield PreflightFinding("error", "bias", name, message, cure)

    max_noise_n = rig.preflight.max_force_noise_n
    noise_n = max(baseline.noise[:3])  # Of the three axes of force.
    if noise_n > max_noise_n:
        message = (
            f"Its noise at rest is {beside(noise_n, max_noise_n, decimals=2)} N; "
            f"the limit is {max_noise_n:g} N."
        )
        cure = "Check its grounding, cable and mounting."
        yield PreflightFinding("error", "noise", name, message, cure)


def _unexplained_wrench(channel: Channel, baseline: Baseline) -> tuple[float, float]:
    """Return the force in N and the torque in N m that a wrench reads at rest for no known reason.

    A sensor may read its payload's weight and its declared bias. It may also read zero, if it was
    tared with its tool on. The explanation that leaves less force is taken.
    """
    mean = np.array(baseline.mean)
    # Where the baseline has a weight, that has been taken from its mean, so it is added back here.
    tared_n, tared_nm = _force_and_torque(mean + (baseline.weight or 0.0))
    payload = channel.payload
    if payload is None:
        return tared_n, tared_nm

    force_n, torque_nm = _force_and_torque(mean - (payload.bias or 0.0))
    if not baseline.weight:
        # Without the tool's pose, only the size of the weight is known, and its greatest torque.
        weight_n = payload.mass_kg * np.linalg.norm(payload.gravity)
        greatest_torque_nm = weight_n * np.linalg.norm(payload.centre_m)
        force_n = abs(force_n - weight_n)
        torque_nm = max(0.0, torque_nm - greatest_torque_nm)
    if tared_n < force_n:
        return tared_n, tared_nm
    return force_n, torque_nm


def _force_and_torque(wrench: Floats) -> Floats:
    """Return (2,) the sizes of the force and of the torque of a (6,) wrench."""
    return np.asarray(np.linalg.norm(wrench.reshape(2, 3), axis=1))


def taxel_findings(recording: Recording, start: Snapshot) -> Iterator[PreflightFinding]:
    """Report the taxels that never change in the whole recording.

    They are dead if most others have noise at rest, or if the whole pad never changes. Otherwise
    they may only be untouched.

    Args:
        recording: The preflight's recording.
        start: Its snapshot at rest.
    """
    max_dead = recording.rig.preflight.max_dead_taxels
    for name, ranges in _taxel_ranges(recording).items():
        constant = [column for column, value_range in ranges.items() if value_range == 0]
        if not constant:
            continue
        # A taxel can have several columns, such as normal.5 and shear_x.5.
        taxels = len({column.partition(".")[2] for column in constant})
        named = ", ".join(constant[:_MAX_NAMED_COLUMNS])
        if len(constant) > _MAX_NAMED_COLUMNS:
            named += ", ..."
        message = f"No change at all comes from {counted(taxels, 'taxel')}: {named}."
        if _is_noisy(start.baselines.get(name)) or len(constant) == len(ranges):
            cure = "Reseat or replace the pad, or accept it with preflight.max_dead_taxels."
            yield PreflightFinding(error_if(taxels > max_dead), "dead_taxels", name, message, cure)
        else:
            cure = "Press on the whole pad during the trial."
            yield PreflightFinding("warning", "taxels_untested", name, message, cure)


def _is_noisy(baseline: Baseline | None) -> bool:
    return baseline is not None and bool(np.mean(np.array(baseline.noise) > 0) > _NOISY_PAD_SHARE)


def _taxel_ranges(recording: Recording) -> dict[str, dict[str, float]]:
    """Return for each pad how far each column ever moves. One that is always NaN is left out."""
    extremes: dict[str, dict[str, list[float]]] = {}
    for name, samples in recording.blocks(recording.rig.of_kind("tactile")):
        lows = np.fmin.reduce(samples.values)
        highs = np.fmax.reduce(samples.values)
        for column, low, high in zip(samples.columns, lows, highs, strict=True):
            if not np.isnan(low):
                extremes.setdefault(name, {}).setdefault(column, []).extend((low, high))
    return {
        name: {column: max(values) - min(values) for column, values in by_column.items()}
        for name, by_column in extremes.items()
    }
