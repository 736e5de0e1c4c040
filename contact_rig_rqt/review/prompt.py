"""A question that floats over the lanes, and is answered from the keyboard.

It is no modal dialog. Asking returns at once, and the answer is delivered to a callback.
"""

from collections.abc import Callable, Mapping

from contact_rig.errors import ContactRigError
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, Signal
from contact_rig_rqt.widgets import plain_label

PromptChoices = Mapping[str, Callable[[], object]]
"""The text of each choice, with the function to call if it is chosen."""

# The longest answer that can be typed.
_MAX_ANSWER_CHARACTERS = 200
# The prompt's width.
_WIDTH_LINES = 19
# Its height without any choices.
_BASE_HEIGHT_LINES = 8
# The height that each choice adds.
_CHOICE_HEIGHT_LINES = 1.15
# It covers at most this share of the timeline's width, and of its height.
_MAX_COVER = 0.8
# Its distance from the timeline's right and bottom edges, which leaves the map in sight.
_CORNER_INSET_PX = (20, 34)


class Prompt(QtWidgets.QFrame):
    """Asks for a choice from a list that typing narrows, or for a line of text.

    Enter answers, and Escape cancels.

    Args:
        over: The widget over whose bottom right corner it floats.

    Attributes:
        question: The question.
        line: What the reviewer types.
        hint: What Enter would do, or why the answer is refused.
        list: The choices that match what has been typed.
        opened: Emitted when a question is asked.
        closed: Emitted when it has been answered or cancelled.
    """

    opened = Signal()
    closed = Signal()

    def __init__(self, over: QtWidgets.QWidget) -> None:
        super().__init__(over)
        self._over = over
        self._choices: PromptChoices = {}
        self._take_text: Callable[[str], object] | None = None  # None while it offers choices.
        self._hint_for: Callable[[str], str] = str
        self.setFrameShape(QtWidgets.QFrame.Shape.Box)
        self.setAutoFillBackground(True)
        self.hide()

        self.question = plain_label(bold=True)
        self.question.setWordWrap(True)
        self.line = QtWidgets.QLineEdit()
        self.line.setMaxLength(_MAX_ANSWER_CHARACTERS)
        self.line.textChanged.connect(self._show_matches)
        self.hint = plain_label(scale=0.9)
        self.hint.setWordWrap(True)
        self.list = QtWidgets.QListWidget()
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.itemClicked.connect(self._confirm)

        layout = QtWidgets.QVBoxLayout(self)
        for widget in (self.question, self.line, self.hint):
            layout.addWidget(widget)
        layout.addWidget(self.list, 100)
        layout.addStretch(1)  # It takes the list's room while that is hidden.

    def choose(self, question: str, choices: PromptChoices) -> None:
        """Offer some choices, and later call the one that is chosen."""
        self._choices = choices
        self._take_text = None
        self._hint_for = lambda _text: "Type or use ↑ ↓, then Enter. Esc cancels."
        self._open(question, "")

    def ask(
        self,
        question: str,
        default: str,
        take_text: Callable[[str], object],
        hint_for: Callable[[str], str],
    ) -> None:
        """Ask for a line of text.

        Either function may refuse a text by raising ``ContactRigError``. Its message is then shown
        as the hint, and the prompt stays open.

        Args:
            question: The question.
            default: The text that is there at first.
            take_text: Called with the text when Enter is pressed.
            hint_for: Called with the text whenever it changes, and returns the hint.
        """
        self._choices = {}
        self._take_text = take_text
        self._hint_for = hint_for
        self._open(question, default)

    def dismiss(self) -> None:
        """Close the prompt. It does no harm if that is closed already."""
        # The signal comes first, so that its receiver can take the keyboard. Hiding the widget
        # that has it would hand it to whichever widget Qt finds next.
        self.closed.emit()
        self.hide()

    def keyPressEvent(self, event: QtGui.QKeyEvent | None) -> None:
        """Handle the keys that the line leaves. None is passed on, lest it make a decision."""
        key = event.key() if event else 0
        if key == Qt.Key.Key_Escape:
            self.dismiss()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._confirm()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.list.count():
            step = 1 if key == Qt.Key.Key_Down else -1
            self.list.setCurrentRow((self.list.currentRow() + step) % self.list.count())

    def _open(self, question: str, text: str) -> None:
        self.question.setText(question)
        self.list.setVisible(self._take_text is None)
        self.line.setText(text)
        self._show_matches(text)
        self._place_in_corner()
        self.show()
        self.raise_()
        self.opened.emit()
        self.line.selectAll()
        self.line.setFocus()

    def _place_in_corner(self) -> None:
        line_height = self.fontMetrics().height()
        height_lines = _BASE_HEIGHT_LINES + _CHOICE_HEIGHT_LINES * len(self._choices)
        size = QtCore.QSize(_WIDTH_LINES * line_height, int(height_lines * line_height))
        size = size.boundedTo(self._over.size() * _MAX_COVER)
        bottom_right = self._over.rect().bottomRight() - QtCore.QPoint(*_CORNER_INSET_PX)
        top_left = bottom_right - QtCore.QPoint(size.width(), size.height())
        self.setGeometry(QtCore.QRect(top_left, size))

    def _show_matches(self, text: str) -> None:
        """List the choices that contain the text, best first, and update the hint."""
        typed = text.strip().casefold()

        def rank(choice: str) -> int:
            if choice.casefold() == typed:
                return 0
            return 1 if choice.casefold().startswith(typed) else 2

        matches = sorted((each for each in self._choices if typed in each.casefold()), key=rank)
        self.list.clear()
        self.list.addItems(matches)
        self.list.setCurrentRow(0)
        if self._take_text is None and not matches:
            self.hint.setText("Nothing matches.")
            return
        try:
            self.hint.setText(self._hint_for(text))
        except ContactRigError as error:
            self.hint.setText(str(error))

    def _confirm(self) -> None:
        if self._take_text:
            try:
                self._take_text(self.line.text())
            except ContactRigError as error:
                self.hint.setText(str(error))
            else:
                self.dismiss()
        elif item := self.list.currentItem():
            chosen = self._choices[item.text()]
            self.dismiss()
            chosen()
