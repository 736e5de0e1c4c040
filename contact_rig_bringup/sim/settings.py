"""What to simulate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from contact_rig.errors import ConfigError, choices
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.faults import Faults, check_range
from contact_rig_bringup.sim.objects import EXTRA_SHAPES, MATERIALS, SHAPES

MIX = ("slip", "recover", "insert", "pick_place", "regrasp", "drop")
SCENARIOS = (*MIX, "taps", "free_motion")


@dataclass(frozen=True)
class SimSettings:
    """One run of the simulated rig. The fields are described in docs/simulator.md."""

    seed: int = 0
    episodes: int = 3
    scenario: str | Sequence[str] = MIX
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
        _check_count("seed", self.seed, 0, 2**64)
        _check_count("episodes", self.episodes, 1, 10**9)
        _check_count("taps", self.taps, 1, 10_000)
        check_start(self.start_ns)
        check_range("noise_scale", self.noise_scale, 0, 1000)
        check_range("tool_mass_kg", self.tool_mass_kg, 0.2, 5)
        check_range("wrench_drift_n_per_min", self.wrench_drift_n_per_min, 0, 1000)
        check_range("free_motion_s", self.free_motion_s, 1, 1e6)
        if not self.scenarios:
            raise ConfigError(f"Simulation: no scenario is given. Valid: {', '.join(SCENARIOS)}.")
        _check_names("scenario", self.scenarios, SCENARIOS)
        _check_names("material", [self.material], MATERIALS)
        _check_names("shape", [self.shape], SHAPES + EXTRA_SHAPES)
        _check_names("channel of this run", self.faults, self.channels)

    @property
    def scenarios(self) -> tuple[str, ...]:
        """The scenarios that the episodes cycle through."""
        return (self.scenario,) if isinstance(self.scenario, str) else tuple(self.scenario)

    @property
    def channels(self) -> tuple[str, ...]:
        """The channels that are switched on."""
        switches = {
            "scene": self.cameras,
            "hand": self.cameras,
            "mic": self.audio,
            "left_gel": self.optical,
            "arm_external": self.external_torque,
        }
        return tuple(name for name in CHANNELS if switches.get(name, True))


def check_start(start_ns: int) -> None:
    """Refuse a start time that a ROS stamp cannot hold."""
    _check_count("start_ns", start_ns, 0, 2**31 * 10**9)


def _check_count(name: str, value: int, low: int, high: int) -> None:
    if not isinstance(value, int):
        raise ConfigError(f"Simulation: {name} is {value!r}; it must be a whole number.")
    check_range(name, value, low, high)


def _check_names(what: str, names: Iterable[str | None], valid: Iterable[str]) -> None:
    for name in names:
        if name is not None and name not in valid:
            raise ConfigError(f"Simulation: '{name}' is not a {what}. {choices(str(name), valid)}")
