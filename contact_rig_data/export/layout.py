"""What every episode of one dataset holds, whatever its format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from contact_rig.rig import KINDS, Kind, KindSpec

Role = Literal["time", "value", "window", "picture", "depth", "mask", "label"]
TIME = "time_ns"
STATE = "observation.state"
HISTORY = "observation.environment_state"
ACTION = "action"
SPAN_FEATURES = {
    "subtasks": "label.subtask",
    "phases": "label.phase",
    "primitives": "label.primitive",
    "grasp_types": "label.grasp_type",
    "contact_states": "label.contact_state",
}
FAILURE = "label.failure"
EVENT_FEATURES = {
    "current": "label.events",
    "proposed": "events.proposed",
    "marked": "events.marked",
    "reviewed": "events.reviewed",
}


@dataclass(frozen=True)
class Feature:
    """One column of the frames. Its name is the one that LeRobot gets.

    Attributes:
        dtype: numpy's name: ``float32``, ``int64``, ``bool``; ``uint8`` for a picture; ``uint16``
            (millimetres) or ``float32`` (metres) for depth.
        shape: Of one frame: ``()`` for a scalar, (height, width, 3) for a picture in RGB, and
            (height, width, 1) for depth.
        role: ``window`` is a channel's native-rate samples, their times, validity or count, which
            a format that stores ``Chunk.samples`` may leave out. ``mask`` is validity or age.
        names: Of the items along the last axis, if they have any.
        resized: Whether a bag's images are brought to this shape, whatever size they have.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    role: Role
    channel: str = ""
    names: tuple[str, ...] = ()
    resized: bool = False

    @property
    def is_image(self) -> bool:
        return self.role in ("picture", "depth")


@dataclass(frozen=True)
class Stream:
    """One channel of the dataset.

    Attributes:
        columns: In the dataset's order, which every bag's columns are put into by name.
        window: The most samples that one frame's window holds; 0 for a kind without windows.
        levels: The two values of a binary gripper; empty for a continuous one.
    """

    kind: Kind
    columns: tuple[str, ...] = ()
    window: int = 0
    grid: tuple[int, ...] = ()
    levels: tuple[float, ...] = ()

    @property
    def spec(self) -> KindSpec:
        """Its kind's entry in the table of kinds."""
        return KINDS[self.kind]


@dataclass(frozen=True)
class Item:
    """One number of the state, of the action, or of each step of the history.

    Attributes:
        name: What the dataset calls it, such as ``elbow`` or ``wrist.force.z``.
        group: Shared by neighbours that belong together, such as ``arm`` or ``target_rotation``.
        channel: Where it comes from.
        column: One of that channel's columns, or one that ``observation.py`` derives from them.
        source: ``measured`` is the value at the frame's time, and ``next`` that at the next
            frame's. ``load`` is force or touch, less its zero. ``command`` is the one in force.
    """

    name: str
    group: str
    channel: str
    column: str
    source: Literal["measured", "next", "load", "command"]


@dataclass(frozen=True)
class History:
    """``observation.environment_state``: a row of ``items`` for each step, the oldest first.

    Attributes:
        steps: How many rows there are. The last is at the frame's time.
        step_ns: The time from one row to the next.
    """

    items: tuple[Item, ...] = ()
    steps: int = 0
    step_ns: int = 0

    @property
    def reach_ns(self) -> int:
        """How long before its frame the oldest row lies."""
        return max(0, self.steps - 1) * self.step_ns


@dataclass(frozen=True)
class Choices:
    """The options that shaped the features, as they were given. An append goes on with them."""

    state: tuple[str, ...] | None = None
    action: tuple[str, ...] | None = None
    without: tuple[str, ...] | None = None
    image_size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Layout:
    """Appending changes nothing here, except that ``labels`` may grow at their ends.

    Attributes:
        robot: The rig's name.
        state: The numbers of ``observation.state``.
        action: The numbers of ``action``. If there are none, there is no such feature.
        labels: For each group, such as ``subtasks``, the labels that the frames' indices stand for.
        gaps: What stands where a channel is not valid: its last known value, or NaN.
        codec: For formats that hold video.
        crf: The codec's constant rate factor, or None for the default.
        action_frames: The frame of each Cartesian channel in the action; empty text where its
            messages name none.
        zeroed: The channels whose load has its zero removed, in the state and the history.
        gripper_moves: For each command and column that is a gripper's goal, some of its goals,
            each with the gripper's position before and after it. An append adds to them.
        assumed_units: The commands whose only goal was taken to be in their gripper's own unit.
    """

    robot: str
    fps: int
    streams: dict[str, Stream]
    features: tuple[Feature, ...] = ()
    state: tuple[Item, ...] = ()
    action: tuple[Item, ...] = ()
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    gaps: Literal["hold", "nan"] = "hold"
    codec: str = "h264"
    crf: int | None = None
    history: History = field(default_factory=History)
    action_frames: dict[str, str] = field(default_factory=dict)
    zeroed: tuple[str, ...] = ()
    choices: Choices = field(default_factory=Choices)
    gripper_moves: dict[str, dict[str, tuple[tuple[float, ...], ...]]] = field(default_factory=dict)
    assumed_units: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Layout":
        """The inverse of ``dataclasses.asdict``."""
        fields = _frozen(content)
        fields["streams"] = {name: Stream(**each) for name, each in fields["streams"].items()}
        fields["features"] = tuple(Feature(**each) for each in fields["features"])
        fields["state"] = _items(fields["state"])
        fields["action"] = _items(fields["action"])
        history = fields["history"]
        fields["history"] = History(_items(history["items"]), history["steps"], history["step_ns"])
        fields["choices"] = Choices(**fields["choices"])
        return cls(**fields)

    @property
    def load_channels(self) -> list[str]:
        """The channels whose force or touch is in the state or in the history."""
        items = (*self.state, *self.history.items)
        return list(dict.fromkeys(item.channel for item in items if item.source == "load"))


def _items(entries: tuple[dict[str, Any], ...]) -> tuple[Item, ...]:
    return tuple(Item(**entry) for entry in entries)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def value_name(channel: str, stream: Stream) -> str:
    """The feature for a channel's numbers at the frame's time. A command is no observation."""
    group = "command" if stream.spec.is_command else "observation"
    return f"{group}.{_numeric(channel)}"


def image_name(channel: str) -> str:
    return f"observation.images.{channel}"


def valid_name(channel: str) -> str:
    return f"valid.{_numeric(channel)}"


def age_name(channel: str) -> str:
    return f"age_s.{_numeric(channel)}"


def window_names(channel: str) -> tuple[str, str, str, str]:
    """The features for a window's values, their times, their validity and their count."""
    name = _numeric(channel)
    rest = f"window_time_ns.{name}", f"window_valid.{name}", f"window_count.{name}"
    return f"observation.{name}.window", *rest


def _numeric(channel: str) -> str:
    """LeRobot takes every feature with "image" in its name for one, when it merges statistics."""
    return channel.replace("image", "img")
