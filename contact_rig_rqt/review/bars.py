"""The bar above the timeline: playback, what was saved, and who is reviewing."""

from collections.abc import Callable

from contact_rig_data.browse import clock_text
from contact_rig_rqt.qt import Qt, QtWidgets
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.message import Message
from contact_rig_rqt.review.player import Player
from contact_rig_rqt.widgets import RIGHT, plain_label


def button(text: str, tip: str, action: Callable[[], None]) -> QtWidgets.QToolButton:
    """A button that leaves the keyboard where it is."""
    made = QtWidgets.QToolButton()
    made.setText(text)
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    made.clicked.connect(lambda: action())
    return made


class TopBar(QtWidgets.QWidget):
    """The recording's name, playback, the cursor's time, and who is reviewing."""

    def __init__(self, editor: Editor, player: Player, open_other: Callable[[], None]) -> None:
        super().__init__()
        self._editor, self._player = editor, player
        self.message, self.work = Message(), Message()
        self.work.setWordWrap(False)
        self.play = button("", "Space", player.toggle)
        self.play.setMinimumWidth(self.fontMetrics().horizontalAdvance("▮▮ Pause") + 20)
        self.clock, self.speed, self.who = plain_label("", 1.2, True), plain_label(), plain_label()
        self.clock.setMinimumWidth(self.clock.fontMetrics().horizontalAdvance("00:00.000"))
        self.clock.setAlignment(Qt.AlignmentFlag(RIGHT))
        name, title = plain_label("", 1.2, bold=True), editor.review.recording.path.absolute().name
        name.setText(name.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, 260))
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 0)
        layout.addWidget(name)
        layout.addSpacing(16)
        layout.addWidget(button("◂", "Previous frame", lambda: player.step_frame(-1)))
        layout.addWidget(self.play)
        layout.addWidget(button("▸", "Next frame", lambda: player.step_frame(1)))
        layout.addWidget(self.clock)
        layout.addWidget(self.speed)
        layout.addSpacing(16)
        layout.addWidget(self.message, 1)
        layout.addWidget(self.work)
        layout.addWidget(self.who)
        layout.addWidget(button("Open…", "Another recording or reviewer", open_other))
        for signal in (editor.changed, editor.view.sought, player.changed):
            signal.connect(self._show)
        self._show()

    def _show(self) -> None:
        view, review = self._editor.view, self._editor.review
        self.play.setText("▮▮ Pause" if self._player.playing else "▶ Play")
        self.clock.setText(clock_text(view.cursor_ns - view.origin_ns))
        length = clock_text(view.last_ns - view.origin_ns, 1)
        self.speed.setText(f"of {length}   at {self._player.speed:g}\N{MULTIPLICATION SIGN}")
        self.who.setText(f"{'BLIND review' if review.blind else 'Reviewing'} as {review.reviewer} ")
