"""Read the messages that describe a recording, as distinct from its channels.

These are contact_rig's own topics, such as the marks, the events and the clock mappings, and ROS's
``/clock``. ``contact_rig.topics`` declares them. A topic counts as absent if the bag has it with
another type than the declared one.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from contact_rig import topics
from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.message import Message, PackedMessages
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import nanoseconds
from contact_rig.receive_clock import ReceiveClock
from contact_rig.samples import Times
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.limits import MAX_TIME_NS
from contact_rig_data.bags.stretches import Span

# A ``Clock`` message is seconds and nanoseconds, of four bytes each.
_ROS1_CLOCK_BYTES = 8
# CDR puts four bytes before them, of which the second is 1 if the numbers are little-endian.
_CDR_CLOCK_BYTES = 12


def read_decoded(reader: Reader, topic: Topic) -> list[Any]:
    """Return all messages on one topic as objects, oldest first; none if the bag lacks it.

    Raises:
        BagError: A message or the topic's definition is damaged.
    """
    return [message for _, message in read_with_times(reader, topic)]


def read_with_times(
    reader: Reader, topic: Topic, span: Span | None = None
) -> list[tuple[int, Any]]:
    """Read as ``read_decoded`` does, but give each message's receive time before it.

    With a ``span``, only the messages that were received during it are read.
    """
    schema = _checked_schema(reader, topic)
    if schema is None:
        return []
    messages: Iterable[Message] = reader.messages([topic.name], span)
    if topic.latched:  # A restarted recorder is sent them all again, so keep each only once.
        messages = {message.data: message for message in messages}.values()
    try:
        return [(message.time_ns, schema.decode(message.data)) for message in messages]
    except ChannelError as error:
        raise BagError(f"Cannot read {topic.name} in {reader.path}: {error}") from error


def read_receive_clock(reader: Reader, use_sim_time: bool) -> ReceiveClock:
    """Return the mapping from a bag's receive times to the rig's clock.

    The two differ if the bag was recorded from a replay, or under simulated time.

    Raises:
        BagError: The replay's offset is impossible.
        ChannelError: ``use_sim_time`` is set, and the bag has no ``/clock``.
    """
    clock = ReceiveClock()
    for replay in read_decoded(reader, topics.REPLAY):
        if abs(replay.offset_ns) > MAX_TIME_NS:
            raise BagError(f"{reader.path} gives its replay an impossible time offset.")
        clock.offset_ns = replay.offset_ns
    if use_sim_time:
        wall_ns, simulated_ns = _read_ticks(reader)
        clock.add_ticks(wall_ns.tolist(), simulated_ns.tolist())
    return clock


def _read_ticks(reader: Reader) -> tuple[Times, Times]:
    """Return (N,) when each ``/clock`` message was received, and (N,) the time that it gave."""
    schema = _checked_schema(reader, topics.SIM_CLOCK)
    if schema is None:
        raise ChannelError(f"The rig says use_sim_time, but {reader.path} has no /clock.")
    wall_parts = []
    simulated_parts = []
    for stretch in reader.stretches([topics.SIM_CLOCK.name]):
        receive_ns, messages = stretch[topics.SIM_CLOCK.name]
        wall_parts.append(receive_ns)
        simulated_parts.append(_decode_ticks(schema, messages))
    return np.concatenate(wall_parts), np.concatenate(simulated_parts)


def _decode_ticks(schema: Schema, messages: PackedMessages) -> Times:
    """Return (N,) the times in ``Clock`` messages.

    A simulator may tick a thousand times a second, so messages of the usual form are read at once.
    """
    rows = messages.rows(_ROS1_CLOCK_BYTES if schema.is_ros1 else _CDR_CLOCK_BYTES)
    if rows is not None and (schema.is_ros1 or (rows[:, 1] == 1).all()):
        seconds = rows.view("<i4")[:, -2]
        fraction_ns = rows.view("<u4")[:, -1]
        return np.asarray(seconds.astype(np.int64) * SECOND + fraction_ns)
    return np.array([nanoseconds(schema.decode(data).clock) for data in messages], np.int64)


def _checked_schema(reader: Reader, topic: Topic) -> Schema | None:
    """Return the bag's schema of a topic, or None if it has no message of the declared type."""
    info = reader.topics.get(topic.name)
    if info is None or not info.count or info.schema.msgtype != topic.msgtype:
        return None
    if lacking := info.schema.first_differing_field():
        raise BagError(
            f"{reader.path} defines {topic.msgtype} without the usual field '{lacking}'. It is "
            "damaged, or from another release."
        )
    return info.schema
