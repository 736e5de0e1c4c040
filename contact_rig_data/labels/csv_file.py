"""Labels as CSV: a row for each event, span and outcome."""

import csv
import io
import re
from decimal import Decimal
from pathlib import Path

from contact_rig.episodes import LabelledSpan
from contact_rig.errors import ConfigError, choices
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.marks import SPAN_GROUPS
from contact_rig_data.labels.disagreements import OUTCOME
from contact_rig_data.labels.labels import Labels
from contact_rig_data.labels.records import check_size
from contact_rig_data.labels.review_files import FORMAT_VERSION, check_version
from contact_rig_data.labels.sets import FINAL, LabelSet, ordered_spans
from contact_rig_data.labels.verdicts import in_order
from contact_rig_events.csv_rows import read_rows
from contact_rig_events.truth import event_of, time_of

_KINDS = {**SPAN_GROUPS, OUTCOME: OUTCOME}
_GROUPS = _KINDS | {"grasp_type": "grasp_types", "contact_state": "contact_states"}
_COLUMNS = ("kind", "time_s", "end_s", "label", "hand", "confidence", "source")
_ABOUT_FILE = ("origin", "format_version")
_FORMULA = ("=", "+", "-", "@", "'", "\t", "\r")


def csv_text(chosen: LabelSet, labels: Labels, start_ns: int) -> str:
    """Times are seconds since ``start_ns``, with nine decimals, which a spreadsheet can hold.

    ``origin`` is ``start_ns`` with its unit, as a spreadsheet would round a bare number.
    """
    waiting = {id(event) for event in labels.unreviewed} if chosen.name == FINAL else set()
    rows: list[tuple[str, int, int | None, str, str, str, str]] = []
    for e in chosen.events:
        source = "proposed" if id(e) in waiting else "reviewed"
        source = source if chosen.name == FINAL else chosen.name
        rows.append((e.kind, e.time_ns, e.end_ns, "", e.hand, f"{e.confidence:g}", source))
    for kind, group in _KINDS.items():
        spans = chosen.spans.get(group, ())
        rows += [(kind, s.start_ns, s.end_ns, s.label, "", "", chosen.name) for s in spans]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_COLUMNS + _ABOUT_FILE)
    for kind, time_ns, end_ns, *words in sorted(rows, key=lambda row: row[1]):
        times = (
            "" if t is None else f"{Decimal(t - start_ns) / 10**9:.9f}" for t in (time_ns, end_ns)
        )
        plain = ("'" * word.startswith(_FORMULA) + word for word in words)
        writer.writerow([kind, *times, *plain, f"{start_ns} ns", FORMAT_VERSION])
    return text.getvalue()


def read_csv(path: Path) -> dict[str, LabelSet]:
    """The labels of each recording; all under ``""`` if the file has no ``recording`` column."""
    check_size(path)
    origins: dict[str, int] = {}

    def parse(row: dict[str, str]) -> Event | tuple[str, LabelledSpan]:
        if row.get("format_version"):
            check_version(_whole(row, "format_version", r"([.,]0*)?"), path)
        if row.get("format_version") and row.get("origin"):
            origin_ns = _whole(row, "origin", " ns")
            if origins.setdefault(row.get("recording", ""), origin_ns) != origin_ns:
                raise ConfigError("the origin changes. Name each row's 'recording' in a column.")
        return _label_of({name: cell.removeprefix("'") for name, cell in row.items()})

    sets = {}
    for recording, rows in (read_rows(path, parse) or {"": []}).items():
        events = in_order(row for row in rows if isinstance(row, Event))
        spans = ordered_spans((row for row in rows if isinstance(row, tuple)), str(path))
        sets[recording] = LabelSet(
            path.stem, events, spans, loose=True, origin_ns=origins.get(recording)
        )
    return sets


def _whole(row: dict[str, str], column: str, ending: str) -> int:
    if found := re.fullmatch(r"(\d{1,19})" + ending, row[column]):
        return int(found[1])
    raise ConfigError(f"{column} {row[column][:40]!r} is not as 'labels export' writes it.")


def _label_of(row: dict[str, str]) -> Event | tuple[str, LabelledSpan]:
    kind = "_".join(row.get("kind", "").lower().split())
    time_ns, end_ns = time_of(row, "time"), time_of(row, "end")
    if time_ns is not None and end_ns is not None and end_ns < time_ns:
        raise ConfigError(f"this {kind} ends before it begins.")
    if kind in EVENT_KINDS:
        return event_of(row)
    if kind not in _GROUPS:
        valid = choices(kind, [*EVENT_KINDS, *_KINDS])
        raise ConfigError(f"{row.get('kind', '')[:80]!r} is no kind of label. {valid}")
    if time_ns is not None and kind == OUTCOME and end_ns in (None, time_ns):
        end_ns = time_ns + 1
    if time_ns is None or end_ns is None or not row.get("label"):
        raise ConfigError(f"'{kind}' needs a time, an end and a label: time_s, end_s and label.")
    return _GROUPS[kind], LabelledSpan(row["label"], time_ns, end_ns)
