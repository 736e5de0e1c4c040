"""The rows of a CSV table of events or labels, as people save it."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from contact_rig.errors import ConfigError

T = TypeVar("T")
TIME_UNITS = {"ns": 1, "ms": 10**6, "s": 10**9}
MAX_BYTES = 256 << 20
_SEPARATORS = ",;\t| "
_TITLE_LINES = 50
_FINE_TIMES = ("time_ms", "end_ms", "time_ns", "end_ns")
_END = re.compile(r"(?:t_|time_)?(?:end|stop|until)(?:_?time)?(?:_(?P<unit>[a-z\u00b5\u03bc]+))?")
_DURATION = re.compile(r"(?:duration|dur)(?:_\w+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def read_rows(path: Path | str, parse: Callable[[dict[str, str]], T]) -> dict[str, list[T]]:
    """What ``parse`` makes of each row, by recording. Its errors are given the line's number."""
    lines = io.StringIO(_text(Path(path)), newline=None).readlines()
    start, separator, header = _header(lines, path)
    names = _with_end(header, f"{path}:{start + 1}")
    body = [*lines[start + 1 :], "\n"]  # Only an open quote gives this last line a cell.
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True)
    rows: dict[str, list[T]] = {} if "recording" in names else {"": []}
    fine: list[tuple[str, str]] = []
    try:
        for cells in reader:
            if cells and reader.line_num == len(body):
                raise ConfigError(f"the quote before {cells[-1][:40]!r} is never closed.")
            row = dict(zip(names, map(str.strip, cells), strict=False))
            if any(row.values()) and not cells[0].startswith("#") and _names(cells) != header:
                if any(map(str.strip, cells[len(names) :])):
                    raise ConfigError(f"there are {len(cells)} values for {len(names)} columns.")
                rows.setdefault(row.get("recording", ""), []).append(parse(row))
                fine.extend((name, row[name]) for name in _FINE_TIMES if name in row)
    except (ConfigError, csv.Error) as error:
        raise ConfigError(f"{path}:{start + 1 + reader.line_num}: {error}") from error
    _check_marks(fine, path)
    return rows


def _check_marks(cells: list[tuple[str, str]], path: Path | str) -> None:
    """2,139 ms is two seconds or two milliseconds, unless another cell shows what the mark is."""
    decimal = {mark for _, c in cells if not _THOUSANDS.fullmatch(c) for mark in ".," if mark in c}
    for name, cell in cells:
        if (found := _THOUSANDS.fullmatch(cell)) and found[1] not in decimal:
            raise ConfigError(
                f"{path}: {name} '{cell}' may have a decimal mark or a thousands separator. Save "
                f"the times without separators, or write the decimal as {cell}0."
            )


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ConfigError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read {path}: {error.strerror}.") from error
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def _names(cells: list[str]) -> list[str]:
    """``Time (s)`` is ``time_s``."""
    return [re.sub(r"\W+", "_", cell.lower()).strip("_") for cell in cells]


def _with_end(names: list[str], where: str) -> list[str]:
    """A column such as ``end`` or ``stop_s`` is the end, in the time's unit if it states none."""
    if any(f"end_{unit}" in names for unit in TIME_UNITS):
        return names
    cure = "Give the end in one column, called end_s, end_ms or end_ns."
    ends = [match for name in names if (match := _END.fullmatch(name))]
    if not ends:
        if durations := list(filter(_DURATION.fullmatch, names)):
            raise ConfigError(f"{where}: the column '{durations[0]}' is not read. {cure}")
        return names
    end = ends[0]
    time_units = [unit for unit in TIME_UNITS if f"time_{unit}" in names]
    units = [end["unit"]] if end["unit"] else time_units
    if len(ends) > 1 or len(units) > 1 or units[0] not in TIME_UNITS:
        raise ConfigError(f"{where}: the column '{end[0]}' is not clear. {cure}")
    return [f"end_{units[0]}" if name == end[0] else name for name in names]


def _header(lines: list[str], path: Path | str) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for separator in _SEPARATORS:
            names = _names(
                re.split(" +" if separator == " " else re.escape(separator), line.strip("\n"))
            )
            if "kind" in names and any(f"time_{unit}" in names for unit in TIME_UNITS):
                if repeated := [
                    name for name, count in Counter(names).items() if name and count > 1
                ]:
                    raise ConfigError(
                        f"{path}:{number + 1}: the column '{repeated[0]}' is repeated."
                    )
                return number, separator, names
    first = lines[0].strip()[:80] if lines else ""
    raise ConfigError(
        f"{path} needs the columns 'kind' and one of time_ns, time_ms and time_s. "
        f"It begins with {first!r}."
    )
