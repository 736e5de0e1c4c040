"""Choose the columns of a log that hold its times, and those that hold its values.

The options ``time=``, ``columns=``, ``velocity=`` and ``effort=`` decide where they are given.
Otherwise the columns' names do. If the names leave a doubt, an error asks for the option.
"""

import re
from collections.abc import Callable

from contact_rig.errors import ConfigError, choices
from contact_rig_data.importing.cells import ColumnGroups, Heading, list_columns
from contact_rig_data.importing.joint_columns import group_joint_columns
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.table import LogTable
from contact_rig_data.importing.units import SCALES

# All of these patterns match a column's ``plain_name``.
_TIME_NAME = re.compile(
    r"t|ts|(.*time|.*stamp|date|elapsed|zeit|temps|sec(ond)?s?)([mun]?s|secs?)?"
)
_COUNTER_NAME = re.compile(r"index|idx|sample|frame|(fieldheader)?seq|row|no|unnamed0")
# The names of a vector's columns: one pattern for each axis.
_FORCE = [rf".*(force|(?<![a-z])f){axis}" for axis in "xyz"]
_TORQUE = [rf".*(torque|moment|tau|(?<![a-z])[tm]){axis}" for axis in "xyz"]
_POSITION = [rf"(.*position|.*translation|pos|[pt])?{axis}" for axis in "xyz"]
_ORIENTATION = [rf"(.*orientation|.*rotation|quat|q){axis}" for axis in "xyzw"]
_SPEED = [rf"(.*lin(ear)?(vel(ocity)?)?|v(el(ocity)?)?){axis}" for axis in "xyz"]
_TURN_RATE = [rf"(.*(ang(ular)?(vel(ocity)?)?|omega|gyro?(scope)?)|[wg]){axis}" for axis in "xyz"]
_ACCELERATION = [rf"(.*acc(el(eration|erometer)?)?|a){axis}" for axis in "xyz"]


def find_time_column(table: LogTable, source: Source) -> Heading | None:
    """Return the column of times, or None if the source's rate gives the times.

    Raises:
        ConfigError: Several columns may be the time, or there is neither a column nor a rate.
    """
    if source.time == "none":
        found = []
    elif source.time:
        return _find_column(table, source.time)
    else:
        found = _columns_named_as_time(table, source)

    if len(found) > 1:
        names = " and ".join(map(str, found))
        raise ConfigError(f"{table.path}: {names} may each be the time. Choose one with time=.")
    if found:
        return found[0]
    # Whoever gives unit= expects a column of times, even beside a rate.
    if source.unit or not source.rate:
        raise ConfigError(
            f"{table.path}: no column is known to be the time, among "
            f"{list_columns(table.numeric_columns)}. Name it with time=, or give only rate= in Hz."
        )
    return None


def find_nanoseconds_column(table: LogTable, time_column: Heading | None) -> Heading | None:
    """Return the other half of a ROS stamp in two columns, as in ``sec,nanosec``, or else None."""
    if time_column is None:
        return None
    seconds_name = re.fullmatch(r"(.*)secs?", time_column.text.lower())
    if not seconds_name:
        return None
    names = [seconds_name[1] + ending for ending in ("nanosec", "nanosecs", "nsec", "nsecs")]
    return next((column for column in table.numeric_columns if column.text.lower() in names), None)


def find_value_columns(
    table: LogTable, source: Source, time_column: Heading | None, notes: list[str]
) -> ColumnGroups:
    """Return the columns of values, in the order that the source's kind needs.

    Args:
        table: The source's table.
        source: The source.
        time_column: The column of times, if there is one.
        notes: Gains a sentence for each thing that had to be assumed.

    Raises:
        ConfigError: An option names no column, or the columns' names do not tell enough.
    """
    options = {"velocity": source.velocity, "effort": source.effort}
    given = {key: _parse_column_list(table, text) for key, text in options.items() if text}
    if source.columns:
        return {"columns": _parse_column_list(table, source.columns)} | given

    used = [time_column, find_nanoseconds_column(table, time_column)]
    for columns in given.values():
        used += columns
    candidates = _possible_values(
        [column for column in table.numeric_columns if column not in used]
    )

    quantity = source.spec.quantity
    if quantity == "wrench":
        return {"columns": _wrench_columns(table, candidates, notes)}
    if quantity in _FOUND_BY_NAME_ALONE:
        return {"columns": _FOUND_BY_NAME_ALONE[quantity](table, candidates)}

    if source.spec.per_joint:
        groups = group_joint_columns(source, candidates, given)
    else:
        groups = {"columns": candidates}
    for key, columns in groups.items():
        used += columns
        if key != "columns" and key not in given:
            notes.append(f"columns {list_columns(columns)} are read as {key}, by their names.")
    unused = [column for column in table.columns if column not in used]
    if any(column.text for column in unused):
        notes.append(f"these columns are left out: {list_columns(unused)}.")
    return groups


def _is_named_as_time(column: Heading) -> bool:
    return bool(_TIME_NAME.fullmatch(column.plain_name)) or column.unit in SCALES["time"]


def _columns_named_as_time(table: LogTable, source: Source) -> list[Heading]:
    """Return the columns that may be the time. A stamp in two columns counts once."""
    found = [column for column in table.numeric_columns if _is_named_as_time(column)]
    if not found and not source.rate:
        # Dates in an unknown form look like text. Reading them gives the most helpful error.
        found = [column for column in table.columns if _is_named_as_time(column)]
    second_halves = [find_nanoseconds_column(table, column) for column in found]
    return [column for column in found if column not in second_halves]


def _possible_values(columns: list[Heading]) -> list[Heading]:
    """Leave out times, counters, and nameless columns among named ones, such as pandas' index."""
    if any(column.text for column in columns):
        columns = [column for column in columns if column.text]
    return [
        column
        for column in columns
        if not _is_named_as_time(column) and not _COUNTER_NAME.fullmatch(column.plain_name)
    ]


def _parse_column_list(table: LogTable, text: str) -> list[Heading]:
    """Return the columns in a list of names, numbers and ranges, such as ``Fx,Fy,5:7``."""
    columns: list[Heading] = []
    for item in text.split(","):
        # A column's own name may hold a colon.
        ends = [item] if _columns_called(table, item) else item.split(":", 1)
        first = _find_column(table, ends[0]).number
        last = _find_column(table, ends[-1]).number
        if last < first:
            raise ConfigError(f"{table.path}: the range '{item}' ends before it starts.")
        columns += table.columns[first - 1 : last]
    return columns


def _find_column(table: LogTable, name: str) -> Heading:
    """Return the one column that has this name, or else this number."""
    found = _columns_called(table, name)
    if len(found) > 1:
        numbers = " and ".join(str(column.number) for column in found)
        raise ConfigError(f"{table.path}: '{name}' names columns {numbers}. Give its number.")
    if found:
        return found[0]
    if name.isdecimal() and 1 <= int(name) <= len(table.columns):
        return table.columns[int(name) - 1]
    valid = [column.text or str(column.number) for column in table.columns]
    raise ConfigError(f"{table.path} has no column '{name}'. {choices(name, valid)}")


def _columns_called(table: LogTable, name: str) -> list[Heading]:
    """Return the columns with exactly this heading, or else those that differ in case or unit."""
    name = name.strip()
    if not name:
        return []
    exact = [column for column in table.columns if column.text == name]
    return exact or [
        column
        for column in table.columns
        if name.lower() in (column.text.lower(), column.name.lower())
    ]


def _match_axes(columns: list[Heading], patterns: list[str]) -> list[Heading]:
    """Return the column for each pattern, or none at all unless each matches exactly one."""
    axes = []
    for pattern in patterns:
        matching = [column for column in columns if re.fullmatch(pattern, column.plain_name)]
        if len(matching) != 1:
            return []
        axes.append(matching[0])
    return axes


def _wrench_columns(table: LogTable, columns: list[Heading], notes: list[str]) -> list[Heading]:
    """Find a force and any torque by name, or else take the only three or six columns in order."""
    force = _match_axes(columns, _FORCE)
    torque = _match_axes(columns, _TORQUE)
    if force and (torque or len(columns) == 3):
        return force + torque
    if len(columns) not in (3, 6):
        raise ConfigError(
            f"{table.path}: the wrench is not clear among {list_columns(columns)}. Add columns= "
            "with force x, y, z and then torque x, y, z."
        )
    notes.append(
        f"columns {list_columns(columns)} are read as force x, y, z, then any torque x, y, z."
    )
    return columns


def _pose_columns(table: LogTable, columns: list[Heading]) -> list[Heading]:
    problem = (
        "do not tell the position and the quaternion's order. "
        "Add columns= in the order x, y, z, qx, qy, qz, qw."
    )
    return _require_axes(table, columns, _POSITION + _ORIENTATION, problem)


def _twist_columns(table: LogTable, columns: list[Heading]) -> list[Heading]:
    problem = (
        "do not tell the linear from the angular velocity. "
        "Add columns= with linear x, y, z and then angular x, y, z."
    )
    return _require_axes(table, columns, _SPEED + _TURN_RATE, problem)


def _imu_columns(table: LogTable, columns: list[Heading]) -> list[Heading]:
    problem = (
        "do not tell the acceleration from the turn rate. "
        "Add columns= with acceleration x, y, z, turn rate x, y, z, and any qx, qy, qz, qw."
    )
    found = _require_axes(table, columns, _ACCELERATION + _TURN_RATE, problem)
    return found + _match_axes(columns, _ORIENTATION)


def _require_axes(
    table: LogTable, columns: list[Heading], axes: list[str], problem: str
) -> list[Heading]:
    """Return the column of each axis, or raise an error that lists the columns and ``problem``."""
    found = _match_axes(columns, axes)
    if not found:
        raise ConfigError(f"{table.path}: {list_columns(columns)} {problem}")
    return found


# The quantities whose order of columns is never guessed, because libraries differ in it: some put
# a quaternion's w first, and some put the angular part of a twist first.
_FOUND_BY_NAME_ALONE: dict[str, Callable[[LogTable, list[Heading]], list[Heading]]] = {
    "pose": _pose_columns,
    "twist": _twist_columns,
    "imu": _imu_columns,
}
