"""What is known of the rig's calibration at one end of a session.

The fields of these dataclasses are the keys of ``calibration_start.json`` and
``calibration_end.json``. Renaming a field would make stored sessions unreadable.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from contact_rig.files.json_lines import convert_record
from contact_rig.samples import Floats

# The format that this release writes, and the latest that it reads.
FORMAT_VERSION = 1

# Which end of a session a snapshot describes.
Moment = Literal["start", "end"]

# Two postures are the same if none of their numbers differ by more than this, in radians, metres or
# parts of a unit vector. It keeps the weight of a turned tool from counting as drift. Chosen by
# judgement.
_SAME_POSTURE_TOLERANCE = 0.01

# A stored snapshot has these keys even if they are empty, so one that lacks any is damaged.
_REQUIRED_SECTIONS = ("baselines", "joint_errors", "intrinsics", "extrinsics", "latencies")


class UnmeasuredError(Exception):
    """An entry of a snapshot could not be measured.

    The text is the reason, as a clause that goes into ``Snapshot.unmeasured``. Whoever asks for the
    measurement catches this error, so a user never sees it raised.
    """


class NothingToMeasureError(UnmeasuredError):
    """The channel has no such entry by its nature, so its absence needs no explanation."""


@dataclass(frozen=True)
class Baseline:
    """What a channel reads at rest and out of contact.

    Attributes:
        time_ns: The middle of the stretch that was measured, on the rig's clock.
        samples: How many samples that stretch has.
        columns: The names of the channel's columns. Those without values are left out.
        mean: For each column, its bias, in the column's unit.
        noise: For each column, its standard deviation.
        weight: The payload's wrench that was taken out of the mean; empty if none was.
        posture: What the mean depends on besides the sensor: the direction of gravity or the
            joint positions. Empty if it depends on neither, or if the rig reports neither.
    """

    time_ns: int
    samples: int
    columns: list[str]
    mean: list[float]
    noise: list[float]
    weight: list[float] = field(default_factory=list)
    posture: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        for values in (self.mean, self.noise):
            if np.array(values, float).shape != (len(self.columns),):
                raise ValueError("a baseline needs one mean and one noise for each column")

    def pick(self, columns: list[str]) -> tuple[Floats, Floats]:
        """Return the means and the noises of the named columns, in that order of columns."""
        position_of = {name: position for position, name in enumerate(self.columns)}
        positions = [position_of[name] for name in columns]
        return np.array(self.mean)[positions], np.array(self.noise)[positions]

    def named(self, prefix: str) -> list[str]:
        """Return the columns whose names start with ``prefix``."""
        return [name for name in self.columns if name.startswith(prefix)]

    def comparable(self, other: "Baseline") -> bool:
        """Return whether a difference between the two means can be blamed on the sensor.

        It can if the tool's weight was treated alike in both, and their postures are the same.
        """
        if len(self.weight) != len(other.weight) or len(self.posture) != len(other.posture):
            return False
        return bool(np.allclose(self.posture, other.posture, rtol=0, atol=_SAME_POSTURE_TOLERANCE))


@dataclass(frozen=True)
class Intrinsics:
    """A camera's calibration, as in a ``CameraInfo`` message. Matrices are in row-major order.

    Attributes:
        frame_id: The camera's optical frame.
        width: The image's width in pixels.
        height: The image's height in pixels.
        distortion_model: Such as ``plumb_bob``.
        d: The distortion coefficients, in OpenCV's order.
        k: The 3 x 3 camera matrix.
        r: The 3 x 3 rectification matrix.
        p: The 3 x 4 projection matrix.
    """

    frame_id: str
    width: int
    height: int
    distortion_model: str
    d: list[float]
    k: list[float]
    r: list[float]
    p: list[float]


@dataclass(frozen=True)
class Transform:
    """The pose of a coordinate frame in its parent frame.

    Attributes:
        parent: The parent frame's name.
        translation: x, y and z in metres.
        rotation: A quaternion x, y, z, w.
    """

    parent: str
    translation: list[float]
    rotation: list[float]


@dataclass(frozen=True)
class ChannelLatency:
    """A channel's latency as the rig file gives it, and how old its stamps were on arrival.

    Attributes:
        latency_ms: The rig file's value.
        sigma_ms: Its uncertainty, if the rig file gives one.
        measured: The date of its measurement, if the rig file gives one.
        arrival_ms: The least receive time minus stamp; None if that could not be measured.
    """

    latency_ms: float
    sigma_ms: float | None
    measured: str | None
    arrival_ms: float | None


@dataclass(frozen=True)
class Snapshot:
    """The rig's calibration at the start or at the end of a session.

    Attributes:
        moment: Which end it describes.
        baselines: The zero and noise of each force or touch channel.
        joint_errors: For each command of an arm's joint positions, the same figures of the
            achieved less the commanded position.
        intrinsics: The calibration of each image channel.
        extrinsics: The static transform of each child frame.
        latencies: The latency of each channel.
        frame_ids: The frame that each channel's messages name.
        unmeasured: For each absent entry, such as ``baselines.wrist``, why it is absent.
        format_version: The format in which it was written.
    """

    moment: Moment
    baselines: dict[str, Baseline] = field(default_factory=dict)
    joint_errors: dict[str, Baseline] = field(default_factory=dict)
    intrinsics: dict[str, Intrinsics] = field(default_factory=dict)
    extrinsics: dict[str, Transform] = field(default_factory=dict)
    latencies: dict[str, ChannelLatency] = field(default_factory=dict)
    frame_ids: dict[str, str] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Snapshot":
        """Return the snapshot of which ``content`` is the ``dataclasses.asdict``.

        Raises:
            ValueError: A key is missing or a value has the wrong type. The text says which.
        """
        snapshot = convert_record(content, cls)
        for section in _REQUIRED_SECTIONS:
            if section not in content:
                raise ValueError(f"it has no '{section}'")
        return snapshot


class Snapshots(NamedTuple):
    """The snapshots of both ends of a session."""

    start: Snapshot
    end: Snapshot
