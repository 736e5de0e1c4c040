"""Reading that goes on past a channel that cannot be decoded, or a damaged stretch of the bag."""

from collections import deque
from collections.abc import Iterator, Mapping
from statistics import median_low

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.rig import Channel
from contact_rig.samples import Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse.envelope import NO_GAPS, Gaps
from contact_rig_data.browse.index import Cuts, TileIndex
from contact_rig_data.browse.plots import grippers_by_goal, largest_position
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.gaps import LongInterval, find_gaps

ANOTHER_CLOCK_NS = 15 * SECOND
BAG = ""
"""The key in ``problems`` for what is wrong with the bag as a whole."""


class Source:
    """A recording by tiles.

    Attributes:
        problems: Why a channel, or part of the bag, cannot be shown.
        largest: For each gripper that has a goal, and each goal, the largest position read so far.
    """

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.index = TileIndex(recording)
        if not recording.rig.channels:
            raise ChannelError(
                f"{recording.path} has no channel of a known kind. Name its channels with --rig. "
                f"Its topics are: {', '.join(recording.reader.topics)}."
            )
        self.channels = recording.rig.channels
        grippers = grippers_by_goal(recording.rig)
        self.largest = dict.fromkeys([*grippers, *grippers.values()], 0.0)
        self.problems: dict[str, str] = {}
        if recording.reader.truncated:
            self.problems[BAG] = recording.reader.shortfall
        for name, channel in recording.rig.channels.items():
            info = recording.reader.topics.get(channel.topic)
            if not info or not info.count:
                self.problems[name] = f"Channel '{name}' ({channel.topic}) has no message."

    @property
    def names(self) -> list[str]:
        """The channels that can be read."""
        return [name for name in self.channels if name not in self.problems]

    def extent(self) -> tuple[int, int, int]:
        """The first and the last time to show, and the usual delay, from the tiles read so far.

        Where most stamps are on another clock than the receive times, the stamps decide.
        """
        # A command that may pause can be long older than the recording, or run ahead of it.
        steady = [name for name in self.names if not self.channels[name].may_pause] or self.names
        delays = {n: d for n in steady if (d := self.index.delay_ns(n, 0)) is not None}
        for name, delay_ns in delays.items():
            if abs(delay_ns) > ANOTHER_CLOCK_NS:
                self.problems[f"{name} clock"] = (
                    f"'{name}' is stamped {abs(delay_ns) / SECOND:.0f} s "
                    f"{'before' if delay_ns > 0 else 'after'} it was received, so it does not line "
                    "up with labels. Its channel may need 'clock: device'."
                )
        usual_ns = median_low(delays.values() or [0])
        shift_ns = usual_ns * (abs(usual_ns) > ANOTHER_CLOCK_NS)
        start_ns, end_ns = (int(edge) - shift_ns for edge in self.index.edges[[0, -1]])
        return start_ns, max(end_ns, start_ns + MILLISECOND), usual_ns

    def read(
        self, first: int, stop: int, after: Mapping[str, int] | None = None
    ) -> Iterator[tuple[str, Samples, Cuts]]:
        """Blocks of each channel from the tiles ``first`` up to ``stop``, indexed on the way.

        After a failure it goes on tile by tile, ``after`` each channel's last receive time.
        """
        span, given = self.index.span(first, stop), dict(after or {})
        try:
            for name, block in self.recording.blocks(self.names, span, nearby_clocks=True):
                fresh = block[block.receive_ns > after[name]] if after and name in after else block
                if len(fresh):
                    given[name] = int(fresh.receive_ns[-1])
                    if name in self.largest:
                        self.largest[name] = max(self.largest[name], largest_position(fresh))
                    yield name, fresh, self.index.take(name, fresh, first, stop)
        except (BagError, ChannelError) as error:
            if stop - first > 1 or self._drop_unreadable(span):
                for tile in range(first, stop):
                    yield from self.read(tile, tile + 1, given)
            else:
                self.problems[BAG] = str(error)
        self.index.known[first:stop] = True

    def _drop_unreadable(self, span: tuple[int, int]) -> bool:
        before = len(self.problems)
        for name in self.names:
            try:
                deque(self.recording.blocks([name], span, nearby_clocks=True), maxlen=0)
            except ChannelError as error:
                self.problems[name] = str(error)
            except BagError:
                break
        return len(self.problems) > before


def gaps_in(channel: Channel, time_ns: Times) -> Gaps:
    """The holes among some of a channel's messages, judged without those that came before."""
    if channel.may_pause:
        return NO_GAPS
    return gap_spans(channel, find_gaps(time_ns, channel.rate_hz))


def gap_spans(channel: Channel, gaps: list[LongInterval]) -> Gaps:
    """The time that is drawn as a hole for each. A block of sound lasts until the next."""
    is_sound = channel.spec.is_sound
    holes = [(g.start_ns + (g.rhythm.spacing_ns if is_sound else 0), g.end_ns) for g in gaps]
    return np.array(holes, np.int64) if holes else NO_GAPS
