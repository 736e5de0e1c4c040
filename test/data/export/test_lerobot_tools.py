"""LeRobot's own dataset tools work on a default export, and what they make can be loaded."""

import known_bag as known
import numpy as np
import pytest
from lerobot_files import exact_depths

from contact_rig_cli.main import main

TOOLS = """
from pathlib import Path
from lerobot.datasets import dataset_tools as tools
from lerobot.datasets.lerobot_dataset import LeRobotDataset

folder = Path(sys.argv[1])

def load(name):
    return LeRobotDataset("local/x", folder / name, video_backend="pyav", return_uint8=True)

tools.delete_episodes(load("first"), [1], folder / "deleted")
tools.split_dataset(load("first"), {"early": [0], "late": [1, 2]}, folder / "split")
tools.merge_datasets([load("first"), load("second")], "local/merged", folder / "merged")
tools.remove_feature(load("first"), ["observation.mic.window", "depth.far"], folder / "removed")
found = {"exported mean": load("second").meta.stats["observation.wrist"]["mean"]}
tools.recompute_stats(load("second"))

for name in ("deleted", "split/late", "merged", "removed", "second"):
    data = load(name)
    items = [data[i] for i in range(len(data))]
    found |= {f"{name} {key}": [numpy.asarray(item[key]) for item in items] for key in items[0]}
    found |= {f"{name} mean {key}": stats["mean"] for key, stats in data.meta.stats.items()}
reply(**found)
"""
CHANNELS = "wrist", "tip", "mic", "arm", "goal", "grip", "wide", "near", "far"
# The episodes of the known bag that each tool's result holds.
RESULTS = {
    "deleted": [0, 2],
    "split/late": [1, 2],
    "merged": [0, 1, 2, 3],
    "removed": [0, 1, 2],
    "second": [3],
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory, peer):
    folder = tmp_path_factory.mktemp("tools")
    for name, episodes in {"first": range(3), "second": [3]}.items():
        words = known.known_bag(folder / f"{name}_source", CHANNELS, episodes)
        assert main([*map(str, words), "--format", "lerobot", "--out", str(folder / name)]) == 0
    return peer("lerobot", TOOLS, folder)


@pytest.mark.parametrize("name", RESULTS)
def test_the_result_has_every_sample_picture_and_depth_of_its_episodes(edited, name):
    spans = [known.span(episode) for episode in RESULTS[name]]
    times = np.concatenate([known.every(50, *span)[:-1] for span in spans])
    assert edited[f"{name} time_ns"].tolist() == times.tolist()

    sent = np.concatenate([known.wrist_times(*span) for span in spans])
    filled = edited[f"{name} window_valid.wrist"]
    windows = edited[f"{name} observation.wrist.window"].reshape(*filled.shape, 6)
    assert edited[f"{name} window_time_ns.wrist"][filled].tolist() == sent.tolist()
    np.testing.assert_array_equal(windows[filled], known.forces(sent).astype(np.float32))

    pictures = edited[f"{name} observation.images.wide"].transpose(0, 2, 3, 1).astype(int)
    assert np.abs(pictures - [known.picture("wide", t) for t in times]).mean(axis=(1, 2)).max() < 3
    depths = exact_depths(edited[f"{name} depth.near"])
    np.testing.assert_array_equal(depths, [known.picture("near", t) for t in times])


@pytest.mark.parametrize("name", RESULTS)
def test_the_results_statistics_fit_its_observations(edited, name):
    prefix = f"{name} observation."
    for key in (key for key in edited if key.startswith(prefix) and ".images." not in key):
        mean = edited[key.replace(name, f"{name} mean", 1)]
        assert mean.size == edited[key][0].size and np.isfinite(mean).all(), key
    episodes = edited[f"{name} episode_index"]
    parts = episodes if name == "deleted" else episodes // 3  # The first export has three.
    state = edited[f"{name} observation.state"]
    mean = known.mean_state(state, edited[f"{name} valid.wrist"], parts)
    assert edited[f"{name} mean observation.state"] == pytest.approx(mean, abs=1e-5)


def test_removed_features_are_gone(edited):
    assert {"removed observation.mic.window", "removed depth.far"}.isdisjoint(edited)


def test_recomputed_statistics_are_the_exported_ones(edited):
    assert edited["second mean observation.wrist"] == pytest.approx(edited["exported mean"])
