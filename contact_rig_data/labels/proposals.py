"""A recording's proposals: those in its bag, or else the detectors' own, kept in a cache."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from contact_rig import __version__, topics
from contact_rig.events import Event, latest_versions
from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import cache_folder
from contact_rig_data.labels.records import event_record, parse_event
from contact_rig_data.recording import Recording
from contact_rig_data.session.fingerprints import bag_fingerprint

Progress = Callable[[float], None]
_KEPT_FILES = 2000


class _Found(NamedTuple):
    """What one run of the detectors gives. A tare is a channel's name and a time."""

    events: list[Event]
    tares: list[tuple[str, int]]


def cached_proposals(recording: Recording) -> list[Event] | None:
    """The proposals, if they were found before for this very bag, rig and release."""
    found = _cached(recording)
    return found.events if found else None


def find_proposals(recording: Recording, progress: Progress | None = None) -> list[Event]:
    """The proposals, in order of time. This may have to read every force and touch channel.

    ``progress`` is told the share that is done, from 0 to 1, and may raise to give up.
    """
    return _find(recording, progress).events


def find_tares(recording: Recording) -> list[tuple[str, int]]:
    """The channel and the time of each re-zeroing that the detectors see, with the proposals.

    There are none where the event node ran, since that marks those that it sees.
    """
    return _find(recording, None).tares


def _cached(recording: Recording) -> _Found | None:
    try:
        stored = json.loads(_cache_file(recording).read_bytes())
        tares = [(name, time_ns) for name, time_ns in stored["tares"]]
        return _Found([parse_event(record) for record in stored["events"]], tares)
    except (OSError, ValueError, TypeError, KeyError, RuntimeError):
        return None


def _find(recording: Recording, progress: Progress | None) -> _Found:
    if found := _cached(recording):
        return found
    if _has_own(recording):
        found = _Found(recording.proposed_events(), [])
    else:
        found = _detect(recording, progress)
    records = [event_record(event) for event in found.events]
    with suppress(OSError, RuntimeError):  # Without a cache, the next time is as slow.
        _store(_cache_file(recording), json.dumps({"events": records, "tares": found.tares}))
    return _Found([parse_event(record) for record in records], found.tares)


def _has_own(recording: Recording) -> bool:
    """Whether the event node ran throughout, and with the rig that is now in use."""
    info = recording.reader.topics.get(topics.EVENTS.name)
    crashed = any(incident.node.endswith("events") for incident in recording.incidents())
    same_rig = recording.session is None or recording.has_own_rig
    return bool(info and info.count) and same_rig and not crashed


def _detect(recording: Recording, progress: Progress | None) -> _Found:
    from contact_rig_events import Proposer  # Slow to import.
    from contact_rig_events.detector import FOREVER_NS

    proposer, span = Proposer(recording.rig, FOREVER_NS), recording.reader.span
    if not span or not proposer.channels:
        return _Found([], [])
    versions, (start_ns, end_ns) = [], map(recording.receive_clock.now, span)
    for name, samples in recording.blocks(proposer.channels):
        versions += proposer.push(name, samples)
        if progress:
            done = (int(samples.receive_ns[-1]) - start_ns) / max(end_ns - start_ns, 1)
            progress(min(max(done, 0.0), 1.0))
    events = latest_versions(versions + proposer.finish())
    return _Found(events, [(name, int(time_ns)) for name, time_ns in proposer.tares])


def _cache_file(recording: Recording) -> Path:
    path, detectors = recording.path.resolve(), find_spec("contact_rig_events")
    files = Path(detectors.origin).parent.rglob("*.py") if detectors and detectors.origin else ()
    stamps = sorted((str(f), (s := f.stat()).st_size, s.st_mtime_ns) for f in files)
    about = (
        str(path),
        bag_fingerprint(path),
        recording.reader.count,
        recording.reader.span,
        recording.rig,
    )
    name = hashlib.sha256(ascii((__version__, about, stamps)).encode()).hexdigest()[:32]
    return cache_folder("proposals") / f"{name}.json"


def _store(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_text(path, text)
    for stale in sorted(path.parent.iterdir(), key=lambda f: f.stat().st_mtime)[:-_KEPT_FILES]:
        stale.unlink()
