"""What every episode of one dataset holds, whatever its format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from contact_rig.rig import Kind

Role = Literal["time", "value", "window", "picture", "depth", "mask", "label"]
TIME, STATE, ACTION = "time_ns", "observation.state", "action"
WINDOW_KINDS: tuple[Kind, ...] = ("wrench", "external_torque", "tactile", "audio")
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


@dataclass(frozen=True)
class Layout:
    """Appending changes nothing here, except that ``labels`` may grow at their ends.

    Attributes:
        robot: The rig's name.
        state: The channel and the column of each item of ``observation.state``.
        action: The same for ``action``. A rig without commands has none, and no such feature.
        labels: For each group, such as ``subtasks``, the labels that the frames' indices stand for.
        gaps: What stands where a channel is not valid: its last known value, or NaN.
        codec: For formats that hold video.
        crf: The codec's constant rate factor, or None for the default.
    """

    robot: str
    fps: int
    streams: dict[str, Stream]
    features: tuple[Feature, ...] = ()
    state: tuple[tuple[str, str], ...] = ()
    action: tuple[tuple[str, str], ...] = ()
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    gaps: Literal["hold", "nan"] = "hold"
    codec: str = "h264"
    crf: int | None = None

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Layout":
        """The inverse of ``dataclasses.asdict``."""
        fields = _frozen(content)
        fields["streams"] = {name: Stream(**each) for name, each in fields["streams"].items()}
        fields["features"] = tuple(Feature(**each) for each in fields["features"])
        return cls(**fields)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def value_name(channel: str) -> str:
    """The feature for a channel's numbers at the frame's time."""
    return f"observation.{_numeric(channel)}"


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


def needed_columns(columns: tuple[str, ...]) -> tuple[str, ...]:
    """Those without which a frame is not valid. Joints do without velocity and effort."""
    return tuple(c for c in columns if not c.startswith(("velocity.", "effort."))) or columns
