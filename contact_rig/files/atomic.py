"""Files and folders that appear whole or not at all.

Each is first written under a temporary name on the same file system, and then renamed. A reader,
or the next run after a crash, finds either the old state or the new one.
"""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from contact_rig.errors import BagError


def replace_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """Create or replace a file in one step, and return once it is on the disk.

    Several processes may replace the same file at once; the last one wins.

    Args:
        path: The file. If it is a symbolic link, the link itself is replaced.
        data: The new content.
        mode: The file's permission bits, or None for those that a new file gets.

    Raises:
        OSError: The file could not be written. It is then as it was.
    """
    draft = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise
    # The file is in place by now, so a file system that cannot sync a folder is no failure.
    with suppress(OSError):
        sync_folder(path.parent)


def replace_text(path: Path, text: str) -> None:
    """Write ``text`` as UTF-8 with ``replace_file``. What is not valid Unicode is escaped."""
    replace_file(path, text.encode("utf-8", "backslashreplace"))


def sync_folder(folder: Path) -> None:
    """Put a folder's list of files on the disk, so that a new file survives a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_new_folder(folder: Path) -> None:
    """Raise ``BagError`` unless ``folder`` is absent or empty."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise BagError(f"{folder} already exists, and is never overwritten. Choose a new folder.")


@contextmanager
def draft_folder(out: Path, what: str) -> Iterator[Path]:
    """Yield a path to create and fill, which becomes ``out`` if the block ends without an error.

    The draft already has the name of ``out``, because a bag's files are named after their folder.

    Args:
        out: The new folder. It must be absent or empty.
        what: What the folder is, for errors, such as ``the session``.

    Raises:
        BagError: ``out`` exists, or cannot be written.
    """
    check_new_folder(out)
    try:
        target = out.resolve()
        nearest_existing = next(folder for folder in target.parents if folder.exists())
        with tempfile.TemporaryDirectory(prefix=".draft_", dir=nearest_existing) as scratch:
            draft = Path(scratch) / target.name
            yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.rename(target)  # Fails if the folder has been filled meanwhile.
    except OSError as error:
        raise BagError(f"Cannot create {what} {out}: {error.strerror or error}.") from error
