"""What a snapshot and ``drift`` make of each sort of command."""

import numpy as np
import pytest
from builders import MS, T0, WRENCH, joints, vector, wrench, write_bag

from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types as msg
from contact_rig.rig import parse_rig
from contact_rig_data.calibration import read_snapshots
from contact_rig_data.recording import Recording

RIG = """
name: bench
channels:
  arm: {kind: joints, topic: /arm}
  gripper: {kind: gripper, topic: /gripper}
  goal: {kind: joint_command, topic: /goal, of: arm}
  speeds: {kind: joint_command, topic: /speeds, of: arm}
  grip_goal: {kind: joint_command, topic: /grip_goal, of: gripper}
  jog: {kind: twist_command, topic: /jog}
  push: {kind: wrench_command, topic: /push}
"""


@pytest.fixture
def recording(tmp_path):
    """A still arm, 1 mrad off a goal that was sent once, and a gripper that an object blocks."""
    ticks = range(T0, T0 + 12_000 * MS, 20 * MS)
    layout = build("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    goal = encode(msg.FLOAT64_ARRAY, layout=layout, data=np.array([0.5, 1.0]))
    twist = build("geometry_msgs/msg/Twist", linear=vector(), angular=vector())
    streams = {
        "/arm": (msg.JOINT_STATE, [(t, joints(t, "ab", [0.501, 1.0])) for t in ticks]),
        "/gripper": (msg.FLOAT64, [(t, encode(msg.FLOAT64, data=0.03)) for t in ticks]),
        "/goal": (msg.FLOAT64_ARRAY, [(T0, goal)]),
        "/speeds": (msg.JOINT_STATE, [(t, joints(t, "ab", velocity=[0, 0])) for t in ticks]),
        "/grip_goal": (msg.FLOAT64, [(T0, encode(msg.FLOAT64, data=0.0))]),
        "/jog": (msg.TWIST, [(T0, encode(msg.TWIST, header=header(T0, "tool0"), twist=twist))]),
        "/push": (WRENCH, [(T0, wrench(T0, frame="base"))]),
    }
    (tmp_path / "rig.yaml").write_text(RIG)
    return Recording(write_bag(tmp_path / "bag", streams), tmp_path / "rig.yaml")


def test_only_an_arms_position_command_has_a_joint_error_and_it_stays_in_force(recording):
    for end in read_snapshots(recording):
        assert not end.baselines
        assert list(end.joint_errors) == ["goal"]
        assert end.joint_errors["goal"].mean == pytest.approx([0.001, 0])


def test_cartesian_commands_have_their_frames_and_headerless_ones_need_no_excuse(recording):
    for end in read_snapshots(recording):
        assert end.frame_ids == {"jog": "tool0", "push": "base"}
        assert not [key for key in end.unmeasured if "goal" in key or "joint_errors" in key]


def test_a_pose_from_tf_is_in_its_parent_and_a_field_in_its_own_frame(tmp_path):
    turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
    transform = build("geometry_msgs/msg/Transform", translation=vector(), rotation=turn)
    links = [
        build(msg.TRANSFORM, header=header(T0, parent), child_frame_id=child, transform=transform)
        for parent, child in (("world", "base"), ("base", "tool0"))
    ]
    bag = write_bag(tmp_path / "bag", {"/tf": (msg.TF, [(T0, encode(msg.TF, transforms=links))])})
    rig = """
    name: bench
    channels:
      target: {kind: pose_command, topic: /tf, frame: tool0, parent: world}
      link: {kind: pose, topic: /tf, field: 'transforms[1].transform'}
    """
    start = read_snapshots(Recording(bag, parse_rig(rig))).start
    assert start.frame_ids == {"target": "world", "link": "base"}


def test_drift_is_silent_about_other_commands(recording, cli, tmp_path):
    result = cli("drift", recording.path, "--rig", tmp_path / "rig.yaml", "--json")
    (session,) = result.json["sessions"]
    assert [drift["channel"] for drift in session["drift"]] == ["goal"]
    assert (result.status, session["unmeasured"]) == (0, {})
