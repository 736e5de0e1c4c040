"""The real lerobot package, in its own environment, loads our exports."""

import known_bag as known
import labelled
import numpy as np
import pytest
from builders import MS, T0, write_bag
from lerobot_files import exact_depths
from signals import camera, force, shade, ticks

from contact_rig_cli.main import main
from contact_rig_data.export.pictures import depth_view

LOAD = """
from pathlib import Path
from lerobot.datasets.compute_stats import aggregate_stats
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.rewards.sarm.modeling_sarm import SARMRewardModel as Model
from lerobot.rewards.sarm.processor_sarm import SARMEncodingProcessorStep as Step
from lerobot.rewards.sarm.sarm_utils import find_stage_and_tau
from lerobot.utils.feature_utils import dataset_to_policy_features

def load(name, **options):
    return LeRobotDataset("local/x", Path(sys.argv[1], name), video_backend="pyav", **options)

def frames(name, data, rows):
    items = [data[i] for i in rows]
    return {f"{name} {key}": [numpy.asarray(item[key]) for item in items] for key in items[0]}

data, long, staged = (load(name, return_uint8=True) for name in ("known", "long", "staged"))
found = frames("known", data, range(len(data))) | frames("long", long, range(-9, 0))
typed = dataset_to_policy_features(data.features)
found["actions"] = [key for key, feature in typed.items() if feature.type.name == "ACTION"]
found["merged"] = aggregate_stats([long.meta.stats] * 2)["time_ns"]["count"]
found["mean"] = aggregate_stats([data.meta.stats] * 2)["observation.state"]["mean"]
found["chunk"] = load("known", delta_timestamps={"action": [0, 0.05]})[3]["action"]
found["last"] = load("known", episodes=[3])[0]["time_ns"]

step = object.__new__(Step)  # Its constructor downloads CLIP.
step.dataset_meta, table = staged.meta, staged.meta.episodes.to_pandas()
for head in ("sparse", "dense"):
    path = staged.root / "meta" / f"temporal_proportions_{head}.json"
    names, shares = Model._load_proportions_from_json(None, path, head)
    step.sparse_subtask_names = step.dense_subtask_names = names
    step._validate_annotation_columns()
    spans = step._load_episode_annotations(0, table, head, names)
    length, weights = len(staged), dict(zip(names, shares))
    found[head] = [find_stage_and_tau(i, length, *spans, names, weights) for i in range(length)]
    found |= {f"{head} names": names, f"{head} shares": shares}
reply(**found)
"""
LONG = ticks(3, 1500)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, peer):
    folder = tmp_path_factory.mktemp("lerobot")
    labelled.write(folder / "session")
    streams = {"/cam/image": camera(LONG), "/image_force": force(LONG)}
    rows = {
        k: (kind, [(t, make(t)) for t in LONG.tolist()]) for k, (kind, _, make) in streams.items()
    }
    exports = {
        "known": known.known_bag(folder / "source"),
        "long": ("export", write_bag(folder / "bag", rows)),
        "staged": ("export", folder / "session", "--fps", 10, "--skip-unlabelled"),
    }
    for name, words in exports.items():
        assert main([*map(str, words), "--format", "lerobot", "--out", str(folder / name)]) == 0
    return peer("lerobot", LOAD, folder)


def test_numbers_windows_and_times_are_the_bags(loaded):
    times = loaded["known time_ns"]
    for episode in range(4):
        rows = loaded["known episode_index"] == episode
        own = {
            k[6:].removeprefix("observation."): v for k, v in loaded.items() if k[:6] == "known "
        }
        frames = {key.replace(".", "_"): values[rows] for key, values in own.items()}
        for name, columns in (("wrist", 6), ("tip", 4)):
            frames[f"{name}_window"] = frames[f"{name}_window"].reshape(rows.sum(), -1, columns)
        known.check_force(frames)
        known.check_windows(frames, "tip", known.every(4, *known.span(episode)), known.taxels)
    state = np.hstack([known.angles(times), known.seconds(times) / 100])
    np.testing.assert_allclose(loaded["known observation.state"][:, :3], state, atol=1e-6)
    goals = known.goals(times - (times - T0) % (8 * MS))
    np.testing.assert_allclose(loaded["known action"][:, :2], goals, atol=1e-6)
    np.testing.assert_allclose(loaded["chunk"][:, :2], goals[3:5], atol=1e-6)
    np.testing.assert_allclose(loaded["mean"][:3], state.mean(axis=0), atol=1e-6)
    assert set(loaded["known task"]) == {known.TASK} and loaded["last"] == known.span(3)[0]
    assert loaded["actions"].tolist() == ["action"]


def test_video_is_in_step(loaded):
    wanted = np.stack([known.picture("wide", t) for t in loaded["known time_ns"]])
    found = loaded["known observation.images.wide"].transpose(0, 2, 3, 1)
    assert np.abs(found.astype(int) - wanted).mean(axis=(1, 2)).max() < 3


@pytest.mark.parametrize("name", ["near", "far"])
def test_depth_is_exact_and_a_policy_sees_it_in_grey(loaded, name):
    wanted = np.stack([known.picture(name, t) for t in loaded["known time_ns"]])
    np.testing.assert_array_equal(exact_depths(loaded[f"known depth.{name}"]), wanted)
    found = loaded[f"known observation.images.{name}"].transpose(0, 2, 3, 1)
    assert np.abs(found.astype(int) - [depth_view(depth) for depth in wanted]).mean() < 5


def test_the_end_of_an_episode_far_past_1024_s_is_found(loaded):
    assert loaded["long time_ns"].tolist() == LONG[-9:].tolist()
    levels = loaded["long observation.images.cam_image"].mean(axis=(1, 2, 3))
    assert np.abs(levels - shade(LONG[-9:])).max() < 4


def test_statistics_merge_although_channels_are_called_image(loaded):
    assert loaded["merged"] == 2 * len(LONG) and "long observation.img_force" in loaded


@pytest.mark.parametrize("head", ["sparse", "dense"])
def test_sarm_finds_each_frames_stage_and_progress(loaded, head):
    assert loaded[f"{head} names"].tolist() == ["reach", "grasp"]
    assert loaded[f"{head} shares"] == pytest.approx([10 / 35, 25 / 35])
    assert loaded[head][:, 0].tolist() == [0] * 10 + [1] * 25
    progress = np.concatenate([np.linspace(0, 1, 10), np.linspace(0, 1, 25)])
    np.testing.assert_allclose(loaded[head][:, 1], progress, atol=1e-6)
