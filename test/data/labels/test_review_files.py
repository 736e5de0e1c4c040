import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import labelled
import pytest
from builders import WRENCH, press_bag, wrench
from labelled import at, find, ms

from contact_rig.messages.message import Message
from contact_rig.rig import parse_rig
from contact_rig.topics import Topic
from contact_rig_data.labels import Review, ReviewError, read_labels
from contact_rig_data.labels.proposals import cached_proposals
from contact_rig_data.recording import Recording
from contact_rig_data.session import write_session

DECIDER = """
import sys
from contact_rig_data.labels import Review
from contact_rig_data.recording import Recording
path, name, first, count = sys.argv[1:]
review = Review(Recording(path), name)
print("ready", flush=True)
sys.stdin.readline()
for time_ns in range(int(first), int(first) + int(count)):
    review.set_span("phases", "contact", time_ns, time_ns + 1)
    print(time_ns, flush=True)
"""


def deciders(recording, names, count):
    """Processes that begin to decide at the same moment, and print what has been acknowledged."""
    started = [
        subprocess.Popen(
            [sys.executable, "-c", DECIDER, recording.path, name, str(at(1000 + i)), str(count)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for i, name in enumerate(names)
    ]
    assert [process.stdout.readline() for process in started] == ["ready\n"] * len(names)
    for process in started:
        process.stdin.close()
    return started


def saved(recording):
    return [(d.by, d.spans[0].start_ns) for d in read_labels(recording).decisions]


def test_a_kill_loses_no_decision(recording, review):
    (process,) = deciders(recording, ["op_07"], 100_000)
    with process:
        acknowledged = [int(process.stdout.readline()) for _ in range(25)]
        process.kill()
        acknowledged += map(int, process.stdout)
    times = [time_ns for _, time_ns in saved(recording)]
    assert process.returncode == -9
    assert times[: len(acknowledged)] == acknowledged
    assert len(times) - len(acknowledged) <= 1
    review.set_span("phases", "release", at(3000))
    assert len(saved(recording)) == len(times) + 1


def test_two_people_and_two_windows_of_one_overwrite_nothing(recording):
    names = ["op_07", "op_07", "op_08"]
    for process in deciders(recording, names, 40):
        with process:
            assert len(process.stdout.readlines()) == 40
    expected = [(name, at(1000 + i) + n) for i, name in enumerate(names) for n in range(40)]
    assert sorted(saved(recording)) == expected
    assert len(list((recording.path / "labels").iterdir())) == 2


def test_undo_takes_back_this_windows_decision(review, recording):
    review.reject(find(review, "slip", 2000))
    Review(recording, "op_07").set_outcome(0, "failure")
    assert review.undo().action == "reject slip"


def test_a_file_cut_at_any_byte_keeps_its_whole_lines_and_can_be_continued(review, recording):
    review.set_outcome(0, "failure")
    review.set_outcome(1, "failure")
    (path,) = review.folder.iterdir()
    data = path.read_bytes()
    for size in (*range(0, len(data), 23), len(data) - 2, len(data) - 1):
        path.write_bytes(data[:size])
        whole = max(data[: size + 1].count(b"\n") - 1, 0)
        assert len(read_labels(recording).decisions) == whole
        Review(recording, "op_07").set_outcome(0, "")
        assert len(read_labels(recording).decisions) == whole + 1


def test_each_decision_is_synced_and_one_that_fails_does_not_count(review, recording, monkeypatch):
    review.set_outcome(0, "failure")
    (path,) = review.folder.iterdir()
    before = path.read_bytes()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ReviewError, match="No space left"):
        review.set_outcome(1, "failure")
    assert path.read_bytes() == before
    monkeypatch.undo()
    review.undo()
    assert path.read_bytes().startswith(before)
    assert read_labels(recording).decisions == []


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format_version": 1', '"format_version": 3', "Upgrade contact_rig"),
        ('"episode": 0', '"episode": "0"', "review.jsonl:2: this line is damaged"),
        ('"episode": 0', '"episode":\r0', "review.jsonl:2: this line is damaged"),
        ('{"id"', '["id"', "review.jsonl:2: this line is damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(review, recording, old, new, words):
    review.set_outcome(0, "failure")
    (path,) = review.folder.iterdir()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ReviewError, match=words):
        read_labels(recording)


def test_any_name_stays_in_the_folder_and_reserved_ones_are_refused(recording):
    names = ["../../op 07", "opé/07", "opé.07"]
    for name in names:
        Review(recording, name).set_outcome(0, "failure")
    assert read_labels(recording).reviewers == sorted(names)
    for name in (" ", "Proposed", "op\n07"):
        with pytest.raises(ReviewError, match="cannot name a reviewer"):
            Review(recording, name)


def test_a_sessions_labels_are_found_from_its_bag(review, recording):
    review.reject(find(review, "slip", 2000))
    for path in (recording.path / "bag", *recording.path.glob("bag/*.mcap")):
        assert read_labels(Recording(path)).reviewers == ["op_07"]


def test_a_bare_file_is_proposed_in_the_background_once_and_labelled_beside_it(tmp_path):
    bag = next(press_bag(tmp_path / "bag").glob("*.mcap")).rename(tmp_path / "press.mcap")
    review, shares = Review(Recording(bag), "op_07", propose=False), []
    assert review.needs_proposals
    assert review.items() == []
    with ThreadPoolExecutor() as pool:
        review.set_proposals(pool.submit(review.find_proposals, shares.append).result())
    assert shares[-1] == 1
    review.accept(review.next())
    assert (tmp_path / "press.mcap.labels" / "op_07.review.jsonl").is_file()
    again = Review(Recording(bag), "op_07", propose=False)
    assert [(i.event.kind, i.status) for i in again.items()] == [
        ("onset", "accepted"),
        ("release", "pending"),
    ]
    late = parse_rig("name: x\nchannels: {w: {kind: wrench, topic: /wrench, latency_ms: 30}}")
    assert cached_proposals(Recording(bag, late)) is None
    assert ms(read_labels(Recording(bag, late)).proposed)[0][1] == pytest.approx(870, abs=5)


def test_where_labels_cannot_be_saved_another_folder_serves_one_recording(recording, tmp_path):
    (recording.path / "labels").symlink_to("session.yaml")
    with pytest.raises(ReviewError, match="--labels"):
        Review(recording, "op_07")
    Review(recording, "op_07", folder=tmp_path / "mine").set_outcome(0, "failure")
    assert read_labels(recording, tmp_path / "mine").episodes[0].outcome == "failure"
    with pytest.raises(ReviewError, match="does not exist"):
        read_labels(recording, tmp_path / "mien")
    other = labelled.write(tmp_path / "other", first_ms=5)
    with pytest.raises(ReviewError, match="another recording"):
        read_labels(other, tmp_path / "mine")


def test_labels_left_by_an_earlier_recording_are_refused_and_a_cut_one_keeps_its_own(tmp_path):
    def read(name, *span_ms):
        times = [at(time_ms) for time_ms in span_ms]
        messages = [Message("/wrench", t, wrench(t, [0.0] * 6)) for t in times]
        write_session(tmp_path / name, labelled.RIG, [Topic("/wrench", WRENCH)], messages, "import")
        shutil.copytree(first.folder, tmp_path / name / "labels")
        return read_labels(Recording(tmp_path / name))

    first = Review(labelled.write(tmp_path / "first"), "op_07")
    first.set_outcome(0, "failure")
    assert read("cut", 4000, 9000).episodes[0].outcome == "failure"
    with pytest.raises(ReviewError, match="another recording"):
        read("later", 20_000, 30_000)
