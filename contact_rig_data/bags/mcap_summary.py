"""The contents of a closed MCAP file, from the summary at its end."""

import struct

import numpy as np
from zlib_ng.zlib_ng import crc32

from contact_rig.messages.message import Bytes, Offsets, gather_bytes
from contact_rig_data.bags import mcap_records as mcap
from contact_rig_data.bags.limits import MAX_RECORD_BYTES, MAX_TIME_NS
from contact_rig_data.bags.mcap_chunks import RunReader
from contact_rig_data.bags.mcap_records import Contents, Run

_FOOTER = struct.Struct("<BQQQI8s")
_CHECKED_FOOTER_BYTES = 25
_CHUNK_INDEX_HEAD_BYTES, _ENTRY_BYTES, _EMPTY_INDEX_BYTES = 36, 10, 15
# Each costs a seek. The heads of further chunks are checked when they are read.
_HEADS_CHECKED = 1024


def read_summary(reader: RunReader, size: int) -> Contents | None:
    """None if there is no summary, or if it disagrees with its checksum, itself or the chunks."""
    end = size - _FOOTER.size
    if end < len(mcap.MAGIC):
        return None
    opcode, _, start, _, crc, magic = _FOOTER.unpack(reader.read(end, _FOOTER.size))
    if (opcode, magic) != (mcap.FOOTER, mcap.MAGIC) or not 0 < start < end:
        return None
    if end - start > MAX_RECORD_BYTES:
        return None
    data = reader.read(start, end - start + _CHECKED_FOOTER_BYTES)
    if crc and crc32(data) != crc:
        return None
    try:
        contents = _parse(data)
    except (struct.error, IndexError, ValueError):
        return None
    return contents if _is_whole(contents, start) and _matches(contents.runs, reader) else None


def _parse(data: bytes) -> Contents:
    contents, starts, others = Contents(closed=True), [], []
    for opcode, start, end in mcap.records(data):
        if opcode == mcap.CHUNK_INDEX:
            starts.append(start)
        else:
            others.append((opcode, start, end))
    for opcode, start, end in sorted(others):  # Schemas before the channels that use them.
        contents.declare(opcode, data[start:end])
    _add_chunks(contents, np.frombuffer(data, np.uint8), np.array(starts, np.int64))
    return contents


def _add_chunks(contents: Contents, data: Bytes, starts: Offsets) -> None:
    """Read all chunk indexes at once. Raises ``ValueError`` if they contradict the statistics."""

    def numbers(at: Offsets, dtype: str, count: int = 1) -> Offsets:
        return (
            gather_bytes(data, at, count * np.dtype(dtype).itemsize).view(dtype).T.astype(np.int64)
        )

    start_ns, end_ns, offset, length = numbers(starts, "<i8", 4)
    (listed,) = numbers(starts + 32, "<u4") // _ENTRY_BYTES
    if not len(starts) or not listed.all() or listed.sum() * _ENTRY_BYTES > len(data):
        raise ValueError("there are no message indexes")
    tails = starts + _CHUNK_INDEX_HEAD_BYTES + listed * _ENTRY_BYTES
    (index_length,), (name,) = numbers(tails, "<i8"), numbers(tails + 8, "<u4")
    _, size = numbers(tails + 12 + name, "<i8", 2)
    fields = offset, length, size, np.ones_like(size), index_length, start_ns, end_ns
    contents.runs = np.stack(fields, axis=1)

    rows = np.arange(len(starts)).repeat(listed)
    entries = tails[rows] - _ENTRY_BYTES * (np.cumsum(listed)[rows] - np.arange(len(rows)))
    (channels,), (places,) = numbers(entries, "<u2"), numbers(entries + 2, "<i8")
    order = np.argsort(places, kind="stable")
    rows, channels, places = rows[order], channels[order], places[order]
    # A message index reaches to the next one, so its length gives away its count.
    ends = np.minimum(np.append(places[1:], MAX_TIME_NS), (offset + length + index_length)[rows])
    counts = (ends - places - _EMPTY_INDEX_BYTES) // 16
    totals = np.bincount(channels, counts)
    if {key: totals[key] for key in np.flatnonzero(totals).tolist()} != dict(+contents.counts):
        raise ValueError("the indexes and the statistics give different counts")
    order = np.flatnonzero(counts > 0)[np.argsort(channels[counts > 0], kind="stable")]
    keys, firsts = np.unique(channels[order], return_index=True)
    contents.holders = dict(zip(keys.tolist(), np.split(rows[order], firsts[1:]), strict=True))


def _is_whole(contents: Contents, data_end: int) -> bool:
    runs = Run(*contents.runs[np.argsort(contents.runs[:, 0])].T)
    ends = np.add(runs.offset, runs.length) + runs.index_length
    return bool(
        0 <= contents.runs.min() <= contents.runs.max() <= MAX_TIME_NS
        and np.max(runs.index_length) < data_end
        and (ends <= np.append(np.delete(runs.offset, 0), data_end)).all()
        and contents.span == (np.min(runs.start_ns), np.max(runs.end_ns))
        and contents.counts.total() == contents.promised
        and contents.holders.keys() <= contents.channels.keys()
        and all(info.schema is not mcap.UNKNOWN for _, info in contents.channels.values())
    )


def _matches(runs: Offsets, reader: RunReader) -> bool:
    for run in map(Run._make, runs[:: -(-len(runs) // _HEADS_CHECKED)].tolist()):
        chunk = reader.chunk_at(run.offset)
        found = chunk and (chunk.skip + chunk.stored, chunk.size, chunk.start_ns, chunk.end_ns)
        if found != (run.length, run.size, run.start_ns, run.end_ns):
            return False
    return True
