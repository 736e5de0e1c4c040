"""The ideal sensors of the channels that carry numbers.

Each sensor reads the trace of the physics at given times, with no faults. It also says how its
channel's noise and bias are shared among its columns. drivers.py then adds those faults.

The ratios and the sound model here were chosen by judgement.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats
from contact_rig_bringup.sim import cdr
from contact_rig_bringup.sim.channels import LEFT_PAD, RIGHT_PAD
from contact_rig_bringup.sim.footprint import PadFootprint
from contact_rig_bringup.sim.physics import StateTrace
from contact_rig_bringup.sim.scene import FINGERS, JOINTS, STEP_S
from contact_rig_bringup.sim.settings import SimSettings, random_stream

# The arm's and the fingers' columns in the trace's signals of the servos.
_ARM = slice(0, len(JOINTS))
_FINGER_COLUMNS = slice(len(JOINTS), len(JOINTS) + len(FINGERS))

# The wrist sensor's torque errors are its force errors times this lever.
_TORQUE_ERROR_LEVER_M = 0.03
# A pad has this many rows of taxels, and as many columns.
_TAXELS_PER_SIDE = 4
# Each taxel adds up this many cells of the footprint along each side.
_CELLS_PER_TAXEL = 2
# The noise of the arm's positions (rad), velocities (rad/s) and efforts (N m), as multiples of the
# channel's noise.
_ARM_NOISE_FACTORS = [1.0, 100, 3000]
# The same for its bias. A velocity has none.
_ARM_BIAS_FACTORS = [1.0, 0, 500]
# The three wrist joints' errors in external torque, as a share of those of the larger joints.
_WRIST_TORQUE_ERROR_SHARE = 0.3
# The gripper's goal is rounded to a micrometre. A finer change is only rounding error.
_GRIPPER_GOAL_DECIMALS = 6

# The microphone's rate, and the frames in each of its messages (10 ms).
_SAMPLE_RATE_HZ = 16_000
_BLOCK_FRAMES = 160  # This must agree with the rate of the channel ``mic``.
# The amplitude of a click, in full scales for each newton in the first step of an impact. The
# soft pads are quieter on an item.
_CLICK_LOUDNESS_PER_N = {
    "support": 0.02,
    "left_tip": 0.02,
    "right_tip": 0.02,
    "left_face": 0.01,
    "right_face": 0.01,
}
# A click rings at the item's own pitch, or at this one where there is no item,
_FIXTURE_RING_HZ = 3100.0
# with an overtone at this ratio to that pitch,
_RING_OVERTONE_RATIO = 1.47
# and at this share of its amplitude.
_RING_OVERTONE_SHARE = 0.5
# The time constant with which a click dies away.
_RING_DECAY_S = 0.003
# Added to a material's roughness, so that even a smooth item is heard as it slides.
_LEAST_SCRAPE_ROUGHNESS = 0.05


class IdealSensor(NamedTuple):
    """What one channel measures, and how faults enter it.

    Attributes:
        template: Serialises its values.
        measure: Takes a trace and (N,) times in seconds, and returns the (N, width) true values.
        noise_factors: (width,) multiplies the channel's noise, for each column.
        bias_factors: (width,) multiplies its bias. With shape (1,), all columns share one bias.
        constrain: Makes (N, width) values valid again after noise and bias were added.
        span_s: How long the data of one message takes to gather.
    """

    template: cdr.MessageTemplate
    measure: Callable[[StateTrace, Floats], Floats]
    noise_factors: Floats
    bias_factors: Floats
    constrain: Callable[[Floats], Floats] = np.asarray
    span_s: float = 0.0


def make_sensor(channel_name: str, settings: SimSettings) -> IdealSensor:
    """Return the sensor of a channel that has no images."""
    random = random_stream(settings.seed, f"sensor {channel_name}")
    makers: dict[str, Callable[[], IdealSensor]] = {
        "wrist": partial(_wrist_wrench, settings.wrench_drift_n_per_min, random),
        LEFT_PAD: partial(_taxel_pad, "left"),
        RIGHT_PAD: partial(_taxel_pad, "right"),
        "arm": _arm_state,
        "arm_command": _arm_command,
        "arm_external": _external_torque,
        "gripper": _gripper_width,
        "gripper_command": _gripper_command,
        "tool": _tool_pose,
        "mic": partial(_microphone, random),
    }
    return makers[channel_name]()


def _wrist_wrench(drift_n_per_min: float, random: np.random.Generator) -> IdealSensor:
    """Return the wrist's force and torque sensor, whose bias drifts in a random direction."""
    factors = np.repeat([1, _TORQUE_ERROR_LEVER_M], 3)
    direction = random.standard_normal(6)
    drift_per_s = drift_n_per_min / 60 * factors * direction / np.linalg.norm(direction[:3])

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        # MuJoCo gives what the sensor exerts on the hand. A real sensor reports the opposite.
        return np.asarray(times_s[:, None] * drift_per_s - trace.at(times_s, "force", "torque"))

    return IdealSensor(cdr.wrench_template("wrist_sensor"), measure, factors, factors)


def _taxel_pad(finger: str) -> IdealSensor:
    """Return a finger's taxel array, which measures normal force and shear."""
    footprint = PadFootprint(finger, _CELLS_PER_TAXEL * _TAXELS_PER_SIDE)
    along_one_side = np.repeat(np.eye(_TAXELS_PER_SIDE), _CELLS_PER_TAXEL, axis=0)
    cells_to_taxels = np.kron(along_one_side, along_one_side)

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        return (footprint.forces(trace, times_s) @ cells_to_taxels).reshape(len(times_s), -1)

    template = cdr.taxel_template(f"{finger}_tip", _TAXELS_PER_SIDE)
    factors = np.ones(3 * _TAXELS_PER_SIDE**2)
    return IdealSensor(template, measure, factors, factors)


def _arm_state() -> IdealSensor:
    """Return the sensor of the joints' positions, velocities and motor torques."""

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        position = trace.at(times_s, "qpos")[:, _ARM]
        velocity = trace.at(times_s, "qvel")[:, _ARM]
        # The model compensates gravity outside its servos. A real motor's torque includes it.
        effort = trace.at(times_s, "effort")[:, _ARM] + trace.at(times_s, "gravity_torque")
        return np.concatenate([position, velocity, effort], axis=1)

    return IdealSensor(
        cdr.joint_state_template(JOINTS, "position", "velocity", "effort"),
        measure,
        noise_factors=np.repeat(_ARM_NOISE_FACTORS, len(JOINTS)),
        bias_factors=np.repeat(_ARM_BIAS_FACTORS, len(JOINTS)),
    )


def _arm_command() -> IdealSensor:
    """Return the source of the positions that the joints are told to take."""

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        return trace.at(times_s, "target")[:, _ARM]

    factors = np.ones(len(JOINTS))
    return IdealSensor(cdr.joint_state_template(JOINTS, "position"), measure, factors, factors)


def _external_torque() -> IdealSensor:
    """Return the sensor of the joint torques that contact on the hand causes."""

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        count = len(times_s)
        wrench = trace.at(times_s, "hand_loads").reshape(count, -1, 6).sum(axis=1)
        joint_axes = trace.at(times_s, "joint_axes").reshape(count, len(JOINTS), 6)
        return np.asarray((joint_axes @ wrench[:, :, None])[:, :, 0])

    factors = np.repeat([1, _WRIST_TORQUE_ERROR_SHARE], 3)
    return IdealSensor(cdr.joint_state_template(JOINTS, "effort"), measure, factors, factors)


def _gripper_width() -> IdealSensor:
    """Return the sensor of the distance between the pads."""

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        return np.asarray(trace.at(times_s, "qpos")[:, _FINGER_COLUMNS].sum(axis=1, keepdims=True))

    template = cdr.joint_state_template(["gripper"], "position")
    return IdealSensor(template, measure, np.ones(1), np.ones(1))


def _gripper_command() -> IdealSensor:
    """Return the source of the distance that the pads are told to keep."""

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        width_m = trace.at(times_s, "target")[:, _FINGER_COLUMNS].sum(axis=1, keepdims=True)
        return np.asarray(width_m.round(_GRIPPER_GOAL_DECIMALS))

    template = cdr.joint_state_template(["gripper"], "position")
    return IdealSensor(template, measure, np.ones(1), np.ones(1))


def _tool_pose() -> IdealSensor:
    """Return the sensor of the wrist sensor's pose in the world."""

    def measure(trace: StateTrace, times_s: Floats) -> Floats:
        poses = trace.at(times_s, "tool_position", "tool_rotation")
        return poses[:, [0, 1, 2, 4, 5, 6, 3]]  # ROS puts a quaternion's w last.

    def normalise_quaternions(poses: Floats) -> Floats:
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        return poses

    factors = np.ones(7)
    return IdealSensor(cdr.pose_template("world"), measure, factors, factors, normalise_quaternions)


def _microphone(random: np.random.Generator) -> IdealSensor:
    """Return a microphone that hears a click at each impact, and scraping while the item slides.

    Each of its samples is a block of sound, which begins at the sample's time.
    """

    def measure(trace: StateTrace, block_starts_s: Floats) -> Floats:
        times_s = (block_starts_s[:, None] + np.arange(_BLOCK_FRAMES) / _SAMPLE_RATE_HZ).ravel()
        wave = _clicks(trace, times_s)
        if trace.item and trace.signals["sliding"].any():
            speed_m_per_s = trace.at(times_s, "sliding").mean(axis=1)
            roughness = _LEAST_SCRAPE_ROUGHNESS + trace.item.material.roughness
            scrape_level = roughness * np.sqrt(np.abs(speed_m_per_s))
            wave += scrape_level * random.standard_normal(len(times_s))
        # A loud click saturates softly.
        return np.tanh(wave).reshape(len(block_starts_s), _BLOCK_FRAMES)

    return IdealSensor(
        cdr.audio_template("mic", _SAMPLE_RATE_HZ, _BLOCK_FRAMES),
        measure,
        noise_factors=np.ones(_BLOCK_FRAMES),
        bias_factors=np.ones(1),
        constrain=lambda wave: np.clip(wave, -1, 1),
        span_s=_BLOCK_FRAMES / _SAMPLE_RATE_HZ,
    )


def _clicks(trace: StateTrace, times_s: Floats) -> Floats:
    """Return the (N,) sound at (N,) times of every contact that begins within the trace."""
    wave = np.zeros(len(times_s))
    pitch_hz = trace.item.material.ring_hz if trace.item else _FIXTURE_RING_HZ
    for contact, loudness_per_n in _CLICK_LOUDNESS_PER_N.items():
        force_n = np.linalg.norm(trace.signals[contact], axis=1)
        rows_before_impact = np.flatnonzero((force_n[:-1] == 0) & (force_n[1:] > 0))
        for row in rows_before_impact:
            impact_s = (trace.first_step + row + 0.5) * STEP_S
            age_s = np.maximum(times_s - impact_s, 0)
            fundamental = np.sin(2 * np.pi * pitch_hz * age_s)
            overtone = np.sin(2 * np.pi * _RING_OVERTONE_RATIO * pitch_hz * age_s)
            ring = fundamental + _RING_OVERTONE_SHARE * overtone
            wave += loudness_per_n * force_n[row + 1] * ring * np.exp(-age_s / _RING_DECAY_S)
    return wave
