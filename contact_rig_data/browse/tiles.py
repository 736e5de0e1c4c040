"""A bag cut into tiles: which of them hold a stretch of time, and how they are read.

A *tile* is one second of the bag by receive time, since that is what a bag can be searched by. A
view is in *corrected* time: on the rig's clock, with latency removed. A sample's *delay* is how
long after its corrected time it was received. It differs from channel to channel, and may change.

``TileIndex`` learns the delays from the tiles that have been read, and so copes with any latency or
step of a clock without a pass over the bag. ``TileReader`` reads tiles, and goes on past a channel
that cannot be decoded or a damaged stretch of the bag.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from statistics import median_low

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.samples import Mask, Samples, Times
from contact_rig.units import FOREVER_NS, MILLISECOND, SECOND
from contact_rig_data.browse.lanes import grippers_by_goal, largest_position
from contact_rig_data.recording import Recording

# Short enough to be read at once when the view jumps. Chosen by judgement, as are the next three.
TILE_NS = SECOND

# The index has entries for every tile, so a bag whose receive times span years because of one wrong
# time would fill the memory. A longer recording is refused.
MAX_HOURS = 48

# A delay greater than this is no latency. The stamps are then on another clock than the receive
# times.
ANOTHER_CLOCK_NS = 15 * SECOND

# How far a sample's delay may be from the estimate. An unread tile this near a view is read too.
DELAY_SLACK_NS = 100 * MILLISECOND

# The key in ``problems`` for what is wrong with the bag as a whole.
_WHOLE_BAG = ""

TileRows = list[tuple[int, slice]]
"""For each tile that a block of samples reaches: its number, and the block's rows in it."""


class _ChannelTimes:
    """What the tiles that have been read hold of one channel. Each array has an entry per tile.

    Attributes:
        earliest_ns: The earliest corrected time. ``FOREVER_NS`` if no sample has been seen.
        latest_ns: The latest. ``-FOREVER_NS`` if no sample has been seen.
        delay_ns: The median delay.
    """

    def __init__(self, tile_count: int) -> None:
        self.earliest_ns = np.full(tile_count, FOREVER_NS, np.int64)
        self.latest_ns = np.full(tile_count, -FOREVER_NS, np.int64)
        self.delay_ns = np.zeros(tile_count, np.int64)


class TileIndex:
    """Tells which tiles hold a channel's samples between two corrected times.

    What a tile holds is known once it has been read. Until then it is estimated from the channel's
    delay in the nearest tile that is known.

    Attributes:
        count: The number of tiles.
        edges_ns: (count + 1,) the receive times, on the rig's clock, where the tiles begin and end.
        is_read: (count,) which tiles have been read.

    Raises:
        BagError: The bag is empty, or spans more than ``MAX_HOURS``.
    """

    def __init__(self, recording: Recording) -> None:
        if recording.reader.span is None:
            raise BagError(f"{recording.path} holds no message, so there is nothing to show.")
        first_ns, last_ns = recording.reader.span
        hour_ns = 3600 * SECOND
        if last_ns - first_ns > MAX_HOURS * hour_ns:
            hours = (last_ns - first_ns) / hour_ns
            raise BagError(f"{recording.path} spans {hours:.0f} h. The limit is {MAX_HOURS} h.")
        self._first_ns = first_ns
        self.count = (last_ns - first_ns) // TILE_NS + 1
        bag_edges_ns = np.minimum(first_ns + TILE_NS * np.arange(self.count + 1), last_ns)
        self.edges_ns: Times = recording.receive_clock.to_rig(bag_edges_ns)
        self.is_read: Mask = np.zeros(self.count, bool)
        self._channels = {name: _ChannelTimes(self.count) for name in recording.rig.channels}

    def bag_span(self, first: int, stop: int) -> tuple[int, int]:
        """Return the bag's own first and last receive time of tiles ``first`` up to ``stop``."""
        return self._first_ns + first * TILE_NS, self._first_ns + stop * TILE_NS - 1

    def tile_at(self, receive_ns: int) -> int:
        """Return the tile of a receive time on the rig's clock, or the nearest if it is outside."""
        return int(np.searchsorted(self.edges_ns[1:-1], receive_ns, "right"))

    def add(self, name: str, samples: Samples, first: int, stop: int) -> TileRows:
        """Note a channel's block that was read from the tiles ``first`` up to ``stop``.

        Returns:
            Which of its rows lie in which tile.
        """
        inner_edges_ns = self.edges_ns[first + 1 : stop]
        tile_of_row = first + np.searchsorted(inner_edges_ns, samples.receive_ns, "right")
        changes = np.flatnonzero(tile_of_row[1:] != tile_of_row[:-1]) + 1
        first_rows = [0, *changes.tolist()]
        tile_rows = [
            (int(tile_of_row[first_row]), slice(first_row, stop_row))
            for first_row, stop_row in pairwise([*first_rows, len(samples)])
        ]

        known = self._channels[name]
        tiles = tile_of_row[first_rows]
        np.minimum.at(known.earliest_ns, tiles, np.minimum.reduceat(samples.time_ns, first_rows))
        np.maximum.at(known.latest_ns, tiles, np.maximum.reduceat(samples.time_ns, first_rows))
        delays_ns = samples.receive_ns - samples.time_ns
        for tile, rows in tile_rows:
            ordered_ns = np.sort(delays_ns[rows])
            known.delay_ns[tile] = ordered_ns[len(ordered_ns) // 2]
        return tile_rows

    def delay_ns(self, name: str, tile: int) -> int | None:
        """Return a channel's delay in the nearest tile where it was seen, or None if nowhere."""
        known = self._channels[name]
        if known.earliest_ns[tile] != FOREVER_NS:
            return int(known.delay_ns[tile])
        seen_tiles = np.flatnonzero(known.earliest_ns != FOREVER_NS)
        if not len(seen_tiles):
            return None
        nearest = seen_tiles[np.abs(seen_tiles - tile).argmin()]
        return int(known.delay_ns[nearest])

    def tiles_between(self, name: str, start_ns: int, end_ns: int, usual_delay_ns: int) -> Mask:
        """Return a (count,) mask of the tiles that hold, or may hold, a stretch of a channel.

        Args:
            name: The channel.
            start_ns: The stretch's first corrected time.
            end_ns: Its last.
            usual_delay_ns: The recording's usual delay, for a channel that has not been seen yet.
        """
        known = self._channels[name]
        does_hold = (known.earliest_ns <= end_ns) & (known.latest_ns >= start_ns)
        delay_ns = self.delay_ns(name, self.tile_at(start_ns + usual_delay_ns))
        if delay_ns is None:
            delay_ns = usual_delay_ns
        corrected_edges_ns = self.edges_ns - delay_ns
        begins_in_time = corrected_edges_ns[:-1] <= end_ns + DELAY_SLACK_NS
        ends_in_time = corrected_edges_ns[1:] >= start_ns - DELAY_SLACK_NS
        may_hold = begins_in_time & ends_in_time & ~self.is_read
        return np.asarray(does_hold | may_hold)


class TileReader:
    """Reads a recording's tiles, and keeps their index up to date.

    Attributes:
        recording: The recording.
        channels: Its rig's channels, by name.
        index: The index of its tiles.
        problems: A sentence on each thing that cannot be shown. If the key is a channel's name,
            that channel is no longer read.
        largest_positions: For each gripper that has a goal, and each such goal, the largest
            position read so far.

    Raises:
        BagError: The bag is empty or too long.
        ChannelError: The rig has no channel.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.channels = recording.rig.channels
        self.index = TileIndex(recording)
        if not self.channels:
            raise ChannelError(
                f"{recording.path} has no channel of a known kind. Name its channels with --rig. "
                f"Its topics are: {', '.join(recording.reader.topics)}."
            )
        grippers = grippers_by_goal(recording.rig)
        self.largest_positions = dict.fromkeys([*grippers.keys(), *grippers.values()], 0.0)
        self.problems: dict[str, str] = {}
        if recording.reader.truncated:
            self.problems[_WHOLE_BAG] = recording.reader.shortfall
        for name, channel in self.channels.items():
            topic = recording.reader.topics.get(channel.topic)
            if not topic or not topic.count:
                self.problems[name] = f"Channel '{name}' ({channel.topic}) has no message."

    @property
    def names(self) -> list[str]:
        """The channels that can be read."""
        return [name for name in self.channels if name not in self.problems]

    def find_usual_delay_ns(self) -> int:
        """Return the median of the channels' delays at the start, from the tiles read so far.

        Each channel that is stamped on another clock is added to ``problems``.
        """
        # A command that may pause can be long older than the recording, or run ahead of it.
        steady = [name for name in self.names if not self.channels[name].may_pause]
        delays_ns = []
        for name in steady or self.names:
            delay_ns = self.index.delay_ns(name, tile=0)
            if delay_ns is None:
                continue
            delays_ns.append(delay_ns)
            if abs(delay_ns) > ANOTHER_CLOCK_NS:
                direction = "before" if delay_ns > 0 else "after"
                self.problems[f"{name} clock"] = (
                    f"'{name}' is stamped {abs(delay_ns) / SECOND:.0f} s {direction} it was "
                    "received, so it does not line up with labels. Its channel may need "
                    "'clock: device'."
                )
        return median_low(delays_ns) if delays_ns else 0

    def read(self, first: int, stop: int) -> Iterator[tuple[str, Samples, TileRows]]:
        """Read the tiles ``first`` up to ``stop``. What cannot be read is added to ``problems``.

        Yields:
            For each block of samples: its channel's name, the block, and its rows in each tile.
        """
        return self._read_after(first, stop, {})

    def _read_after(
        self, first: int, stop: int, already_given_ns: Mapping[str, int]
    ) -> Iterator[tuple[str, Samples, TileRows]]:
        """Read tiles, without what each channel had received up to its ``already_given_ns``.

        After a failure the tiles are read again one by one, so that only the bad one is lost. If
        the failure was that of one channel, the bad tile too is read again, without that channel.
        """
        span = self.index.bag_span(first, stop)
        given_ns = dict(already_given_ns)
        try:
            for name, block in self.recording.blocks(self.names, span, nearby_clocks=True):
                if name in already_given_ns:
                    block = block[block.receive_ns > already_given_ns[name]]
                if not len(block):
                    continue
                given_ns[name] = int(block.receive_ns[-1])
                if name in self.largest_positions:
                    largest = max(self.largest_positions[name], largest_position(block))
                    self.largest_positions[name] = largest
                yield name, block, self.index.add(name, block, first, stop)
        except (BagError, ChannelError) as error:
            if stop - first > 1 or self._drop_undecodable_channels(span):
                for tile in range(first, stop):
                    yield from self._read_after(tile, tile + 1, given_ns)
            else:
                self.problems[_WHOLE_BAG] = str(error)
        self.index.is_read[first:stop] = True

    def _drop_undecodable_channels(self, bag_span: tuple[int, int]) -> bool:
        """Try each channel alone, add those that fail to ``problems``, and say if there was one."""
        dropped_any = False
        for name in self.names:
            try:
                for _ in self.recording.blocks([name], bag_span, nearby_clocks=True):
                    pass
            except ChannelError as error:
                self.problems[name] = str(error)
                dropped_any = True
            except BagError:
                break  # The bag itself is damaged here, which no channel is to blame for.
        return dropped_any


def clock_shift_ns(usual_delay_ns: int) -> int:
    """Return how far the receive times are ahead of the stamps if those are on another clock.

    An ordinary latency gives 0.
    """
    return usual_delay_ns if abs(usual_delay_ns) > ANOTHER_CLOCK_NS else 0
