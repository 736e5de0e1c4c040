"""One channel of the rig file."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.rig.driver_settings import Driver
from contact_rig.rig.event_settings import Payload
from contact_rig.rig.kinds import KINDS, Kind, KindSpec
from contact_rig.rig.message_types import TF
from contact_rig.units import from_ms
from contact_rig.yaml_schema import OneOf, Range

Count = Annotated[int, Range(1, 100_000)]
_TOPIC = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")
# What the name of a command's field or topic says about its numbers.
_INTERFACE_HINTS = {"velocity": r"velocit|(^|[_/.])vel($|[_/.])", "effort": "effort|torque"}

# Keys that mean something for certain kinds only.
_SPECIAL_KEYS = sorted({"field", "of", *(key for spec in KINDS.values() for key in spec.keys)})


def check_topic(topic: str) -> None:
    """Refuse a name that ROS 2 would refuse, or would resolve differently in each node."""
    if not _TOPIC.fullmatch(topic):
        raise ConfigError(
            f"'{topic}' is not a full ROS topic name. It starts with '/' and holds letters, digits "
            "and '_', such as /wrist/wrench."
        )


def is_static_topic(topic: str) -> bool:
    """Whether a topic holds static transforms, which are sent once and must be latched."""
    return topic.endswith("/tf_static")


@dataclass(frozen=True)
class Pcm:
    """The format of audio_common's messages, which do not state their own."""

    sample_rate: Annotated[int, Range(1, 1e6)]
    channels: Count = 1
    format: Literal["s16le", "s32le", "f32le"] = "s16le"


@dataclass(frozen=True)
class Channel:
    """A topic and what it means. The keys are described in docs/rig-file.md."""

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
        check_topic(self.camera_info or self.topic)
        if self.kind not in KINDS:
            raise ConfigError(f"'{self.kind}' is no kind of channel. {choices(self.kind, KINDS)}")
        for key in _SPECIAL_KEYS:
            if getattr(self, key) is not None and not self.spec.takes_key(key):
                kinds = [name for name, spec in KINDS.items() if spec.takes_key(key)]
                raise ConfigError(f"'{key}' is for {', '.join(kinds)} channels, not {self.kind}.")
        if self.joints is not None and not 0 < len(set(self.joints)) == len(self.joints):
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
            self._check_frames()

    def _check_frames(self) -> None:
        frames = {(frame or "").lstrip("/") for frame in (self.frame, self.parent)}
        if len(frames - {""}) != 2:
            raise ConfigError(
                "a pose from /tf needs two different frames, such as 'frame: tool0' and "
                "'parent: base_link'."
            )
        if self.field is not None:
            raise ConfigError("give 'frame' and 'parent', or 'field', not both.")
        if is_static_topic(self.topic):
            moving = self.topic.removesuffix("_static")
            raise ConfigError(f"give 'topic: {moving}'. {self.topic} is read with it.")

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]

    @property
    def may_pause(self) -> bool:
        """Whether a long silence is no gap: a command stays in force until the next one.

        A command that declares ``rate_hz`` is a steady stream, whose silences are losses.
        """
        return self.spec.is_command and self.rate_hz is None

    @property
    def latency_ns(self) -> int:
        """How late the stamps are."""
        return from_ms(self.latency_ms)

    @property
    def info_topic(self) -> str | None:
        """Where an image channel's CameraInfo is: by default, beside the image topic."""
        if self.camera_info or not self.spec.is_image:
            return self.camera_info
        image = re.sub(r"/compressed(Depth)?$", "", self.topic)
        return f"{image.rpartition('/')[0] or image}/camera_info"

    @property
    def static_topic(self) -> str | None:
        """For a pose from ``/tf``, the topic of the static links: the one beside it, if any is."""
        if self.frame is None:
            return None
        return f"{self.topic}_static" if self.topic.endswith("/tf") else "/tf_static"

    @property
    def joint_interface(self) -> str:
        """What a joint channel's numbers are, where the message does not say.

        For a command that is ``interface``, or else what its field or its topic is called.
        Otherwise it is the kind's first group of columns.
        """
        if self.interface:
            return self.interface
        for name in (self.field or "", self.topic) if self.spec.takes_key("interface") else ():
            for interface, hint in _INTERFACE_HINTS.items():
                if re.search(hint, name, re.IGNORECASE):
                    return interface
        return self.spec.groups[0]

    def check_type(self, name: str, msgtype: str) -> None:
        """Raise ``ChannelError`` unless this channel, called ``name``, can read ``msgtype``."""
        if self.frame is not None and msgtype != TF:
            raise ChannelError(
                f"Channel '{name}': 'frame' and 'parent' are for {TF}, but {self.topic} carries "
                f"{msgtype}. Remove them."
            )
        if self.field is not None or (self.spec.takes_key("field") and not self.spec.groups):
            return  # Any type may do, and its decoder will tell.
        if msgtype == TF and msgtype in self.spec.types and self.frame is None:
            raise ChannelError(
                f"Channel '{name}': {self.topic} carries many frames. Say which, with keys such as "
                "'frame: tool0' and 'parent: base_link'."
            )
        if msgtype not in self.spec.types:
            other = ", or any type with a 'field' path" if self.spec.takes_key("field") else ""
            raise ChannelError(
                f"Channel '{name}': {self.topic} carries {msgtype}, but a {self.kind} channel "
                f"takes {' or '.join(self.spec.types)}{other}."
            )
