"""The statuses that our nodes publish on ``/diagnostics``.

Each status is about a channel, or about something else whose name is in brackets, such as
``(disk)``. One of those is common to all nodes that read streams: ``OverloadWatch`` says when the
node cannot keep up, and counts what it has lost.
"""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol

from contact_rig import topics
from contact_rig.messages.types import build, encode, header
from contact_rig.units import SECOND

# The level of a ``DiagnosticStatus`` when all is well.
OK = 0
# Its level when something needs a look.
WARN = 1
# Its level when something has failed.
ERROR = 2
# Starts the name of each of our statuses, since other software publishes on the topic too.
STATUS_PREFIX = "contact_rig: "

# How often a node looks at its own load. This and the next two were chosen by judgement.
_LOAD_CHECK_PERIOD_NS = SECOND
# A node is behind once a message has waited in its queue for longer than this.
_MAX_QUEUE_WAIT_NS = SECOND
# That does not count for this long after the start, while it loads definitions and detectors.
_START_UP_NS = 5 * SECOND


@dataclass(frozen=True)
class DiagnosticReport:
    """The content of one ``DiagnosticStatus``.

    Attributes:
        channel: What it is about. The status's name is ``STATUS_PREFIX`` and this.
        topic: The channel's topic, which is sent as the hardware ID; or "".
        level: ``OK``, ``WARN`` or ``ERROR``.
        message: The state in a few words.
        values: Figures by name. None is sent as "unknown".
    """

    channel: str
    topic: str
    level: int
    message: str
    values: dict[str, object]


def fault_text(key: str, count: int) -> str:
    """Return the growth of the counter ``key`` in words, such as ``1 gap`` or ``3 lost``."""
    noun = key.removesuffix("s") if count == 1 else key
    return f"{count} {noun}"


def encode_reports(reports: list[DiagnosticReport], time_ns: int) -> bytes:
    """Return a serialised ``DiagnosticArray``, stamped ``time_ns``, with a status per report."""
    statuses = [
        build(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=report.level,
            name=STATUS_PREFIX + report.channel,
            message=report.message,
            hardware_id=report.topic,
            values=[_key_value(key, value) for key, value in report.values.items()],
        )
        for report in reports
    ]
    return encode(topics.DIAGNOSTICS.msgtype, header=header(time_ns), status=statuses)


def _key_value(key: str, value: object) -> Any:
    """Return a ``KeyValue`` message, with the value as text."""
    if value is None:
        text = "unknown"
    elif isinstance(value, float):
        text = f"{value:.6g}"
    else:
        text = str(value)
    return build("diagnostic_msgs/msg/KeyValue", key=key, value=text)


class WatchedSubscription(Protocol):
    """What ``OverloadWatch`` needs of a ``RawSubscription``, which would bring in rclpy.

    Attributes:
        topic: The topic's name.
        lost: How many of its messages were lost so far.
    """

    topic: str
    lost: int

    def longest_wait_ns(self) -> int:
        """Return the longest that a message has waited in the queue, since the last call."""


class WatchedNode(Protocol):
    """What ``OverloadWatch`` needs of a node's ``Runtime``, which would bring in rclpy."""

    def publisher(self, topic: topics.Topic) -> Any:
        """Return a publisher of serialised messages on one of our topics."""

    def warn(self, text: str) -> None:
        """Show the operator a warning."""


def describe_losses(inputs: Collection[WatchedSubscription]) -> str:
    """Return the lost messages in words, such as ``120 on /wrench, 3 on /taxels``; or ""."""
    return ", ".join(f"{source.lost} on {source.topic}" for source in inputs if source.lost)


class OverloadWatch:
    """Warns when a node falls behind or loses messages.

    It then publishes the status ``contact_rig: (NAME load)``, until that has been ``ok`` again.

    Args:
        host: The node's runtime.
        name: The node's name in the warning and in the status.
        inputs: The node's subscriptions.
    """

    def __init__(
        self, host: WatchedNode, name: str, inputs: Collection[WatchedSubscription]
    ) -> None:
        self._host = host
        self._name = name
        self._inputs = inputs
        self._diagnostics = host.publisher(topics.DIAGNOSTICS)
        # These two are on the monotonic clock.
        self._start_up_end_ns = time.monotonic_ns() + _START_UP_NS
        self._next_check_ns = 0
        # The results of the last check.
        self._lost = 0
        self._level = OK

    def check(self) -> None:
        """Look at the load and report it, if that is due. Call this in each round of the node."""
        if time.monotonic_ns() < self._next_check_ns:
            return
        self._next_check_ns = time.monotonic_ns() + _LOAD_CHECK_PERIOD_NS
        lost = sum(source.lost for source in self._inputs)
        behind_ns = max((source.longest_wait_ns() for source in self._inputs), default=0)
        level, message = self._judge(lost, behind_ns)
        if level > self._level:
            self._host.warn(f"Overload: the {self._name} node {message}.")
        if level != OK or self._level != OK:
            values: dict[str, object] = {"lost": lost, "behind_s": behind_ns / SECOND}
            report = DiagnosticReport(f"({self._name} load)", "", level, message, values)
            self._diagnostics.publish(encode_reports([report], time.time_ns()))
        self._lost = lost
        self._level = level

    def _judge(self, lost: int, behind_ns: int) -> tuple[int, str]:
        """Return the level and the message of the status."""
        if lost > self._lost:
            return ERROR, f"has lost messages: {describe_losses(self._inputs)}"
        if behind_ns > _MAX_QUEUE_WAIT_NS and time.monotonic_ns() > self._start_up_end_ns:
            return WARN, f"is {behind_ns / SECOND:.1f} s behind"
        return OK, "ok"
