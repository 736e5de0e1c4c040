"""Marking from Python."""

import os
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from contact_rig.errors import RunError
from contact_rig.marks import Mark, MarkError
from contact_rig.ros.availability import require_ros
from contact_rig.ros.interfaces import message_class
from contact_rig_bringup.environment import applied
from contact_rig_bringup.operator import names
from contact_rig_bringup.operator.status import Status

_SPIN_S, _PROBE_S = 0.02, 0.5
_ABSENT = "No session node answers. Is 'contact-rig record' running, with this ROS_DOMAIN_ID?"


class Receipt(NamedTuple):
    """The marks that a request became, none if it was refused, and the node's words on it."""

    marks: list[Mark]
    message: str

    @classmethod
    def from_response(cls, response: Any) -> "Receipt":
        """The receipt in an ``AddMark`` response."""
        return cls([Mark.from_message(mark) for mark in response.marks], response.message)


class MarkClient:
    """A connection to the session node, with a ROS context of its own. Use it in ``with``.

    ``environment`` holds ROS variables, such as a private domain's, that apply to it alone.

    Attributes:
        status: The latest that ``spin`` or a wait has received.
    """

    def __init__(self, environment: Mapping[str, str] | None = None, timeout_s: float = 10) -> None:
        require_ros()
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        from contact_rig.ros.transport import TopicOffer

        self.status: Status | None = None
        self.timeout_s, self._context = timeout_s, rclpy.Context()
        with applied(environment or {}):
            rclpy.init(
                args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO
            )
            name = f"contact_rig_mark_{os.getpid()}"
            node = rclpy.create_node(name, context=self._context, start_parameter_services=False)
        topic, msgtype, _ = names.STATUS
        profile = TopicOffer(msgtype, latched=True).profile()
        node.create_subscription(message_class(msgtype), topic, self._on_status, profile)
        self._client = node.create_client(message_class(names.SERVICE_TYPE), names.SERVICE)
        self._node, self._executor = node, SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)

    def __enter__(self) -> "MarkClient":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    @property
    def connected(self) -> bool:
        """Whether a session node is there."""
        return self.status is not None and bool(self._client.service_is_ready())

    def wait(self, ready: bool = True) -> Status:
        """Wait for the session node and, with ``ready``, until it accepts marks."""
        self._until(lambda: self.connected, _ABSENT)
        self._until(
            lambda: not ready or bool(self.status and self.status.ready),
            "The recording has not started yet.",
        )
        assert self.status is not None
        return self.status

    def mark(self, request: Mark, ago_s: float = 0.0) -> Receipt:
        """Return once the mark is on the disk. Raises ``MarkError`` if it is refused."""
        self.wait(ready=False)
        future = self.send(request, ago_s + self._reach())
        self._until(future.done, "The session node did not answer. The mark may not be recorded.")
        receipt = Receipt.from_response(future.result())
        if not receipt.marks:
            raise MarkError(receipt.message)
        return receipt

    def send(self, request: Mark, ago_s: float = 0.0) -> Any:
        """Ask without waiting. ``spin`` completes the future that this returns."""
        from rclpy.serialization import deserialize_message

        call = self._client.srv_type.Request(ago_s=float(ago_s))
        call.mark = deserialize_message(request.encode(), type(call.mark))
        return self._client.call_async(call)

    def probe(self) -> Any:
        """Send a request that a living node refuses.

        The graph keeps a killed node for a long time, and what is sent to that one is lost.
        """
        return self.send(Mark(""))

    def spin(self, timeout_s: float = 0.0) -> None:
        """Take in one status or answer, if one comes in time."""
        self._executor.spin_once(timeout_s)

    def spin_until(self, condition: Callable[[], bool], limit_s: float) -> bool:
        """Spin until ``condition`` holds, or for ``limit_s``. Return whether it does."""
        deadline = time.monotonic() + limit_s
        while not condition():
            if time.monotonic() > deadline:
                return False
            self.spin(_SPIN_S)
        return True

    def _reach(self) -> float:
        """Probe until a node answers. Return the seconds that went on probes that were lost."""
        began_s, sent_s = time.monotonic(), {self.probe(): 0.0}
        try:
            while not self.spin_until(lambda: any(probe.done() for probe in sent_s), _PROBE_S):
                if (waited_s := time.monotonic() - began_s) > self.timeout_s:
                    raise RunError(_ABSENT)
                sent_s[self.probe()] = waited_s
            return min(at_s for probe, at_s in sent_s.items() if probe.done())
        finally:
            for probe in sent_s:
                self._client.remove_pending_request(probe)

    def _on_status(self, message: Any) -> None:
        self.status = Status.from_message(message)

    def _until(self, condition: Callable[[], bool], otherwise: str) -> None:
        if not self.spin_until(condition, self.timeout_s):
            raise RunError(otherwise)
