"""Follow the columns of a channel, to find those that stand still while others change."""

from dataclasses import dataclass

import numpy as np

from contact_rig.angles import held_through_nan
from contact_rig.samples import Floats, Mask, Times, widen
from contact_rig.spans import Spans, spans_of

# A column that repeats its value this often in a row, while others change, is held.
SHORTEST_HOLD = 20
# A column with more holds than this rests by habit. Their rows are not kept.
_MOST_HOLDS = 200


@dataclass(frozen=True, eq=False)
class ColumnLife:
    """How one column behaves outside its holds, and where those are.

    Attributes:
        holds: Runs of the channel's rows. Each begins with the first row that has the held value.
        hold_counts: How many times each hold repeats its value while another column changes.
        values: The value of each hold.
        changes: How often its value changed.
        repeat_share: The share of its samples outside holds that repeat the one before.
        reversal_share: The share of its changes that go against the change before.
        rough_share: The same for the changes of its changes. Noise shows there even in motion.
        roughness: The mean size of those changes of change, in the column's unit.
        least_step: The smallest change that it made.
    """

    name: str
    holds: Spans
    hold_counts: Times
    values: list[float]
    changes: int
    repeat_share: float
    reversal_share: float
    rough_share: float
    roughness: float
    least_step: float


class HoldFinder:
    """Takes some columns of one channel, block by block. Their size never changes the result."""

    def __init__(self) -> None:
        self._rows = 0
        self._holds: dict[int, list[tuple[int, int, int, float]]] = {}
        # Each is (1, K), and NaN for a column that has had no such thing yet.
        self._last: dict[str, Floats] = {}
        self._sums: dict[str, Floats] = {}

    def add(self, values: Floats) -> None:
        """Take the next (N, K) rows. NaN stands for no sample. K may grow."""
        before = self._preceding("value", values)
        with np.errstate(invalid="ignore", over="ignore"):
            steps = values - before
            changed = np.abs(steps) > 0
            self._measure(np.where(changed, steps, np.nan))
        repeated = (steps == 0) & changed.any(axis=1, keepdims=True)
        self._follow_holds(before, changed | (np.isnan(before) & ~np.isnan(values)), repeated)
        self._rows += len(values)

    def lives(self, names: list[str]) -> list[ColumnLife]:
        """One for each of the K columns that has had a value. It ends the scan."""
        if not self._rows:
            return []
        last = {key: row[0] for key, row in self._last.items()}
        sums = {key: row[0] for key, row in self._sums.items()}
        lives = []
        for i in np.flatnonzero(~np.isnan(last["value"])).tolist():
            holds = self._holds.get(i, [])
            count = int(sums["repeats"][i] - last["repeats"][i])
            if count >= SHORTEST_HOLD:
                holds.append((int(last["row"][i]), self._rows, count, float(last["value"][i])))
            changes = max(1, int(sums["changes"][i]))
            short = sums["repeats"][i] - sum(hold[2] for hold in holds)
            life = ColumnLife(
                name=names[i],
                holds=spans_of(hold[:2] for hold in holds),
                hold_counts=np.array([hold[2] for hold in holds], np.int64),
                values=[hold[3] for hold in holds],
                changes=changes,
                repeat_share=1.0 if len(holds) > _MOST_HOLDS else short / (short + changes),
                reversal_share=sums["reversals"][i] / changes,
                rough_share=sums["rough"][i] / changes,
                roughness=sums["roughness"][i] / changes,
                least_step=last["least"][i],
            )
            lives.append(life)
        return lives

    def _preceding(self, key: str, table: Floats) -> Floats:
        """(N, K) for each entry, the last one before it in its column that is not NaN."""
        held = held_through_nan(np.concatenate([self._recall(key, table.shape[1]), table]))
        self._last[key] = held[-1:].copy()
        return held[:-1]

    def _recall(self, key: str, width: int) -> Floats:
        return widen(self._last.get(key, np.empty((1, 0))), width)

    def _total(self, key: str, width: int) -> Floats:
        return np.nan_to_num(widen(self._sums.get(key, np.empty((1, 0))), width))

    def _measure(self, steps: Floats) -> None:
        """``steps`` is NaN where a column does not change."""
        width = steps.shape[1]
        earlier = self._preceding("step", steps)
        bends = steps - earlier
        terms = {
            "changes": ~np.isnan(steps),
            "reversals": steps * earlier < 0,
            "rough": bends * self._preceding("bend", bends) < 0,
            "roughness": np.abs(bends),
        }
        for key, term in terms.items():
            self._sums[key] = self._total(key, width) + np.nansum(term, axis=0)
        least = np.fmin.reduce(np.abs(steps), axis=0)
        self._last["least"] = np.fmin(self._recall("least", width), least)

    def _follow_holds(self, before: Floats, is_new: Mask, repeated: Mask) -> None:
        """A hold ends at each new value that comes many repeats after the one before."""
        repeats = self._total("repeats", before.shape[1]) + np.cumsum(repeated, axis=0)
        self._sums["repeats"] = repeats[-1:].copy()
        rows = self._rows + np.arange(len(before))[:, None]
        counts = repeats - self._preceding("repeats", np.where(is_new, repeats, np.nan))
        starts = self._preceding("row", np.where(is_new, rows, np.nan))
        for row, column in np.argwhere(is_new & (counts >= SHORTEST_HOLD)).tolist():
            holds = self._holds.setdefault(column, [])
            if len(holds) <= _MOST_HOLDS:
                at = row, column
                holds.append((int(starts[at]), self._rows + row, int(counts[at]), before[at]))
