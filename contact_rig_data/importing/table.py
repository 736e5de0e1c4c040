"""Find the table in a CSV file: below its titles, with its header and units if it has them."""

from collections.abc import Iterator
from itertools import islice, zip_longest

from contact_rig.errors import ConfigError
from contact_rig.files.csv_table import CsvRow, numbered_lines
from contact_rig.files.text import read_text_file
from contact_rig_data.importing.cells import is_absent, is_meant_as_value
from contact_rig_data.importing.headings import heading, is_units_row
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.text import body, find_log_separator, split, usual_width

_SAMPLE_LINES = 1000


class Table:
    """The layout is found from the first lines; the rows are then read one at a time.

    Attributes:
        headings: Every column.
        numeric: The columns that are not text or padding.
        blank_lines: The empty rows between rows of data, once ``rows`` has run.
    """

    def __init__(self, source: Source) -> None:
        self.path = source.file
        cure = "Save it as CSV, or give a video's kind."
        self._text = read_text_file(self.path, cure=cure).text
        lines = list(islice(numbered_lines(self._text), _SAMPLE_LINES))
        self.separator = source.separator or find_log_separator(lines, self.path)
        sample = [row for row in split(lines, self.separator) if any(row.cells)]
        data = body(sample)
        if not data:
            raise ConfigError(f"{self.path} has no rows of numbers. If it does, add separator=.")
        self._width = usual_width(data)
        self._valued = [i for i in range(self._width) if _mostly_values(data, i)]
        self._names, units, self._first_line = self._find_top(sample, source.header)
        cells = islice(zip_longest(self._names, units, range(self._width)), self._width)
        self.headings = [heading(i, n or "", u or "") for i, (n, u, _) in enumerate(cells, 1)]
        self.numeric = [h for h in self.headings if self._is_numeric(data, h.number - 1, h.text)]
        self.blank_lines: list[int] = []

    def rows(self) -> Iterator[CsvRow]:
        """The rows of data, each with a cell for every heading."""
        self.blank_lines, blanks = [], list[int]()
        lines = islice(numbered_lines(self._text), self._first_line - 1, None)
        for row in split(lines, self.separator):
            if not any(row.cells):
                blanks.append(row.line)
            elif not row.comment and row.cells != self._names:
                self.blank_lines += blanks
                blanks = []
                yield row if len(row.cells) == self._width else self._padded(row)

    def _padded(self, row: CsvRow) -> CsvRow:
        needed = max((column.number for column in self.numeric), default=0)
        if len(row.cells) < needed or any(row.cells[self._width :]):
            text = self.separator.join(row.cells)[:60]
            raise ConfigError(
                f"{self.path}:{row.line}: '{text}' has {len(row.cells)} cells, and the other rows "
                f"have {self._width}. Complete or remove the line."
            )
        return row._replace(cells=(row.cells + [""] * self._width)[: self._width])

    def _is_numeric(self, data: list[CsvRow], index: int, name: str) -> bool:
        empty = all(is_absent(cell) for cell in _column(data, index))
        return index in self._valued or (empty and bool(name))

    def _find_top(self, sample: list[CsvRow], line: int | None) -> tuple[list[str], list[str], int]:
        """The names, the units, and the line at which the data starts."""
        first = next((i for i, row in enumerate(sample) if self._is_data(row)), len(sample))
        if line is None:
            line = self._find_header(sample[:first], sample[first:])
        if not line:
            rows = (row for row in sample if self._is_data(row) or self._is_sparse(row))
            return [], [], next(rows, sample[0]).line
        header, *below = [row for row in sample if row.line >= line] or [sample[0]]
        if header.line != line or not below:
            raise ConfigError(f"{self.path}:{line}: this is no header above rows of data.")
        self._check_width(header)
        if len(below) > 1 and not self._is_data(below[0]) and is_units_row(below[0].cells):
            return header.cells, below[0].cells, below[1].line
        return header.cells, [], below[0].line

    def _find_header(self, above: list[CsvRow], data: list[CsvRow]) -> int:
        named = [row for row in above if self._is_header(row)]
        if len(named) > 1 and is_units_row(named[-1].cells):
            named.pop()
        if not named and data and _counts_up([cell for cell in data[0].cells if cell]):
            raise ConfigError(
                f"{self.path}:{data[0].line}: '{self.separator.join(data[0].cells)[:60]}' may be "
                f"column names or a sample. Add header={data[0].line} or header=none."
            )
        return named[-1].line if named else 0

    def _check_width(self, header: CsvRow) -> None:
        if any(header.cells[self._width :]) or len(header.cells) <= max(self._valued, default=0):
            raise ConfigError(
                f"{self.path}:{header.line}: the header has {len(header.cells)} cells, and the "
                f"rows have {self._width}. Correct it, or add separator= or header=none."
            )

    def _cells(self, row: CsvRow) -> list[str]:
        return [row.cells[i] for i in self._valued if i < len(row.cells)]

    def _is_header(self, row: CsvRow) -> bool:
        cells = self._cells(row)
        words = [cell for cell in cells if not is_meant_as_value(cell) and not is_absent(cell)]
        if row.comment and len(row.cells) != self._width:
            return False
        numbered = _counts_up([cell for cell in cells if is_meant_as_value(cell)])
        full = sum(map(bool, cells)) >= len(self._valued) - 1
        return bool(words) and full and (2 * len(words) > len(cells) or numbered)

    def _is_data(self, row: CsvRow) -> bool:
        values = sum(map(is_meant_as_value, self._cells(row)))
        return not row.comment and 2 * values > len(self._valued) and not self._is_header(row)

    def _is_sparse(self, row: CsvRow) -> bool:
        cells = self._cells(row)
        whole = len(cells) == len(self._valued) and not row.comment
        return whole and all(is_meant_as_value(cell) or is_absent(cell) for cell in cells)


def _column(rows: list[CsvRow], index: int) -> list[str]:
    return [row.cells[index] for row in rows if index < len(row.cells)]


def _mostly_values(rows: list[CsvRow], index: int) -> bool:
    filled = [cell for cell in _column(rows, index) if not is_absent(cell)]
    return bool(filled) and 2 * sum(map(is_meant_as_value, filled)) >= len(filled)


def _counts_up(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2... or 1, 2, 3..., as in a header of numbered taxels."""
    return len(cells) > 2 and any(
        cells == [str(i) for i in range(first, first + len(cells))] for first in (0, 1)
    )
