"""Write a new session: all that a recording holds, and further channels. No bag is rewritten."""

import heapq
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

import numpy as np

from contact_rig import topics
from contact_rig.errors import BagError, ConfigError
from contact_rig.files.atomic import draft_folder
from contact_rig.incidents import JOURNAL_FILE, add_note
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.rig import Channel, Rig
from contact_rig.rig.sections import RigObject
from contact_rig.samples import Times
from contact_rig.yaml_schema import parse, read_yaml_text
from contact_rig_data.bags import Writer
from contact_rig_data.labels import MARK_FILE
from contact_rig_data.labels.review_files import labels_folder
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance, Session
from contact_rig_data.session.folder import locate_meshes

UNSET_TOPIC = "/unset"
_SESSION = topics.SESSION.name
_CLOCK_POINTS = 10_000


@dataclass(frozen=True, eq=False)
class Addition:
    """A channel of our own message type. It takes the place of any of the same name.

    Attributes:
        channel: Its topic is chosen when it is written.
        receive_ns: For each of ``messages``, in order, when it came on the rig's clock.
    """

    name: str
    channel: Channel
    receive_ns: Times
    messages: Iterable[bytes]


@dataclass(frozen=True)
class _ObjectsFile:
    objects: dict[str, RigObject]


def read_objects(path: Path) -> dict[str, RigObject]:
    """A YAML file that holds only the ``objects`` section of a rig file."""
    objects = parse(_ObjectsFile, read_yaml_text(path), str(path)).objects
    return Rig(path.name, {}, objects=objects).with_meshes_in(path.parent).objects


def write_extended(
    out: Path,
    source: Recording | None,
    additions: Sequence[Addition],
    objects: Mapping[str, RigObject] | None = None,
) -> None:
    """Write ``out``, whole or not at all. It keeps the source's provenance, marks and reviews."""
    if source and source.path.resolve() in out.resolve().parents:
        raise BagError(f"{out} lies inside {source.path}, which is to stay as it is.")
    rig = locate_meshes(source.rig, source.path) if source else Rig(out.resolve().name, {})
    taken = {*(source.reader.topics if source else ()), *(c.topic for c in rig.channels.values())}
    added = {a.name: replace(a.channel, topic=_new_topic(a.name, taken)) for a in additions}
    if source and rig.preflight.required is None:
        # A hand that touches nothing, or an episode that nobody annotated, must not stop an export.
        hands = [name for name, new in added.items() if new.spec.quantity == "keypoints"]
        needed = [*rig.channels, *hands]
        rig = replace(rig, preflight=replace(rig.preflight, required=tuple(dict.fromkeys(needed))))
    rig = replace(rig, channels=rig.channels | added, objects={**rig.objects, **(objects or {})})
    session = (source and source.session) or Session(Provenance("import", "offline"), rig)
    with draft_folder(out, "the session") as draft:
        session = replace(session, rig=rig)
        with Writer(session.create(draft)) as writer:
            _write(writer, session, source, additions)
        if source:
            _copy_labels(source, draft)


def _new_topic(name: str, taken: set[str]) -> str:
    topic = "/hands/" + re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
    while topic in taken:
        topic += "_"
    taken.add(topic)
    return topic


def _write(
    writer: Writer, session: Session, source: Recording | None, additions: Sequence[Addition]
) -> None:
    kept = {n: i for n, i in (source.reader.topics if source else {}).items() if n != _SESSION}
    for name, info in kept.items():
        if info.serialization != "cdr":
            raise ConfigError(
                f"{name} is serialised as '{info.serialization}'. Make a session of the bag first, "
                "with 'contact-rig record --replay'."
            )
        writer.add_topic(name, info.schema, info.latched)
    writer.add_topic(_SESSION, Schema.standard(topics.SESSION.msgtype), latched=True)
    streams = [source.reader.messages(kept)] if source else []
    for addition in additions:
        topic = session.rig.channels[addition.name].topic
        writer.add_topic(topic, Schema.standard(addition.channel.spec.types[0]))
        times = _bag_times(source, np.maximum.accumulate(addition.receive_ns)).tolist()
        streams.append(map(Message, [topic] * len(times), times, addition.messages))
    start_ns = source.reader.span[0] if source and source.reader.span else None
    for count, message in enumerate(heapq.merge(*streams, key=attrgetter("time_ns"))):
        if not count:
            writer.write(Message(_SESSION, start_ns or message.time_ns, session.encode()))
        writer.write(message)


def _bag_times(source: Recording | None, rig_ns: Times) -> Times:
    """Receive times as the bag counts them, which differs in a replay and on simulated time."""
    if source is None or source.reader.span is None:
        return rig_ns
    (first_ns, last_ns), clock = source.reader.span, source.receive_clock
    if not clock.has_ticks:
        return np.clip(rig_ns + clock.offset_ns, first_ns, last_ns)
    wall = first_ns + np.linspace(0, last_ns - first_ns, _CLOCK_POINTS).astype(np.int64)
    since = np.interp(rig_ns, np.maximum.accumulate(clock.to_rig(wall)), wall - first_ns)
    return np.asarray(first_ns + since.astype(np.int64))


def _copy_labels(source: Recording, draft: Path) -> None:
    labels = labels_folder(source.path)
    for file in labels.rglob("*") if labels.is_dir() else ():
        if file.is_file():
            copy = draft / MARK_FILE.parent / file.relative_to(labels)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    if (source.path / JOURNAL_FILE).is_file():
        shutil.copyfile(source.path / JOURNAL_FILE, draft / JOURNAL_FILE)
    if source.reader.truncated:
        add_note(draft, "This session was made from one that was cut short or damaged.")
