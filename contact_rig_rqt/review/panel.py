"""The Review widget, as rqt and ``contact-rig review`` show it.

It has two pages: one that asks who is reviewing which recording, and the desk of that recording.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from contact_rig.errors import ConfigError, ContactRigError
from contact_rig.rig import load_rig
from contact_rig_data.browse import Browser, find_moment
from contact_rig_data.labels import Disagreement, Review
from contact_rig_data.recording import Recording
from contact_rig_rqt.qt import Qt, QtGui, QtWidgets, Signal
from contact_rig_rqt.review.bars import MessageLine
from contact_rig_rqt.review.desk import ReviewDesk
from contact_rig_rqt.widgets import plain_label, text_width

_PICK_FOLDER = "Folder…"
_PICK_FILE = "File…"


class WelcomePage(QtWidgets.QWidget):
    """The form that asks who is reviewing which recording.

    Attributes:
        path: The recording.
        name: The reviewer's pseudonym.
        rig: Another rig file than the recording's own, or empty.
        folder: Where decisions are saved, or empty for beside the recording.
        blind: Whether the review is blind.
        open: The button that opens the recording.
        message: Why it could not be opened.
        chosen: Emitted on the button, and on Enter in the recording's or the reviewer's line.
    """

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.path = _text_line("a session or rosbag2 folder, or a .mcap, .db3 or .bag file")
        self.path.setMinimumWidth(text_width(self, self.path.placeholderText()) + 20)
        self.name = _text_line("your pseudonym, such as op_07; it is saved with decisions")
        self.rig = _text_line("the session's own, or inferred")
        self.folder = _text_line("beside the recording")
        self.blind = QtWidgets.QCheckBox("Blind: hide proposals, marks and others' labels")
        self.open = QtWidgets.QPushButton("Open")
        self.message = MessageLine()

        sheet = QtWidgets.QWidget()
        form = QtWidgets.QFormLayout(sheet)
        form.addRow(plain_label("Review a recording", scale=1.5, bold=True))
        form.addRow("Recording", self._with_pickers(self.path, _PICK_FOLDER, _PICK_FILE))
        form.addRow("Reviewer", self.name)
        form.addRow("Rig file", self._with_pickers(self.rig, _PICK_FILE))
        form.addRow("Labels", self._with_pickers(self.folder, _PICK_FOLDER))
        for widget in (self.blind, self.open, self.message):
            form.addRow("", widget)
        QtWidgets.QGridLayout(self).addWidget(sheet, 0, 0, Qt.AlignmentFlag.AlignCenter)
        for signal in (self.open.clicked, self.path.returnPressed, self.name.returnPressed):
            signal.connect(self.chosen)
        self.setFocusProxy(self.path)

    def fill(self, path: Path, rig: Path | None, folder: Path | None, blind: bool) -> None:
        """Fill in everything but the reviewer's name, and put the keyboard there."""
        self.path.setText(str(path))
        self.rig.setText(str(rig or ""))
        self.folder.setText(str(folder or ""))
        self.blind.setChecked(blind)
        self.setFocusProxy(self.name)
        self.name.setFocus()

    def _with_pickers(self, line: QtWidgets.QLineEdit, *pickers: str) -> QtWidgets.QHBoxLayout:
        """Lay out a line with buttons that fill it from a dialog for a file or for a folder."""
        row = QtWidgets.QHBoxLayout()
        row.addWidget(line)
        for picker in pickers:
            button = QtWidgets.QPushButton(picker)
            button.clicked.connect(lambda _checked, picker=picker: self._pick(line, picker))
            row.addWidget(button)
        return row

    def _pick(self, line: QtWidgets.QLineEdit, picker: str) -> None:
        if picker == _PICK_FOLDER:
            picked = QtWidgets.QFileDialog.getExistingDirectory(self, "", line.text())
        else:
            picked, _ = QtWidgets.QFileDialog.getOpenFileName(self, "", line.text())
        if picked:
            line.setText(picked)


class ReviewPanel(QtWidgets.QStackedWidget):
    """Review. It asks for a recording until one is opened, from its form or by ``open``.

    Attributes:
        welcome: The form that asks for a recording.
        desk: The recording that is open, or None.
    """

    def __init__(self, parent: QtWidgets.QWidget | None = None) -> None:
        super().__init__(parent)
        self.setObjectName("ContactRigReview")
        self.setWindowTitle("Review")
        self.desk: ReviewDesk | None = None
        self.welcome = WelcomePage()
        self._planned: dict[Path, tuple[str | None, Sequence[Disagreement]]] = {}
        self.addWidget(self.welcome)
        self.welcome.chosen.connect(self._open_from_form)

    def open(
        self,
        recording: Recording,
        by: str,
        *,
        blind: bool = False,
        at: str | None = None,
        disagreements: Sequence[Disagreement] = (),
        folder: Path | None = None,
    ) -> ReviewDesk:
        """Show a recording, in place of any that is open, and return its desk.

        Args:
            recording: The recording.
            by: The reviewer's pseudonym, which is saved with each decision.
            blind: Whether to hide proposals, marks and others' labels for as long as it is open.
            at: A time or a frame to start at, as ``--at`` takes it.
            disagreements: Disagreements to settle. Without ``at``, it starts at the first.
            folder: Where decisions are saved, if not beside the recording.

        Raises:
            ContactRigError: An argument cannot be used. The panel is then left as it was.
        """
        browser = Browser(recording)
        at_ns = None if at is None else find_moment(browser, at)
        # The desk proposes in the background, so that the window opens at once.
        review = Review(browser.recording, by, blind=blind, folder=folder, propose=False)
        self._close_desk()
        desk = ReviewDesk(browser, review, disagreements)
        self.desk = desk
        desk.leaving.connect(self._close_desk)
        self.welcome.name.setText(by)
        self.welcome.blind.setChecked(blind)
        self.setCurrentIndex(self.addWidget(desk))
        self.setFocusProxy(desk)
        desk.setFocus()
        if at_ns is not None:
            desk.view.seek(at_ns, always=True)
        elif disagreements:
            desk.editor.next_dispute()
        return desk

    def plan(self, path: Path, at: str | None, disagreements: Sequence[Disagreement]) -> None:
        """Keep two arguments of ``open`` that the form lacks, for whenever it opens ``path``."""
        self._planned[path] = (at, disagreements)

    def shutdown(self) -> None:
        """Stop all work. There is nothing to save, as every decision is on the disk already."""
        if self.desk:
            self.desk.shutdown()

    def closeEvent(self, event: QtGui.QCloseEvent | None) -> None:
        """Stop all work before the panel goes."""
        self.shutdown()
        super().closeEvent(event)

    def _close_desk(self) -> None:
        """Drop the open recording, if there is one, which brings the form back."""
        self.shutdown()
        self.setFocusProxy(self.welcome)
        if self.desk:
            self.removeWidget(self.desk)
            self.desk.deleteLater()
        self.desk = None

    def _open_from_form(self) -> None:
        form = self.welcome
        path = _typed_path(form.path)
        rig_file = _typed_path(form.rig)
        try:
            if path is None:
                raise ConfigError("Choose a recording.")
            recording = Recording(path, load_rig(rig_file) if rig_file else None)
            at, disagreements = self._planned.get(path, (None, ()))
            self.open(
                recording,
                form.name.text(),
                blind=form.blind.isChecked(),
                at=at,
                disagreements=disagreements,
                folder=_typed_path(form.folder),
            )
            form.message.say("note", "")
        except ContactRigError as error:
            form.message.say("problem", str(error))


def _text_line(placeholder: str) -> QtWidgets.QLineEdit:
    line = QtWidgets.QLineEdit()
    line.setPlaceholderText(placeholder)
    return line


def _typed_path(line: QtWidgets.QLineEdit) -> Path | None:
    """Return the path in a line with ``~`` expanded, or None if the line is empty."""
    text = line.text().strip()
    # ``Path.expanduser`` would raise for an unknown user, where this leaves the text as it is.
    return Path(os.path.expanduser(text)) if text else None  # noqa: PTH111
