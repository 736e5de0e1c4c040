"""Commands on real DDS: held in frames, healthy while silent, and recorded from the first."""

import sys
import time

from builders import MS, T0, WRENCH, joints, wrench
from foreign_bags import array, serialised, twist, write
from foreign_bags import joint_state as foreign_joints

from contact_rig import topics
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import message_types
from contact_rig.topics import Topic
from contact_rig_bringup.playlist import Playlist
from contact_rig_data.recording import Recording

SYNC = sys.executable, "-m", "contact_rig_sync.node"
ARM = "arm: {kind: joints, topic: /joint_states}"
GOAL = "goal: {kind: joint_command, topic: /goal}"
JOG = "jog: {kind: twist_command, topic: /jog, timeout_ms: 200}"


def test_commands_are_held_in_frames_and_healthy_while_silent(start, graph, rig_file):
    states = graph.publisher("/joint_states", message_types.JOINT_STATE)
    goals = graph.publisher("/goal", message_types.FLOAT64_ARRAY)
    jogs = graph.publisher("/jog", message_types.PLAIN_TWIST)
    frames = graph.collect(topics.FRAMES)
    reports = graph.collect(topics.DIAGNOSTICS)
    run = start("--rig", rig_file(ARM, GOAL, JOG), program=SYNC)
    for publisher in (states, goals, jogs):
        graph.wait_for_subscribers(publisher, 1)

    def run_arm_for(seconds):
        end_ns = time.time_ns() + round(seconds * 1e9)

        def has_passed():
            states.publish(joints(time.time_ns(), ["b", "finger", "a"], [0, 0, 0]))
            time.sleep(0.01)  # The arm's own pace.
            return frames and nanoseconds(frames[-1].header.stamp) > end_ns

        graph.spin_until(has_passed, "frames")

    run_arm_for(1.2)
    assert all({"goal", "jog"} <= set(frame.missing) for frame in frames)
    goals.publish(serialised(array([1, 2])))
    jogs.publish(serialised(twist([1] * 6)))
    run_arm_for(2.5)
    goals.publish(serialised(array([3, 4])))
    run_arm_for(0.5)

    held = [frame.channels[1] for frame in frames]
    held = held[[part.valid for part in held].index(True) :]
    assert all(part.valid and part.columns == ["position.b", "position.a"] for part in held)
    assert list(dict.fromkeys(tuple(part.value) for part in held)) == [(1, 2), (3, 4)]
    sent_ns, stopped_ns = (ns for frame in frames for ns in frame.channels[2].sample_times_ns)
    assert (stopped_ns - sent_ns, list(frames[-1].channels[2].value)) == (200 * MS, [0] * 6)
    own = [s for report in reports for s in report.status if s.hardware_id in ("/goal", "/jog")]
    assert {(status.level, status.message) for status in own} == {
        (own[0].OK, "no command yet"),
        (own[0].OK, "ok"),
    }
    assert "goal" not in run.output


def test_a_recording_needs_no_command_and_has_a_late_publishers_first(
    start, graph, rig_file, tmp_path
):
    wrenches = graph.publisher("/wrench", WRENCH)
    graph.collect(Topic("/goal", message_types.FLOAT64_ARRAY))  # The controller.
    goal = "goal: {kind: joint_command, topic: /goal, joints: [a]}"
    rig = rig_file("wrist: {kind: wrench, topic: /wrench}", goal, JOG)
    out = tmp_path / "out"
    run = start(
        "record", "--rig", rig, "--out", out, "--recorder", "embedded", "--override", "a test"
    )
    graph.wait_for_subscribers(wrenches, 3)
    wrenches.publish(wrench(time.time_ns()))
    run.wait_for("Recording to")
    graph.spin_until(lambda: graph.node.count_subscribers("/goal") == 3, "early subscriptions")
    goals = graph.publisher("/goal", message_types.FLOAT64_ARRAY)
    graph.wait_for_subscribers(goals, 3)
    time.sleep(1)  # A publisher cannot tell when a subscriber has found it in turn.
    goals.publish(serialised(array([7])))
    assert run.interrupt() == 0, run.output
    assert not [line for line in run.output.splitlines() if "WARN" in line and "jog" in line]
    recording = Recording(out, rig)
    assert (recording.read("goal").values.tolist(), len(recording.read("jog"))) == ([[7]], 0)
    assert "/goal" in [topic.name for topic in Playlist(out, recording.rig).topics]


def test_a_command_of_the_wrong_size_is_refused_before_a_replay(cli, rig_file, tmp_path):
    streams = {
        "/joint_states": [(T0, foreign_joints(T0, "abc", [0] * 3))],
        "/goal": [(T0, array([1, 2]))],
    }
    bag = write(tmp_path / "bag", streams)
    result = cli("record", "--rig", rig_file(ARM, GOAL), "--replay", bag, "--out", tmp_path / "out")
    assert (result.status, "Add 'joints" in result.err) == (2, True)
