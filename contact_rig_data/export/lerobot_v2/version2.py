"""What is particular to v2.1: its paths, and its lists of episodes and tasks in JSON Lines."""

import json
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from contact_rig_data.export.dataset.episodes import (
    Dataset,
    DatasetEntry,
    FrameChunk,
    verdict_flags,
)
from contact_rig_data.export.lerobot.column_statistics import QUANTILES, Stats
from contact_rig_data.export.lerobot.episodes import place_episodes, read_episode
from contact_rig_data.export.lerobot.feature_statistics import FeatureStats
from contact_rig_data.export.lerobot.info import (
    INFO,
    check_untouched,
    common_info,
    compact_json,
    info_difference,
    video_keys,
    write_json,
    write_stats,
)
from contact_rig_data.export.lerobot.paths import CHUNK_FILES, PathTemplates, with_folder
from contact_rig_data.export.lerobot.table import DatasetIndexes
from contact_rig_data.export.lerobot_v2.trainer_keys import gr00t_modality, openpi_keys

_V2 = PathTemplates(
    data="data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    video="videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
)
_EPISODES = "meta/episodes.jsonl"
_EPISODE_STATS = "meta/episodes_stats.jsonl"
_TASKS = "meta/tasks.jsonl"


def assemble(dataset: Dataset, existing: Dataset | None) -> None:
    """Fill ``dataset.folder`` from the new parts and from ``existing``, and describe it."""
    if existing:
        check_untouched(existing.folder, _info(existing))
    folder = dataset.folder
    overall = FeatureStats(dataset.layout)
    placed = place_episodes(dataset, existing, _V2, overall)
    _write_lines(folder / _EPISODE_STATS, (_stats_line(entry, stats) for entry, stats in placed))
    _write_lines(folder / _EPISODES, map(_episode_line, dataset.entries))
    _write_lines(folder / _TASKS, _task_lines(dataset))
    write_json(folder / INFO, _info(dataset))
    # Only GR00T reads these. It indexes every statistic by column, which fails on the count.
    write_stats(folder, _without(overall.stats(), {"count"}))
    write_json(folder / "meta/modality.json", gr00t_modality(dataset.layout))
    write_json(folder / "meta/openpi.json", openpi_keys(dataset))


def read(dataset: Dataset, index: int) -> Iterator[FrameChunk]:
    """Yield the frames of episode ``index``, after checking what ``meta`` says of it."""
    return read_episode(dataset, index, _V2, _metadata_fault)


def _info(dataset: Dataset) -> dict[str, Any]:
    episodes = len(dataset.entries)
    return common_info(dataset, "v2.1", _V2) | {
        "total_videos": episodes * len(video_keys(dataset.layout)),
        "total_chunks": (episodes + CHUNK_FILES - 1) // CHUNK_FILES,
    }


def _episode_line(entry: DatasetEntry) -> dict[str, Any]:
    return {
        "episode_index": entry.index,
        "tasks": [entry.record.instruction],
        "length": entry.record.length,
        "outcome": entry.record.outcome,
        "source_id": entry.record.id,
        "verdict": entry.record.details["verdict"],
        "flags": ", ".join(verdict_flags(entry.record.details)),
    }


def _stats_line(entry: DatasetEntry, stats: dict[str, Stats]) -> dict[str, Any]:
    """Return an episode's line of statistics. In this version it has no quantiles."""
    return {"episode_index": entry.index, "stats": _without(stats, QUANTILES)}


def _without(stats: dict[str, Stats], unwanted: Collection[str]) -> dict[str, Stats]:
    return {
        name: {key: values for key, values in each.items() if key not in unwanted}
        for name, each in stats.items()
    }


def _task_lines(dataset: Dataset) -> list[dict[str, Any]]:
    return [
        {"task_index": index, "task": task} for task, index in DatasetIndexes(dataset).tasks.items()
    ]


def _write_lines(path: Path, lines: Iterable[object]) -> None:
    with with_folder(path).open("w", encoding="utf-8") as file:
        file.writelines(compact_json(line) + "\n" for line in lines)


def _read_lines(path: Path, start: int = 0, stop: int | None = None) -> list[Any]:
    with path.open("rb") as file:
        return [json.loads(line) for line in islice(file, start, stop)]


def _metadata_fault(dataset: Dataset, index: int) -> str:
    """Say what the files in ``meta`` have wrong about episode ``index``, or return ""."""
    folder = dataset.folder
    if fault := info_difference(folder, _info(dataset)):
        return fault
    if _read_lines(folder / _EPISODES, index, index + 1) != [_episode_line(dataset.entries[index])]:
        return f"its line in {_EPISODES} is wrong"
    if _read_lines(folder / _TASKS) != _task_lines(dataset):
        return f"{_TASKS} has other tasks"
    return ""
