"""Stretches: the form in which messages leave a bag, a few megabytes at a time.

A stretch holds the messages of some period, topic by topic. Each topic has one array of receive
times and one buffer of messages. So a decoder can read thousands of messages in one numpy call, and
no Python object is made for each, which is what makes reading fast.

The stretches of one read follow one another: none has a message that is earlier than a message of
the stretch before it.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from operator import attrgetter

import numpy as np

from contact_rig.errors import BagError
from contact_rig.messages.message import Message, PackedMessages
from contact_rig.samples import Times
from contact_rig_data.bags.limits import MAX_WAITING_BYTES

Span = tuple[int, int]
"""A first and a last receive time in nanoseconds. Both are included."""

TimedMessages = tuple[Times, PackedMessages]
"""The (N,) receive times of one topic's messages, and those N serialised messages."""

Stretch = dict[str, TimedMessages]
"""Each topic's messages, in order of receive time. A topic with no message is left out."""

Batch = dict[str, tuple[list[int], list[bytes]]]
"""A stretch as plain lists."""

# About how much one stretch holds. It bounds the memory of a read, and is large enough that the
# fixed cost of each numpy call hardly counts. Chosen by judgement.
STRETCH_BYTES = 16 << 20
# Roughly what Python needs for one message besides its content. Counting it keeps a stretch of tiny
# messages from taking many times STRETCH_BYTES while it is gathered.
MESSAGE_OVERHEAD_BYTES = 256


def sort_by_time(times_ns: Times, messages: PackedMessages) -> TimedMessages:
    """Sort one topic's messages by their (N,) times. Those of equal time keep their order."""
    if (times_ns[1:] >= times_ns[:-1]).all():
        return times_ns, messages
    order = np.argsort(times_ns, kind="stable")
    return times_ns[order], messages[order]


def within(stretch: Stretch, span: Span) -> Stretch:
    """Return the part of a stretch that was received during ``span``. It shares the buffers."""
    first_ns, last_ns = span
    part: Stretch = {}
    for topic, (times_ns, messages) in stretch.items():
        if first_ns <= times_ns[0] and times_ns[-1] <= last_ns:
            part[topic] = (times_ns, messages)
            continue
        start = times_ns.searchsorted(first_ns)
        end = times_ns.searchsorted(last_ns, "right")
        if start < end:
            part[topic] = (times_ns[start:end], messages[start:end])
    return part


def compact(stretch: Stretch) -> Stretch:
    """Copy each topic's messages into a buffer of their own, so that the old one can be let go."""
    return {
        topic: (times_ns, PackedMessages.joined([messages]))
        for topic, (times_ns, messages) in stretch.items()
    }


class StretchMerger:
    """Turns stretches that overlap in time into stretches that follow one another.

    The chunks of a file may overlap, as when a converter wrote one topic after another. A message
    then waits here until no chunk that is still to be read can hold an earlier one.
    """

    def __init__(self) -> None:
        self._waiting: list[Stretch] = []

    def push(self, stretch: Stretch, until_ns: int) -> Stretch:
        """Add a stretch, and return all messages up to ``until_ns`` that are not yet returned.

        Args:
            stretch: The messages that were read next.
            until_ns: No later call brings a message that was received before this time.

        Raises:
            BagError: More than ``MAX_WAITING_BYTES`` would have to wait.
        """
        ready = [within(each, (0, until_ns)) for each in (*self._waiting, stretch)]

        later = (until_ns + 1, np.iinfo(np.int64).max)
        waiting = [within(each, later) for each in self._waiting]
        # Without the copy, a few late messages would keep their whole chunk in memory.
        waiting.append(compact(within(stretch, later)))
        self._waiting = [each for each in waiting if each]
        if self._waiting_bytes() > MAX_WAITING_BYTES:
            raise BagError(f"over {MAX_WAITING_BYTES >> 20} MiB of its chunks overlap in time.")

        parts: dict[str, list[TimedMessages]] = {}
        for each in ready:
            for topic, timed_messages in each.items():
                parts.setdefault(topic, []).append(timed_messages)
        return {topic: _merge(topic_parts) for topic, topic_parts in parts.items()}

    def _waiting_bytes(self) -> int:
        return sum(len(messages.buffer) for each in self._waiting for _, messages in each.values())


def _merge(parts: list[TimedMessages]) -> TimedMessages:
    """Join parts of one topic into one, in order of time."""
    if len(parts) == 1:
        return parts[0]
    times_ns, messages = zip(*parts, strict=True)
    return sort_by_time(np.concatenate(times_ns), PackedMessages.joined(messages))


def to_stretches(messages: Iterable[tuple[str, int, bytes]]) -> Iterator[Stretch]:
    """Group single messages into stretches of about ``STRETCH_BYTES``. The last may be empty.

    Args:
        messages: The topic, receive time and data of each message, in order of time.
    """
    batch: Batch = {}
    size_bytes = 0
    for topic, time_ns, data in messages:
        if topic not in batch:
            batch[topic] = ([], [])
        times_ns, contents = batch[topic]
        times_ns.append(time_ns)
        contents.append(data)
        size_bytes += len(data) + MESSAGE_OVERHEAD_BYTES
        if size_bytes >= STRETCH_BYTES:
            yield _from_batch(batch)
            batch = {}
            size_bytes = 0
    yield _from_batch(batch)


def to_messages(stretches: Iterable[Stretch]) -> Iterator[Message]:
    """Take stretches apart into single messages, in order of receive time."""
    for batch in map(to_batch, stretches):
        messages: list[Message] = []
        for topic, (times_ns, contents) in batch.items():
            messages += map(Message, repeat(topic), times_ns, contents)
        messages.sort(key=attrgetter("time_ns"))
        yield from messages


def to_batch(stretch: Stretch) -> Batch:
    """Return a stretch as plain lists."""
    return {
        topic: (times_ns.tolist(), list(messages))
        for topic, (times_ns, messages) in stretch.items()
    }


def _from_batch(batch: Batch) -> Stretch:
    return {
        topic: (np.array(times_ns, np.int64), PackedMessages.of(contents))
        for topic, (times_ns, contents) in batch.items()
    }
