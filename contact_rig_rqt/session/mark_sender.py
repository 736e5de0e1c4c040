"""The worker that takes the Session panel's keys and clicks to the session node.

Qt's thread notes the time of each input and queues it. The worker handles the queue in order. It
turns each input into a request with the terminal's ``Keymap``, sends it, and waits for the answer
before it takes the next. A mark is timed by its input, however long it waited in the queue.
"""

import math
import queue
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from contact_rig.marks import Mark
from contact_rig.units import from_s
from contact_rig_bringup.operator.client import MarkClient, Receipt
from contact_rig_bringup.operator.interface import SessionStatus, describe_marks
from contact_rig_bringup.operator.keymap import Keymap, KeyRequest
from contact_rig_rqt.live.verdict import PanelVerdict, VerdictLevel
from contact_rig_rqt.live.workers import PanelWorker

# The four times below were chosen by judgement.

# How long an idle worker waits for ROS before it looks at its queue again.
_IDLE_SPIN_S = 0.02
# How often the session node is probed. DDS keeps a killed node in its graph for a long time, so
# only an answer shows that one is alive.
_PROBE_PERIOD_S = 1.0
# A session node that has not answered for this long is taken to be gone.
_ANSWER_TIMEOUT_S = 4.0
# How long to wait for the status that follows a mark. The next key's meaning may depend on it.
_STATUS_TIMEOUT_S = 0.5

_NO_NODE = PanelVerdict(VerdictLevel.BAD, "NOT MARKED", "No session node answers.")
_NO_ANSWER = PanelVerdict(VerdictLevel.BAD, "NO ANSWER", "The mark may not be recorded.")

# An input in the queue. Given the session's status, it returns the request that it completes, or
# None if it only opens a menu or makes a choice.
_QueuedInput = Callable[[SessionStatus], KeyRequest | None]


class _AnsweredPress(NamedTuple):
    """When a key was pressed and answered, on the monotonic clock, and the time its mark got."""

    pressed_s: float
    answered_s: float
    mark_ns: int


class MarkSender(PanelWorker):
    """Sends marks to the session node, and keeps its answers. Its methods return at once.

    Attributes:
        status: The session's latest status, or None while no session node answers.
        answer: What became of the last request, or the menu that is waiting for a key.
        chosen: The task and the object that the pedal starts next. Empty means automatic.
    """

    def __init__(self) -> None:
        super().__init__()
        self.status: SessionStatus | None = None
        self.answer = PanelVerdict(VerdictLevel.UNKNOWN, "")
        self.chosen = ("", "")
        self._keymap = Keymap(self._show_menu)
        self._inputs: queue.SimpleQueue[_QueuedInput] = queue.SimpleQueue()
        self._answered_s = -math.inf
        self._probed_s = -math.inf
        self._previous = _AnsweredPress(0.0, 0.0, 0)

    def press_key(self, key: str) -> None:
        """Queue a key, given as the character that it types. It acts as in the terminal."""
        self._inputs.put(partial(self._keymap.press, key, time.monotonic()))

    def click(self, button: str | Mark) -> None:
        """Queue a click on a button, given as the button's key or as the mark that it requests.

        Unlike a key, a click never answers a menu. It closes any that is open.
        """
        clicked_s = time.monotonic()

        def to_press(status: SessionStatus) -> KeyRequest | None:
            self._keymap.cancel()
            if isinstance(button, Mark):
                return KeyRequest(button, clicked_s)
            return self._keymap.press(button, clicked_s, status)

        self._inputs.put(to_press)

    def choose(self, task: str, object_name: str) -> None:
        """Queue the choice of the task and the object that the pedal starts next."""
        self._inputs.put(lambda _status: self._keymap.choose(task, object_name))

    def work(self) -> None:
        """Handle inputs until stopped. Those that were queued before the stop are still sent."""
        with MarkClient() as client:
            while not (self._stopping.is_set() and self._inputs.empty()):
                client.spin(_IDLE_SPIN_S if self._inputs.empty() else 0.0)
                self._update_status(client)
                if not self._inputs.empty():
                    self._handle(client, self._inputs.get())
                if self.status:
                    self.chosen = self._keymap.chosen(self.status)

    def _update_status(self, client: MarkClient) -> None:
        """Probe the node if that is due, and trust its status only while it answers."""
        now_s = time.monotonic()
        if client.connected and now_s - self._probed_s > _PROBE_PERIOD_S:
            self._probed_s = now_s
            client.probe().add_done_callback(lambda _future: self._note_answer())
        is_alive = client.connected and now_s - self._answered_s < _ANSWER_TIMEOUT_S
        self.status = client.status if is_alive else None

    def _note_answer(self) -> None:
        self._answered_s = time.monotonic()

    def _handle(self, client: MarkClient, queued: _QueuedInput) -> None:
        if self.status is None:
            self._keymap.cancel()
            self.answer = _NO_NODE
        elif press := queued(self.status):
            self.answer = self._send(client, press)

    def _send(self, client: MarkClient, press: KeyRequest) -> PanelVerdict:
        """Send a request, wait for its answer, and return what to tell the operator."""
        status_before = client.status
        request, ago_s = self._timed_request(press)
        future = client.send(request, ago_s)
        if not client.spin_until(future.done, _ANSWER_TIMEOUT_S):
            return _NO_ANSWER
        self._note_answer()
        receipt = Receipt.from_response(future.result())
        if not receipt.marks:
            return PanelVerdict(VerdictLevel.BAD, "NOT MARKED", receipt.message)
        client.spin_until(lambda: client.status is not status_before, _STATUS_TIMEOUT_S)
        self._previous = _AnsweredPress(press.at_s, time.monotonic(), receipt.marks[0].time_ns)

        # The node's message names the marks, and then says what an ended episode lacks.
        marked = describe_marks(receipt.marks)
        lacking = receipt.message.removeprefix(marked).lstrip(". ")
        if lacking:
            return PanelVerdict(VerdictLevel.WARNING, marked, lacking)
        return PanelVerdict(VerdictLevel.GOOD, marked, f"Marked at {time.strftime('%H:%M:%S')}.")

    def _timed_request(self, press: KeyRequest) -> tuple[Mark, float]:
        """Return the request to send, and how many seconds before its arrival it is to be timed.

        The node counts back from a request's arrival, so a slow call makes its mark late. A press
        that waited behind that call could then get the earlier time. To keep the two in order,
        such a press is timed from the previous mark instead.
        """
        previous = self._previous
        if previous.pressed_s <= press.at_s < previous.answered_s:
            time_ns = previous.mark_ns + from_s(press.at_s - previous.pressed_s)
            return replace(press.request, time_ns=time_ns), 0.0
        return press.request, time.monotonic() - press.at_s

    def _show_menu(self, text: str) -> None:
        """Show a line from the keymap, such as ``failure?  [1] topple  [2] drop``."""
        question, question_mark, options = text.partition("?")
        options = options.strip().replace("] ", "]\N{NO-BREAK SPACE}")  # A key stays by its label.
        self.answer = PanelVerdict(VerdictLevel.ACTIVE, question + question_mark, options)
