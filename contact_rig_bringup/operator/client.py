"""Mark a running session from Python.

``MarkClient.mark`` blocks until the mark is on the disk. A program that must not block, such as a
panel, uses ``send`` and ``spin`` instead.

The client has no thread of its own, so it receives only while one of its methods runs. rclpy is
imported inside them, since this module must import on a machine without ROS.
"""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from contact_rig.errors import RunError
from contact_rig.marks import Mark, MarkError
from contact_rig.ros.availability import require_ros
from contact_rig.ros.interfaces import message_class
from contact_rig_bringup.environment import temporary_environment
from contact_rig_bringup.operator.interface import (
    SERVICE,
    SERVICE_TYPE,
    STATUS_TOPIC,
    SessionStatus,
)

# The longest that a wait goes without looking at its condition. Chosen by judgement.
_SPIN_TIMEOUT_S = 0.02
# How long a probe may go unanswered before another is sent. Chosen by judgement.
_PROBE_PERIOD_S = 0.5

_NO_NODE = "No session node answers. Is 'contact-rig record' running, with this ROS_DOMAIN_ID?"


class Receipt(NamedTuple):
    """The session node's answer to a request.

    Attributes:
        marks: The marks that the request became. There are none if it was refused.
        message: The marks in words, or the reason for the refusal.
    """

    marks: list[Mark]
    message: str

    @classmethod
    def from_response(cls, response: Any) -> "Receipt":
        """Convert a response of the ``AddMark`` service to a receipt."""
        return cls([Mark.from_message(mark) for mark in response.marks], response.message)


class MarkClient:
    """A connection to the session node. Use it in a ``with`` block.

    It has a ROS context of its own, so it does not disturb a program that uses rclpy itself.

    Args:
        environment: ROS variables that apply to this client alone, such as a private domain's.
        timeout_s: How long each wait for the session node may take.

    Attributes:
        status: The latest status that was received, or None before the first.
        timeout_s: As given.

    Raises:
        SetupError: If ROS 2 or our messages are not available.
    """

    def __init__(self, environment: Mapping[str, str] | None = None, timeout_s: float = 10) -> None:
        require_ros()
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        from contact_rig.ros.transport import TopicOffer

        self.status: SessionStatus | None = None
        self.timeout_s = timeout_s
        self._context = rclpy.Context()
        with temporary_environment(environment or {}):
            rclpy.init(
                args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO
            )
            self._node = rclpy.create_node(
                f"contact_rig_mark_{os.getpid()}",
                context=self._context,
                start_parameter_services=False,
            )
        profile = TopicOffer(STATUS_TOPIC.msgtype, latched=True).profile()
        status_type = message_class(STATUS_TOPIC.msgtype)
        self._node.create_subscription(status_type, STATUS_TOPIC.name, self._on_status, profile)
        self._service = self._node.create_client(message_class(SERVICE_TYPE), SERVICE)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)

    def __enter__(self) -> "MarkClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    @property
    def connected(self) -> bool:
        """Whether a session node is in the graph, and a status has been received."""
        return self.status is not None and bool(self._service.service_is_ready())

    def wait(self, ready: bool = True) -> SessionStatus:
        """Wait for the session node, and return its status.

        Args:
            ready: Whether to wait further, until it accepts marks.

        Raises:
            RunError: If either wait takes longer than ``timeout_s``.
        """
        self._wait_for(lambda: self.connected, _NO_NODE)
        if ready:
            self._wait_for(self._node_is_ready, "The recording has not started yet.")
        assert self.status is not None
        return self.status

    def mark(self, request: Mark, ago_s: float = 0.0) -> Receipt:
        """Request a mark, and return its receipt once it is on the disk.

        If the session node has died, this waits for a new one, and backdates the mark by that wait.

        Args:
            request: What to mark.
            ago_s: How long ago it happened. This has no effect on a request that has its own time.

        Raises:
            MarkError: If the request is refused.
            RunError: If no session node answers within ``timeout_s``.
        """
        self.wait(ready=False)
        waited_s = self._wait_for_living_node()
        future = self.send(request, ago_s + waited_s)
        self._wait_for(
            future.done, "The session node did not answer. The mark may not be recorded."
        )
        receipt = Receipt.from_response(future.result())
        if not receipt.marks:
            raise MarkError(receipt.message)
        return receipt

    def send(self, request: Mark, ago_s: float = 0.0) -> Any:
        """Send a request without waiting. The arguments are those of ``mark``.

        Returns:
            An rclpy future, which ``spin`` completes. ``Receipt.from_response`` reads its result.
        """
        from rclpy.serialization import deserialize_message

        call = self._service.srv_type.Request(ago_s=float(ago_s))
        call.mark = deserialize_message(request.encode(), type(call.mark))
        return self._service.call_async(call)

    def probe(self) -> Any:
        """Send a request that marks nothing, to see whether a node answers. Return its future.

        The graph keeps a killed node for a long time, and what is sent to that one is lost. So only
        an answer shows that a node is alive.
        """
        return self.send(Mark(""))

    def spin(self, timeout_s: float = 0.0) -> None:
        """Take in one status or one answer, waiting no longer than ``timeout_s`` for it."""
        self._executor.spin_once(timeout_s)

    def spin_until(self, condition: Callable[[], bool], limit_s: float) -> bool:
        """Spin until ``condition`` holds, but no longer than ``limit_s``. Tell whether it holds."""
        deadline_s = time.monotonic() + limit_s
        while not condition():
            if time.monotonic() > deadline_s:
                return False
            self.spin(_SPIN_TIMEOUT_S)
        return True

    def _wait_for_living_node(self) -> float:
        """Probe until a node answers, and return the seconds that went on probes that were lost."""
        start_s = time.monotonic()
        sent_after_s = {self.probe(): 0.0}  # Each probe's future, with when it was sent.

        def any_is_answered() -> bool:
            return any(probe.done() for probe in sent_after_s)

        try:
            while not self.spin_until(any_is_answered, _PROBE_PERIOD_S):
                waited_s = time.monotonic() - start_s
                if waited_s > self.timeout_s:
                    raise RunError(_NO_NODE)
                sent_after_s[self.probe()] = waited_s
            return min(after_s for probe, after_s in sent_after_s.items() if probe.done())
        finally:
            for probe in sent_after_s:
                self._service.remove_pending_request(probe)

    def _wait_for(self, condition: Callable[[], bool], timeout_message: str) -> None:
        if not self.spin_until(condition, self.timeout_s):
            raise RunError(timeout_message)

    def _node_is_ready(self) -> bool:
        return self.status is not None and self.status.ready

    def _on_status(self, message: Any) -> None:
        self.status = SessionStatus.from_message(message)
