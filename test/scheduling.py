"""How the tests share the cores when pytest-xdist runs several at once.

Live tests spend much of their time waiting, and need a core promptly when they stop waiting. The
other tests only compute. So a few workers run the live tests from the start, and the others fill
the time between at a lower priority.
"""

import fcntl
import gc
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
# These hold the longest files. If they came last, one worker would finish long after the others.
FIRST = ("live", "data/export", "docs", "data/preflight", "sync/latency", "data/checks")
# The live tests wait for about as long as all other tests keep two cores busy.
WORKERS_PER_LIVE_WORKER = 3
# The niceness of a worker that only computes. It then gets a tenth of a live test's share.
LOW_PRIORITY = 10


def is_live(item):
    return item.path.is_relative_to(TESTS / "live")


def rank(item):
    """The place of a test's folder in the order of work."""
    for place, folder in enumerate(FIRST):
        if item.path.is_relative_to(TESTS / folder):
            return place
    return len(FIRST)


def pytest_configure(config):
    """Keep our own order, and give each worker one thread for numpy, as it has one core."""
    config.option.loadscopereorder = False
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Sort the tests, and group those that one worker is to run: a file, or many live files."""
    result = yield
    if not hasattr(config, "workerinput"):
        return result
    items.sort(key=rank)
    live_files = sorted({item.path for item in items if is_live(item)})
    only_live = all(is_live(item) for item in items)
    live_workers = max(1, config.workerinput["workercount"] // WORKERS_PER_LIVE_WORKER)
    for item in items:
        group = item.path.relative_to(TESTS).as_posix()
        if is_live(item) and not only_live:
            group = f"live {live_files.index(item.path) % live_workers}"
        item.add_marker(pytest.mark.xdist_group(group))
    return result


def pytest_collection_finish():
    """Spare the garbage collector from searching all that has been imported, again and again."""
    gc.freeze()


@contextmanager
def live_turn(alone):
    """Wait until a live test may run. One that is ``alone`` has no other beside it.

    The locks are the user's, so that they also hold between two runs of pytest. A test that waits
    for its turn holds the queue, so that no later one gets ahead of it.
    """
    folder = Path(tempfile.gettempdir(), f"contact_rig_tests_{os.getuid()}")
    folder.mkdir(exist_ok=True)
    with (folder / "running.lock").open("w") as running:
        with (folder / "queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        try:
            yield
        finally:
            fcntl.flock(running, fcntl.LOCK_UN)  # A forked child may still have the file open.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Run a live test in its turn, and any other at a low priority."""
    if is_live(item):
        with live_turn(alone=item.get_closest_marker("alone") is not None):
            return (yield)
    if hasattr(item.config, "workerinput"):
        # A process cannot raise its priority again, but all live tests have been handed out.
        os.nice(max(0, LOW_PRIORITY - os.nice(0)))
    return (yield)
