"""The life of a node: start, a loop of steps, and a stop that loses nothing."""

import argparse
import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import rclpy
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from contact_rig.errors import exit_status_of
from contact_rig.incidents import Incident, append_incident
from contact_rig.processes import STOP_SIGNALS
from contact_rig.ros.availability import require_ros
from contact_rig.ros.interfaces import message_class
from contact_rig.ros.publisher import RawPublisher
from contact_rig.ros.qos import Offer
from contact_rig.topics import Topic

# The graph keeps a crashed node for a while, so the wait for upstream nodes has a limit.
_LINGER_S = 4.0
_ACK_S = 3.0


class Runtime:
    """An rclpy node, with the arguments that it was started with.

    Attributes:
        stopping: Set by a signal, or by the program when its work is done.
        restarts: How often this node has been restarted in this run.
    """

    def __init__(self, node: Any, args: argparse.Namespace) -> None:
        self.node, self.args = node, args
        self.stopping = False
        self._restart: dict[str, Any] = getattr(args, "restart", None) or {}
        self.restarts: int = self._restart.get("count", 0)

    def log_return(self) -> None:
        """If this is a restart, add the end of the gap to the session's journal."""
        if session := self._restart.get("session"):
            node, text, start_ns = (self._restart[key] for key in ("node", "text", "start_ns"))
            append_incident(Path(session), Incident(node, text, start_ns, time.time_ns()))

    def publisher(self, topic: Topic) -> RawPublisher:
        """A reliable publisher with a deep queue."""
        profile = Offer(topic.msgtype, latched=topic.latched).profile()
        msgtype = message_class(topic.msgtype)
        return RawPublisher(self.node.create_publisher(msgtype, topic.name, profile))

    def warn(self, text: str) -> None:
        """Log a warning."""
        self.node.get_logger().warning(text)

    def deliver(self) -> None:
        """Wait until subscribers have acknowledged everything that was published."""
        deadline = time.monotonic() + _ACK_S
        for publisher in self.node.publishers:
            publisher.wait_for_all_acked(Duration(seconds=max(0.0, deadline - time.monotonic())))


class Program(Protocol):
    """What a node does."""

    def step(self) -> None:
        """Do some work, blocking for a fraction of a second at most."""

    def finish(self) -> None:
        """Put out what is left."""


@contextmanager
def started(name: str, args: argparse.Namespace) -> Iterator[Runtime]:
    """A node that is never spun, and so offers no services."""
    require_ros()
    context = rclpy.Context()
    rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(
        name,
        context=context,
        start_parameter_services=False,
        parameter_overrides=[Parameter("start_type_description_service", value=False)],
    )
    try:
        yield Runtime(node, args)
    finally:
        node.destroy_node()
        context.try_shutdown()


def run_node(
    name: str,
    description: str | None,
    make: Callable[[Runtime], Program],
    add_arguments: Callable[[argparse.ArgumentParser], None] | None = None,
) -> int:
    """The ``main`` of a node. Returns its exit status."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rig", type=Path, required=True, help="the rig file")
    parser.add_argument(
        "--after",
        action="append",
        default=[],
        metavar="NODE",
        help="when told to stop, go on until this node has gone, so as to miss none of its output",
    )
    parser.add_argument("--restart", type=json.loads, help=argparse.SUPPRESS)
    if add_arguments:
        add_arguments(parser)
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    try:
        return exit_status_of(lambda: run_program(name, args, make))
    except Exception:
        traceback.print_exc()
        return os.EX_SOFTWARE  # A crash, which is worth a restart; Python's own status would be 1.


def run_program(name: str, args: argparse.Namespace, make: Callable[[Runtime], Program]) -> None:
    """Step a program until it is stopped.

    Stop signals are blocked and polled for. Threads inherit the block, so no library's own
    handler can cut the work short.
    """
    caught: list[int] = []  # By a thread that a library started before the block.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: caught.append(number))
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    with started(name, args) as runtime:
        program = make(runtime)
        runtime.log_return()
        try:
            while not (runtime.stopping or caught or signal.sigtimedwait(STOP_SIGNALS, 0)):
                program.step()
            runtime.stopping = True
            upstream = set(getattr(args, "after", ()))
            deadline = time.monotonic() + _LINGER_S + len(upstream)
            while upstream & set(runtime.node.get_node_names()) and time.monotonic() < deadline:
                program.step()
        finally:
            program.finish()
        runtime.deliver()
