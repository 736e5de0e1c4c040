"""The health of a live channel, which the sync node publishes on ``/diagnostics``.

``Watchdog`` is asked ten times a second, and notices within a second that a channel has stopped,
slowed or become unusable. ``ChannelMonitor`` is asked once a second. It measures the rate, the
jitter and the gaps, and puts them into one status with the watchdog's state.
"""

import math
from collections import deque
from dataclasses import replace
from typing import Literal

import numpy as np

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.diagnostics import ERROR, OK, WARN, DiagnosticReport, fault_text
from contact_rig_sync.validity.channel_gaps import ChannelGaps
from contact_rig_sync.validity.coverage import Gap
from contact_rig_sync.validity.rates import AchievedRate, measure_rate

WatchdogState = Literal["ok", "slow", "stopped", "unusable"]

# The numbers in this file were chosen by judgement.

# A channel has stopped after this long a silence, so that the operator hears within a second.
_STOPPED_NS = 500 * MILLISECOND
# A slow channel has not stopped until this many of its periods have passed too.
_STOPPED_PERIODS = 3
# Frames are invalid after a stop too. "unusable" takes this much longer, so that "stopped" wins.
_UNUSABLE_EXTRA_NS = 150 * MILLISECOND
# The watchdog takes the current rate over this long, which is short enough to act within a second.
_CURRENT_RATE_SPAN_NS = 600 * MILLISECOND
# That span must have room for this many samples, so that one lost sample is no slowdown.
_CURRENT_RATE_SAMPLES = 5
# The usual rate is the best that was kept up for this long.
_USUAL_RATE_SPAN_NS = 2 * SECOND
# Each check moves the usual rate by this share of a rise, so that no burst becomes the norm.
_USUAL_RATE_GAIN = 0.02
# A channel is slow below this share of its usual rate.
_SLOW_SHARE = 0.7
# It has recovered only at this higher share, so that one incident is not reported as many.
_RECOVERED_SHARE = 0.85

# A report's rate and jitter cover the new samples, and this long before them for steadiness.
_REPORT_WINDOW_NS = 3 * SECOND
# Of a slow channel, they cover at least this many earlier samples.
_REPORT_WINDOW_SAMPLES = 8
# A rate that differs from the declared one by more than this share is a warning.
_DECLARED_RATE_TOLERANCE = 0.1


class Watchdog:
    """Notices that a channel has stopped, slowed or become unusable.

    It compares the channel with its own best sustained rate, so it needs no declared one. Rates
    come from the samples' times, so a burst of delivery changes nothing.

    Args:
        declared_hz: The rig file's rate, if it gives one. It only says how long a silence may
            last until the usual rate is known.

    Attributes:
        state: The result of the latest ``check``.
        usual_hz: The rate that the channel is compared with; 0 until that is known.
    """

    def __init__(self, declared_hz: float | None) -> None:
        self.state: WatchdogState = "ok"
        self.usual_hz = 0.0
        self._declared_hz = declared_hz
        self._last_receive_ns: int | None = None
        self._sample_count = 0
        # For each recent block, the time of its last sample and the sample count up to that.
        self._checkpoints: deque[tuple[int, int]] = deque()
        # The due times of the first and the last frame of an ongoing run of invalid ones.
        self._invalid_span_ns: tuple[int, int] | None = None

    def push(self, samples: Samples) -> None:
        """Add a block that is not empty."""
        time_ns = int(samples.time_ns[-1])
        checkpoints = self._checkpoints
        if checkpoints:
            step_ns = time_ns - checkpoints[-1][0]
            outage_ns = self._max_silence_ns if self.usual_hz else math.inf
            if step_ns < -_CURRENT_RATE_SPAN_NS or step_ns > outage_ns:
                checkpoints.clear()  # No rate can be taken across a jump or an outage.
            elif step_ns == 0:
                checkpoints.pop()  # Frozen stamps would otherwise pile up.
        self._sample_count += len(samples)
        self._last_receive_ns = int(samples.receive_ns[-1])
        checkpoints.append((time_ns, self._sample_count))
        while len(checkpoints) > 2 and time_ns - checkpoints[1][0] >= _USUAL_RATE_SPAN_NS:
            checkpoints.popleft()

    def see_frame(self, due_ns: int, valid: bool) -> None:
        """Note whether the channel was valid in the frame that was due at ``due_ns``.

        Messages can flow and be of no use: frozen stamps, NaN, or one joint's publisher gone.
        """
        if valid or self._last_receive_ns is None or self.state == "stopped":
            self._invalid_span_ns = None
        elif self._invalid_span_ns is None:
            self._invalid_span_ns = (due_ns, due_ns)
        else:
            self._invalid_span_ns = (self._invalid_span_ns[0], due_ns)

    def check(self, now_ns: int) -> bool:
        """Update ``state`` at a time on the rig's clock, and return whether it changed.

        A channel that has not sent anything yet stays "ok".
        """
        state_before = self.state
        if self._has_stopped(now_ns):
            self.state = "stopped"
        elif self._is_unusable():
            self.state = "unusable"
        else:
            self.state = self._judge_rate()
            self._learn_usual_rate()
        return self.state != state_before

    @property
    def _max_silence_ns(self) -> float:
        """The longest silence that is not a stop."""
        rate_hz = self.usual_hz or self._declared_hz
        if not rate_hz:
            return _USUAL_RATE_SPAN_NS
        return max(_STOPPED_NS, _STOPPED_PERIODS * SECOND / rate_hz)

    def _has_stopped(self, now_ns: int) -> bool:
        if self._last_receive_ns is None:
            return False
        return now_ns - self._last_receive_ns > self._max_silence_ns

    def _is_unusable(self) -> bool:
        if self._invalid_span_ns is None:
            return False
        first_ns, last_ns = self._invalid_span_ns
        return last_ns - first_ns > self._max_silence_ns + _UNUSABLE_EXTRA_NS

    def _judge_rate(self) -> WatchdogState:
        """Return the state of a channel that delivers. It is back only once it shows its rate."""
        if not self.usual_hz:
            return "ok"
        span_ns = max(_CURRENT_RATE_SPAN_NS, _CURRENT_RATE_SAMPLES * SECOND / self.usual_hz)
        rate_hz = self._recent_rate_hz(span_ns)
        if rate_hz is None:
            return self.state
        required_share = _SLOW_SHARE if self.state == "ok" else _RECOVERED_SHARE
        return "slow" if rate_hz < required_share * self.usual_hz else "ok"

    def _learn_usual_rate(self) -> None:
        """Take the first rate as it is. After that, follow a rise slowly and a fall never."""
        if not self.usual_hz:
            self.usual_hz = self._recent_rate_hz(_CURRENT_RATE_SPAN_NS) or 0.0
            return
        rate_hz = self._recent_rate_hz(_USUAL_RATE_SPAN_NS) or 0.0
        self.usual_hz += max(0.0, rate_hz - self.usual_hz) * _USUAL_RATE_GAIN

    def _recent_rate_hz(self, span_ns: float) -> float | None:
        """Return the rate over the last ``span_ns`` or just over; None if there is not so much."""
        for time_ns, sample_count in reversed(self._checkpoints):
            elapsed_ns = self._checkpoints[-1][0] - time_ns
            if elapsed_ns >= span_ns:
                return (self._sample_count - sample_count) * SECOND / elapsed_ns
        return None


class ChannelMonitor:
    """Measures one live channel over the last seconds, and gives its status.

    The silences of a command that may pause are no gaps, and no fault.

    Args:
        name: The channel's name.
        channel: Its entry in the rig file.
        rig: Gives the settings that bear on gaps. Without it they have their defaults.
    """

    def __init__(self, name: str, channel: Channel, rig: Rig | None = None) -> None:
        self._name = name
        self._channel = channel
        self._gaps = ChannelGaps(channel, rig or Rig("default", {}))
        # Blocks are searched for gaps together at the next report, which is cheaper.
        self._new_blocks: list[Samples] = []
        # The times, block by block, and the gaps that the next report's rate will cover.
        self._window_times_ns: list[Times] = [np.empty(0, np.int64)]
        self._window_gaps: list[Gap] = []
        self._message_count = 0
        self._gap_count = 0
        self._reported_counts: dict[str, int] = {}

    def push(self, samples: Samples) -> None:
        """Add a block that is not empty."""
        self._window_times_ns.append(samples.time_ns)
        self._message_count += len(samples)
        if self._channel.spec.is_image:  # Do not keep the pixels in memory until the report.
            samples = replace(samples, payloads=())
        self._new_blocks.append(samples)

    def report(
        self,
        watchdog: WatchdogState,
        counts: dict[str, int],
        facts: dict[str, object],
        waiting_for: str = "",
    ) -> DiagnosticReport:
        """Return the channel's status.

        Args:
            watchdog: The state of the channel's ``Watchdog``. Any but "ok" is an error.
            counts: The totals of its faults, by name. One that grew since the last report warns.
            facts: More values for the status, which do not bear on its level.
            waiting_for: Why its messages give no samples yet, if that is so.
        """
        rate = self._measure()
        counts = {"gaps": self._gap_count, **counts}
        new_faults = []
        for key, count in counts.items():
            growth = count - self._reported_counts.get(key, 0)
            if growth > 0:
                new_faults.append(fault_text(key, growth))
        self._reported_counts = counts

        if self._message_count:
            level, message = self._judge_running(watchdog, rate, new_faults)
        else:
            level, message = self._judge_not_started(waiting_for)
        values: dict[str, object] = {
            "rate_hz": None if watchdog == "stopped" else rate.rate_hz,
            "declared_rate_hz": self._channel.rate_hz,
            "jitter_ms": None if rate.jitter_ns is None else rate.jitter_ns / MILLISECOND,
            "messages": self._message_count,
            "latency_ms": self._channel.latency_ms,
            "watchdog": watchdog,
            **counts,
            **facts,
        }
        return DiagnosticReport(self._name, self._channel.topic, level, message, values)

    def _measure(self) -> AchievedRate:
        """Count the new gaps, return the rate over the window, and then shorten the window."""
        times_ns = np.concatenate(self._window_times_ns)
        if not len(times_ns):
            return AchievedRate()
        self._gaps.push(concatenate(self._new_blocks))
        self._new_blocks = []
        new_gaps = self._gaps.take_gaps()
        self._gap_count += len(new_gaps)
        gaps = [*self._window_gaps, *new_gaps]
        self._window_gaps = [gap for gap in gaps if times_ns[0] < gap.end_ns <= times_ns[-1]]
        rate = measure_rate(times_ns, self._window_gaps)

        kept_ns = times_ns[np.abs(times_ns - times_ns[-1]) <= _REPORT_WINDOW_NS]
        if len(kept_ns) <= _REPORT_WINDOW_SAMPLES:
            kept_ns = times_ns[-_REPORT_WINDOW_SAMPLES:]
        self._window_times_ns = [kept_ns]
        return rate

    def _judge_not_started(self, waiting_for: str) -> tuple[int, str]:
        """Return the level and the message of a channel that has given no sample yet."""
        if not self._channel.may_pause:
            return ERROR, waiting_for or f"no message on {self._channel.topic} yet"
        # A command's frame on /tf is absent until it is first sent. Any other wait loses commands.
        if waiting_for and not self._channel.frame:
            return WARN, waiting_for
        return OK, "no command yet"

    def _judge_running(
        self, watchdog: WatchdogState, rate: AchievedRate, new_faults: list[str]
    ) -> tuple[int, str]:
        """Return the level and the message of a channel that has given samples."""
        if watchdog != "ok":
            return ERROR, watchdog
        warnings = new_faults
        declared_hz = self._channel.rate_hz
        rate_hz = rate.rate_hz
        if declared_hz and rate_hz and abs(rate_hz / declared_hz - 1) > _DECLARED_RATE_TOLERANCE:
            warnings = [f"{rate_hz:.1f} Hz, declared {declared_hz:g}", *new_faults]
        if warnings:
            return WARN, "; ".join(warnings)
        return OK, "ok"
