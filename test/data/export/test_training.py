"""From a recording to a trained policy, by the command that the export prints."""

import json
import shlex
import subprocess
from pathlib import Path

import known_bag as known
import numpy as np
import pytest
from campaign_builders import make_session
from peers import peer_command
from signals import arm, camera, ticks

from contact_rig_data.export.dataset.episodes import Dataset, DatasetEntry, EpisodeRecord
from contact_rig_data.export.dataset.layout import ACTION, STATE, DatasetLayout, Feature
from contact_rig_data.export.reporting.training_advice import training_advice

BRIEF = "--steps=2 --batch_size=2 --num_workers=0 --trackio.enable=false"
# What a policy accepts does not depend on its width, and its own has millions of weights.
NARROW_ACT = "--policy.dim_model=32 --policy.dim_feedforward=32 --save_checkpoint=false"
NARROW_DIFFUSION = "'--policy.down_dims=[16,32]' --save_checkpoint=false"
ASK = """
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.policies.factory import make_pre_post_processors

data = LeRobotDataset("local/x", sys.argv[1], video_backend="pyav")
policy = ACTPolicy.from_pretrained(sys.argv[2])
before, after = make_pre_post_processors(policy.config, sys.argv[2])
frame = {key: value for key, value in data[30].items() if key.startswith("observation.")}

def act(key=None, newtons=10):
    seen = dict(frame)
    if key:
        forces = torch.tensor([".force.z" in name for name in data.features[key]["names"]])
        seen[key] = seen[key] + newtons * forces
    policy.reset()
    return after(policy.select_action(before(seen)))[0]

reply(
    first=act(),
    again=act(),
    state=act("observation.state"),
    history=act("observation.environment_state"),
    names=data.features["action"]["names"],
)
"""


@pytest.fixture(autouse=True)
def torch_home(tmp_path, monkeypatch):
    """Where torch keeps its downloads. It is empty, as the trainer's is."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    return tmp_path / "torch"


@pytest.fixture
def last_line(cli, tmp_path):
    """Export to ``tmp_path / out``, and return the last line that was printed."""

    def run(*words, out="dataset", form="lerobot"):
        result = cli(*words, "--format", form, "--out", tmp_path / out, "--jobs", 1)
        assert result.status == 0, result.err
        return result.out.splitlines()[-1]

    return run


def train(command, folder, more=""):
    """Run a printed command in a shell with no network, and return what it logged."""
    done = peer_command("lerobot", ["sh", "-c", f"{command} {BRIEF} {more}"], folder)
    assert "End of training" in done.stderr
    return done.stderr


def test_act_trained_on_the_demo_feels_force_and_moves_the_gripper(
    simulated, last_line, tmp_path, peer
):
    demo = simulated(episodes=1, optical=True)
    train(last_line("export", demo), tmp_path)
    (checkpoint,) = tmp_path.glob("outputs/train/*/*/checkpoints/last/pretrained_model")
    actions = peer("lerobot", ASK, tmp_path / "dataset", checkpoint)
    assert np.isfinite(actions["first"]).all()
    assert actions["again"].tolist() == actions["first"].tolist()
    for changed in ("state", "history"):
        assert np.abs(actions[changed] - actions["first"]).max() > 1e-4, changed
    features = json.loads((tmp_path / "dataset/meta/info.json").read_text())["features"]
    gripper = features["observation.gripper"]["names"][0].removeprefix("position.")
    assert len(actions["first"]) == len(actions["names"]) and actions["names"][-1] == gripper


def test_depth_does_not_stop_act(last_line, tmp_path):
    words = known.known_bag(tmp_path / "source", episodes=[0])
    train(last_line(*words, out='Tom\'s "first" set: #1'), tmp_path, NARROW_ACT)


def test_diffusion_trains_on_cameras_a_gel_and_depth_of_one_size(last_line, tmp_path):
    words = known.known_bag(tmp_path / "source", episodes=[0])
    command = last_line(*words, "--image-size", "64x48")
    train(
        command.replace("--policy.type=act", "--policy.type=diffusion"), tmp_path, NARROW_DIFFUSION
    )


def test_real_hand_guided_bags_without_a_camera_train(data, last_line, tmp_path):
    folder = data("ur_carry")
    bags = sorted(folder.glob("trial_*"))
    command = last_line("export", *bags, "--rig", folder / "rig.yaml", "--action", "next-state")
    log = train(command, tmp_path, NARROW_ACT)
    assert f"dataset.num_episodes={len(bags)}\n" in log


def test_only_the_training_split_is_trained_on(last_line, tmp_path):
    episodes = [{"object": name} for name in ("mug", "jar", "cloth", "plate")]
    session = make_session(tmp_path / "all" / "monday", episodes)
    (tmp_path / "all" / "campaign.yaml").write_text("splits: {hold_out: object}")
    log = train(last_line("export", session), tmp_path, NARROW_ACT)
    splits = json.loads((tmp_path / "dataset/meta/info.json").read_text())["splits"]
    assert splits["train"] == "0:2" and "dataset.num_episodes=2\n" in log


def filmed(training, held_out=0):
    """A dataset with a camera, of which only the description exists."""
    features = (
        Feature(STATE, "float32", (2,), "value"),
        Feature(ACTION, "float32", (2,), "value"),
        Feature("observation.images.scene", "uint8", (8, 8, 3), "picture", "scene"),
    )
    splits = ["train"] * training + ["test"] * held_out
    entries = tuple(
        DatasetEntry(i, split, EpisodeRecord("", 1, {}, "")) for i, split in enumerate(splits)
    )
    return Dataset(Path("data"), DatasetLayout("bench", 30, {}, features), entries)


@pytest.mark.parametrize("training", [3, 5000, 30_000])
def test_a_command_of_a_few_lines_selects_any_number_of_episodes(training):
    command = training_advice(filmed(training, 100), "lerobot", Path("data"))[-1]
    script = command.replace("lerobot-train", "env printf '%s\\n'", 1)
    words = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout
    options = dict(word.split("=", 1) for word in words.splitlines())
    chosen = json.loads(options.get("--dataset.episodes", "null")) or range(training + 100)
    excluded = json.loads(options.get("--dataset.exclude_episodes", "[]"))
    assert set(chosen) - set(excluded) == set(range(training)) and len(command) < 500
    assert options["--dataset.root"] == str(Path.cwd() / "data")


def test_the_command_uploads_no_log_for_someone_who_is_logged_in(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "not a real one")
    assert "--trackio.push_to_hub=false" in training_advice(filmed(1), "lerobot", Path("data"))[-1]


def test_pretrained_weights_are_used_once_they_are_on_the_machine(torch_home):
    *notes, command = training_advice(filmed(1), "lerobot", Path("data"))
    assert shlex.split(command)[-1] == "--policy.pretrained_backbone_weights=null"
    assert "delete that option" in notes[0]
    weights = torch_home / "hub/checkpoints/resnet18-f37072fd.pth"
    weights.parent.mkdir(parents=True)
    weights.touch()
    assert "weights" not in " ".join(training_advice(filmed(1), "lerobot", Path("data")))


def test_no_command_is_printed_that_could_not_train(bag, last_line):
    source = bag(arm=arm(ticks(50, 0.3)))
    assert "--action next-state" in last_line("export", source, out="still")
    assert "need a camera, force or touch" in last_line("export", source, "--action", "next-state")
    (line,) = training_advice(filmed(0, 2), "lerobot", Path("data"))
    assert "No episode is in the training split" in line


@pytest.mark.parametrize(
    ("form", "file"), [("lerobot-v2", "meta/modality.json"), ("hdf5", "robomimic.h5"), ("rlds", "")]
)
def test_other_formats_say_what_to_open(bag, last_line, tmp_path, form, file):
    source = bag(arm=arm(ticks(50, 0.3)), scene=camera(ticks(10, 0.3)))
    line = last_line("export", source, "--action", "next-state", form=form)
    path = tmp_path / "dataset" / file
    assert str(path) in line and path.exists()
