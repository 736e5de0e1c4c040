"""The pass over a bag's samples, which notes what each channel has in each episode.

That settles the dataset's shapes before anything is written, such as the size of each window. It
also gives a checksum of each channel's samples. The written dataset is later compared with that,
which owes nothing to the code that makes the frames.
"""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Samples, Times
from contact_rig.spans import spans_of
from contact_rig.units import SECOND
from contact_rig_data.checks.measure.strays import AstrayFinder, BagOpening
from contact_rig_data.export.survey.channel_profile import ChannelProfiler
from contact_rig_data.export.survey.samples import (
    BadSpans,
    Checksum,
    RowMaker,
    checksum,
    column_sets,
    empty_checksum,
)
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS


class EpisodeBounds(NamedTuple):
    """An episode has the samples from ``start_ns`` up to, but not including, ``stop_ns``."""

    start_ns: int
    stop_ns: int


class SentValue(NamedTuple):
    """The value of one column of a command, and when it was sent."""

    time_ns: int
    value: float


@dataclass
class ChannelTally:
    """What one channel has in one episode.

    Attributes:
        checksum: The checksum of its samples.
        first_ns: The time of its first sample; None if it has none.
        last_ns: The same for its last.
        fullest_window: The most samples in any two frame periods, for a kind with windows.
        start_values: For each column, the last good value before the episode, or else the first
            one in it.
        in_force: For each column of a command, the last one that was sent before the episode.
        astray: How many samples were left out for their stamps, or lie far behind earlier ones.
    """

    checksum: Checksum = field(default_factory=empty_checksum)
    first_ns: int | None = None
    last_ns: int | None = None
    fullest_window: int = 0
    start_values: dict[str, float] = field(default_factory=dict)
    in_force: dict[str, SentValue] = field(default_factory=dict)
    astray: int = 0

    @property
    def count(self) -> int:
        """The number of its samples."""
        return int(self.checksum[0])

    def add(self, rows: Samples, window_sizes: Times) -> None:
        """Add N rows of the episode, with the (N,) sizes of the windows that they could be in."""
        first_ns = int(rows.time_ns.min())
        last_ns = int(rows.time_ns.max())
        if self.first_ns is None or first_ns < self.first_ns:
            self.first_ns = first_ns
        if self.last_ns is None or last_ns > self.last_ns:
            self.last_ns = last_ns
        self.checksum += checksum(rows.stamp_ns, rows.values)
        self.fullest_window = max(self.fullest_window, int(window_sizes.max()))


class BagScan:
    """Takes all of a bag's blocks in order. Call ``finish`` after the last.

    Args:
        rig: The rig that the bag is read with.
        bounds: The episodes.
        opening: What the bag's first seconds show, by which strays are told.
        fps: The dataset's frame rate.
        bad: Each channel's stretches of bad samples.

    Attributes:
        profilers: The profiler of each channel, which is given all of its blocks.
        tallies: For each episode, the tally of each channel.
        astray: Counts the samples that were left out for their stamps.
        sample_counts: For each channel, all its other samples, whether in an episode or not.
        content_sum: A sum over the whole bag's values and images, which no latency changes. It
            tells apart two bags that begin alike.
    """

    def __init__(
        self,
        rig: Rig,
        bounds: Sequence[EpisodeBounds],
        opening: BagOpening,
        fps: int,
        bad: Mapping[str, BadSpans],
    ) -> None:
        self._rig = rig
        self._bounds = spans_of(bounds)
        self._bad = bad
        # An episode's last window runs to its end, so it may span two frame periods. Each of those
        # may be rounded up by a nanosecond.
        self._longest_window_ns = 2 * SECOND // fps + 2
        self._row_maker = RowMaker(rig)
        # By channel: the sample times that may share a window with the next block's.
        self._recent_ns = {name: np.empty(0, np.int64) for name in rig.channels}
        # By channel: each column's last good value so far.
        self._last_values: dict[str, dict[str, float]] = {name: {} for name in rig.channels}
        # By command: the same with the times, and which episodes its blocks have not reached yet.
        self._last_sent: dict[str, dict[str, SentValue]] = {name: {} for name in rig.commands}
        self._unreached = {name: np.ones(len(bounds), bool) for name in rig.commands}

        self.profilers = {name: ChannelProfiler(name, rig) for name in rig.channels}
        self.tallies = [{name: ChannelTally() for name in rig.channels} for _ in bounds]
        self.astray = AstrayFinder(rig, opening)
        self.sample_counts: Counter[str] = Counter()
        self.content_sum = 0

    def push(self, name: str, block: Samples) -> Samples:
        """Add the next block of the channel ``name``, and return it without its strays."""
        strays, astray_ns = self.astray.push(name, block)
        self._count_astray(name, astray_ns)
        samples = block[~strays] if strays.any() else block
        rows = self._row_maker.rows(name, samples)
        if len(rows):
            good = self._bad[name].masked(rows)
            self.profilers[name].push(rows, good, samples)
            self._add_to_totals(name, rows)
            self._add_to_episodes(name, rows, good)
            if name in self._last_sent:
                self._follow_command(name, good)
        return samples

    def finish(self) -> None:
        """Put each command's last values in force in the episodes that start after them."""
        for name, unreached in self._unreached.items():
            for episode in np.flatnonzero(unreached):
                self.tallies[episode][name].in_force = dict(self._last_sent[name])

    def _episodes_near(self, time_ns: Times) -> list[int]:
        """Return the positions of the episodes that overlap the span of some times."""
        if not len(time_ns):
            return []
        overlaps = (self._bounds[:, 0] <= time_ns.max()) & (self._bounds[:, 1] > time_ns.min())
        return [int(episode) for episode in np.flatnonzero(overlaps)]

    def _count_astray(self, name: str, time_ns: Times) -> None:
        for episode in self._episodes_near(time_ns):
            start_ns, stop_ns = self._bounds[episode]
            inside = (time_ns >= start_ns) & (time_ns < stop_ns)
            self.tallies[episode][name].astray += int(inside.sum())

    def _add_to_totals(self, name: str, rows: Samples) -> None:
        self.sample_counts[name] += len(rows)
        no_times = np.zeros(len(rows), np.int64)
        _, _, value_sum = checksum(no_times, rows.values)
        self.content_sum += int(value_sum)
        self.content_sum += sum(zlib.crc32(picture.data) for picture in rows.payloads)

    def _add_to_episodes(self, name: str, rows: Samples, good: Samples) -> None:
        """Add rows to the tallies. ``good`` has the bad ones masked, and gives the start values."""
        time_ns = rows.time_ns
        window_sizes = self._window_sizes(name, time_ns)
        for episode in self._episodes_near(time_ns):
            start_ns, stop_ns = self._bounds[episode]
            inside = (time_ns >= start_ns) & (time_ns < stop_ns)
            if not inside.any():
                continue
            tally = self.tallies[episode][name]
            if not tally.count:
                earlier = good[time_ns < start_ns]
                tally.start_values = self._last_values[name] | _last_values(earlier)
            tally.add(rows if inside.all() else rows[inside], window_sizes[inside])
            if len(tally.start_values) < len(rows.columns):
                tally.start_values = _first_values(good[inside]) | tally.start_values
        self._last_values[name] |= _last_values(good)

    def _window_sizes(self, name: str, time_ns: Times) -> Times:
        """Return how many samples lie in the longest window that ends or starts at each time."""
        if not self._rig.channels[name].spec.windows:
            return np.zeros(len(time_ns), np.int64)
        span_ns = self._longest_window_ns
        known_ns = np.sort(np.concatenate([self._recent_ns[name], time_ns]), kind="stable")
        # The next block may begin a little earlier than this one ends.
        self._recent_ns[name] = known_ns[known_ns >= known_ns[-1] - span_ns - CLOCK_JUMP_NS]
        ending = known_ns.searchsorted(time_ns, "right") - known_ns.searchsorted(time_ns - span_ns)
        starting = known_ns.searchsorted(time_ns + span_ns, "right") - known_ns.searchsorted(
            time_ns
        )
        return np.asarray(np.maximum(ending, starting), np.int64)

    def _follow_command(self, name: str, rows: Samples) -> None:
        """Note what is in force at the start of each episode that this block first reaches."""
        reached = self._unreached[name] & (self._bounds[:, 0] <= rows.time_ns.max())
        for episode in np.flatnonzero(reached):
            earlier = rows[rows.time_ns < self._bounds[episode, 0]]
            self.tallies[episode][name].in_force = self._last_sent[name] | _last_sent(earlier)
        self._unreached[name] &= ~reached
        self._last_sent[name] |= _last_sent(rows)


def _first_values(rows: Samples) -> dict[str, float]:
    return _values_at_end(rows, end=0)


def _last_values(rows: Samples) -> dict[str, float]:
    return _values_at_end(rows, end=-1)


def _values_at_end(rows: Samples, end: int) -> dict[str, float]:
    """Return the first (0) or the last (-1) value of each column that has any."""
    found: dict[str, float] = {}
    for has_value, columns in column_sets(rows.values):
        if has_value.any():
            row = np.flatnonzero(has_value)[end]
            names = [rows.columns[index] for index in columns.tolist()]
            found.update(zip(names, rows.values[row, columns].tolist(), strict=True))
    return found


def _last_sent(rows: Samples) -> dict[str, SentValue]:
    """Return the last value of each column that has any, with its time."""
    found = {}
    for has_value, columns in column_sets(rows.values):
        if has_value.any():
            row = np.flatnonzero(has_value)[-1]
            time_ns = int(rows.time_ns[row])
            for index in columns.tolist():
                found[rows.columns[index]] = SentValue(time_ns, float(rows.values[row, index]))
    return found
