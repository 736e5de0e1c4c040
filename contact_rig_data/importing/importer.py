"""Put sources on one timeline, and write them as a session."""

import heapq
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from decimal import Decimal
from operator import attrgetter
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.files.atomic import check_new_folder, draft_folder
from contact_rig.messages.message import Message
from contact_rig.rig import Channel, Rig
from contact_rig.rig.sections import EventSettings
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.importing.log import read_log
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.stream import Stream
from contact_rig_data.importing.times import LAST_NS, ORIGIN_NS
from contact_rig_data.importing.video import read_video
from contact_rig_data.session import write_session


def import_session(
    out: Path | str, sources: Sequence[Source], in_contact: bool = False
) -> list[str]:
    """Write the session ``out``, whole or not at all. Returns notes on what was assumed."""
    out = Path(out)
    check_new_folder(out)
    rig_text = _rig_text(out.resolve().name, sources, in_contact)
    notes: dict[Source, list[str]] = {source: [] for source in sources}
    streams = {
        source: (read_video if source.spec.is_image else read_log)(source, notes[source])
        for source in sources
    }
    shifts = _shifts(streams, notes)
    declared = [Topic(_topic(source), stream.msgtype) for source, stream in streams.items()]
    each = [_messages(source, stream, shifts[source]) for source, stream in streams.items()]
    with draft_folder(out, "the session") as draft:
        messages = heapq.merge(*each, key=attrgetter("time_ns"))
        write_session(draft, rig_text, declared, messages, "import")
    return [f"{source.file}: {note}" for source in sources for note in notes[source]]


def _topic(source: Source) -> str:
    return f"/{source.name}" + ("/image/compressed" if source.spec.is_image else "")


def _rig_text(name: str, sources: Sequence[Source], in_contact: bool) -> str:
    channels: dict[str, Channel] = {}
    for source in sources:
        if source.name in channels or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", source.name):
            raise ConfigError(
                f"'{source.name}' cannot name a channel. Each needs its own name, which starts "
                "with a letter and holds letters, digits and _."
            )
        channels[source.name] = Channel(
            source.kind, _topic(source), source.rate, hand=source.hand, of=source.of
        )
    rig = Rig(name, channels, events=EventSettings("contact" if in_contact else "free"))
    return yaml_text(asdict(rig, dict_factory=lambda pairs: {k: v for k, v in pairs if v}))


def _shifts(streams: dict[Source, Stream], notes: dict[Source, list[str]]) -> dict[Source, int]:
    """What to add to each source's times. Relative ones count from the first dated sample."""
    own = {source: round(Decimal(repr(source.start)) * SECOND) for source in streams}
    firsts = {source: stream.first_ns + own[source] for source, stream in streams.items()}
    dated = [first for first in firsts.values() if first >= ORIGIN_NS]
    shifts = {s: own[s] + (firsts[s] < ORIGIN_NS) * min(dated, default=ORIGIN_NS) for s in streams}
    spans = {s: (x.first_ns + shifts[s], x.last_ns + shifts[s]) for s, x in streams.items()}
    for source, (first, last) in spans.items():
        if first <= 0 or last >= LAST_NS:
            raise ConfigError(f"{source.file}: its times leave 1970 to 2038. Check start=, unit=.")
        if dated and firsts[source] < ORIGIN_NS and not source.start:
            notes[source].append("it has no dates, so it counts from the first dated sample.")
        others = [span for other, span in spans.items() if other is not source]
        if others and not any(start <= last and first <= end for start, end in others):
            notes[source].append("it overlaps no other channel in time. Move it with start=.")
    return shifts


def _messages(source: Source, stream: Stream, shift_ns: int) -> Iterator[Message]:
    """A file has no receive times. The latest stamp so far stands in, which keeps the order."""
    topic, latest_ns = _topic(source), 0
    for stamp_ns, data in stream.payloads(shift_ns):
        latest_ns = max(latest_ns, stamp_ns)
        yield Message(topic, latest_ns, data)
