"""Digests by which a cached result knows that its bag and the software are as they were."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from contact_rig import __version__
from contact_rig_data.session.folder import SESSION_FILE, bag_folders

# A change to any source file of these packages may change what ``check`` finds.
_PACKAGES = ("contact_rig", "contact_rig_sync", "contact_rig_events", "contact_rig_data")
# Files that may lie in a bag's folder and hold no messages: reports, plots, tables and logs that
# commands write there, and the index that SQLite rewrites even when it only reads.
_IGNORED_SUFFIXES = (".html", ".png", ".csv", ".json", ".jsonl", ".db3-shm")


def bag_fingerprint(path: Path) -> str:
    """Return a digest that changes whenever the messages of a session or a bag may have changed.

    No file is read. It covers each file's name, size and inode, and the times of its last write
    and its last change. No program can set the latter back.

    Args:
        path: A session's folder, a bag's folder, or one bag file.

    Raises:
        OSError: The bag cannot be listed.
    """
    states = []
    for file in _bag_files(path):
        if file.is_file():
            status = file.stat()
            states.append(
                (file.name, status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
            )
    return hashlib.sha256(ascii(states).encode()).hexdigest()


@cache
def software_digest() -> str:
    """Return a digest of the version and of the packages' source files. None is imported."""
    digest = hashlib.sha256(__version__.encode())
    for spec in filter(None, map(find_spec, _PACKAGES)):
        for path in sorted(Path(str(spec.origin)).parent.rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _bag_files(path: Path) -> list[Path]:
    """Return the files that may hold the bag's messages. Some may not exist."""
    bags = bag_folders(path) if (path / SESSION_FILE).is_file() else [path]
    files = []
    for bag in bags:
        if bag.is_dir():
            files += sorted(file for file in bag.iterdir() if file.suffix not in _IGNORED_SUFFIXES)
        else:
            files += [bag, bag.with_name(f"{bag.name}-wal")]  # SQLite's log holds messages too.
    return files
