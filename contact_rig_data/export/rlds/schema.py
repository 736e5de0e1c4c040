"""The keys and types of an episode, and ``features.json``, which declares them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.format import Dataset, Entry, Record
from contact_rig_data.export.layout import Feature, Layout
from contact_rig_data.export.rlds.pictures import picture_format
from contact_rig_data.export.steps import step_keys

NAME = "contact_rig"
INSTRUCTION = "steps/language_instruction"
METADATA = "episode_id", "outcome", "details"
_CLASSES = "tensorflow_datasets.core.features"


def example_keys(layout: Layout) -> dict[str, str]:
    """Each feature's key in the Example."""
    keys = step_keys(layout, "observation", "action")
    return {name: f"steps/{key}" for name, key in keys.items()}


def markers(record: Record, start: int, stop: int) -> dict[str, NDArray[Any]]:
    """What RLDS wants in every step. An episode that nobody judged ends, but is not terminal.

    RLDS calls the last step's reward invalid, so success rewards the action that leads there. The
    last step repeats it, since that is where Open X-Embodiment's datasets have theirs.
    """
    steps = np.arange(start, stop)
    last = steps == record.length - 1
    rewarded = (steps >= record.length - 2) & (record.outcome == "success")
    return {
        "steps/is_first": steps == 0,
        "steps/is_last": last,
        "steps/is_terminal": last & bool(record.outcome),
        "steps/reward": rewarded.astype(np.float32),
        "steps/discount": np.ones(len(steps), np.float32),
    }


def shard(dataset: Dataset, entry: Entry) -> Path:
    """The file of one episode. Its name gives its place in its split."""
    members = [each.index for each in dataset.entries if each.split == entry.split]
    place = f"{members.index(entry.index):05d}-of-{len(members):05d}"
    return dataset.folder / f"{NAME}-{entry.split}.tfrecord-{place}"


def features_json(dataset: Dataset) -> dict[str, Any]:
    """The content of ``features.json``."""
    step: dict[str, Any] = {}
    observed: dict[str, Any] = {}
    for key, declaration in _step_declarations(dataset):
        (observed if key.count("/") == 2 else step)[key.rpartition("/")[2]] = declaration
    sequence = {"feature": _group({**step, "observation": _group(observed)}), "length": "-1"}
    steps = _declare("dataset_feature.Dataset", sequence=sequence)
    return _group({"steps": steps, "episode_metadata": _group(dict.fromkeys(METADATA, _text()))})


def _step_declarations(dataset: Dataset) -> Iterator[tuple[str, dict[str, Any]]]:
    keys = example_keys(dataset.layout)
    for feature in dataset.layout.features:
        yield keys[feature.name], _feature(dataset.layout, feature)
    for key, values in markers(dataset.entries[0].record, 0, 0).items():
        yield key, _tensor((), values.dtype.name)
    yield INSTRUCTION, _text()


def _feature(layout: Layout, feature: Feature) -> dict[str, Any]:
    if feature.role == "picture":
        form = picture_format(layout, feature)
        image = {"shape": _shape(feature.shape), "dtype": "uint8", "encodingFormat": form}
        loss = "JPEG, which is lossy" if form == "jpeg" else "exact"
        return _declare("image_feature.Image", image=image, description=f"RGB; {loss}")
    if feature.role == "depth":
        unit = "millimetres" if feature.dtype == "uint16" else "metres"
        return {**_tensor(feature.shape, feature.dtype, "zlib"), "description": f"In {unit}; exact"}
    return {**_tensor(feature.shape, feature.dtype), "description": ", ".join(feature.names)}


def _tensor(shape: tuple[int, ...], dtype: str, encoding: str = "none") -> dict[str, Any]:
    tensor = {"shape": _shape(shape), "dtype": dtype, "encoding": encoding}
    return _declare("tensor_feature.Tensor", tensor=tensor)


def _shape(shape: tuple[int, ...]) -> dict[str, Any]:
    return {"dimensions": list(map(str, shape))}


def _text() -> dict[str, Any]:
    return _declare("text_feature.Text", text={})


def _group(features: dict[str, Any]) -> dict[str, Any]:
    return _declare("features_dict.FeaturesDict", featuresDict={"features": features})


def _declare(kind: str, **content: Any) -> dict[str, Any]:
    return {"pythonClassName": f"{_CLASSES}.{kind}", **content}
