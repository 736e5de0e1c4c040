"""What to simulate: the settings of a run, and the faults and random numbers that follow from them.

Everything random in a run comes from its seed, through ``random_stream``. So the same settings
always give the same messages.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from zlib import crc32

import numpy as np

from contact_rig.errors import ConfigError, choices
from contact_rig.units import STAMP_LIMIT_NS
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.objects import EXTRA_SHAPES, MATERIALS, SHAPES

# The scenarios with an object, in the order that a run takes them by default.
HANDLING_SCENARIOS = ("slip", "recover", "insert", "pick_place", "regrasp", "drop")
SCENARIOS = (*HANDLING_SCENARIOS, "taps", "free_motion")


# The least and the greatest value of each field of ``Faults``. These only keep out nonsense.
_FAULT_LIMITS = {
    "noise": (0, 1e6),
    "bias": (0, 1e6),
    "latency_ms": (0, 10_000),
    "jitter_ms": (0, 1000),
    "drift_ppm": (-10_000, 10_000),
    "offset_ms": (-1e13, 1e13),
}
# A seed multiplies a channel's typical noise and jitter by a factor in this range. By judgement.
_FAULT_FACTOR_RANGE = (0.7, 1.3)
# How fast a device's clock drifts, in either direction, unless the settings say. By judgement.
_DRIFT_RANGE_PPM = (20, 100)
# Likewise, how far it is off at the start.
_OFFSET_RANGE_MS = (200, 3000)


@dataclass(frozen=True)
class Faults:
    """The faults that the user sets for one channel. Those left as None come from the seed.

    ``ChannelFaults`` describes the fields.

    Raises:
        ConfigError: If a value is out of range.
    """

    noise: float | None = None
    bias: float | None = None
    latency_ms: float | None = None
    jitter_ms: float | None = None
    drift_ppm: float | None = None
    offset_ms: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.given().items():
            _check_range(name, value, *_FAULT_LIMITS[name])

    def given(self) -> dict[str, float]:
        """Return the values that are set, by the names of their fields."""
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class ChannelFaults:
    """All the true faults of one channel in one run.

    A sample that is taken at ``t`` after the start of the run gets the stamp::

        start + (t + latency + jitter) * (1 + drift) + offset

    Attributes:
        noise: The standard deviation of white noise, in the channel's unit.
        bias: The standard deviation of each column's constant offset, in the same unit.
        latency_ms: How long after it is taken a sample is stamped.
        jitter_ms: The standard deviation of the stamps.
        drift_ppm: How much faster the channel's clock runs than the rig's.
        offset_ms: How far the channel's clock is ahead of the rig's at the start.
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


@dataclass(frozen=True)
class SimSettings:
    """The settings of one run of the simulated rig.

    Attributes:
        seed: Decides everything that is random.
        episodes: How many episodes to run.
        scenario: One of ``SCENARIOS``, or several that the episodes cycle through.
        material: One of ``MATERIALS``. With None, it changes with each episode.
        shape: One of ``SHAPES``, or ``capsule``. With None, it is drawn for each episode.
        cameras: Whether there are the channels ``scene`` and ``hand``.
        audio: Whether there is the channel ``mic``.
        optical: Whether there is the channel ``left_gel``.
        external_torque: Whether there is the channel ``arm_external``.
        noise_scale: Multiplies every noise level that ``faults`` does not set.
        faults: The faults to set, by channel name.
        tool_mass_kg: The mass that hangs on the wrist sensor.
        wrench_drift_n_per_min: How fast the bias of the wrist sensor's force grows.
        free_motion_s: The length of the ``free_motion`` scenario.
        taps: The number of taps in the ``taps`` scenario.
        declare_latency: Whether the rig file states the true latencies.
        declare_payload: Whether the rig file states the tool's true mass and centre.
        start_ns: The rig's time at the start of the run.

    Raises:
        ConfigError: If a number is out of range, or a name is unknown.
    """

    seed: int = 0
    episodes: int = 3
    scenario: str | Sequence[str] = HANDLING_SCENARIOS
    material: str | None = None
    shape: str | None = None
    cameras: bool = True
    audio: bool = False
    optical: bool = False
    external_torque: bool = False
    noise_scale: float = 1.0
    faults: Mapping[str, Faults] = field(default_factory=dict)
    tool_mass_kg: float = 0.8
    wrench_drift_n_per_min: float = 0.0
    free_motion_s: float = 6.0
    taps: int = 12
    declare_latency: bool = True
    declare_payload: bool = True
    start_ns: int = 1_700_000_000_000_000_000

    def __post_init__(self) -> None:
        _check_whole_number("seed", self.seed, 0, 2**64)
        _check_whole_number("episodes", self.episodes, 1, 10**9)
        _check_whole_number("taps", self.taps, 1, 10_000)
        _check_whole_number("start_ns", self.start_ns, 0, STAMP_LIMIT_NS)
        _check_range("noise_scale", self.noise_scale, 0, 1000)
        _check_range("tool_mass_kg", self.tool_mass_kg, 0.2, 5)
        _check_range("wrench_drift_n_per_min", self.wrench_drift_n_per_min, 0, 1000)
        _check_range("free_motion_s", self.free_motion_s, 1, 1e6)
        if not self.scenarios:
            raise ConfigError(f"Simulation: no scenario is given. Valid: {', '.join(SCENARIOS)}.")
        _check_names("scenario", self.scenarios, SCENARIOS)
        _check_names("material", [self.material], MATERIALS)
        _check_names("shape", [self.shape], SHAPES + EXTRA_SHAPES)
        _check_names("channel of this run", self.faults, self.channels)

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The scenarios that the episodes cycle through."""
        if isinstance(self.scenario, str):
            return (self.scenario,)
        return tuple(self.scenario)

    @property
    def channels(self) -> tuple[str, ...]:
        """The names of the channels that are switched on."""
        switches = {
            "scene": self.cameras,
            "hand": self.cameras,
            "mic": self.audio,
            "left_gel": self.optical,
            "arm_external": self.external_torque,
        }
        return tuple(name for name in CHANNELS if switches.get(name, True))


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Return a new generator of the random numbers that ``seed`` gives for one purpose.

    Each purpose, such as ``"noise wrist"``, has a stream of its own. So switching one channel on
    changes nothing in the others.
    """
    return np.random.default_rng([seed, crc32(purpose.encode())])


def draw_faults(settings: SimSettings, channel_name: str) -> ChannelFaults:
    """Return a channel's true faults: those that the settings give, and the rest from the seed."""
    channel = CHANNELS[channel_name]
    random = random_stream(settings.seed, f"faults {channel_name}")
    drawn = ChannelFaults(
        noise=channel.noise * settings.noise_scale * random.uniform(*_FAULT_FACTOR_RANGE),
        bias=channel.bias,
        latency_ms=round(random.uniform(*channel.latency_range_ms), 2),
        jitter_ms=channel.jitter_ms * random.uniform(*_FAULT_FACTOR_RANGE),
        drift_ppm=0.0,
        offset_ms=0.0,
    )
    if channel.device_clock:
        drift_sign, offset_sign = random.choice([-1, 1], 2).tolist()
        drawn = replace(
            drawn,
            drift_ppm=drift_sign * random.uniform(*_DRIFT_RANGE_PPM),
            offset_ms=offset_sign * random.uniform(*_OFFSET_RANGE_MS),
        )
    chosen = settings.faults.get(channel_name, Faults())
    return replace(drawn, **chosen.given())


def _check_range(name: str, value: float, low: float, high: float) -> None:
    """Raise ``ConfigError`` unless ``value`` is a finite number from ``low`` to ``high``."""
    if not (isinstance(value, int | float) and math.isfinite(value) and low <= value <= high):
        raise ConfigError(f"Simulation: {name} is {value!r}; it must be from {low:g} to {high:g}.")


def _check_whole_number(name: str, value: int, low: int, high: int) -> None:
    """Raise ``ConfigError`` unless ``value`` is an integer from ``low`` to ``high``."""
    if not isinstance(value, int):
        raise ConfigError(f"Simulation: {name} is {value!r}; it must be a whole number.")
    _check_range(name, value, low, high)


def _check_names(what: str, names: Iterable[str | None], valid: Iterable[str]) -> None:
    """Raise ``ConfigError`` for the first of ``names`` that is neither None nor valid."""
    for name in names:
        if name is not None and name not in valid:
            raise ConfigError(f"Simulation: '{name}' is not a {what}. {choices(str(name), valid)}")
