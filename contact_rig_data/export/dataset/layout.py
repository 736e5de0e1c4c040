"""The layout of a dataset: the features that each of its frames has, and where they come from.

A *feature* is one named column of the frames, such as ``observation.state`` or ``valid.wrist``.
docs/guides/export.md lists them all.

The fields of these dataclasses are the keys of ``layout`` in ``contact_rig.json``, so renaming one
changes the stored format.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from contact_rig.rig import KINDS, Kind, KindSpec

FeatureRole = Literal["time", "value", "window", "picture", "depth", "mask", "label"]

# The names of the features that belong to no one channel.
TIME = "time_ns"
STATE = "observation.state"
HISTORY = "observation.environment_state"
ACTION = "action"
FAILURE = "label.failure"
# The feature for each group of labelled spans.
SPAN_FEATURES = {
    "subtasks": "label.subtask",
    "phases": "label.phase",
    "primitives": "label.primitive",
    "grasp_types": "label.grasp_type",
    "contact_states": "label.contact_state",
}
# The feature for each source of events. The current ones are the reviewed events, and the
# proposals that nobody has judged.
EVENT_FEATURES = {
    "current": "label.events",
    "proposed": "events.proposed",
    "marked": "events.marked",
    "reviewed": "events.reviewed",
}


@dataclass(frozen=True)
class Feature:
    """One column of the frames.

    Attributes:
        name: Its name, as LeRobot gets it.
        dtype: numpy's name: ``float32``, ``int64`` or ``bool``. A picture is ``uint8``, and depth
            is ``uint16`` millimetres or ``float32`` metres.
        shape: The shape in one frame: ``()`` for a scalar, (height, width, 3) for a picture in
            RGB, and (height, width, 1) for depth.
        role: What it holds. ``window`` is a channel's samples at their own rate, or their times,
            validity or count. A format that stores ``FrameChunk.samples`` may leave those out.
            ``mask`` is a channel's validity or age.
        channel: The channel that it comes from; empty if it has no single one.
        names: The names of the items along its last axis, if they have any.
        resized: Whether a bag's images are brought to this shape, whatever size they have.
    """

    name: str
    dtype: str
    shape: tuple[int, ...]
    role: FeatureRole
    channel: str = ""
    names: tuple[str, ...] = ()
    resized: bool = False

    @property
    def is_image(self) -> bool:
        """Whether it is a colour picture or a depth image."""
        return self.role in ("picture", "depth")

    @property
    def frame_bytes(self) -> int:
        """Its size in one frame, uncompressed."""
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class ChannelLayout:
    """One channel of the dataset.

    Attributes:
        kind: The channel's kind.
        columns: Its columns in the dataset's order, which each bag's are put into by name. Images
            have none.
        window: The most samples that one frame's window holds; 0 for a kind without windows.
        grid: The rows and the columns of a pad's taxels.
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
class VectorItem:
    """One number of the state, of the action, or of each row of the history.

    Attributes:
        name: What the dataset calls it, such as ``elbow`` or ``wrist.force.z``.
        group: Shared by neighbours that belong together, such as ``arm`` or ``target_rotation``.
        channel: The channel that it comes from.
        column: One of that channel's columns, or one that ``state_action/observation.py`` derives
            from them.
        source: ``measured`` is the value at the frame's time, and ``next`` that at the next
            frame's. ``load`` is force or touch, less its zero. ``command`` is the one in force.
    """

    name: str
    group: str
    channel: str
    column: str
    source: Literal["measured", "next", "load", "command"]


@dataclass(frozen=True)
class HistoryLayout:
    """``observation.environment_state``: the recent force and touch, with the oldest row first.

    Attributes:
        items: The numbers of one row. If there are none, there is no such feature.
        steps: How many rows there are. The last is at the frame's time.
        step_ns: The time from one row to the next.
    """

    items: tuple[VectorItem, ...] = ()
    steps: int = 0
    step_ns: int = 0

    @property
    def duration_ns(self) -> int:
        """How long before its frame the oldest row lies."""
        return max(0, self.steps - 1) * self.step_ns


@dataclass(frozen=True)
class FeatureChoices:
    """The options that shaped the features, or None for the default. An append goes on with them.

    ``ExportSettings`` describes each.
    """

    state: tuple[str, ...] | None = None
    action: tuple[str, ...] | None = None
    without: tuple[str, ...] | None = None
    image_size: tuple[int, int] | None = None


@dataclass(frozen=True)
class DatasetLayout:
    """What every episode of one dataset holds. Appending never changes the features.

    Attributes:
        robot: The rig's name.
        fps: Frames a second.
        streams: The channels, by name.
        features: The columns of the frames, in order.
        state: The numbers of ``observation.state``. If there are none, there is no such feature.
        action: The same for ``action``.
        labels: For each group, such as ``subtasks``, the labels that the frames' indices stand
            for. An append may add labels at the end.
        gaps: What stands where a channel is not valid: its last known value, or NaN.
        codec: The video codec, for formats that hold video.
        crf: The codec's constant rate factor, or None for the default.
        history: The rows of ``observation.environment_state``.
        action_frames: The coordinate frame of each Cartesian channel in the action; empty text
            where its messages name none.
        zeroed: The channels whose load has its zero removed, in the state and the history.
        choices: The options that the features were chosen with.
        gripper_moves: For each command and column that is a gripper's goal, some of its goals,
            each with the gripper's position before and after it. An append adds to them.
        assumed_units: The commands whose only goal was taken to be in their gripper's own unit.
    """

    robot: str
    fps: int
    streams: dict[str, ChannelLayout]
    features: tuple[Feature, ...] = ()
    state: tuple[VectorItem, ...] = ()
    action: tuple[VectorItem, ...] = ()
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    gaps: Literal["hold", "nan"] = "hold"
    codec: str = "h264"
    crf: int | None = None
    history: HistoryLayout = field(default_factory=HistoryLayout)
    action_frames: dict[str, str] = field(default_factory=dict)
    zeroed: tuple[str, ...] = ()
    choices: FeatureChoices = field(default_factory=FeatureChoices)
    gripper_moves: dict[str, dict[str, tuple[tuple[float, ...], ...]]] = field(default_factory=dict)
    assumed_units: tuple[str, ...] = ()

    @property
    def image_features(self) -> list[Feature]:
        """The features that are colour pictures or depth images, in order."""
        return [feature for feature in self.features if feature.is_image]

    @property
    def load_channels(self) -> list[str]:
        """The channels whose force or touch is in the state or in the history."""
        items = (*self.state, *self.history.items)
        return list(dict.fromkeys(item.channel for item in items if item.source == "load"))


def value_name(channel: str, stream: ChannelLayout) -> str:
    """Return the name of the feature with a channel's numbers at the frame's time.

    A command is not called an observation, so that no policy is given it and learns to copy it.
    """
    group = "command" if stream.spec.is_command else "observation"
    return f"{group}.{_numeric_name(channel)}"


def image_name(channel: str) -> str:
    """Return the name of the feature with a channel's images."""
    return f"observation.images.{channel}"


def valid_name(channel: str) -> str:
    """Return the name of the feature that says in which frames a channel is valid."""
    return f"valid.{_numeric_name(channel)}"


def age_name(channel: str) -> str:
    """Return the name of the feature with the seconds since a channel's last sample."""
    return f"age_s.{_numeric_name(channel)}"


def window_names(channel: str) -> tuple[str, str, str, str]:
    """Return the names of the features with a window's values, times, validity and count."""
    name = _numeric_name(channel)
    return (
        f"observation.{name}.window",
        f"window_time_ns.{name}",
        f"window_valid.{name}",
        f"window_count.{name}",
    )


def _numeric_name(channel: str) -> str:
    """Return a channel's name as it appears in features that are not images.

    When LeRobot merges statistics, it takes every feature with "image" in its name for an image.
    """
    return channel.replace("image", "img")
