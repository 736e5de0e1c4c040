"""One MCAP file, whole or cut short."""

import math
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from contact_rig.errors import BagError
from contact_rig.messages.schema import Schema
from contact_rig_data.bags import mcap_records as mcap
from contact_rig_data.bags.batch import BATCH_BYTES, Batch, take_until
from contact_rig_data.bags.mcap_records import MESSAGE_HEAD, PREFIX, Fields, Run
from contact_rig_data.bags.storage import TopicInfo, add_topic, offers_latched

_RUN_BYTES = 1 << 20
_HEAD_BYTES = 256


class McapStorage:
    """Uses the file's own statistics when it was closed, and counts for itself otherwise."""

    def __init__(self, path: Path, salvage: bool = False) -> None:
        self._path = path
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, tuple[str, TopicInfo]] = {}
        self._runs: list[Run] = []
        self._counts: Counter[int] = Counter()
        self.span: tuple[int, int] | None = None
        self.truncated, self.damaged = True, 0
        with path.open("rb") as file:
            self._index(file, path.stat().st_size)
            uncounted = not self._counts or self._counts.keys() - self._channels.keys()
            if salvage or self.truncated or self.damaged or uncounted:
                self._count(file, salvage or self.truncated or self.damaged > 0)
        # Messages whose channel was declared only in a damaged chunk cannot be read either.
        self.damaged += bool(self._counts.keys() - self._channels.keys())
        self.topics: dict[str, TopicInfo] = {}
        for key, (topic, info) in self._channels.items():
            add_topic(self.topics, topic, replace(info, count=self._counts[key]))

    def batches(self, topics: Collection[str], from_ns: int) -> Iterator[Batch]:
        """The messages on ``topics``, in order of receive time even where chunks overlap."""
        wanted = {key: topic for key, (topic, _) in self._channels.items() if topic in topics}
        runs = [run for run in self._runs if not run.channels or run.channels & wanted.keys()]
        runs = sorted((run for run in runs if run.end_ns >= from_ns), key=attrgetter("start_ns"))
        batch: Batch = {topic: ([], []) for topic in wanted.values()}
        by_key, size = {key: batch[topic] for key, topic in wanted.items()}, 0
        with self._path.open("rb") as file:
            for run in runs if wanted else ():
                if size >= BATCH_BYTES:
                    yield take_until(batch, run.start_ns)
                    size = 0
                data = run.read(file)
                mcap.collect_messages(data, by_key)
                size += len(data)
        yield take_until(batch, math.inf)

    def _index(self, file: BinaryIO, size: int) -> None:
        magic = file.read(len(mcap.MAGIC))
        if not mcap.MAGIC.startswith(magic):
            raise BagError("it is not an MCAP file.")
        position = len(mcap.MAGIC)
        while self.truncated and position + PREFIX.size <= size:
            file.seek(position)
            opcode, length = PREFIX.unpack(file.read(PREFIX.size))
            start, position = position + PREFIX.size, position + PREFIX.size + length
            head = file.read(_HEAD_BYTES) if opcode == mcap.CHUNK else b""
            if run := mcap.chunk_at(start, length, head, size):
                self._runs.append(run)
            elif opcode in (0, mcap.CHUNK) or position > size:
                position = mcap.next_chunk(file, start, size)
                self.damaged += position < size
            elif opcode == mcap.MESSAGE:
                time_ns = MESSAGE_HEAD.unpack(file.read(MESSAGE_HEAD.size))[2]
                self._add_loose(start - PREFIX.size, position, time_ns)
            elif opcode == mcap.MESSAGE_INDEX and self._runs:
                self._runs[-1].channels.update(Fields(file.read(2)).numbers("H"))
            elif opcode in (mcap.SCHEMA, mcap.CHANNEL, mcap.STATISTICS):
                self._declare(opcode, Fields(file.read(length)))
            self.truncated = opcode != mcap.FOOTER

    def _add_loose(self, start: int, end: int, time_ns: int) -> None:
        last = self._runs[-1] if self._runs else None
        if last and not last.size and last.offset + last.length == start < last.offset + _RUN_BYTES:
            last.length, last.start_ns = end - last.offset, min(last.start_ns, time_ns)
            last.end_ns = max(last.end_ns, time_ns)
        else:
            self._runs.append(Run(start, end - start, time_ns, time_ns))

    def _declare(self, opcode: int, fields: Fields) -> None:
        if opcode == mcap.SCHEMA:
            (key,), name, language = fields.numbers("H"), fields.text(), fields.text()
            text = fields.text() if language in ("ros2msg", "ros2idl", "ros1msg") else ""
            name = name.replace("/", "/msg/") if name.count("/") == 1 else name
            self._schemas[key] = Schema(name, text, language)
        elif opcode == mcap.CHANNEL:
            (key, schema), topic, form = fields.numbers("HH"), fields.text(), fields.text()
            latched = offers_latched(fields.mapping().get("offered_qos_profiles", ""))
            info = TopicInfo(self._schemas.get(schema, Schema("unknown")), 0, latched, form)
            self._channels[key] = topic, info
        else:
            total, *_, start_ns, end_ns = fields.numbers("QHIIIIQQ")
            self._counts = Counter(dict(struct.iter_unpack("<HQ", fields.block())))
            self.span = (start_ns, end_ns) if total else None
            if not self._schemas:
                self._counts.clear()  # The definitions are only inside the chunks.

    def _whole_runs(self, file: BinaryIO, salvage: bool) -> Iterator[tuple[Run, bytes]]:
        runs, self._runs = self._runs, []
        for run in runs:
            try:
                data = run.read(file)
            except BagError:
                if not salvage:
                    raise
                self.damaged += 1
            else:
                self._runs.append(run)
                yield run, data

    def _count(self, file: BinaryIO, salvage: bool) -> None:
        self._counts, self.span = Counter(), None
        for run, data in self._whole_runs(file, salvage):
            times = list(self.span or ())
            run.channels.clear()
            for opcode, start, end in mcap.records(data):
                if opcode == mcap.MESSAGE:
                    key, _, time_ns, _ = MESSAGE_HEAD.unpack_from(data, start)
                    self._counts[key] += 1
                    run.channels.add(key)
                    times.append(time_ns)
                elif opcode in (mcap.SCHEMA, mcap.CHANNEL):
                    self._declare(opcode, Fields(data[start:end]))
            self.span = (min(times), max(times)) if times else None
