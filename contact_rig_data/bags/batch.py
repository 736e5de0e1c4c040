"""A stretch of a bag, held topic by topic, which is how channels are decoded."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import attrgetter

from contact_rig.messages.message import Message

# Each topic's receive times, in order, and its serialised messages.
Batch = dict[str, tuple[list[int], list[bytes]]]
BATCH_BYTES = 2 << 20


def take_until(pending: Batch, time_ns: float) -> Batch:
    """Move the messages up to ``time_ns`` out of ``pending``, whose lists may be out of order."""
    taken: Batch = {}
    for topic, (times, data) in pending.items():
        if times != sorted(times):
            data[:] = [data[row] for row in sorted(range(len(times)), key=times.__getitem__)]
            times.sort()
        if count := bisect_right(times, time_ns):
            taken[topic] = times[:count], data[:count]
            del times[:count], data[:count]
    return taken


def within(batch: Batch, span: tuple[int, int]) -> Batch:
    """The part of ``batch`` from the first time of ``span`` to its last."""
    take_until(batch, span[0] - 1)
    return take_until(batch, span[1])


def to_batches(messages: Iterable[Message]) -> Iterator[Batch]:
    """Messages that are in order, grouped."""
    batch: Batch = {}
    size = 0
    for topic, time_ns, data in messages:
        times, bodies = batch.get(topic) or batch.setdefault(topic, ([], []))
        times.append(time_ns)
        bodies.append(data)
        size += len(data) + 32
        if size >= BATCH_BYTES:
            yield batch
            batch, size = {}, 0
    yield batch


def to_messages(batches: Iterable[Batch]) -> Iterator[Message]:
    """The inverse of ``to_batches``."""
    for batch in batches:
        rows = [m for topic, lists in batch.items() for m in map(Message, repeat(topic), *lists)]
        yield from sorted(rows, key=attrgetter("time_ns"))
