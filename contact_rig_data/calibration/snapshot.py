"""What is known of the rig's calibration at one end of a session."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from contact_rig.samples import Floats

FORMAT_VERSION = 1
Moment = Literal["start", "end"]
_SAME_POSTURE = 0.01


@dataclass(frozen=True)
class Baseline:
    """A channel at rest and out of contact. Columns without values are left out.

    Attributes:
        time_ns: The middle of the stretch that was measured, on the rig's clock.
        mean: For each column, its bias.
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
        shapes = {np.array(values, float).shape for values in (self.mean, self.noise)}
        if shapes != {(len(self.columns),)}:
            raise ValueError("a baseline needs one mean and one noise for each column")

    def pick(self, columns: list[str]) -> tuple[Floats, Floats]:
        """The mean and the noise of some columns."""
        index = {name: i for i, name in enumerate(self.columns)}
        rows = [index[name] for name in columns]
        return np.array(self.mean)[rows], np.array(self.noise)[rows]

    def named(self, prefix: str) -> list[str]:
        """The columns whose names start with ``prefix``."""
        return [name for name in self.columns if name.startswith(prefix)]

    def comparable(self, other: "Baseline") -> bool:
        """Whether a difference between the two means is the sensor's own."""
        if (len(self.weight), len(self.posture)) != (len(other.weight), len(other.posture)):
            return False
        return bool(np.allclose(self.posture, other.posture, rtol=0, atol=_SAME_POSTURE))


@dataclass(frozen=True)
class Intrinsics:
    """The calibration in a ``CameraInfo``. Matrices are in row-major order."""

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
    """A frame's pose in its ``parent``: metres, and a quaternion x, y, z, w."""

    parent: str
    translation: list[float]
    rotation: list[float]


@dataclass(frozen=True)
class Latency:
    """The rig file's latency, and ``arrival_ms``: the least that a stamp was old on arrival."""

    latency_ms: float
    sigma_ms: float | None
    measured: str | None
    arrival_ms: float | None


_SECTIONS: dict[str, type] = {
    "baselines": Baseline,
    "joint_errors": Baseline,
    "intrinsics": Intrinsics,
    "extrinsics": Transform,
    "latencies": Latency,
}


@dataclass(frozen=True)
class Snapshot:
    """Extrinsics are by child frame, and the rest by channel.

    ``unmeasured`` says why an entry such as ``baselines.wrist`` is absent.
    """

    moment: Moment
    baselines: dict[str, Baseline] = field(default_factory=dict)
    joint_errors: dict[str, Baseline] = field(default_factory=dict)
    intrinsics: dict[str, Intrinsics] = field(default_factory=dict)
    extrinsics: dict[str, Transform] = field(default_factory=dict)
    latencies: dict[str, Latency] = field(default_factory=dict)
    frame_ids: dict[str, str] = field(default_factory=dict)
    unmeasured: dict[str, str] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Snapshot":
        """The inverse of ``dataclasses.asdict``."""
        sections: dict[str, Any] = {
            key: {name: kind(**entry) for name, entry in content[key].items()}
            for key, kind in _SECTIONS.items()
        }
        return cls(**(content | sections))


class Snapshots(NamedTuple):
    """Both ends of a session."""

    start: Snapshot
    end: Snapshot
