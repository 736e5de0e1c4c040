"""``--format lerobot-v2``, as a release of lerobot that reads v2.1 finds it."""

import json
import os

import known_bag as known
import numpy as np
import pytest
from builders import MS, T0
from lerobot_files import exact_depths
from signals import arm, camera, ticks

from contact_rig_cli.main import main
from contact_rig_data.export import lerobot_v2
from contact_rig_data.export.dataset.manifest import read_manifest
from contact_rig_data.export.errors import VerificationError

LOAD = """
from lerobot.datasets.lerobot_dataset import CODEBASE_VERSION, LeRobotDataset

def load(**options):
    return LeRobotDataset("local/x", sys.argv[1], video_backend="pyav", **options)

data = load()
items = [data[i] for i in range(len(data))]
found = {key: [numpy.asarray(item[key]) for item in items] for key in items[0]}
found["chunk"] = load(delta_timestamps={"action": [0, 0.05]}, episodes=[0, 1])[13]["action"]
reply(version=CODEBASE_VERSION, mean=data.meta.stats["observation.state"]["mean"], **found)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two episodes, and two more that were appended."""
    root = tmp_path_factory.mktemp("lerobot_v2")
    for episodes in (range(2), range(2, 4)):
        words = known.known_bag(root / f"source_{episodes[0]}", episodes=episodes)
        options = "--format", "lerobot-v2", "--append", "--out", root / "out"
        assert main([*map(str, (*words, *options))]) == 0
    return root / "out"


@pytest.fixture(scope="module")
def loaded(folder, peer):
    return peer("lerobot_v2", LOAD, folder)


def meta(folder, name):
    return json.loads((folder / "meta" / name).read_text("utf-8"))


def test_numbers_and_windows_are_the_bags(loaded):
    assert loaded["version"] == "v2.1" and set(loaded["task"]) == {known.TASK}
    assert loaded["index"].tolist() == list(range(40))
    for episode in range(4):
        rows = loaded["episode_index"] == episode
        frames = {
            key.removeprefix("observation.").replace(".", "_"): values[rows]
            for key, values in loaded.items()
            if values.shape[:1] == rows.shape
        }
        frames["wrist_window"] = frames["wrist_window"].reshape(rows.sum(), -1, 6)
        known.check_force(frames)
    times = loaded["time_ns"]
    np.testing.assert_allclose(loaded["observation.state"][:, :2], known.angles(times), atol=1e-6)
    last_sent = times - (times - T0) % (8 * MS)
    np.testing.assert_allclose(loaded["chunk"][:, :2], known.goals(last_sent[13:15]), atol=1e-6)
    mean = known.mean_state(
        loaded["observation.state"], loaded["valid.wrist"], loaded["episode_index"]
    )
    np.testing.assert_allclose(loaded["mean"], mean, atol=1e-5)


def test_video_is_in_step_and_depth_is_exact(loaded):
    times = loaded["time_ns"]
    found = 255 * loaded["observation.images.wide"].transpose(0, 2, 3, 1)
    assert np.abs(found - [known.picture("wide", t) for t in times]).mean(axis=(1, 2)).max() < 3
    wanted = [known.picture("far", t) for t in times]
    np.testing.assert_array_equal(exact_depths(loaded["depth.far"]), wanted)


def test_gr00t_is_told_each_group_camera_and_the_instruction(folder):
    modality = meta(folder, "modality.json")
    features = meta(folder, "info.json")["features"]
    assert list(modality["state"]) == ["arm", "grip", "wrist", "tip"]
    assert modality["action"] == {"arm": {"start": 0, "end": 2}, "grip": {"start": 2, "end": 3}}
    names = features["observation.state"]["names"]
    slices = [names[each["start"] : each["end"]] for each in modality["state"].values()]
    assert slices[0] == ["shoulder", "elbow"] and [n for part in slices for n in part] == names
    assert list(modality["video"]) == ["scene", "wide", "gel", "near", "far"]
    for each in (*modality["video"].values(), modality["annotation"]["human.task_description"]):
        assert each["original_key"] in features


def test_gr00t_can_slice_every_statistic_of_every_feature_of_floats(folder):
    stats = meta(folder, "stats.json")
    for name, feature in meta(folder, "info.json")["features"].items():
        if feature["dtype"] == "float32":
            assert stats[name].keys() >= {"mean", "std", "min", "max", "q01", "q99"}
            assert all([len(values)] == feature["shape"] for values in stats[name].values())


def test_openpi_gets_a_fixed_camera_as_its_base_and_the_others_at_its_wrists(bag, export):
    kinds = {"gel": "tactile_image", "wrist_cam": "camera", "top": "camera", "side": "camera"}
    source = bag(arm=arm(ticks(50, 0.3)), **{name: camera(ticks(10, 0.3)) for name in kinds})
    channels = {name: f"kind: {kind}" for name, kind in (kinds | {"arm": "joints"}).items()}
    found = export(source, "--format", "lerobot-v2", "--action", "next-state", channels=channels)
    assert meta(found.folder, "openpi.json") == {
        "repack": {
            "image": {
                "base_0_rgb": "observation.images.top",
                "left_wrist_0_rgb": "observation.images.wrist_cam",
                "right_wrist_0_rgb": "observation.images.gel",
            },
            "prompt": "prompt",
            "state": "observation.state",
            "actions": "action",
        },
        "action_sequence_keys": ["action"],
        "state_dim": 3,
        "action_dim": 3,
        "train_episodes": 1,
    }


def test_the_codec_can_be_chosen(bag, export):
    source = bag(scene=camera(ticks(10, 0.3), (64, 64)))
    found = export(source, "--format", "lerobot-v2", "--codec", "av1", "--crf", 20)
    about = found.features["observation.images.scene"]["info"]
    assert (about["video.codec"], about["video.crf"]) == ("av1", 20)


@pytest.mark.parametrize("name", ["*.mp4", "*.parquet", "episodes.jsonl", "tasks.jsonl"])
def test_reading_back_finds_a_file_that_is_cut_short(bag, export, name):
    found = export(bag(scene=camera(ticks(10, 0.3))), "--format", "lerobot-v2")
    (path,) = found.folder.rglob(name)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(VerificationError):
        list(lerobot_v2.read(read_manifest(found.folder).dataset, 0))
