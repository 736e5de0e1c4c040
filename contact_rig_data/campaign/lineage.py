"""Which recording a bag is, whoever has since copied, replayed or extended it.

Splits and consent must follow a recording wherever it goes, so nothing here identifies one by its
path. These do instead:

- The *session ID* is a digest of the bag's first messages. Copies and recoveries share it.
- The *original ID* names the first recording of a line. Its replays share that too.
- The *creation times* say when the session was created, and each one that it is a replay of.

A derived recording also lists its *ancestors*, the paths of the recordings that it was made from,
so that a later withdrawal of consent can be found there.
"""

import hashlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import msgspec

from contact_rig import topics
from contact_rig.files.json_lines import extend_ledger, read_ledger
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE, Original, Provenance, Session

# The ledger in which a derived recording lists its ancestors.
ANCESTORS_FILE = "derived_from.jsonl"

# How many messages a session ID digests: enough to tell two recordings apart, and within a bag's
# first chunk. Recorded splits name sessions by their ID, so this must never change.
_OPENING_MESSAGES = 256
# The hexadecimal digits of a session ID. This must never change either.
_ID_DIGITS = 16
# How many folders a bag can lie below its session's: the file SESSION/bag/NAME.mcap lies two.
_MAX_DEPTH_IN_SESSION = 2


class _AncestorLine(msgspec.Struct):
    """A line of the ledger of ancestors."""

    path: str


def session_id(recording: Recording) -> str:
    """Return a digest of the bag's first messages. Moving, relabelling and recovery keep it."""
    reader = recording.reader
    stream = reader.messages()
    opening = list(islice(stream, _OPENING_MESSAGES))
    # Messages with one receive time may be read in any order, so the cut must not part them.
    for message in stream:
        if message.time_ns != opening[-1].time_ns:
            break
        opening.append(message)
    for topic in (topics.SESSION.name, topics.MARKS.name):
        if topic in reader.topics:
            opening.extend(islice(reader.messages([topic]), 1))
    opening.sort(key=lambda message: (message.time_ns, message.topic, bytes(message.data)))
    digest = hashlib.sha256()
    for message in opening:
        digest.update(f"{message.topic} {message.time_ns} ".encode() + message.data)
    return digest.hexdigest()[:_ID_DIGITS]


def provenance_of(recording: Recording) -> Provenance | None:
    """Return a recording's provenance, or that of the session in which its bag or file lies."""
    if recording.session:
        return recording.session.provenance
    for folder in recording.path.resolve().parents[:_MAX_DEPTH_IN_SESSION]:
        file = folder / SESSION_FILE
        if file.is_file():
            return Session.parse(read_yaml_text(file), str(file)).provenance
    return None


def origin_of(recording: Recording) -> str:
    """Return ``simulation``, ``live``, ``replay`` or ``import``; empty for a bare bag.

    A replay of a simulation is still ``simulation``, which the simulator's truth topic shows.
    """
    if topics.TRUTH.name in recording.reader.topics:
        return "simulation"
    return recording.session.provenance.source if recording.session else ""


def originals_of(recording: Recording) -> tuple[Original, ...]:
    """Return what a replay of ``recording`` comes from: its own originals, and then itself."""
    provenance = provenance_of(recording)
    if provenance is None:
        return (Original(session_id(recording)),)
    itself = Original(session_id(recording), provenance.created, provenance.operator)
    return (*provenance.originals, itself)


def original_id(provenance: Provenance | None, session: str) -> str:
    """Return a name that a recording shares with everything that is made from it.

    That is the creation time of the first recording of the line, or its session ID if it was a
    bare bag.

    Args:
        provenance: The recording's ``provenance_of``.
        session: Its ``session_id``.
    """
    if provenance is None:
        return session
    if provenance.originals:
        first = provenance.originals[0]
        return first.created or first.id
    return provenance.created


def creation_times(provenance: Provenance | None) -> list[str]:
    """Return when each session that this is a replay of was created, and then when it was.

    Every copy of the bag holds these times, so a withdrawal of consent can name sessions by them.
    """
    if provenance is None:
        return []
    earlier = [original.created for original in provenance.originals if original.created]
    return [*earlier, provenance.created]


def ancestors_of(bag: Path) -> list[Path]:
    """Return the paths of the recordings from which a bag, or the session around it, was made."""
    real = bag.resolve()
    ancestors = []
    for folder in (real, *real.parents[:_MAX_DEPTH_IN_SESSION]):
        for line in read_ledger(folder / ANCESTORS_FILE, _AncestorLine):
            ancestors.append(Path(line.path))
    return ancestors


def record_ancestors(folder: Path, ancestors: Iterable[Path]) -> None:
    """Note in a new recording's folder the paths of the recordings that it was made from."""
    known = ancestors_of(folder)
    with extend_ledger(folder / ANCESTORS_FILE) as new_lines:
        new_lines.extend({"path": str(path)} for path in ancestors if path not in known)
