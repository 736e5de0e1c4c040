"""One open recording: the bars, the timeline, the pictures and the keys, wired together.

A single key may move the view and the cursor several times. Fetching data for each move would be
slow, so a move only posts a request to draw. Qt delivers that once, before the next paint.
"""

from collections.abc import Sequence
from functools import partial

from contact_rig_data.browse import Browser
from contact_rig_data.labels import Disagreement, Review
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, Signal
from contact_rig_rqt.review.background import BackgroundWork
from contact_rig_rqt.review.bars import Inspector, MessageLine, TopBar
from contact_rig_rqt.review.editor import ReviewEditor
from contact_rig_rqt.review.keys import KeyList, bindings_by_key, key_name, key_sections
from contact_rig_rqt.review.navigation import Player, Viewport
from contact_rig_rqt.review.pictures import PictureColumn
from contact_rig_rqt.review.prompt import Prompt
from contact_rig_rqt.review.questions import ReviewQuestions
from contact_rig_rqt.review.timeline import ReviewTimeline
from contact_rig_rqt.widgets import GAP_PX, column_layout

# The widths of the timeline and of the pictures at first.
_WIDTHS_PX = (1040, 310)
# The same for a recording without curves, whose pictures get more room.
_WIDTHS_WITHOUT_CURVES_PX = (800, 550)
# The problems are cut short here, so that many of them cannot push the timeline out of the window.
_MAX_PROBLEM_CHARACTERS = 600

_DRAW_REQUEST = QtCore.QEvent.Type.User


class ReviewDesk(QtWidgets.QWidget):
    """All that Review shows for one recording. It has the keyboard.

    Args:
        browser: The recording's data.
        review: Its labels, as this reviewer sees them.
        listed: Disagreements from a file, to be settled.

    Attributes:
        view: The stretch in view, and the cursor.
        editor: The selection and the decisions.
        player: Playback.
        background: The slow work.
        top: The top bar.
        message: The line in the top bar that says what became of the last decision.
        problems: What cannot be shown or proposed. It is hidden while there is nothing.
        inspector: The bar that describes the selection.
        timeline: The labels and the curves.
        pictures: The cards beside the timeline.
        prompt: The question that may float over the timeline.
        keys: The list of keys.
        leaving: Emitted when the reviewer asks for another recording.
    """

    leaving = Signal()

    def __init__(self, browser: Browser, review: Review, listed: Sequence[Disagreement]) -> None:
        super().__init__()
        self.browser = browser
        self.view = Viewport(browser.start_ns, browser.end_ns, browser.earliest_ns)
        self.editor = ReviewEditor(review, self.view, listed)
        self.player = Player(browser, self.view)
        self._draw_is_posted = False
        self._range_is_stale = False

        self.pictures = PictureColumn(browser)
        self.timeline = ReviewTimeline(browser, self.editor)
        self.inspector = Inspector(self.editor)
        self.prompt = Prompt(self.timeline)
        self.top = TopBar(self.editor, self.player, self.leaving.emit)
        self.message = self.top.message
        self.problems = MessageLine()
        questions = ReviewQuestions(self.prompt, self.editor, browser, self.timeline)
        sections = key_sections(self.editor, self.player, questions)
        self.keys = KeyList(sections)
        self._bindings = bindings_by_key(sections)
        self._lay_out()

        self.background = BackgroundWork(browser, self.editor)
        # As its children, these are deleted with the desk, and let go of the recording's data.
        for part in (self.view, self.editor, self.player, self.background, self.timeline.axis):
            part.setParent(self)
        self._connect_signals()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.message.say("note", "Each decision is saved at once.")

    def shutdown(self) -> None:
        """Stop playback and all background work."""
        self.player.pause()
        self.background.stop()

    def event(self, event: QtCore.QEvent | None) -> bool:
        """Handle a request to draw, and keep other rqt panels' shortcuts off Review's keys."""
        if event and event.type() == _DRAW_REQUEST:
            self._draw()
        elif (
            isinstance(event, QtGui.QKeyEvent)
            and event.type() == QtCore.QEvent.Type.ShortcutOverride
        ):
            event.setAccepted(key_name(event) in self._bindings)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QtGui.QKeyEvent | None) -> None:
        """Do what a key is bound to. Escape closes the prompt and clears the anchor."""
        if event is None:
            return
        name = key_name(event)
        binding = self._bindings.get(name)
        if name == "Esc":
            self.prompt.dismiss()
            self.editor.set_anchor(None)
        elif binding is None:
            super().keyPressEvent(event)
        elif binding.repeats or not event.isAutoRepeat():
            self.prompt.dismiss()
            if self.message.level == "refused":  # It must not seem to be about this key.
                self.message.say("note", "")
            binding.actions[name]()

    def _lay_out(self) -> None:
        splitter = QtWidgets.QSplitter()
        splitter.setHandleWidth(GAP_PX)
        splitter.addWidget(self.timeline)
        splitter.addWidget(self.pictures)
        splitter.setCollapsible(0, False)
        has_curves = any(self.browser.columns(name) for name in self.browser.names)
        splitter.setSizes(_WIDTHS_PX if has_curves else _WIDTHS_WITHOUT_CURVES_PX)
        self.pictures.setVisible(bool(self.pictures.cards))
        layout = column_layout(
            (self.top, 0),
            (self.problems, 0),
            (self.inspector, 0),
            (splitter, 1),
            (self.keys, 0),
            margin=GAP_PX,
        )
        self.setLayout(layout)
        self.problems.hide()

    def _connect_signals(self) -> None:
        self.view.panned.connect(partial(self._request_draw, range_changed=True))
        self.view.sought.connect(partial(self._request_draw, range_changed=False))
        self.editor.announced.connect(self.message.say)
        self.background.overview_grew.connect(self._show_overview)
        self.background.reported.connect(self._show_progress_and_problems)
        self.prompt.opened.connect(self.player.pause)
        self.prompt.closed.connect(self.setFocus)

    def _request_draw(self, range_changed: bool) -> None:
        if range_changed:
            self._range_is_stale = True
        # Playback moves the cursor all the time, and would hold the background work for good.
        if not self.player.playing:
            self.background.give_way()
        if not self._draw_is_posted:
            self._draw_is_posted = True
            priority = Qt.EventPriority.HighEventPriority
            QtCore.QCoreApplication.postEvent(self, QtCore.QEvent(_DRAW_REQUEST), priority)

    def _draw(self) -> None:
        self._draw_is_posted = False
        if self._range_is_stale:
            self._range_is_stale = False
            self.timeline.show_range()
        self.timeline.show_cursor()
        self.pictures.show_time(self.view.cursor_ns)

    def _show_overview(self) -> None:
        """Show what has now been read. The lanes are redrawn only if they were waiting for it."""
        self.timeline.show_overview()
        self.pictures.rescale()
        if self.timeline.has_unread_parts or self.browser.progress == 1:
            self._range_is_stale = True
            self._draw()

    def _show_progress_and_problems(self) -> None:
        shares = {"reading": self.browser.progress, "proposing": self.background.proposing}
        unfinished = [
            f"{work} {share:.0%}"
            for work, share in shares.items()
            if share is not None and share < 1
        ]
        self.top.progress.say("note", ", ".join(unfinished))
        problems = " ".join([*self.browser.problems.values(), self.background.problem]).strip()
        self.problems.say("problem", problems[:_MAX_PROBLEM_CHARACTERS])
        self.problems.setVisible(bool(problems))
