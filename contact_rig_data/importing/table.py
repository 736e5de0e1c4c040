"""Find the table in a CSV log: its separator, its header, its row of units and its rows of data.

A log may have titles and comments above its table, and may have no header at all. So the layout is
found from the bottom up, in a sample of the file's first lines:

1. The later half of the sample is surely data. It shows the separator, the number of columns, and
   which of the columns hold values.
2. The first row with values in most of those columns is where the data starts.
3. The last row above that with words in those columns is the header, or else the row of units
   beneath the header.

Where the layout stays unclear, an error names the line and the option that settles it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from contact_rig.errors import ConfigError
from contact_rig.files.csv_table import (
    CsvRow,
    NumberedLine,
    find_separator,
    numbered_lines,
    split_rows,
)
from contact_rig.files.text import read_text_file
from contact_rig_data.importing.cells import (
    Heading,
    is_absent,
    is_meant_as_value,
    is_units_row,
    is_value,
    parse_heading,
)
from contact_rig_data.importing.source import Source

T = TypeVar("T")

# The layout is found from this many lines, which is far more than titles take. Chosen by judgement.
_SAMPLE_LINES = 1000
# An error quotes at most this many characters of a row or a cell. Chosen by judgement.
_MAX_QUOTED_CHARACTERS = 60
# Fewer cells than this count up too easily by chance to be taken for numbered columns.
_MIN_NUMBERED_COLUMNS = 3

# The start of a comment. A spreadsheet's error, such as #DIV/0! or #####, is data.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+[,;\t|])")
# A line such as 0,5 is either one number with a decimal comma, or two numbers.
_ONE_OR_TWO_NUMBERS = re.compile(r"\s*[-+]?\d+,\d+\s*")
# Several numbers in one cell, which is what a wrong separator leaves.
_UNSPLIT_NUMBERS = re.compile(r"[-+\deE.]*\d[,;|\s][-+\deE.,;|\s]*")


class _TableHead(NamedTuple):
    """The cells of the header and of the row of units, if any, and the first line below them."""

    names: list[str]
    units: list[str]
    first_data_line: int


class LogTable:
    """The table in a CSV log. Its text is held in memory, and split into rows on each pass.

    Attributes:
        path: The file.
        separator: The character between its cells.
        columns: Every column.
        numeric_columns: The columns that hold values, and the named ones that are empty so far.
        blank_lines: The numbers of the empty lines among the data, once ``rows`` has run.
    """

    def __init__(self, source: Source) -> None:
        """Read a source's file and find its layout, as far as the options do not give it.

        Raises:
            ConfigError: The file cannot be read, has no rows of numbers, or is unclear.
        """
        self.path = source.file
        self.blank_lines: list[int] = []
        self._text = read_text_file(self.path, cure="Save it as CSV, or give a video's kind.").text

        lines = list(islice(numbered_lines(self._text), _SAMPLE_LINES))
        self.separator = source.separator or _find_log_separator(lines, self.path)
        sample = [row for row in self._split(lines) if any(row.cells)]
        sure_data = _later_rows_with_values(sample)
        if not sure_data:
            raise ConfigError(f"{self.path} has no rows of numbers. If it does, add separator=.")

        self._width = _usual_width(sure_data)
        filled_cells = [_filled_cells(sure_data, index) for index in range(self._width)]
        self._value_indices = [
            index for index, cells in enumerate(filled_cells) if _are_mostly_values(cells)
        ]
        self._head = self._find_head(sample, source.header)

        self.columns: list[Heading] = []
        self.numeric_columns: list[Heading] = []
        names = self._fit_to_width(self._head.names)
        units = self._fit_to_width(self._head.units)
        for index in range(self._width):
            column = parse_heading(index + 1, names[index], units[index])
            self.columns.append(column)
            if index in self._value_indices or (column.text and not filled_cells[index]):
                self.numeric_columns.append(column)

    def rows(self) -> Iterator[CsvRow]:
        """Yield the rows of data, each with a cell for every column.

        Blank rows, comments and repeats of the header are skipped.

        Raises:
            ConfigError: A row lacks a numeric cell, or has values beyond the last column.
        """
        self.blank_lines = []
        # These count only if more data follows. Blank lines at the end of a file mean nothing.
        pending_blank_lines: list[int] = []
        header_cells = self._head.names
        lines = islice(numbered_lines(self._text), self._head.first_data_line - 1, None)
        for row in self._split(lines):
            if not any(row.cells):
                pending_blank_lines.append(row.line)
            elif not row.comment and row.cells != header_cells:
                self.blank_lines += pending_blank_lines
                pending_blank_lines = []
                yield row if len(row.cells) == self._width else self._mend_width(row)

    def parse_cell(self, row: CsvRow, column: Heading, parse: Callable[[str], T]) -> T:
        """Return what ``parse`` makes of one cell.

        Raises:
            ConfigError: ``parse`` raised a ``ValueError``, whose message ends this one.
        """
        cell = row.cells[column.number - 1]
        try:
            return parse(cell)
        except ValueError as error:
            quoted = cell[:_MAX_QUOTED_CHARACTERS]
            raise ConfigError(
                f"{self.path}:{row.line}: '{quoted}' in column {column} {error}"
            ) from error

    def _split(self, lines: Iterable[NumberedLine]) -> Iterator[CsvRow]:
        return split_rows(lines, self.separator, _COMMENT)

    def _quote(self, row: CsvRow) -> str:
        """Return the start of a row's text, for an error."""
        return self.separator.join(row.cells)[:_MAX_QUOTED_CHARACTERS]

    def _fit_to_width(self, cells: list[str]) -> list[str]:
        """Cut ``cells`` to the table's width, or pad them with empty ones."""
        return (cells + [""] * self._width)[: self._width]

    def _mend_width(self, row: CsvRow) -> CsvRow:
        """Accept a row that lacks only text cells, or whose extra cells are empty."""
        last_numeric = max((column.number for column in self.numeric_columns), default=0)
        if len(row.cells) < last_numeric or any(row.cells[self._width :]):
            raise ConfigError(
                f"{self.path}:{row.line}: '{self._quote(row)}' has {len(row.cells)} cells, and the "
                f"other rows have {self._width}. Complete or remove the line."
            )
        return row._replace(cells=self._fit_to_width(row.cells))

    def _find_head(self, sample: list[CsvRow], header_line: int | None) -> _TableHead:
        """Find what stands above the data. ``header_line`` is 0 for none, or None if unknown."""
        if header_line is None:
            header_line = self._find_header_line(sample)
        if header_line == 0:
            data = (row for row in sample if self._is_data(row) or self._is_sparse_data(row))
            return _TableHead([], [], next(data, sample[0]).line)

        from_header = [row for row in sample if row.line >= header_line]
        if len(from_header) < 2 or from_header[0].line != header_line:
            raise ConfigError(f"{self.path}:{header_line}: this is no header above rows of data.")
        header, *below = from_header
        self._check_header_width(header)
        if len(below) > 1 and not self._is_data(below[0]) and is_units_row(below[0].cells):
            return _TableHead(header.cells, below[0].cells, below[1].line)
        return _TableHead(header.cells, [], below[0].line)

    def _find_header_line(self, sample: list[CsvRow]) -> int:
        """Return the line of the header, or 0 if there is none."""
        headers: list[CsvRow] = []
        first_data_row = None
        for row in sample:
            if self._is_data(row):
                first_data_row = row
                break
            if self._is_header(row):
                headers.append(row)

        if len(headers) > 1 and is_units_row(headers[-1].cells):
            headers.pop()
        if headers:
            return headers[-1].line
        if first_data_row and _are_column_numbers([cell for cell in first_data_row.cells if cell]):
            line = first_data_row.line
            raise ConfigError(
                f"{self.path}:{line}: '{self._quote(first_data_row)}' may be column names or a "
                f"sample. Add header={line} or header=none."
            )
        return 0

    def _check_header_width(self, header: CsvRow) -> None:
        is_too_long = any(header.cells[self._width :])
        is_too_short = len(header.cells) <= max(self._value_indices, default=0)
        if is_too_long or is_too_short:
            raise ConfigError(
                f"{self.path}:{header.line}: the header has {len(header.cells)} cells, and the "
                f"rows have {self._width}. Correct it, or add separator= or header=none."
            )

    def _value_cells(self, row: CsvRow) -> list[str]:
        """Return the cells that a row has in the columns that hold values."""
        return [row.cells[index] for index in self._value_indices if index < len(row.cells)]

    def _is_header(self, row: CsvRow) -> bool:
        """Return whether a row names the value columns, in words or as in ``time,0,1,2``."""
        # numpy writes the header as a comment. A comment of another width is only a comment.
        if row.comment and len(row.cells) != self._width:
            return False
        cells = self._value_cells(row)
        words = [cell for cell in cells if not is_meant_as_value(cell) and not is_absent(cell)]
        filled = [cell for cell in cells if cell]
        # One column may have no name, as the index that pandas writes has none.
        if not words or len(filled) < len(self._value_indices) - 1:
            return False
        numbers = [cell for cell in cells if is_meant_as_value(cell)]
        return 2 * len(words) > len(cells) or _are_column_numbers(numbers)

    def _is_data(self, row: CsvRow) -> bool:
        """Return whether a row has values in most of the value columns."""
        values = [cell for cell in self._value_cells(row) if is_meant_as_value(cell)]
        has_most_values = 2 * len(values) > len(self._value_indices)
        return has_most_values and not row.comment and not self._is_header(row)

    def _is_sparse_data(self, row: CsvRow) -> bool:
        """Return whether a row has all the value columns, and no word in any of them."""
        cells = self._value_cells(row)
        if row.comment or len(cells) != len(self._value_indices):
            return False
        return all(is_meant_as_value(cell) or is_absent(cell) for cell in cells)


def _find_log_separator(lines: Sequence[NumberedLine], path: Path) -> str:
    """Return the separator that splits most of the later lines into whole values."""
    with_digits = [(number, text) for number, text in lines if re.search(r"\d", text)]
    later = with_digits[len(with_digits) // 2 :]

    def most_are_split_well(rows: list[CsvRow]) -> bool:
        well_split = [row for row in rows if _is_split_well(row.cells)]
        return 2 * len(well_split) > len(later)

    # A file of one column has no separator. A tab leaves its lines whole.
    is_ambiguous = all(_ONE_OR_TWO_NUMBERS.fullmatch(text) for _, text in later)
    if is_ambiguous and _header_shows_one_column(lines, path):
        return "\t"
    return find_separator(later, most_are_split_well, _COMMENT) or "\t"


def _header_shows_one_column(lines: Sequence[NumberedLine], path: Path) -> bool:
    """Return whether lines such as ``0,5`` are one number each. Only a header can tell."""
    header = ""
    for number, text in lines:
        if _ONE_OR_TWO_NUMBERS.fullmatch(text):
            if not header:
                raise ConfigError(
                    f"{path}:{number}: '{text}' may be one number or two. Add "
                    "separator=comma for two, or separator=tab for one."
                )
            return "," not in header
        if text.strip():
            header = text
    return True


def _is_split_well(cells: list[str]) -> bool:
    """Return whether a row has several cells, a value among them, and no numbers left unsplit."""
    words = [cell for cell in cells if not is_value(cell) and not is_absent(cell)]
    if any(_UNSPLIT_NUMBERS.fullmatch(word) for word in words):
        return False
    return len(cells) > 1 and any(map(is_value, cells))


def _later_rows_with_values(rows: list[CsvRow]) -> list[CsvRow]:
    """Return the later half of the rows that hold a value. Titles may hold values too."""
    with_values = [row for row in rows if not row.comment and any(map(is_value, row.cells))]
    return with_values[len(with_values) // 2 :]


def _usual_width(rows: list[CsvRow]) -> int:
    """Return the number of cells that most rows have. Of two equally common, the larger."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _filled_cells(rows: list[CsvRow], index: int) -> list[str]:
    """Return the cells of one column, without those that have no value."""
    cells = [row.cells[index] for row in rows if index < len(row.cells)]
    return [cell for cell in cells if not is_absent(cell)]


def _are_mostly_values(cells: list[str]) -> bool:
    values = [cell for cell in cells if is_meant_as_value(cell)]
    return bool(cells) and 2 * len(values) >= len(cells)


def _are_column_numbers(cells: list[str]) -> bool:
    """Return whether cells count 0, 1, 2... or 1, 2, 3..., as in a header of numbered taxels."""
    if len(cells) < _MIN_NUMBERED_COLUMNS:
        return False
    numbers = [str(number) for number in range(len(cells) + 1)]
    return cells in (numbers[:-1], numbers[1:])
