"""Bags of commands and transforms, written by rosbags alone."""

import numpy as np
from builders import MS, T0
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from contact_rig.rig import parse_rig
from contact_rig_data.recording import Recording

S = 1000 * MS
STORE = get_typestore(Stores.ROS2_JAZZY)


def define(msgtype, *fields):
    STORE.register(get_types_from_msg("\n".join(fields), msgtype))


define(
    "control_msgs/msg/JointJog",
    *("std_msgs/Header header", "string[] joint_names"),
    *("float64[] displacements", "float64[] velocities", "float64 duration"),
)


def make(msgtype, /, *values, **fields):
    return STORE.types[msgtype.replace("/", "/msg/")](*values, **fields)


def numbers(values, dtype=np.float64):
    return np.array(values, dtype)


def header(stamp_ns, frame=""):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp_ns, S)), frame)


def vector(values):
    return make("geometry_msgs/Vector3", *map(float, values))


def quaternion(values):
    return make("geometry_msgs/Quaternion", *map(float, values))


def pose(values):
    point = make("geometry_msgs/Point", *map(float, values[:3]))
    return make("geometry_msgs/Pose", point, quaternion(values[3:]))


def twist(values):
    return make("geometry_msgs/Twist", vector(values[:3]), vector(values[3:]))


def wrench(values):
    return make("geometry_msgs/Wrench", vector(values[:3]), vector(values[3:]))


def array(values, bits=64):
    layout = make("std_msgs/MultiArrayLayout", [], 0)
    return make(f"std_msgs/Float{bits}MultiArray", layout, numbers(values, f"float{bits}"))


def joint_state(stamp_ns, names, position=(), effort=()):
    arrays = numbers(position), numbers(()), numbers(effort)
    return make("sensor_msgs/JointState", header(stamp_ns), list(names), *arrays)


def jog(stamp_ns, names, velocities=(), displacements=()):
    arrays = numbers(displacements), numbers(velocities)
    return make("control_msgs/JointJog", header(stamp_ns), list(names), *arrays, 0.0)


def point(from_start_ns, positions, velocities=(), accelerations=(), effort=()):
    arrays = map(numbers, (positions, velocities, accelerations, effort))
    duration = make("builtin_interfaces/Duration", *divmod(from_start_ns, S))
    return make("trajectory_msgs/JointTrajectoryPoint", *arrays, duration)


def trajectory(stamp_ns, names, *points):
    return make("trajectory_msgs/JointTrajectory", header(stamp_ns), list(names), list(points))


def transform(stamp_ns, parent, child, values):
    body = make("geometry_msgs/Transform", vector(values[:3]), quaternion(values[3:]))
    return make("geometry_msgs/TransformStamped", header(stamp_ns, parent), child, body)


def tf(*transforms):
    return make("tf2_msgs/TFMessage", list(transforms))


def serialised(message):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def lasting(seconds):
    """A topic that makes a bag last from T0 for so long."""
    tick = make("std_msgs/Bool", True)
    return {"/alive": [(T0, tick), (T0 + round(seconds * S), tick)]}


def _in_order(streams):
    rows = [(ns, topic, message) for topic, rows in streams.items() for ns, message in rows]
    return sorted(rows, key=lambda row: row[0])


def write(path, streams):
    """``streams`` maps each topic to its (receive time, message) pairs."""
    with Writer(path, version=9, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {
            topic: writer.add_connection(topic, rows[0][1].__msgtype__, typestore=STORE)
            for topic, rows in streams.items()
        }
        for receive_ns, topic, message in _in_order(streams):
            writer.write(connections[topic], receive_ns, serialised(message))
    return path


def write_ros1(path, streams):
    """The same as a ROS 1 bag."""
    old = get_typestore(Stores.ROS1_NOETIC)
    old.register({name: STORE.fielddefs[name] for name in STORE.fielddefs.keys() - old.fielddefs})
    with Ros1Writer(path) as writer:
        connections = {
            topic: writer.add_connection(topic, rows[0][1].__msgtype__, typestore=old)
            for topic, rows in streams.items()
        }
        for receive_ns, topic, message in _in_order(streams):
            data = STORE.cdr_to_ros1(serialised(message), message.__msgtype__)
            writer.write(connections[topic], receive_ns, data)
    return path


def rig_of(*channels, rest=""):
    return parse_rig("name: r\nchannels:\n" + "".join(f"  {line}\n" for line in channels) + rest)


def recording_of(folder, streams, *channels, rest=""):
    return Recording(write(folder / "bag", streams), rig_of(*channels, rest=rest))


def assert_same_rows(part, whole):
    """Columns are matched by name. Those that ``part`` never met must be NaN in ``whole``."""
    assert part.time_ns.tolist() == whole.time_ns.tolist()
    assert part.receive_ns.tolist() == whole.receive_ns.tolist()
    for index, column in enumerate(whole.columns if len(whole) else ()):
        own = part.values[:, part.columns.index(column)] if column in part.columns else np.nan
        np.testing.assert_array_equal(whole.values[:, index], own, column)


def assert_spans_are_parts_of_the_whole(recording, name, starts_s, length_s=0.7):
    whole = recording.read(name)
    fresh = Recording(recording.path, recording.rig)
    for start_s in starts_s:
        span = T0 + round(start_s * S), T0 + round((start_s + length_s) * S)
        inside = whole[(whole.receive_ns >= span[0]) & (whole.receive_ns <= span[1])]
        assert_same_rows(fresh.read_all([name], span)[name], inside)
        during = whole[(whole.time_ns >= span[0]) & (whole.time_ns <= span[1])]
        assert_same_rows(fresh.read(name, span), during)
