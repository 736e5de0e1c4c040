"""Device clocks from the mappings that were recorded near a span, without gathering all of them.

An hour holds some 10,000 mappings, spread over every chunk of the bag.
"""

from collections import Counter
from collections.abc import Collection, Iterator

from contact_rig import topics
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.batch import Span
from contact_rig_data.recording import own_topics
from contact_rig_data.recording.recorded_clocks import RecordedClocks, Source
from contact_rig_sync.clocks import ClockPiece, ReceiveClock

# A piece is published as it begins, and lasts a second. A jump needs a longer run-up.
_BEFORE_NS, _BEFORE_JUMP_NS, _AFTER_NS = 2 * SECOND, 10 * SECOND, SECOND // 2
_LEAD_NS = SECOND // 8  # Read with the span, which mostly spares ``lead_in`` a read of its own.
_MANY = 300


class NearbyClocks:
    """Gives the times of a whole read. Each second of the bag is searched for mappings once."""

    def __init__(self, reader: Reader, rig: Rig, receive: ReceiveClock) -> None:
        self._reader, self._rig, self._receive = reader, rig, receive
        self._seconds: dict[int, list[ClockPiece]] = {}

    @property
    def worthwhile(self) -> bool:
        """Whether mappings are needed, and too many to read at once."""
        info = self._reader.topics.get(topics.CLOCK_MAPS.name)
        needed = any(channel.clock == "device" for channel in self._rig.channels.values())
        return needed and info is not None and info.count >= _MANY

    def blocks(
        self, names: Collection[str], span: Span, raw: Source, sure: Source
    ) -> Iterator[tuple[str, Samples]]:
        """The blocks of ``raw``, placed. Those of ``sure`` take over where no mapping is near."""
        pieces, lead_ns = self._near(span, _BEFORE_NS), _LEAD_NS
        if any(piece.after_stamp_ns for piece in pieces):
            pieces, lead_ns = self._near(span, _BEFORE_JUMP_NS), 0
        clocks = RecordedClocks(self._rig, self._receive, pieces)
        timeline = clocks.part({piece.channel for piece in pieces}, span[1], raw)
        given: Counter[str] = Counter()
        for name, read in raw(names, (span[0] - lead_ns, span[1])):
            early = int(read.receive_ns.searchsorted(span[0]))
            if early:
                timeline.place(name, read[:early], final=True)
            if early == len(read):
                continue
            if name not in given:
                clocks.lead_in(timeline, name, (span[0] - _BEFORE_JUMP_NS, span[0] - 1), raw)
            samples = timeline.place(name, read[early:], final=True)
            given[name] += 0 if timeline.unmapped[name] else len(samples)
            if not timeline.unmapped[name]:
                yield name, samples
        for name in given.keys() & +timeline.unmapped:
            for _, samples in sure([name], span):
                if len(samples) > given[name]:
                    yield name, samples[max(0, given[name]) :]
                given[name] -= len(samples)

    def _near(self, span: Span, before_ns: int) -> list[ClockPiece]:
        first_ns, last_ns = self._reader.span or span
        start_ns, end_ns = max(first_ns, span[0] - before_ns), min(last_ns, span[1] + _AFTER_NS)
        seconds = range(start_ns // SECOND, end_ns // SECOND + 1)
        if new := [second for second in seconds if second not in self._seconds]:
            self._search(new[0], new[-1] + 1)
        return list(dict.fromkeys(piece for second in seconds for piece in self._seconds[second]))

    def _search(self, first: int, stop: int) -> None:
        found: dict[int, list[ClockPiece]] = {second: [] for second in range(first, stop)}
        span = first * SECOND, stop * SECOND - 1
        for time_ns, message in own_topics.received(self._reader, topics.CLOCK_MAPS, span):
            found[time_ns // SECOND].append(ClockPiece.from_message(message))
        self._seconds |= found
