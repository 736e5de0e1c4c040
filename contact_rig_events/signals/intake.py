"""From a channel's samples, as they were recorded, to rows that a detector can compute with.

Real channels have stamps that go back, missing values, columns that appear late, and rows of zeros
that are no readings. Each class here mends one such thing, block by block, with a result that does
not depend on where the blocks are cut.
"""

import numpy as np

from contact_rig.angles import AngleUnwrapper
from contact_rig.messages.columns import WRENCH_COLUMNS
from contact_rig.samples import Floats, Samples, Times
from contact_rig_events.detector import BEFORE_ANY_SAMPLE_NS
from contact_rig_events.tuning import signals as tuning
from contact_rig_events.tuning.fusion import CLOCK_JUMP_NS

# The index of a wanted column that a block does not have. It picks a last column of NaN.
_ABSENT = -1


class MonotonicTimes:
    """Holds a channel's time where its stamps go back a little. A long step back is a new start."""

    def __init__(self) -> None:
        self._last_ns = BEFORE_ANY_SAMPLE_NS

    def push(self, samples: Samples) -> Samples:
        """Return the next samples, of which there must be some, with their times mended."""
        times_ns = samples.time_ns
        goes_back = times_ns[0] < self._last_ns or (
            len(times_ns) > 1 and (times_ns[1:] < times_ns[:-1]).any()
        )
        if not goes_back:
            self._last_ns = int(times_ns[-1])
            return samples
        mended_ns = []
        for time_ns in times_ns.tolist():
            is_small_step_back = self._last_ns - CLOCK_JUMP_NS < time_ns < self._last_ns
            if not is_small_step_back:
                self._last_ns = time_ns
            mended_ns.append(self._last_ns)
        return samples.with_times(np.array(mended_ns, np.int64))


class ColumnIntake:
    """Picks fixed columns from a channel, and makes all their values finite.

    A row with no value at all is dropped. Any other missing value is that of the row before. A
    column that begins late counts from its first value, so that its arrival is no step. Nor is the
    wrap of a joint's angle.

    Args:
        fields: The fields whose columns are wanted, such as ``position``.
        only_present: Take only the columns that have a value in the first valid message, because
            an arm's joints may share their topic with others.
        columns: The wanted columns by name, in place of ``fields``.

    Attributes:
        columns: The names of the picked columns; empty until the first valid message shows them.
    """

    def __init__(
        self, *fields: str, only_present: bool = False, columns: tuple[str, ...] = ()
    ) -> None:
        self.columns = columns
        self._fields = fields
        self._only_present = only_present
        # The columns of the last block, and the index there of each wanted one.
        self._block_columns: tuple[str, ...] = ()
        self._indices: list[int] = []
        self._last_row: Floats = np.empty(0)
        # If any column begins late: its first value, or NaN until then, and 0 for the others.
        self._offsets: Floats | None = None
        self._all_columns_begun = False
        self._unwrapper = AngleUnwrapper()

    def push(self, samples: Samples) -> tuple[Times, Floats]:
        """Take the next samples, and return (N,) times and (N, len(columns)) finite values."""
        if not self.columns:
            self.columns = self._choose_columns(samples)
            if not self.columns:
                return samples.time_ns[:0], np.empty((0, 0))
        times_ns = samples.time_ns
        values = self._pick_columns(samples)
        is_complete = self._all_columns_begun and np.abs(values).max() < tuning.ABSURD_VALUE
        if not is_complete:
            times_ns, values = self._fill_missing(times_ns, values)
        if len(times_ns):
            self._last_row = values[-1]
        values = self._unwrapper.push(values, self.columns)
        if self._offsets is not None:
            values = np.nan_to_num(values - self._offsets)
        return times_ns, values

    def _choose_columns(self, samples: Samples) -> tuple[str, ...]:
        """Return the columns of the wanted fields, or none if no sample has a value in them."""
        wanted = [
            index
            for index, name in enumerate(samples.columns)
            if name.split(".")[0] in self._fields
        ]
        valid = np.abs(samples.values[:, wanted]) < tuning.ABSURD_VALUE
        if not valid.any():
            return ()
        if self._only_present:
            first_valid_row = valid[valid.any(axis=1).argmax()]
            wanted = np.array(wanted)[first_valid_row].tolist()
        return tuple(samples.columns[index] for index in wanted)

    def _pick_columns(self, samples: Samples) -> Floats:
        """Return the wanted columns of a block, with NaN for those that it lacks."""
        if samples.columns == self.columns:
            return samples.values
        if samples.columns != self._block_columns or not self._indices:
            index_of = {name: index for index, name in enumerate(samples.columns)}
            self._block_columns = samples.columns
            self._indices = [index_of.get(name, _ABSENT) for name in self.columns]
        values = samples.values
        if _ABSENT in self._indices:
            values = np.column_stack([values, np.full(len(samples), np.nan)])
        return values.take(self._indices, axis=1)

    def _fill_missing(self, times_ns: Times, values: Floats) -> tuple[Times, Floats]:
        """Drop the rows with no value, and repeat each column's last value where it is missing."""
        valid = np.abs(values) < tuning.ABSURD_VALUE
        has_value = valid.any(axis=1)
        times_ns = times_ns[has_value]
        values = values[has_value]
        valid = valid[has_value]
        if not len(times_ns):
            return times_ns, values
        if not len(self._last_row):
            self._last_row = np.full(len(self.columns), np.nan)
            if not valid[0].all():
                self._offsets = np.where(valid[0], 0.0, np.nan)
        every_column = np.arange(len(self.columns))
        if self._offsets is not None:
            begins_here = np.isnan(self._offsets) & valid.any(axis=0)
            first_values = values[valid.argmax(axis=0), every_column]
            self._offsets[begins_here] = first_values[begins_here]
        # Row 0 stands for the last row of the block before.
        row_numbers = np.arange(1, len(times_ns) + 1)[:, None]
        last_valid_rows = np.maximum.accumulate(np.where(valid, row_numbers, 0), axis=0)
        values = np.vstack([self._last_row, values])[last_valid_rows, every_column]
        self._all_columns_begun = bool(np.isfinite(values[-1]).all())
        return times_ns, values


class WrenchIntake:
    """Gives a wrench's finite rows, less the six exact zeros that some robots send for "unknown".

    A noisy sensor never reads six zeros, so there they are dropped. A sensor without noise, such as
    a simulated one, does read them at rest. It is known by the zeros in its other rows, or by a
    first load that keeps its direction exactly. Zeros at the very start are held back until the
    rows after them tell which kind of sensor it is.
    """

    def __init__(self) -> None:
        self._intake = ColumnIntake(columns=WRENCH_COLUMNS)
        # Whether the latest row that was not all zeros showed noise; None at the start.
        self._is_noisy: bool | None = None
        self._is_proven_noiseless = False
        self._held_times_ns: Times = np.empty(0, np.int64)
        self._held_rows: Floats = np.empty((0, len(WRENCH_COLUMNS)))

    @property
    def waiting_ns(self) -> int | None:
        """The time of the first held-back row that is not all zeros, if there is one."""
        if not len(self._held_rows) or not self._held_rows.any():
            return None
        return int(self._held_times_ns[self._held_rows.any(axis=1).argmax()])

    def push(self, samples: Samples) -> tuple[Times, Floats]:
        """Take the next samples, and return (N,) times and (N, 6) forces and torques."""
        times_ns, rows = self._intake.push(samples)
        if self._is_noisy is None:
            times_ns, rows = self._hold_until_known(times_ns, rows)
        if self._is_proven_noiseless or not len(times_ns) or (self._is_noisy and rows.all()):
            return times_ns, rows
        live_axes = np.count_nonzero(rows, axis=1)
        # A row of zeros is judged by the last other row. Number 0 stands for the block before.
        row_numbers = np.arange(1, len(rows) + 1)
        last_live_rows = np.maximum.accumulate(np.where(live_axes > 0, row_numbers, 0))
        shows_noise = live_axes >= tuning.NOISY_WRENCH_AXES
        is_noisy = np.concatenate([[bool(self._is_noisy)], shows_noise])[last_live_rows]
        self._is_noisy = bool(is_noisy[-1])
        is_reading = (live_axes > 0) | ~is_noisy
        return times_ns[is_reading], rows[is_reading]

    def _hold_until_known(self, times_ns: Times, rows: Floats) -> tuple[Times, Floats]:
        """Return all rows so far once they tell whether the sensor has noise; until then, none."""
        times_ns = np.concatenate([self._held_times_ns, times_ns])
        rows = np.vstack([self._held_rows, rows])
        leading_zeros = int(rows.any(axis=1).argmax()) if rows.any() else len(rows)
        probe = rows[leading_zeros : leading_zeros + tuning.WRENCH_PROBE_SAMPLES]
        looks_noisy = len(probe) > 0 and np.count_nonzero(probe[0]) >= tuning.NOISY_WRENCH_AXES
        # Zeros and then a full row may also be a noiseless sensor that is loaded on all axes.
        is_in_doubt = leading_zeros > 0 and looks_noisy
        first_kept = max(leading_zeros - tuning.MAX_LEADING_ZERO_SAMPLES, 0)
        times_ns = times_ns[first_kept:]
        rows = rows[first_kept:]
        if not len(probe) or (is_in_doubt and len(probe) < tuning.WRENCH_PROBE_SAMPLES):
            self._held_times_ns = times_ns
            self._held_rows = rows
            return times_ns[:0], rows[:0]
        self._held_times_ns = times_ns[:0]
        self._held_rows = rows[:0]
        self._is_noisy = bool(looks_noisy)
        if is_in_doubt:
            largest, second = np.linalg.svd(probe, compute_uv=False)[:2]
            self._is_proven_noiseless = bool(second < tuning.NOISELESS_SINGULAR_SHARE * largest)
        return times_ns, rows


class Decimator:
    """Lowers a channel's rate, with enough overlap between blocks for finite differences.

    Args:
        bin_ns: Only the first row of each interval of this length is kept.
        overlap: How many of the rows that were last returned are returned again.
    """

    def __init__(self, bin_ns: int, overlap: int) -> None:
        self._bin_ns = bin_ns
        self._overlap = overlap
        self._tail: tuple[Times, Floats] | None = None

    def push(self, times_ns: Times, rows: Floats) -> tuple[Times, Floats]:
        """Take (N,) times and (N, D) rows, with N > 0. Return the overlap, then those kept."""
        if self._tail:
            tail_times_ns, tail_rows = self._tail
            times_ns = np.concatenate([tail_times_ns, times_ns])
            rows = np.vstack([tail_rows, rows])
        bins = times_ns // self._bin_ns
        is_first_in_bin = np.concatenate([[True], bins[1:] != bins[:-1]])
        times_ns = times_ns[is_first_in_bin]
        rows = rows[is_first_in_bin]
        self._tail = (times_ns[-self._overlap :], rows[-self._overlap :])
        return times_ns, rows
