import shutil

import labelled
import pytest
from labelled import at, find, ms

from contact_rig_data.labels import Review, read_disagreements, read_labels
from contact_rig_data.recording import Recording


@pytest.fixture
def files(tmp_path):
    def write(*bodies, head="kind,time_s"):
        paths = [tmp_path / f"{name}.csv" for name in "abcd"[: len(bodies)]]
        for path, body in zip(paths, bodies, strict=True):
            path.write_text("\n".join([head, *body.split()]) + "\n")
        return paths

    return write


@pytest.fixture
def recording(tmp_path):
    return labelled.write(tmp_path / "monday")


def label_blind(recording, name, *events):
    review = Review(recording, name, blind=True)
    for kind, time_ms in events:
        review.add(kind, at(time_ms))
    return review


@pytest.mark.parametrize(
    ("bodies", "f1"),
    [
        (("onset,1 release,2", "release,2.01 onset,0.99"), 1),
        (("onset,1", "onset,0.99 onset,1.01"), 2 / 3),
        (("slip,1 slip,1.06", "slip,1.04 slip,1.1"), 1),
        (("onset,1760000000.1", "onset,1760000000.15"), 1),
        (("onset,1", "onset,1.050000001"), 0),
        (("onset,1", "slip,1"), 0),
        (("onset,1", ""), 0),
        (("onset,1", "onset,1", "onset,2"), 1 / 3),
        (("onset,1 slip,2", "onset,1", "slip,2", ""), (2 / 3 + 2 / 3) / 6),
        (("onset,1", "", ""), 0),
        (("", ""), None),
    ],
)
def test_event_f1_of_plain_files(cli, files, bodies, f1):
    paths = files(*bodies)
    for order in (paths, paths[::-1]):
        result = cli("agreement", *order, "--tolerance-ms", 50, "--json")
        assert (result.status, result.json["event_f1"]) == (0, pytest.approx(f1))
        assert ("undefined" in result.err) == (f1 is None)


def test_timing_confusions_and_disagreements(cli, files):
    ours = "onset,1 onset,2 onset,3 slip,4 slip,6 slip,9 grasp,0,2,pinch grasp,2,4,power"
    theirs = "onset,1.01 onset,2.02 onset,2.97 release,4 slip,6.2 grasp,0,3,Pinch grasp,3,4,power"
    paths = files(ours, theirs, head="kind,time_s,end_s,label")
    result = cli("agreement", *paths, "--tolerance-ms", 50, "--json").json
    timing = {"mean": 0, "sd": 700**0.5, "median_abs": 20, "p95_abs": 29, "max_abs": 30}
    assert result["timing_ms"] == pytest.approx(timing)
    assert result["confused_events"] == [{"labels": ["release", "slip"], "events": 1}]
    grasps, states = (result["categories"][name] for name in ("grasp_types", "contact_states"))
    assert grasps["kappa"] == pytest.approx(0.5)
    assert grasps["confused"] == [{"labels": ["pinch", "power"], "seconds": 1}]
    assert (states["alpha"], states["undefined"]) == (None, "no stretch has been labelled twice")
    text = cli("agreement", *paths, "--tolerance-ms", 50).out
    for words in ("a: slip; b: release", "a: slip; b: slip +200 ms", "a: slip; b: none", "4 open"):
        assert words in text


def test_reviewers_are_compared_on_what_both_have_looked_at(cli, recording):
    label_blind(recording, "op_08", ("onset", 1020), ("slip", 2000), ("release", 3000))
    sighted = Review(recording, "op_07")
    sighted.move(find(sighted, "onset", 1000), at(1000))
    sighted.reject(find(sighted, "slip", 2000))
    sighted.accept(find(sighted, "onset", 6000))
    result = cli("agreement", recording.path, "--json")
    (found,) = result.json["pairs"]
    assert (found["parties"], found["events"], found["matched"]) == (["op_07", "op_08"], [1, 2], 1)
    assert "op_07 saw the proposals" in result.err


def test_disagreements_are_settled_without_raising_the_score(cli, recording, tmp_path):
    first = label_blind(recording, "op_07", ("onset", 1000), ("slip", 2000), ("release", 3000))
    second = label_blind(recording, "op_08", ("onset", 1060), ("release", 3300))
    first.set_span("grasp_types", "pinch", at(1000), at(3000))
    second.set_span("grasp_types", "power", at(2000), at(3000))
    command = "agreement", recording.path, "--tolerance-ms", 20, "--json", "--out", tmp_path / "d"
    before, judge = cli(*command).json, Review(recording, "op_07")
    for disagreement in read_disagreements(tmp_path / "d", recording):
        judge.settle(disagreement, disagreement.sides[1])
    after, labels = cli(*command).json, read_labels(recording)
    assert (len(before["disagreements"]), after["settled"], after["disagreements"]) == (4, 4, [])
    assert after["pairs"] == before["pairs"]
    assert ms(labels.reviewed) == [("onset", 1060), ("release", 3300)]
    assert ms(labels.unreviewed) == [("onset", 6000), ("release", 8000)]
    assert [span.label for span in labels.episodes[0].grasp_types] == ["pinch", "power"]
    assert labels.conflicts == []


def test_a_list_from_files_alone_opens_on_the_recordings_clock(cli, files, recording, tmp_path):
    cli("agreement", *files("slip,7", ""), "--out", tmp_path / "d")
    (disagreement,) = read_disagreements(tmp_path / "d", recording)
    Review(recording, "op_07").settle(disagreement, disagreement.sides[0])
    assert ms(read_labels(recording).reviewed) == [("slip", 7000)]


def test_marks_and_proposals_of_a_session_that_is_still_being_written(cli, recording, files):
    (bag,) = recording.path.glob("bag/*.mcap")
    (bag.parent / "metadata.yaml").unlink()
    bag.write_bytes(bag.read_bytes()[:-40])
    result = cli("agreement", recording.path, "--tolerance-ms", 500, "--json")
    assert (result.json["parties"], result.json["event_f1"]) == (["marked", "proposed"], 4 / 7)
    assert "still being recorded" in result.err
    (file,) = files("onset,1 slip,2 release,3 onset,6 release,8")
    assert cli("agreement", f"{recording.path}:proposed", file, "--json").json["event_f1"] == 1


def test_sessions_are_pooled_and_copies_of_one_are_joined(cli, recording, tmp_path):
    copy = Recording(shutil.copytree(recording.path, tmp_path / "copy"))
    other = labelled.write(tmp_path / "tuesday", first_ms=5)
    label_blind(recording, "op_07", ("onset", 1000))
    label_blind(copy, "op_08", ("onset", 1000))
    label_blind(other, "op_07", ("onset", 1000), ("slip", 2000))
    label_blind(other, "op_08", ("slip", 2500))
    paths = recording.path, copy.path, other.path
    result = cli("agreement", *paths, "--json", "--out", tmp_path / "d").json
    assert (result["recordings"], result["event_f1"]) == (2, 2 / 5)
    assert [len(read_disagreements(tmp_path / "d", r)) for r in (recording, other)] == [0, 2]
    chosen = cli("agreement", paths[0], paths[2], "--of", "op_07", "--of", "proposed", "--json")
    assert chosen.json["pairs"][0]["events"] == [3, 6]


def test_bad_input_is_named(cli, files, recording, tmp_path):
    good, bad = files("onset,1", "onset,soon")
    for words, arguments in {
        "b.csv:2: time_s 'soon'": (good, bad),
        "does not exist": (good, tmp_path / "absent.csv"),
        "two sets of labels": (good,),
        "must be from 0": (good, good, "--tolerance-ms", "nan"),
        "no labels by 'op_99'": (good, f"{recording.path}:op_99"),
        "no list of disagreements": (good, good, "--out", good),
        ". exists, and is no list": (good, good, "--out", "."),
    }.items():
        result = cli("agreement", *arguments)
        assert result.status == 2
        assert words in result.err
    assert good.read_text() == "kind,time_s\nonset,1\n"


def test_a_review_that_was_copied_with_its_session_counts_once(cli, recording, tmp_path):
    label_blind(recording, "op_07", ("onset", 1000))
    copy = Recording(shutil.copytree(recording.path, tmp_path / "copy"))
    label_blind(copy, "op_08", ("onset", 2000))
    result = cli("agreement", recording.path, copy.path, "--json").json
    assert (result["parties"], result["event_f1"]) == (["op_07", "op_08"], 0)


def test_files_of_one_name_or_without_rows_stay_one_party_over_recordings(cli, tmp_path):
    bodies = {"x": "a,slip,1 b,slip,1", "y": "a,slip,5", "z": "a,slip,1 b,slip,1", "empty": ""}
    paths = [tmp_path / name / "labels.csv" for name in bodies]
    for path, body in zip(paths, bodies.values(), strict=True):
        path.parent.mkdir()
        path.write_text("\n".join(["recording,kind,time_s", *body.split()]))
    result = cli("agreement", *paths, "--json").json
    assert result["parties"] == list(map(str, paths))
    assert [pair["matched"] for pair in result["pairs"]] == [0, 2, 0, 0, 0, 0]
    assert result["pairs"][2]["events"] == [2, 0]


def test_an_exported_file_knows_its_recording(cli, recording, files, tmp_path):
    other, out = labelled.write(tmp_path / "tuesday", first_ms=5), tmp_path / "out.csv"
    cli("labels", "export", recording.path, "--out", out)
    result = cli("agreement", other.path, recording.path, out, "--of", "proposed", "--json").json
    assert (result["recordings"], result["event_f1"], result["timing_ms"]["max_abs"]) == (1, 1, 0)
    for typed in files("slip,2", "slip,1760000002"):
        assert cli("agreement", typed, out, "--json").json["event_f1"] == pytest.approx(1 / 3)
    refused = cli("labels", "import", other.path, out, "--author", "op_08")
    assert (refused.status, "from another recording" in refused.err) == (2, True)


def test_someone_who_only_discarded_an_episode_is_no_party(cli, recording):
    label_blind(recording, "op_07", ("onset", 1000))
    label_blind(recording, "op_08", ("onset", 1000))
    Review(recording, "op_09").discard(1)
    result = cli("agreement", recording.path, "--json")
    assert result.status == 0, result.err
    assert (result.json["parties"], result.json["event_f1"]) == (["op_07", "op_08"], 1)
