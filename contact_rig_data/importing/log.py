"""Read one CSV log: find its table, choose its columns, and read its times and its values.

The whole file is read and checked before the session is written, so every error comes first.
"""

from array import array
from collections.abc import Iterator
from functools import partial

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Floats
from contact_rig_data.importing.cells import Heading, find_decimal_mark, parse_number
from contact_rig_data.importing.columns import find_time_column, find_value_columns
from contact_rig_data.importing.encoders import make_encoder
from contact_rig_data.importing.joint_columns import check_velocities
from contact_rig_data.importing.si_conversion import convert_to_si
from contact_rig_data.importing.source import Source, SourceMessages
from contact_rig_data.importing.table import LogTable
from contact_rig_data.importing.times import read_times, times_from_rate


def read_log(source: Source, notes: list[str]) -> SourceMessages:
    """Read a CSV log, and return its rows as messages in SI units.

    Args:
        source: The log and its options.
        notes: Gains a sentence for each thing that had to be assumed.

    Raises:
        ConfigError: The file cannot be read or is unclear. The message names the place and a cure.
    """
    table = LogTable(source)
    time_column = find_time_column(table, source)
    groups = find_value_columns(table, source, time_column, notes)
    encoder = make_encoder(source, groups)
    columns = [column for group in groups.values() for column in group]

    decimal = source.decimal or _find_decimal_mark(table, time_column, columns)
    values = _read_values(table, columns, decimal)
    _note_empty_columns(columns, values, notes)
    if time_column:
        times_ns = read_times(table, source, time_column, decimal, notes)
    else:
        assert source.rate is not None  # Otherwise find_time_column has raised an error.
        times_ns = times_from_rate(table, len(values), source.rate, notes)

    check_velocities(source, groups, values)
    values = convert_to_si(source, columns, encoder.quantities, values, notes)
    if not encoder.has_header:
        # Such a message's time is its receive time, and receive times cannot go back.
        order = np.argsort(times_ns, kind="stable")
        times_ns = times_ns[order]
        values = values[order]

    def serialise(shift_ns: int) -> Iterator[tuple[int, bytes]]:
        for stamp_ns, row in zip(map(int, times_ns + shift_ns), values, strict=True):
            yield stamp_ns, encoder.encode(stamp_ns, row)

    return SourceMessages(encoder.msgtype, int(times_ns.min()), int(times_ns.max()), serialise)


def _find_decimal_mark(table: LogTable, time_column: Heading | None, columns: list[Heading]) -> str:
    """Find the decimal mark from those columns that will be read."""
    if time_column:
        columns = [time_column, *columns]
    cells = ((row.line, row.cells[column.number - 1]) for row in table.rows() for column in columns)
    return find_decimal_mark(cells, table.separator, str(table.path))


def _read_values(table: LogTable, columns: list[Heading], decimal: str) -> Floats:
    """Return the (N, K) numbers in K columns, as the file has them."""
    parse = partial(parse_number, decimal=decimal)
    values = array("d")  # It takes 8 bytes for a number, and a list would take four times that.
    for row in table.rows():
        values.extend([table.parse_cell(row, column, parse) for column in columns])
    if not values:
        raise ConfigError(f"{table.path} has no rows of numbers below its header.")
    return np.frombuffer(values).reshape(-1, len(columns))


def _note_empty_columns(columns: list[Heading], values: Floats, notes: list[str]) -> None:
    is_empty = np.isnan(values).all(axis=0)
    names = [str(columns[index]) for index in np.flatnonzero(is_empty)]
    if names:
        notes.append(f"there is no value in column {', '.join(names)}. It is imported as NaN.")
