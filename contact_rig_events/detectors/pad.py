"""The geometry of a taxel array."""

import math

import numpy as np

from contact_rig.samples import Floats


class Pad:
    """Rows hold the normal plane, any two shear planes, and last the summed normal load.

    The sum is scaled to carry as much noise as all other columns together. A light, even touch is
    then seen as early as a sharp one on a few taxels.

    Attributes:
        points: (taxels, 2) positions, from -1 to 1 along columns and rows.
        net: (width, 3) map from a row to normal force, shear x and shear y.
    """

    def __init__(self, grid: tuple[int, int], planes: int) -> None:
        self.taxels, self.has_shear = grid[0] * grid[1], planes == 3
        y, x = ((np.arange(count) + 0.5) * 2 / count - 1 for count in grid)
        self.points = np.column_stack([np.tile(x, grid[0]), np.repeat(y, grid[1])])
        self._gain = math.sqrt(planes)
        self.net = np.vstack([np.repeat(np.eye(3)[:planes], self.taxels, axis=0), np.zeros(3)])

    def extend(self, rows: Floats) -> Floats:
        """(N, width) rows from the (N, width - 1) that the sensor gave."""
        total = rows[:, : self.taxels].sum(axis=1, keepdims=True)
        return np.concatenate([rows, total * self._gain], axis=1)

    def is_unloading(self, change: Floats, loaded: Floats) -> bool:
        """Whether nearly all taxels fall. A shifting load raises some as it lowers others."""
        normal = change[: self.taxels]
        return bool(normal.sum() < -0.7 * np.abs(normal).sum())

    def read(self, departure: Floats) -> dict[str, float]:
        """The load and the centre of pressure of one row less the baseline."""
        normal = departure[: self.taxels]
        load = float(normal.sum())
        pressure = np.maximum(normal if load > 0 else -normal, 0)
        x, y = (pressure @ self.points / (pressure.sum() or math.nan)).tolist()
        return {"load": round(load, 6), "centre_x": round(x, 6), "centre_y": round(y, 6)}
