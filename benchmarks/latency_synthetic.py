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
class Frame:
    """Stands where a ``Picture`` does."""

    image: NDArray[np.uint8]

    def pixels(self) -> NDArray[np.uint8]:
        return self.image


class Taps:
    """A fingertip that strikes a table. ``period_s`` makes all taps alike and evenly spaced."""

    def __init__(self, seed: int, count: int = 12, period_s: float | None = None) -> None:
        self.random = random = np.random.default_rng(seed)
        vary = 0.0 if period_s else 1.0
        self.holds = random.uniform(0.15, 0.3) * (1 + vary * random.uniform(0, 0.6, count))
        gaps = period_s or self.holds + random.uniform(0.6, 1.1, count)
        self.onsets = 1.0 + np.cumsum(gaps * np.ones(count))
        self.peaks = random.uniform(4, 20) * (1 + vary * random.uniform(0, 0.6, count))
        self.travel_s, self.rise_s = random.uniform(0.14, 0.28), random.uniform(0.008, 0.04)
        self.brake = random.uniform(0.5, 0.85)
        self.ring, self.ring_hz = random.uniform(0, 0.25), random.uniform(60, 180)
        self.duration = self.onsets[-1] + 1.5
        self.latency_ms = dict(zip(KINDS, random.uniform(0, 250, len(KINDS)).tolist(), strict=True))
        rates = [[500, 1000, 2000], [400, 500, 1000], [400, 500, 1000], [30], [100]]
        self.rate_hz = {n: float(random.choice(r)) for n, r in zip(KINDS, rates, strict=True)}

    def _nearest(self, t: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        """The index of the nearest tap, the time since its onset and the time to its release."""
        middles = self.onsets + self.holds / 2
        tap = np.searchsorted((middles[1:] + middles[:-1]) / 2, t)
        return tap, t - self.onsets[tap], self.onsets[tap] + self.holds[tap] - t

    def height(self, t: Floats) -> Floats:
        """From 1 to 0: part of a cosine, cut off by the table."""
        _, since, until = self._nearest(t)
        away = np.clip(np.maximum(-since, -until) / self.travel_s, 0, 1)
        angle = np.pi * self.brake
        return np.asarray(1 - (1 - np.cos(angle * (1 - away))) / (1 - np.cos(angle)))

    def force(self, t: Floats) -> Floats:
        tap, since, until = self._nearest(t)
        since, until = np.maximum(since, 0), np.maximum(until, 0)
        ring = self.ring * np.sin(2 * np.pi * self.ring_hz * since) * np.exp(-since / 0.008)
        rise = 1 - np.exp(-since / self.rise_s) + ring
        return np.asarray(self.peaks[tap] * rise * np.tanh(until / 0.03))

    def recording(
        self, names: Sequence[str] = tuple(KINDS)
    ) -> tuple[Rig, list[tuple[str, Samples]]]:
        """A rig that declares no latency, and one block for each channel."""
        rig = Rig("taps", {name: Channel(KINDS[name], f"/{name}") for name in names})
        return rig, [(name, self._channel(name)) for name in names]

    def _channel(self, name: str) -> Samples:
        period = 1 / self.rate_hz[name]
        t = np.arange(self.random.uniform(0, period), self.duration, period)
        jitter = self.random.normal(0, 5e-4 if name == "scene" else 5e-5, len(t))
        stamps = START_NS + ((t + jitter + self.latency_ms[name] / 1e3) * 1e9).astype(np.int64)
        columns, values, payloads = getattr(self, f"_{name}")(t)
        return Samples.at(stamps, values, columns, payloads=payloads)

    def _wrist(self, t: Floats) -> Reading:
        """With a bias, a drift and noise that a filter has coloured."""
        noise = lfilter([0.04], [1, -0.5], self.random.normal(size=(len(t), 3)), axis=0)
        values = np.outer(self.force(t), [0.1, -0.05, -1]) + [1, 2, 5] + 0.01 * t[:, None] + noise
        return ["force.x", "force.y", "force.z"], values, ()

    def _tip(self, t: Floats) -> Reading:
        """Whole counts, from taxels that saturate a little."""
        load = 60 * np.tanh(np.outer(self.force(t), self.random.uniform(0.1, 1, 9)) / 60)
        values = np.rint(1000 + 40 * load + self.random.normal(0, 3, load.shape))
        return [f"normal.{i}" for i in range(9)], values, ()

    def _arm(self, t: Floats) -> Reading:
        height = self.height(t)[:, None]
        values = [0.3, -1, 0.7] + height * [-0.06, 0.1, -0.04] + height**2 * [0.004, 0, -0.003]
        values += self.random.normal(0, self.random.uniform(1e-5, 1e-4), values.shape)
        return ["position.a", "position.b", "position.c"], values, ()

    def _scene(self, t: Floats) -> Reading:
        """A finger before a pattern, with 8 ms of exposure, lamp flicker and a passer-by."""
        y, x = np.mgrid[:72, :96].astype(np.float32)
        pattern = 110 + 150 * gaussian_filter(self.random.normal(size=x.shape), 2)
        lift, frames = self.random.uniform(10, 35), []
        for now in t:
            tips = 58 - lift * self.height(now + np.array([-0.003, 0, 0.003]))
            cover = np.clip(tips[:, None, None] - y, 0, 1).mean(axis=0) * (np.abs(x - 40) < 7)
            image = pattern + cover * (215 - pattern)
            image -= 50 * np.exp(-((x - 78) ** 2 + (y - 30 - 15 * np.sin(1.3 * now)) ** 2) / 40)
            image = image * self.random.normal(1, 0.004) + self.random.normal(0, 2, x.shape)
            frames.append(Frame(image.clip(0, 255).astype(np.uint8)))
        return [], np.empty((len(t), 0)), tuple(frames)

    def _mic(self, t: Floats) -> Reading:
        """A knock at each onset, over mains hum."""
        times = t[:, None] + np.arange(160) / 16_000
        age = np.maximum(self._nearest(times)[1], 0)
        wave = 0.2 * np.sin(2 * np.pi * 1800 * age) * np.exp(-age / 0.006)
        wave += 0.02 * np.sin(2 * np.pi * 50 * times) + self.random.normal(0, 0.002, times.shape)
        return [], np.empty((len(t), 0)), tuple(Sound(16_000, block[:, None]) for block in wave)
