"""Mark a session with single keys in a terminal, and so with any foot pedal that types a key.

Nothing here blocks, so the supervisor can poll the keys in its own loop. Keys are queued, and each
is timed and sent only once the one before has its answer. That keeps fast keys in their order.
"""

import math
import os
import re
import select
import sys
import termios
import time
import tty
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig_bringup.operator.client import MarkClient, Receipt
from contact_rig_bringup.operator.keymap import KEY_HELP, PEDAL_REPEAT_S, Keymap, PedalDebounce

# One key: an escape sequence, or else any one character. An arrow or a function key is sent as
# such a sequence, and its letters must not be taken for keys of their own.
_KEY_PATTERN = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.)|.", re.DOTALL)
_BELL = "\a"
# The most input that one poll reads, which is far more than anyone types in that time.
_READ_BYTES = 1024
# A spin handles one thing. A poll may meet an answer, its status, and the executor's own wake-up.
_SPINS_PER_POLL = 3


@contextmanager
def terminal_keys(
    environment: Mapping[str, str] | None = None, repeat_s: float = PEDAL_REPEAT_S
) -> Iterator[Callable[[], bool]]:
    """Take single keys from standard input, and restore the terminal on leaving.

    Args:
        environment: The ROS variables of the session node, if they are not this process's.
        repeat_s: Presses of the pedal that are closer than this count as one.

    Yields:
        A function to call many times a second. It handles the keys without blocking, and returns
        true once the operator has quit or the terminal has closed.

    Raises:
        ConfigError: If standard input is not a terminal.
    """
    if not sys.stdin.isatty():
        raise ConfigError("Keys need a terminal, and standard input is not one.")
    terminal_fd = sys.stdin.fileno()
    with MarkClient(environment) as client:
        previous_settings = termios.tcgetattr(terminal_fd)
        try:
            tty.setcbreak(terminal_fd)
            _say(KEY_HELP)
            yield _KeyConsole(terminal_fd, client, repeat_s).poll
        finally:
            with suppress(termios.error):  # The terminal may have been closed.
                termios.tcsetattr(terminal_fd, termios.TCSAFLUSH, previous_settings)


def _say(text: str) -> None:
    """Show a line to the operator, unless the terminal has been closed."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


class _KeyConsole:
    """Reads keys, sends their requests, and shows the answers and the session's status."""

    def __init__(self, terminal_fd: int, client: MarkClient, repeat_s: float) -> None:
        self._terminal_fd = terminal_fd
        self._client = client
        self._debounce = PedalDebounce(repeat_s)
        self._keymap = Keymap(_say)
        self._queued_keys: deque[str] = deque()
        self._awaited_answer: Any = None  # The future of the request that is under way.
        self._sent_s = -math.inf
        self._shown_status = ""
        self._shown_flag_count = 0
        self._last_key_was_quit = False
        self._has_quit = False

    def poll(self) -> bool:
        """Do all that is due, and tell whether the operator has quit."""
        self._read_keys()
        for _ in range(_SPINS_PER_POLL):
            self._client.spin()
        self._show_answer()
        self._show_status()
        while self._queued_keys and self._awaited_answer is None and not self._has_quit:
            self._handle_key(self._queued_keys.popleft())
        return self._has_quit

    def _read_keys(self) -> None:
        readable, _, _ = select.select([self._terminal_fd], [], [], 0)
        if not readable:
            return
        now_s = time.monotonic()
        try:
            data = os.read(self._terminal_fd, _READ_BYTES)
        except OSError:
            data = b""
        if not data:  # The terminal has been closed.
            self._has_quit = True
        for key in _KEY_PATTERN.findall(data.decode(errors="replace")):
            if self._debounce.passes(key, now_s):
                self._queued_keys.append(key)

    def _handle_key(self, key: str) -> None:
        status = self._client.status
        is_quit = key in ("q", "Q") and not self._keymap.has_open_menu
        if is_quit:
            if status and status.open and not self._last_key_was_quit:
                _say("An episode is open. Press q again to quit all the same.")
            else:
                self._has_quit = True
        elif key == "?":
            _say(KEY_HELP)
        elif status is None or not self._client.connected:
            _say(f"{_BELL}NOT MARKED: no session node answers.")
        elif press := self._keymap.press(key, time.monotonic(), status):
            self._sent_s = time.monotonic()
            self._awaited_answer = self._client.send(press.request, self._sent_s - press.at_s)
        self._last_key_was_quit = is_quit

    def _show_answer(self) -> None:
        """Show the answer to the request that is under way, or give up on it after the timeout."""
        if self._awaited_answer is None:
            return
        if self._awaited_answer.done():
            receipt = Receipt.from_response(self._awaited_answer.result())
            self._awaited_answer = None
            _say(receipt.message if receipt.marks else f"{_BELL}NOT MARKED: {receipt.message}")
        elif time.monotonic() - self._sent_s > self._client.timeout_s:
            self._awaited_answer = None
            _say(f"{_BELL}The session node did not answer. The mark may not be recorded.")

    def _show_status(self) -> None:
        """Show the status if its line has changed, with the bell if there is a new flag."""
        status = self._client.status
        if status is None:
            return
        line = status.describe()
        if line == self._shown_status:
            return
        bell = _BELL if len(status.flags) > self._shown_flag_count else ""
        _say(f"{bell}  {line}")
        self._shown_status = line
        self._shown_flag_count = len(status.flags)
