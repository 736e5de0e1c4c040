"""Write a new session that holds all of a recording, and some further channels.

No bag is ever rewritten, so imported and derived channels go into a copy. The copy has every
message, mesh, mark and review of its source, and the same provenance. Review, checks and the export
therefore treat it like any other session.
"""

import heapq
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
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

# The topic to give a new channel. A free one takes its place when the session is written.
UNSET_TOPIC = "/unset"

# To invert the mapping from a bag's clock to the rig's, we sample it at this many even times.
# Chosen by judgement.
_CLOCK_SAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class NewChannel:
    """A channel to add to a session. It takes the place of any channel of the same name.

    Attributes:
        name: The channel's name.
        channel: Its entry in the rig, with ``UNSET_TOPIC``.
        receive_ns: (N,) when each message counts as received, on the rig's clock.
        messages: N serialised messages of the kind's first type. They are iterated once.
    """

    name: str
    channel: Channel
    receive_ns: Times
    messages: Iterable[bytes]


@dataclass(frozen=True)
class _ObjectsFile:
    """The schema of the file that ``--objects`` names."""

    objects: dict[str, RigObject]


def read_objects(path: Path) -> dict[str, RigObject]:
    """Read a YAML file that holds only the ``objects`` section of a rig file.

    Returns:
        The objects by name, with each mesh's path resolved against the file's folder.

    Raises:
        ConfigError: The file cannot be read or is not valid.
    """
    objects = parse(_ObjectsFile, read_yaml_text(path), str(path)).objects
    return Rig(path.name, {}, objects=objects).with_meshes_in(path.parent).objects


def write_new_session(
    out: Path,
    source: Recording | None,
    new_channels: Sequence[NewChannel],
    objects: Mapping[str, RigObject] | None = None,
) -> None:
    """Write a session, whole or not at all.

    Args:
        out: The new session folder. It must be absent or empty.
        source: The recording to copy; None for a session of the new channels alone.
        new_channels: The channels to add.
        objects: Objects to add. Each takes the place of any of the same name.

    Raises:
        BagError: ``out`` exists, lies inside the source, or cannot be written.
        ConfigError: The source has messages that a session cannot hold.
    """
    if source and source.path.resolve() in out.resolve().parents:
        raise BagError(f"{out} lies inside {source.path}, which is to stay as it is.")
    rig = _extended_rig(out, source, new_channels, objects or {})
    if source and source.session:
        session = replace(source.session, rig=rig)
    else:
        session = Session(Provenance("import", "offline"), rig)
    with draft_folder(out, "the session") as draft:
        with Writer(session.create(draft)) as writer:
            _write_messages(writer, session, source, new_channels)
        if source:
            _copy_labels_and_journal(source, draft)


def _extended_rig(
    out: Path,
    source: Recording | None,
    new_channels: Sequence[NewChannel],
    objects: Mapping[str, RigObject],
) -> Rig:
    """Return the source's rig with the new objects, and with each new channel on a free topic."""
    rig = locate_meshes(source.rig, source.path) if source else Rig(out.resolve().name, {})
    taken_topics = {channel.topic for channel in rig.channels.values()}
    if source:
        taken_topics.update(source.reader.topics)
    added = {}
    for new in new_channels:
        topic = _free_topic(new.name, taken_topics)
        taken_topics.add(topic)
        added[new.name] = replace(new.channel, topic=topic)

    if source and rig.preflight.required is None:
        # New maps and pixels are not required, since a hand that touches nothing, or an episode
        # that nobody annotated, must not stop an export.
        new_hands = [name for name, new in added.items() if new.spec.quantity == "keypoints"]
        required = tuple(dict.fromkeys([*rig.channels, *new_hands]))
        rig = replace(rig, preflight=replace(rig.preflight, required=required))
    return replace(rig, channels=rig.channels | added, objects={**rig.objects, **objects})


def _free_topic(name: str, taken_topics: set[str]) -> str:
    """Return a topic for a channel. ROS allows only word characters in it, and no leading digit."""
    topic = "/hands/" + re.sub(r"^(?=\d)|\W", "_", name, flags=re.ASCII)
    while topic in taken_topics:
        topic += "_"
    return topic


def _write_messages(
    writer: Writer, session: Session, source: Recording | None, new_channels: Sequence[NewChannel]
) -> None:
    """Write the new session's description, and then all other messages in order of time."""
    streams: list[Iterable[Message]] = []
    start_ns = None
    if source:
        streams.append(source.reader.messages(_add_source_topics(writer, source)))
        if source.reader.span:
            start_ns = source.reader.span[0]
    writer.add_topic(topics.SESSION.name, Schema.standard(topics.SESSION.msgtype), latched=True)

    for new in new_channels:
        topic = session.rig.channels[new.name].topic
        writer.add_topic(topic, Schema.standard(new.channel.spec.types[0]))
        # Merging needs times that never go back.
        receive_ns = _to_bag_clock(source, np.maximum.accumulate(new.receive_ns)).tolist()
        streams.append(map(Message, repeat(topic), receive_ns, new.messages))

    for count, message in enumerate(heapq.merge(*streams, key=attrgetter("time_ns"))):
        if count == 0:
            description_ns = start_ns or message.time_ns
            writer.write(Message(topics.SESSION.name, description_ns, session.encode()))
        writer.write(message)


def _add_source_topics(writer: Writer, source: Recording) -> list[str]:
    """Declare each topic of the source but its own description, and return their names."""
    names = [name for name in source.reader.topics if name != topics.SESSION.name]
    for name in names:
        info = source.reader.topics[name]
        if info.serialization != "cdr":
            raise ConfigError(
                f"{name} is serialised as '{info.serialization}'. Make a session of the bag first, "
                "with 'contact-rig record --replay'."
            )
        writer.add_topic(name, info.schema, info.latched)
    return names


def _to_bag_clock(source: Recording | None, rig_ns: Times) -> Times:
    """Convert times on the rig's clock to the source's receive times, kept within its span.

    The two clocks differ in a replay and on simulated time.
    """
    if source is None or source.reader.span is None:
        return rig_ns
    first_ns, last_ns = source.reader.span
    clock = source.receive_clock
    if not clock.has_ticks:
        return np.clip(rig_ns + clock.offset_ns, first_ns, last_ns)
    sampled_elapsed_ns = np.linspace(0, last_ns - first_ns, _CLOCK_SAMPLES).astype(np.int64)
    sampled_rig_ns = np.maximum.accumulate(clock.to_rig(first_ns + sampled_elapsed_ns))
    elapsed_ns = np.interp(rig_ns, sampled_rig_ns, sampled_elapsed_ns)
    return np.asarray(first_ns + elapsed_ns.astype(np.int64))


def _copy_labels_and_journal(source: Recording, draft: Path) -> None:
    """Copy the source's marks, reviews and journal, and note there if its bag is damaged."""
    labels = labels_folder(source.path)
    if labels.is_dir():
        for file in labels.rglob("*"):
            if file.is_file():
                copy = draft / MARK_FILE.parent / file.relative_to(labels)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    journal = source.path / JOURNAL_FILE
    if journal.is_file():
        shutil.copyfile(journal, draft / JOURNAL_FILE)
    if source.reader.truncated:
        add_note(draft, "This session was made from one that was cut short or damaged.")
