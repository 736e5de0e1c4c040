"""What the Monitor keeps of one channel."""

import math
from collections import deque
from statistics import median

from contact_rig.rig import Channel
from contact_rig.rig.kinds import JOINT_KINDS
from contact_rig.samples import EMPTY, Samples
from contact_rig.units import MILLISECOND, from_s
from contact_rig_rqt.image_view import decoded
from contact_rig_rqt.monitor.trace import Trace
from contact_rig_rqt.qt import QtGui
from contact_rig_rqt.verdict import duration

_TRACED = ("wrench", *JOINT_KINDS)
_BLOCKS = 50  # Rate and arrival are measured over this many.
_OFF_CLOCK_S = 2.0
_SILENT_S, _GAP_S, _PERIODS = 1.0, 0.1, 5


class Stream:
    """The worker pushes, and the timer reads.

    Attributes:
        block: The samples that came last.
        image: The latest picture, and the reason if it could not be decoded.
        rate_hz: The rate at which samples reach this panel.
        arrival_ms: How long after it happened a sample reaches this panel.
        error: Why its messages cannot be read.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.trace, self.block = Trace(), EMPTY
        self.image: tuple[QtGui.QImage | None, str] = None, ""
        self.rate_hz: float | None = None
        self.arrival_ms: float | None = None
        self.error = ""
        self._heard_s = -math.inf
        self._count = 0
        self._recent: deque[tuple[int, int]] = deque(maxlen=_BLOCKS)
        self._delays_ns: deque[int] = deque(maxlen=_BLOCKS)

    def push(self, block: Samples, now_s: float) -> None:
        """Add a block that is not empty."""
        if self.channel.kind in _TRACED:
            self.trace = self.trace.extended(block, from_s(max(_GAP_S, self._patience_s)))
        if self.channel.spec.is_image:
            self.image = decoded(block.payloads[-1])
        if now_s - self._heard_s > max(_SILENT_S, self._patience_s) and self.rate_hz:
            self._recent.clear()
        self._measure(block)
        self.block, self.error, self._heard_s = block, "", now_s

    def absence(self, now_s: float) -> str:
        """Why what is held is not current; empty if it is."""
        if self.error:
            return "cannot be read"
        if not self._count:
            return "no data yet"
        silent_s = now_s - self._heard_s
        is_silent = silent_s > max(_SILENT_S, self._patience_s)
        return f"no data for {duration(silent_s)}" if is_silent else ""

    def doubt(self, now_s: float) -> str:
        """Why what is held should not be taken for the present; empty if it can be."""
        late_s = (self.arrival_ms or 0) / 1000
        if (absence := self.absence(now_s)) or abs(late_s) <= _OFF_CLOCK_S:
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
