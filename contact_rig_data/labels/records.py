"""Decisions and events as JSON values. Reading checks every type, and raises ``ValueError``."""

import json
import math
from pathlib import Path
from typing import Any, TypeVar, get_args

from contact_rig.events import EVENT_KINDS, Event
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
_SOURCES = get_args(Source)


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
    return Event(
        _one_of(field(record, "kind", ""), EVENT_KINDS),
        needed(record, "time_ns", int),
        None if record.get("end_ns") is None else needed(record, "end_ns", int),
        field(record, "detected_ns", 0),
        _number(record.get("confidence", 1.0)),
        tuple(map(str, field(record, "channels", list[Any]()))),
        tuple(map(str, field(record, "fingers", list[Any]()))),
        field(record, "hand", ""),
        {name: _number(v) for name, v in field(record, "evidence", dict[str, Any]()).items()},
        field(record, "id", 0),
    )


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
    return Decision(
        needed(record, "id", str),
        needed(record, "by", str),
        needed(record, "at_ns", int),
        field(record, "action", ""),
        field(record, "blind", False),
        tuple(map(_verdict, field(record, "verdicts", list[Any]()))),
        tuple(map(_span, field(record, "spans", list[Any]()))),
        tuple(map(_outcome, field(record, "outcomes", list[Any]()))),
        field(record, "undoes", ""),
        field(record, "settles", ""),
        tuple(map(_discard, field(record, "discards", list[Any]()))),
    )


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


def _verdict(record: Any) -> Verdict:
    original = parse_event(needed(record, "original", dict))
    event = parse_event(record["event"]) if "event" in record else original
    source = _one_of(record.get("source"), _SOURCES)
    accepted = needed(record, "accepted", bool)
    return Verdict(needed(record, "key", str), source, original, event if accepted else None)


def _span(record: Any) -> SpanEdit:
    group = _one_of(needed(record, "group", str), tuple(SPAN_GROUPS.values()))
    times = needed(record, "start_ns", int), needed(record, "end_ns", int)
    return SpanEdit(group, needed(record, "label", str), *times)


def _outcome(record: Any) -> OutcomeEdit:
    outcome = _one_of(needed(record, "outcome", str), ("", *OUTCOMES))
    return OutcomeEdit(needed(record, "episode", int), outcome)


def _discard(record: Any) -> DiscardEdit:
    episode = needed(record, "episode", int)
    return DiscardEdit(episode, needed(record, "discarded", bool), field(record, "reason", ""))


def _one_of(value: Any, valid: tuple[T, ...]) -> T:
    if value not in valid:
        raise ValueError(f"{value!r} is none of {', '.join(map(str, valid))}")
    return valid[valid.index(value)]


def _number(value: Any) -> float:
    if type(value) not in (int, float):
        raise ValueError(f"{value!r} is no number")
    return float(value)
