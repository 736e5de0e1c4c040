"""The session node, which takes requests for marks from ROS and publishes the session's status.

Requests come by service, by topic, and from the node itself, which flags an episode during which a
channel is in trouble. All go to one ``MarkHandler``. The node is ready for them once the recorder
has announced the session and the rig's clock is known. Until then the services refuse, and the
requests that came by topic are held.

Unlike our other nodes this one is spun by an executor, because it offers services.
"""

import argparse
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import deserialize_message

from contact_rig import topics
from contact_rig.errors import ContactRigError
from contact_rig.marks import Mark
from contact_rig.messages.types import decode, nanoseconds
from contact_rig.processes import SESSION_NODE
from contact_rig.rig import load_rig
from contact_rig.ros.interfaces import message_class
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig.ros.transport import RawPublisher, RawSubscription, TopicOffer
from contact_rig.session_plan import load_plan
from contact_rig.taxonomy import load_taxonomy
from contact_rig.topics import Topic
from contact_rig_bringup.operator.handler import MarkHandler, session_status
from contact_rig_bringup.operator.interface import SERVICE, SERVICE_TYPE, STATUS_TOPIC, TRIGGERS
from contact_rig_bringup.operator.state import SessionState
from contact_rig_data.session import SESSION_FILE
from contact_rig_sync.diagnostics import STATUS_PREFIX

_HELP = "The session node: it takes the operator's marks, keeps them safe, and publishes them."

# The longest that a step waits for a message, and so that a stop signal goes unseen. Chosen by
# judgement.
_SPIN_TIMEOUT_S = 0.2
# The most requests that are held, and the most that are still taken in at the stop. It bounds what
# a runaway publisher can cost. Chosen by judgement.
_MAX_PENDING_REQUESTS = 1000

# The key under which the sync node reports a channel's state. The flags are by this name, too.
_WATCHDOG = "watchdog"
# The states for which an episode is flagged.
_TROUBLED_STATES = ("stopped", "slow", "unusable")


class SessionNode:
    """The program of the session node."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        args = runtime.args
        rig = load_rig(args.rig)
        taxonomy = load_taxonomy(args.taxonomy)
        plan = load_plan(args.plan, taxonomy) if args.plan else None
        self._out: Path | None = args.out
        self._state = SessionState(taxonomy, rig.channels, plan, args.operator)

        publishers = {
            topic.name: runtime.publisher(topic) for topic in (topics.MARKS, topics.EPISODES)
        }
        self._handler = MarkHandler(self._state, lambda name, data: publishers[name].publish(data))
        self._clock = _SessionClock(runtime.node, rig.use_sim_time)
        self._watchdog_flags = _WatchdogFlags(self._state.channels)
        self._pending: deque[Mark] = deque(maxlen=_MAX_PENDING_REQUESTS)
        # The folder whose recording has yet to start. It is None once there is none to wait for.
        self._awaited_session = self._out
        # Whether the node was ready, and how many marks it had, when it last published its status.
        self._published_version: tuple[bool, int] | None = None

        self._status_publisher = _create_status_publisher(runtime.node)
        self._create_inputs(runtime.node)
        self._executor = SingleThreadedExecutor(context=runtime.node.context)
        self._executor.add_node(runtime.node)

    def step(self) -> None:
        """Handle one message or service call, and whatever follows from it."""
        # The first step does not wait, so that the first status goes out at once.
        self._executor.spin_once(_SPIN_TIMEOUT_S if self._published_version else 0)
        self._catch_up()

    def finish(self) -> None:
        """Take the requests that are still queued, and close the label file."""
        for _ in range(_MAX_PENDING_REQUESTS):
            self._executor.spin_once(0)
        self._catch_up()
        self._handler.close()
        if episode := self._state.open_episode:
            self._runtime.warn(f"Episode {episode.index} was not ended.")

    def _create_inputs(self, node: Any) -> None:
        """Create the subscriptions and the services."""
        _subscribe(node, topics.SESSION, self._on_session_announced)
        _subscribe(node, topics.MARK_REQUESTS, self._on_request_message)
        _subscribe(node, topics.DIAGNOSTICS, self._watchdog_flags.read_diagnostics, raw=True)
        node.create_service(message_class(SERVICE_TYPE), SERVICE, self._on_mark_call)
        trigger_type = message_class("std_srvs/srv/Trigger")
        for name, request in TRIGGERS.items():
            callback = partial(self._on_trigger_call, request)
            node.create_service(trigger_type, f"{SERVICE}/{name}", callback)

    def _on_session_announced(self, _message: Any) -> None:
        folder = self._awaited_session
        # The announcement could be another recorder's, so the folder itself is looked at.
        if folder is not None and (folder / SESSION_FILE).is_file():
            self._handler.open(folder)
            self._awaited_session = None

    def _on_request_message(self, message: Any) -> None:
        self._pending.append(Mark.from_message(message))

    def _on_mark_call(self, call: Any, response: Any) -> Any:
        marks, response.message = self._submit(Mark.from_message(call.mark), call.ago_s)
        response.marks = [deserialize_message(mark.encode(), type(call.mark)) for mark in marks]
        response.accepted = bool(marks)
        return response

    def _on_trigger_call(self, request: Mark, _call: Any, response: Any) -> Any:
        marks, response.message = self._submit(request)
        response.success = bool(marks)
        return response

    def _submit(self, request: Mark, ago_s: float = 0.0) -> tuple[list[Mark], str]:
        """Return the accepted marks and their receipt, or no marks and the reason for refusing."""
        if self._awaited_session is not None:
            return [], "The recording has not started yet."
        now_ns = self._clock.now_ns()
        if now_ns is None:
            return [], "The rig's clock has not started yet."
        try:
            marks = self._handler.submit(request, now_ns, ago_s)
        except ContactRigError as error:
            return [], str(error)
        return marks, self._handler.receipt(marks)

    def _catch_up(self) -> None:
        """Submit the pending requests if the node is ready, and publish a changed status."""
        now_ns = self._clock.now_ns()
        is_ready = self._awaited_session is None and now_ns is not None
        if is_ready:
            while request := self._next_pending_request():
                marks, answer = self._submit(request)
                if not marks:
                    self._runtime.warn(f"The mark '{request.describe()}' is refused. {answer}")

        version = (is_ready, len(self._state.marks))
        if version != self._published_version:
            status = session_status(self._state, is_ready, str(self._out or ""))
            self._status_publisher.publish(status.encode(now_ns or 0))
            self._published_version = version

    def _next_pending_request(self) -> Mark | None:
        """Return the oldest held request, or else a flag that is due for the open episode."""
        episode = self._state.open_episode
        # Channels fall silent when the run is stopping, and that is no trouble.
        if not self._pending and episode and not self._runtime.stopping:
            start = self._state.marks_by_episode[episode.index][0]
            self._pending += self._watchdog_flags.take_due(start.id)
        return self._pending.popleft() if self._pending else None


class _SessionClock:
    """The rig's clock: ``/clock`` under ``use_sim_time``, or else the wall clock.

    Under a replay the wall clock is shifted to the bag's timeline.

    Args:
        node: An rclpy node that an executor spins.
        use_sim_time: The rig's setting.
    """

    def __init__(self, node: Any, use_sim_time: bool) -> None:
        self._node = node
        self._replay_offset_ns: int | None = None
        self._last_tick_ns: int | None = None
        self._ticks: RawSubscription | None = None
        _subscribe(node, topics.REPLAY, self._on_replay)
        if use_sim_time:
            # A callback for each tick would be costly, so they queue on a node that is not spun.
            unspun_node = rclpy.create_node(
                f"_{node.get_name()}_clock",
                context=node.context,
                use_global_arguments=False,
                start_parameter_services=False,
            )
            self._ticks = RawSubscription(unspun_node, topics.SIM_CLOCK.name)

    def now_ns(self) -> int | None:
        """Return the time, or None while the first tick or a replay's offset has yet to come."""
        if self._ticks is not None:
            if ticks := self._ticks.drain().data:
                self._last_tick_ns = nanoseconds(decode(topics.SIM_CLOCK.msgtype, ticks[-1]).clock)
            return self._last_tick_ns
        if self._replay_offset_ns is not None:
            return time.time_ns() - self._replay_offset_ns
        if self._node.count_publishers(topics.REPLAY.name):
            return None
        return time.time_ns()

    def _on_replay(self, message: Any) -> None:
        self._replay_offset_ns = message.offset_ns


class _WatchdogFlags:
    """Makes the requests that flag an episode during which a channel is in trouble.

    A channel's trouble lasts until the sync node's watchdog reports it well again. It flags each
    episode that is open during that time, once.

    Args:
        channels: The names of the rig's channels.
    """

    def __init__(self, channels: tuple[str, ...]) -> None:
        self._channels = channels
        # For each channel that is in trouble: the request for its flag, and the ID of the start of
        # the episode that it flagged last. An index would not do, as an undone start frees it.
        self._requests: dict[str, Mark] = {}
        self._flagged_start_ids: dict[str, int] = {}

    def read_diagnostics(self, data: bytes) -> None:
        """Take in a serialised ``DiagnosticArray``."""
        # Decoding is slow, and is needless while all is well and no trouble's name is in the bytes.
        if not self._requests and not any(state.encode() in data for state in _TROUBLED_STATES):
            return
        for status in decode(topics.DIAGNOSTICS.msgtype, data).status:
            channel = status.name.removeprefix(STATUS_PREFIX)
            is_about_channel = status.name.startswith(STATUS_PREFIX) and channel in self._channels
            state = next((pair.value for pair in status.values if pair.key == _WATCHDOG), None)
            if not is_about_channel or state is None:
                continue
            if state in _TROUBLED_STATES:
                flag = Mark("flag", state, channel=channel, text=status.message, by=_WATCHDOG)
                self._requests[channel] = flag
            else:
                self._requests.pop(channel, None)
                self._flagged_start_ids.pop(channel, None)

    def take_due(self, start_id: int) -> list[Mark]:
        """Return the flags that the episode begun by the mark ``start_id`` has not yet had."""
        due = []
        for channel, flag in self._requests.items():
            if self._flagged_start_ids.get(channel) != start_id:
                self._flagged_start_ids[channel] = start_id
                due.append(flag)
        return due


def _create_status_publisher(node: Any) -> RawPublisher:
    """Create a publisher that retains only the latest status, for clients that join later."""
    profile = TopicOffer(STATUS_TOPIC.msgtype, latched=True).profile()
    profile.depth = 1
    msgtype = message_class(STATUS_TOPIC.msgtype)
    return RawPublisher(node.create_publisher(msgtype, STATUS_TOPIC.name, profile))


def _subscribe(node: Any, topic: Topic, callback: Callable[[Any], None], raw: bool = False) -> None:
    """Have the executor call ``callback`` with each message, or with its bytes if ``raw``."""
    profile = TopicOffer(topic.msgtype, latched=topic.latched).profile()
    node.create_subscription(message_class(topic.msgtype), topic.name, callback, profile, raw=raw)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="the session folder (default: only publish)")
    parser.add_argument(
        "--taxonomy", type=Path, help="the taxonomy file (default: the shipped one)"
    )
    parser.add_argument("--plan", type=Path, help="the session plan")
    parser.add_argument("--operator", default="", metavar="NAME", help="a pseudonym")


if __name__ == "__main__":
    raise SystemExit(run_node(SESSION_NODE, _HELP, SessionNode, _add_arguments))
