"""The channels that carry numbers: what each measures, and how noise and bias enter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig_bringup.sim import cdr, microphone
from contact_rig_bringup.sim.arm import JOINTS
from contact_rig_bringup.sim.footprint import Footprint
from contact_rig_bringup.sim.seeds import Random, stream
from contact_rig_bringup.sim.settings import SimSettings
from contact_rig_bringup.sim.trace import Trace

TAXELS_PER_SIDE = 4
_LEVER = 0.03  # m: a wrench sensor's torque errors, relative to its force errors
_GOAL_DECIMALS = 6  # Of a metre. A finer change of the gripper's goal is only rounding error.


class Sensor(NamedTuple):
    """An ideal sensor.

    Attributes:
        measure: (N, width) values at (N,) times.
        noise: (width,) factors on the channel's noise; likewise ``bias``.
        finish: Applied after noise and bias.
        span_s: How long one message's data takes to gather.
    """

    template: cdr.Template
    measure: Callable[[Trace, Floats], Floats]
    noise: Floats
    bias: Floats
    finish: Callable[[Floats], Floats] = np.asarray
    span_s: float = 0.0


def make_sensor(name: str, settings: SimSettings) -> Sensor:
    """The sensor behind a channel that has no images."""
    return _SENSORS[name](settings, stream(settings.seed, f"sensor {name}"))


def _wrist(settings: SimSettings, random: Random) -> Sensor:
    scale = np.repeat([1, _LEVER], 3)
    direction = random.standard_normal(6)
    drift = settings.wrench_drift_n_per_min / 60 * scale * direction / np.linalg.norm(direction[:3])

    def measure(trace: Trace, times: Floats) -> Floats:
        return np.asarray(times[:, None] * drift - trace.at(times, "force", "torque"))

    return Sensor(cdr.wrench("wrist_sensor"), measure, scale, scale)


def _pad(finger: str) -> Sensor:
    side = TAXELS_PER_SIDE
    footprint = Footprint(finger, 2 * side)
    pool = np.kron(*[np.repeat(np.eye(side), 2, axis=0)] * 2)

    def measure(trace: Trace, times: Floats) -> Floats:
        return (footprint.forces(trace, times) @ pool).reshape(len(times), -1)

    scale = np.ones(3 * side**2)
    return Sensor(cdr.taxels(f"{finger}_tip", side), measure, scale, scale)


def _arm() -> Sensor:
    def measure(trace: Trace, times: Floats) -> Floats:
        parts = [trace.at(times, name)[:, :6] for name in ("qpos", "qvel", "effort")]
        parts[2] = parts[2] + trace.at(times, "holding")
        return np.concatenate(parts, axis=1)

    template = cdr.joint_state(JOINTS, "position", "velocity", "effort")
    return Sensor(template, measure, np.repeat([1.0, 100, 3000], 6), np.repeat([1.0, 0, 500], 6))


def _command() -> Sensor:
    template, scale = cdr.joint_state(JOINTS, "position"), np.ones(6)
    return Sensor(template, lambda trace, times: trace.at(times, "target")[:, :6], scale, scale)


def _external() -> Sensor:
    def measure(trace: Trace, times: Floats) -> Floats:
        load = trace.at(times, "hand_loads").reshape(len(times), -1, 6).sum(axis=1)
        axes = trace.at(times, "joint_axes").reshape(len(times), 6, 6)
        return np.asarray((axes @ load[:, :, None])[:, :, 0])

    scale = np.repeat([1, 0.3], 3)
    return Sensor(cdr.joint_state(JOINTS, "effort"), measure, scale, scale)


def _gripper() -> Sensor:
    def measure(trace: Trace, times: Floats) -> Floats:
        return np.asarray(trace.at(times, "qpos")[:, 6:8].sum(axis=1, keepdims=True))

    return Sensor(cdr.joint_state(["gripper"], "position"), measure, np.ones(1), np.ones(1))


def _gripper_command() -> Sensor:
    def measure(trace: Trace, times: Floats) -> Floats:
        finger_targets = trace.at(times, "target")[:, 6:8]
        return np.asarray(finger_targets.sum(axis=1, keepdims=True).round(_GOAL_DECIMALS))

    return Sensor(cdr.joint_state(["gripper"], "position"), measure, np.ones(1), np.ones(1))


def _tool() -> Sensor:
    def measure(trace: Trace, times: Floats) -> Floats:
        return trace.at(times, "tool_position", "tool_rotation")[:, [0, 1, 2, 4, 5, 6, 3]]

    def normalise(poses: Floats) -> Floats:
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        return poses

    return Sensor(cdr.pose("world"), measure, np.ones(7), np.ones(7), normalise)


def _mic(_: SimSettings, random: Random) -> Sensor:
    rate, frames = microphone.SAMPLE_RATE, microphone.BLOCK_FRAMES
    return Sensor(
        cdr.audio("mic", rate, frames),
        lambda trace, times: microphone.sound(trace, times, random),
        noise=np.ones(frames),
        bias=np.ones(1),
        finish=lambda wave: np.clip(wave, -1, 1),
        span_s=frames / rate,
    )


_SENSORS: dict[str, Callable[[SimSettings, Random], Sensor]] = {
    "wrist": _wrist,
    "left_tip": lambda *_: _pad("left"),
    "right_tip": lambda *_: _pad("right"),
    "arm": lambda *_: _arm(),
    "arm_command": lambda *_: _command(),
    "arm_external": lambda *_: _external(),
    "gripper": lambda *_: _gripper(),
    "gripper_command": lambda *_: _gripper_command(),
    "tool": lambda *_: _tool(),
    "mic": _mic,
}
