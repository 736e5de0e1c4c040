"""The Session panel's widget, and the page that lays its parts out.

``SessionPage`` only shows what it is given. ``SessionPanel`` owns the two workers, hands keys and
clicks to one of them, and refreshes the page from both.
"""

import time
from pathlib import PurePath

from contact_rig.rig import Rig
from contact_rig.taxonomy import Taxonomy, parse_taxonomy
from contact_rig_bringup.operator.interface import SessionStatus
from contact_rig_bringup.operator.keymap import PEDAL_REPEAT_S, PedalDebounce
from contact_rig_rqt.live.health import judge_disk
from contact_rig_rqt.live.panel import LivePanel
from contact_rig_rqt.live.verdict import SEPARATOR, Banner, PanelVerdict, VerdictLevel
from contact_rig_rqt.qt import Qt, QtGui, QtWidgets
from contact_rig_rqt.session.buttons import EpisodeControls, MarkButtons
from contact_rig_rqt.session.judge import judge_episode, judge_plan
from contact_rig_rqt.session.mark_sender import MarkSender
from contact_rig_rqt.session.preflight import PreflightDisplay, PreflightListener
from contact_rig_rqt.widgets import GAP_PX, column_layout, scaled_font, scroll_area

# The time between refreshes. It is the longest that an answer waits to be shown, and was chosen by
# judgement.
_REFRESH_MS = 60
# The least width of the page.
_MIN_WIDTH_LINES = 20
# A page wider than this has two columns.
_TWO_COLUMNS_LINES = 50
# In one column, the preflight's findings get at most this height.
_NARROW_FINDINGS_LINES = 3

_Modifier = Qt.KeyboardModifier
# With one of these held, a key is a shortcut of rqt or of the desktop, and never a mark.
_SHORTCUT_MODIFIERS = _Modifier.ControlModifier | _Modifier.AltModifier | _Modifier.MetaModifier
_NO_KEYBOARD = PanelVerdict(
    VerdictLevel.WARNING, "KEYS AND PEDAL ARE OFF", "Click this panel to give it the keyboard."
)


class SessionPage(QtWidgets.QWidget):
    """The Session panel's parts, in two columns, or in one if it is narrow as beside the Monitor.

    The banners and the controls are always in sight. The mark buttons and the findings scroll.

    Attributes:
        episode: The main banner, with the episode's state or any trouble.
        plan: The plan's next item.
        controls: The pedal and the buttons that end an episode.
        answer: What became of the last mark.
        preflight: The verdict on the preflight.
        disk: The time left on the disk.
        findings: The preflight's findings.
        marks: The taxonomy's buttons, or None until the taxonomy is known.
    """

    def __init__(self, controls: EpisodeControls) -> None:
        super().__init__()
        self.episode = Banner(scale=2.2, lines=2)
        self.plan = Banner(scale=1.0, grows=True)
        self.controls = controls
        self.controls.setEnabled(False)
        self.answer = Banner(scale=1.1, grows=True)
        self.preflight = Banner(scale=0.95)
        self.disk = Banner(scale=0.95)
        self.findings = QtWidgets.QPlainTextEdit()
        self.findings.setReadOnly(True)
        self.findings.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.findings.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
        self.findings.setFont(scaled_font(self, 0.9))
        self.marks: MarkButtons | None = None
        self._marks_area = scroll_area(QtWidgets.QWidget())
        self._is_wide = True

        preflight_and_disk = QtWidgets.QHBoxLayout()
        preflight_and_disk.addWidget(self.preflight)
        preflight_and_disk.addWidget(self.disk)
        self._status_column = column_layout(
            (self.episode, 0), (self.plan, 0), (self.controls, 0), (self.answer, 0)
        )
        self._status_column.addLayout(preflight_and_disk)
        self._status_column.addWidget(self.findings, 1)
        self._halves = QtWidgets.QBoxLayout(QtWidgets.QBoxLayout.Direction.LeftToRight, self)
        self._halves.setContentsMargins(0, 0, 0, 0)
        self._halves.setSpacing(GAP_PX)
        self._halves.addLayout(self._status_column, 1)
        self._halves.addWidget(self._marks_area, 1)
        self.setMinimumWidth(_MIN_WIDTH_LINES * self.fontMetrics().height())

    def set_marks(self, marks: MarkButtons) -> None:
        """Show the buttons of another taxonomy, and offer its tasks and objects."""
        self.marks = marks
        self._marks_area.setWidget(marks)
        self.controls.set_taxonomy(marks.taxonomy)

    def show_status(self, status: SessionStatus | None, chosen: tuple[str, str]) -> None:
        """Update the buttons. They are greyed while no session node would take their marks.

        Args:
            status: The session's status, or None while no session node answers.
            chosen: The task and the object that the pedal starts next.
        """
        has_plan = bool(status and status.plan_total)
        self.plan.setVisible(self._is_wide or has_plan)
        self.controls.setEnabled(bool(status and status.ready))
        self.controls.show_status(status, chosen)
        names = (status.operator_name, PurePath(status.folder).name) if status else ()
        self.controls.set_note(SEPARATOR.join(name for name in names if name))
        if self.marks:
            self.marks.setEnabled(self.controls.isEnabled())
            self.marks.show_status(status)

    def show_preflight(self, preflight: PreflightDisplay) -> None:
        """Show a preflight's verdict. A narrow page shows its findings only if it is trouble."""
        self.preflight.set_verdict(preflight.verdict)
        text = "\n".join(preflight.findings)
        if text != self.findings.toPlainText():  # Setting it again would lose the scroll position.
            self.findings.setPlainText(text)
        needs_attention = bool(text) and preflight.verdict.level.is_trouble
        self.findings.setVisible(self._is_wide or needs_attention)

    def resizeEvent(self, event: QtGui.QResizeEvent | None) -> None:
        """Put the mark buttons beside the rest, or beneath it if the page is narrow."""
        line_height = self.fontMetrics().height()
        self._is_wide = self.width() > _TWO_COLUMNS_LINES * line_height
        if self._is_wide:
            self._halves.setDirection(QtWidgets.QBoxLayout.Direction.LeftToRight)
            self._halves.setStretch(0, 1)
            self._status_column.setStretchFactor(self.controls, 2)
            self.findings.setMaximumHeight(self.height())
        else:
            self._halves.setDirection(QtWidgets.QBoxLayout.Direction.TopToBottom)
            self._halves.setStretch(0, 0)
            self._status_column.setStretchFactor(self.controls, 0)
            self.findings.setMaximumHeight(_NARROW_FINDINGS_LINES * line_height)


class SessionPanel(LivePanel):
    """Runs the live session, with the keys of ``contact-rig mark --keys``.

    Args:
        rig: If given, its latest preflight result is shown before recording begins.
        repeat_s: Presses of the pedal that are closer together than this count as one.

    Attributes:
        page: The panel's parts.
    """

    def __init__(self, rig: Rig | None = None, repeat_s: float = PEDAL_REPEAT_S) -> None:
        self._listener = PreflightListener(rig)
        self._sender = MarkSender()
        super().__init__(_REFRESH_MS, self._listener, self._sender)
        self._debounce = PedalDebounce(repeat_s)
        self._taxonomy_text = ""
        self.page = SessionPage(EpisodeControls(self._click_control, self._sender.choose))
        self.setLayout(column_layout((self.page, 1), margin=GAP_PX))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def refresh(self, now_s: float) -> None:
        """Update every part of the page from the workers."""
        page = self.page
        status = self._sender.status
        health = self._listener.health
        page.episode.set_verdict(self.qualified(judge_episode(status, health, now_s), now_s))
        page.answer.set_verdict(self._answer_verdict(status))
        page.plan.set_verdict(judge_plan(status))
        page.disk.set_verdict(judge_disk(health, now_s))
        page.show_preflight(self._listener.preflight)
        if taxonomy := self._take_new_taxonomy(status):
            page.set_marks(MarkButtons(taxonomy, self._sender.click))
        page.show_status(status, self._sender.chosen)

    def showEvent(self, event: QtGui.QShowEvent | None) -> None:
        """Take the keyboard, so that the pedal works from the start."""
        self.setFocus()

    def keyPressEvent(self, event: QtGui.QKeyEvent | None) -> None:
        """Send a key to the session node, unless it is a shortcut, a held key or a bounce."""
        if event is None or not event.text() or event.modifiers() & _SHORTCUT_MODIFIERS:
            super().keyPressEvent(event)
        elif not event.isAutoRepeat() and self._debounce.passes(event.text(), time.monotonic()):
            self._sender.press_key(event.text())

    def _click_control(self, key: str) -> None:
        if self._debounce.passes(key, time.monotonic()):
            self._sender.click(key)

    def _answer_verdict(self, status: SessionStatus | None) -> PanelVerdict:
        """Return what became of the last mark, unless the panel cannot hear the pedal."""
        # A pedal is a keyboard, so it reaches only the widget that has the focus. An open list of
        # tasks or objects has it just for a moment, which calls for no warning.
        if status and not self.hasFocus() and not QtWidgets.QApplication.activePopupWidget():
            return _NO_KEYBOARD
        answer = self._sender.answer
        if answer.headline:
            return answer
        last_mark = status.last_mark if status else ""
        return PanelVerdict(VerdictLevel.UNKNOWN, "Latest mark", last_mark or "None yet.")

    def _take_new_taxonomy(self, status: SessionStatus | None) -> Taxonomy | None:
        """Return the taxonomy if the page does not have its buttons yet, and otherwise None.

        It is the session node's. Until that answers, it is the one that the recorder announced.
        """
        if status and status.taxonomy != self._taxonomy_text:
            self._taxonomy_text = status.taxonomy
            return parse_taxonomy(status.taxonomy)
        session = self._listener.session
        if session and self.page.marks is None:
            return session.taxonomy
        return None
