"""Withdrawals of consent, and where a bag's are found, whatever campaign is chosen.

They are in the records in and above the bag, in those in and above what it was made from, and in
the user's own record, which knows a session by when it was created and so finds any copy of it.
"""

import time
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import msgspec

from contact_rig.errors import ConfigError
from contact_rig.files.folders import state_folder
from contact_rig.files.json_lines import extend_ledger, read_ledger
from contact_rig_data.campaign.location import Campaign, folders_above

CONSENT_FILE = "consent.jsonl"
ANCESTORS_FILE = "derived_from.jsonl"


class _ConsentLine(msgspec.Struct):
    """A line of a folder's consent ledger."""

    operator: str
    withdrawn: bool
    time_ns: int
    note: str


class _UserConsentLine(_ConsentLine):
    """A line of the user's own ledger. ``sessions`` holds the time at which each was created."""

    sessions: list[str]


class _AncestorLine(msgspec.Struct):
    """A line of the ledger that says what a recording was made from."""

    path: str


@lru_cache(maxsize=4096)
def person(operator: str) -> str:
    """A pseudonym without the differences of case, spacing and accent encoding."""
    return " ".join(unicodedata.normalize("NFKC", operator).casefold().split())


@dataclass(frozen=True)
class Decision:
    """An operator withdrew their consent, or gave it again. ``time_ns`` is on the wall clock."""

    operator: str
    withdrawn: bool
    time_ns: int
    note: str = ""

    def record(self, folder: Path) -> None:
        """Append it to the folder's record."""
        with extend_ledger(folder / CONSENT_FILE) as new_lines:
            new_lines.append(asdict(self))

    def record_for_user(self, created: Iterable[str]) -> None:
        """Append it to the user's own record, for the sessions that were created at those times."""
        path = _user_file()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
        with extend_ledger(path) as new_lines:
            new_lines.append(asdict(self) | {"sessions": sorted(set(created))})


def record_ancestors(folder: Path, ancestors: Iterable[Path]) -> None:
    """Note in a new recording's folder where the recordings that it was made from are."""
    known = ancestors_of(folder)
    with extend_ledger(folder / ANCESTORS_FILE) as new_lines:
        new_lines.extend({"path": str(path)} for path in ancestors if path not in known)


def ancestors_of(bag: Path) -> list[Path]:
    """Where the recordings were from which a bag, or the session around it, was made."""
    real = bag.resolve()
    files = (folder / ANCESTORS_FILE for folder in (real, *real.parents[:2]))
    return [Path(line.path) for file in files for line in read_ledger(file, _AncestorLine)]


def _user_file() -> Path:
    return state_folder("consent") / CONSENT_FILE


class Consent:
    """The decisions that bear on bags. Each folder's record is read once."""

    def __init__(self, campaign: Campaign | None = None) -> None:
        own = [campaign.file, campaign.folder] if campaign else []
        self._always = [folder for path in own if path for folder in folders_above(path)]
        self._read: dict[Path, list[Decision]] = {}

    def decisions(self, bags: Iterable[Path], created: Collection[str] = ()) -> dict[str, Decision]:
        """Each ``person``'s latest decision. Of two at the same time, a withdrawal counts.

        ``created`` is the bags' ``creation_times``.
        """
        places = [place for bag in bags for place in (bag, *ancestors_of(bag))]
        folders = {*self._always, *(folder for place in places for folder in folders_above(place))}
        found = [decision for folder in folders for decision in self._in(folder)]
        found += [decision for when in created for decision in self._of_user.get(when, ())]
        found.sort(key=lambda decision: (decision.time_ns, decision.withdrawn))
        return {person(decision.operator): decision for decision in found}

    def withdrawn(self, bags: Iterable[Path], created: Collection[str] = ()) -> frozenset[str]:
        """Each ``person`` whose consent is withdrawn."""
        decisions = self.decisions(bags, created)
        return frozenset(name for name, last in decisions.items() if last.withdrawn)

    def decide(
        self,
        operator: str,
        withdrawn: bool,
        note: str,
        bags: Iterable[Path],
        created: Collection[str],
    ) -> Decision:
        """A decision that comes after all known ones, even if a clock was wrong."""
        last = self.decisions(bags, created).get(person(operator))
        time_ns = max(time.time_ns(), last.time_ns + 1 if last else 0)
        return Decision(operator, withdrawn, time_ns, note)

    def _in(self, folder: Path) -> list[Decision]:
        if folder not in self._read:
            path = folder / CONSENT_FILE
            self._read[folder] = [_decision(line, path) for line in read_ledger(path, _ConsentLine)]
        return self._read[folder]

    @cached_property
    def _of_user(self) -> dict[str, list[Decision]]:
        """The user's own record, by when each session was created."""
        path = _user_file()
        by_session: dict[str, list[Decision]] = {}
        for line in read_ledger(path, _UserConsentLine):
            decision = _decision(line, path)
            for created in line.sessions:
                by_session.setdefault(created, []).append(decision)
        return by_session


def _decision(line: _ConsentLine, path: Path) -> Decision:
    if not person(line.operator) or not 0 <= line.time_ns < 2**63:
        raise ConfigError(
            f"{path} has a decision without an operator or a valid time. "
            "Repair it, or restore the file from a backup."
        )
    return Decision(line.operator, line.withdrawn, line.time_ns, line.note)
