"""The sections of the rig file other than ``channels``, with their defaults and their limits.

Each section is a dataclass whose fields are its keys. Every section is optional.
"""

from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Annotated, Literal

from contact_rig.errors import ConfigError
from contact_rig.rig.channel import Vector, check_topic
from contact_rig.yaml_schema import Range

# Any positive number.
Limit = Annotated[float, Range(1e-9, 1e9)]

LengthUnit = Literal["m", "cm", "mm"]
# The length in metres of each unit that a mesh may be in.
METRES_PER_UNIT: dict[str, float] = {"m": 1.0, "cm": 0.01, "mm": 0.001}

MESH_SUFFIXES = (".obj", ".ply", ".stl", ".off")


@dataclass(frozen=True)
class SyncSettings:
    """The ``sync`` section: how the channels are fused into frames.

    Attributes:
        reference: The channel whose samples time the frames; by default the first camera.
        rate_hz: A fixed rate of frames, instead of a reference channel.
        buffer_s: How long a sample may wait for a frame.
        max_wait_ms: How long a frame waits for a channel, beyond its latency and one period.
        method: ``message_filters`` selects ROS's stock synchroniser instead of ours.
        slop_ms: How far apart the stock synchroniser lets matched stamps be.
    """

    reference: str | None = None
    rate_hz: Annotated[float, Range(0.1, 1000)] | None = None
    buffer_s: Annotated[float, Range(0.1, 600)] = 5.0
    max_wait_ms: Annotated[float, Range(1, 10_000)] = 150.0
    method: Literal["native", "message_filters"] = "native"
    slop_ms: Annotated[float, Range(0, 10_000)] = 20.0

    def __post_init__(self) -> None:
        if self.reference and self.rate_hz:
            raise ConfigError("give 'reference' or 'rate_hz', not both.")


@dataclass(frozen=True)
class EventSettings:
    """The ``events`` section: how contact events are detected.

    Attributes:
        initial_state: ``contact`` for a recording that starts in the middle of a grasp.
        sensitivity: The detectors' thresholds are divided by this.
        min_force_n: The least force on a wrench sensor that counts as contact.
        min_torque_nm: The least external joint torque that counts as contact.
        min_gap_ms: Contacts with a shorter break between them are one contact.
        regrasp_s: A grasp within this time of the last one's release is also a regrasp.
        ignore: The names of channels to leave out.
        detectors: For a channel's name, the name of the detector to use on it.
    """

    initial_state: Literal["free", "contact"] = "free"
    sensitivity: Annotated[float, Range(0.01, 100)] = 1.0
    min_force_n: Annotated[float, Range(0, 1e4)] = 0.5
    min_torque_nm: Annotated[float, Range(0, 1e4)] = 0.3
    min_gap_ms: Annotated[float, Range(1, 500)] = 50.0
    regrasp_s: Annotated[float, Range(0, 600)] = 2.0
    ignore: tuple[str, ...] = ()
    detectors: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PreflightSettings:
    """The ``preflight`` section: what a rig must meet before recording, and how far it may drift.

    Attributes:
        valid_h: How many hours a pass holds for.
        trial_s: The length of each trial episode.
        required: The channels that must work; by default all of them.
        max_loss_percent: The share of time without usable samples, for each channel and cause.
        latency_valid_days: The greatest age of a channel's ``latency_measured``.
        max_latency_shift_ms: The change in how old a channel's stamps are when they arrive.
        max_force_bias_n: The force at rest that the payload and the declared bias do not explain.
        max_torque_bias_nm: The same for torque.
        max_force_noise_n: The standard deviation of a wrench's noisiest axis.
        max_dead_taxels: Up to this many dead taxels on a pad are only a warning.
        max_joint_error: The error of a joint against its command, in radians or metres.
        max_clipped_percent: The share of an image's pixels that are black, or that are white.
        max_lighting_percent: The range of a camera's brightness.
        session_minutes: The length of a session, for judging disk space and clock drift.
        max_force_drift_n: The drift of a wrench's force from one session to another.
        max_torque_drift_nm: The same for torque.
        max_touch_drift_sigma: The drift of pads and external torques, in multiples of their
            median noise. For a gel it is in grey levels.
        max_joint_drift: The drift of the joint error, in radians or metres.
        max_noise_growth: A sensor's noise, as a multiple of its noise in the first session.
    """

    valid_h: Annotated[float, Range(0.01, 10_000)] = 12.0
    trial_s: Annotated[float, Range(0.2, 600)] = 8.0
    required: tuple[str, ...] | None = None
    max_loss_percent: Annotated[float, Range(0, 100)] = 1.0
    latency_valid_days: Limit = 30.0
    max_latency_shift_ms: Limit = 10.0
    max_force_bias_n: Limit = 5.0
    max_torque_bias_nm: Limit = 0.5
    max_force_noise_n: Limit = 1.0
    max_dead_taxels: Annotated[int, Range(0, 100_000)] = 0
    max_joint_error: Limit = 0.05
    max_clipped_percent: Annotated[float, Range(0, 100)] = 40.0
    max_lighting_percent: Limit = 10.0
    session_minutes: Limit = 30.0
    max_force_drift_n: Limit = 1.0
    max_torque_drift_nm: Limit = 0.1
    max_touch_drift_sigma: Limit = 10.0
    max_joint_drift: Limit = 0.01
    max_noise_growth: Annotated[float, Range(1, 1e9)] = 2.0


@dataclass(frozen=True)
class Capture:
    """The ``capture`` section: how the demonstrations are made. What is unset stays unknown.

    Attributes:
        method: Who or what moves the robot. ``human`` means a person's own hands, with no robot.
        device: The teleoperation device.
        force_feedback: Whether that device lets the operator feel forces.
        licence: The licence of the data.
    """

    method: Literal["teleoperation", "kinesthetic", "scripted", "policy", "human"] | None = None
    device: str = ""
    force_feedback: bool | None = None
    licence: str = ""


@dataclass(frozen=True)
class RecordSettings:
    """The ``record`` section.

    Attributes:
        topics: Topics to record as they are, besides those of the channels.
        startup_s: How long the drivers' topics may take to appear.
        reserve_mb: The disk space that recording leaves free.
    """

    topics: tuple[str, ...] = ()
    startup_s: Annotated[float, Range(0.1, 3600)] = 10.0
    reserve_mb: Annotated[float, Range(1, 1e9)] = 200.0

    def __post_init__(self) -> None:
        for topic in self.topics:
            check_topic(topic)


@dataclass(frozen=True)
class Zone:
    """A functional part of an object's mesh, such as a handle, in the mesh's own frame and unit.

    It is given in exactly one of three ways.

    Attributes:
        box: Two opposite corners.
        sphere: The centre's x, y and z, and the radius.
        vertices: Indices into the mesh, from 0.
    """

    box: tuple[Vector, Vector] | None = None
    sphere: tuple[float, float, float, float] | None = None
    vertices: tuple[Annotated[int, Range(0, 1e7)], ...] | None = None

    def __post_init__(self) -> None:
        given = [shape for shape in (self.box, self.sphere, self.vertices) if shape]
        if len(given) != 1:
            raise ConfigError("a zone needs exactly one of 'box', 'sphere' and 'vertices'.")


@dataclass(frozen=True)
class RigObject:
    """One entry of the ``objects`` section: an object that is handled.

    Attributes:
        mesh: The path of its mesh file. Each session keeps its own copy of the file, so the path
            is left out when two rigs are compared.
        unit: The unit of the mesh and of the zones.
        friction: The most that its coefficient of friction with skin can be.
        zones: Its functional parts, by name.
    """

    mesh: str | None = field(default=None, compare=False)
    unit: LengthUnit = "m"
    friction: Annotated[float, Range(0.01, 10)] = 1.0
    zones: dict[str, Zone] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.mesh is not None and self.suffix not in MESH_SUFFIXES:
            raise ConfigError(f"the mesh '{self.mesh}' is none of {', '.join(MESH_SUFFIXES)}.")
        if self.zones and self.mesh is None:
            raise ConfigError("'zones' need a 'mesh'.")

    @property
    def suffix(self) -> str:
        """The mesh file's suffix in lower case, with its dot; empty without a mesh."""
        return PurePath(self.mesh or "").suffix.lower()
