"""What the text of one CSV cell means: a number, no value, or a column's heading.

A number is written in one of two notations, which are named after their decimal mark: ``point``
as in ``1,234.5``, and ``comma`` as in ``1.234,5``. An argument ``decimal`` is one of those names.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from contact_rig.errors import ConfigError
from contact_rig_data.importing.units import KNOWN_UNITS, standard_spelling

# What a cell with no value, or with an infinite one, may hold. In lower case.
_ABSENT = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}
_INFINITE = {"inf", "+inf", "-inf", "infinity", "-infinity"}

# Thousands separators that both notations may use: apostrophes and spaces.
_GROUPING = "' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_MINUS = "\N{MINUS SIGN}"


def _number_pattern(decimal_mark: str, thousands_mark: str) -> re.Pattern[str]:
    """Return the pattern of a number in one notation. Thousands come in groups of three."""
    whole_part = rf"\d+|[1-9]\d{{0,2}}([{thousands_mark}{_GROUPING}]\d{{3}})+"
    mantissa = rf"({whole_part})([{decimal_mark}]\d*)?|[{decimal_mark}]\d+"
    return re.compile(rf"[-+{_MINUS}]?({mantissa})([eE][-+]?\d{{1,3}})?")


# For each notation, the pattern of its numbers, and the table that rewrites one for ``float``:
# it mends the minus and the decimal mark, and deletes the thousands separators.
_NUMBER = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_TO_PYTHON = {
    "point": str.maketrans(_MINUS, "-", "," + _GROUPING),
    "comma": str.maketrans(_MINUS + ",", "-.", "." + _GROUPING),
}

_DATE_OR_TIME = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([T ].*)?|\d{1,2}:\d\d:\d\d([.,]\d+)?")
# Numbers as a spreadsheet may display them: (1.5), 1.5-, 12% and 1.5 N.
_FORMATTED_NUMBER = re.compile(r"\([\d.,]+\)|[\d.,]+[-%]|[-+]?(\d+[.,]\d+ ?|\d+ )[^\W\d]{1,3}")

# A name, and then a unit in brackets. The unit has no digit but the 2 of /s2, so q[0] has none.
_NAME_AND_BRACKETED_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]\d]+(?:(?<=/s)2|(?<=/s\^)2)?)[)\]]")
# The units that may end a name. The others more likely belong to the name, as in joint_m.
_SUFFIX_UNITS = KNOWN_UNITS - {"m", "h", "min", "counts"}
# These are units only after an axis: x_ft is in feet, but wrist_ft is a force-torque sensor.
_SUFFIX_UNITS_OF_AXES = {"g", "mg", "in", "ft", "rev", "lb", "cn", "dan"}
# A unit at the end of a name has at most this many words, as mm_per_s has.
_MAX_UNIT_WORDS = 3
# A message lists at most this many columns, so that it stays readable. Chosen by judgement.
_MAX_LISTED_COLUMNS = 12


def is_absent(cell: str) -> bool:
    """Return whether a cell is empty, or says that it has no value."""
    return cell.lower() in _ABSENT


def is_value(cell: str) -> bool:
    """Return whether a cell is a number in either notation, a date or a time of day."""
    patterns = (*_NUMBER.values(), _DATE_OR_TIME)
    return cell.lower() in _INFINITE or any(pattern.fullmatch(cell) for pattern in patterns)


def is_meant_as_value(cell: str) -> bool:
    """Return whether a cell is a value, or a number in a format such as ``(1.5)`` or ``12%``.

    Those formats cannot be read. But their column must not be left out as text, in silence, so it
    counts as numeric and reading it raises an error.
    """
    return is_value(cell) or bool(_FORMATTED_NUMBER.fullmatch(cell))


def python_notation(cell: str, decimal: str) -> str | None:
    """Rewrite a number for ``float`` or ``Decimal``. Return None if the cell is not a number."""
    if _NUMBER[decimal].fullmatch(cell):
        return cell.translate(_TO_PYTHON[decimal])
    return None


def parse_number(cell: str, decimal: str) -> float:
    """Return a cell's number, or NaN if it has no value.

    Raises:
        ValueError: The cell holds something else. The message continues a sentence that begins
            with the cell and its column.
    """
    text = python_notation(cell, decimal)
    if text is not None:
        return float(text)
    if is_absent(cell):
        return math.nan
    if cell.lower() in _INFINITE:
        return float(cell)
    raise ValueError(
        f"is not a number with a decimal {decimal}. Correct it, empty the cell, or choose other "
        "columns with columns=."
    )


def find_decimal_mark(cells: Iterable[tuple[int, str]], separator: str, file_name: str) -> str:
    """Return ``point`` or ``comma``, from the first cell that is a number in only one notation.

    A cell such as ``1.234`` fits both. If no cell tells, the point is assumed, unless the file has
    a sign of decimal commas: a comma in such a cell, or semicolons between its cells.

    Args:
        cells: The line number and the text of each cell that is to be read.
        separator: The character between the file's cells.
        file_name: The file, for the error.

    Raises:
        ConfigError: No cell tells, and the file may have decimal commas.
    """
    first_doubtful: tuple[int, str] | None = None
    for line, cell in cells:
        if "." not in cell and "," not in cell:
            continue
        notations = [decimal for decimal in _NUMBER if python_notation(cell, decimal)]
        if len(notations) == 1:
            return notations[0]
        if notations and first_doubtful is None and (separator == ";" or "," in cell):
            first_doubtful = (line, cell)

    if first_doubtful is None:
        return "point"
    line, cell = first_doubtful
    raise ConfigError(
        f"{file_name}:{line}: '{cell}' may have a decimal mark or a thousands separator, and no "
        "other cell tells which. Add decimal=point or decimal=comma."
    )


@dataclass(frozen=True)
class Heading:
    """The heading of a column, which also stands for that column. Texts may be empty.

    Attributes:
        number: The column's place, from 1.
        text: Its cell in the header, such as ``Fx (N)``.
        name: The text without the unit, such as ``Fx``.
        unit: Its unit in the standard spelling, such as ``n``. It may be an unknown one.
    """

    number: int
    text: str = ""
    name: str = ""
    unit: str = ""

    @property
    def plain_name(self) -> str:
        """The name in lower case and without punctuation, such as ``forcex`` for ``Force.X``."""
        return re.sub(r"[\W_]", "", self.name.lower())

    def __str__(self) -> str:
        """Name the column for a message."""
        return f"'{self.text}'" if self.text else str(self.number)


ColumnGroups = dict[str, list[Heading]]
"""A channel's value columns, under the option that can name them.

That is ``columns``, and for joints also ``velocity`` and ``effort``.
"""


def parse_heading(number: int, text: str, unit_below: str) -> Heading:
    """Split a header's cell, such as ``Fx (N)`` or ``time_ms``, into a name and a unit.

    Args:
        number: The column's place, from 1.
        text: The cell.
        unit_below: The column's cell in a row of units, or empty. It counts if ``text`` has none.
    """
    # NFKC turns full-width brackets and raised digits into plain ones.
    bracketed = _NAME_AND_BRACKETED_UNIT.fullmatch(unicodedata.normalize("NFKC", text))
    if bracketed:
        return Heading(number, text, bracketed[1] or text, standard_spelling(bracketed[2]))
    for name, unit in _splits_into_name_and_suffix(text):
        is_axis = name.lower().endswith(("x", "y", "z"))
        if unit in _SUFFIX_UNITS and (is_axis or unit not in _SUFFIX_UNITS_OF_AXES):
            return Heading(number, text, name, unit)
    return Heading(number, text, text, standard_spelling(unit_below))


def _splits_into_name_and_suffix(text: str) -> Iterator[tuple[str, str]]:
    """Yield each way to cut ``text`` into a name and a possible unit, the longest unit first.

    An underscore in the unit may mean times, as in ``Tx_lbf_in``, or per, as in ``vx_mm_s``.
    """
    word_gaps = list(re.finditer(r"(?<=[^_ /])[_ /]+", text))
    for gap in word_gaps[-_MAX_UNIT_WORDS:]:
        name = text[: gap.start()]
        suffix = text[gap.end() :]
        yield name, standard_spelling(suffix)
        yield name, standard_spelling(re.sub("_(per_)?", "/", suffix))


def is_units_row(cells: list[str]) -> bool:
    """Return whether most of a row's filled cells are units."""
    filled = [cell for cell in cells if cell]
    units = [cell for cell in filled if _looks_like_unit(cell)]
    return 2 * len(units) > len(filled)


def _looks_like_unit(cell: str) -> bool:
    """Return whether a cell is a known unit, mere punctuation such as ``-``, or in brackets."""
    unit = standard_spelling(cell)
    return unit in KNOWN_UNITS or not unit or bool(re.fullmatch(r"[(\[].*[)\]]", cell))


def list_columns(columns: Sequence[Heading]) -> str:
    """List the first of some columns for a message."""
    names = [str(column) for column in columns[:_MAX_LISTED_COLUMNS]]
    if len(columns) > _MAX_LISTED_COLUMNS:
        names.append("...")
    return ", ".join(names) or "no columns"
