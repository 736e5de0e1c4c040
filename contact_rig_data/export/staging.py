"""The folder beside a dataset in which it is made, so that it appears whole or not at all."""

import errno
import fcntl
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from contact_rig_data.export.format import ExportError

# A full disk, a quota that is used up, and a limit on the size of a file.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Staging:
    """``.NAME.partial``. Finished parts stay there after an interruption, for the next run.

    Attributes:
        parts: A folder for each finished episode, named after everything that went into it.
        draft: The new dataset.
        pulses: Where workers tell their progress.
    """

    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out.with_name(f".{out.name}.partial")
        self.parts, self.draft, self._old = (self.folder / n for n in ("parts", "draft", "old"))
        self.pulses = self.folder / "pulses"

    def tidy(self, wanted: Collection[str]) -> None:
        """Remove whatever an earlier run left, but for the parts that are ``wanted``."""
        self.parts.mkdir(exist_ok=True)
        for stale in (self.draft, *(p for p in self.parts.iterdir() if p.name not in wanted)):
            shutil.rmtree(stale, ignore_errors=True)
        self.draft.mkdir()

    def keep_others(self, written: Collection[str]) -> None:
        """Carry over the files that someone added to the dataset which is being replaced."""
        for name in files_in(self.out):
            if name not in written and not (self.draft / name).exists():
                link(self.out / name, self.draft / name)

    def publish(self) -> None:
        """Give the draft its name."""
        for name in files_in(self.draft):
            if not (self.draft / name).is_symlink():
                with (self.draft / name).open("rb") as file:
                    os.fsync(file.fileno())
        if self.out.exists() and any(self.out.iterdir()):
            self.out.rename(self._old)
        self.draft.rename(self.out)
        shutil.rmtree(self.folder, ignore_errors=True)

    def recover(self) -> None:
        """Undo a publication that was cut between its two steps, or finish clearing up."""
        if self._old.exists() and self.draft.exists() and not self.out.exists():
            self._old.rename(self.out)
        shutil.rmtree(self._old, ignore_errors=True)

    def close(self) -> None:
        """Leave nothing behind, unless there is something to resume."""
        self.recover()
        shutil.rmtree(self.draft, ignore_errors=True)
        if not any(not part.suffix for part in self.parts.glob("*")):
            shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def staged(out: Path) -> Iterator[Staging]:
    """The staging folder of ``out``, locked against other exports."""
    if not out.name or out == Path.cwd() or os.path.ismount(out):
        raise ExportError(f"{out} cannot be replaced in one step. Name a new folder inside it.")
    staging = Staging(out)
    try:
        staging.folder.mkdir(parents=True, exist_ok=True)
        with (staging.folder / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ExportError(f"Another export is writing {out}.") from None
            try:
                staging.recover()
                shutil.rmtree(staging.pulses, ignore_errors=True)
                staging.pulses.mkdir()
                yield staging
            finally:
                with suppress(OSError):
                    staging.close()
    except OSError as error:
        if error.errno in _NO_ROOM:
            kept = f" Finished episodes wait in {staging.folder}." if staging.parts.exists() else ""
            raise ExportError(
                f"There is no room for {out}: {os.strerror(error.errno)}. Nothing was published or "
                f"changed. Make room, and run the same command again.{kept}"
            ) from error
        raise ExportError(f"Cannot write {out}: {error}") from error


def files_in(folder: Path) -> list[str]:
    """The paths, within ``folder``, of its files and links."""
    found = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in found)


def link(source: Path, target: Path) -> None:
    """A hard link, or a copy on a file system that has none."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        shutil.copy2(source, target, follow_symlinks=False)
