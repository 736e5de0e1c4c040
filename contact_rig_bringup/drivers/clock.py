"""Turns a device's own counters and times into stamps.

A device that counts its own time knows the spacing of its samples far better than their arrival
shows it. But its clock starts anywhere, and drifts. A sample can arrive late but never early, so
``DeviceClock`` fits a line under the lags ``arrival - device time``, and adds that line to the
device's times. This removes jitter and drift, and leaves the constant delay.

Drivers give it arrivals on the monotonic clock, so that a step of the system clock never disturbs
the fit. They add ``wall_offset_ns()`` to the result to get stamps.
"""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Times
from contact_rig.units import SECOND
from contact_rig_sync.clocks.envelope import LagEnvelope, LagLine
from contact_rig_sync.clocks.steps import CLOCK_STEP_NS

# Samples that are late because they queued up begin to catch up within this time. If they stay late
# for longer, the device's clock must have stood still. By judgement.
_LONGEST_BACKLOG_NS = SECOND // 2
# The first samples of a connection often wait in a buffer, so later ones seem to jump ahead. Until
# the envelope has this many points, about a second's worth, such a jump is not counted as a step.
_SETTLED_ENVELOPE_POINTS = 4
# Consecutive times differ by at least this, so that no two samples share a stamp.
_LEAST_SPACING_NS = 1000
# The counters of devices wrap at 32 bits.
_COUNTER_RANGE = 2**32


class CounterUnwrapper:
    """Follows a 32-bit counter past its wraps. A step of over half its range is a step back."""

    def __init__(self) -> None:
        self._last_count: int | None = None

    def unwrap(self, raw: Times) -> tuple[Times, Times]:
        """Take in the counter's next values.

        Args:
            raw: (N,) values as the device sent them, as int64. N must be at least 1.

        Returns:
            The (N,) counts without wraps, and the (N,) steps that led to them. The very first step
            is 1.
        """
        last_count = int(raw[0]) - 1 if self._last_count is None else self._last_count
        half_range = _COUNTER_RANGE // 2
        steps = (np.diff(raw, prepend=last_count) + half_range) % _COUNTER_RANGE - half_range
        counts = last_count + np.cumsum(steps)
        self._last_count = int(counts[-1])
        return counts, steps


@dataclass
class _LateSpell:
    """A stretch in which every sample has come late, and they have not begun to catch up.

    Attributes:
        since_ns: The arrival time at which it began.
        first_delay_ns: How late the samples were then.
        least_delay_ns: The least that they have been late since.
    """

    since_ns: int
    first_delay_ns: int
    least_delay_ns: int


class DeviceClock:
    """Maps the times of one connection from the device's clock to the host's.

    If the device's clock goes back, jumps ahead or stands still, the fit starts anew.

    Attributes:
        steps: How often that has happened.
        stalled_ns: For how long in all the device's clock has stood still.
    """

    def __init__(self) -> None:
        self._envelope = LagEnvelope()
        self._line = LagLine(0, 0, 0.0, np.nan)
        # The envelope's newest point at the latest fit. It is None while there is no fit.
        self._fitted_point: tuple[int, int] | None = None
        self._late_spell: _LateSpell | None = None
        self._last_device_ns = 0
        self._last_time_ns = 0
        self.steps = 0
        self.stalled_ns = 0

    def times(self, device_ns: Times, arrival_ns: Times) -> Times:
        """Take in the next samples, and return their times on the host's clock.

        Args:
            device_ns: (N,) their times on the device's clock. N must be at least 1.
            arrival_ns: (N,) when they arrived, on the host's clock.

        Returns:
            (N,) times on the clock of ``arrival_ns``. They always rise, also from call to call.
        """
        intervals_ns = np.diff(device_ns)
        went_back = intervals_ns < 0
        jumped_ahead = intervals_ns - np.diff(arrival_ns) > CLOCK_STEP_NS
        cuts = np.flatnonzero(went_back | jumped_ahead) + 1
        runs = zip(np.split(device_ns, cuts), np.split(arrival_ns, cuts), strict=True)
        times_ns = np.concatenate([self._map_run(*run) for run in runs])
        return self._force_rising(times_ns)

    def _map_run(self, device_ns: Times, arrival_ns: Times) -> Times:
        """Update the fit with samples that have no jump among them, and return their times."""
        if self._fitted_point:
            self._restart_if_stepped(device_ns, arrival_ns)
        self._last_device_ns = int(device_ns[-1])
        self._envelope.add(device_ns, arrival_ns)
        newest_point = self._envelope.points[-1]
        if newest_point != self._fitted_point:
            self._fitted_point = newest_point
            self._line = self._envelope.fit(self._line.drift)
        return np.minimum(self._on_line(device_ns), arrival_ns)

    def _restart_if_stepped(self, device_ns: Times, arrival_ns: Times) -> None:
        """Forget the fit, if these samples show that the device's clock has left its line."""
        delay_ns = int((arrival_ns - self._on_line(device_ns)).min())
        went_back = device_ns[0] < self._last_device_ns
        jumped_ahead = delay_ns < -CLOCK_STEP_NS
        if not (went_back or jumped_ahead or self._detect_stall(delay_ns, int(arrival_ns[-1]))):
            return
        if went_back or len(self._envelope.points) >= _SETTLED_ENVELOPE_POINTS:
            self.steps += 1
        self._envelope = LagEnvelope()
        self._fitted_point = None
        self._late_spell = None

    def _detect_stall(self, delay_ns: int, now_ns: int) -> bool:
        """Follow how late samples are. Return whether that shows a stall, and if so count it."""
        if delay_ns < CLOCK_STEP_NS:
            self._late_spell = None
            return False
        spell = self._late_spell
        # Samples that catch up are a backlog, so the wait begins again.
        if spell is None or delay_ns < spell.first_delay_ns - CLOCK_STEP_NS:
            spell = _LateSpell(now_ns, delay_ns, delay_ns)
            self._late_spell = spell
        spell.least_delay_ns = min(spell.least_delay_ns, delay_ns)
        if now_ns - spell.since_ns < _LONGEST_BACKLOG_NS:
            return False
        self.stalled_ns += spell.least_delay_ns
        return True

    def _on_line(self, device_ns: Times) -> Times:
        """Return the host's times that the present fit gives for the device's times."""
        line = self._line
        drift_ns = np.rint(line.drift * (device_ns - line.stamp_ns)).astype(np.int64)
        return np.asarray(device_ns + line.lag_ns + drift_ns)

    def _force_rising(self, times_ns: Times) -> Times:
        """Delay each time as little as it takes to follow the one before by the least spacing."""
        spacing_ns = _LEAST_SPACING_NS * np.arange(1, len(times_ns) + 1)
        not_too_early_ns = np.maximum(times_ns - spacing_ns, self._last_time_ns)
        rising_ns = np.maximum.accumulate(not_too_early_ns) + spacing_ns
        self._last_time_ns = int(rising_ns[-1])
        return np.asarray(rising_ns)
