"""The base of the Monitor and the Session panel: workers that listen, and a timer that draws."""

import time

from contact_rig_rqt.live.verdict import PanelVerdict, VerdictLevel
from contact_rig_rqt.live.workers import PanelWorker
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets

# DDS may take seconds to find the other nodes, and until then they all seem to be down. So a panel
# shows no trouble for this long after it opens, a time that was chosen by judgement.
_DISCOVERY_S = 3.5


class LivePanel(QtWidgets.QWidget):
    """A panel that redraws itself from its workers. A subclass implements ``refresh``.

    Args:
        period_ms: The time between calls of ``refresh``, while the panel is visible.
        workers: They start once Qt's event loop runs, and stop when the panel is closed.
    """

    def __init__(self, period_ms: int, *workers: PanelWorker) -> None:
        super().__init__()
        self._workers = workers
        self._workers_started = False
        self._opened_s = time.monotonic()
        self._timer = QtCore.QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start(period_ms)

    def refresh(self, now_s: float) -> None:
        """Show what the workers hold. ``now_s`` is the time on the monotonic clock."""
        raise NotImplementedError

    def qualified(self, verdict: PanelVerdict, now_s: float) -> PanelVerdict:
        """Return a verdict if the panel is in a position to give it, and otherwise say why not.

        It is in no position once a worker has failed. Nor can it report trouble just after it has
        opened, when it may not have found the nodes yet.
        """
        for worker in self._workers:
            if worker.failure:
                return PanelVerdict(VerdictLevel.BAD, "THIS PANEL HAS STOPPED", worker.failure)
        if verdict.level.is_trouble and now_s - self._opened_s < _DISCOVERY_S:
            return PanelVerdict(VerdictLevel.UNKNOWN, "Connecting")
        return verdict

    def closeEvent(self, event: QtGui.QCloseEvent | None) -> None:
        """Stop the timer and the workers, which destroys their subscriptions."""
        self._timer.stop()
        for worker in self._workers:
            worker.stop()

    def _tick(self) -> None:
        # The workers wait for the first tick, because rqt may spend a long time loading other
        # plugins between creating this panel and running the event loop.
        if not self._workers_started:
            self._workers_started = True
            self._opened_s = time.monotonic()
            for worker in self._workers:
                worker.start()
        if self.isVisible():
            self.refresh(time.monotonic())
