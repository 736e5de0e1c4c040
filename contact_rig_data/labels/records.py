"""Decisions and events as JSON values. Reading checks every type, and raises ``ValueError``."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from contact_rig.events import Event, EventKind
from contact_rig.files.json_lines import Int64, convert_record
from contact_rig.marks import OUTCOMES, SPAN_GROUPS
from contact_rig_data.labels.decisions import (
    Decision,
    DiscardEdit,
    OutcomeEdit,
    ReviewError,
    Source,
    SpanEdit,
    Verdict,
)

T = TypeVar("T")
MAX_BYTES = 256 << 20


class _StoredEvent(msgspec.Struct):
    """An ``Event`` as a file holds it."""

    kind: EventKind
    time_ns: Int64
    end_ns: Int64 | None = None
    detected_ns: Int64 = 0
    confidence: float = 1.0
    channels: tuple[str, ...] = ()
    fingers: tuple[str, ...] = ()
    hand: str = ""
    evidence: dict[str, float] = msgspec.field(default_factory=dict)
    id: Int64 = 0

    def to_event(self) -> Event:
        """Return the event."""
        return Event(**msgspec.structs.asdict(self))


class _StoredVerdict(msgspec.Struct):
    """A ``Verdict`` as a file holds it. ``event`` is there only if it differs from ``original``."""

    key: str
    source: Source
    accepted: bool
    original: _StoredEvent
    event: _StoredEvent | msgspec.UnsetType = msgspec.UNSET

    def to_verdict(self) -> Verdict:
        """Return the verdict."""
        original = self.original.to_event()
        event = self.event.to_event() if isinstance(self.event, _StoredEvent) else original
        return Verdict(self.key, self.source, original, event if self.accepted else None)


class _StoredDecision(msgspec.Struct):
    """A ``Decision`` as a file holds it."""

    id: str
    by: str
    at_ns: Int64
    action: str = ""
    blind: bool = False
    verdicts: tuple[_StoredVerdict, ...] = ()
    spans: tuple[SpanEdit, ...] = ()
    outcomes: tuple[OutcomeEdit, ...] = ()
    undoes: str = ""
    settles: str = ""
    discards: tuple[DiscardEdit, ...] = ()


def check_size(path: Path) -> None:
    """Refuse a file that is missing, or too large to be a file of labels."""
    try:
        size = path.stat().st_size
    except OSError as error:
        raise ReviewError(f"Cannot read {path}: {error.strerror}.") from error
    if size > MAX_BYTES:
        raise ReviewError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.")


def read_json(path: Path) -> Any:
    """The content of a file in UTF-8 or UTF-16."""
    check_size(path)
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ReviewError(f"Cannot read {path}: {error.strerror}.") from error
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def event_record(event: Event) -> dict[str, Any]:
    """An event, without the fields that say nothing."""
    evidence = {name: float(v) for name, v in event.evidence.items() if math.isfinite(v)}
    optional = {
        "detected_ns": int(event.detected_ns),
        "channels": list(event.channels),
        "fingers": list(event.fingers),
        "hand": event.hand,
        "evidence": evidence,
        "id": int(event.id),
    }
    record: dict[str, Any] = {"kind": event.kind, "time_ns": int(event.time_ns)}
    record |= {} if event.end_ns is None else {"end_ns": int(event.end_ns)}
    record |= {} if event.confidence == 1 else {"confidence": float(event.confidence)}
    return record | {name: value for name, value in optional.items() if value}


def parse_event(record: Any) -> Event:
    """The inverse of ``event_record``."""
    return convert_record(record, _StoredEvent).to_event()


def decision_record(decision: Decision) -> dict[str, Any]:
    """A decision, without the fields that say nothing."""
    record = vars(decision) | {
        "verdicts": list(map(_verdict_record, decision.verdicts)),
        "spans": list(map(vars, decision.spans)),
        "outcomes": list(map(vars, decision.outcomes)),
        "discards": list(map(vars, decision.discards)),
    }
    return {name: value for name, value in record.items() if value}


def parse_decision(record: Any) -> Decision:
    """The inverse of ``decision_record``. Keys that a later release adds are passed over."""
    stored = convert_record(record, _StoredDecision)
    for span in stored.spans:
        _check_one_of(span.group, tuple(SPAN_GROUPS.values()))
    for edit in stored.outcomes:
        _check_one_of(edit.outcome, ("", *OUTCOMES))
    values = msgspec.structs.asdict(stored)
    values["verdicts"] = tuple(verdict.to_verdict() for verdict in stored.verdicts)
    return Decision(**values)


def needed(record: Any, name: str, kind: type[T]) -> T:
    """A value of a JSON object, which must be there and be of that type."""
    value = record.get(name) if isinstance(record, dict) else None
    if type(value) is not kind or (isinstance(value, int) and abs(value) >= 2**63):
        raise ValueError(f"'{name}' is missing or is no {kind.__name__}")
    return value


def field(record: Any, name: str, default: T) -> T:
    """A value of a JSON object, of the type of its default."""
    if isinstance(record, dict) and name not in record:
        return default
    return needed(record, name, type(default))


def _verdict_record(verdict: Verdict) -> dict[str, Any]:
    record = {"key": verdict.key, "source": verdict.source, "accepted": bool(verdict.event)}
    changed = verdict.event is not None and verdict.event != verdict.original
    record |= {"event": event_record(verdict.event)} if verdict.event and changed else {}
    return record | {"original": event_record(verdict.original)}


def _check_one_of(word: str, valid: tuple[str, ...]) -> None:
    if word not in valid:
        raise ValueError(f"{word!r} is none of {', '.join(valid)}")
