from contextlib import closing

import numpy as np
import pytest
from builders import MS, T0, WRENCH, joints, press_bag, wrench, write_bag

from contact_rig import topics
from contact_rig.marks import Mark
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import message_types
from contact_rig.topics import Topic
from contact_rig_data.bags import Reader, Writer
from contact_rig_data.labels import MarkFile, read_labels
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session
from contact_rig_events import Proposer, propose


def payloads(reader, topic):
    return [message.data for message in reader.messages([topic])]


def same_but_for_padding(recorded, original):
    """DDS pads a message to a multiple of four bytes."""
    pairs = zip(recorded, original, strict=True)
    return all(new[4 : len(old)] == old[4:] and len(new) - len(old) < 4 for new, old in pairs)


def offline_events(recording):
    return propose(recording.rig, recording.blocks(Proposer(recording.rig).channels))


@pytest.mark.alone
def test_a_real_robots_bag_is_recorded_whole_with_the_same_events(start, data, recorder, tmp_path):
    folder, out = data("franka_contacts"), tmp_path / "out"
    words = "--rig", folder / "rig.yaml", "--replay", folder / "a4", "--recorder", recorder
    run = start("record", *words, "--out", out)
    assert run.wait() == 0, run.output
    recording, original = Recording(out), Reader(folder / "a4")
    for topic in original.topics:
        assert same_but_for_padding(payloads(recording.reader, topic), payloads(original, topic))
    live = recording.proposed_events()
    assert sum(event.kind == "onset" for event in live) == 15
    assert (
        live == offline_events(recording) == offline_events(Recording(folder / "a4", recording.rig))
    )
    proposals = [message.id for message in recording.decoded(topics.EVENTS)]
    assert sorted(proposals) == sorted(event.id for event in live)
    frames = recording.decoded(topics.FRAMES)
    assert [sum(len(f.channels[i].sample_times_ns) for f in frames) for i in range(3)] == [3161] * 3
    assert abs(nanoseconds(frames[0].header.stamp) - original.span[0]) < 50 * MS


@pytest.mark.alone
def test_a_device_clock_is_mapped_once_and_a_replay_can_be_replayed(start, rig_file, tmp_path):
    bag = press_bag(tmp_path / "bag", seconds=2.5, device_offset_ns=-T0 + 9000 * MS)
    rig = rig_file("wrist: {kind: wrench, topic: /wrench, clock: device}")
    for source, out in ((bag, tmp_path / "a"), (tmp_path / "a", tmp_path / "b")):
        run = start("record", "--rig", rig, "--replay", source, "--out", out)
        assert run.wait() == 0, run.output
        recording = Recording(out)
        events = recording.proposed_events()
        assert events == offline_events(recording)
        assert [event.kind for event in events] == ["onset", "release"]
        assert events[0].time_ns == pytest.approx(T0 + 900 * MS, abs=100 * MS)
        fused = [frame.channels[0].sample_times_ns for frame in recording.decoded(topics.FRAMES)]
        np.testing.assert_array_equal(np.concatenate(fused), recording.read("wrist").time_ns)


def test_a_replay_waits_for_its_subscriber(start, graph, tmp_path):
    run = start("replay", press_bag(tmp_path / "bag", seconds=0.5))
    graph.spin_until(lambda: graph.node.count_publishers("/wrench"), "the replay")
    wrenches = graph.collect(Topic("/wrench", "geometry_msgs/msg/WrenchStamped"))
    graph.spin_until(lambda: len(wrenches) == 250, "all wrenches")
    assert nanoseconds(wrenches[0].header.stamp) == T0
    assert run.wait() == 0


def test_a_ros1_bag_is_replayed_as_ros2(start, data, rig_file, tmp_path):
    bag, topic = data("bag_formats/image_encodings") / "raw.bag", "/spot/camera/hand_color/image"
    rig = rig_file(f"hand: {{kind: camera, topic: {topic}}}")
    run = start("record", "--rig", rig, "--replay", bag, "--out", tmp_path / "out")
    assert run.wait() == 0, run.output
    recording = Recording(tmp_path / "out")
    (new,), (old,) = (r.read("hand").payloads for r in (recording, Recording(bag, recording.rig)))
    np.testing.assert_array_equal(new.pixels(), old.pixels())


def test_a_cut_session_keeps_its_marks_and_its_history(start, rig_file, tmp_path):
    rig, cut = rig_file("wrist: {kind: wrench, topic: /wrench}"), tmp_path / "cut"
    messages = Reader(press_bag(tmp_path / "bag", seconds=1)).messages()
    write_session(cut, rig.read_text(), [Topic("/wrench", WRENCH)], messages, "test")
    marks = [Mark("start", "insert", T0, 1, 0), Mark("discard", "", T0 + MS, 2, 0)]
    with closing(MarkFile(cut)) as labels:
        labels.append(marks)
    file = cut / "bag" / "bag_0.mcap"
    file.write_bytes(file.read_bytes()[:30_000])
    run = start("record", "--rig", rig, "--replay", cut, "--out", tmp_path / "out")
    assert run.wait() == 0, run.output
    recording = Recording(tmp_path / "out")
    assert recording.marks() == marks
    assert "cut short" in recording.incidents()[0].describe()


def test_a_misspelt_joint_is_refused_before_the_replay(cli, rig_file, tmp_path):
    bag = write_bag(
        tmp_path / "b", {"/j": (message_types.JOINT_STATE, [(T0, joints(T0, ["a", "b"], [1, 2]))])}
    )
    rig = rig_file("arm: {kind: joints, topic: /j, joints: [a, B]}")
    result = cli("record", "--rig", rig, "--replay", bag, "--out", tmp_path / "out")
    assert (result.status, "no joint 'B'. The nearest is 'b'" in result.err) == (2, True)


def test_a_type_that_is_not_installed_is_skipped_with_a_warning(start, rig_file, tmp_path):
    with Writer(tmp_path / "bag") as writer:
        writer.add_topic("/wrench", Schema.standard(WRENCH))
        writer.add_topic("/odd", Schema("vendor_msgs/msg/Odd", "uint8 value"))
        writer.write(Message("/wrench", T0, wrench(T0)))
        writer.write(Message("/odd", T0, b"\0\1\0\0\7"))
    rig = rig_file("wrist: {kind: wrench, topic: /wrench}")
    run = start("record", "--rig", rig, "--replay", tmp_path / "bag", "--out", tmp_path / "out")
    assert run.wait() == 0, run.output
    assert "/odd is not replayed. The message type vendor_msgs/msg/Odd is not" in run.output
    assert len(Recording(tmp_path / "out").read("wrist")) == 1


@pytest.mark.parametrize("starts", ["before", "meanwhile"])
def test_a_replay_refuses_to_mix_with_a_live_driver(start, graph, rig_file, tmp_path, starts):
    """The bag outlasts the wait for discovery, however slow that is."""
    rows = [(t, wrench(t)) for t in range(T0, T0 + 100_000 * MS, 100 * MS)]
    bag = write_bag(tmp_path / "bag", {"/wrench": (WRENCH, rows)})
    heard = graph.collect(topics.Topic("/wrench", WRENCH))
    if starts == "before":
        graph.publisher("/wrench", WRENCH)
    rig = rig_file("wrist: {kind: wrench, topic: /wrench}")
    run = start("record", "--rig", rig, "--replay", bag, "--out", tmp_path / "out")
    if starts == "meanwhile":
        graph.spin_until(lambda: heard, "the replay")
        graph.publisher("/wrench", WRENCH)
    assert run.wait() == 2
    assert "Another node publishes /wrench" in run.output


@pytest.mark.alone
def test_the_demo_records_every_sample_and_scores_its_events(start, tmp_path):
    out = tmp_path / "demo"
    run = start("demo", "--out", out, "--episodes", 2, "--audio", "--optical")
    assert run.wait() == 0, run.output
    recording = Recording(out)
    assert [episode.complete for episode in recording.episodes()] == [True, True]
    (totals,) = recording.decoded(topics.PUBLISHED)
    sent = dict(zip(totals.topics, totals.counts.tolist(), strict=True))
    assert sent == {topic: recording.reader.topics[topic].count for topic in sent}
    assert sent.keys() >= {channel.topic for channel in recording.rig.channels.values()}
    assert recording.proposed_events() == offline_events(recording) != []
    assert all(episode.subtasks for episode in recording.episodes())
    assert [f.recovered for f in recording.episodes()[1].failures] == [True]
    assert len(list(out.glob("calibration_*.json"))) == 2
    assert "Preflight" in run.output
    assert all(word in run.output for word in ("rate Hz", "precision"))
    assert (out / "overview.png").read_bytes().startswith(b"\x89PNG")


def test_a_replay_inherits_a_withdrawal_and_a_discard(start, cli, rig_file, tmp_path):
    rig = rig_file("wrist: {kind: wrench, topic: /wrench}")
    bag = press_bag(tmp_path / "bag", seconds=0.5)
    first = tmp_path / "campaign" / "first"
    run = start("record", "--rig", rig, "--replay", bag, "--out", first, "--operator", "op_07")
    assert run.wait() == 0, run.output
    both = cli("coverage", bag, first, "--keep-faulty", "--json").json
    assert [each["reason"] for each in both["left_out"]] == ["copy"]
    cli("labels", "discard", first, "--episode", 0, "--author", "op_09")
    cli("consent", "withdraw", "op_07", first.parent)
    run = start("record", "--rig", rig, "--replay", first, "--out", tmp_path / "second")
    assert run.wait() == 0, run.output
    (listed,) = cli("consent", "list", tmp_path / "second", "--json").json["operators"]
    assert (listed["operator"], listed["status"]) == ("op_07", "withdrawn")
    assert (tmp_path / "second" / "consent.jsonl").is_file()
    assert read_labels(Recording(tmp_path / "second")).episodes[0].discarded
