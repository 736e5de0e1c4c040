"""Reduces a channel's blocks of samples to its ``ChannelTrack``.

Each sample is compared with the two before it, which gives its flags and its step. Those two are
carried from one block to the next, so the size of a block changes nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.angles import held_through_nan
from contact_rig.errors import ConfigError
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Mask, Samples, Times, widen
from contact_rig_data.checks.measure.readings import BlockReadings, ReadingTaker, row_norms
from contact_rig_data.checks.measure.stuck_columns import HoldFinder, PlateauFinder, sensing_columns
from contact_rig_data.checks.track import ChannelTrack, Float32s, SampleFlag
from contact_rig_sync.clocks.envelope import BUCKET_NS
from contact_rig_sync.validity.jumps import can_jump, configuration_columns, displacements
from contact_rig_sync.validity.unusable import (
    MISLEADING,
    ReasonFlags,
    SampleJudge,
    UnusableReason,
    plausible_bound,
)

# Sound clips at this share of full scale, because its largest whole number is a hair below that.
_CLIPPING_SHARE = 0.999
# A pose's turn counts as the step of a point this far from its centre. Chosen by judgement.
_LEVER_M = 0.1
# A sample has returned if it is this many times nearer to the sample before the last than to the
# last. Chosen by judgement.
_RETURN_RATIO = 2


class _BlockArrays(NamedTuple):
    """One block's part of the arrays of a ``ChannelTrack``, which explains them."""

    time_ns: Times
    flags: NDArray[np.uint8]
    reasons: ReasonFlags
    level: Float32s
    step: Float32s
    pattern: NDArray[np.uint32]
    envelope: Times
    form_index: NDArray[np.int32]


class TrackScanner:
    """Takes one channel's blocks in order, and then gives its track.

    Attributes:
        count: How many samples it has taken.
    """

    def __init__(self, name: str, channel: Channel) -> None:
        self._name = name
        self._channel = channel
        self._spec = channel.spec
        self._reading_taker = ReadingTaker(channel.spec)
        self._judge = SampleJudge(channel)
        self._hold_finder = HoldFinder()
        self._plateau_finders: dict[int, PlateauFinder] = {}
        self._blocks: list[_BlockArrays] = []
        self._columns: tuple[str, ...] = ()
        # The number of each pattern, by the indices of the columns that have a value in it.
        self._patterns: dict[tuple[int, ...], int] = {}
        # The last two samples, and the last two known positions of its joints or its pose.
        self._last_values: Floats = np.full((2, 0), np.nan)
        self._last_positions: Floats = np.full((2, 0), np.nan)
        self._largest_position = 0.0
        self._implausible_peaks: dict[str, float] = {}
        self._first_received_ns = 0
        self._last_received_ns = 0
        self._lost_colour = False
        self.count = 0

    def push(self, samples: Samples) -> Mask:
        """Take the next block, and return (N,) which samples would mislead other measurements."""
        if not len(samples):
            return np.zeros(0, bool)
        with np.errstate(over="ignore"):  # Absurd values give an infinite level.
            readings = self._reading_taker.read(samples)
        self._columns = readings.columns
        if not self.count:
            self._first_received_ns = int(samples.receive_ns[0])
            self._lost_colour = self._spec.is_image and samples.payloads[0].lost_colour()
        self._last_received_ns = int(samples.receive_ns[-1])

        reasons = self._judge.judge(samples)
        arrays = self._block_arrays(samples, readings, reasons)
        self._blocks.append(arrays)
        self._note_implausible_peaks(samples, reasons)
        self._follow_plateaus(readings.values, arrays.flags)
        if sensing := sensing_columns(self._columns, self._spec):
            is_usable = reasons[:, None] == 0
            self._hold_finder.push(np.where(is_usable, readings.values[:, sensing], np.nan))
        self.count += len(samples)

        if self._spec.is_image:
            is_unsupported = (arrays.form_index < 0) & ~readings.is_damaged
            return np.asarray(is_unsupported)
        return np.asarray(reasons & np.uint8(MISLEADING) != 0)

    def finish(self) -> ChannelTrack:
        """End the scan and return the track. There must have been a sample.

        Raises:
            ConfigError: The rig file's ``saturation`` does not fit the channel's columns.
        """
        limit_count = len(self._channel.saturation or ())
        if not self._spec.is_image and limit_count not in (0, 1, len(self._columns)):
            raise ConfigError(
                f"Channel '{self._name}': 'saturation' has {limit_count} values. "
                f"Give one, or one for each of {', '.join(self._columns)}."
            )
        whole = self._join_blocks()
        absent = np.ones((len(self._patterns), len(self._columns)), bool)
        for present, pattern in self._patterns.items():
            absent[pattern, list(present)] = False
        plateaus = [finder.finish() for finder in self._plateau_finders.values()]
        sensing_names = [self._columns[i] for i in sensing_columns(self._columns, self._spec)]
        return ChannelTrack(
            name=self._name,
            channel=self._channel,
            columns=self._columns,
            time_ns=whole.time_ns,
            flags=whole.flags,
            reasons=whole.reasons,
            level=whole.level,
            step=whole.step,
            absent=absent,
            pattern=whole.pattern,
            plateaus=[plateau for plateau in plateaus if plateau],
            activities=self._hold_finder.finish(sensing_names),
            implausible_peaks=self._implausible_peaks,
            largest_position=self._largest_position,
            envelope=whole.envelope,
            received_ns=(self._first_received_ns, self._last_received_ns),
            forms=tuple(self._reading_taker.forms),
            form_index=whole.form_index,
            unsupported=self._reading_taker.unsupported,
            lost_colour=self._lost_colour,
        )

    def _join_blocks(self) -> _BlockArrays:
        """Join the blocks one array at a time, freeing each, so that memory never doubles."""
        parts_by_array = list(zip(*self._blocks, strict=True))
        self._blocks.clear()
        joined = []
        while parts_by_array:
            joined.append(np.concatenate(parts_by_array.pop(0)))
        return _BlockArrays(*joined)

    def _block_arrays(
        self, samples: Samples, readings: BlockReadings, reasons: ReasonFlags
    ) -> _BlockArrays:
        """Compare each sample with the two before it, and return what the track keeps of it."""
        history = np.vstack([widen(self._last_values, len(self._columns)), readings.values])
        self._last_values = history[-2:].copy()
        with np.errstate(over="ignore", invalid="ignore"):
            flags = self._flags(samples, readings, history)
            if can_jump(self._spec):
                step = self._position_steps(readings.values, reasons, flags)
            else:
                step = _value_steps(readings, history, flags)
            no_forms = np.empty(0, np.int32)
            return _BlockArrays(
                time_ns=samples.time_ns.copy(),
                flags=flags,
                reasons=reasons,
                level=readings.level.astype(np.float32),
                step=step.astype(np.float32),
                pattern=self._pattern_numbers(readings.values),
                envelope=self._envelope(samples),
                form_index=no_forms if readings.form_index is None else readings.form_index,
            )

    def _flags(
        self, samples: Samples, readings: BlockReadings, history: Floats
    ) -> NDArray[np.uint8]:
        """Return (N,) flags. ``history`` is (N + 2, K): the last two samples, then the block."""
        values = readings.values
        change = np.diff(history, axis=0)
        is_absent = np.isnan(values)
        has_value = ~is_absent.all(axis=1)
        is_same = (change[1:] == 0) | (is_absent & np.isnan(history[1:-1]))
        masks = {
            SampleFlag.REPEATED: is_same.all(axis=1) & has_value,
            SampleFlag.ZERO: ((values == 0) | is_absent).all(axis=1) & has_value,
            SampleFlag.UNSTAMPED: (samples.stamp_ns == 0) & ~readings.is_damaged,
            SampleFlag.DAMAGED: readings.is_damaged,
            SampleFlag.REVERSED: (change[1:] * change[:-1] < 0).any(axis=1),
        }
        if self._spec.is_sound:
            limit = abs((self._channel.saturation or [1.0])[0])
            peaks = values[:, 0]
            masks[SampleFlag.CLIPPED] = (peaks >= _CLIPPING_SHARE * limit) & (limit > 0)
        flags = np.zeros(len(values), np.uint8)
        for flag, mask in masks.items():
            flags[mask] |= np.uint8(flag)
        return flags

    def _position_steps(
        self, values: Floats, reasons: ReasonFlags, flags: NDArray[np.uint8]
    ) -> Floats:
        """Return (N,) the steps of joints or a pose, and flag ``AT_ORIGIN`` and ``RETURNED``."""
        positions = values[:, configuration_columns(self._columns, self._spec)]
        if not positions.size:
            return np.zeros(len(values))
        before = widen(self._last_positions, positions.shape[1])
        history = held_through_nan(np.vstack([before, positions]))
        self._last_positions = history[-2:].copy()
        from_last = np.abs(displacements(history[1:-1], history[2:], self._spec))
        from_second_last = np.abs(displacements(history[:-2], history[2:], self._spec))
        if not self._spec.per_joint:
            # A pose's displacement is a distance and an angle. Its quaternion is no position.
            from_last[:, 1] *= _LEVER_M
            positions = positions[:, :3]
        step = np.nan_to_num(np.fmax.reduce(from_last, axis=1))
        has_returned = _RETURN_RATIO * np.fmax.reduce(from_second_last, axis=1) < step
        flags[has_returned] |= np.uint8(SampleFlag.RETURNED)
        sizes = np.fmax.reduce(np.abs(positions), axis=1)
        flags[sizes == 0] |= np.uint8(SampleFlag.AT_ORIGIN)
        usable_sizes = sizes[reasons == 0]
        self._largest_position = float(np.fmax.reduce(usable_sizes, initial=self._largest_position))
        return np.asarray(step)

    def _pattern_numbers(self, values: Floats) -> NDArray[np.uint32]:
        """Return (N,) for each sample the number of the set of columns that it has values for."""
        is_present = ~np.isnan(values)
        if (is_present == is_present[0]).all():  # This is usual, and spares the sorting below.
            number = np.uint32(self._pattern_number(is_present[0]))
            return np.broadcast_to(number, len(values))
        patterns, which = np.unique(is_present, return_inverse=True, axis=0)
        numbers = np.array([self._pattern_number(pattern) for pattern in patterns], np.uint32)
        return numbers[np.ravel(which)]

    def _pattern_number(self, is_present: Mask) -> int:
        present = tuple(np.flatnonzero(is_present).tolist())
        return self._patterns.setdefault(present, len(self._patterns))

    def _envelope(self, samples: Samples) -> Times:
        """Return (E, 3) the row, stamp and lag of the least delayed sample in each bucket."""
        rows = np.flatnonzero(samples.stamp_ns)
        stamp_ns = samples.stamp_ns[rows]
        receive_ns = samples.receive_ns[rows]
        lag_ns = receive_ns - stamp_ns
        buckets = receive_ns // BUCKET_NS
        order = np.lexsort((lag_ns, buckets))
        _, first_of_each_bucket = np.unique(buckets[order], return_index=True)
        return np.column_stack([rows + self.count, stamp_ns, lag_ns])[order[first_of_each_bucket]]

    def _note_implausible_peaks(self, samples: Samples, reasons: ReasonFlags) -> None:
        is_implausible = reasons & np.uint8(UnusableReason.IMPLAUSIBLE) != 0
        if not is_implausible.any():
            return
        sizes = np.nan_to_num(np.abs(samples.values[is_implausible]), posinf=0).max(axis=0)
        for column, size in zip(samples.columns, sizes.tolist(), strict=True):
            if size > self._implausible_peaks.get(column, plausible_bound(self._channel)):
                self._implausible_peaks[column] = size

    def _follow_plateaus(self, values: Floats, flags: NDArray[np.uint8]) -> None:
        """Watch the columns of load for clipping, unless the channel may hold its values anyway."""
        if self._spec.latency is None or self._spec.may_hold:
            return
        fresh_rows = np.flatnonzero(flags & np.uint8(SampleFlag.REPEATED) == 0)
        for index, column in enumerate(self._columns):
            if column.partition(".")[0] in self._spec.latency.load:
                finder = self._plateau_finders.setdefault(index, PlateauFinder(column))
                finder.push(values[fresh_rows, index], fresh_rows + self.count)


def _value_steps(readings: BlockReadings, history: Floats, flags: NDArray[np.uint8]) -> Floats:
    """Return (N,) the steps of anything but joints or a pose, and flag ``RETURNED``."""
    step = row_norms(np.diff(history[1:], axis=0)) if readings.step is None else readings.step
    from_second_last = row_norms(history[2:] - history[:-2])
    flags[_RETURN_RATIO * from_second_last < step] |= np.uint8(SampleFlag.RETURNED)
    return step
