"""A folder for Label Studio: ``tasks.json``, ``config.xml`` and a CSV of signals for each task."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.files.atomic import check_new_folder
from contact_rig.rig import KindSpec, Rig, kinds_where
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.labels.decisions import ReviewError
from contact_rig_data.labels.excerpts import read_between, start_of
from contact_rig_data.labels.review_files import FORMAT_VERSION
from contact_rig_data.labels.sets import LabelSet
from contact_rig_data.labels.studio_tasks import TIME_COLUMN, config_text, results
from contact_rig_data.labels.view import taxonomy_of
from contact_rig_data.recording import Recording

LOCAL_FILES = "/data/local-files/?d="
_TASK_NS, _STEP_NS, _GAP_NS = 60 * SECOND, 2 * MILLISECOND, 100 * MILLISECOND
_Trace = Callable[[Samples], Floats]


def _total(field: str) -> _Trace:
    """The sum over a field's columns, of which a dead one is left out."""

    def trace(samples: Samples) -> Floats:
        values = samples.field(field)
        alive = values[:, np.isfinite(values).any(axis=0)]
        return alive.sum(axis=1) if alive.shape[1] else np.full(len(samples), np.nan)

    return trace


def _length(field: str) -> _Trace:
    return lambda s: np.linalg.norm(s.field(field), axis=1) + 0 * _total(field)(s)


def _axis(index: int) -> _Trace:
    return lambda samples: samples.field("force")[:, index]


def _traces(spec: KindSpec) -> dict[str, _Trace]:
    """What a person who labels contacts is shown of a kind, by the end of each column's name."""
    if spec.is_command:
        return {}
    if spec.quantity == "wrench":
        return {f"force_{axis}": _axis(index) for index, axis in enumerate("xyz")}
    if spec.is_touch and spec.groups:
        group = spec.groups[0]
        return {group: _length(group) if spec.per_joint else _total(group)}
    if spec.subject == "gripper":
        return {"position": _total("position")}
    return {"position_norm": _length("position")} if spec.per_joint else {}


def export_tasks(
    recording: Recording,
    episodes: Sequence[Episode],
    chosen: LabelSet | None,
    folder: Path,
    url: str | None = None,
) -> tuple[int, int]:
    """Write a task for each episode, or each minute of one, with ``chosen`` as its prediction.

    ``url`` is where Label Studio will find ``folder``. Returns the number of tasks, and of rows
    that were left out because a channel has a gap; Label Studio reads an empty cell as zero.
    """
    check_new_folder(folder)
    columns, origin_ns, existed = _columns(recording.rig), start_of(recording), folder.exists()
    if not columns or not episodes:
        shown = ", ".join(kinds_where(_traces))
        raise ReviewError(f"{recording.path} has no samples of {shown} to label.")
    name, tasks, dropped = recording.path.resolve().name, [], 0
    url = f"{LOCAL_FILES}{quote(folder.resolve().name)}" if url is None else url.rstrip("/")
    try:
        (folder / "data").mkdir(parents=True)
        for number, window in enumerate(_windows(episodes)):
            file = f"data/task_{number:04d}.csv"
            dropped += _write_signals(recording, columns, window, folder / file)
            times = {"origin": origin_ns, "start": window.start_ns, "end": window.end_ns}
            data = {"csv": f"{url}/{file}", "title": f"{name}: {window.label}", "recording": name}
            data |= {f"{key}_ns": str(t) for key, t in times.items()}  # JavaScript rounds numbers.
            result = results(chosen, window, origin_ns) if chosen else []
            data["shown"] = " ".join(sorted({label["from_name"] for label in result}))
            found = [{"model_version": chosen.name, "result": result}] if chosen else []
            tasks.append({"data": data | {"format_version": FORMAT_VERSION}, "predictions": found})
        hands = sorted({"", *(channel.hand for channel in recording.rig.channels.values())})
        config = config_text(taxonomy_of(recording), hands, list(columns))
        (folder / "config.xml").write_text(config, "utf-8")
        (folder / "tasks.json").write_text(json.dumps(tasks, indent=1) + "\n", "utf-8")
    except BaseException as error:
        shutil.rmtree(folder / "data" if existed else folder, ignore_errors=True)
        if isinstance(error, OSError):
            raise ReviewError(f"Cannot write {folder}: {error.strerror}.") from error
        raise
    return len(tasks), dropped


def _columns(rig: Rig) -> dict[str, tuple[str, _Trace]]:
    """Label Studio wants names in lower case."""
    columns: dict[str, tuple[str, _Trace]] = {}
    for name, channel in rig.channels.items():
        for suffix, trace in _traces(channel.spec).items():
            column = re.sub(r"\W", "_", f"{name}_{suffix}".lower())
            columns[f"{column}_{len(columns)}" if column in columns else column] = name, trace
    return columns


def _windows(episodes: Sequence[Episode]) -> Iterator[LabelledSpan]:
    for episode in episodes:
        length_ns = episode.end_ns - episode.start_ns
        count = -(-length_ns // _TASK_NS)
        for part in range(count):
            words = (
                f"episode {episode.index}",
                f"part {part + 1}" * (count > 1),
                episode.instruction,
            )
            start_ns, end_ns = (episode.start_ns + length_ns * i // count for i in (part, part + 1))
            yield LabelledSpan(", ".join(filter(None, words)), start_ns, end_ns)


def _write_signals(
    recording: Recording, columns: dict[str, tuple[str, _Trace]], window: LabelledSpan, path: Path
) -> int:
    names = list(dict.fromkeys(name for name, _ in columns.values()))
    read = read_between(recording, names, window.start_ns - SECOND, window.end_ns + SECOND)
    grid = np.append(np.arange(window.start_ns, window.end_ns, _STEP_NS), window.end_ns)
    table = np.column_stack([_resampled(read[n], trace, grid) for n, trace in columns.values()])
    valid = np.isfinite(table)
    whole = valid[:, valid.any(axis=0)].all(axis=1)
    rows = np.column_stack([(grid - start_of(recording)) / MILLISECOND, table])[whole]
    formats, header = ["%.6f", *["%.6g"] * len(columns)], ",".join([TIME_COLUMN, *columns])
    np.savetxt(path, rows, formats, ",", header=header, comments="", encoding="utf-8")
    return int((~whole).sum())


def _resampled(samples: Samples, trace: _Trace, grid: Times) -> Floats:
    """Linear between samples, and NaN in a gap."""
    values = trace(samples) if len(samples) else np.empty(0)
    times, rows = np.unique(samples.time_ns[np.isfinite(values)], return_index=True)
    if len(times) < 2:
        return np.full(len(grid), np.nan)
    after = np.searchsorted(times, grid).clip(1, len(times) - 1)
    limit_ns = max(_GAP_NS, 3 * np.median(np.diff(times)))
    known = (times[after] - times[after - 1] <= limit_ns) & (times[0] <= grid) & (grid <= times[-1])
    line = np.interp(grid - grid[0], times - grid[0], values[np.isfinite(values)][rows])
    return np.where(known, line, np.nan)
