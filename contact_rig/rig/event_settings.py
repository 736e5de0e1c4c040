"""The rig file's keys for event proposals. They are described in docs/events.md."""

import math
from dataclasses import dataclass, field
from typing import Annotated, Literal

from contact_rig.errors import ConfigError
from contact_rig.yaml_schema import Range

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class EventSettings:
    """The ``events`` section."""

    initial_state: Literal["free", "contact"] = "free"
    sensitivity: Annotated[float, Range(0.01, 100)] = 1.0
    min_force_n: Annotated[float, Range(0, 1e4)] = 0.5
    min_torque_nm: Annotated[float, Range(0, 1e4)] = 0.3
    min_gap_ms: Annotated[float, Range(1, 500)] = 50.0
    regrasp_s: Annotated[float, Range(0, 600)] = 2.0
    ignore: tuple[str, ...] = ()
    detectors: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Payload:
    """What hangs on a wrench sensor, and how the sensor is mounted: a channel's ``payload`` key."""

    mass_kg: Annotated[float, Range(0, 1000)]
    centre_m: Vector = (0.0, 0.0, 0.0)
    bias: tuple[float, float, float, float, float, float] | None = None
    sign: int = 1
    pose: str | None = None
    sensor_position_m: Vector = (0.0, 0.0, 0.0)
    sensor_orientation: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 1.0)
    gravity: Vector = (0.0, 0.0, -9.81)

    def __post_init__(self) -> None:
        if self.sign not in (1, -1):
            raise ConfigError(f"'sign' is {self.sign}; it must be 1 or -1.")
        if abs(math.hypot(*self.sensor_orientation) - 1) > 0.01:
            raise ConfigError(
                f"'sensor_orientation' {list(self.sensor_orientation)} is no unit quaternion "
                "[x, y, z, w]."
            )
