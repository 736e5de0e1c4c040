"""The healthy rig passes, and each planted fault is caught by name."""

import io
import json
import math

import numpy as np
import pytest
from builders import MS, T0, wrench
from PIL import Image

from contact_rig import topics
from contact_rig.messages.message import Message
from contact_rig.messages.types import nanoseconds, stamp
from contact_rig_data.preflight import save_report
from contact_rig_data.preflight.report import known_arrivals

WRENCH, PAD, ARM, TOOL = "/wrist/wrench", "/left_tip/taxels", "/joint_states", "/tool/pose"
SCENE, INFO = "/scene/image/compressed", "/scene/camera_info"


def errors(report):
    assert all(finding.cure for finding in report.findings)
    return {(finding.code, finding.channel) for finding in report.errors}


def later(seconds):
    def change(message, t):
        message.header.stamp = stamp(nanoseconds(message.header.stamp) + round(1e9 * seconds(t)))

    return change


def force_x(value):
    return lambda m, t: setattr(m.wrench.force, "x", value(m.wrench.force.x, t))


def constant(level):
    def change(message, _):
        for vector in (message.wrench.force, message.wrench.torque):
            vector.x = vector.y = vector.z = level

    return change


def gain(factor):
    def change(message, t):
        pixels, file = np.asarray(Image.open(io.BytesIO(message.data))), io.BytesIO()
        Image.fromarray((pixels * factor(t)).clip(0, 255).astype(np.uint8)).save(file, "JPEG")
        message.data = np.frombuffer(file.getvalue(), np.uint8)

    return change


def array(name, index, value):
    def change(message, _):
        values = getattr(message, name).copy()
        values[index] = value(values[index])
        setattr(message, name, values)

    return change


def setting(name, **keys):
    return lambda t: t.rig["channels"][name].update(keys)


def edit(*arguments):
    return lambda t: t.edit(*arguments)


def drop(*arguments):
    return lambda t: t.drop(*arguments)


def unset_pose(message, _):
    position, orientation = message.pose.position, message.pose.orientation
    position.x = position.y = position.z = orientation.x = orientation.y = orientation.z = 0.0
    orientation.w = 1.0


def no_subtasks(message, _):
    message.kind = message.kind.replace("subtask", "note")


def always_moving(message, t):
    message.pose.position.x += 0.1 * t


# The code, the channels of the rig with the spoilt one first, and how it is spoilt.
FAULTS = [
    ("rate", "wrist", drop(WRENCH, 0, 99, 2)),
    ("gap", "wrist", drop(WRENCH, 2.2, 2.5)),
    ("silent", "left_tip tool", drop(PAD)),
    ("clock_offset", "tool gripper", edit(TOOL, later(lambda _: 2))),
    ("clock_jump", "tool gripper", edit(TOOL, later(lambda _: -0.2), 2.3)),
    ("latency_stale", "tool", setting("tool", latency_measured="2020-01-01")),
    ("latency_stale", "tool", setting("tool", latency_measured="last week")),
    ("bias", "wrist tool", edit(WRENCH, force_x(lambda x, _: x + 9))),
    ("bias", "wrist", setting("wrist", payload=None)),
    ("noise", "wrist tool", edit(WRENCH, force_x(lambda x, t: x + 3 * math.sin(314 * t)))),
    ("no_rest", "wrist tool", edit(TOOL, always_moving)),
    ("saturated", "wrist", setting("wrist", saturation=[7.0])),
    ("frozen", "wrist", edit(WRENCH, constant(0.1), 1.0, 1.5)),
    ("zeros", "wrist", edit(WRENCH, constant(0.0), 1.0, 1.5)),
    ("nan", "wrist", edit(WRENCH, force_x(lambda *_: math.nan), 1.0, 1.5)),
    ("dead_taxels", "left_tip", edit(PAD, array("normal", 5, lambda _: 0.0))),
    ("missing", "arm", setting("arm", joints=["elbow", "tail"])),
    ("joint_error", "arm_command arm", edit(ARM, array("position", 2, lambda x: x + 0.2))),
    ("intrinsics_missing", "scene", drop(INFO)),
    ("intrinsics_missing", "scene", edit(INFO, array("k", slice(None), lambda _: 0.0))),
    ("intrinsics_size", "scene", edit(INFO, lambda m, _: setattr(m, "width", 640))),
    ("intrinsics_invalid", "scene", edit(INFO, array("k", 2, lambda _: 900.0))),
    ("intrinsics_changed", "scene", edit(INFO, array("k", 0, lambda x: 1.1 * x), 3)),
    ("underexposed", "scene", edit(SCENE, gain(lambda _: 0.03))),
    ("overexposed", "scene", edit(SCENE, gain(lambda _: 8.0))),
    ("lighting", "scene", edit(SCENE, gain(lambda t: 1 + 0.15 * math.sin(60 * t)))),
    ("field_absent", "gripper tool", drop("/gripper/state", 2.4)),
    ("field_default", "tool", edit(TOOL, unset_pose)),
]


@pytest.mark.parametrize(("code", "names", "spoil"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_planted_fault_is_named(trial, code, names, spoil):
    rig = trial(*names.split())
    spoil(rig)
    assert (code, names.split()[0]) in errors(rig.judge())


@pytest.mark.parametrize("names", sorted({fault[1] for fault in FAULTS}))
def test_the_same_rigs_pass_without_the_fault(healthy, names):
    _, report = healthy(*names.split())
    assert errors(report) == set()


def test_the_whole_healthy_rig_passes_and_every_field_is_proven(trial):
    rig = trial()
    report = rig.judge()
    assert [finding.code for finding in report.findings] in ([], ["latency_unverified"])
    assert report.required == [*rig.rig["channels"], "subtasks"]
    assert json.loads(json.dumps(report.as_json(), allow_nan=False))["passed"]


def test_a_trial_without_subtasks_fails(trial):
    rig = trial("tool")
    rig.edit(topics.MARKS.name, no_subtasks, 2.4)
    (error,) = rig.judge().errors
    assert error.message == "The required field 'subtasks' is absent in episode 1."


def test_one_episode_is_no_trial(trial):
    rig = trial("tool")
    rig.drop(topics.MARKS.name, 2.4)
    rig.drop(topics.EPISODES.name, 2.4)
    assert errors(rig.judge()) == {("trial_incomplete", None)}


def test_a_sensor_tared_with_its_tool_on_has_no_bias(trial):
    rig = trial("wrist", "tool")
    weight = rig.recording().read("wrist").values[:200, 2].mean()
    rig = trial("wrist", "tool")
    rig.edit(WRENCH, lambda m, _: setattr(m.wrench.force, "z", m.wrench.force.z - weight))
    assert abs(weight) > 7
    assert errors(rig.judge()) == set()


def test_known_dead_taxels_can_be_accepted(trial):
    rig = trial("left_tip")
    rig.edit(PAD, array("normal", 5, lambda _: 0.0))
    rig.rig["preflight"]["max_dead_taxels"] = 1
    report = rig.judge()
    assert report.passed
    assert any("normal.5" in warning for warning in report.as_pass().warnings)


@pytest.mark.parametrize("shift_s", [0.58, -0.1, 0.03])
def test_stamps_that_moved_since_the_last_launch_are_caught_at_rest(trial, healthy, shift_s):
    rig, first_report = healthy("scene")
    save_report(rig, first_report)
    relaunched = trial("scene")
    relaunched.edit(SCENE, later(lambda _: shift_s))
    for _ in range(2):  # A failure does not become the new reference.
        report = relaunched.judge(arrivals=known_arrivals(rig))
        assert ("latency_changed", "scene") in errors(report)
        save_report(rig, report)


def test_taps_in_the_trial_show_a_latency_that_no_longer_holds(trial):
    rig = trial("wrist", "left_tip", "right_tip", "arm", "tool", taps=True)
    rig.rig["channels"]["left_tip"]["latency_ms"] += 30
    assert errors(rig.judge()) == {("misaligned", "left_tip")}


def test_a_drift_too_slow_for_a_preflight_but_not_for_a_session(trial):
    rig, noise = trial("wrist"), np.random.default_rng(0).normal(0, 0.01, (2000, 6))
    times = range(T0, T0 + 40_000 * MS, 20 * MS)
    rig.messages = [
        Message(WRENCH, t + 3 * MS, wrench(t + (t - T0) // 20_000, values))
        for t, values in zip(times, noise, strict=True)
    ]
    (drift,) = [error for error in rig.judge().errors if error.code == "clock_drift"]
    assert "In 30 minutes that makes 90 ms" in drift.message
