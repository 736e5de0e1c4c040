"""Read the times of a log's rows as exact nanoseconds.

A column of times holds numbers, dates or times of day, and its first cells show which. No digit is
lost: a float cannot hold a Unix time to the nanosecond, and ``datetime`` keeps only microseconds,
so numbers go through ``Decimal`` and the fraction of a second is read here.

The functions that parse a cell raise ``ValueError``, with a message that continues a sentence
which begins with the cell and its column. ``LogTable.parse_cell`` writes that beginning.
"""

import re
from array import array
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from decimal import Decimal
from itertools import islice, pairwise
from statistics import median

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Times
from contact_rig.units import SECOND, STAMP_LIMIT_NS
from contact_rig_data.importing.cells import Heading, python_notation
from contact_rig_data.importing.columns import find_nanoseconds_column
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.table import LogTable
from contact_rig_data.importing.units import SCALES, TIME_UNITS_NS

# 2000-01-01 00:00 UTC. An earlier time is taken to be relative, and is counted from here. It cannot
# count from zero, because a zero stamp means that a message has none.
ORIGIN_NS = 946_684_800 * SECOND

# The form and the unit of the times are found from this many rows. Chosen by judgement.
_SAMPLE_ROWS = 200
# A longer step between two rows is a wrong time, such as a zero among dates. Chosen by judgement.
_MAX_STEP_NS = 12 * 3600 * SECOND
# Times with no unit must give a rate in this range, unless a rate is declared. Chosen by judgement.
_USUAL_RATES_HZ = (1.0, 20_000.0)
# They must give a declared rate to within this factor. Units differ by a factor of 1000, so only
# one of them can.
_DECLARED_RATE_FACTOR = 10
# Either range is widened by this share, so that rounding does not shut out a rate on its edge.
_RATE_SLACK = 0.01
# The digits of a second's fraction that nanoseconds hold.
_NANOSECOND_DIGITS = 9

_TIME_OF_DAY = re.compile(
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
)
_ISO_DATE = re.compile(
    rf"(?P<year>\d{{4}})[-/](?P<month>\d\d)[-/](?P<day>\d\d)[T ]{_TIME_OF_DAY.pattern} ?"
    r"(?P<zone>Z|UTC|(?P<zone_sign>[-+])(?P<zone_hours>\d\d)(?::?(?P<zone_minutes>\d\d))?)?",
    re.IGNORECASE,
)
# With dots, the day always comes first. With slashes it may not, so such a date is refused.
_DOTTED_DATE = re.compile(r"^(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d{4})")


def read_times(
    table: LogTable, source: Source, column: Heading, decimal: str, notes: list[str]
) -> Times:
    """Read a column of times.

    Args:
        table: The source's table. It has at least one row.
        source: The source, for its ``unit`` and its ``rate``.
        column: The column of times, or of seconds if a stamp is in two columns.
        decimal: The decimal mark, ``point`` or ``comma``.
        notes: Gains a sentence for each thing that had to be assumed.

    Returns:
        (N,) the time of each row in nanoseconds, since 1970 or since the log's own zero.

    Raises:
        ConfigError: A cell is no time, the unit is unclear, or the times do not rise.
    """
    nanoseconds_column = find_nanoseconds_column(table, column)
    unit = "s" if nanoseconds_column else source.unit or column.unit
    first_rows = list(islice(table.rows(), _SAMPLE_ROWS))
    first_cells = [row.cells[column.number - 1] for row in first_rows]
    # Choosing goes through parse_cell so that an error about the unit points at the first row.
    parse_time = table.parse_cell(
        first_rows[0],
        column,
        lambda _: _choose_parser(first_cells, unit, source.rate, decimal, notes),
    )
    times_ns = array("q")

    def parse_next_time(cell: str) -> int:
        time_ns = parse_time(cell)
        if times_ns and abs(time_ns - times_ns[-1]) > _MAX_STEP_NS:
            raise ValueError("is over 12 hours from the row before. Correct or remove that time.")
        return time_ns

    for row in table.rows():
        fraction_ns = 0
        if nanoseconds_column:
            fraction_ns = table.parse_cell(row, nanoseconds_column, _parse_nanoseconds)
        times_ns.append(table.parse_cell(row, column, parse_next_time) + fraction_ns)

    result_ns = np.frombuffer(times_ns, np.int64)
    _check_rising(result_ns, f"{table.path}: column {column}", notes)
    return result_ns


def times_from_rate(table: LogTable, row_count: int, rate_hz: float, notes: list[str]) -> Times:
    """Return (``row_count``,) evenly spaced nanoseconds from 0, for a log with no time column.

    A blank row may have been a lost sample, so ``notes`` gains a sentence if the table has any.
    Its rows must have been read before.
    """
    if table.blank_lines:
        notes.append(
            f"{len(table.blank_lines)} blank row(s), from line {table.blank_lines[0]}, take no "
            "time. Write NaN in them if they are lost samples."
        )
    period_ns = SECOND / rate_hz
    return np.asarray(np.rint(np.arange(row_count) * period_ns), np.int64)


def _check_rising(times_ns: Times, where: str, notes: list[str]) -> None:
    """Refuse times that mostly stand still or go back. A few rows out of order get a note."""
    steps_ns = np.diff(times_ns)
    if 2 * np.count_nonzero(steps_ns <= 0) > len(steps_ns):
        raise ConfigError(
            f"{where} does not rise in most rows. Sort the rows and save the times with all their "
            "digits, or add time=none and rate=."
        )
    backwards = np.count_nonzero(steps_ns < 0)
    if backwards:
        notes.append(f"{backwards} row(s) are earlier than the row before. They keep their times.")


def _choose_parser(
    first_cells: Sequence[str], unit: str, rate_hz: float | None, decimal: str, notes: list[str]
) -> Callable[[str], int]:
    """Return the function that reads cells like these. ``unit`` is found if it is none of time."""
    texts = [python_notation(cell, decimal) for cell in first_cells]
    numbers = [float(text) for text in texts if text]
    if 2 * len(numbers) >= len(first_cells):
        if unit not in SCALES["time"]:
            unit = _find_time_unit(numbers, rate_hz, notes)
        unit_ns = round(SCALES["time"][unit] * SECOND)
        return lambda cell: _parse_elapsed(cell, decimal, unit_ns)

    first = first_cells[0]
    if _TIME_OF_DAY.fullmatch(first):
        return _parse_time_of_day
    iso_date = _ISO_DATE.fullmatch(first)
    if _DOTTED_DATE.match(first) or (iso_date and not iso_date["zone"]):
        notes.append(f"'{first}' has no time zone, and is read as UTC.")
    return _parse_date


def _find_time_unit(numbers: list[float], rate_hz: float | None, notes: list[str]) -> str:
    """Return the unit that makes them Unix times, or else the only one with a likely rate."""
    steps = [after - before for before, after in pairwise(numbers) if after > before]
    rates_hz: dict[str, float] = {}
    if steps:
        rates_hz = {unit: SECOND / (median(steps) * ns) for unit, ns in TIME_UNITS_NS.items()}

    low_hz, high_hz = _USUAL_RATES_HZ
    if rate_hz:
        low_hz = rate_hz / _DECLARED_RATE_FACTOR
        high_hz = rate_hz * _DECLARED_RATE_FACTOR
    low_hz *= 1 - _RATE_SLACK
    high_hz *= 1 + _RATE_SLACK
    likely_units = [unit for unit, hz in rates_hz.items() if low_hz <= hz <= high_hz]

    for unit, unit_ns in TIME_UNITS_NS.items():
        is_unix_time = ORIGIN_NS <= median(numbers) * unit_ns < STAMP_LIMIT_NS
        if is_unix_time and (not likely_units or unit in likely_units):
            return unit

    if len(likely_units) != 1:
        rates = "".join(f"; in {unit} the rate is {hz:.4g} Hz" for unit, hz in rates_hz.items())
        raise ValueError(f"has no unit{rates}. Add unit=s, unit=ms, unit=us or unit=ns.")
    unit = likely_units[0]
    if not rate_hz:
        notes.append(
            f"the times have no unit, and are read as {unit}, which gives "
            f"{rates_hz[unit]:.4g} Hz. Otherwise add unit=."
        )
    return unit


def _parse_elapsed(cell: str, decimal: str, unit_ns: int) -> int:
    """Read a number of units, each of ``unit_ns``, as nanoseconds."""
    text = python_notation(cell, decimal)
    if text is None:
        raise ValueError("is not a time. Correct it, or remove the line.")
    time_ns = round(Decimal(text) * unit_ns)
    if not -ORIGIN_NS < time_ns < STAMP_LIMIT_NS:
        raise ValueError("is beyond what a ROS stamp holds. Give the right unit with unit=.")
    return time_ns


def _parse_nanoseconds(cell: str) -> int:
    """Read the second column of a ROS stamp."""
    if not cell.isdecimal() or len(cell) > _NANOSECOND_DIGITS:
        raise ValueError("is not the nanoseconds of a stamp. Correct it, or remove the line.")
    return int(cell)


def _parse_time_of_day(cell: str) -> int:
    """Read a time such as ``14:05:09.250`` as nanoseconds since midnight."""
    match = _TIME_OF_DAY.fullmatch(cell)
    if not match or not match["second"]:
        raise ValueError("is not a time like 14:05:09.250. Correct it, or remove the line.")
    whole_s = int(match["hour"]) * 3600 + int(match["minute"]) * 60 + int(match["second"])
    return whole_s * SECOND + _fraction_ns(match["fraction"])


def _parse_date(cell: str) -> int:
    """Read a date with its time as nanoseconds since 1970. One without a zone is in UTC."""
    match = _ISO_DATE.fullmatch(_DOTTED_DATE.sub(r"\g<year>-\g<month>-\g<day>", cell))
    if not match:
        raise ValueError(
            "is neither a number nor a date like 2024-03-01T14:05:09.250Z. Save it in that form, "
            "or add time=none and rate=."
        )
    try:
        wall_clock = datetime(
            int(match["year"]),
            int(match["month"]),
            int(match["day"]),
            int(match["hour"]),
            int(match["minute"]),
            int(match["second"] or 0),
            tzinfo=timezone.utc,
        )
    except ValueError as error:
        raise ValueError(f"is not a date: {error}. Correct it.") from error

    zone_s = int(match["zone_hours"] or 0) * 3600 + int(match["zone_minutes"] or 0) * 60
    if match["zone_sign"] == "-":
        zone_s = -zone_s
    time_ns = (int(wall_clock.timestamp()) - zone_s) * SECOND + _fraction_ns(match["fraction"])
    if not 0 <= time_ns < STAMP_LIMIT_NS:
        raise ValueError("is outside 1970 to 2038, which is all that a ROS stamp holds.")
    return time_ns


def _fraction_ns(digits: str | None) -> int:
    """Convert the digits after a second's decimal mark, if any, to nanoseconds."""
    padded = (digits or "").ljust(_NANOSECOND_DIGITS, "0")
    return int(padded[:_NANOSECOND_DIGITS])
