"""The threads that keep ROS away from the thread that draws.

A worker shares what it has heard through its public attributes. It replaces each of them whole,
and never changes one in place, so Qt's thread can read them without a lock.
"""

import argparse
import itertools
import os
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rosbags.serde import SerdeError

from contact_rig import topics
from contact_rig.errors import ContactRigError
from contact_rig.messages.types import decode, standard_types
from contact_rig.rig import Rig
from contact_rig.ros.availability import require_ros
from contact_rig.ros.runtime import Runtime, started_node
from contact_rig.ros.transport import RawSubscription
from contact_rig.topics import Topic
from contact_rig_data.session import Session
from contact_rig_rqt.live.health import RigHealth

# The longest that closing a panel may take. It keeps a stuck thread from hanging the window, and
# was chosen by judgement.
_SHUTDOWN_S = 10.0

# Numbers the nodes, because one process may hold several panels.
_node_numbers = itertools.count()


class PanelWorker:
    """A thread that runs ``work``, which a subclass implements.

    Attributes:
        failure: The error that ended the work early, or empty if there was none.

    Raises:
        SetupError: ROS is not available.
    """

    def __init__(self) -> None:
        require_ros()
        standard_types()  # Fill its cache now, or every thread would build the types for itself.
        self.failure = ""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    def start(self) -> None:
        """Start the thread, and return at once."""
        self._thread.start()

    def stop(self) -> None:
        """Ask the work to end, and wait until it has destroyed its subscriptions."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_SHUTDOWN_S)

    def work(self) -> None:
        """Loop until ``_stopping`` is set. This runs on the worker's thread."""
        raise NotImplementedError

    def _run(self) -> None:
        try:
            self.work()
        except Exception as error:
            self.failure = str(error) or type(error).__name__
            if isinstance(error, ContactRigError):
                return  # Its message says it all, and the panel shows that.
            # On Ctrl-C, rqt shuts every ROS context down before it closes its plugins. The error
            # that this causes is no bug, and is known by the stop that follows it.
            if not self._stopping.wait(_SHUTDOWN_S):
                traceback.print_exc()


class TopicInbox:
    """A subscription to one of contact_rig's own topics, which is read by polling."""

    def __init__(self, runtime: Runtime, topic: Topic) -> None:
        self._subscription = RawSubscription(runtime.node, topic.name)
        self._msgtype = topic.msgtype

    def take(self, last: int | None = None) -> Iterator[Any]:
        """Yield the messages that have arrived since the last call, oldest first.

        A message that cannot be decoded is skipped.

        Args:
            last: If given, only this many of the newest are decoded, and the rest are dropped.
        """
        arrived = self._subscription.drain().data
        for data in arrived[-last:] if last else arrived:
            with suppress(SerdeError):
                yield decode(self._msgtype, data)


class RigListener(PanelWorker):
    """Follows the session and the rig's health, from one recording to the next.

    It has a node of its own, which no executor spins. It polls its subscriptions instead, because
    rqt's executor is far too slow for topics at 1 kHz. A subclass listens to more by implementing
    ``subscribe`` and ``poll``.

    Attributes:
        period_s: The time between polls.
        rig: The rig that was given, or else the session's. None until there is one.
        session: The latest session that a recorder has announced. It may have ended since.
        health: What the nodes have reported.
    """

    # Often enough for reports that come once a second.
    period_s = 0.1

    def __init__(self, rig: Rig | None) -> None:
        super().__init__()
        self.rig = rig
        self.session: Session | None = None
        self.health = RigHealth()
        self._given_rig = rig
        self._announcement = ""

    def subscribe(self, runtime: Runtime) -> None:
        """Subscribe to further topics. This is called at the start, and again for each session."""

    def poll(self, now_s: float) -> None:
        """Take in what has arrived on the further topics. ``now_s`` is the monotonic time."""

    def work(self) -> None:
        """Listen until stopped, with new subscriptions for each session."""
        name = f"contact_rig_panel_{os.getpid()}_{next(_node_numbers)}"
        with started_node(name, argparse.Namespace()) as runtime:
            while not self._stopping.is_set():
                self._listen_until_next_session(runtime)
                for subscription in list(runtime.node.subscriptions):
                    runtime.node.destroy_subscription(subscription)

    def _listen_until_next_session(self, runtime: Runtime) -> None:
        announcements = TopicInbox(runtime, topics.SESSION)
        diagnostics = TopicInbox(runtime, topics.DIAGNOSTICS)
        self.subscribe(runtime)
        # Wake at each multiple of the period, so that the time a poll takes does not slow the rate.
        while not self._stopping.wait(self.period_s - time.monotonic() % self.period_s):
            now_s = time.monotonic()
            for array in diagnostics.take():
                self.health = self.health.with_message(array, now_s)
            for message in announcements.take(last=1):
                if message.data != self._announcement:
                    self._announcement = message.data
                    self.session = Session.parse(message.data, topics.SESSION.name)
                    self.rig = self._given_rig or self.session.rig
                    return
            self.poll(now_s)
