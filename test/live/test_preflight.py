import time

import numpy as np
import pytest
from builders import WRENCH, joints, wrench
from graph import until

from contact_rig.rig import load_rig, message_types
from contact_rig.ros.interfaces import message_class
from contact_rig_bringup.preflight import simulated_preflight
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_data.preflight import NoPassError, find_pass, last_report

WRIST = "wrist: {kind: wrench, topic: /wrench}"


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.mark.alone
def test_the_healthy_simulated_rig_passes(tmp_path):
    settings = SimSettings(cameras=False)
    report, passed = simulated_preflight(settings, tmp_path / "sessions")
    assert report.errors == []
    assert report.required == [*settings.channels, "subtasks"]
    assert find_pass(Simulation(settings).rig) == passed
    assert not list((tmp_path / "sessions").iterdir())


def test_the_command_marks_a_trial_and_reads_qos_from_the_graph(start, graph, rig_file, tmp_path):
    publisher = graph.publisher("/wrench", WRENCH, reliable=False, latched=True)
    graph.publisher("/wrench", WRENCH)
    rig, random = rig_file(WRIST, rest="preflight: {trial_s: 1.5}"), np.random.default_rng(0)
    run = start("preflight", "--rig", rig, "--seconds", 2, "--out", tmp_path / "sessions")

    def sense():
        publisher.publish(wrench(time.time_ns(), random.normal(0, 0.01, 6)))
        return run.process.poll() is not None

    until(sense, "the end of the preflight", every_s=0.005)
    assert run.wait() == 1, run.output
    for title in ("error: two_publishers", "qos_best_effort (wrist)", "qos_latched (wrist)"):
        assert title in run.output
    assert last_report(load_rig(rig)).required == ["wrist", "subtasks"], run.output


def test_a_silent_command_passes_while_its_controller_listens(start, graph, rig_file, tmp_path):
    publisher = graph.publisher("/joint_states", message_types.JOINT_STATE)
    commands = message_class(message_types.FLOAT64_ARRAY)
    graph.node.create_subscription(commands, "/commands", lambda _: None, 1)
    rig = rig_file(
        "arm: {kind: joints, topic: /joint_states}",
        "arm_command: {kind: joint_command, topic: /commands, of: arm}",
        rest="preflight: {trial_s: 1.5, max_loss_percent: 100}",
    )
    run = start("preflight", "--rig", rig, "--seconds", 2, "--out", tmp_path / "sessions")
    random = np.random.default_rng(0)

    def sense():
        publisher.publish(joints(time.time_ns(), ["pan", "lift"], random.normal(1, 1e-4, 2)))
        return run.process.poll() is not None

    until(sense, "the end of the preflight", every_s=0.005)
    report = last_report(load_rig(rig))
    assert [f.code for f in report.findings if f.channel == "arm_command"] == ["command_silent"]
    assert {f.channel for f in report.errors} <= {"arm"}, run.output  # A busy host leaves gaps.
    assert report.required == ["arm", "subtasks"]
    assert len(report.action) == 2


def test_an_absent_topic_fails_by_name(cli, rig_file, tmp_path):
    rig = rig_file(WRIST, rest="record: {startup_s: 0.5}")
    result = cli("preflight", "--rig", rig, "--out", tmp_path / "sessions", "--json")
    errors = [
        (f["code"], f["channel"]) for f in result.json["findings"] if f["severity"] == "error"
    ]
    assert (result.status, errors) == (1, [("topic_absent", "wrist")])
    with pytest.raises(NoPassError, match="topic_absent"):
        find_pass(load_rig(rig))


def test_a_full_disk_fails_before_anything_starts(cli, rig_file, tmp_path):
    rig = rig_file(WRIST, rest="record: {reserve_mb: 1e9}")
    result = cli("preflight", "--rig", rig, "--out", tmp_path)
    assert result.status == 1
    assert "error: disk_space" in result.out
