"""Which topics a session holds, and whether they are there yet."""

import time
from collections.abc import Collection
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import named_error
from contact_rig.messages.types import decode
from contact_rig.rig import Rig
from contact_rig.ros.interfaces import message_class
from contact_rig.ros.transport import RawSubscription
from contact_rig_sync.diagnostics import STATUS_PREFIX

_DERIVED = (
    topics.FRAMES,
    topics.EVENTS,
    topics.EVENT_UPDATES,
    topics.CONTACT_STATE,
    topics.CLOCK_MAPS,
)
_OTHERS = (
    topics.EPISODES,
    topics.MARKS,
    topics.REPLAY,
    topics.PUBLISHED,
    topics.DIAGNOSTICS,
    topics.SESSION,
)


class Selection:
    """``played`` are the topics of a source, which is waited for however long it takes.

    A command that may pause is not waited for: its publisher may start late, or never.

    Attributes:
        streams: Every topic to record, with whether it is a sensor stream.
        commands: The topics of the commands.
    """

    def __init__(self, node: Any, rig: Rig, played: Collection[str]) -> None:
        self._node, self._rig = node, rig
        channels = rig.channels.values()
        sensors = dict.fromkeys((channel.topic for channel in channels), True)
        self._clock = {topics.SIM_CLOCK.name} if rig.use_sim_time else set()
        self.commands = {channel.topic for channel in rig.commands.values()}
        steady = {channel.topic for channel in channels if not channel.may_pause}
        static = {channel.static_topic for channel in channels if channel.static_topic}
        self._expected = {*steady, *played, *self._clock, *(topic.name for topic in _DERIVED)}
        self._optional = {*sensors, *static} - self._expected
        others = [
            *(topic.name for topic in _OTHERS),
            *(channel.info_topic for channel in channels if channel.info_topic),
            *(side for c in channels if c.driver for side in c.driver.side_topics(c.topic)),
            *("/tf", "/tf_static", *rig.record.topics, *sorted(self._expected | static)),
        ]
        self.streams = dict.fromkeys(others, False) | sensors
        self._deadline = None if played else time.monotonic() + rig.record.startup_s
        self._delivery_deadline = 0.0
        self._reports: dict[str, str] = {}
        self._diagnostics = RawSubscription(node, topics.DIAGNOSTICS.name)
        # A source starts only when recording has, and commands only when the operator does.
        self._silent = {
            name: channel.topic
            for name, channel in rig.channels.items()
            if not played and not channel.spec.is_command
        }

    def is_up(self) -> bool:
        """Raise ``ChannelError`` at once for an unusable type, and in time for an absent topic."""
        published = {
            name: offers[0].topic_type
            for name, _ in self._node.get_topic_names_and_types()
            if (offers := self._node.get_publishers_info_by_topic(name))
        }
        for name, channel in self._rig.channels.items():
            if channel.topic in published:
                channel.check_type(name, published[channel.topic])
                message_class(published[channel.topic])
        if self._deadline is not None and time.monotonic() > self._deadline:
            theirs = {n: t for n, t in published.items() if not n.startswith(topics.PREFIX)}
            where = f"After {self._rig.record.startup_s:g} s, the ROS graph"
            self._rig.check_topics(theirs, where, self._optional)
            if not self._clock <= published.keys():
                raise ChannelError("The rig says use_sim_time, but nothing publishes /clock.")
            return True  # Raw data matters more than a node of ours that is down.
        return self._expected <= published.keys()

    def is_subscribed(self) -> bool:
        """Whether this node, or rosbag2 on its behalf, listens to every expected topic."""
        return all(map(self._subscribed, self._expected | self._optional))

    def delivers(self) -> bool:
        """Whether every live sensor has sent a message, as the sync node reports.

        Raises ``ChannelError`` for those that are silent when the time is up.
        """
        for data in self._diagnostics.drain().data if self._silent else ():
            for status in decode(topics.DIAGNOSTICS.msgtype, data).status:
                values = {pair.key: pair.value for pair in status.values}
                name = status.name.removeprefix(STATUS_PREFIX)
                if "watchdog" in values and values["messages"] != "0":
                    self._silent.pop(name, None)
                elif "watchdog" in values:
                    self._reports[name] = status.message
        self._delivery_deadline = (
            self._delivery_deadline or time.monotonic() + self._rig.record.startup_s
        )
        if self._silent and time.monotonic() > self._delivery_deadline:
            for name in self._silent.keys() & self._reports.keys():
                if self._rig.channels[name].frame:
                    raise named_error(name, self._rig.channels[name], self._reports[name])
            names = ", ".join(f"{topic} (channel '{name}')" for name, topic in self._silent.items())
            raise ChannelError(
                f"No message came on {names} within {self._rig.record.startup_s:g} s, though it "
                "has a publisher. Check the device. What the other channels sent is recorded."
            )
        if not self._silent:
            self._diagnostics.close()
        return not self._silent

    def _subscribed(self, topic: str) -> bool:
        readers = self._node.get_subscriptions_info_by_topic(topic)
        mine = any(reader.node_name.startswith(self._node.get_name()) for reader in readers)
        return mine or not self._node.count_publishers(topic)
