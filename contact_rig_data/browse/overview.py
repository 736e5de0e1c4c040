"""Envelopes and gaps of a whole recording, built a moment at a time."""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import MILLISECOND
from contact_rig_data.browse.envelope import NO_GAPS, Band, Envelope, Gaps
from contact_rig_data.browse.source import Source, gaps_in
from contact_rig_data.browse.traces import joined, traces_of

STRETCH_TILES = 10
_BYTES, _MOST_BINS = 64 << 20, 1 << 17
_SEAM = 128  # Messages on either side of a seam between stretches, to judge a gap across it.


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
        self._gaps = dict.fromkeys(source.channels, NO_GAPS)
        self._ends: dict[str, dict[int, tuple[Times, Times]]] = {
            name: {} for name in source.channels
        }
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
        gaps = self._gaps[name]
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
            for name, parts in times.items():
                ordered = np.sort(np.concatenate(parts))
                self._add_gaps(name, gaps_in(channels[name], ordered))
                self._ends[name][stretch] = ordered[:_SEAM].copy(), ordered[-_SEAM:].copy()
            self.done[stretch] = True
            for name in channels:
                self._close_seams(name, stretch)
            yield True

    def _close_seams(self, name: str, stretch: int) -> None:
        """Look for gaps between this stretch and the nearest ones that hold the channel."""
        ends = self._ends[name]
        before = max((other for other in ends if other < stretch), default=None)
        after = min((other for other in ends if other > stretch), default=None)
        pairs = [(before, stretch), (stretch, after)] if stretch in ends else [(before, after)]
        for left, right in pairs:
            if left is not None and right is not None and self.done[left:right].all():
                tail, head = ends[left][1], ends[right][0]
                gaps = gaps_in(self._source.channels[name], np.concatenate([tail, head]))
                self._add_gaps(name, gaps[gaps[:, 1] == head[0]])

    def _add_gaps(self, name: str, gaps: Gaps) -> None:
        if len(gaps):
            self._gaps[name] = np.concatenate([self._gaps[name], gaps])
