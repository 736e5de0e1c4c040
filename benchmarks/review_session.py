"""A long session at the demo's load, made by repeating a simulated one with shifted stamps.

Like a session that the demo records, it has a label file, and marks, proposals and the device
clocks' mappings in its bag.
"""

import math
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


class _RepeatedRecording:
    """A recording, held in memory so as to be written again and again.

    Attributes:
        sensors: The topics of its channels.
        length_ns: How much later each repeat is than the one before.
    """

    def __init__(self, base: Recording) -> None:
        channels = base.rig.channels.values()
        names = {name for c in channels for name in (c.topic, c.info_topic) if name}
        self.sensors = [
            topics.Topic(name, base.reader.topics[name].schema.msgtype) for name in sorted(names)
        ]
        self._messages = list(base.reader.messages(names))
        self._first_ns = self._messages[0].time_ns
        self._last_ns = self._messages[-1].time_ns
        self.length_ns = self._last_ns - self._first_ns + MILLISECOND
        self._marks = base.marks()
        self._episode_marks = base.decoded(topics.EPISODES)
        self._episode_count = len(base.episodes())
        self._events = find_proposals(base)
        base.read_all()  # Reading fits the device clocks.
        self._pieces = base.timeline.fitted

    def messages(self, count: int) -> Iterator[Message]:
        """Yield the messages of ``count`` repeats, in the order of time."""
        for turn in range(count):
            shift_ns = turn * self.length_ns
            shifted = [_shifted(message, shift_ns) for message in self._messages]
            for topic, time_ns, data in self._own_messages(turn, shift_ns):
                time_ns = min(max(time_ns, self._first_ns), self._last_ns) + shift_ns
                shifted.append(Message(topic.name, time_ns, data))
            yield from sorted(shifted, key=lambda message: message.time_ns)

    def _own_messages(self, turn: int, by_ns: int) -> Iterator[tuple[topics.Topic, int, bytes]]:
        """Yield one repeat's marks, episodes, events and clock mappings, numbered on from the last.

        Each comes with its topic and its receive time in the original.
        """
        ids = turn * len(self._marks)
        episodes = turn * self._episode_count
        for mark in self._marks:
            moved = replace(mark, time_ns=mark.time_ns + by_ns, episode=mark.episode + episodes)
            moved = replace(moved, id=mark.id + ids, target=mark.target and mark.target + ids)
            yield topics.MARKS, mark.time_ns, moved.encode()
        for boundary in self._episode_marks:
            time_ns = nanoseconds(boundary.header.stamp)
            index = boundary.episode + episodes
            data = encode_episode_mark(
                boundary.action, index, time_ns + by_ns, boundary.task, boundary.outcome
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
    """Return a message with its receive time and its header's stamp moved later."""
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
        loop = _RepeatedRecording(base)
        rig_text = sim.Simulation(sim.SimSettings()).rig_text
    repeats = math.ceil(minutes * 60 * SECOND / loop.length_ns)
    messages = loop.messages(repeats)
    taxonomy = base.session.taxonomy if base.session else None
    write_session(draft, rig_text, [*loop.sensors, *_OWN], messages, "simulation", taxonomy)
    with closing(MarkFile(draft)) as labels:
        labels.append(Recording(draft).marks())
    return draft.rename(folder)
