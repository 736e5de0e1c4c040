"""The messages that describe a recording, as distinct from its channels."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from contact_rig import topics
from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.message import Message, PackedMessages
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import nanoseconds
from contact_rig.samples import Times
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.bags.batch import Span
from contact_rig_data.bags.limits import MAX_TIME_NS
from contact_rig_sync.clocks import ReceiveClock


def decoded(reader: Reader, topic: Topic) -> list[Any]:
    """All messages on one topic, as objects; none if the bag lacks it."""
    return [message for _, message in received(reader, topic)]


def received(reader: Reader, topic: Topic, span: Span | None = None) -> list[tuple[int, Any]]:
    """The same with their receive times, and only within ``span`` if there is one."""
    schema = _schema(reader, topic)
    if schema is None:
        return []
    messages: Iterable[Message] = reader.messages([topic.name], span)
    if topic.latched:  # A restarted recorder is sent them all again.
        messages = {message.data: message for message in messages}.values()
    try:
        return [(message.time_ns, schema.decode(message.data)) for message in messages]
    except ChannelError as error:
        raise BagError(f"Cannot read {topic.name} in {reader.path}: {error}") from error


def receive_clock(reader: Reader, use_sim_time: bool) -> ReceiveClock:
    """From a bag's receive times to the rig's clock."""
    clock = ReceiveClock()
    for replay in decoded(reader, topics.REPLAY):
        if abs(replay.offset_ns) > MAX_TIME_NS:
            raise BagError(f"{reader.path} gives its replay an impossible time offset.")
        clock.offset_ns = replay.offset_ns
    if use_sim_time:
        name, schema = topics.SIM_CLOCK.name, _schema(reader, topics.SIM_CLOCK)
        if schema is None:
            raise ChannelError(f"The rig says use_sim_time, but {reader.path} has no /clock.")
        parts = [(s[name][0], _ticks(schema, s[name][1])) for s in reader.stretches([name])]
        clock.add_ticks(*(np.concatenate(each).tolist() for each in zip(*parts, strict=True)))
    return clock


def _ticks(schema: Schema, messages: PackedMessages) -> Times:
    """A simulator may tick a thousand times a second, so the usual form is read at once."""
    rows = messages.rows(8 if schema.is_ros1 else 12)
    if rows is None or not (schema.is_ros1 or (rows[:, 1] == 1).all()):
        return np.array([nanoseconds(schema.decode(data).clock) for data in messages], np.int64)
    seconds, rest = rows.view("<i4")[:, -2], rows.view("<u4")[:, -1]
    return np.asarray(seconds.astype(np.int64) * SECOND + rest)


def _schema(reader: Reader, topic: Topic) -> Schema | None:
    info = reader.topics.get(topic.name)
    if info is None or not info.count or info.schema.msgtype != topic.msgtype:
        return None
    if lacking := info.schema.first_differing_field():
        raise BagError(
            f"{reader.path} defines {topic.msgtype} without the usual field '{lacking}'. It is "
            "damaged, or from another release."
        )
    return info.schema
