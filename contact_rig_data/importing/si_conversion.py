"""Convert a log's values to SI units, and refuse those that are in another unit without saying so.

A column's unit comes from its heading, else from ``units=``, else from the columns that go with
it, such as the other axes of its vector. A column that still has none is taken to be in SI units,
but only if its values are possible in them. A joint that reaches 170 is not in radians, so the
import stops and asks for the unit. Otherwise a policy would be trained on wrong numbers.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Floats
from contact_rig_data.importing.cells import Heading
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.units import SCALES


@dataclass(frozen=True, eq=False)
class LoggedQuantity:
    """A quantity that a column of a log can hold.

    Attributes:
        si_unit: The unit that it is stored in, as a user writes it.
        scales: The units that suit it, each with its size in ``si_unit``.
        usual_units: Other units that logs often have, to suggest in an error.
        max_si_value: More than a robot's log holds. Larger values are in another unit.
        is_vector: Whether its columns are the axes of one vector, and so share a unit.
        allows_any_unit: Whether a device's own unit is as good as ``si_unit``.
    """

    si_unit: str
    scales: dict[str, float]
    usual_units: tuple[str, ...] = ()
    max_si_value: float = math.inf
    is_vector: bool = True
    allows_any_unit: bool = False


# The strongest wrist sensors measure some tens of kilonewtons.
FORCE = LoggedQuantity("N", SCALES["force"], ("mN",), max_si_value=50_000)
# This limit was chosen by judgement. ``_check_torque`` has a closer one, from the force.
TORQUE = LoggedQuantity("Nm", SCALES["torque"], ("Nmm", "lbf-in"), max_si_value=10_000)
# Further from its origin than an arm reaches, or than most tracked rooms do.
POSITION = LoggedQuantity("m", SCALES["length"], ("mm", "cm"), max_si_value=10)
# Faster than a tool is told to move. Chosen by judgement.
SPEED = LoggedQuantity("m/s", SCALES["speed"], ("mm/s",), max_si_value=10)
# The widest range of common gyroscopes, 2,000 deg/s.
TURN_RATE = LoggedQuantity("rad/s", SCALES["turn rate"], ("deg/s",), max_si_value=35)
ACCELERATION = LoggedQuantity("m/s2", SCALES["acceleration"], ("g", "mg"))
QUATERNION = LoggedQuantity("", {}, allows_any_unit=True)
# Arms turn a joint by up to one turn each way. This allows two.
JOINT_POSITION = LoggedQuantity(
    "rad",
    SCALES["angle"] | SCALES["length"],
    ("deg", "mm"),
    max_si_value=2 * math.tau,
    is_vector=False,
)
JOINT_VELOCITY = LoggedQuantity(
    "rad/s",
    SCALES["turn rate"] | SCALES["speed"],
    ("deg/s", "mm/s"),
    max_si_value=TURN_RATE.max_si_value,
    is_vector=False,
)
JOINT_EFFORT = LoggedQuantity("Nm", SCALES["torque"] | SCALES["force"], ("Nmm",), is_vector=False)
TAXEL = LoggedQuantity(
    "", SCALES["force"] | SCALES["pressure"] | SCALES["raw"], is_vector=False, allows_any_unit=True
)
ANY_NUMBER = LoggedQuantity("", {}, is_vector=False, allows_any_unit=True)

# One value, or this share of the values, out of all scale is a glitch and says nothing about the
# unit. Chosen by judgement.
_MAX_GLITCH_SHARE = 0.001
# A quaternion's length may differ from 1 by this much. Saving it with two decimals causes 0.01.
_QUATERNION_TOLERANCE = 0.05

# A torque with no unit may reach this whatever the force is. Chosen by judgement.
_MAX_PURE_TORQUE_NM = 50
# A larger one needs a force that explains it with a lever of at most this. Chosen by judgement.
_MAX_LEVER_M = 10
# Beside a force in one of these units, a torque is hardly in Nm.
_WEIGHT_UNITS = ("lbf", "lb", "ozf", "oz", "kgf", "kg", "gf")

# An accelerometer feels gravity, so its usual reading is near 1 in g, and near 9.8 in m/s2. The
# next four limits were chosen by judgement.
# A reading that is within this of 1 is that of a sensor at rest, in g.
_REST_TOLERANCE_G = 0.1
# The log is plainly in g if this share of its readings are such.
_MIN_SHARE_AT_REST = 0.8
# Failing that, a median in this range suggests g too strongly to be taken for m/s2.
_LIKELY_MEDIAN_G = (0.8, 1.25)
# A median above this is in a smaller unit, such as mg.
_MAX_MEDIAN_M_S2 = 50

# Grippers report in percent, counts and much else, and take their commands in the same unit.
_GRIPPER_NAME = re.compile("grip|jaw|width|aperture|opening", re.IGNORECASE)
_SPELT_OUT = {"rad": "radians", "m": "metres"}


@dataclass(eq=False)
class _LoggedColumn:
    """One column of values while its unit is being found.

    Attributes:
        values: (N,) its numbers as the file has them.
        unit: A key of its quantity's ``scales``, or empty while none is known.
    """

    heading: Heading
    quantity: LoggedQuantity
    values: Floats
    unit: str = ""

    def si_values(self) -> Floats:
        """Return its values in SI units. With no unit they stay as they are."""
        return self.values * self.quantity.scales.get(self.unit, 1.0)

    def peak(self) -> float:
        """Return the finite value that is furthest from zero, with its sign."""
        return float(max(self.values[np.isfinite(self.values)], key=abs, default=0))


def convert_to_si(
    source: Source,
    headings: list[Heading],
    quantities: list[LoggedQuantity],
    values: Floats,
    notes: list[str],
) -> Floats:
    """Find the unit of each column, and return the (N, K) values in SI units.

    Args:
        source: The source, for its ``units`` and its names.
        headings: The K columns.
        quantities: What each of them holds.
        values: (N, K) their numbers as the file has them.
        notes: Gains a sentence for each thing that had to be assumed.

    Raises:
        ConfigError: A unit is unknown, or the values are impossible in the one that is assumed.
    """
    columns = [
        _LoggedColumn(heading, quantity, column_values)
        for heading, quantity, column_values in zip(headings, quantities, values.T, strict=True)
    ]
    _check_units_option(source, columns)
    for column in columns:
        column.unit = _stated_unit(source, column)
    _note_unconverted_unit(columns, notes)
    _share_units(columns, notes)
    _find_acceleration_unit(source, _holding(ACCELERATION, columns), notes)

    without_unit = [column for column in columns if not column.unit]
    _check_sizes(source, without_unit, notes)
    _check_torque(source, _holding(FORCE, columns), _holding(TORQUE, columns))
    _check_quaternion(source, _holding(QUATERNION, columns))
    return np.column_stack([column.si_values() for column in columns])


def _holding(quantity: LoggedQuantity, columns: list[_LoggedColumn]) -> list[_LoggedColumn]:
    return [column for column in columns if column.quantity is quantity]


def _check_units_option(source: Source, columns: list[_LoggedColumn]) -> None:
    """Refuse a unit in ``units=`` that suits no column, and two that suit the same column."""
    for unit in source.units:
        if not any(unit in column.quantity.scales for column in columns):
            raise ConfigError(f"{source.file}: no column of '{source.name}' can be in {unit}.")
    for column in columns:
        suitable = [unit for unit in source.units if unit in column.quantity.scales]
        if len(suitable) > 1:
            raise ConfigError(
                f"{source.file}: column {column.heading} may be in {' or '.join(suitable)}. Give "
                "one of them in units=, and write the other in its columns' names, as 'lift (mm)'."
            )


def _stated_unit(source: Source, column: _LoggedColumn) -> str:
    """Return the unit that a column's heading gives, or else ``units=``. Empty if neither does."""
    quantity = column.quantity
    written = column.heading.unit
    for unit in (written, *source.units):
        if unit in quantity.scales:
            return unit
    if written and not quantity.allows_any_unit and not _is_gripper(source, column):
        raise ConfigError(
            f"{source.file}: column {column.heading} is in '{written}', which cannot be converted "
            f"to {quantity.si_unit}. If it is the right column, {_how_to_give_unit(quantity)}"
        )
    return ""


def _is_gripper(source: Source, column: _LoggedColumn) -> bool:
    """Return whether a column is a gripper's joint, by its kind or by any of its names."""
    names = (source.spec.subject, source.name, source.of or "", column.heading.name)
    return source.spec.per_joint and any(map(_GRIPPER_NAME.search, names))


def _how_to_give_unit(quantity: LoggedQuantity) -> str:
    """Return the end of an error's last sentence."""
    options = " or ".join(f"units={unit}" for unit in quantity.usual_units)
    return f"add {options}, or units={quantity.si_unit} to keep the values as they are."


def _note_unconverted_unit(columns: list[_LoggedColumn], notes: list[str]) -> None:
    """Point out the first column that keeps a device's own unit, such as a gripper's percent."""
    for column in columns:
        heading = column.heading
        if heading.unit and not column.unit and column.quantity.scales:
            notes.append(f"the unit '{heading.unit}' of column {heading} is not converted.")
            return


def _share_units(columns: list[_LoggedColumn], notes: list[str]) -> None:
    """Give each column that has no unit the one that its related columns imply.

    The axes of a vector share a unit, and a joint in degrees moves in degrees a second.
    """
    implied_units: dict[_LoggedColumn, str] = {}
    for column in columns:
        axis_units = {axis.unit for axis in _holding(column.quantity, columns) if axis.unit}
        if column.quantity.is_vector and len(axis_units) == 1:
            implied_units[column] = axis_units.pop()
    positions = _holding(JOINT_POSITION, columns)
    velocities = _holding(JOINT_VELOCITY, columns)
    for position, velocity in zip(positions, velocities, strict=False):
        if position.unit:
            implied_units[velocity] = f"{position.unit}/s"

    rescaled = []
    for column, unit in implied_units.items():
        if not column.unit:
            column.unit = unit
            if column.quantity.scales[unit] != 1:
                rescaled.append(f"{column.heading} as {unit}")
    if rescaled:
        notes.append(f"columns with no unit follow those that have one: {', '.join(rescaled)}.")


def _vector_lengths(axes: list[_LoggedColumn]) -> Floats:
    """Return the length of each row's vector. Lost rows, which are NaN or zero, are left out."""
    with np.errstate(over="ignore"):
        lengths: Floats = np.linalg.norm([axis.si_values() for axis in axes], axis=0)
    return lengths[np.isfinite(lengths) & (lengths > 0)]


def _find_acceleration_unit(source: Source, axes: list[_LoggedColumn], notes: list[str]) -> None:
    """Tell from the size of gravity whether an acceleration with no unit is in g or in m/s2."""
    if not axes or any(axis.unit for axis in axes):
        return
    readings = _vector_lengths(axes)
    if not len(readings):
        return

    share_at_rest = np.mean(np.abs(readings - 1) < _REST_TOLERANCE_G)
    if share_at_rest >= _MIN_SHARE_AT_REST:
        notes.append("the acceleration has no unit, and is read as g, since gravity is 1 in it.")
        for axis in axes:
            axis.unit = "g"
        return

    usual = np.median(readings)
    low_g, high_g = _LIKELY_MEDIAN_G
    if low_g < usual < high_g or usual > _MAX_MEDIAN_M_S2:
        raise ConfigError(
            f"{source.file}: the acceleration has no unit and is usually {usual:.4g}, whereas "
            f"gravity is 9.81 m/s2. To say which unit it has, {_how_to_give_unit(ACCELERATION)}"
        )


def _exceeds(values: Floats, limit: float) -> bool:
    """Return whether more of the values are beyond ±``limit`` than a glitch explains."""
    known = values[np.isfinite(values)]
    beyond = int(np.count_nonzero(np.abs(known) > limit))
    # In a log of one or two values, even one is too many for a glitch.
    is_half_or_more = 0 < known.size <= 2 * beyond
    return beyond > max(1, _MAX_GLITCH_SHARE * known.size) or is_half_or_more


def _check_sizes(source: Source, without_unit: list[_LoggedColumn], notes: list[str]) -> None:
    """Refuse columns with no unit that are too large for SI units. A gripper only gets a note."""
    grippers = [column for column in without_unit if _is_gripper(source, column)]
    for column in grippers:
        if not column.heading.unit and _exceeds(column.values, column.quantity.max_si_value):
            notes.append(
                f"column {column.heading} has no unit and reaches {column.peak():g}, so it is not "
                "in metres or radians. It is kept in the gripper's own unit; units= converts it."
            )

    by_quantity: dict[LoggedQuantity, list[_LoggedColumn]] = {}
    for column in without_unit:
        if column not in grippers:
            by_quantity.setdefault(column.quantity, []).append(column)
    for quantity, columns in by_quantity.items():
        if _exceeds(np.array([column.values for column in columns]), quantity.max_si_value):
            largest = max(columns, key=lambda column: abs(column.peak()))
            si_unit = _SPELT_OUT.get(quantity.si_unit, quantity.si_unit)
            raise ConfigError(
                f"{source.file}: column {largest.heading} has no unit and reaches "
                f"{largest.peak():g}, which is too much for {si_unit}. To say which unit it has, "
                f"{_how_to_give_unit(quantity)}"
            )


def _check_torque(source: Source, force: list[_LoggedColumn], torque: list[_LoggedColumn]) -> None:
    """Refuse a torque with no unit if the force beside it shows that it is not in Nm."""
    if not torque or any(axis.unit for axis in torque):
        return
    if force[0].unit in _WEIGHT_UNITS:
        raise ConfigError(
            f"{source.file}: the force is in {force[0].unit}, and the torque has no unit. Add it "
            "to units=, such as lbf-in, lbf-ft, kgf-cm or Nm."
        )
    peak_force_n = _vector_lengths(force).max(initial=0)
    torques = _vector_lengths(torque)
    if _exceeds(torques, max(_MAX_PURE_TORQUE_NM, _MAX_LEVER_M * peak_force_n)):
        raise ConfigError(
            f"{source.file}: the torque has no unit and reaches {torques.max():.4g}, which is too "
            f"much for Nm beside a force of {peak_force_n:.3g} N. To say which unit it has, "
            f"{_how_to_give_unit(TORQUE)}"
        )


def _check_quaternion(source: Source, components: list[_LoggedColumn]) -> None:
    """Refuse columns that are mostly no rotation. A few bad rows are left for ``check`` to find."""
    if not components:
        return
    lengths = _vector_lengths(components)
    wrong_lengths = lengths[np.abs(lengths - 1) > _QUATERNION_TOLERANCE]
    if 2 * len(wrong_lengths) > len(lengths):
        names = ", ".join(str(component.heading) for component in components)
        raise ConfigError(
            f"{source.file}: columns {names} are no quaternion: their length is "
            f"{np.median(wrong_lengths):.3g}, and a rotation's is 1. Choose the right ones with "
            "columns=. Euler angles, or an axis and an angle, must first be converted to a "
            "quaternion."
        )
