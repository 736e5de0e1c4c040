"""Follows single columns of a channel, to find where one keeps its value while others change.

``PlateauFinder`` looks for a column that sticks at its largest magnitude, as a sensor does when it
clips. ``HoldFinder`` looks for columns that stick at any value, as a dead axis does, and measures
how noisy they are otherwise.

The numbers in this file were chosen by judgement.
"""

import math

import numpy as np

from contact_rig import angles
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask, Times, widen
from contact_rig.spans import lengths, merged, runs, spans_of
from contact_rig_data.checks.track import ColumnActivity, Plateau

# A plateau repeats its value at least this many times in a row.
_MIN_PLATEAU_REPEATS = 4
# It must be less likely than this, given how often the column repeats its other values.
_MAX_PLATEAU_CHANCE = 1e-9
# The column must be off its peak for this share of its samples. Otherwise it simply rests there.
_MIN_SHARE_OFF_PEAK = 0.25
# A column that repeats more than this share of its other values too shows nothing by a plateau.
_MAX_REPEAT_SHARE = 0.9

# A column is held if it repeats its value this many times in a row, while other columns change.
MIN_HOLD_REPEATS = 20
# A column with more holds than this normally rests. Its further holds are not kept, to save memory.
_MAX_HOLDS = 200


class PlateauFinder:
    """Finds whether one column clips. Give it only samples in which some column has changed."""

    def __init__(self, column: str) -> None:
        self._column = column
        self._count = 0
        self._repeat_count = 0
        self._last_value = 0.0
        self._last_row = 0
        # The largest magnitude so far, and what is known of the repeats at it.
        self._peak = 0.0
        self._peak_repeat_count = 0
        self._peak_runs: list[tuple[int, int]] = []
        self._longest_run = 0
        self._open_run = 0  # The length of the run that reaches the end of the latest block.

    def push(self, values: Floats, rows: Times) -> None:
        """Take the next (N,) values, with (N,) the row of each in the channel's track."""
        if not len(values):
            return
        sizes = np.nan_to_num(np.abs(values))
        if sizes.max() > self._peak:
            self._start_peak(float(sizes.max()))
        is_repeat = values == np.r_[self._last_value, values[:-1]]
        self._count += len(values)
        self._repeat_count += int(is_repeat.sum())

        peak_runs = runs(is_repeat & (sizes == self._peak))
        run_lengths = lengths(peak_runs)
        self._peak_repeat_count += int(run_lengths.sum())
        run_lengths[peak_runs[:, 0] == 0] += self._open_run
        self._open_run = int(run_lengths[peak_runs[:, 1] == len(rows)].sum())
        self._longest_run = max(self._longest_run, int(run_lengths.max(initial=0)))
        # A plateau begins one sample before its first repeat, which may be in the block before.
        rows_before = np.r_[self._last_row, rows]
        for first, end in peak_runs.tolist():
            self._peak_runs.append((rows_before[first], rows_before[end] + 1))
        self._last_value = float(values[-1])
        self._last_row = int(rows[-1])

    def finish(self) -> Plateau | None:
        """Return the column's plateau, or None if chance or a resting value explains it."""
        if not self._peak or self._longest_run < _MIN_PLATEAU_REPEATS:
            return None
        other_count = self._count - self._peak_repeat_count
        if other_count < _MIN_SHARE_OFF_PEAK * self._count:
            return None
        repeat_share = (self._repeat_count - self._peak_repeat_count + 1) / (other_count + 1)
        if repeat_share > _MAX_REPEAT_SHARE:
            return None
        if self._longest_run * math.log(repeat_share) > math.log(_MAX_PLATEAU_CHANCE):
            return None
        return Plateau(self._column, self._peak, merged(spans_of(self._peak_runs)))

    def _start_peak(self, peak: float) -> None:
        """Forget the repeats at the old peak, which was no limit after all."""
        self._peak = peak
        self._peak_repeat_count = 0
        self._peak_runs = []
        self._longest_run = 0
        self._open_run = 0


def sensing_columns(columns: tuple[str, ...], spec: KindSpec) -> list[int]:
    """Return the indices of the columns that each come from a sensing element of their own."""
    if spec.form != "numbers" or spec.may_hold or spec.tracked or spec.quantity == "pose":
        return []
    if spec.per_joint and spec.senses == "motion":
        return angles.angle_columns(columns, spec)
    return [
        index
        for index, column in enumerate(columns)
        if column.partition(".")[0] not in spec.optional_groups
    ]


class _LatestEntries:
    """Remembers each column's latest entry that is not NaN, from one block to the next.

    Attributes:
        latest: (1, K), with NaN for a column that has had no entry.
    """

    def __init__(self) -> None:
        self.latest: Floats = np.empty((1, 0))

    def before_each(self, table: Floats) -> Floats:
        """Take the next (N, K) entries, and return (N, K) the latest one before each of them."""
        held = angles.held_through_nan(np.concatenate([widen(self.latest, table.shape[1]), table]))
        self.latest = held[-1:].copy()
        return held[:-1]


class HoldFinder:
    """Takes K columns of one channel block by block, and finds each one's ``ColumnActivity``."""

    def __init__(self) -> None:
        self._row_count = 0
        # By column, each hold that has ended: its first row, its end, its repeats and its value.
        self._holds: dict[int, list[tuple[int, int, int, float]]] = {}
        self._values = _LatestEntries()
        self._steps = _LatestEntries()
        self._bends = _LatestEntries()  # A bend is the difference between two steps.
        # When each column took its present value: the row, and its count of repeats until then.
        self._row_at_change = _LatestEntries()
        self._repeats_at_change = _LatestEntries()
        # Each of these is (1, K), and covers all samples so far.
        self._repeats: Floats = np.empty((1, 0))
        self._changes: Floats = np.empty((1, 0))
        self._step_reversals: Floats = np.empty((1, 0))
        self._bend_reversals: Floats = np.empty((1, 0))
        self._bend_sum: Floats = np.empty((1, 0))
        self._smallest_step: Floats = np.empty((1, 0))

    def push(self, values: Floats) -> None:
        """Take the next (N, K) rows, with NaN for no sample. K may grow, as joints appear."""
        before = self._values.before_each(values)
        with np.errstate(invalid="ignore", over="ignore"):
            steps = values - before
            is_changed = np.abs(steps) > 0
            self._measure_noise(np.where(is_changed, steps, np.nan))
        is_first_value = np.isnan(before) & ~np.isnan(values)
        # If no column changes, the whole sample is frozen, which is another fault.
        is_repeat = (steps == 0) & is_changed.any(axis=1, keepdims=True)
        self._end_holds(before, is_changed | is_first_value, is_repeat)
        self._row_count += len(values)

    def finish(self, names: list[str]) -> list[ColumnActivity]:
        """Return the activity of each of the K named columns that has had a value."""
        if not self._row_count:
            return []
        has_value = ~np.isnan(self._values.latest[0])
        return [self._activity(i, names[i]) for i in np.flatnonzero(has_value).tolist()]

    def _measure_noise(self, steps: Floats) -> None:
        """Add (N, K) steps to the totals. A step is NaN where its column does not change."""
        steps_before = self._steps.before_each(steps)
        bends = steps - steps_before
        bends_before = self._bends.before_each(bends)
        self._changes = _add_rows(self._changes, ~np.isnan(steps))
        self._step_reversals = _add_rows(self._step_reversals, steps * steps_before < 0)
        self._bend_reversals = _add_rows(self._bend_reversals, bends * bends_before < 0)
        self._bend_sum = _add_rows(self._bend_sum, np.abs(bends))
        smallest = np.fmin.reduce(np.abs(steps), axis=0)
        self._smallest_step = np.fmin(widen(self._smallest_step, steps.shape[1]), smallest)

    def _end_holds(self, before: Floats, is_new: Mask, is_repeat: Mask) -> None:
        """Note a hold wherever a new value follows many repeats. All arguments are (N, K)."""
        repeats = np.nan_to_num(widen(self._repeats, before.shape[1]))
        repeats = repeats + np.cumsum(is_repeat, axis=0)
        self._repeats = repeats[-1:].copy()
        rows = self._row_count + np.arange(len(before))[:, None]
        first_rows = self._row_at_change.before_each(np.where(is_new, rows, np.nan))
        repeats_at_change = self._repeats_at_change.before_each(np.where(is_new, repeats, np.nan))
        run_repeats = repeats - repeats_at_change
        for row, column in np.argwhere(is_new & (run_repeats >= MIN_HOLD_REPEATS)).tolist():
            holds = self._holds.setdefault(column, [])
            if len(holds) <= _MAX_HOLDS:
                first_row = int(first_rows[row, column])
                count = int(run_repeats[row, column])
                holds.append((first_row, self._row_count + row, count, before[row, column]))

    def _activity(self, column: int, name: str) -> ColumnActivity:
        holds = list(self._holds.get(column, []))
        final_repeats = int(self._repeats[0, column] - self._repeats_at_change.latest[0, column])
        if final_repeats >= MIN_HOLD_REPEATS:  # It is still held when the recording ends.
            first_row = int(self._row_at_change.latest[0, column])
            value = float(self._values.latest[0, column])
            holds.append((first_row, self._row_count, final_repeats, value))
        hold_repeats = [count for _, _, count, _ in holds]
        changes = max(1, int(self._changes[0, column]))
        if len(holds) > _MAX_HOLDS:
            repeat_share = 1.0
        else:
            other_repeats = self._repeats[0, column] - sum(hold_repeats)
            repeat_share = other_repeats / (other_repeats + changes)
        return ColumnActivity(
            name=name,
            holds=spans_of((first, end) for first, end, _, _ in holds),
            hold_repeats=np.array(hold_repeats, np.int64),
            hold_values=[value for _, _, _, value in holds],
            changes=changes,
            repeat_share=repeat_share,
            reversal_share=self._step_reversals[0, column] / changes,
            rough_share=self._bend_reversals[0, column] / changes,
            roughness=self._bend_sum[0, column] / changes,
            smallest_step=self._smallest_step[0, column],
        )


def _add_rows(totals: Floats, rows: Floats | Mask) -> Floats:
    """Return (1, K) the totals plus the sums of (N, K) rows. New columns start from zero."""
    return np.asarray(np.nan_to_num(widen(totals, rows.shape[1])) + np.nansum(rows, axis=0))
