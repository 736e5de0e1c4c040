"""Device clocks in a bag, so that a part of a channel gets the times that it has in the whole."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby

from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig.units import SECOND
from contact_rig_data.bags.limits import MAX_TIME_NS
from contact_rig_sync.clocks import ClockPiece, ReceiveClock
from contact_rig_sync.clocks.timeline import RigTimeline

# Gives decoded blocks, with raw stamps, of some channels during a span of receive times.
Source = Callable[[Collection[str], tuple[int, int]], Iterator[tuple[str, Samples]]]

_LEAD_NS = SECOND // 4
# Around a jump, two pieces may hold one stamp, and a wrong one lasts until it expires.
_LEAD_WITH_JUMPS_NS = 3 * SECOND
_FITTING = threading.Lock()


class RecordedClocks:
    """Applies the ``recorded`` mappings, and fits as the sync node would where there is none.

    A fit depends on all earlier samples. It is made once, as far as reads have needed it.
    """

    def __init__(self, rig: Rig, receive: ReceiveClock, recorded: Sequence[ClockPiece]) -> None:
        self._rig, self._receive = rig, receive
        devices = [name for name, channel in rig.channels.items() if channel.clock == "device"]
        self._pieces = {name: [p for p in recorded if p.channel == name] for name in devices}
        self._fitted_until = {name: -1 for name, pieces in self._pieces.items() if not pieces}
        self._fits = {name: RigTimeline(rig, receive, [name]) for name in self._fitted_until}

    def whole(self) -> RigTimeline:
        """A timeline for reading from the start."""
        timeline = RigTimeline(self._rig, self._receive, self._fits)
        for name in self._pieces.keys() - self._fits.keys():
            timeline.follow(self._pieces[name])
        return timeline

    def learn(self, names: Collection[str], timeline: RigTimeline) -> None:
        """Keep what a timeline from ``whole`` fitted, once it has had all of ``names``."""
        with _FITTING:
            for name in self._fits.keys() & names:
                self._pieces[name] = [piece for piece in timeline.fitted if piece.channel == name]
                self._fitted_until[name] = MAX_TIME_NS

    def part(self, names: Collection[str], until_ns: int, source: Source) -> RigTimeline:
        """A timeline for reading up to a receive time. Each channel then needs ``lead_in``."""
        until_ns = min(until_ns, MAX_TIME_NS)
        with _FITTING:
            behind = sorted((ns, n) for n, ns in self._fitted_until.items() if n in names)
            for from_ns, group in groupby(behind, key=lambda pair: pair[0]):
                if from_ns < until_ns:
                    self._fit([name for _, name in group], (from_ns + 1, until_ns), source)
        timeline = RigTimeline(self._rig, self._receive)
        for name in self._pieces.keys() & names:
            timeline.follow(self._pieces[name])
        return timeline

    def lead_in(
        self, timeline: RigTimeline, name: str, span: tuple[int, int], source: Source
    ) -> None:
        """Let ``timeline`` find its place in a mapping, from the last samples of ``span``."""
        if not self._pieces.get(name):
            return
        jumps = any(piece.after_stamp_ns for piece in self._pieces[name])
        length_ns, start_ns = _LEAD_WITH_JUMPS_NS if jumps else _LEAD_NS, span[1] + 1
        while start_ns > span[0] and timeline.piece(name) is None:
            start_ns, length_ns = span[1] - length_ns, 4 * length_ns
            for _, samples in source([name], (start_ns, span[1])):
                timeline.place(name, samples, final=True)
        del timeline.unstamped[name], timeline.unmapped[name]

    def _fit(self, names: list[str], span: tuple[int, int], source: Source) -> None:
        try:
            for name, samples in source(names, span):
                self._fits[name].place(name, samples, final=True)
        except BaseException:  # The next attempt must not give a fit the same samples twice.
            self._fits |= {name: RigTimeline(self._rig, self._receive, [name]) for name in names}
            self._fitted_until |= dict.fromkeys(names, -1)
            raise
        for name in names:
            self._pieces[name], self._fitted_until[name] = list(self._fits[name].fitted), span[1]
