"""Slip, from a pressure pattern that moves over the pad."""

import math
from collections import deque

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.detector import Cue
from contact_rig_events.detectors.pad import Pad
from contact_rig_events.signals.numerics import length, mean
from contact_rig_events.signals.track import Track
from contact_rig_events.signals.watcher import Watcher

_HOP_S = 0.05
_SEATING_HOPS = 4
_CALM_HOPS = 6
_KEPT_HOPS = 100
_OF_LOAD = 0.25
_OF_SHEAR = 1.5
_GRIP_CHANGE = 1.5


class Migration(Watcher):
    """A stuck contact can scale its pattern of pressure and tilt it. A sliding one also moves it.

    With d the change of the normal plane since a reference, less its tilt,

        moved = sqrt(2) * min(|d where it rose|, |d where it fell|)

    A slip is a move of a quarter of the reference pattern. With no baseline the pattern's size is
    unknown, and the move must exceed what the shear since the reference can have strained.
    The reference is renewed whenever the pattern is calm, or the grip changes much.
    """

    def __init__(self, pad: Pad, track: Track, since: int, blind: bool) -> None:
        super().__init__(track, since, blind)
        self._pad, self._hop = pad, track.setup.count(_HOP_S)
        self._width = max(track.setup.count(_HOP_S / 2), 3)
        self._next = since + self._hop * (1 if blind else _SEATING_HOPS)
        self._reference: Floats | None = None
        self._tilts: Floats | None = None
        self._trail: deque[tuple[int, float, Floats]] = deque(maxlen=_KEPT_HOPS)
        self._strain, self._sliding, self._over = 0.0, False, 0

    def scan(self, start: int, stop: int) -> list[Cue]:
        cues: list[Cue] = []
        while self._next <= stop:
            row = mean(self.track.departures(self._next - self._width, self._next))
            cues += self._step(self.track.history.time(self._next - 1), row)
            self._next += self._hop
        return cues

    def _step(self, now: int, row: Floats) -> list[Cue]:
        if self._reference is None:
            return self._renew(now, row)
        taxels = self._pad.taxels
        scale = 1.0 if self.blind else row[-1] / (self._reference[-1] or math.inf)
        if not 1 / _GRIP_CHANGE < scale < _GRIP_CHANGE:
            return self._renew(now, row)
        change = row[:taxels] / scale - self._reference[:taxels]
        limit = self._limit(row - self._reference, self._reference[:taxels])
        moved = (
            self._moved(change, self._reference[:taxels]) if length(change) > limit / 20 else 0.0
        )
        self._trail.append((now, moved, change))
        self._over = self._over + 1 if moved > limit else 0
        if self._over >= 2 and not self._sliding:
            self._sliding = True
            began = max((t for t, earlier, _ in self._trail if earlier < 0.15 * moved), default=now)
            return [Cue("slip", began, now, moved / limit, abs(now - began), {"moved": moved})]
        if (
            len(self._trail) > _CALM_HOPS
            and length(change - self._trail[-_CALM_HOPS][2]) < limit / 8
        ):
            return self._renew(now, row, self._trail[-_CALM_HOPS][0])
        return []

    def _limit(self, change: Floats, pattern: Floats) -> float:
        noise, sensitivity = self.track.baseline.noise, self.track.setup.settings.sensitivity
        if not self.blind:
            return max(_OF_LOAD * length(pattern), 2 * noise) / sensitivity
        self._strain = max(self._strain, length(change[self._pad.taxels : -1]) / math.sqrt(2))
        return (
            max(_OF_SHEAR * self._strain, (3 if self._pad.has_shear else 10) * noise) / sensitivity
        )

    def _moved(self, change: Floats, pattern: Floats) -> float:
        if self._tilts is None:
            self._tilts = self._tilt_basis(np.ones(len(pattern)) if self.blind else np.abs(pattern))
        rest = change - self._tilts @ (change @ self._tilts)
        return math.sqrt(2) * min(length(np.maximum(rest, 0)), length(np.minimum(rest, 0)))

    def _tilt_basis(self, weights: Floats) -> Floats:
        """(taxels, 2 or fewer) orthonormal changes by which a moment would tilt the pattern."""
        if not self._pad.has_shear:  # Then a tilt is all that a slide may show of itself.
            return np.zeros((len(weights), 0))
        offsets = self._pad.points - weights @ self._pad.points / weights.sum()
        basis, sizes, _ = np.linalg.svd(weights[:, None] * offsets, full_matrices=False)
        return np.asarray(basis[:, sizes > 1e-6 * sizes[0]])

    def _renew(self, now: int, row: Floats, calm_ns: int | None = None) -> list[Cue]:
        cues = [Cue("stick", calm_ns or now, now)] if self._sliding else []
        self._reference, self._tilts, self._sliding, self._over = row, None, False, 0
        self._trail.clear()
        self._trail.append((now, 0.0, np.zeros(self._pad.taxels)))
        return cues
