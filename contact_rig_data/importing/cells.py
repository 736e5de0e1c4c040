"""What the text of one cell means."""

import math
import re
from collections.abc import Iterable

from contact_rig.errors import ConfigError

_ABSENT = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
_INFINITE = {"inf", "+inf", "-inf", "infinity", "-infinity"}
_GROUPING = "' \u00a0\u202f\u2019"
_MOMENT = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([T ].*)?|\d{1,2}:\d\d:\d\d([.,]\d+)?")
# Numbers as spreadsheets dress them up: (1.5), 1.5-, 1.5 N, 12%.
_DRESSED = re.compile(r"\([\d.,]+\)|[\d.,]+[-%]|[-+]?(\d+[.,]\d+ ?|\d+ )[^\W\d]{1,3}")
_MARKS = {"point": ".", "comma": ","}


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}([{other}{_GROUPING}]\d{{3}})+"
    return re.compile(rf"[-+\u2212]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d{{1,3}})?")


_NUMBER = {"point": _pattern(".", ","), "comma": _pattern(",", ".")}
_TO_PLAIN = {
    "point": str.maketrans("\u2212", "-", "," + _GROUPING),
    "comma": str.maketrans("\u2212,", "-.", "." + _GROUPING),
}


def is_absent(cell: str) -> bool:
    """Whether the cell is empty, or says that it has no value."""
    return cell.lower() in _ABSENT


def is_value(cell: str) -> bool:
    """Whether the cell is a number in either notation, a date or a time of day."""
    patterns = (*_NUMBER.values(), _MOMENT)
    return cell.lower() in _INFINITE or any(pattern.fullmatch(cell) for pattern in patterns)


def is_meant_as_value(cell: str) -> bool:
    """Whether the cell is a value, or one in a form that is refused rather than left out."""
    return is_value(cell) or bool(_DRESSED.fullmatch(cell))


def plain(cell: str, decimal: str) -> str | None:
    """A number as Python writes it, or None if the cell is no number in this notation."""
    return cell.translate(_TO_PLAIN[decimal]) if _NUMBER[decimal].fullmatch(cell) else None


def number(cell: str, decimal: str) -> float:
    """The cell's value; NaN if it has none. Raises ``ValueError`` with the fix."""
    if (text := plain(cell, decimal)) is not None:
        return float(text)
    if is_absent(cell):
        return math.nan
    if cell.lower() in _INFINITE:
        return float(cell)
    raise ValueError(
        f"is not a number with a decimal {decimal}. Correct it, empty the cell, or choose other "
        "columns with columns=."
    )


def find_decimal(cells: Iterable[tuple[int, str]], separator: str, where: str) -> str:
    """The decimal mark, from the first of the numbered cells that can be read only one way."""
    doubtful: tuple[int, str] | None = None
    for line, cell in cells:
        if "." in cell or "," in cell:
            fitting = [decimal for decimal in _MARKS if plain(cell, decimal)]
            if len(fitting) == 1:
                return fitting[0]
            if fitting and (separator == ";" or "," in cell):
                doubtful = doubtful or (line, cell)
    if doubtful:
        line, cell = doubtful
        raise ConfigError(
            f"{where}:{line}: '{cell}' may have a decimal mark or a thousands separator, and no "
            "other cell tells which. Add decimal=point or decimal=comma."
        )
    return "point"
