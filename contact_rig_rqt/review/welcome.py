"""The page that asks who is reviewing, and what."""

from pathlib import Path

from contact_rig_rqt.qt import Qt, QtWidgets, Signal
from contact_rig_rqt.review.message import Message
from contact_rig_rqt.widgets import plain_label


class Welcome(QtWidgets.QWidget):
    """Emits ``chosen`` when Open is pressed."""

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.path, self.rig, self.folder = (QtWidgets.QLineEdit() for _ in range(3))
        self.name, self.message = QtWidgets.QLineEdit(), Message()
        self.blind = QtWidgets.QCheckBox("Blind: hide proposals, marks and others' labels")
        self.open = QtWidgets.QPushButton("Open")
        self.path.setPlaceholderText("a session or rosbag2 folder, or a .mcap, .db3 or .bag file")
        self.path.setMinimumWidth(
            self.fontMetrics().horizontalAdvance(self.path.placeholderText()) + 20
        )
        self.name.setPlaceholderText("your pseudonym, such as op_07; it is saved with decisions")
        self.rig.setPlaceholderText("the session's own, or inferred")
        self.folder.setPlaceholderText("beside the recording")
        sheet = QtWidgets.QWidget()
        form = QtWidgets.QFormLayout(sheet)
        form.addRow(plain_label("Review a recording", 1.5, bold=True))
        form.addRow("Recording", self._browsing(self.path, "Folder…", "File…"))
        form.addRow("Reviewer", self.name)
        form.addRow("Rig file", self._browsing(self.rig, "File…"))
        form.addRow("Labels", self._browsing(self.folder, "Folder…"))
        for widget in (self.blind, self.open, self.message):
            form.addRow("", widget)
        QtWidgets.QGridLayout(self).addWidget(sheet, 0, 0, Qt.AlignmentFlag.AlignCenter)
        for signal in (self.open.clicked, self.path.returnPressed, self.name.returnPressed):
            signal.connect(self.chosen)
        self.setFocusProxy(self.path)

    def fill(self, path: Path, rig: Path | None, folder: Path | None, blind: bool) -> None:
        """Answer all but who is reviewing, and put the keyboard there."""
        for line, given in ((self.path, path), (self.rig, rig), (self.folder, folder)):
            line.setText(str(given or ""))
        self.blind.setChecked(blind)
        self.setFocusProxy(self.name)
        self.name.setFocus()

    def _browsing(self, line: QtWidgets.QLineEdit, *kinds: str) -> QtWidgets.QHBoxLayout:
        row = QtWidgets.QHBoxLayout()
        row.addWidget(line)
        for kind in kinds:
            pick = QtWidgets.QPushButton(kind)
            pick.clicked.connect(lambda _, folder=kind == "Folder…": self._browse(line, folder))
            row.addWidget(pick)
        return row

    def _browse(self, line: QtWidgets.QLineEdit, folder: bool) -> None:
        dialog, start = QtWidgets.QFileDialog, line.text()
        if folder:
            line.setText(dialog.getExistingDirectory(self, "", start) or start)
        else:
            line.setText(dialog.getOpenFileName(self, "", start)[0] or start)
