"""Runs an export's tasks on this machine: in this process, or in a pool of others."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager

from contact_rig.errors import RunError
from contact_rig_data.export.workers.stages import Executor, ResultT, TaskT


@contextmanager
def local_executor(jobs: int) -> Iterator[Executor]:
    """Yield an executor with up to ``jobs`` processes. An error in the block ends them at once."""
    executor = _LocalExecutor(jobs)
    try:
        yield executor
    except BaseException:
        executor.terminate_workers()
        raise
    finally:
        executor.close()


class _LocalExecutor:
    """Starts its processes only when a stage has more than one task, as starting them is slow."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._pool: ProcessPoolExecutor | None = None

    def run(
        self, function: Callable[[TaskT], ResultT], tasks: Sequence[TaskT]
    ) -> Iterator[tuple[int, ResultT]]:
        """Yield each task's position and result as it ends."""
        if min(self._jobs, len(tasks)) <= 1:
            yield from enumerate(map(function, tasks))
            return
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(self._jobs, context, initializer=_tie_to_parent)
        try:
            positions = {
                self._pool.submit(function, task): position for position, task in enumerate(tasks)
            }
            for future in as_completed(positions):
                yield positions[future], future.result()
        except BrokenProcessPool as error:
            raise RunError(
                "A worker died, perhaps for want of memory. Run the export again to resume it, "
                "with fewer --jobs."
            ) from error

    def terminate_workers(self) -> None:
        """End the running tasks without waiting for them."""
        if self._pool:
            # The pool has no public way to do this before Python 3.14.
            for process in list(self._pool._processes.values()):
                process.terminate()

    def close(self) -> None:
        """Drop the tasks that have not started, and wait for the processes to end."""
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _tie_to_parent() -> None:
    """Make a new worker leave Ctrl-C to its parent, and end when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
