"""Summaries in the user's cache. Sessions are never written to, so they may be read-only."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from contact_rig import __version__
from contact_rig.errors import BagError
from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import cache_folder
from contact_rig.incidents import JOURNAL_FILE
from contact_rig_data.campaign.summary import SessionSummary
from contact_rig_data.labels.review_files import labels_folder
from contact_rig_data.recording import Recording
from contact_rig_data.session import SESSION_FILE
from contact_rig_data.session.fingerprints import bag_fingerprint, software_digest
from contact_rig_data.session.folder import OBJECTS_FOLDER

_VERSION = f"{__version__}/2"


class SummaryCache:
    """A summary is used only while its session's labels, description and bag are unchanged.

    Labels and description are compared by content. The bag is compared by ``bag_fingerprint``.

    Attributes:
        measured: How many summaries had to be made.
        trouble: Why they could not be stored, if so.
    """

    def __init__(self) -> None:
        self.measured = 0
        self.trouble = ""
        self._entries: dict[Path, dict[str, Any]] = {}

    def summary(self, path: Path) -> SessionSummary:
        """The summary of a session or a bag, from the cache if it is current."""
        try:  # Before the reading, so that a change during it is seen next time.
            bag = _bag_state(path)
            labels = _digest(_contents(labels_folder(path)))
        except (OSError, RuntimeError) as error:  # The latter is a link to itself.
            raise BagError(f"Cannot read {path}: {error}.") from error
        known = None
        with suppress(OSError, RuntimeError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(_cache_file(path).read_bytes())
            if stored["bag"] == bag:
                summary = SessionSummary.from_json(stored["summary"])
                if stored["labels"] == labels:
                    self._entries[path] = stored
                    return summary
                known = summary.peaks
        summary = SessionSummary.measure(path, known)
        self.measured += 1
        self._entries[path] = {"bag": bag, "labels": labels, "summary": summary.to_json()}
        self._store(path)
        return summary

    def faults(self, path: Path, on_check: Callable[[], None]) -> dict[int, list[str]]:
        """The errors of each episode that ``check`` fails, such as ``frozen on wrist``, by index.

        Ask for the ``summary`` first: they are kept with it, so that no bag need be opened.
        ``on_check`` is called if the session has to be checked.
        """
        entry = self._entries[path]
        state = _check_state(path)
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            if entry["checked"] == state:
                return {int(index): list(errors) for index, errors in entry["faults"].items()}
        from contact_rig_data.checks.judgement import judgement_of  # Slow to import.

        judgement = judgement_of(Recording(path), on_check)
        faults = {}
        for index in (episode["index"] for episode in entry["summary"]["episodes"]):
            errors = judgement.errors(index)
            names = {f"{e.code} on {e.channel}" if e.channel else e.code for e in errors}
            if names:
                faults[index] = sorted(names)
        entry.update(checked=state, faults=faults)
        self._store(path)
        return faults

    def _store(self, path: Path) -> None:
        try:
            cache_folder("summaries").mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_text(_cache_file(path), json.dumps(self._entries[path]))
        except (OSError, RuntimeError) as error:
            self.trouble = f"Summaries cannot be cached ({error}). Set XDG_CACHE_HOME."


def _cache_file(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()[:32]
    return cache_folder("summaries") / f"{name}.json"


def _check_state(path: Path) -> str:
    """What a check depends on beside the bag and the labels: the journal, meshes and software."""
    files = [path / JOURNAL_FILE, *sorted((path / OBJECTS_FOLDER).glob("*"))]
    changes = [(file.name, file.stat().st_ctime_ns) for file in files if file.is_file()]
    return _digest(iter([software_digest().encode(), repr(changes).encode()]))


def _bag_state(path: Path) -> str:
    described = (path / SESSION_FILE).is_file()
    description = (path / SESSION_FILE).read_bytes() if described else b""
    return _digest(iter([_VERSION.encode(), description, bag_fingerprint(path).encode()]))


def _contents(folder: Path) -> Iterator[bytes]:
    for file in sorted(folder.iterdir()) if folder.is_dir() else ():
        if file.is_file():
            yield from (os.fsencode(file.name), file.read_bytes())


def _digest(parts: Iterator[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
