"""A CSV log as a stream of messages."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.files.csv_table import CsvRow
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND
from contact_rig_data.importing.cells import find_decimal, number
from contact_rig_data.importing.encoders import encoder_for
from contact_rig_data.importing.headings import Heading
from contact_rig_data.importing.joint_columns import check_velocities
from contact_rig_data.importing.scaling import to_si
from contact_rig_data.importing.selection import nanoseconds_column, time_column, value_groups
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.stream import Stream
from contact_rig_data.importing.table import Table
from contact_rig_data.importing.times import time_reader

T = TypeVar("T")
_SAMPLE_ROWS = 200
_LONGEST_STEP_NS = 12 * 3600 * SECOND


def read_log(source: Source, notes: list[str]) -> Stream:
    """Read and check the whole file. What had to be assumed is added to ``notes``."""
    table = Table(source)
    clock = time_column(table, source)
    groups = value_groups(table, source, clock, notes)
    encoder = encoder_for(source, groups)
    columns = [column for group in groups.values() for column in group]
    decimal = source.decimal or _decimal(table, [clock, *columns] if clock else columns)
    values = _values(table, columns, decimal)
    if empty := [str(c) for c, v in zip(columns, values.T, strict=True) if np.isnan(v).all()]:
        notes.append(f"there is no value in column {', '.join(empty)}. It is imported as NaN.")
    if clock:
        times = _times(table, source, clock, decimal, notes)
    else:
        times = _counted_times(table, len(values), source.rate or 1, notes)
    check_velocities(source, groups, values)
    values = to_si(source, columns, encoder.measures, values, notes)
    if not encoder.stamped:  # Its times are receive times, which cannot go back.
        order = np.argsort(times, kind="stable")
        times = times[order]
        values = values[order]

    def payloads(shift_ns: int) -> Iterator[tuple[int, bytes]]:
        for stamp_ns, row in zip(map(int, times + shift_ns), values, strict=True):
            yield stamp_ns, encoder.encode(stamp_ns, row)

    return Stream(encoder.msgtype, int(times.min()), int(times.max()), payloads)


def _decimal(table: Table, columns: list[Heading]) -> str:
    cells = ((row.line, row.cells[c.number - 1]) for row in table.rows() for c in columns)
    return find_decimal(cells, table.separator, str(table.path))


def _read(table: Table, row: CsvRow, column: Heading, read: Callable[[str], T]) -> T:
    cell = row.cells[column.number - 1]
    try:
        return read(cell)
    except ValueError as error:
        place = f"{table.path}:{row.line}"
        raise ConfigError(f"{place}: '{cell[:60]}' in column {column} {error}") from error


def _values(table: Table, columns: list[Heading], decimal: str) -> Floats:
    values, read = array("d"), partial(number, decimal=decimal)
    for row in table.rows():
        values.extend([_read(table, row, column, read) for column in columns])
    if not values:
        raise ConfigError(f"{table.path} has no rows of numbers below its header.")
    return np.frombuffer(values).reshape(-1, len(columns))


def _times(table: Table, source: Source, clock: Heading, decimal: str, notes: list[str]) -> Times:
    head = list(islice(table.rows(), _SAMPLE_ROWS))
    sample = [row.cells[clock.number - 1] for row in head]
    fraction = nanoseconds_column(table, clock)
    if fraction:
        source = replace(source, unit="s")
    read = _read(
        table, head[0], clock, lambda _: time_reader(source, clock, sample, decimal, notes)
    )
    times = array("q")

    def step(cell: str) -> int:
        time_ns = read(cell)
        if times and abs(time_ns - times[-1]) > _LONGEST_STEP_NS:
            raise ValueError("is over 12 hours from the row before. Correct or remove that time.")
        return time_ns

    for row in table.rows():
        extra_ns = _read(table, row, fraction, _nanoseconds) if fraction else 0
        times.append(_read(table, row, clock, step) + extra_ns)
    return _checked(np.frombuffer(times, np.int64), f"{table.path}: column {clock}", notes)


def _nanoseconds(cell: str) -> int:
    if not cell.isdecimal() or len(cell) > len(str(SECOND - 1)):
        raise ValueError("is not the nanoseconds of a stamp. Correct it, or remove the line.")
    return int(cell)


def _checked(times: Times, where: str, notes: list[str]) -> Times:
    steps = np.diff(times)
    if 2 * np.count_nonzero(steps <= 0) > len(steps):
        raise ConfigError(
            f"{where} does not rise in most rows. Sort the rows and save the times with all their "
            "digits, or add time=none and rate=."
        )
    if backwards := np.count_nonzero(steps < 0):
        notes.append(f"{backwards} row(s) are earlier than the row before. They keep their times.")
    return times


def _counted_times(table: Table, count: int, rate: float, notes: list[str]) -> Times:
    if table.blank_lines:
        notes.append(
            f"{len(table.blank_lines)} blank row(s), from line {table.blank_lines[0]}, take no "
            "time. Write NaN in them if they are lost samples."
        )
    return np.asarray(np.rint(np.arange(count) * (SECOND / rate)), np.int64)
