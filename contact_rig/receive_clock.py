"""Receive times, which are on the wall clock, to the rig's clock."""

from collections.abc import Sequence

import numpy as np

from contact_rig.samples import Times


class ReceiveClock:
    """The identity on a live rig, one offset in a replay, and ``/clock`` under ``use_sim_time``.

    Attributes:
        offset_ns: Wall-clock time minus the time of the bag being replayed.
    """

    def __init__(self) -> None:
        self.offset_ns = 0
        self._wall: Times = np.empty(0, np.int64)
        self._simulated: Times = np.empty(0, np.int64)

    @property
    def has_ticks(self) -> bool:
        """Whether any ``/clock`` message is known."""
        return len(self._wall) > 0

    def add_ticks(self, wall_ns: Sequence[int], simulated_ns: Sequence[int]) -> None:
        """Add ``/clock`` messages: when each was received, and what it said."""
        self._wall = np.append(self._wall, np.array(wall_ns, np.int64))
        self._simulated = np.append(self._simulated, np.array(simulated_ns, np.int64))

    def forget_before(self, wall_ns: int) -> None:
        """Drop the ticks that only earlier receive times need."""
        first = max(0, int(np.searchsorted(self._wall, wall_ns)) - 1)
        self._wall, self._simulated = self._wall[first:], self._simulated[first:]

    def to_rig(self, wall_ns: Times) -> Times:
        """Simulated time holds its last tick, as it does for every ROS node."""
        if not self.has_ticks:
            return wall_ns - self.offset_ns
        last = np.searchsorted(self._wall, wall_ns, side="right") - 1
        return np.asarray(self._simulated[np.maximum(last, 0)])

    def now(self, wall_ns: int) -> int:
        """``to_rig`` for one time."""
        return int(self.to_rig(np.array([wall_ns], np.int64))[0])

    def latest(self, since_ns: int, until_ns: int) -> int:
        """The latest time on the rig's clock from one receive time to just before another."""
        if not self.has_ticks:
            return until_ns - 1 - self.offset_ns
        return int(self._simulated[self._ticks_during(since_ns, until_ns)].max())

    def when(self, rig_ns: Times, since_ns: int, until_ns: int) -> Times:
        """The receive times, from ``since_ns`` on, at which the rig's clock reached some times.

        None of those may be later than ``latest(since_ns, until_ns)``.
        """
        if not self.has_ticks:
            return np.maximum(rig_ns + self.offset_ns, since_ns)
        ticks = self._ticks_during(since_ns, until_ns)
        reached = np.maximum.accumulate(self._simulated[ticks])
        wall_ns = self._wall[ticks][np.searchsorted(reached, rig_ns)]
        return np.asarray(np.clip(wall_ns, since_ns, max(since_ns, until_ns - 1)))

    def _ticks_during(self, since_ns: int, until_ns: int) -> slice:
        """The tick that is in force at ``since_ns``, and those that follow before ``until_ns``."""
        first = max(0, int(np.searchsorted(self._wall, since_ns, side="right")) - 1)
        return slice(first, max(first + 1, int(np.searchsorted(self._wall, until_ns))))
