"""A bag's channels, decoded a block at a time and placed on the rig's clock."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from contact_rig import topics
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_data.bags import Reader
from contact_rig_data.bags.batch import Span
from contact_rig_data.recording import own_topics
from contact_rig_data.recording.bag_decoder import BagDecoder
from contact_rig_data.recording.nearby_clocks import NearbyClocks
from contact_rig_data.recording.recorded_clocks import RecordedClocks
from contact_rig_sync.clocks import ClockPiece, ReceiveClock
from contact_rig_sync.clocks.timeline import RigTimeline


class ChannelReader:
    """Spans are in the bag's receive times. Clocks are read when first needed, and then kept.

    Attributes:
        timeline: That of the latest ``placed``.
        malformed: Damaged messages per channel, in the latest ``placed`` of that channel.
    """

    def __init__(self, reader: Reader, rig: Rig) -> None:
        self._reader, self._rig = reader, rig
        self.timeline = RigTimeline(rig)
        self.malformed: Counter[str] = Counter()

    @cached_property
    def receive_clock(self) -> ReceiveClock:
        """From the bag's receive times to the rig's clock."""
        return own_topics.receive_clock(self._reader, self._rig.use_sim_time)

    @cached_property
    def decoder(self) -> BagDecoder:
        """Gives blocks whose times are still their stamps."""
        return BagDecoder(self._reader, self._rig, self.receive_clock)

    def placed(
        self, wanted: Collection[str], span: Span | None, keep_counts: bool = False
    ) -> Iterator[tuple[str, Samples]]:
        """All blocks, or those of a span with the times that they have in the whole.

        With ``keep_counts``, ``timeline`` and ``malformed`` stay those of the read before.
        """
        clocks = self._clocks
        timeline = clocks.part(wanted, span[1], self.decoder.blocks) if span else clocks.whole()
        if not keep_counts:
            self.timeline = timeline
        unplaced = set(wanted if span else ())
        for name, raw in self.decoder.blocks(wanted, span, None if keep_counts else self.malformed):
            if span and name in unplaced and self._reader.span:
                clocks.lead_in(
                    timeline, name, (self._reader.span[0], span[0] - 1), self.decoder.blocks
                )
                unplaced.remove(name)
            yield name, timeline.place(name, raw, final=True)
        if not span:
            clocks.learn(wanted, timeline)

    def placed_quickly(self, wanted: Collection[str], span: Span) -> Iterator[tuple[str, Samples]]:
        """The same blocks, from only the clock mappings near ``span`` if the bag has many."""
        if self._nearby.worthwhile:
            return self._nearby.blocks(wanted, span, self.decoder.blocks, self.placed)
        return self.placed(wanted, span)

    @cached_property
    def _clocks(self) -> RecordedClocks:
        on_devices = any(channel.clock == "device" for channel in self._rig.channels.values())
        maps = own_topics.decoded(self._reader, topics.CLOCK_MAPS) if on_devices else []
        return RecordedClocks(self._rig, self.receive_clock, [*map(ClockPiece.from_message, maps)])

    @cached_property
    def _nearby(self) -> NearbyClocks:
        return NearbyClocks(self._reader, self._rig, self.receive_clock)
