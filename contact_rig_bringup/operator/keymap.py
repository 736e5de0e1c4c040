"""Turn keys into requests for marks. The terminal and the Session panel share this.

Most keys make a request at once. Some open a menu of labels, and a second key picks one. The mark
then has the time of the first key. A foot pedal is a keyboard with one key, which asks for the
episode's next step.
"""

import math
import string
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from contact_rig.marks import ADVANCE, SPAN_GROUPS, Mark
from contact_rig.taxonomy import NONE, Taxonomy, parse_taxonomy
from contact_rig_bringup.operator.interface import SessionStatus

# What foot pedals type. One that types "b" types "B" while Caps Lock is on.
PEDAL_KEYS = (" ", "\n", "\r", "B", "b")
# Presses of the pedal that are closer than this count as one, by default. It is longer than a
# keyboard's delay before it repeats, so that a held pedal is one press.
PEDAL_REPEAT_S = 0.7

# The keys that make a request at once.
DIRECT_KEYS = {
    **dict.fromkeys(PEDAL_KEYS, Mark(ADVANCE)),
    "y": Mark("end", "success"),
    "n": Mark("end", "failure"),
    "r": Mark("recovery", "success"),
    "x": Mark("recovery", "failure"),
    "o": Mark("event", "onset"),
    "s": Mark("event", "slip"),
    "l": Mark("event", "release"),
    "g": Mark("event", "regrasp"),
    "d": Mark("discard"),
    "k": Mark("skip"),
    "u": Mark("undo"),
}
# The keys that open a menu, each with the request that the chosen label completes.
MENU_KEYS = {
    "f": Mark("failure"),
    "i": Mark("failure", induced=True),
    "w": Mark("subtask"),
    "p": Mark("phase"),
    "m": Mark("primitive"),
    "h": Mark("grasp"),
    "c": Mark("contact"),
}
# The key that opens the menus for the next start's task and object.
_TASK_KEY = "t"
# The keys that pick from a menu, in the order of its labels. The pedal never picks.
CHOICE_KEYS = [key for key in "123456789" + string.ascii_letters if key not in PEDAL_KEYS]

KEY_HELP = """\
space, Enter, b  the pedal: start, next subtask, end      t  choose the task and object
y n  success, failure      f i  mark a failure, an induced one      r x  recovered, not recovered
o s l g  onset, slip, release, regrasp      w p m h c  subtask, phase, primitive, grasp, contact
u  undo      d  discard the episode      k  skip the plan's item      ?  help      q  quit"""


class PedalDebounce:
    """Counts presses of the pedal that follow each other within ``repeat_s`` seconds as one."""

    def __init__(self, repeat_s: float) -> None:
        self._repeat_s = repeat_s
        self._last_press_s = -math.inf

    def passes(self, key: str, now_s: float) -> bool:
        """Tell whether a key that was pressed at ``now_s`` counts. Other keys always do."""
        if key not in PEDAL_KEYS:
            return True
        # A press that does not count also restarts the time, so a held pedal never gets through.
        since_last_s = now_s - self._last_press_s
        self._last_press_s = now_s
        return since_last_s >= self._repeat_s


class KeyRequest(NamedTuple):
    """A request that was made with a key.

    Attributes:
        request: What to mark.
        at_s: When the operator meant it, in seconds on the monotonic clock.
    """

    request: Mark
    at_s: float


class _KeyMenu(NamedTuple):
    """An open menu: the label that each key picks, and what is done with the one that is picked."""

    labels_by_key: dict[str, str]
    on_pick: Callable[[str], KeyRequest | None]


class Keymap:
    """Turns keys into requests, and remembers the open menu and the chosen task.

    Args:
        say: Shows a line to the operator, such as a menu.
    """

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._menu: _KeyMenu | None = None
        # What the pedal sends while no episode is open. It carries the chosen task and object.
        self._start_request = Mark(ADVANCE)
        # The latest episode's index when that request was first sent; None if it has not been.
        self._sent_after_episode: int | None = None

    @property
    def has_open_menu(self) -> bool:
        """Whether the next key answers a menu."""
        return self._menu is not None

    def cancel(self) -> None:
        """Close the menu, if one is open."""
        self._menu = None

    def choose(self, task: str, object_name: str) -> None:
        """Choose what the pedal starts next. The session node fills in what is left empty."""
        self._start_request = Mark(ADVANCE, task, object=object_name)
        self._sent_after_episode = None

    def chosen(self, status: SessionStatus) -> tuple[str, str]:
        """Return the task and the object that the pedal starts next; "" where the node decides."""
        if self._choice_is_used_up(status):
            return "", ""
        return self._start_request.label, self._start_request.object

    def press(self, key: str, at_s: float, status: SessionStatus) -> KeyRequest | None:
        """Handle one key.

        Args:
            key: The character that it types. Its case matters only in a menu.
            at_s: When it was pressed, in seconds on the monotonic clock.
            status: The session's latest status.

        Returns:
            The request that the key completes, or None if it completes none.
        """
        if menu := self._menu:
            self._menu = None
            if key in menu.labels_by_key:
                return menu.on_pick(menu.labels_by_key[key])
            self._say("Cancelled.")
            # The operator may not be looking at the screen, so the pedal still does its own work.
            if key not in PEDAL_KEYS:
                return None

        key = key.lower()
        if key in DIRECT_KEYS:
            return KeyRequest(self._fit_to_session(DIRECT_KEYS[key], status), at_s)
        if key in MENU_KEYS:
            self._ask_for_label(MENU_KEYS[key], at_s, parse_taxonomy(status.taxonomy))
        elif key == _TASK_KEY:
            self._ask_for_task(parse_taxonomy(status.taxonomy))
        return None

    def _fit_to_session(self, request: Mark, status: SessionStatus) -> Mark:
        """Return what a key's request means now. Two of them differ between episodes."""
        if status.open:
            return request
        if request.kind == "end":
            return replace(request, kind="outcome")
        if request.kind == ADVANCE:
            if self._choice_is_used_up(status):
                self._start_request = Mark(ADVANCE)
            self._sent_after_episode = status.episode
            return self._start_request
        return request

    def _choice_is_used_up(self, status: SessionStatus) -> bool:
        """Tell whether an episode has come of the choice. A refused or undone start is not one."""
        return self._sent_after_episode not in (None, status.episode)

    def _open_menu(
        self, question: str, labels: Sequence[str], on_pick: Callable[[str], KeyRequest | None]
    ) -> None:
        labels_by_key = dict(zip(CHOICE_KEYS, labels, strict=False))
        self._menu = _KeyMenu(labels_by_key, on_pick) if labels_by_key else None
        entries = "  ".join(f"[{key}] {label}" for key, label in labels_by_key.items())
        self._say(f"{question}?  {entries}")

    def _ask_for_label(self, request: Mark, at_s: float, taxonomy: Taxonomy) -> None:
        if request.kind in SPAN_GROUPS:
            labels = (*taxonomy.labels(SPAN_GROUPS[request.kind]), NONE)
        else:
            labels = taxonomy.failure_causes

        def on_label(label: str) -> KeyRequest:
            return KeyRequest(replace(request, label=label), at_s)

        self._open_menu(request.describe(), labels, on_label)

    def _ask_for_task(self, taxonomy: Taxonomy) -> None:
        """Ask for a task, and then for an object if the taxonomy has any."""

        def on_task(task: str) -> None:
            self.choose(task, "")
            if taxonomy.objects:
                self._open_menu("object", taxonomy.labels("objects"), self._set_object)
            else:
                self._set_object("")

        self._open_menu("task", taxonomy.labels("tasks"), on_task)

    def _set_object(self, object_name: str) -> None:
        self._start_request = replace(self._start_request, object=object_name)
        self._say(f"The pedal starts {self._start_request.label} {object_name}".strip())
