import json
from dataclasses import replace

import known_bag as known
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contact_rig_cli.main import main
from contact_rig_data.export import rlds
from contact_rig_data.export.rlds import protobuf, writing

LOAD = """
import tensorflow_datasets as tfds

found = {}
for name, folder in zip(("all", "bare"), sys.argv[1:]):
    builder = tfds.builder_from_directory(folder)
    for split, episodes in builder.as_dataset().items():
        found[f"count {name} {split}"] = builder.info.splits[split].num_examples
        for i, episode in enumerate(episodes):
            steps = next(episode["steps"].batch(1000).as_numpy_iterator())
            steps |= steps.pop("observation") | tfds.as_numpy(episode["episode_metadata"])
            steps["language_instruction"] = list(steps["language_instruction"])
            found |= {f"{name}.{split}{i}.{key}": value for key, value in steps.items()}
reply(**found)
"""


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, peer):
    """Everything with splits; and a wrench alone."""
    folder = tmp_path_factory.mktemp("rlds")
    words = {"all": known.known_bag(folder / "a"), "bare": known.known_bag(folder / "b", ["wrist"])}
    (folder / "a" / "campaign.yaml").write_text("splits: {train: 50, validation: 25, test: 25}")
    for name, each in words.items():
        assert main([*map(str, each), "--format", "rlds", "--out", str(folder / name)]) == 0
    manifest = json.loads((folder / "all" / "contact_rig.json").read_text())
    return peer("tensorflow_datasets", LOAD, folder / "all", folder / "bare"), manifest


def episodes(loaded, name):
    found = {}
    for key, value in loaded[0].items():
        if key.startswith(f"{name}."):
            found.setdefault(key.split(".")[1], {})[key.split(".")[2]] = value
    return found


def test_tensorflow_datasets_returns_what_the_bag_holds(loaded):
    found = episodes(loaded, "all").values()
    assert sorted(known.episode_of(steps["time_ns"]) for steps in found) == [0, 1, 2, 3]
    for steps in found:
        known.check_everything(steps, "action")
        wanted = [known.picture("wide", t) for t in steps["time_ns"]]
        assert 0 < np.abs(steps["wide"].astype(int) - wanted).mean() < 1.5


def test_steps_carry_the_markers_of_rlds(loaded):
    for steps in episodes(loaded, "all").values():
        outcome = known.OUTCOMES[known.episode_of(steps["time_ns"])]
        assert steps["is_first"].tolist() == steps["is_last"].tolist()[::-1] == [True] + [False] * 9
        assert steps["is_terminal"].tolist() == [False] * 9 + [outcome != ""]
        assert steps["reward"].tolist() == [0] * 8 + [outcome == "success"] * 2
        assert steps["reward"][~steps["is_last"]].sum() == (outcome == "success")
        assert steps["discount"].tolist() == [1] * 10
        assert steps["language_instruction"].tolist() == [known.TASK.encode()] * 10
        assert steps["outcome"] == outcome.encode()
        rig = json.loads(steps["details"].item())["recording"]["rig"]
        assert rig["channels"]["wrist"]["latency_ms"] == 3


def test_splits_are_the_campaigns(loaded):
    found, listed = episodes(loaded, "all"), loaded[1]["episodes"]
    counts = [loaded[0][f"count all {split}"] for split in ("train", "validation", "test")]
    assert counts == [2, 1, 1]
    assert {steps["episode_id"].item().decode(): key[:-1] for key, steps in found.items()} == {
        episode["id"]: episode["split"] for episode in listed
    }


def test_tensorflow_datasets_loads_a_bag_with_no_camera_and_no_commands(loaded):
    found = episodes(loaded, "bare").values()
    assert [known.episode_of(steps["time_ns"]) for steps in found] == [0, 1, 2, 3]
    for steps in found:
        known.check_force(steps)
        assert "action" not in steps


@pytest.mark.parametrize(("limit", "enough"), [(5_000, 100), (100_000, 1)])
def test_an_episode_too_large_for_protobuf_is_refused(cli, tmp_path, monkeypatch, limit, enough):
    """Once it has passed the limit, or as soon as it is sure to."""
    monkeypatch.setattr(writing, "LIMIT_BYTES", limit)
    monkeypatch.setattr(writing, "FRAMES_TO_PREDICT", enough)
    monkeypatch.setattr(known, "EPISODE_NS", 20 * known.EPISODE_NS)
    write = rlds.write
    taken = []

    def one_frame_at_a_time(chunks):
        for chunk in chunks:
            for row in range(len(chunk)):
                taken.append(row)
                values = {name: each[row : row + 1] for name, each in chunk.values.items()}
                yield replace(chunk, values=values)

    def write_slowly(layout, record, chunks, part):
        write(layout, record, one_frame_at_a_time(chunks), part)

    monkeypatch.setattr(rlds, "write", write_slowly)
    words = known.known_bag(tmp_path / "in", ["wrist"], [0])
    result = cli(*words, "--format", "rlds", "--out", tmp_path / "out")
    assert result.status == 2 and "one protobuf message" in result.err and "--fps" in result.err
    assert 1 <= len(taken) <= 10  # Frames written, of 200.
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1))
def test_integers_are_encoded_as_protobuf_does(values):
    encoder = pytest.importorskip("google.protobuf.wrappers_pb2").Int64Value
    wanted = b"".join(encoder(value=v).SerializeToString()[1:] or b"\0" for v in values)
    assert protobuf.varints(values) == wanted
    found, used = protobuf.parse_varints(wanted + b"\x81\x01\x80", len(values))
    assert (found.tolist(), used) == (values, len(wanted))
