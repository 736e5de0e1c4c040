"""Hand, object and contact-map channels as arrays in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contact_rig.blending import blend
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import MILLISECOND
from contact_rig_sync.validity.rhythm import GAP_FACTOR

Vertices = NDArray[np.int32]
POSE_COLUMNS = (*(f"position.{a}" for a in "xyz"), *(f"orientation.{a}" for a in "xyzw"))
SAME_IMAGE_NS = 15 * MILLISECOND
"""Pixels this near in time to an image are of that image."""
_SURE = 0.3
# Stamps that should be equal may differ by rounding.
_SAME_NS = 1000
# A hand can do anything between samples this far apart, as sparse annotations are.
_SPARSE_NS = 150 * MILLISECOND


@dataclass(frozen=True, eq=False)
class Stream:
    """N samples with rising times. ``frames`` gives each one's number in its channel, from 0."""

    name: str
    time_ns: Times
    receive_ns: Times
    frames: Times

    def __len__(self) -> int:
        return len(self.time_ns)

    @cached_property
    def period_ns(self) -> int:
        """The usual time between samples; 0 if there is only one."""
        return int(np.median(np.diff(self.time_ns))) if len(self) > 1 else 0

    def nearest(self, time_ns: Times, within_ns: int = _SPARSE_NS // 2) -> Times:
        """The row nearest to each time; -1 if none is within half a period and ``within_ns``."""
        if not len(self):
            return np.full(len(time_ns), -1)
        after = np.minimum(np.searchsorted(self.time_ns, time_ns), len(self) - 1)
        pair = np.stack([np.maximum(after - 1, 0), after])
        apart = np.abs(self.time_ns[pair] - time_ns)
        limit_ns = min(self.period_ns // 2, within_ns) + _SAME_NS
        rows = np.where(apart[0] <= apart[1], pair[0], pair[1])
        return np.where(apart.min(axis=0) <= limit_ns, rows, -1)

    def _resample(self, values: Floats, columns: Sequence[str], time_ns: Times) -> Floats:
        """(M, K) at other times; NaN in gaps and beyond the ends."""
        result = np.full((len(time_ns), values.shape[1]), np.nan)
        after = np.searchsorted(self.time_ns, time_ns)
        rows = np.flatnonzero((after > 0) & (after < len(self)))
        start_ns, end_ns = self.time_ns[after[rows] - 1], self.time_ns[after[rows]]
        weight = (time_ns[rows] - start_ns) / (end_ns - start_ns)
        result[rows] = blend(columns, values[after[rows] - 1], values[after[rows]], weight)
        result[rows[end_ns - start_ns > min(GAP_FACTOR * self.period_ns, _SPARSE_NS)]] = np.nan
        same = self.nearest(time_ns, 0)
        result[same >= 0] = values[same[same >= 0]]
        return result


@dataclass(frozen=True, eq=False)
class HandStream(Stream):
    """A ``hand`` or a ``hand_2d`` channel.

    Attributes:
        side: ``left``, ``right``, or empty if neither the rig nor the messages say.
        points: (N, 21, 3) in metres, or (N, 21, 2) in pixels; NaN where unknown.
        confidence: (N, 21), NaN where the source gives none.
        angles: Each of a glove's joints, (N,) in radians.
    """

    side: str
    frame_id: str
    points: Floats
    confidence: Floats
    occluded: Mask
    angles: dict[str, Floats]

    @property
    def seen(self) -> Floats:
        """``points`` without those that the source itself calls occluded or doubtful."""
        return np.where((self.occluded | (self.confidence < _SURE))[..., None], np.nan, self.points)

    @property
    def is_wrist_relative(self) -> bool:
        """Whether the wrist is always at the origin, so that the hand's place is unknown."""
        wrist = self.points[:, 0]
        return bool(np.isfinite(wrist).any() and not np.nan_to_num(wrist).any())

    def at(self, time_ns: Times, seen: bool = False) -> Floats:
        """``points``, or ``seen``, at other times."""
        points = self.seen if seen else self.points
        flat = self._resample(points.reshape(len(self), -1), (), time_ns)
        return flat.reshape(len(time_ns), *points.shape[1:])


@dataclass(frozen=True, eq=False)
class PoseStream(Stream):
    """An ``object_pose`` channel. ``poses`` is (N, 7): metres, and a unit quaternion x, y, z, w."""

    object: str
    frame_id: str
    poses: Floats

    def at(self, time_ns: Times) -> Floats:
        """``poses`` at other times."""
        return self._resample(self.poses, POSE_COLUMNS, time_ns)


@dataclass(frozen=True, eq=False)
class MapStream(Stream):
    """The samples of a ``contact_map`` channel that hold a map.

    Attributes:
        touched: For each sample, the sorted vertices whose value is at least one half.
        sizes: (N,) how many vertices each map has.
    """

    object: str
    side: str
    touched: list[Vertices]
    sizes: Times

    @cached_property
    def counts(self) -> Times:
        """(N,) how many vertices are in contact."""
        return np.array([len(vertices) for vertices in self.touched], np.int64)
