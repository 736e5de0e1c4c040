import os
import signal
import sys
import time

import pytest
from builders import MS, WRENCH, image, press_bag, wrench
from graph import PATIENCE_S, alive, until
from peers import in_namespaces

from contact_rig.incidents import read_incidents
from contact_rig.marks import Mark
from contact_rig.messages.types import encode
from contact_rig.rig import message_types
from contact_rig.taxonomy import load_taxonomy
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_data.recording import Recording

UNCHECKED = "--override", "a test"
WRIST = "wrist: {kind: wrench, topic: /wrench}"


@pytest.fixture
def recording_wrist(start, graph, rig_file, tmp_path):
    """A live recording that has begun with one sample, and the publisher of its one channel."""
    publisher = graph.publisher("/wrench", WRENCH)
    run = start("record", "--rig", rig_file(WRIST), "--out", tmp_path / "out", *UNCHECKED)
    graph.wait_for_subscribers(publisher, 3)
    send(publisher, 1)
    run.wait_for("Recording to")
    return run, publisher


def send(publisher, count):
    for _ in range(count):
        publisher.publish(wrench(time.time_ns()))


def test_best_effort_and_latched_topics_arrive_whole(start, graph, rig_file, recorder, tmp_path):
    wrenches = graph.publisher("/wrench", WRENCH, reliable=False)
    images = graph.publisher("/image", message_types.IMAGE, reliable=False)
    controller = graph.publisher("/controller/wrench", WRENCH, latched=True)
    controller.publish(wrench(time.time_ns() - 60_000 * MS))
    note = graph.publisher("/note", "std_msgs/msg/String", latched=True)
    note.publish(encode("std_msgs/msg/String", data="once"))
    channels = (
        WRIST,
        "scene: {kind: camera, topic: /image}",
        "old: {kind: wrench, topic: /controller/wrench}",
    )
    rig = rig_file(*channels, rest="record: {topics: [/note]}")
    run = start(
        "record", "--rig", rig, "--out", tmp_path / "out", "--recorder", recorder, *UNCHECKED
    )
    for publisher, count in ((wrenches, 3), (images, 2), (controller, 3), (note, 1)):
        graph.wait_for_subscribers(publisher, count)
    send(controller, 1)
    until(lambda: (tmp_path / "out" / "bag").exists(), "the folder")

    def probes_have_arrived():
        """A best-effort publisher cannot tell when a subscriber has found it in turn."""
        images.publish(image(time.time_ns(), "rgb8", 1, 1, bytes(3)))
        send(wrenches, 1)
        if "Recording to" not in run.output:
            return False
        return all(map(len, Recording(tmp_path / "out").read_all(["wrist", "scene"]).values()))

    until(probes_have_arrived, "both streams on the disk", every_s=0.1)
    start_ns = time.time_ns()
    for _ in range(60):
        images.publish(image(time.time_ns(), "rgb8", 480, 640, bytes(480 * 640 * 3)))
        send(wrenches, 33)
        time.sleep(1 / 30)  # The camera's own pace.
    assert run.interrupt() == 0, run.output
    recording = Recording(tmp_path / "out")
    counts = [(recording.read(name).time_ns >= start_ns).sum() for name in ("wrist", "scene")]
    counts += [recording.reader.topics[topic].count for topic in ("/note", "/controller/wrench")]
    assert counts == [60 * 33, 60, 1, 1]


def test_a_silent_publisher_is_refused(start, graph, rig_file, tmp_path):
    graph.publisher("/wrench", WRENCH)
    rig = rig_file(WRIST, rest="record: {startup_s: 4}")
    run = start("record", "--rig", rig, "--out", tmp_path / "out", *UNCHECKED)
    assert run.wait() == 2
    assert "No message came on /wrench (channel 'wrist')" in run.output
    assert "Recording to" not in run.output


def test_production_needs_a_preflight_pass_or_a_reason(start, graph, rig_file, tmp_path):
    graph.publisher("/wrench", WRENCH)
    run = start("record", "--rig", rig_file(WRIST), "--out", tmp_path / "out")
    assert (run.wait(), "no preflight pass" in run.output) == (1, True)
    assert not (tmp_path / "out").exists()


def test_a_stopped_channel_is_announced_and_flags_the_episode(recording_wrist, tmp_path):
    run, publisher = recording_wrist
    with MarkClient(timeout_s=PATIENCE_S) as client:
        client.wait()
        client.mark(Mark("start", "pick_place"))
        for _ in range(100):
            send(publisher, 1)
            time.sleep(0.01)  # The sensor's own pace.
        run.wait_for("Channel 'wrist' has stopped")
        until(lambda: client.spin(0.02) or client.status.flags, "the flag")
    assert run.interrupt() == 0, run.output
    (episode,) = Recording(tmp_path / "out").episodes()
    assert {flag.channel for flag in episode.flags} == {"wrist"}


def test_killing_everything_loses_no_acknowledged_mark(recording_wrist, tmp_path):
    run, publisher = recording_wrist
    until(lambda: send(publisher, 20) or len(Recording(tmp_path / "out").read("wrist")), "samples")
    with MarkClient(timeout_s=PATIENCE_S) as client:
        client.wait()
        (acknowledged,) = client.mark(Mark("note", text="kept")).marks
        pids = [run.process.pid, *run.nodes().values()]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in pids:
                os.kill(pid, number)
    run.wait()
    recording = Recording(tmp_path / "out")
    assert (recording.reader.truncated, recording.marks()) == (True, [acknowledged])
    assert len(recording.read("wrist")) > 0


def test_ctrl_c_closes_the_bag_and_leaves_no_process(recording_wrist, tmp_path):
    run, publisher = recording_wrist
    nodes = run.nodes()
    send(publisher, 500)
    assert run.interrupt() == 0, run.output
    assert len(nodes) == 4
    assert not any(map(alive, nodes.values()))
    recording = Recording(tmp_path / "out")
    assert (recording.reader.truncated, len(recording.read("wrist"))) == (False, 501)
    assert (tmp_path / "out" / "bag" / "metadata.yaml").exists()
    assert "Traceback" not in run.output
    assert "provenance lacks: --operator; --consent" in run.output
    assert recording.session.provenance.override == "a test"
    assert recording.session.taxonomy == load_taxonomy(None)


@pytest.mark.parametrize("node", ["contact_rig_events", "contact_rig_sync"])
def test_a_crashed_node_is_named_and_restarted_and_no_raw_sample_is_lost(
    recording_wrist, tmp_path, node
):
    run, publisher = recording_wrist
    os.kill(run.node(f"{node}.node"), signal.SIGKILL)
    run.wait_for(f"{node} died of SIGKILL. Restarting it.")
    send(publisher, 100)
    until(lambda: any(i.end_ns for i in read_incidents(tmp_path / "out")), "the restart")
    assert run.interrupt() == 0, run.output
    recording = Recording(tmp_path / "out")
    assert len(recording.read("wrist")) == 101
    (incident,) = recording.incidents()
    assert (incident.node, incident.start_ns < incident.end_ns) == (node, True)


def test_a_crashed_recorder_goes_on_in_the_same_session(start, graph, rig_file, recorder, tmp_path):
    publisher, out = graph.publisher("/wrench", WRENCH), tmp_path / "out"
    run = start(
        "record", "--rig", rig_file(WRIST), "--out", out, "--recorder", recorder, *UNCHECKED
    )
    until(lambda: send(publisher, 1) or "Recording to" in run.output, "the start")
    until(lambda: send(publisher, 20) or len(Recording(out).read("wrist")), "samples on the disk")
    os.kill(run.node("contact_rig_bringup.recorder.node"), signal.SIGKILL)
    until(lambda: run.output.count("Recording to") == 2, "the restart")
    before = len(Recording(out).read("wrist"))
    until(lambda: send(publisher, 20) or len(Recording(out).read("wrist")) > before, "more samples")
    assert run.interrupt() == 0, run.output
    recording = Recording(out)
    assert recording.reader.truncated
    assert [incident.node for incident in recording.incidents()] == ["contact_rig_recorder"]
    assert Recording(out / "bag_1").session == recording.session


def test_recording_stops_cleanly_before_the_disk_fills(start, graph, rig_file, recorder, tmp_path):
    """The disk is 200 MB in a mount namespace, so that no other test writes to it."""
    disk = tmp_path / "disk"
    disk.mkdir()
    script = (
        'mount -t tmpfs -o size=200m small "$0" && "$@"; status=$?; '
        'cp -r "$0/out" "$0/.."; exit $status'
    )
    program = [*in_namespaces("--mount"), "sh", "-c", script, disk]
    program += [sys.executable, "-m", "contact_rig_cli"]
    images = graph.publisher("/image", message_types.IMAGE)
    rig = rig_file("scene: {kind: camera, topic: /image}", rest="record: {reserve_mb: 60}")
    words = "--rig", rig, "--out", disk / "out", "--recorder", recorder, *UNCHECKED
    run = start("record", *words, program=program)
    frame = image(time.time_ns(), "rgb8", 480, 640, bytes(480 * 640 * 3))
    until(lambda: images.publish(frame) or run.process.poll() is not None, "the stop", 1 / 30)
    assert (run.wait(), "left on the disk" in run.output) == (1, True), run.output
    reader = Recording(tmp_path / "out").reader
    assert (reader.truncated, reader.topics["/image"].count > 0) == (False, True)


def test_nodes_close_the_bag_when_the_supervisor_is_killed(recording_wrist, tmp_path):
    run, publisher = recording_wrist
    nodes = run.nodes()
    send(publisher, 100)
    run.process.kill()
    until(lambda: not any(map(alive, nodes.values())), "the nodes to end")
    recording = Recording(tmp_path / "out")
    assert (recording.reader.truncated, len(recording.read("wrist"))) == (False, 101)


@pytest.mark.parametrize(
    ("channel", "startup_s", "expected"),
    [
        ("w: {kind: wrench, topic: /other}", 4, "lacks /other (channel 'w'). Its topics are: "),
        (
            "w: {kind: joints, topic: /wrench}",
            60,
            "/wrench carries geometry_msgs/msg/WrenchStamped",
        ),
        ("w: {kind: wrench, topik: /wrench}", 60, "nearest is 'topic'"),
    ],
)
def test_bad_input_gets_one_message_and_no_folder(
    start, graph, rig_file, tmp_path, channel, startup_s, expected
):
    graph.publisher("/wrench", WRENCH)
    rig = rig_file(channel, rest=f"record: {{startup_s: {startup_s}}}")
    run = start("record", "--rig", rig, "--out", tmp_path / "out")
    assert run.wait() == 2
    assert expected in run.output
    assert run.output.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_an_existing_folder_is_never_touched(cli, rig_file, tmp_path):
    bag = press_bag(tmp_path / "bag")
    before = {path: path.read_bytes() for path in bag.iterdir()}
    for words in (["record", "--rig", rig_file(WRIST)], ["demo"], ["simulate"]):
        result = cli(*words, "--out", bag)
        assert (result.status, "never overwritten" in result.err) == (2, True)
    assert {path: path.read_bytes() for path in bag.iterdir()} == before
