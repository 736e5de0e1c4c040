"""Compare two traces: whether they show one motion, in which order of joints, and which is first.

A trace holds the positions of some joints at evenly spaced times. To compare two, we shift the
second in time by each possible lead. If the joints' order is unknown, we pair the columns so that
the squared error is least. The lead is then the shift at which the error varies least. The second
trace follows the first if what is left of the error is small beside the motion itself.

The limits in this file were chosen by judgement. None is fitted to data.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats

# The time between the rows of a trace. It is well under the least lead that counts.
TRACE_STEP_MS = 5
# In radians or metres. A joint that covers less than this is at rest, and shows only its noise.
_MIN_MOTION = 0.01
# A velocity is a difference over this span, which evens out noise.
_VELOCITY_SPAN_MS = 40

# The longest lead that is tried. No controller that a person can work with is slower.
_MAX_LEAD_MS = 500
# A joint sensor's latency stays under this. Only a command leads by more.
_MAX_SENSOR_LATENCY_MS = 20
# A follower's error, as a share of the motion (both root mean square). Contact causes some.
_MAX_ERROR_SHARE = 0.3
# In radians or metres: how far gravity or a leader's calibration may keep a joint off its command.
_MAX_OFFSET = 0.15
# A lead is real only if shifting by it leaves at most this share of the error's variance.
_MAX_UNEXPLAINED_SHARE = 0.5
# A column belongs to a joint for sure if every other joint's squared error is this many times more.
_CLEAR_ERROR_RATIO = 4.0
# Squared errors below this are rounding, and must not decide anything.
_ROUNDING_ERROR = 1e-12
# Enough rows to compare two motions. More only take longer.
_MAX_COMPARED_ROWS = 2000

# A republisher at 20 Hz or more delays the very same values by at most this.
_MAX_COPY_DELAY_MS = 50
# The share of a copy's values that its source has too. The rest may have been lost on the way.
_MIN_COPIED_SHARE = 0.9
# Fewer distinct values than this can agree by chance.
_MIN_COPIED_VALUES = 10


@dataclass(frozen=True, eq=False)
class JointTrace:
    """How some joints moved at the start of a bag.

    Rows are ``TRACE_STEP_MS`` apart, and a row has the same time in all traces of one bag.

    Attributes:
        joints: Their names, or "0", "1" and so on if the messages give none.
        values: (rows, joints) positions, or a nameless command's numbers. NaN where unknown.
        sent_values: For each joint, its values just as they were sent, without interpolation.
    """

    joints: tuple[str, ...]
    values: Floats
    sent_values: dict[str, Floats]

    def of_joints(self, joints: tuple[str, ...]) -> "JointTrace":
        """Return the trace of some of its joints, in the given order."""
        columns = [self.joints.index(joint) for joint in joints]
        sent_values = {joint: self.sent_values[joint] for joint in joints}
        return JointTrace(joints, self.values[:, columns], sent_values)


@dataclass(frozen=True)
class MotionMatch:
    """How a first trace fits a second.

    Attributes:
        order: For each column of the first, the column of the second that it fits best.
        is_order_clear: Whether no other order fits nearly as well.
        is_near: Whether the two agree on average, in that order. They may be at rest.
        follows: Whether the second moved, and moved as the first did.
        lead_ms: How much earlier the first is, or negative if it is later. It is 0 unless the
            second follows, and fits distinctly better with that shift than with none.
    """

    order: tuple[int, ...]
    is_order_clear: bool = False
    is_near: bool = False
    follows: bool = False
    lead_ms: int = 0

    @property
    def leads(self) -> bool:
        """Whether the first is earlier by more than a sensor's latency explains."""
        return self.lead_ms > _MAX_SENSOR_LATENCY_MS


class _ShiftedRows(NamedTuple):
    """(rows, joints) values of the first trace, and those of the second at one lead later."""

    first: Floats
    second: Floats


def has_moved(positions: Floats) -> bool:
    """Return whether any column of (rows, joints) positions covers more than noise does."""
    if not positions.size:
        return False
    highest = np.fmax.reduce(positions)
    lowest = np.fmin.reduce(positions)
    return bool((highest > lowest + _MIN_MOTION).any())


def velocities(positions: Floats) -> Floats:
    """Return the change per second of a trace's (rows, joints) values. The end rows are NaN."""
    half_rows = _VELOCITY_SPAN_MS // TRACE_STEP_MS // 2
    changes = positions[2 * half_rows :] - positions[: -2 * half_rows]
    rates = np.full_like(positions, np.nan)
    rates[half_rows:-half_rows] = changes / _VELOCITY_SPAN_MS * 1000
    return rates


def match_motions(first: Floats, second: Floats, find_order: bool) -> MotionMatch:
    """Find whether the second motion follows the first, and how much later.

    Args:
        first: (rows, joints) the values of one trace.
        second: The values of another, of the same shape.
        find_order: Whether to pair the columns by their values. Otherwise they are in one order.
    """
    order = tuple(range(first.shape[1]))
    rows_by_lead = _rows_by_lead(first, second)
    if not rows_by_lead:
        return MotionMatch(order)
    is_order_clear = True
    if find_order:
        error_tables = [_squared_errors(*rows) for rows in rows_by_lead.values()]
        order, is_order_clear = _best_order(error_tables)

    # The variance ignores a constant offset, which is judged apart.
    errors = {lead: rows.second[:, order] - rows.first for lead, rows in rows_by_lead.items()}
    variances = {lead: _total_variance(error) + _ROUNDING_ERROR for lead, error in errors.items()}
    lead_ms = _best_lead_ms(variances)

    largest_offset = np.abs(errors[lead_ms].mean(axis=0)).max()
    is_near = bool(largest_offset < _MAX_OFFSET)
    motion = rows_by_lead[lead_ms].second
    is_alike = variances[lead_ms] < _MAX_ERROR_SHARE**2 * _total_variance(motion)
    follows = is_near and is_alike and has_moved(motion)
    is_lead_distinct = variances[lead_ms] < _MAX_UNEXPLAINED_SHARE * variances[0]
    if not (follows and is_lead_distinct):
        lead_ms = 0
    return MotionMatch(order, is_order_clear, is_near, follows, lead_ms)


def is_copy(copy: JointTrace, source: JointTrace, delay_ms: int = 0) -> bool:
    """Return whether one trace only repeats the very values of another, as a republisher does.

    A robot that follows a leader comes close to its values, but does not equal them.

    Args:
        copy: The trace that may be a copy.
        source: The trace that it may be copied from.
        delay_ms: The time between the two, if it is known.
    """
    if abs(delay_ms) > _MAX_COPY_DELAY_MS or not set(copy.joints) <= set(source.joints):
        return False
    # For each joint, which of the copy's distinct values the source has too.
    in_source = [
        np.isin(np.unique(copy.sent_values[joint]), source.sent_values[joint])
        for joint in copy.joints
    ]
    if max(map(len, in_source), default=0) < _MIN_COPIED_VALUES:
        return False
    return bool(np.concatenate(in_source).mean() > _MIN_COPIED_SHARE)


def _rows_by_lead(first: Floats, second: Floats) -> dict[int, _ShiftedRows]:
    """For each lead in milliseconds, return the rows at which both traces are known."""
    max_shift = _MAX_LEAD_MS // TRACE_STEP_MS
    known_rows = np.flatnonzero(np.isfinite(first).all(axis=1))
    stride = len(known_rows) // _MAX_COMPARED_ROWS + 1
    rows = known_rows[::stride]
    # Padded at both ends, so that a row which is shifted out of the trace counts as unknown.
    is_second_known = np.pad(np.isfinite(second).all(axis=1), max_shift)
    unshifted_count = int(is_second_known[rows + max_shift].sum())
    if not unshifted_count:
        return {}

    rows_by_lead = {}
    for shift in range(-max_shift, max_shift + 1):
        shared = rows[is_second_known[rows + max_shift + shift]]
        if 2 * len(shared) >= unshifted_count:  # A short overlap fits well by chance.
            lead_ms = shift * TRACE_STEP_MS
            rows_by_lead[lead_ms] = _ShiftedRows(first[shared], second[shared + shift])
    return rows_by_lead


def _total_variance(values: Floats) -> float:
    """Return the sum of the variances of the columns."""
    return float(values.var(axis=0).sum())


def _squared_errors(first: Floats, second: Floats) -> Floats:
    """Return (joints, joints) the mean squared difference of every pair of columns."""
    # (a - b)² is a² + b² - 2ab, and so one matrix product gives all pairs.
    squares = np.add.outer((first**2).mean(axis=0), (second**2).mean(axis=0))
    doubled_products = 2 * first.T @ second / len(first)
    return np.asarray(np.maximum(squares - doubled_products, _ROUNDING_ERROR))


def _best_order(error_tables: list[Floats]) -> tuple[tuple[int, ...], bool]:
    """Return the pairing of columns with the least error at any lead, and whether it is clear."""
    from scipy.optimize import linear_sum_assignment  # Deferred to keep start-up light.

    def least_total(table: Floats) -> float:
        return float(table[linear_sum_assignment(table)].sum())

    errors = min(error_tables, key=least_total)
    rows, columns = linear_sum_assignment(errors)
    other_errors = errors.copy()
    other_errors[rows, columns] = np.inf
    is_clear = (other_errors.min(axis=1) > _CLEAR_ERROR_RATIO * errors[rows, columns]).all()
    return tuple(columns.tolist()), bool(is_clear)


def _best_lead_ms(variances: dict[int, float]) -> int:
    """Return the lead with the least variance of the error.

    A motion that repeats fits at several leads. So that the shortest wins, a longer lead's variance
    counts for more, up to double.
    """
    return min(variances, key=lambda lead: variances[lead] * (1 + abs(lead) / _MAX_LEAD_MS))
