"""From channels' values to the numbers that a policy sees and gives.

Nothing here knows of bags or frames, so a live observer can give a policy what it was trained on.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from contact_rig.blending import quaternion_columns
from contact_rig.quaternions import from_xyzw
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Times
from contact_rig_data.export.layout import History, Item

ROTATION = tuple(f"rotation.{axis}{part}" for axis in "xy" for part in "xyz")
"""An orientation as its frame's x axis and then its y axis: two columns of its rotation matrix.

Unlike a quaternion or three angles, these six numbers never jump while the tool turns smoothly.
"""

SHEAR = "shear"
"""The length of a pad's total shear, where there is no room for its two parts."""

WRENCH_COLUMNS = tuple(f"{group}.{axis}" for group in ("force", "torque") for axis in "xyz")


@dataclass(frozen=True, eq=False)
class Values:
    """A channel at N times: ``table`` is (N, len(columns))."""

    columns: tuple[str, ...]
    table: Floats

    def pick(self, columns: Sequence[str]) -> Floats:
        """(N, len(columns)) values of its own columns, and of those that are derived from them."""
        known = dict(zip(self.columns, self.table.T, strict=True))
        if ROTATION[0] in columns:
            matrices = from_xyzw(self.table[:, quaternion_columns(self.columns)])
            axes = np.hstack([matrices[:, :, 0], matrices[:, :, 1]])
            known.update(zip(ROTATION, axes.T, strict=True))
        if SHEAR in columns:
            known[SHEAR] = np.hypot(known["shear_x"], known["shear_y"])
        return np.column_stack([known[column] for column in columns])


Source = Callable[[str, Times], Values]
"""Gives a channel's values at some times."""


class LoadMeter:
    """Turns the samples of a force or touch channel into its load.

    A pad's load is the total of each plane of its taxels. Any other channel keeps its columns.

    Args:
        columns: The channel's.
        is_pad: Whether to add the taxels up.
        zero: What each column reads with no load. A column that it lacks has no zero removed.

    Attributes:
        columns: Those of the load.
    """

    def __init__(self, columns: tuple[str, ...], is_pad: bool, zero: Mapping[str, float]) -> None:
        self._zero = np.array([zero.get(column, 0.0) for column in columns])
        self._planes: dict[str, list[int]] = {}
        if is_pad:
            for index, column in enumerate(columns):
                self._planes.setdefault(column.partition(".")[0], []).append(index)
        self.columns = tuple(self._planes) or columns

    def load(self, values: Floats) -> Floats:
        """(N, len(self.columns)) loads of (N, K) samples. A total with a NaN in it is NaN."""
        zeroed: Floats = values - self._zero
        if not self._planes:
            return zeroed
        return np.column_stack([zeroed[:, taxels].sum(axis=1) for taxels in self._planes.values()])


def tool_weight(payload: Payload, pose: Values) -> Floats:
    """(N, 6) wrench that the tool's weight puts on its sensor, at each of the tool's N poses."""
    tool = from_xyzw(pose.table[:, quaternion_columns(pose.columns)])
    mounting = from_xyzw(np.array([payload.sensor_orientation]))[0]
    gravity = np.array(payload.gravity) @ (tool @ mounting)
    force = payload.sign * payload.mass_kg * gravity
    return np.hstack([force, np.cross(payload.centre_m, force)])


def vector(items: Sequence[Item], values_of: Callable[[Item], Values]) -> Floats:
    """(N, len(items)) values. ``values_of`` is asked once for each channel and source."""
    places: dict[tuple[str, str], list[int]] = {}
    for index, item in enumerate(items):
        places.setdefault((item.channel, item.source), []).append(index)
    columns: dict[int, Floats] = {}
    for indices in places.values():
        values = values_of(items[indices[0]])
        picked = values.pick([items[index].column for index in indices])
        columns.update(zip(indices, picked.T, strict=True))
    return np.column_stack([columns[index] for index in range(len(items))])


def state_at(items: Sequence[Item], times: Times, measured: Source, loads: Source) -> Floats:
    """(N, len(items)) ``observation.state`` at N times."""

    def values_of(item: Item) -> Values:
        source = loads if item.source == "load" else measured
        return source(item.channel, times)

    return vector(items, values_of)


def history_at(history: History, times: Times, loads: Source) -> Floats:
    """(N, steps * len(items)) ``observation.environment_state`` at N times, row by row."""
    ages_ns = np.arange(history.steps - 1, -1, -1, dtype=np.int64) * history.step_ns
    step_times = (times[:, None] - ages_ns).ravel()
    rows = vector(history.items, lambda item: loads(item.channel, step_times))
    return rows.reshape(len(times), -1)
