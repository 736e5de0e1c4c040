"""message_filters' ApproximateTimeSynchronizer as the benchmarks' yardstick, alone and as a node.

It is ROS 2's where that is importable, and otherwise Debian's python3-message-filters (ROS 1).
"""

import argparse
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from contact_rig.errors import SetupError
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.availability import has_symbol

DEBIAN = "/usr/lib/python3/dist-packages"
# The synchroniser's settings: the messages that it keeps of each topic, and how far apart the
# stamps of one set may be.
QUEUE = 100
SLOP_S = 0.02  # Seconds.


def _import_debians() -> Any:
    """Import Debian's message_filters.

    ROS 1's message packages have the same names as ROS 2's, so they are hidden afterwards.
    """

    def take_messages() -> dict[str, Any]:
        names = [name for name in sys.modules if name.partition(".")[0].endswith("_msgs")]
        return {name: sys.modules.pop(name) for name in names}

    ours = take_messages()
    sys.path.insert(0, DEBIAN)
    try:
        return import_module("message_filters")
    except ImportError as error:
        raise SetupError(f"Source ROS 2, or install python3-message-filters ({error}).") from error
    finally:
        sys.path.remove(DEBIAN)
        take_messages()
        sys.modules.update(ours)


class MessageFilters:
    """Whichever message_filters this machine has."""

    def __init__(self) -> None:
        installed = has_symbol("message_filters", "SimpleFilter")
        self.module: Any = import_module("message_filters") if installed else _import_debians()
        self._rospy = getattr(self.module, "rospy", None)
        self.name = "Debian's ROS 1 message_filters" if self._rospy else "ROS 2's message_filters"
        if self._rospy:
            self._rospy.rostime.set_rostime_initialized(True)

    def stamped(self, time_ns: int) -> Any:
        """Return a message with nothing but a stamp, in the library's own type."""
        rospy = self._rospy
        stamp = rospy.Time(nsecs=time_ns) if rospy else self.module.Time(nanoseconds=time_ns)
        return SimpleNamespace(header=SimpleNamespace(stamp=stamp))

    def inputs(self, rig: Rig, matched: Callable[..., None], queue: int = QUEUE) -> dict[str, Any]:
        """Return each channel's input filter, joined by a synchroniser that calls ``matched``."""
        inputs = {name: self.module.SimpleFilter() for name in rig.channels}
        matcher = self.module.ApproximateTimeSynchronizer(list(inputs.values()), queue, SLOP_S)
        matcher.registerCallback(matched)
        return inputs


class StockNode:
    """The node that a lab would write: typed subscriptions, rclpy's executor, latency removed.

    It publishes nothing, and keeps its counts of messages and sets in a file.
    """

    def __init__(self, runtime: Any) -> None:
        # Imported here, because sync_matching.py uses this module without ROS 2.
        from rclpy.executors import SingleThreadedExecutor

        from contact_rig.ros.interfaces import message_class
        from contact_rig.ros.transport import offer_of_publishers

        node = runtime.node
        self._rig = load_rig(runtime.args.rig)
        self._library = MessageFilters()
        self._counts: Path = runtime.args.counts
        self._messages = 0
        self._sets = 0
        self._inputs = self._library.inputs(self._rig, self._matched)
        for name, channel in self._rig.channels.items():
            while (offer := offer_of_publishers(node, channel.topic)) is None:
                time.sleep(0.05)
            msgtype = message_class(offer.msgtype)
            profile = offer.profile()
            node.create_subscription(msgtype, channel.topic, self._receiver(name), profile)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)

    def _receiver(self, name: str) -> Callable[[Any], None]:
        latency_ns = self._rig.channels[name].latency_ns
        signal = self._inputs[name].signalMessage

        def receive(message: Any) -> None:
            self._messages += 1
            signal(self._library.stamped(nanoseconds(message.header.stamp) - latency_ns))

        return receive

    def _matched(self, *_: Any) -> None:
        self._sets += 1

    def step(self) -> None:
        """Handle messages for a tenth of a second, and then write the counts."""
        end = time.monotonic() + 0.1
        while time.monotonic() < end:
            self._executor.spin_once(0.1)
        self._counts.write_text(f"{self._messages} {self._sets}")

    def finish(self) -> None:
        """Shut the executor down."""
        self._executor.shutdown()


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--counts", type=Path, required=True)


if __name__ == "__main__":
    from contact_rig.ros.runtime import run_node

    raise SystemExit(run_node("stock_filter", __doc__, StockNode, _add_arguments))
