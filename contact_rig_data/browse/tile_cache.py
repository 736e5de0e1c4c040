"""The tiles of a bag that were looked at last, at native rate and in bounded memory.

Pictures would fill the cache at once. So a tile keeps only its first few megabytes of them, and of
the others only their times. Those are read from the bag again when they are shown.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from contact_rig.samples import Samples
from contact_rig_data.browse.tiles import TileReader
from contact_rig_data.browse.traces import traces_of

# The limit on the samples that are held, whatever the length of the recording. Chosen by judgement.
CACHE_BYTES = 96 << 20

# The limit on the pictures that one tile keeps. It leaves room in the cache for all the tiles of a
# view. Chosen by judgement.
PICTURE_BYTES_PER_TILE = 4 << 20


@dataclass(frozen=True)
class TilePiece:
    """Consecutive messages of one channel within one tile.

    Attributes:
        tile: The tile's number.
        samples: The messages. They have no payloads, except for the pictures that were kept.
        traces: Their traces.
    """

    tile: int
    samples: Samples
    traces: Samples


@dataclass
class _CachedTile:
    """One tile's pieces by channel, its size, and how much of that is pictures."""

    pieces: dict[str, list[TilePiece]] = field(default_factory=dict)
    size_bytes: int = 0
    picture_bytes: int = 0


class TileCache:
    """Holds tiles, and drops the least recently used ones beyond ``CACHE_BYTES``.

    Attributes:
        size_bytes: The size of all that is held.
    """

    def __init__(self, reader: TileReader) -> None:
        self._reader = reader
        # The least recently used comes first.
        self._tiles: OrderedDict[int, _CachedTile] = OrderedDict()
        self._largest_tile_bytes = 1
        self.size_bytes = 0

    @property
    def capacity_tiles(self) -> int:
        """How many tiles would fit if each were as large as the largest so far."""
        return CACHE_BYTES // self._largest_tile_bytes

    def load(self, tiles: Iterable[int]) -> bool:
        """Hold some tiles, even if they exceed the limit, and return whether any had to be read."""
        wanted = sorted(tiles)
        missing = np.array([tile for tile in wanted if tile not in self._tiles], np.int64)
        consecutive_runs = np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1)
        for run in consecutive_runs:
            if len(run):
                self._read(int(run[0]), int(run[-1]) + 1)
        for tile in wanted:
            self._tiles.move_to_end(tile)
        while self.size_bytes > CACHE_BYTES and len(self._tiles) > len(wanted):
            _, dropped = self._tiles.popitem(last=False)
            self.size_bytes -= dropped.size_bytes
        return len(missing) > 0

    def pieces(self, name: str, tiles: Iterable[int]) -> list[TilePiece]:
        """Return a channel's pieces in some tiles. A tile that is not held gives none."""
        held = [self._tiles[tile] for tile in tiles if tile in self._tiles]
        return [piece for tile in held for piece in tile.pieces.get(name, ())]

    def message(self, name: str, piece: TilePiece, row: int) -> Samples:
        """Return one row of a channel's piece, with its picture if it has one."""
        message = piece.samples[row : row + 1]
        if message.payloads or not self._reader.channels[name].spec.is_image:
            return message
        recording = self._reader.recording
        receive_ns = int(message.receive_ns[0])
        if recording.receive_clock.has_ticks:
            # The bag's own receive time cannot be worked out, so the whole tile is searched.
            bag_span = self._reader.index.bag_span(piece.tile, piece.tile + 1)
        else:
            bag_time_ns = receive_ns + recording.receive_clock.offset_ns
            bag_span = (bag_time_ns, bag_time_ns)
        for _, block in recording.blocks([name], bag_span, nearby_clocks=True):
            is_same = (block.stamp_ns == message.stamp_ns[0]) & (block.receive_ns == receive_ns)
            if is_same.any():
                return replace(message, payloads=(block.payloads[is_same.argmax()],))
        return message

    def _read(self, first: int, stop: int) -> None:
        """Read the tiles ``first`` up to ``stop`` into the cache."""
        for number in range(first, stop):
            self._tiles[number] = _CachedTile()
        for name, piece in self._read_pieces(first, stop):
            tile = self._tiles[piece.tile]
            piece_bytes = _array_bytes(piece.samples) + _array_bytes(piece.traces)
            picture_bytes = 0
            if self._reader.channels[name].spec.is_image:
                picture_bytes = sum(len(picture.data) for picture in piece.samples.payloads)
            if picture_bytes and tile.picture_bytes + picture_bytes <= PICTURE_BYTES_PER_TILE:
                tile.picture_bytes += picture_bytes
                piece_bytes += picture_bytes
            else:
                # This also drops sound, which the traces now hold.
                piece = TilePiece(piece.tile, replace(piece.samples, payloads=()), piece.traces)
            tile.pieces.setdefault(name, []).append(piece)
            tile.size_bytes += piece_bytes
            self.size_bytes += piece_bytes
            self._largest_tile_bytes = max(self._largest_tile_bytes, tile.size_bytes)

    def _read_pieces(self, first: int, stop: int) -> Iterator[tuple[str, TilePiece]]:
        """Yield each piece of the tiles ``first`` up to ``stop``, with its channel's name."""
        for name, block, tile_rows in self._reader.read(first, stop):
            spec = self._reader.channels[name].spec
            # It is faster to make a whole block's traces and slice them. That fails for sound,
            # whose traces have several rows for each message.
            block_traces = None if spec.is_sound else traces_of(spec, block)
            for tile, rows in tile_rows:
                samples = block[rows]
                traces = traces_of(spec, samples) if block_traces is None else block_traces[rows]
                yield name, TilePiece(tile, samples, traces)


def _array_bytes(samples: Samples) -> int:
    """Return the size of the values and of the three times: stamp, receive and corrected."""
    return samples.values.nbytes + 3 * samples.time_ns.nbytes
