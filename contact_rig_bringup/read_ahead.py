"""Make messages in a background thread, so that making them never holds up sending them.

Reading a bag's next chunk, or simulating the next moments, takes long compared with the time
between two messages. A thread does that work ahead of need, and hands the messages over in blocks
through a bounded queue.
"""

import sys
import threading
from collections.abc import Generator, Iterator
from itertools import islice
from queue import Queue

from contact_rig.messages.message import Message

# Messages in a block. Blocks spare the threads a lock for each message. Chosen by judgement.
_BLOCK_MESSAGES = 32
# Blocks in the queue, which bounds the memory that images can take. Chosen by judgement.
_QUEUED_BLOCKS = 16
# How long Python lets a busy thread run while another waits. The default of 5 ms would show as
# jitter in the times at which messages are sent.
_THREAD_SWITCH_INTERVAL_S = 0.0005


def read_ahead(messages: Iterator[Message]) -> Generator[Message, None, None]:
    """Yield the same messages, while a background thread fetches those that follow.

    An error in making a message is raised here, after the blocks that came before it.

    Close the generator before the process exits. That ends the thread, which would crash if it
    were inside MuJoCo when Python exits.
    """
    is_closed = threading.Event()
    # An empty block marks the end.
    blocks: Queue[list[Message] | Exception] = Queue(_QUEUED_BLOCKS)

    def fill_queue() -> None:
        try:
            while not is_closed.is_set():
                block = list(islice(messages, _BLOCK_MESSAGES))
                if not block:
                    break
                blocks.put(block)
            blocks.put([])
        except Exception as error:
            blocks.put(error)

    sys.setswitchinterval(_THREAD_SWITCH_INTERVAL_S)
    thread = threading.Thread(target=fill_queue, daemon=True)
    thread.start()
    try:
        while block := blocks.get():
            if isinstance(block, Exception):
                raise block
            yield from block
    finally:
        is_closed.set()
        while not blocks.empty():  # The thread may be waiting for room in the queue.
            blocks.get()
        thread.join()
