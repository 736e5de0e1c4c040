"""Where each message lies in some runs of an MCAP file.

A chunk's message indexes are used only if they prove right: each entry must point at a message
of its channel and time, and together these must fill the chunk. Any other run is scanned.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from contact_rig.errors import BagError
from contact_rig.messages.message import Bytes, Offsets, PackedMessages, gather_bytes
from contact_rig.samples import Mask, Times
from contact_rig_data.bags import mcap_records as mcap
from contact_rig_data.bags.limits import MAX_RECORDS_PER_BYTE, check_size, check_times
from contact_rig_data.bags.mcap_chunks import RunReader
from contact_rig_data.bags.mcap_records import MESSAGE_HEAD_BYTES, PREFIX, Run

_HEAD = np.dtype(
    [("opcode", "u1"), ("length", "<i8"), ("channel", "<u2"), ("count", "<u4"), ("time", "<i8")]
)
_INDEX_HEAD = struct.Struct("<BQHI")


class Table(NamedTuple):
    """Every message of the runs, those of one channel in file order, and the other records."""

    channels: NDArray[np.uint16]
    times: Times
    bodies: PackedMessages
    declarations: list[tuple[int, bytes]]


def load(reader: RunReader, runs: Sequence[Run]) -> Table:
    """Read ``runs`` into one buffer. Raises ``BagError`` if one of them is damaged."""
    for run in runs:
        check_size(run.size, f"the record at byte {run.offset}")
    bases = [0, *accumulate(run.size for run in runs)]
    buffer = reader.room(bases[-1] + MESSAGE_HEAD_BYTES)
    views = [buffer.data[base : base + run.size] for base, run in zip(bases, runs, strict=False)]
    filled = [reader.fill(run, view) for run, view in zip(runs, views, strict=True)]
    indexes = [reader.read(run.offset + run.length, run.index_length) for run in runs]
    starts, heads, proven = _indexed(buffer, np.array(bases), indexes)
    declarations: list[tuple[int, bytes]] = []
    if not proven.all():
        scanned = [
            bases[i] + _scan(runs[i], views[i][: filled[i][0]], filled[i][1], declarations)
            for i in np.flatnonzero(~proven).tolist()
        ]
        starts = np.sort(np.concatenate([starts, *scanned]), kind="stable")
        heads = _heads(buffer, starts)
    times = heads["time"].copy()
    check_times(0, int(times.view(np.uint64).max(initial=0)))
    lengths = heads["length"] - (MESSAGE_HEAD_BYTES - PREFIX.size)
    bodies = PackedMessages(buffer, starts + MESSAGE_HEAD_BYTES, lengths)
    return Table(heads["channel"].copy(), times, bodies, declarations)


def _heads(buffer: Bytes, starts: Offsets) -> NDArray[np.void]:
    return gather_bytes(buffer, starts, _HEAD.itemsize).view(_HEAD)[:, 0]


def _entries(indexes: Sequence[bytes]) -> tuple[Offsets, Offsets]:
    """(N, 2) times and offsets, and (R, 3) the run, channel and entry count of each index."""
    parts: dict[tuple[int, int, int], bytes] = {}
    for run, data in enumerate(indexes):
        position, seen = 0, set()
        while (start := position + _INDEX_HEAD.size) <= len(data):
            opcode, length, channel, size = _INDEX_HEAD.unpack_from(data, position)
            position += PREFIX.size + length
            whole = start + size <= min(position, len(data)) and size and not size % 16
            if opcode == mcap.MESSAGE_INDEX and whole and channel not in seen:
                parts[run, channel, size // 16] = data[start : start + size]
                seen.add(channel)
    entries = np.frombuffer(b"".join(parts.values()), "<i8").reshape(-1, 2)
    return entries, np.array(list(parts), np.int64).reshape(-1, 3)


def _indexed(
    buffer: Bytes, bases: Offsets, indexes: Sequence[bytes]
) -> tuple[Offsets, NDArray[np.void], Mask]:
    """The starts and heads of all indexed messages, and the runs whose indexes prove right.

    Unless all do, the starts are those of the proven runs, and the heads are of no use.
    """
    entries, lists = _entries(indexes)
    runs, channels, counts = lists.T
    firsts, end = counts.cumsum() - counts, int(bases[-1])
    starts = entries[:, 1] + bases[runs].repeat(counts)
    heads = _heads(buffer, np.minimum(starts.view(np.uint64), np.uint64(end)).view(np.int64))
    sizes = heads["length"] + PREFIX.size
    ends = starts + sizes
    right = np.ones(len(starts), bool)
    right[1:] = starts[1:] >= ends[:-1]
    right[firsts] = starts[firsts] >= bases[runs]
    right &= (heads["opcode"] == mcap.MESSAGE) & (heads["time"] == entries[:, 0])
    right &= heads["channel"] == channels.astype(np.uint16).repeat(counts)
    right &= (sizes >= MESSAGE_HEAD_BYTES) & (sizes <= end) & (starts < end)
    good = np.logical_and.reduceat(right, firsts) & (ends[firsts + counts - 1] <= bases[runs + 1])
    covered = np.where(good, np.add.reduceat(sizes, firsts), np.nan)
    proven = np.bincount(runs, covered, len(indexes)) == bases[1:] - bases[:-1]
    return starts if proven.all() else starts[proven[runs].repeat(counts)], heads, proven


def _scan(run: Run, data: memoryview, cut: bool, declarations: list[tuple[int, bytes]]) -> Offsets:
    """The start of each message record. Schemas and channels go to ``declarations``."""
    starts, end, least = [], 0, MESSAGE_HEAD_BYTES - PREFIX.size
    most = MAX_RECORDS_PER_BYTE * run.length
    for opcode, start, end in islice(mcap.records(data), most):
        if opcode == mcap.MESSAGE and end - start >= least:
            starts.append(start)
        elif opcode in (mcap.SCHEMA, mcap.CHANNEL):
            declarations.append((opcode, bytes(data[start:end])))
        elif opcode == mcap.MESSAGE:
            raise BagError(f"a message after byte {run.offset} is shorter than its own head.")
    if end < len(data) and not cut:
        raise BagError(f"the chunk at byte {run.offset} holds broken records, or absurdly many.")
    return np.array(starts, np.int64) - PREFIX.size
