"""Which columns of a table hold the time, and which the values."""

import re

from contact_rig.errors import ConfigError, choices
from contact_rig_data.importing.headings import Groups, Heading, listed
from contact_rig_data.importing.joint_columns import joint_groups
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.table import Table
from contact_rig_data.importing.units import SCALES

_TIME = re.compile(r"t|ts|(.*time|.*stamp|date|elapsed|zeit|temps|sec(ond)?s?)([mun]?s|secs?)?")
_COUNTER = re.compile(r"index|idx|sample|frame|(fieldheader)?seq|row|no|unnamed0")
_FORCE = [rf".*(force|(?<![a-z])f){axis}" for axis in "xyz"]
_TORQUE = [rf".*(torque|moment|tau|(?<![a-z])[tm]){axis}" for axis in "xyz"]
_POSITION = [rf"(.*position|.*translation|pos|[pt])?{axis}" for axis in "xyz"]
_ORIENTATION = [rf"(.*orientation|.*rotation|quat|q){axis}" for axis in "xyzw"]
_LINEAR = [rf"(.*lin(ear)?(vel(ocity)?)?|v(el(ocity)?)?){axis}" for axis in "xyz"]
_ANGULAR = [rf"(.*(ang(ular)?(vel(ocity)?)?|omega|gyro?(scope)?)|[wg]){axis}" for axis in "xyz"]
_ACCELERATION = [rf"(.*acc(el(eration|erometer)?)?|a){axis}" for axis in "xyz"]


def pick(table: Table, text: str) -> list[Heading]:
    """The columns in a list of names, numbers and ranges, such as ``Fx,Fy,5:7``."""
    picked: list[Heading] = []
    for item in text.split(","):
        ends = [item] if _matches(table, item) else item.split(":", 1)
        first, last = _one(table, ends[0]).number, _one(table, ends[-1]).number
        if last < first:
            raise ConfigError(f"{table.path}: the range '{item}' ends before it starts.")
        picked += table.headings[first - 1 : last]
    return picked


def _matches(table: Table, name: str) -> list[Heading]:
    exact = [column for column in table.headings if column.text == name.strip()]
    key = name.strip().lower()
    loose = [c for c in table.headings if key in (c.text.lower(), c.name.lower())]
    return (exact or loose) if key else []


def _one(table: Table, name: str) -> Heading:
    found = _matches(table, name)
    if len(found) > 1:
        numbers = " and ".join(str(column.number) for column in found)
        raise ConfigError(f"{table.path}: '{name}' names columns {numbers}. Give its number.")
    if found:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(table.headings):
        return table.headings[int(name) - 1]
    valid = [column.text or str(column.number) for column in table.headings]
    raise ConfigError(f"{table.path} has no column '{name}'. {choices(name, valid)}")


def _is_time(column: Heading) -> bool:
    return bool(_TIME.fullmatch(column.key)) or column.unit in SCALES["time"]


def nanoseconds_column(table: Table, clock: Heading | None) -> Heading | None:
    """The other half of a ROS stamp whose seconds are ``clock``, as in ``sec,nanosec``."""
    match = re.fullmatch(r"(.*)secs?", clock.text.lower()) if clock else None
    if not match:
        return None
    names = [match[1] + ending for ending in ("nanosec", "nanosecs", "nsec", "nsecs")]
    return next((column for column in table.numeric if column.text.lower() in names), None)


def time_column(table: Table, source: Source) -> Heading | None:
    """The column of times, or None if the rate gives them."""
    if source.time and source.time != "none":
        return _one(table, source.time)
    found = [] if source.time else [column for column in table.numeric if _is_time(column)]
    if not (found or source.time or source.rate):
        found = [column for column in table.headings if _is_time(column)]
    halves = [nanoseconds_column(table, column) for column in found]
    found = [column for column in found if column not in halves]
    if len(found) > 1:
        names = " and ".join(map(str, found))
        raise ConfigError(f"{table.path}: {names} may each be the time. Choose one with time=.")
    if not found and (source.unit or not source.rate):
        raise ConfigError(
            f"{table.path}: no column is known to be the time, among {listed(table.numeric)}. "
            "Name it with time=, or give only rate= in Hz."
        )
    return found[0] if found else None


def value_groups(table: Table, source: Source, clock: Heading | None, notes: list[str]) -> Groups:
    """The columns of values, in the order that the kind needs."""
    options = {"velocity": source.velocity, "effort": source.effort}
    given = {key: pick(table, text) for key, text in options.items() if text}
    if source.columns:
        return {"columns": pick(table, source.columns)} | given
    taken = [clock, nanoseconds_column(table, clock)]
    taken += [column for columns in given.values() for column in columns]
    free = [column for column in table.numeric if column not in taken]
    named = any(column.text for column in free)
    rest = [
        column
        for column in free
        if not (_is_time(column) or _COUNTER.fullmatch(column.key) or (named and not column.text))
    ]
    quantity = source.spec.quantity
    if quantity == "wrench":
        return {"columns": _wrench(table, rest, notes)}
    if quantity in _BY_NAME:
        return {"columns": _BY_NAME[quantity](table, rest)}
    groups = joint_groups(source, rest, given) if source.spec.per_joint else {"columns": rest}
    for key, columns in groups.items():
        taken += columns
        if key not in ("columns", *given):
            notes.append(f"columns {listed(columns)} are read as {key}, by their names.")
    unused = [column for column in table.headings if column not in taken]
    if any(column.text for column in unused):
        notes.append(f"these columns are left out: {listed(unused)}.")
    return groups


def _by_name(columns: list[Heading], patterns: list[str]) -> list[Heading]:
    found = [[c for c in columns if re.fullmatch(pattern, c.key)] for pattern in patterns]
    return [each[0] for each in found] if all(len(each) == 1 for each in found) else []


def _wrench(table: Table, columns: list[Heading], notes: list[str]) -> list[Heading]:
    force, torque = _by_name(columns, _FORCE), _by_name(columns, _TORQUE)
    if force and (torque or len(columns) == 3):
        return force + torque
    if len(columns) not in (3, 6):
        raise ConfigError(
            f"{table.path}: the wrench is not clear among {listed(columns)}. Add columns= with "
            "force x, y, z and then torque x, y, z."
        )
    notes.append(f"columns {listed(columns)} are read as force x, y, z, then any torque x, y, z.")
    return columns


def _pose(table: Table, columns: list[Heading]) -> list[Heading]:
    found = _by_name(columns, _POSITION + _ORIENTATION)
    if not found:
        raise ConfigError(
            f"{table.path}: {listed(columns)} do not tell the position and the quaternion's "
            "order. Add columns= in the order x, y, z, qx, qy, qz, qw."
        )
    return found


def _twist(table: Table, columns: list[Heading]) -> list[Heading]:
    """Some libraries put the angular part first, so the order is never guessed."""
    found = _by_name(columns, _LINEAR + _ANGULAR)
    if not found:
        raise ConfigError(
            f"{table.path}: {listed(columns)} do not tell the linear from the angular velocity. "
            "Add columns= with linear x, y, z and then angular x, y, z."
        )
    return found


def _imu(table: Table, columns: list[Heading]) -> list[Heading]:
    found = _by_name(columns, _ACCELERATION + _ANGULAR)
    if not found:
        raise ConfigError(
            f"{table.path}: {listed(columns)} do not tell the acceleration from the turn rate. "
            "Add columns= with acceleration x, y, z, turn rate x, y, z, and any qx, qy, qz, qw."
        )
    return found + _by_name(columns, _ORIENTATION)


_BY_NAME = {"pose": _pose, "twist": _twist, "imu": _imu}
