"""A question that floats over the lanes, and is answered from the keyboard."""

from collections.abc import Callable, Mapping

from contact_rig.errors import ContactRigError
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, Signal
from contact_rig_rqt.widgets import plain_label

Choices = Mapping[str, Callable[[], object]]


class Prompt(QtWidgets.QFrame):
    """Either a list, narrowed by typing, or a line of text. Enter answers, and Escape does not."""

    opened = Signal()
    closed = Signal()

    def __init__(self, over: QtWidgets.QWidget) -> None:
        super().__init__(over)
        self._over = over
        self.setFrameShape(QtWidgets.QFrame.Shape.Box)
        self.hide()
        self.question, self.hint = plain_label(bold=True), plain_label(scale=0.9)
        self.line, self.list = QtWidgets.QLineEdit(), QtWidgets.QListWidget()
        self._choices: Choices = {}
        self._answer: Callable[[str], object] | None = None
        self._preview: Callable[[str], str] = str
        self.question.setWordWrap(True)
        self.hint.setWordWrap(True)
        self.line.setMaxLength(200)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.list.setWordWrap(True)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        layout = QtWidgets.QVBoxLayout(self)
        for widget in (self.question, self.line, self.hint):
            layout.addWidget(widget)
        layout.addWidget(self.list, 100)
        layout.addStretch(1)
        self.setAutoFillBackground(True)
        self.line.textChanged.connect(self._typed)
        self.list.itemClicked.connect(self._confirm)

    def choose(self, question: str, choices: Choices) -> None:
        """Offer ``choices``, and call the one that is chosen."""
        self._choices, self._answer = choices, None
        self._preview = lambda _: "Type or use ↑ ↓, then Enter. Esc cancels."
        self._open(question, "")

    def ask(
        self,
        question: str,
        text: str,
        answer: Callable[[str], object],
        preview: Callable[[str], str],
    ) -> None:
        """Ask for a line. ``preview`` describes it as it is typed. Either may refuse it."""
        self._choices, self._answer, self._preview = {}, answer, preview
        self._open(question, text)

    def _open(self, question: str, text: str) -> None:
        self.question.setText(question)
        self.list.setVisible(self._answer is None)
        self.line.setText(text)
        self._typed(text)
        line = self.fontMetrics().height()
        rows = 8 + 1.15 * len(self._choices)
        size = QtCore.QSize(19 * line, int(rows * line)).boundedTo(self._over.size() * 0.8)
        corner = self._over.rect().bottomRight() - QtCore.QPoint(
            size.width() + 20, size.height() + 34
        )
        self.setGeometry(QtCore.QRect(corner, size))
        self.show()
        self.raise_()
        self.opened.emit()
        self.line.selectAll()
        self.line.setFocus()

    def _typed(self, text: str) -> None:
        typed = text.strip().casefold()
        names = [name for name in self._choices if typed in name.casefold()]
        names.sort(key=lambda n: (n.casefold() != typed, not n.casefold().startswith(typed)))
        self.list.clear()
        self.list.addItems(names)
        self.list.setCurrentRow(0)
        try:
            self.hint.setText(self._preview(text) if names or self._answer else "Nothing matches.")
        except ContactRigError as error:
            self.hint.setText(str(error))

    def _confirm(self) -> None:
        if self._answer:
            try:
                self._answer(self.line.text())
            except ContactRigError as error:
                self.hint.setText(str(error))
            else:
                self.closed.emit()
        elif item := self.list.currentItem():
            chosen = self._choices[item.text()]
            self.closed.emit()
            chosen()

    def keyPressEvent(self, event: QtGui.QKeyEvent | None) -> None:
        key = event.key() if event else 0
        if key == Qt.Key.Key_Escape:
            self.closed.emit()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._confirm()
        elif key in (Qt.Key.Key_Up, Qt.Key.Key_Down) and self.list.count():
            step = 1 if key == Qt.Key.Key_Down else -1
            self.list.setCurrentRow((self.list.currentRow() + step) % self.list.count())
