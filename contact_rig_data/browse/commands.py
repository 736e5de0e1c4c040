"""A recording's commands for display: held as steps, from before a view to its end.

A command is in force from when it was sent until the next. One that *may pause* is sent only when
it changes, so the one in force at the start of a view may be hours old, and in no tile that the
view has read. The bag is then searched backwards for it.
"""

from dataclasses import replace

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.samples import EMPTY, Floats, Samples, Times
from contact_rig_data.browse.bands import Band, Gaps, Steps, filled_forward
from contact_rig_data.browse.overview import Envelope
from contact_rig_data.browse.tile_cache import TileCache
from contact_rig_data.browse.tiles import DELAY_SLACK_NS, TileReader
from contact_rig_data.browse.traces import join_traces, traces_of

ViewSpan = tuple[int, int]
"""The first and the last time that are shown, in nanoseconds of corrected time."""


class CommandBands:
    """Gives the bands and the values of command channels.

    Args:
        reader: Reads the recording.
        cache: Holds the tiles that the methods are given.
        clock_shift_ns: How far the bag's receive times are ahead of its stamps, if those are on
            another clock. A command has next to no latency, so this is taken as its whole delay.
        end_ns: The end of the recording, where the last command ends.
    """

    def __init__(
        self, reader: TileReader, cache: TileCache, clock_shift_ns: int, end_ns: int
    ) -> None:
        self._reader = reader
        self._cache = cache
        self._delay_ns = clock_shift_ns
        self._end_ns = end_ns
        # The results of searches in the bag, by the channel and the time that was searched from.
        self._searches: dict[tuple[str, int], Samples] = {}

    def tiles_between(self, start_ns: int, end_ns: int) -> slice:
        """Return the tiles in which the commands between two times were received."""
        last = self._reader.index.tile_at(end_ns + self._delay_ns + DELAY_SLACK_NS)
        return slice(self._first_tile(start_ns), last + 1)

    def in_force(
        self, name: str, tiles: list[int], time_ns: int, max_age_ns: int
    ) -> dict[str, float]:
        """Return a command's values at a time, by column. Before its first message there are none.

        Args:
            name: The command's channel.
            tiles: The tiles around that time, which the cache holds.
            time_ns: The time.
            max_age_ns: A command that may not pause has no values once it has been silent for
                longer than this, because that is a gap.
        """
        traces = self._traces(name, tiles, time_ns)
        row = int(traces.time_ns.searchsorted(time_ns, "right")) - 1
        if row < 0:
            return {}
        age_ns = time_ns - int(traces.time_ns[row])
        if age_ns > max_age_ns and not self._reader.channels[name].may_pause:
            return {}
        return dict(zip(traces.columns, traces.values[row].tolist(), strict=True))

    def band_from_tiles(
        self, name: str, tiles: list[int], view: ViewSpan, bin_ns: int, gaps: Gaps
    ) -> Band:
        """Return a command's band in a view, from its messages in tiles that the cache holds."""
        start_ns, _ = view
        traces = self._traces(name, tiles, start_ns)
        first, stop = traces.time_ns.searchsorted(view, "right")
        traces = traces[max(0, first - 1) : stop + 1]
        if not len(traces):
            return Band.of(traces, gaps, bin_ns, most=0)
        return self._band(name, Steps.of(traces, bin_ns), traces.columns, view, gaps)

    def band_from_envelope(
        self, name: str, envelope: Envelope, view: ViewSpan, bin_ns: int, gaps: Gaps
    ) -> Band:
        """Return a command's band in a view, from as much of its envelope as has been read."""
        start_ns, end_ns = view
        # From the start of the tile, since the search for an earlier command reaches only to there.
        steps = envelope.steps(min(start_ns, self._first_tile_start_ns(start_ns)), end_ns, bin_ns)
        columns = envelope.columns
        is_complete = bool(columns) and _all_given_by(start_ns, steps.time_ns, steps.last)
        if self._reader.channels[name].may_pause and not is_complete:
            earlier = self._search_before(name, start_ns)
            low = join_traces([earlier, Samples.at(steps.time_ns, steps.low, columns)])
            high = join_traces([earlier, Samples.at(steps.time_ns, steps.high, columns)])
            last = join_traces([earlier, Samples.at(steps.time_ns, steps.last, columns)])
            steps = Steps(low.time_ns, low.values, high.values, last.values)
            columns = low.columns
        steps = steps._replace(last=filled_forward(steps.last))
        return self._band(name, steps, columns, view, gaps)

    def _first_tile(self, start_ns: int) -> int:
        """Return the first tile in which a command from ``start_ns`` on may have been received."""
        return self._reader.index.tile_at(start_ns + self._delay_ns - DELAY_SLACK_NS)

    def _first_tile_start_ns(self, start_ns: int) -> int:
        """Return the start of that tile, in corrected time."""
        return int(self._reader.index.edges_ns[self._first_tile(start_ns)]) - self._delay_ns

    def _traces(self, name: str, tiles: list[int], start_ns: int) -> Samples:
        """Return a command's traces in some tiles, with missing values filled forward.

        If it may pause and the tiles lack what is in force at ``start_ns``, that is fetched from
        the bag and put first.
        """
        may_pause = self._reader.channels[name].may_pause
        if may_pause:
            # An earlier tile may hold a command that has been replaced in a tile that is not held.
            first_tile = self._first_tile(start_ns)
            tiles = [tile for tile in tiles if tile >= first_tile]
        traces = join_traces([piece.traces for piece in self._cache.pieces(name, tiles)])
        is_complete = len(traces) > 0 and _all_given_by(start_ns, traces.time_ns, traces.values)
        if may_pause and not is_complete:
            traces = join_traces([self._search_before(name, start_ns), traces])
        return replace(traces, values=filled_forward(traces.values))

    def _search_before(self, name: str, start_ns: int) -> Samples:
        """Return the traces that were in force shortly after the start of a view's first tile.

        Later ones are in the tiles. So there is one search for each tile, however the view moves
        within it.
        """
        time_ns = min(self._first_tile_start_ns(start_ns) + DELAY_SLACK_NS, start_ns + 1)
        if (name, time_ns) not in self._searches:
            try:
                messages = self._reader.recording.command_before(name, time_ns)
            except (BagError, ChannelError):
                messages = EMPTY  # The reader reports it when it reads those tiles.
            self._searches[name, time_ns] = traces_of(self._reader.channels[name].spec, messages)
        return self._searches[name, time_ns]

    def _band(
        self, name: str, steps: Steps, columns: tuple[str, ...], view: ViewSpan, gaps: Gaps
    ) -> Band:
        """Return the corners of the steps, up to the end of the view if the command may pause."""
        start_ns, end_ns = view
        steps = steps.since(start_ns)
        gap_middles_ns = gaps.sum(axis=1) // 2
        rows_after_gaps = steps.time_ns.searchsorted(gap_middles_ns)
        time_ns, values = steps.corners(rows_after_gaps[rows_after_gaps < len(steps.time_ns)])
        if self._reader.channels[name].may_pause and len(time_ns):
            held_until_ns = min(end_ns, self._end_ns)
            if time_ns[-1] < held_until_ns:
                time_ns = np.append(time_ns, held_until_ns)
                values = np.vstack([values, values[-1]])
            # A dashed line that starts hours away takes long to draw.
            width_ns = end_ns - start_ns
            time_ns = time_ns.clip(start_ns - width_ns, end_ns + width_ns)
        return Band(time_ns, values, values, columns, gaps, held=True)


def _all_given_by(time_ns: int, row_times_ns: Times, values: Floats) -> bool:
    """Return whether every column of (N, K) values has had a value by a time."""
    return bool(np.isfinite(values[row_times_ns <= time_ns]).any(axis=0).all())
