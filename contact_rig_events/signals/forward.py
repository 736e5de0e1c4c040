"""Sample times that never go back, except at a jump of the clock."""

import numpy as np

from contact_rig.samples import Samples
from contact_rig.units import SECOND

JUMP_NS = SECOND // 2
NEVER = -(2**62)


class Forward:
    """Holds a channel's time where its stamps go back a little. A long step back is a new start."""

    def __init__(self) -> None:
        self._last_ns = NEVER

    def push(self, samples: Samples) -> Samples:
        times = samples.time_ns
        if times[0] < self._last_ns or (len(times) > 1 and (times[1:] < times[:-1]).any()):
            held = []
            for time in times.tolist():
                if not self._last_ns - JUMP_NS < time < self._last_ns:
                    self._last_ns = time
                held.append(self._last_ns)
            return samples.with_times(np.array(held, np.int64))
        self._last_ns = int(times[-1])
        return samples
