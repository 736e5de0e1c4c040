import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from campaign_builders import facts, make_session
from hypothesis import given
from hypothesis import strategies as st

from contact_rig_data.campaign import admit
from contact_rig_data.campaign.campaign_file import SPLITS, SplitSettings
from contact_rig_data.campaign.split_assignment import new_assignments
from contact_rig_data.campaign.splits import assign_splits
from contact_rig_data.recording import Recording

LABELS = st.fixed_dictionaries(
    {
        "task": st.sampled_from("abc"),
        "outcome": st.sampled_from(["success", "failure", ""]),
        "object": st.sampled_from("uvwxyz"),
        "operator": st.sampled_from(["op_1", "OP_1", "op_2", "op_3", "op_4"]),
    }
)
SESSIONS = st.lists(st.lists(LABELS, min_size=1, max_size=10), min_size=1, max_size=5).map(
    lambda rows: [[facts(s, i, **e) for i, e in enumerate(own)] for s, own in enumerate(rows)]
)
SETTINGS = st.builds(
    SplitSettings, seed=st.integers(0, 99), hold_out=st.sampled_from(["none", "object", "operator"])
)


def dealt(episodes, settings, earlier=()):
    return {
        entry.key: entry.split
        for entry in [*earlier, *new_assignments(episodes, earlier, settings)]
    }


@given(SESSIONS, SETTINGS)
def test_added_sessions_move_nothing_and_leak_nothing(sessions, settings):
    entries, episodes = [], []
    for session in sessions:
        episodes += session
        new = new_assignments(episodes, entries, settings)
        assert sorted(entry.key for entry in new) == [episode.key for episode in session]
        entries += new
    splits = {entry.key: entry.split for entry in entries}
    if settings.hold_out != "none":
        pairs = {(getattr(e, settings.hold_out).lower(), splits[e.key]) for e in episodes}
        assert len(pairs) == len(dict(pairs))


@given(SESSIONS, SETTINGS, st.randoms())
def test_the_order_of_sessions_does_not_matter(sessions, settings, random):
    episodes = [episode for session in sessions for episode in session]
    assert dealt(random.sample(episodes, len(episodes)), settings) == dealt(episodes, settings)


@given(SESSIONS, st.integers(0, 99))
def test_three_objects_fill_three_splits(sessions, seed):
    episodes = [episode for session in sessions for episode in session]
    used = set(dealt(episodes, SplitSettings(seed, hold_out="object")).values())
    assert len(used) == 3 or len({episode.object for episode in episodes}) < 3


@given(SESSIONS)
def test_named_objects_and_operators_are_only_in_test(sessions):
    episodes = [episode for session in sessions for episode in session]
    splits = dealt(episodes, SplitSettings(test_objects=("u",), test_operators=("op_1",)))
    held = [e for e in episodes if e.object == "u" or e.operator.lower() == "op_1"]
    assert {splits[episode.key] for episode in held} <= {"test"}


@pytest.mark.parametrize("batch", [600, 7])
def test_every_label_is_shared_out_to_within_three_episodes(batch):
    random, settings, entries = np.random.default_rng(0), SplitSettings(), []
    axes = {"task": "aaaabbc", "outcome": "sssssf", "material": "mnopq", "operator": "123"}
    episodes = [
        facts(0, i, **{axis: str(random.choice(list(labels))) for axis, labels in axes.items()})
        for i in range(600)
    ]
    for first in range(0, 600, batch):
        entries += new_assignments(episodes[first : first + batch], entries, settings)
    splits = {entry.key: entry.split for entry in entries}
    assert Counter(splits.values()) == pytest.approx(
        {"train": 480, "validation": 60, "test": 60}, abs=1
    )
    for axis, labels in axes.items():
        for label in set(labels):
            own = Counter(splits[e.key] for e in episodes if getattr(e, axis) == label)
            assert all(abs(own[s] - settings.shares[s] * own.total()) <= 3 for s in SPLITS)


def test_another_seed_gives_other_splits():
    episodes = [facts(0, i) for i in range(50)]
    assert dealt(episodes, SplitSettings(1)) != dealt(episodes, SplitSettings(2))


def test_a_replay_joins_its_original():
    episodes, settings = [facts(0, i) for i in range(30)], SplitSettings()
    replays = [replace(e, session="again", replayed=True) for e in episodes]
    together = dealt(episodes + replays, settings)
    for splits in (together, dealt(replays, settings, new_assignments(episodes, [], settings))):
        assert all(splits["0", i] == splits["again", i] for i in range(30))


def test_a_corrected_object_takes_its_episode_along_and_says_so(tmp_path):
    episodes, settings = (
        [facts(0, i, object="abc"[i % 3]) for i in range(9)],
        SplitSettings(hold_out="object"),
    )
    before = assign_splits(tmp_path, episodes, settings).of
    after = assign_splits(tmp_path, [replace(episodes[0], object="b"), facts(1, 0)], settings)
    assert after.of == {("0", 0): before["0", 1], ("1", 0): "train"}
    assert (
        "1 episode(s) changed split" in after.warnings[0] and "name no object" in after.warnings[1]
    )


def test_writers_at_the_same_time_agree_on_held_out_objects(tmp_path):
    def run(session):
        episodes = [facts(session, i, object=str((i + session) % 12)) for i in range(6)]
        splits = assign_splits(tmp_path, episodes, SplitSettings(hold_out="object")).of
        return {(episode.object, splits[episode.key]) for episode in episodes}

    with ThreadPoolExecutor(8) as pool:
        pairs = set().union(*pool.map(run, range(16)))
    assert len(pairs) == 12


def assignments(result):
    return {(a["session"], a["episode"]): a["split"] for a in result.json["assignments"]}


def test_the_command_appends_and_survives_moves(cli, tmp_path):
    root = tmp_path / "campaign"
    make_session(root / "monday", [{}] * 10)
    assert cli("split", root, "--dry-run").status == 0 and not (root / "splits.jsonl").exists()
    first = cli("split", root, "--seed", 3, "--shares", 60, 20, 20, "--json")
    assert first.json["splits"] == {"train": 6, "validation": 2, "test": 2}
    record = (root / "splits.jsonl").read_bytes()
    (root / "old").mkdir()
    (root / "monday").rename(root / "old" / "z")
    make_session(root / "a", [{}] * 5)
    root = shutil.move(root, tmp_path / "elsewhere")
    second = cli("split", root, "--json")
    assert second.json["added"] == 5 and second.json["settings"]["seed"] == 3
    assert assignments(first).items() <= assignments(second).items()
    assert (root / "splits.jsonl").read_bytes().startswith(record)
    recording = Recording(root / "old" / "z")
    admission = admit(recording, recording.episodes())
    assert {(admission.session, i): s for i, s in admission.splits.items()} == assignments(first)
    refused = cli("split", root, "--seed", 4)
    assert refused.status == 2 and "was made with seed 3" in refused.err


def test_recorded_splits_can_be_read_from_a_read_only_campaign(cli, tmp_path, read_only):
    make_session(tmp_path / "a", [{}] * 3)
    before = assignments(cli("split", tmp_path, "--json"))
    read_only(tmp_path)
    assert assignments(cli("split", tmp_path, "--json")) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"format": 1, "sess', "damaged"),
        ('{"format": 2}', "Upgrade"),
        ('{"format": 1}', "not a record"),
    ],
)
def test_a_bad_record_is_refused(cli, tmp_path, line, message):
    make_session(tmp_path / "a", [{}])
    (tmp_path / "splits.jsonl").write_text(line)
    result = cli("split", tmp_path)
    assert result.status == 2 and message in result.err
    assert (tmp_path / "splits.jsonl").read_text() == line


@pytest.mark.parametrize("shares", [(50, 10, 10), (120, -10, -10), ("nan", 0, 0), (0, 50, 50)])
def test_impossible_shares_are_refused(cli, tmp_path, shares):
    make_session(tmp_path / "a", [{}])
    result = cli("split", tmp_path, "--shares", *shares)
    assert result.status == 2 and "add up to" in result.err


def test_a_session_cannot_have_two_sets_of_splits(cli, tmp_path):
    cli("split", make_session(tmp_path / "a", [{}]))
    result = cli("split", tmp_path)
    assert result.status == 2 and "gets its splits from" in result.err


@pytest.mark.parametrize("options", [("--seed", -1), ("--shares", 100.5, 0, 0)])
def test_settings_that_could_not_be_read_back_are_not_recorded(cli, tmp_path, options):
    make_session(tmp_path / "a", [{}])
    assert cli("split", tmp_path, *options).status == 2
    assert not (tmp_path / "splits.jsonl").exists()


def test_an_empty_campaign_file_marks_the_folder(cli, tmp_path):
    sessions = [make_session(tmp_path / name, [{}]) for name in "ab"]
    (tmp_path / "campaign.yaml").write_text("# Targets will follow.\n")
    assert cli("split", *sessions, "--json").json["file"] == str(tmp_path / "splits.jsonl")
