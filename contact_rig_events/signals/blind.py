"""The phase of a pad that begins in contact, so that its baseline has never been seen."""

from contact_rig_events.detector import Cue
from contact_rig_events.signals.loaded import Loaded
from contact_rig_events.signals.numerics import length, mean, scatter
from contact_rig_events.signals.track import Track

_NOISES = 10.0
_LEVEL = 0.02
_NOISY_LEVEL = 0.04  # Noise that was heard under load includes the shaking of what is held.
_STILL_S = 0.2


class Blind(Loaded):
    """Until the release, the track's baseline is the first reading under load.

    The release is a large change from that reading, of the kind that unloading makes, after which
    the pad is still.
    """

    def __init__(self, track: Track, since: int) -> None:
        super().__init__(track, since)
        self._still = track.setup.count(_STILL_S, 6)

    def scan(self, start: int, stop: int) -> tuple[int, Cue | None]:
        hop = max(self._still // 4, 1)
        for end in range(start // hop * hop + hop, stop + 1, hop):
            if end - self._still > self._since and (cue := self._unloaded(end, self._still)):
                return end, cue
        return stop, None

    def tick(self, end: int) -> None:
        """Nothing can be learnt without a baseline."""

    def finish(self, end: int) -> Cue | None:
        return self._unloaded(end, max(self._still // 3, 4))

    def _unloaded(self, end: int, count: int) -> Cue | None:
        baseline, rows = self.track.baseline, self.track.departures(end - count, end)
        change = mean(rows)
        fall, is_unloading = length(change), self.track.traits.is_unloading
        if fall < max(_NOISES * baseline.noise, baseline.threshold):
            return None
        if not (is_unloading and is_unloading(change, baseline.value)):
            return None
        creep = length(mean(rows[count // 2 :]) - mean(rows[: count // 2]))
        noisy = min(baseline.rest, max(_NOISY_LEVEL * fall, self.track.traits.floor))
        if max(creep, scatter(rows)) > max(_LEVEL * fall, noisy):
            return None
        self._peak = fall
        cue = self._release(end, count, baseline.threshold)
        baseline.former = baseline.value + change  # If the grip only eased, the rest is no onset.
        baseline.noise = max(scatter(rows), baseline.noise / 4)
        return cue
