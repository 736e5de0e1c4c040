"""From a device's own count of time to stamps on the rig's clock.

Drivers reckon on the monotonic clock, so a step of the system clock never disturbs a fit.
"""

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.clocks.envelope import LagEnvelope, LagLine

_STEP_NS = 20 * MILLISECOND
# A backlog clears sooner than this. Samples that stay late for longer show a step of the clock.
_BACKLOG_NS = SECOND // 2
_SETTLED_POINTS = 4
_LEAST_SPACING_NS = 1000


class DeviceClock:
    """``time = device + lag(device)``, with the lag on the lower envelope of the arrival times.

    Attributes:
        steps: How often the device's clock has left the line, and was anchored anew.
        stalled_ns: For how long in all it has stood still.
    """

    def __init__(self) -> None:
        self._envelope, self._line = LagEnvelope(), LagLine(0, 0, 0.0, np.nan)
        self._fitted: tuple[int, int] | None = None
        self._late: tuple[int, int] | None = None  # Since when, and by how much at first.
        self._device_ns = self._time_ns = self._least_ns = 0
        self.steps = self.stalled_ns = 0

    def times(self, device_ns: Times, arrival_ns: Times) -> Times:
        """The rising times of a block that is not empty, on the clock of ``arrival_ns``."""
        steps = np.diff(device_ns)
        cuts = np.flatnonzero((steps < 0) | (steps - np.diff(arrival_ns) > _STEP_NS)) + 1
        runs = zip(np.split(device_ns, cuts), np.split(arrival_ns, cuts), strict=True)
        times = np.concatenate([self._fit(*run) for run in runs])
        spacing = _LEAST_SPACING_NS * np.arange(1, len(times) + 1)
        rising = np.maximum.accumulate(np.maximum(times - spacing, self._time_ns)) + spacing
        self._time_ns = int(rising[-1])
        return np.asarray(rising)

    def _fit(self, device_ns: Times, arrival_ns: Times) -> Times:
        delay_ns = int((arrival_ns - self._on_line(device_ns)).min())
        went_back = device_ns[0] < self._device_ns
        if self._fitted and (
            went_back or delay_ns < -_STEP_NS or self._stalled(delay_ns, int(arrival_ns[-1]))
        ):
            # The first samples of a connection often wait in a buffer, which is no step.
            self.steps += bool(went_back or len(self._envelope.points) >= _SETTLED_POINTS)
            self._envelope, self._fitted, self._late = LagEnvelope(), None, None
        self._device_ns = int(device_ns[-1])
        self._envelope.add(device_ns, arrival_ns)
        if self._fitted != self._envelope.points[-1]:
            self._fitted = self._envelope.points[-1]
            self._line = self._envelope.fit(self._line.drift)
        return np.minimum(self._on_line(device_ns), arrival_ns)

    def _stalled(self, delay_ns: int, now_ns: int) -> bool:
        if delay_ns < _STEP_NS:
            self._late = None
            return False
        if self._late is None or delay_ns < self._late[1] - _STEP_NS:  # New, or catching up.
            self._late, self._least_ns = (now_ns, delay_ns), delay_ns
        self._least_ns = min(self._least_ns, delay_ns)
        if now_ns - self._late[0] < _BACKLOG_NS:
            return False
        self.stalled_ns += self._least_ns
        return True

    def _on_line(self, device_ns: Times) -> Times:
        line = self._line
        creep = np.rint(line.drift * (device_ns - line.stamp_ns)).astype(np.int64)
        return np.asarray(device_ns + line.lag_ns + creep)
