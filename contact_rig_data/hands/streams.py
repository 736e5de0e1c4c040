"""Hand, object pose and contact map channels as *streams*: arrays in order of time.

A channel's ``Samples`` have flat, named columns such as ``x.3``. Geometry wants shaped arrays, such
as (N, 21, 3) keypoints, and wants them at the times of another channel. The classes here give both,
and the functions at the end of the file build them from samples.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from contact_rig.blending import blend
from contact_rig.messages.columns import POSE_COLUMNS
from contact_rig.messages.hands import KEYPOINT_COUNT
from contact_rig.samples import Floats, Mask, Samples, Times
from contact_rig.units import MILLISECOND
from contact_rig_data.hands.geometry import unit_vectors
from contact_rig_sync.validity.rhythm import GAP_FACTOR

# The numbers of some of a mesh's vertices, sorted.
Vertices = NDArray[np.int32]

# Pixels this near in time to an image are of that image. Chosen by judgement.
SAME_IMAGE_NS = 15 * MILLISECOND
# Stamps that should be equal may differ by this much through rounding. Chosen by judgement.
_STAMP_ROUNDING_NS = 1000
# A hand can do anything between samples that are further apart than this, as sparse annotations
# are, so nothing is interpolated between them. Chosen by judgement.
_MAX_INTERPOLATED_NS = 150 * MILLISECOND
# A keypoint with a confidence below this counts as not seen. Chosen by judgement.
_MIN_CONFIDENCE = 0.3
# A contact map's values run from 0 to 1, and a vertex counts as touched from halfway.
_TOUCHED_LEVEL = 0.5
# No place on a rig is this far away, in metres or pixels, and squares of more could overflow.
_MAX_COORDINATE = 1e12


@dataclass(frozen=True, eq=False)
class SceneStream:
    """What all streams share: N samples with strictly rising times.

    Attributes:
        name: The channel's name.
        time_ns: (N,) the samples' times on the rig's clock.
        receive_ns: (N,) when they arrived.
        frames: (N,) each sample's number in its channel, from 0.
    """

    name: str
    time_ns: Times
    receive_ns: Times
    frames: Times

    def __len__(self) -> int:
        return len(self.time_ns)

    @cached_property
    def period_ns(self) -> int:
        """The median time between samples; 0 if there are fewer than two."""
        return int(np.median(np.diff(self.time_ns))) if len(self) > 1 else 0

    def nearest(self, time_ns: Times, within_ns: int = _MAX_INTERPOLATED_NS // 2) -> Times:
        """Find the sample that is nearest to each of some times.

        Args:
            time_ns: (M,) times on the rig's clock.
            within_ns: How far away the sample may be. It is never more than half a period away.

        Returns:
            (M,) rows of this stream, with -1 where no sample is near enough.
        """
        if not len(self):
            return np.full(len(time_ns), -1)
        after = np.minimum(np.searchsorted(self.time_ns, time_ns), len(self) - 1)
        before = np.maximum(after - 1, 0)
        to_before_ns = np.abs(self.time_ns[before] - time_ns)
        to_after_ns = np.abs(self.time_ns[after] - time_ns)
        rows = np.where(to_before_ns <= to_after_ns, before, after)
        limit_ns = min(self.period_ns // 2, within_ns) + _STAMP_ROUNDING_NS
        return np.where(np.minimum(to_before_ns, to_after_ns) <= limit_ns, rows, -1)

    def _resample(self, values: Floats, columns: Sequence[str], time_ns: Times) -> Floats:
        """Interpolate (N, K) values at (M,) other times; NaN in gaps and beyond the ends.

        The names in ``columns`` tell ``blend`` which values are not linear, such as a quaternion.
        """
        result = np.full((len(time_ns), values.shape[1]), np.nan)
        next_rows = np.searchsorted(self.time_ns, time_ns)
        inside = np.flatnonzero((next_rows > 0) & (next_rows < len(self)))
        after = next_rows[inside]
        before = after - 1
        interval_ns = self.time_ns[after] - self.time_ns[before]
        weights = (time_ns[inside] - self.time_ns[before]) / interval_ns
        result[inside] = blend(columns, values[before], values[after], weights)

        is_gap = interval_ns > min(GAP_FACTOR * self.period_ns, _MAX_INTERPOLATED_NS)
        result[inside[is_gap]] = np.nan

        # At a sample's own time its value holds, even beside a gap or an unknown neighbour.
        own_rows = self.nearest(time_ns, within_ns=0)
        is_on_sample = own_rows >= 0
        result[is_on_sample] = values[own_rows[is_on_sample]]
        return result


@dataclass(frozen=True, eq=False)
class HandStream(SceneStream):
    """A ``hand`` or a ``hand_2d`` channel.

    Attributes:
        side: ``left``, ``right``, or empty if neither the rig nor the messages say.
        frame_id: The coordinate frame of the points; empty if the messages name none.
        points: (N, 21, 3) keypoints in metres, or (N, 21, 2) in pixels; NaN where unknown.
        confidence: (N, 21) from 0 to 1; NaN where the source gives none.
        occluded: (N, 21) whether the source says that the keypoint is hidden.
        angles: For each of a glove's joints, its (N,) angles in radians.
    """

    side: str
    frame_id: str
    points: Floats
    confidence: Floats
    occluded: Mask
    angles: dict[str, Floats]

    @property
    def seen(self) -> Floats:
        """``points``, with NaN for those that the source itself calls occluded or doubtful."""
        is_unseen = self.occluded | (self.confidence < _MIN_CONFIDENCE)
        return np.where(is_unseen[..., None], np.nan, self.points)

    @property
    def is_wrist_relative(self) -> bool:
        """Whether the wrist is always at the origin, so that the hand's place is unknown."""
        wrist = self.points[:, 0]
        return bool(np.isfinite(wrist).any() and not np.nan_to_num(wrist).any())

    def at(self, time_ns: Times, seen: bool = False) -> Floats:
        """Interpolate the keypoints at other times.

        Args:
            time_ns: (M,) times on the rig's clock.
            seen: Whether to leave out the keypoints that are occluded or doubtful.

        Returns:
            (M, 21, 3) or (M, 21, 2) keypoints; NaN in gaps and beyond the ends.
        """
        points = self.seen if seen else self.points
        flat = self._resample(points.reshape(len(self), -1), (), time_ns)
        return flat.reshape(len(time_ns), *points.shape[1:])


@dataclass(frozen=True, eq=False)
class PoseStream(SceneStream):
    """An ``object_pose`` channel.

    Attributes:
        object: The name of the object that it follows.
        frame_id: The coordinate frame of the poses; empty if the messages name none.
        poses: (N, 7) x, y and z in metres, and a unit quaternion x, y, z, w; NaN where unknown.
    """

    object: str
    frame_id: str
    poses: Floats

    def at(self, time_ns: Times) -> Floats:
        """Return the (M, 7) poses at (M,) other times; NaN in gaps and beyond the ends."""
        return self._resample(self.poses, POSE_COLUMNS, time_ns)


@dataclass(frozen=True, eq=False)
class MapStream(SceneStream):
    """The samples of a ``contact_map`` channel that hold a map. Unknown maps are left out.

    Attributes:
        object: The name of the object whose mesh the maps are of.
        side: The side of the hand that touches it; empty if that is not said.
        touched: For each sample, the sorted vertices whose value is at least one half.
        sizes: (N,) how many vertices each map has.
    """

    object: str
    side: str
    touched: list[Vertices]
    sizes: Times

    @cached_property
    def counts(self) -> Times:
        """(N,) how many vertices are touched in each map."""
        return np.array([len(vertices) for vertices in self.touched], np.int64)


def hand_stream(name: str, samples: Samples, axes: str, side: str, frame_id: str) -> HandStream:
    """Build the stream of a hand channel.

    Args:
        name: The channel's name.
        samples: Its samples, in any order. Of several with the same time, the first is kept.
        axes: ``xyz`` for a hand in metres, or ``uv`` for one in pixels.
        side: ``left``, ``right`` or empty.
        frame_id: The coordinate frame of the keypoints.
    """
    rows = _rows_in_time_order(samples.time_ns)
    samples = samples[rows]
    points = np.stack([_keypoint_field(samples, axis) for axis in axes], axis=-1)
    points[~_is_plausible(points)] = np.nan
    return HandStream(
        name=name,
        time_ns=samples.time_ns,
        receive_ns=samples.receive_ns,
        frames=rows,
        side=side,
        frame_id=frame_id,
        points=points,
        confidence=_keypoint_field(samples, "confidence"),
        occluded=_keypoint_field(samples, "occluded") > 0,
        angles=dict(zip(samples.names("angle"), samples.field("angle").T, strict=True)),
    )


def pose_stream(name: str, samples: Samples, object_id: str, frame_id: str) -> PoseStream:
    """Build the stream of an ``object_pose`` channel. A pose with a zero quaternion is unknown.

    Args:
        name: The channel's name.
        samples: Its samples, in any order. Of several with the same time, the first is kept.
        object_id: The name of the object.
        frame_id: The coordinate frame of the poses.
    """
    rows = _rows_in_time_order(samples.time_ns)
    samples = samples[rows]
    poses = np.hstack([samples.field("position"), samples.field("orientation")])
    if not poses.shape[1]:
        poses = np.full((len(samples), len(POSE_COLUMNS)), np.nan)
    poses[~_is_plausible(poses)] = np.nan
    poses[:, 3:] = unit_vectors(poses[:, 3:])
    poses[np.isnan(poses).any(axis=1)] = np.nan
    return PoseStream(name, samples.time_ns, samples.receive_ns, rows, object_id, frame_id, poses)


def map_stream(name: str, blocks: Iterable[Samples], object_id: str, side: str) -> MapStream:
    """Build the stream of a ``contact_map`` channel.

    Only the touched vertices of each block are kept, so that a long session fits in memory.

    Args:
        name: The channel's name.
        blocks: Its samples. Of several maps with the same time, the first is kept.
        object_id: The name of the object.
        side: ``left``, ``right`` or empty.
    """
    touched: list[Vertices] = []
    tables = [np.empty((0, 3), np.int64)]
    for block in blocks:
        touched += [np.flatnonzero(row >= _TOUCHED_LEVEL).astype(np.int32) for row in block.values]
        # A map ends at its last finite value, since a shorter one is padded with NaN.
        column_numbers = np.arange(1, len(block.columns) + 1)
        block_sizes = np.where(np.isfinite(block.values), column_numbers, 0).max(axis=1, initial=0)
        tables.append(np.column_stack([block.time_ns, block.receive_ns, block_sizes]))
    time_ns, receive_ns, sizes = np.vstack(tables).T

    known_rows = np.flatnonzero(sizes)
    rows = known_rows[_rows_in_time_order(time_ns[known_rows])]
    return MapStream(
        name=name,
        time_ns=time_ns[rows],
        receive_ns=receive_ns[rows],
        frames=rows,
        object=object_id,
        side=side,
        touched=[touched[row] for row in rows],
        sizes=sizes[rows],
    )


def _rows_in_time_order(time_ns: Times) -> Times:
    """Return the first row of each distinct time, in order of time."""
    _, rows = np.unique(time_ns, return_index=True)
    return rows.astype(np.int64)


def _is_plausible(vectors: Floats) -> Mask:
    """Return which of (..., K) vectors hold only finite numbers that are not absurdly large."""
    return np.asarray((np.abs(vectors) < _MAX_COORDINATE).all(axis=-1))


def _keypoint_field(samples: Samples, field: str) -> Floats:
    """Return the (N, 21) columns of a field such as ``x``; NaN if the channel lacks them."""
    values = samples.field(field)
    return values if values.shape[1] else np.full((len(samples), KEYPOINT_COUNT), np.nan)
