"""Whether two traces show one motion, in which order of joints, and which of them is first."""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats
from contact_rig_data.recording.inference.guess import Trace
from contact_rig_data.recording.inference.traces import STEP_MS, has_moved

# No controller that a person can work with is slower than this.
_LONGEST_LEAD_MS = 500
# A joint sensor's latency, and a republisher's delay, stay under this. Only a command leads more.
_SENSOR_LATENCY_MS = 20
# A republisher at 20 Hz or more delays the very same values by at most this.
_COPY_DELAY_MS = 50
# The share of a copy's values that its source has too. The rest may have been lost on the way.
_COPIED_SHARE = 0.9
# Fewer distinct values than this can agree by chance.
_LEAST_COPIED_VALUES = 10
# A follower's error, as a share of the motion (both root mean square). Contact causes some.
_MAX_ERROR_SHARE = 0.3
# In radians or metres: how far gravity or a leader's calibration may keep a joint off its command.
_MAX_OFFSET = 0.15
# A lead is real only if shifting by it leaves at most this share of the error's variance.
_MAX_UNEXPLAINED = 0.5
# A number belongs to a joint for sure if every other joint's squared error is this many times more.
_CLEAR_RATIO = 4.0
# Squared errors below this are rounding.
_TINY = 1e-12
# Enough rows to compare two motions. More only take longer.
_MAX_ROWS = 2000
_VELOCITY_SPAN_MS = 40


@dataclass(frozen=True)
class Match:
    """How a first trace fits a second.

    Attributes:
        order: For each column of the first, the column of the second that it fits best.
        is_clear: Whether no other order comes near.
        is_near: Whether the two agree on average, in that order.
        follows: Whether the second moved, and moved as the first did.
        lead_ms: How much earlier the first is. 0 unless it follows and the shift is distinct.
    """

    order: tuple[int, ...]
    is_clear: bool = False
    is_near: bool = False
    follows: bool = False
    lead_ms: int = 0

    @property
    def leads(self) -> bool:
        """Whether the first is earlier by more than a sensor's latency explains."""
        return self.lead_ms > _SENSOR_LATENCY_MS


def match(first: Floats, second: Floats, find_order: bool) -> Match:
    """Compare two traces' values, both (rows, joints) and of one shape.

    Without ``find_order``, their columns are taken to be the same joints.
    """
    order = tuple(range(first.shape[1]))
    pairs = _shifted_pairs(first, second)
    if not pairs:
        return Match(order)
    is_clear = True
    if find_order:
        order, is_clear = _best_order([_squared_errors(*pair) for pair in pairs.values()])
    errors = {lead: later[:, order] - earlier for lead, (earlier, later) in pairs.items()}
    spreads = {lead: float(error.var(axis=0).sum()) + _TINY for lead, error in errors.items()}
    best = _best_lead(spreads)
    is_near = bool(np.abs(errors[best].mean(axis=0)).max() < _MAX_OFFSET)
    motion = pairs[best][1]
    is_alike = spreads[best] < _MAX_ERROR_SHARE**2 * motion.var(axis=0).sum()
    follows = bool(is_near and is_alike and has_moved(motion))
    is_distinct = spreads[best] < _MAX_UNEXPLAINED * spreads[0]
    return Match(order, is_clear, is_near, follows, best if follows and is_distinct else 0)


def velocities(positions: Floats) -> Floats:
    """The rate of change of a trace's values, per second, over a span that evens out noise."""
    half = _VELOCITY_SPAN_MS // STEP_MS // 2
    rates = np.full_like(positions, np.nan)
    rates[half:-half] = (positions[2 * half :] - positions[: -2 * half]) / _VELOCITY_SPAN_MS * 1000
    return rates


def is_copy(copy: Trace, source: Trace, lead_ms: int = 0) -> bool:
    """Whether one trace only repeats another's values, with a delay that republishing explains."""
    if abs(lead_ms) > _COPY_DELAY_MS or not set(copy.joints) <= set(source.joints):
        return False
    copied = [np.isin(np.unique(copy.samples[j]), source.samples[j]) for j in copy.joints]
    varied = max(map(len, copied), default=0) >= _LEAST_COPIED_VALUES
    return varied and bool(np.concatenate(copied).mean() > _COPIED_SHARE)


def _shifted_pairs(first: Floats, second: Floats) -> dict[int, tuple[Floats, Floats]]:
    """For each lead in milliseconds, rows of the first and the rows of the second so much later."""
    reach = _LONGEST_LEAD_MS // STEP_MS
    known_first = np.flatnonzero(np.isfinite(first).all(axis=1))
    rows = known_first[:: len(known_first) // _MAX_ROWS + 1]
    known_second = np.pad(np.isfinite(second).all(axis=1), reach)
    unshifted = int(known_second[rows + reach].sum())
    pairs = {}
    for shift in range(-reach, reach + 1) if unshifted else ():
        shared = rows[known_second[rows + reach + shift]]
        if 2 * len(shared) >= unshifted:  # A short overlap fits well by chance.
            pairs[shift * STEP_MS] = (first[shared], second[shared + shift])
    return pairs


def _squared_errors(first: Floats, second: Floats) -> Floats:
    """The mean squared difference of each column of the first and each column of the second."""
    squares = np.add.outer((first**2).mean(axis=0), (second**2).mean(axis=0))
    return np.asarray(np.maximum(squares - 2 * first.T @ second / len(first), _TINY))


def _best_order(tables: list[Floats]) -> tuple[tuple[int, ...], bool]:
    """The pairing with the least error in any table of squared errors, and whether it is clear."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    table = min(tables, key=lambda each: each[linear_sum_assignment(each)].sum())
    rows, columns = linear_sum_assignment(table)
    others = table.copy()
    others[rows, columns] = np.inf
    is_clear = (others.min(axis=1) > _CLEAR_RATIO * table[rows, columns]).all()
    return tuple(columns.tolist()), bool(is_clear)


def _best_lead(spreads: dict[int, float]) -> int:
    """The lead with the least error. A motion that repeats fits several, so the shortest wins."""
    return min(spreads, key=lambda lead: spreads[lead] * (1 + abs(lead) / _LONGEST_LEAD_MS))
