"""A column of times as exact nanoseconds.

``datetime.fromisoformat`` keeps only microseconds, so fractions of a second are read here.
"""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from decimal import Decimal
from itertools import pairwise
from statistics import median

from contact_rig.units import SECOND
from contact_rig_data.importing.cells import plain
from contact_rig_data.importing.headings import Heading
from contact_rig_data.importing.source import TIME_UNITS, Source
from contact_rig_data.importing.units import SCALES

# 2000-01-01 00:00 UTC. Earlier times are relative, and count from here: a zero stamp means none.
ORIGIN_NS = 946_684_800 * SECOND
LAST_NS = 2**31 * SECOND
_USUAL_RATES_HZ = (1, 20_000)
_CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?"
_DOTTED = re.compile(r"^(\d\d)\.(\d\d)\.(\d{4})")  # With dots, the day always comes first.
_ISO = re.compile(
    rf"(\d{{4}})[-/](\d\d)[-/](\d\d)[T ]{_CLOCK} ?(Z|UTC|([-+])(\d\d)(?::?(\d\d))?)?", re.I
)


def time_reader(
    source: Source, column: Heading, sample: Sequence[str], decimal: str, notes: list[str]
) -> Callable[[str], int]:
    """What reads the column whose first cells are ``sample``. Both raise ``ValueError``."""
    numbers = [float(text) for cell in sample if (text := plain(cell, decimal))]
    if 2 * len(numbers) < len(sample):
        if _DOTTED.match(sample[0]) or ((match := _ISO.fullmatch(sample[0])) and not match[8]):
            notes.append(f"'{sample[0]}' has no time zone, and is read as UTC.")
        return _time_of_day if re.fullmatch(_CLOCK, sample[0]) else _date
    unit = source.unit or column.unit
    if unit not in SCALES["time"]:
        unit = _find_unit(numbers, source.rate, notes)
    scale = round(SCALES["time"][unit] * SECOND)
    return lambda cell: _count(cell, decimal, scale)


def _find_unit(numbers: list[float], rate: float | None, notes: list[str]) -> str:
    steps = [after - before for before, after in pairwise(numbers) if after > before]
    rates = {u: SECOND / (median(steps) * ns) for u, ns in TIME_UNITS.items()} if steps else {}
    low, high = (rate / 10, rate * 10) if rate else _USUAL_RATES_HZ
    fitting = [unit for unit, hz in rates.items() if 0.99 * low <= hz <= 1.01 * high]
    dated = [u for u, ns in TIME_UNITS.items() if ORIGIN_NS <= median(numbers) * ns < LAST_NS]
    if dated and (not fitting or dated[0] in fitting):
        return dated[0]
    if len(fitting) != 1:
        each = "".join(f"; in {unit} the rate is {hz:.4g} Hz" for unit, hz in rates.items())
        raise ValueError(f"has no unit{each}. Add unit=s, unit=ms, unit=us or unit=ns.")
    if not rate:
        notes.append(
            f"the times have no unit, and are read as {fitting[0]}, which gives "
            f"{rates[fitting[0]]:.4g} Hz. Otherwise add unit=."
        )
    return fitting[0]


def _count(cell: str, decimal: str, scale: int) -> int:
    text = plain(cell, decimal)
    if text is None:
        raise ValueError("is not a time. Correct it, or remove the line.")
    time_ns = round(Decimal(text) * scale)
    if not -ORIGIN_NS < time_ns < LAST_NS:
        raise ValueError("is beyond what a ROS stamp holds. Give the right unit with unit=.")
    return time_ns


def _fraction(digits: str | None) -> int:
    return int((digits or "").ljust(9, "0")[:9])


def _time_of_day(cell: str) -> int:
    match = re.fullmatch(_CLOCK, cell)
    if not match or not match[3]:
        raise ValueError("is not a time like 14:05:09.250. Correct it, or remove the line.")
    return (int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3])) * SECOND + _fraction(
        match[4]
    )


def _date(cell: str) -> int:
    match = _ISO.fullmatch(_DOTTED.sub(r"\3-\2-\1", cell))
    if not match:
        raise ValueError(
            "is neither a number nor a date like 2024-03-01T14:05:09.250Z. Save it in that form, "
            "or add time=none and rate=."
        )
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=timezone.utc)
    except ValueError as error:
        raise ValueError(f"is not a date: {error}. Correct it.") from error
    zone_s = (int(match[10] or 0) * 3600 + int(match[11] or 0) * 60) * int(f"{match[9] or ''}1")
    time_ns = (int(moment.timestamp()) - zone_s) * SECOND + _fraction(match[7])
    if not 0 <= time_ns < LAST_NS:
        raise ValueError("is outside 1970 to 2038, which is all that a ROS stamp holds.")
    return time_ns
