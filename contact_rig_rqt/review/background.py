"""Review's slow work: building the overview of the recording, and proposing its events.

The overview is built on Qt's thread, in short slices between other events. The detectors run in a
thread of their own, which only leaves its result to be picked up, and touches no widget. Both share
the interpreter with the drawing, so both wait for a moment whenever the reviewer moves.
"""

import threading
import time

from contact_rig.errors import ContactRigError
from contact_rig.events import Event
from contact_rig_data.browse import Browser
from contact_rig_rqt.qt import QtCore, Signal
from contact_rig_rqt.review.editor import ReviewEditor

# The three times below were chosen by judgement.

# How long one slice of the overview may aim to take. A key press has to wait for it.
_SLICE_S = 0.008
# How long all work waits after a move, so that the new view is painted first.
_GIVE_WAY_S = 0.15
# How often progress is shown and other reviewers' decisions are read. The manual promises those
# within a second.
_REPORT_PERIOD_MS = 500


class _ProposingStopped(Exception):
    """Raised from the detectors' progress callback, to end their run early."""


class BackgroundWork(QtCore.QObject):
    """Starts the slow work as soon as Qt's event loop runs, and goes on until ``stop``.

    Attributes:
        proposing: The share of the recording that the detectors have seen, from 0 to 1. It is None
            while they are not running.
        problem: Why nothing can be proposed, or empty.
        reported: Emitted twice a second, when progress and problems should be shown.
        overview_grew: Emitted when more of the overview has been built.
    """

    reported = Signal()
    overview_grew = Signal()

    def __init__(self, browser: Browser, editor: ReviewEditor) -> None:
        super().__init__()
        self.proposing: float | None = None
        self.problem = ""
        self._browser = browser
        self._editor = editor
        self._shown_progress = 0.0
        self._resume_s = 0.0  # On the monotonic clock.
        self._proposals: list[Event] | None = None
        self._thread: threading.Thread | None = None
        self._stopping = threading.Event()
        self._slice_timer = QtCore.QTimer(self)
        self._slice_timer.timeout.connect(self._build_slice)
        self._slice_timer.start(1)
        self._report_timer = QtCore.QTimer(self)
        self._report_timer.timeout.connect(self._report)
        self._report_timer.start(_REPORT_PERIOD_MS)

    @property
    def busy(self) -> bool:
        """Whether any work is left."""
        return self._slice_timer.isActive() or self._wants_proposals()

    def give_way(self) -> None:
        """Hold all work for a moment."""
        self._resume_s = time.monotonic() + _GIVE_WAY_S

    def stop(self) -> None:
        """End all work, and wait for the detectors' thread."""
        self._slice_timer.stop()
        self._report_timer.stop()
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def _is_giving_way(self) -> bool:
        return time.monotonic() < self._resume_s

    def _wants_proposals(self) -> bool:
        review = self._editor.review
        return review.needs_proposals and not review.blind and not self.problem

    def _build_slice(self) -> None:
        if self._is_giving_way():
            return
        has_more = self._browser.advance(_SLICE_S)
        if not has_more:
            self._slice_timer.stop()
            self._report()

    def _report(self) -> None:
        self._start_or_collect_detectors()
        self._editor.refresh()
        # Showing more of the overview redraws the lanes, so that waits too, unless it is complete.
        progress = self._browser.progress
        if progress != self._shown_progress and (progress == 1 or not self._is_giving_way()):
            self._shown_progress = progress
            self.overview_grew.emit()
        self.reported.emit()

    def _start_or_collect_detectors(self) -> None:
        if self._thread is None:
            if self._wants_proposals():
                self.proposing = 0.0
                self._thread = threading.Thread(target=self._propose, name="proposals", daemon=True)
                self._thread.start()
        elif not self._thread.is_alive():
            self._thread = None
            self.proposing = None
            if self._proposals is not None:
                self._editor.review.set_proposals(self._proposals)
                self._editor.changed.emit()

    def _propose(self) -> None:
        """Run the detectors. This and ``_on_progress`` are all that runs on their thread."""
        try:
            self._proposals = self._editor.review.find_proposals(self._on_progress)
        except _ProposingStopped:
            pass
        except ContactRigError as error:
            self.problem = f"Nothing can be proposed. {error}"
        except Exception as error:
            self.problem = f"Nothing can be proposed: the detectors failed with {error!r}."
            raise

    def _on_progress(self, share: float) -> None:
        """Note how far the detectors are, and hold them for as long as the reviewer is moving."""
        self.proposing = share
        while True:
            wait_s = max(0.0, self._resume_s - time.monotonic())
            if self._stopping.wait(wait_s):
                raise _ProposingStopped
            if not self._is_giving_way():
                return
