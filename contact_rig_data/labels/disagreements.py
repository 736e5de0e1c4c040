"""Places where labels differ, and the file that lists them.

Disagreements have two origins. ``Labels.conflicts`` finds them between the decisions in a
recording's review files. ``contact-rig agreement`` finds them between any sets of labels, and
writes them to a JSON file that Review reads. ``Review.settle`` takes either.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from contact_rig.events import Event
from contact_rig.files.atomic import replace_text
from contact_rig.files.json_lines import Int64, convert_record
from contact_rig.marks import SPAN_GROUPS
from contact_rig.taxonomy import NONE
from contact_rig.units import MILLISECOND
from contact_rig_data.labels.decisions import ReviewError
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.labels.label_files import (
    FORMAT_VERSION,
    StoredEvent,
    check_record_version,
    event_record,
    read_json,
)
from contact_rig_data.recording import Recording

# What a disagreement can be about, besides the groups of spans.
EVENTS = "events"
OUTCOME = "outcome"
DISCARD = "discard"

LABEL_GROUPS = (EVENTS, OUTCOME, *SPAN_GROUPS.values())
"""The groups that a file can hold labels of. A discard is no label."""


@dataclass(frozen=True)
class Side:
    """What one party to a disagreement says.

    Attributes:
        by: The party's name.
        label: Its label, or the kind of its event. ``none`` if it says that there is nothing.
        event: Its event, if the disagreement is about an event and it has one.
    """

    by: str
    label: str = NONE
    event: Event | None = None


@dataclass(frozen=True)
class Disagreement:
    """One event, stretch of time, outcome or discard on which the sides differ.

    Attributes:
        group: ``events``, ``outcome``, ``discard``, or a group of spans such as ``phases``.
        start_ns: The start of the stretch or the episode, or the earliest of the sides' events.
        end_ns: The end of the stretch or the episode, or the latest of the sides' events.
        sides: What each party says.
        recording: The path of its recording. If only files of labels were compared, it is the
            name that they give the recording, or empty.
        key: The event's key in the review files, or the episode's index, where that is known.
    """

    group: str
    start_ns: int
    end_ns: int
    sides: tuple[Side, ...]
    recording: str = ""
    key: str = ""

    @cached_property
    def id(self) -> str:
        """A name that is the same whenever the same sides say the same. Settlements store it."""
        statements = sorted(
            (side.by, side.label, side.event.time_ns if side.event else 0) for side in self.sides
        )
        content = json.dumps([self.group, self.start_ns, self.end_ns, statements])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def describe(self) -> str:
        """Return the sides as text, such as ``op_07: slip; op_08: slip +42 ms; op_09: none``."""
        texts = []
        for side in self.sides:
            text = f"{side.by}: {side.label}"
            late_ms = (side.event.time_ns - self.start_ns) / MILLISECOND if side.event else 0
            if late_ms > 0.5:  # Less would be shown as +0 ms.
                text += f" +{late_ms:.0f} ms"
            texts.append(text)
        return "; ".join(texts)

    def record(self) -> dict[str, Any]:
        """Return the disagreement as a JSON object."""
        return {
            "id": self.id,
            "group": self.group,
            "start_ns": self.start_ns,
            "end_ns": self.end_ns,
            "sides": [_side_record(side) for side in self.sides],
            "recording": self.recording,
            "key": self.key,
        }


def _side_record(side: Side) -> dict[str, Any]:
    event = event_record(side.event) if side.event else None
    return {"by": side.by, "label": side.label, "event": event}


def disagreement_on_event(sides: Iterable[Side], key: str = "") -> Disagreement:
    """Return the disagreement that reaches from the first of the sides' events to the last.

    Args:
        sides: What each party says. At least one has an event.
        key: The event's key in the review files, if it is known.
    """
    all_sides = tuple(sides)
    times_ns = [side.event.time_ns for side in all_sides if side.event]
    return Disagreement(EVENTS, min(times_ns), max(times_ns), all_sides, key=key)


def shifted_event(event: Event, by_ns: int) -> Event:
    """Return an event with ``by_ns`` added to its time and to its end."""
    end_ns = None if event.end_ns is None else event.end_ns + by_ns
    return replace(event, time_ns=event.time_ns + by_ns, end_ns=end_ns)


class _StoredSide(msgspec.Struct):
    """A ``Side`` in a file."""

    by: str
    label: str
    event: StoredEvent | None = None

    def to_side(self) -> Side:
        """Return the side."""
        return Side(self.by, self.label, None if self.event is None else self.event.to_event())


class _StoredDisagreement(msgspec.Struct):
    """A ``Disagreement`` in a file. Its ``id`` is not read, since it follows from the rest."""

    group: str
    start_ns: Int64
    end_ns: Int64
    sides: list[_StoredSide]
    recording: str = ""
    key: str = ""

    def to_disagreement(self) -> Disagreement:
        """Return the disagreement, or raise ``ValueError`` if it could not be settled."""
        if self.group not in LABEL_GROUPS or not self.sides:
            raise ValueError(f"the group '{self.group}' is unknown, or has no sides")
        sides = tuple(side.to_side() for side in self.sides)
        return Disagreement(self.group, self.start_ns, self.end_ns, sides, self.recording, self.key)


class _DisagreementFile(msgspec.Struct):
    """The content of the file."""

    disagreements: list[_StoredDisagreement]


def write_disagreements(path: Path, disagreements: Iterable[Disagreement]) -> None:
    """Write a list of disagreements, in place of any earlier one.

    Raises:
        ReviewError: The file cannot be written, or exists and is something else.
    """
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
    """Read the list that ``agreement --out`` wrote, or that ``agreement --json`` printed.

    Args:
        path: The file.
        recording: If given, only the disagreements about it are returned, with times on its clock.

    Raises:
        ReviewError: The file cannot be read, is no such list, or is from a later release.
    """
    try:
        content = read_json(Path(path))
        check_record_version(content, Path(path))
        stored = convert_record(content, _DisagreementFile).disagreements
        disagreements = [each.to_disagreement() for each in stored]
    except (ValueError, RecursionError, OverflowError) as error:
        raise ReviewError(
            f"{path} is no list of disagreements ({error}). Write one with agreement --out."
        ) from None
    if recording is None:
        return disagreements
    return _on_rig_clock(_about_recording(disagreements, recording), start_of(recording))


def _about_recording(disagreements: list[Disagreement], recording: Recording) -> list[Disagreement]:
    """Return those that name a recording's path or, if none does, those that fit its name.

    The name is enough for a session that has been moved, and for a list made from files of labels
    alone. It is not enough if the path that was listed still exists, as another recording.
    """
    own_path = recording.path.resolve()
    listed_paths = {Path(each.recording) for each in disagreements}
    if own_path in listed_paths:
        fitting = {own_path}
    else:
        fitting = set()
        for path in listed_paths:
            is_another_recording = path.is_absolute() and os.access(path, os.F_OK)
            if not is_another_recording and path.name in ("", own_path.name, own_path.stem):
                fitting.add(path)
    return [each for each in disagreements if Path(each.recording) in fitting]


def _on_rig_clock(disagreements: list[Disagreement], start_ns: int) -> list[Disagreement]:
    """Add the recording's start to the times, if they count from it.

    They may do so only in a list that was made from files of labels alone. As for those files,
    they are taken to if all are under half of the clock's reading at the start.
    """
    for each in disagreements:
        if each.end_ns >= start_ns // 2 or Path(each.recording).is_absolute():
            return disagreements
    return [_shifted(each, start_ns) for each in disagreements]


def _shifted(disagreement: Disagreement, by_ns: int) -> Disagreement:
    sides = tuple(
        replace(side, event=shifted_event(side.event, by_ns)) if side.event else side
        for side in disagreement.sides
    )
    return replace(
        disagreement,
        start_ns=disagreement.start_ns + by_ns,
        end_ns=disagreement.end_ns + by_ns,
        sides=sides,
    )
