"""Each channel's achieved rate, jitter and gaps over the last seconds, for ``/diagnostics``."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from contact_rig import topics
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.rates import Rate, measure_rate
from contact_rig_sync.validity.channel_gaps import ChannelGaps, Gap
from contact_rig_sync.watchdog import State

OK, WARN, ERROR = 0, 1, 2
STATUS_PREFIX = "contact_rig: "
_WINDOW_NS = 3 * SECOND
_MIN_SAMPLES = 8
_RATE_TOLERANCE = 0.1


@dataclass(frozen=True)
class Report:
    """One ``DiagnosticStatus``."""

    channel: str
    topic: str
    level: int
    message: str
    values: dict[str, object]


class Monitor:
    """Watches one channel. The silences of a command that may pause are no gaps, and no fault."""

    def __init__(self, name: str, channel: Channel, rig: Rig | None = None) -> None:
        self._name = name
        self._channel = channel
        self._finder = ChannelGaps(channel, rig or Rig("default", {}))
        self._blocks: list[Samples] = []
        self._recent_gaps: list[Gap] = []
        self._times: list[Times] = [np.empty(0, np.int64)]
        self._messages = 0
        self._gaps = 0
        self._counts: dict[str, int] = {}

    def push(self, samples: Samples) -> None:
        """Add a block that is not empty."""
        self._times.append(samples.time_ns)
        self._messages += len(samples)
        # They are judged together at the next report, which is cheaper. Images are let go.
        self._blocks.append(
            replace(samples, payloads=()) if self._channel.spec.is_image else samples
        )

    def report(
        self,
        watchdog: State,
        counts: dict[str, int],
        facts: dict[str, object],
        waiting_for: str = "",
    ) -> Report:
        """The channel's state. A fault in ``counts`` that grew since the last report warns.

        ``waiting_for`` says why its messages give no samples yet, if that is so.
        """
        rate = self._measure()
        counts = {"gaps": self._gaps, **counts}
        grown = [
            fault_text(key, n - self._counts.get(key, 0))
            for key, n in counts.items()
            if n > self._counts.get(key, 0)
        ]
        self._counts = counts
        level, message = self._verdict(watchdog, rate, grown, waiting_for)
        values: dict[str, object] = {
            "rate_hz": None if watchdog == "stopped" else rate.rate_hz,
            "declared_rate_hz": self._channel.rate_hz,
            "jitter_ms": None if rate.jitter_ns is None else rate.jitter_ns / MILLISECOND,
            "messages": self._messages,
            "latency_ms": self._channel.latency_ms,
            "watchdog": watchdog,
        }
        return Report(self._name, self._channel.topic, level, message, values | counts | facts)

    def _measure(self) -> Rate:
        times = np.concatenate(self._times)
        if not len(times):
            return Rate()
        self._finder.push(concatenate(self._blocks))
        self._blocks = []
        fresh = self._finder.take_gaps()
        self._gaps += len(fresh)
        gaps = [*self._recent_gaps, *fresh]
        self._recent_gaps = [gap for gap in gaps if times[0] < gap.end_ns <= times[-1]]
        rate = measure_rate(times, self._recent_gaps)
        recent = np.abs(times - times[-1]) <= _WINDOW_NS
        self._times = [times[recent] if recent.sum() > _MIN_SAMPLES else times[-_MIN_SAMPLES:]]
        return rate

    def _verdict(
        self, watchdog: State, rate: Rate, grown: list[str], waiting_for: str
    ) -> tuple[int, str]:
        declared = self._channel.rate_hz
        if not self._messages and self._channel.may_pause:
            # Its frame on /tf is absent until it is first sent. Any other wait loses commands.
            is_stuck = waiting_for and not self._channel.frame
            return (WARN, waiting_for) if is_stuck else (OK, "no command yet")
        if not self._messages:
            return ERROR, waiting_for or f"no message on {self._channel.topic} yet"
        if watchdog != "ok":
            return ERROR, watchdog
        if declared and rate.rate_hz and abs(rate.rate_hz / declared - 1) > _RATE_TOLERANCE:
            grown.insert(0, f"{rate.rate_hz:.1f} Hz, declared {declared:g}")
        return (WARN, "; ".join(grown)) if grown else (OK, "ok")


def fault_text(key: str, count: int) -> str:
    """A counter's growth in words, such as ``1 gap`` or ``3 lost``."""
    return f"{count} {key.removesuffix('s') if count == 1 else key}"


def encode_reports(reports: list[Report], time_ns: int) -> bytes:
    """A serialised ``DiagnosticArray``, with one status per channel."""
    status = [
        build(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=report.level,
            name=STATUS_PREFIX + report.channel,
            message=report.message,
            hardware_id=report.topic,
            values=[_pair(key, value) for key, value in report.values.items()],
        )
        for report in reports
    ]
    return encode(topics.DIAGNOSTICS.msgtype, header=header(time_ns), status=status)


def _pair(key: str, value: object) -> Any:
    text = f"{value:.6g}" if isinstance(value, float) else "unknown" if value is None else value
    return build("diagnostic_msgs/msg/KeyValue", key=key, value=str(text))
