"""Read an episode back from its record."""

import math
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contact_rig_data.export.dataset.episodes import Dataset, EpisodeRecord, FrameChunk
from contact_rig_data.export.dataset.layout import DatasetLayout, Feature
from contact_rig_data.export.errors import VerificationError
from contact_rig_data.export.formats import frames_per_chunk
from contact_rig_data.export.rlds.schema import (
    INSTRUCTION,
    METADATA,
    decode_image,
    example_keys,
    shard_path,
    step_flags,
)
from contact_rig_data.export.rlds.tfrecord import ExampleReader


def read(dataset: Dataset, index: int) -> Iterator[FrameChunk]:
    """Yield the frames of episode ``index``.

    Raises:
        VerificationError: A checksum is wrong, or a key has more or fewer values than the steps.
    """
    entry = dataset.entries[index]
    path = shard_path(dataset, entry)
    try:
        with path.open("rb") as file:
            yield from _chunks(ExampleReader(file), dataset.layout, entry.record)
    except KeyError as error:
        raise VerificationError(f"{path.name} lacks {error}.") from error
    except (OSError, ValueError, zlib.error) as error:
        raise VerificationError(f"Cannot read {path.name}: {error}.") from error


def _chunks(
    example: ExampleReader, layout: DatasetLayout, record: EpisodeRecord
) -> Iterator[FrameChunk]:
    metadata = {key: example.string(f"episode_metadata/{key}").decode() for key in METADATA}
    if metadata["episode_id"] != record.id:
        raise ValueError("it holds another episode")
    keys = example_keys(layout)
    step = frames_per_chunk(layout)
    for start in range(0, record.length, step):
        count = min(step, record.length - start)
        for key, flags in step_flags(record, start, start + count).items():
            if not np.array_equal(example.numbers(key, count, flags.dtype.name), flags):
                raise ValueError(f"{key} is wrong")
        instructions = {example.string(INSTRUCTION).decode() for _ in range(count)}
        if instructions != {record.instruction}:
            raise ValueError(f"{INSTRUCTION} is wrong")
        yield FrameChunk(
            {f.name: _frames(example, keys[f.name], f, count) for f in layout.features}
        )
    if unread := example.unread():
        raise ValueError(f"{unread[0]} has too many values")


def _frames(example: ExampleReader, key: str, feature: Feature, count: int) -> NDArray[Any]:
    """Read the next ``count`` frames of one feature, as (count, *shape)."""
    if feature.is_image:
        return np.stack([decode_image(feature, example.string(key)) for _ in range(count)])
    values = example.numbers(key, count * math.prod(feature.shape), feature.dtype)
    return values.reshape(count, *feature.shape)
