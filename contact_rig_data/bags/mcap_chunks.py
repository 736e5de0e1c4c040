"""Load runs of an MCAP file, and find where each message lies in them.

This is where reading spends its time. ``load_messages`` decompresses several runs into one buffer,
and gives the channel, time and position of every message as arrays. No message is copied.

There are two ways to find the messages:

- The message indexes after a chunk list their offsets, so numpy can fetch all their heads at once.
  An index has no checksum, so it is used only if it proves right: each entry must point at a
  message of its channel and its time, and together these messages must fill the chunk exactly.
- Any other run is scanned record by record, in Python. That includes each chunk that also holds a
  schema or a channel record.

``mcap_format`` explains the records and the words.
"""

import io
from collections.abc import Sequence
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32  # With zlib's, reading takes 30 to 50% longer.

from contact_rig.errors import BagError
from contact_rig.messages.message import Bytes, Offsets, PackedMessages, gather_bytes
from contact_rig.samples import Mask, Times
from contact_rig_data.bags.limits import MAX_RECORDS_PER_BYTE, check_size, check_times
from contact_rig_data.bags.mcap_format import (
    CHANNEL,
    MAX_CHUNK_HEAD_BYTES,
    MESSAGE,
    MESSAGE_HEAD_BYTES,
    MESSAGE_INDEX,
    MESSAGE_INDEX_ENTRY_BYTES,
    MESSAGE_INDEX_HEAD,
    PREFIX,
    SCHEMA,
    ChunkHead,
    MessageRun,
    split_records,
)

Declaration = tuple[int, bytes]
"""The opcode and the body of a record for ``McapContents.declare``."""

# The start of a message record, as numpy reads it. Only the send time follows before the data.
_MESSAGE_HEAD = np.dtype(
    [
        ("opcode", "u1"),
        ("length", "<i8"),
        ("channel_id", "<u2"),
        ("sequence", "<u4"),
        ("time_ns", "<i8"),
    ]
)
# How much of a message record's body comes before its data.
_MESSAGE_FIELD_BYTES = MESSAGE_HEAD_BYTES - PREFIX.size


class RunReader:
    """Reads and decompresses the runs of one open MCAP file. It serves one thread."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self._zstd = zstandard.ZstdDecompressor()
        self._spare_buffer = np.empty(0, np.uint8)

    def read(self, offset: int, size_bytes: int) -> bytes:
        """Return bytes of the file as they are stored; fewer if the file ends first."""
        self._file.seek(offset)
        return self._file.read(size_bytes)

    def chunk_head_at(self, offset: int) -> ChunkHead | None:
        """Return the head of the chunk that begins at ``offset``; None if there is no sound one."""
        return ChunkHead.parse(self.read(offset, MAX_CHUNK_HEAD_BYTES))

    def take_buffer(self, size_bytes: int) -> Bytes:
        """Return a buffer of at least this size. It is the recycled one, if that will do."""
        spare = self._spare_buffer
        self._spare_buffer = np.empty(0, np.uint8)
        if len(spare) >= size_bytes:
            return spare
        # An eighth more, so that it will also do for the next runs if they are a little larger.
        return np.empty(size_bytes + size_bytes // 8, np.uint8)

    def recycle_buffer(self, buffer: Bytes) -> None:
        """Take back a buffer that nothing needs. Fresh memory costs as much as decompressing."""
        self._spare_buffer = buffer

    def fill(self, run: MessageRun, target: memoryview) -> tuple[int, bool]:
        """Put the records of a run into ``target``, whose size is the run's ``plain_bytes``.

        Returns:
            How many bytes were filled, and whether the run is a chunk that the end of the file has
            cut short. Such a chunk gives what can be decompressed, and is not checked.

        Raises:
            BagError: The chunk is damaged, or its compression is unknown.
        """
        if not run.is_chunk:
            self._file.seek(run.offset)
            return self._file.readinto(target), False

        where = f"the chunk at byte {run.offset}"
        head = self.chunk_head_at(run.offset)
        if head is None or head.record_bytes < run.file_bytes:
            raise BagError(f"{where} has a damaged head.")
        is_cut = head.record_bytes > run.file_bytes

        self._file.seek(run.offset + head.head_bytes)
        stored_bytes = run.file_bytes - head.head_bytes
        try:
            filled_bytes = self._decompress(head.compression, stored_bytes, target)
        except (zstandard.ZstdError, RuntimeError) as error:  # The lz4 package raises the second.
            if is_cut:
                return 0, True
            raise BagError(f"{where} is damaged: {error}.") from error
        if is_cut:
            return filled_bytes, True

        if filled_bytes != head.plain_bytes:
            raise BagError(f"{where} holds {filled_bytes} bytes, and says {head.plain_bytes}.")
        if head.crc and crc32(target) != head.crc:
            raise BagError(f"{where} fails its checksum.")
        return filled_bytes, False

    def _decompress(self, compression: str, stored_bytes: int, target: memoryview) -> int:
        """Decompress the file's next bytes into ``target``, and return how many it was given."""
        if not compression:
            return self._file.readinto(target[:stored_bytes])
        stored = self._file.read(stored_bytes)
        if compression == "zstd":
            return self._zstd.stream_reader(stored, read_across_frames=True).readinto(target)
        if compression != "lz4":
            raise BagError(f"a chunk uses the unknown compression '{compression}'.")
        import lz4.frame  # Few bags need it, and start-up must stay light.

        plain = lz4.frame.LZ4FrameDecompressor().decompress(stored, len(target))
        target[: len(plain)] = plain
        return len(plain)


class MessageTable(NamedTuple):
    """All N messages of some runs. Those of any one channel are in the order of the file.

    Attributes:
        channel_ids: (N,) the channel of each message.
        times_ns: (N,) the receive times.
        messages: The serialised messages, in the buffer that holds the runs' records.
        declarations: The schema and channel records that lie among the messages.
    """

    channel_ids: NDArray[np.uint16]
    times_ns: Times
    messages: PackedMessages
    declarations: list[Declaration]


def load_messages(reader: RunReader, runs: Sequence[MessageRun]) -> MessageTable:
    """Read runs into one buffer, one after another, and find their messages.

    Raises:
        BagError: A run is damaged or too large, or a receive time is impossible.
    """
    for run in runs:
        check_size(run.plain_bytes, f"the record at byte {run.offset}")
    # Run i lies in the buffer from bounds[i] to bounds[i + 1].
    bounds = [0, *accumulate(run.plain_bytes for run in runs)]
    # The room for one more head lets an index entry that points past the end be tested safely.
    buffer = reader.take_buffer(bounds[-1] + MESSAGE_HEAD_BYTES)
    views = [buffer.data[start:end] for start, end in pairwise(bounds)]
    fills = [reader.fill(run, view) for run, view in zip(runs, views, strict=True)]

    indexes = [reader.read(run.offset + run.file_bytes, run.index_bytes) for run in runs]
    starts, heads, is_proven = _find_by_index(buffer, np.array(bounds), indexes)

    declarations: list[Declaration] = []
    if not is_proven.all():
        parts = [starts]
        for row in np.flatnonzero(~is_proven).tolist():
            filled_bytes, is_cut = fills[row]
            found = _find_by_scanning(runs[row], views[row][:filled_bytes], is_cut, declarations)
            parts.append(bounds[row] + found)
        starts = np.sort(np.concatenate(parts), kind="stable")
        heads = _read_heads(buffer, starts)

    times_ns = heads["time_ns"].copy()
    # The file's times are unsigned, so one that looks negative here is really too late.
    check_times(0, int(times_ns.view(np.uint64).max(initial=0)))
    data_bytes = heads["length"] - _MESSAGE_FIELD_BYTES
    messages = PackedMessages(buffer, starts + MESSAGE_HEAD_BYTES, data_bytes)
    return MessageTable(heads["channel_id"].copy(), times_ns, messages, declarations)


def _read_heads(buffer: Bytes, starts: Offsets) -> NDArray[np.void]:
    """Return (N,) the ``_MESSAGE_HEAD`` of the records that begin at (N,) ``starts``."""
    return gather_bytes(buffer, starts, _MESSAGE_HEAD.itemsize).view(_MESSAGE_HEAD)[:, 0]


class _MessageIndexes(NamedTuple):
    """The M message indexes of some runs, and all their N entries, index after index.

    Attributes:
        run_rows: (M,) which run each index belongs to.
        channel_ids: (M,) the channel of each index.
        counts: (M,) how many entries each index has. None is empty.
        times_ns: (N,) the receive time in each entry.
        offsets: (N,) where each entry says its message begins, from the start of its run.
    """

    run_rows: Offsets
    channel_ids: Offsets
    counts: Offsets
    times_ns: Times
    offsets: Offsets


def _parse_indexes(indexes_of_runs: Sequence[bytes]) -> _MessageIndexes:
    """Parse the bytes that follow each run. Indexes that are broken or repeated are left out."""
    descriptions = []
    entry_blocks = []
    for run_row, data in enumerate(indexes_of_runs):
        seen_channel_ids = set()
        position = 0
        while position + MESSAGE_INDEX_HEAD.size <= len(data):
            opcode, length, channel_id, size = MESSAGE_INDEX_HEAD.unpack_from(data, position)
            start = position + MESSAGE_INDEX_HEAD.size
            position += PREFIX.size + length
            if opcode != MESSAGE_INDEX or channel_id in seen_channel_ids:
                continue
            if not size or size % MESSAGE_INDEX_ENTRY_BYTES:
                continue
            if start + size <= min(position, len(data)):
                seen_channel_ids.add(channel_id)
                descriptions.append((run_row, channel_id, size // MESSAGE_INDEX_ENTRY_BYTES))
                entry_blocks.append(data[start : start + size])
    run_rows, channel_ids, counts = np.array(descriptions, np.int64).reshape(-1, 3).T
    times_ns, offsets = np.frombuffer(b"".join(entry_blocks), "<i8").reshape(-1, 2).T
    return _MessageIndexes(run_rows, channel_ids, counts, times_ns, offsets)


def _find_by_index(
    buffer: Bytes, bounds: Offsets, indexes_of_runs: Sequence[bytes]
) -> tuple[Offsets, NDArray[np.void], Mask]:
    """Find messages through their indexes, and prove those against the records in the buffer.

    Args:
        buffer: The records of R runs.
        bounds: (R + 1,) where each run starts in the buffer, and where the last one ends.
        indexes_of_runs: For each run, the bytes of its message indexes.

    Returns:
        Where the messages of the proven runs start in the buffer; their heads, which are of use
        only if all runs are proven; and (R,) which runs are proven.
    """
    run_rows, channel_ids, counts, times_ns, offsets = _parse_indexes(indexes_of_runs)
    first_entries = counts.cumsum() - counts
    last_entries = first_entries + counts - 1
    total_bytes = int(bounds[-1])

    # Fetch the head that each entry points at. Seen as unsigned, a negative start is a huge one,
    # so a single minimum keeps all of them inside the buffer.
    starts = offsets + bounds[run_rows].repeat(counts)
    safe_starts = np.minimum(starts.view(np.uint64), np.uint64(total_bytes)).view(np.int64)
    heads = _read_heads(buffer, safe_starts)
    record_bytes = heads["length"] + PREFIX.size
    ends = starts + record_bytes

    # An entry is right if it lies after the entry before it, or the first of an index inside its
    # run, and if it points at a message of its time and its channel that has a possible size.
    is_right = np.ones(len(starts), bool)
    is_right[1:] = starts[1:] >= ends[:-1]
    is_right[first_entries] = starts[first_entries] >= bounds[run_rows]
    is_right &= (heads["opcode"] == MESSAGE) & (heads["time_ns"] == times_ns)
    is_right &= heads["channel_id"] == channel_ids.astype(np.uint16).repeat(counts)
    is_right &= (record_bytes >= MESSAGE_HEAD_BYTES) & (record_bytes <= total_bytes)
    is_right &= starts < total_bytes

    # An index is right if all its entries are, and its last message ends inside its run.
    is_index_right = np.logical_and.reduceat(is_right, first_entries)
    is_index_right &= ends[last_entries] <= bounds[run_rows + 1]

    # A run is proven if the messages of its indexes add up to its size. A wrong index adds NaN.
    bytes_of_index = np.where(is_index_right, np.add.reduceat(record_bytes, first_entries), np.nan)
    bytes_of_run = np.bincount(run_rows, bytes_of_index, len(indexes_of_runs))
    is_proven = bytes_of_run == bounds[1:] - bounds[:-1]
    if not is_proven.all():
        starts = starts[is_proven[run_rows].repeat(counts)]
    return starts, heads, is_proven


def _find_by_scanning(
    run: MessageRun, data: memoryview, is_cut: bool, declarations: list[Declaration]
) -> Offsets:
    """Return where each message record starts in ``data``, which holds the records of one run.

    Schema and channel records are appended to ``declarations``. Unless the run is cut short, its
    records must fill ``data``.
    """
    max_records = MAX_RECORDS_PER_BYTE * run.file_bytes
    body_starts = []
    end = 0
    for opcode, start, end in islice(split_records(data), max_records):
        if opcode == MESSAGE:
            if end - start < _MESSAGE_FIELD_BYTES:
                raise BagError(f"a message after byte {run.offset} is shorter than its own head.")
            body_starts.append(start)
        elif opcode in (SCHEMA, CHANNEL):
            declarations.append((opcode, bytes(data[start:end])))
    if end < len(data) and not is_cut:
        raise BagError(f"the chunk at byte {run.offset} holds broken records, or absurdly many.")
    return np.array(body_starts, np.int64) - PREFIX.size
