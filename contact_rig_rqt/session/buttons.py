"""The Session panel's buttons. Each shows the keys that do the same here and in the terminal.

``EpisodeControls`` starts and ends episodes. ``MarkButtons`` has a button for every event, failure
cause and label of the session's taxonomy.
"""

from collections.abc import Callable
from dataclasses import replace

from contact_rig.events import EVENT_KINDS
from contact_rig.marks import SPAN_GROUPS, Mark
from contact_rig.taxonomy import NONE, Taxonomy
from contact_rig_bringup.operator.interface import SessionStatus
from contact_rig_bringup.operator.keymap import CHOICE_KEYS, DIRECT_KEYS, MENU_KEYS
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.theme import theme_of, tint
from contact_rig_rqt.widgets import CENTRE, Card, column_layout, draw_text, scaled_font, text_width

# The space between buttons.
_BUTTON_GAP_PX = 3
# The width that a button needs besides that of its text and its keys.
_BUTTON_PADDING_PX = 24
# The most buttons in one row of a group.
_MAX_BUTTONS_ACROSS = 6
# The episode's controls lie on a grid of this many columns, so that a row can hold 1, 2 or 3.
_CONTROL_COLUMNS = 6

_PEDAL_KEY = " "
_SKIP_KEY = "k"
# The rows of buttons beneath the pedal's, each button with its key and its text.
_CONTROL_ROWS = (
    {"y": "success", "n": "failure"},
    {"u": "undo", "d": "discard", _SKIP_KEY: "skip item"},
)
_KEY_BY_REQUEST = {request: key for key, request in (DIRECT_KEYS | MENU_KEYS).items()}
# The title of the group of buttons for each kind of mark that starts a span.
_SPAN_TITLES = {
    "subtask": "subtask",
    "phase": "phase",
    "grasp": "grasp type",
    "primitive": "primitive",
    "contact": "contact state",
}


class KeyButton(QtWidgets.QAbstractButton):
    """A button that shows its keys. It never takes the keyboard, so the pedal cannot press it.

    Args:
        text: What it does.
        keys: The keys that do the same, such as ``f 2``, or empty if there are none.
        scale: The size of its font, as a multiple of the ordinary one's. Above 1 it is bold.

    Attributes:
        lit: Whether it is filled, to show the present state or the main action.
    """

    def __init__(self, text: str, keys: str, scale: float = 0.9) -> None:
        super().__init__()
        self.keys = keys
        self.lit = False
        self.setText(text)
        self.setFont(scaled_font(self, scale, bold=scale > 1))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setMinimumHeight(self.fontMetrics().height() + round(10 * scale))
        self.setMaximumHeight(round(1.8 * self.minimumHeight()))
        policy = QtWidgets.QSizePolicy.Policy
        self.setSizePolicy(policy.Ignored, policy.Expanding)

    def set_lit(self, lit: bool) -> None:
        """Fill the button, or stop filling it."""
        if lit != self.lit:
            self.lit = lit
            self.update()

    def sizeHint(self) -> QtCore.QSize:
        """Ask for the least height. The layout ignores the width."""
        return QtCore.QSize(80, self.minimumHeight())

    def paintEvent(self, event: QtGui.QPaintEvent | None) -> None:
        """Paint the button, with its text at the left and its keys at the right."""
        theme = theme_of(self)
        is_filled = self.isEnabled() and (self.lit or self.isChecked() or self.isDown())
        ink = theme.on_signal if is_filled else theme.text
        fill = theme.accent if is_filled else theme.window
        border = theme.accent if is_filled or self.underMouse() else theme.grid
        box = QtCore.QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1.0 if self.isEnabled() else 0.4)
            painter.setPen(QtGui.QColor(border))
            painter.setBrush(QtGui.QColor(fill))
            painter.drawRoundedRect(box, 4, 4)
            box.adjust(6, 0, -4, 0)
            if self.keys:
                keycap = self._draw_keycap(painter, box, ink)
                box.setRight(keycap.left() - 2)
            painter.setFont(self.font())
            draw_text(painter, box, self.text(), ink)

    def _draw_keycap(self, painter: QtGui.QPainter, box: QtCore.QRectF, ink: str) -> QtCore.QRectF:
        """Draw the keys at the right of ``box``, and return the room that they took."""
        painter.setFont(scaled_font(self, 0.6 if self.font().bold() else 0.85))
        width = text_width(painter, self.keys) + 7
        keycap = QtCore.QRectF(0, 0, width, painter.fontMetrics().height() + 2)
        keycap.moveCenter(box.center())
        keycap.moveRight(box.right())
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint(ink, 0.13))
        painter.drawRoundedRect(keycap, 3, 3)
        draw_text(painter, keycap, self.keys, ink, CENTRE)
        return keycap


class EpisodeControls(Card):
    """The choice of the next task and object, the pedal, and the buttons that end an episode.

    Args:
        click: Called with a button's key when the button is clicked.
        choose: Called with the task and the object when either is chosen. Empty means automatic.

    Attributes:
        buttons: The buttons by their key. The pedal's key is a space.
        task: The list of tasks.
        object: The list of objects.
    """

    def __init__(self, click: Callable[[str], None], choose: Callable[[str, str], None]) -> None:
        super().__init__("episode")
        self._click = click
        self._choose = choose
        self._shown_choice = ("", "")
        self.buttons: dict[str, KeyButton] = {}
        self.task = self._make_list("task")
        self.object = self._make_list("object")
        pedal = self._register(_PEDAL_KEY, KeyButton("start", "space", scale=1.4))
        pedal.set_lit(True)
        rows: list[list[QtWidgets.QWidget]] = [[self.task, self.object], [pedal]]
        for texts in _CONTROL_ROWS:
            rows.append([self._register(key, KeyButton(text, key)) for key, text in texts.items()])
        self.body.addLayout(_control_grid(rows))

    def set_taxonomy(self, taxonomy: Taxonomy) -> None:
        """Offer a taxonomy's tasks and objects, and go back to automatic for both."""
        _fill_list(self.task, "task", taxonomy.labels("tasks"))
        _fill_list(self.object, "object", taxonomy.labels("objects"))
        self._shown_choice = ("", "")

    def show_status(self, status: SessionStatus | None, chosen: tuple[str, str]) -> None:
        """Say what the pedal does next, and show the ``chosen`` task and object in the lists."""
        self.buttons[_PEDAL_KEY].setText(_pedal_text(status, chosen))
        self.buttons[_SKIP_KEY].setEnabled(bool(status and status.plan_next))
        if chosen != self._shown_choice:
            self._shown_choice = chosen
            for choices, label in zip((self.task, self.object), chosen, strict=True):
                choices.setCurrentIndex(max(0, choices.findData(label)))

    def _register(self, key: str, button: KeyButton) -> KeyButton:
        button.clicked.connect(lambda: self._click(key))
        self.buttons[key] = button
        return button

    def _make_list(self, name: str) -> QtWidgets.QComboBox:
        choices = QtWidgets.QComboBox()
        choices.setAccessibleName(name)
        choices.setToolTip(
            "For the next episode. Automatic is the plan's item, or else the last again."
        )
        choices.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        policy = QtWidgets.QSizePolicy.Policy
        choices.setSizePolicy(policy.Ignored, policy.Fixed)
        choices.activated.connect(
            lambda: self._choose(self.task.currentData(), self.object.currentData())
        )
        return choices


def _control_grid(rows: list[list[QtWidgets.QWidget]]) -> QtWidgets.QGridLayout:
    """Lay out rows of widgets, each of which shares the whole width equally."""
    grid = QtWidgets.QGridLayout()
    grid.setSpacing(_BUTTON_GAP_PX)
    for row, widgets in enumerate(rows):
        column_span = _CONTROL_COLUMNS // len(widgets)
        for index, widget in enumerate(widgets):
            grid.addWidget(widget, row, index * column_span, 1, column_span)
    for column in range(_CONTROL_COLUMNS):
        grid.setColumnStretch(column, 1)
    return grid


def _fill_list(choices: QtWidgets.QComboBox, name: str, labels: tuple[str, ...]) -> None:
    choices.clear()
    choices.addItem(f"{name}: automatic", "")
    for label in labels:
        choices.addItem(label, label)


def _pedal_text(status: SessionStatus | None, chosen: tuple[str, str]) -> str:
    """Say what the pedal does next, in fewer words than the session node's ``advance``."""
    if status and status.open:
        is_ending = status.advance.startswith("end (")
        return status.advance if is_ending else f"next: {status.advance}"
    if any(chosen):
        return " ".join(word for word in ("start", *chosen) if word)
    if status and status.advance != "start":
        return "choose a task (t)"
    return "start"


class ButtonGroup(Card):
    """A titled group of buttons, in as many columns as fit.

    Attributes:
        buttons: The buttons, in reading order.
    """

    def __init__(self, title: str, buttons: list[KeyButton]) -> None:
        super().__init__(title)
        self.buttons = buttons
        self._column_count = 0
        self._grid = QtWidgets.QGridLayout()
        self._grid.setSpacing(_BUTTON_GAP_PX)
        self.body.addLayout(self._grid)
        self._place_buttons(column_count=3)  # A guess, until the width is known.

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        """Use as many columns as leave room for the widest button."""
        widest = max(text_width(button, button.text() + button.keys) for button in self.buttons)
        columns_that_fit = (self.width() - 12) // (widest + _BUTTON_PADDING_PX)
        self._place_buttons(max(1, min(_MAX_BUTTONS_ACROSS, len(self.buttons), columns_that_fit)))

    def _place_buttons(self, column_count: int) -> None:
        if column_count == self._column_count:
            return
        # A grid never loses a column, so those that are no longer in use get no stretch.
        for column in range(max(column_count, self._column_count)):
            self._grid.setColumnStretch(column, 1 if column < column_count else 0)
        self._column_count = column_count
        for index, button in enumerate(self.buttons):
            row, column = divmod(index, column_count)
            self._grid.removeWidget(button)
            self._grid.addWidget(button, row, column)


class MarkButtons(QtWidgets.QWidget):
    """A button for every event, failure cause and span label of a taxonomy.

    Args:
        taxonomy: The session's taxonomy.
        click: Called with the mark that a button requests, when the button is clicked.

    Attributes:
        buttons: The buttons, by the kind and the label of their mark.
        induced: While this is checked, the next failure that is clicked is marked as induced.
    """

    def __init__(self, taxonomy: Taxonomy, click: Callable[[Mark], None]) -> None:
        super().__init__()
        self.taxonomy = taxonomy
        self._click = click
        self.buttons: dict[tuple[str, str], KeyButton] = {}
        self.induced = KeyButton("induced", _KEY_BY_REQUEST[Mark("failure", induced=True)])
        self.induced.setCheckable(True)

        events = [self._make_button(Mark("event", kind)) for kind in EVENT_KINDS]
        failures = [
            *self._make_menu("failure", taxonomy.failure_causes),
            self.induced,
            self._make_button(Mark("recovery", "success"), text="recovered"),
            self._make_button(Mark("recovery", "failure"), text="not recovered"),
        ]
        groups = [ButtonGroup("event", events)]
        for kind, title in _SPAN_TITLES.items():
            if labels := taxonomy.labels(SPAN_GROUPS[kind]):
                groups.append(ButtonGroup(title, self._make_menu(kind, (*labels, NONE))))
            if kind == "subtask":  # The failures come next, above the other spans.
                groups.append(ButtonGroup("failure", failures))
        # A group's share of the height grows with its rows.
        stretched = [(group, 2 + len(group.buttons) // _MAX_BUTTONS_ACROSS) for group in groups]
        self.setLayout(column_layout(*stretched))

    def show_status(self, status: SessionStatus | None) -> None:
        """Light the buttons of the subtask and the phase that are in progress."""
        in_progress = {("subtask", status.subtask), ("phase", status.phase)} if status else set()
        for kind_and_label, button in self.buttons.items():
            button.set_lit(kind_and_label in in_progress)

    def _make_menu(self, kind: str, labels: tuple[str, ...]) -> list[KeyButton]:
        """Make a button for each label of a kind that takes two keys: the menu's, then its own."""
        menu_key = _KEY_BY_REQUEST[Mark(kind)]
        buttons = []
        for index, label in enumerate(labels):
            keys = f"{menu_key} {CHOICE_KEYS[index]}" if index < len(CHOICE_KEYS) else ""
            buttons.append(self._make_button(Mark(kind, label), keys=keys))
        return buttons

    def _make_button(self, request: Mark, text: str = "", keys: str = "") -> KeyButton:
        """Make and register a button. By default it shows the mark's label and its one key."""
        button = KeyButton(text or request.label, keys or _KEY_BY_REQUEST.get(request, ""))
        button.clicked.connect(lambda: self._request(request))
        self.buttons[request.kind, request.label] = button
        return button

    def _request(self, request: Mark) -> None:
        if request.kind == "failure":
            request = replace(request, induced=self.induced.isChecked())
            self.induced.setChecked(False)
        self._click(request)
