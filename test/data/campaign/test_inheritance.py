"""Whatever is made from a session keeps its operator, and learns of their withdrawal."""

import shutil

import numpy as np
import pytest
from builders import press_bag
from hands_builders import Grasp

from contact_rig import topics
from contact_rig.messages.message import Message
from contact_rig.messages.schema import Schema
from contact_rig.rig import parse_rig
from contact_rig_data.bags import Reader, Writer
from contact_rig_data.campaign import admit
from contact_rig_data.campaign.inheritance import hand_down_consent, replay_provenance
from contact_rig_data.labels import read_labels
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance, Session

RIG = parse_rig("name: bench\nchannels:\n  wrist: {kind: wrench, topic: /wrench}\n")


def record(folder, provenance, source):
    """A session with the wrench of ``source``, which its bag describes as a recorder's does."""
    session = Session(provenance, RIG)
    reader = Reader(source)
    with Writer(session.create(folder)) as writer:
        writer.add_topic(topics.SESSION.name, Schema.standard(topics.SESSION.msgtype), True)
        writer.add_topic("/wrench", reader.topics["/wrench"].schema)
        writer.write(Message(topics.SESSION.name, reader.span[0], session.encode()))
        for message in reader.messages(["/wrench"]):
            writer.write(message)
    return folder


def replay(cli, session, out, operator=""):
    source = Recording(session)
    record(
        out,
        replay_provenance(Provenance("replay", "offline", operator=operator), source),
        session / "bag",
    )
    hand_down_consent(source, out)
    return out


def renamed_replay(cli, session, out):
    return replay(cli, session, out, "op_99")


def recovery(cli, session, out):
    assert cli("recover", session, "--out", out).status == 0
    return out


def recovered_bag(cli, session, out):
    return recovery(cli, session / "bag", out)


def whole_copy(cli, session, out):
    return shutil.copytree(session, out)


def bag_folder(cli, session, out):
    return shutil.copytree(session / "bag", out)


def one_file(cli, session, out):
    return shutil.copy(next(session.glob("bag/*.mcap")), out.with_suffix(".mcap"))


def file_of_a_replay(cli, session, out):
    return one_file(cli, renamed_replay(cli, session, out.with_name("between")), out)


MADE = [replay, renamed_replay, recovery, recovered_bag]
COPIED = [whole_copy, bag_folder, one_file, file_of_a_replay]


def is_admitted(path):
    recording = Recording(path)
    return bool(admit(recording, recording.episodes()).episodes)


@pytest.fixture
def session(tmp_path):
    provenance = Provenance("live", "offline", operator="op_07", consent="form-12")
    return record(tmp_path / "all" / "monday", provenance, press_bag(tmp_path / "raw", 0.2))


@pytest.fixture
def other_user(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "other_user"))


@pytest.mark.parametrize("derive", MADE + COPIED)
def test_a_withdrawal_reaches_what_was_derived_before_and_after_it(cli, session, tmp_path, derive):
    for name in ("before", "after"):
        (tmp_path / name).mkdir()
    before = derive(cli, session, tmp_path / "before" / "new")
    assert is_admitted(before)
    assert cli("consent", "withdraw", "op_07", session.parent).status == 0
    after = derive(cli, session, tmp_path / "after" / "new")
    for derived in (before, after):
        assert not is_admitted(derived)
        assert cli("coverage", derived, "--keep-faulty", "--json").json["episodes"] == 0
        listed = cli("consent", "list", derived, "--json").json["operators"]
        assert {row["operator"]: row["status"] for row in listed}["op_07"] == "withdrawn"
    cli("consent", "restore", "op_07", session.parent, "--note", "form-31")
    assert is_admitted(before) and is_admitted(after)


@pytest.mark.parametrize("derive", MADE)
def test_another_user_learns_of_it_from_the_original(cli, session, tmp_path, other_user, derive):
    derived = derive(cli, session, tmp_path / "new")
    cli("consent", "withdraw", "op_07", session.parent)
    other_user()
    assert not is_admitted(derived)


@pytest.mark.parametrize("derive", MADE)
def test_it_goes_along_to_another_machine(cli, session, tmp_path, other_user, derive):
    cli("consent", "withdraw", "op_07", session.parent)
    derived = derive(cli, session, tmp_path / "new")
    shutil.rmtree(session.parent)
    other_user()
    assert not is_admitted(derived)


def test_the_same_pseudonym_in_another_campaign_is_another_person(cli, session, tmp_path):
    cli("consent", "withdraw", "op_07", session.parent)
    provenance = Provenance("live", "offline", operator="op_07")
    assert is_admitted(record(tmp_path / "other" / "monday", provenance, tmp_path / "raw"))


def test_a_replay_of_a_calibration_is_one_too(cli, tmp_path):
    taps = Provenance("live", "offline", "calibration")
    session = record(tmp_path / "taps", taps, press_bag(tmp_path / "raw", 0.2))
    assert not is_admitted(replay(cli, session, tmp_path / "again"))


def test_a_recovered_bag_keeps_its_discards(cli, tmp_path):
    bag = press_bag(tmp_path / "raw", 0.2)
    cli("labels", "discard", bag, "--episode", 0, "--author", "op_09")
    assert read_labels(Recording(recovery(cli, bag, tmp_path / "new"))).episodes[0].discarded


def test_a_session_with_added_hands_stands_for_its_original(cli, session, tmp_path, other_user):
    np.save(tmp_path / "hand.npy", Grasp(noise_m=0).right[:5])
    extended = session.with_name("with_hands")
    words = "--into", session, "--hand", "right", "--unit", "m", "--rate", 30, "--out", extended
    imported = cli("hands", "import", tmp_path / "hand.npy", *words)
    assert imported.status == 0, imported.err
    (copy,) = cli("coverage", session.parent, "--keep-faulty", "--json").json["left_out"]
    assert (copy["path"], copy["detail"]) == (str(session), f"of {extended}")
    moved = shutil.move(extended, tmp_path / "moved")
    cli("consent", "withdraw", "op_07", session.parent)
    other_user()
    assert not is_admitted(moved)


def test_the_operator_of_a_replays_original_is_listed_and_can_withdraw_there(
    cli, session, tmp_path
):
    again = renamed_replay(cli, session, tmp_path / "elsewhere")
    listed = cli("consent", "list", again, "--json").json["operators"]
    assert [each["operator"] for each in listed] == ["op_07", "op_99"]
    assert cli("consent", "withdraw", "op_07", again).status == 0
    assert not is_admitted(again)
