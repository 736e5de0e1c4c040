"""``init``, and the inferred rig of a bag, recognise commands and leaders."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
from builders import MS, T0, joints, vector
from hostile import write_mcap
from robot_topics import (
    FRANKA,
    UR,
    arm,
    controller_state,
    custom,
    every,
    goal,
    gripper,
    jog,
    numbers,
    once,
    opening,
    point,
    pose_message,
    silent,
    standard,
    transforms,
    twist_message,
    wrench_message,
)

from contact_rig.messages.types import build, header
from contact_rig.rig import Rig, load_rig, message_types, parse_rig
from contact_rig_data.recording import Recording

FORWARD = "/forward_position_controller/commands"
STATES = "/joint_states"


@dataclass
class Drafted:
    rig: Rig
    inferred: Rig
    report: dict
    text: str
    bag: object

    def on(self, topic):
        """The drafted channel of a topic."""
        (channel,) = [each for each in self.rig.channels.values() if each.topic == topic]
        return channel

    def hints(self, name):
        return " ".join(self.report["channels"][name]["hints"])

    def with_suggestions(self):
        """The bag, under the draft with every commented channel put to use."""
        return Recording(self.bag, parse_rig(re.sub(r"(?m)^  #(?=\S|  )", "  ", self.text)))


def kinds(rig):
    return {channel.topic: channel.kind for channel in rig.channels.values()}


@pytest.fixture
def init(cli, tmp_path):
    def run(streams):
        bag = write_mcap(tmp_path / "a.mcap", streams)
        out = tmp_path / "bench.yaml"
        result = cli("init", bag, "--out", out, "--json")
        assert result.status == 0, result.err
        assert cli("inspect", bag, "--rig", out).status == 0
        inferred = Recording(bag)
        assert all(len(samples) for samples in inferred.read_all(inferred.rig.commands).values())
        return Drafted(load_rig(out), inferred.rig, result.json, out.read_text(), bag)

    return run


@pytest.mark.parametrize("topic", [FORWARD, "/policy/output"])
def test_an_arrays_joints_are_in_the_order_that_the_motion_shows(init, topic):
    order = [3, 0, 5, 1, 2, 4]
    found = init({STATES: arm(), topic: numbers(lambda t: goal(t)[order])})
    for command in (found.on(topic), *found.inferred.commands.values()):
        assert (command.kind, command.of) == ("joint_command", "joint_states")
        assert command.joints == tuple(UR[i] for i in order)
        assert command.interface == "position"
    assert found.on(topic).rate_hz == 50
    assert "Check the order" not in found.text
    assert "taxels" not in found.text


def test_absurd_values_do_not_hide_the_order(init):
    spoilt = {T0 + 500 * MS: 1e308, T0 + 700 * MS: np.nan, T0 + 900 * MS: -np.inf}
    found = init({STATES: arm(), FORWARD: numbers(lambda t: goal(t)[::-1] + spoilt.get(t, 0))})
    assert found.on(FORWARD).joints == tuple(UR[::-1])


@pytest.mark.parametrize("topic", ["/arm/cmd", "/forward_velocity_controller/commands"])
def test_velocities_are_told_from_positions(init, topic):
    speeds = numbers(lambda t: (goal(t + MS) - goal(t - MS))[::-1] / 0.002)
    command = init({STATES: arm(), topic: speeds}).on(topic)
    assert (command.interface, command.joints) == ("velocity", tuple(UR[::-1]))


def test_an_arm_at_rest_leaves_the_order_to_be_checked(init):
    found = init({STATES: arm(size=0), FORWARD: numbers(lambda t: goal(t, size=0)[::-1])})
    assert found.on(FORWARD).joints == tuple(UR[::-1])
    assert "Check the order" in found.hints("forward_position_controller_commands")


def test_a_silent_command_is_drafted_but_not_inferred(init):
    topic = "/forward_effort_controller/commands"
    found = init(
        {STATES: arm(), topic: silent(numbers(goal)), "/goal_pose": (message_types.POSE, [])}
    )
    command = found.on(topic)
    assert (command.joints, command.interface, command.rate_hz) == (tuple(UR), "effort", None)
    assert "Check the order" in found.hints("forward_effort_controller_commands")
    assert len(found.rig.commands) == 1
    assert not found.inferred.commands


@pytest.mark.parametrize("sent", [[(0, 1), (2, 3)], [(1, 3)], [(0, 2)]])
def test_a_command_that_pauses_gets_no_rate(init, sent):
    rows = [row for a, b in sent for row in numbers(goal, start_s=a, end_s=b)[1]]
    found = init({STATES: arm(), FORWARD: (message_types.FLOAT64_ARRAY, rows)})
    assert found.on(FORWARD).may_pause


def test_one_array_may_command_an_arm_and_its_gripper(init):
    command = numbers(lambda t: [*goal(t), opening(t)])
    found = init({STATES: arm(finger="finger_joint"), FORWARD: command})
    assert found.on(FORWARD).joints == (*UR, "finger_joint")
    assert found.on(FORWARD).of == "joint_states"
    assert found.rig.channels["gripper"].joints == ("finger_joint",)
    assert set(found.rig.channels["joint_states"].joints) == set(UR)


def test_a_grippers_goal_is_told_from_its_state(init):
    found = init(
        {
            STATES: arm(),
            "/gripper/state": numbers(lambda t: opening(t - 80 * MS), message_types.FLOAT64),
            "/gripper/goal": numbers(lambda t: float(opening(t) > 0.04), message_types.FLOAT32),
        }
    )
    for rig in (found.rig, found.inferred):
        assert rig.channels["gripper_state"].kind == "gripper"
        assert rig.channels["gripper_goal"].kind == "joint_command"
        assert rig.channels["gripper_goal"].of == "gripper_state"


def trajectory(time_ns):
    points = [point(goal(time_ns + after * MS), after) for after in (50, 100)]
    return build(message_types.JOINT_TRAJECTORY, header=header(0), joint_names=UR, points=points)


@pytest.mark.parametrize(
    ("stream", "rate_hz"),
    [(standard(trajectory), None), (standard(lambda t: point(goal(t))), 50), (jog(), 50)],
    ids=["trajectory", "point", "jog"],
)
def test_some_types_are_commands_under_any_name(init, stream, rate_hz):
    found = init({STATES: arm(), "/input": stream})
    command = found.on("/input")
    assert (command.kind, command.of, command.rate_hz) == ("joint_command", "joint_states", rate_hz)
    assert set(command.joints) == set(UR)
    assert kinds(found.inferred)["/input"] == "joint_command"


def test_cartesian_commands_are_told_from_measurements(init):
    expected = {
        "/target_frame": "pose_command",
        "/controller/current_pose": "pose",
        "/target_object/pose": "object_pose",
        "/target_wrench": "wrench_command",
        "/reference_sensor/wrench": "wrench",
        "/servo_node/delta_twist_cmds": "twist_command",
    }
    messages = {"twist": twist_message, "wrench": wrench_message}
    topics = [*expected, "/tool/twist", "/servo_node/current_twist"]
    makers = {t: next((m for w, m in messages.items() if w in t), pose_message) for t in topics}
    found = init({topic: standard(message) for topic, message in makers.items()})
    assert kinds(found.rig) == kinds(found.inferred) == expected
    assert found.on("/target_frame").of == "controller_current_pose"
    assert found.on("/target_wrench").of == "reference_sensor_wrench"
    servo = found.on("/servo_node/delta_twist_cmds")
    assert (servo.timeout_ms, servo.rate_hz) == (100, None)


@pytest.mark.parametrize(
    ("leader", "robot"),
    [
        ("/gello/joint_states", STATES),
        ("/a/joint_states", "/b/joint_states"),
        (STATES, "/target_arm/joint_states"),
        ("/teleop/input/joint_states", "/teleop/follower/joint_states"),
    ],
)
def test_of_two_joint_states_the_earlier_is_the_command(init, leader, robot):
    found = init({leader: arm(lag_ns=0, period_ms=40), robot: arm()})
    for rig in (found.rig, found.inferred):
        assert kinds(rig) == {leader: "joint_command", robot: "joints"}
        (command,) = rig.commands.values()
        assert rig.channels[command.of].topic == robot


def test_a_leader_with_its_own_names_is_put_in_the_robots_order(init):
    own = [f"motor_{letter}" for letter in "abcdef"]
    found = init({"/small/joint_states": arm(own, lag_ns=0), STATES: arm()})
    paired = dict(zip(found.on("/small/joint_states").joints, found.on(STATES).joints, strict=True))
    assert paired == dict(zip(own, UR, strict=True))


def test_two_arms_that_move_alike_are_both_robots_with_their_own_commands(init):
    found = init(
        {
            "/left/joint_states": arm(lag_ns=40 * MS),
            "/right/joint_states": arm(lag_ns=120 * MS),
            "/left/gello/joint_states": arm(lag_ns=0),
            "/right/gello/joint_states": arm(lag_ns=0),
        }
    )
    for rig in (found.rig, found.inferred):
        assert {name: command.of for name, command in rig.commands.items()} == {
            f"{side}_gello_joint_states": f"{side}_joint_states" for side in ("left", "right")
        }


def test_a_late_copy_of_the_joints_is_neither_a_robot_nor_a_sign_of_a_leader(init):
    found = init({"/franka/joint_states": arm(), STATES: arm(lag_ns=110 * MS, period_ms=30)})
    assert kinds(found.rig) == {"/franka/joint_states": "joints"}
    assert not found.inferred.commands
    assert "No command was found" in found.report["hints"][0]


def test_the_leader_is_drafted_and_the_controllers_reference_is_a_comment(init):
    found = init(
        {
            "/gello/joint_states": arm(lag_ns=0),
            "/arm_controller/controller_state": controller_state(),
            STATES: arm(),
        }
    )
    assert kinds(found.rig) == {"/gello/joint_states": "joint_command", STATES: "joints"}
    assert list(found.inferred.commands) == ["gello_joint_states"]
    reference = found.with_suggestions().rig.channels["arm_controller_controller_state_command"]
    assert (reference.kind, reference.of) == ("joint_command", "joint_states")


def test_settings_and_unknown_numbers_are_only_suggested_as_signals(init):
    found = init(
        {
            STATES: arm(),
            "/target_stiffness": numbers(lambda _: [300.0] * 6),
            "/target_temperature": numbers(lambda _: 20.0, message_types.FLOAT64),
            "/debug": numbers(lambda t: goal(t - 80 * MS)),
        }
    )
    assert kinds(found.rig) == kinds(found.inferred) == {STATES: "joints"}
    suggested = found.with_suggestions()
    assert suggested.rig.channels["debug"].kind == "signal"
    assert suggested.read("target_stiffness").values[0].tolist() == [300] * 6


def test_an_imu_is_drafted(init):
    def imu(time_ns):
        spreads = ("orientation", "angular_velocity", "linear_acceleration")
        return build(
            message_types.IMU,
            header=header(time_ns),
            orientation=pose_message(time_ns).pose.orientation,
            angular_velocity=vector(),
            linear_acceleration=vector(z=9.8),
            **{f"{name}_covariance": np.zeros(9) for name in spreads},
        )

    found = init({"/wrist/imu": standard(imu)})
    assert kinds(found.rig) == kinds(found.inferred) == {"/wrist/imu": "imu"}


def test_a_pose_is_suggested_from_the_real_frames(init):
    moving = transforms(("base_link", "upper"), ("upper", "wrist"), ("tool0", "left_finger"))
    fixed = transforms(("world", "base_link"), ("wrist", "tool0"), ("world", "table_tool"))
    found = init({STATES: arm(), "/tf": moving, "/tf_static": once(fixed)})
    assert "/tf" not in kinds(found.rig) | kinds(found.inferred)
    suggested = found.with_suggestions()
    tool = suggested.rig.channels["tool"]
    assert (tool.frame, tool.parent) == ("tool0", "base_link")
    assert suggested.read("tool").field("position")[-1] == pytest.approx([0.3, 0, 0])


def test_a_frankas_own_topics(init):
    def torques(time_ns):
        arrays = {"position": np.empty(0), "velocity": np.empty(0), "effort": goal(time_ns, 7)}
        return build(message_types.JOINT_STATE, header=header(time_ns), name=FRANKA, **arrays)

    state = custom(
        "franka_msgs/msg/FrankaRobotState",
        "float64[7] dtau_j\nsensor_msgs/JointState tau_ext_hat_filtered\n"
        "geometry_msgs/WrenchStamped k_f_ext_hat_k",
        [message_types.JOINT_STATE, message_types.WRENCH],
        lambda t: (np.zeros(7), torques(t), wrench_message(t)),
    )
    stuck = every(20, lambda t: joints(t, FRANKA, goal(T0, 7)))
    own = {
        "robot_state": state,
        "measured_joint_states": arm(FRANKA),
        "desired_joint_states": (message_types.JOINT_STATE, stuck),
        "last_desired_pose": standard(pose_message),
        "external_wrench_in_base_frame": standard(wrench_message),
    }
    streams = {f"/franka_robot_state_broadcaster/{name}": each for name, each in own.items()}
    found = init(streams | {"/franka_gripper/joint_states": gripper(["finger_1", "finger_2"])})
    assert not found.rig.commands
    assert not found.inferred.commands
    assert "taxels" not in found.text
    assert found.on("/franka_robot_state_broadcaster/external_wrench_in_base_frame").sign == -1
    suggested = found.with_suggestions()
    assert suggested.read("arm_torque").field("effort")[0] == pytest.approx(goal(T0, 7))
    assert suggested.read("wrist").field("force")[0] == pytest.approx(-goal(T0, 3))


def test_a_type_with_other_fields_than_usual_is_not_inferred(tmp_path):
    odd = custom(message_types.TWIST, "float64 speed", [], lambda _: (1.0,))
    bag = write_mcap(tmp_path / "a.mcap", {STATES: arm(), "/cmd_vel": odd})
    assert kinds(Recording(bag).rig) == {STATES: "joints"}
