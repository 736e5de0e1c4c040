"""Record a little of every topic in the live graph, to draft a rig file from."""

import argparse
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.message import Message
from contact_rig.rig import KINDS
from contact_rig.rig.channel import is_static_topic
from contact_rig.ros.interfaces import installed_schema
from contact_rig.ros.runtime import started_node
from contact_rig.ros.transport import RawSubscription
from contact_rig_bringup.environment import applied, node_environment
from contact_rig_bringup.preflight.survey import Survey
from contact_rig_data.bags import Writer

_STEP_S = 0.02
# Discovery is taken as done after this long with no new topic; an empty graph gets longer.
_SETTLED_S, _PATIENCE_S = 2.0, 8.0
_STREAMS = {msgtype for spec in KINDS.values() for msgtype in spec.types}
_COMMANDS = {msgtype for spec in KINDS.values() if spec.is_command for msgtype in spec.types}


def sample_graph(bag: Path, seconds: float) -> list[str]:
    """Write ``seconds`` of the sensor topics, and a first message of the others, to a new bag.

    Returns a sentence for each topic that could not be heard.
    """
    with (
        applied(node_environment()),
        started_node("contact_rig_init", argparse.Namespace()) as runtime,
    ):
        types = _discover(runtime.node)
        streams = {topic for topic, msgtype in types.items() if msgtype in _STREAMS}
        unlatched = {topic for topic in streams if not is_static_topic(topic)}
        sources = [RawSubscription(runtime.node, topic, topic in unlatched) for topic in types]
        with Writer(bag) as writer:
            for topic, msgtype in types.items():
                writer.add_topic(topic, installed_schema(msgtype))
            return _listen(sources, streams | {topics.SIM_CLOCK.name}, writer, seconds)


def _discover(node: Any) -> dict[str, str]:
    """The type of each topic that has a publisher, or that a controller may be listening to."""
    survey, start_s = Survey(node), time.monotonic()
    end_s, known = start_s + _PATIENCE_S, set[str]()
    while time.monotonic() < end_s:
        time.sleep(_STEP_S)
        survey.update()
        found = survey.graph.keys() - {"/rosout", "/parameter_events"}
        if found != known:
            end_s, known = min(time.monotonic(), start_s + _PATIENCE_S) + _SETTLED_S, found
    types = {}
    for topic in sorted(known):
        link = survey.graph[topic]
        msgtype = (link.publishers or link.subscribers)[0].msgtype
        if link.publishers or msgtype in _COMMANDS:
            types[topic] = msgtype
    return types


def _listen(
    sources: list[RawSubscription], streams: Collection[str], writer: Writer, seconds: float
) -> list[str]:
    problems, end_s = [], time.monotonic() + seconds
    while time.monotonic() < end_s:
        time.sleep(_STEP_S)
        for source in list(sources):
            try:
                batch = source.drain()
            except ChannelError as error:
                problems.append(f"{source.topic} cannot be heard. {error}")
                sources.remove(source)
                continue
            for data, time_ns in zip(batch.data, batch.receive_ns, strict=True):
                writer.write(Message(source.topic, time_ns, data))
            if batch.data and source.topic not in streams:  # It may be as heavy as a point cloud.
                source.close()
                sources.remove(source)
    return problems
