"""The folder beside a dataset in which it is made, so that it appears whole or not at all.

For a dataset ``NAME`` that folder is ``.NAME.partial``. The new dataset is assembled there, and is
renamed once it is verified. An append first moves the old dataset aside, and the next run puts it
back if the export was killed between those two renames.

Unlike ``files.atomic.draft_folder``, this folder outlives an interruption, because it holds the
episodes that were finished.
"""

import errno
import fcntl
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from contact_rig_data.export.errors import ExportError

# A full disk, a quota that is used up, and a limit on the size of a file.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Staging:
    """The paths in the staging folder of the dataset ``out``. ``staged`` makes and locks it.

    Attributes:
        out: The dataset.
        folder: The staging folder, which holds the others.
        parts: Has a folder for each finished episode, named after everything that went into it.
            The name of one that is still being written has a suffix.
        draft: The new dataset.
        progress: Has the files through which workers tell their progress.
    """

    def __init__(self, out: Path) -> None:
        self.out = out
        self.folder = out.with_name(f".{out.name}.partial")
        self.parts = self.folder / "parts"
        self.draft = self.folder / "draft"
        self.progress = self.folder / "progress"
        self._old = self.folder / "old"

    def start_draft(self, wanted_parts: Collection[str]) -> None:
        """Make an empty draft, and remove the parts of earlier runs whose names are not wanted."""
        self.parts.mkdir(exist_ok=True)
        unwanted = [part for part in self.parts.iterdir() if part.name not in wanted_parts]
        for stale in (self.draft, *unwanted):
            shutil.rmtree(stale, ignore_errors=True)
        self.draft.mkdir()

    def keep_added_files(self, exported: Collection[str]) -> None:
        """Carry into the draft the old dataset's files that are not among those ``exported``."""
        for name in files_in(self.out):
            if name not in exported and not (self.draft / name).exists():
                link_or_copy(self.out / name, self.draft / name)

    def publish(self) -> None:
        """Put the draft on the disk, give it the dataset's name, and remove the staging folder."""
        for name in files_in(self.draft):
            path = self.draft / name
            if not path.is_symlink():
                with path.open("rb") as file:
                    os.fsync(file.fileno())
        if self.out.exists() and any(self.out.iterdir()):
            self.out.rename(self._old)
        self.draft.rename(self.out)
        shutil.rmtree(self.folder, ignore_errors=True)

    def recover(self) -> None:
        """Undo a publication that was cut between its two renames, or finish clearing up."""
        if self._old.exists() and self.draft.exists() and not self.out.exists():
            self._old.rename(self.out)
        shutil.rmtree(self._old, ignore_errors=True)

    def close(self) -> None:
        """Leave nothing behind, unless there is a finished part to resume from."""
        self.recover()
        shutil.rmtree(self.draft, ignore_errors=True)
        has_finished_part = any(not part.suffix for part in self.parts.glob("*"))
        if not has_finished_part:
            shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def staged(out: Path) -> Iterator[Staging]:
    """Yield the staging folder of the dataset ``out``, locked against other exports.

    Raises:
        ExportError: ``out`` cannot be replaced by a rename, or another export is writing it. Any
            ``OSError`` in the block also becomes one.
    """
    if not out.name or out == Path.cwd() or os.path.ismount(out):
        raise ExportError(f"{out} cannot be replaced in one step. Name a new folder inside it.")
    staging = Staging(out)
    try:
        with _locked(staging):
            try:
                staging.recover()
                shutil.rmtree(staging.progress, ignore_errors=True)
                staging.progress.mkdir()
                yield staging
            finally:
                with suppress(OSError):
                    staging.close()
    except OSError as error:
        raise ExportError(_describe_failure(error, staging)) from error


@contextmanager
def _locked(staging: Staging) -> Iterator[None]:
    """Make the staging folder, and hold its lock. The system releases that if we are killed."""
    staging.folder.mkdir(parents=True, exist_ok=True)
    with (staging.folder / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ExportError(f"Another export is writing {staging.out}.") from None
        yield


def _describe_failure(error: OSError, staging: Staging) -> str:
    if error.errno not in _NO_ROOM:
        return f"Cannot write {staging.out}: {error}"
    text = (
        f"There is no room for {staging.out}: {os.strerror(error.errno)}. Nothing was published or "
        "changed. Make room, and run the same command again."
    )
    if staging.parts.exists():
        text += f" Finished episodes wait in {staging.folder}."
    return text


def files_in(folder: Path) -> list[str]:
    """Return the sorted paths, relative to ``folder``, of all the files and links under it."""
    found = [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]
    return sorted(path.relative_to(folder).as_posix() for path in found)


def link_or_copy(source: Path, target: Path) -> None:
    """Make a hard link, or a copy on a file system that has none. The folder is made too."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)
