"""Print warnings, JSON and tables.

Results go to standard output and everything else to standard error, so that a result can be piped
to another program. Every command imports this module, so it uses only the standard library.
"""

import argparse
import json
import math
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def say(text: str) -> None:
    """Print an instruction or a progress note to standard error, at once."""
    print(text, file=sys.stderr, flush=True)


def warn(text: str) -> None:
    """Print a warning to standard error."""
    print(f"warning: {text}", file=sys.stderr)


def add_json(parser: argparse.ArgumentParser) -> None:
    """Add ``--json``, with which a command's only result is one call of ``print_json``."""
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def print_json(result: dict[str, Any]) -> None:
    """Print one JSON object. An unknown number must be given as None, since JSON has no NaN."""
    print(json.dumps(result, indent=2, allow_nan=False))


def format_number(value: float | None, digits: int = 1, scale: float = 1.0) -> str:
    """Format a number for a table.

    Args:
        value: The number. None and NaN mean that it is unknown, and give a dash.
        digits: How many decimals to show.
        scale: What to divide by first, such as ``SECOND`` to show nanoseconds as seconds.
    """
    if value is None or math.isnan(value):
        return "-"
    return f"{value / scale:.{digits}f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns. A column that holds only numbers is aligned to the right.

    Args:
        headings: The title of each column.
        rows: The rows, each with one cell for each heading. Cells are shown with ``str``.
    """
    lines = [list(headings)]
    lines += [[str(cell) for cell in row] for row in rows]
    columns = [_pad_column(column) for column in zip(*lines, strict=True)]
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def _pad_column(column: Sequence[str]) -> list[str]:
    """Pad a column's heading and cells to the same width."""
    width = max(len(cell) for cell in column)
    is_numeric = all(not cell.strip("+-.0123456789") for cell in column[1:])
    if is_numeric:
        return [cell.rjust(width) for cell in column]
    return [cell.ljust(width) for cell in column]
