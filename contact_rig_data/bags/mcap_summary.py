"""Open a closed MCAP file from the summary at its end, without reading its messages.

A wrong summary would hide messages silently. So it is used only if it agrees with its checksum,
with itself, and with the heads of the chunks. Otherwise ``mcap_scan`` reads the whole file.

A long file has very many chunk indexes, so they are parsed together with numpy. The body of each
is laid out as follows::

    8 bytes    the chunk's first receive time
    8          its last receive time
    8          its offset in the file
    8          its size in the file
    4          the size of the following list
    10 each    for each channel in the chunk, its ID (2) and the offset of its message index (8)
    8          the size of all its message indexes together
    4 + n      the name of its compression
    8          the size of its records as they are stored
    8          the size of its records once they are decompressed

``mcap_format`` explains the other records and the words.
"""

import math
import struct

import numpy as np
from zlib_ng.zlib_ng import crc32

from contact_rig.messages.message import Bytes, Offsets, gather_bytes
from contact_rig_data.bags.limits import MAX_RECORD_BYTES, MAX_TIME_NS
from contact_rig_data.bags.mcap_chunks import RunReader
from contact_rig_data.bags.mcap_format import (
    CHUNK_INDEX,
    FOOTER,
    MAGIC,
    MESSAGE_INDEX_ENTRY_BYTES,
    MESSAGE_INDEX_HEAD,
    UNSEEN_SCHEMA,
    McapContents,
    MessageRun,
    RunTable,
    run_column,
    split_records,
)

# The most chunk heads that are compared with the summary on opening, since each costs a seek. The
# others are checked when their chunks are read. Chosen by judgement.
MAX_HEADS_CHECKED = 1024

# The end of a closed file: the footer's opcode and length, where the summary starts, where its
# table of offsets starts, the summary's CRC, and the magic.
_FILE_END = struct.Struct("<BQQQI8s")
# The CRC covers the summary and this much of the footer, which is all that comes before the CRC.
_CHECKED_FOOTER_BYTES = 25
# Where the size of the list of channels lies in a chunk index, and where the list itself starts.
_LIST_SIZE_OFFSET = 32
_LIST_OFFSET = 36
# The size of one item of that list.
_LIST_ITEM_BYTES = 10


def read_summary(reader: RunReader, file_bytes: int) -> McapContents | None:
    """Return what a file of this size holds, or None if it has no summary that can be trusted."""
    footer_start = file_bytes - _FILE_END.size
    if footer_start < len(MAGIC):
        return None
    file_end = reader.read(footer_start, _FILE_END.size)
    opcode, _, summary_start, _, crc, magic = _FILE_END.unpack(file_end)
    if opcode != FOOTER or magic != MAGIC or not 0 < summary_start < footer_start:
        return None

    summary_bytes = footer_start - summary_start
    if summary_bytes > MAX_RECORD_BYTES:
        return None
    summary = reader.read(summary_start, summary_bytes + _CHECKED_FOOTER_BYTES)
    if crc and crc32(summary) != crc:
        return None

    try:
        contents = _parse_summary(summary)
    except (struct.error, IndexError, ValueError):
        return None
    if _is_consistent(contents, summary_start) and _matches_chunk_heads(contents.runs, reader):
        return contents
    return None


def _parse_summary(summary: bytes) -> McapContents:
    """Parse a summary. A damaged one raises ``struct.error``, ``IndexError`` or ``ValueError``."""
    chunk_index_starts = []
    other_records = []
    for opcode, start, end in split_records(summary):
        if opcode == CHUNK_INDEX:
            chunk_index_starts.append(start)
        else:
            other_records.append((opcode, start, end))

    contents = McapContents(is_closed=True)
    # In order of opcode, schemas come before the channels that use them.
    for opcode, start, end in sorted(other_records):
        contents.declare(opcode, summary[start:end])

    data = np.frombuffer(summary, np.uint8)
    starts = np.array(chunk_index_starts, np.int64)
    (list_bytes,) = _read_numbers(data, starts + _LIST_SIZE_OFFSET, "<u4")
    channel_counts = list_bytes // _LIST_ITEM_BYTES
    fits_summary = channel_counts.sum() * _LIST_ITEM_BYTES <= len(data)
    if not (len(starts) and channel_counts.all() and fits_summary):
        raise ValueError("there are no message indexes")
    list_ends = starts + _LIST_OFFSET + channel_counts * _LIST_ITEM_BYTES
    contents.runs = _parse_runs(data, starts, list_ends)
    _find_runs_of_channels(contents, data, list_ends, channel_counts)
    return contents


def _read_numbers(data: Bytes, starts: Offsets, dtype: str, count: int = 1) -> Offsets:
    """Return (count, N) integers: the ``count`` that follow each of (N,) ``starts`` in ``data``."""
    raw = gather_bytes(data, starts, count * np.dtype(dtype).itemsize)
    return raw.view(dtype).T.astype(np.int64)


def _parse_runs(data: Bytes, starts: Offsets, list_ends: Offsets) -> RunTable:
    """Return the run of each chunk index, from (R,) where its body starts and its list ends."""
    start_ns, end_ns, offset, file_bytes = _read_numbers(data, starts, "<i8", 4)
    (index_bytes,) = _read_numbers(data, list_ends, "<i8")
    (name_bytes,) = _read_numbers(data, list_ends + 8, "<u4")
    _, plain_bytes = _read_numbers(data, list_ends + 12 + name_bytes, "<i8", 2)
    is_chunk = np.ones_like(offset)
    columns = (offset, file_bytes, plain_bytes, is_chunk, index_bytes, start_ns, end_ns)
    return np.stack(columns, axis=1)


def _find_runs_of_channels(
    contents: McapContents, data: Bytes, list_ends: Offsets, channel_counts: Offsets
) -> None:
    """Set ``contents.runs_of_channel`` from the chunk indexes' lists of message indexes.

    Args:
        contents: Has its runs, and the counts from the statistics.
        data: The summary.
        list_ends: (R,) where each chunk index's list ends in the summary.
        channel_counts: (R,) how many items each list has.

    Raises:
        ValueError: The message indexes and the statistics give a channel different counts.
    """
    # From here on, arrays have one element for each item of each list: one for each message index.
    run_rows = np.arange(len(list_ends)).repeat(channel_counts)
    items_to_list_end = np.cumsum(channel_counts)[run_rows] - np.arange(len(run_rows))
    item_starts = list_ends[run_rows] - _LIST_ITEM_BYTES * items_to_list_end
    (channel_ids,) = _read_numbers(data, item_starts, "<u2")
    (index_starts,) = _read_numbers(data, item_starts + 2, "<i8")

    file_order = np.argsort(index_starts, kind="stable")
    run_rows = run_rows[file_order]
    channel_ids = channel_ids[file_order]
    index_starts = index_starts[file_order]

    # A message index reaches to the next one, or to the end of its chunk's indexes. That gives its
    # size, and so its number of messages, without reading it.
    next_starts = np.append(index_starts[1:], np.iinfo(np.int64).max)
    index_ends = np.minimum(next_starts, _ends_with_indexes(contents.runs)[run_rows])
    entry_bytes = index_ends - index_starts - MESSAGE_INDEX_HEAD.size
    message_counts = entry_bytes // MESSAGE_INDEX_ENTRY_BYTES

    totals = np.bincount(channel_ids, message_counts)
    indexed = {channel_id: totals[channel_id] for channel_id in np.flatnonzero(totals).tolist()}
    stated = {channel_id: count for channel_id, count in contents.counts.items() if count}
    if indexed != stated:
        raise ValueError("the indexes and the statistics give different counts")

    # Group the indexes that have any message by their channel.
    filled = np.flatnonzero(message_counts > 0)
    by_channel = filled[np.argsort(channel_ids[filled], kind="stable")]
    unique_ids, group_starts = np.unique(channel_ids[by_channel], return_index=True)
    groups = np.split(run_rows[by_channel], group_starts[1:])
    contents.runs_of_channel = dict(zip(unique_ids.tolist(), groups, strict=True))


def _ends_with_indexes(runs: RunTable) -> Offsets:
    """Return (R,) where each run ends in the file, together with its message indexes."""
    ends = run_column(runs, "offset") + run_column(runs, "file_bytes")
    return ends + run_column(runs, "index_bytes")


def _is_consistent(contents: McapContents, summary_start: int) -> bool:
    """Return whether the parts of a summary agree with one another."""
    runs = contents.runs[np.argsort(run_column(contents.runs, "offset"))]
    # Absurd numbers are refused first, because the sums below could overflow with them.
    if runs.min() < 0 or runs.max() > MAX_TIME_NS:
        return False
    if run_column(runs, "index_bytes").max() >= summary_start:
        return False

    next_starts = np.append(run_column(runs, "offset")[1:], summary_start)
    runs_overlap = (_ends_with_indexes(runs) > next_starts).any()
    span_of_runs = (run_column(runs, "start_ns").min(), run_column(runs, "end_ns").max())
    return bool(
        not runs_overlap
        and contents.span == span_of_runs
        and contents.counts.total() == contents.promised_count
        and contents.runs_of_channel.keys() <= contents.channels.keys()
        and all(info.schema is not UNSEEN_SCHEMA for _, info in contents.channels.values())
    )


def _matches_chunk_heads(runs: RunTable, reader: RunReader) -> bool:
    """Return whether evenly spaced chunks have the sizes and the times that the summary gives."""
    step = math.ceil(len(runs) / MAX_HEADS_CHECKED)
    for run in map(MessageRun._make, runs[::step].tolist()):
        head = reader.chunk_head_at(run.offset)
        if head is None:
            return False
        found = (head.record_bytes, head.plain_bytes, head.start_ns, head.end_ns)
        if found != (run.file_bytes, run.plain_bytes, run.start_ns, run.end_ns):
            return False
    return True
