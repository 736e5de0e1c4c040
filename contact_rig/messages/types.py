"""The standard message types, and how to build, serialise and read one message without ROS.

The standard types are ROS 2's common interfaces, JointJog, and those of ``contact_rig_msgs``. The
rosbags library does the work, and CDR is the wire format of ROS 2. For example::

    data = encode("sensor_msgs/msg/Temperature", header=header(now_ns), temperature=21, variance=0)
    message = decode("sensor_msgs/msg/Temperature", data)

A message from a bag may have another definition, so read it through the bag's ``Schema``.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from contact_rig.rig.message_types import JOINT_JOG
from contact_rig.units import SECOND

# The ROS package of our own message types.
PACKAGE = "contact_rig_msgs"
# The line that separates a type's definition from those of the types that it holds.
SEPARATOR = "=" * 80 + "\n"
# rosbags has no control_msgs, and bags from before ROS 2 Iron hold no definitions.
_JOINT_JOG_DEFINITION = """\
std_msgs/Header header
string[] joint_names
float64[] displacements
float64[] velocities
float64 duration
"""


def interface_folder() -> Path:
    """Return the source folder of contact_rig_msgs: the installed copy, or else the checkout's."""
    package_folder = Path(__file__).resolve().parents[1]
    installed = package_folder / "interfaces"
    if (installed / "msg").is_dir():
        return installed
    return package_folder.parent / PACKAGE


@cache
def standard_types() -> Typestore:
    """Return the rosbags store of ROS 2's common interfaces, JointJog, and our own types."""
    store = get_typestore(Stores.ROS2_JAZZY)
    extra_types = get_types_from_msg(_JOINT_JOG_DEFINITION, JOINT_JOG)
    for path in (interface_folder() / "msg").glob("*.msg"):
        msgtype = f"{PACKAGE}/msg/{path.stem}"
        extra_types.update(get_types_from_msg(path.read_text("utf-8"), msgtype))
    store.register(extra_types)
    return store


def definition(msgtype: str) -> str:
    """Return the text that defines a standard type and all it holds, as rosbag2 stores it."""
    text, _ = standard_types().generate_msgdef(msgtype, ros_version=2)
    # rosbags writes "MSG: std_msgs/msg/Header" where rosbag2 writes "MSG: std_msgs/Header".
    return re.sub(r"^(MSG: \w+)/msg/", r"\1/", text, flags=re.MULTILINE)


def build(msgtype: str, /, **fields: Any) -> Any:
    """Make a message object, usually to nest it in another.

    Args:
        msgtype: A standard type, such as ``geometry_msgs/msg/Point``.
        **fields: Every field of that type. Arrays of numbers must be numpy arrays.
    """
    return standard_types().types[msgtype](**fields)


def encode(msgtype: str, /, **fields: Any) -> bytes:
    """Make a message as ``build`` does, and serialise it as CDR for a publisher or a bag."""
    message = build(msgtype, **fields)
    return bytes(standard_types().serialize_cdr(message, msgtype))


def decode(msgtype: str, data: bytes) -> Any:
    """Read the CDR bytes of one message of a standard type, and return the message object."""
    return standard_types().deserialize_cdr(data, msgtype)


def stamp(time_ns: int) -> Any:
    """Convert nanoseconds to a ``builtin_interfaces/Time``."""
    sec, nanosec = divmod(int(time_ns), SECOND)
    return build("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)


def header(time_ns: int, frame_id: str = "") -> Any:
    """Make a ``std_msgs/Header`` that is stamped ``time_ns``."""
    return build("std_msgs/msg/Header", stamp=stamp(time_ns), frame_id=frame_id)


def nanoseconds(time: Any) -> int:
    """Convert a ``builtin_interfaces/Time`` or ``Duration`` to nanoseconds."""
    return int(time.sec) * SECOND + int(time.nanosec)
