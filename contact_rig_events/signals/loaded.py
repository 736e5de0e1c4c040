"""The phase in contact: the baseline is frozen until a release."""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.detector import Cue
from contact_rig_events.signals.baseline import TICK_S
from contact_rig_events.signals.numerics import foot, length, lengths, mean, scatter
from contact_rig_events.signals.ramp import RAMP_S, ramp_foot
from contact_rig_events.signals.track import SIZE, SLACK, Track

_HOP_S = 0.01
_FLANK_S = 0.15
_ABRUPT_S = 0.03
_STUCK = 0.7
_GUESSED_RESIDUAL = 0.35


class Loaded:
    """A release is a return to the baseline for ``min_gap_ms``, or to a small level remainder.

    With ``guessed``, the baseline was assumed and not seen, so a larger remainder passes.
    """

    def __init__(self, track: Track, since: int, guessed: bool = False) -> None:
        self.track, self._since, count = track, since, track.setup.count
        self._residual = _GUESSED_RESIDUAL if guessed else track.traits.residual
        self._gap = count(max(track.setup.settings.min_gap_ms / 1000, track.traits.gap_s), 3)
        self._settle = max(count(track.traits.settle_s, 6), self._gap)
        self._tick, self._hop = count(TICK_S, 2), count(_HOP_S)
        self._peak, self._low, self._zeroed = 0.0, 0, False

    @property
    def _remainder(self) -> float:
        """The most that may be left of the load after a release."""
        return max(
            self._residual * self._peak, min(self.track.traits.stiction, _STUCK * self._peak)
        )

    def scan(self, start: int, stop: int) -> tuple[int, Cue | None]:
        """Look at rows up to ``stop`` or to a release. Return the next row, and any cue."""
        if self._zeroed:
            baseline = self.track.baseline
            tared = self._release(start + 1, self._tick, baseline.threshold)
            baseline.former = baseline.value  # Nothing creeps back to an offset that was tared.
            return start + 1, tared
        excess = self.track.excess(start, stop)
        limit = max(self._remainder, self.track.baseline.threshold)
        if excess.min() >= limit:
            self._low = 0
            return stop, None
        for end, low in enumerate((excess < limit).tolist(), start + 1):
            self._low = self._low + 1 if low else 0
            due = self._low >= self._gap and (self._low - self._gap) % self._hop == 0
            if due and (cue := self._test(end)):
                return end, cue
        return stop, None

    def tick(self, end: int) -> None:
        """Note the sustained load, which an impact's peak is not, and a sensor that reads zero."""
        track, start = self.track, end - self._tick
        distances = lengths(track.departures(start, end))
        distances.sort()
        self._peak = max(self._peak, float(distances[len(distances) // 2]))
        zero = 4 * track.baseline.noise
        self._zeroed = (
            start > self._since
            and distances[0] > max(track.baseline.threshold, 2 * zero)
            and track.most(SIZE, start, end, math.inf) < zero
        )

    def finish(self, end: int) -> Cue | None:
        """The release, if the last few samples are at rest."""
        return self._returned(end, 3) if self._low >= 3 else None

    def _test(self, end: int) -> Cue | None:
        if cue := self._returned(end, self._gap, patient=True):
            return cue
        return self._settled(end)

    def _returned(self, end: int, count: int, patient: bool = False) -> Cue | None:
        track, start = self.track, end - count
        rest = track.baseline.rest + 0.5 * track.most(SLACK, start, end)
        departures = track.departures(start, end)
        if (
            length(mean(departures)) > rest
            or length(mean(departures[: count // 4 + 1])) > 1.5 * rest
        ):
            return None
        if track.excess(start, end).max() >= track.baseline.threshold:
            return None
        if patient and (self._ramp_end(end) or 0) > end - count // 2:
            return None
        return self._release(end, count, rest)

    def _ramp_end(self, end: int) -> int | None:
        """The row at which a slow, steady fall ended; the last one if it goes on."""
        track = self.track
        start = max(self._since, end - track.setup.count(1.2, 30))
        rows = track.departures(start, end)
        distances = lengths(rows)
        first = _last_above(distances, min(2 * track.baseline.threshold, 0.7 * distances.max()))
        fall = rows[first:] @ (rows[first] / (distances[first] or 1.0))
        if fall[-1] > 0.5 * fall[min(1, len(fall) - 1)]:  # That is creep, after a quicker fall.
            return None
        index = ramp_foot(fall[::-1], track.setup.count(RAMP_S, 5))
        return None if index is None else end - 1 - index

    def _settled(self, end: int) -> Cue | None:
        if self._low < self._settle:
            return None
        track, half = self.track, self._settle // 2
        rows = track.departures(end - self._settle, end)
        first, second = mean(rows[:half]), mean(rows[half:])
        noise = 2 * track.baseline.noise / math.sqrt(half)
        allowed = max(track.traits.creep * self._peak, 0.05 * length(second), noise)
        if length(second - first) > allowed or length(second) > self._remainder:
            return None
        if scatter(rows) > max(0.05 * self._peak, 2 * track.baseline.noise):
            return None
        return self._release(end, self._settle, track.baseline.threshold)

    def _release(self, end: int, quiet: int, least: float) -> Cue:
        track = self.track
        rest = mean(track.history.rows(end - max(quiet // 2, 2), end))
        time, spread = self._date(end, rest, least)
        if (row := self._ramp_end(end)) is not None:
            time = max(time, track.history.time(row))
        strength = max(self._peak / track.baseline.threshold, 1.0)
        track.baseline.resume(rest, self._peak)
        return Cue(
            "release", time, track.history.time(end - 1), strength, spread, {"peak": self._peak}
        )

    def _date(self, end: int, rest: Floats, least: float) -> tuple[int, int]:
        """Find the last flank that stands clear of ``rest``, and follow it down."""
        track = self.track
        start = max(self._since - 3, end - track.setup.count(1.2, 30))
        rows, times = track.history.rows(start, end) - rest, track.history.times(start, end)
        distances = lengths(rows)
        clear = max(least, track.baseline.threshold, 0.2 * self._residual * self._peak)
        last, near = _last_above(distances, clear), track.setup.count(_ABRUPT_S)
        around = distances[max(last - near, 0) : last + near + 1]
        if around[0] - around[-1] < 0.5 * distances[last]:  # That is creep; the flank came before.
            clear = max(clear, self._residual * self._peak)
            last = _last_above(distances, clear)
        first = max(last - track.setup.count(_FLANK_S, 2), 0)
        first += int(np.flatnonzero(distances[first:last] < clear).max(initial=0))
        top = first + int(distances[first : last + 1].argmax())
        if top == len(rows) - 1:
            return int(times[-1]), track.setup.period_ns
        fall = rows[top:] @ (rows[last] / (distances[last] or 1.0))
        noise = float(np.std(fall[-max((len(rows) - last) // 2, 2) :]))
        below = np.flatnonzero(fall[last - top :] <= noise)
        stop = last - top + int(below[0]) + 1 if len(below) else len(fall)
        return foot(times[top : top + stop][::-1], fall[:stop][::-1], noise, track.traits.toe)


def _last_above(distances: Floats, level: float) -> int:
    return int(np.flatnonzero(distances >= min(level, distances.max()))[-1])
