"""Where the reviewer is in the recording: the stretch in view, the cursor, and playback.

There is one ``Viewport`` for an open recording. Whatever moves the view or the cursor goes through
it, and every lane and picture follows its signals.
"""

import math
import time

from contact_rig.rig import IMAGE_KINDS
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.browse import Browser
from contact_rig_rqt.qt import Qt, QtCore, Signal

NEAR_LEFT_EDGE = 0.05
"""A ``place`` for ``Viewport.seek`` that leaves most of the view for what follows the cursor."""

# The width of the view when a recording opens. It was chosen by judgement.
_DEFAULT_WIDTH_NS = 4 * SECOND
# The narrowest view, which is one period of a channel at 1 kHz.
_MIN_WIDTH_NS = MILLISECOND
# The view may reach past each end of the recording, so that what lies there is not on the edge.
# It reaches this far, or a fiftieth of a short recording.
_MAX_MARGIN_NS = SECOND // 2
# The round distances between the ruler's ticks, above 10 s.
_LONG_TICK_STEPS_S = (15, 30, 60, 120, 300, 600, 900, 1800)
# Any longer distance is a whole number of these.
_HOUR_NS = 3600 * SECOND

# The speeds of playback, as multiples of real time.
_SPEEDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)
# The time between frames of playback, and the step where there is no message to step to.
_FRAME_NS = SECOND // 30


class Viewport(QtCore.QObject):
    """The stretch of time that every lane shows, and the cursor.

    Args:
        start_ns: When the recording starts.
        end_ns: When it ends.
        earliest_ns: The time of its first sample, which latency may put before its start.

    Attributes:
        origin_ns: The recording's start, from which the times that are shown count.
        last_ns: The recording's end.
        limits: The earliest and the latest time that can be reached, a little beyond those two.
        start_ns: The time at the left edge of the view.
        end_ns: The time at its right edge.
        cursor_ns: The time of the cursor, which need not be in view.
        panned: Emitted when the stretch in view has moved or changed its width.
        sought: Emitted after each ``seek``.
    """

    panned = Signal()
    sought = Signal()

    def __init__(self, start_ns: int, end_ns: int, earliest_ns: int) -> None:
        super().__init__()
        margin_ns = min(_MAX_MARGIN_NS, (end_ns - start_ns) // 50)
        self.origin_ns = start_ns
        self.last_ns = end_ns
        self.limits = (min(earliest_ns, start_ns - margin_ns), end_ns + margin_ns)
        self.start_ns = self.limits[0]
        self.end_ns = min(self.limits[1], self.start_ns + _DEFAULT_WIDTH_NS)
        self.cursor_ns = start_ns

    @property
    def width_ns(self) -> int:
        """The length of the stretch in view."""
        return self.end_ns - self.start_ns

    @property
    def max_width_ns(self) -> int:
        """The length of the stretch between the limits."""
        return self.limits[1] - self.limits[0]

    def is_in_view(self, time_ns: int) -> bool:
        """Return whether a time is in view. Both edges are."""
        return self.start_ns <= time_ns <= self.end_ns

    def show(self, start_ns: int, width_ns: int) -> None:
        """Show a stretch, or the nearest one that lies within the limits."""
        first_ns, last_ns = self.limits
        width_ns = min(max(width_ns, _MIN_WIDTH_NS), self.max_width_ns)
        start_ns = min(max(start_ns, first_ns), last_ns - width_ns)
        if (start_ns, width_ns) != (self.start_ns, self.width_ns):
            self.start_ns = start_ns
            self.end_ns = start_ns + width_ns
            self.panned.emit()

    def zoom(self, factor: float, about_ns: int | None = None) -> None:
        """Multiply the width of the view by ``factor``.

        Args:
            factor: Below 1 zooms in, and above 1 zooms out.
            about_ns: The time that stays in its place, by default the cursor's. If it is out of
                view, it is brought to the middle.
        """
        if about_ns is None:
            about_ns = self.cursor_ns
        place = (about_ns - self.start_ns) / self.width_ns if self.is_in_view(about_ns) else 0.5
        width_ns = max(_MIN_WIDTH_NS, round(self.width_ns * factor))
        self.show(about_ns - round(width_ns * place), width_ns)

    def toggle_whole(self) -> None:
        """Show the whole recording, or go back to the default width if it is already shown."""
        wanted_ns = self.max_width_ns if self.width_ns < self.max_width_ns else _DEFAULT_WIDTH_NS
        self.zoom(wanted_ns / self.width_ns)

    def seek(self, time_ns: int, place: float = 0.5, always: bool = False) -> None:
        """Move the cursor. The view follows only if the cursor leaves it.

        Args:
            time_ns: Where the cursor goes, or else to the nearer limit.
            place: Where the cursor then lies in a view that follows, from 0 at the left to 1.
            always: Whether the view follows even though the cursor is still in it.
        """
        first_ns, last_ns = self.limits
        self.cursor_ns = min(max(time_ns, first_ns), last_ns)
        if always or not self.is_in_view(self.cursor_ns):
            self.show(self.cursor_ns - round(place * self.width_ns), self.width_ns)
        self.sought.emit()

    def step_half_view(self, direction: int) -> None:
        """Move the cursor forwards (1) or back (-1) by half the view's width, and centre it."""
        self.seek(self.cursor_ns + direction * self.width_ns // 2, always=True)

    def ticks(self, max_count: int) -> tuple[list[int], int]:
        """Choose the times in view for a ruler's ticks. They are round, counted from the origin.

        Returns:
            At most about ``max_count`` times, and how many decimals of a second tell them apart.
        """
        step_ns = _round_step_ns(self.width_ns / max(1, max_count))
        first_ns = self.start_ns + (self.origin_ns - self.start_ns) % step_ns
        decimals = max(0, 9 - math.floor(math.log10(step_ns)))
        return list(range(first_ns, self.end_ns + 1, step_ns)), decimals


def _round_step_ns(min_step_ns: float) -> int:
    """Return the shortest round length of time that is at least ``min_step_ns``."""
    if min_step_ns <= 10 * SECOND:
        power = 10 ** max(0, math.floor(math.log10(min_step_ns)))
        steps_ns: list[int] = [multiple * power for multiple in (1, 2, 5, 10)]
    else:
        steps_ns = [step_s * SECOND for step_s in _LONG_TICK_STEPS_S]
    for step_ns in steps_ns:
        if step_ns >= min_step_ns:
            return step_ns
    return _HOUR_NS * math.ceil(min_step_ns / _HOUR_NS)


class Player(QtCore.QObject):
    """Moves the cursor by itself, or by one frame or one sample.

    Playback follows the wall clock, so a slow machine skips frames and does not fall behind.

    Attributes:
        speed: The speed of playback, as a multiple of real time.
        changed: Emitted when playback starts, is paused or changes its speed.
    """

    changed = Signal()

    def __init__(self, browser: Browser, view: Viewport) -> None:
        super().__init__()
        self.speed = 1.0
        self._browser = browser
        self._view = view
        self._last_tick_ns = 0  # On the monotonic clock.
        self._timer = QtCore.QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.setInterval(_FRAME_NS // MILLISECOND)
        self._timer.timeout.connect(self._tick)

    @property
    def playing(self) -> bool:
        """Whether playback is running."""
        return self._timer.isActive()

    def toggle(self) -> None:
        """Play or pause. At the end of the recording, play from its start."""
        if self.playing:
            self.pause()
            return
        if self._view.cursor_ns >= self._view.last_ns:
            self._view.seek(self._view.origin_ns)
        self._last_tick_ns = time.monotonic_ns()
        self._timer.start()
        self.changed.emit()

    def pause(self) -> None:
        """Stop playback, and leave the cursor where it is."""
        self._timer.stop()
        self.changed.emit()

    def change_speed(self, direction: int) -> None:
        """Take the next faster (1) or slower (-1) speed, if there is one."""
        index = _SPEEDS.index(self.speed) + direction
        self.speed = _SPEEDS[min(max(index, 0), len(_SPEEDS) - 1)]
        self.changed.emit()

    def step_frame(self, direction: int) -> None:
        """Pause, and go to the next (1) or the previous (-1) frame.

        Frames are the messages of the rig's reference channel, or else of its first image channel,
        or else of its first tracked hand. With none of those, a frame is 1/30 s.
        """
        rig = self._browser.recording.rig
        hands = rig.where(lambda spec: spec.subject == "hand" and spec.senses == "motion")
        candidates = [rig.reference, *rig.of_kind(*IMAGE_KINDS), *hands]
        channel = next((name for name in candidates if name in self._browser.names), None)
        self._step(channel, direction)

    def step_sample(self, direction: int) -> None:
        """Pause, and go to the next (1) or the previous (-1) message of the fastest channel."""
        fastest = min(self._browser.names, key=self._browser.period_ns, default=None)
        self._step(fastest, direction)

    def _step(self, channel: str | None, direction: int) -> None:
        self.pause()
        cursor_ns = self._view.cursor_ns
        time_ns = self._browser.step(channel, cursor_ns, direction) if channel else None
        if time_ns is None:
            time_ns = cursor_ns + direction * _FRAME_NS
        self._view.seek(time_ns)

    def _tick(self) -> None:
        now_ns = time.monotonic_ns()
        elapsed_ns = now_ns - self._last_tick_ns
        self._last_tick_ns = now_ns
        time_ns = self._view.cursor_ns + round(self.speed * elapsed_ns)
        self._view.seek(min(time_ns, self._view.last_ns), place=NEAR_LEFT_EDGE)
        if time_ns >= self._view.last_ns:
            self.pause()
