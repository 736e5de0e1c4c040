"""A serialised message with its place in time."""

from typing import NamedTuple


class Message(NamedTuple):
    """``time_ns`` is when a bag received the message, or when a source sends it."""

    topic: str
    time_ns: int
    data: bytes
