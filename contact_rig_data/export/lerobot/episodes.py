"""One episode's rows and videos, which both versions of the format store alike.

The work has three steps. ``write`` fills an episode's part in a worker, without the indexes that
only the whole dataset can give. ``place_episodes`` puts the parts in the dataset and adds those
indexes. ``read_episode`` reads an episode back, so that it can be compared with its bag.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from contact_rig_data.export.dataset.episodes import (
    TRAIN,
    Dataset,
    DatasetEntry,
    EpisodeRecord,
    FrameChunk,
    frame_labels,
)
from contact_rig_data.export.dataset.layout import DatasetLayout, valid_name
from contact_rig_data.export.errors import ExportError, VerificationError
from contact_rig_data.export.formats import frames_per_chunk
from contact_rig_data.export.lerobot.column_statistics import Stats
from contact_rig_data.export.lerobot.depth import StoredDepths, depth_key, encode_depth
from contact_rig_data.export.lerobot.feature_statistics import FeatureStats
from contact_rig_data.export.lerobot.info import video_keys
from contact_rig_data.export.lerobot.paths import EpisodeFiles, PathTemplates, with_folder
from contact_rig_data.export.lerobot.pixel_statistics import LatticeSampler, count_pixels
from contact_rig_data.export.lerobot.table import (
    DatasetIndexes,
    RowGroupWriter,
    read_batches,
    to_arrow,
    to_numpy,
)
from contact_rig_data.export.lerobot.video import DecodedFrames, VideoEncoder, decoding, encoding
from contact_rig_data.export.pictures import depth_view
from contact_rig_data.export.writing.staging import link_or_copy

# Rows are copied this many at a time, which is few enough for the widest windows.
_BATCH_ROWS = 512


def write(
    layout: DatasetLayout, record: EpisodeRecord, chunks: Iterable[FrameChunk], part: Path
) -> None:
    """Write one episode's rows and videos into the empty folder ``part``.

    Pixels are counted on the way, so that no video has to be decoded for its statistics.
    """
    files = EpisodeFiles(part)
    images = [feature for feature in layout.features if feature.is_image]
    counts: dict[str, Any] = {feature.name: 0 for feature in images}
    with ExitStack() as stack:
        table = stack.enter_context(RowGroupWriter(with_folder(files.data)))
        encoders = {}
        for feature in images:
            path = with_folder(files.video(feature.name))
            encoders[feature.name] = stack.enter_context(encoding(path, layout, feature))
        for chunk in chunks:
            for feature in images:  # Before the rows, as a damaged picture changes its mask.
                frames = chunk.values[feature.name]
                pictures = map(depth_view, frames) if feature.role == "depth" else frames
                lattices = _encode(encoders[feature.name], pictures)
                valid = chunk.values[valid_name(feature.channel)]
                counts[feature.name] += count_pixels(lattices, valid)
            table.add(_columns(layout, chunk))
    if images:
        np.savez_compressed(with_folder(files.pixel_counts), **counts)


def _encode(encoder: VideoEncoder, pictures: Iterable[Any]) -> NDArray[np.uint8]:
    """Encode the pictures, and return a lattice of each."""
    lattices = LatticeSampler()
    for picture in pictures:
        encoder.add(picture)
        lattices.add(picture)
    return lattices.rgb()


def _columns(layout: DatasetLayout, chunk: FrameChunk) -> dict[str, Any]:
    """Return a chunk's Arrow columns: every feature of numbers, and exact depth."""
    columns = {}
    for feature in layout.features:
        values = chunk.values[feature.name]
        if feature.role == "depth":
            columns[depth_key(feature)] = pa.array([encode_depth(depth) for depth in values])
        elif not feature.is_image:
            columns[feature.name] = to_arrow(feature, values)
    return columns


def place_episodes(
    dataset: Dataset, existing: Dataset | None, templates: PathTemplates, overall: FeatureStats
) -> Iterator[tuple[DatasetEntry, dict[str, Stats]]]:
    """Link each episode's videos, copy its rows with their indexes, and yield its statistics.

    ``overall`` gathers the statistics for ``meta/stats.json``. Trainers normalise by those, so it
    is given the training episodes alone. If there are none, it is given all.
    """
    numbering = DatasetIndexes(dataset)
    has_training = any(entry.split == TRAIN for entry in dataset.entries)
    for entry in dataset.entries:
        source = _source(entry, existing, templates)
        target = EpisodeFiles(dataset.folder, entry.index, templates)
        own = FeatureStats(dataset.layout)
        try:
            _copy_rows(dataset, numbering, source, target, own)
        except (pa.ArrowException, KeyError, ValueError) as error:
            raise ExportError(f"{source.data} is damaged: {error}") from error
        _link_videos(video_keys(dataset.layout), source, target, own)
        if entry.split == TRAIN or not has_training:
            overall.merge(own)
        yield entry, own.stats()


def _source(
    entry: DatasetEntry, existing: Dataset | None, templates: PathTemplates
) -> EpisodeFiles:
    """Return the files of an episode: its new part, or its place in the existing dataset."""
    if entry.part:
        return EpisodeFiles(entry.part)
    assert existing and entry.previous is not None
    return EpisodeFiles(existing.folder, entry.previous, templates)


def _copy_rows(
    dataset: Dataset,
    numbering: DatasetIndexes,
    source: EpisodeFiles,
    target: EpisodeFiles,
    stats: FeatureStats,
) -> None:
    """Copy an episode's rows, give them their indexes, and add them to ``stats``."""
    numeric = [feature for feature in dataset.layout.features if not feature.is_image]
    entry = dataset.entries[target.index]
    length = entry.record.length
    done = 0
    with RowGroupWriter(with_folder(target.data)) as table:
        for batch in read_batches(source.data, _BATCH_ROWS):
            indexes = numbering.columns(target.index, range(done, done + len(batch)))
            columns = {name: batch[name] for name in batch.schema.names}
            if not entry.part:  # Its labels may have changed since it was written.
                labels = frame_labels(dataset.layout, entry.record.details, done, done + len(batch))
                for feature in numeric:
                    if feature.name in labels:
                        column = to_arrow(feature, labels[feature.name])
                        columns[feature.name] = column.cast(columns[feature.name].type)
            table.add(columns | {name: pa.array(values) for name, values in indexes.items()})
            stats.add(indexes | {f.name: to_numpy(f, columns[f.name]) for f in numeric})
            done += len(batch)
    if done != length:
        raise ValueError(f"it has {done} rows, not {length}")


def _link_videos(
    names: list[str], source: EpisodeFiles, target: EpisodeFiles, stats: FeatureStats
) -> None:
    """Link an episode's videos and pixel counts, and add those counts to ``stats``."""
    for name in names:
        link_or_copy(source.video(name), target.video(name))
    if names:
        link_or_copy(source.pixel_counts, target.pixel_counts)
        with np.load(source.pixel_counts) as counts:
            stats.add_pixels(counts)


def read_episode(
    dataset: Dataset,
    index: int,
    templates: PathTemplates,
    metadata_fault: Callable[[Dataset, int], str],
) -> Iterator[FrameChunk]:
    """Yield the frames of episode ``index`` as its files hold them.

    Every frame of every video is decoded, so that a video's length is counted and not believed.

    Args:
        dataset: The assembled dataset.
        index: The episode's number in it.
        templates: The paths of this version of the format.
        metadata_fault: Says what the files in ``meta`` have wrong about an episode, or returns "".

    Raises:
        VerificationError: The files are damaged, or contradict each other.
    """
    try:
        if fault := metadata_fault(dataset, index):
            raise VerificationError(fault)
        yield from _chunks(dataset, EpisodeFiles(dataset.folder, index, templates))
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        raise VerificationError(f"its files cannot be read ({error})") from error


def _chunks(dataset: Dataset, files: EpisodeFiles) -> Iterator[FrameChunk]:
    """Yield an episode's frames, checking their indexes and the lengths of the videos."""
    layout = dataset.layout
    numbering = DatasetIndexes(dataset)
    decoders = {name: decoding(files.video(name), layout.fps) for name in video_keys(layout)}
    done = 0
    for batch in read_batches(files.data, frames_per_chunk(layout)):
        frames = range(done, done + len(batch))
        for name, column in numbering.columns(files.index, frames).items():
            if not np.array_equal(batch[name].to_numpy(), column):
                raise VerificationError(f"{name} is wrong in frames {frames[0]} to {frames[-1]}")
        values = {f.name: to_numpy(f, batch[f.name]) for f in layout.features if not f.is_image}
        for name, decoder in decoders.items():
            values[name] = DecodedFrames(list(islice(decoder, len(batch))))
        for feature in layout.features:
            if feature.role == "depth":
                views = values[feature.name]
                values[feature.name] = StoredDepths(feature, batch[depth_key(feature)], views)
        yield FrameChunk(values)
        done += len(batch)
    for name, decoder in decoders.items():
        if next(decoder, None) is not None:
            raise VerificationError(f"{name} is longer than the other features")
