"""What all files of labels share: the format's version, a limit on their size, and events as JSON.

The files are review files, lists of disagreements, CSV files, Label Studio's tasks, and the cache
of proposals.
"""

import json
import math
from pathlib import Path
from typing import Any

import msgspec

from contact_rig.errors import too_new
from contact_rig.events import Event, EventKind
from contact_rig.files.json_lines import Int64, convert_record
from contact_rig_data.labels.decisions import ReviewError

# The format that this release writes. A review file with a discard states a later one.
FORMAT_VERSION = 1

# A file of labels is read whole, so this keeps one that was named by mistake, such as a bag, from
# filling the memory. Chosen by judgement.
_MAX_FILE_BYTES = 256 << 20


class _Versioned(msgspec.Struct):
    """The one key that every format has, now and in later releases."""

    format_version: Int64


class StoredEvent(msgspec.Struct):
    """An ``Event`` as a file holds it. ``event_record`` writes it, and msgspec checks its types."""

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


def event_record(event: Event) -> dict[str, Any]:
    """Return an event as a JSON object, without the fields that have their default.

    Evidence that is not finite is left out, because JSON has no such numbers.
    """
    record: dict[str, Any] = {"kind": event.kind, "time_ns": int(event.time_ns)}
    if event.end_ns is not None:
        record["end_ns"] = int(event.end_ns)
    if event.confidence != 1:
        record["confidence"] = float(event.confidence)
    evidence = {
        name: float(value) for name, value in event.evidence.items() if math.isfinite(value)
    }
    optional = {
        "detected_ns": int(event.detected_ns),
        "channels": list(event.channels),
        "fingers": list(event.fingers),
        "hand": event.hand,
        "evidence": evidence,
        "id": int(event.id),
    }
    return record | {name: value for name, value in optional.items() if value}


def check_version(version: int, path: Path, latest_known: int = FORMAT_VERSION) -> None:
    """Raise ``ReviewError`` if the file at ``path`` states a later format than ``latest_known``."""
    if version > latest_known:
        raise ReviewError(too_new(path, version, latest_known, "label format"))


def check_record_version(record: Any, path: Path, latest_known: int = FORMAT_VERSION) -> None:
    """Check the ``format_version`` of a JSON object.

    Call this before validating the other keys, so that a file from a later release is not reported
    as damaged.

    Raises:
        ValueError: The object states no version.
        ReviewError: The version is later than ``latest_known``.
    """
    check_version(convert_record(record, _Versioned).format_version, path, latest_known)


def check_size(path: Path) -> None:
    """Raise ``ReviewError`` if a file is missing, or is too large to be a file of labels."""
    try:
        size_bytes = path.stat().st_size
    except OSError as error:
        raise ReviewError(f"Cannot read {path}: {error.strerror}.") from error
    if size_bytes > _MAX_FILE_BYTES:
        raise ReviewError(f"{path} is larger than the limit of {_MAX_FILE_BYTES >> 20} MiB.")


def read_json(path: Path) -> Any:
    """Return the JSON value in a file, which may be in UTF-8 or UTF-16.

    Raises:
        ReviewError: The file cannot be read, or is too large.
        ValueError: It is not JSON.
    """
    check_size(path)
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise ReviewError(f"Cannot read {path}: {error.strerror}.") from error
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
