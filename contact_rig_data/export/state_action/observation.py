"""Computes the numbers that a policy sees and gives from the channels' values.

Nothing here knows of bags or frames, so a live observer can give a policy what it was trained on.
In the shapes below, N counts times.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from contact_rig.blending import quaternion_columns
from contact_rig.quaternions import from_xyzw
from contact_rig.rig.channel import Payload
from contact_rig.samples import Floats, Times
from contact_rig_data.export.dataset.layout import HistoryLayout, VectorItem

ROTATION = tuple(f"rotation.{axis}{part}" for axis in "xy" for part in "xyz")
"""An orientation as its frame's x axis and then its y axis: two columns of its rotation matrix.

Unlike a quaternion or three angles, these six numbers never jump while the tool turns smoothly.
"""

SHEAR = "shear"
"""The length of a pad's total shear, where there is no room for its two parts."""

WRENCH_COLUMNS = tuple(f"{group}.{axis}" for group in ("force", "torque") for axis in "xyz")


@dataclass(frozen=True, eq=False)
class ChannelValues:
    """A channel's values at N times: ``table`` is (N, len(columns))."""

    columns: tuple[str, ...]
    table: Floats

    def pick(self, columns: Sequence[str]) -> Floats:
        """Return (N, len(columns)) values. ``columns`` may also have ``ROTATION`` and ``SHEAR``."""
        by_column = dict(zip(self.columns, self.table.T, strict=True))
        if ROTATION[0] in columns:
            matrices = self.rotation_matrices()
            axes = np.hstack([matrices[:, :, 0], matrices[:, :, 1]])
            by_column.update(zip(ROTATION, axes.T, strict=True))
        if SHEAR in columns:
            by_column[SHEAR] = np.hypot(by_column["shear_x"], by_column["shear_y"])
        return np.column_stack([by_column[column] for column in columns])

    def rotation_matrices(self) -> Floats:
        """Return the (N, 3, 3) matrices of the quaternion among its columns."""
        return from_xyzw(self.table[:, quaternion_columns(self.columns)])


ValueSource = Callable[[str, Times], ChannelValues]
"""Takes a channel's name and (N,) times, and gives the channel's values at those times."""


class LoadMeter:
    """Turns the samples of a force or touch channel into its load, by removing its zero.

    A pad's load is the total over its taxels of each group of columns, such as ``normal``. Any
    other channel keeps its columns.

    Args:
        columns: The channel's columns.
        is_pad: Whether to add the taxels up.
        zero: What each column reads with no load. A column that it lacks has no zero removed.

    Attributes:
        columns: The columns of the load.
    """

    def __init__(self, columns: tuple[str, ...], is_pad: bool, zero: Mapping[str, float]) -> None:
        self._zero = np.array([zero.get(column, 0.0) for column in columns])
        self._taxels_by_group: dict[str, list[int]] = {}
        if is_pad:
            for index, column in enumerate(columns):
                group = column.partition(".")[0]
                self._taxels_by_group.setdefault(group, []).append(index)
        self.columns = tuple(self._taxels_by_group) or columns

    def load(self, values: Floats) -> Floats:
        """Return the (N, len(self.columns)) loads of (N, K) samples. A total with a NaN is NaN."""
        zeroed: Floats = values - self._zero
        if not self._taxels_by_group:
            return zeroed
        totals = [zeroed[:, taxels].sum(axis=1) for taxels in self._taxels_by_group.values()]
        return np.column_stack(totals)


def tool_weight(payload: Payload, pose: ChannelValues) -> Floats:
    """Return the (N, 6) wrench that the tool's weight puts on its sensor, in N and N m.

    Args:
        payload: The tool's mass and centre, and how the sensor is mounted.
        pose: The tool's N poses.
    """
    tool_rotations = pose.rotation_matrices()
    mounting = from_xyzw(np.array([payload.sensor_orientation]))[0]
    gravity_in_sensor = np.array(payload.gravity) @ (tool_rotations @ mounting)
    force = payload.sign * payload.mass_kg * gravity_in_sensor
    return np.hstack([force, np.cross(payload.centre_m, force)])


def state_at(
    items: Sequence[VectorItem], times: Times, measured: ValueSource, loads: ValueSource
) -> Floats:
    """Return (N, len(items)) ``observation.state``.

    Args:
        items: The state's numbers.
        times: (N,) times.
        measured: Gives a channel's own values.
        loads: Gives a force or touch channel's load.
    """

    def values_of(item: VectorItem) -> ChannelValues:
        source = loads if item.source == "load" else measured
        return source(item.channel, times)

    return _gather(items, values_of)


def history_at(history: HistoryLayout, times: Times, loads: ValueSource) -> Floats:
    """Return (N, steps * len(items)) ``observation.environment_state``, flattened row by row.

    Args:
        history: The numbers of a row, and the rows' spacing.
        times: (N,) times of the last rows.
        loads: Gives a force or touch channel's load.
    """
    ages_ns = np.arange(history.steps - 1, -1, -1, dtype=np.int64) * history.step_ns
    row_times = (times[:, None] - ages_ns).ravel()
    rows = _gather(history.items, lambda item: loads(item.channel, row_times))
    return rows.reshape(len(times), -1)


def action_at(
    items: Sequence[VectorItem], times: Times, next_times: Times, measured: ValueSource
) -> Floats:
    """Return (N, len(items)) ``action``.

    Args:
        items: The action's numbers.
        times: (N,) times of the frames, at which commands are taken.
        next_times: (N,) times of the frames after them, at which next positions are taken.
        measured: Gives a channel's own values. For a command, that is the one in force.
    """

    def values_of(item: VectorItem) -> ChannelValues:
        return measured(item.channel, next_times if item.source == "next" else times)

    return _gather(items, values_of)


def _gather(
    items: Sequence[VectorItem], values_of: Callable[[VectorItem], ChannelValues]
) -> Floats:
    """Return (N, len(items)) values. ``values_of`` is asked once for each channel and source."""
    indices_by_origin: dict[tuple[str, str], list[int]] = {}
    for index, item in enumerate(items):
        indices_by_origin.setdefault((item.channel, item.source), []).append(index)
    columns: dict[int, Floats] = {}
    for indices in indices_by_origin.values():
        values = values_of(items[indices[0]])
        picked = values.pick([items[index].column for index in indices])
        columns.update(zip(indices, picked.T, strict=True))
    return np.column_stack([columns[index] for index in range(len(items))])
