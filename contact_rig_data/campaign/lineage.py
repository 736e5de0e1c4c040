"""Which recording a bag is, whoever has since copied, replayed or extended it."""

import hashlib
from itertools import islice, takewhile

from contact_rig import topics
from contact_rig.yaml_schema import read_yaml_text
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE, Original, Provenance, Session

_OPENING = 256  # Messages. Enough to tell two recordings apart, and within a bag's first chunk.


def session_id(recording: Recording) -> str:
    """A digest of the bag's first messages, which survives moving, relabelling and recovery."""
    reader = recording.reader
    stream = reader.messages()
    opening = list(islice(stream, _OPENING))
    opening += takewhile(lambda message: message.time_ns == opening[-1].time_ns, stream)
    for name in {topics.SESSION.name, topics.MARKS.name} & reader.topics.keys():
        opening += islice(reader.messages([name]), 1)
    digest = hashlib.sha256()
    for message in sorted(opening, key=lambda m: (m.time_ns, m.topic, bytes(m.data))):
        digest.update(f"{message.topic} {message.time_ns} ".encode() + message.data)
    return digest.hexdigest()[:16]


def provenance_of(recording: Recording) -> Provenance | None:
    """The recording's own, or else that of the session in which its bag or its file lies."""
    if recording.session:
        return recording.session.provenance
    for folder in recording.path.resolve().parents[:2]:
        if (file := folder / SESSION_FILE).is_file():
            return Session.parse(read_yaml_text(file), str(file)).provenance
    return None


def originals_of(recording: Recording) -> tuple[Original, ...]:
    """What a replay of ``recording`` comes from: all that it came from, and then itself."""
    provenance = provenance_of(recording)
    if provenance is None:
        return (Original(session_id(recording)),)
    own = Original(session_id(recording), provenance.created, provenance.operator)
    return (*provenance.originals, own)


def original_id(provenance: Provenance | None, session: str) -> str:
    """A name that a recording shares with all that is made from it. ``session`` is its ID."""
    if provenance is None:
        return session
    if provenance.originals:
        first = provenance.originals[0]
        return first.created or first.id
    return provenance.created


def creation_times(provenance: Provenance | None) -> list[str]:
    """When a session was created, and each session that it is a replay of.

    Every copy of the bag holds these, so a withdrawal of consent can name sessions by them.
    """
    if provenance is None:
        return []
    earlier = [each.created for each in provenance.originals if each.created]
    return [*earlier, provenance.created]
