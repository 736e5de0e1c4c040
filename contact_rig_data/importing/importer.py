"""Put the sources on one timeline, and write them as a session.

A source's times are either dated or relative. Dated ones stay as they are. All relative ones share
one zero, which is the earliest dated sample, or ``ORIGIN_NS`` if no source has dates.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from decimal import Decimal
from operator import attrgetter
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.files.atomic import check_new_folder, draft_folder
from contact_rig.messages.message import Message
from contact_rig.rig import Channel, Rig
from contact_rig.rig.sections import EventSettings
from contact_rig.topics import Topic
from contact_rig.units import SECOND, STAMP_LIMIT_NS
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.importing.log import read_log
from contact_rig_data.importing.source import Source, SourceMessages
from contact_rig_data.importing.times import ORIGIN_NS
from contact_rig_data.importing.video import read_video
from contact_rig_data.session import write_session

# A channel's name also names its topic, so it must be a name that ROS 2 allows.
_CHANNEL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def import_session(
    out: Path | str, sources: Sequence[Source], in_contact: bool = False
) -> list[str]:
    """Write a session with one channel for each source. It is written whole or not at all.

    Args:
        out: The session's folder. It must be absent or empty.
        sources: The files, as ``parse_source`` gives them.
        in_contact: Whether the recording starts in the middle of a grasp.

    Returns:
        A sentence for each thing that had to be assumed. Each starts with its file.

    Raises:
        ConfigError: A file cannot be read or is unclear, or a channel's name is not valid.
        BagError: ``out`` exists, or cannot be written.
        SetupError: A source is a video, and PyAV is not installed.
    """
    out = Path(out)
    check_new_folder(out)  # Before the files are read, which may take long.
    rig_text = _rig_file_text(out.resolve().name, sources, in_contact)

    notes: dict[Source, list[str]] = {source: [] for source in sources}
    contents: dict[Source, SourceMessages] = {}
    for source in sources:
        read = read_video if source.spec.is_image else read_log
        contents[source] = read(source, notes[source])
    shifts_ns = _find_shifts_ns(contents, notes)
    _check_timeline(contents, shifts_ns, notes)

    topics = [Topic(_topic_name(source), contents[source].msgtype) for source in sources]
    streams = [_bag_messages(source, contents[source], shifts_ns[source]) for source in sources]
    with draft_folder(out, "the session") as draft:
        messages = heapq.merge(*streams, key=attrgetter("time_ns"))
        write_session(draft, rig_text, topics, messages, "import")
    return [f"{source.file}: {note}" for source in sources for note in notes[source]]


def _topic_name(source: Source) -> str:
    if source.spec.is_image:
        return f"/{source.name}/image/compressed"
    return f"/{source.name}"


def _rig_file_text(rig_name: str, sources: Sequence[Source], in_contact: bool) -> str:
    """Return the session's rig file. Keys that are empty are left out."""
    channels: dict[str, Channel] = {}
    for source in sources:
        if source.name in channels or not _CHANNEL_NAME.fullmatch(source.name):
            raise ConfigError(
                f"'{source.name}' cannot name a channel. Each needs its own name, which starts "
                "with a letter and holds letters, digits and _."
            )
        channels[source.name] = Channel(
            source.kind, _topic_name(source), source.rate, hand=source.hand, of=source.of
        )
    rig = Rig(rig_name, channels, events=EventSettings("contact" if in_contact else "free"))
    return yaml_text(asdict(rig, dict_factory=_without_empty_values))


def _without_empty_values(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in pairs if value}


def _find_shifts_ns(
    contents: dict[Source, SourceMessages], notes: dict[Source, list[str]]
) -> dict[Source, int]:
    """Return what to add to each source's times: its ``start``, and a zero if they are relative."""
    # Through Decimal, so that a Unix time in start= keeps the digits that were typed.
    shifts_ns = {source: round(Decimal(repr(source.start)) * SECOND) for source in contents}
    dated_firsts_ns = []
    relative_sources = []
    for source, content in contents.items():
        first_ns = content.first_ns + shifts_ns[source]
        if first_ns >= ORIGIN_NS:
            dated_firsts_ns.append(first_ns)
        else:
            relative_sources.append(source)

    zero_ns = min(dated_firsts_ns, default=ORIGIN_NS)
    for source in relative_sources:
        shifts_ns[source] += zero_ns
        if dated_firsts_ns and not source.start:
            notes[source].append("it has no dates, so it counts from the first dated sample.")
    return shifts_ns


def _check_timeline(
    contents: dict[Source, SourceMessages],
    shifts_ns: dict[Source, int],
    notes: dict[Source, list[str]],
) -> None:
    """Refuse times that a stamp cannot hold, and point out a channel that overlaps no other."""
    spans_ns = {
        source: (content.first_ns + shifts_ns[source], content.last_ns + shifts_ns[source])
        for source, content in contents.items()
    }
    for source, (first_ns, last_ns) in spans_ns.items():
        if first_ns <= 0 or last_ns >= STAMP_LIMIT_NS:
            raise ConfigError(f"{source.file}: its times leave 1970 to 2038. Check start=, unit=.")
        others = [span for other, span in spans_ns.items() if other is not source]
        overlaps = any(start_ns <= last_ns and first_ns <= end_ns for start_ns, end_ns in others)
        if others and not overlaps:
            notes[source].append("it overlaps no other channel in time. Move it with start=.")


def _bag_messages(source: Source, content: SourceMessages, shift_ns: int) -> Iterator[Message]:
    """Yield a source's messages with receive times, which a file does not have.

    The latest stamp so far stands in for the receive time. That keeps the rows in their order.
    """
    topic = _topic_name(source)
    receive_ns = 0
    for stamp_ns, data in content.serialise(shift_ns):
        receive_ns = max(receive_ns, stamp_ns)
        yield Message(topic, receive_ns, data)
