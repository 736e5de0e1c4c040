"""The simulated rig's channels, with the faults that are typical of each.

The figures were chosen by judgement, and are not fitted to any real sensor. ``draw_faults`` in
settings.py varies them with the seed.
"""

from typing import NamedTuple

from contact_rig.rig.kind_spec import Kind
from contact_rig.rig.message_types import (
    AUDIO_BLOCK,
    COMPRESSED_IMAGE,
    JOINT_STATE,
    POSE,
    TACTILE_ARRAY,
    WRENCH,
)

LEFT_PAD = "left_tip"
RIGHT_PAD = "right_tip"


class SimChannel(NamedTuple):
    """One channel of the simulated rig.

    Attributes:
        description: The comment above the channel in the rig file.
        kind: Its kind in the rig file.
        topic: The topic that it is published on.
        msgtype: The type of its messages.
        rate_hz: How often it is sampled.
        latency_range_ms: The least and the greatest latency that a seed can give it.
        jitter_ms: The typical standard deviation of its stamps.
        noise: The typical standard deviation of its white noise, in its own unit.
        bias: The standard deviation of each column's constant offset, in the same unit.
        device_clock: Whether its stamps have an offset and a drift unless the settings say not.
        of: The channel that it commands, or belongs to.
        on_change: Whether a sample is sent only if it differs from the one before.
    """

    description: str
    kind: Kind
    topic: str
    msgtype: str
    rate_hz: float
    latency_range_ms: tuple[float, float]
    jitter_ms: float
    noise: float
    bias: float
    device_clock: bool = False
    of: str | None = None
    on_change: bool = False


# Every channel that a run can have, in the order of the rig file.
CHANNELS = {
    "wrist": SimChannel(
        "Force and torque that the tool puts on the sensor, its weight included.",
        kind="wrench",
        topic="/wrist/wrench",
        msgtype=WRENCH,
        rate_hz=1000,
        latency_range_ms=(2, 4),
        jitter_ms=0.02,
        noise=0.03,  # N
        bias=0.5,
    ),
    LEFT_PAD: SimChannel(
        "4 x 4 taxels with shear, in newtons.",
        kind="tactile",
        topic="/left_tip/taxels",
        msgtype=TACTILE_ARRAY,
        rate_hz=400,
        latency_range_ms=(5, 12),
        jitter_ms=0.05,
        noise=0.004,  # N
        bias=0.02,
    ),
    RIGHT_PAD: SimChannel(
        "The opposite pad.",
        kind="tactile",
        topic="/right_tip/taxels",
        msgtype=TACTILE_ARRAY,
        rate_hz=400,
        latency_range_ms=(5, 12),
        jitter_ms=0.05,
        noise=0.004,  # N
        bias=0.02,
        device_clock=True,
    ),
    "arm": SimChannel(
        "Achieved positions, velocities and motor torques.",
        kind="joints",
        topic="/joint_states",
        msgtype=JOINT_STATE,
        rate_hz=500,
        latency_range_ms=(3, 6),
        jitter_ms=0.04,
        noise=1e-5,  # rad
        bias=2e-4,
    ),
    "arm_command": SimChannel(
        "The positions that the servos are given.",
        kind="joint_command",
        topic="/joint_commands",
        msgtype=JOINT_STATE,
        rate_hz=500,
        latency_range_ms=(2, 3),
        jitter_ms=0.04,
        noise=0,
        bias=0,
        of="arm",
    ),
    "arm_external": SimChannel(
        "Joint torques caused by contact.",
        kind="external_torque",
        topic="/external_torques",
        msgtype=JOINT_STATE,
        rate_hz=500,
        latency_range_ms=(4, 10),
        jitter_ms=0.04,
        noise=0.02,  # N m
        bias=0.1,
        of="arm",
    ),
    "gripper": SimChannel(
        "The distance between the pads, in metres.",
        kind="gripper",
        topic="/gripper/state",
        msgtype=JOINT_STATE,
        rate_hz=100,
        latency_range_ms=(6, 15),
        jitter_ms=0.1,
        noise=1e-5,  # m
        bias=1e-4,
    ),
    "tool": SimChannel(
        "The wrench sensor's frame, in a world with z up.",
        kind="pose",
        topic="/tool/pose",
        msgtype=POSE,
        rate_hz=100,
        latency_range_ms=(3, 8),
        jitter_ms=0.05,
        noise=5e-6,  # m
        bias=2e-4,
    ),
    "scene": SimChannel(
        "A fixed camera that faces the arm.",
        kind="camera",
        topic="/scene/image/compressed",
        msgtype=COMPRESSED_IMAGE,
        rate_hz=30,
        latency_range_ms=(30, 60),
        jitter_ms=0.3,
        noise=1.5,  # grey levels
        bias=1,
    ),
    "hand": SimChannel(
        "A camera on the hand, aimed at the fingertips.",
        kind="camera",
        topic="/hand/image/compressed",
        msgtype=COMPRESSED_IMAGE,
        rate_hz=30,
        latency_range_ms=(25, 50),
        jitter_ms=0.3,
        noise=1.5,  # grey levels
        bias=1,
        device_clock=True,
    ),
    "left_gel": SimChannel(
        "The left pad as a gel with markers.",
        kind="tactile_image",
        topic="/left_gel/image/compressed",
        msgtype=COMPRESSED_IMAGE,
        rate_hz=30,
        latency_range_ms=(30, 60),
        jitter_ms=0.3,
        noise=1.5,  # grey levels
        bias=1,
    ),
    "mic": SimChannel(
        "16 kHz mono, in blocks of 10 ms.",
        kind="audio",
        topic="/mic/audio",
        msgtype=AUDIO_BLOCK,
        rate_hz=100,
        latency_range_ms=(10, 30),
        jitter_ms=0.05,
        noise=0.002,  # of full scale
        bias=0.001,
    ),
    "gripper_command": SimChannel(
        "The distance that the pads are told to keep. It is sent on change.",
        kind="joint_command",
        topic="/gripper/goal",
        # It has a stamp, which keeps it in its place if a live simulation falls behind.
        msgtype=JOINT_STATE,
        rate_hz=500,
        latency_range_ms=(0, 0),
        jitter_ms=0,
        noise=0,
        bias=0,
        of="gripper",
        on_change=True,
    ),
}
