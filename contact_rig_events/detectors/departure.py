"""Slip, from how an object left a pad that began in contact."""

import math

import numpy as np

from contact_rig_events.detector import Cue
from contact_rig_events.detectors.pad import Pad
from contact_rig_events.signals.numerics import length, lengths, mean
from contact_rig_events.signals.track import Track
from contact_rig_events.signals.watcher import Watcher

_BEFORE_S = 0.7
_SMOOTH_S = 0.05
_OF_LOAD = 0.25


class Departure(Watcher):
    """An opening grip lowers every taxel. An object that slides off loads its edge's taxels first.

    Only the release shows how large the pattern of pressure was. So this looks back from there,
    for a quarter of it having moved from some taxels to others, in two samples running.
    """

    def __init__(self, pad: Pad, track: Track, since: int, blind: bool) -> None:
        super().__init__(track, since, blind)
        self._taxels = pad.taxels

    def scan(self, start: int, stop: int) -> list[Cue]:
        return []

    def close(self, end: int, release: Cue) -> list[Cue]:
        if not self.blind:
            return []
        track = self.track
        start = max(end - track.setup.count(_BEFORE_S, 12), self.since)
        rows = track.departures(start, end)[:, : self._taxels]
        pattern = mean(rows[: track.setup.count(_SMOOTH_S, 3)])
        rose, fell = (lengths(np.maximum(sign * (rows - pattern), 0)) for sign in (1, -1))
        moved = math.sqrt(2) * np.minimum(rose, fell)
        moved = np.minimum(moved[1:], moved[:-1])
        limit = max(_OF_LOAD * length(pattern), track.baseline.noise * 2)
        strength = float(moved.max()) * track.setup.settings.sensitivity / limit
        if strength <= 1:
            return []
        calm = np.flatnonzero(moved[: moved.argmax()] < 0.15 * moved.max()).max(initial=0)
        began, now = track.history.time(start + int(calm)), release.detected_ns
        return [Cue("slip", began, now, strength, abs(now - began), {"moved": float(moved.max())})]
