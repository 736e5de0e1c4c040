"""The rig's live channels, as blocks of samples on the rig's clock.

``Feed`` is to a node what a bag reader is to an offline command. It uses the same decoders, so the
same messages give the same samples. A node's step usually goes::

    now_ns = feed.now()
    for name, samples in feed.poll(names):
        ...
    feed.wait(name, expected_ns, until_ns)
"""

import math
import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder, named_error
from contact_rig.messages.frame_tree import FrameTree
from contact_rig.messages.measured_joints import (
    MeasuredPositions,
    OwnerJointsLearner,
    driven_channels,
)
from contact_rig.messages.row_decoder import DecoderContext
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig, message_types
from contact_rig.ros.interfaces import installed_schema
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.transport import RawSubscription
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import SECOND

# For how long ``/clock`` messages are kept, to map the receive times of messages that have stood
# in a queue. Chosen by judgement; the queues hold about five seconds.
_TICK_MEMORY_NS = 10 * SECOND
# A channel that has waited this long for a tf frame or for joint names gets a warning. A short
# wait is normal while a rig starts. Chosen by judgement.
_WAIT_WARNING_S = 5.0


class SamplePlacer(Protocol):
    """Puts decoded samples on the rig's clock.

    The timeline of ``contact_rig_sync`` does this. That package lies above this one, so it cannot
    be imported here.
    """

    @property
    def receive(self) -> ReceiveClock:
        """The map from receive times to the rig's clock, which the feed keeps up to date."""

    def holds(self, name: str) -> bool:
        """Tell whether samples of a channel are being held back until their times are known."""

    def place(self, name: str, decoded: Samples, final: bool) -> Samples:
        """Take a channel's next samples, and return those whose times are known.

        With ``final``, nothing is held back.
        """


class Feed:
    """Subscribes to channels as their topics appear, and decodes their messages.

    It also listens to whatever else those channels need:

    - the offset of a replay, or ``/clock``;
    - the static transforms, for a pose from ``/tf``;
    - the first messages of a channel's *owner*, such as the arm that a command drives, for the
      names of its joints.

    Args:
        runtime: The node that subscribes.
        rig: The rig that the channels belong to.
        names: The names of the channels to read.
        timeline: What puts the decoded samples on the rig's clock.
    """

    def __init__(
        self, runtime: Runtime, rig: Rig, names: Iterable[str], timeline: SamplePlacer
    ) -> None:
        self._runtime = runtime
        self._rig = rig
        self._timeline = timeline

        # The channels, by name. A decoder is made once its topic's type is known.
        self._inputs = {name: self._subscribe_to(name) for name in names}
        self._decoders: dict[str, Decoder] = {}
        self._has_worked: set[str] = set()
        self._refused_counts = dict.fromkeys(rig.channels, 0)
        self._warn_at_s: dict[str, float] = {}

        # The rig's clock.
        self._replay_input = RawSubscription(runtime.node, topics.REPLAY.name)
        self._tick_input: RawSubscription | None = None
        if rig.use_sim_time:
            self._tick_input = RawSubscription(runtime.node, topics.SIM_CLOCK.name)
        self._has_replay_offset = False
        self._wall_ns = 0  # When ``now`` was last called.

        # What decoders need from other topics.
        self._static_inputs: dict[str, RawSubscription] = {}
        self._frame_trees: dict[str, FrameTree] = {}
        self._owner_watches: dict[str, OwnerJointsLearner] = {}
        self._measured_positions = MeasuredPositions(rig)
        self._driven_channels: set[str] = set()
        for name in self._inputs:
            self._prepare_context(name)
        # An owner that the caller does not read is listened to only until its joints are known.
        self._owner_inputs = {
            owner: self._subscribe_to(owner)
            for owner, watch in self._owner_watches.items()
            if owner not in self._inputs and not watch.is_complete
        }

    def _subscribe_to(self, name: str) -> RawSubscription:
        """Make a channel's subscription. A command's is early, as its first message matters."""
        channel = self._rig.channels[name]
        return RawSubscription(
            self._runtime.node, channel.topic, stream=True, early=channel.spec.is_command
        )

    def _prepare_context(self, name: str) -> None:
        """Arrange to collect what a channel's decoder will need from other topics."""
        channel = self._rig.channels[name]
        if channel.spec.per_joint and channel.spec.is_command:
            self._driven_channels.update(driven_channels(self._rig, name))
        if channel.static_topic:
            self._static_inputs[name] = RawSubscription(self._runtime.node, channel.static_topic)
            self._frame_trees[name] = FrameTree(channel)
        if channel.spec.per_joint and not channel.joints:
            owner = self._rig.owner_of(name)
            if owner:
                self._owner_watches[owner] = OwnerJointsLearner(self._rig, owner)

    @property
    def inputs(self) -> list[RawSubscription]:
        """The subscription of each channel that is read."""
        return list(self._inputs.values())

    @property
    def has_clock(self) -> bool:
        """Whether the rig's clock is known.

        It is not while a replay's offset or the first ``/clock`` message is awaited.
        """
        if self._tick_input is not None:
            return self._timeline.receive.has_ticks
        is_replay = self._replay_input.offer is not None
        return self._has_replay_offset or not is_replay

    def now(self) -> int:
        """Bring the rig's clock up to date, and return its time in nanoseconds.

        Call this before each round of polling. Trajectories and timeouts give rows as time passes,
        and ``poll`` gives those up to the time of this call.
        """
        clock = self._timeline.receive
        self._wall_ns = time.time_ns()
        for data in self._replay_input.drain().data:
            clock.offset_ns = decode(topics.REPLAY.msgtype, data).offset_ns
            self._has_replay_offset = True
        if self._tick_input is not None:
            batch = self._tick_input.drain()
            if batch.data:
                ticks = [decode(topics.SIM_CLOCK.msgtype, data).clock for data in batch.data]
                clock.add_ticks(batch.receive_ns, [nanoseconds(tick) for tick in ticks])
                clock.forget_before(self._wall_ns - _TICK_MEMORY_NS)
        return clock.now(self._wall_ns)

    def wait(self, name: str | None, expected_ns: int, until_ns: int) -> None:
        """Sleep until an expected time, and then until a channel has a message.

        With neither a name nor an expected time, or while the rig's clock is unknown, the sleep
        lasts until ``until_ns``.

        Args:
            name: The channel to wait for, or None.
            expected_ns: The time to sleep until first, on the rig's clock; 0 for none.
            until_ns: When to return at the latest, on the monotonic clock.
        """
        remaining_ns = until_ns - time.monotonic_ns()
        if not self.has_clock or (name is None and not expected_ns):
            sleep_ns = remaining_ns
        elif expected_ns:
            now_ns = self._timeline.receive.now(time.time_ns())
            sleep_ns = min(expected_ns - now_ns, remaining_ns)
        else:
            sleep_ns = 0
        if sleep_ns > 0:
            time.sleep(sleep_ns / SECOND)

        remaining_ns = until_ns - time.monotonic_ns()
        if name is not None and remaining_ns > 0:
            self._inputs[name].wait(remaining_ns)

    def poll(self, names: Iterable[str], final: bool = False) -> Iterator[tuple[str, Samples]]:
        """Decode what has arrived, without waiting.

        While the rig's clock is unknown, messages are left in their queues.

        Args:
            names: The channels to poll, out of those that the feed reads.
            final: Whether this is the last poll, so that no sample may be held back.

        Yields:
            The name and the new samples of each channel that has any.

        Raises:
            ChannelError: If a channel's very first messages do not fit its kind.
        """
        self._listen_to_owners()
        for name in names:
            self._read_static_transforms(name)
            if not self.has_clock:
                self._inputs[name].connect()
                continue
            decoded = self._read(name, self._inputs[name])
            if len(decoded) or self._timeline.holds(name):
                samples = self._timeline.place(name, decoded, final)
                if len(samples):
                    yield name, samples

    def faults(self, name: str) -> dict[str, int]:
        """Count a channel's messages that were ``lost`` on the way, and the ``malformed`` ones."""
        malformed = self._refused_counts[name]
        if name in self._decoders:
            malformed += self._decoders[name].malformed
        return {"lost": self._inputs[name].lost, "malformed": malformed}

    def waiting_for(self, name: str) -> str:
        """Say why a channel's messages give no samples yet, such as an absent frame; or ``""``."""
        if name not in self._decoders:
            return ""
        return self._decoders[name].waiting_for

    def _listen_to_owners(self) -> None:
        """Read the owners that the caller does not, and drop each once its joints are known."""
        for owner, subscription in list(self._owner_inputs.items()):
            self._read(owner, subscription)
            if self._owner_watches[owner].is_complete:
                self._owner_inputs.pop(owner).close()

    def _read_static_transforms(self, name: str) -> None:
        """Add any new static transforms to a channel's tree, if it is a pose from ``/tf``."""
        subscription = self._static_inputs.get(name)
        if subscription is None:
            return
        if not self.has_clock:
            subscription.connect()
            return
        batch = subscription.drain()
        offer = subscription.offer
        if batch.data and offer and offer.msgtype == message_types.TF:
            receive_ns = self._timeline.receive.to_rig(np.array(batch.receive_ns, np.int64))
            schema = installed_schema(message_types.TF)
            self._frame_trees[name].add_static(schema, batch.data, receive_ns)

    def _read(self, name: str, subscription: RawSubscription) -> Samples:
        """Drain and decode a channel, and show its samples to the decoders that depend on it."""
        batch = subscription.drain()
        if subscription.offer and name not in self._decoders:
            self._decoders[name] = self._new_decoder(name, subscription.offer.msgtype)
        decoder = self._decoders.get(name)
        samples = EMPTY
        if decoder and (batch.data or decoder.follows_clock):
            samples = self._decode(name, decoder, batch.data, batch.receive_ns)
        if name in self._driven_channels:
            self._measured_positions.add(name, samples)
        if name in self._owner_watches:
            self._owner_watches[name].add(samples, self._wall_ns)
        return samples

    def _new_decoder(self, name: str, msgtype: str) -> Decoder:
        """Make a channel's decoder, with access to what it needs from other topics."""
        watch = self._owner_watches.get(self._rig.owner_of(name) or "")
        owner_joints = watch.result if watch else lambda: None
        frames = self._frame_trees.get(name)
        positions_before = partial(self._measured_positions.before, name)
        context = DecoderContext(self._timeline.receive, owner_joints, frames, positions_before)
        return Decoder(name, self._rig.channels[name], installed_schema(msgtype), context)

    def _decode(
        self, name: str, decoder: Decoder, data: list[bytes], receive_ns: list[int]
    ) -> Samples:
        """Decode a channel's messages.

        If the channel has never worked, an error means that the rig file is wrong, and it is
        raised. A later error must not stop the node, so it is counted, and logged the first time.
        """
        try:
            samples = decoder.decode(data, receive_ns, self._wall_ns)
        except ChannelError as error:
            if name not in self._has_worked:
                raise
            if not self._refused_counts[name]:
                self._runtime.warn(str(error))
            self._refused_counts[name] += len(data)
            return EMPTY
        if decoder.waiting_for:
            self._warn_of_long_wait(name, decoder.waiting_for)
        elif data or len(samples):
            self._has_worked.add(name)
        return samples

    def _warn_of_long_wait(self, name: str, awaited: str) -> None:
        """Warn, once, if a channel's decoder has been waiting for something for too long."""
        channel = self._rig.channels[name]
        if channel.may_pause and channel.frame:
            return  # The frame of such a command appears only when the command is first sent.
        warn_at_s = self._warn_at_s.setdefault(name, time.monotonic() + _WAIT_WARNING_S)
        if time.monotonic() > warn_at_s:
            self._runtime.warn(str(named_error(name, channel, awaited)))
            self._warn_at_s[name] = math.inf
