"""Episodes that are discarded or restored after they were recorded."""

import json
import shutil

import pytest
from campaign_builders import make_session

from contact_rig_data.labels import Review, read_labels
from contact_rig_data.recording import Recording


def discarded(path, folder=None):
    return [episode.discarded for episode in read_labels(Recording(path), folder).episodes]


@pytest.fixture
def decide(cli):
    def run(verb, path, episode, author="op_07", *words):
        return cli("labels", verb, path, "--episode", episode, "--author", author, *words)

    return run


def test_an_episode_is_discarded_with_its_reason_and_restored(decide, recording):
    done = decide("discard", recording.path, 1, "op_07", "--reason", "cable in view")
    assert (done.status, done.out) == (0, "Episode 1 is discarded. Episodes kept: 1 of 2.\n")
    labels = read_labels(recording)
    assert [episode.discard_reason for episode in labels.episodes] == ["", "cable in view"]
    assert discarded(recording.path) == [False, True]
    assert not labels.marked_episodes[1].discarded and labels.reviewers == []
    done = decide("restore", recording.path, 1, "op_07", "--json")
    assert done.json == {"episode": 1, "author": "op_07", "discarded": False}
    assert read_labels(recording).episodes == labels.marked_episodes


def test_the_operators_discard_is_restored_and_that_is_undone(decide, tmp_path):
    session = make_session(tmp_path / "monday", [{"discard": True}, {}])
    assert decide("restore", session, 0).status == 0
    assert discarded(session) == [False, False]
    assert Review(Recording(session), "op_07", propose=False).undo().action == "restore episode 0"
    assert discarded(session) == [True, False]


def test_a_discard_stands_against_another_reviewer_until_it_is_settled(decide, recording):
    decide("discard", recording.path, 0, "op_07")
    refused = decide("restore", recording.path, 0, "op_08")
    assert refused.status == 1 and "op_07 discarded it" in refused.out
    assert discarded(recording.path) == [True, False]
    (conflict,) = read_labels(recording).conflicts
    assert conflict.describe() == "op_07: discarded; op_08: kept"
    assert decide("restore", recording.path, 0, "op_08", "--overrule").status == 0
    assert discarded(recording.path) == [False, False] and not read_labels(recording).conflicts
    decide("discard", recording.path, 0, "op_07")
    assert discarded(recording.path) == [True, False]


def test_a_blind_reviewer_takes_back_only_their_own_discard(tmp_path):
    session = make_session(tmp_path / "monday", [{"discard": True}, {}])
    review = Review(Recording(session), "op_07", blind=True, propose=False)
    for episode in (0, 1):
        review.discard(episode)
        review.restore(episode)
    assert discarded(session) == [True, False]


@pytest.mark.parametrize(
    ("verb", "episode", "author", "words"),
    [
        ("discard", 2, "op_07", "There is no episode '2'"),
        ("restore", -1, "op_07", "There is no episode '-1'"),
        ("restore", 0, "op_07", "Episode 0 is not discarded"),
        ("discard", 0, " ", "cannot name a reviewer"),
    ],
)
def test_a_slip_is_refused_and_nothing_is_saved(decide, recording, verb, episode, author, words):
    refused = decide(verb, recording.path, episode, author)
    assert refused.status == 2 and words in refused.err
    assert not list(recording.path.rglob("*.review.jsonl"))


def test_a_bare_file_has_its_discards_beside_it_or_in_a_named_folder(decide, recording, tmp_path):
    (file,) = (recording.path / "bag").glob("*.mcap")
    bare = shutil.copy(file, tmp_path / "bare.mcap")
    assert decide("discard", bare, 0).status == 0
    assert decide("discard", bare, 1, "op_07", "--labels", tmp_path / "elsewhere").status == 0
    assert discarded(bare) == [True, False]
    assert discarded(bare, tmp_path / "elsewhere") == [False, True]


def test_only_a_file_with_a_discard_states_the_later_format(review):
    def versions():
        lines = (review.folder / "op_07.review.jsonl").read_text().splitlines()
        return [json.loads(line).get("format_version") for line in lines]

    review.set_outcome(0, "failure")
    assert versions() == [1, None]
    review.discard(0)
    assert versions() == [1, None, 2, None]
    episode = read_labels(review.recording).episodes[0]
    assert episode.outcome == "failure" and episode.discarded
