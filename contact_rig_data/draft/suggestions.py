"""Channels that only the user can decide on. A draft gives them as comments."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.messages.layout import NumberLocation
from contact_rig.rig import Channel, Kind, message_types
from contact_rig_data.bags import Reader
from contact_rig_data.draft.leftovers import first_tree
from contact_rig_data.draft.text import Entry
from contact_rig_data.recording.inference import first_messages
from contact_rig_data.recording.inference.probes import decoding_problem

FRANKA_SIGN = (-1, "Franka gives the force that the robot exerts, and not the force on it")

# The fields of franka_ros2's FrankaRobotState and of franka_ros' FrankaState, in lower case,
# each with a channel's name and kind.
_FRANKA_FIELDS: dict[str, tuple[str, Kind]] = {
    "measured_joint_state": ("arm", "joints"),
    "tau_ext_hat_filtered": ("arm_torque", "external_torque"),
    "k_f_ext_hat_k": ("wrist", "wrench"),
    "o_t_ee": ("tool", "pose"),
}

# The usual names of a tool's frame and of an arm's base, the likeliest first.
_TOOL_FRAMES = ("tcp", "tool0$", r"end_effector|(^|_)eef?($|_)", "tool", "flange", "hand$")
_BASE_FRAMES = ("base_link$", "link0$", "base")
_FINGERS = re.compile("finger|knuckle|jaw|camera|optical", re.IGNORECASE)
# A message with more fields of numbers than this gets a suggestion for the first ones alone.
_MOST_SIGNALS = 3
# Types whose numbers describe a sensor or a scene, and are no signal over time.
_NO_SIGNAL = re.compile(r".*/(CameraInfo|PointCloud2?|.*Image|Marker(Array)?|Audio\w+|TFMessage)")


def pose_from_tf(reader: Reader, entries: Sequence[Entry]) -> list[Entry]:
    """The tool's pose from /tf, if no topic gives one. Its frames are those of the bag."""
    measured = [entry for entry in entries if not entry.spec.is_command]
    if any(e.spec.subject == "tool" and e.spec.quantity == "pose" for e in measured):
        return []
    moving = _parents(reader, "/tf")
    parents = _parents(reader, "/tf_static") | moving
    chains = {frame: _ancestors(frame, parents) for frame in parents}
    carried = [frame for frame, chain in chains.items() if moving.keys() & {frame, *chain}]
    if not carried:
        return []
    tips = sorted(carried, key=lambda frame: (bool(_FINGERS.search(frame)), -len(chains[frame])))
    frame = _likeliest(tips, _TOOL_FRAMES)
    last_moving = max(i for i, each in enumerate([frame, *chains[frame]]) if each in moving)
    parent = _likeliest(chains[frame][last_moving:] or chains[frame], _BASE_FRAMES)
    entry = Entry("tool", "pose", "/tf", {"frame": (frame, ""), "parent": (parent, "")})
    entry.hints.append(f"No topic gives the tool's pose, but /tf does, if {frame} is the tool.")
    return [entry]


def _parents(reader: Reader, topic: str) -> dict[str, str]:
    """Each frame's parent, by the first messages of a topic of transforms."""
    info = reader.topics.get(topic)
    if info is None or info.schema.msgtype != message_types.TF:
        return {}
    try:
        links = [each for message in first_messages(reader, topic) for each in message.transforms]
        parents = {t.child_frame_id.lstrip("/"): t.header.frame_id.lstrip("/") for t in links}
    except (AttributeError, TypeError):  # The bag defines the type with other fields.
        return {}
    return {child: parent for child, parent in parents.items() if child and parent != child}


def _ancestors(frame: str, parents: dict[str, str]) -> list[str]:
    """From a frame's parent to the root, or to where the frames form a loop."""
    chain = [frame]
    while chain[-1] in parents and parents[chain[-1]] not in chain:
        chain.append(parents[chain[-1]])
    return chain[1:]


def _likeliest(frames: Sequence[str], patterns: Sequence[str]) -> str:
    """The first frame that fits the earliest pattern that any fits; else the first frame."""
    fitting = (f for pattern in patterns for f in frames if re.search(pattern, f, re.IGNORECASE))
    return next(fitting, frames[0])


def field_channels(reader: Reader, topics: Iterable[str]) -> list[Entry]:
    """What a Franka's state holds, and a ``signal`` for other numbers. Each can be decoded."""
    entries = []
    for topic in topics:
        msgtype = reader.topics[topic].schema.msgtype
        tree = {} if _NO_SIGNAL.fullmatch(msgtype) else first_tree(reader, topic)
        if msgtype.startswith("franka_msgs/"):
            found = list(_franka_channels(topic, tree))
            hint = f"{topic} holds these too. Use those that no topic of their own gives."
        else:
            found = list(_signals(topic, tree))
            hint = f"To keep the numbers of {topic} in a dataset:"
        readable = [entry for entry in found if _is_readable(reader, entry)]
        if readable:
            readable[0].hints.append(hint)
        entries += readable
    return entries


def _franka_channels(topic: str, tree: dict[str, Any]) -> Iterator[Entry]:
    for field in tree:
        if field.lower() in _FRANKA_FIELDS:
            name, kind = _FRANKA_FIELDS[field.lower()]
            entry = Entry(name, kind, topic, {"field": (field, "")})
            if entry.spec.takes_key("sign"):
                entry.keys["sign"] = FRANKA_SIGN
            yield entry


def _signals(topic: str, tree: dict[str, Any]) -> Iterator[Entry]:
    fields = [name for name, value in tree.items() if name not in ("header", "layout")]
    numeric = [name for name in fields if _holds_numbers(tree[name])]
    for field in numeric[:_MOST_SIGNALS]:
        name = re.sub(r"\W+", "_", topic.strip("/"))
        if len(numeric) > 1:
            name = f"{name}_{field}"
        yield Entry(name, "signal", topic, {"field": (field, "")})


def _holds_numbers(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_numbers, value.values()))
    return isinstance(value, NumberLocation) and len(value) > 0


def _is_readable(reader: Reader, entry: Entry) -> bool:
    keys = {key: value for key, (value, _) in entry.keys.items()}
    try:
        return not decoding_problem(reader, Channel(entry.kind, entry.topic, **keys))
    except ConfigError:  # Not a topic's name that ROS 2 allows.
        return False
