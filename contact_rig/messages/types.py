"""Message definitions, and serialising without ROS."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from contact_rig.rig.message_types import JOINT_JOG
from contact_rig.units import SECOND

PACKAGE = "contact_rig_msgs"
SEPARATOR = "=" * 80 + "\n"
# rosbags has no control_msgs, and bags from before Iron hold no definitions.
_JOINT_JOG_FIELDS = (
    "std_msgs/Header header\nstring[] joint_names\nfloat64[] displacements\n"
    "float64[] velocities\nfloat64 duration\n"
)


def interface_folder() -> Path:
    """The source of contact_rig_msgs: package data when installed, else in the checkout."""
    package = Path(__file__).resolve().parents[1]
    shipped = package / "interfaces"
    return shipped if (shipped / "msg").is_dir() else package.parent / PACKAGE


@cache
def standard_types() -> Typestore:
    """ROS 2's common interfaces, JointJog, and ours."""
    store = get_typestore(Stores.ROS2_JAZZY)
    ours = get_types_from_msg(_JOINT_JOG_FIELDS, JOINT_JOG)
    for path in (interface_folder() / "msg").glob("*.msg"):
        ours.update(get_types_from_msg(path.read_text("utf-8"), f"{PACKAGE}/msg/{path.stem}"))
    store.register(ours)
    return store


def definition(msgtype: str) -> str:
    """A standard type's text with all it depends on, as rosbag2 embeds it."""
    text, _ = standard_types().generate_msgdef(msgtype, ros_version=2)
    return re.sub(r"^(MSG: \w+)/msg/", r"\1/", text, flags=re.MULTILINE)


def build(msgtype: str, /, **fields: Any) -> Any:
    """A message object, to serialise or to nest in another. Arrays are numpy arrays."""
    return standard_types().types[msgtype](**fields)


def encode(msgtype: str, /, **fields: Any) -> bytes:
    """A message as CDR, ready for a publisher or a bag."""
    return bytes(standard_types().serialize_cdr(build(msgtype, **fields), msgtype))


def decode(msgtype: str, data: bytes) -> Any:
    """The message object in CDR ``data`` of a standard type."""
    return standard_types().deserialize_cdr(data, msgtype)


def stamp(time_ns: int) -> Any:
    """A ``builtin_interfaces/Time``."""
    seconds, rest = divmod(int(time_ns), SECOND)
    return build("builtin_interfaces/msg/Time", sec=seconds, nanosec=rest)


def header(time_ns: int, frame_id: str = "") -> Any:
    """A ``std_msgs/Header``."""
    return build("std_msgs/msg/Header", stamp=stamp(time_ns), frame_id=frame_id)


def nanoseconds(time: Any) -> int:
    """A ``builtin_interfaces/Time`` as one integer."""
    return int(time.sec) * SECOND + int(time.nanosec)
