"""A long session at the demo's load, made by repeating a simulated one with shifted stamps.

Like a session that the demo records, it has a label file, and marks, proposals and the device
clocks' mappings in its bag.
"""

import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.messages.message import Message
from contact_rig.messages.types import nanoseconds
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_bringup import sim
from contact_rig_data.labels import MarkFile
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

_STAMP = struct.Struct("<iI")
_OWN = (topics.MARKS, topics.EPISODES, topics.EVENTS, topics.CLOCK_MAPS)


class _Loop:
    """A recording, held in memory so as to be written again and again."""

    def __init__(self, base: Recording) -> None:
        channels = base.rig.channels.values()
        names = {name for c in channels for name in (c.topic, c.info_topic) if name}
        self.sensors = [
            topics.Topic(n, base.reader.topics[n].schema.msgtype) for n in sorted(names)
        ]
        self._messages = list(base.reader.messages(names))
        self._first_ns, self._last_ns = self._messages[0].time_ns, self._messages[-1].time_ns
        self.length_ns = self._last_ns - self._first_ns + MILLISECOND
        self._marks, self._limits = base.marks(), base.decoded(topics.EPISODES)
        self._episodes, self._events = len(base.episodes()), find_proposals(base)
        base.read_all()
        self._pieces = base.timeline.fitted

    def messages(self, count: int) -> Iterator[Message]:
        for turn in range(count):
            shift_ns = turn * self.length_ns
            shifted = [_shifted(message, shift_ns) for message in self._messages]
            for topic, time_ns, data in self._own(turn, shift_ns):
                time_ns = min(max(time_ns, self._first_ns), self._last_ns) + shift_ns
                shifted.append(Message(topic.name, time_ns, data))
            yield from sorted(shifted, key=lambda message: message.time_ns)

    def _own(self, turn: int, by_ns: int) -> Iterator[tuple[topics.Topic, int, bytes]]:
        ids, episodes = turn * len(self._marks), turn * self._episodes
        for mark in self._marks:
            moved = replace(mark, time_ns=mark.time_ns + by_ns, episode=mark.episode + episodes)
            moved = replace(moved, id=mark.id + ids, target=mark.target and mark.target + ids)
            yield topics.MARKS, mark.time_ns, moved.encode()
        for limit in self._limits:
            time_ns, index = nanoseconds(limit.header.stamp), limit.episode + episodes
            data = encode_episode_mark(
                limit.action, index, time_ns + by_ns, limit.task, limit.outcome
            )
            yield topics.EPISODES, time_ns, data
        for number, event in enumerate(self._events, turn * len(self._events) + 1):
            later = replace(
                event,
                id=number,
                time_ns=event.time_ns + by_ns,
                end_ns=event.end_ns and event.end_ns + by_ns,
                detected_ns=event.detected_ns + by_ns,
            )
            yield topics.EVENTS, event.detected_ns, later.encode()
        for piece in self._pieces:
            next_piece = replace(
                piece,
                index=piece.index + turn * len(self._pieces),
                from_stamp_ns=piece.from_stamp_ns + by_ns,
                until_stamp_ns=piece.until_stamp_ns + by_ns,
            )
            yield topics.CLOCK_MAPS, piece.from_stamp_ns + piece.offset_ns, next_piece.encode()


def _shifted(message: Message, by_ns: int) -> Message:
    topic, time_ns, data = message
    seconds, rest = _STAMP.unpack_from(data, 4)
    stamp = _STAMP.pack(*divmod(seconds * SECOND + rest + by_ns, SECOND))
    return Message(topic, time_ns + by_ns, data[:4] + stamp + data[12:])


def long_session(folder: Path, minutes: float) -> Path:
    """Write the session, unless an earlier run has. An hour takes 5 GB."""
    if folder.exists():
        return folder
    draft = folder.with_suffix(".partial")
    shutil.rmtree(draft, ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        sim.write_session(Path(scratch, "base"), sim.SimSettings())
        base = Recording(Path(scratch, "base"))
        loop, rig_text = _Loop(base), sim.Simulation(sim.SimSettings()).rig_text
    messages = loop.messages(-(-round(minutes * 60 * SECOND) // loop.length_ns))
    taxonomy = base.session.taxonomy if base.session else None
    write_session(draft, rig_text, [*loop.sensors, *_OWN], messages, "simulation", taxonomy)
    with closing(MarkFile(draft)) as labels:
        labels.append(Recording(draft).marks())
    return draft.rename(folder)
