"""A bag's channels as blocks with their raw stamps. Every offline reader decodes through this.

Some rows depend on more than their own message: on another channel's joint names, on static
transforms, on a trajectory that was sent earlier, or on time passing. This supplies all that, so
that a span of the bag gives the rows that it has in a whole read.
"""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder, named_error
from contact_rig.messages.field_path import type_at
from contact_rig.messages.frame_tree import FrameTree
from contact_rig.messages.measured_joints import (
    MAX_POSITION_AGE_NS,
    MeasuredPositions,
    OwnerJoints,
    OwnerJointsLearner,
    driven_channels,
)
from contact_rig.messages.message import PackedMessages
from contact_rig.messages.row_decoder import DecoderContext
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig, message_types
from contact_rig.rig.pairing import names_a_finger
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.batch import Span, Stretch, within
from contact_rig_data.bags.files import earlier_splits

# Where time passing makes rows, a block covers this much at most, which bounds its memory,
_BLOCK_NS = 30 * SECOND
# unless the bag is so long that there would be more blocks than this.
_MAX_BLOCKS = 10_000
# A search for a joint that may never have been commanded gives up after this many messages.
MAX_MESSAGES_SEARCHED = 20_000
# The commands whose messages name their joints, and so may each carry only some.
_NAMED_TYPES = (message_types.JOINT_STATE, message_types.JOINT_JOG, message_types.JOINT_TRAJECTORY)
_NO_MESSAGES = np.empty(0, np.int64), PackedMessages.of([])


def growing_spans(end_ns: int, length_ns: int, start_ns: int) -> Iterator[Span]:
    """Ever longer spans that end at ``end_ns``. The last reaches back to ``start_ns``."""
    while end_ns - length_ns > start_ns:
        yield end_ns - length_ns, end_ns
        length_ns *= 4
    yield start_ns, end_ns


class BagDecoder:
    """Spans are in the bag's receive times. What channels need of other topics is read once.

    Attributes:
        bag_span: The bag's first and last receive time; zeros if it is empty.
    """

    def __init__(self, reader: Reader, rig: Rig, clock: ReceiveClock) -> None:
        self._reader = reader
        self._rig = rig
        self._clock = clock
        self._owners: dict[str, OwnerJoints] = {}
        self._trees: dict[str, FrameTree] = {}
        self._lock = threading.RLock()
        self.bag_span = reader.span or (0, 0)

    def blocks(
        self,
        names: Collection[str],
        span: Span | None = None,
        malformed: Counter[str] | None = None,
        on_error: Callable[[str, ChannelError], None] | None = None,
    ) -> Iterator[tuple[str, Samples]]:
        """Blocks of the named channels, interleaved by receive time. ``time_ns`` is the stamp.

        Args:
            names: The channels. One whose topic the bag lacks gives nothing.
            span: The first and the last receive time that are wanted, or None for all.
            malformed: Is given each channel's count of damaged messages.
            on_error: Is told of a channel that cannot be decoded, which is then left out.
                Without it, the error is raised.
        """
        counts = Counter[str]() if malformed is None else malformed
        decoders: dict[str, Decoder] = {}
        for name in names:
            del counts[name]
            info = self._reader.topics.get(self._rig.channels[name].topic)
            try:
                if info and info.count:
                    decoders[name] = self._decoder_at(name, span[0] if span else 0)
            except ChannelError as error:
                if on_error is None:
                    raise
                on_error(name, error)
        topics = {self._rig.channels[name].topic for name in decoders}
        follows_clock = any(decoder.follows_clock for decoder in decoders.values())
        for stretch, until_ns in self._stretches(topics, span, follows_clock):
            for name, decoder in list(decoders.items()):
                times, bodies = stretch.get(self._rig.channels[name].topic, _NO_MESSAGES)
                if not len(times) and not decoder.follows_clock:
                    continue
                damaged_before = decoder.malformed
                try:
                    samples = decoder.decode(bodies, times, until_ns)
                except ChannelError as error:
                    if on_error is None:
                        raise
                    on_error(name, error)
                    del decoders[name]
                    continue
                counts[name] += decoder.malformed - damaged_before
                if len(samples):
                    yield name, samples

    def expected_joints(self, name: str) -> set[str] | None:
        """The joints that a search for a command must meet before it may stop. None if unknown.

        They are its ``joints`` or its owner's, and none if every message has all its joints.
        """
        channel = self._rig.channels[name]
        if self._type_of(name) not in _NAMED_TYPES:
            return set()
        if channel.joints:
            return set(channel.joints)
        owner = self._owner_joints(name)
        if not (owner and owner.joints):
            return None
        joints = set(owner.joints) - owner.claimed
        if self._type_of(name) == message_types.JOINT_JOG and not owner.is_gripper:
            return {joint for joint in joints if not names_a_finger(joint)}
        return joints

    def _type_of(self, name: str) -> str | None:
        channel = self._rig.channels[name]
        return type_at(self._reader.topics[channel.topic].schema, channel.field)

    def _stretches(
        self, topics: Collection[str], span: Span | None, follows_clock: bool
    ) -> Iterator[tuple[Stretch, int]]:
        """Stretches, each with a receive time before which no later one has a message.

        With ``follows_clock`` they are short, and go on to the end of the span or of the bag.
        """
        stretches = self._reader.stretches(topics, span)
        if not follows_clock:
            yield from ((stretch, 0) for stretch in stretches)
            return
        first_ns, last_ns = self.bag_span
        step_ns = max(_BLOCK_NS, (last_ns - first_ns) // _MAX_BLOCKS)
        done_ns = max(first_ns, span[0]) if span else first_ns
        for stretch in stretches:
            end_ns = max(int(times[-1]) for times, _ in stretch.values())
            while done_ns + step_ns < end_ns:
                yield within(stretch, (done_ns, done_ns + step_ns - 1)), done_ns + step_ns
                done_ns += step_ns
            yield within(stretch, (done_ns, end_ns)), end_ns
            done_ns = end_ns
        stop_ns = (min(last_ns, span[1]) if span else last_ns) + 1
        while done_ns < stop_ns:
            done_ns = min(done_ns + step_ns, stop_ns)
            yield {}, done_ns

    def _decoder_at(self, name: str, start_ns: int) -> Decoder:
        """A decoder that has been given enough of what was received before ``start_ns``."""
        decoder = self._new_decoder(name)
        if not decoder.memory_ns or start_ns <= self.bag_span[0]:
            return decoder
        channel = self._rig.channels[name]
        for span in growing_spans(start_ns - 1, decoder.memory_ns, self.bag_span[0]):
            decoder = self._new_decoder(name)
            count = 0
            for stretch in self._reader.stretches([channel.topic], span):
                times, bodies = stretch[channel.topic]
                decoder.skip(bodies, times, 0)
                count += len(times)
            decoder.skip([], _NO_MESSAGES[0], start_ns)
            if decoder.is_caught_up and (
                count >= MAX_MESSAGES_SEARCHED or self._knows_its_joints(name, decoder)
            ):
                break
        return decoder

    def _knows_its_joints(self, name: str, decoder: Decoder) -> bool:
        """A timeout or a jog stops every joint commanded before, so it must have met them all."""
        channel = self._rig.channels[name]
        stops_joints = channel.timeout_ms or self._type_of(name) == message_types.JOINT_JOG
        if not stops_joints or not channel.spec.per_joint or channel.joints:
            return True
        met = {column.partition(".")[2] for column in decoder.decode([], []).columns}
        expected = self.expected_joints(name)
        return expected is not None and expected <= met

    def _new_decoder(self, name: str) -> Decoder:
        channel = self._rig.channels[name]
        schema = self._reader.topics[channel.topic].schema
        channel.check_type(name, schema.msgtype)
        frames = self._frame_tree(name) if channel.frame else None
        owner_joints = partial(self._owner_joints, name)
        context = DecoderContext(
            self._clock, owner_joints, frames, partial(self._positions_before, name)
        )
        return Decoder(name, channel, schema, context)

    def _positions_before(
        self, command: str, joints: Sequence[str], receive_ns: int
    ) -> dict[str, float]:
        """A channel that cannot be decoded gives none. Whoever reads it will report that."""
        positions = MeasuredPositions(self._rig)
        names = driven_channels(self._rig, command)
        span = (receive_ns - MAX_POSITION_AGE_NS, receive_ns)
        for name, samples in self.blocks(names, span, on_error=lambda name, error: None):
            positions.add(name, samples)
        return positions.before(command, joints, receive_ns)

    def _owner_joints(self, name: str) -> OwnerJoints | None:
        owner = self._rig.owner_of(name)
        if owner is None:
            return None
        with self._lock:
            if owner not in self._owners:
                watch = OwnerJointsLearner(self._rig, owner)
                for _, samples in () if watch.is_complete else self.blocks([owner]):
                    watch.add(samples)
                    if watch.is_complete:
                        break
                watch.close()
                self._owners[owner] = watch.result()
            return self._owners[owner]

    def _frame_tree(self, name: str) -> FrameTree:
        with self._lock:
            if name not in self._trees:
                try:
                    self._trees[name] = self._read_frame_tree(name)
                except ChannelError as error:
                    raise named_error(name, self._rig.channels[name], error) from error
            return self._trees[name]

    def _read_frame_tree(self, name: str) -> FrameTree:
        """All static links, from earlier splits too, and as much of /tf as shows the chain."""
        channel = self._rig.channels[name]
        tree = FrameTree(channel)
        static = str(channel.static_topic)
        for reader in (*map(Reader, earlier_splits(self._reader.path)), self._reader):
            info = reader.topics.get(static)
            if info and info.schema.msgtype == message_types.TF:
                for stretch in reader.stretches([static]):
                    times, bodies = stretch[static]
                    tree.add_static(info.schema, bodies, self._clock.to_rig(times))
        schema = self._reader.topics[channel.topic].schema
        for stretch in self._reader.stretches([channel.topic]):
            times, bodies = stretch[channel.topic]
            tree.add_moving(schema, bodies, self._clock.to_rig(times))
            if tree.is_complete:
                break
        tree.close()
        tree.chain()
        return tree
