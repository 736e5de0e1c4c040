"""What the Monitor keeps of one channel."""

import math
from collections import deque
from statistics import median

from contact_rig.rig import Channel
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import MILLISECOND, from_s
from contact_rig_data.browse.plots import largest_position
from contact_rig_data.browse.traces import is_summarised, traces_of
from contact_rig_rqt.image_view import decoded
from contact_rig_rqt.monitor.held_trace import HeldTrace
from contact_rig_rqt.monitor.quantities import has_charts
from contact_rig_rqt.monitor.trace import Trace
from contact_rig_rqt.qt import QtGui
from contact_rig_rqt.verdict import duration

_FOREVER_NS = 2**61
_BLOCKS = 50  # Rate and arrival are measured over this many.
_OFF_CLOCK_S = 2.0
_SILENT_S, _GAP_S, _PERIODS = 1.0, 0.1, 5


class Stream:
    """The worker pushes, and the timer reads.

    Attributes:
        trace: What its charts draw. A command's is a ``HeldTrace``.
        largest: The largest position so far, of a gripper or a command.
        block: The samples that came last.
        image: The latest picture, and the reason if it could not be decoded.
        rate_hz: The rate at which samples reach this panel.
        arrival_ms: How long after it happened a sample reaches this panel.
        error: Why its messages cannot be read.
        waiting_for: Why its messages give no samples yet, such as a frame that /tf lacks.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.trace = HeldTrace() if channel.spec.is_command else Trace()
        self.largest = 0.0
        self.block = EMPTY
        self.image: tuple[QtGui.QImage | None, str] = None, ""
        self.rate_hz: float | None = None
        self.arrival_ms: float | None = None
        self.error = ""
        self.waiting_for = ""
        self._heard_s = -math.inf
        self._count = 0
        self._recent: deque[tuple[int, int]] = deque(maxlen=_BLOCKS)
        self._delays_ns: deque[int] = deque(maxlen=_BLOCKS)

    def push(self, block: Samples, now_s: float) -> None:
        """Add a block that is not empty."""
        spec = self.channel.spec
        if isinstance(self.trace, HeldTrace):
            self.trace = self.trace.with_commands(block, self.gap_ns)
        elif has_charts(spec):
            traces = traces_of(spec, block) if is_summarised(spec) else block
            self.trace = self.trace.extended(traces, self.gap_ns)
        if spec.subject == "gripper" or (spec.is_command and spec.per_joint):
            self.largest = max(self.largest, largest_position(block))
        if spec.is_image:
            self.image = decoded(block.payloads[-1])
        if now_s - self._heard_s > max(_SILENT_S, self._patience_s) and self.rate_hz:
            self._recent.clear()
        self._measure(block)
        self.block, self.error, self._heard_s = block, "", now_s

    @property
    def gap_ns(self) -> int:
        """The longest silence that a curve is drawn across."""
        return _FOREVER_NS if self.channel.may_pause else from_s(max(_GAP_S, self._patience_s))

    @property
    def has_spoken(self) -> bool:
        """Whether any sample has arrived."""
        return self._count > 0

    def is_paused(self, now_s: float) -> bool:
        """Whether it is a command that may pause, and has not been sent lately."""
        return self.channel.may_pause and now_s - self._heard_s > _SILENT_S

    def absence(self, now_s: float) -> str:
        """Why what is held is not current; empty if it is."""
        if self.error:
            return "cannot be read"
        if self.channel.may_pause:
            return ""
        if not self._count:
            return "no data yet"
        silent_s = now_s - self._heard_s
        is_silent = silent_s > max(_SILENT_S, self._patience_s)
        return f"no data for {duration(silent_s)}" if is_silent else ""

    def doubt(self, now_s: float) -> str:
        """Why what is held should not be taken for the present; empty if it can be."""
        late_s = (self.arrival_ms or 0) / 1000
        absence = self.absence(now_s)
        # A command that may pause can be latched from long ago.
        if absence or self.channel.may_pause or abs(late_s) <= _OFF_CLOCK_S:
            return absence
        return f"stamped {duration(abs(late_s))} {'behind' if late_s > 0 else 'ahead'}"

    @property
    def _patience_s(self) -> float:
        return _PERIODS / (self.channel.rate_hz or self.rate_hz or _PERIODS)

    def _measure(self, block: Samples) -> None:
        self._count += len(block)
        receive_ns = int(block.receive_ns[-1])
        self._recent.append((self._count, receive_ns))
        count, first_ns = self._recent[0]
        if len(self._recent) > 2 and receive_ns > first_ns:
            self.rate_hz = (self._count - count) * from_s(1) / (receive_ns - first_ns)
        self._delays_ns.append(receive_ns - int(block.time_ns[-1]))
        self.arrival_ms = median(self._delays_ns) / MILLISECOND
