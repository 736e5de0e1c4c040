"""Envelopes and gaps of a whole recording, built a moment at a time."""

from collections.abc import Iterator

import numpy as np

from contact_rig.rig import Channel
from contact_rig.samples import Times
from contact_rig.units import MILLISECOND
from contact_rig_data.browse.envelope import NO_GAPS, Band, Envelope, Gaps
from contact_rig_data.browse.source import Source, gap_spans, gaps_in
from contact_rig_data.browse.traces import joined, traces_of
from contact_rig_sync.validity.gaps import GapFinder, LongInterval

STRETCH_TILES = 10
_BYTES, _MOST_BINS = 64 << 20, 1 << 17


class Overview:
    """The bag is read in stretches, those nearest to ``focus`` first.

    Attributes:
        focus: The tile that is being looked at.
        done: For each stretch, whether it is in the envelopes.
    """

    def __init__(self, source: Source, start_ns: int, end_ns: int, columns: int) -> None:
        self._source = source
        most = min(_MOST_BINS, _BYTES // (8 * max(1, columns)))
        bin_ns = max(MILLISECOND // 4, (end_ns - start_ns) // most + 1)
        count = (end_ns - start_ns) // bin_ns + 1
        self.envelopes = {
            name: Envelope(start_ns, bin_ns, count, channel.spec.is_command)
            for name, channel in source.channels.items()
        }
        self.done = np.zeros(-(-source.index.count // STRETCH_TILES), bool)
        self.focus = 0
        self._gaps = {name: _GapsByStretch(each) for name, each in source.channels.items()}
        self._steps = self._work()

    def step(self) -> bool:
        """Do a few milliseconds of the work. Returns whether there was any."""
        return next(self._steps, False)

    def band(self, name: str, start_ns: int, end_ns: int, bin_ns: int) -> Band:
        """What has been read of one channel between two times."""
        gaps = self.gaps(name, start_ns, end_ns)
        return self.envelopes[name].band(start_ns, end_ns, bin_ns, gaps)

    def gaps(self, name: str, start_ns: int, end_ns: int) -> Gaps:
        """The known holes of one channel that reach between two times."""
        gaps = self._gaps[name].spans
        return gaps[(gaps[:, 1] > start_ns) & (gaps[:, 0] < end_ns)]

    def pending(self) -> Gaps:
        """(P, 2) the receive times, on the rig's clock, that are still to be read."""
        changes = np.flatnonzero(np.diff(~self.done, prepend=False, append=False))
        index = self._source.index
        return index.edges[np.minimum(changes * STRETCH_TILES, index.count)].reshape(-1, 2)

    def _work(self) -> Iterator[bool]:
        while len(left := np.flatnonzero(~self.done)):
            stretch = int(left[np.abs(left - self.focus // STRETCH_TILES).argmin()])
            first = stretch * STRETCH_TILES
            channels = self._source.channels
            stop = min(first + STRETCH_TILES, self._source.index.count)
            times: dict[str, list[Times]] = {}
            for name, samples, _ in self._source.read(first, stop):
                self.envelopes[name].add(joined([traces_of(channels[name].spec, samples)]))
                times.setdefault(name, []).append(samples.time_ns)
                yield True
            self.done[stretch] = True
            for name, gaps in self._gaps.items():
                gaps.add(stretch, times.get(name, []), is_last=len(left) == 1)
            yield True


class _GapsByStretch:
    """One channel's gaps, from stretches that come in any order.

    A verdict depends on the samples before it. So a stretch is first judged by itself, and again
    as ``inspect`` judges it once all earlier ones have been read.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._finder = GapFinder(channel.rate_hz)
        self._intervals: list[LongInterval] = []
        self._next = 0
        self._waiting: dict[int, tuple[Times, Gaps]] = {}
        self._settled = NO_GAPS
        self.spans = NO_GAPS

    def add(self, stretch: int, blocks: list[Times], is_last: bool) -> None:
        """Take the times of a stretch. ``is_last`` says that no other is left to read."""
        if self._channel.may_pause:
            return
        times = np.concatenate([np.empty(0, np.int64), *blocks])
        alone = NO_GAPS if stretch == self._next else gaps_in(self._channel, times)
        self._waiting[stretch] = times, alone
        while self._next in self._waiting:
            times, _ = self._waiting.pop(self._next)
            self._next += 1
            if len(times):
                self._intervals += self._finder.push(times, times)
        if is_last:
            self._finder.finish()
        gaps = self._finder.without_excursions([each for each in self._intervals if each.is_gap])
        self._intervals = [each for each in self._intervals if each.settled_ns is None]
        self._settled = np.concatenate([self._settled, gap_spans(self._channel, gaps)])
        self.spans = np.concatenate([self._settled, *(own for _, own in self._waiting.values())])
