"""What each key does in Review, and the list of keys that is always in sight.

To add a key, add a line to ``key_sections``. The desk and the list both go by that table.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from contact_rig.events import EVENT_KINDS
from contact_rig_rqt.qt import Qt, QtCore, QtGui
from contact_rig_rqt.review.axis import GUTTER_PX
from contact_rig_rqt.review.editor import ReviewEditor
from contact_rig_rqt.review.navigation import Player
from contact_rig_rqt.review.questions import ReviewQuestions
from contact_rig_rqt.theme import Theme
from contact_rig_rqt.widgets import CENTRE, RIGHT, Canvas, draw_text, scaled_font, text_width

# Keys that are not listed, each with the listed key that it stands for.
_ALIASES = {"=": "+", "Ctrl+Z": "U", "Del": "R"}
# The keys whose caps show something shorter than Qt's name for them.
_SHORT_NAMES = {"Left": "←", "Right": "→", "Up": "↑", "Down": "↓", "PgDown": "PgDn"}
# Qt's codes below this are those of ASCII characters.
_ASCII_END = 128
# Each press of + multiplies the view's width by this, and each press of - divides it.
_ZOOM_PER_PRESS = 0.5


class KeyBinding(NamedTuple):
    """One entry of the list: a key, or a pair of keys that go in opposite directions.

    Attributes:
        label: What the entry does, in a word or two. ``…`` shows that it opens a question.
        actions: The function to call for each key, by the name that ``key_name`` gives it.
        repeats: Whether a key that is held acts again and again. No decision does.
    """

    label: str
    actions: Mapping[str, Callable[[], object]]
    repeats: bool = False


KeySections = Mapping[str, list[KeyBinding]]


def key_sections(editor: ReviewEditor, player: Player, ask: ReviewQuestions) -> KeySections:
    """Return every key of Review, under the heading of its section."""
    view = editor.view
    add_keys = [
        _key(str(number), kind, partial(ask.add_event, kind))
        for number, kind in enumerate(EVENT_KINDS, 1)
    ]
    return {
        "events": [
            _pair("Shift+N", "N", "waiting", lambda step: editor.jump(backwards=step < 0)),
            _pair("Up", "Down", "any", lambda step: editor.jump(backwards=step < 0, pending=False)),
            _key("L", "least confident first", editor.toggle_order),
            _key("A", "accept", partial(editor.judge, accept=True)),
            _key("R", "reject", partial(editor.judge, accept=False)),
            _key("Shift+A", "accept above…", ask.accept_above),
            _key("M", "move to cursor", lambda: editor.move_selected(view.cursor_ns)),
            _key("E", "end at cursor", lambda: editor.end_selected(view.cursor_ns)),
            _key("S", "snap to signal", partial(editor.decide_on_selected, editor.review.snap)),
            _key("K", "kind…", ask.change_kind),
            _key("U", "undo", editor.undo),
        ],
        "add, label": [
            *add_keys,
            _key("T", "subtask…", partial(ask.label_span, "subtasks")),
            _key("P", "phase…", partial(ask.label_span, "phases")),
            _key("G", "grasp…", partial(ask.label_span, "grasp_types")),
            _key("Y", "primitive…", partial(ask.label_span, "primitives")),
            _key("C", "contact…", partial(ask.label_span, "contact_states")),
            _key("I", "anchor", editor.toggle_anchor),
            _key("O", "outcome…", ask.set_outcome),
            _key("X", "discard…", ask.discard_episode),
            _key("Shift+X", "restore", ask.restore_episode),
            _pair("Shift+D", "D", "disputed", lambda step: editor.next_dispute(backwards=step < 0)),
            _key("W", "settle…", ask.settle_dispute),
        ],
        "timeline": [
            _key("Space", "play", player.toggle),
            _pair("[", "]", "speed", player.change_speed),
            _pair("Left", "Right", "frame", player.step_frame),
            _pair("Shift+Left", "Shift+Right", "sample", player.step_sample),
            _pair(",", ".", "half a view", view.step_half_view),
            _pair("PgUp", "PgDown", "episode", editor.step_episode),
            _pair("-", "+", "zoom", lambda step: view.zoom(_ZOOM_PER_PRESS**step)),
            _key("0", "whole", view.toggle_whole),
            _key("J", "go to…", ask.go_to_time),
            _key("V", "lanes…", ask.toggle_lane),
            _key("B", "blind", editor.toggle_blind),
        ],
    }


def _key(key: str, label: str, action: Callable[[], object]) -> KeyBinding:
    return KeyBinding(label, {key: action})


def _pair(back: str, forward: str, label: str, step: Callable[[int], object]) -> KeyBinding:
    """Bind two keys, which call ``step`` with -1 and with 1, and repeat while they are held."""
    return KeyBinding(label, {back: partial(step, -1), forward: partial(step, 1)}, repeats=True)


def bindings_by_key(sections: KeySections) -> dict[str, KeyBinding]:
    """Return the binding that each key belongs to, by the key's name."""
    return {
        key: binding
        for bindings in sections.values()
        for binding in bindings
        for key in binding.actions
    }


def key_name(event: QtGui.QKeyEvent) -> str:
    """Return the name under which a pressed key is bound, such as ``Shift+N``."""
    modifier = Qt.KeyboardModifier
    ignored = int(modifier.KeypadModifier | modifier.GroupSwitchModifier)
    # Some keyboard layouts need Shift to type a digit or a sign.
    if event.key() < _ASCII_END and not chr(event.key()).isalpha():
        ignored |= int(modifier.ShiftModifier)
    held = int(event.modifiers()) & ~ignored
    name = QtGui.QKeySequence(held | event.key()).toString()
    return _ALIASES.get(name, name)


class KeyList(Canvas):
    """Shows every key as a cap that can be clicked. Each section starts a line, and may wrap.

    Attributes:
        caps: Where each key's cap is drawn, by the key's name.
    """

    def __init__(self, sections: KeySections) -> None:
        super().__init__()
        self.caps: dict[str, QtCore.QRectF] = {}
        self._sections = sections
        self._bindings = bindings_by_key(sections)
        self._headings: list[tuple[QtCore.QRectF, str]] = []
        self._labels: list[tuple[QtCore.QRectF, str]] = []
        self.setFont(scaled_font(self, 0.8))
        self._line_height = self.fontMetrics().height() + 5

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        """Lay the entries out for the new width, and take as much height as they need."""
        self._headings = []
        self._labels = []
        cap_height = self._line_height - 3
        line_start = GUTTER_PX + 0.5  # On half pixels, a cap's outline is sharp.
        top = 4.5
        for heading, bindings in self._sections.items():
            self._headings.append((QtCore.QRectF(0, top, GUTTER_PX - 7, cap_height), heading))
            left = line_start
            for binding in bindings:
                cap_widths = {
                    key: max(cap_height, text_width(self, _cap_text(key)) + 6)
                    for key in binding.actions
                }
                label_width = text_width(self, binding.label) + 2
                entry_width = sum(width + 2 for width in cap_widths.values()) + label_width
                if left > line_start and left + entry_width > self.width():
                    left = line_start
                    top += self._line_height
                for key, width in cap_widths.items():
                    self.caps[key] = QtCore.QRectF(left, top, width, cap_height)
                    left += width + 2
                label_box = QtCore.QRectF(left + 2, top, label_width, cap_height)
                self._labels.append((label_box, binding.label))
                left += label_width + 12
            top += self._line_height
        self.setFixedHeight(int(top) + 2)

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the caps, the headings in the gutter, and the labels."""
        painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
        for key, box in self.caps.items():
            painter.setPen(QtGui.QColor(theme.grid))
            painter.setBrush(QtGui.QColor(theme.window))
            painter.drawRoundedRect(box, 3, 3)
            draw_text(painter, box, _cap_text(key), theme.text, CENTRE)
        for box, heading in self._headings:
            draw_text(painter, box, heading, theme.muted, RIGHT)
        for box, label in self._labels:
            draw_text(painter, box, label, theme.text)

    def mousePressEvent(self, event: QtGui.QMouseEvent | None) -> None:
        """Do what the key does whose cap was clicked."""
        for key, box in self.caps.items():
            if event and box.contains(QtCore.QPointF(event.pos())):
                self._bindings[key].actions[key]()


def _cap_text(key: str) -> str:
    """Return what a key's cap shows, such as ``⇧←`` for ``Shift+Left``."""
    shift = "⇧" if key.startswith("Shift+") else ""
    name = key.removeprefix("Shift+")
    return shift + _SHORT_NAMES.get(name, name)
