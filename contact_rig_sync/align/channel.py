"""One channel inside the aligner: when it is ready for a frame, and what it contributes.

A frame's value is decided by the first sample at or past the frame's time, here called the
*deciding* sample. Once that has arrived, and it is known whether a gap lies before it, the channel
is ready. The value is then interpolated between that sample and the one before. A command keeps the
earlier one's value, and of images the nearest is named.
"""

from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np

from contact_rig.blending import blend
from contact_rig.messages.sound import expand_sound
from contact_rig.rig import Channel, Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import SECOND, from_ms, from_s
from contact_rig_sync.align.buffer import SampleBuffer
from contact_rig_sync.align.frame import ChannelFrame, NearestSample, Status
from contact_rig_sync.align.joints import JointInterpolator
from contact_rig_sync.validity.channel_gaps import LiveGaps
from contact_rig_sync.validity.coverage import WHOLE_MESSAGE
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS
from contact_rig_sync.validity.unusable import SampleJudge, UnusableReason

# After this long a silence a channel is dead, and delays no more frames. Chosen by judgement.
DEAD_AFTER_NS = SECOND
# A slow channel is not dead until this many of its periods have passed too. Chosen by judgement.
_DEAD_AFTER_PERIODS = 5
# A frame that uses a sample with only these reasons is not valid, but still shows its values.
_SHOWN_REASONS = int(UnusableReason.NAN | UnusableReason.SATURATED)


class BufferedChannel:
    """Buffers one channel's samples, and gives each frame its part.

    The attributes change only when a frame is taken, never when samples are pushed. That is why
    block size cannot change a frame.

    Attributes:
        buffer: The samples that frames may still need.
        latency_ns: The channel's declared latency.
        period_ns: The usual wait for the next sample; 0 until it is measured or declared.
        delay_ns: Receive time minus time, for the latest sample that a frame has seen; None
            before the first.
        run: The buffer's run of that sample, which grows at each jump of the clock.
        dropped: How many samples no frame carried, because they were too old or on another clock.
    """

    def __init__(self, channel: Channel, rig: Rig) -> None:
        self._spec = channel.spec
        self._is_image = channel.spec.is_image
        self._holds_values = channel.spec.between_samples == "held"
        self._buffer_ns = from_s(rig.sync.buffer_s)
        self._max_wait_ns = from_ms(rig.sync.max_wait_ms)
        self._joints = JointInterpolator(channel.spec) if channel.spec.per_joint else None
        self._judge = SampleJudge(channel)
        self._gaps = LiveGaps(channel, rig)
        # The timeline of the messages, and its rhythm as the last frame knew it.
        self._messages = self._gaps.timelines[0]
        self._rhythm = self._messages.finder.rhythms.current
        # How many of the buffer's first samples frames have already carried.
        self._carried_rows = 0
        # The receive time of the last sample that left the buffer; 0 while none has.
        self._forgotten_receive_ns = 0

        self.buffer = SampleBuffer()
        self.latency_ns = channel.latency_ns
        self.period_ns = self._rhythm.spacing_ns
        self.delay_ns: int | None = None
        self.run = 0
        self.dropped = 0

    @property
    def uncarried(self) -> int:
        """How many samples are waiting for a frame to carry them."""
        return len(self.buffer) - self._carried_rows

    @property
    def is_too_slow_to_wait_for(self) -> bool:
        """Whether its period exceeds ``sync.max_wait_ms``, so that its last sample is held."""
        return self.period_ns > self._max_wait_ns and not self._spec.is_sound

    def push(self, samples: Samples) -> int:
        """Add a block that is not empty, and return how many samples the buffer gained.

        A block of sound gives a sample for each PCM frame. A damaged one gives none: a gap.
        """
        self._gaps.push(samples)
        if self._spec.is_sound:
            rows = samples if samples.columns else expand_sound(samples)
            reasons = [0] * len(rows)
        else:
            rows = samples
            reasons = self._judge.judge(samples).tolist()
        if len(rows):
            self.buffer.append(rows, reasons)
        return len(rows)

    def is_dead(self, now_ns: int, start_ns: int) -> bool:
        """Return whether the channel has long been silent at the receive time ``now_ns``.

        If it never spoke, the silence counts from ``start_ns``.
        """
        count = self.buffer.count_received_by(now_ns)
        if count:
            heard_ns = self.buffer.receive_ns[count - 1]
        else:
            heard_ns = self._forgotten_receive_ns or start_ns
        return now_ns - heard_ns > max(DEAD_AFTER_NS, _DEAD_AFTER_PERIODS * self.period_ns)

    def ready_at(self, time_ns: int, deadline_ns: int) -> int | None:
        """Return the receive time from which the value at ``time_ns`` was decided.

        It is None if the samples received by ``deadline_ns`` do not decide it.
        """
        buffer = self.buffer
        _, deciding, end = self._locate(time_ns, buffer.count_received_by(deadline_ns))
        if deciding == end:
            return None
        arrival_ns = buffer.receive_ns[deciding]
        settled_ns = self._gaps.settled_at(time_ns, buffer.max_time_ns[deciding], arrival_ns)
        if settled_ns is None or settled_ns > deadline_ns:
            return None
        return settled_ns

    def take(self, time_ns: int, due_ns: int, is_dead: bool) -> ChannelFrame:
        """Return the channel's part of a frame, and forget the samples that no later one needs.

        Args:
            time_ns: The frame's time.
            due_ns: Only samples received by then are used. It must not go back between calls.
            is_dead: Whether a lack of samples is to be called ``DEAD`` and not ``LATE``.
        """
        buffer = self.buffer
        count = buffer.count_received_by(due_ns)
        self._update_attributes(count, due_ns)
        start, deciding, end = self._locate(time_ns, count)
        run = range(start, end)
        first_after = bisect_right(buffer.max_time_ns, time_ns, start, end)
        nearest = self._nearest(time_ns, run, first_after)

        if deciding < end:
            assert nearest is not None
            status, value = self._decided_value(time_ns, due_ns, run, deciding, nearest)
        elif nearest and self._is_held_until_frame(nearest):
            status, value = self._value_from_rows(end - 1, end - 1, time_ns, due_ns, run)
        else:
            status = Status.DEAD if is_dead else Status.LATE
            value = None
        if value is None:
            value = np.full(len(buffer.columns), np.nan)
        times_ns, values, payloads = self._carry(time_ns, first_after)

        # The next frame may need the last sample before this one. Samples that have waited for
        # longer than ``sync.buffer_s`` go in any case, except for the latest.
        first_needed = buffer.last_row_in_order(first_after - 1)
        expired = min(count - 1, buffer.count_received_by(due_ns - self._buffer_ns))
        self._forget(max(first_needed, expired))
        return ChannelFrame(status, buffer.columns, value, nearest, times_ns, values, payloads)

    def _update_attributes(self, count: int, due_ns: int) -> None:
        """Learn what the first ``count`` samples, which had arrived by ``due_ns``, show."""
        self._rhythm = self._messages.finder.rhythms.advance_to(due_ns)
        self.period_ns = self._rhythm.spacing_ns
        if count:
            self.run = self.buffer.run[count - 1]
            self.delay_ns = self.buffer.receive_ns[count - 1] - self.buffer.time_ns[count - 1]

    def _locate(self, time_ns: int, count: int) -> tuple[int, int, int]:
        """Find a frame's place among the first ``count`` samples.

        Returns:
            Three indices: the start of the run that is closest to the frame, the deciding sample,
            and one past the run's end. The last two are equal if the deciding one has not arrived.
        """
        start, end = self.buffer.nearest_run(time_ns, count)
        if start < end and self.buffer.time_ns[start] - time_ns > CLOCK_JUMP_NS:
            return start, end, end  # The samples are still on the clock from before a jump.
        earliest_ns = time_ns
        if self._is_image:  # An image within half a period is the nearest, whatever comes next.
            earliest_ns -= self.period_ns // 2
        return start, bisect_left(self.buffer.max_time_ns, earliest_ns, start, end), end

    def _nearest(self, time_ns: int, run: range, first_after: int) -> NearestSample | None:
        """Return the closer of the samples on either side of a frame; None if ``run`` is empty."""
        if not run:
            return None
        buffer = self.buffer
        times_ns = buffer.time_ns
        before = buffer.last_row_in_order(max(run.start, first_after - 1))
        after = buffer.last_row_in_order(min(run.stop - 1, first_after))
        row = before if abs(times_ns[before] - time_ns) <= times_ns[after] - time_ns else after
        payload = buffer.payloads[row] if buffer.payloads else None
        offset_ns = times_ns[row] - time_ns
        return NearestSample(offset_ns, buffer.stamp_ns[row], buffer.receive_ns[row], payload)

    def _is_held_until_frame(self, last: NearestSample) -> bool:
        """Return whether the last sample still serves as the value, while the next is not there."""
        cover_ns, _ = self._messages.cover_ns(self._rhythm)
        age_ns = -last.offset_ns
        return 0 < age_ns <= cover_ns

    def _decided_value(
        self, time_ns: int, due_ns: int, run: range, deciding: int, nearest: NearestSample
    ) -> tuple[Status, Floats | None]:
        """Return the status and the value, if any, of a frame whose deciding sample has arrived."""
        buffer = self.buffer
        if buffer.time_ns[deciding] == time_ns:
            return self._value_from_rows(deciding, deciding, time_ns, due_ns, run)

        run_end_ns = buffer.max_time_ns[run[-1]]
        hole = self._gaps.holes_at(time_ns, run_end_ns, due_ns).get(WHOLE_MESSAGE)
        # Joints are not judged by a hole in the messages, but later, each on its own timeline.
        if hole and self._joints is None and not hole.is_covered(time_ns):
            status = Status.GAP if hole.is_settled_by(due_ns) else Status.LATE
            return status, None
        if self._is_image:
            is_near = abs(nearest.offset_ns) <= self._rhythm.limit_ns // 2
            is_between = buffer.time_ns[run.start] < time_ns < run_end_ns
            status = Status.OK if is_near or is_between else Status.GAP
            return status, None
        if deciding == run.start:  # The frame is before the first sample.
            return Status.GAP, None
        before = deciding - 1
        after = before if hole or self._holds_values else deciding
        return self._value_from_rows(before, after, time_ns, due_ns, run)

    def _value_from_rows(
        self, before: int, after: int, time_ns: int, due_ns: int, run: range
    ) -> tuple[Status, Floats | None]:
        """Return the status and the value, if any, of a frame that lies between two samples.

        If the two indices are equal, the frame takes that sample's values as they are.
        """
        if self._is_image:
            return Status.OK, None
        buffer = self.buffer
        values = buffer.values
        if before == after:
            value = values[before].copy()
        else:
            before_ns = buffer.time_ns[before]
            weight = (time_ns - before_ns) / (buffer.time_ns[after] - before_ns)
            value = blend(buffer.columns, values[before], values[after], weight, self._spec)

        reasons = buffer.reasons[before] | buffer.reasons[after]
        if self._joints is None:
            if not reasons:
                return Status.OK, value
            is_hidden = reasons & ~_SHOWN_REASONS
            return Status.GAP, (None if is_hidden else value)

        holes = self._gaps.holes_at(time_ns, buffer.max_time_ns[run[-1]], due_ns)
        if reasons or holes:  # The fault may concern only some joints, so look each one up.
            value[:] = np.nan
        elif np.isfinite(value).all():
            return Status.OK, value
        covers_ns = self._gaps.covers_ns(due_ns)
        return self._joints.fill(buffer, run, time_ns, value, holes, covers_ns), value

    def _carry(self, time_ns: int, first_after: int) -> tuple[Times, Floats, list[Any]]:
        """Return the times, values and payloads of the uncarried samples before ``first_after``.

        Those that are too old for the frame, or on another clock, are counted as dropped.
        """
        buffer = self.buffer
        start = self._carried_rows
        end = max(start, first_after)
        self._carried_rows = end
        times_ns = buffer.time_ns[start:end]
        values = buffer.values[start:end]
        payloads = buffer.payloads[start:end]

        oldest_ns = time_ns - self._buffer_ns
        if times_ns and (min(times_ns) < oldest_ns or max(times_ns) > time_ns):
            kept = [i for i, sample_ns in enumerate(times_ns) if oldest_ns <= sample_ns <= time_ns]
            self.dropped += len(times_ns) - len(kept)
            times_ns = [times_ns[i] for i in kept]
            values = values[kept]
            payloads = [payloads[i] for i in kept] if payloads else []
        return np.array(times_ns, np.int64), values, payloads

    def _forget(self, count: int) -> None:
        """Let go of the oldest ``count`` samples. Those that no frame carried count as dropped."""
        if count <= 0:
            return
        self._forgotten_receive_ns = self.buffer.receive_ns[count - 1]
        self.buffer.drop(count)
        self.dropped += max(0, count - self._carried_rows)
        self._carried_rows = max(0, self._carried_rows - count)
        self._gaps.forget(self._forgotten_receive_ns)
