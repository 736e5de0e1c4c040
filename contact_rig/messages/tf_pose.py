"""The pose of one frame in another, through any chain of links on /tf and /tf_static."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from contact_rig import quaternions
from contact_rig.messages.columns import POSE_COLUMNS
from contact_rig.messages.frame_tree import Chain, FrameTree
from contact_rig.messages.row_decoder import Context, RowDecoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.transforms import Link, LinkSamples, TransformReader
from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Floats, Mask, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND

# A link is not interpolated across a hole of more than this many of its usual intervals,
_MAX_INTERVALS = 3
# unless the hole is shorter than this, which a busy machine's jitter can cause.
_LEAST_HOLE_NS = 100 * MILLISECOND
# The transforms of one pose arrive within this time, plus what the links' rates and delays explain,
_PATIENCE_NS = SECOND
# and never further apart than this, which is how long tf2 keeps them.
_MAX_PATIENCE_NS = 10 * SECOND
# A stamp that goes back by more than this is a jump of the clock, which clears what is kept.
_JUMP_NS = SECOND
_IDENTITY = np.array([[0.0, 0, 0, 0, 0, 0, 1]])


class TfPoseDecoder(RowDecoder):
    """Gives a pose at each stamp of the chain's fastest moving link, the pacer.

    As in tf2, every other moving link is interpolated to that stamp, and never extrapolated. So a
    pose is received when the last link has passed its time, and there is none while a link is
    silent. A transform with no stamp takes its receive time.
    """

    def __init__(self, channel: Channel, schema: Schema, context: Context) -> None:
        self._schema = schema
        self._clock = context.clock
        self._tree = context.frames or FrameTree(channel)
        self._reader = TransformReader(schema)
        # For the pacer, the transforms that wait for their pose. For the others, the recent ones.
        self._kept: dict[Link, Samples] = {}
        self._last_stamp_ns: dict[Link, int] = {}
        self._greatest_stamp_ns: dict[Link, int] = {}

    @property
    def memory_ns(self) -> int:
        chain = self._tree.chain()
        return _patience_ns(chain) + _JUMP_NS if chain.others else 0

    def preview(self, messages: Sequence[bytes], received: Times) -> None:
        if not self._tree.is_complete:
            self._tree.add_moving(self._schema, messages, self._clock.to_rig(received))

    def decode(self, messages: Sequence[bytes], received: Times, until_ns: int) -> Samples:
        if not len(messages):
            return EMPTY
        chain = self._tree.chain()
        links = self._reader.read(messages, {chain.pacer, *chain.others})
        self.malformed = self._reader.malformed
        arrived = {link: self._as_samples(samples, received) for link, samples in links.items()}
        if not chain.others:
            paced = arrived.get(chain.pacer, EMPTY)
            return self._poses(chain, paced, {}, paced.receive_ns)
        blocks: list[Samples] = []
        for start, end in pairwise([0, *self._jumps(links, arrived), len(messages)]):
            if blocks:
                self._kept.clear()
                self._greatest_stamp_ns.clear()
            for link, samples in arrived.items():
                first, last = np.searchsorted(links[link].message, [start, end])
                self._keep(link, samples[first:last])
            blocks.append(self._completed(chain))
        for link, samples in self._kept.items():
            self._kept[link] = samples[samples.receive_ns >= received[-1] - _patience_ns(chain)]
        return concatenate(blocks)

    def _as_samples(self, link: LinkSamples, received: Times) -> Samples:
        receive_ns = received[link.message]
        stamps = link.stamp_ns
        if not stamps.all():
            stamps = np.where(stamps != 0, stamps, self._clock.to_rig(receive_ns))
        return Samples(stamps, stamps, receive_ns, _normalised(link.pose), POSE_COLUMNS)

    def _jumps(self, links: dict[Link, LinkSamples], arrived: dict[Link, Samples]) -> list[int]:
        """The indices of the messages at which a link's clock went back."""
        jumps: set[int] = set()
        for link, samples in arrived.items():
            before_ns = self._last_stamp_ns.get(link, samples.stamp_ns[0])
            went_back = np.diff(samples.stamp_ns, prepend=before_ns) < -_JUMP_NS
            jumps.update(links[link].message[went_back].tolist())
            self._last_stamp_ns[link] = int(samples.stamp_ns[-1])
        return sorted(jumps)

    def _keep(self, link: Link, samples: Samples) -> None:
        """Keep a link's new transforms, less those that are no later than one before them."""
        if len(samples):
            before_ns = self._greatest_stamp_ns.get(link, samples.stamp_ns[0] - 1)
            greatest = np.maximum.accumulate(np.append(before_ns, samples.stamp_ns))
            self._greatest_stamp_ns[link] = int(greatest[-1])
            rising = samples[samples.stamp_ns > greatest[:-1]]
            self._kept[link] = concatenate([self._kept.get(link, EMPTY), rising])

    def _completed(self, chain: Chain) -> Samples:
        """The poses at those of the pacer's stamps that every other link has passed."""
        if not all(len(self._kept.get(link, EMPTY)) for link in (chain.pacer, *chain.others)):
            return EMPTY
        waiting = self._kept[chain.pacer]
        passed_ns = min(self._kept[link].stamp_ns[-1] for link in chain.others)
        count = np.searchsorted(waiting.stamp_ns, passed_ns, side="right")
        paced = waiting[:count]
        self._kept[chain.pacer] = waiting[count:]
        first_receipt = paced.receive_ns
        last_receipt = paced.receive_ns
        usable: Mask = np.ones(len(paced), bool)
        poses = {}
        for link, interval_ns in chain.others.items():
            before, after = _neighbours(self._kept[link], paced.stamp_ns)
            hole_ns = after.stamp_ns - before.stamp_ns
            usable &= before.stamp_ns <= paced.stamp_ns
            usable &= hole_ns <= max(_LEAST_HOLE_NS, _MAX_INTERVALS * interval_ns)
            first_receipt = np.minimum(first_receipt, before.receive_ns)
            last_receipt = np.maximum(last_receipt, after.receive_ns)
            poses[link] = _interpolated(before, after, paced.stamp_ns)
        usable &= last_receipt - first_receipt <= _patience_ns(chain)
        poses = {link: pose[usable] for link, pose in poses.items()}
        return self._poses(chain, paced[usable], poses, last_receipt[usable])

    def _poses(
        self, chain: Chain, paced: Samples, others: dict[Link, Floats], received: Times
    ) -> Samples:
        """Compose the chain, given the pacer's transforms and the other moving links at those."""
        if not len(paced):
            return EMPTY
        moving = {chain.pacer: paced.values, **others}
        receipts = self._clock.to_rig(paced.receive_ns)

        def in_ancestor(links: tuple[Link, ...]) -> Floats:
            pose = None
            for link in links:
                if link in moving:
                    own = moving[link]
                else:
                    own = _normalised(self._tree.static_poses(link, receipts))
                pose = own if pose is None else _composed(own, pose)
            return _IDENTITY if pose is None else pose

        pose = in_ancestor(chain.from_frame)
        if chain.from_parent:
            pose = _composed(_inverted(in_ancestor(chain.from_parent)), pose)
        return Samples(paced.stamp_ns, paced.stamp_ns, received, pose, POSE_COLUMNS)


def _patience_ns(chain: Chain) -> int:
    explained_ns = _MAX_INTERVALS * max(chain.others.values()) + 2 * chain.spread_ns
    return min(_PATIENCE_NS + explained_ns, _MAX_PATIENCE_NS)


def _neighbours(samples: Samples, times: Times) -> tuple[Samples, Samples]:
    """The samples before and after each time. Both are the same where one is at that very time."""
    after = np.searchsorted(samples.stamp_ns, times)
    before = np.where(samples.stamp_ns[after] == times, after, np.maximum(after - 1, 0))
    return samples[before], samples[after]


def _interpolated(before: Samples, after: Samples, times: Times) -> Floats:
    lengths_ns = after.stamp_ns - before.stamp_ns
    if not lengths_ns.any():
        return before.values
    share = ((times - before.stamp_ns) / np.maximum(lengths_ns, 1))[:, None]
    position = before.values[:, :3] + share * (after.values[:, :3] - before.values[:, :3])
    turned = quaternions.slerp(before.values[:, 3:], after.values[:, 3:], share.clip(0, 1))
    return np.where(lengths_ns[:, None] == 0, before.values, np.hstack([position, turned]))


def _normalised(pose: Floats) -> Floats:
    """Poses with unit quaternions. One that is not finite, or has no rotation, is all NaN."""
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        lengths = np.linalg.norm(pose[:, 3:], axis=1, keepdims=True)
        unit = np.hstack([pose[:, :3], pose[:, 3:] / lengths])
    unit[~np.isfinite(unit).all(axis=1)] = np.nan
    return unit


def _composed(outer: Floats, inner: Floats) -> Floats:
    """The pose of C in A, from that of B in A and that of C in B."""
    position = outer[:, :3] + quaternions.rotate(outer[:, 3:], inner[:, :3])
    return np.hstack([position, quaternions.multiply(outer[:, 3:], inner[:, 3:])])


def _inverted(pose: Floats) -> Floats:
    rotation = pose[:, 3:] * (-1, -1, -1, 1)
    return np.hstack([-quaternions.rotate(rotation, pose[:, :3]), rotation])
