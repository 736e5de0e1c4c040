"""Subtasks as LeRobot's reward model SARM reads them: columns of episodes, and proportions."""

from collections import Counter
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import Any

import pyarrow as pa

from contact_rig_data.export.dataset.episodes import EpisodeRecord

# SARM predicts coarse and fine stages with two heads. Both get the same subtasks.
HEADS = ("sparse", "dense")


def _stages(record: EpisodeRecord) -> list[dict[str, Any]]:
    """Return an episode's subtasks that hold at least one frame."""
    return [
        stage for stage in record.details["subtasks"] if stage["end_frame"] >= stage["start_frame"]
    ]


def subtask_columns(records: Sequence[EpisodeRecord], fps: int) -> dict[str, Any]:
    """Return SARM's Arrow columns with a row for each episode, or none if there are no subtasks.

    Frames count from the episode's start, and the end frame is part of the subtask.
    """
    stages = list(map(_stages, records))
    if not any(stages):
        return {}
    columns = {
        "names": [[stage["label"] for stage in each] for each in stages],
        "start_frames": [[stage["start_frame"] for stage in each] for each in stages],
        "end_frames": [[stage["end_frame"] for stage in each] for each in stages],
        "start_times": [[stage["start_frame"] / fps for stage in each] for each in stages],
        "end_times": [[(stage["end_frame"] + 1) / fps for stage in each] for each in stages],
    }
    arrays = {}
    for head in HEADS:
        for key, values in columns.items():
            arrays[f"{head}_subtask_{key}"] = pa.array(values)
    return arrays


def proportions(records: Sequence[EpisodeRecord]) -> dict[str, float]:
    """Return each subtask's mean share of the episodes that have it, in order and summing to 1."""
    shares: dict[str, list[float]] = {}
    for record in records:
        frames: Counter[str] = Counter()
        for stage in _stages(record):
            frames[stage["label"]] += stage["end_frame"] + 1 - stage["start_frame"]
        for label, count in frames.items():
            shares.setdefault(label, []).append(count / frames.total())
    total = sum(map(fmean, shares.values()))
    return {label: fmean(shares[label]) / total for label in _order(records)}


def _order(records: Sequence[EpisodeRecord]) -> list[str]:
    """Return the subtasks in an order that every episode follows, or else by their mean start."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    starts: dict[str, list[float]] = {}
    for record in records:
        firsts = {stage["label"]: stage["start_frame"] for stage in reversed(_stages(record))}
        labels = sorted(firsts, key=firsts.__getitem__)
        for label in labels:
            sorter.add(label)
            starts.setdefault(label, []).append(firsts[label] / record.length)
        for earlier, later in pairwise(labels):
            sorter.add(later, earlier)
    try:
        return list(sorter.static_order())
    except CycleError:
        return sorted(starts, key=lambda label: fmean(starts[label]))
