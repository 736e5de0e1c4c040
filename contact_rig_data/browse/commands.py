"""A recording's commands for display: held as steps, from before a view to its end."""

from dataclasses import replace

import numpy as np

from contact_rig.samples import Samples
from contact_rig.units import MILLISECOND, from_ms
from contact_rig_data.browse.earlier import EarlierCommands
from contact_rig_data.browse.envelope import Band, Envelope, Gaps
from contact_rig_data.browse.source import Source
from contact_rig_data.browse.steps import Steps, filled_forward, timed_out
from contact_rig_data.browse.tiles import TileCache
from contact_rig_data.browse.traces import joined

View = tuple[int, int]
"""The first and the last time that are shown."""

_SLACK_NS = 100 * MILLISECOND  # How much a command's delay may differ from the usual one.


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
        self._delay_ns = delay_ns
        self._end_ns = end_ns
        self._earlier = EarlierCommands(source)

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
        values = traces.values[row]
        if channel.timeout_ms and age_ns > from_ms(channel.timeout_ms):
            values = timed_out(values, traces.columns)
        return dict(zip(traces.columns, values.tolist(), strict=True))

    def native_band(self, name: str, tiles: list[int], view: View, bin_ns: int, gaps: Gaps) -> Band:
        """A command's steps, from its messages in some tiles."""
        traces = self._traces(name, tiles, view[0])
        first, stop = traces.time_ns.searchsorted(view, "right")
        traces = traces[max(0, first - 1) : stop + 1]
        if not len(traces):
            return Band.of(traces, gaps, bin_ns, 0)
        return self._band(name, Steps.of(traces, bin_ns), traces.columns, view, bin_ns, gaps)

    def envelope_band(
        self, name: str, envelope: Envelope, view: View, bin_ns: int, gaps: Gaps
    ) -> Band:
        """A command's steps, from as much of its envelope as has been read."""
        tile = self.tiles(*view).start
        from_ns = min(view[0], int(self._source.index.edges[tile]) - self._delay_ns)
        steps = envelope.steps(from_ns, view[1], bin_ns)
        columns = envelope.columns
        begins_before = bool((steps.time_ns[:1] <= view[0]).any())
        if self._source.channels[name].may_pause and not begins_before:
            # The first tile may hold a latched command, which is older than the envelope.
            earlier = self._earlier.before(name, max(tile, 1))
            first_ns = steps.time_ns[0] if len(steps.time_ns) else view[1]
            earlier = earlier[earlier.time_ns < min(first_ns, view[0])][-1:]
            if len(earlier):
                tables = [
                    joined([Samples.at(steps.time_ns, table, columns), earlier])
                    for table in (steps.low, steps.high, steps.last)
                ]
                steps = Steps(tables[0].time_ns, *(table.values for table in tables))
                columns = tables[0].columns
        steps = steps._replace(last=filled_forward(steps.last))
        return self._band(name, steps, columns, view, max(bin_ns, envelope.bin_ns), gaps)

    def _traces(self, name: str, tiles: list[int], start_ns: int) -> Samples:
        """The messages in some tiles, after the one that is in force at ``start_ns``."""
        may_pause = self._source.channels[name].may_pause
        first = self.tiles(start_ns, start_ns).start if may_pause else 0
        pieces = self._cache.pieces(name, [tile for tile in tiles if tile >= first])
        traces = joined([piece.traces for piece in pieces])
        given = np.isfinite(traces.values[traces.time_ns <= start_ns]).any(axis=0)
        if may_pause and not (len(traces) and given.all()):
            traces = joined([self._earlier.before(name, first), traces])
        return replace(traces, values=filled_forward(traces.values))

    def _band(
        self, name: str, steps: Steps, columns: tuple[str, ...], view: View, bin_ns: int, gaps: Gaps
    ) -> Band:
        """The corners of the steps, up to the end of the view if the command may pause."""
        channel = self._source.channels[name]
        steps = steps.with_stops(channel, columns, bin_ns).since(view[0])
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
