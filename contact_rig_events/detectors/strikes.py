"""Impacts on the tool or on what it holds, and the moments when they are lifted off again."""

from dataclasses import dataclass

import numpy as np

from contact_rig.samples import Floats, Times
from contact_rig_events.detector import Cue, Setup
from contact_rig_events.payload.compensation import LOAD, MOTION, Compensation
from contact_rig_events.payload.motion import GRAVITY, INERTIA, VELOCITY
from contact_rig_events.signals.kink import Kink, Kinks
from contact_rig_events.signals.numerics import cosine, length, mean, whole_us

_APPROACH = 0.003  # m/s
_JOLT = 2.0  # m/s^2: more than an arm's acceleration changes within a kink's 10 ms
_JERK = 0.3  # m/s^2: what it usually changes by, as a move begins
_OF_WEIGHT = 0.2
_DEAF_S = 0.2
_HOP_S = 0.04


@dataclass
class _Press:
    """A strike that has not been lifted, with the load and the inertia from just before it."""

    kink: Kink
    load: Floats
    inertia: Floats
    ratio: float
    next_row: int
    peak: float = 0.0


class Strikes:
    """A strike is a kink in the raw force that opposes the tool's travel or the load it carries.

    It needs no pose of that instant, so it is quick. Its context is ``delay`` samples old.
    """

    def __init__(self, setup: Setup, compensation: Compensation, delay: int) -> None:
        self._setup, self._known, self._delay = setup, compensation, delay
        self._floor = setup.settings.min_force_n / setup.settings.sensitivity
        self._kinks = Kinks(setup, 0.5 * self._floor)
        self._gap, self._hop = setup.count(setup.settings.min_gap_ms / 1000, 3), setup.count(_HOP_S)
        self._press: _Press | None = None
        self._deaf_until = self.done = 0

    def time(self, row: int) -> int:
        """The time of a sample."""
        return self._kinks.history.time(row)

    def scan(self, times: Times, forces: Floats) -> list[Cue]:
        """Take the next (N, 3) forces. Their context must already be compensated."""
        self._kinks.history.add(times, forces)
        cues: list[Cue] = []
        for kink in self._kinks.find(self.done, self.done + len(times)):
            cues += self._follow(kink.row)
            if kink.row >= self._deaf_until:
                cues += self._judge(kink)
        self.done += len(times)
        return cues + self._follow(self.done - 1)

    def _judge(self, kink: Kink) -> list[Cue]:
        stop = kink.row + 1 - max(self._delay, self._setup.count(0.012, 4))
        if stop < self._gap:
            return []
        before = mean(self._known.past.rows(stop - self._setup.count(0.02, 2), stop))
        load, motion, size = before[LOAD], before[MOTION], length(kink.change)
        free = not self._known.loaded.rows(stop - 1, stop).any()
        hard = free and size > max(4 * self._floor, _JOLT * self._known.model.mass)
        tared = length(self._kinks.history.rows(kink.row, kink.row + 1)[0]) < size / 8
        hard = hard and not tared and self._delay > 0
        if not (hard or self._is_landing(kink.change, load, motion)):
            return []
        self._deaf_until = kink.row + self._setup.count(_DEAF_S)
        felt = length(self._known.model.response(motion[GRAVITY] + motion[INERTIA]))
        ratio = length(load) / felt if felt > self._floor else 0.0
        self._press = _Press(kink, load, motion[INERTIA], ratio, kink.row + self._gap + self._delay)
        evidence = {"jolt_n": size, "hard": float(hard)}
        time_ns, spread_ns = self._kinks.date(kink)
        return [Cue("strike", time_ns, self.time(kink.row), kink.strength, spread_ns, evidence)]

    def _is_landing(self, change: Floats, load: Floats, motion: Floats) -> bool:
        if length(change) < max(_OF_WEIGHT * length(load), _JERK * self._known.model.mass):
            return False
        if not motion[GRAVITY].any():
            still_down = self._press is not None and load @ self._press.load <= 0
            large = min(length(load), length(change)) > self._floor
            return large and cosine(change, load) < -0.7 and not still_down
        down, ahead = (self._known.model.response(motion[part]) for part in (GRAVITY, VELOCITY))
        moving = length(motion[VELOCITY]) > _APPROACH
        pressing = self._press is not None and load @ down < -self._floor * length(down)
        return (
            moving and not pressing and cosine(change, ahead) < -0.3 and cosine(change, down) < 0.5
        )

    def _follow(self, row: int) -> list[Cue]:
        """Test for the lift at every hop up to ``row``."""
        while (press := self._press) and press.next_row <= row:
            now, press.next_row = press.next_row, press.next_row + self._hop
            if cue := self._lifted(press, now):
                self._press, self._deaf_until = None, max(self._deaf_until, now)
                return [cue]
        return []

    def _lifted(self, press: _Press, now: int) -> Cue | None:
        """The support's force is the load less what the object would cause if it hung free."""
        stop = now + 1 - self._delay
        start = max(press.kink.row - 3, stop - 2 * self._gap - self._hop)
        rows, direction = (
            self._known.past.rows(start, stop),
            press.kink.change / length(press.kink.change),
        )
        swing = self._known.model.response(rows[:, MOTION][:, INERTIA] - press.inertia)
        support = (rows[:, LOAD] - press.load - press.ratio * swing) @ direction
        press.peak = max(press.peak, float(support.max()))
        last = support[-self._gap :]
        if last.max() > 0.5 * press.peak or last.sum() > 0.1 * press.peak * len(last):
            return None
        time_ns, spread_ns = _crossing(self._known.past.times(start, stop), support)
        return Cue("lift", time_ns, self.time(now), max(press.peak / self._floor, 1), spread_ns)


def _crossing(times: Times, fall: Floats) -> tuple[int, int]:
    """Where the chord from 40% to 8% of a fall's top meets zero, and how far off that may be."""
    high = int(np.flatnonzero(fall[:-1] >= 0.4 * fall.max()).max(initial=0))
    low = high + 1 + int(np.argmax(fall[high + 1 :] <= 0.08 * fall.max()))
    run, drop = int(times[low] - times[high]), float(fall[high] - fall[low])
    beyond = whole_us(run * min(fall[low] / drop, 1.0)) if drop > 0 else 0
    return int(times[low]) + beyond, max(abs(beyond), run // (low - high))
