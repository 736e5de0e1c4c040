"""An append follows what has happened to the bags since the last export."""

import json
import shutil

import pytest
from presses import Presses

from contact_rig_data.export.formats import FORMATS
from contact_rig_data.export.lerobot import video
from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording


@pytest.fixture
def session(tmp_path):
    return Presses().write(tmp_path / "session")


@pytest.fixture
def no_encoding(monkeypatch):
    """Call it to make any later encoding of a video fail the test."""
    return lambda: monkeypatch.setattr(video.VideoEncoder, "add", lambda *_: pytest.fail("encoded"))


def records(found):
    return found.json("contact_rig.json")["episodes"]


def indices(found):
    return [record["details"]["episode"] for record in records(found)]


def on_card(found):
    sources = json.loads((found.folder / "card_facts.json").read_text())["sources"]
    return sorted((e["index"], e["outcome"]) for source in sources for e in source["episodes"])


@pytest.mark.parametrize("form", FORMATS)
def test_it_follows_a_discard_and_new_labels_without_encoding(session, export, no_encoding, form):
    export(session, "--format", form, out="set")
    review = Review(Recording(session), "op_07")
    review.discard(0)
    review.set_outcome(2, "failure")
    review.set_span("subtasks", "transport", Presses().ns(6), Presses().ns(7))
    fresh = export(session, "--format", form)
    no_encoding()
    found = export(session, "--format", form, "--append", out="set")
    assert found.status == 0, found.err
    assert [found.report[key] for key in ("added", "updated", "removed")] == [
        0,
        2,
        {"discarded": 1},
    ]
    assert records(found) == records(fresh)
    assert on_card(found) == [(1, "success"), (2, "failure")]
    if form.startswith("lerobot"):
        for name in ("label.subtask", "episode_index", "observation.images.scene"):
            assert found[name].tolist() == fresh[name].tolist()
        assert found.json("meta/stats.json") == fresh.json("meta/stats.json")
        assert len(list(found.folder.rglob("*.mp4"))) == 2


def test_a_restored_episode_comes_back(session, export, cli):
    decision = session, "--episode", 1, "--author", "op_07"
    assert cli("labels", "discard", *decision).status == 0
    assert indices(export(session, out="set")) == [0, 2]
    assert cli("labels", "restore", *decision).status == 0
    assert indices(export(session, "--append", out="set")) == [0, 2, 1]


def test_an_episode_that_no_longer_passes_its_filter_goes_and_no_other(session, export):
    export(session, out="all")
    export(session, "--only-outcome", "success", out="successes")
    Review(Recording(session), "op_07").set_outcome(1, "failure")
    assert indices(export(session, "--append", "--only-outcome", "success", out="successes")) == [
        0,
        2,
    ]
    everything = export(session, "--append", "--only-outcome", "failure", out="all")
    assert [record["outcome"] for record in records(everything)] == [
        "success",
        "failure",
        "success",
    ]


def test_a_given_task_stays_without_the_option(session, export):
    export(session, "--task", "press the button", out="set")
    Review(Recording(session), "op_07").set_outcome(1, "failure")
    found = export(session, "--append", out="set")
    assert {record["instruction"] for record in records(found)} == {"press the button"}
    assert found.report["updated"] == 1


def test_a_dataset_is_never_emptied(session, export):
    export(session, out="set")
    review = Review(Recording(session), "op_07")
    for index in range(3):
        review.discard(index)
    found = export(session, "--append", out="set")
    assert found.status == 1 and "would be empty" in found.err and indices(found) == [0, 1, 2]


def test_a_session_that_was_still_being_copied_gives_each_episode_once(tmp_path, session, export):
    part = shutil.copytree(session, tmp_path / "part")
    (part / "bag" / "metadata.yaml").unlink()
    (file,) = (part / "bag").glob("*.mcap")
    last = next(Recording(session).reader.messages(["/wrist"], (Presses().ns(7), 2**62)))
    file.write_bytes(file.read_bytes().partition(last.data)[0])
    whole = export(session)
    begun = export(part, "--keep-faulty", out="set")
    assert [record["length"] for record in records(begun)] == [30, 15]
    for found in (export(session, "--append", out="set"), export(part, session)):
        assert records(found) == records(whole)
        assert found["time_ns"].tolist() == whole["time_ns"].tolist()
    assert export(part, "--append", out="set").report["left_out"] == {"duplicate": 2}


def test_it_follows_a_discard_in_a_session_beside_the_given_one(tmp_path, session, export):
    export(session, out="set")
    Review(Recording(session), "op_07").discard(1)
    found = export(Presses(day=1).write(tmp_path / "tuesday"), "--append", out="set")
    assert found.report["removed"] == {"discarded": 1}
    assert indices(found) == [0, 2, 0, 1, 2]
    far = export(Presses(day=2).write(tmp_path / "far" / "friday"), "--append", out="set")
    assert "2 of the dataset's recordings are neither given" in far.err
