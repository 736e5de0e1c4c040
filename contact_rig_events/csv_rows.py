"""Read a CSV table of events or labels, as people save it.

The header is the first line that has the columns ``kind`` and ``time_s``, ``time_ms`` or
``time_ns``; titles may stand above it. Column names are compared without case and punctuation, so
``Time (s)`` is ``time_s``. Whatever could be read in two ways is refused, with the cure.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from contact_rig.errors import ConfigError
from contact_rig.files.csv_table import (
    CsvRow,
    NumberedLine,
    UnclosedQuoteError,
    find_separator,
    numbered_lines,
    split_rows,
)
from contact_rig.files.text import read_text_file

T = TypeVar("T")

TIME_UNITS = {"ns": 1, "ms": 10**6, "s": 10**9}
"""The nanoseconds in each unit that a time column's name may end with."""

# The file is held in memory, and no table of labels comes near this size. Chosen by judgement.
MAX_BYTES = 256 << 20
# How far down the header is looked for, below titles and notes. Chosen by judgement.
_MAX_HEADER_LINE = 50
# The columns whose numbers are large enough for a spreadsheet to group their digits.
_FINE_TIME_COLUMNS = ("time_ms", "end_ms", "time_ns", "end_ns")
_END_COLUMN = re.compile(
    r"(?:t_|time_)?(?:end|stop|until)(?:_?time)?(?:_(?P<unit>[a-z\u00b5\u03bc]+))?"
)
_DURATION_COLUMN = re.compile(r"(?:duration|dur)(?:_\w+)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,])\d{3}")


def read_rows(path: Path | str, parse: Callable[[dict[str, str]], T]) -> dict[str, list[T]]:
    """Parse each row of a table. Blank rows, comments and repeats of the header are passed over.

    Args:
        path: The CSV file.
        parse: Is given a row's cells by column name. It may raise ``ConfigError``, to which the
            file and the line are then added.

    Returns:
        The parsed rows by the ``recording`` column, or all under ``""`` if there is none.

    Raises:
        ConfigError: The file cannot be read, or is not such a table.
    """
    lines = list(numbered_lines(read_text_file(Path(path), MAX_BYTES).text))
    header_line, separator, header = _find_header(lines, path)
    names = _with_end_column_renamed(header, f"{path}:{header_line}")
    parsed: dict[str, list[T]] = {} if "recording" in names else {"": []}
    fine_times: list[tuple[str, str]] = []
    try:
        for line, cells, _ in split_rows(lines[header_line:], separator, strict_quotes=True):
            row = dict(zip(names, cells, strict=False))
            if not any(row.values()) or cells[0].startswith("#") or _column_names(cells) == header:
                continue
            try:
                if any(cells[len(names) :]):
                    raise ConfigError(f"there are {len(cells)} values for {len(names)} columns.")
                parsed.setdefault(row.get("recording", ""), []).append(parse(row))
            except ConfigError as error:
                raise ConfigError(f"{path}:{line}: {error}") from error
            fine_times.extend((name, row[name]) for name in _FINE_TIME_COLUMNS if name in row)
    except UnclosedQuoteError as error:
        raise ConfigError(f"{path}:{error.line}: {error}") from error
    _check_decimal_marks(fine_times, path)
    return parsed


def _find_header(lines: Sequence[NumberedLine], path: Path | str) -> tuple[int, str, list[str]]:
    """Return the header's line number, the file's separator, and the column names."""
    for line in lines[:_MAX_HEADER_LINE]:
        separator = find_separator([line], _is_header)
        if separator is None:
            continue
        row = next(split_rows([line], separator))
        names = _column_names(row.cells)
        for name, count in Counter(names).items():
            if name and count > 1:
                raise ConfigError(f"{path}:{row.line}: the column '{name}' is repeated.")
        return row.line, separator, names
    beginning = lines[0][1].strip()[:80] if lines else ""
    raise ConfigError(
        f"{path} needs the columns 'kind' and one of time_ns, time_ms and time_s. "
        f"It begins with {beginning!r}."
    )


def _is_header(rows: list[CsvRow]) -> bool:
    names = _column_names(rows[0].cells)
    return "kind" in names and any(f"time_{unit}" in names for unit in TIME_UNITS)


def _column_names(cells: list[str]) -> list[str]:
    """Return the cells in lower case, with underscores for punctuation."""
    return [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]


def _with_end_column_renamed(names: list[str], place: str) -> list[str]:
    """Rename a column such as ``end`` or ``stop_s`` to ``end_UNIT``.

    An end that states no unit has that of the time. ``place`` is the header's file and line.
    """
    if any(f"end_{unit}" in names for unit in TIME_UNITS):
        return names
    cure = "Give the end in one column, called end_s, end_ms or end_ns."
    ends = [match for match in map(_END_COLUMN.fullmatch, names) if match]
    if not ends:
        for name in names:
            if _DURATION_COLUMN.fullmatch(name):
                raise ConfigError(f"{place}: the column '{name}' is not read. {cure}")
        return names
    end_name = ends[0].string
    stated_unit = ends[0]["unit"]
    time_units = [unit for unit in TIME_UNITS if f"time_{unit}" in names]
    units = [stated_unit] if stated_unit else time_units
    if len(ends) > 1 or len(units) > 1 or units[0] not in TIME_UNITS:
        raise ConfigError(f"{place}: the column '{end_name}' is not clear. {cure}")
    return [f"end_{units[0]}" if name == end_name else name for name in names]


def _check_decimal_marks(times: list[tuple[str, str]], path: Path | str) -> None:
    """Refuse a time such as 2,139 ms, unless another cell shows that its mark is the decimal one.

    ``times`` holds the column's name and the text of each cell.
    """
    decimal_marks: set[str] = set()
    for _, cell in times:
        if not _MAYBE_THOUSANDS.fullmatch(cell):
            decimal_marks.update(mark for mark in ".," if mark in cell)
    for name, cell in times:
        doubtful = _MAYBE_THOUSANDS.fullmatch(cell)
        if doubtful and doubtful["mark"] not in decimal_marks:
            raise ConfigError(
                f"{path}: {name} '{cell}' may have a decimal mark or a thousands separator. Save "
                f"the times without separators, or write the decimal as {cell}0."
            )
