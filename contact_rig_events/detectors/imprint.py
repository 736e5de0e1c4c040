"""Slip, from an object's imprint in a gel."""

from collections import deque
from collections.abc import Callable

import numpy as np

from contact_rig.rig import kinds_where
from contact_rig.samples import Floats
from contact_rig_events.detector import Cue
from contact_rig_events.signals.numerics import cosine, length
from contact_rig_events.signals.track import Track
from contact_rig_events.signals.watcher import Watcher

_SEATING_S = 0.4
_SMOOTH_S = 0.16
_RECENT_S = 0.4
_TURNED = 0.7
_GRIP_CHANGE = 2.0
_JOLT = 1.4
_GUESS = 0.5
# The sensors at the hand that measure force, and so tell a dropped object better than a gel does.
_FEEL_A_DROP = kinds_where(lambda spec: spec.is_touch and not (spec.is_image or spec.per_joint))


class Imprint(Watcher):
    """The imprint is the image less the baseline. A firmer grip scales it; a slide changes it.

    A slip is an imprint that has turned 45 degrees, as a vector, from the seated one. It must
    have turned when blurred too, which hides markers that only shear. The median of several frames
    is used, so neither shaking nor a torn frame counts.

    An object can also fall out between two frames. So an imprint that vanishes at once, from a hold
    with no jolt of a set-down, is a slip of low confidence, unless a faster sensor is there to ask.
    """

    def __init__(
        self, blur: Callable[[Floats], Floats], track: Track, since: int, blind: bool
    ) -> None:
        super().__init__(track, since, blind)
        self._blur = blur
        count = track.setup.count
        self._smooth, self._recent = count(_SMOOTH_S, 3) | 1, count(_RECENT_S, 4)
        self._seated = since + count(_SEATING_S, self._smooth)
        self._reference: Floats | None = None
        self._changes: deque[float] = deque(maxlen=10 * self._recent)
        self._sliding, self._agreed, self._moved = False, since, since
        self._may_fall = not track.setup.beside(*_FEEL_A_DROP)

    def scan(self, start: int, stop: int) -> list[Cue]:
        ends = () if self.blind else range(max(start + 1, self._seated), stop + 1)
        return [cue for end in ends if (cue := self._step(end))]

    def _step(self, end: int) -> Cue | None:
        track = self.track
        rows = track.departures(end - max(self._recent, self._smooth, 5), end)
        imprint, threshold = np.median(rows[-self._smooth :], axis=0), track.baseline.threshold
        self._changes.append(length(rows[-1] - rows[-self._recent]))
        if length(rows[-1]) < threshold:
            return None if self._sliding else self._fall(end, rows)
        if self._sliding:
            return self._stop(end, imprint, length(imprint - np.median(rows[:3], axis=0)))
        reference = self._reference
        if reference is None or not length(imprint) / length(reference) > 1 / _GRIP_CHANGE:
            self._reference, self._agreed = imprint if length(imprint) > threshold else None, end
            return None
        turned = min(_sine(imprint, reference), _sine(self._blur(imprint), self._blur(reference)))
        moved = turned * length(imprint)
        limit = max(_TURNED * length(imprint) / track.setup.settings.sensitivity, threshold)
        if moved < limit / 2:
            self._agreed = end
        if moved < limit:
            return None
        began = max(self._agreed - self._smooth // 2, end - 2 * self._recent)
        return self._slip(began, end, moved / limit)

    def _fall(self, end: int, rows: Floats) -> Cue | None:
        """Called for a frame with no imprint; decides at the second such frame."""
        sizes, threshold = [length(row) for row in rows[-5:]], self.track.baseline.threshold
        if not self._may_fall or self._reference is None or len(self._changes) < self._recent + 8:
            return None
        whole = length(self._reference)
        gone = sizes[3] < threshold < sizes[2] and rows[-2] @ self._reference < 0.35 * whole**2
        if not gone or sizes[1] < 0.85 * whole:
            return None
        return None if self._was_set_down() else self._slip(end - 3, end, _GUESS)

    def _was_set_down(self) -> bool:
        """Whether the imprint took an unusual step that lasted, in the second before it went."""
        changes = np.array(self._changes)[:-4]  # The last two with an imprint may show the fall.
        usual = max(float(np.percentile(changes, 80)), self.track.baseline.threshold / 4)
        large, lasting = changes[-5 * self._recent // 2 :] > _JOLT * usual, self._recent // 2
        return bool(large[-2:].all() or np.convolve(large, np.ones(lasting)).max() >= lasting)

    def _slip(self, began: int, end: int, strength: float) -> Cue:
        self._sliding, self._moved = True, end
        time_ns, now = self.track.history.time(began), self.track.history.time(end - 1)
        return Cue("slip", time_ns, now, strength, abs(now - time_ns))

    def _stop(self, end: int, imprint: Floats, change: float) -> Cue | None:
        if change > max(_TURNED / 3 * length(imprint), self.track.baseline.threshold):
            self._moved = end
        if end - self._moved < self._recent:
            return None
        self._sliding, self._reference, self._agreed = False, imprint, end
        history = self.track.history
        return Cue("stick", history.time(self._moved - self._recent // 2), history.time(end - 1))


def _sine(one: Floats, other: Floats) -> float:
    """The sine of the angle between two vectors; 1 beyond a right angle."""
    return float(max(1 - max(cosine(one, other), 0.0) ** 2, 0.0) ** 0.5)
