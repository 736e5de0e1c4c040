"""What a source becomes before it has a place in the session."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol


class Payloads(Protocol):
    """Makes a source's messages."""

    def __call__(self, shift_ns: int, /) -> Iterator[tuple[int, bytes]]:
        """Each stamp and its message, in the file's order, with ``shift_ns`` added to the times."""


@dataclass(frozen=True)
class Stream:
    """``first_ns`` and ``last_ns`` are the extreme times, as the file has them."""

    msgtype: str
    first_ns: int
    last_ns: int
    payloads: Payloads
