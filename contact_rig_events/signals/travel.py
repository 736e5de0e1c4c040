"""An arm on its way to a goal that was sent in one step."""

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig_events.signals.history import History

_GOAL_STEP = 0.002  # rad: a command that steps further than this, after a pause, is a new goal.
_STILL = 0.002  # rad: an arm that moves less than this in a window may have arrived.
_PROGRESS = 5e-5  # rad: an arm that gets this much nearer to its goal in a window has not.


class Travel:
    """Widens the range in which an arm may be, from a new goal until the arm has stopped.

    An arm follows a stream of commands closely, but it may take seconds to reach a single goal.
    Until it stops, it may be anywhere between the old goal and the new.

    Args:
        window: The number of samples over which the arm is judged to be still.
    """

    def __init__(self, window: int) -> None:
        self._window = window
        self._achieved = History(window)
        self._last_range: tuple[Floats, Floats] | None = None
        self._allowed: tuple[Floats, Floats] | None = None

    def widen(self, achieved: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The (N, joints) limits of where the arm may be.

        ``low`` and ``high`` are the extremes of the commands in the window up to each sample.
        """
        first = self._achieved.end
        self._achieved.add(np.zeros(len(achieved), np.int64), achieved)
        new_goal = self._new_goals(low, high)
        if self._allowed is None and not new_goal.any():
            return low, high
        low = low.copy()
        high = high.copy()
        for row in range(len(achieved)):
            if self._allowed is None:
                if new_goal[row]:
                    self._allowed = (low[row], high[row])
            elif self._has_stopped(first + row, low[row], high[row]):
                self._allowed = None
            else:
                low[row] = np.minimum(low[row], self._allowed[0])
                high[row] = np.maximum(high[row], self._allowed[1])
                self._allowed = (low[row], high[row])
        return low, high

    def _new_goals(self, low: Floats, high: Floats) -> Mask:
        """The rows at which the command steps, after a whole window without change."""
        last_low, last_high = self._last_range or (low[0], high[0])
        self._last_range = (low[-1], high[-1])
        widths = np.vstack([last_high - last_low, high - low]).max(axis=1)
        return np.asarray((widths[:-1] == 0) & (widths[1:] > _GOAL_STEP))

    def _has_stopped(self, row: int, low: Floats, high: Floats) -> bool:
        """Whether the command is steady, and the arm neither moves nor creeps towards it."""
        if (high - low).max() > _GOAL_STEP:
            return False
        recent = self._achieved.rows(row + 1 - self._window, row + 1)
        earlier, now = np.abs(recent[[0, -1]] - low)
        return bool(np.ptp(recent, axis=0).max() < _STILL and (earlier - now).max() < _PROGRESS)
