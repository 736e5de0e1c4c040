"""What is particular to v3.0: the tables of episodes and of tasks, in Parquet."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from contact_rig_data.export.dataset.episodes import (
    Dataset,
    DatasetEntry,
    FrameChunk,
    verdict_flags,
)
from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.lerobot import sarm
from contact_rig_data.export.lerobot.episodes import place_episodes, read_episode
from contact_rig_data.export.lerobot.feature_statistics import FeatureStats
from contact_rig_data.export.lerobot.info import (
    INFO,
    check_untouched,
    common_info,
    info_difference,
    video_keys,
    write_json,
    write_stats,
)
from contact_rig_data.export.lerobot.paths import EPISODES, V3, chunk_and_file, with_folder
from contact_rig_data.export.lerobot.table import DatasetIndexes, RowGroupWriter

_TASKS = "meta/tasks.parquet"
# LeRobot's defaults for the sizes up to which its own tools join files.
_FILE_SIZES = {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}
# What pandas notes in a Parquet file, so that it reads the column "task" back as its index.
_PANDAS = {
    "index_columns": ["task"],
    "column_indexes": [],
    "columns": [
        {
            "name": name,
            "field_name": name,
            "pandas_type": kind,
            "numpy_type": dtype,
            "metadata": None,
        }
        for name, kind, dtype in (("task_index", "int64", "int64"), ("task", "unicode", "object"))
    ],
}


def assemble(dataset: Dataset, existing: Dataset | None) -> None:
    """Fill ``dataset.folder`` from the new parts and from ``existing``, and describe it."""
    if existing:
        check_untouched(existing.folder, _info(existing))
    folder = dataset.folder
    numbering = DatasetIndexes(dataset)
    records = [entry.record for entry in dataset.entries]
    subtasks = sarm.subtask_columns(records, dataset.layout.fps)
    overall = FeatureStats(dataset.layout)
    with RowGroupWriter(with_folder(folder / EPISODES)) as episodes:
        for entry, stats in place_episodes(dataset, existing, V3, overall):
            row = _episode_row(dataset.layout, entry, numbering.offsets[entry.index])
            for name, each in stats.items():
                row |= {f"stats/{name}/{key}": values for key, values in each.items()}
            columns = {key: pa.array([value]) for key, value in row.items()}
            columns |= {key: column.slice(entry.index, 1) for key, column in subtasks.items()}
            episodes.add(columns)
    write_json(folder / INFO, _info(dataset))
    write_stats(folder, overall.stats())
    _write_tasks(folder, list(numbering.tasks))
    if subtasks:
        for head in sarm.HEADS:
            write_json(folder / f"meta/temporal_proportions_{head}.json", sarm.proportions(records))


def read(dataset: Dataset, index: int) -> Iterator[FrameChunk]:
    """Yield the frames of episode ``index``, after checking what ``meta`` says of it."""
    return read_episode(dataset, index, V3, _metadata_fault)


def _info(dataset: Dataset) -> dict[str, Any]:
    """Return ``info.json``, with no key that LeRobot does not know."""
    return common_info(dataset, "v3.0", V3) | _FILE_SIZES


def _write_tasks(folder: Path, tasks: Sequence[str]) -> None:
    table = pa.table({"task_index": range(len(tasks)), "task": list(tasks)})
    noted = table.replace_schema_metadata({"pandas": json.dumps(_PANDAS)})
    pq.write_table(noted, with_folder(folder / _TASKS))


def _episode_row(layout: DatasetLayout, entry: DatasetEntry, offset: int) -> dict[str, Any]:
    """Return an episode's row in ``meta/episodes``, without its statistics and subtasks.

    ``offset`` is the ``index`` of its first frame.
    """
    record = entry.record
    file = chunk_and_file(entry.index)
    video = file | {"from_timestamp": 0.0, "to_timestamp": record.length / layout.fps}
    return {
        "episode_index": entry.index,
        "tasks": [record.instruction],
        "length": record.length,
        "dataset_from_index": offset,
        "dataset_to_index": offset + record.length,
        **{f"data/{key}": value for key, value in file.items()},
        **{
            f"videos/{name}/{key}": value
            for name in video_keys(layout)
            for key, value in video.items()
        },
        **{f"meta/episodes/{key}": 0 for key in file},
        "outcome": record.outcome,
        "source_id": record.id,
        "verdict": record.details["verdict"],
        "flags": ", ".join(verdict_flags(record.details)),
    }


def _metadata_fault(dataset: Dataset, index: int) -> str:
    """Say what the files in ``meta`` have wrong about episode ``index``, or return ""."""
    if fault := info_difference(dataset.folder, _info(dataset)):
        return fault
    numbering = DatasetIndexes(dataset)
    wanted = _episode_row(dataset.layout, dataset.entries[index], numbering.offsets[index])
    with pq.ParquetFile(dataset.folder / EPISODES) as file:
        if file.read(list(wanted), use_threads=False).slice(index, 1).to_pylist() != [wanted]:
            return "its row in meta/episodes is wrong"
    with pq.ParquetFile(dataset.folder / _TASKS) as file:
        if file.read()["task"].to_pylist() != list(numbering.tasks):
            return f"{_TASKS} has other tasks"
    return ""
