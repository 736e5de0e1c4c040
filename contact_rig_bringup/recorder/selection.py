"""Which topics a session holds, and the checks that they are there before it is announced.

The recorder passes three checks in turn:

1. ``RecordedTopics.are_published``: the expected topics have publishers. The bag is then started.
2. ``RecordedTopics.are_subscribed``: the bag's writer has subscribed to them.
3. ``FirstMessageCheck.has_passed``: every live sensor has sent a message.

On a live rig the first and the last each have ``record.startup_s``, and then say what is missing.
"""

import time
from collections.abc import Collection
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError, ContactRigError
from contact_rig.messages.decoder import named_error
from contact_rig.messages.types import decode
from contact_rig.rig import Rig
from contact_rig.ros.interfaces import message_class
from contact_rig.ros.transport import RawSubscription
from contact_rig_sync.diagnostics import STATUS_PREFIX

# What the sync node and the events node publish. The recorder waits for these.
_DERIVED_TOPICS = (
    topics.FRAMES,
    topics.EVENTS,
    topics.EVENT_UPDATES,
    topics.CONTACT_STATE,
    topics.CLOCK_MAPS,
)
# These are recorded if they appear, and are not waited for.
_OCCASIONAL_TOPICS = (
    topics.EPISODES,
    topics.MARKS,
    topics.REPLAY,
    topics.PUBLISHED,
    topics.DIAGNOSTICS,
    topics.SESSION,
)


class RecordedTopics:
    """The topics to record, and whether those that must be there are there yet.

    A command that may pause is not waited for: its publisher may start late, or never.

    Args:
        node: The recorder's rclpy node.
        rig: The rig.
        played: The topics of a source node, which are waited for however long that takes. It is
            empty on a live rig.

    Attributes:
        streams: Every topic to record, each with whether it is a channel's stream of samples.
        commands: The topics of the command channels.
    """

    def __init__(self, node: Any, rig: Rig, played: Collection[str]) -> None:
        self._node = node
        self._rig = rig
        self._deadline_s = None if played else time.monotonic() + rig.record.startup_s

        channels = rig.channels.values()
        channel_topics = [channel.topic for channel in channels]
        static_topics = {channel.static_topic for channel in channels if channel.static_topic}
        self._expected = {channel.topic for channel in channels if not channel.may_pause}
        self._expected.update(played)
        self._expected.update(topic.name for topic in _DERIVED_TOPICS)
        if rig.use_sim_time:
            self._expected.add(topics.SIM_CLOCK.name)
        self._optional = {*channel_topics, *static_topics} - self._expected

        other_topics = [topic.name for topic in _OCCASIONAL_TOPICS]
        other_topics += [channel.info_topic for channel in channels if channel.info_topic]
        for channel in channels:
            if channel.driver:
                other_topics += channel.driver.side_topics(channel.topic)
        other_topics += ["/tf", "/tf_static", *rig.record.topics]
        other_topics += sorted(self._expected | static_topics)
        self.streams = dict.fromkeys(other_topics, False) | dict.fromkeys(channel_topics, True)
        self.commands = {channel.topic for channel in rig.commands.values()}

    def are_published(self) -> bool:
        """Tell whether the expected topics have publishers, so that the bag can be started.

        Raises:
            ChannelError: At once if a channel's type is wrong or not installed, and when the time
                is up if a channel's topic or ``/clock`` is absent.
        """
        types = self._published_types()
        for name, channel in self._rig.channels.items():
            if channel.topic in types:
                channel.check_type(name, types[channel.topic])
                message_class(types[channel.topic])  # It raises if the type is not installed.
        if self._deadline_s is None or time.monotonic() <= self._deadline_s:
            return self._expected <= types.keys()

        not_ours = {topic: types[topic] for topic in types if not topic.startswith(topics.PREFIX)}
        where = f"After {self._rig.record.startup_s:g} s, the ROS graph"
        self._rig.check_topics(not_ours, where, self._optional)
        if self._rig.use_sim_time and topics.SIM_CLOCK.name not in types:
            raise ChannelError("The rig says use_sim_time, but nothing publishes /clock.")
        return True  # A node of ours may be down, but the raw data matters more.

    def are_subscribed(self) -> bool:
        """Tell whether the recorder has subscribed to every awaited topic that has a publisher."""
        return all(
            self._is_subscribed(topic) or not self._node.count_publishers(topic)
            for topic in self._expected | self._optional
        )

    def _published_types(self) -> dict[str, str]:
        """Return the message type of each topic in the graph that has a publisher."""
        types = {}
        for topic, _ in self._node.get_topic_names_and_types():
            if publishers := self._node.get_publishers_info_by_topic(topic):
                types[topic] = publishers[0].topic_type
        return types

    def _is_subscribed(self, topic: str) -> bool:
        """rosbag2's subscriptions count too: its node's name begins with this node's."""
        subscribers = self._node.get_subscriptions_info_by_topic(topic)
        return any(each.node_name.startswith(self._node.get_name()) for each in subscribers)


class FirstMessageCheck:
    """Waits until every sensor has sent a message. A driver can publish a topic and send nothing.

    It goes by the counts that the sync node reports on ``/diagnostics``, which works with either
    backend.

    Args:
        node: The recorder's rclpy node.
        rig: The rig.
        is_live: False under a source node, which plays only once the session is announced. There
            is then nothing to wait for.
    """

    def __init__(self, node: Any, rig: Rig, is_live: bool) -> None:
        self._rig = rig
        self._diagnostics = RawSubscription(node, topics.DIAGNOSTICS.name)
        self._deadline_s: float | None = None
        # The channels that are still awaited. Commands start only when the operator does.
        self._silent = {
            name: channel
            for name, channel in rig.channels.items()
            if is_live and not channel.spec.is_command
        }
        # What the sync node last said about each channel that had sent nothing.
        self._reasons: dict[str, str] = {}

    def has_passed(self) -> bool:
        """Tell whether every sensor has sent a message. The time allowed runs from the first call.

        Raises:
            ChannelError: If a sensor is still silent when the time is up.
        """
        if self._silent:
            self._read_diagnostics()
        if not self._silent:
            self._diagnostics.close()
            return True
        if self._deadline_s is None:
            self._deadline_s = time.monotonic() + self._rig.record.startup_s
        if time.monotonic() > self._deadline_s:
            raise self._silence_error()
        return False

    def _read_diagnostics(self) -> None:
        for data in self._diagnostics.drain().data:
            for status in decode(topics.DIAGNOSTICS.msgtype, data).status:
                values = {pair.key: pair.value for pair in status.values}
                if "watchdog" not in values:
                    continue  # It is not the sync node's status of a channel.
                name = status.name.removeprefix(STATUS_PREFIX)
                if values["messages"] == "0":
                    self._reasons[name] = status.message
                else:
                    self._silent.pop(name, None)

    def _silence_error(self) -> ContactRigError:
        for name, channel in self._silent.items():
            # For a pose from /tf the sync node knows better, such as that the frame is not there.
            if channel.frame and name in self._reasons:
                return named_error(name, channel, self._reasons[name])
        silent_topics = ", ".join(
            f"{channel.topic} (channel '{name}')" for name, channel in self._silent.items()
        )
        return ChannelError(
            f"No message came on {silent_topics} within {self._rig.record.startup_s:g} s, though "
            "it has a publisher. Check the device. What the other channels sent is recorded."
        )
