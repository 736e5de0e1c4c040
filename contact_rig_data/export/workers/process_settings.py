"""Settings that keep an export's processes from crowding out others, such as a recording.

Its memory must stay flat however long it runs, and its threads must not gain real-time priority.
"""

import ctypes
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Settings of glibc's allocator: the environment variable, the number for mallopt, and the bytes.
# A buffer above the first size is mapped by itself, and free heap above the second is given back.
# The sizes were chosen by judgement.
_GLIBC_SETTINGS = (
    ("MALLOC_MMAP_THRESHOLD_", -3, 8 << 20),
    ("MALLOC_TRIM_THRESHOLD_", -1, 16 << 20),
)
# To the scheduling calls, this ID means the thread that calls them.
_THIS_THREAD = 0


def give_memory_back() -> None:
    """Make this process, and the workers that it starts, return freed memory to the system.

    Call it before Arrow is imported. Left to itself, glibc puts the reader's large buffers on the
    heap, where small objects split the holes that they leave. Arrow's own pool also holds on to
    what is freed. A setting that the user has made in the environment is left alone.
    """
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    if platform.libc_ver()[0] != "glibc":
        return
    for variable, option, size_bytes in _GLIBC_SETTINGS:
        if variable not in os.environ:
            os.environ[variable] = str(size_bytes)
            ctypes.CDLL(None).mallopt(option, size_bytes)


@contextmanager
def scheduling_kept() -> Iterator[None]:
    """After the block, give this thread's earlier scheduling to it and to any that began meanwhile.

    Where it is allowed to, as under root, the encoder SVT-AV1 gives them all the highest real-time
    priority when it starts.
    """
    if sys.platform != "linux":
        yield
        return
    policy = os.sched_getscheduler(_THIS_THREAD)
    priority = os.sched_getparam(_THIS_THREAD)
    earlier_threads = _thread_ids()
    try:
        yield
    finally:
        new_threads = _thread_ids() - earlier_threads
        for thread in (_THIS_THREAD, *new_threads):
            with suppress(ProcessLookupError, PermissionError):
                os.sched_setscheduler(thread, policy, priority)


def _thread_ids() -> set[int]:
    return {int(task.name) for task in Path("/proc/self/task").glob("*")}
