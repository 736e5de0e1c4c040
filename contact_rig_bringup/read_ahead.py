"""Make messages in the background, so that making them never holds up sending them."""

import sys
import threading
from collections.abc import Iterator
from itertools import islice
from queue import Queue

from contact_rig.messages.message import Message

_BLOCK = 32
_BLOCKS_AHEAD = 16
# Python lets a busy thread run for 5 ms by default, which would show as jitter.
_SWITCH_S = 0.0005


def read_ahead(messages: Iterator[Message]) -> Iterator[Message]:
    """The same messages. An error in making them is raised at its place in the stream."""
    blocks: Queue[list[Message] | Exception] = Queue(_BLOCKS_AHEAD)

    def fill() -> None:
        try:
            while block := list(islice(messages, _BLOCK)):
                blocks.put(block)
            blocks.put([])
        except Exception as error:
            blocks.put(error)

    sys.setswitchinterval(_SWITCH_S)
    threading.Thread(target=fill, daemon=True).start()
    while block := blocks.get():
        if isinstance(block, Exception):
            raise block
        yield from block
