"""The recent past of a signal, addressed by sample number.

Rows are numbered from the first that was ever added, so a row keeps its number while older ones are
dropped. That lets an algorithm refer to rows without knowing how they were cut into blocks.
"""

import numpy as np

from contact_rig.samples import Floats, Times


class SignalHistory:
    """Keeps the latest block of a signal, and at least ``keep`` rows before it.

    Attributes:
        end: The number of rows ever added, so the newest is row ``end - 1``.
    """

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self._first_row = 0
        self._times_ns: Times = np.empty(0, np.int64)
        self._rows: Floats = np.empty((0, 0))
        self.end = 0

    def add(self, times_ns: Times, rows: Floats) -> None:
        """Append (N,) times and (N, D) rows."""
        count = len(times_ns)
        if self.end + count - self._first_row > len(self._times_ns):
            self._make_room(count, rows.shape[1])
        index = self.end - self._first_row
        self._times_ns[index : index + count] = times_ns
        self._rows[index : index + count] = rows
        self.end += count

    def rows(self, start: int, stop: int) -> Floats:
        """Return an (N, D) view of the rows from ``start`` up to ``stop``, less any not kept."""
        return self._rows[max(start - self._first_row, 0) : max(stop - self._first_row, 0)]

    def times_ns(self, start: int, stop: int) -> Times:
        """Return the (N,) times of the rows that ``rows`` gives."""
        return self._times_ns[max(start - self._first_row, 0) : max(stop - self._first_row, 0)]

    def time_ns(self, row: int) -> int:
        """Return the time of one row, or that of the oldest if it is no longer kept."""
        return int(self._times_ns[max(row - self._first_row, 0)])

    def _make_room(self, count: int, width: int) -> None:
        """Move the rows to keep into new arrays, twice as large as needed so that this is rare."""
        first_row = max(self.end - self._keep, 0)
        size = 2 * (self._keep + count)
        times_ns = np.empty(size, np.int64)
        rows = np.empty((size, width))
        if self.end:
            times_ns[: self.end - first_row] = self.times_ns(first_row, self.end)
            rows[: self.end - first_row] = self.rows(first_row, self.end)
        self._first_row = first_row
        self._times_ns = times_ns
        self._rows = rows
