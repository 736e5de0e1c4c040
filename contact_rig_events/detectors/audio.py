"""Clicks in a microphone's sound, as supporting evidence of contact."""

import math
from collections import deque

import numpy as np

from contact_rig.messages.sound import Sound
from contact_rig.samples import Floats, Samples
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_events.detector import Cue, Detector, Setup

_FRAME_S = 0.001
_BEFORE = 30
_RISE = 4.0
_QUIETEST = 1e-4
_DEAF_NS = 30 * MILLISECOND


class AudioDetector(Detector):
    """A click is a millisecond four times as loud as the 30 before it, with hum differenced away.

    It is never an event by itself, as a room has many clicks.
    """

    role = "support"
    kinds = ("audio",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._rest: Floats = np.zeros(1)
        self._powers: deque[float] = deque(maxlen=_BEFORE)
        self._last_ns = 0

    def push(self, samples: Samples) -> list[Cue]:
        blocks = zip(samples.time_ns.tolist(), samples.payloads, strict=True)
        return [cue for time_ns, sound in blocks for cue in self._listen(time_ns, sound)]

    def _listen(self, time_ns: int, sound: Sound) -> list[Cue]:
        width, kept = max(round(_FRAME_S * sound.sample_rate), 4), len(self._rest) - 1
        wave = np.concatenate(
            [self._rest, np.nan_to_num(sound.values.mean(axis=1), posinf=0, neginf=0)]
        )
        whole = (len(wave) - 1) // width * width
        self._rest = wave[whole:]
        powers = np.square(np.diff(wave[: whole + 1])).reshape(-1, width).mean(axis=1)
        step_ns = SECOND / sound.sample_rate
        cues = []
        for i, power in enumerate(powers.tolist()):
            at_ns, strength = time_ns + round((i * width - kept) * step_ns), self._strength(power)
            if strength > 1 and abs(at_ns - self._last_ns) > _DEAF_NS:
                self._last_ns, spread_ns = at_ns, round(width * step_ns)
                heard = {"level": math.sqrt(power)}
                cues.append(
                    Cue(
                        "click",
                        at_ns,
                        max(at_ns + spread_ns, time_ns),
                        min(strength, 3),
                        spread_ns,
                        heard,
                    )
                )
        return cues

    def _strength(self, power: float) -> float:
        before = sum(self._powers) / _BEFORE if len(self._powers) == _BEFORE else math.inf
        self._powers.append(power)
        return math.sqrt(power / (before + _QUIETEST**2)) / _RISE * self.setup.settings.sensitivity
