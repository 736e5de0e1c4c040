"""A test's own node, and the processes that it starts."""

import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from contact_rig.ros.interfaces import message_class

PATIENCE_S = 240


def until(condition, what, every_s=0.02):
    """Wait for a condition. The limit only ends a test that has hung."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every_s)
    return result


class Graph:
    def __init__(self):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        self._context = rclpy.Context()
        rclpy.init(context=self._context)
        self.node = rclpy.create_node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def publisher(self, topic, msgtype, **offer):
        from contact_rig.ros.transport import TopicOffer

        profile = TopicOffer(msgtype, **offer).profile()
        return self.node.create_publisher(message_class(msgtype), topic, profile)

    def collect(self, topic):
        """A list that ``spin_until`` fills, with messages as rclpy itself deserialises them."""
        from contact_rig.ros.transport import TopicOffer

        messages, profile = [], TopicOffer(topic.msgtype, latched=topic.latched).profile()
        self.node.create_subscription(
            message_class(topic.msgtype), topic.name, messages.append, profile
        )
        return messages

    def wait_for_subscribers(self, publisher, count):
        until(lambda: publisher.get_subscription_count() >= count, f"{count} subscribers")

    def spin_until(self, condition, what):
        until(lambda: self._executor.spin_once(0.005) or condition(), what, every_s=0)

    def close(self):
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()


class Run:
    """A command in a process group of its own, as a terminal would start it."""

    def __init__(self, command, log):
        self._log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, text):
        until(lambda: text in self.output or self.process.poll() is not None, repr(text))
        assert text in self.output

    def wait(self):
        return self.process.wait(PATIENCE_S)

    def interrupt(self):
        """Ctrl-C."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.wait()

    def nodes(self):
        """The process ID of each child that is running a Python module now, by that module."""
        modules = {}
        for pid in children(self.process.pid):
            with suppress(OSError):  # It has ended since it was listed.
                words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
                # A child that is just starting or ending has no command line.
                if words[1:2] == ["-m"]:
                    modules[words[2]] = pid
        return modules

    def node(self, module):
        """Wait until a child is running a Python module, and return its process ID."""
        return until(lambda: self.nodes().get(module), module)


def children(pid):
    """The process IDs of a process's children."""
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # The thread has ended since it was listed.
            found.extend(map(int, file.read_text().split()))
    return found


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
