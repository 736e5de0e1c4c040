"""Any stretch of a recording at any zoom, without reading the rest."""

import time
from collections.abc import Sequence

import numpy as np

from contact_rig.rig.message_types import TF, WRENCH_BLOCK
from contact_rig.samples import Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse.commands import CommandView
from contact_rig_data.browse.envelope import NO_GAPS, Band, Gaps, merged
from contact_rig_data.browse.index import TILE_NS
from contact_rig_data.browse.overview import Overview
from contact_rig_data.browse.plots import goals_in_other_units
from contact_rig_data.browse.source import ANOTHER_CLOCK_NS, Source, gaps_in
from contact_rig_data.browse.tiles import CACHE_BYTES, Piece, TileCache
from contact_rig_data.browse.traces import joined
from contact_rig_data.recording import Recording

NATIVE_NS = 12 * SECOND
"""A stretch up to this long is drawn from the bag itself, and a longer one from the overview."""

_MOST_TILES = NATIVE_NS // TILE_NS + 12
_LEAST_REACH_NS, _MAX_REACH_NS = 10 * MILLISECOND, 4 * SECOND
_RAW_COUNTS = 100  # No taxel bears this many newtons.


class Browser:
    """Times are corrected ones, on the rig's clock, as ``Recording.read`` gives them.

    Attributes:
        start_ns: With ``end_ns``, the recording's extent. Commands count seconds from its start.
        earliest_ns: The first sample's time, if its latency puts it before the start.
        problems: What cannot be shown, and why. A channel's name is the key if it is left out.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._source = Source(recording)
        self._index, self.problems = self._source.index, self._source.problems
        self._cache = TileCache(self._source)
        opening = list(range(min(2, self._index.count)))
        self._cache.load(opening)
        self.start_ns, self.end_ns, self._delay_ns = self._source.extent()
        self._commands = CommandView(self._source, self._cache, self._delay_ns, self.end_ns)
        self._tf_periods_ns = self._periods_on_tf(opening)
        steady = [name for name in self.names if not self._source.channels[name].may_pause]
        firsts = (int(t) for name in steady for t in np.sort(self._times(name, opening))[:1])
        self.earliest_ns = min(
            [self.start_ns, *(t for t in firsts if t > self.start_ns - ANOTHER_CLOCK_NS)]
        )
        self._columns = {
            name: self._traces(name, opening).columns for name in self._source.channels
        }
        self._offsets = {
            name: piece.samples[:1]
            for name in recording.rig.of_kind("tactile")
            for piece in self._cache.pieces(name, opening)[:1]
            if (np.abs(piece.samples.field("normal")[0]) > _RAW_COUNTS).any()
        }
        width = sum(len(columns) or 4 for columns in self._columns.values())
        self._overview = Overview(
            self._source, self.earliest_ns - SECOND, self.end_ns + SECOND, width
        )

    @property
    def names(self) -> list[str]:
        """The channels that can be shown."""
        return self._source.names

    @property
    def progress(self) -> float:
        """The share of the recording that the overview holds."""
        return float(self._overview.done.mean())

    def columns(self, name: str) -> tuple[str, ...]:
        """The columns of a channel's traces, as far as they have been met."""
        return tuple(dict.fromkeys(self._columns[name] + self._overview.envelopes[name].columns))

    def apart(self) -> frozenset[str]:
        """The commands that are, as far as has been read, in other units than their channel."""
        return goals_in_other_units(self.recording.rig, self._source.largest)

    def offsets(self, name: str) -> Samples | None:
        """The first sample of a pad that gives raw counts, of which only changes can be read."""
        return self._offsets.get(name)

    def advance(self, seconds: float = float("inf")) -> bool:
        """Work on the overview for about this long. Returns whether work is left."""
        deadline = time.monotonic() + seconds
        while self._overview.step():
            if time.monotonic() >= deadline:
                return True
        return False

    def bands(self, start_ns: int, end_ns: int, pixels: int) -> tuple[dict[str, Band], Gaps]:
        """Every channel between two times, and the stretches that have yet to be read."""
        self._overview.focus = self._index.tile_at((start_ns + end_ns) // 2 + self._delay_ns)
        bin_ns = max(1, (end_ns - start_ns) // max(1, pixels))
        tiles = self._load(self.names, start_ns, end_ns) if end_ns - start_ns <= NATIVE_NS else None
        if tiles is None:
            bands = {n: self._overview_band(n, start_ns, end_ns, bin_ns) for n in self.names}
            return bands, self._overview.pending() - self._delay_ns
        bands = {n: self._band(n, tiles, start_ns, end_ns, bin_ns) for n in self.names}
        return bands, NO_GAPS

    def overview(self, name: str, columns: Sequence[str], pixels: int) -> Band:
        """Some columns of one channel from start to end, as far as it has been read."""
        bin_ns = (self.end_ns - self.start_ns) // max(1, pixels)
        envelope = self._overview.envelopes[name]
        return envelope.band(self.start_ns, self.end_ns, bin_ns, NO_GAPS, columns)

    def period_ns(self, name: str) -> int:
        """The mean time between a channel's messages."""
        if name in self._tf_periods_ns:
            return self._tf_periods_ns[name]
        info = self.recording.reader.topics.get(self.recording.rig.channels[name].topic)
        return (self.end_ns - self.start_ns) // max(1, info.count if info else 0)

    def sample(self, name: str, time_ns: int) -> Samples | None:
        """The message nearest to a time, with its picture; None in a gap."""
        found = self._nearest(name, time_ns, of_traces=False)
        return self._cache.row(name, *found) if found else None

    def values(self, name: str, time_ns: int) -> dict[str, float]:
        """A channel's traces at the sample nearest to a time, or the command that is in force.

        In a gap there is nothing.
        """
        if self._source.channels[name].spec.is_command:
            tiles = self._load([name], time_ns, time_ns) or []
            return self._commands.in_force(name, tiles, time_ns, 2 * self._reach_ns(name))
        found = self._nearest(name, time_ns, of_traces=True)
        if not found:
            return {}
        traces = found[0].traces
        return dict(zip(traces.columns, traces.values[found[1]].tolist(), strict=True))

    def step(self, name: str, time_ns: int, direction: int) -> int | None:
        """The time of a channel's next (1) or previous (-1) message, if one is within seconds."""
        for reach_ns in (SECOND // 4, _MAX_REACH_NS, 4 * _MAX_REACH_NS):
            start_ns, end_ns = sorted((time_ns, time_ns + direction * reach_ns))
            away = (
                self._times(name, self._load([name], start_ns, end_ns) or []) - time_ns
            ) * direction
            if (ahead := away[(away > 0) & (away <= reach_ns)]).size:
                return time_ns + direction * int(ahead.min())
        return None

    def _load(self, names: list[str], start_ns: int, end_ns: int) -> list[int] | None:
        """Hold the tiles of a stretch and of the samples beside it; None if they are too many."""
        while True:
            wanted = np.zeros(self._index.count, bool)
            for name in names:
                reach_ns = self._reach_ns(name)
                wanted |= self._index.tiles(
                    name, start_ns - reach_ns, end_ns + reach_ns, self._delay_ns
                )
                if self._source.channels[name].may_pause:
                    wanted[self._commands.tiles(start_ns, end_ns)] = True
            tiles: list[int] = np.flatnonzero(wanted).tolist()
            if len(tiles) > max(4, min(_MOST_TILES, CACHE_BYTES // self._cache.largest)):
                return None
            if not self._cache.load(tiles):
                return tiles

    def _reach_ns(self, name: str) -> int:
        """How far from a time a message may be and still stand for it."""
        channel = self._source.channels[name]
        if channel.may_pause:
            return _LEAST_REACH_NS  # What is in force from before is looked up on its own.
        least_ns = MILLISECOND if channel.spec.is_image else _LEAST_REACH_NS
        return min(_MAX_REACH_NS, max(least_ns, self.period_ns(name)))

    def _periods_on_tf(self, tiles: list[int]) -> dict[str, int]:
        """The measured period of each pose from /tf, whose messages are mostly of other frames."""
        periods = {}
        for name in self.names:
            info = self.recording.reader.topics[self._source.channels[name].topic]
            if info.schema.msgtype == TF:
                intervals = np.diff(np.unique(self._times(name, tiles))).astype(np.float64)
                periods[name] = int(np.median(intervals)) if len(intervals) else SECOND
        return periods

    def _nearest(self, name: str, time_ns: int, of_traces: bool) -> tuple[Piece, int] | None:
        info = self.recording.reader.topics.get(self.recording.rig.channels[name].topic)
        batched = info and info.schema.msgtype == WRENCH_BLOCK  # Its period is a whole block's.
        best, least_ns = None, _LEAST_REACH_NS if batched else self._reach_ns(name)
        for piece in self._cache.pieces(name, self._load([name], time_ns, time_ns) or []):
            away = np.abs((piece.traces if of_traces else piece.samples).time_ns - time_ns)
            if len(away) and away.min() <= least_ns:
                best, least_ns = (piece, int(away.argmin())), int(away.min())
        return best

    def _traces(self, name: str, tiles: list[int]) -> Samples:
        return joined([piece.traces for piece in self._cache.pieces(name, tiles)])

    def _times(self, name: str, tiles: list[int]) -> Times:
        parts = [piece.samples.time_ns for piece in self._cache.pieces(name, tiles)]
        return np.concatenate([np.empty(0, np.int64), *parts])

    def _band(self, name: str, tiles: list[int], start_ns: int, end_ns: int, bin_ns: int) -> Band:
        channel = self._source.channels[name]
        near = gaps_in(channel, self._times(name, tiles))
        gaps = merged(near, self._overview.gaps(name, start_ns, end_ns))
        if channel.spec.is_command:
            band = self._commands.native_band(name, tiles, (start_ns, end_ns), bin_ns, gaps)
        else:
            traces = self._traces(name, tiles)
            first, stop = np.searchsorted(traces.time_ns, (start_ns, end_ns))
            pixels = (end_ns - start_ns) // bin_ns
            band = Band.of(traces[max(0, first - 1) : stop + 1], gaps, bin_ns, 2 * pixels)
        self._columns[name] = tuple(dict.fromkeys(self._columns[name] + band.columns))
        return band

    def _overview_band(self, name: str, start_ns: int, end_ns: int, bin_ns: int) -> Band:
        if not self._source.channels[name].spec.is_command:
            return self._overview.band(name, start_ns, end_ns, bin_ns)
        gaps = self._overview.gaps(name, start_ns, end_ns)
        envelope = self._overview.envelopes[name]
        band = self._commands.envelope_band(name, envelope, (start_ns, end_ns), bin_ns, gaps)
        self._columns[name] = tuple(dict.fromkeys(self._columns[name] + band.columns))
        return band
