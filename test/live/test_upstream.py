"""The launch files and rosbag2's own tools."""

import os
import signal
import time
from pathlib import Path

import pytest
from builders import WRENCH, press_bag, wrench
from graph import alive, until

from contact_rig.incidents import read_incidents
from contact_rig.topics import Topic
from contact_rig_data.recording import Recording
from contact_rig_data.recording.delivery import check_delivery

pytestmark = pytest.mark.upstream

LAUNCH = Path(__file__).parents[2] / "launch"
ROS2 = ("ros2",)
WRIST = "wrist: {kind: wrench, topic: /wrench}"


def test_the_simulated_rig_launches_and_ends_by_itself(start, tmp_path):
    run = start(
        "launch", LAUNCH / "sim.launch.py", f"out:={tmp_path}/out", "episodes:=1", program=ROS2
    )
    assert run.wait() == 0
    recording = Recording(tmp_path / "out")
    assert recording.session.provenance.recorder == "rosbag2"
    assert check_delivery(recording).missing == {}
    assert "ERROR" not in run.output


def test_a_launched_rig_names_a_dead_node_and_stops_cleanly(start, graph, rig_file, tmp_path):
    publisher = graph.publisher("/wrench", WRENCH)
    words = f"rig:={rig_file(WRIST)}", f"out:={tmp_path}/out", "override:=a test"
    run = start("launch", LAUNCH / "rig.launch.py", *words, program=ROS2)
    until(
        lambda: publisher.publish(wrench(time.time_ns())) or "Recording to" in run.output,
        "the start",
    )
    nodes = run.nodes()
    os.kill(nodes["contact_rig_events.node"], signal.SIGKILL)
    run.wait_for("The node contact_rig_events died of SIGKILL. Restarting it.")
    until(lambda: any(i.end_ns for i in read_incidents(tmp_path / "out")), "the restart")
    nodes = run.nodes()
    run.interrupt()
    assert not any(map(alive, nodes.values()))
    assert (tmp_path / "out" / "bag" / "metadata.yaml").exists()


def test_launch_refuses_a_bad_rig_file(start, rig_file):
    rig = rig_file("wrist: {kind: wrnch, topic: /wrench}")
    run = start("launch", LAUNCH / "rig.launch.py", f"rig:={rig}", program=ROS2)
    assert run.wait() == 2
    assert "nearest is 'wrench'" in run.output
    assert "Traceback" not in run.output


def test_rosbag2_accepts_the_embedded_recorders_bag(start, graph, rig_file, tmp_path):
    words = "--rig", rig_file(WRIST), "--replay", press_bag(tmp_path / "bag", seconds=1)
    assert start("record", *words, "--out", tmp_path / "out", "--recorder", "embedded").wait() == 0
    info = start("bag", "info", tmp_path / "out" / "bag", program=ROS2)
    assert info.wait() == 0
    assert f"Topic: /wrench | Type: {WRENCH} | Count: 500" in info.output
    wrenches = graph.collect(Topic("/wrench", WRENCH))
    patient = "--delay", 2, "--wait-for-all-acked", 9000
    player = start("bag", "play", tmp_path / "out" / "bag", *patient, program=ROS2)
    graph.spin_until(lambda: len(wrenches) == 500, "all wrenches")
    assert player.wait() == 0
