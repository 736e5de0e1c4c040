"""Says what to do next with a dataset, in the lines that an export prints last.

Each format has an adviser. LeRobot's gives a whole command, whose options make a stock trainer use
the dataset rightly: only its training split, with the history of force normalised, and offline.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from contact_rig_data.export.dataset.episodes import TRAIN, Dataset
from contact_rig_data.export.dataset.layout import ACTION, HISTORY, STATE

# More episodes than this are counted out by the shell, so that the command stays a few lines.
_MOST_LISTED_EPISODES = 200
# Linux takes 128 kB in one argument, which lists a few more episodes than this.
_MOST_EPISODES_IN_ARGUMENT = 20_000
# By default LeRobot leaves ENV, the history of force, in raw newtons. The option that changes this
# replaces the whole mapping. Diffusion clips actions to [-1, 1], so these suit it as well as ACT.
_NORMALISATION = "{VISUAL: MEAN_STD, STATE: MEAN_STD, ENV: MEAN_STD, ACTION: MIN_MAX}"
# The file into which torchvision downloads ACT's ImageNet weights, within torch's cache.
_BACKBONE_WEIGHTS = "hub/checkpoints/resnet18-f37072fd.pth"
# The state and the action of openpi's base models have this many numbers at most.
_OPENPI_WIDTH = 32
# Past this time, float32 timestamps are coarser than the 0.1 ms that v2.1's reader allows.
_LONGEST_V2_EPISODE_S = 1024


def training_advice(dataset: Dataset, format_name: str, out: Path) -> list[str]:
    """Return the lines to print after an export.

    Args:
        dataset: All that the folder holds, with the episodes of earlier exports.
        format_name: One of ``formats.FORMATS``.
        out: Where the dataset is published.

    Returns:
        Sentences. If LeRobot can train on the dataset, the last line is the command that does so.
    """
    if not _has_feature(dataset, ACTION):
        return [
            "The dataset has no action, so no policy can learn from it. Export it again with "
            "--action next-state, or name the robot's commands in the rig file."
        ]
    if not _training_episode_count(dataset):
        return ["No episode is in the training split yet, so there is nothing to train on."]
    return list(_ADVISERS[format_name](dataset, out.resolve()))


def _has_feature(dataset: Dataset, name: str) -> bool:
    return any(feature.name == name for feature in dataset.layout.features)


def _training_episode_count(dataset: Dataset) -> int:
    """Return how many episodes are for training. They are the first of the dataset."""
    return sum(entry.split == TRAIN for entry in dataset.entries)


def _lerobot_advice(dataset: Dataset, out: Path) -> Iterator[str]:
    image_sizes = {feature.shape[:2] for feature in dataset.layout.image_features}
    if not _has_feature(dataset, STATE):
        yield f"LeRobot's policies need {STATE}. Export again, and name its channels with --state."
        return
    if not image_sizes and not _has_feature(dataset, HISTORY):
        yield "LeRobot's policies need a camera, force or touch, and the dataset has none of them."
        return
    words = _lerobot_command(dataset, out)
    if len(image_sizes) > 1:
        yield "The images differ in size. ACT takes that; for Diffusion, export with --image-size."
    if image_sizes and not _has_backbone_weights():
        words.append("--policy.pretrained_backbone_weights=null")
        yield (
            "The command's last option lets it run offline. For a real policy, delete that option: "
            "ACT then downloads ImageNet weights once, and need not learn to see from nothing."
        )
    yield (
        f"Train ACT on the {_training_episode_count(dataset)} training episode(s), "
        'after pip install "lerobot[training]":'
    )
    yield " ".join(words)


def _lerobot_command(dataset: Dataset, out: Path) -> list[str]:
    """Return the words of the command that trains ACT, quoted for a shell."""
    words = [
        "lerobot-train",
        "--dataset.repo_id=local/" + re.sub(r"[^A-Za-z0-9_]+", "_", out.name),
        f"--dataset.root={shlex.quote(_as_yaml(str(out)))}",
        *_episode_options(dataset),
        "--dataset.video_backend=pyav",
        "--policy.type=act",
        "--policy.push_to_hub=false",
    ]
    # LeRobot 0.7 would then upload the run's log. 0.6 refuses the option, so give it only then.
    if _is_logged_in_to_hugging_face():
        words.append("--trackio.push_to_hub=false")
    if _has_feature(dataset, HISTORY):
        words.append(f"--policy.normalization_mapping={shlex.quote(_NORMALISATION)}")
    return words


def _as_yaml(path: str) -> str:
    """LeRobot reads each value as YAML, where a path with ": " or " #" needs quotes of its own."""
    if re.search(r":(\s|$)|\s(#|$)", path):
        return json.dumps(path, ensure_ascii=False)
    return path


def _episode_options(dataset: Dataset) -> list[str]:
    """LeRobot does not read a dataset's splits. It trains on every episode unless told which."""
    count = _training_episode_count(dataset)
    total = len(dataset.entries)
    if count == total:
        return []
    if count <= _MOST_LISTED_EPISODES:
        return [f"--dataset.episodes='[{','.join(map(str, range(count)))}]'"]
    if count <= _MOST_EPISODES_IN_ARGUMENT:
        return [f'--dataset.episodes="[$(seq -s, 0 {count - 1})]"']
    return [f'--dataset.exclude_episodes="[$(seq -s, {count} {total - 1})]"']


def _is_logged_in_to_hugging_face() -> bool:
    """Tell whether there is a token where its library looks for one. The token is not read."""
    home = os.environ.get("HF_HOME", _other_programs_cache() / "huggingface")
    token_file = Path(os.environ.get("HF_TOKEN_PATH", Path(home, "token")))
    return "HF_TOKEN" in os.environ or _is_file(token_file)


def _has_backbone_weights() -> bool:
    """Tell whether this machine has downloaded them, so that using them needs no network."""
    torch_home = os.environ.get("TORCH_HOME", _other_programs_cache() / "torch")
    return _is_file(Path(torch_home, _BACKBONE_WEIGHTS))


def _other_programs_cache() -> Path:
    """Return the cache folder as torch and Hugging Face find it. It may begin with ``~``."""
    return Path(os.environ.get("XDG_CACHE_HOME", "~/.cache"))


def _is_file(path: Path) -> bool:
    try:
        return path.expanduser().is_file()
    except (OSError, RuntimeError):  # There is no home, or it may not be read.
        return False


def _lerobot_v2_advice(dataset: Dataset, out: Path) -> Iterator[str]:
    layout = dataset.layout
    count = _training_episode_count(dataset)
    for option, items in (("state", layout.state), ("action", layout.action)):
        if len(items) > _OPENPI_WIDTH:
            yield (
                f"The {option} has {len(items)} numbers, and openpi's models take {_OPENPI_WIDTH}. "
                f"Choose fewer channels with --{option}."
            )
    if max(record.length for record in dataset.records) > _LONGEST_V2_EPISODE_S * layout.fps:
        yield (
            f"An episode is longer than {_LONGEST_V2_EPISODE_S} s. Give LeRobotDataset "
            "tolerance_s=0.01, or it may refuse the timestamps."
        )
    if count < len(dataset.entries):
        yield f"openpi and GR00T do not read splits. Train on the first {count} episode(s)."
    yield "docs/guides/training.md has a configuration for each, which reads one of these files:"
    yield f"openpi: {out / 'meta/openpi.json'}"
    yield f"GR00T: {out / 'meta/modality.json'}"


def _hdf5_advice(dataset: Dataset, out: Path) -> Iterator[str]:
    yield "dataset.hdf5 has the actions in the robot's units. robomimic needs them in [-1, 1]:"
    yield (
        f"SequenceDataset({str(out / 'robomimic.h5')!r}, obs_keys=['state'], "
        f"dataset_keys=['actions'], filter_by_attribute={TRAIN!r})"
    )


def _rlds_advice(dataset: Dataset, out: Path) -> Iterator[str]:
    yield "Load the training episodes with tensorflow_datasets:"
    yield f"tfds.builder_from_directory({str(out)!r}).as_dataset(split={TRAIN!r})"


# For each of ``formats.FORMATS``: takes the dataset and its absolute path, and yields the lines.
_ADVISERS: dict[str, Callable[[Dataset, Path], Iterator[str]]] = {
    "lerobot": _lerobot_advice,
    "lerobot-v2": _lerobot_v2_advice,
    "hdf5": _hdf5_advice,
    "rlds": _rlds_advice,
}
