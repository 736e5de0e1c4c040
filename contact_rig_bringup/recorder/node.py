"""The recorder node. It makes the session folder only once the rig is there to be recorded."""

import argparse
import time
from pathlib import Path
from typing import Protocol

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.rig import Rig, load_rig
from contact_rig.ros.runtime import Runtime, run_node
from contact_rig_bringup.plan import RECORDER
from contact_rig_bringup.recorder.choice import RECORDERS, choose_recorder
from contact_rig_bringup.recorder.embedded import EmbeddedRecorder
from contact_rig_data.session import Session, check_new

_POLL_S = 0.05
# Time for the last messages to pass from the middleware to the writer.
_DRAIN_S = 0.3
_DERIVED = (
    topics.FRAMES,
    topics.EVENTS,
    topics.EVENT_UPDATES,
    topics.CONTACT_STATE,
    topics.CLOCK_MAPS,
)
_OPTIONAL = (topics.EPISODES, topics.REPLAY, topics.PUBLISHED, topics.DIAGNOSTICS, topics.SESSION)


class Backend(Protocol):
    """What writes the bag."""

    def step(self) -> None: ...
    def close(self) -> None: ...


def recorded_topics(rig: Rig) -> dict[str, bool]:
    """The topics that a session holds, each with whether it is a sensor stream."""
    channels = rig.channels.values()
    others = [
        *(topic.name for topic in (*_DERIVED, *_OPTIONAL)),
        *(channel.info_topic for channel in channels if channel.info_topic),
        *("/tf", "/tf_static", *rig.record.topics),
        *([topics.SIM_CLOCK.name] if rig.use_sim_time else []),
    ]
    return dict.fromkeys(others, False) | {channel.topic: True for channel in channels}


class Recorder:
    """Waits for the topics, starts the bag, and then announces the session."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._node, self._args = runtime, runtime.node, runtime.args
        self._rig = load_rig(self._args.rig)
        check_new(self._args.out)
        self._session = Session.new(
            self._rig, self._args.source, choose_recorder(self._args.recorder)
        )
        self._description = runtime.publisher(topics.SESSION)
        self._sensors = {channel.topic for channel in self._rig.channels.values()}
        self._expected = {*self._sensors, *self._args.expect, *(topic.name for topic in _DERIVED)}
        self._deadline = time.monotonic() + self._rig.record.startup_s
        self._backend: Backend | None = None
        self._announced = False

    def step(self) -> None:
        """Take the next step towards recording, or record."""
        time.sleep(_POLL_S)
        if self._backend is None:
            if not self._runtime.stopping and self._rig_is_up():
                self._backend = self._start()
            return
        self._backend.step()
        if not self._announced and all(map(self._subscribed, self._expected)):
            self._description.publish(self._session.encode())
            self._announced = True
            print(f"Recording to {self._args.out}", flush=True)

    def finish(self) -> None:
        """Close the bag."""
        if self._backend is not None:
            time.sleep(_DRAIN_S)
            self._backend.close()

    def _rig_is_up(self) -> bool:
        """Raise at once for a wrong type, and for an absent topic when the time is up."""
        published = {
            name: offers[0].topic_type
            for name, _ in self._node.get_topic_names_and_types()
            if (offers := self._node.get_publishers_info_by_topic(name))
        }
        if self._node.count_publishers(topics.SESSION.name) > 1:
            raise ChannelError(
                "Another contact_rig is recording in this ROS domain. Stop it first."
            )
        for name, channel in self._rig.channels.items():
            if channel.topic in published:
                channel.check_type(name, published[channel.topic])
        if self._args.source == "live" and time.monotonic() > self._deadline:
            theirs = {n: t for n, t in published.items() if not n.startswith(topics.PREFIX)}
            self._rig.check_topics(theirs, f"After {self._rig.record.startup_s:g} s, the ROS graph")
            if self._rig.use_sim_time and topics.SIM_CLOCK.name not in published:
                raise ChannelError("The rig says use_sim_time, but nothing publishes /clock.")
            self._expected &= published.keys()  # Raw data matters more than a node that is down.
        clock = {topics.SIM_CLOCK.name} if self._rig.use_sim_time else set()
        return self._expected | clock <= published.keys()

    def _start(self) -> Backend:
        streams = dict.fromkeys(self._args.expect, False) | recorded_topics(self._rig)
        for topic in self._rig.record.topics:
            if not self._node.count_publishers(topic):
                self._runtime.warn(f"Nothing publishes {topic} yet. It is recorded if it appears.")
        bag = self._session.create(self._args.out)
        if self._session.provenance.recorder == "embedded":
            return EmbeddedRecorder(self._runtime, bag, streams)
        from contact_rig_bringup.recorder.rosbag2 import Rosbag2Recorder

        return Rosbag2Recorder(self._runtime, bag, streams)

    def _subscribed(self, topic: str) -> bool:
        readers = self._node.get_subscriptions_info_by_topic(topic)
        mine = any(reader.node_name.startswith(self._node.get_name()) for reader in readers)
        return mine or not self._node.count_publishers(topic)


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, help="the new session folder")
    parser.add_argument("--recorder", choices=RECORDERS, default="auto")
    parser.add_argument("--source", default="live", help="what the session says it came from")
    parser.add_argument(
        "--expect", action="append", default=[], metavar="TOPIC", help="wait for it, and record it"
    )


if __name__ == "__main__":
    raise SystemExit(run_node(RECORDER, __doc__, Recorder, _add_arguments))
