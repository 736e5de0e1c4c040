"""Decode a bag's channels into blocks of samples. Every offline reader decodes through this.

``contact_rig.messages.Decoder`` turns one channel's messages into rows. Some rows depend on more
than their own message, and ``BagDecoder`` finds that in the bag:

- A command of bare numbers takes its joints' names from its *owner*, the channel that it drives.
- A pose from ``/tf`` needs the static transforms, which may lie in an earlier split.
- A trajectory starts from the joints' measured positions, and goes on giving rows as time passes.
  A timeout gives rows as time passes too.
- A read from the middle of the bag needs the trajectory or the command that was sent before it.

So a span of the bag gives the same rows as it does in a whole read. The times of the rows are still
their raw stamps; ``channel_reader`` places them on the rig's clock.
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
from contact_rig_data.bags.files import earlier_splits
from contact_rig_data.bags.stretches import Span, Stretch, within

# The numbers in this file were chosen by judgement.

# Where time passing makes rows, a block covers at most this long, which bounds its memory.
_MAX_BLOCK_NS = 30 * SECOND
# Blocks are made longer if the bag would otherwise have more than this many. That bounds the time
# that a bag with an absurd span takes.
_MAX_BLOCKS = 10_000
# A search backwards for a joint gives up after this many messages, as the joint may never have
# been commanded.
MAX_MESSAGES_SEARCHED = 20_000
# Each attempt of a search backwards looks this many times as far as the one before. All the
# earlier attempts together then cost only a third of the last.
SEARCH_GROWTH = 4

# The commands whose messages name their joints, and so may each carry only some of them.
_TYPES_WITH_JOINT_NAMES = (
    message_types.JOINT_STATE,
    message_types.JOINT_JOG,
    message_types.JOINT_TRAJECTORY,
)
_NO_TIMES = np.empty(0, np.int64)
_NO_MESSAGES = (_NO_TIMES, PackedMessages.of([]))

ErrorHandler = Callable[[str, ChannelError], None]
"""Takes the name of a channel that cannot be decoded, and the reason."""


def growing_spans(end_ns: int, first_length_ns: int, earliest_ns: int) -> Iterator[Span]:
    """Yield ever longer spans that end at ``end_ns``. The last begins at ``earliest_ns``."""
    length_ns = first_length_ns
    while end_ns - length_ns > earliest_ns:
        yield end_ns - length_ns, end_ns
        length_ns *= SEARCH_GROWTH
    yield earliest_ns, end_ns


def joint_of_column(column: str) -> str:
    """Return the joint that a column is about, such as ``elbow`` for ``position.elbow``."""
    return column.partition(".")[2]


class BagDecoder:
    """Decodes the channels of one bag. Several threads may use it at once.

    Joint names and static transforms are read when they are first needed, and then kept.

    Args:
        reader: The bag.
        rig: Its channels.
        clock: The mapping from the bag's receive times to the rig's clock.

    Attributes:
        bag_span: The bag's first and last receive time; zeros if it is empty.
    """

    def __init__(self, reader: Reader, rig: Rig, clock: ReceiveClock) -> None:
        self.bag_span = reader.span or (0, 0)
        self._reader = reader
        self._rig = rig
        self._clock = clock
        self._joints_of_owner: dict[str, OwnerJoints] = {}
        self._frame_trees: dict[str, FrameTree] = {}
        # It guards those two. Filling one decodes another channel, which may take it again.
        self._lock = threading.RLock()

    def blocks(
        self,
        names: Collection[str],
        span: Span | None = None,
        malformed: Counter[str] | None = None,
        on_error: ErrorHandler | None = None,
    ) -> Iterator[tuple[str, Samples]]:
        """Yield a channel's name and its next block of samples, interleaved by receive time.

        No block is empty. Its ``time_ns`` is the raw stamp.

        Args:
            names: The channels. One whose topic the bag lacks gives nothing.
            span: The first and the last of the bag's receive times to read, or None for all.
            malformed: If given, each channel's entry is set to its number of damaged messages.
            on_error: If given, it is told of a channel that cannot be decoded, and the other
                channels go on without that one.

        Raises:
            ChannelError: A channel cannot be decoded, and there is no ``on_error``.
        """
        if malformed is None:
            malformed = Counter()
        on_error = on_error or _raise_error
        start_ns = span[0] if span else 0

        decoders: dict[str, Decoder] = {}
        for name in names:
            del malformed[name]
            info = self._reader.topics.get(self._rig.channels[name].topic)
            if info and info.count:
                try:
                    decoders[name] = self._decoder_starting_at(name, start_ns)
                except ChannelError as error:
                    on_error(name, error)

        topics = {self._rig.channels[name].topic for name in decoders}
        if any(decoder.follows_clock for decoder in decoders.values()):
            steps = self._steps_in_time(topics, span)
        else:
            steps = ((stretch, 0) for stretch in self._reader.stretches(topics, span))

        for stretch, until_ns in steps:
            for name, decoder in list(decoders.items()):
                receive_ns, messages = stretch.get(self._rig.channels[name].topic, _NO_MESSAGES)
                if not len(receive_ns) and not decoder.follows_clock:
                    continue
                malformed_before = decoder.malformed
                try:
                    samples = decoder.decode(messages, receive_ns, until_ns)
                except ChannelError as error:
                    on_error(name, error)
                    del decoders[name]
                    continue
                malformed[name] += decoder.malformed - malformed_before
                if len(samples):
                    yield name, samples

    def expected_joints(self, name: str) -> set[str] | None:
        """Return the joints that a search back through a command must meet before it may stop.

        They are the channel's ``joints``, or else those of its owner. The set is empty if every
        message carries all joints. None means that they are not known.
        """
        channel = self._rig.channels[name]
        msgtype = self._message_type(name)
        if msgtype not in _TYPES_WITH_JOINT_NAMES:
            return set()
        if channel.joints:
            return set(channel.joints)
        owner = self._owner_joints(name)
        if not (owner and owner.joints):
            return None
        joints = set(owner.joints) - owner.claimed
        if msgtype == message_types.JOINT_JOG and not owner.is_gripper:
            return {joint for joint in joints if not names_a_finger(joint)}
        return joints

    def _message_type(self, name: str) -> str | None:
        """Return the type that a channel decodes: its topic's, or that at its ``field`` path."""
        channel = self._rig.channels[name]
        return type_at(self._reader.topics[channel.topic].schema, channel.field)

    def _steps_in_time(
        self, topics: Collection[str], span: Span | None
    ) -> Iterator[tuple[Stretch, int]]:
        """Yield short stretches, each with a receive time before which no later one has a message.

        This is for decoders that give rows as time passes. The steps go on through pauses, and
        after the last message to the end of the span or of the bag, so a stretch may be empty.
        """
        first_ns, last_ns = self.bag_span
        step_ns = max(_MAX_BLOCK_NS, (last_ns - first_ns) // _MAX_BLOCKS)
        if span:
            first_ns = max(first_ns, span[0])
            last_ns = min(last_ns, span[1])

        done_ns = first_ns
        for stretch in self._reader.stretches(topics, span):
            end_ns = max(int(receive_ns[-1]) for receive_ns, _ in stretch.values())
            while done_ns + step_ns < end_ns:
                yield within(stretch, (done_ns, done_ns + step_ns - 1)), done_ns + step_ns
                done_ns += step_ns
            yield within(stretch, (done_ns, end_ns)), end_ns
            done_ns = end_ns
        while done_ns <= last_ns:
            done_ns = min(done_ns + step_ns, last_ns + 1)
            yield {}, done_ns

    def _decoder_starting_at(self, name: str, start_ns: int) -> Decoder:
        """Return a decoder in the state that a whole read would have at a receive time.

        If it remembers earlier messages, it is shown ever more of the past until that is enough.
        """
        decoder = self._new_decoder(name)
        if not decoder.memory_ns or start_ns <= self.bag_span[0]:
            return decoder
        topic = self._rig.channels[name].topic
        for past in growing_spans(start_ns - 1, decoder.memory_ns, self.bag_span[0]):
            decoder = self._new_decoder(name)
            count = 0
            for stretch in self._reader.stretches([topic], past):
                receive_ns, messages = stretch[topic]
                decoder.skip(messages, receive_ns, 0)
                count += len(receive_ns)
            decoder.skip([], _NO_TIMES, start_ns)
            if not decoder.is_caught_up:
                continue
            if count >= MAX_MESSAGES_SEARCHED or self._has_met_its_joints(name, decoder):
                break
        return decoder

    def _has_met_its_joints(self, name: str, decoder: Decoder) -> bool:
        """Return whether a decoder has seen every joint that its later rows may have to stop.

        A timeout or a jog stops all joints that were commanded before. For other commands, and
        where the rig lists the joints, it does not matter which were seen.
        """
        channel = self._rig.channels[name]
        stops_joints = channel.timeout_ms or self._message_type(name) == message_types.JOINT_JOG
        if not stops_joints or not channel.spec.per_joint or channel.joints:
            return True
        met = {joint_of_column(column) for column in decoder.decode([], []).columns}
        expected = self.expected_joints(name)
        return expected is not None and expected <= met

    def _new_decoder(self, name: str) -> Decoder:
        """Return a channel's decoder, connected to what it may need from other topics."""
        channel = self._rig.channels[name]
        schema = self._reader.topics[channel.topic].schema
        channel.check_type(name, schema.msgtype)
        frames = self._frame_tree(name) if channel.frame else None
        owner_joints = partial(self._owner_joints, name)
        positions_before = partial(self._positions_before, name)
        context = DecoderContext(self._clock, owner_joints, frames, positions_before)
        return Decoder(name, channel, schema, context)

    def _positions_before(
        self, command: str, joints: Sequence[str], receive_ns: int
    ) -> dict[str, float]:
        """Return the positions of a command's joints that were last measured before a time.

        A channel that cannot be decoded gives none. Whoever reads that channel gets its error.
        """
        positions = MeasuredPositions(self._rig)
        names = driven_channels(self._rig, command)
        span = (receive_ns - MAX_POSITION_AGE_NS, receive_ns)
        for name, samples in self.blocks(names, span, on_error=_ignore_error):
            positions.add(name, samples)
        return positions.before(command, joints, receive_ns)

    def _owner_joints(self, command: str) -> OwnerJoints | None:
        """Return the joints of the channel that a command drives; None if it has no owner."""
        owner = self._rig.owner_of(command)
        if owner is None:
            return None
        with self._lock:
            if owner not in self._joints_of_owner:
                self._joints_of_owner[owner] = self._read_joints(owner)
            return self._joints_of_owner[owner]

    def _read_joints(self, owner: str) -> OwnerJoints:
        """Read a channel from the start, only as far as is needed to know its joints."""
        learner = OwnerJointsLearner(self._rig, owner)
        if not learner.is_complete:
            for _, samples in self.blocks([owner]):
                learner.add(samples)
                if learner.is_complete:
                    break
        learner.close()
        return learner.result()

    def _frame_tree(self, name: str) -> FrameTree:
        """Return the links between the two frames of a channel that is read from ``/tf``."""
        with self._lock:
            if name not in self._frame_trees:
                try:
                    self._frame_trees[name] = self._read_frame_tree(name)
                except ChannelError as error:
                    raise named_error(name, self._rig.channels[name], error) from error
            return self._frame_trees[name]

    def _read_frame_tree(self, name: str) -> FrameTree:
        """Read all static links, from earlier splits too, and enough of /tf to show the chain."""
        channel = self._rig.channels[name]
        tree = FrameTree(channel)

        static_topic = str(channel.static_topic)
        for reader in (*map(Reader, earlier_splits(self._reader.path)), self._reader):
            info = reader.topics.get(static_topic)
            if info and info.schema.msgtype == message_types.TF:
                for stretch in reader.stretches([static_topic]):
                    receive_ns, messages = stretch[static_topic]
                    tree.add_static(info.schema, messages, self._clock.to_rig(receive_ns))

        schema = self._reader.topics[channel.topic].schema
        for stretch in self._reader.stretches([channel.topic]):
            receive_ns, messages = stretch[channel.topic]
            tree.add_moving(schema, messages, self._clock.to_rig(receive_ns))
            if tree.is_complete:
                break
        tree.close()
        tree.chain()  # It raises an error if nothing links the two frames.
        return tree


def _raise_error(name: str, error: ChannelError) -> None:
    raise error


def _ignore_error(name: str, error: ChannelError) -> None:
    pass
