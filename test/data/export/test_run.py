"""Choosing episodes, strictness, labels, appending, resuming and workers."""

import json
import subprocess
import sys
from itertools import count

import labelled
import numpy as np
import pytest
from builders import WRENCH, joints, wrench
from campaign_builders import make_session
from signals import arm, camera, force, ticks

from contact_rig.rig import load_rig, message_types
from contact_rig_data.export import lerobot
from contact_rig_data.export.writing import staging
from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def sources(found):
    return [entry["details"]["episode"] for entry in found.json("contact_rig.json")["episodes"]]


@pytest.fixture
def session(tmp_path):
    failed = {"outcome": "failure", "failure": "drop"}
    return make_session(
        tmp_path / "all" / "monday", [{}, failed, {"discard": True}, {"task": "push"}]
    )


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ((), [0, 1, 3]),
        (("--only-outcome", "success"), [0, 3]),
        (("--only-task", "push"), [3]),
    ],
)
def test_failures_are_kept_and_discards_are_not(session, export, words, kept):
    found = export(session, *words)
    assert sources(found) == kept and found.report["left_out"]["discarded"] == 1
    causes = found.json("contact_rig.json")["layout"]["labels"]["failure_causes"]
    assert [causes[i] for i in found["label.failure"] if i >= 0] == ["drop"] * (1 in kept)


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (("--only-task", "psuh"), "nearest is 'push'"),
        (("--only-outcome", "unjudged"), "No episode is left"),
        (("--fps", 0), "--fps must be from 1"),
        (("--jobs", 0), "--jobs must be from 1"),
        (("--task", " "), "--task must be"),
        (("--format", "hdf5", "--crf", 3), "holds no video"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(session, export, tmp_path, words, text):
    found = export(session, *words)
    assert found.status == 2 and text in found.err
    assert [path.name for path in tmp_path.iterdir()] == ["all"]


def test_a_minimal_bag_needs_no_option_and_says_what_it_lacks(bag, export):
    found = export(bag(wrist=force(ticks(100, 1))))
    assert "action" not in found.features and (found.folder / "README.md").exists()
    for text in ("no 'action'", "--task", "proposed offline"):
        assert any(text in warning for warning in found.report["warnings"])
    assert "write: 100%" in found.err and "verify: 100%" in found.err


def test_a_field_that_is_all_default_is_left_out_and_names_its_bag(bag, export):
    good, dead = bag(wrist=force(ticks(50, 1))), bag(wrist=(WRENCH, ticks(50, 1, 9), wrench))
    report = export(good, dead).report
    assert (report["episodes"], report["left_out"]) == (1, {"faulty": 1})
    (faulty,) = report["faulty"]
    assert (faulty["bag"], faulty["reasons"][0]["channel"]) == (str(dead), "wrist")


@pytest.mark.parametrize(
    ("other", "text"),
    [
        ({"arm": arm(ticks(50, 1, 9))}, "has the channels arm"),
        ({"arm": arm(ticks(50, 1, 9), lambda t: ["j1"]), "eye": camera(ticks(5, 1, 9))}, "lacks"),
        ({"arm": arm(ticks(50, 1, 9)), "eye": camera(ticks(5, 1, 9), (16, 32))}, "has images of"),
    ],
)
def test_bags_that_do_not_fit_together_are_refused(bag, export, other, text):
    found = export(bag(arm=arm(ticks(50, 1)), eye=camera(ticks(5, 1))), bag(**other))
    assert found.status == 2 and text in found.err


def test_bags_of_different_rates_share_one_window(bag, export):
    times = ticks(100, 1), ticks(1000, 1, 9)
    found = export(*(bag(wrist=force(each)) for each in times), "--task", "poke ∆")
    assert found.native("wrist")[0].tolist() == np.concatenate(times).tolist()
    assert [row["tasks"] for row in found.episodes] == [["poke ∆"]] * 2


def test_reviewed_labels_are_used_and_the_sources_stay_apart(tmp_path, export):
    review = Review(labelled.write(tmp_path / "session"), "op_07")
    review.move(labelled.find(review, "onset", 1000), labelled.at(1250))
    review.reject(labelled.find(review, "slip", 2000))
    review.set_span("subtasks", "transport", labelled.at(3000), labelled.at(4000))
    review.set_outcome(0, "failure")
    found = export(tmp_path / "session", "--fps", 10, "--only-outcome", "failure")
    kinds = found.features["label.events"]["names"]

    def events(name):
        return [(kinds[kind], frame) for frame, kind in np.argwhere(found[name]).tolist()]

    assert events("events.proposed") == [("onset", 6), ("slip", 16), ("release", 26)]
    assert (events("events.marked"), events("events.reviewed")) == ([("slip", 19)], [("onset", 8)])
    assert events("label.events") == [("onset", 8), ("release", 26)]
    labels = found.json("contact_rig.json")["layout"]["labels"]
    subtasks = [labels["subtasks"][i] for i in found["label.subtask"]]
    assert subtasks == ["reach"] * 10 + ["grasp"] * 15 + ["transport"] * 10
    states = [labels["contact_states"][i] for i in found["label.contact_state"]]
    assert states == ["free"] * 8 + ["touching"] * 18 + ["free"] * 9
    assert "offline" not in found.err


def test_appending_gives_what_one_export_would_and_no_duplicates(bag, export):
    first, second = (
        bag(wrist=force(ticks(100, 1, start)), scene=camera(ticks(10, 1, start)))
        for start in (0, 9)
    )
    together, begun = export(first, second, first, out="together"), export(first, out="grown")
    assert "--append" in export(second, out="grown").err
    (begun.folder / "notes.txt").write_text("mine")
    (begun.folder / "README.md").write_text("edited")
    grown = export(first, second, "--append", out="grown")
    assert (grown.report["added"], grown.report["left_out"]) == (1, {"duplicate": 1})
    have, want = contents(grown.folder), contents(together.folder)
    assert sorted(have[name] for name in have.keys() - want.keys()) == [b"edited", b"mine"]
    assert all(have[name] == want[name] for name in want if "/" in name)
    assert export(second, "--append", out="grown").report["added"] == 0
    assert contents(grown.folder) == have


@pytest.mark.parametrize(
    ("words", "rate_hz", "text"),
    [(("--fps", 7), 100, "fps 30"), (("--format", "hdf5"), 100, "format"), ((), 900, "windows of")],
)
def test_an_append_that_does_not_fit_changes_nothing(bag, export, words, rate_hz, text):
    before = contents(export(bag(wrist=force(ticks(100, 1))), out="set").folder)
    found = export(bag(wrist=force(ticks(rate_hz, 1, 9))), "--append", *words, out="set")
    assert found.status == 2 and text in found.err and contents(found.folder) == before


def test_a_newer_manifest_and_a_strange_folder_are_refused(bag, export, tmp_path):
    source = bag(wrist=force(ticks(50, 1)))
    manifest = export(source, out="set").folder / "contact_rig.json"
    manifest.write_text(json.dumps({"format_version": 3}))
    assert "Upgrade contact_rig" in export(source, "--append", out="set").err
    assert "not a dataset" in export(source, "--append", out=source.name).err


def test_splits_are_ranges_and_hold_through_an_append(session, export):
    (session.parent / "campaign.yaml").write_text("splits: {train: 50, validation: 0, test: 50}")
    earlier = export(session, out="set").json("contact_rig.json")["episodes"]
    found = export(make_session(session.parent / "tuesday", [{}, {}, {}]), "--append", out="set")
    ranges = found.json("meta/info.json")["splits"]
    split_of = {
        found.episodes[index]["source_id"]: split
        for split, span in ranges.items()
        for index in range(*map(int, span.split(":")))
    }
    assert len(split_of) == 6 and set(ranges) == {"train", "test"}
    assert all(split_of[entry["id"]] == entry["split"] for entry in earlier)
    starts = {
        e["index"]: e["details"]["start_ns"] for e in found.json("contact_rig.json")["episodes"]
    }
    assert found["time_ns"][found["frame_index"] == 0].tolist() == [starts[i] for i in range(6)]


def test_withdrawn_consent_keeps_episodes_out_and_stops_an_append(tmp_path, export, cli):
    session = make_session(tmp_path / "all" / "monday", [{}, {"by": "op_07"}])
    export(session, out="before")
    assert cli("consent", "withdraw", "op_07", session.parent).status == 0
    assert sources(export(session)) == [0]
    refused = export(make_session(session.parent / "tuesday", [{}]), "--append", out="before")
    assert refused.status == 2 and "withdrawn" in refused.err


def interrupt(monkeypatch, after):
    write, calls = lerobot.write, count()

    def cut(layout, record, chunks, part):
        write(layout, record, chunks, part)
        if next(calls) == after:
            raise KeyboardInterrupt

    monkeypatch.setattr(lerobot, "write", cut)


def test_an_interrupted_export_shows_nothing_and_resumes(session, export, monkeypatch, tmp_path):
    interrupt(monkeypatch, after=1)
    cut = export(session, out="set")
    assert cut.status == 130 and not cut.folder.exists()
    resumed = export(session, out="set")
    assert resumed.report["resumed"] == 1 and not list(tmp_path.glob(".*"))
    assert contents(resumed.folder) == contents(export(session, out="again/set").folder)


def test_parts_of_other_settings_are_not_resumed(session, export, monkeypatch):
    interrupt(monkeypatch, after=1)
    export(session, out="set")
    assert export(session, "--task", "another", out="set").report["resumed"] == 0


def test_a_kill_in_the_middle_of_publishing_loses_nothing(bag, export):
    source = bag(wrist=force(ticks(50, 1)))
    folder = export(source, out="set").folder
    before, place = contents(folder), staging.Staging(folder)
    place.draft.mkdir(parents=True)
    folder.rename(place.folder / "old")
    assert export(source, "--append", out="set").report["episodes"] == 1
    assert contents(folder) == before


def test_two_exports_cannot_write_one_folder(bag, export, tmp_path):
    with staging.staged(tmp_path / "set"):
        assert "Another export" in export(bag(wrist=force(ticks(50, 1))), out="set").err


def test_two_workers_write_the_same_bytes_as_one(session, export, tmp_path):
    words = "export", session, "--format", "lerobot", "--out", tmp_path / "two/set", "--jobs", 2
    subprocess.run([sys.executable, "-m", "contact_rig_cli", *map(str, words)], check=True)
    assert contents(tmp_path / "two/set") == contents(export(session, out="one/set").folder)


@pytest.mark.parametrize(
    ("name", "bags", "channel"),
    [("franka_contacts", "c[23]", "arm_external"), ("uskin_slip", "02-21*", "left_tip")],
)
def test_real_recordings_keep_every_sample(data, export, name, bags, channel):
    paths, rig = sorted(data(name).glob(bags)), data(name) / "rig.yaml"
    times, values = export(*paths, "--rig", rig, "--keep-faulty").native(channel)
    read = [Recording(path, load_rig(rig)).read(channel) for path in paths]
    read = [each[np.argsort(each.time_ns, kind="stable")] for each in read]
    assert times.tolist() == np.concatenate([each.time_ns for each in read]).tolist()
    assert np.array_equal(values, np.concatenate([each.values for each in read]).astype(np.float32))


def test_the_cure_that_is_named_for_a_default_field_works(bag, export, cli, tmp_path):
    at_home = message_types.JOINT_STATE, ticks(50, 1), lambda t: joints(t, ["a"], [0.0])
    source, rig = bag(wrist=force(ticks(50, 1)), arm=at_home), tmp_path / "r"
    line = export(source).err.partition("with the line '")[2].partition("'")[0]
    assert line == "preflight: {required: [wrist]}"
    assert cli("init", source, "--out", rig).status == 0
    rig.write_text(f"{rig.read_text()}{line}\n")
    assert not export(source, "--rig", rig)["observation.arm"].any()
