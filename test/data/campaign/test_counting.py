"""Export, coverage, audit and split take the same episodes."""

import json
import shutil

import pytest
from builders import MS, T0, WRENCH, wrench, write_bag
from campaign_builders import add_marks, make_session

from contact_rig.marks import Mark
from contact_rig_data.bags import Reader
from contact_rig_data.export.selection import select_episodes
from contact_rig_data.export.settings import ExportSettings

pytest.importorskip("h5py")


def export(cli, out, *words):
    return cli("export", *words, "--format", "hdf5", "--out", out, "--fps", 10, "--jobs", 1)


def exported(out):
    """The index that each episode of a dataset has in its own session."""
    episodes = json.loads((out / "contact_rig.json").read_text())["episodes"]
    return sorted(episode["details"]["episode"] for episode in episodes)


def counted(cli, root, *words):
    reports = [cli(name, root, "--json", *words).json for name in ("coverage", "audit")]
    assert reports[0]["left_out"] == reports[1]["left_out"]
    assert reports[0]["episodes"] == reports[1]["episodes"]
    return reports[0]["episodes"]


def decide(cli, verb, session, episode):
    assert cli("labels", verb, session, "--episode", episode, "--author", "op_09").status == 0


@pytest.fixture
def root(tmp_path):
    return tmp_path / "all"


@pytest.fixture
def half_faulty(root):
    """Two episodes. The sensor is silent for most of the second."""
    times = [T0 + ms * MS for ms in range(0, 8000, 10) if not 4500 < ms < 7000]
    rows = [(t, wrench(t, [(t // MS * (i + 3)) % 97 / 1000 for i in range(6)])) for t in times]
    session = root / "gap"
    write_bag(session, {"/wrench": (WRENCH, rows)})
    limits = [("start", 0, 100), ("end", 0, 3000), ("start", 1, 4000), ("end", 1, 7500)]
    marks = [Mark(k, "", T0 + ms * MS, n, index) for n, (k, index, ms) in enumerate(limits, 1)]
    add_marks(session, marks)
    return session


@pytest.mark.parametrize("purpose", ["calibration", "preflight"])
def test_a_session_that_is_not_for_production_is_not_exported(cli, root, tmp_path, purpose):
    make_session(root / "monday", [{}, {}])
    taps = make_session(root / "taps", [{}], purpose=purpose)
    done = export(cli, tmp_path / "out", *root.iterdir())
    assert exported(tmp_path / "out") == [0, 1] and f"is a {purpose} session" in done.err
    assert counted(cli, root) == cli("split", root, "--json").json["episodes"] == 2
    alone = export(cli, tmp_path / "alone", taps / "bag")
    assert alone.status != 0 and purpose in alone.err


def test_a_reference_set_is_not_exported(cli, root, tmp_path):
    sessions = [make_session(root / "monday", [{}, {}]), make_session(root / "mocap", [{}])]
    (root / "campaign.yaml").write_text("audit: {references: {monday: mocap}}")
    export(cli, tmp_path / "out", *sessions)
    assert exported(tmp_path / "out") == [0, 1] and counted(cli, root) == 2


def test_a_later_discard_is_followed_everywhere_and_moves_no_split(cli, root, tmp_path):
    def splits():
        return {a["episode"]: a["split"] for a in cli("split", root, "--json").json["assignments"]}

    session = make_session(root / "monday", [{}] * 9 + [{"discard": True}])
    before = splits()
    decide(cli, "discard", session, 3)
    assert splits() == {index: split for index, split in before.items() if index != 3}
    export(cli, tmp_path / "out", session)
    assert exported(tmp_path / "out") == [0, 1, 2, 4, 5, 6, 7, 8] and counted(cli, root) == 8
    assert "| Episodes | 8 |" in (tmp_path / "out" / "README.md").read_text()
    decide(cli, "restore", session, 3)
    decide(cli, "restore", session, 9)
    assert before.items() < splits().items() and counted(cli, root) == 10


def test_what_is_removed_is_told_from_what_is_filtered(cli, root):
    episodes = [{}, {"discard": True}, {"by": "op_02"}, {"outcome": "failure"}]
    session = make_session(root / "monday", episodes)
    cli("consent", "withdraw", "op_02", root)
    selection = select_episodes(session, ExportSettings(only_outcome=("failure",)))
    assert selection.forbidden == {1: "discarded", 2: "withdrawn"}
    assert selection.left_out == {"discarded": 1, "withdrawn": 1, "outcome": 1}


def test_an_episode_that_fails_its_check_is_not_counted(cli, root, half_faulty, monkeypatch):
    first = cli("coverage", root, "--json")
    assert "for the first time" in first.err and "episode(s) 1: gap on" in first.err
    assert [(e["reason"], e["episodes"]) for e in first.json["left_out"]] == [("faulty", 1)]
    assert (counted(cli, root), counted(cli, root, "--keep-faulty")) == (1, 2)
    monkeypatch.setattr(Reader, "__init__", lambda *_, **__: pytest.fail("a bag was opened"))
    again = cli("coverage", root)
    assert "first time" not in again.err and "1 episode(s) that fail" in again.out


def test_an_audit_fails_if_every_episode_does(cli, root, half_faulty):
    decide(cli, "discard", half_faulty, 0)
    readable = cli("audit", root, "--json").json["items"][0]
    assert readable["status"] == "failed" and "All 1 episode(s) fail" in readable["evidence"]


def test_a_discard_in_one_copy_holds_for_all_until_it_is_restored(cli, root, tmp_path):
    session = make_session(root / "a", [{}, {}])
    backup = shutil.copytree(session, root / "backup")
    decide(cli, "discard", backup, 1)
    assert counted(cli, root) == 1
    assert f"episode 1 in its copy {backup}" in cli("coverage", root).err
    decide(cli, "discard", session, 1)
    decide(cli, "restore", session, 1)
    assert counted(cli, root) == 2


def test_a_replay_is_not_exported_beside_its_original(cli, root, tmp_path):
    replay = make_session(root / "again" / "a", [{}, {}], source="replay", command_hz=20)
    session = make_session(root / "a", [{}, {}])
    done = export(cli, tmp_path / "out", replay, session)
    assert f"{replay} is left out, as {session} has the same episodes" in done.err
    assert exported(tmp_path / "out") == [0, 1] and counted(cli, root) == 2
    assert "as the dataset has" in export(cli, tmp_path / "out", replay, "--append").err
    assert exported(tmp_path / "out") == [0, 1]


def test_a_backup_does_not_bring_a_discarded_episode_back(cli, root, tmp_path):
    session = make_session(root / "a", [{}, {}])
    backup = shutil.copytree(session, root / "backup")
    decide(cli, "discard", session, 1)
    export(cli, tmp_path / "out", backup, session)
    assert exported(tmp_path / "out") == [0] and counted(cli, root) == 1


def test_an_export_leaves_out_the_faulty_episode_that_coverage_does(cli, half_faulty, tmp_path):
    export(cli, tmp_path / "out", half_faulty)
    assert exported(tmp_path / "out") == [0] and counted(cli, half_faulty) == 1
