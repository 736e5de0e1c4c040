"""Preflight says what the state and the action will be, and bears with a silent command."""

import json

import pytest

from contact_rig_bringup.sim.scene import JOINTS
from contact_rig_cli.reports import print_preflight
from contact_rig_data.export.run import export
from contact_rig_data.export.settings import ExportSettings
from contact_rig_data.preflight import find_pass, save_report
from contact_rig_data.preflight.report import result_file

ROBOT = ("wrist", "arm", "gripper", "arm_command", "gripper_command")
GOAL = "/gripper/goal"


def codes(report):
    return {(f.code, f.channel) for f in report.findings if f.code != "latency_unverified"}


def test_the_state_and_the_action_are_those_of_the_export(trial, tmp_path, capsys):
    rig = trial(*ROBOT)
    report = rig.judge()
    export([rig.recording().path], tmp_path / "set", ExportSettings(fps=5))
    features = json.loads((tmp_path / "set/meta/info.json").read_text())["features"]
    assert codes(report) == set()
    assert report.as_json()["state"] == features["observation.state"]["names"]
    assert report.as_json()["action"] == features["action"]["names"]
    print_preflight(report)
    assert f"Action, 7 numbers: {report.action[0]}" in capsys.readouterr().out


def test_a_rig_without_a_command_is_told_the_cures(trial, capsys):
    report = trial("arm").judge()
    assert report.passed
    assert codes(report) == {("no_action", None)}
    print_preflight(report)
    printed = capsys.readouterr().out
    for words in ("Action: none", "command channel", "kinesthetic", "--action next-state"):
        assert words in printed


def test_a_hand_guided_rig_has_its_next_positions_as_its_action(trial):
    rig = trial("arm")
    rig.rig["capture"]["method"] = "kinesthetic"
    report = rig.judge()
    assert codes(report) == set()
    assert len(report.action) == len(JOINTS)


@pytest.mark.parametrize("is_in_the_bag", [True, False])
def test_silent_commands_pass_and_still_give_the_action(trial, is_in_the_bag):
    rig = trial(*ROBOT)
    rig.rig["channels"]["arm_command"]["rate_hz"] = None
    for topic in (GOAL, "/joint_commands"):
        rig.drop(topic)
        rig.topics = [each for each in rig.topics if is_in_the_bag or each.name != topic]
    report = rig.judge()
    assert report.passed
    assert codes(report) == {("command_silent", name) for name in ROBOT[3:]}
    assert report.action == report.state[:7]
    assert report.required == [*ROBOT[:3], "subtasks"]


def test_a_silent_command_that_declares_a_rate_fails(trial):
    rig = trial("arm", "arm_command")
    rig.drop("/joint_commands")
    assert ("silent", "arm_command") in {(f.code, f.channel) for f in rig.judge().errors}


def test_a_command_needs_no_measured_latency(trial):
    rig = trial("arm", "arm_command")
    rig.rig["channels"]["arm_command"]["latency_measured"] = "2020-01-01"
    assert codes(rig.judge()) == set()


def test_a_stored_pass_holds_without_a_state_and_an_action(trial):
    rig = trial("gripper")
    path = save_report(rig.recording().rig, rig.judge())
    stored = json.loads(path.read_text())
    for key in ("state", "action", "export_notes"):
        del stored[key]
    result_file(rig.recording().rig).write_text(json.dumps(stored))
    assert find_pass(rig.recording().rig).time == stored["time"]
