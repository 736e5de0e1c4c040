"""The life of a node: its start, a loop of steps, and a stop that loses nothing.

Each of our nodes is a ``Program``, and ``run_node`` calls its ``step`` in a loop. A step polls the
node's subscriptions. Only the session node, which offers services, spins an executor in its step.
When a stop signal comes, the node:

1. keeps stepping until the nodes named by ``--after`` have gone, so as to get all their output;
2. calls the program's ``finish``, which publishes or writes what is left;
3. waits until its subscribers have acknowledged everything.
"""

import argparse
import gc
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
from contact_rig.ros.transport import RawPublisher, TopicOffer
from contact_rig.topics import Topic

# The longest that a stopping node waits for its upstream nodes to go. There must be a limit,
# because the graph keeps a crashed node for a while. Chosen by judgement.
_UPSTREAM_TIMEOUT_S = 4.0
# What each upstream node adds to that limit, as they stop one after another. Chosen by judgement.
_EXTRA_TIMEOUT_PER_NODE_S = 1.0
# The longest that a stopping node waits for acknowledgements, in case a subscriber is stuck. Chosen
# by judgement.
_ACKNOWLEDGE_TIMEOUT_S = 3.0


class Runtime:
    """An rclpy node, with the arguments that it was started with.

    Attributes:
        node: The rclpy node.
        args: The parsed command line.
        stopping: Set when a stop signal has come. A program sets it when its work is done.
        restarts: How often this node has been restarted after a crash in this run.
    """

    def __init__(self, node: Any, args: argparse.Namespace) -> None:
        self.node = node
        self.args = args
        self.stopping = False
        # What the process that restarted this node says about the crash, through --restart.
        self._restart: dict[str, Any] = getattr(args, "restart", None) or {}
        self.restarts: int = self._restart.get("count", 0)

    def log_return(self) -> None:
        """If this is a restart, write to the session's journal that the node is back.

        This is done once the program is made. A program that takes longer to resume its work, as
        the recorder does, calls it again then, and the later time counts.
        """
        session = self._restart.get("session")
        if not session:
            return
        outage = Incident(
            self._restart["node"], self._restart["text"], self._restart["start_ns"], time.time_ns()
        )
        append_incident(Path(session), outage)

    def publisher(self, topic: Topic) -> RawPublisher:
        """Create a reliable publisher of serialised messages, with a deep queue."""
        profile = TopicOffer(topic.msgtype, latched=topic.latched).profile()
        msgtype = message_class(topic.msgtype)
        return RawPublisher(self.node.create_publisher(msgtype, topic.name, profile))

    def warn(self, text: str) -> None:
        """Log a warning through ROS."""
        self.node.get_logger().warning(text)

    def deliver(self) -> None:
        """Wait, for a few seconds at most, until subscribers have acknowledged every message."""
        deadline_s = time.monotonic() + _ACKNOWLEDGE_TIMEOUT_S
        for publisher in self.node.publishers:
            remaining_s = max(0.0, deadline_s - time.monotonic())
            publisher.wait_for_all_acked(Duration(seconds=remaining_s))


class Program(Protocol):
    """The work of one node."""

    def step(self) -> None:
        """Do some work, blocking for a fraction of a second at most."""

    def finish(self) -> None:
        """Publish or write what is left. It is called once, even if a step has raised."""


@contextmanager
def started_node(name: str, args: argparse.Namespace) -> Iterator[Runtime]:
    """Start a node in an rclpy context of its own, and destroy both on leaving.

    Nothing here spins the node, so rclpy's standard services, which would go unanswered, are
    turned off. It installs no signal handlers.

    Args:
        name: The node's name.
        args: What becomes ``Runtime.args``.

    Raises:
        SetupError: If ROS 2 or our messages are not available.
    """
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
    """Serve as the ``main`` of a node: parse the command line, and run until stopped.

    Args:
        name: The node's name.
        description: The text at the top of ``--help``.
        make: Builds the node's program, once the node has started.
        add_arguments: Adds the node's own options to those that every node has.

    Returns:
        The exit status: 0, that of a ``ContactRigError``, or ``os.EX_SOFTWARE`` after a crash.
    """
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
        # A crash is worth a restart. Python's own status, 1, would look like a ``RunError``.
        return os.EX_SOFTWARE


def run_program(name: str, args: argparse.Namespace, make: Callable[[Runtime], Program]) -> None:
    """Start a node, step its program until it is stopped, and then stop it in good order.

    Args:
        name: The node's name.
        args: The parsed command line.
        make: Builds the node's program, once the node has started.
    """
    was_told_to_stop = _block_stop_signals()
    with started_node(name, args) as runtime:
        program = make(runtime)
        # All that has been loaded lasts as long as the node. The garbage collector would otherwise
        # search through it, which holds up a step and the exit.
        gc.freeze()
        runtime.log_return()
        try:
            while not (runtime.stopping or was_told_to_stop()):
                program.step()
            runtime.stopping = True
            _step_until_upstream_has_gone(runtime, program, set(getattr(args, "after", ())))
        finally:
            program.finish()
        runtime.deliver()


def _block_stop_signals() -> Callable[[], bool]:
    """Block the stop signals, and return a function that polls for them.

    New threads inherit the block, so no library's own handler can cut the work short. A thread
    that a library started before the block can still get a signal, so a handler notes those.
    """
    caught: list[int] = []
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, lambda number, _frame: caught.append(number))
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    return lambda: bool(caught or signal.sigtimedwait(STOP_SIGNALS, 0))


def _step_until_upstream_has_gone(runtime: Runtime, program: Program, upstream: set[str]) -> None:
    """Keep stepping while a node named in ``upstream`` is in the graph, up to a time limit."""
    timeout_s = _UPSTREAM_TIMEOUT_S + _EXTRA_TIMEOUT_PER_NODE_S * len(upstream)
    deadline_s = time.monotonic() + timeout_s
    while upstream.intersection(runtime.node.get_node_names()) and time.monotonic() < deadline_s:
        program.step()
