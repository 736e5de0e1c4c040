"""The simulated rig's channels, with the faults that are typical of each."""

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

PADS = ("left_tip", "right_tip")


class Spec(NamedTuple):
    """One channel. ``noise`` and ``bias`` are standard deviations in the channel's own unit.

    Attributes:
        of: The channel that it commands, or belongs to.
        on_change: Whether it is read at ``rate_hz``, but sent only when its value has changed.
    """

    kind: Kind
    topic: str
    msgtype: str
    rate_hz: float
    latency_ms: tuple[float, float]
    jitter_ms: float
    noise: float
    bias: float
    about: str
    device_clock: bool = False
    of: str | None = None
    on_change: bool = False


# fmt: off
CHANNELS = {
    "wrist": Spec("wrench", "/wrist/wrench", WRENCH, 1000, (2, 4), 0.02, 0.03, 0.5,
                  "Force and torque that the tool puts on the sensor, its weight included."),
    "left_tip": Spec("tactile", "/left_tip/taxels", TACTILE_ARRAY, 400, (5, 12), 0.05, 0.004, 0.02,
                     "4 x 4 taxels with shear, in newtons."),
    "right_tip": Spec("tactile", "/right_tip/taxels", TACTILE_ARRAY, 400, (5, 12), 0.05, 0.004,
                      0.02, "The opposite pad.", device_clock=True),
    "arm": Spec("joints", "/joint_states", JOINT_STATE, 500, (3, 6), 0.04, 1e-5, 2e-4,
                "Achieved positions, velocities and motor torques."),
    "arm_command": Spec("joint_command", "/joint_commands", JOINT_STATE, 500, (2, 3), 0.04, 0, 0,
                        "The positions that the servos are given.", of="arm"),
    "arm_external": Spec("external_torque", "/external_torques", JOINT_STATE, 500, (4, 10), 0.04,
                         0.02, 0.1, "Joint torques caused by contact.", of="arm"),
    "gripper": Spec("gripper", "/gripper/state", JOINT_STATE, 100, (6, 15), 0.1, 1e-5, 1e-4,
                    "The distance between the pads, in metres."),
    "tool": Spec("pose", "/tool/pose", POSE, 100, (3, 8), 0.05, 5e-6, 2e-4,
                 "The wrench sensor's frame, in a world with z up."),
    "scene": Spec("camera", "/scene/image/compressed", COMPRESSED_IMAGE, 30, (30, 60), 0.3, 1.5, 1,
                  "A fixed camera that faces the arm."),
    "hand": Spec("camera", "/hand/image/compressed", COMPRESSED_IMAGE, 30, (25, 50), 0.3, 1.5, 1,
                 "A camera on the hand, aimed at the fingertips.", device_clock=True),
    "left_gel": Spec("tactile_image", "/left_gel/image/compressed", COMPRESSED_IMAGE, 30, (30, 60),
                     0.3, 1.5, 1, "The left pad as a gel with markers."),
    "mic": Spec("audio", "/mic/audio", AUDIO_BLOCK, 100, (10, 30), 0.05, 0.002, 0.001,
                "16 kHz mono, in blocks of 10 ms."),
    "gripper_command": Spec("joint_command", "/gripper/goal", JOINT_STATE, 500, (0, 0), 0, 0, 0,
                            "The distance that the pads are told to keep. It is sent on change.",
                            of="gripper", on_change=True),
}
# fmt: on
