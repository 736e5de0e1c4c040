"""Labels as CSV, with a row for each event, span and outcome.

What is written survives a spreadsheet. What is read may have been typed by hand, so any common
separator, encoding and unit of time is accepted; ``contact_rig_events`` does that part, as it does
for files of true events.
"""

import csv
import io
import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from contact_rig.episodes import LabelledSpan
from contact_rig.errors import ConfigError, choices
from contact_rig.events import EVENT_KINDS
from contact_rig.marks import SPAN_GROUPS
from contact_rig.units import SECOND
from contact_rig_data.labels.disagreements import OUTCOME
from contact_rig_data.labels.label_files import FORMAT_VERSION, check_size, check_version
from contact_rig_data.labels.label_sets import FINAL, FileLabel, LabelSet, sort_file_labels
from contact_rig_data.labels.labels import Labels
from contact_rig_events.csv_rows import read_rows
from contact_rig_events.truth import event_of, time_of

# The columns that are written: those of one label, and then those that are the same in each row.
_LABEL_COLUMNS = ("kind", "time_s", "end_s", "label", "hand", "confidence", "source")
_FILE_COLUMNS = ("origin", "format_version")

# The group of each ``kind`` of row that is no event. Two more spellings are read than are written.
_WRITTEN_KINDS = {**SPAN_GROUPS, OUTCOME: OUTCOME}
_READ_KINDS = _WRITTEN_KINDS | {"grasp_type": "grasp_types", "contact_state": "contact_states"}

# A spreadsheet may run a cell that begins with one of these as a formula, so an apostrophe is put
# before it. One apostrophe is taken off on reading, which is why it is in this list itself.
_FORMULA_STARTS = ("=", "+", "-", "@", "'", "\t", "\r")


class _LabelRow(NamedTuple):
    """One label on its way into the file. Its times are still on the rig's clock."""

    kind: str
    time_ns: int
    end_ns: int | None
    source: str
    label: str = ""
    hand: str = ""
    confidence: str = ""


def csv_text(chosen: LabelSet, labels: Labels, start_ns: int) -> str:
    """Return a set of labels as the text of a CSV file, with rows in order of time.

    Times are written as seconds since the start, with nine decimals. A spreadsheet can hold those,
    where it would round a time on the rig's clock. For the same reason the ``origin`` column has
    the start with its unit, which makes it text.

    Args:
        chosen: The set to write.
        labels: All the recording's labels, which tell whether a final event was reviewed.
        start_ns: The recording's start, on the rig's clock.
    """
    rows = _event_rows(chosen, labels) + _span_rows(chosen)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_LABEL_COLUMNS + _FILE_COLUMNS)
    for row in sorted(rows, key=lambda row: row.time_ns):
        time_s = _seconds_text(row.time_ns - start_ns)
        end_s = "" if row.end_ns is None else _seconds_text(row.end_ns - start_ns)
        texts = [_escaped(cell) for cell in (row.label, row.hand, row.confidence, row.source)]
        writer.writerow([row.kind, time_s, end_s, *texts, f"{start_ns} ns", FORMAT_VERSION])
    return text.getvalue()


def _event_rows(chosen: LabelSet, labels: Labels) -> list[_LabelRow]:
    is_final = chosen.name == FINAL
    # By identity, because an event cannot be hashed.
    unreviewed = {id(event) for event in labels.unreviewed} if is_final else set()
    rows = []
    for event in chosen.events:
        source = chosen.name
        if is_final:
            source = "proposed" if id(event) in unreviewed else "reviewed"
        confidence = f"{event.confidence:g}"
        rows.append(
            _LabelRow(event.kind, event.time_ns, event.end_ns, source, "", event.hand, confidence)
        )
    return rows


def _span_rows(chosen: LabelSet) -> list[_LabelRow]:
    return [
        _LabelRow(kind, span.start_ns, span.end_ns, chosen.name, span.label)
        for kind, group in _WRITTEN_KINDS.items()
        for span in chosen.spans.get(group, ())
    ]


def _seconds_text(duration_ns: int) -> str:
    return f"{Decimal(duration_ns) / SECOND:.9f}"


def _escaped(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def read_csv(path: Path) -> dict[str, LabelSet]:
    """Read a CSV file of labels.

    Returns:
        A set for each name in the ``recording`` column, or one under ``""`` if there is no such
        column. Each is named after the file. Its times are as the file has them.

    Raises:
        ConfigError: A row is not valid. The text names its line.
        ReviewError: The file is too large or from a later release, or its spans overlap.
    """
    check_size(path)
    origins_ns: dict[str, int] = {}

    def parse_row(row: dict[str, str]) -> FileLabel:
        origin_ns = _stated_origin_ns(row, path)
        if origin_ns is not None:
            first_origin_ns = origins_ns.setdefault(row.get("recording", ""), origin_ns)
            if origin_ns != first_origin_ns:
                raise ConfigError("the origin changes. Name each row's 'recording' in a column.")
        return _label_of({column: cell.removeprefix("'") for column, cell in row.items()})

    labels_by_recording = read_rows(path, parse_row) or {"": []}
    sets = {}
    for recording, labels in labels_by_recording.items():
        events, spans = sort_file_labels(labels, str(path))
        sets[recording] = LabelSet(
            path.stem, events, spans, has_file_times=True, origin_ns=origins_ns.get(recording)
        )
    return sets


def _stated_origin_ns(row: dict[str, str], path: Path) -> int | None:
    """Check the format of a row that ``labels export`` wrote, and return its origin.

    Any other row has no ``format_version``, and gives None whatever its ``origin`` may mean.
    """
    if not row.get("format_version"):
        return None
    # A spreadsheet may have saved 1 as 1.0.
    check_version(_whole_number(row, "format_version", suffix=r"([.,]0*)?"), path)
    if not row.get("origin"):
        return None
    return _whole_number(row, "origin", suffix=" ns")


def _whole_number(row: dict[str, str], column: str, suffix: str) -> int:
    """Return the number in a cell, which the regular expression ``suffix`` must follow."""
    match = re.fullmatch(r"(\d{1,19})" + suffix, row[column])
    if match is None:
        raise ConfigError(f"{column} {row[column][:40]!r} is not as 'labels export' writes it.")
    return int(match[1])


def _label_of(row: dict[str, str]) -> FileLabel:
    """Return the event, the span or the outcome in a row, or raise ``ConfigError``."""
    kind = "_".join(row.get("kind", "").lower().split())
    time_ns = time_of(row, "time")
    end_ns = time_of(row, "end")
    if time_ns is not None and end_ns is not None and end_ns < time_ns:
        raise ConfigError(f"this {kind} ends before it begins.")
    if kind in EVENT_KINDS:
        return event_of(row)
    if kind not in _READ_KINDS:
        valid = choices(kind, [*EVENT_KINDS, *_WRITTEN_KINDS])
        raise ConfigError(f"{row.get('kind', '')[:80]!r} is no kind of label. {valid}")
    if kind == OUTCOME and time_ns is not None and end_ns in (None, time_ns):
        # An outcome may be given at any one time in its episode, but a span needs a length.
        end_ns = time_ns + 1
    if time_ns is None or end_ns is None or not row.get("label"):
        raise ConfigError(f"'{kind}' needs a time, an end and a label: time_s, end_s and label.")
    return _READ_KINDS[kind], LabelledSpan(row["label"], time_ns, end_ns)
