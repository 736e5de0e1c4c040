"""The topics of a robot that follows its commands, for ``hostile.write_mcap``.

A stream is a type or a schema, and its (receive time, data) pairs.
"""

import numpy as np
from builders import MS, T0, joints, vector

from contact_rig.messages.schema import Schema
from contact_rig.messages.types import SEPARATOR, build, definition, encode, header
from contact_rig.rig import message_types

UR = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
UR = [f"{name}_joint" for name in UR]
FRANKA = [f"fr3_joint{number}" for number in range(1, 8)]
LAG_NS = 80 * MS
SECONDS = 3
_HOME = np.array([0.2, -1.2, 1.5, -0.6, -1.9, 0.9, 2.4])
_PACE = np.array([1.1, 2.3, 3.7, 1.7, 2.9, 4.3, 1.3])
_NONE = np.empty(0)


def every(period_ms, make, start_s=0, end_s=SECONDS):
    times = range(T0 + round(start_s * 1e9), T0 + round(end_s * 1e9), period_ms * MS)
    return [(time_ns, make(time_ns)) for time_ns in times]


def goal(time_ns, count=6, size=0.3):
    """Where the first ``count`` joints are told to be."""
    return (_HOME + size * np.sin(_PACE * (time_ns - T0) / 1e9))[:count]


def opening(time_ns):
    return float(np.interp((time_ns - T0) / 1e9, [1.0, 1.4, 2.0, 2.4], [0.08, 0.0, 0.0, 0.08]))


def arm(names=UR, lag_ns=LAG_NS, period_ms=10, size=0.3, finger=None):
    """Joint states in alphabetical order, which is not that of ``names`` for a UR."""

    def state(time_ns):
        positions = dict(zip(names, goal(time_ns - lag_ns, len(names), size), strict=True))
        if finger:
            positions[finger] = opening(time_ns - lag_ns)
        return joints(time_ns, sorted(positions), [positions[name] for name in sorted(positions)])

    return message_types.JOINT_STATE, every(period_ms, state)


def gripper(names=("finger",)):
    rows = every(20, lambda t: joints(t, names, [opening(t - LAG_NS)] * len(names)))
    return message_types.JOINT_STATE, rows


def numbers(values, msgtype=message_types.FLOAT64_ARRAY, **timing):
    """``values(time_ns)`` as an array or as one number."""

    def message(time_ns):
        if not msgtype.endswith("Array"):
            return encode(msgtype, data=values(time_ns))
        layout = build("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
        return encode(msgtype, layout=layout, data=np.array(values(time_ns), float))

    return msgtype, every(20, message, **timing)


def point(positions, after_ms=0):
    after = build("builtin_interfaces/msg/Duration", sec=0, nanosec=after_ms * MS)
    unset = dict.fromkeys(("velocities", "accelerations", "effort"), _NONE)
    fields = {"positions": np.array(positions, float), "time_from_start": after, **unset}
    return build(message_types.JOINT_TRAJECTORY_POINT, **fields)


def pose_message(time_ns):
    position = build("geometry_msgs/msg/Point", **dict(zip("xyz", goal(time_ns, 3), strict=True)))
    turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
    body = build(message_types.PLAIN_POSE, position=position, orientation=turn)
    return build(message_types.POSE, header=header(time_ns, "base_link"), pose=body)


def wrench_message(time_ns):
    body = build(message_types.PLAIN_WRENCH, force=vector(*goal(time_ns, 3)), torque=vector())
    return build(message_types.WRENCH, header=header(time_ns), wrench=body)


def twist_message(time_ns):
    body = build(message_types.PLAIN_TWIST, linear=vector(*goal(time_ns, 3)), angular=vector())
    return build(message_types.TWIST, header=header(time_ns, "base_link"), twist=body)


def standard(message):
    """A stream of ``message(time_ns)``, which has one of ROS 2's common types."""
    schema = Schema.standard(message(T0).__msgtype__)
    rows = every(20, lambda t: bytes(schema.types.serialize_cdr(message(t), schema.msgtype)))
    return schema, rows


def custom(msgtype, text, parts, fields):
    """A stream of a type that ``text`` defines from the standard ``parts`` and a header."""
    known = {}
    for part in ("std_msgs/msg/Header", *parts):
        main, *rest = definition(part).split(SEPARATOR)
        known |= dict.fromkeys([f"MSG: {part.replace('/msg/', '/')}\n{main}", *rest])
    schema = Schema(msgtype, SEPARATOR.join([f"std_msgs/Header header\n{text}\n", *known]))

    def message(time_ns):
        content = schema.types.types[msgtype](header(time_ns), *fields(time_ns))
        return bytes(schema.types.serialize_cdr(content, msgtype))

    return schema, every(20, message)


def controller_state(names=UR):
    kind = "trajectory_msgs/JointTrajectoryPoint"
    return custom(
        message_types.CONTROLLER_STATE,
        f"string[] joint_names\n{kind} reference\n{kind} feedback",
        [message_types.JOINT_TRAJECTORY_POINT],
        lambda t: (
            names,
            point(goal(t - 40 * MS, len(names))),
            point(goal(t - LAG_NS, len(names))),
        ),
    )


def jog(names=UR):
    """One joint at a time, as a keyboard sends it."""
    return custom(
        message_types.JOINT_JOG,
        "string[] joint_names\nfloat64[] displacements\nfloat64[] velocities\nfloat64 duration",
        [],
        lambda t: ([names[(t - T0) // (1500 * MS)]], _NONE, np.array([0.2]), 0.0),
    )


def transforms(*links):
    """A stream with one transform for each (parent, child)."""

    def message(time_ns):
        turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        body = build("geometry_msgs/msg/Transform", translation=vector(0.1), rotation=turn)
        stamped = [
            build(
                message_types.TRANSFORM, header=header(time_ns, a), child_frame_id=b, transform=body
            )
            for a, b in links
        ]
        return build(message_types.TF, transforms=stamped)

    return standard(message)


def silent(stream):
    return stream[0], []


def once(stream):
    return stream[0], stream[1][:1]
