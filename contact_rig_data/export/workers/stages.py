"""Runs one stage of an export, and reports its progress while it runs.

The stages are ``survey``, with a task for each bag, and ``write`` and ``verify``, with a task for
each episode. A task may run on another machine, which shares only the file system. So each task
writes its progress to a small file, and a thread of the main process reads those files.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from contact_rig_data.export.dataset.episodes import FrameChunk

TaskT = TypeVar("TaskT")
ResultT = TypeVar("ResultT")

Warn = Callable[[str], None]
"""Takes a warning for the user, as ``ExportListener.warn`` does."""

# How often progress is written and read. Chosen by judgement, to keep a bar moving at little cost.
_PROGRESS_PERIOD_S = 0.5
# The most progress that is reported before a stage has ended, because 1 ends a progress bar.
_ALMOST_DONE = 0.99


class Executor(Protocol):
    """Whatever runs an export's tasks.

    Tasks and results must be picklable, functions must be importable from their module, and paths
    must be absolute. Every worker must see the bags and the output at the same paths. A task may be
    run again, even while its first run goes on, so each writes to a folder of its own and then
    renames it.
    """

    def run(
        self, function: Callable[[TaskT], ResultT], tasks: Sequence[TaskT]
    ) -> Iterator[tuple[int, ResultT]]:
        """Yield each task's position and result as it ends. A task's error is raised as it is."""


def _ignore(*_: object) -> None:
    pass


@dataclass
class ExportListener:
    """Hears what an export has to say while it runs.

    Attributes:
        on_warning: Is called once with each different warning.
        on_progress: Is called with the name of the stage and the share of it that is done, from 0
            to 1. It may be called from another thread.
        warnings: The warnings so far.
    """

    on_warning: Warn = _ignore
    on_progress: Callable[[str, float], None] = _ignore
    warnings: list[str] = field(default_factory=list)

    def warn(self, text: str) -> None:
        """Keep a warning and pass it on, unless it was given before."""
        if text not in self.warnings:
            self.warnings.append(text)
            self.on_warning(text)


@dataclass
class ProgressFile:
    """The file through which one task tells how far it has got."""

    path: Path
    _written_s: float = field(default_factory=time.monotonic)

    def report(self, share: float) -> None:
        """Note that ``share`` of the task is done, from 0 to 1. Frequent calls cost little."""
        # The first time was taken in the main process, whose clock may be another machine's.
        if abs(time.monotonic() - self._written_s) >= _PROGRESS_PERIOD_S:
            self._written_s = time.monotonic()
            with suppress(OSError):
                self.path.write_text(f"{min(max(share, 0.0), 1.0):.4f}")

    def report_frames(self, chunks: Iterable[FrameChunk], length: int) -> Iterator[FrameChunk]:
        """Yield the same chunks, and report the share of ``length`` frames that has passed."""
        done = 0
        for chunk in chunks:
            yield chunk
            done += len(chunk)
            self.report(done / length)


@dataclass
class StageRunner:
    """Runs stages on ``executor``, with their progress files in ``folder``."""

    executor: Executor
    listener: ExportListener
    folder: Path

    def run(
        self,
        stage: str,
        function: Callable[..., ResultT],
        tasks: Sequence[tuple[Any, ...]],
        sizes: Sequence[int] | None = None,
    ) -> list[ResultT]:
        """Call ``function(progress_file, *task)`` for each task.

        Args:
            stage: The stage's name, for the listener.
            function: A function at the top level of a module, so that a worker can import it.
            tasks: The further arguments of each call.
            sizes: The weight of each task in the stage's progress. By default they are equal.

        Returns:
            The results, in the order of the tasks.
        """
        if not tasks:
            return []
        files = [ProgressFile(self.folder / f"{stage}_{index}") for index in range(len(tasks))]
        calls = [(function, file, *task) for file, task in zip(files, tasks, strict=True)]
        results: dict[int, ResultT] = {}
        ended = threading.Event()
        watcher = threading.Thread(
            target=self._watch, args=(stage, sizes or [1] * len(tasks), results, ended)
        )
        watcher.start()
        try:
            for position, result in self.executor.run(export_task, calls):
                results[position] = result
                files[position].path.unlink(missing_ok=True)
        finally:
            ended.set()
            watcher.join()
        self.listener.on_progress(stage, 1.0)
        return [results[position] for position in range(len(tasks))]

    def _watch(
        self,
        stage: str,
        sizes: Sequence[int],
        results: Mapping[int, object],
        ended: threading.Event,
    ) -> None:
        """Tell the listener of the progress, which never goes back, until ``ended`` is set."""
        stage_share = 0.0
        while not ended.is_set():
            self.listener.on_progress(stage, min(stage_share, _ALMOST_DONE))
            ended.wait(_PROGRESS_PERIOD_S)
            task_shares = self._read_progress_files(stage)
            for position in list(results):  # A copy, because the main thread adds to it.
                task_shares[position] = 1.0
            done = sum(sizes[position] * share for position, share in task_shares.items())
            stage_share = max(stage_share, done / sum(sizes))

    def _read_progress_files(self, stage: str) -> dict[int, float]:
        """Return the share that each running task has reported, by its position."""
        shares = {}
        for path in self.folder.glob(f"{stage}_*"):
            with suppress(OSError, ValueError):  # It may be half written, or just deleted.
                position = int(path.name.rpartition("_")[2])
                shares[position] = float(path.read_text())
        return shares


def export_task(call: tuple[Any, ...]) -> Any:
    """Call a function with its arguments in a worker. Ray shows this name for every task."""
    function, *arguments = call
    return function(*arguments)
