"""How each simulated channel departs from the truth."""

import math
from dataclasses import asdict, dataclass, replace

from contact_rig.errors import ConfigError
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.seeds import stream

_LIMITS = {
    "noise": (0, 1e6),
    "bias": (0, 1e6),
    "latency_ms": (0, 10_000),
    "jitter_ms": (0, 1000),
    "drift_ppm": (-10_000, 10_000),
    "offset_ms": (-1e13, 1e13),
}


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Raise ``ConfigError`` unless ``value`` is a finite number from ``low`` to ``high``."""
    if not (isinstance(value, int | float) and math.isfinite(value) and low <= value <= high):
        raise ConfigError(f"Simulation: {name} is {value!r}; it must be from {low:g} to {high:g}.")


@dataclass(frozen=True)
class Faults:
    """Overrides for one channel; see ``ChannelFaults``. What is None is drawn from the seed."""

    noise: float | None = None
    bias: float | None = None
    latency_ms: float | None = None
    jitter_ms: float | None = None
    drift_ppm: float | None = None
    offset_ms: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            check_range(name, value, *_LIMITS[name])

    def given(self) -> dict[str, float]:
        """The values that are set."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class ChannelFaults:
    """One channel's true faults. With t counted from the start of the run:

    stamp = start + (t + latency + jitter) * (1 + drift) + offset

    Attributes:
        noise: Standard deviation of white noise, in the channel's unit.
        bias: Standard deviation of each column's constant offset, in the same unit.
        jitter_ms: Standard deviation of the stamps.
    """

    noise: float
    bias: float
    latency_ms: float
    jitter_ms: float
    drift_ppm: float
    offset_ms: float

    @property
    def device_clock(self) -> bool:
        """Whether the stamps are on another clock than the rig's."""
        return bool(self.drift_ppm or self.offset_ms)


def draw_faults(seed: int, channel: str, noise_scale: float, given: Faults) -> ChannelFaults:
    """A channel's faults for one seed. ``noise_scale`` does not apply to a given noise."""
    spec, random = CHANNELS[channel], stream(seed, f"faults {channel}")
    drawn = ChannelFaults(
        noise=spec.noise * noise_scale * random.uniform(0.7, 1.3),
        bias=spec.bias,
        latency_ms=round(random.uniform(*spec.latency_ms), 2),
        jitter_ms=spec.jitter_ms * random.uniform(0.7, 1.3),
        drift_ppm=0.0,
        offset_ms=0.0,
    )
    if spec.device_clock:
        drift, offset = random.choice([-1, 1], 2) * random.uniform([20, 200], [100, 3000])
        drawn = replace(drawn, drift_ppm=float(drift), offset_ms=float(offset))
    return replace(drawn, **given.given())
