"""One channel inside the aligner: when it is ready for a frame, and what it contributes."""

from bisect import bisect_left, bisect_right

import numpy as np

from contact_rig.messages.sound import expand
from contact_rig.rig import Channel, Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND, from_ms, from_s
from contact_rig_sync.align.buffer import Buffer
from contact_rig_sync.align.frame import ChannelFrame, Nearest, Status
from contact_rig_sync.align.interpolation import JointTimelines, between
from contact_rig_sync.align.live_gaps import LiveGaps
from contact_rig_sync.validity.channel_gaps import WHOLE
from contact_rig_sync.validity.gaps import JUMP_NS
from contact_rig_sync.validity.unusable import Reason, SampleJudge

SILENCE_NS = SECOND
# A frame that rests on such a sample is not valid, but still shows the values that it has.
_STILL_SHOWN = int(Reason.NAN | Reason.SATURATED)


class Track:
    """What it knows of the channel changes only when a frame is taken, never when samples are
    pushed. That is why block size cannot change a frame.

    Attributes:
        period_ns: The usual wait for the next sample; 0 until it is measured or declared.
        delay_ns: Receive time minus time, for the latest sample that a frame has seen.
        run: The run of that sample, which grows at each jump of the clock.
        dropped: Samples that no frame carried, being too old or on another clock.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self.buffer = Buffer()
        self.latency_ns = channel.latency_ns
        self.delay_ns: int | None = None
        self.run = self.dropped = self._carried = self._forgotten_ns = 0
        self._buffer_ns = from_s(rig.sync.buffer_s)
        self._wait_ns = from_ms(rig.sync.max_wait_ms)
        self._spec = channel.spec
        self._is_image = channel.spec.is_image
        self._holds_values = channel.spec.between_samples == "held"
        self._joints = JointTimelines(channel.spec) if channel.spec.per_joint else None
        self._judge = SampleJudge(channel)
        self._gaps = LiveGaps(channel, rig)
        self._timeline, _ = self._gaps.timelines[0]
        self._rhythm = self._timeline.finder.rhythm
        self.period_ns = self._rhythm.spacing_ns

    def push(self, samples: Samples) -> int:
        """Add a block that is not empty, and return how many rows that gave the buffer."""
        self._gaps.push(samples)
        if self._spec.is_sound:  # A damaged block has no rows, and so leaves a gap.
            rows = samples if samples.columns else expand(samples)
            reasons = [0] * len(rows)
        else:
            rows = samples
            reasons = self._judge.judge(samples).tolist()
        if len(rows):
            self.buffer.append(rows, reasons)
        return len(rows)

    @property
    def uncarried(self) -> int:
        """How many buffered samples no frame has carried."""
        return len(self.buffer) - self._carried

    @property
    def is_held(self) -> bool:
        """Whether it is too slow to wait for, so that its last sample stands until the next."""
        return self.period_ns > self._wait_ns and not self._spec.is_sound

    def is_dead(self, now_ns: int, start_ns: int) -> bool:
        """Whether it has long been silent, counting from ``start_ns`` if it never spoke."""
        count = self.buffer.received_by(now_ns)
        heard_ns = self.buffer.receive[count - 1] if count else self._forgotten_ns or start_ns
        return now_ns - heard_ns > max(SILENCE_NS, 5 * self.period_ns)

    def arrival(self, time_ns: int, deadline_ns: int) -> int | None:
        """When the sample that settles the value at ``time_ns`` arrived, if it did in time."""
        _, after, end = self._locate(time_ns, self.buffer.received_by(deadline_ns))
        if after == end:
            return None
        arrival_ns = self.buffer.receive[after]
        settled_ns = self._gaps.settled_at(time_ns, self.buffer.reach[after], arrival_ns)
        return settled_ns if settled_ns is not None and settled_ns <= deadline_ns else None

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
        self._observe(count, due_ns)
        start, after, end = self._locate(time_ns, count)
        past = bisect_right(buffer.reach, time_ns, start, end)
        nearest = self._nearest(time_ns, range(max(start, past - 1), min(end, past + 1)))
        status, value = Status.DEAD if dead else Status.LATE, None
        if after < end:
            assert nearest is not None
            status, value = self._value(time_ns, due_ns, range(start, end), after, nearest)
        elif nearest and 0 < -nearest.offset_ns <= self._timeline.standing(self._rhythm, 0, 0)[0]:
            status, value = self._rested_on([end - 1], time_ns, due_ns, range(start, end))
        if value is None:
            value = np.full(len(buffer.columns), np.nan)
        part = ChannelFrame(status, buffer.columns, value, nearest, *self._carry(time_ns, past))
        self._forget(
            max(
                self._latest_before(past),
                min(count - 1, buffer.received_by(due_ns - self._buffer_ns)),
            )
        )
        return part

    def _observe(self, count: int, due_ns: int) -> None:
        self._rhythm = self._timeline.finder.rhythm_by(due_ns)
        self.period_ns = self._rhythm.spacing_ns
        if count:
            self.run = self.buffer.run[count - 1]
            self.delay_ns = self.buffer.receive[count - 1] - self.buffer.time[count - 1]

    def _latest_before(self, end: int) -> int:
        """The last row before ``end`` that did not come out of order."""
        row = end - 1
        while row > 0 and self.buffer.time[row] < self.buffer.reach[row]:
            row -= 1
        return row

    def _nearest(self, time_ns: int, rows: range) -> Nearest | None:
        if not rows:
            return None
        buffer = self.buffer
        first = self._latest_before(rows[0] + 1)
        last = self._latest_before(rows[-1] + 1)
        row = first if abs(buffer.time[first] - time_ns) <= buffer.time[last] - time_ns else last
        payload = buffer.payloads[row] if buffer.payloads else None
        return Nearest(buffer.time[row] - time_ns, buffer.stamp[row], buffer.receive[row], payload)

    def _value(
        self, time_ns: int, due_ns: int, run: range, after: int, nearest: Nearest
    ) -> tuple[Status, Floats | None]:
        """The status and the value of a frame that the row ``after`` settles."""
        buffer = self.buffer
        if buffer.time[after] == time_ns:
            return self._rested_on([after], time_ns, due_ns, run)
        hole = self._gaps.holes_at(time_ns, buffer.reach[run[-1]], due_ns).get(WHOLE)
        if hole and self._joints is None and not hole.is_covered(time_ns):
            return Status.GAP if hole.is_settled_by(due_ns) else Status.LATE, None
        if self._is_image:
            is_near = abs(nearest.offset_ns) <= self._rhythm.limit_ns // 2
            is_between = buffer.time[run.start] < time_ns < buffer.reach[run[-1]]
            return Status.OK if is_near or is_between else Status.GAP, None
        if after == run.start:
            return Status.GAP, None
        rows = [after - 1] if hole or self._holds_values else [after - 1, after]
        return self._rested_on(rows, time_ns, due_ns, run)

    def _rested_on(
        self, rows: list[int], time_ns: int, due_ns: int, run: range
    ) -> tuple[Status, Floats | None]:
        """The status and the value of a frame that takes one row's values, or lies between two."""
        buffer = self.buffer
        if self._is_image:
            return Status.OK, None
        reasons = buffer.reasons[rows[0]] | buffer.reasons[rows[-1]]
        if len(rows) == 1:
            value = buffer.values[rows[0]].copy()
        else:
            value = between(buffer, rows[1], time_ns, self._spec)
        if self._joints is None:
            shown = None if reasons & ~_STILL_SHOWN else value
            return Status.GAP if reasons else Status.OK, shown
        holes = self._gaps.holes_at(time_ns, buffer.reach[run[-1]], due_ns)
        if not reasons and not holes and np.isfinite(value).all():
            return Status.OK, value
        if reasons or holes:
            value[:] = np.nan
        standing_ns = self._gaps.standing_by(due_ns)
        return self._joints.fill(buffer, run, time_ns, value, holes, standing_ns), value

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
            self._carried = max(0, self._carried - count)
            self._gaps.forget(self._forgotten_ns)
