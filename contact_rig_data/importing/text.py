"""How the text of a sensor log is cut into rows: its comments, and what shows its separator."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.files.csv_table import CsvRow, NumberedLine, find_separator, split_rows
from contact_rig_data.importing.cells import is_absent, is_value

# A spreadsheet's error, such as #DIV/0! or #####, starts no comment.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+[,;\t|])")
_ONE_OR_TWO = re.compile(r"\s*[-+]?\d+,\d+\s*")
_RUN_TOGETHER = re.compile(r"[-+\deE.]*\d[,;|\s][-+\deE.,;|\s]*")


def split(lines: Iterable[NumberedLine], separator: str) -> Iterator[CsvRow]:
    """Yield the lines of a log as rows, with its comments marked."""
    return split_rows(lines, separator, _COMMENT)


def usual_width(rows: Iterable[CsvRow]) -> int:
    """The number of cells that most rows have; of two equally common, the larger."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def body(rows: Iterable[CsvRow]) -> list[CsvRow]:
    """Rows that are surely data: the later half of those that hold a value."""
    valued = [row for row in rows if not row.comment and any(map(is_value, row.cells))]
    return valued[len(valued) // 2 :]


def find_log_separator(lines: Sequence[NumberedLine], path: Path) -> str:
    """Return the separator that cuts most of the later lines into whole values."""
    filled = [line for line in lines if re.search(r"\d", line[1])]
    later = filled[len(filled) // 2 :]
    if all(_ONE_OR_TWO.fullmatch(text) for _, text in later) and _is_one_column(lines, path):
        return "\t"

    def mostly_fit(rows: list[CsvRow]) -> bool:
        return 2 * sum(_fits(row.cells) for row in rows) > len(later)

    # If no separator fits there is a single column, which a tab leaves whole.
    return find_separator(later, mostly_fit, _COMMENT) or "\t"


def _is_one_column(lines: Sequence[NumberedLine], path: Path) -> bool:
    """Lines like 0,5 are one number or two; only a header tells."""
    numbers = [line for line in lines if _ONE_OR_TWO.fullmatch(line[1])]
    names = [text for _, text in lines[: numbers[0][0] - 1] if text.strip()] if numbers else [""]
    if not names:
        raise ConfigError(
            f"{path}:{numbers[0][0]}: '{numbers[0][1]}' may be one number or two. Add "
            "separator=comma for two, or separator=tab for one."
        )
    return "," not in names[-1]


def _fits(cells: list[str]) -> bool:
    words = [cell for cell in cells if not is_value(cell) and not is_absent(cell)]
    whole = not any(map(_RUN_TOGETHER.fullmatch, words))
    return len(cells) > 1 and whole and any(map(is_value, cells))
