"""Playback, and steps by frame and by sample."""

import time

from contact_rig.rig import IMAGE_KINDS
from contact_rig.units import SECOND
from contact_rig_data.browse import Browser
from contact_rig_rqt.qt import Qt, QtCore, Signal
from contact_rig_rqt.review.viewport import Viewport

SPEEDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
_FRAME_NS = SECOND // 30


class Player(QtCore.QObject):
    """Follows the wall clock, so a slow machine skips frames and does not fall behind."""

    changed = Signal()

    def __init__(self, browser: Browser, view: Viewport) -> None:
        super().__init__()
        self._browser, self._view = browser, view
        self.speed, self._ticked_ns = 1.0, 0
        self._timer = QtCore.QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.setInterval(_FRAME_NS // 1_000_000)
        self._timer.timeout.connect(self._tick)

    @property
    def playing(self) -> bool:
        """Whether the cursor is moving."""
        return self._timer.isActive()

    def toggle(self) -> None:
        """Play or pause. At the end, play from the start."""
        if self.playing:
            self.pause()
            return
        if self._view.cursor_ns >= self._view.last_ns:
            self._view.seek(self._view.origin_ns)
        self._ticked_ns = time.monotonic_ns()
        self._timer.start()
        self.changed.emit()

    def pause(self) -> None:
        """Stop where the cursor is."""
        self._timer.stop()
        self.changed.emit()

    def change_speed(self, steps: int) -> None:
        """Go up or down ``SPEEDS``."""
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)]
        self.changed.emit()

    def step_frame(self, direction: int) -> None:
        """To the reference camera's next or previous frame; without one, by 1/30 s."""
        rig = self._browser.recording.rig
        hands = rig.where(lambda spec: spec.subject == "hand" and spec.senses == "motion")
        names = [rig.reference, *rig.of_kind(*IMAGE_KINDS), *hands]
        self._step(next((name for name in names if name in self._browser.names), None), direction)

    def step_sample(self, direction: int) -> None:
        """To the next or previous message of the fastest channel."""
        self._step(min(self._browser.names, key=self._browser.period_ns, default=None), direction)

    def _step(self, name: str | None, direction: int) -> None:
        self.pause()
        here_ns = self._view.cursor_ns
        found_ns = self._browser.step(name, here_ns, direction) if name else None
        self._view.seek(here_ns + direction * _FRAME_NS if found_ns is None else found_ns)

    def _tick(self) -> None:
        before_ns, self._ticked_ns = self._ticked_ns, time.monotonic_ns()
        time_ns = self._view.cursor_ns + round(self.speed * (self._ticked_ns - before_ns))
        self._view.seek(min(time_ns, self._view.last_ns), place=0.05)
        if time_ns >= self._view.last_ns:
            self.pause()
