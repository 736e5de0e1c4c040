"""Put each episode's files in their place in a new dataset, in either version of the format."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from contact_rig_data.export.annotations import frame_labels
from contact_rig_data.export.format import TRAIN, Dataset, Entry, ExportError
from contact_rig_data.export.lerobot.info import videos
from contact_rig_data.export.lerobot.paths import EpisodeFiles, Templates, created
from contact_rig_data.export.lerobot.statistics import Stats
from contact_rig_data.export.lerobot.table import (
    Numbering,
    TableWriter,
    batches,
    to_arrow,
    to_numpy,
)
from contact_rig_data.export.lerobot.tally import FeatureStats
from contact_rig_data.export.staging import link

# Rows are copied this many at a time, which is few enough for the widest windows.
_BATCH_ROWS = 512


def place_episodes(
    dataset: Dataset, existing: Dataset | None, templates: Templates, overall: FeatureStats
) -> Iterator[tuple[Entry, dict[str, Stats]]]:
    """Link each episode's videos, copy its rows with their indexes, and yield its statistics.

    ``overall`` gathers the statistics for ``meta/stats.json``. Trainers normalise by those, so it
    is given the training episodes alone. If there are none, it is given all.
    """
    numbering = Numbering(dataset)
    has_training = any(entry.split == TRAIN for entry in dataset.entries)
    for entry in dataset.entries:
        source = _source(entry, existing, templates)
        target = EpisodeFiles(dataset.folder, entry.index, templates)
        own = FeatureStats(dataset.layout)
        try:
            _copy_rows(dataset, numbering, source, target, own)
        except (pa.ArrowException, KeyError, ValueError) as error:
            raise ExportError(f"{source.data} is damaged: {error}") from error
        _link_videos(videos(dataset.layout), source, target, own)
        if entry.split == TRAIN or not has_training:
            overall.merge(own)
        yield entry, own.stats()


def _source(entry: Entry, existing: Dataset | None, templates: Templates) -> EpisodeFiles:
    if entry.part:
        return EpisodeFiles(entry.part)
    assert existing and entry.previous is not None
    return EpisodeFiles(existing.folder, entry.previous, templates)


def _copy_rows(
    dataset: Dataset,
    numbering: Numbering,
    source: EpisodeFiles,
    target: EpisodeFiles,
    stats: FeatureStats,
) -> None:
    numeric = [feature for feature in dataset.layout.features if not feature.is_image]
    entry = dataset.entries[target.index]
    length = entry.record.length
    done = 0
    with TableWriter(created(target.data)) as table:
        for batch in batches(source.data, _BATCH_ROWS):
            indexes = numbering.columns(target.index, range(done, done + len(batch)))
            columns = {name: batch[name] for name in batch.schema.names}
            if not entry.part:  # Its labels may have changed since it was written.
                labels = frame_labels(dataset.layout, entry.record.details, done, done + len(batch))
                for feature in (each for each in numeric if each.name in labels):
                    stored_type = columns[feature.name].type
                    columns[feature.name] = to_arrow(feature, labels[feature.name]).cast(
                        stored_type
                    )
            table.add(columns | {name: pa.array(values) for name, values in indexes.items()})
            stats.add(indexes | {f.name: to_numpy(f, columns[f.name]) for f in numeric})
            done += len(batch)
    if done != length:
        raise ValueError(f"it has {done} rows, not {length}")


def _link_videos(
    names: list[str], source: EpisodeFiles, target: EpisodeFiles, stats: FeatureStats
) -> None:
    for name in names:
        link(source.video(name), target.video(name))
    if names:
        link(source.pixel_counts, target.pixel_counts)
        with np.load(source.pixel_counts) as counts:
            stats.add_pixels(counts)
