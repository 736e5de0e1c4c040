"""The recent past of a signal, addressed by sample number."""

import numpy as np

from contact_rig.samples import Floats, Times


class History:
    """Keeps the latest block, and at least ``keep`` rows before it.

    Attributes:
        end: The number of rows ever added, so the newest is row ``end - 1``.
    """

    def __init__(self, keep: int) -> None:
        self._keep, self._first, self.end = keep, 0, 0
        self._times: Times = np.empty(0, np.int64)
        self._rows: Floats = np.empty((0, 0))

    def add(self, times: Times, rows: Floats) -> None:
        """Append (N,) times and (N, D) rows."""
        if self.end + len(times) - self._first > len(self._times):
            self._make_room(len(times), rows.shape[1])
        at = self.end - self._first
        self._times[at : at + len(times)] = times
        self._rows[at : at + len(times)] = rows
        self.end += len(times)

    def rows(self, start: int, stop: int) -> Floats:
        """A view of rows ``start`` to ``stop``, less those before row 0."""
        return self._rows[max(start - self._first, 0) : max(stop - self._first, 0)]

    def times(self, start: int, stop: int) -> Times:
        """The times of the same rows."""
        return self._times[max(start - self._first, 0) : max(stop - self._first, 0)]

    def time(self, row: int) -> int:
        """The time of one row."""
        return int(self._times[max(row - self._first, 0)])

    def _make_room(self, count: int, width: int) -> None:
        first = max(self.end - self._keep, 0)
        size = 2 * (self._keep + count)
        times, rows = np.empty(size, np.int64), np.empty((size, width))
        if self.end:
            times[: self.end - first] = self.times(first, self.end)
            rows[: self.end - first] = self.rows(first, self.end)
        self._first, self._times, self._rows = first, times, rows
