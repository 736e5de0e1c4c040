"""The keys, types and image encodings of an episode, and ``features.json``, which declares them."""

import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from contact_rig_data.export.dataset.episodes import Dataset, DatasetEntry, EpisodeRecord
from contact_rig_data.export.dataset.layout import DatasetLayout, Feature
from contact_rig_data.export.formats import step_keys

NAME = "contact_rig"
INSTRUCTION = "steps/language_instruction"
METADATA = "episode_id", "outcome", "details"
_CLASSES = "tensorflow_datasets.core.features"
# An image of up to this many pixels is stored without loss.
_SMALL_PIXELS = 256 * 256
# Pillow's options: JPEG with colour at full resolution, and the fastest PNG.
_IMAGE_OPTIONS: dict[str, dict[str, Any]] = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "png": {"compress_level": 1},
}


def example_keys(layout: DatasetLayout) -> dict[str, str]:
    """Return each feature's key in the Example."""
    keys = step_keys(layout, "observation", "action")
    return {name: f"steps/{key}" for name, key in keys.items()}


def step_flags(record: EpisodeRecord, start: int, stop: int) -> dict[str, NDArray[Any]]:
    """Return the flags, reward and discount that RLDS wants, for steps ``start`` to ``stop``.

    An episode that nobody judged ends, but is not terminal. RLDS calls the last step's reward
    invalid, so success rewards the action that leads there. The last step repeats that reward,
    since Open X-Embodiment's datasets have theirs there.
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


def shard_path(dataset: Dataset, entry: DatasetEntry) -> Path:
    """Return the file of one episode. Its name gives its place in its split."""
    members = [each.index for each in dataset.entries if each.split == entry.split]
    place = f"{members.index(entry.index):05d}-of-{len(members):05d}"
    return dataset.folder / f"{NAME}-{entry.split}.tfrecord-{place}"


def features_json(dataset: Dataset) -> dict[str, Any]:
    """Return the content of ``features.json``."""
    step: dict[str, Any] = {}
    observed: dict[str, Any] = {}
    for key, declaration in _step_declarations(dataset):
        group = observed if key.startswith("steps/observation/") else step
        name = key.rpartition("/")[2]
        group[name] = declaration
    sequence = {"feature": _group({**step, "observation": _group(observed)}), "length": "-1"}
    steps = _declare("dataset_feature.Dataset", sequence=sequence)
    return _group({"steps": steps, "episode_metadata": _group(dict.fromkeys(METADATA, _text()))})


def _step_declarations(dataset: Dataset) -> Iterator[tuple[str, dict[str, Any]]]:
    keys = example_keys(dataset.layout)
    for feature in dataset.layout.features:
        yield keys[feature.name], _feature(dataset.layout, feature)
    for key, values in step_flags(dataset.entries[0].record, 0, 0).items():
        yield key, _tensor((), values.dtype.name)
    yield INSTRUCTION, _text()


def _feature(layout: DatasetLayout, feature: Feature) -> dict[str, Any]:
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
    """Return the declaration of one of the feature classes of tensorflow-datasets."""
    return {"pythonClassName": f"{_CLASSES}.{kind}", **content}


def picture_format(layout: DatasetLayout, feature: Feature) -> str:
    """Return "png" for tactile images, whose signal is faint, and small ones; else "jpeg"."""
    small = feature.shape[0] * feature.shape[1] <= _SMALL_PIXELS
    return "png" if small or layout.streams[feature.channel].spec.is_touch else "jpeg"


def encode_image(layout: DatasetLayout, feature: Feature, pixels: NDArray[Any]) -> bytes:
    """Return one image or depth image, of the feature's shape and type, as a string of bytes."""
    if feature.role == "depth":
        return zlib.compress(pixels.tobytes(), 1)
    form = picture_format(layout, feature)
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, form, **_IMAGE_OPTIONS[form])
    return buffer.getvalue()


def decode_image(feature: Feature, data: bytes) -> NDArray[Any]:
    """Return the pixels of a string that ``encode_image`` made."""
    if feature.role == "depth":
        return np.frombuffer(zlib.decompress(data), feature.dtype).reshape(feature.shape)
    with Image.open(io.BytesIO(data), formats=tuple(_IMAGE_OPTIONS)) as image:
        return np.asarray(image)
