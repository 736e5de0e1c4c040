import json

import h5py
import known_bag as known
import numpy as np
import pytest

from contact_rig_cli.main import main

LOAD = """
import h5py
from robomimic.utils import obs_utils
from robomimic.utils.dataset import SequenceDataset

NAMES = "all", "valid", "bare", "scaled"
found = {}
for name, path, split in zip(NAMES, sys.argv[1:], (None, "valid", "train", "train")):
    with h5py.File(path) as file:
        demo = file["data/demo_0"]
        observed = list(demo["obs"])
        rest = [key for key, item in demo.items() if isinstance(item, h5py.Dataset)]
    rgb = [key for key in observed if key in ("scene", "wide", "gel")]
    depth = [key for key in observed if key in ("near", "far")]
    groups = {"low_dim": list(set(observed) - {*rgb, *depth}), "rgb": rgb, "depth": depth}
    obs_utils.initialize_obs_utils_with_obs_specs({"obs": groups})
    cache = "low_dim" if name == "valid" else None
    data = SequenceDataset(path, observed, rest, hdf5_cache_mode=cache, filter_by_attribute=split)
    items = [data[i] for i in range(len(data))]
    for group, prefix in (("obs", ""), ("next_obs", "next_")):
        for key in observed:
            found[f"{name}.{prefix}{key}"] = numpy.concatenate([i[group][key] for i in items])
    found |= {f"{name}.{key}": numpy.concatenate([i[key] for i in items]) for key in rest}
    for key in depth:
        stored = found[f"{name}.{key}"].copy()
        found[f"{name}.seen_{key}"] = obs_utils.process_obs(stored, obs_key=key)
reply(**found)
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Everything with splits; and a wrench alone."""
    folder = tmp_path_factory.mktemp("hdf5")
    words = {"all": known.known_bag(folder / "a"), "bare": known.known_bag(folder / "b", ["wrist"])}
    (folder / "a" / "campaign.yaml").write_text("splits: {train: 50, validation: 50, test: 0}")
    for name, each in words.items():
        assert main([*map(str, each), "--format", "hdf5", "--out", str(folder / name)]) == 0
    return {name: folder / name / "dataset.hdf5" for name in words}


@pytest.fixture(scope="module")
def loaded(files, peer):
    scaled = files["all"].with_name("robomimic.h5")
    return peer("robomimic", LOAD, files["all"], files["all"], files["bare"], scaled)


def episodes(loaded, name):
    own = {k.partition(".")[2]: v for k, v in loaded.items() if k.startswith(f"{name}.")}
    ends = np.flatnonzero(own["dones"]) + 1
    return [{k: v[a:b] for k, v in own.items()} for a, b in zip([0, *ends], ends, strict=False)]


def test_robomimic_returns_what_the_bag_holds(loaded, files):
    found = episodes(loaded, "all")
    with h5py.File(files["all"]) as file:
        for index, frames in enumerate(found):
            frames |= {key: table[()] for key, table in file[f"data/demo_{index}/depth"].items()}
    assert sorted(known.episode_of(frames["time_ns"]) for frames in found) == [0, 1, 2, 3]
    for frames in found:
        known.check_everything(frames, "actions")
        assert np.array_equal(frames["wide"], [known.picture("wide", t) for t in frames["time_ns"]])
        succeeded = known.OUTCOMES[known.episode_of(frames["time_ns"])] == "success"
        assert frames["rewards"].tolist() == [0] * 9 + [succeeded]


def test_depth_keeps_its_distances_through_robomimics_processing(loaded):
    for frames in episodes(loaded, "all"):
        for name, metres_per_unit in (("near", 0.001), ("far", 1)):
            recorded = np.stack([known.picture(name, t)[..., 0] for t in frames["time_ns"]])
            metres = np.minimum(np.nan_to_num(recorded * metres_per_unit), 8.192)
            np.testing.assert_allclose(8.192 * frames[f"seen_{name}"][:, 0], metres, atol=1e-6)


def test_robomimics_own_file_has_the_same_frames_with_actions_that_a_policy_can_give(loaded, files):
    with h5py.File(files["all"].with_name("robomimic.h5")) as file:
        limits = dict(file["data"].attrs)
    low = limits["action_min"]
    high = limits["action_max"]
    actions = loaded["scaled.actions"]
    assert limits["actions_normalized"] and 0.99 < np.abs(actions).max() <= 1
    restored = low + (actions + 1) / 2 * (high - low)
    np.testing.assert_allclose(restored, loaded["all.actions"][: len(actions)], atol=1e-6)
    for key in ("state", "scene", "next_scene", "next_state", "rewards"):
        np.testing.assert_array_equal(loaded[f"scaled.{key}"], loaded[f"all.{key}"][: len(actions)])


def test_robomimic_finds_the_next_frame_in_next_obs(loaded):
    for frames in episodes(loaded, "all") + episodes(loaded, "valid"):
        for key in ("state", "wrist_window", "scene", "wide", "far"):
            np.testing.assert_array_equal(frames[f"next_{key}"], frames[key][[*range(1, 10), 9]])


def test_robomimic_takes_a_split_by_its_mask(loaded, files):
    manifest = json.loads(files["all"].with_name("contact_rig.json").read_text())
    held = [e["details"]["episode"] for e in manifest["episodes"] if e["split"] == "validation"]
    actions = np.vstack([known.actions(known.every(50, *known.span(i))[:-1]) for i in held])
    assert len(held) == 2
    np.testing.assert_allclose(loaded["valid.actions"], actions, atol=1e-6)


def test_robomimic_loads_a_bag_with_no_camera_and_no_commands(loaded):
    found = episodes(loaded, "bare")
    assert len(found) == 4 and "bare.actions" not in loaded
    for frames in found:
        known.check_force(frames)


def test_raw_holds_every_sample_exactly(files):
    with h5py.File(files["all"]) as file:
        for demo in file["data"].values():
            raw, bounds = demo["raw"], known.span(known.episode_of(demo["time_ns"]))
            assert set(raw) == {"wrist", "tip", "mic", "arm", "goal", "grip"}
            for name, times, signal in (
                ("wrist", known.wrist_times(*bounds), known.forces),
                ("tip", known.every(4, *bounds), known.taxels),
                ("mic", known.every(0.125, *bounds), known.sound),
                ("arm", known.every(8, *bounds), known.angles),
            ):
                assert raw[name]["time_ns"][()].tolist() == times.tolist()
                assert raw[name]["values"][()].tolist() == [signal(t).tolist() for t in times]


def test_the_file_describes_itself(files):
    with h5py.File(files["all"]) as file:
        data, demo = file["data"], file["data/demo_0"]
        goals = np.vstack([known.actions(each["time_ns"][()]) for each in data.values()])
        np.testing.assert_allclose(data.attrs["action_min"], goals.min(axis=0), atol=1e-6)
        np.testing.assert_allclose(data.attrs["action_max"], goals.max(axis=0), atol=1e-6)
        assert json.loads(data.attrs["env_args"]) == {
            "env_name": "known",
            "type": 2,
            "env_kwargs": {},
        }
        assert not data.attrs["actions_normalized"]
        assert (data.attrs["total"], data.attrs["fps"]) == (40, known.FPS)
        assert json.loads(demo["actions"].attrs["names"]) == ["shoulder", "elbow", "finger"]
        assert (demo["depth/near"].attrs["unit"], demo["depth/far"].attrs["unit"]) == ("mm", "m")
        assert demo.attrs["instruction"] == known.TASK
        rig = json.loads(demo.attrs["details"])["recording"]["rig"]
        assert rig["channels"]["wrist"]["latency_ms"] == 3


def test_next_obs_takes_no_room_and_follows_a_renamed_demo(files, tmp_path):
    (copy := tmp_path / "copy.hdf5").write_bytes(files["all"].read_bytes())
    with h5py.File(copy, "a") as file:
        del file["data/demo_0"]
        file.move("data/demo_1", "data/demo_0")
    with h5py.File(copy) as file:
        demo = file["data/demo_0"]
        assert [table.id.get_storage_size() for table in demo["next_obs"].values()] == [0] * 15
        assert np.array_equal(demo["next_obs/scene"][:-1], demo["obs/scene"][1:])
