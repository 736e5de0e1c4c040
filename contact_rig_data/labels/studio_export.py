"""Write the folder that Label Studio opens.

It holds ``config.xml``, ``tasks.json``, and in ``data/`` a CSV file of signals for each task.
``studio_tasks.py`` makes the first two. This module cuts episodes into tasks, chooses the signals
that a person needs to label contacts, and resamples them to the one time column that Label Studio
can plot.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.files.atomic import draft_folder
from contact_rig.rig import KindSpec, Rig, kinds_where
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.labels.decisions import ReviewError
from contact_rig_data.labels.excerpts import read_between, start_of
from contact_rig_data.labels.label_sets import LabelSet
from contact_rig_data.labels.labels import taxonomy_of
from contact_rig_data.labels.rules import hands_of
from contact_rig_data.labels.studio_tasks import TIME_COLUMN, config_text, task_record
from contact_rig_data.recording import Recording

# Label Studio serves the files under its document root at this address.
_LOCAL_FILES_URL = "/data/local-files/?d="

# A longer episode is cut into equal tasks, because a browser loads a task's signals whole. Chosen
# by judgement, as are the next three.
_MAX_TASK_NS = 60 * SECOND
# Signals are resampled at 500 Hz, which still shows the edge of a contact.
_ROW_PERIOD_NS = 2 * MILLISECOND
# No line is drawn between two samples that are further apart than both this time and this many of
# the channel's usual periods, since that would make up a signal where there is none.
_MIN_GAP_NS = 100 * MILLISECOND
_MIN_GAP_PERIODS = 3

# This much is read on each side of a task, so that its first and last rows lie between samples.
_READ_MARGIN_NS = SECOND

_Reduction = Callable[[Samples], Floats]
"""Makes one (N,) signal of a channel's N samples."""


class _SignalColumn(NamedTuple):
    """Where one column of the CSV files comes from."""

    channel: str
    reduce: _Reduction


def export_tasks(
    recording: Recording,
    episodes: Sequence[Episode],
    chosen: LabelSet | None,
    folder: Path,
    url: str | None = None,
) -> tuple[int, int]:
    """Write a task for each episode, or for each part of a long one.

    The folder appears whole or not at all.

    Args:
        recording: The recording.
        episodes: Its episodes.
        chosen: The labels that the tasks come with, or None for blind labelling.
        folder: The new folder. It must be absent or empty.
        url: Where Label Studio will find the folder. By default it is in the document root.

    Returns:
        The number of tasks, and the number of rows of signals that were left out because a channel
        has a gap there. Label Studio would read an empty cell as zero.

    Raises:
        BagError: The folder exists, or cannot be written.
        ReviewError: The recording has nothing to label.
    """
    folder_url = _LOCAL_FILES_URL + quote(folder.resolve().name) if url is None else url.rstrip("/")
    name_and_start = (recording.path.resolve().name, start_of(recording))
    columns = _signal_columns(recording.rig)
    tasks = []
    rows_left_out = 0
    with draft_folder(folder, "the folder of tasks") as draft:
        if not columns or not episodes:
            kinds = ", ".join(kinds_where(_signals_of_kind))
            raise ReviewError(f"{recording.path} has no samples of {kinds} to label.")
        (draft / "data").mkdir(parents=True)
        for number, window in enumerate(_task_windows(episodes)):
            file = f"data/task_{number:04d}.csv"
            rows_left_out += _write_signals(recording, columns, window, draft / file)
            tasks.append(task_record(name_and_start, window, f"{folder_url}/{file}", chosen))
        config = config_text(taxonomy_of(recording), hands_of(recording.rig), list(columns))
        (draft / "config.xml").write_text(config, "utf-8")
        (draft / "tasks.json").write_text(json.dumps(tasks, indent=1) + "\n", "utf-8")
    return len(tasks), rows_left_out


def _task_windows(episodes: Sequence[Episode]) -> Iterator[LabelledSpan]:
    """Yield each task's stretch of time, with a label such as ``episode 3, part 2, Pick it up``."""
    for episode in episodes:
        length_ns = episode.end_ns - episode.start_ns
        part_count = (length_ns + _MAX_TASK_NS - 1) // _MAX_TASK_NS
        for part in range(part_count):
            title = f"episode {episode.index}"
            if part_count > 1:
                title += f", part {part + 1}"
            if episode.instruction:
                title += f", {episode.instruction}"
            start_ns = episode.start_ns + length_ns * part // part_count
            end_ns = episode.start_ns + length_ns * (part + 1) // part_count
            yield LabelledSpan(title, start_ns, end_ns)


def _signal_columns(rig: Rig) -> dict[str, _SignalColumn]:
    """Return the columns of signals by their names, which Label Studio wants in lower case."""
    columns: dict[str, _SignalColumn] = {}
    for channel_name, channel in rig.channels.items():
        for suffix, reduce in _signals_of_kind(channel.spec).items():
            column_name = re.sub(r"\W", "_", f"{channel_name}_{suffix}".lower())
            if column_name in columns:
                column_name += f"_{len(columns)}"
            columns[column_name] = _SignalColumn(channel_name, reduce)
    return columns


def _signals_of_kind(spec: KindSpec) -> dict[str, _Reduction]:
    """Return the signals that are shown of a kind of channel, by the end of each column's name."""
    if spec.is_command:
        return {}
    if spec.quantity == "wrench":
        return {f"force_{axis}": partial(_force, axis=index) for index, axis in enumerate("xyz")}
    if spec.is_touch and spec.groups:
        group = spec.groups[0]
        return {group: partial(_norm if spec.per_joint else _total, group=group)}
    if spec.subject == "gripper":
        return {"position": partial(_total, group="position")}
    if spec.per_joint:
        return {"position_norm": partial(_norm, group="position")}
    return {}


def _force(samples: Samples, axis: int) -> Floats:
    return samples.field("force")[:, axis]


def _total(samples: Samples, group: str) -> Floats:
    """Return the sum over a group's columns. One that is never finite, as if dead, is left out."""
    values = samples.field(group)
    alive = values[:, np.isfinite(values).any(axis=0)]
    if not alive.shape[1]:
        return np.full(len(samples), np.nan)
    return np.asarray(alive.sum(axis=1))


def _norm(samples: Samples, group: str) -> Floats:
    """Return the length of each row of a group. It is NaN, and not 0, if there is no such group."""
    is_known = np.isfinite(_total(samples, group))
    return np.where(is_known, np.linalg.norm(samples.field(group), axis=1), np.nan)


def _write_signals(
    recording: Recording, columns: dict[str, _SignalColumn], window: LabelledSpan, path: Path
) -> int:
    """Write one task's CSV file, and return the number of rows that were left out for a gap."""
    channels = list(dict.fromkeys(column.channel for column in columns.values()))
    samples = read_between(
        recording, channels, window.start_ns - _READ_MARGIN_NS, window.end_ns + _READ_MARGIN_NS
    )
    grid_ns = np.append(np.arange(window.start_ns, window.end_ns, _ROW_PERIOD_NS), window.end_ns)
    signals = np.column_stack(
        [_resampled(samples[column.channel], column.reduce, grid_ns) for column in columns.values()]
    )
    # A column that is empty throughout must not take every row with it.
    is_known = np.isfinite(signals)
    is_whole_row = is_known[:, is_known.any(axis=0)].all(axis=1)

    times_ms = (grid_ns - start_of(recording)) / MILLISECOND
    table = np.column_stack([times_ms, signals])[is_whole_row]
    formats = ["%.6f"] + ["%.6g"] * len(columns)
    header = ",".join([TIME_COLUMN, *columns])
    np.savetxt(path, table, formats, ",", header=header, comments="", encoding="utf-8")
    return int((~is_whole_row).sum())


def _resampled(samples: Samples, reduce: _Reduction, grid_ns: Times) -> Floats:
    """Return a signal at the (M,) times of a grid: linear between samples, and NaN in a gap."""
    values = reduce(samples) if len(samples) else np.empty(0)
    is_finite = np.isfinite(values)
    times_ns, rows = np.unique(samples.time_ns[is_finite], return_index=True)
    if len(times_ns) < 2:
        return np.full(len(grid_ns), np.nan)
    values = values[is_finite][rows]

    following = np.searchsorted(times_ns, grid_ns).clip(1, len(times_ns) - 1)
    interval_ns = times_ns[following] - times_ns[following - 1]
    max_interval_ns = max(_MIN_GAP_NS, _MIN_GAP_PERIODS * np.median(np.diff(times_ns)))
    is_between_samples = (times_ns[0] <= grid_ns) & (grid_ns <= times_ns[-1])
    # Counted from the grid's start, because a double cannot hold the clock's nanoseconds.
    line = np.interp(grid_ns - grid_ns[0], times_ns - grid_ns[0], values)
    return np.where(is_between_samples & (interval_ns <= max_interval_ns), line, np.nan)
