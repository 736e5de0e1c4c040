"""Read a bag's channels block by block, with their samples placed on the rig's clock.

``BagDecoder`` gives blocks with raw stamps. ``ChannelReader`` passes each through a timeline, which
maps device clocks and removes the channel's latency. ``device_clocks`` makes the timelines.

It also searches the bag backwards for the command that is in force at a time, since a command may
have been sent long before a span that it governs.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from contact_rig import topics
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig
from contact_rig.samples import EMPTY, Samples, concatenate
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.stretches import Span
from contact_rig_data.recording.bag_decoder import (
    MAX_MESSAGES_SEARCHED,
    BagDecoder,
    growing_spans,
    joint_of_column,
)
from contact_rig_data.recording.device_clocks import BagClocks, NearbyClocks, device_channels
from contact_rig_data.recording.own_topics import read_decoded, read_receive_clock
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.clocks.timeline import RigTimeline

# The search for a command looks this far back at first. A steady stream has sent all its joints
# within that time. Chosen by judgement.
_FIRST_SEARCH_NS = SECOND


class ChannelReader:
    """Gives the samples of one bag on the rig's clock. Spans are in the bag's receive times.

    The bag's clocks are read when they are first needed, and then kept.

    Attributes:
        timeline: The timeline of the latest call of ``blocks``.
        malformed: The number of damaged messages of each channel, in the latest call of ``blocks``
            that read the channel.
    """

    def __init__(self, reader: Reader, rig: Rig) -> None:
        self.timeline = RigTimeline(rig)
        self.malformed: Counter[str] = Counter()
        self._reader = reader
        self._rig = rig

    @cached_property
    def receive_clock(self) -> ReceiveClock:
        """The mapping from the bag's receive times to the rig's clock."""
        return read_receive_clock(self._reader, self._rig.use_sim_time)

    @cached_property
    def decoder(self) -> BagDecoder:
        """The decoder, which gives blocks whose times are still their raw stamps."""
        return BagDecoder(self._reader, self._rig, self.receive_clock)

    def blocks(self, names: Collection[str], span: Span | None) -> Iterator[tuple[str, Samples]]:
        """Yield a channel's name and its next block, for the whole bag or for a span of it."""
        if span:
            timeline = self._clocks.timeline_for_span(names, span[1], self.decoder.blocks)
            self.timeline = timeline
            yield from self._place_span(timeline, names, span, self.malformed)
            return
        timeline = self._clocks.timeline_for_whole()
        self.timeline = timeline
        for name, raw in self.decoder.blocks(names, None, self.malformed):
            yield name, timeline.place(name, raw, final=True)
        self._clocks.keep_fits(names, timeline)

    def blocks_with_nearby_clocks(
        self, names: Collection[str], span: Span
    ) -> Iterator[tuple[str, Samples]]:
        """Give the samples that ``blocks`` does, without reading all of a long bag's mappings.

        ``timeline`` and ``malformed`` need not follow such a read.
        """
        if self._nearby_clocks.is_worthwhile:
            return self._nearby_clocks.blocks(names, span, self.decoder.blocks, self.blocks)
        return self.blocks(names, span)

    def command_before(self, name: str, time_ns: int, near_ns: int) -> Samples:
        """Return the latest rows of a command before a time: one, or one for each joint.

        It looks ever further back until it has them all. ``timeline`` and ``malformed`` stay as
        they were.

        Args:
            name: The command's channel.
            time_ns: The time, on the rig's clock.
            near_ns: About when the bag received what was sent at that time.
        """
        in_force = EMPTY
        for from_ns, _ in growing_spans(near_ns, _FIRST_SEARCH_NS, self.decoder.bag_span[0]):
            in_force, rows_searched = self._search_from(name, from_ns, time_ns, near_ns)
            if len(in_force) and self._is_search_done(name, in_force, rows_searched):
                break
        return in_force

    @cached_property
    def _clocks(self) -> BagClocks:
        pieces = []
        if device_channels(self._rig):
            messages = read_decoded(self._reader, topics.CLOCK_MAPS)
            pieces = [ClockPiece.from_message(message) for message in messages]
        return BagClocks(self._rig, self.receive_clock, pieces)

    @cached_property
    def _nearby_clocks(self) -> NearbyClocks:
        return NearbyClocks(self._reader, self._rig, self.receive_clock)

    def _place_span(
        self,
        timeline: RigTimeline,
        names: Collection[str],
        span: Span,
        malformed: Counter[str] | None = None,
    ) -> Iterator[tuple[str, Samples]]:
        """Yield the blocks of a span through a timeline, after leading it in for each channel."""
        past = (self.decoder.bag_span[0], span[0] - 1)
        led_in = set()
        for name, raw in self.decoder.blocks(names, span, malformed):
            if name not in led_in:
                self._clocks.lead_in(timeline, name, past, self.decoder.blocks)
                led_in.add(name)
            yield name, timeline.place(name, raw, final=True)

    def _search_from(
        self, name: str, from_ns: int, time_ns: int, near_ns: int
    ) -> tuple[Samples, int]:
        """Read a command from the receive time ``from_ns`` until it has passed ``time_ns``.

        Returns:
            The latest rows before that time, and how many rows before it were looked at.
        """
        per_joint = self._rig.channels[name].spec.per_joint
        span = (from_ns, self.decoder.bag_span[1])
        timeline = self._clocks.timeline_for_span([name], span[1], self.decoder.blocks)
        in_force = EMPTY
        rows_searched = 0
        for _, block in self._place_span(timeline, [name], span):
            earlier = block[block.time_ns < time_ns]
            in_force = _latest_rows(concatenate([in_force, earlier]), per_joint)
            rows_searched += len(earlier)
            if block.time_ns[-1] >= time_ns and block.receive_ns[-1] >= near_ns:
                break
        return in_force, rows_searched

    def _is_search_done(self, name: str, in_force: Samples, rows_searched: int) -> bool:
        """Return whether a search that has found some rows need look no further back."""
        channel = self._rig.channels[name]
        if not (channel.spec.per_joint and channel.may_pause):
            return True
        has_value = np.isfinite(in_force.values).any(axis=0)
        found = {joint_of_column(in_force.columns[index]) for index in np.flatnonzero(has_value)}
        expected = self.decoder.expected_joints(name)
        if expected is not None and expected <= found:
            return True
        # A joint that the rig file lists is sought to the start of the bag.
        return rows_searched >= MAX_MESSAGES_SEARCHED and not channel.joints


def _latest_rows(samples: Samples, per_joint: bool) -> Samples:
    """Return the latest row that has a value, or with ``per_joint`` the latest for each column."""
    samples = samples[np.argsort(samples.time_ns, kind="stable")]
    has_value = np.isfinite(samples.values)
    if not has_value.any():
        return EMPTY
    if not per_joint:
        has_value = np.asarray(has_value.any(axis=1, keepdims=True))
    # The first true element from the bottom, in each column that has one.
    last_rows = len(samples) - 1 - has_value[::-1].argmax(axis=0)
    return samples[np.unique(last_rows[has_value.any(axis=0)])]
