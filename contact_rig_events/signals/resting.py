"""The phase without contact: learn the baseline and the noise, and wait for an onset."""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.detector import Cue
from contact_rig_events.signals.baseline import TICK_S
from contact_rig_events.signals.numerics import foot, length, lengths, mean
from contact_rig_events.signals.ramp import RAMP_S, ramp_foot
from contact_rig_events.signals.track import HASTE, SIZE, Track

_SHORTEST_S = 0.004
_LOOK_BACK_S = 0.3
_ALIGNED = 0.85
_SCATTERED = 0.6


class Resting:
    """An onset is a run of samples beyond the threshold that all point the same way, with

    sum(distance / threshold) * period >= dwell

    So a spike is too short, and noise or vibration that has grown points in many ways.
    """

    def __init__(self, track: Track, since: int) -> None:
        self.track, self._since = track, since
        self._tick = track.setup.count(TICK_S, 2)
        self._shortest = track.setup.count(_SHORTEST_S, 3)
        self._dwell = track.traits.dwell_s * 1e9 / track.setup.period_ns
        self._run, self._area = 0, 0.0

    def scan(self, start: int, stop: int) -> tuple[int, Cue | None]:
        """Look at rows up to ``stop`` or to a decision. Return the next row, and any cue."""
        excess, threshold = self.track.excess(start, stop), self.track.baseline.threshold
        if excess.max() <= threshold:
            self._run, self._area = 0, 0.0
            return stop, None
        for end, ratio in enumerate((excess / threshold).tolist(), start + 1):
            self._run, self._area = (self._run + 1, self._area + ratio) if ratio > 1 else (0, 0.0)
            if self._run >= self._shortest and self._area >= self._dwell:
                return end, self._judge(end)
        return stop, None

    def tick(self, end: int) -> None:
        """Learn from the tick before the last, which no onset has since been traced back to."""
        stop = end - self._tick
        if self._run < self._shortest:
            heard = self.track.history.rows(max(self._since, stop - max(2 * self._tick, 8)), stop)
            if len(heard) >= max(self._tick, 6) and stop > self._since:
                self.track.baseline.hear(heard)
            haste = self.track.most(HASTE, stop, end)
            start = stop if haste or stop - self._tick < self._since else stop - self._tick
            self.track.baseline.follow(self.track.history.rows(start, start + self._tick), haste)

    def _judge(self, end: int) -> Cue | None:
        track, baseline = self.track, self.track.baseline
        start = end - min(self._run, 3 * self._tick)
        run, now = track.departures(start, end), track.history.time(end - 1)
        latest = track.history.rows(end - 2, end)
        if track.most(SIZE, end - self._shortest + 1, end, math.inf) < self._zero():
            baseline.value = baseline.former = mean(latest)
            return Cue("tare", track.history.time(start), now)
        distances = lengths(run)
        aligned = length(mean(run / distances[:, None]))
        if aligned < _ALIGNED:
            if aligned < _SCATTERED:
                baseline.hear(run)
        elif length(latest[-1] - baseline.former) < length(baseline.value - baseline.former):
            baseline.value = mean(latest)
        elif self._run < 1.2 * self._tick and self._is_lone(run[-1]):
            return None
        else:
            return self._onset(end, run[-1] / distances[-1], float(distances[-1]))
        self._run, self._area = 0, 0.0
        return None

    def _zero(self) -> float:
        baseline = self.track.baseline
        return min(3 * baseline.noise, baseline.threshold / 2) + 1e-6

    def _is_lone(self, departure: Floats) -> bool:
        """Whether just one of many taxels has moved, as when its reading is corrupt for a while."""
        taxels = self.track.traits.taxels
        if taxels < 9:
            return False
        energy = np.square(departure[: len(departure) // taxels * taxels]).reshape(-1, taxels)
        second, first = np.sort(energy.sum(axis=0))[-2:]
        return bool(second < 0.01 * first and second < self.track.baseline.noise**2)

    def _onset(self, end: int, direction: Floats, size: float) -> Cue:
        track = self.track
        stop = min(end, end - self._run + 3 * self._tick)
        start = max(self._since - 2, end - self._run - track.setup.count(_LOOK_BACK_S, 6))
        start = max(start, end - track.setup.count(1.4, 30))
        rise = track.departures(start, stop) @ direction
        before = rise[: max(len(rise) - self._run, 1)]
        rise = rise - np.median(before)
        noise = min(track.baseline.noise, 1.5 * float(np.median(np.abs(rise[: len(before)]))))
        time, spread = foot(track.history.times(start, stop), rise, noise, track.traits.toe)
        time = min(time, self._ramp_start(end, stop, direction))
        strength = size / track.baseline.threshold
        return Cue("onset", time, track.history.time(end - 1), strength, spread, {"load": size})

    def _ramp_start(self, end: int, stop: int, direction: Floats) -> int:
        """When a steady push began, or else the present time."""
        track = self.track
        start = max(self._since, end - track.setup.count(1.4, 30))
        index = ramp_foot(track.departures(start, stop) @ direction, track.setup.count(RAMP_S, 5))
        return track.history.time(end - 1 if index is None else start + index)
