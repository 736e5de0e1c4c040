"""The rig file's ``preflight`` section."""

from dataclasses import dataclass
from typing import Annotated

from contact_rig.yaml_schema import Range

Limit = Annotated[float, Range(1e-9, 1e9)]


@dataclass(frozen=True)
class PreflightSettings:
    """The keys are described in docs/preflight.md, and those on drift in docs/drift.md."""

    valid_h: Annotated[float, Range(0.01, 10_000)] = 12.0
    trial_s: Annotated[float, Range(0.2, 600)] = 8.0
    required: tuple[str, ...] | None = None
    max_loss_percent: Annotated[float, Range(0, 100)] = 1.0
    latency_valid_days: Limit = 30.0
    max_latency_shift_ms: Limit = 10.0
    max_force_bias_n: Limit = 5.0
    max_torque_bias_nm: Limit = 0.5
    max_force_noise_n: Limit = 1.0
    max_dead_taxels: Annotated[int, Range(0, 100_000)] = 0
    max_joint_error: Limit = 0.05
    max_clipped_percent: Annotated[float, Range(0, 100)] = 40.0
    max_lighting_percent: Limit = 10.0
    session_minutes: Limit = 30.0
    max_force_drift_n: Limit = 1.0
    max_torque_drift_nm: Limit = 0.1
    max_touch_drift_sigma: Limit = 10.0
    max_joint_drift: Limit = 0.01
    max_noise_growth: Annotated[float, Range(1, 1e9)] = 2.0
