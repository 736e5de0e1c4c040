"""One channel inside the aligner: when it is ready for a frame, and what it contributes."""

from bisect import bisect_left, bisect_right
from collections import deque
from operator import sub

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Floats, Times
from contact_rig.units import SECOND, from_ms, from_s
from contact_rig_sync.align.buffer import JUMP_NS, Buffer
from contact_rig_sync.align.frame import ChannelFrame, Nearest, Status
from contact_rig_sync.align.interpolation import GAP_FACTOR, JointTimelines, between

SILENCE_NS = SECOND
_HISTORY = 32
_MEMORY = 128


class Track:
    """What it knows of the channel changes only when a frame is taken, never when samples are
    pushed. That is why block size cannot change a frame.

    Attributes:
        period_ns: The usual time between samples; 0 until it is measured or declared.
        delay_ns: Receive time minus time, for the latest sample that a frame has seen.
        run: The run of that sample, which grows at each jump of the clock.
        dropped: Samples that no frame carried, being too old or on another clock.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self.buffer = Buffer()
        self.latency_ns = channel.latency_ns
        self.period_ns = self._long_ns = round(SECOND / channel.rate_hz) if channel.rate_hz else 0
        self.delay_ns: int | None = None
        self.run = self.dropped = self._carried = self._seen = self._forgotten_ns = 0
        self._buffer_ns, self._wait_ns = from_s(rig.sync.buffer_s), from_ms(rig.sync.max_wait_ms)
        self._tolerance_ns = from_ms(rig.tolerance_ms)
        self._medians: deque[int] = deque(maxlen=_MEMORY)
        self._is_image = channel.spec.is_image
        self._spec = channel.spec
        self._holds_values = channel.spec.between_samples == "held"
        self._joints = JointTimelines(self._holds_values) if channel.spec.per_joint else None
        self._intervals: deque[int] = deque(maxlen=_HISTORY)

    @property
    def uncarried(self) -> int:
        """How many buffered samples no frame has carried."""
        return len(self.buffer) - self._carried

    @property
    def is_held(self) -> bool:
        """Whether it is too slow to wait for, so that its last sample stands until the next."""
        return self.period_ns > self._wait_ns

    def is_dead(self, now_ns: int, start_ns: int) -> bool:
        """Whether it has long been silent, counting from ``start_ns`` if it never spoke."""
        count = self.buffer.received_by(now_ns)
        heard_ns = self.buffer.receive[count - 1] if count else self._forgotten_ns or start_ns
        return now_ns - heard_ns > max(SILENCE_NS, 5 * self.period_ns)

    def arrival(self, time_ns: int, deadline_ns: int) -> int | None:
        """When the sample that settles the value at ``time_ns`` arrived, if it did in time."""
        _, after, end = self._locate(time_ns, self.buffer.received_by(deadline_ns))
        return self.buffer.receive[after] if after < end else None

    def _locate(self, time_ns: int, count: int) -> tuple[int, int, int]:
        """The first row of the run for ``time_ns``, the row that settles it, and the run's end."""
        start, end = self.buffer.run_near(time_ns, count)
        if start < end and self.buffer.time[start] - time_ns > JUMP_NS:
            return start, end, end  # Still on the clock from before a jump.
        # An image within half a period is the nearest, whatever comes next.
        target_ns = time_ns - self.period_ns // 2 * self._is_image
        return start, bisect_left(self.buffer.reach, target_ns, start, end), end

    def take(self, time_ns: int, due_ns: int, dead: bool) -> ChannelFrame:
        """The channel's part of a frame, from the samples received by ``due_ns``."""
        buffer, count = self.buffer, self.buffer.received_by(due_ns)
        self._observe(count)
        start, after, end = self._locate(time_ns, count)
        past = bisect_right(buffer.reach, time_ns, start, end)
        nearest = self._nearest(time_ns, range(max(start, past - 1), min(end, past + 1)))
        status, value = Status.DEAD if dead else Status.LATE, None
        if after < end:
            assert nearest is not None
            status, value = self._value(time_ns, range(start, end), after, nearest)
        elif self.is_held and nearest and 0 <= -nearest.offset_ns <= GAP_FACTOR * self._long_ns:
            value = buffer.values[end - 1].copy()
            usable = np.isfinite(value).all() or self._mend(time_ns, range(start, end), value)
            status = Status.OK if usable else Status.GAP
        if value is None:
            value = np.full(len(buffer.columns), np.nan)
        part = ChannelFrame(status, buffer.columns, value, nearest, *self._carry(time_ns, past))
        self._forget(max(past - 1, min(count - 1, buffer.received_by(due_ns - self._buffer_ns))))
        return part

    def _observe(self, count: int) -> None:
        if count <= self._seen:
            return
        buffer = self.buffer
        times = buffer.time[max(0, self._seen - 1, count - _HISTORY - 1) : count]
        self._intervals.extend(map(sub, times[1:], times))
        if len(self._intervals) >= (4 if self.period_ns else 1):
            self._measure_intervals()
        self._seen, self.run = count, buffer.run[count - 1]
        self.delay_ns = buffer.receive[count - 1] - buffer.time[count - 1]

    def _measure_intervals(self) -> None:
        """Jitter widens what counts as no gap, but recurring gaps and a slump must not."""
        ordered = sorted(self._intervals)
        median_ns = max(0, ordered[(len(ordered) - 1) // 2])
        self._medians.append(median_ns)
        usual_ns = sorted(self._medians)[len(self._medians) // 4]
        ceiling_ns = max(2 * usual_ns, round(2 * self._tolerance_ns / GAP_FACTOR))
        self._long_ns = min(ordered[(len(ordered) - 1) * 7 // 8], ceiling_ns)
        self.period_ns = max(median_ns, self._long_ns // 4)

    def _nearest(self, time_ns: int, rows: range) -> Nearest | None:
        if not rows:
            return None
        buffer = self.buffer
        first, last = rows[0], rows[-1]
        row = first if abs(buffer.time[first] - time_ns) <= buffer.time[last] - time_ns else last
        payload = buffer.payloads[row] if buffer.payloads else None
        return Nearest(buffer.time[row] - time_ns, buffer.stamp[row], buffer.receive[row], payload)

    def _value(
        self, time_ns: int, run: range, after: int, nearest: Nearest
    ) -> tuple[Status, Floats | None]:
        buffer, limit_ns = self.buffer, GAP_FACTOR * self._long_ns
        if self._is_image:
            return Status.OK if abs(nearest.offset_ns) <= limit_ns / 2 else Status.GAP, None
        if buffer.time[after] == time_ns:
            value = buffer.values[after].copy()
        elif after > run.start and buffer.time[after] - buffer.time[after - 1] <= limit_ns:
            held = self._holds_values
            value = buffer.values[after - 1].copy() if held else between(buffer, after, time_ns)
        else:
            return Status.GAP, None
        usable = np.isfinite(value).all() or self._mend(time_ns, run, value)
        return Status.OK if usable else Status.GAP, value

    def _mend(self, time_ns: int, run: range, value: Floats) -> bool:
        """Give each joint its own timeline. True if all that matters is then known."""
        if self._joints is not None:
            self._joints.fill(self.buffer, run, time_ns, value)
        known = dict(zip(self.buffer.columns, np.isfinite(value).tolist(), strict=True))
        return all(known[name] for name in self._spec.needed_columns(self.buffer.columns))

    def _carry(self, time_ns: int, past: int) -> tuple[Times, Floats, list[object]]:
        buffer, first = self.buffer, self._carried
        self._carried = past = max(first, past)
        times, payloads = buffer.time[first:past], buffer.payloads[first:past]
        values, oldest_ns = buffer.values[first:past], time_ns - self._buffer_ns
        if times and not oldest_ns <= min(times) <= max(times) <= time_ns:
            kept = [row for row, sample_ns in enumerate(times) if oldest_ns <= sample_ns <= time_ns]
            self.dropped += len(times) - len(kept)
            times, values = [times[row] for row in kept], values[kept]
            payloads = [payloads[row] for row in kept] if payloads else []
        return np.array(times, np.int64), values, payloads

    def _forget(self, count: int) -> None:
        if count > 0:
            self._forgotten_ns = self.buffer.receive[count - 1]
            self.buffer.drop(count)
            self.dropped += max(0, count - self._carried)
            self._carried, self._seen = max(0, self._carried - count), self._seen - count
