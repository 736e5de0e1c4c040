"""One open recording: the pictures, the timeline and the bars, and the keys that drive them."""

from collections.abc import Sequence
from functools import partial

from contact_rig_data.browse import Browser, find_moment
from contact_rig_data.labels import Disagreement, Review
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets, Signal
from contact_rig_rqt.review.background import Background
from contact_rig_rqt.review.bars import TopBar
from contact_rig_rqt.review.bindings import bindings
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.inspector import Inspector
from contact_rig_rqt.review.key_list import KeyList
from contact_rig_rqt.review.keys import key_name
from contact_rig_rqt.review.message import Message
from contact_rig_rqt.review.pictures import Pictures
from contact_rig_rqt.review.player import Player
from contact_rig_rqt.review.prompt import Prompt
from contact_rig_rqt.review.timeline import Timeline
from contact_rig_rqt.review.viewport import Viewport
from contact_rig_rqt.widgets import GAP_PX, column_layout


class Desk(QtWidgets.QWidget):
    """However many moves arrive together, the data is fetched once, before the next paint."""

    leaving = Signal()

    def __init__(self, browser: Browser, review: Review, listed: Sequence[Disagreement]) -> None:
        super().__init__()
        self.browser, self._stays_blind = browser, review.blind
        self.view = Viewport(browser.start_ns, browser.end_ns, browser.earliest_ns)
        self.editor, self.player = Editor(review, self.view, listed), Player(browser, self.view)
        self.pictures, self.timeline = Pictures(browser), Timeline(browser, self.editor)
        self.inspector, self.prompt = Inspector(self.editor), Prompt(self.timeline)
        self.top = TopBar(self.editor, self.player, self.leaving.emit)
        self.message, self.problems = self.top.message, Message()
        sections = bindings(self)
        self.keys = KeyList(sections)
        self._bound = {k: b for rows in sections.values() for b in rows for k in b.keys}
        self._lay_out()
        self._range_stale = self._draw_posted = False
        self.background = Background(browser, self.editor)
        for part in (self.view, self.editor, self.player, self.background, self.timeline.axis):
            part.setParent(self)
        self._connect()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.message.say("note", "Each decision is saved at once.")

    def shutdown(self) -> None:
        """Stop playback and all background work."""
        self.player.pause()
        self.background.stop()

    def toggle_blind(self) -> None:
        """Hide or show other labels. A window that was opened blind stays so."""
        if self._stays_blind:
            self.message.say("note", "This review was opened blind, and stays blind.")
        else:
            self.editor.set_blind(not self.editor.review.blind)

    def ask_time(self) -> None:
        """Ask for a time, and go there."""

        def go(text: str) -> None:
            self.view.seek(find_moment(self.browser, text), always=True)

        self.prompt.ask("Go to", "", go, lambda _: "Such as 12.5, 3:20 or scene:412.")

    def ask_lanes(self) -> None:
        """Ask for a lane to show or to hide."""
        choices = {
            f"{'hide' if shown else 'show'} {title}": partial(self.timeline.toggle, title)
            for title, shown in self.timeline.choices().items()
        }
        self.prompt.choose("Lanes", choices)

    def _lay_out(self) -> None:
        splitter = QtWidgets.QSplitter()
        splitter.setHandleWidth(GAP_PX)
        splitter.addWidget(self.timeline)
        splitter.addWidget(self.pictures)
        splitter.setCollapsible(0, False)
        traced = any(map(self.browser.columns, self.browser.names))
        splitter.setSizes([1040, 310] if traced else [800, 550])
        self.pictures.setVisible(bool(self.pictures.cards))
        parts = (self.top, self.problems, self.inspector, splitter, self.keys)
        self.setLayout(
            column_layout(*((part, int(part is splitter)) for part in parts), margin=GAP_PX)
        )
        self.problems.hide()

    def _connect(self) -> None:
        self.view.panned.connect(partial(self._post_draw, True))
        self.view.sought.connect(partial(self._post_draw, False))
        self.editor.said.connect(self.message.say)
        self.background.read.connect(self._show_overview)
        self.background.advanced.connect(self._show_work)
        self.prompt.opened.connect(self.player.pause)
        self.prompt.closed.connect(self.setFocus)
        self.prompt.closed.connect(self.prompt.hide)

    def _post_draw(self, panned: bool) -> None:
        self._range_stale |= panned
        if not self.player.playing:
            self.background.give_way()
        if not self._draw_posted:
            self._draw_posted = True
            QtCore.QCoreApplication.postEvent(self, QtCore.QEvent(QtCore.QEvent.Type.User), 1)

    def _draw(self) -> None:
        stale, self._range_stale, self._draw_posted = self._range_stale, False, False
        if stale:
            self.timeline.show_range()
        self.timeline.show_cursor()
        self.pictures.show_time(self.view.cursor_ns)

    def _show_overview(self) -> None:
        self.timeline.show_overview()
        self.pictures.rescale()
        if self.timeline.provisional or self.browser.progress == 1:
            self._range_stale = True
            self._draw()

    def _show_work(self) -> None:
        shares = {"reading": self.browser.progress, "proposing": self.background.proposing}
        busy = [f"{w} {s:.0%}" for w, s in shares.items() if s is not None and s < 1]
        self.top.work.say("note", ", ".join(busy))
        problems = " ".join([*self.browser.problems.values(), self.background.problem]).strip()
        self.problems.say("problem", problems[:600])
        self.problems.setVisible(bool(problems))

    def event(self, event: QtCore.QEvent | None) -> bool:
        kinds = QtCore.QEvent.Type
        if event and event.type() == kinds.User:
            self._draw()
        elif isinstance(event, QtGui.QKeyEvent) and event.type() == kinds.ShortcutOverride:
            event.setAccepted(key_name(event) in self._bound)  # Before another rqt panel's key.
            return True
        return super().event(event)

    def keyPressEvent(self, event: QtGui.QKeyEvent | None) -> None:
        name = key_name(event) if event else ""
        if name == "Esc":
            self.prompt.closed.emit()
            self.editor.set_anchor(None)
        elif not event or name not in self._bound:
            super().keyPressEvent(event)
        elif self._bound[name].repeats or not event.isAutoRepeat():
            self.prompt.closed.emit()
            if self.message.level == "refused":
                self.message.say("note", "")
            self._bound[name].keys[name]()
