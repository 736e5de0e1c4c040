"""Tap recordings from formulas, which share nothing with the simulated rig.

The joints give positions only and the wrench has no inertia, so that nothing but the instants of
contact ties motion to load. Rates, tap shapes, noise and the camera's view vary with the seed.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from contact_rig.messages.sound import Sound
from contact_rig.rig import Channel, Kind, Rig
from contact_rig.samples import Floats, Samples

# Any time will do, as long as it is the same in each run.
START_NS = 1_750_000_000 * 10**9
KINDS: dict[str, Kind] = {
    "wrist": "wrench",
    "tip": "tactile",
    "arm": "joints",
    "scene": "camera",
    "mic": "audio",
}
Reading = tuple[list[str], Floats, tuple[object, ...]]
"""The columns, values and payloads of one channel."""


@dataclass(frozen=True)
class DrawnPicture:
    """Stands in for a ``Picture``, with an image that needs no decoding."""

    image: NDArray[np.uint8]

    def pixels(self) -> NDArray[np.uint8]:
        """Return the grey image."""
        return self.image


class Taps:
    """A fingertip that strikes a table, and what five sensors record of it.

    Args:
        seed: Decides the taps' shapes, the rates, the latencies and the noise.
        count: How many taps there are.
        period_s: If given, all taps are alike and this far apart.

    Attributes:
        latency_ms: The true latency of each channel.
        rate_hz: The rate of each channel.
    """

    def __init__(self, seed: int, count: int = 12, period_s: float | None = None) -> None:
        random = np.random.default_rng(seed)
        self.random = random
        vary = 0.0 if period_s else 1.0
        self.holds = random.uniform(0.15, 0.3) * (1 + vary * random.uniform(0, 0.6, count))
        gaps = period_s or self.holds + random.uniform(0.6, 1.1, count)
        self.onsets = 1.0 + np.cumsum(gaps * np.ones(count))
        self.peaks = random.uniform(4, 20) * (1 + vary * random.uniform(0, 0.6, count))
        self.travel_s = random.uniform(0.14, 0.28)
        self.rise_s = random.uniform(0.008, 0.04)
        self.brake = random.uniform(0.5, 0.85)
        self.ring = random.uniform(0, 0.25)
        self.ring_hz = random.uniform(60, 180)
        self.duration = self.onsets[-1] + 1.5
        self.latency_ms = dict(zip(KINDS, random.uniform(0, 250, len(KINDS)).tolist(), strict=True))
        rates = [[500, 1000, 2000], [400, 500, 1000], [400, 500, 1000], [30], [100]]
        self.rate_hz = {n: float(random.choice(r)) for n, r in zip(KINDS, rates, strict=True)}

    def _nearest(self, t: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Return the nearest tap's index, the time since its onset and the time to its release."""
        middles = self.onsets + self.holds / 2
        tap = np.searchsorted((middles[1:] + middles[:-1]) / 2, t)
        return tap, t - self.onsets[tap], self.onsets[tap] + self.holds[tap] - t

    def height(self, t: Floats) -> Floats:
        """Return the fingertip's height at times in s, from 1 to 0: a cosine cut by the table."""
        _, since, until = self._nearest(t)
        away = np.clip(np.maximum(-since, -until) / self.travel_s, 0, 1)
        angle = np.pi * self.brake
        return np.asarray(1 - (1 - np.cos(angle * (1 - away))) / (1 - np.cos(angle)))

    def force(self, t: Floats) -> Floats:
        """Return the contact force in newtons at times in s: a rise that rings, and a release."""
        tap, since, until = self._nearest(t)
        since = np.maximum(since, 0)
        until = np.maximum(until, 0)
        ring = self.ring * np.sin(2 * np.pi * self.ring_hz * since) * np.exp(-since / 0.008)
        rise = 1 - np.exp(-since / self.rise_s) + ring
        return np.asarray(self.peaks[tap] * rise * np.tanh(until / 0.03))

    def recording(
        self, names: Sequence[str] = tuple(KINDS)
    ) -> tuple[Rig, list[tuple[str, Samples]]]:
        """Return a rig that declares no latency, and one block for each named channel."""
        rig = Rig("taps", {name: Channel(KINDS[name], f"/{name}") for name in names})
        return rig, [(name, self._channel(name)) for name in names]

    def _channel(self, name: str) -> Samples:
        """Sample the method of the channel's name, and stamp it late and with jitter."""
        period = 1 / self.rate_hz[name]
        t = np.arange(self.random.uniform(0, period), self.duration, period)
        jitter = self.random.normal(0, 5e-4 if name == "scene" else 5e-5, len(t))
        stamps = START_NS + ((t + jitter + self.latency_ms[name] / 1e3) * 1e9).astype(np.int64)
        columns, values, payloads = getattr(self, f"_{name}")(t)
        return Samples.at(stamps, values, columns, payloads=payloads)

    def _wrist(self, t: Floats) -> Reading:
        """Return a force with a bias, a drift, and noise that a filter has coloured."""
        noise = lfilter([0.04], [1, -0.5], self.random.normal(size=(len(t), 3)), axis=0)
        values = np.outer(self.force(t), [0.1, -0.05, -1]) + [1, 2, 5] + 0.01 * t[:, None] + noise
        return ["force.x", "force.y", "force.z"], values, ()

    def _tip(self, t: Floats) -> Reading:
        """Return whole counts, from taxels that saturate a little."""
        load = 60 * np.tanh(np.outer(self.force(t), self.random.uniform(0.1, 1, 9)) / 60)
        values = np.rint(1000 + 40 * load + self.random.normal(0, 3, load.shape))
        return [f"normal.{i}" for i in range(9)], values, ()

    def _arm(self, t: Floats) -> Reading:
        """Return three joint positions that follow the fingertip's height."""
        height = self.height(t)[:, None]
        values = [0.3, -1, 0.7] + height * [-0.06, 0.1, -0.04] + height**2 * [0.004, 0, -0.003]
        values += self.random.normal(0, self.random.uniform(1e-5, 1e-4), values.shape)
        return ["position.a", "position.b", "position.c"], values, ()

    def _scene(self, t: Floats) -> Reading:
        """Draw a finger before a pattern, with 8 ms of exposure, lamp flicker and a passer-by."""
        y, x = np.mgrid[:72, :96].astype(np.float32)
        pattern = 110 + 150 * gaussian_filter(self.random.normal(size=x.shape), 2)
        lift = self.random.uniform(10, 35)
        in_finger_columns = np.abs(x - 40) < 7
        frames = []
        for now in t:
            tips = 58 - lift * self.height(now + np.array([-0.003, 0, 0.003]))
            above_tip = np.clip(tips[:, None, None] - y, 0, 1).mean(axis=0)
            cover = np.where(in_finger_columns, above_tip, 0.0)
            image = pattern + cover * (215 - pattern)
            image -= 50 * np.exp(-((x - 78) ** 2 + (y - 30 - 15 * np.sin(1.3 * now)) ** 2) / 40)
            image = image * self.random.normal(1, 0.004) + self.random.normal(0, 2, x.shape)
            frames.append(DrawnPicture(image.clip(0, 255).astype(np.uint8)))
        return [], np.empty((len(t), 0)), tuple(frames)

    def _mic(self, t: Floats) -> Reading:
        """Return sound with a knock at each onset, over mains hum."""
        times = t[:, None] + np.arange(160) / 16_000
        age = np.maximum(self._nearest(times)[1], 0)
        wave = 0.2 * np.sin(2 * np.pi * 1800 * age) * np.exp(-age / 0.006)
        wave += 0.02 * np.sin(2 * np.pi * 50 * times) + self.random.normal(0, 0.002, times.shape)
        return [], np.empty((len(t), 0)), tuple(Sound(16_000, block[:, None]) for block in wave)
