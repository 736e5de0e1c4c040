"""Hints for the topics that no kind of channel takes by itself."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError
from contact_rig.messages.layout import MessageLayout, NumberLocation
from contact_rig.rig import KINDS
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.candidates import PLAIN_NUMBERS, accepting_kinds

# What every graph has, and what is recorded without being asked for.
_PLUMBING = re.compile(
    rf"{topics.PREFIX}.*|/(rosout(_agg)?|parameter_events|tf|tf_static|clock|diagnostics)"
    r"|/sim/truth|/events/(write|read)_split|.*/_service_event|.*/transition_event"
)
_LEAST_TAXELS = 4
# Packages whose types mean something else.
_NO_TAXELS = (
    "contact_rig_msgs/",
    "control_msgs/",
    "franka_msgs/",
    "geometry_msgs/",
    "moveit_msgs/",
    "nav_msgs/",
    "sensor_msgs/",
    "trajectory_msgs/",
)


def leftovers(reader: Reader, used: Collection[str]) -> dict[str, str]:
    """For each topic of interest that is not in ``used``, its type and what might be done."""
    return {
        topic: f"{info.schema.msgtype}, {info.count} messages. {_hint(reader, topic)}".strip()
        for topic, info in sorted(reader.topics.items())
        if topic not in used and not _PLUMBING.fullmatch(topic)
    }


def _hint(reader: Reader, topic: str) -> str:
    msgtype = reader.topics[topic].schema.msgtype
    accepting = accepting_kinds(msgtype)
    if accepting and KINDS[accepting[0]].is_sound:
        return f"If it is PCM: {{kind: audio, topic: {topic}, pcm: {{sample_rate: 16000}}}}"
    count, path = max(_arrays(first_tree(reader, topic), ""), default=(0, ""))
    if count < _LEAST_TAXELS or not _may_be_taxels(topic, msgtype):
        sensors = [kind for kind in accepting if not KINDS[kind].is_command]
        if sensors and msgtype not in PLAIN_NUMBERS:
            return f"It may be {{kind: {sensors[0]}, topic: {topic}}}"
        if accepting and KINDS[accepting[0]].is_command:
            return f"If it drives the robot: {{kind: {accepting[0]}, topic: {topic}}}"
        return ""
    return f"If its {count} values are taxels: {{kind: tactile, topic: {topic}, field: '{path}'}}"


def _may_be_taxels(topic: str, msgtype: str) -> bool:
    """Whether an array on this topic is neither a command, a setting, nor part of a known type."""
    is_command = any(names.hints_at(spec, topic) for spec in KINDS.values() if spec.is_command)
    return not (is_command or names.names_no_motion(topic) or msgtype.startswith(_NO_TAXELS))


def first_tree(reader: Reader, topic: str) -> dict[str, Any]:
    """The fields of a topic's first message, as ``Layout`` gives them; none if it is unreadable."""
    info = reader.topics[topic]
    first = next(reader.messages([topic]), None) if info.serialization in ("cdr", "ros1") else None
    try:
        return MessageLayout(info.schema, first.data).tree if first else {}
    except ChannelError:
        return {}


def _arrays(value: Any, path: str) -> Iterator[tuple[int, str]]:
    """The length and the ``field`` path of each array of numbers, or of triples."""
    if isinstance(value, NumberLocation):
        yield len(value), path
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _arrays(item, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        if any(value[0].keys() >= axes for axes in ({"x", "y", "z"}, {"fx", "fy", "fz"})):
            yield len(value), path
        else:
            yield from _arrays(value[0], f"{path}[0]")
