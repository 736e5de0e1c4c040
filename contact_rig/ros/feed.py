"""The rig's live channels as blocks of samples on the rig's clock."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder, named_error
from contact_rig.messages.frame_tree import FrameTree
from contact_rig.messages.joint_names import OwnerWatch
from contact_rig.messages.measured_positions import MeasuredPositions, driven_channels
from contact_rig.messages.row_decoder import Context
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig, message_types
from contact_rig.ros.interfaces import installed_schema
from contact_rig.ros.runtime import Runtime
from contact_rig.ros.subscription import RawSubscription
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import SECOND

_TICK_MEMORY_NS = 10 * SECOND
# A channel that has waited this long for a frame or for joint names gets a warning.
_WAIT_WARNING_S = 5.0


class Placer(Protocol):
    """What the feed needs of ``contact_rig_sync.timeline.Timeline``."""

    @property
    def receive(self) -> ReceiveClock: ...
    def holds(self, name: str) -> bool: ...
    def place(self, name: str, decoded: Samples, final: bool) -> Samples: ...


class Feed:
    """Subscribes to channels as they appear, and decodes them as a bag reader would.

    It also listens to what those channels need: static transforms, and the first messages of a
    channel whose joint names another takes.
    """

    def __init__(self, runtime: Runtime, rig: Rig, names: Iterable[str], timeline: Placer) -> None:
        node = runtime.node
        self._runtime = runtime
        self._rig = rig
        self._timeline = timeline
        self._inputs = {name: self._subscription(name) for name in names}
        self._decoders: dict[str, Decoder] = {}
        self._working: set[str] = set()
        self._refused = dict.fromkeys(rig.channels, 0)
        self._warn_at_s: dict[str, float] = {}
        self._replay = RawSubscription(node, topics.REPLAY.name)
        self._ticks = RawSubscription(node, topics.SIM_CLOCK.name) if rig.use_sim_time else None
        self._has_offset = False
        self._wall_ns = 0
        self._static_links: dict[str, tuple[RawSubscription, FrameTree]] = {}
        self._owners: dict[str, OwnerWatch] = {}
        self._positions = MeasuredPositions(rig)
        self._driven: set[str] = set()
        for name in self._inputs:
            channel = rig.channels[name]
            if channel.spec.per_joint and channel.spec.is_command:
                self._driven.update(driven_channels(rig, name))
            if channel.static_topic:
                source = RawSubscription(node, channel.static_topic)
                self._static_links[name] = source, FrameTree(channel)
            if channel.spec.per_joint and not channel.joints and (owner := rig.owner_of(name)):
                self._owners[owner] = OwnerWatch(rig, owner)
        # The owners that the caller does not read are listened to until their joints are known.
        self._owner_inputs = {
            owner: self._subscription(owner)
            for owner, watch in self._owners.items()
            if owner not in self._inputs and not watch.is_complete
        }

    def _subscription(self, name: str) -> RawSubscription:
        channel = self._rig.channels[name]
        return RawSubscription(
            self._runtime.node, channel.topic, stream=True, early=channel.spec.is_command
        )

    @property
    def inputs(self) -> list[RawSubscription]:
        """The subscription of each channel."""
        return list(self._inputs.values())

    @property
    def has_clock(self) -> bool:
        """False while a replay's offset or the first ``/clock`` message is awaited."""
        if self._ticks is not None:
            return self._timeline.receive.has_ticks
        return self._has_offset or self._replay.offer is None

    def now(self) -> int:
        """The time on the rig's clock. Call it before each round of polling.

        Trajectories and timeouts give their rows up to this time.
        """
        clock = self._timeline.receive
        self._wall_ns = time.time_ns()
        for data in self._replay.drain().data:
            clock.offset_ns = decode(topics.REPLAY.msgtype, data).offset_ns
            self._has_offset = True
        if self._ticks is not None and (batch := self._ticks.drain()).data:
            ticks = [decode(topics.SIM_CLOCK.msgtype, data).clock for data in batch.data]
            clock.add_ticks(batch.receive_ns, [nanoseconds(tick) for tick in ticks])
            clock.forget_before(self._wall_ns - _TICK_MEMORY_NS)
        return clock.now(self._wall_ns)

    def wait(self, name: str | None, expected_ns: int, until_ns: int) -> None:
        """Sleep until ``expected_ns`` on the rig's clock, and then until ``name`` has a message.

        ``until_ns``, on the monotonic clock, ends the wait early. With neither a name nor an
        expected time, it lasts until then.
        """
        left_ns = until_ns - time.monotonic_ns()
        ahead_ns = expected_ns - self._timeline.receive.now(time.time_ns()) if expected_ns else 0
        if not self.has_clock or (name is None and not expected_ns):
            ahead_ns = left_ns
        if min(ahead_ns, left_ns) > 0:
            time.sleep(min(ahead_ns, left_ns) / SECOND)
        if name is not None and (left_ns := until_ns - time.monotonic_ns()) > 0:
            self._inputs[name].wait(left_ns)

    def poll(self, names: Iterable[str], final: bool = False) -> Iterator[tuple[str, Samples]]:
        """The blocks that have arrived on some channels. ``final`` holds nothing back."""
        self._listen_to_owners()
        for name in names:
            self._read_static_links(name)
            if not self.has_clock:
                self._inputs[name].connect()
                continue
            decoded = self._decode(name, self._inputs[name])
            if len(decoded) or self._timeline.holds(name):
                samples = self._timeline.place(name, decoded, final)
                if len(samples):
                    yield name, samples

    def faults(self, name: str) -> dict[str, int]:
        """How many of a channel's messages were lost on the way, or could not be decoded."""
        damaged = self._decoders[name].malformed if name in self._decoders else 0
        return {"lost": self._inputs[name].lost, "malformed": damaged + self._refused[name]}

    def waiting_for(self, name: str) -> str:
        """Why a channel's messages give no samples yet, such as a frame that is absent; or ""."""
        return self._decoders[name].waiting_for if name in self._decoders else ""

    def _listen_to_owners(self) -> None:
        for owner, source in list(self._owner_inputs.items()):
            self._decode(owner, source)
            if self._owners[owner].is_complete:
                self._owner_inputs.pop(owner).close()

    def _read_static_links(self, name: str) -> None:
        if name not in self._static_links:
            return
        source, tree = self._static_links[name]
        if not self.has_clock:
            source.connect()
            return
        batch = source.drain()
        if batch.data and source.offer and source.offer.msgtype == message_types.TF:
            received = self._timeline.receive.to_rig(np.array(batch.receive_ns, np.int64))
            tree.add_static(installed_schema(message_types.TF), batch.data, received)

    def _decode(self, name: str, source: RawSubscription) -> Samples:
        """A channel that fails from its first message is bad input; a later failure is counted."""
        batch = source.drain()
        if source.offer and name not in self._decoders:
            self._decoders[name] = self._new_decoder(name, source.offer.msgtype)
        decoder = self._decoders.get(name)
        samples = EMPTY
        if decoder and (batch.data or decoder.follows_clock):
            try:
                samples = decoder.decode(batch.data, batch.receive_ns, self._wall_ns)
            except ChannelError as error:
                if name not in self._working:
                    raise
                if not self._refused[name]:
                    self._runtime.warn(str(error))
                self._refused[name] += len(batch.data)
            else:
                self._note_progress(name, decoder, bool(batch.data) or bool(len(samples)))
        if name in self._driven:
            self._positions.add(name, samples)
        if name in self._owners:
            self._owners[name].add(samples, self._wall_ns)
        return samples

    def _new_decoder(self, name: str, msgtype: str) -> Decoder:
        watch = self._owners.get(self._rig.owner_of(name) or "")
        frames = self._static_links[name][1] if name in self._static_links else None
        owner_joints = watch.result if watch else lambda: None
        positions_before = partial(self._positions.before, name)
        context = Context(self._timeline.receive, owner_joints, frames, positions_before)
        return Decoder(name, self._rig.channels[name], installed_schema(msgtype), context)

    def _note_progress(self, name: str, decoder: Decoder, has_decoded: bool) -> None:
        """Remember that a channel works, or warn once that it has long been waiting."""
        if not decoder.waiting_for:
            if has_decoded:
                self._working.add(name)
            return
        channel = self._rig.channels[name]
        warn_at_s = self._warn_at_s.setdefault(name, time.monotonic() + _WAIT_WARNING_S)
        # The frame of a command that may pause appears only when it is first sent.
        if time.monotonic() > warn_at_s and not (channel.may_pause and channel.frame):
            self._runtime.warn(str(named_error(name, channel, decoder.waiting_for)))
            self._warn_at_s[name] = np.inf
