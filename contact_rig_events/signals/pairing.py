"""Gives each row of a detector's channel the value of a companion channel at the same time.

The two channels arrive independently. So the detector's own rows wait in a queue until the
companion's value at their time is certain. A measurement is interpolated, and is certain once a
later one has come. A command is held, and is also certain once it has been silent for long enough.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import FOREVER_NS
from contact_rig_events.detector import BEFORE_ANY_SAMPLE_NS
from contact_rig_events.tuning import signals as tuning

# The patience of an `InterpolatedPairing` that will get no companion, so that its rows never wait.
NO_PATIENCE_NS = -FOREVER_NS


class PairedRows(NamedTuple):
    """Rows of a channel, each with its companion's value.

    Attributes:
        times_ns: (N,) the times of the rows.
        rows: (N, D) the channel's own values.
        companion: (N, K) the companion's values at those times; NaN before its first.
        is_held: (N,) true where the companion's value is an earlier one, and not interpolated.
    """

    times_ns: Times
    rows: Floats
    companion: Floats
    is_held: Mask


class CompanionPairing(ABC):
    """The queue of rows that wait for a companion, whose rows have ``width`` columns."""

    def __init__(self, width: int) -> None:
        self._waiting_blocks: list[tuple[Times, Floats]] = []
        self._companion_ns: Times = np.empty(0, np.int64)
        self._companion_rows: Floats = np.empty((0, width))
        no_rows = self._companion_rows
        self._nothing = PairedRows(self._companion_ns, no_rows, no_rows, np.empty(0, np.bool_))

    @property
    def waiting_ns(self) -> int | None:
        """The time of the first row that has not been taken, if there is one."""
        if not self._waiting_blocks:
            return None
        times_ns, _ = self._waiting_blocks[0]
        return int(times_ns[0])

    def add_rows(self, times_ns: Times, rows: Floats) -> None:
        """Add (N,) times and (N, D) rows of the detector's own channel."""
        if len(times_ns):
            self._note_arrival(times_ns)
            self._waiting_blocks.append((times_ns, rows))

    def add_companion(self, times_ns: Times, rows: Floats) -> None:
        """Add (N,) times and (N, K) rows of the companion."""
        if not len(times_ns):
            return
        if len(self._companion_ns):
            times_ns = np.concatenate([self._companion_ns, times_ns])
            rows = np.concatenate([self._companion_rows, rows])
        kept = self._companion_rows_to_keep(times_ns)
        self._companion_ns = times_ns[kept]
        self._companion_rows = rows[kept]

    def take_ready(self, final: bool = False) -> PairedRows:
        """Remove and return the rows whose companion value is certain; with ``final``, all."""
        if not self._waiting_blocks or not (final or self._may_have_ready_rows()):
            return self._nothing
        times_ns = np.concatenate([block_ns for block_ns, _ in self._waiting_blocks])
        rows = np.concatenate([block for _, block in self._waiting_blocks])
        ready = len(times_ns) if final else self._count_ready(times_ns)
        self._waiting_blocks = [(times_ns[ready:], rows[ready:])] if ready < len(times_ns) else []
        if not ready:
            return self._nothing
        companion, is_held = self._companion_at(times_ns[:ready])
        return PairedRows(times_ns[:ready], rows[:ready], companion, is_held)

    def _forget_companion_before(self, index: int) -> None:
        self._companion_ns = self._companion_ns[index:]
        self._companion_rows = self._companion_rows[index:]

    def _may_have_ready_rows(self) -> bool:
        """Return False if a quick look shows that it is no use to join the waiting blocks."""
        return True

    @abstractmethod
    def _note_arrival(self, times_ns: Times) -> None:
        """Note the times of a new block of the detector's own channel."""

    @abstractmethod
    def _companion_rows_to_keep(self, times_ns: Times) -> slice | Mask:
        """Select the companion's rows that still count, so that their times do not go back."""

    @abstractmethod
    def _count_ready(self, times_ns: Times) -> int:
        """Return how many of the waiting rows, which have these times, need wait no longer."""

    @abstractmethod
    def _companion_at(self, times_ns: Times) -> tuple[Floats, Mask]:
        """Return the companion's rows and where they are held. Forget those no longer needed."""


class InterpolatedPairing(CompanionPairing):
    """Pairs rows with a measurement, which is interpolated linearly.

    Across a gap of the companion, and past its end, its last row is held.

    Args:
        width: The number of the companion's columns.
        patience_ns: Rows wait no longer once the companion is this far behind them.
    """

    def __init__(self, width: int, patience_ns: int) -> None:
        super().__init__(width)
        self._patience_ns = patience_ns
        self._first_row_ns: int | None = None

    def _note_arrival(self, times_ns: Times) -> None:
        if self._first_row_ns is None:
            self._first_row_ns = int(times_ns[0])

    def _companion_rows_to_keep(self, times_ns: Times) -> slice:
        """Keep the recent rows since the last jump of the clock, and one before them."""
        steps_back = np.flatnonzero(times_ns[1:] < times_ns[:-1])
        after_jump = int(steps_back.max(initial=-1)) + 1
        oldest_ns = int(times_ns[-1]) - tuning.COMPANION_KEPT_RATIO * self._patience_ns
        too_old = int(times_ns[after_jump:].searchsorted(oldest_ns))
        return slice(after_jump + max(too_old - 1, 0), None)

    def _count_ready(self, times_ns: Times) -> int:
        if len(self._companion_ns):
            known_until_ns = int(self._companion_ns[-1])
        else:
            known_until_ns = (self._first_row_ns or 0) - 1
        if int(times_ns.max()) - known_until_ns > self._patience_ns:
            return len(times_ns)
        is_known = times_ns < known_until_ns
        return len(times_ns) if is_known.all() else int(is_known.argmin())

    def _companion_at(self, times_ns: Times) -> tuple[Floats, Mask]:
        known_ns = self._companion_ns
        known_rows = self._companion_rows
        if not len(known_ns):
            unknown = np.full((len(times_ns), known_rows.shape[1]), np.nan)
            return unknown, np.ones(len(times_ns), np.bool_)
        after = known_ns.searchsorted(times_ns, "right")
        before = np.maximum(after - 1, 0)
        after = np.minimum(after, len(known_ns) - 1)
        span_ns = known_ns[after] - known_ns[before]
        elapsed_ns = times_ns - known_ns[before]
        is_held = (span_ns == 0) | (span_ns > tuning.MAX_INTERPOLATED_GAP_NS)
        share = np.where(is_held, 0.0, elapsed_ns / np.maximum(span_ns, 1))
        rows = known_rows[before]
        rows += share[:, None] * (known_rows[after] - rows)
        rows[elapsed_ns < 0] = np.nan
        self._forget_companion_before(before[-1])
        return rows, is_held


class HeldPairing(CompanionPairing):
    """Pairs rows with a command, which stays in force while it is silent.

    A row is ready once a later command has come, or once its own channel has run on for
    ``wait_ns`` without one.
    """

    def __init__(self, wait_ns: int) -> None:
        super().__init__(width=0)
        self._wait_ns = wait_ns
        self._newest_row_ns: int | None = None
        self._waited_until_ns = BEFORE_ANY_SAMPLE_NS

    def _note_arrival(self, times_ns: Times) -> None:
        # The wait counts from the block before, as the commands beside this one may yet be read.
        if self._newest_row_ns is not None:
            self._waited_until_ns = self._newest_row_ns - self._wait_ns
        self._newest_row_ns = int(times_ns[-1])

    def _companion_rows_to_keep(self, times_ns: Times) -> Mask:
        """A command with an earlier time than those before it replaces them."""
        earliest_from_here_ns = np.minimum.accumulate(times_ns[::-1])[::-1]
        return np.asarray(times_ns <= earliest_from_here_ns)

    def _known_until_ns(self) -> int:
        """Return the time before which no further command is expected."""
        return int(self._companion_ns[-1:].max(initial=self._waited_until_ns))

    def _may_have_ready_rows(self) -> bool:
        # After a jump of the clock, the last block may begin before the first.
        first_block_ns, _ = self._waiting_blocks[0]
        last_block_ns, _ = self._waiting_blocks[-1]
        return bool(min(first_block_ns[0], last_block_ns[0]) < self._known_until_ns())

    def _count_ready(self, times_ns: Times) -> int:
        return int(np.flatnonzero(times_ns < self._known_until_ns())[-1]) + 1

    def _companion_at(self, times_ns: Times) -> tuple[Floats, Mask]:
        sent_counts = self._companion_ns.searchsorted(times_ns, "right")
        none_yet = np.full((1, self._companion_rows.shape[1]), np.nan)
        commands = np.vstack([none_yet, self._companion_rows])[sent_counts]
        self._forget_companion_before(max(int(sent_counts[-1]) - 1, 0))
        return commands, np.ones(len(times_ns), np.bool_)
