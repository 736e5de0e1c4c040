"""The two bars above Review's timeline, and the line of text in which Review answers.

``TopBar`` has the playback controls and says what was saved. ``Inspector`` describes the selection
and says how far the review has come.
"""

from collections.abc import Callable
from typing import Literal

from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse import clock_text
from contact_rig_data.labels import Disagreement, Item
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.review.editor import ReviewEditor, describe_side
from contact_rig_rqt.review.navigation import Player
from contact_rig_rqt.theme import EVENT_SYMBOLS, Theme, theme_of
from contact_rig_rqt.widgets import RIGHT, Canvas, draw_text, plain_label, scaled_font, text_width

MessageLevel = Literal["saved", "refused", "note", "problem"]

_MESSAGE_PREFIXES = {"saved": "✓ Saved:", "refused": "✕ Not saved:", "note": "", "problem": "⚠"}
_ACCEPTED = "✓ accepted"
_REJECTED = "✕ rejected"
_STATUS_TEXTS = {"pending": "waiting", "accepted": _ACCEPTED, "rejected": _REJECTED}
_PLAY = "▶ Play"
_PAUSE = "▮▮ Pause"

# A recording's name is shortened to this width.
_MAX_NAME_PX = 260
# The width of the bar that shows the share of events that have been judged.
_PROGRESS_BAR_PX = 90
# The space between the inspector's pieces of text.
_TEXT_GAP_PX = 16
# The inspector writes nothing more once only this much room is left.
_MIN_TEXT_ROOM_PX = 40
# An event's first details, which are its time and its source, are dark. The rest are muted.
_MAIN_DETAILS = 2


class MessageLine(QtWidgets.QLabel):
    """A line of text that shows its level by a sign and a word, and by its colour.

    Attributes:
        level: The level of the text that is shown.
    """

    def __init__(self) -> None:
        super().__init__()
        self.level: MessageLevel = "note"
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setIndent(4)

    def say(self, level: MessageLevel, text: str) -> None:
        """Show a text, or clear the line if it is empty."""
        self.level = level
        self.setText(f"{_MESSAGE_PREFIXES[level]} {text}".strip() if text else "")
        self._apply_colour()

    def changeEvent(self, event: QtCore.QEvent | None) -> None:
        """Follow a change of palette."""
        super().changeEvent(event)
        if event and event.type() == QtCore.QEvent.Type.PaletteChange:
            self._apply_colour()

    def _apply_colour(self) -> None:
        theme = theme_of(self)
        colours = {"saved": theme.good, "refused": theme.bad, "problem": theme.warning}
        colour = QtGui.QColor(colours.get(self.level, theme.muted))
        role = QtGui.QPalette.ColorRole.WindowText
        if self.palette().color(role) != colour:  # Setting the palette brings us here again.
            palette = QtGui.QPalette()
            palette.setColor(role, colour)
            self.setPalette(palette)


class TopBar(QtWidgets.QWidget):
    """The recording's name, playback, the cursor's time, the last message, and who is reviewing.

    Args:
        editor: The review that is shown.
        player: What the playback buttons drive.
        open_other: Called when the reviewer wants another recording.

    Attributes:
        message: What became of the last decision.
        progress: How far the background work has come.
        who: The reviewer's name, and whether the review is blind.
    """

    def __init__(
        self, editor: ReviewEditor, player: Player, open_other: Callable[[], None]
    ) -> None:
        super().__init__()
        self._editor = editor
        self._player = player
        self.message = MessageLine()
        self.progress = MessageLine()
        self.progress.setWordWrap(False)
        self.who = plain_label()
        # These two keep their width as their text changes, so that the bar stands still.
        self._play_button = _tool_button("", "Space", player.toggle)
        self._play_button.setMinimumWidth(text_width(self, _PAUSE) + 20)
        self._clock = plain_label(scale=1.2, bold=True)
        self._clock.setMinimumWidth(text_width(self._clock, "00:00.000"))
        self._clock.setAlignment(Qt.AlignmentFlag(RIGHT))
        self._length_and_speed = plain_label()

        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(4, 0, 0, 0)
        layout.addWidget(_name_label(editor.review.recording.path.absolute().name))
        layout.addSpacing(16)
        layout.addWidget(_tool_button("◂", "Previous frame", lambda: player.step_frame(-1)))
        layout.addWidget(self._play_button)
        layout.addWidget(_tool_button("▸", "Next frame", lambda: player.step_frame(1)))
        layout.addWidget(self._clock)
        layout.addWidget(self._length_and_speed)
        layout.addSpacing(16)
        layout.addWidget(self.message, 1)
        layout.addWidget(self.progress)
        layout.addWidget(self.who)
        layout.addWidget(_tool_button("Open…", "Another recording or reviewer", open_other))
        for signal in (editor.changed, editor.view.sought, player.changed):
            signal.connect(self._update_texts)
        self._update_texts()

    def _update_texts(self) -> None:
        view = self._editor.view
        review = self._editor.review
        self._play_button.setText(_PAUSE if self._player.playing else _PLAY)
        self._clock.setText(clock_text(view.cursor_ns - view.origin_ns))
        length = clock_text(view.last_ns - view.origin_ns, 1)
        speed = f"{self._player.speed:g}\N{MULTIPLICATION SIGN}"
        self._length_and_speed.setText(f"of {length}   at {speed}")
        mode = "BLIND review" if review.blind else "Reviewing"
        self.who.setText(f"{mode} as {review.reviewer} ")


def _name_label(name: str) -> QtWidgets.QLabel:
    label = plain_label(scale=1.2, bold=True)
    label.setText(label.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _MAX_NAME_PX))
    return label


def _tool_button(text: str, tip: str, action: Callable[[], None]) -> QtWidgets.QToolButton:
    """Make a button that leaves the keyboard where it is."""
    button = QtWidgets.QToolButton()
    button.setText(text)
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.clicked.connect(lambda: action())  # The lambda drops Qt's ``checked`` argument.
    return button


class Inspector(Canvas):
    """One line: at the left all that is known of the selection, and at the right the progress.

    Attributes:
        title: What is selected, such as ``◆ slip``.
        status: This reviewer's verdict on it.
        details: Its time, its source and more. As many are written as fit.
        tally: How many events have been judged, and how many are disputed.
    """

    def __init__(self, editor: ReviewEditor) -> None:
        super().__init__()
        self.title = ""
        self.status = ""
        self.details: list[str] = []
        self.tally = ""
        self._editor = editor
        self._judged_share = 0.0
        self._selected_kind = ""
        self.setFixedHeight(self.fontMetrics().height() + 12)
        editor.changed.connect(self._update_texts)
        self._update_texts()

    def draw(self, painter: QtGui.QPainter, theme: Theme) -> None:
        """Paint the progress, and then the selection in the room that is left."""
        room = QtCore.QRectF(10, 0, self.width() - 20, self.height())
        self._draw_progress(painter, theme, room)

        painter.setFont(scaled_font(self, 1.15, bold=True))
        title_colour = theme.event(self._selected_kind) if self._selected_kind else theme.text
        _write_if_room(painter, room, self.title, title_colour)
        painter.setFont(scaled_font(self, 0.9, bold=True))
        status_colour = {_ACCEPTED: theme.good, _REJECTED: theme.bad}.get(self.status)
        _write_if_room(painter, room, self.status, status_colour or theme.warning)
        painter.setFont(scaled_font(self, 0.9))
        for index, detail in enumerate(self.details):
            is_main = index < _MAIN_DETAILS or self._editor.dispute is not None
            _write_if_room(painter, room, detail, theme.text if is_main else theme.muted)

    def _draw_progress(self, painter: QtGui.QPainter, theme: Theme, room: QtCore.QRectF) -> None:
        """Draw the bar and the tally at the right of ``room``, and take their width off it."""
        left = room.right() - _PROGRESS_BAR_PX
        bar = QtCore.QRectF(left, room.center().y() - 3, _PROGRESS_BAR_PX, 6)
        painter.fillRect(bar, QtGui.QColor(theme.grid))
        bar.setWidth(self._judged_share * bar.width())
        painter.fillRect(bar, QtGui.QColor(theme.accent))
        room.setRight(left - 8)
        painter.setFont(scaled_font(self, 0.9))
        draw_text(painter, room, self.tally, theme.text, RIGHT)
        room.setRight(room.right() - text_width(painter, self.tally) - _TEXT_GAP_PX)

    def _update_texts(self) -> None:
        editor = self._editor
        items = editor.review.items()
        judged_count = sum(item.status != "pending" for item in items)
        self._judged_share = judged_count / max(1, len(items))
        tally = ["least confident first"] if editor.least_confident else []
        if disputes := editor.disputes():
            tally.append(f"{len(disputes)} disputed")
        tally.append(f"{judged_count} of {len(items)} judged")
        self.tally = " · ".join(tally)

        self._selected_kind = ""
        self.status = ""
        if editor.dispute:
            self._describe_dispute(editor.dispute)
        elif editor.selected:
            self._describe_event(editor.selected)
        elif editor.review.blind:
            self.title = "Blind mode"
            self.details = ["Other labels are hidden.", "1 to 4 add an event."]
        else:
            self.title = "No event selected"
            if judged_count < len(items):
                self.details = ["N goes to the next that waits."]
            else:
                self.details = ["1 to 4 add one at the cursor."]
        self.update()

    def _describe_event(self, item: Item) -> None:
        event = item.event
        self._selected_kind = event.kind
        self.title = f"{EVENT_SYMBOLS[event.kind]} {event.kind} {event.hand}".strip()
        self.status = _STATUS_TEXTS[item.status]

        when = f"at {self._clock_text(event.time_ns)}"
        if event.end_ns:
            when += f", lasts {(event.end_ns - event.time_ns) / SECOND:.3f} s"
        source: str = item.source
        if item.source == "proposed":
            source += f", confidence {item.original.confidence:.2f}"
        details = [when, source]
        if item.moved:
            moved_ms = (event.time_ns - item.original.time_ns) / MILLISECOND
            details.append(f"moved by {moved_ms:+.1f} ms")
        for reviewer, theirs in item.others:
            if theirs:
                details.append(f"{reviewer}: {theirs.kind} at {self._clock_text(theirs.time_ns)}")
            else:
                details.append(f"{reviewer}: rejected")
        if event.channels:
            details.append(f"from {', '.join(event.channels)}")
        details += [f"{name} {value:.3g}" for name, value in event.evidence.items()]
        self.details = details

    def _describe_dispute(self, dispute: Disagreement) -> None:
        self.title = f"≠ {dispute.group.replace('_', ' ')}"
        self.status = "W settles"
        sides = [describe_side(dispute, side) for side in dispute.sides]
        self.details = [f"at {self._clock_text(dispute.start_ns)}", *sides]

    def _clock_text(self, time_ns: int) -> str:
        return clock_text(time_ns - self._editor.view.origin_ns)


def _write_if_room(painter: QtGui.QPainter, room: QtCore.QRectF, text: str, colour: str) -> None:
    """Write a text at the left of ``room``, and move the room's left edge past it."""
    if text and room.width() > _MIN_TEXT_ROOM_PX:
        draw_text(painter, room, text, colour)
        room.setLeft(room.left() + text_width(painter, text) + _TEXT_GAP_PX)
