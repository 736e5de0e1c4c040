"""IMUs, signals, ``sign``, and ``field`` paths into a vendor's message."""

import numpy as np
import pytest
from builders import MS, T0
from foreign_bags import (
    array,
    define,
    header,
    joint_state,
    make,
    numbers,
    pose,
    quaternion,
    recording_of,
    twist,
    vector,
    wrench,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from contact_rig.errors import ChannelError

SIX = [1, 2, 3, 4, 5, 6]
POSE = [1, 2, 3, 0, 0.6, 0, 0.8]
JOINTS = [f"joint{number}" for number in range(1, 8)]
TORQUES = [10, 20, 30, 40, 50, 60, 70]

# Franka's state has bare arrays in franka_ros, and messages in franka_ros2 since 2024.
define(
    "franka_msgs/msg/FrankaState",
    *("std_msgs/Header header", "float64[7] q", "float64[6] K_F_ext_hat_K"),
    *("float64[7] tau_ext_hat_filtered", "float64[16] O_T_EE", "uint8 robot_mode"),
)
define(
    "franka_msgs/msg/FrankaRobotState",
    *("std_msgs/Header header", "sensor_msgs/JointState tau_ext_hat_filtered"),
    *("geometry_msgs/WrenchStamped k_f_ext_hat_k", "geometry_msgs/PoseStamped o_t_ee"),
)
define(
    "vendor/msg/State",
    *("std_msgs/Header header", "string mode", "float32[] stiffness", "int16 gain"),
    *("geometry_msgs/TwistStamped limit", "float64[] points"),
)


def flat_state(matrix=None):
    entries = numbers(np.ravel(np.eye(4) if matrix is None else matrix, order="F"))
    arrays = numbers(range(7)), numbers(SIX), numbers(TORQUES), entries
    return make("franka_msgs/FrankaState", header(T0), *arrays, 2)


def nested_state():
    return make(
        "franka_msgs/FrankaRobotState",
        header(T0),
        joint_state(0, JOINTS, effort=TORQUES),
        make("geometry_msgs/WrenchStamped", header(T0 - MS), wrench(SIX)),
        make("geometry_msgs/PoseStamped", header(0), pose(POSE)),
    )


def vendor_state():
    limit = make("geometry_msgs/TwistStamped", header(0), twist(SIX))
    return make("vendor/State", header(T0), "on", numbers([5], "f4"), -3, limit, numbers(range(63)))


def read(folder, keys, *messages):
    names = [*JOINTS, "finger_joint1", "finger_joint2"]
    streams = {
        "/t": [(T0 + 5 * MS, message) for message in messages],
        "/joint_states": [(T0, joint_state(T0, names, [0] * 9))],
    }
    arm = "arm: {kind: joints, topic: /joint_states}"
    return recording_of(folder, streams, arm, f"c: {{topic: /t, {keys}}}").read("c")


@pytest.mark.parametrize("state", [flat_state, nested_state])
def test_a_franka_state_gives_its_external_torque(tmp_path, state):
    samples = read(tmp_path, "kind: external_torque, field: tau_ext_hat_filtered", state())
    assert samples.columns == tuple(f"effort.{joint}" for joint in JOINTS)
    assert (samples.values.tolist(), samples.time_ns.tolist()) == ([TORQUES], [T0])


@pytest.mark.parametrize(
    ("state", "field", "stamp_ns"),
    [
        (flat_state, "K_F_ext_hat_K", T0),
        (nested_state, "k_f_ext_hat_k", T0 - MS),
        (nested_state, "k_f_ext_hat_k.wrench", T0),
    ],
)
def test_a_franka_state_gives_its_wrench_with_a_sign(tmp_path, state, field, stamp_ns):
    samples = read(tmp_path, f"kind: wrench, field: {field}, sign: -1", state())
    assert samples.field("force").tolist() == [[-1, -2, -3]]
    assert samples.field("torque").tolist() == [[-4, -5, -6]]
    assert samples.time_ns.tolist() == [stamp_ns]


def test_a_column_major_matrix_is_a_pose(tmp_path):
    half_turns = Rotation.from_rotvec(np.pi * np.eye(3))
    turns = Rotation.concatenate([Rotation.random(40, random_state=0), half_turns])
    matrices = np.tile(np.eye(4), (len(turns), 1, 1))
    matrices[:, :3, :3] = turns.as_matrix()
    matrices[:, :3, 3] = 0.1, 0.2, 0.3
    states = [*map(flat_state, matrices), flat_state(np.zeros((4, 4)))]
    samples = read(tmp_path, "kind: pose, field: O_T_EE", *states)
    assert samples.field("position")[:-1].tolist() == [[0.1, 0.2, 0.3]] * len(turns)
    found = Rotation.from_quat(samples.field("orientation")[:-1])
    assert_allclose((found * turns.inv()).magnitude(), 0, atol=1e-12)
    assert np.isnan(samples.values[-1]).all()


@pytest.mark.parametrize(
    ("keys", "message", "values"),
    [
        ("kind: pose, field: o_t_ee", nested_state(), POSE),
        ("kind: pose_command, field: data", array(POSE), POSE),
        ("kind: twist_command, field: limit", vendor_state(), SIX),
        ("kind: twist_command, field: data", array(SIX), SIX),
        ("kind: joints, field: q", flat_state(), list(range(7))),
        ("kind: gripper, field: gain", vendor_state(), [-3]),
        ("kind: joint_command, field: 'q[6]'", flat_state(), [6]),
        (
            "kind: hand, field: points",
            vendor_state(),
            np.arange(63).reshape(21, 3).T.ravel().tolist(),
        ),
        ("kind: contact_map, field: stiffness", vendor_state(), [5]),
    ],
)
def test_a_field_serves_every_kind_of_numbers(tmp_path, keys, message, values):
    assert read(tmp_path, keys, message).values.tolist() == [values]


@pytest.mark.parametrize(
    ("keys", "message", "expected"),
    [
        ("kind: wrench, field: q", flat_state(), "7 numbers, but a wrench has 6"),
        ("kind: wrench, field: k_f_ext", nested_state(), "nearest is 'k_f_ext_hat_k'"),
        ("kind: wrench, field: o_t_ee", nested_state(), "no field 'force'"),
        ("kind: pose, field: O_T_EE", flat_state(np.eye(4) + np.eye(4, k=-3)), "row-major"),
        ("kind: imu, field: q", flat_state(), "not to an Imu"),
        ("kind: signal, field: mode", vendor_state(), "text"),
        ("kind: signal", make("std_msgs/String", "on"), "no numbers"),
        ("kind: joints, field: mode", vendor_state(), "neither one message nor numbers"),
    ],
)
def test_a_field_that_cannot_fit_names_the_cause(tmp_path, keys, message, expected):
    with pytest.raises(ChannelError, match=f"Channel 'c'.*{expected}"):
        read(tmp_path, keys, message)


@pytest.mark.parametrize(
    ("keys", "message", "expected"),
    [
        ("field: stiffness", vendor_state(), {"stiffness.0": 5}),
        ("field: gain", vendor_state(), {"gain.0": -3}),
        ("field: 'points[4]'", vendor_state(), {"points.4": 4}),
        (
            "field: limit.twist.linear",
            vendor_state(),
            {"linear.x": 1, "linear.y": 2, "linear.z": 3},
        ),
        ("", array([7, 8]), {"data.0": 7, "data.1": 8}),
        ("", make("std_msgs/Bool", True), {"data.0": 1}),
        (
            "",
            make("sensor_msgs/Temperature", header(T0), 21, 2),
            {"temperature.0": 21, "variance.0": 2},
        ),
    ],
)
def test_a_signal_is_any_numbers_of_any_message(tmp_path, keys, message, expected):
    samples = read(tmp_path, f"kind: signal, {keys}", message)
    assert dict(zip(samples.columns, samples.values[0], strict=True)) == expected


def test_a_whole_message_is_a_signal_without_its_headers(tmp_path):
    samples = read(tmp_path, "kind: signal", vendor_state())
    assert samples.columns[:3] == ("stiffness.0", "gain.0", "limit.twist_linear_x")
    assert (len(samples.columns), samples.time_ns.tolist()) == (71, [T0])


def test_an_imu_without_an_orientation_has_nan_there(tmp_path):
    def imu(orientation, covariance):
        none = numbers([0] * 9)
        first = quaternion(orientation), numbers([covariance] + [0] * 8)
        return make(
            "sensor_msgs/Imu", header(T0), *first, vector(SIX[3:]), none, vector(SIX[:3]), none
        )

    samples = read(tmp_path, "kind: imu", imu(POSE[3:], 0), imu([0, 0, 0, 1], -1), imu([0] * 4, 0))
    assert samples.field("linear_acceleration").tolist() == [SIX[:3]] * 3
    assert samples.field("angular_velocity").tolist() == [SIX[3:]] * 3
    assert_array_equal(samples.field("orientation"), [POSE[3:], [np.nan] * 4, [np.nan] * 4])
    assert len(samples.columns) == 10
