"""The envelopes and the gaps of a whole recording, built a few milliseconds at a time.

An *envelope* keeps a channel's least and greatest value in each bin of time, so a long view can be
drawn without reading the bag. ``Overview`` fills one for each channel. It reads the bag in
*sections* of several tiles, and takes first those nearest to where the user is looking.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from contact_rig.rig import Channel
from contact_rig.samples import Samples, Times
from contact_rig.spans import runs
from contact_rig.units import MILLISECOND
from contact_rig_data.browse.bands import (
    NO_GAPS,
    Band,
    Gaps,
    Steps,
    extremes_by_bin,
    gaps_among,
    gaps_to_draw,
)
from contact_rig_data.browse.tiles import TileReader
from contact_rig_data.browse.traces import join_traces, traces_of
from contact_rig_sync.validity.gaps import GapFinder, LongInterval

# A section is long enough that seeking in the bag costs little, and short enough that the work soon
# follows a view that has moved. Chosen by judgement, as are the next three.
_TILES_PER_SECTION = 10

# The limit on the size of all the envelopes together. With more columns, the bins get wider.
_MAX_ENVELOPE_BYTES = 64 << 20
# The limit on an envelope's bins. It gives an hour bins of about 30 ms.
_MAX_BINS = 1 << 17
# No bin is narrower than this, so that a short recording does not take the whole budget.
_MIN_BIN_NS = MILLISECOND // 4

# One column takes this much in each bin: its least and its greatest value as float32.
_BYTES_PER_BIN = 8


class Envelope:
    """One channel's least and greatest values in each bin of a whole recording.

    Args:
        start_ns: The start of the first bin, in corrected time.
        bin_ns: The width of a bin.
        bin_count: The number of bins.
        is_command: Whether to keep each bin's last value too, which holds until the next.
    """

    def __init__(self, start_ns: int, bin_ns: int, bin_count: int, is_command: bool) -> None:
        self._start_ns = start_ns
        self._bin_ns = bin_ns
        self._bin_count = bin_count
        self._has_samples = np.zeros(bin_count, bool)
        # By column, (2, bin_count): the least and the greatest value, or NaN.
        self._extremes: dict[str, NDArray[np.float32]] = {}
        # For a command: by column, each bin's last value, and when that came after the start.
        self._last_values: dict[str, NDArray[np.float32]] = {}
        self._last_offsets_ns = np.zeros(bin_count, np.int64) if is_command else None

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns seen so far."""
        return tuple(self._extremes)

    def add(self, traces: Samples) -> None:
        """Take in a block of traces. Rows outside the bins are left out.

        The rows of a block must be in order of time, but the blocks may come in any order.
        """
        bin_of_row = (traces.time_ns - self._start_ns) // self._bin_ns
        first_row, stop_row = np.searchsorted(bin_of_row, (0, self._bin_count))
        if first_row >= stop_row:
            return
        inside = slice(first_row, stop_row)
        bins, low, high = extremes_by_bin(bin_of_row[inside], traces.values[inside])
        self._has_samples[bins] = True
        for index, name in enumerate(traces.columns):
            if name not in self._extremes:
                self._extremes[name] = np.full((2, self._bin_count), np.nan, np.float32)
            lows, highs = self._extremes[name]
            lows[bins] = np.fmin(lows[bins], low[:, index])
            highs[bins] = np.fmax(highs[bins], high[:, index])
        if self._last_offsets_ns is not None:
            self._add_last_values(traces[inside], self._last_offsets_ns)

    def band(
        self, start_ns: int, end_ns: int, bin_ns: int, gaps: Gaps, only: Sequence[str] = ()
    ) -> Band:
        """Return a stretch of the envelope, with a row more on each side for a line to come from.

        Args:
            start_ns: The start of the stretch.
            end_ns: Its end.
            bin_ns: The width that a row may have. Each joins as many whole bins as fit, or one.
            gaps: The gaps to give the band.
            only: The columns that are wanted. By default, all.
        """
        bins_per_row = self._bins_per_row(bin_ns)
        # Rows begin at multiples of their width, so that they stay the same as the view moves.
        first = (self._bin_at(start_ns) // bins_per_row - 1) * bins_per_row
        first = min(self._bin_count, max(0, first))
        stop = self._bin_at(end_ns) + 2 * bins_per_row
        stop = min(self._bin_count, max(first, stop))
        row_starts = np.arange(0, stop - first, bins_per_row)
        has_samples = np.logical_or.reduceat(self._has_samples[first:stop], row_starts)

        columns = tuple(name for name in self._extremes if name in only or not only)
        low = np.empty((int(has_samples.sum()), len(columns)))
        high = np.empty_like(low)
        for index, name in enumerate(columns):
            lows, highs = self._extremes[name]
            low[:, index] = np.fmin.reduceat(lows[first:stop], row_starts)[has_samples]
            high[:, index] = np.fmax.reduceat(highs[first:stop], row_starts)[has_samples]
        row_starts_ns = self._start_ns + (first + row_starts[has_samples]) * self._bin_ns
        middles_ns = row_starts_ns + bins_per_row * self._bin_ns // 2
        return Band(middles_ns, low, high, columns, gaps)

    def steps(self, start_ns: int, end_ns: int, bin_ns: int) -> Steps:
        """Return a stretch of a command, in the rows that ``band`` gives.

        A column that none of a row's messages has is NaN in that row.
        """
        band = self.band(start_ns, end_ns, bin_ns, NO_GAPS)
        bins_per_row = self._bins_per_row(bin_ns)
        middle_bins = (band.time_ns - self._start_ns) // self._bin_ns
        stop_bins = (middle_bins // bins_per_row + 1) * bins_per_row
        last = np.full_like(band.low, np.nan)
        for index, name in enumerate(band.columns):
            last_values = self._last_values[name]
            bins_with_value = np.flatnonzero(np.isfinite(last_values))
            # For each row, which of those is the latest before the row ends.
            latest = np.searchsorted(bins_with_value, stop_bins) - 1
            has_value = np.isfinite(band.low[:, index]) & (latest >= 0)
            last[has_value, index] = last_values[bins_with_value[latest[has_value]]]
        return Steps(band.time_ns, band.low, band.high, last)

    def _bin_at(self, time_ns: int) -> int:
        return (time_ns - self._start_ns) // self._bin_ns

    def _bins_per_row(self, row_ns: int) -> int:
        return max(1, row_ns // self._bin_ns)

    def _add_last_values(self, traces: Samples, last_offsets_ns: Times) -> None:
        """Keep a block's last value in each bin, unless the bin already has a later one."""
        steps = Steps.of(traces.with_times(traces.time_ns - self._start_ns), self._bin_ns)
        bins = steps.time_ns // self._bin_ns
        is_later = steps.time_ns >= last_offsets_ns[bins]
        last_offsets_ns[bins[is_later]] = steps.time_ns[is_later]
        for name, values in zip(traces.columns, steps.last.T, strict=True):
            if name not in self._last_values:
                self._last_values[name] = np.full(self._bin_count, np.nan, np.float32)
            replaces = is_later & np.isfinite(values)
            self._last_values[name][bins[replaces]] = values[replaces]


class Overview:
    """Every channel's envelope and gaps, as far as the recording has been read.

    Args:
        reader: Reads the recording.
        start_ns: The first corrected time that the envelopes cover.
        end_ns: The last.
        column_count: About how many traces all the channels have together.

    Attributes:
        envelopes: By the channel's name.
        focus_tile: The tile that the user is looking at. The section nearest to it is read next.
    """

    def __init__(self, reader: TileReader, start_ns: int, end_ns: int, column_count: int) -> None:
        self._reader = reader
        affordable_bins = _MAX_ENVELOPE_BYTES // (_BYTES_PER_BIN * max(1, column_count))
        duration_ns = end_ns - start_ns
        bin_ns = max(_MIN_BIN_NS, duration_ns // min(_MAX_BINS, affordable_bins) + 1)
        bin_count = duration_ns // bin_ns + 1
        self.envelopes = {
            name: Envelope(start_ns, bin_ns, bin_count, channel.spec.is_command)
            for name, channel in reader.channels.items()
        }
        self._gaps = {name: _SectionGaps(channel) for name, channel in reader.channels.items()}
        self.focus_tile = 0
        section_count = (reader.index.count + _TILES_PER_SECTION - 1) // _TILES_PER_SECTION
        self._is_section_read = np.zeros(section_count, bool)
        self._work = self._read_sections()

    @property
    def progress(self) -> float:
        """The share of the recording that has been read, from 0 to 1."""
        return float(self._is_section_read.mean())

    def step(self) -> bool:
        """Do a few milliseconds of the work, and return whether there was any left to do."""
        return next(self._work, False)

    def gaps(self, name: str, start_ns: int, end_ns: int) -> Gaps:
        """Return a channel's known gaps that reach between two times."""
        gaps = self._gaps[name].gaps
        return gaps[(gaps[:, 1] > start_ns) & (gaps[:, 0] < end_ns)]

    def unread(self) -> Gaps:
        """Return the (U, 2) stretches of receive time, on the rig's clock, still to be read."""
        index = self._reader.index
        tiles = np.minimum(runs(~self._is_section_read) * _TILES_PER_SECTION, index.count)
        return index.edges_ns[tiles]

    def _read_sections(self) -> Iterator[bool]:
        """Read the whole recording, and pause after each block and each section."""
        while not self._is_section_read.all():
            unread = np.flatnonzero(~self._is_section_read)
            focus_section = self.focus_tile // _TILES_PER_SECTION
            section = int(unread[np.abs(unread - focus_section).argmin()])
            first_tile = section * _TILES_PER_SECTION
            stop_tile = min(first_tile + _TILES_PER_SECTION, self._reader.index.count)

            times_ns: dict[str, list[Times]] = {}
            for name, samples, _ in self._reader.read(first_tile, stop_tile):
                traces = traces_of(self._reader.channels[name].spec, samples)
                self.envelopes[name].add(join_traces([traces]))  # Joining sorts them by time.
                times_ns.setdefault(name, []).append(samples.time_ns)
                yield True
            self._is_section_read[section] = True
            for name, gaps in self._gaps.items():
                gaps.add(section, times_ns.get(name, []), is_last=len(unread) == 1)
            yield True


class _SectionGaps:
    """One channel's gaps, from sections that come in any order.

    Whether an interval is a gap depends on the samples before it. So a section is first judged by
    itself. Once all earlier ones have been read, it is judged again as ``inspect`` would judge it.

    Attributes:
        gaps: The gaps so far, both final and provisional.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self.gaps = NO_GAPS
        # The finder is given the sections in order. It has had those before ``_next_section``.
        self._finder = GapFinder(channel.rate_hz)
        self._next_section = 0
        self._final_gaps = NO_GAPS
        # The long intervals on which the finder has yet to give its verdict.
        self._undecided: list[LongInterval] = []
        # The times and the provisional gaps of each section that waits for an earlier one.
        self._waiting: dict[int, tuple[Times, Gaps]] = {}

    def add(self, section: int, blocks_ns: list[Times], is_last: bool) -> None:
        """Take the times of a section's blocks. ``is_last`` says that no other is left to read."""
        if self._channel.may_pause:
            return
        times_ns = np.concatenate([np.empty(0, np.int64), *blocks_ns])
        must_wait = section != self._next_section
        provisional = gaps_among(self._channel, times_ns) if must_wait else NO_GAPS
        self._waiting[section] = (times_ns, provisional)

        while self._next_section in self._waiting:
            times_ns, _ = self._waiting.pop(self._next_section)
            self._next_section += 1
            if len(times_ns):
                self._undecided += self._finder.push(times_ns, times_ns)
        if is_last:
            self._finder.finish()
        found = self._finder.without_excursions([each for each in self._undecided if each.is_gap])
        self._undecided = [each for each in self._undecided if each.settled_ns is None]
        self._final_gaps = np.concatenate([self._final_gaps, gaps_to_draw(self._channel, found)])
        still_provisional = [gaps for _, gaps in self._waiting.values()]
        self.gaps = np.concatenate([self._final_gaps, *still_provisional])
