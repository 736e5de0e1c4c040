"""A stretch of a bag, held topic by topic, which is how channels are decoded."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import attrgetter

import numpy as np

from contact_rig.errors import BagError
from contact_rig.messages.message import Message, PackedMessages
from contact_rig.samples import Times
from contact_rig_data.bags.limits import MAX_WAITING_BYTES

Span = tuple[int, int]
# Each topic's receive times, in order, and its serialised messages. No topic is empty.
Batch = dict[str, tuple[list[int], list[bytes]]]
# The same, as arrays.
Stretch = dict[str, tuple[Times, PackedMessages]]
STRETCH_BYTES = 16 << 20
OBJECT_BYTES = 256  # What Python needs for one message, beside its content.


def in_order(times: Times, bodies: PackedMessages) -> tuple[Times, PackedMessages]:
    """Sorted by time. Messages of equal time keep their order."""
    if (times[1:] >= times[:-1]).all():
        return times, bodies
    order = np.argsort(times, kind="stable")
    return times[order], bodies[order]


def within(stretch: Stretch, span: Span) -> Stretch:
    """The part of ``stretch`` from the first time of ``span`` to its last."""
    part: Stretch = {}
    for topic, (times, bodies) in stretch.items():
        if span[0] <= times[0] and times[-1] <= span[1]:
            part[topic] = times, bodies
        elif (first := times.searchsorted(span[0])) < (end := times.searchsorted(span[1], "right")):
            part[topic] = times[first:end], bodies[first:end]
    return part


class Backlog:
    """Puts stretches that overlap in time into one order."""

    def __init__(self) -> None:
        self._waiting: list[Stretch] = []

    def push(self, stretch: Stretch, until_ns: int) -> Stretch:
        """Add ``stretch``, and take out all that is no later than ``until_ns``."""
        ready = [within(each, (0, until_ns)) for each in (*self._waiting, stretch)]
        later = until_ns + 1, np.iinfo(np.int64).max
        # A copy, so that a few late messages do not keep their whole buffer alive.
        rest = {
            t: (ns, PackedMessages.joined([b])) for t, (ns, b) in within(stretch, later).items()
        }
        self._waiting = list(filter(None, [*(within(each, later) for each in self._waiting), rest]))
        if sum(len(b.buffer) for s in self._waiting for _, b in s.values()) > MAX_WAITING_BYTES:
            raise BagError(f"over {MAX_WAITING_BYTES >> 20} MiB of its chunks overlap in time.")
        topics = dict.fromkeys(topic for each in ready for topic in each)
        return {t: _merged([each[t] for each in ready if t in each]) for t in topics}


def _merged(parts: list[tuple[Times, PackedMessages]]) -> tuple[Times, PackedMessages]:
    if len(parts) == 1:
        return parts[0]
    times, bodies = zip(*parts, strict=True)
    return in_order(np.concatenate(times), PackedMessages.joined(bodies))


def to_stretches(messages: Iterable[tuple[str, int, bytes]]) -> Iterator[Stretch]:
    """Messages that are in order, grouped."""
    batch: Batch = {}
    size = 0
    for topic, time_ns, data in messages:
        times, bodies = batch.get(topic) or batch.setdefault(topic, ([], []))
        times.append(time_ns)
        bodies.append(data)
        size += len(data) + OBJECT_BYTES
        if size >= STRETCH_BYTES:
            yield _packed(batch)
            batch, size = {}, 0
    yield _packed(batch)


def _packed(batch: Batch) -> Stretch:
    return {
        topic: (np.array(ns, np.int64), PackedMessages.of(b)) for topic, (ns, b) in batch.items()
    }


def to_batch(stretch: Stretch) -> Batch:
    """``stretch`` as plain lists."""
    return {topic: (times.tolist(), list(bodies)) for topic, (times, bodies) in stretch.items()}


def to_messages(stretches: Iterable[Stretch]) -> Iterator[Message]:
    """The inverse of ``to_stretches``."""
    for batch in map(to_batch, stretches):
        rows = [m for topic, lists in batch.items() for m in map(Message, repeat(topic), *lists)]
        yield from sorted(rows, key=attrgetter("time_ns"))
