"""Find the separator of a CSV file, and split its lines into rows of cells.

People's files have titles above the table, comments, and decimal commas, which mislead
``csv.Sniffer``. So each separator is tried in turn, and the caller says whether the resulting rows
look like the table that it expects.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

NumberedLine = tuple[int, str]
"""A line's number, from 1 as in an editor, and its text without the line end."""

# In the order in which they are tried. The comma comes late, because a file with any other
# separator may use it as its decimal mark. The space stands for any run of white space.
_SEPARATORS = "\t;|, "
# A quote in a log that is not closed within this many lines is taken for a stray character, so
# that it does not swallow the rest of the file. Chosen by judgement.
_MAX_QUOTED_LINES = 20
# A text is split into lines this many characters at a time, which is fast and takes little memory.
_BLOCK_CHARACTERS = 1 << 16
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t|])"((?:[^"]|"")*)$')
_OPEN_QUOTE_AFTER_SPACE = re.compile(r'(?:^|[,;\t|]) *"((?:[^"]|"")*)$')
_OPEN_QUOTE_BETWEEN_SPACES = re.compile(r'(?:^|\s)"((?:[^"]|"")*)$')


class CsvRow(NamedTuple):
    """One row of a table.

    Attributes:
        line: The number, from 1, of the line on which the row begins.
        cells: The cells, without quotes and without white space around them.
        comment: Whether the row is a comment. Its ``#`` is then removed.
    """

    line: int
    cells: list[str]
    comment: bool


class UnclosedQuoteError(ValueError):
    """A quote that opens on ``line`` is still open at the end of the file."""

    def __init__(self, line: int, quoted_text: str) -> None:
        super().__init__(f"the quote before {quoted_text[:40]!r} is never closed.")
        self.line = line


def numbered_lines(text: str) -> Iterator[NumberedLine]:
    """Yield the lines of a text one at a time, whichever line ends it has.

    The end-of-file character of DOS is dropped, as are the byte-order marks that are left inside
    a text when files are concatenated.
    """
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    number = 0
    start = 0
    while start < len(text):
        line_end = text.find("\n", start + _BLOCK_CHARACTERS)
        stop = len(text) if line_end < 0 else line_end + 1
        for line in text[start:stop].removesuffix("\n").split("\n"):
            number += 1
            yield number, line.rstrip("\x1a").lstrip("\ufeff")
        start = stop


def find_separator(
    lines: Sequence[NumberedLine],
    looks_right: Callable[[list[CsvRow]], bool],
    comment: re.Pattern[str] | None = None,
) -> str | None:
    """Return the first separator that splits ``lines`` into rows that look right, or else None.

    Args:
        lines: A sample of the file.
        looks_right: Is given the sample's rows under one separator, and judges them.
        comment: As for ``split_rows``.
    """
    for separator in _SEPARATORS:
        rows = list(split_rows(lines, separator, comment))
        if looks_right(rows):
            return separator
    return None


def split_rows(
    lines: Iterable[NumberedLine],
    separator: str,
    comment: re.Pattern[str] | None = None,
    *,
    strict_quotes: bool = False,
) -> Iterator[CsvRow]:
    """Yield the rows of a table. The lines of a quoted cell are joined with spaces.

    Args:
        lines: The lines, from ``numbered_lines``.
        separator: One character. A space stands for any run of white space.
        comment: Matches the start of a line that is a comment, or None if there are no comments.
        strict_quotes: Whether every quote that opens a cell must be closed, however many lines
            later. Otherwise a quote that is not closed soon ends with its line.

    Raises:
        UnclosedQuoteError: With ``strict_quotes``, a quote is never closed.
    """
    for number, line in _join_quoted_lines(iter(lines), separator, strict_quotes):
        is_comment = comment is not None and comment.match(line) is not None
        text = line.lstrip().removeprefix("#") if is_comment else line
        cells = [cell.strip() for cell in _split_cells(text, separator)]
        yield CsvRow(number, cells, is_comment)


def _join_quoted_lines(
    lines: Iterator[NumberedLine], separator: str, strict_quotes: bool
) -> Iterator[NumberedLine]:
    """Yield the lines, with those that a quoted cell runs over joined into one."""
    open_quote = _OPEN_QUOTE
    max_lines: int | None = _MAX_QUOTED_LINES
    if strict_quotes:
        open_quote = _OPEN_QUOTE_BETWEEN_SPACES if separator == " " else _OPEN_QUOTE_AFTER_SPACE
        max_lines = None
    for number, line in lines:
        opening = open_quote.search(line) if line.count('"') % 2 else None
        if opening is None:
            yield number, line
            continue
        held = [(number, line)]
        for later_number, later_line in islice(lines, max_lines):
            held.append((later_number, later_line))
            if later_line.count('"') % 2:
                yield number, " ".join(text for _, text in held)
                break
        else:
            if strict_quotes:
                raise UnclosedQuoteError(number, opening[1])
            yield from held


def _split_cells(text: str, separator: str) -> list[str]:
    """Split one line. ``str.split`` is faster than ``csv``, and takes what ``csv`` refuses."""
    if '"' not in text or len(text) > csv.field_size_limit() or "\0" in text:
        return text.split(None if separator == " " else separator)
    if separator == " ":
        text = " ".join(text.split())
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
