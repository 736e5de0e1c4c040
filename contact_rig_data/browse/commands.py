"""A recording's commands for display: held as steps, from before a view to its end."""

from dataclasses import replace

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import MILLISECOND
from contact_rig_data.browse.envelope import Band, Envelope, Gaps
from contact_rig_data.browse.source import ANOTHER_CLOCK_NS, Source
from contact_rig_data.browse.steps import Steps, filled_forward
from contact_rig_data.browse.tiles import TileCache
from contact_rig_data.browse.traces import joined, traces_of

View = tuple[int, int]
"""The first and the last time that are shown."""

_SLACK_NS = 100 * MILLISECOND  # How far a command's time may be from its receive time.


class CommandView:
    """Gives the bands and the values of command channels.

    Args:
        source: The recording.
        cache: Holds the tiles that the methods are given.
        delay_ns: How long after their time the recording's samples usually arrive.
        end_ns: The end of the recording, where the last command ends.
    """

    def __init__(self, source: Source, cache: TileCache, delay_ns: int, end_ns: int) -> None:
        self._source = source
        self._cache = cache
        # A command has next to no latency, so only a bag on another clock shifts it.
        self._delay_ns = delay_ns if abs(delay_ns) > ANOTHER_CLOCK_NS else 0
        self._end_ns = end_ns
        self._found: dict[tuple[str, int], Samples] = {}

    def tiles(self, start_ns: int, end_ns: int) -> slice:
        """The tiles in which the commands between two times were received."""
        index = self._source.index
        first = index.tile_at(start_ns + self._delay_ns - _SLACK_NS)
        return slice(first, index.tile_at(end_ns + self._delay_ns + _SLACK_NS) + 1)

    def in_force(
        self, name: str, tiles: list[int], time_ns: int, reach_ns: int
    ) -> dict[str, float]:
        """A command's values at a time.

        There are none before the first, nor once a steady stream has been silent for ``reach_ns``.
        """
        channel = self._source.channels[name]
        traces = self._traces(name, tiles, time_ns)
        row = int(traces.time_ns.searchsorted(time_ns, "right")) - 1
        if row < 0:
            return {}
        age_ns = time_ns - int(traces.time_ns[row])
        if age_ns > reach_ns and not channel.may_pause:
            return {}
        return dict(zip(traces.columns, traces.values[row].tolist(), strict=True))

    def native_band(self, name: str, tiles: list[int], view: View, bin_ns: int, gaps: Gaps) -> Band:
        """A command's steps, from its messages in some tiles."""
        traces = self._traces(name, tiles, view[0])
        first, stop = traces.time_ns.searchsorted(view, "right")
        traces = traces[max(0, first - 1) : stop + 1]
        if not len(traces):
            return Band.of(traces, gaps, bin_ns, 0)
        return self._band(name, Steps.of(traces, bin_ns), traces.columns, view, gaps)

    def envelope_band(
        self, name: str, envelope: Envelope, view: View, bin_ns: int, gaps: Gaps
    ) -> Band:
        """A command's steps, from as much of its envelope as has been read."""
        tile = self.tiles(*view).start
        from_ns = min(view[0], int(self._source.index.edges[tile]) - self._delay_ns)
        steps = envelope.steps(from_ns, view[1], bin_ns)
        columns = envelope.columns
        given = np.isfinite(steps.last[steps.time_ns <= view[0]]).any(axis=0)
        if self._source.channels[name].may_pause and not (columns and given.all()):
            earlier = self._earlier(name, view[0])
            tables = [
                joined([earlier, Samples.at(steps.time_ns, table, columns)])
                for table in (steps.low, steps.high, steps.last)
            ]
            steps = Steps(tables[0].time_ns, *(table.values for table in tables))
            columns = tables[0].columns
        steps = steps._replace(last=filled_forward(steps.last))
        return self._band(name, steps, columns, view, gaps)

    def _traces(self, name: str, tiles: list[int], start_ns: int) -> Samples:
        """The messages in some tiles, after the one that is in force at ``start_ns``."""
        may_pause = self._source.channels[name].may_pause
        first = self.tiles(start_ns, start_ns).start if may_pause else 0
        pieces = self._cache.pieces(name, [tile for tile in tiles if tile >= first])
        traces = joined([piece.traces for piece in pieces])
        given = np.isfinite(traces.values[traces.time_ns <= start_ns]).any(axis=0)
        if may_pause and not (len(traces) and given.all()):
            traces = joined([self._earlier(name, start_ns), traces])
        return replace(traces, values=filled_forward(traces.values))

    def _earlier(self, name: str, start_ns: int) -> Samples:
        """What was in force shortly after the start of the first tile of a view.

        That is one search for each tile, however the view moves within it.
        """
        edge_ns = int(self._source.index.edges[self.tiles(start_ns, start_ns).start])
        time_ns = min(edge_ns - self._delay_ns + _SLACK_NS, start_ns + 1)
        if (name, time_ns) not in self._found:
            try:
                rows = self._source.recording.command_before(name, time_ns)
            except (BagError, ChannelError):
                rows = EMPTY  # The source reports it when it reads those tiles.
            self._found[name, time_ns] = traces_of(self._source.channels[name].spec, rows)
        return self._found[name, time_ns]

    def _band(
        self, name: str, steps: Steps, columns: tuple[str, ...], view: View, gaps: Gaps
    ) -> Band:
        """The corners of the steps, up to the end of the view if the command may pause."""
        channel = self._source.channels[name]
        steps = steps.since(view[0])
        after_gaps = steps.time_ns.searchsorted(gaps.sum(axis=1) // 2)
        time_ns, values = steps.corners(after_gaps[after_gaps < len(steps.time_ns)])
        until_ns = min(view[1], self._end_ns)
        if channel.may_pause and len(time_ns):
            if time_ns[-1] < until_ns:
                time_ns = np.append(time_ns, until_ns)
                values = np.vstack([values, values[-1]])
            # A dashed line that starts hours away takes long to draw.
            margin_ns = view[1] - view[0]
            time_ns = time_ns.clip(view[0] - margin_ns, view[1] + margin_ns)
        return Band(time_ns, values, values, columns, gaps, held=True)
