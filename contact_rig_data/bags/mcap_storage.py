"""One MCAP file, whole or cut short."""

import io
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from contact_rig.errors import BagError
from contact_rig.messages.message import Offsets, PackedMessages
from contact_rig_data.bags.batch import STRETCH_BYTES, Backlog, Span, Stretch, in_order
from contact_rig_data.bags.limits import MAX_TIME_NS
from contact_rig_data.bags.mcap_chunks import RunReader
from contact_rig_data.bags.mcap_records import MAGIC, Run
from contact_rig_data.bags.mcap_summary import read_summary
from contact_rig_data.bags.mcap_table import load
from contact_rig_data.bags.mcap_walk import walk
from contact_rig_data.bags.storage import TopicInfo, add_topic

_ADVICE = "'contact-rig recover' copies all that can be saved."


class McapStorage:
    """Opens through the file's summary where that holds up, and reads all of the file otherwise."""

    def __init__(self, path: Path, salvage: bool = False) -> None:
        self._path, size = path, path.stat().st_size
        with io.FileIO(path) as file:
            reader = RunReader(file)
            if not MAGIC.startswith(reader.read(0, len(MAGIC))):
                raise BagError("it is not an MCAP file.")
            contents = None if salvage else read_summary(reader, size)
            try:
                self._contents = contents = contents or walk(reader, size, salvage)
            except BagError as error:
                raise BagError(f"{error} {_ADVICE}") from error
        self.span, self.damaged = contents.span, contents.damaged
        self.truncated, self.promised = not contents.closed, contents.promised
        self.topics: dict[str, TopicInfo] = {}
        for key, (topic, info) in contents.channels.items():
            add_topic(self.topics, topic, replace(info, count=contents.counts[key]))

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """The messages on ``topics``, in order of receive time even where chunks overlap."""
        keys: dict[str, list[int]] = {}
        for key, (topic, _) in self._contents.channels.items():
            if topic in topics and key in self._contents.holders:
                keys.setdefault(topic, []).append(key)
        backlog, done_ns = Backlog(), 0
        with io.FileIO(self._path) as file:
            reader = RunReader(file)
            for runs, until_ns in _groups(self._runs(keys, span)):
                try:
                    stretch = _read(reader, runs, keys)
                    if any(times[0] < done_ns for times, _ in stretch.values()):
                        raise BagError("a message is earlier than its chunk says.")
                except BagError as error:
                    raise BagError(f"{error} {_ADVICE}") from error
                yield backlog.push(stretch, until_ns)
                done_ns = until_ns

    def _runs(self, keys: dict[str, list[int]], span: Span) -> Offsets:
        """The runs that hold any of the channels during ``span``, by their first time."""
        runs = self._contents.runs
        wanted = np.zeros(len(runs), bool)
        for key in (key for each in keys.values() for key in each):
            wanted[self._contents.holders[key]] = True
        every = Run(*runs.T)
        runs = runs[wanted & (every.end_ns >= span[0]) & (every.start_ns <= span[1])]
        return runs[np.lexsort((Run(*runs.T).offset, Run(*runs.T).start_ns))]


def _groups(runs: Offsets) -> Iterator[tuple[list[Run], int]]:
    """Runs to read together, and the time before which no later run has a message."""
    # The first group is small, for those who want only a first message.
    group, size = list[Run](), STRETCH_BYTES * 15 // 16
    for run in (Run(*row.tolist()) for row in runs):
        if group and size + run.size > STRETCH_BYTES:
            yield group, run.start_ns
            group, size = [], 0
        group.append(run)
        size += run.size
    if group:
        yield group, MAX_TIME_NS


def _read(reader: RunReader, runs: list[Run], keys: dict[str, list[int]]) -> Stretch:
    """Where each topic's messages are of one length, they are copied out and the buffer reused."""
    table, stretch = load(reader, runs), Stretch()
    for topic, own in keys.items():
        rows = np.concatenate([(table.channels == key).nonzero()[0] for key in own])
        if len(own) > 1:
            rows = rows[np.argsort(table.bodies.starts[rows], kind="stable")]
        if len(rows):
            stretch[topic] = in_order(table.times[rows], table.bodies[rows])
    if all(bodies.length is not None for _, bodies in stretch.values()):
        stretch = {
            topic: (ns, PackedMessages.joined([bodies])) for topic, (ns, bodies) in stretch.items()
        }
        reader.reuse(table.bodies.buffer)
    return stretch
