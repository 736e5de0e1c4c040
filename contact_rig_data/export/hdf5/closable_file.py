"""A new HDF5 file that can still be closed once the disk is full.

The HDF5 library crashes the process if a write fails while it closes a file or a table. So it
writes through a Python object, which keeps what the disk refuses in memory, and tells us instead.
"""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from contact_rig_data.export.hdf5.schema import CACHE_BYTES

# Closing writes far less than this. So past it a bulk write is under way, which may safely fail.
_MOST_KEPT_BYTES = 64 << 20


@contextmanager
def new_file(path: Path) -> Iterator[tuple[Any, Callable[[], None]]]:
    """Give a new ``h5py.File``, and a function that raises ``OSError`` if a write has failed.

    Call that function between large writes, to stop early. The end of the block calls it too.
    """
    with _ForgivingFile(path, "w+") as target:
        try:
            with h5py.File(target, "w", rdcc_nbytes=CACHE_BYTES) as file:
                try:
                    yield file, target.check
                finally:
                    target.is_closing = True
        finally:
            target.check()


class _ForgivingFile(io.FileIO):
    """After the first failure, writes are kept in memory, where reads still find them."""

    def __init__(self, path: Path, mode: str) -> None:
        super().__init__(path, mode)
        self.is_closing = False
        self._failure: OSError | None = None
        self._kept: list[tuple[int, bytes]] = []
        self._kept_bytes = 0

    def check(self) -> None:
        """Raise the first failure, if there has been one."""
        if self._failure:
            raise self._failure

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        start = self.tell()
        done = 0
        while done < len(view) and not self._failure:
            try:
                done += os.pwrite(self.fileno(), view[done:], start + done)
            except OSError as error:
                self._failure = error.with_traceback(None)
        if self._failure:
            if self._kept_bytes > _MOST_KEPT_BYTES and not self.is_closing:
                raise self._failure
            self._kept.append((start, bytes(view)))
            self._kept_bytes += len(view)
        self.seek(start + len(view))
        return len(view)

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        start = self.tell()
        view[:] = os.pread(self.fileno(), len(view), start).ljust(len(view), b"\0")
        for offset, data in self._kept:
            first = max(start, offset)
            stop = min(start + len(view), offset + len(data))
            if first < stop:
                view[first - start : stop - start] = data[first - offset : stop - offset]
        self.seek(start + len(view))
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return size or 0
