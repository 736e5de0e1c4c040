"""Open an MCAP file that has no usable summary, by reading all of it.

That is the case for a file whose recorder was killed, for a damaged one, and for one that was
written without indexes. The scan has two passes:

1. Walk from record to record, and note where the runs lie. Where a record makes no sense, search
   for the next chunk and go on from there.
2. Load each run, to count its messages and to learn its times and its channels.

``mcap_format`` explains the records and the words.
"""

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from contact_rig.errors import BagError
from contact_rig_data.bags.limits import MAX_RECORD_BYTES
from contact_rig_data.bags.mcap_chunks import Declaration, MessageTable, RunReader, load_messages
from contact_rig_data.bags.mcap_format import (
    CHANNEL,
    CHUNK,
    FOOTER,
    MAGIC,
    MAX_CHUNK_HEAD_BYTES,
    MESSAGE,
    MESSAGE_INDEX,
    PREFIX,
    SCHEMA,
    STATISTICS,
    ChunkHead,
    McapContents,
    MessageRun,
    run_table,
    split_records,
)

# How much is read at a time, to search for a chunk or to gather unchunked messages into a run.
# Chosen by judgement.
_BLOCK_BYTES = 1 << 20
# A broken chunk must end in this many zeros for that to count as the mark of a power cut, and not
# as the end of its last message. Chosen by judgement.
_MIN_TRAILING_ZEROS = 64
# What could be the start of a chunk: its opcode, and a length whose upper four bytes are zero.
_POSSIBLE_CHUNK = re.compile(rb"\x06(?=.{4}\0{4})", re.DOTALL)


def scan_file(reader: RunReader, file_bytes: int, salvage: bool) -> McapContents:
    """Return what a file holds, from reading all of it.

    Args:
        reader: The open file.
        file_bytes: Its size.
        salvage: Whether to count and skip damaged runs even in a file that is closed and
            otherwise looks whole. In any other file they always are.

    Raises:
        BagError: A run is damaged, and may not be skipped.
    """
    return _McapScan(reader, file_bytes).run(salvage)


class _McapScan:
    """One scan of a file, which fills in its contents."""

    def __init__(self, reader: RunReader, file_bytes: int) -> None:
        self._reader = reader
        self._file_bytes = file_bytes
        self._contents = McapContents()

    def run(self, salvage: bool) -> McapContents:
        """Make both passes. ``salvage`` is as for ``scan_file``."""
        runs, declarations = self._find_runs()
        skip_damage = salvage or not self._contents.is_closed or self._contents.damaged > 0
        self._count_messages(runs, declarations, skip_damage)
        return self._contents

    def _find_runs(self) -> tuple[list[MessageRun], list[Declaration]]:
        """Return the runs, still without their times, and the declarations outside them."""
        runs: list[MessageRun] = []
        declarations: list[Declaration] = []
        for opcode, part in self._walk_records():
            if opcode in (CHUNK, MESSAGE):
                runs.append(part)
            elif opcode == MESSAGE_INDEX and runs and runs[-1].is_chunk:
                chunk = runs[-1]
                if part.offset == chunk.offset + chunk.file_bytes + chunk.index_bytes:
                    runs[-1] = chunk._replace(index_bytes=chunk.index_bytes + part.file_bytes)
            elif opcode in (SCHEMA, CHANNEL, STATISTICS) and part.file_bytes <= MAX_RECORD_BYTES:
                record = self._reader.read(part.offset, part.file_bytes)
                declarations.append((opcode, record[PREFIX.size :]))
        return runs, declarations

    def _walk_records(self) -> Iterator[tuple[int, MessageRun]]:
        """Yield the opcode and the extent of each record outside the chunks, up to the footer.

        Unchunked messages that follow one another are yielded as one. The walk notes in the
        contents whether it met the footer, and how often it had to skip damage.
        """
        contents = self._contents
        position = len(MAGIC)
        while not contents.is_closed and position + PREFIX.size <= self._file_bytes:
            first_bytes = self._reader.read(position, MAX_CHUNK_HEAD_BYTES)
            opcode, body_bytes = PREFIX.unpack_from(first_bytes)
            size = PREFIX.size + body_bytes
            head = ChunkHead.parse(first_bytes) if opcode == CHUNK else None

            if head is not None:
                size = min(size, self._file_bytes - position)  # The file may end inside it.
                plain_bytes = head.plain_bytes if head.compression else size - head.head_bytes
                yield opcode, MessageRun(position, size, plain_bytes, is_chunk=True)
            elif opcode in (0, CHUNK) or position + size > self._file_bytes:
                next_chunk = self._find_next_chunk(position + 1)
                if next_chunk < self._file_bytes:  # Otherwise the file is merely cut short.
                    contents.damaged += 1
                size = next_chunk - position
            else:
                if opcode == MESSAGE:
                    block = self._reader.read(position, _BLOCK_BYTES)
                    # A message that is larger than the block is a run by itself.
                    size = _size_of_leading_run(block) or size
                # A damaged opcode can look like a footer. The true one is followed by the magic.
                contents.is_closed = opcode == FOOTER and first_bytes[size:].startswith(MAGIC)
                yield opcode, MessageRun(position, size, size)
            position += size

    def _find_next_chunk(self, start: int) -> int:
        """Return the offset of the first chunk from ``start`` on, or else the size of the file."""
        for block_start in range(start, self._file_bytes, _BLOCK_BYTES):
            block = self._reader.read(block_start, _BLOCK_BYTES + MAX_CHUNK_HEAD_BYTES)
            for match in _POSSIBLE_CHUNK.finditer(block):
                if ChunkHead.parse(block[match.start() : match.start() + MAX_CHUNK_HEAD_BYTES]):
                    return block_start + match.start()
        return self._file_bytes

    def _count_messages(
        self, runs: list[MessageRun], outer_declarations: list[Declaration], skip_damage: bool
    ) -> None:
        """Load every run, and complete the contents with those that hold messages."""
        filled_runs: list[MessageRun] = []
        counts: Counter[int] = Counter()
        runs_of_channel: dict[int, list[int]] = defaultdict(list)
        inner_channels: list[Declaration] = []
        for run, table in self._load_each(runs, skip_damage):
            self._reader.recycle_buffer(table.messages.buffer)
            self._declare(table.declarations)
            inner_channels += [each for each in table.declarations if each[0] == CHANNEL]
            if not len(table.times_ns):
                continue
            channel_ids, counts_in_run = np.unique(table.channel_ids, return_counts=True)
            for channel_id, count in zip(channel_ids.tolist(), counts_in_run.tolist(), strict=True):
                counts[channel_id] += count
                runs_of_channel[channel_id].append(len(filled_runs))
            start_ns = int(table.times_ns.min())
            end_ns = int(table.times_ns.max())
            filled_runs.append(run._replace(start_ns=start_ns, end_ns=end_ns))

        # The channels inside runs are declared once more, as their schemas may lie outside.
        self._declare(outer_declarations + list(dict.fromkeys(inner_channels)))

        contents = self._contents
        # Messages whose channel was declared only in a damaged chunk cannot be read either.
        if counts.keys() - contents.channels.keys():
            contents.damaged += 1
        # What was found replaces what a statistics record may have said.
        contents.counts = counts
        contents.runs = run_table(filled_runs)
        contents.runs_of_channel = {key: np.array(rows) for key, rows in runs_of_channel.items()}
        times_ns = [time_ns for run in filled_runs for time_ns in (run.start_ns, run.end_ns)]
        contents.span = (min(times_ns), max(times_ns)) if times_ns else None

    def _load_each(
        self, runs: list[MessageRun], skip_damage: bool
    ) -> Iterator[tuple[MessageRun, MessageTable]]:
        """Yield each run with its messages. Of a damaged run, yield the part that can be saved."""
        for run in runs:
            try:
                yield run, load_messages(self._reader, [run])
            except BagError:
                if not skip_damage:
                    raise
                self._contents.damaged += 1
                with suppress(BagError):
                    if saved := self._part_before_zeros(run):
                        yield saved, load_messages(self._reader, [saved])

    def _part_before_zeros(self, run: MessageRun) -> MessageRun | None:
        """Return the whole records of a chunk whose end a power cut has left as zeros.

        They are returned as an unchunked run. There is none if the chunk is damaged in another
        way, is compressed, or has a checksum, which a part of it could not be tested against.
        """
        if not run.is_chunk or run.plain_bytes > MAX_RECORD_BYTES:
            return None
        head = self._reader.chunk_head_at(run.offset)
        if head is None or head.compression or head.crc:
            return None
        records_start = run.offset + head.head_bytes
        written = self._reader.read(records_start, run.plain_bytes).rstrip(b"\0")
        if run.plain_bytes - len(written) < _MIN_TRAILING_ZEROS:
            return None
        size = _size_of_leading_run(written)
        return MessageRun(records_start, size, size) if size else None

    def _declare(self, declarations: list[Declaration]) -> None:
        """Pass over damaged declarations. Messages that depend on one are counted as damage."""
        for opcode, body in declarations:
            with suppress(struct.error):
                self._contents.declare(opcode, body)


def _size_of_leading_run(data: bytes) -> int:
    """Return how many of the first bytes are whole message, schema and channel records."""
    size = 0
    for opcode, _, end in split_records(data):
        if opcode not in (MESSAGE, SCHEMA, CHANNEL):
            break
        size = end
    return size
