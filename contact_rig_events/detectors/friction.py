"""Slip, from the net forces on a pad that senses shear."""

import math

import numpy as np

from contact_rig.samples import Floats, Mask
from contact_rig_events.detector import Cue
from contact_rig_events.detectors.pad import Pad
from contact_rig_events.signals.numerics import lengths
from contact_rig_events.signals.track import Track
from contact_rig_events.signals.watcher import Watcher
from contact_rig_events.signals.windows import Windows

_SLIPPERY = 0.2  # No usual pair of materials slides at a lower ratio of shear to normal force.
_LOADED = 0.35
_SIGMAS = 4.0
_DROPS_S = (0.0075, 0.0175, 0.04)
_PLATEAU_S = 0.08
_CAUGHT = 0.6
_OPENING = 10.0  # 1/s: a grip that fades faster is being opened.
_CALM_S = 0.4


class Friction(Watcher):
    """While a contact sticks, shear is set by the load; once it slides, by shear = mu * normal.

    No mu is assumed. With the ratio of shear to normal force high, a slip begins when

    - the grip is easing, and a steady shear starts to fall with it;
    - a rising shear breaks off, as static friction gives way to kinetic; or
    - the shear starts to vibrate, as a texture passes.

    It ends when the ratio falls well below that of the slip, or when all is calm.
    """

    def __init__(self, pad: Pad, track: Track, since: int, blind: bool) -> None:
        super().__init__(track, since, blind)
        count = track.setup.count
        self._net, self._plateau = pad.net, count(_PLATEAU_S, 6) // 2 * 2
        self._drops = sorted({count(seconds, 3) for seconds in _DROPS_S})
        self._back = 2 * self._plateau + 2 * self._drops[-1]
        self._sigmas = _SIGMAS / track.setup.settings.sensitivity
        self._sliding: float | None = None
        self._ready, self._moved, self._high = since + self._back, 0, -1

    def scan(self, start: int, stop: int) -> list[Cue]:
        if self.blind:
            return []
        if self._sliding is None and not self._is_near_limit(start, stop):
            return []
        cues: list[Cue] = []
        while (start := max(start, self._ready)) < stop:
            forces = self._forces(start, stop)
            start, cue = self._end(forces, start) if self._sliding else self._begin(forces, start)
            cues += [cue] if cue else []
        return cues

    def _is_near_limit(self, start: int, stop: int) -> bool:
        """Whether any row of a plateau that these rows could follow has a high ratio."""
        net = self.track.departures(start, stop) @ self._net
        if (lengths(net[:, 1:]) > _SLIPPERY * np.abs(net[:, 0])).any():
            self._high = stop
        return self._high > start - self._back

    def _forces(self, start: int, stop: int) -> Windows:
        """Columns: normal force, shear, and the square of the shear's second difference."""
        net = self.track.departures(start - self._back - 2, stop) @ self._net
        shear = lengths(net[:, 1:])
        bends = np.square(shear[2:] - 2 * shear[1:-1] + shear[:-2]) / 6
        return Windows(np.stack([np.abs(net[2:, 0]), shear[2:], bends]), stop - start)

    def _begin(self, forces: Windows, start: int) -> tuple[int, Cue | None]:
        tests = [self._test(forces, drop) for drop in self._drops]
        hits = [(int(hit.argmax()), i) for i, (hit, _, _) in enumerate(tests) if hit.any()]
        if not hits:
            return start + forces.count, None
        at, index = min(hits)
        row, drop, (_, strength, ratio) = start + at, self._drops[index], tests[index]
        self._sliding, self._moved = float(ratio[at]), row
        began, now = self.track.history.time(row - drop), self.track.history.time(row)
        easing = forces.mean(0, drop)[0, at] < 0.9 * forces.mean(2 * drop, self._plateau)[0, at]
        evidence = {"friction": self._sliding, "easing": float(easing)}
        return row + 1, Cue("slip", began, now, float(strength[at]), abs(now - began), evidence)

    def _test(self, forces: Windows, drop: int) -> tuple[Mask, Floats, Floats]:
        """Per row: whether a slip began ``drop`` rows ago, its strength, and the ratio then."""
        half, gap = self._plateau // 2, drop + drop // 2
        normal, shear, bends = forces.mean(0, drop)
        (late_normal, late, _), (early_normal, early, _) = (
            forces.mean(gap + ago, half) for ago in (0, half)
        )
        noise = np.sqrt(forces.mean(gap, 2 * self._plateau)[2]) + 1e-4 * late + 1e-12
        level, ratio = (late + early) / 2, late / (late_normal + 1e-12)
        fall = level - shear
        strength = fall / (self._sigmas * noise * (1 / drop + 1 / self._plateau) ** 0.5)
        easing = (late_normal < 0.96 * early_normal) & (normal < late_normal)
        follows = easing & (np.abs(early - late) < fall) & (fall > 0.025 * level) & (strength > 1)
        rising = (late > 1.03 * early) & (drop < self._drops[-1] or len(self._drops) == 1)
        breaks = rising & (fall > 0.08 * level) & (strength > 2) & (shear > 0.5 * late)
        buzz = np.sqrt(bends) / np.maximum(self._sigmas * noise, 0.03 * shear)
        buzzes = (buzz > 1) & (forces.least(2, drop) > noise**2 * 4) & (drop == self._drops[-1])
        opening = math.exp(-_OPENING * (gap + half / 2) * self.track.setup.period_ns / 1e9)
        held = (normal > opening * late_normal) & (late > 5 * noise) & (ratio > _SLIPPERY)
        hits = held & (follows | ((breaks | buzzes) & (ratio > _LOADED)))
        return hits, np.maximum(strength, buzz * buzzes), ratio

    def _end(self, forces: Windows, start: int) -> tuple[int, Cue | None]:
        track, short, long = self.track, self._drops[0], self._drops[-1]
        normal, shear, _ = forces.mean(0, short)
        before, _, _ = forces.mean(2 * short, long)
        caught = (shear < _CAUGHT * (self._sliding or 0) * normal) & (normal > before)
        (new, new_shear, bends), (old, old_shear, _) = (
            forces.mean(ago, long) for ago in (0, 2 * long)
        )
        changing = np.abs(new - old) + np.abs(new_shear - old_shear) > 0.05 * new
        moving = changing | (bends > np.maximum(track.baseline.noise, 0.02 * new_shear) ** 2)
        for row, (stuck, moves) in enumerate(
            zip(caught.tolist(), moving.tolist(), strict=True), start
        ):
            self._moved = row if moves else self._moved
            if stuck or row - self._moved > track.setup.count(_CALM_S):
                self._sliding, self._ready, self._high = None, row + self._back, row
                ended = track.history.time(row - short if stuck else self._moved)
                return row + 1, Cue("stick", ended, track.history.time(row))
        return start + forces.count, None
