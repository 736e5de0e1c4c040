"""The command that was in force when a tile began, however long ago it was sent."""

from dataclasses import replace

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.samples import EMPTY, Samples
from contact_rig_data.browse.source import Source
from contact_rig_data.browse.steps import filled_forward
from contact_rig_data.browse.traces import joined, traces_of


class EarlierCommands:
    """Searches backwards through one channel, and remembers what it found for each tile."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._found: dict[str, dict[int, Samples]] = {}

    def before(self, name: str, tile: int) -> Samples:
        """The traces of a channel's last messages before a tile. Empty if it has sent none."""
        found = self._found.setdefault(name, {0: EMPTY})
        known = max(other for other in found if other <= tile)
        stop = tile
        length = 1
        traces = EMPTY
        while stop > known and not len(traces):
            first = max(known, stop - length)
            traces = self._last_messages(name, first, stop)
            stop = first
            length *= 2
        found[tile] = traces if len(traces) else found[known]
        return found[tile]

    def _last_messages(self, name: str, first: int, stop: int) -> Samples:
        """The rows of the last message in some tiles, which may be many, and the row before."""
        source = self._source
        try:
            blocks = [b for _, b in source.recording.blocks([name], source.index.span(first, stop))]
        except (BagError, ChannelError):
            return EMPTY  # The source reports it when it reads these tiles.
        blocks = [block for block in blocks if len(block)]
        if not blocks:
            return EMPTY
        count = 1 + np.count_nonzero(blocks[-1].receive_ns == blocks[-1].receive_ns[-1])
        traces = joined([traces_of(source.channels[name].spec, block) for block in blocks])
        traces = replace(traces, values=filled_forward(traces.values))
        return traces[np.arange(len(traces))[-count:]]
