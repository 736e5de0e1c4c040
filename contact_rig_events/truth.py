"""Reads true events from a CSV table, to score proposals against.

Times are parsed as decimals, because a float cannot hold a Unix time to the nanosecond.
"""

from decimal import Decimal, InvalidOperation
from pathlib import Path

from contact_rig.errors import ConfigError, choices
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.units import SECOND
from contact_rig_events.csv_rows import TIME_UNITS, read_rows

# What spreadsheets and data frames write in a cell that has no value, in lower case.
_EMPTY_CELLS = ("", "na", "n/a", "nan", "null", "none", "-")

# A time must fit in an int64 of nanoseconds.
_MAX_TIME_NS = 2**63

# A number with a larger power of ten fits in no unit, and multiplying it could overflow a decimal.
_MAX_EXPONENT = 20

# A time beyond this, about three years, counts from 1970 and not from the start of a bag.
_UNIX_TIME_NS = 10**17


def read_truth(path: Path | str) -> dict[str, list[Event]]:
    """Read a truth file.

    The columns are ``kind`` and one of ``time_ns``, ``time_ms`` and ``time_s``, with ``end_...``,
    ``hand`` and ``recording`` optional. Any common separator, encoding and decimal mark will do.

    Returns:
        The events of each recording; all under ``""`` if the file has no ``recording`` column.

    Raises:
        ConfigError: The file cannot be read, or a row is wrong. The message names the line.
    """
    return read_rows(path, event_of)


def event_of(row: dict[str, str]) -> Event:
    """Return the event in one row, whose cells are given by column name.

    Raises:
        ConfigError: The row has no valid kind, or no valid time.
    """
    given = row.get("kind", "")
    kind = next((kind for kind in EVENT_KINDS if kind == given.lower()), None)
    if kind is None:
        raise ConfigError(f"{given!r} is no kind of event. {choices(given, EVENT_KINDS)}")
    time_ns = time_of(row, "time")
    end_ns = time_of(row, "end")
    if time_ns is None:
        raise ConfigError(f"this {kind} has no time.")
    return Event(kind, time_ns, end_ns, detected_ns=time_ns, hand=row.get("hand", ""))


def time_of(row: dict[str, str], stem: str) -> int | None:
    """Return the nanoseconds in a row's ``STEM_ns``, ``STEM_ms`` or ``STEM_s``, or None if empty.

    Raises:
        ConfigError: The cell is no number, is out of range, or has been rounded.
    """
    for unit, unit_ns in TIME_UNITS.items():
        column = f"{stem}_{unit}"
        text = row.get(column, "")
        if text.lower() not in _EMPTY_CELLS:
            return _parse_time_ns(text, unit_ns, column)
    return None


def _parse_time_ns(text: str, unit_ns: int, column: str) -> int:
    try:
        number = Decimal(text.replace(",", "."))
    except InvalidOperation:
        raise ConfigError(f"{column} '{text}' is not a number.") from None
    is_moderate = number.is_finite() and number.adjusted() <= _MAX_EXPONENT
    if not is_moderate or abs(number * unit_ns) >= _MAX_TIME_NS:
        raise ConfigError(f"{column} '{text}' is out of range.")
    time_ns = number * unit_ns
    if time_ns > _UNIX_TIME_NS:
        # A spreadsheet saves such a time as 1.76E+18, whose last digit is worth months.
        last_digit_ns = 10 ** int(number.as_tuple().exponent) * unit_ns
        if last_digit_ns > SECOND:
            raise ConfigError(f"{column} '{text}' has lost its digits, as in a spreadsheet.")
    return round(time_ns)
