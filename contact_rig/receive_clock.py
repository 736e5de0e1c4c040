"""Mapping receive times, which are on the wall clock, to the rig's clock.

There are three cases:

- On a live rig the two clocks are the same.
- In a replay the rig's clock is the bag's, which lags the wall clock by a constant offset.
- Under ``use_sim_time`` the rig's clock is what ``/clock`` last said. Each ``/clock`` message is
  called a tick. Time stands still between ticks, as it does for every ROS node.
"""

from collections.abc import Sequence

import numpy as np

from contact_rig.samples import Times


class ReceiveClock:
    """Converts between wall-clock receive times and the rig's clock.

    It follows ticks once it has been given any. Until then it subtracts ``offset_ns``.

    It never reads a clock itself, not even in ``now``. Each method is given the times to convert:

    - ``to_rig``: from an array of wall-clock times to the rig's clock.
    - ``now``: the same for one time.
    - ``latest``: how far the rig's clock got during a stretch of wall-clock time.
    - ``when``: from the rig's clock back to the wall clock, within such a stretch.

    Attributes:
        offset_ns: Wall-clock time minus the time of the bag being replayed; 0 on a live rig.
    """

    def __init__(self) -> None:
        self.offset_ns = 0
        self._tick_wall_ns: Times = np.empty(0, np.int64)
        self._tick_rig_ns: Times = np.empty(0, np.int64)

    @property
    def has_ticks(self) -> bool:
        """Whether any ``/clock`` message is known."""
        return len(self._tick_wall_ns) > 0

    def add_ticks(self, wall_ns: Sequence[int], simulated_ns: Sequence[int]) -> None:
        """Add ``/clock`` messages, in the order they arrived.

        Args:
            wall_ns: When each message was received.
            simulated_ns: The time that each message gave.
        """
        self._tick_wall_ns = np.append(self._tick_wall_ns, np.array(wall_ns, np.int64))
        self._tick_rig_ns = np.append(self._tick_rig_ns, np.array(simulated_ns, np.int64))

    def forget_before(self, wall_ns: int) -> None:
        """Drop the ticks that are needed only to map receive times before ``wall_ns``."""
        first = max(0, int(np.searchsorted(self._tick_wall_ns, wall_ns)) - 1)
        self._tick_wall_ns = self._tick_wall_ns[first:]
        self._tick_rig_ns = self._tick_rig_ns[first:]

    def to_rig(self, wall_ns: Times) -> Times:
        """Map (N,) receive times to the rig's clock. Times before the first tick map to it."""
        if not self.has_ticks:
            return wall_ns - self.offset_ns
        last_tick = np.searchsorted(self._tick_wall_ns, wall_ns, side="right") - 1
        return np.asarray(self._tick_rig_ns[np.maximum(last_tick, 0)])

    def now(self, wall_ns: int) -> int:
        """Return what the rig's clock reads at the single wall-clock time ``wall_ns``."""
        return int(self.to_rig(np.array([wall_ns], np.int64))[0])

    def latest(self, since_ns: int, until_ns: int) -> int:
        """Return the highest reading of the rig's clock during a stretch of wall-clock time.

        The stretch includes ``since_ns`` and excludes ``until_ns``. The highest reading need not
        be the last one, because simulated time can jump back.
        """
        if not self.has_ticks:
            return until_ns - 1 - self.offset_ns
        return int(self._tick_rig_ns[self._ticks_during(since_ns, until_ns)].max())

    def when(self, rig_ns: Times, since_ns: int, until_ns: int) -> Times:
        """Find when the rig's clock first reached some times. This is the inverse of ``to_rig``.

        Args:
            rig_ns: (N,) times on the rig's clock, none later than ``latest(since_ns, until_ns)``.
            since_ns: The start of the stretch of wall-clock time to search.
            until_ns: Its end, which is excluded.

        Returns:
            (N,) wall-clock times. A time that was reached before the stretch gives ``since_ns``.
        """
        if not self.has_ticks:
            return np.maximum(rig_ns + self.offset_ns, since_ns)
        ticks = self._ticks_during(since_ns, until_ns)
        reached_ns = np.maximum.accumulate(self._tick_rig_ns[ticks])
        wall_ns = self._tick_wall_ns[ticks][np.searchsorted(reached_ns, rig_ns)]
        return np.asarray(np.clip(wall_ns, since_ns, max(since_ns, until_ns - 1)))

    def _ticks_during(self, since_ns: int, until_ns: int) -> slice:
        """Select the tick in force at ``since_ns``, and those that follow before ``until_ns``."""
        first = max(0, int(np.searchsorted(self._tick_wall_ns, since_ns, side="right")) - 1)
        end = int(np.searchsorted(self._tick_wall_ns, until_ns))
        return slice(first, max(first + 1, end))
