"""The seconds of a bag that were looked at last, at native rate and in bounded memory."""

from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from contact_rig.samples import Samples
from contact_rig_data.browse.source import Source
from contact_rig_data.browse.traces import traces_of

CACHE_BYTES = 96 << 20
_PICTURE_BYTES = 4 << 20  # In one tile. Further pictures are read again when they are shown.


@dataclass(frozen=True)
class Piece:
    """Consecutive messages of one channel within one tile, and their traces."""

    tile: int
    samples: Samples
    traces: Samples


class TileCache:
    """Drops the least recently used tiles beyond ``CACHE_BYTES``.

    Attributes:
        largest: The bytes of the largest tile so far.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._tiles: OrderedDict[int, dict[str, list[Piece]]] = OrderedDict()
        self._sizes: dict[int, int] = {}
        self.largest = 1

    @property
    def size(self) -> int:
        """The bytes that are held."""
        return sum(self._sizes.values())

    def load(self, tiles: Iterable[int]) -> bool:
        """Make sure that these tiles are held. Returns whether any had to be read."""
        wanted = sorted(tiles)
        missing = np.array([tile for tile in wanted if tile not in self._tiles], np.int64)
        for run in np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1):
            if len(run):
                self._read(int(run[0]), int(run[-1]) + 1)
        for tile in wanted:
            self._tiles.move_to_end(tile)
        while self.size > CACHE_BYTES and len(self._tiles) > len(wanted):
            del self._sizes[self._tiles.popitem(last=False)[0]]
        return len(missing) > 0

    def pieces(self, name: str, tiles: Iterable[int]) -> list[Piece]:
        """What the held ones of these tiles have of a channel."""
        return [piece for tile in tiles for piece in self._tiles.get(tile, {}).get(name, ())]

    def row(self, name: str, piece: Piece, row: int) -> Samples:
        """One message of a piece, with its picture."""
        one = piece.samples[row : row + 1]
        if one.payloads or not self._source.channels[name].spec.is_image:
            return one
        recording, span = (
            self._source.recording,
            self._source.index.span(piece.tile, piece.tile + 1),
        )
        if not recording.receive_clock.has_ticks:
            span = (int(one.receive_ns[0]) + recording.receive_clock.offset_ns,) * 2
        for _, block in recording.blocks([name], span, nearby_clocks=True):
            same = (block.stamp_ns == one.stamp_ns[0]) & (block.receive_ns == one.receive_ns[0])
            if same.any():
                return replace(one, payloads=(block.payloads[same.argmax()],))
        return one

    def _read(self, first: int, stop: int) -> None:
        for tile in range(first, stop):
            self._tiles[tile], self._sizes[tile] = defaultdict(list), 0
        pictures: dict[int, int] = defaultdict(int)
        for name, tile, samples, traces in self._parts(first, stop):
            is_image = self._source.channels[name].spec.is_image
            size = sum(len(p.data) for p in samples.payloads) if is_image else 0
            if not size or pictures[tile] + size > _PICTURE_BYTES:
                samples, size = replace(samples, payloads=()), 0
            pictures[tile] += size
            self._sizes[tile] += size + _bytes(samples) + _bytes(traces)
            self._tiles[tile][name].append(Piece(tile, samples, traces))
            self.largest = max(self.largest, self._sizes[tile])

    def _parts(self, first: int, stop: int) -> Iterator[tuple[str, int, Samples, Samples]]:
        for name, block, cuts in self._source.read(first, stop):
            spec = self._source.channels[name].spec
            whole = None if spec.is_sound else traces_of(spec, block)  # Audio's has more rows.
            for tile, rows in cuts:
                part = block[rows]
                yield name, tile, part, traces_of(spec, part) if whole is None else whole[rows]


def _bytes(samples: Samples) -> int:
    return samples.values.nbytes + 3 * samples.time_ns.nbytes
