"""Clicks in a microphone's sound, as supporting evidence of contact.

The sound is mixed to one channel and differenced, which removes hum. It is then cut into frames of
a millisecond. A click is a frame that is four times as loud as the 30 before it. It is never an
event by itself, because a room has many clicks.
"""

import math
from collections import deque

import numpy as np

from contact_rig.messages.sound import Sound
from contact_rig.samples import Floats, Samples
from contact_rig.units import SECOND
from contact_rig_events.detector import Cue, Detector, Setup
from contact_rig_events.tuning import audio as tuning


class AudioDetector(Detector):
    """Finds clicks in blocks of sound."""

    role = "support"
    kinds = ("audio",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        # The last sample of the last whole frame, and then the samples of an unfinished one.
        self._leftover: Floats = np.zeros(1)
        self._background_powers: deque[float] = deque(maxlen=tuning.BACKGROUND_FRAMES)
        self._last_click_ns = 0

    def push(self, samples: Samples) -> list[Cue]:
        """Take the next blocks of sound, and return the clicks in them."""
        cues = []
        for block_ns, sound in zip(samples.time_ns.tolist(), samples.payloads, strict=True):
            cues += self._find_clicks(block_ns, sound)
        return cues

    def _find_clicks(self, block_ns: int, sound: Sound) -> list[Cue]:
        """Return the clicks in one block of sound, which begins at ``block_ns``."""
        frame_samples = max(round(tuning.FRAME_S * sound.sample_rate), tuning.FRAME_MIN_SAMPLES)
        sample_ns = SECOND / sound.sample_rate
        frame_ns = round(frame_samples * sample_ns)
        # The first frame began this many samples before the block.
        carried_samples = len(self._leftover) - 1
        cues = []
        for index, power in enumerate(self._frame_powers(sound, frame_samples)):
            strength = self._strength(power)
            self._background_powers.append(power)
            time_ns = block_ns + round((index * frame_samples - carried_samples) * sample_ns)
            if strength > 1 and abs(time_ns - self._last_click_ns) > tuning.DEAD_TIME_NS:
                self._last_click_ns = time_ns
                click = Cue(
                    "click",
                    time_ns,
                    detected_ns=max(time_ns + frame_ns, block_ns),
                    strength=min(strength, tuning.MAX_STRENGTH),
                    spread_ns=frame_ns,
                    evidence={"level": math.sqrt(power)},
                )
                cues.append(click)
        return cues

    def _frame_powers(self, sound: Sound, frame_samples: int) -> list[float]:
        """Return the power of the differenced sound in each frame that this block completes."""
        mono = np.nan_to_num(sound.values.mean(axis=1), posinf=0, neginf=0)
        wave = np.concatenate([self._leftover, mono])
        used = (len(wave) - 1) // frame_samples * frame_samples
        self._leftover = wave[used:]
        frames = np.diff(wave[: used + 1]).reshape(-1, frame_samples)
        powers: list[float] = np.square(frames).mean(axis=1).tolist()
        return powers

    def _strength(self, power: float) -> float:
        """Return a frame's loudness as a multiple of a click's; 0 until the background is known."""
        if len(self._background_powers) < tuning.BACKGROUND_FRAMES:
            return 0.0
        background = sum(self._background_powers) / tuning.BACKGROUND_FRAMES
        loudness = math.sqrt(power / (background + tuning.QUIETEST_SHARE**2))
        return loudness / tuning.CLICK_RATIO * self.setup.settings.sensitivity
