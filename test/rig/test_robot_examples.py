"""Each robot's example rig file reads a bag of its drivers' topics, and gives an action."""

from pathlib import Path

import pytest
from builders import image, joints
from hostile import write_mcap
from robot_topics import (
    FRANKA,
    UR,
    arm,
    controller_state,
    every,
    goal,
    gripper,
    numbers,
    once,
    opening,
    pose_message,
    standard,
    transforms,
    twist_message,
    wrench_message,
)

from contact_rig.rig import load_rig, message_types
from contact_rig_data.export.state_action.vectors import describe_default
from contact_rig_data.recording import Recording

CONFIG = Path(__file__).parents[2] / "config"
ROBOTIQ = "robotiq_85_left_knuckle_joint"


def ur():
    return {
        "/force_torque_sensor_broadcaster/wrench": standard(wrench_message),
        "/joint_states": arm(UR, finger=ROBOTIQ),
        "/tcp_pose_broadcaster/pose": standard(pose_message),
        "/scaled_joint_trajectory_controller/controller_state": controller_state(UR),
        "/forward_position_controller/commands": numbers(goal),
        "/gripper_position_controller/commands": numbers(lambda t: [opening(t)]),
        "/servo_node/delta_twist_cmds": standard(twist_message),
        "/cartesian_compliance_controller/target_frame": standard(pose_message),
        "/cartesian_compliance_controller/target_wrench": standard(wrench_message),
        "/tf": transforms(("base_link", "wrist_3_link")),
        "/tf_static": once(transforms(("wrist_3_link", "tool0"))),
    }


def franka(namespace=""):
    state = f"{namespace}/franka_robot_state_broadcaster"
    fingers = ["fr3_finger_joint1", "fr3_finger_joint2"]
    width = numbers(lambda t: opening(t) / 0.08, message_types.FLOAT32)
    torques = every(20, lambda t: joints(t, FRANKA, effort=goal(t, 7)))
    return {
        f"{state}/external_wrench_in_stiffness_frame": standard(wrench_message),
        f"{state}/measured_joint_states": arm(FRANKA),
        f"{state}/external_joint_torques": (message_types.JOINT_STATE, torques),
        f"{state}/current_pose": standard(pose_message),
        f"{namespace}/fr3_arm_controller/controller_state": controller_state(FRANKA),
        f"{namespace}/franka_gripper/joint_states": gripper(fingers),
        f"{namespace}/gello/joint_states": arm(FRANKA, lag_ns=0),
        f"{namespace}/gripper/gripper_client/target_gripper_width_percent": width,
    }


def two_frankas():
    pictures = every(100, lambda t: image(t, "rgb8", 1, 1, b"abc"))
    camera = {"/camera/camera/color/image_raw": (message_types.IMAGE, pictures)}
    return franka("/left") | franka("/right") | camera


# The topics, and how many numbers the default action has.
EXAMPLES = {
    "ur": (ur, 6),
    "forward_controller": (ur, 6 + 1),
    "servo": (ur, 6 + 1),
    "cartesian_compliance": (ur, 9 + 6 + 1),
    "franka": (franka, 7 + 2),
    "gello": (franka, 7 + 1),
    "two_arm": (two_frankas, 2 * (7 + 1)),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_reads_its_topics_and_gives_an_action(name, cli, tmp_path):
    streams, width = EXAMPLES[name]
    path = CONFIG / f"{name}.yaml"
    bag = write_mcap(tmp_path / "a.mcap", streams())
    result = cli("inspect", bag, "--rig", path, "--json")
    assert result.status == 0, result.err
    assert all(channel["messages"] for channel in result.json["channels"].values())
    columns = {key: each.columns for key, each in Recording(bag, path).read_all().items()}
    assert len(describe_default(load_rig(path), columns).action) == width


def test_a_frankas_wrench_is_the_force_on_the_robot(tmp_path):
    bag = write_mcap(tmp_path / "a.mcap", franka())
    wrist = Recording(bag, CONFIG / "franka.yaml").read("wrist")
    assert wrist.field("force")[0] == pytest.approx(-goal(wrist.time_ns[0], 3))
