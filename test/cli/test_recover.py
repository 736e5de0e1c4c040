import shutil

import pytest
from builders import MS, T0, WRENCH, press_bag, wrench, write_bag
from mcap.reader import make_reader

from contact_rig.messages.message import Message
from contact_rig.topics import Topic
from contact_rig_data.bags import Reader
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

ROWS = [(T0 + i * MS, wrench(T0 + i * MS, [i] * 6)) for i in range(900)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def indexed_count(file):
    with file.open("rb") as stream:
        return make_reader(stream, validate_crcs=True).get_summary().statistics.message_count


def test_three_splits_with_no_metadata_and_the_last_cut_mid_chunk(cli, tmp_path):
    bag = tmp_path / "bag"
    bag.mkdir()
    for split in range(3):
        part = write_bag(tmp_path / "part", {"/w": (WRENCH, ROWS[300 * split : 300 * split + 300])})
        whole = (part / "part_0.mcap").read_bytes()
        end = whole.index(ROWS[850][1]) + 10 if split == 2 else None
        (bag / f"bag_{split}.mcap").write_bytes(whole[:end])
        shutil.rmtree(part)
    before = contents(bag)
    assert cli("inspect", bag, "--json").json["truncated"] is True
    assert cli("recover", bag, "--json").json["messages"] == 850
    copy = Reader(tmp_path / "bag_recovered")
    assert [message[1:] for message in copy.messages()] == ROWS[:850]
    assert not copy.truncated
    assert indexed_count(tmp_path / "bag_recovered" / "bag_recovered_0.mcap") == 850
    assert contents(bag) == before


def test_a_cut_session_keeps_its_description_and_its_files(cli, tmp_path):
    rig, session = "name: r\nchannels:\n  wrist: {kind: wrench, topic: /w}", tmp_path / "s"
    write_session(
        session, rig, [Topic("/w", WRENCH)], [Message("/w", *row) for row in ROWS], "test"
    )
    (session / "notes.txt").write_text("kept")
    (session / "bag" / "metadata.yaml").unlink()
    file = session / "bag" / "bag_0.mcap"
    file.write_bytes(file.read_bytes()[:60_000])
    assert Recording(file).session == Recording(session).session
    assert cli("recover", session, "--out", tmp_path / "whole").status == 0
    copy = Recording(tmp_path / "whole")
    assert (copy.session, copy.reader.count) == (Recording(session).session, Reader(file).count)
    assert "cut short" in copy.incidents()[0].describe()
    assert (tmp_path / "whole" / "notes.txt").read_text() == "kept"


def test_a_damaged_chunk_is_left_out_and_reported(cli, tmp_path):
    file = write_bag(tmp_path / "bag", {"/w": (WRENCH, ROWS)}) / "bag_0.mcap"
    file.write_bytes(file.read_bytes().replace(ROWS[420][1], ROWS[0][1]))
    result = cli("recover", file, "--out", tmp_path / "out", "--json")
    assert (result.json["messages"], result.json["damaged"]) == (800, 1)
    assert "damaged" in result.err


def test_reading_goes_on_after_a_zeroed_chunk_header(cli, tmp_path):
    file = write_bag(tmp_path / "bag", {"/w": (WRENCH, ROWS)}) / "bag_0.mcap"
    whole = file.read_bytes()
    start = whole.index(ROWS[200][1]) - 31 - 49  # Its message record, and the chunk's own head.
    file.write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
    result = cli("inspect", file, "--json")
    assert (result.json["messages"], result.json["truncated"]) == (800, True)
    assert "damaged in 1 place" in result.err
    assert cli("recover", file, "--out", tmp_path / "out", "--json").json["messages"] == 800


@pytest.mark.parametrize("out", ["bag", "bag/inside"])
def test_the_original_is_never_written_to(cli, tmp_path, out):
    before = contents(press_bag(tmp_path / "bag"))
    assert cli("recover", tmp_path / "bag", "--out", tmp_path / out).status == 2
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["killed_default", "killed_fastwrite"])
def test_bags_of_a_killed_rosbag2(cli, data, tmp_path, name):
    bag = data("bag_formats/kilted_recorder") / name
    assert cli("recover", bag, "--out", tmp_path / "out").status == 0
    assert indexed_count(tmp_path / "out" / "out_0.mcap") == Reader(bag).count
