"""The geometry of a tactile pad, and the layout of its signal's rows.

A row holds the normal plane, then the two shear planes if the pad has them, and last the sum of the
normal plane. That sum is scaled to carry as much noise as all other columns together. A light, even
touch is then seen as early as a sharp one on a few taxels.
"""

import math

import numpy as np

from contact_rig.samples import Floats
from contact_rig_events.tuning import taxels as tuning


class PadLayout:
    """Where a pad's taxels are, and what a row of them says about the whole pad.

    Args:
        grid: The rows and columns of taxels.
        plane_count: 1 for normal force alone, or 3 with shear.

    Attributes:
        taxel_count: The number of taxels, which is the length of one plane.
        has_shear: Whether it has shear planes.
        positions: (taxels, 2) x along the columns and y along the rows, each from -1 to 1.
        to_net_forces: (D, 3) the map from a row to the net normal force, shear x and shear y.
    """

    def __init__(self, grid: tuple[int, int], plane_count: int) -> None:
        row_count, column_count = grid
        self.taxel_count = row_count * column_count
        self.has_shear = plane_count == 3
        x = np.tile(_cell_centres(column_count), row_count)
        y = np.repeat(_cell_centres(row_count), column_count)
        self.positions = np.column_stack([x, y])
        plane_sums = np.repeat(np.eye(3)[:plane_count], self.taxel_count, axis=0)
        self.to_net_forces = np.vstack([plane_sums, np.zeros(3)])
        self._sum_gain = math.sqrt(plane_count)

    def append_sum(self, planes: Floats) -> Floats:
        """Return (N, D) rows, from the (N, D - 1) values that the sensor gave."""
        total = planes[:, : self.taxel_count].sum(axis=1, keepdims=True)
        return np.concatenate([planes, total * self._sum_gain], axis=1)

    def is_unloading(self, change: Floats, loaded: Floats) -> bool:
        """Return whether nearly all taxels fall in the (D,) ``change``, whatever the load was."""
        normal = change[: self.taxel_count]
        return bool(normal.sum() < -tuning.UNLOADING_SHARE * np.abs(normal).sum())

    def measure(self, departure: Floats) -> dict[str, float]:
        """Return the ``load``, ``centre_x`` and ``centre_y`` of one row less the baseline."""
        normal = departure[: self.taxel_count]
        load = float(normal.sum())
        # The readings of some sensors fall under load.
        pressure = np.maximum(normal if load > 0 else -normal, 0)
        centre_x, centre_y = (pressure @ self.positions / (pressure.sum() or math.nan)).tolist()
        return {
            "load": round(load, tuning.READING_DECIMALS),
            "centre_x": round(centre_x, tuning.READING_DECIMALS),
            "centre_y": round(centre_y, tuning.READING_DECIMALS),
        }


def _cell_centres(count: int) -> Floats:
    """Return the centres of ``count`` equal cells between -1 and 1."""
    return np.asarray((np.arange(count) + 0.5) * 2 / count - 1)
