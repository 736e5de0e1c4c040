"""A text file as numbered rows of cells, whatever its encoding and separator."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from contact_rig.errors import ConfigError
from contact_rig_data.importing.cells import is_absent, is_value

Line = tuple[int, str]
_SEPARATORS = "\t;|, "
# A spreadsheet's error, such as #DIV/0! or #####, starts no comment.
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?]|#+[,;\t|])")
_OPEN_QUOTE = re.compile(r'(^|[,;\t|])"([^"]|"")*$')
_LONGEST_CELL_LINES = 20
_ONE_OR_TWO = re.compile(r"\s*[-+]?\d+,\d+\s*")
_RUN_TOGETHER = re.compile(r"[-+\deE.]*\d[,;|\s][-+\deE.,;|\s]*")


class Row(NamedTuple):
    """``line`` counts from 1, as an editor does."""

    line: int
    cells: list[str]
    comment: bool


def read_lines(path: Path) -> Iterator[Line]:
    """Every line of the file, with its number."""
    try:
        with path.open(encoding=_encoding(path), errors="replace") as file:
            for number, line in enumerate(file, 1):
                yield number, line.rstrip("\n\x1a").lstrip("\ufeff")
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    for encoding, high_bytes in (("utf-16-le", head[1::2]), ("utf-16-be", head[::2])):
        if high_bytes.count(0) > 0.9 * len(high_bytes):
            return encoding
    if b"\0" in head.partition(b"\n")[0] or head.startswith(b"PK\3\4"):
        raise ConfigError(f"{path} is not a text file. Save it as CSV, or give a video's kind.")
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def split(lines: Iterable[Line], separator: str) -> Iterator[Row]:
    """The lines as rows. A space as separator stands for any run of white space."""
    for number, line in _joined(iter(lines)):
        comment = bool(_COMMENT.match(line))
        text = line.lstrip().removeprefix("#") if comment else line
        yield Row(number, [cell.strip() for cell in _cells(text, separator)], comment)


def _joined(lines: Iterator[Line]) -> Iterator[Line]:
    """Lines, with those that a quoted cell runs over made one."""
    for number, line in lines:
        if line.count('"') % 2 == 0 or not _OPEN_QUOTE.search(line):
            yield number, line
            continue
        held = [(number, line)]
        for later in islice(lines, _LONGEST_CELL_LINES):
            held.append(later)
            if later[1].count('"') % 2:
                held = [(number, " ".join(text for _, text in held))]
                break
        yield from held


def _cells(text: str, separator: str) -> list[str]:
    if '"' not in text or len(text) > csv.field_size_limit() or "\0" in text:
        return text.split(None if separator == " " else separator)
    text = " ".join(text.split()) if separator == " " else text
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def usual_width(rows: Iterable[Row]) -> int:
    """The number of cells that most rows have; of two equally common, the larger."""
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def body(rows: Iterable[Row]) -> list[Row]:
    """Rows that are surely data: the later half of those that hold a value."""
    valued = [row for row in rows if not row.comment and any(map(is_value, row.cells))]
    return valued[len(valued) // 2 :]


def find_separator(lines: Sequence[Line], path: Path) -> str:
    """The first separator that cuts the later lines into whole values.

    The comma comes late, since a file with any other separator may use it as its decimal mark.
    """
    filled = [line for line in lines if re.search(r"\d", line[1])]
    later = filled[len(filled) // 2 :]
    if all(_ONE_OR_TWO.fullmatch(text) for _, text in later) and _is_one_column(lines, path):
        return "\t"
    for separator in _SEPARATORS:
        fitting = sum(_fits(row.cells) for row in split(later, separator))
        if 2 * fitting > len(later):
            return separator
    return "\t"  # A single column.


def _is_one_column(lines: Sequence[Line], path: Path) -> bool:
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
