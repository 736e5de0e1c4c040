"""What the sensors read at rest: force bias and noise, dead taxels, and joint errors."""

from collections.abc import Iterator

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Floats
from contact_rig.wording import beside, counted
from contact_rig_data.calibration import Baseline, Snapshot
from contact_rig_data.checks.finding import error_if
from contact_rig_data.preflight.report import PreflightFinding
from contact_rig_data.recording import Recording

_AXES = [f"{field}.{axis}" for field in ("force", "torque") for axis in "xyz"]
_TARE = "Free the tool and tare the sensor, or run 'contact-rig calibrate payload'."


def rest_findings(rig: Rig, start: Snapshot) -> Iterator[PreflightFinding]:
    """Judge the snapshot that was taken while the rig stood untouched."""
    for name, channel in rig.of_kind("wrench").items():
        if name not in start.baselines:
            text = f"Its bias could not be measured: {start.unmeasured[f'baselines.{name}']}."
            cure = "Leave the rig still and untouched until the trial begins."
            yield PreflightFinding("error", "no_rest", name, text, cure)
        elif start.baselines[name].columns == _AXES:
            yield from _wrench(rig, name, channel, start.baselines[name])
    for name, errors in start.joint_errors.items():
        worst = int(np.abs(errors.mean).argmax())
        if abs(errors.mean[worst]) > rig.preflight.max_joint_error:
            text = f"At rest, {errors.columns[worst]} is {errors.mean[worst]:+.3f} off its command."
            cure = "Check the joint's zero, its unit, and that the controller is running."
            yield PreflightFinding("error", "joint_error", name, text, cure)


def _wrench(rig: Rig, name: str, channel: Channel, rest: Baseline) -> Iterator[PreflightFinding]:
    limits = rig.preflight
    force, torque = _unexplained(channel, rest)
    if force > limits.max_force_bias_n or torque > limits.max_torque_bias_nm:
        newtons = beside(force, limits.max_force_bias_n, 2)
        newton_metres = beside(torque, limits.max_torque_bias_nm, 3)
        text = (
            f"At rest it reads {newtons} N and {newton_metres} N m that nothing explains. The "
            f"limits are {limits.max_force_bias_n:g} N and {limits.max_torque_bias_nm:g} N m."
        )
        yield PreflightFinding("error", "bias", name, text, _TARE)
    if (noise := max(rest.noise[:3])) > limits.max_force_noise_n:
        amount = beside(noise, limits.max_force_noise_n, 2)
        text = f"Its noise at rest is {amount} N; the limit is {limits.max_force_noise_n:g} N."
        yield PreflightFinding(
            "error", "noise", name, text, "Check its grounding, cable and mounting."
        )


def _sizes(wrench: Floats) -> Floats:
    return np.asarray(np.linalg.norm(wrench.reshape(2, 3), axis=1))


def _unexplained(channel: Channel, rest: Baseline) -> Floats:
    """Force and torque. A sensor that was tared with its tool on rightly reads zero."""
    payload, mean = channel.payload, np.array(rest.mean)
    tared = _sizes(mean + (rest.weight or 0.0))
    if payload is None:
        return tared
    left = _sizes(mean - (payload.bias or 0.0))
    if not rest.weight:  # With no pose, only the size of the weight is known.
        newtons = payload.mass_kg * np.linalg.norm(payload.gravity)
        most_nm = newtons * np.linalg.norm(payload.centre_m)
        left = np.array([abs(left[0] - newtons), max(0.0, left[1] - most_nm)])
    return tared if tared[0] < left[0] else left


def taxel_findings(recording: Recording, start: Snapshot) -> Iterator[PreflightFinding]:
    """A taxel that never changes is dead if most others have noise, and untested otherwise."""
    limit = recording.rig.preflight.max_dead_taxels
    for name, spans in _ranges(recording).items():
        stuck = [column for column, span in spans.items() if span == 0]
        noisy = name in start.baselines and np.mean(np.array(start.baselines[name].noise) > 0) > 0.5
        count = len({column.partition(".")[2] for column in stuck})
        listed = ", ".join(stuck[:6]) + ", ..." * (len(stuck) > 6)
        text = f"No change at all comes from {counted(count, 'taxel')}: {listed}."
        if stuck and (noisy or len(stuck) == len(spans)):
            cure = "Reseat or replace the pad, or accept it with preflight.max_dead_taxels."
            yield PreflightFinding(error_if(count > limit), "dead_taxels", name, text, cure)
        elif stuck:
            cure = "Press on the whole pad during the trial."
            yield PreflightFinding("warning", "taxels_untested", name, text, cure)


def _ranges(recording: Recording) -> dict[str, dict[str, float]]:
    """For each pad, how far each column that has values ever moves."""
    extremes: dict[str, dict[str, list[float]]] = {}
    for name, samples in recording.blocks(recording.rig.of_kind("tactile")):
        lows, highs = np.fmin.reduce(samples.values), np.fmax.reduce(samples.values)
        for column, low, high in zip(samples.columns, lows, highs, strict=True):
            if not np.isnan(low):
                extremes.setdefault(name, {}).setdefault(column, []).extend((low, high))
    return {
        name: {column: max(seen) - min(seen) for column, seen in columns.items()}
        for name, columns in extremes.items()
    }
