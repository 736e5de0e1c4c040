"""Any stretch of a recording at any zoom, without reading the rest.

``Browser`` answers questions about a short stretch or a moment from the cache of tiles, and about a
long stretch from the overview. It has no thread of its own: the caller builds the overview by
calling ``advance`` when it has time to spare.
"""

import time
from collections.abc import Sequence

import numpy as np

from contact_rig.rig.message_types import TF, WRENCH_BLOCK
from contact_rig.samples import Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse.bands import NO_GAPS, Band, Gaps, distinct_gaps, gaps_among
from contact_rig_data.browse.commands import CommandBands, ViewSpan
from contact_rig_data.browse.lanes import goals_in_other_units
from contact_rig_data.browse.overview import Overview
from contact_rig_data.browse.tile_cache import TileCache, TilePiece
from contact_rig_data.browse.tiles import ANOTHER_CLOCK_NS, TILE_NS, TileReader, clock_shift_ns
from contact_rig_data.browse.traces import join_traces
from contact_rig_data.recording import Recording

# All the numbers in this file were chosen by judgement.

# A view up to this long is drawn from the bag itself. A longer one would take too long to read, and
# is drawn from the overview.
_MAX_NATIVE_VIEW_NS = 12 * SECOND

# Such a view may need this many tiles, since channels with different latencies lie in different
# ones. If it needs more, or more than the cache holds, it is drawn from the overview after all.
_MAX_TILES = _MAX_NATIVE_VIEW_NS // TILE_NS + 12
# This many tiles are read however large they are, so that one moment can always be shown.
_ALWAYS_ALLOWED_TILES = 4

# This many tiles are read on opening, to learn the channels' columns and delays.
_OPENING_TILES = 2
# For the size of the envelopes, a channel that has shown no column by then is taken to have these.
_ASSUMED_COLUMNS = 4
# The envelopes reach this far beyond the recording, for samples whose corrected time lies outside.
_OVERVIEW_MARGIN_NS = SECOND

# A message stands for the times within its channel's *reach*, which is one period. It is at least
# this, so that jitter leaves no holes in a fast channel.
_MIN_REACH_NS = 10 * MILLISECOND
# For images the least is smaller, so that no picture is shown in place of a lost frame.
_MIN_IMAGE_REACH_NS = MILLISECOND
# It is at most this, so that a very slow channel does not make every view read many tiles.
_MAX_REACH_NS = 4 * SECOND

# ``step`` looks this far for a message, nearest first, so that the usual case reads little.
_STEP_SEARCHES_NS = (SECOND // 4, 4 * SECOND, 16 * SECOND)

# No taxel bears this many newtons, so a pad whose first sample is greater gives raw counts.
_MAX_TAXEL_FORCE_N = 100


class Browser:
    """Random access to one recording, for display.

    All times are nanoseconds of corrected time: on the rig's clock and with latency removed, as
    ``Recording.read`` gives them.

    Attributes:
        recording: The recording.
        start_ns: Its start, from which the command line counts seconds.
        end_ns: Its end.
        earliest_ns: The first sample's time if its latency puts it before the start, and else the
            start.
        problems: A sentence on each thing that cannot be shown. If the key is a channel's name,
            that channel is left out. More may be added as more is read.

    Raises:
        BagError: The bag is empty, or spans more than 48 hours.
        ChannelError: It has no channel of a known kind.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._reader = TileReader(recording)
        self._index = self._reader.index
        self._channels = self._reader.channels
        self.problems = self._reader.problems
        self._cache = TileCache(self._reader)
        opening = list(range(min(_OPENING_TILES, self._index.count)))
        self._cache.load(opening)

        # Where most stamps are on another clock than the receive times, the stamps decide.
        self._usual_delay_ns = self._reader.find_usual_delay_ns()
        shift_ns = clock_shift_ns(self._usual_delay_ns)
        self.start_ns = int(self._index.edges_ns[0]) - shift_ns
        self.end_ns = max(int(self._index.edges_ns[-1]) - shift_ns, self.start_ns + MILLISECOND)
        self.earliest_ns = self._find_earliest_ns(opening)

        self._tf_periods_ns = self._measure_tf_periods(opening)
        self._raw_count_offsets = self._find_raw_count_offsets(opening)
        self._columns = {name: self._traces(name, opening).columns for name in self._channels}
        self._commands = CommandBands(self._reader, self._cache, shift_ns, self.end_ns)
        self._overview = Overview(
            self._reader,
            self.earliest_ns - _OVERVIEW_MARGIN_NS,
            self.end_ns + _OVERVIEW_MARGIN_NS,
            column_count=sum(len(each) or _ASSUMED_COLUMNS for each in self._columns.values()),
        )

    @property
    def names(self) -> list[str]:
        """The channels that can be shown."""
        return self._reader.names

    @property
    def progress(self) -> float:
        """The share of the recording that the overview holds, from 0 to 1."""
        return self._overview.progress

    @property
    def cached_bytes(self) -> int:
        """The size of the samples that are held in memory, apart from the overview."""
        return self._cache.size_bytes

    def columns(self, name: str) -> tuple[str, ...]:
        """Return the columns of a channel's traces, as far as they have been met."""
        return tuple(dict.fromkeys(self._columns[name] + self._overview.envelopes[name].columns))

    def apart(self) -> frozenset[str]:
        """Return the commands that are, as far as has been read, in other units than their channel.

        ``plan_lanes`` gives those lanes of their own.
        """
        return goals_in_other_units(self.recording.rig, self._reader.largest_positions)

    def offsets(self, name: str) -> Samples | None:
        """Return the first sample of a pad that gives raw counts, and None for any other channel.

        Of such a pad, only the changes from that sample mean anything.
        """
        return self._raw_count_offsets.get(name)

    def advance(self, seconds: float = float("inf")) -> bool:
        """Work on the overview for about this long, and return whether work may be left."""
        deadline_s = time.monotonic() + seconds
        while self._overview.step():
            if time.monotonic() >= deadline_s:
                return True
        return False

    def bands(self, start_ns: int, end_ns: int, pixels: int) -> tuple[dict[str, Band], Gaps]:
        """Return every channel in a view. The overview then goes on from near that view.

        Args:
            start_ns: The view's start.
            end_ns: Its end.
            pixels: Its width. A band has no more detail than this can show.

        Returns:
            Each channel's band by name, and the (U, 2) stretches that the overview has yet to read.
            A view that is drawn from the bag itself has none of those.
        """
        middle_ns = (start_ns + end_ns) // 2
        self._overview.focus_tile = self._index.tile_at(middle_ns + self._usual_delay_ns)
        view = (start_ns, end_ns)
        bin_ns = max(1, (end_ns - start_ns) // max(1, pixels))
        tiles = None
        if end_ns - start_ns <= _MAX_NATIVE_VIEW_NS:
            tiles = self._load(self.names, start_ns, end_ns)
        if tiles is not None:
            bands = {name: self._band_from_tiles(name, tiles, view, bin_ns) for name in self.names}
            return bands, NO_GAPS
        bands = {name: self._band_from_overview(name, view, bin_ns) for name in self.names}
        return bands, self._overview.unread() - self._usual_delay_ns

    def overview(self, name: str, columns: Sequence[str], pixels: int) -> Band:
        """Return some columns of one channel from start to end, as far as it has been read."""
        bin_ns = (self.end_ns - self.start_ns) // max(1, pixels)
        envelope = self._overview.envelopes[name]
        return envelope.band(self.start_ns, self.end_ns, bin_ns, NO_GAPS, only=columns)

    def period_ns(self, name: str) -> int:
        """Return the mean time between a channel's messages."""
        if name in self._tf_periods_ns:
            return self._tf_periods_ns[name]
        topic = self.recording.reader.topics.get(self._channels[name].topic)
        message_count = topic.count if topic else 0
        return (self.end_ns - self.start_ns) // max(1, message_count)

    def sample(self, name: str, time_ns: int) -> Samples | None:
        """Return a channel's message nearest to a time, with its picture, or None in a gap."""
        nearest = self._nearest(name, time_ns, among_traces=False)
        if nearest is None:
            return None
        piece, row = nearest
        return self._cache.message(name, piece, row)

    def values(self, name: str, time_ns: int) -> dict[str, float]:
        """Return a channel's traces at a time, by column. In a gap there are none.

        They are those of the nearest sample or, for a command, of the one that is in force.
        """
        if self._channels[name].spec.is_command:
            tiles = self._load([name], time_ns, time_ns) or []
            # The nearest message is at most one reach away, so the one before is at most two.
            max_age_ns = 2 * self._reach_ns(name)
            return self._commands.in_force(name, tiles, time_ns, max_age_ns)
        nearest = self._nearest(name, time_ns, among_traces=True)
        if nearest is None:
            return {}
        piece, row = nearest
        return dict(zip(piece.traces.columns, piece.traces.values[row].tolist(), strict=True))

    def step(self, name: str, time_ns: int, direction: int) -> int | None:
        """Return the time of a channel's next or previous message, or None if none is within 16 s.

        Args:
            name: The channel.
            time_ns: The time to go from. A message at this very time does not count.
            direction: 1 for the next message, and -1 for the previous.
        """
        for search_ns in _STEP_SEARCHES_NS:
            start_ns, end_ns = sorted((time_ns, time_ns + direction * search_ns))
            tiles = self._load([name], start_ns, end_ns) or []
            distances_ns = (self._message_times(name, tiles) - time_ns) * direction
            ahead_ns = distances_ns[(distances_ns > 0) & (distances_ns <= search_ns)]
            if ahead_ns.size:
                return time_ns + direction * int(ahead_ns.min())
        return None

    def _find_earliest_ns(self, opening: list[int]) -> int:
        """Return the start, or the earliest time before it that a latency can explain."""
        earliest_ns = self.start_ns
        for name in self.names:
            times_ns = self._message_times(name, opening)
            if self._channels[name].may_pause or not len(times_ns):
                continue
            first_ns = int(times_ns.min())
            if first_ns > self.start_ns - ANOTHER_CLOCK_NS:
                earliest_ns = min(earliest_ns, first_ns)
        return earliest_ns

    def _measure_tf_periods(self, opening: list[int]) -> dict[str, int]:
        """Return the period of each pose from /tf, whose count of messages is mostly of others."""
        periods_ns = {}
        for name in self.names:
            if self._message_type(name) == TF:
                times_ns = np.unique(self._message_times(name, opening))
                intervals_ns = np.diff(times_ns).astype(np.float64)
                periods_ns[name] = int(np.median(intervals_ns)) if len(intervals_ns) else SECOND
        return periods_ns

    def _find_raw_count_offsets(self, opening: list[int]) -> dict[str, Samples]:
        """Return the first sample of each pad that gives raw counts."""
        offsets = {}
        for name in self.recording.rig.of_kind("tactile"):
            if pieces := self._cache.pieces(name, opening):
                first_sample = pieces[0].samples[:1]
                if (np.abs(first_sample.field("normal")) > _MAX_TAXEL_FORCE_N).any():
                    offsets[name] = first_sample
        return offsets

    def _message_type(self, name: str) -> str | None:
        topic = self.recording.reader.topics.get(self._channels[name].topic)
        return topic.schema.msgtype if topic else None

    def _reach_ns(self, name: str) -> int:
        """Return how far from a time a channel's message may be and still stand for it."""
        channel = self._channels[name]
        if channel.may_pause:
            return _MIN_REACH_NS  # The command that is in force from before is searched for.
        least_ns = _MIN_IMAGE_REACH_NS if channel.spec.is_image else _MIN_REACH_NS
        return min(_MAX_REACH_NS, max(least_ns, self.period_ns(name)))

    def _load(self, names: list[str], start_ns: int, end_ns: int) -> list[int] | None:
        """Have the cache hold a stretch of some channels, with the samples just outside it.

        Reading a tile may correct the index's estimates, so this repeats until nothing is missing.

        Returns:
            The tiles, or None if there are too many to hold.
        """
        while True:
            tiles = self._tiles_needed(names, start_ns, end_ns)
            allowed = max(_ALWAYS_ALLOWED_TILES, min(_MAX_TILES, self._cache.capacity_tiles))
            if len(tiles) > allowed:
                return None
            had_to_read = self._cache.load(tiles)
            if not had_to_read:
                return tiles

    def _tiles_needed(self, names: list[str], start_ns: int, end_ns: int) -> list[int]:
        is_needed = np.zeros(self._index.count, bool)
        for name in names:
            reach_ns = self._reach_ns(name)
            is_needed |= self._index.tiles_between(
                name, start_ns - reach_ns, end_ns + reach_ns, self._usual_delay_ns
            )
            if self._channels[name].may_pause:
                is_needed[self._commands.tiles_between(start_ns, end_ns)] = True
        tiles: list[int] = np.flatnonzero(is_needed).tolist()
        return tiles

    def _nearest(self, name: str, time_ns: int, among_traces: bool) -> tuple[TilePiece, int] | None:
        """Return the piece and the row that are nearest to a time, if they are within reach.

        The row is one of the piece's traces, or else of its samples. The two differ only for sound.
        """
        # The period of such a channel is that of whole blocks, which would reach into a lost one.
        comes_in_blocks = self._message_type(name) == WRENCH_BLOCK
        best_distance_ns = _MIN_REACH_NS if comes_in_blocks else self._reach_ns(name)
        best = None
        tiles = self._load([name], time_ns, time_ns) or []
        for piece in self._cache.pieces(name, tiles):
            rows = piece.traces if among_traces else piece.samples
            distances_ns = np.abs(rows.time_ns - time_ns)
            if len(distances_ns) and distances_ns.min() <= best_distance_ns:
                best = (piece, int(distances_ns.argmin()))
                best_distance_ns = int(distances_ns.min())
        return best

    def _traces(self, name: str, tiles: list[int]) -> Samples:
        return join_traces([piece.traces for piece in self._cache.pieces(name, tiles)])

    def _message_times(self, name: str, tiles: list[int]) -> Times:
        """Return the times of a channel's messages in some tiles, in order of arrival."""
        parts_ns = [piece.samples.time_ns for piece in self._cache.pieces(name, tiles)]
        return np.concatenate([np.empty(0, np.int64), *parts_ns])

    def _band_from_tiles(self, name: str, tiles: list[int], view: ViewSpan, bin_ns: int) -> Band:
        start_ns, end_ns = view
        channel = self._channels[name]
        # Only the overview knows of a gap that reaches beyond these tiles.
        gaps = distinct_gaps(
            gaps_among(channel, self._message_times(name, tiles)),
            self._overview.gaps(name, start_ns, end_ns),
        )
        if channel.spec.is_command:
            band = self._commands.band_from_tiles(name, tiles, view, bin_ns, gaps)
        else:
            traces = self._traces(name, tiles)
            first, stop = np.searchsorted(traces.time_ns, view)
            with_neighbours = traces[max(0, first - 1) : stop + 1]
            # A bin is drawn as two points, so up to that many samples cost no more to draw.
            bin_count = (end_ns - start_ns) // bin_ns
            band = Band.of(with_neighbours, gaps, bin_ns, most=2 * bin_count)
        self._note_columns(name, band)
        return band

    def _band_from_overview(self, name: str, view: ViewSpan, bin_ns: int) -> Band:
        start_ns, end_ns = view
        gaps = self._overview.gaps(name, start_ns, end_ns)
        envelope = self._overview.envelopes[name]
        if not self._channels[name].spec.is_command:
            return envelope.band(start_ns, end_ns, bin_ns, gaps)
        # A command from before the view may have columns that the envelope has not met.
        band = self._commands.band_from_envelope(name, envelope, view, bin_ns, gaps)
        self._note_columns(name, band)
        return band

    def _note_columns(self, name: str, band: Band) -> None:
        self._columns[name] = tuple(dict.fromkeys(self._columns[name] + band.columns))
