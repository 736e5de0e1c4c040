"""Decode the pose of one frame in another, through any chain of links on /tf and /tf_static.

``frame_tree.py`` finds the chain, and chooses its pacing link. There is a pose at each stamp of
that link. As in tf2, every other moving link is interpolated to that stamp, and is never
extrapolated. So a pose has to wait until each of them has a transform at or after its stamp, and
it counts as received when the last of those is. While a link is silent there is no pose.

A pose here is seven numbers: x, y and z in metres, and a quaternion's x, y, z and w.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from contact_rig import quaternions
from contact_rig.messages.columns import POSE_COLUMNS
from contact_rig.messages.frame_tree import FrameTree, TfChain
from contact_rig.messages.row_decoder import DecoderContext, RowDecoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.transforms import LinkTransforms, TfLink, TransformReader
from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Floats, Mask, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND

# A link is not interpolated across a hole of more than this many of its usual intervals, because
# its motion there is unknown. Chosen by judgement.
_MAX_HOLE_INTERVALS = 3
# A hole up to this long is always bridged, because a busy machine's jitter can cause one. Chosen by
# judgement.
_HARMLESS_HOLE_NS = 100 * MILLISECOND
# The transforms of one pose must all be received within this time of each other, plus what the
# links' rates and delays explain. It bounds what has to be kept, and was chosen by judgement.
_BASE_WAIT_NS = SECOND
# They are never awaited for longer than this, which is how long tf2 keeps transforms.
_MAX_WAIT_NS = 10 * SECOND
# A stamp that goes back by more than this is a jump of the clock, and not a message out of order.
# Chosen by judgement.
_MAX_DISORDER_NS = SECOND

# The pose of a frame in itself.
_IDENTITY_POSE = np.array([[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]])


class TfPoseDecoder(RowDecoder):
    """Decodes a channel that has ``frame`` and ``parent``, as the top of this file describes.

    A transform with no stamp takes its receive time. A damaged message gives no row.
    """

    def __init__(self, channel: Channel, schema: Schema, context: DecoderContext) -> None:
        self._schema = schema
        self._clock = context.clock
        self._tree = context.frames or FrameTree(channel)
        self._reader = TransformReader(schema)
        # For the pacing link, the transforms that still wait for their pose. For the other moving
        # links, the recent transforms. The stamps of each rise strictly.
        self._buffers: dict[TfLink, Samples] = {}
        # Each link's latest stamp, which shows a jump of the clock in the next block.
        self._last_stamp_ns: dict[TfLink, int] = {}
        # Each link's greatest stamp since the last jump, which shows a transform out of order.
        self._greatest_stamp_ns: dict[TfLink, int] = {}

    @property
    def memory_ns(self) -> int:
        """Earlier messages matter only if some link is interpolated."""
        chain = self._tree.chain()
        if not chain.interpolated_links:
            return 0
        return _longest_wait_ns(chain) + _MAX_DISORDER_NS

    def preview(self, messages: Sequence[bytes], receive_ns: Times) -> None:
        """Show the messages to the tree of frames, until it has found the chain."""
        if not self._tree.is_complete:
            self._tree.add_moving(self._schema, messages, self._clock.to_rig(receive_ns))

    def decode(self, messages: Sequence[bytes], receive_ns: Times, until_ns: int) -> Samples:
        """Return the poses that these messages complete.

        Raises:
            NotKnownYet: The chain has not been found yet.
        """
        if not len(messages):
            return EMPTY
        chain = self._tree.chain()
        transforms = self._reader.read(messages, {chain.pacing_link, *chain.interpolated_links})
        self.malformed = self._reader.malformed
        arrived = {link: self._as_samples(own, receive_ns) for link, own in transforms.items()}
        if not chain.interpolated_links:
            paced = arrived.get(chain.pacing_link, EMPTY)
            return self._compose_chain(chain, paced, {}, paced.receive_ns)

        # Transforms from either side of a jump of the clock must never meet in one pose.
        jumps = self._find_clock_jumps(transforms, arrived)
        blocks: list[Samples] = []
        for start, end in pairwise([0, *jumps, len(messages)]):
            if blocks:  # Every part but the first begins with a jump.
                self._buffers.clear()
                self._greatest_stamp_ns.clear()
            for link, samples in arrived.items():
                first, last = np.searchsorted(transforms[link].message_indices, [start, end])
                self._add_to_buffer(link, samples[first:last])
            blocks.append(self._take_complete_poses(chain))

        oldest_useful_ns = receive_ns[-1] - _longest_wait_ns(chain)
        for link, samples in self._buffers.items():
            self._buffers[link] = samples[samples.receive_ns >= oldest_useful_ns]
        return concatenate(blocks)

    def _as_samples(self, transforms: LinkTransforms, block_receive_ns: Times) -> Samples:
        """Give one link's transforms their receive times, unit quaternions and missing stamps."""
        receive_ns = block_receive_ns[transforms.message_indices]
        stamps_ns = transforms.stamps_ns
        if not stamps_ns.all():
            stamps_ns = np.where(stamps_ns != 0, stamps_ns, self._clock.to_rig(receive_ns))
        poses = _normalise(transforms.poses)
        return Samples(stamps_ns, stamps_ns, receive_ns, poses, POSE_COLUMNS)

    def _find_clock_jumps(
        self, transforms: dict[TfLink, LinkTransforms], arrived: dict[TfLink, Samples]
    ) -> list[int]:
        """Return the indices of the messages at which some link's clock went back, in order."""
        jumps: set[int] = set()
        for link, samples in arrived.items():
            previous_ns = self._last_stamp_ns.get(link, samples.stamp_ns[0])
            went_back = np.diff(samples.stamp_ns, prepend=previous_ns) < -_MAX_DISORDER_NS
            jumps.update(transforms[link].message_indices[went_back].tolist())
            self._last_stamp_ns[link] = int(samples.stamp_ns[-1])
        return sorted(jumps)

    def _add_to_buffer(self, link: TfLink, samples: Samples) -> None:
        """Buffer a link's new transforms. Drop each that is stamped no later than one before it."""
        if not len(samples):
            return
        previous_ns = self._greatest_stamp_ns.get(link, samples.stamp_ns[0] - 1)
        greatest_so_far_ns = np.maximum.accumulate(np.append(previous_ns, samples.stamp_ns))
        self._greatest_stamp_ns[link] = int(greatest_so_far_ns[-1])
        rising = samples[samples.stamp_ns > greatest_so_far_ns[:-1]]
        self._buffers[link] = concatenate([self._buffers.get(link, EMPTY), rising])

    def _take_complete_poses(self, chain: TfChain) -> Samples:
        """Return the poses at the waiting stamps that every interpolated link has now reached."""
        moving_links = (chain.pacing_link, *chain.interpolated_links)
        if not all(len(self._buffers.get(link, EMPTY)) for link in moving_links):
            return EMPTY
        waiting = self._buffers[chain.pacing_link]
        reached_ns = min(self._buffers[link].stamp_ns[-1] for link in chain.interpolated_links)
        count = np.searchsorted(waiting.stamp_ns, reached_ns, side="right")
        paced = waiting[:count]
        self._buffers[chain.pacing_link] = waiting[count:]

        # For each pose, when the first and the last of the transforms that it needs were received.
        first_receive_ns = paced.receive_ns
        last_receive_ns = paced.receive_ns
        is_usable: Mask = np.ones(len(paced), bool)
        interpolated = {}
        for link, interval_ns in chain.interpolated_links.items():
            before, after = _neighbours(self._buffers[link], paced.stamp_ns)
            hole_ns = after.stamp_ns - before.stamp_ns
            is_usable &= before.stamp_ns <= paced.stamp_ns
            is_usable &= hole_ns <= max(_HARMLESS_HOLE_NS, _MAX_HOLE_INTERVALS * interval_ns)
            first_receive_ns = np.minimum(first_receive_ns, before.receive_ns)
            last_receive_ns = np.maximum(last_receive_ns, after.receive_ns)
            interpolated[link] = _interpolate(before, after, paced.stamp_ns)
        # With smaller blocks the buffers would have dropped these, and block size must not matter.
        is_usable &= last_receive_ns - first_receive_ns <= _longest_wait_ns(chain)
        usable = {link: poses[is_usable] for link, poses in interpolated.items()}
        return self._compose_chain(chain, paced[is_usable], usable, last_receive_ns[is_usable])

    def _compose_chain(
        self, chain: TfChain, paced: Samples, interpolated: dict[TfLink, Floats], receive_ns: Times
    ) -> Samples:
        """Compose the links into the pose of the frame in the parent.

        Args:
            chain: The links.
            paced: N transforms of the pacing link.
            interpolated: The (N, 7) poses of each other moving link at those stamps.
            receive_ns: (N,) when each pose counts as received.
        """
        if not len(paced):
            return EMPTY
        moving = {chain.pacing_link: paced.values, **interpolated}
        arrivals_ns = self._clock.to_rig(paced.receive_ns)
        poses = self._poses_in_ancestor(chain.from_frame, moving, arrivals_ns)
        if chain.from_parent:
            parent_poses = self._poses_in_ancestor(chain.from_parent, moving, arrivals_ns)
            poses = _compose(_invert(parent_poses), poses)
        return Samples(paced.stamp_ns, paced.stamp_ns, receive_ns, poses, POSE_COLUMNS)

    def _poses_in_ancestor(
        self, links: tuple[TfLink, ...], moving: dict[TfLink, Floats], arrivals_ns: Times
    ) -> Floats:
        """Compose links that lead up the tree. Static ones are as they were at ``arrivals_ns``."""
        poses = None
        for link in links:
            if link in moving:
                link_poses = moving[link]
            else:
                link_poses = _normalise(self._tree.static_poses(link, arrivals_ns))
            poses = link_poses if poses is None else _compose(link_poses, poses)
        return _IDENTITY_POSE if poses is None else poses


def _longest_wait_ns(chain: TfChain) -> int:
    """Return how far apart the transforms that make one pose may be received."""
    slowest_interval_ns = max(chain.interpolated_links.values())
    explained_ns = _MAX_HOLE_INTERVALS * slowest_interval_ns + 2 * chain.delay_spread_ns
    return min(_BASE_WAIT_NS + explained_ns, _MAX_WAIT_NS)


def _neighbours(samples: Samples, times_ns: Times) -> tuple[Samples, Samples]:
    """Return the sample before each time, and the one after. No time may be past the last sample.

    Both are the same sample where one is at that very time, or where none is before it.
    """
    after = np.searchsorted(samples.stamp_ns, times_ns)
    is_at_sample = samples.stamp_ns[after] == times_ns
    before = np.where(is_at_sample, after, np.maximum(after - 1, 0))
    return samples[before], samples[after]


def _interpolate(before: Samples, after: Samples, times_ns: Times) -> Floats:
    """Return (N, 7) poses between two each: positions along a line, and rotations by slerp."""
    intervals_ns = after.stamp_ns - before.stamp_ns
    if not intervals_ns.any():
        return before.values
    fraction = ((times_ns - before.stamp_ns) / np.maximum(intervals_ns, 1))[:, None]
    position = before.values[:, :3] + fraction * (after.values[:, :3] - before.values[:, :3])
    rotation = quaternions.slerp(before.values[:, 3:], after.values[:, 3:], fraction.clip(0, 1))
    return np.where(intervals_ns[:, None] == 0, before.values, np.hstack([position, rotation]))


def _normalise(poses: Floats) -> Floats:
    """Give (N, 7) poses unit quaternions. One that is not finite, or has no rotation, is NaN."""
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        lengths = np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        normalised = np.hstack([poses[:, :3], poses[:, 3:] / lengths])
    normalised[~np.isfinite(normalised).all(axis=1)] = np.nan
    return normalised


def _compose(b_in_a: Floats, c_in_b: Floats) -> Floats:
    """Return the (N, 7) poses of frame C in frame A."""
    position = b_in_a[:, :3] + quaternions.rotate(b_in_a[:, 3:], c_in_b[:, :3])
    rotation = quaternions.multiply(b_in_a[:, 3:], c_in_b[:, 3:])
    return np.hstack([position, rotation])


def _invert(b_in_a: Floats) -> Floats:
    """Return the (N, 7) poses of frame A in frame B."""
    rotation = b_in_a[:, 3:] * (-1, -1, -1, 1)
    position = -quaternions.rotate(rotation, b_in_a[:, :3])
    return np.hstack([position, rotation])
