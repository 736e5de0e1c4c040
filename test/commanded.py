"""A bag with every sort of command, for the tests of Monitor, of Review and of its data source."""

import numpy as np
from builders import MS, T0, WRENCH, joints, vector, wrench, write_bag

from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types as msg
from contact_rig.rig import parse_rig
from contact_rig_data.recording import Recording

RIG = """name: bench
channels:
  wrist: {kind: wrench, topic: /wrist}
  arm: {kind: joints, topic: /arm}
  gripper: {kind: gripper, topic: /gripper}
  claw: {kind: gripper, topic: /claw}
  tool: {kind: pose, topic: /tool}
  imu: {kind: imu, topic: /imu}
  goal: {kind: joint_command, topic: /goal, of: arm}
  speeds: {kind: joint_command, topic: /speeds, of: arm, joints: [a, b], interface: velocity}
  grip_goal: {kind: joint_command, topic: /grip_goal, of: gripper}
  claw_goal: {kind: joint_command, topic: /claw_goal, of: claw}
  target: {kind: pose_command, topic: /target}
  jog: {kind: twist_command, topic: /jog, timeout_ms: 200}
  push: {kind: wrench_command, topic: /push}
  plan: {kind: joint_command, topic: /plan, of: arm}
  flange: {kind: pose, topic: /tf, frame: flange, parent: base, hand: other}
  stiffness: {kind: signal, topic: /stiffness}
"""
SECONDS = 40
# When the gripper is told to open (1) or close (0). For 10 ms it is told to open twice as wide.
GRIPS = {500: 1.0, 3000: 0.0, 6000: 2.0, 6010: 1.0, 36_000: 0.0}
JOG_MS = range(2000, 4000, 50)


def _quaternion(angle):
    parts = {"x": 0.0, "y": 0.0, "z": np.sin(angle / 2), "w": np.cos(angle / 2)}
    return build("geometry_msgs/msg/Quaternion", **parts)


def _pose(time_ns, x):
    place = build(
        "geometry_msgs/msg/Pose", position=vector(x, 0.1, 0.3), orientation=_quaternion(x)
    )
    return encode(msg.POSE, header=header(time_ns, "base"), pose=place)


def _imu(time_ns, shake):
    fields = {
        "orientation": _quaternion(0.0),
        "angular_velocity": vector(0.0, 0.0, shake / 10),
        "linear_acceleration": vector(shake, 0.0, 9.81),
    }
    covariances = {f"{name}_covariance": np.zeros(9) for name in fields}
    return encode(msg.IMU, header=header(time_ns), **fields, **covariances)


def _twist(time_ns, speed):
    twist = build("geometry_msgs/msg/Twist", linear=vector(speed), angular=vector(z=2 * speed))
    return encode(msg.TWIST, header=header(time_ns, "base"), twist=twist)


def _tf(time_ns, ms):
    """One message in ten is of the flange."""
    link = build(
        msg.TRANSFORM,
        header=header(time_ns, "base"),
        child_frame_id="camera" if ms % 200 else "flange",
        transform=build(
            "geometry_msgs/msg/Transform", translation=vector(ms / 1e5), rotation=_quaternion(0.0)
        ),
    )
    return encode(msg.TF, transforms=[link])


def _trajectory():
    """Both joints go from 0 to 1 in 3 s."""
    none = dict.fromkeys(("velocities", "accelerations", "effort"), np.empty(0))
    points = [
        build(
            msg.JOINT_TRAJECTORY_POINT,
            positions=np.full(2, seconds / 3),
            time_from_start=build("builtin_interfaces/msg/Duration", sec=seconds, nanosec=0),
            **none,
        )
        for seconds in (0, 3)
    ]
    return encode(msg.JOINT_TRAJECTORY, header=header(0), joint_names=["b", "a"], points=points)


def _array(*values):
    layout = build("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    return encode(msg.FLOAT64_ARRAY, layout=layout, data=np.array(values, float))


def _number(value):
    return encode(msg.FLOAT64, data=float(value))


def write(path):
    """The gripper's goal is in metres, as its position is. The claw's is from 0 to 255."""

    def stream(msgtype, times_ms, make):
        return msgtype, [(T0 + ms * MS, make(T0 + ms * MS, ms)) for ms in times_ms]

    def opening(ms):
        return np.interp(ms, [3100, 3600, 6100, 6600, 36_100, 36_600], [1, 0.3, 0.3, 1, 1, 0.3])

    def reach(ms):
        return np.interp(ms, [2000, 4000], [0.4, 0.6])

    def angles(ms):
        return np.sin(ms / 900) * np.array([0.5, -0.2]) + [0, 1]

    steady = range(0, SECONDS * 1000, 40)
    streams = {
        "/wrist": stream(
            WRENCH, steady, lambda t, ms: wrench(t, (0, 0, 14 - 14 * opening(ms), 0, 0, 0))
        ),
        "/arm": stream(msg.JOINT_STATE, steady, lambda t, ms: joints(t, "ab", angles(ms))),
        "/gripper": stream(msg.FLOAT64, steady, lambda t, ms: _number(0.08 * opening(ms))),
        "/claw": stream(msg.FLOAT64, steady, lambda t, ms: _number(0.08 * opening(ms))),
        "/tool": stream(msg.POSE, steady, lambda t, ms: _pose(t, reach(ms))),
        "/imu": stream(msg.IMU, steady, lambda t, ms: _imu(t, np.sin(ms / 200))),
        "/goal": stream(
            msg.FLOAT64_ARRAY, range(0, SECONDS * 1000, 10), lambda t, ms: _array(*angles(ms + 80))
        ),
        "/speeds": stream(msg.FLOAT64_ARRAY, (1000, 5000), lambda t, ms: _array(ms / 1e4, -0.1)),
        "/grip_goal": stream(msg.FLOAT64, GRIPS, lambda t, ms: _number(0.08 * GRIPS[ms])),
        "/claw_goal": stream(msg.FLOAT64, GRIPS, lambda t, ms: _number(min(255, 255 * GRIPS[ms]))),
        "/target": stream(
            msg.POSE, range(1500, 4000, 500), lambda t, ms: _pose(t, reach(ms + 500))
        ),
        "/plan": stream(msg.JOINT_TRAJECTORY, [1000], lambda t, ms: _trajectory()),
        "/tf": stream(msg.TF, range(0, SECONDS * 1000, 20), _tf),
        "/stiffness": stream(
            msg.FLOAT64_ARRAY, steady, lambda t, ms: _array(300 * opening(ms), 50)
        ),
        "/jog": stream(msg.TWIST, JOG_MS, lambda t, ms: _twist(t, 0.1)),
        "/push": stream(
            WRENCH, (3000, 6000), lambda t, ms: wrench(t, (0, 0, 10 * (ms < 6000), 0, 0, 0))
        ),
    }
    return write_bag(path, streams)


def open_bag(path):
    return Recording(path, parse_rig(RIG))
