"""What ``Reader`` needs from one file of a bag, whatever its storage format.

To read another format, write a class that fits ``Storage``. Then add its suffix to ``SUFFIXES`` in
``files.py``, and choose the class for that suffix in ``reader.py``.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from contact_rig.errors import BagError
from contact_rig.messages.schema import Schema
from contact_rig_data.bags.limits import MAX_DEFINITIONS
from contact_rig_data.bags.stretches import Span, Stretch

# The last sentence of an error about damage that the command can get round.
RECOVER_ADVICE = "'contact-rig recover' copies all that can be saved."
# How rosbag2 writes transient-local durability: older releases as a number, newer ones by name.
_TRANSIENT_LOCAL = ("1", "transient_local")


@dataclass(frozen=True)
class TopicInfo:
    """What a bag says about one of its topics.

    Attributes:
        schema: The type of its messages, with the definition.
        count: How many messages it has.
        latched: Whether its publishers kept their messages for subscribers that joined later.
        serialization: How its messages are encoded. Only ``cdr`` and ``ros1`` can be decoded.
    """

    schema: Schema
    count: int = 0
    latched: bool = False
    serialization: str = "cdr"


class Storage(Protocol):
    """One file of a bag.

    The text of its errors does not name the file, because ``Reader`` puts the name in front.

    Attributes:
        topics: Its topics, by name.
        span: Its first and last receive time; None if it has no message.
        truncated: Whether its recorder never closed it.
        damaged: In how many places damage was skipped.
        promised_count: How many messages it says it has; 0 if it does not say.
    """

    topics: dict[str, TopicInfo]
    span: Span | None
    truncated: bool
    damaged: int
    promised_count: int

    def stretches(self, topics: Collection[str], span: Span) -> Iterator[Stretch]:
        """Yield the messages on ``topics`` during ``span``, in order of receive time.

        A stretch may be empty, and may also hold messages from outside the span.
        """


def add_topic(topics: dict[str, TopicInfo], name: str, info: TopicInfo) -> None:
    """Add a topic to ``topics``, or add to it if another publisher or file already brought it.

    Raises:
        BagError: The topic would have messages of two types, or too many definitions.
    """
    known = topics.get(name)
    if known is None or not known.count:
        topics[name] = info
        return
    if not info.count:
        return
    if known.schema.msgtype != info.schema.msgtype:
        types = f"{known.schema.msgtype} and {info.schema.msgtype}"
        raise BagError(f"The topic {name} holds two message types, {types}.")
    schema = _add_rival_definitions(known.schema, info.schema, name)
    topics[name] = replace(known, schema=schema, count=known.count + info.count)


def _add_rival_definitions(known: Schema, new: Schema, topic: str) -> Schema:
    """Return ``known`` with those definitions of ``new`` whose text differs as its ``rivals``.

    Texts may differ only in their comments. They are compared if the topic is ever decoded.
    """
    definitions = {replace(new, rivals=frozenset()), *new.rivals}
    differing = {each for each in definitions if each.text.strip() not in ("", known.text.strip())}
    rivals = known.rivals | differing
    if len(rivals) >= MAX_DEFINITIONS:
        raise BagError(f"The topic {topic} has more than {MAX_DEFINITIONS} message definitions.")
    return replace(known, rivals=rivals)


def offers_latched(qos_text: str) -> bool:
    """Return whether every publisher in rosbag2's ``offered_qos_profiles`` is transient-local."""
    lines = [line.strip(" -") for line in qos_text.splitlines() if "durability:" in line]
    return bool(lines) and all(line.split()[-1] in _TRANSIENT_LOCAL for line in lines)
