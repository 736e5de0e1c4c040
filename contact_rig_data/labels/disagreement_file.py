"""The file in which ``agreement`` hands disagreements to Review."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from contact_rig.files.atomic import replace_text
from contact_rig.marks import SPAN_GROUPS
from contact_rig_data.labels.decisions import ReviewError
from contact_rig_data.labels.disagreements import EVENTS, OUTCOME, Disagreement, Side, shifted
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.records import field, needed, parse_event, read_json
from contact_rig_data.labels.review_files import FORMAT_VERSION, check_version
from contact_rig_data.recording import Recording

_GROUPS = (EVENTS, OUTCOME, *SPAN_GROUPS.values())


def write_disagreements(path: Path, disagreements: Iterable[Disagreement]) -> None:
    """Write the list. Only an earlier list is ever replaced."""
    records = [disagreement.record() for disagreement in disagreements]
    text = json.dumps({"format_version": FORMAT_VERSION, "disagreements": records}, indent=1)
    if os.access(path, os.F_OK):
        try:
            read_disagreements(path)
        except ReviewError:
            raise ReviewError(f"{path} exists, and is no list of disagreements.") from None
    try:
        replace_text(path, text + "\n")
    except OSError as error:
        raise ReviewError(f"Cannot write {path}: {error.strerror}.") from error


def read_disagreements(path: Path | str, recording: Recording | None = None) -> list[Disagreement]:
    """The list that ``agreement --out`` wrote, or ``agreement --json`` printed.

    With ``recording``, only those about it, and with times on its clock.
    """
    try:
        content = read_json(Path(path))
        check_version(needed(content, "format_version", int), Path(path))
        found = [_parse(record) for record in needed(content, "disagreements", list)]
    except (ValueError, RecursionError, OverflowError) as error:
        raise ReviewError(
            f"{path} is no list of disagreements ({error}). Write one with agreement --out."
        ) from None
    return found if recording is None else _about(found, recording)


def _about(found: list[Disagreement], recording: Recording) -> list[Disagreement]:
    """A session that has been moved is known by its name."""
    path, start_ns = recording.path.resolve(), start_of(recording)
    named = {Path(one.recording) for one in found}
    loose = {other for other in named if not (other.is_absolute() and os.access(other, os.F_OK))}
    fitting = named & {path} or {p for p in loose if p.name in ("", path.name, path.stem)}
    own = [one for one in found if Path(one.recording) in fitting]
    if any(one.end_ns >= start_ns // 2 or Path(one.recording).is_absolute() for one in own):
        return own
    return [
        replace(
            one,
            start_ns=one.start_ns + start_ns,
            end_ns=one.end_ns + start_ns,
            sides=tuple(
                replace(s, event=s.event and shifted(s.event, start_ns)) for s in one.sides
            ),
        )
        for one in own
    ]


def _parse(record: Any) -> Disagreement:
    sides = tuple(
        Side(
            needed(side, "by", str),
            needed(side, "label", str),
            parse_event(side["event"]) if side.get("event") else None,
        )
        for side in needed(record, "sides", list)
    )
    if (group := needed(record, "group", str)) not in _GROUPS or not sides:
        raise ValueError(f"the group '{group}' is unknown, or has no sides")
    times = needed(record, "start_ns", int), needed(record, "end_ns", int)
    return Disagreement(
        group, *times, sides, field(record, "recording", ""), field(record, "key", "")
    )
