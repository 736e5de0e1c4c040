"""The rig's clock, for a node that an executor spins."""

import time
from typing import Any

import rclpy

from contact_rig import topics
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.ros.interfaces import message_class
from contact_rig.ros.transport import RawSubscription, TopicOffer


class RigClock:
    """The wall clock, less a replay's offset; or ``/clock`` under ``use_sim_time``."""

    def __init__(self, node: Any, use_sim_time: bool) -> None:
        self._node = node
        self._offset_ns: int | None = None
        self._tick_ns: int | None = None
        self._ticks: RawSubscription | None = None
        name, msgtype, _ = topics.REPLAY
        profile = TopicOffer(msgtype, latched=True).profile()
        node.create_subscription(message_class(msgtype), name, self._on_replay, profile)
        if use_sim_time:  # On a node that is not spun, since a callback for each tick is costly.
            quiet = rclpy.create_node(
                f"_{node.get_name()}_clock",
                context=node.context,
                use_global_arguments=False,
                start_parameter_services=False,
            )
            self._ticks = RawSubscription(quiet, topics.SIM_CLOCK.name)

    def now(self) -> int | None:
        """The time, or None while a replay's offset or the first tick is awaited."""
        if self._ticks is not None:
            for data in self._ticks.drain().data[-1:]:
                self._tick_ns = nanoseconds(decode(topics.SIM_CLOCK.msgtype, data).clock)
            return self._tick_ns
        if self._offset_ns is None and self._node.count_publishers(topics.REPLAY.name):
            return None
        return time.time_ns() - (self._offset_ns or 0)

    def _on_replay(self, message: Any) -> None:
        self._offset_ns = message.offset_ns
