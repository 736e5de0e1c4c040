"""The rig file as a whole."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.rig.channel import Channel, check_topic
from contact_rig.rig.event_settings import EventSettings
from contact_rig.rig.kinds import Kind, KindSpec
from contact_rig.rig.objects import RigObject
from contact_rig.rig.preflight_settings import PreflightSettings
from contact_rig.yaml_schema import Range, parse, read_yaml_text

RIG_FORMAT = 1
_NAME = re.compile(r"\w[\w-]*")


@dataclass(frozen=True)
class SyncSettings:
    """The ``sync`` section."""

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
class RecordSettings:
    """The ``record`` section."""

    topics: tuple[str, ...] = ()
    startup_s: Annotated[float, Range(0.1, 3600)] = 10.0
    reserve_mb: Annotated[float, Range(1, 1e9)] = 200.0

    def __post_init__(self) -> None:
        for topic in self.topics:
            check_topic(topic)


@dataclass(frozen=True)
class Capture:
    """The ``capture`` section: how the demonstrations are made. What is unset stays unknown."""

    method: Literal["teleoperation", "kinesthetic", "scripted", "policy", "human"] | None = None
    device: str = ""
    force_feedback: bool | None = None
    licence: str = ""


@dataclass(frozen=True)
class Rig:
    """Everything that a rig file says. The keys are described in docs/rig-file.md."""

    name: str
    channels: dict[str, Channel]
    format: int = RIG_FORMAT
    tolerance_ms: Annotated[float, Range(0.001, 10_000)] = 5.0
    use_sim_time: bool = False
    sync: SyncSettings = field(default_factory=SyncSettings)
    events: EventSettings = field(default_factory=EventSettings)
    preflight: PreflightSettings = field(default_factory=PreflightSettings)
    capture: Capture = field(default_factory=Capture)
    record: RecordSettings = field(default_factory=RecordSettings)
    objects: dict[str, RigObject] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.format != RIG_FORMAT:
            raise ConfigError(f"this is format {self.format}; this release reads {RIG_FORMAT}.")
        for name, channel in self.channels.items():
            if not _NAME.fullmatch(name):
                raise ConfigError(f"the channel name '{name}' may hold letters, digits, _ and -.")
            self._check_link(f"channels.{name}.of", channel.of, self.of_kind(*channel.spec.of))
            if self.objects and channel.object not in (None, *self.objects):
                nearest = choices(str(channel.object), self.objects)
                raise ConfigError(f"channels.{name}.object: it is not under 'objects'. {nearest}")
        for name in self.objects:
            if not _NAME.fullmatch(name):
                raise ConfigError(f"the object name '{name}' may hold letters, digits, _ and -.")
        self._check_link("sync.reference", self.sync.reference, self.channels)

    @staticmethod
    def _check_link(key: str, target: str | None, valid: Mapping[str, Channel]) -> None:
        if target is not None and target not in valid:
            raise ConfigError(f"{key}: '{target}' is no suitable channel. {choices(target, valid)}")

    def of_kind(self, *kinds: Kind) -> dict[str, Channel]:
        """The channels of the given kinds, in the file's order."""
        return {name: channel for name, channel in self.channels.items() if channel.kind in kinds}

    def where(self, test: Callable[[KindSpec], object]) -> dict[str, Channel]:
        """The channels whose kind's entry passes ``test``, in the file's order."""
        return {name: channel for name, channel in self.channels.items() if test(channel.spec)}

    @property
    def commands(self) -> dict[str, Channel]:
        """The channels that tell the robot what to do, in the file's order."""
        return self.where(lambda spec: spec.is_command)

    def owner_of(self, name: str) -> str | None:
        """The channel that a command drives, or that a torque or a 2-D hand belongs to.

        That is the channel's ``of``. Without one, it is the only channel of the likeliest kind
        that ``of`` could name, on the same hand if several. None if there is no such single one.
        """
        channel = self.channels[name]
        if channel.of:
            return channel.of
        for kind in channel.spec.of:
            candidates = list(self.of_kind(kind))
            if len(candidates) > 1:
                same_hand = [
                    each for each in candidates if self.channels[each].hand == channel.hand
                ]
                return same_hand[0] if len(same_hand) == 1 else None
            if candidates:
                return candidates[0]
        return None

    @property
    def reference(self) -> str | None:
        """The channel whose samples time the fused frames, or None for a fixed rate."""
        if self.sync.reference or self.sync.rate_hz:
            return self.sync.reference
        images = self.of_kind("camera") or self.where(lambda spec: spec.is_image)
        return next(iter(images), None)

    def object_of(self, channel: str) -> str:
        """The ID of the object that an ``object_pose`` or ``contact_map`` channel concerns.

        Without an ``object`` key it is the rig's only object, or else the channel's own name.
        """
        only = next(iter(self.objects)) if len(self.objects) == 1 else channel
        rivals = len(self.of_kind("object_pose")) > 1
        return self.channels[channel].object or (channel if rivals else only)

    def with_meshes_in(self, folder: Path) -> "Rig":
        """The same rig, with relative mesh paths taken from ``folder``."""
        objects = {
            name: replace(item, mesh=str(folder.absolute() / item.mesh)) if item.mesh else item
            for name, item in self.objects.items()
        }
        return replace(self, objects=objects)

    def check_topics(
        self, types: Mapping[str, str], where: str, optional: Collection[str] = ()
    ) -> None:
        """Raise ``ChannelError`` unless ``types`` (topic to type) serves every channel.

        The ``optional`` topics may be absent.
        """
        for name, channel in self.channels.items():
            if channel.topic in types:
                channel.check_type(name, types[channel.topic])
        absent = [
            f"{channel.topic} (channel '{name}')"
            for name, channel in self.channels.items()
            if channel.topic not in types and channel.topic not in optional
        ]
        if absent:
            present = ", ".join(sorted(types)) or "none"
            raise ChannelError(f"{where} lacks {', '.join(absent)}. Its topics are: {present}.")


def parse_rig(text: str, source: str = "rig") -> Rig:
    """The rig that YAML ``text`` describes. ``source`` names the text in errors."""
    rig = parse(Rig, text, source)
    if not rig.channels:
        raise ConfigError(f"{source}: 'channels' is empty; a rig needs at least one.")
    return rig


def load_rig(path: Path | str) -> Rig:
    """Read and validate a rig file. Its meshes are found from its own folder."""
    return parse_rig(read_yaml_text(Path(path)), str(path)).with_meshes_in(Path(path).parent)
