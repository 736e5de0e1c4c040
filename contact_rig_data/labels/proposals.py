"""A recording's proposals: the contact events that the detectors found in it.

If the event node ran while the session was recorded, its proposals are in the bag. Otherwise the
detectors are run here, over every force and touch channel. Either can be slow, so the result is
kept in the user's cache folder, which is safe to delete.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from contact_rig import __version__, topics
from contact_rig.events import Event, latest_versions
from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import cache_folder
from contact_rig.files.json_lines import convert_record
from contact_rig_data.labels.label_files import StoredEvent, event_record
from contact_rig_data.recording import Recording
from contact_rig_data.session.fingerprints import bag_fingerprint

ProgressCallback = Callable[[float], None]
"""Is told the share of the work that is done, from 0 to 1. It may raise to give up."""

Tare = tuple[str, int]
"""A re-zeroing of a sensor: its channel's name, and the time in nanoseconds on the rig's clock."""

# The cache holds one file for each recording, and keeps this many of the newest, so that it cannot
# grow without end. Chosen by judgement.
_MAX_CACHED_FILES = 2000


class _DetectorOutput(NamedTuple):
    """What one run of the detectors gives."""

    events: list[Event]
    tares: list[Tare]


class _CachedOutput(msgspec.Struct):
    """A ``_DetectorOutput`` as the cache holds it."""

    events: list[StoredEvent]
    tares: list[Tare]


def find_proposals(recording: Recording, progress: ProgressCallback | None = None) -> list[Event]:
    """Return a recording's proposals in order of time. This may have to run the detectors.

    Args:
        recording: The recording.
        progress: Is called while the detectors run.
    """
    return _find(recording, progress).events


def cached_proposals(recording: Recording) -> list[Event] | None:
    """Return the proposals if the cache has them for this bag, rig and release, and else None."""
    cached = _read_cache(recording)
    return None if cached is None else cached.events


def find_tares(recording: Recording) -> list[Tare]:
    """Return the tares that the detectors notice while they look for events.

    There are none where the event node ran, because the node marks those that it notices.
    """
    return _find(recording, None).tares


def _find(recording: Recording, progress: ProgressCallback | None) -> _DetectorOutput:
    """Take the output from the cache, or else from the bag, or else from the detectors."""
    cached = _read_cache(recording)
    if cached is not None:
        return cached
    if _bag_has_valid_proposals(recording):
        output = _DetectorOutput(recording.proposed_events(), [])
    else:
        output = _run_detectors(recording, progress)
    record = {"events": [event_record(event) for event in output.events], "tares": output.tares}
    _write_cache(recording, record)
    # Going through the record makes the first result equal to the later ones from the cache.
    return _parse_output(record)


def _bag_has_valid_proposals(recording: Recording) -> bool:
    """Return whether the event node ran throughout, and with the rig that is now in use."""
    topic = recording.reader.topics.get(topics.EVENTS.name)
    has_events = topic is not None and topic.count > 0
    crashed = any(incident.node.endswith("events") for incident in recording.incidents())
    same_rig = recording.session is None or recording.has_own_rig
    return has_events and same_rig and not crashed


def _run_detectors(recording: Recording, progress: ProgressCallback | None) -> _DetectorOutput:
    # Deferred, because the detectors are slow to import and reading labels seldom needs them.
    from contact_rig_events import Proposer
    from contact_rig_events.detector import FOREVER_NS

    proposer = Proposer(recording.rig, FOREVER_NS)
    receive_span = recording.reader.span
    if not receive_span or not proposer.channels:
        return _DetectorOutput([], [])
    start_ns, end_ns = map(recording.receive_clock.now, receive_span)
    versions = []
    for name, samples in recording.blocks(proposer.channels):
        versions += proposer.push(name, samples)
        if progress:
            share = (int(samples.receive_ns[-1]) - start_ns) / max(end_ns - start_ns, 1)
            progress(min(max(share, 0.0), 1.0))
    versions += proposer.finish()
    tares = [(name, int(time_ns)) for name, time_ns in proposer.tares]
    return _DetectorOutput(latest_versions(versions), tares)


def _parse_output(record: Any) -> _DetectorOutput:
    stored = convert_record(record, _CachedOutput)
    return _DetectorOutput([event.to_event() for event in stored.events], stored.tares)


def _read_cache(recording: Recording) -> _DetectorOutput | None:
    """Return what the cache has of a recording. A file that is damaged counts as absent."""
    try:
        return _parse_output(json.loads(_cache_file(recording).read_bytes()))
    except (OSError, ValueError, RuntimeError):  # The last, if the user has no home folder.
        return None


def _write_cache(recording: Recording, record: dict[str, Any]) -> None:
    """Store a record, and delete the oldest files. A failure only makes the next call slow."""
    with suppress(OSError, RuntimeError):
        path = _cache_file(recording)
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_text(path, json.dumps(record))
        oldest_first = sorted(path.parent.iterdir(), key=lambda file: file.stat().st_mtime)
        for stale in oldest_first[:-_MAX_CACHED_FILES]:
            stale.unlink()


def _cache_file(recording: Recording) -> Path:
    """Return a recording's file in the cache, named by a hash of all that the result rests on."""
    path = recording.path.resolve()
    reader = recording.reader
    inputs = (str(path), bag_fingerprint(path), reader.count, reader.span, recording.rig)
    description = ascii((__version__, inputs, _detector_source_files()))
    name = hashlib.sha256(description.encode()).hexdigest()[:32]
    return cache_folder("proposals") / f"{name}.json"


def _detector_source_files() -> list[tuple[str, int, int]]:
    """Return the path, size and time of each of the detectors' files, without importing them.

    With these in its name, a cached result is not used after a detector has been edited.
    """
    package = find_spec("contact_rig_events")
    if package is None or not package.origin:
        return []
    files = []
    for path in Path(package.origin).parent.rglob("*.py"):
        status = path.stat()
        files.append((str(path), status.st_size, status.st_mtime_ns))
    return sorted(files)
