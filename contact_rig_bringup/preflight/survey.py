"""Watch the ROS graph while a preflight runs."""

import time
from collections.abc import Iterable
from typing import Any

from contact_rig import topics
from contact_rig_data.preflight.qos import Endpoint, Link

_EVERY_S = 0.5


class Survey:
    """``graph`` has each topic as it last was with a publisher, so it outlasts the run.

    A topic that never had one is there with its subscribers.
    """

    def __init__(self, node: Any) -> None:
        self._node, self._next_s = node, 0.0
        self.graph: dict[str, Link] = {}

    def update(self) -> None:
        """Look again, if it is time to."""
        if time.monotonic() < self._next_s:
            return
        self._next_s, node = time.monotonic() + _EVERY_S, self._node
        for topic, _ in node.get_topic_names_and_types():
            if topic.startswith(topics.PREFIX):
                continue
            offers = _endpoints(node.get_publishers_info_by_topic(topic))
            readers = _endpoints(node.get_subscriptions_info_by_topic(topic))
            was_published = topic in self.graph and self.graph[topic].publishers
            if offers or (readers and not was_published):
                self.graph[topic] = Link(offers, readers)


def _endpoints(infos: Iterable[Any]) -> tuple[Endpoint, ...]:
    return tuple(
        Endpoint(
            info.node_name,
            info.topic_type,
            info.qos_profile.reliability.name == "RELIABLE",
            info.qos_profile.durability.name == "TRANSIENT_LOCAL",
        )
        for info in infos
    )
