"""From the columns of a channel's samples to a stream."""

from collections.abc import Iterable

import numpy as np

from contact_rig.messages.hands import KEYPOINT_COUNT
from contact_rig.samples import Floats, Samples, Times
from contact_rig_data.hands.skeleton import length
from contact_rig_data.hands.streams import HandStream, MapStream, PoseStream, Vertices

_TOUCHED = 0.5
# No place on a rig is this far away, in metres or pixels; squares of more could overflow.
_FAR = 1e12


def hand_stream(name: str, samples: Samples, axes: str, side: str, frame_id: str) -> HandStream:
    """``axes`` is ``xyz`` or ``uv``."""
    samples, base = _ordered(name, samples)
    points = np.stack([_per_point(samples, axis) for axis in axes], axis=-1)
    points[~(np.abs(points) < _FAR).all(axis=-1)] = np.nan
    flags = _per_point(samples, "confidence"), _per_point(samples, "occluded") > 0
    angles = dict(zip(samples.names("angle"), samples.field("angle").T, strict=True))
    return HandStream(*base, side, frame_id, points, *flags, angles)


def pose_stream(name: str, samples: Samples, object_id: str, frame_id: str) -> PoseStream:
    """A pose with no valid quaternion is unknown."""
    samples, base = _ordered(name, samples)
    poses = np.hstack([samples.field("position"), samples.field("orientation")])
    poses = poses if poses.shape[1] else np.full((len(samples), 7), np.nan)
    poses[~(np.abs(poses) < _FAR).all(axis=1)] = np.nan
    size = length(poses[:, 3:])[:, None]
    poses[:, 3:] /= np.where(size > 0, size, np.nan)
    poses[np.isnan(poses).any(axis=1)] = np.nan
    return PoseStream(*base, object_id, frame_id, poses)


def map_stream(name: str, blocks: Iterable[Samples], object_id: str, side: str) -> MapStream:
    """Only the touched vertices are kept, so that a long session fits in memory."""
    touched: list[Vertices] = []
    rows = [np.empty((0, 3), np.int64)]
    for block in blocks:
        touched += [np.flatnonzero(row >= _TOUCHED).astype(np.int32) for row in block.values]
        ends = (np.isfinite(block.values) * np.arange(1, len(block.columns) + 1)).max(1, initial=0)
        rows.append(np.column_stack([block.time_ns, block.receive_ns, ends]))
    time_ns, receive_ns, sizes = np.vstack(rows).T
    known = np.flatnonzero(sizes)
    kept = known[np.unique(time_ns[known], return_index=True)[1]]
    base = name, time_ns[kept], receive_ns[kept], kept
    return MapStream(*base, object_id, side, [touched[row] for row in kept], sizes[kept])


def _ordered(name: str, samples: Samples) -> tuple[Samples, tuple[str, Times, Times, Times]]:
    rows = np.unique(samples.time_ns, return_index=True)[1].astype(np.int64)
    samples = samples[rows]
    return samples, (name, samples.time_ns, samples.receive_ns, rows)


def _per_point(samples: Samples, field: str) -> Floats:
    values = samples.field(field)
    return values if values.shape[1] else np.full((len(samples), KEYPOINT_COUNT), np.nan)
