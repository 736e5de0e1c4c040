"""The audit and the card on a rig whose commands are Cartesian, or sent on change."""

import numpy as np
import pytest
from builders import MS, T0, WRENCH, joints, vector, wrench

from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header
from contact_rig.rig import message_types as msg
from contact_rig.topics import Topic
from contact_rig_data.campaign import DatasetCard, admit, describe_source
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

RIG = """
name: bench
channels:
  arm: {kind: joints, topic: /arm, latency_measured: '2026-01-01'}
  gripper: {kind: gripper, topic: /gripper, latency_measured: '2026-01-01'}
  grip_goal: {kind: joint_command, topic: /grip_goal, of: gripper}
"""
CARTESIAN = """
  jog: {kind: twist_command, topic: /jog}
  push: {kind: wrench_command, topic: /push}
"""


def session(folder, rig, jog_hz=20):
    """The operator jogs for 0.6 s in every 1.4 s. Two other commands are sent now and then."""
    twist = build("geometry_msgs/msg/Twist", linear=vector(0.1), angular=vector())
    messages = [Message("/push", T0, wrench(T0))]
    for t in range(T0, T0 + 6000 * MS, 50 * MS):
        messages.append(Message("/arm", t, joints(t, "ab", [0, 1])))
        messages.append(Message("/gripper", t, encode(msg.FLOAT64, data=0.03)))
    for t in (T0, T0 + 3000 * MS):
        messages.append(Message("/grip_goal", t, encode(msg.FLOAT64, data=0.0)))
    ticks = np.arange(0, 6000, 1000 // jog_hz)
    for t in (T0 + ticks[ticks % 1400 < 600] * MS).tolist():
        messages.append(Message("/jog", t, encode(msg.TWIST, header=header(t), twist=twist)))
    types = {"/arm": msg.JOINT_STATE, "/jog": msg.TWIST, "/push": WRENCH}
    topics = [Topic(name, types.get(name, msg.FLOAT64)) for name in {m.topic for m in messages}]
    write_session(folder, rig, topics, sorted(messages, key=lambda m: m.time_ns), "import")
    return folder


@pytest.mark.parametrize(
    ("rig", "jog_hz", "status", "value"),
    [
        (RIG + CARTESIAN, 20, "passed", 20),
        (RIG + CARTESIAN, 5, "failed", 5),
        (RIG, 20, "not_measurable", None),
    ],
    ids=["brisk", "slow", "only a gripper's goal"],
)
def test_the_arms_fastest_command_sets_the_control_rate(cli, tmp_path, rig, jog_hz, status, value):
    items = cli("audit", session(tmp_path / "a", rig, jog_hz), "--json").json["items"]
    item = next(item for item in items if item["item"] == "control_rate")
    assert (item["status"], item["value"]) == (status, value)


def test_the_card_gives_a_command_that_may_pause_no_rate_and_no_latency(tmp_path):
    recording = Recording(session(tmp_path / "a", RIG + CARTESIAN))
    card = DatasetCard()
    card.add(describe_source(recording, admit(recording, recording.episodes()), None))
    card.write(tmp_path, "set", "hdf5", 30, 180)
    text = (tmp_path / "README.md").read_text()
    assert (
        "| twist_command | not stated | no fixed rate | no fixed rate | none: a command |" in text
    )
    assert "latency was not measured" not in text
    assert "force-torque" not in text
