"""Bring a log's values to SI units, and refuse those that cannot be in the unit that they claim.

A column's unit comes from its heading, else from ``units=``, else from the columns that go with
it. A column that has none is taken to be in SI units only if its values are possible in them.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Floats
from contact_rig_data.importing.headings import Heading
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.units import SCALES


@dataclass(frozen=True)
class Measure:
    """What some columns measure.

    Attributes:
        si: The unit that they are stored in, as a user writes it.
        scales: The units that suit them, with what one of each is in ``si``.
        usual: Other units that logs often have, to suggest in a message.
        largest: In ``si``, more than a robot's log holds. Larger values are in another unit.
        is_vector: Whether the columns are the axes of one vector, and so share a unit.
        any_unit: Whether a device's own unit is as good as ``si``.
    """

    si: str
    scales: dict[str, float]
    usual: tuple[str, ...] = ()
    largest: float = math.inf
    is_vector: bool = True
    any_unit: bool = False


# The strongest wrist sensors measure some tens of kilonewtons.
FORCE = Measure("N", SCALES["force"], ("mN",), 50_000)
TORQUE = Measure("Nm", SCALES["torque"], ("Nmm", "lbf-in"), 10_000)
# Further from its origin than an arm reaches, or than most tracked rooms do.
POSITION = Measure("m", SCALES["length"], ("mm", "cm"), 10)
SPEED = Measure("m/s", SCALES["speed"], ("mm/s",), 10)
# The widest range of common gyroscopes, 2,000 deg/s.
TURN_RATE = Measure("rad/s", SCALES["turn rate"], ("deg/s",), 35)
ACCELERATION = Measure("m/s2", SCALES["acceleration"], ("g", "mg"))
QUATERNION = Measure("", {}, any_unit=True)
# Arms turn a joint by up to one turn each way. This allows two.
JOINT_POSITION = Measure(
    "rad", SCALES["angle"] | SCALES["length"], ("deg", "mm"), 2 * math.tau, is_vector=False
)
JOINT_VELOCITY = Measure(
    "rad/s", SCALES["turn rate"] | SCALES["speed"], ("deg/s", "mm/s"), 35, is_vector=False
)
JOINT_EFFORT = Measure("Nm", SCALES["torque"] | SCALES["force"], ("Nmm",), is_vector=False)
TAXEL = Measure(
    "", SCALES["force"] | SCALES["pressure"] | SCALES["raw"], is_vector=False, any_unit=True
)
ANY_NUMBER = Measure("", {}, is_vector=False, any_unit=True)

_SPELT_OUT = {"rad": "radians", "m": "metres"}
# Beside a force in one of these, a torque is hardly in Nm.
_WEIGHT_UNITS = ("lbf", "lb", "ozf", "oz", "kgf", "kg", "gf")
# One value, or this share of them, out of all scale is a glitch and says nothing about the unit.
_GLITCH_SHARE = 0.001
# A quaternion that was saved with two decimals has a length within 0.01 of 1.
_QUATERNION_TOLERANCE = 0.05
# A torque above this, in Nm, needs a force that explains it with a lever of at most this, in m.
_LARGEST_FREE_TORQUE = 50
_LONGEST_LEVER = 10
# An accelerometer feels gravity, so its usual reading is near 1 in g, and near 9.8 in m/s2.
_USUAL_READING_IN_G = (0.8, 1.25)
_LARGEST_USUAL_READING = 50
# It is plainly in g if this share of its readings is within this of 1.
_SHARE_AT_REST = 0.8
_REST_TOLERANCE_G = 0.1
# Grippers report in percent, counts and much else, and take their commands in the same.
_GRIPPER = re.compile("grip|jaw|width|aperture|opening", re.IGNORECASE)


@dataclass(eq=False)
class _Column:
    """``unit`` is one of the measure's, or empty while none is known."""

    heading: Heading
    measure: Measure
    values: Floats
    unit: str = ""

    @property
    def in_si(self) -> Floats:
        return self.values * self.measure.scales.get(self.unit, 1.0)


def to_si(
    source: Source,
    headings: list[Heading],
    measures: list[Measure],
    values: Floats,
    notes: list[str],
) -> Floats:
    """Convert (N, K) ``values``, whose K columns have those ``headings`` and ``measures``.

    What had to be assumed is added to ``notes``.

    Raises:
        ConfigError: A unit is unknown, or the values are impossible in the one that is assumed.
    """
    columns = [_Column(*each) for each in zip(headings, measures, values.T, strict=False)]
    _check_option(source, columns)
    for column in columns:
        column.unit = _stated_unit(source, column)
    _note_kept_units(columns, notes)
    _share_units(columns, notes)
    _settle_acceleration(source, _of(columns, ACCELERATION), notes)
    _check_sizes(source, columns, notes)
    _check_torque(source, _of(columns, FORCE), _of(columns, TORQUE))
    _check_quaternion(source, _of(columns, QUATERNION))
    return np.column_stack([column.in_si for column in columns])


def _of(columns: list[_Column], measure: Measure) -> list[_Column]:
    return [column for column in columns if column.measure is measure]


def _check_option(source: Source, columns: list[_Column]) -> None:
    for unit in source.units:
        if not any(unit in column.measure.scales for column in columns):
            raise ConfigError(f"{source.file}: no column of '{source.name}' can be in {unit}.")
    for column in columns:
        if len(fitting := [unit for unit in source.units if unit in column.measure.scales]) > 1:
            raise ConfigError(
                f"{source.file}: column {column.heading} may be in {' or '.join(fitting)}. Give "
                "one of them in units=, and write the other in its columns' names, as 'lift (mm)'."
            )


def _stated_unit(source: Source, column: _Column) -> str:
    measure = column.measure
    written = column.heading.unit
    for unit in (written, *source.units):
        if unit in measure.scales:
            return unit
    if written and not measure.any_unit and not _is_gripper(source, column):
        raise ConfigError(
            f"{source.file}: column {column.heading} is in '{written}', which cannot be converted "
            f"to {measure.si}. If it is the right column, {_cure(measure)}"
        )
    return ""


def _is_gripper(source: Source, column: _Column) -> bool:
    names = source.spec.subject, source.name, source.of or "", column.heading.name
    return source.spec.per_joint and any(map(_GRIPPER.search, names))


def _cure(measure: Measure) -> str:
    options = " or ".join(f"units={unit}" for unit in measure.usual)
    return f"add {options}, or units={measure.si} to keep the values as they are."


def _note_kept_units(columns: list[_Column], notes: list[str]) -> None:
    kept = [c.heading for c in columns if c.heading.unit and not c.unit and c.measure.scales]
    if kept:
        notes.append(f"the unit '{kept[0].unit}' of column {kept[0]} is not converted.")


def _share_units(columns: list[_Column], notes: list[str]) -> None:
    """The axes of a vector share a unit, and a joint in degrees moves in degrees a second."""
    offers: list[tuple[_Column, str]] = []
    for column in columns:
        stated = {other.unit for other in _of(columns, column.measure) if other.unit}
        if column.measure.is_vector and len(stated) == 1:
            offers.append((column, stated.pop()))
    joints = zip(_of(columns, JOINT_POSITION), _of(columns, JOINT_VELOCITY), strict=False)
    offers += [(velocity, f"{position.unit}/s") for position, velocity in joints if position.unit]
    changed = []
    for column, unit in offers:
        if not column.unit:
            column.unit = unit
            if column.measure.scales[unit] != 1:
                changed.append(f"{column.heading} as {unit}")
    if changed:
        notes.append(f"columns with no unit follow those that have one: {', '.join(changed)}.")


def _lengths(columns: list[_Column]) -> Floats:
    """Of the vectors in these columns, less those that are unknown or zero, as lost ones are."""
    with np.errstate(over="ignore"):
        lengths: Floats = np.linalg.norm([column.in_si for column in columns], axis=0)
    return lengths[np.isfinite(lengths) & (lengths > 0)]


def _settle_acceleration(source: Source, axes: list[_Column], notes: list[str]) -> None:
    if not axes or any(axis.unit for axis in axes) or not len(readings := _lengths(axes)):
        return
    usual = np.median(readings)
    if np.mean(np.abs(readings - 1) < _REST_TOLERANCE_G) >= _SHARE_AT_REST:
        notes.append("the acceleration has no unit, and is read as g, since gravity is 1 in it.")
        for axis in axes:
            axis.unit = "g"
    elif _USUAL_READING_IN_G[0] < usual < _USUAL_READING_IN_G[1] or usual > _LARGEST_USUAL_READING:
        raise ConfigError(
            f"{source.file}: the acceleration has no unit and is usually {usual:.4g}, whereas "
            f"gravity is 9.81 m/s2. To say which unit it has, {_cure(ACCELERATION)}"
        )


def _exceeds(values: Floats, limit: float) -> bool:
    """Whether more of the values are beyond ``limit`` than a glitch explains."""
    known = values[np.isfinite(values)]
    count = int(np.count_nonzero(np.abs(known) > limit))
    return count > max(1, _GLITCH_SHARE * known.size) or 0 < known.size <= 2 * count


def _peak(column: _Column) -> float:
    return float(max(column.values[np.isfinite(column.values)], key=abs, default=0))


def _check_sizes(source: Source, columns: list[_Column], notes: list[str]) -> None:
    unstated = [column for column in columns if not column.unit]
    grippers = [column for column in unstated if _is_gripper(source, column)]
    for column in grippers:
        if not column.heading.unit and _exceeds(column.values, column.measure.largest):
            notes.append(
                f"column {column.heading} has no unit and reaches {_peak(column):g}, so it is not "
                "in metres or radians. It is kept in the gripper's own unit; units= converts it."
            )
    for first in unstated:
        measure = first.measure
        alike = [column for column in _of(unstated, measure) if column not in grippers]
        if alike[:1] == [first] and _exceeds(np.array([c.values for c in alike]), measure.largest):
            worst = max(alike, key=lambda column: abs(_peak(column)))
            raise ConfigError(
                f"{source.file}: column {worst.heading} has no unit and reaches {_peak(worst):g}, "
                f"which is too much for {_SPELT_OUT.get(measure.si, measure.si)}. To say which "
                f"unit it has, {_cure(measure)}"
            )


def _check_torque(source: Source, force: list[_Column], torque: list[_Column]) -> None:
    if not torque or any(axis.unit for axis in torque):
        return
    if force[0].unit in _WEIGHT_UNITS:
        raise ConfigError(
            f"{source.file}: the force is in {force[0].unit}, and the torque has no unit. Add it "
            "to units=, such as lbf-in, lbf-ft, kgf-cm or Nm."
        )
    strongest = _lengths(force).max(initial=0)
    if _exceeds(_lengths(torque), max(_LARGEST_FREE_TORQUE, _LONGEST_LEVER * strongest)):
        raise ConfigError(
            f"{source.file}: the torque has no unit and reaches {_lengths(torque).max():.4g}, "
            f"which is too much for Nm beside a force of {strongest:.3g} N. To say which unit it "
            f"has, {_cure(TORQUE)}"
        )


def _check_quaternion(source: Source, parts: list[_Column]) -> None:
    """A few bad rows are imported, for ``check`` to find."""
    if not parts or not len(lengths := _lengths(parts)):
        return
    wrong = lengths[np.abs(lengths - 1) > _QUATERNION_TOLERANCE]
    if 2 * len(wrong) > len(lengths):
        names = ", ".join(str(part.heading) for part in parts)
        raise ConfigError(
            f"{source.file}: columns {names} are no quaternion: their length is "
            f"{np.median(wrong):.3g}, and a rotation's is 1. Choose the right ones with columns=. "
            "Euler angles, or an axis and an angle, must first be converted to a quaternion."
        )
