"""Where an export's tasks run: in this process, on local cores, or on a Ray cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager

from contact_rig.errors import RunError
from contact_rig_data.export import cluster
from contact_rig_data.export.executor import Executor, Result, Task


class _Local:
    """Starts its processes when there is first more than one task."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._pool: ProcessPoolExecutor | None = None

    def run(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Result]]:
        if min(self._jobs, len(tasks)) <= 1:
            yield from enumerate(map(function, tasks))
            return
        context = multiprocessing.get_context("spawn")
        self._pool = self._pool or ProcessPoolExecutor(self._jobs, context, _follow_parent)
        try:
            futures = {self._pool.submit(function, task): i for i, task in enumerate(tasks)}
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BrokenProcessPool as error:
            raise RunError(
                "A worker died, perhaps for want of memory. Run the export again to resume it, "
                "with fewer --jobs."
            ) from error

    def close(self, abort: bool) -> None:
        if self._pool:
            for process in list(self._pool._processes.values()) if abort else ():
                process.terminate()
            self._pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _local(jobs: int) -> Iterator[Executor]:
    executor, abort = _Local(jobs), True
    try:
        yield executor
        abort = False
    finally:
        executor.close(abort)


def open_executor(jobs: int, ray: str | None = None) -> AbstractContextManager[Executor]:
    """``jobs`` local processes, or what ``cluster.connect(ray)`` gives."""
    if ray is None:
        return _local(jobs)
    return cluster.connect(ray)
