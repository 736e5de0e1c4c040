"""The figures of a baseline that drift is measured in, each with its limit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Floats
from contact_rig_data.calibration.snapshot import Baseline

# A gel's mean level has next to no noise, so its drift counts in grey levels.
_GEL_NOISE = 1.0


@dataclass(frozen=True)
class Quantity:
    """Some columns of a channel. Their size is that of a ``vector``, or else the largest's."""

    name: str
    unit: str
    columns: list[str]
    limit: float | None
    vector: bool = False

    def size(self, values: Floats) -> float:
        """One number for the columns."""
        return float(np.linalg.norm(values) if self.vector else np.abs(values).max())

    def noise(self, baseline: Baseline) -> float:
        """The root mean square of the columns' noise."""
        return float(np.sqrt(np.mean(baseline.pick(self.columns)[1] ** 2)))

    def fits(self, baseline: Baseline) -> bool:
        """Whether a baseline has all the columns."""
        return set(self.columns) <= set(baseline.columns)


def quantities(rig: Rig, name: str, first: Baseline) -> Iterator[Quantity]:
    """A pad's limit is a multiple of its noise, since its unit is unknown."""
    limits = rig.preflight
    spec = rig.channels[name].spec
    if spec.is_command:
        yield Quantity("joint error", "rad or m", first.columns, limits.max_joint_drift)
    elif spec.quantity == "wrench":
        if force := first.named("force."):
            yield Quantity("force", "N", force, limits.max_force_drift_n, vector=True)
        if torque := first.named("torque."):
            yield Quantity("torque", "N m", torque, limits.max_torque_drift_nm, vector=True)
    elif spec.is_image:
        yield Quantity("gel", "levels", first.columns, limits.max_touch_drift_sigma * _GEL_NOISE)
    else:
        limit = limits.max_touch_drift_sigma * float(np.median(first.noise)) or None
        if spec.quantity == "joint_torques":
            yield Quantity("torque", "N m", first.columns, limit)
        else:
            yield Quantity(spec.quantity, "raw", first.columns, limit)
