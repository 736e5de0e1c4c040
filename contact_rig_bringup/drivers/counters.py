"""Counting through a device's 32-bit counters, and counting frames where it has none."""

from collections import deque
from statistics import median_low

import numpy as np

from contact_rig.samples import Times

_RANGE = 2**32
_LEAST_INTERVALS = 5


class Unwrapper:
    """Follows a 32-bit counter past its wraps. A step of over half its range is a step back."""

    def __init__(self) -> None:
        self._last: int | None = None

    def unwrap(self, raw: Times) -> tuple[Times, Times]:
        """The counts of a block that is not empty, and the step that led to each."""
        last = int(raw[0]) - 1 if self._last is None else self._last
        steps = (np.diff(raw, prepend=last) + _RANGE // 2) % _RANGE - _RANGE // 2
        counts = last + np.cumsum(steps)
        self._last = int(counts[-1])
        return counts, steps


class Cadence:
    """Judges gaps by the measured interval, since cameras often miss their rated one."""

    def __init__(self) -> None:
        self._intervals: deque[int] = deque(maxlen=15)
        self._last_ns: int | None = None

    def missed_before(self, time_ns: int) -> int:
        """How many frames are missing between the previous one and this."""
        last_ns, self._last_ns = self._last_ns, time_ns
        if last_ns is None or time_ns <= last_ns:
            return 0
        self._intervals.append(time_ns - last_ns)
        if len(self._intervals) < _LEAST_INTERVALS:
            return 0
        return max(0, round(self._intervals[-1] / median_low(self._intervals)) - 1)
