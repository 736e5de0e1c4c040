"""The rig file as a whole: reading it, checking how its parts fit, and finding channels in it."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from contact_rig.errors import ChannelError, ConfigError, choices
from contact_rig.rig.channel import Channel
from contact_rig.rig.kind_spec import Kind, KindSpec
from contact_rig.rig.sections import (
    Capture,
    EventSettings,
    PreflightSettings,
    RecordSettings,
    RigObject,
    SyncSettings,
)
from contact_rig.yaml_schema import Range, parse, read_yaml_text

# The version of the rig file's format that this release reads.
RIG_FORMAT = 1

# The name of a channel or of an object.
_VALID_NAME = re.compile(r"\w[\w-]*")


@dataclass(frozen=True)
class Rig:
    """Everything that a rig file says.

    Attributes:
        name: What the rig is called.
        channels: The channels by name, in the file's order.
        format: The version of the file's format.
        tolerance_ms: How much misalignment between channels the task can bear.
        use_sim_time: Whether the rig's clock is ``/clock`` and not the wall clock.
        sync: How the channels are fused into frames.
        events: How contact events are detected.
        preflight: What the rig must meet before recording.
        capture: How the demonstrations are made.
        record: What else to record, and the recorder's limits.
        objects: The objects that are handled, by name.
    """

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
            _check_name("channel", name)
            _check_names_channel(f"channels.{name}.of", channel.of, self.of_kind(*channel.spec.of))
            if self.objects and channel.object is not None and channel.object not in self.objects:
                nearest = choices(channel.object, self.objects)
                raise ConfigError(f"channels.{name}.object: it is not under 'objects'. {nearest}")
        for name in self.objects:
            _check_name("object", name)
        _check_names_channel("sync.reference", self.sync.reference, self.channels)

    def of_kind(self, *kinds: Kind) -> dict[str, Channel]:
        """Return the channels of the given kinds by name, in the file's order."""
        return {name: channel for name, channel in self.channels.items() if channel.kind in kinds}

    def where(self, test: Callable[[KindSpec], object]) -> dict[str, Channel]:
        """Return the channels whose kind's entry passes ``test`` by name, in the file's order."""
        return {name: channel for name, channel in self.channels.items() if test(channel.spec)}

    @property
    def commands(self) -> dict[str, Channel]:
        """The channels that tell the robot what to do by name, in the file's order."""
        return self.where(lambda spec: spec.is_command)

    @property
    def reference(self) -> str | None:
        """The name of the channel whose samples time the fused frames; None for a fixed rate.

        Unless the ``sync`` section decides, it is the first camera, or else the first channel of
        other images.
        """
        if self.sync.reference or self.sync.rate_hz:
            return self.sync.reference
        images = self.of_kind("camera") or self.where(lambda spec: spec.is_image)
        return next(iter(images), None)

    def owner_of(self, name: str) -> str | None:
        """Find the channel that a command drives, or that a torque or a 2-D hand belongs to.

        The channel's ``of`` key says which. Without it, the candidates are the rig's channels of
        the likeliest kind that ``of`` could name. Among several, the one on the same hand is taken.

        Args:
            name: The name of the command, the torque or the 2-D hand.

        Returns:
            The owner's name, or None if no single channel fits.
        """
        channel = self.channels[name]
        if channel.of:
            return channel.of
        for kind in channel.spec.of:
            candidates = list(self.of_kind(kind))
            if not candidates:
                continue
            if len(candidates) > 1:
                candidates = [
                    other for other in candidates if self.channels[other].hand == channel.hand
                ]
            return candidates[0] if len(candidates) == 1 else None
        return None

    def object_of(self, channel: str) -> str:
        """Return the name of the object that an ``object_pose`` or ``contact_map`` channel is of.

        The channel's ``object`` key says which. Without it, a rig that lists one object and tracks
        no more than one means that object. Otherwise the object is named after the channel.
        """
        if declared := self.channels[channel].object:
            return declared
        if len(self.objects) == 1 and len(self.of_kind("object_pose")) <= 1:
            return next(iter(self.objects))
        return channel

    def with_meshes_in(self, folder: Path) -> "Rig":
        """Return the same rig, with relative mesh paths made absolute by way of ``folder``."""
        objects = dict(self.objects)
        for name, thing in self.objects.items():
            if thing.mesh:
                objects[name] = replace(thing, mesh=str(folder.absolute() / thing.mesh))
        return replace(self, objects=objects)

    def check_topics(
        self, types: Mapping[str, str], where: str, optional: Collection[str] = ()
    ) -> None:
        """Check that a bag or a live graph has every channel's topic, with a type that it reads.

        Args:
            types: The message type of each topic that is there.
            where: What to call the bag or the graph in the error message.
            optional: The topics that may be absent.

        Raises:
            ChannelError: If a topic has the wrong type, or is absent.
        """
        absent = []
        for name, channel in self.channels.items():
            if channel.topic in types:
                channel.check_type(name, types[channel.topic])
            elif channel.topic not in optional:
                absent.append(f"{channel.topic} (channel '{name}')")
        if absent:
            present = ", ".join(sorted(types)) or "none"
            raise ChannelError(f"{where} lacks {', '.join(absent)}. Its topics are: {present}.")


def _check_name(what: str, name: str) -> None:
    """Refuse a badly spelt name. ``what`` is "channel" or "object"."""
    if not _VALID_NAME.fullmatch(name):
        raise ConfigError(f"the {what} name '{name}' may hold letters, digits, _ and -.")


def _check_names_channel(key: str, value: str | None, suitable: Mapping[str, Channel]) -> None:
    """Refuse the ``value`` of ``key`` if it is set and names none of the ``suitable`` channels."""
    if value is not None and value not in suitable:
        raise ConfigError(f"{key}: '{value}' is no suitable channel. {choices(value, suitable)}")


def parse_rig(text: str, source: str = "rig") -> Rig:
    """Build a rig from the YAML text of a rig file. Mesh paths are left as they are written.

    Raises:
        ConfigError: If the text is not a valid rig file. The message calls it ``source``.
    """
    rig = parse(Rig, text, source)
    if not rig.channels:
        raise ConfigError(f"{source}: 'channels' is empty; a rig needs at least one.")
    return rig


def load_rig(path: Path | str) -> Rig:
    """Read a rig file. Relative mesh paths are taken from the file's own folder.

    Raises:
        ConfigError: If the file cannot be read or is not valid. The message gives the line.
    """
    file = Path(path)
    rig = parse_rig(read_yaml_text(file), str(path))
    return rig.with_meshes_in(file.parent)
