"""What a draft says about the topics that are no channel, since only the user can decide on them.

Each such topic is listed at the end of the draft, with a hint if it might be a channel. Some also
get a channel that is written as a comment: the tool's pose from ``/tf``, the fields of a Franka's
state, and a ``signal`` for any other numbers.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from contact_rig import topics
from contact_rig.errors import ChannelError, ConfigError
from contact_rig.messages.layout import MessageLayout, NumberLocation
from contact_rig.rig import KINDS, Channel, Kind, message_types
from contact_rig_data.bags import Reader
from contact_rig_data.draft.rig_text import DraftChannel
from contact_rig_data.recording.inference import names
from contact_rig_data.recording.inference.guess import (
    PLAIN_NUMBER_TYPES,
    READABLE_SERIALISATIONS,
    kinds_for_type,
)
from contact_rig_data.recording.inference.probes import decoding_problem, first_messages

# Topics that every graph has, or that are recorded without being asked for. They are not listed.
_INFRASTRUCTURE_TOPIC = re.compile(
    rf"{topics.PREFIX}.*|/(rosout(_agg)?|parameter_events|tf|tf_static|clock|diagnostics)"
    r"|/sim/truth|/events/(write|read)_split|.*/_service_event|.*/transition_event"
)

# A shorter array is more likely a vector than a pad of taxels. Chosen by judgement.
_MIN_TAXELS = 4
# The arrays in these packages' types are known to be something else than taxels.
_PACKAGES_WITHOUT_TAXELS = (
    "contact_rig_msgs/",
    "control_msgs/",
    "franka_msgs/",
    "geometry_msgs/",
    "moveit_msgs/",
    "nav_msgs/",
    "sensor_msgs/",
    "trajectory_msgs/",
)

# The usual names of a tool's frame and of an arm's base, the likeliest first.
_TOOL_FRAMES = ("tcp", "tool0$", r"end_effector|(^|_)eef?($|_)", "tool", "flange", "hand$")
_BASE_FRAMES = ("base_link$", "link0$", "base")
# Frames that lie beyond the tool, or beside it.
_ATTACHMENT_FRAME = re.compile("finger|knuckle|jaw|camera|optical", re.IGNORECASE)

# The fields of franka_ros2's FrankaRobotState and of franka_ros' FrankaState, in lower case, each
# with the name and the kind of its channel.
_FRANKA_FIELDS: dict[str, tuple[str, Kind]] = {
    "measured_joint_state": ("arm", "joints"),
    "tau_ext_hat_filtered": ("arm_torque", "external_torque"),
    "k_f_ext_hat_k": ("wrist", "wrench"),
    "o_t_ee": ("tool", "pose"),
}

# A topic gets at most this many signals, so that a draft stays readable. Chosen by judgement.
_MAX_SIGNALS = 3
# Types whose numbers describe a sensor or a scene, and are no signal over time.
_TYPE_WITHOUT_SIGNALS = re.compile(
    r".*/(CameraInfo|PointCloud2?|.*Image|Marker(Array)?|Audio\w+|TFMessage)"
)


def describe_unused_topics(reader: Reader, used: Collection[str]) -> dict[str, str]:
    """Return each topic of interest that is not in ``used``, with its type and any hint."""
    descriptions = {}
    for topic, info in sorted(reader.topics.items()):
        if topic not in used and not _INFRASTRUCTURE_TOPIC.fullmatch(topic):
            hint = _possible_channel_hint(reader, topic)
            descriptions[topic] = f"{info.schema.msgtype}, {info.count} messages. {hint}".strip()
    return descriptions


def suggest_pose_from_tf(reader: Reader, channels: Sequence[DraftChannel]) -> DraftChannel | None:
    """Return a channel for the tool's pose from ``/tf``, with frames that the bag really has.

    There is none if one of ``channels`` gives that pose already, or if no frame moves.
    """
    for channel in channels:
        spec = channel.spec
        if spec.subject == "tool" and spec.quantity == "pose" and not spec.is_command:
            return None

    moving_links = _parent_frames(reader, "/tf")
    parents = _parent_frames(reader, "/tf_static") | moving_links
    chains = {frame: _chain_to_root(frame, parents) for frame in parents}
    moving_frames = [frame for frame, chain in chains.items() if moving_links.keys() & chain]
    if not moving_frames:
        return None

    def tool_rank(frame: str) -> tuple[bool, int]:
        """Sort the frames that are furthest from the root first, and fingers and cameras last."""
        return bool(_ATTACHMENT_FRAME.search(frame)), -len(chains[frame])

    tool = _likeliest_frame(sorted(moving_frames, key=tool_rank), _TOOL_FRAMES)
    chain = chains[tool]
    # The base lies above the last link that moves. Only frames in a loop have nothing there.
    last_moving = max(index for index, frame in enumerate(chain) if frame in moving_links)
    base = _likeliest_frame(chain[last_moving + 1 :] or chain[1:], _BASE_FRAMES)

    suggestion = DraftChannel("tool", "pose", "/tf")
    suggestion.set_key("frame", tool)
    suggestion.set_key("parent", base)
    suggestion.hints.append(f"No topic gives the tool's pose, but /tf does, if {tool} is the tool.")
    return suggestion


def suggest_field_channels(reader: Reader, unused_topics: Iterable[str]) -> list[DraftChannel]:
    """Return channels for the fields of a Franka's state, and signals for other topics' numbers.

    Each has been tried on its topic's first message, and so works once it is uncommented.
    """
    suggestions = []
    for topic in unused_topics:
        msgtype = reader.topics[topic].schema.msgtype
        if _TYPE_WITHOUT_SIGNALS.fullmatch(msgtype):
            continue
        fields = _first_message_fields(reader, topic)
        if msgtype.startswith("franka_msgs/"):
            channels = _franka_channels(topic, fields)
            hint = f"{topic} holds these too. Use those that no topic of their own gives."
        else:
            channels = _signal_channels(topic, fields)
            hint = f"To keep the numbers of {topic} in a dataset:"
        readable = [channel for channel in channels if _is_readable(reader, channel)]
        if readable:
            readable[0].hints.append(hint)
        suggestions += readable
    return suggestions


def set_franka_sign(channel: DraftChannel) -> None:
    """Reverse the sign of a channel that reads a Franka's wrench. Other kinds stay as they are."""
    if channel.spec.takes_key("sign"):
        remark = "Franka gives the force that the robot exerts, and not the force on it"
        channel.set_key("sign", -1, remark)


def _first_message_fields(reader: Reader, topic: str) -> dict[str, Any]:
    """Return the ``MessageLayout.tree`` of a topic's first message. Empty if it is unreadable."""
    info = reader.topics[topic]
    if info.serialization not in READABLE_SERIALISATIONS:
        return {}
    message = next(reader.messages([topic]), None)
    if message is None:
        return {}
    try:
        return MessageLayout(info.schema, message.data).tree
    except ChannelError:
        return {}


def _possible_channel_hint(reader: Reader, topic: str) -> str:
    """Return a sentence with the YAML of a channel that a topic might be, or an empty string."""
    msgtype = reader.topics[topic].schema.msgtype
    kinds = kinds_for_type(msgtype)
    if kinds and KINDS[kinds[0]].is_sound:
        return f"If it is PCM: {{kind: audio, topic: {topic}, pcm: {{sample_rate: 16000}}}}"

    arrays = _number_arrays(_first_message_fields(reader, topic), path="")
    length, path = max(arrays, default=(0, ""))
    if length >= _MIN_TAXELS and _may_hold_taxels(topic, msgtype):
        channel_yaml = f"{{kind: tactile, topic: {topic}, field: '{path}'}}"
        return f"If its {length} values are taxels: {channel_yaml}"

    sensor_kinds = [kind for kind in kinds if not KINDS[kind].is_command]
    if sensor_kinds and msgtype not in PLAIN_NUMBER_TYPES:
        return f"It may be {{kind: {sensor_kinds[0]}, topic: {topic}}}"
    if kinds and KINDS[kinds[0]].is_command:
        return f"If it drives the robot: {{kind: {kinds[0]}, topic: {topic}}}"
    return ""


def _may_hold_taxels(topic: str, msgtype: str) -> bool:
    """Return whether a topic's array is neither a command, a setting, nor part of a known type."""
    commands = [spec for spec in KINDS.values() if spec.is_command]
    if any(names.suggests_kind(topic, spec) for spec in commands):
        return False
    return not names.suggests_setting(topic) and not msgtype.startswith(_PACKAGES_WITHOUT_TAXELS)


def _number_arrays(value: Any, path: str) -> Iterator[tuple[int, str]]:
    """Yield the length and the ``field`` path of each array of numbers, or of 3-D vectors."""
    if isinstance(value, NumberLocation):
        yield len(value), path
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _number_arrays(item, f"{path}.{name}".lstrip("."))
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        item_fields = value[0].keys()
        if item_fields >= {"x", "y", "z"} or item_fields >= {"fx", "fy", "fz"}:
            yield len(value), path
        else:
            yield from _number_arrays(value[0], f"{path}[0]")


def _parent_frames(reader: Reader, topic: str) -> dict[str, str]:
    """Return each frame's parent, from the first messages on a topic of transforms."""
    info = reader.topics.get(topic)
    if info is None or info.schema.msgtype != message_types.TF:
        return {}
    parents = {}
    try:
        for message in first_messages(reader, topic):
            for link in message.transforms:
                parents[link.child_frame_id.lstrip("/")] = link.header.frame_id.lstrip("/")
    except (AttributeError, TypeError):  # The bag defines the type with other fields.
        return {}
    return {child: parent for child, parent in parents.items() if child and parent != child}


def _chain_to_root(frame: str, parents: dict[str, str]) -> list[str]:
    """Return a frame and its ancestors, up to the root or to where the frames form a loop."""
    chain = [frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain


def _likeliest_frame(frames: Sequence[str], patterns: Sequence[str]) -> str:
    """Try the patterns in turn, and return the first frame that fits, or else the first of all."""
    for pattern in patterns:
        for frame in frames:
            if re.search(pattern, frame, re.IGNORECASE):
                return frame
    return frames[0]


def _franka_channels(topic: str, fields: dict[str, Any]) -> list[DraftChannel]:
    channels = []
    for field in fields:
        if field.lower() in _FRANKA_FIELDS:
            name, kind = _FRANKA_FIELDS[field.lower()]
            channel = DraftChannel(name, kind, topic)
            channel.set_key("field", field)
            set_franka_sign(channel)
            channels.append(channel)
    return channels


def _signal_channels(topic: str, fields: dict[str, Any]) -> list[DraftChannel]:
    """Return a ``signal`` for each of a message's first fields that hold numbers."""
    numeric_fields = [
        field
        for field, value in fields.items()
        if field not in ("header", "layout") and _holds_numbers(value)
    ]
    topic_name = re.sub(r"\W+", "_", topic.strip("/"))
    channels = []
    for field in numeric_fields[:_MAX_SIGNALS]:
        name = topic_name if len(numeric_fields) == 1 else f"{topic_name}_{field}"
        channel = DraftChannel(name, "signal", topic)
        channel.set_key("field", field)
        channels.append(channel)
    return channels


def _holds_numbers(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_numbers, value.values()))
    return isinstance(value, NumberLocation) and len(value) > 0


def _is_readable(reader: Reader, suggestion: DraftChannel) -> bool:
    """Return whether a suggested channel is valid, and can decode its topic's first message."""
    try:
        channel = Channel(suggestion.kind, suggestion.topic, **suggestion.key_values)
        return not decoding_problem(reader, channel)
    except ConfigError:  # The topic's name is not one that ROS 2 allows.
        return False
