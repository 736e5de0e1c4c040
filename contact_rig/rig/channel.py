"""One channel of the rig file: a topic, the kind of data on it, and how to read them.

``Payload`` and ``Pcm`` are the values of the channel's keys of those names.
"""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Literal

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.rig.driver_settings import Driver
from contact_rig.rig.kind_spec import Kind, KindSpec
from contact_rig.rig.kinds import KINDS
from contact_rig.rig.message_types import TF
from contact_rig.units import from_ms
from contact_rig.yaml_schema import OneOf, Range

# A number of rows, columns or audio channels.
Count = Annotated[int, Range(1, 100_000)]
Vector = tuple[float, float, float]

# A value is saturated from this share of its channel's ``saturation``. A clipped value may fall
# just short of the limit itself, after float32 and a calibration matrix. Chosen by judgement.
SATURATED_SHARE = 0.999

_FULL_TOPIC_NAME = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")

# Patterns for the names of fields and topics that say what a joint command's numbers are.
_INTERFACE_HINTS = {"velocity": r"velocit|(^|[_/.])vel($|[_/.])", "effort": "effort|torque"}

# The keys that only some kinds take.
_KIND_SPECIFIC_KEYS = sorted(
    {"field", "of", *(key for spec in KINDS.values() for key in spec.keys)}
)

# How far from 1 the length of a quaternion in a rig file may be. It lets rounded figures pass, such
# as 0.71 for the root of a half. Chosen by judgement.
_UNIT_LENGTH_TOLERANCE = 0.01


def check_topic(topic: str) -> None:
    """Raise ``ConfigError`` unless ``topic`` is a valid and absolute ROS 2 topic name.

    A relative name is refused because each node might resolve it differently.
    """
    if not _FULL_TOPIC_NAME.fullmatch(topic):
        raise ConfigError(
            f"'{topic}' is not a full ROS topic name. It starts with '/' and holds letters, digits "
            "and '_', such as /wrist/wrench."
        )


def is_static_topic(topic: str) -> bool:
    """Tell whether a topic holds static transforms, which are sent once and must be latched."""
    return topic.endswith("/tf_static")


@dataclass(frozen=True)
class Payload:
    """The tool that hangs on a wrench sensor, and how the sensor is mounted.

    With these and the tool's pose, the tool's own weight can be told from a contact.

    Attributes:
        mass_kg: The tool's mass.
        centre_m: Its centre of mass, in the sensor's frame.
        bias: The sensor's six offsets, in N and N m. Event detection uses them only when a
            recording starts in contact.
        sign: 1 if the sensor reads the tool's weight along gravity, and -1 if against it.
        pose: The pose channel that carries the sensor; by default the first on the same hand.
        sensor_position_m: The sensor's origin, in the frame of that pose.
        sensor_orientation: The sensor's orientation in that frame, as x, y, z and w.
        gravity: In m/s², in the frame that the poses are given in.
    """

    mass_kg: Annotated[float, Range(0, 1000)]
    centre_m: Vector = (0.0, 0.0, 0.0)
    bias: tuple[float, float, float, float, float, float] | None = None
    sign: int = 1
    pose: str | None = None
    sensor_position_m: Vector = (0.0, 0.0, 0.0)
    sensor_orientation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    gravity: Vector = (0.0, 0.0, -9.81)

    def __post_init__(self) -> None:
        if self.sign not in (1, -1):
            raise ConfigError(f"'sign' is {self.sign}; it must be 1 or -1.")
        if abs(math.hypot(*self.sensor_orientation) - 1) > _UNIT_LENGTH_TOLERANCE:
            raise ConfigError(
                f"'sensor_orientation' {list(self.sensor_orientation)} is no unit quaternion "
                "[x, y, z, w]."
            )


@dataclass(frozen=True)
class Pcm:
    """The format of the bytes in audio_common's messages, which do not state their own.

    Attributes:
        sample_rate: In Hz.
        channels: How many audio channels are interleaved.
        format: Little-endian signed integers of 16 or 32 bits, or 32-bit floats.
    """

    sample_rate: Annotated[int, Range(1, 1e6)]
    channels: Count = 1
    format: Literal["s16le", "s32le", "f32le"] = "s16le"


@dataclass(frozen=True)
class Channel:
    """A topic and what it means. Its name is its key in ``Rig.channels``.

    Attributes:
        kind: The name of its entry in the table of kinds.
        topic: The topic's full name.
        rate_hz: The expected rate. The rate achieved is always measured.
        latency_ms: How late the stamps are. It is subtracted from them.
        latency_sigma_ms: The standard deviation of that latency, if it was measured.
        latency_measured: The date of that measurement.
        clock: ``device`` if the stamps come from another clock than the rig's.
        clock_wrap_s: The period of a device clock's counter, if it is an unusual one.
        hand: The hand that the channel belongs to, on a rig with several.
        saturation: The sensor's limit: one value for all columns, or one for each.
        joints: The joints to take, in order. For numbers without names, the name of each.
        of: The channel that a command drives, or that a torque or a 2-D hand belongs to.
        field: A path to the numbers in any message, such as ``sensors[0].taxels``.
        grid: The rows and columns of a taxel array, where the message does not say.
        payload: What hangs on a wrench sensor.
        camera_info: The CameraInfo topic, if it is not beside the image topic.
        encoding: Overrides a raw image's own encoding, for drivers that mislabel it.
        pcm: The format of audio messages that do not state their own.
        driver: The device, if one of our own nodes reads it and publishes the topic.
        model: The device's model, which is stored with every session.
        serial: Its serial number, likewise.
        driver_version: The version of its driver, likewise.
        object: Which of the rig's ``objects`` a pose or a contact map concerns.
        frame: The frame whose pose is taken from ``/tf``.
        parent: The frame that this pose is given in.
        sign: -1 reverses a wrench as it is decoded.
        interface: What the bare numbers of a joint command are.
        timeout_ms: A command of velocities or forces falls to zero if no other follows this soon.
    """

    kind: Annotated[Kind, OneOf(tuple(KINDS))]
    topic: str
    rate_hz: Annotated[float, Range(0.001, 1e6)] | None = None
    latency_ms: Annotated[float, Range(-10_000, 10_000)] = 0.0
    latency_sigma_ms: Annotated[float, Range(0, 10_000)] | None = None
    latency_measured: str | None = None
    clock: Literal["rig", "device"] = "rig"
    clock_wrap_s: Annotated[float, Range(0.1, 5e9)] | None = None
    hand: str = ""
    saturation: tuple[float, ...] | None = None
    joints: tuple[str, ...] | None = None
    of: str | None = None
    field: str | None = None
    grid: tuple[Count, Count] | None = None
    payload: Payload | None = None
    camera_info: str | None = None
    encoding: str | None = None
    pcm: Pcm | None = None
    driver: Driver | None = None
    model: str = ""
    serial: str = ""
    driver_version: str = ""
    object: str | None = None
    frame: str | None = None
    parent: str | None = None
    sign: int | None = None
    interface: Literal["position", "velocity", "effort"] | None = None
    timeout_ms: Annotated[float, Range(1, 60_000)] | None = None

    def __post_init__(self) -> None:
        check_topic(self.topic)
        if self.camera_info:
            check_topic(self.camera_info)
        if self.kind not in KINDS:
            raise ConfigError(f"'{self.kind}' is no kind of channel. {choices(self.kind, KINDS)}")
        self._check_keys_fit_kind()
        if self.joints is not None:
            has_repeats = len(set(self.joints)) < len(self.joints)
            if not self.joints or has_repeats:
                raise ConfigError("'joints' must name at least one joint, and each only once.")
        if self.driver:
            self.driver.check_kind(self.kind)
        if self.clock_wrap_s and self.clock != "device":
            raise ConfigError("'clock_wrap_s' needs 'clock: device'.")
        if self.sign not in (None, 1, -1):
            raise ConfigError(f"'sign' is 1 or -1, not {self.sign}.")
        if self.timeout_ms and self.interface == "position":
            raise ConfigError(
                "'timeout_ms' is for velocities and forces. A position stays in force."
            )
        if self.frame is not None or self.parent is not None:
            self._check_tf_keys()

    def _check_keys_fit_kind(self) -> None:
        """Refuse a key that means nothing for this kind, and name the kinds that take it."""
        for key in _KIND_SPECIFIC_KEYS:
            if getattr(self, key) is not None and not self.spec.takes_key(key):
                kinds = [name for name, spec in KINDS.items() if spec.takes_key(key)]
                raise ConfigError(f"'{key}' is for {', '.join(kinds)} channels, not {self.kind}.")

    def _check_tf_keys(self) -> None:
        """Check the keys of a pose that is taken from ``/tf``."""
        frame = (self.frame or "").lstrip("/")
        parent = (self.parent or "").lstrip("/")
        if not frame or not parent or frame == parent:
            raise ConfigError(
                "a pose from /tf needs two different frames, such as 'frame: tool0' and "
                "'parent: base_link'."
            )
        if self.field is not None:
            raise ConfigError("give 'frame' and 'parent', or 'field', not both.")
        if is_static_topic(self.topic):
            moving_topic = self.topic.removesuffix("_static")
            raise ConfigError(f"give 'topic: {moving_topic}'. {self.topic} is read with it.")

    @property
    def spec(self) -> KindSpec:
        """The entry of the channel's kind in the table of kinds."""
        return KINDS[self.kind]

    @property
    def may_pause(self) -> bool:
        """Whether a long silence is normal, and so no gap.

        That is so for a command, which stays in force until the next one. But a command that
        declares ``rate_hz`` is a steady stream, and its silences are losses.
        """
        return self.spec.is_command and self.rate_hz is None

    @property
    def latency_ns(self) -> int:
        """How late the stamps are, in nanoseconds."""
        return from_ms(self.latency_ms)

    @property
    def info_topic(self) -> str | None:
        """The topic of an image channel's CameraInfo; None for other channels.

        By default it lies beside the image topic, so ``/scene/image/compressed`` gives
        ``/scene/camera_info``.
        """
        if self.camera_info or not self.spec.is_image:
            return self.camera_info
        image_topic = re.sub(r"/compressed(Depth)?$", "", self.topic)
        namespace = image_topic.rpartition("/")[0] or image_topic
        return f"{namespace}/camera_info"

    @property
    def static_topic(self) -> str | None:
        """The topic of the static transforms that a pose from ``/tf`` needs; otherwise None."""
        if self.frame is None:
            return None
        if self.topic.endswith("/tf"):
            return f"{self.topic}_static"
        return "/tf_static"

    @property
    def joint_interface(self) -> str:
        """What a joint channel's numbers are where the message does not say, such as ``position``.

        For a command this is its ``interface``, or else what the name of its field or its topic
        suggests. In every other case it is the kind's first group of columns.
        """
        if self.interface:
            return self.interface
        if self.spec.takes_key("interface"):
            for name in (self.field or "", self.topic):
                for interface, hint in _INTERFACE_HINTS.items():
                    if re.search(hint, name, re.IGNORECASE):
                        return interface
        return self.spec.groups[0]

    def check_type(self, name: str, msgtype: str) -> None:
        """Raise ``ChannelError`` unless this channel can read the messages on its topic.

        Args:
            name: The channel's name, for the error message.
            msgtype: The type that the topic carries.
        """
        if self.frame is not None and msgtype != TF:
            raise ChannelError(
                f"Channel '{name}': 'frame' and 'parent' are for {TF}, but {self.topic} carries "
                f"{msgtype}. Remove them."
            )
        takes_field = self.spec.takes_key("field")
        takes_any_numbers = takes_field and not self.spec.groups
        if self.field is not None or takes_any_numbers:
            return  # Any type may do. The decoder will tell if this one does not.
        if msgtype == TF and msgtype in self.spec.types and self.frame is None:
            raise ChannelError(
                f"Channel '{name}': {self.topic} carries many frames. Say which, with keys such as "
                "'frame: tool0' and 'parent: base_link'."
            )
        if msgtype not in self.spec.types:
            alternative = ", or any type with a 'field' path" if takes_field else ""
            raise ChannelError(
                f"Channel '{name}': {self.topic} carries {msgtype}, but a {self.kind} channel "
                f"takes {' or '.join(self.spec.types)}{alternative}."
            )
