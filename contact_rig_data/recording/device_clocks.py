"""Map a bag's device clocks, so that any span gets the times that it has in a whole read.

A channel with ``clock: device`` is stamped by its sensor's own clock. While recording, the sync
node fits a mapping from that clock to the rig's, and publishes it as linear *pieces*, which the bag
holds. Where a channel has no recorded piece, the same fit is made here.

A whole read simply follows the pieces in order. A span needs two more things:

- A fit depends on all earlier samples, so it must have been made from the start of the bag.
- After a wrap or a step back, several pieces hold the same stamps. So the timeline is first given a
  *lead-in*, the samples just before the span, from which it finds the right piece.

``BagClocks`` does this with all the pieces of a bag. An hour has some 10,000, spread over every
chunk, so gathering them means reading the whole file. ``NearbyClocks`` spares a viewer that wait,
by using only the pieces that were recorded near the span.
"""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

from contact_rig import topics
from contact_rig.receive_clock import ReceiveClock
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.limits import MAX_TIME_NS
from contact_rig_data.bags.stretches import Span
from contact_rig_data.recording.bag_decoder import SEARCH_GROWTH
from contact_rig_data.recording.own_topics import read_with_times
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.clocks.timeline import RigTimeline

BlockSource = Callable[[Collection[str], Span], Iterator[tuple[str, Samples]]]
"""Takes channels and a span of receive times, and yields each block with its channel's name."""

# The numbers in this file were chosen by judgement, to guard against what their comments say.

# The first lead-in that is tried. It is lengthened if none of its samples finds a piece.
_LEAD_IN_NS = SECOND // 4
# The same for a clock that jumps or wraps. There two pieces may hold one stamp, and a wrong choice
# lasts until that piece expires.
_LEAD_IN_WITH_JUMPS_NS = 3 * SECOND

# With fewer pieces than this in a bag, about five minutes of one clock, all are read at once.
MIN_PIECES_FOR_NEARBY = 300
# How far before and after a span its pieces are sought. A piece is published as it begins, and
# lasts a second.
_NEAR_BEFORE_NS = 2 * SECOND
_NEAR_AFTER_NS = SECOND // 2
# How far before it they are sought if one of those follows a jump, which needs a longer lead-in.
_NEAR_BEFORE_JUMP_NS = 10 * SECOND
# This much is read together with a span, which mostly spares the lead-in a read of its own.
_READ_EARLY_NS = SECOND // 8

# How far a fit has come before its first sample. It is earlier than any receive time.
_NOT_BEGUN_NS = -1
# Several threads may read one recording, and only one at a time may extend its fits.
_FIT_LOCK = threading.Lock()


def device_channels(rig: Rig) -> list[str]:
    """Return the names of the channels that are stamped by a device clock."""
    return [name for name, channel in rig.channels.items() if channel.clock == "device"]


def _has_jump(pieces: Sequence[ClockPiece]) -> bool:
    """Return whether any piece follows a jump or a wrap of its clock."""
    return any(piece.after_stamp_ns for piece in pieces)


class BagClocks:
    """Makes the timelines with which a bag is read, and keeps the fits between reads.

    Args:
        rig: The bag's channels.
        receive_clock: The mapping from the bag's receive times to the rig's clock.
        recorded: The pieces in the bag. A device clock that has none is fitted, once, and only as
            far as reads have needed it.
    """

    def __init__(
        self, rig: Rig, receive_clock: ReceiveClock, recorded: Sequence[ClockPiece]
    ) -> None:
        self._rig = rig
        self._receive_clock = receive_clock
        # Each device clock's pieces: those recorded, or those fitted so far.
        self._pieces: dict[str, list[ClockPiece]] = {}
        # For each clock that is fitted, the timeline that fits it and the receive time it reached.
        self._fits: dict[str, RigTimeline] = {}
        self._fitted_until_ns: dict[str, int] = {}
        for name in device_channels(rig):
            self._pieces[name] = [piece for piece in recorded if piece.channel == name]
            if not self._pieces[name]:
                self._restart_fit(name)

    def timeline_for_whole(self) -> RigTimeline:
        """Return a timeline for a read from the start. It makes its own fits as it goes."""
        timeline = RigTimeline(self._rig, self._receive_clock, fit=self._fits)
        for name, pieces in self._pieces.items():
            if name not in self._fits:
                timeline.follow(pieces)
        return timeline

    def keep_fits(self, names: Collection[str], timeline: RigTimeline) -> None:
        """Keep the fits of a timeline from ``timeline_for_whole`` that has had all of ``names``."""
        with _FIT_LOCK:
            for name in self._fits.keys() & names:
                self._pieces[name] = [piece for piece in timeline.fitted if piece.channel == name]
                self._fitted_until_ns[name] = MAX_TIME_NS

    def timeline_for_span(
        self, names: Collection[str], until_ns: int, decode: BlockSource
    ) -> RigTimeline:
        """Return a timeline for a read of a span. Each channel then needs ``lead_in``.

        Args:
            names: The channels that will be read.
            until_ns: The last receive time of the span.
            decode: Gives blocks with raw stamps, for a fit that has not yet come that far.
        """
        until_ns = min(until_ns, MAX_TIME_NS)
        with _FIT_LOCK:
            # Fits that have come equally far are extended in one pass through the bag.
            behind: dict[int, list[str]] = {}
            for name, reached_ns in sorted(self._fitted_until_ns.items()):
                if name in names and reached_ns < until_ns:
                    behind.setdefault(reached_ns, []).append(name)
            for reached_ns in sorted(behind):
                self._extend_fits(behind[reached_ns], (reached_ns + 1, until_ns), decode)
        timeline = RigTimeline(self._rig, self._receive_clock)
        for name in self._pieces.keys() & names:
            timeline.follow(self._pieces[name])
        return timeline

    def lead_in(self, timeline: RigTimeline, name: str, past: Span, decode: BlockSource) -> None:
        """Let a timeline find a channel's piece, from the samples just before a span.

        Args:
            timeline: From ``timeline_for_span``. These samples are left out of its counts.
            name: The channel. Nothing is done for one that has no piece.
            past: The receive times to look in. It ends just before the span, and is read from its
                end, no further back than is needed.
            decode: Gives blocks with raw stamps.
        """
        pieces = self._pieces.get(name)
        if not pieces:
            return
        earliest_ns, end_ns = past
        length_ns = _LEAD_IN_WITH_JUMPS_NS if _has_jump(pieces) else _LEAD_IN_NS
        start_ns = end_ns + 1
        while start_ns > earliest_ns and timeline.piece(name) is None:
            start_ns = end_ns - length_ns
            for _, samples in decode([name], (start_ns, end_ns)):
                timeline.place(name, samples, final=True)
            length_ns *= SEARCH_GROWTH
        del timeline.unstamped[name]
        del timeline.unmapped[name]

    def _extend_fits(self, names: list[str], span: Span, decode: BlockSource) -> None:
        """Give the channels' fits the samples of ``span``, which begins where they stopped."""
        try:
            for name, samples in decode(names, span):
                self._fits[name].place(name, samples, final=True)
        except BaseException:  # The next attempt must not give a fit the same samples twice.
            for name in names:
                self._restart_fit(name)
            raise
        for name in names:
            self._pieces[name] = list(self._fits[name].fitted)
            self._fitted_until_ns[name] = span[1]

    def _restart_fit(self, name: str) -> None:
        self._fits[name] = RigTimeline(self._rig, self._receive_clock, fit=[name])
        self._fitted_until_ns[name] = _NOT_BEGUN_NS


class NearbyClocks:
    """Places the samples of a span with only the pieces that were recorded near it.

    The times are those of a whole read. Each second of the bag is searched for pieces once.

    Args:
        reader: The bag.
        rig: Its channels.
        receive_clock: The mapping from the bag's receive times to the rig's clock.
    """

    def __init__(self, reader: Reader, rig: Rig, receive_clock: ReceiveClock) -> None:
        self._reader = reader
        self._rig = rig
        self._receive_clock = receive_clock
        # For each whole second of receive time that has been searched, the pieces received in it.
        self._pieces_of_second: dict[int, list[ClockPiece]] = {}

    @property
    def is_worthwhile(self) -> bool:
        """Whether the rig needs pieces, and the bag has too many to read them all quickly."""
        info = self._reader.topics.get(topics.CLOCK_MAPS.name)
        has_many = info is not None and info.count >= MIN_PIECES_FOR_NEARBY
        return has_many and bool(device_channels(self._rig))

    def blocks(
        self, names: Collection[str], span: Span, decode: BlockSource, fallback: BlockSource
    ) -> Iterator[tuple[str, Samples]]:
        """Yield the blocks of a span on the rig's clock, each with its channel's name.

        Args:
            names: The channels.
            span: The first and the last receive time.
            decode: Gives blocks with raw stamps.
            fallback: Gives blocks that are placed with all pieces. Once a sample of a channel fits
                no nearby piece, the rest of that channel comes from here, after the other channels.
        """
        first_ns, last_ns = span
        pieces = self._pieces_near(span, _NEAR_BEFORE_NS)
        read_early_ns = _READ_EARLY_NS
        if _has_jump(pieces):
            pieces = self._pieces_near(span, _NEAR_BEFORE_JUMP_NS)
            read_early_ns = 0  # It would be too short a lead-in.
        clocks = BagClocks(self._rig, self._receive_clock, pieces)
        # Only channels that have pieces are named, so that nothing is fitted.
        timeline = clocks.timeline_for_span({piece.channel for piece in pieces}, last_ns, decode)

        # How many rows have been yielded, for each channel that has had any in the span.
        yielded_rows: Counter[str] = Counter()
        for name, raw in decode(names, (first_ns - read_early_ns, last_ns)):
            early_rows = int(raw.receive_ns.searchsorted(first_ns))
            if early_rows:
                timeline.place(name, raw[:early_rows], final=True)
            if early_rows == len(raw):
                continue
            if name not in yielded_rows:
                past = (first_ns - _NEAR_BEFORE_JUMP_NS, first_ns - 1)
                clocks.lead_in(timeline, name, past, decode)
                yielded_rows[name] = 0
            samples = timeline.place(name, raw[early_rows:], final=True)
            if not timeline.unmapped[name]:
                yielded_rows[name] += len(samples)
                yield name, samples

        for name, row_count in yielded_rows.items():
            if timeline.unmapped[name]:
                yield from _skip_rows(fallback([name], span), row_count)

    def _pieces_near(self, span: Span, before_ns: int) -> list[ClockPiece]:
        """Return the pieces received from ``before_ns`` before a span until shortly after it."""
        bag_first_ns, bag_last_ns = self._reader.span or span
        start_ns = max(bag_first_ns, span[0] - before_ns)
        end_ns = min(bag_last_ns, span[1] + _NEAR_AFTER_NS)
        seconds = range(start_ns // SECOND, end_ns // SECOND + 1)
        unsearched = [second for second in seconds if second not in self._pieces_of_second]
        if unsearched:
            self._search(range(unsearched[0], unsearched[-1] + 1))
        pieces = [piece for second in seconds for piece in self._pieces_of_second[second]]
        return list(dict.fromkeys(pieces))

    def _search(self, seconds: range) -> None:
        """Read and keep the pieces that were received in these whole seconds."""
        found: dict[int, list[ClockPiece]] = {second: [] for second in seconds}
        span = (seconds.start * SECOND, seconds.stop * SECOND - 1)
        for receive_ns, message in read_with_times(self._reader, topics.CLOCK_MAPS, span):
            found[receive_ns // SECOND].append(ClockPiece.from_message(message))
        # They are added in one step, so that another thread never sees half of a second.
        self._pieces_of_second.update(found)


def _skip_rows(blocks: Iterator[tuple[str, Samples]], count: int) -> Iterator[tuple[str, Samples]]:
    """Yield one channel's blocks without their first ``count`` rows in all."""
    for name, samples in blocks:
        if len(samples) > count:
            yield name, samples[count:]
        count = max(0, count - len(samples))
