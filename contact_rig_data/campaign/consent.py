"""The ledgers in which operators withdraw their consent, or give it again.

A withdrawal must never be missed, so the decisions that bear on a bag are gathered from several
places, whatever campaign is chosen:

- every ``consent.jsonl`` in and above the bag, and in and above the campaign;
- every one in and above the recordings that the bag was made from;
- the user's own ledger, which knows a session by when it was created, and so finds any copy of it.

Of all the decisions of one operator, the latest holds.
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
from contact_rig_data.campaign.campaign_file import Campaign, folders_above
from contact_rig_data.campaign.lineage import ancestors_of

CONSENT_FILE = "consent.jsonl"


@lru_cache(maxsize=4096)
def canonical_name(name: str) -> str:
    """Return the form in which names are compared, so that ``OP_07`` is ``op_07``.

    It has no differences of case, spacing or the encoding of accents. Operators' pseudonyms are
    always compared in this form. So are labels where splits are assigned.
    """
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class ConsentDecision:
    """An operator withdrew their consent, or gave it again. The fields are a ledger's keys.

    Attributes:
        operator: Their pseudonym, as it was typed.
        withdrawn: True for a withdrawal, and false for consent that was given again.
        time_ns: When it was recorded, on the wall clock.
        note: A reference to their decision. It is never exported.
    """

    operator: str
    withdrawn: bool
    time_ns: int
    note: str = ""

    def record(self, folder: Path) -> None:
        """Append it to a folder's ledger, or raise ``ConfigError``."""
        with extend_ledger(folder / CONSENT_FILE) as new_lines:
            new_lines.append(asdict(self))

    def record_for_user(self, created: Iterable[str]) -> None:
        """Append it to the user's own ledger, or raise ``ConfigError``.

        Args:
            created: The creation times of the sessions that it bears on.
        """
        path = _user_ledger()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
        with extend_ledger(path) as new_lines:
            new_lines.append(asdict(self) | {"sessions": sorted(set(created))})


class ConsentLedgers:
    """Finds the decisions that bear on bags. It reads each ledger once, so it sees no later ones.

    Every method raises ``ConfigError`` if a ledger is damaged.

    Args:
        campaign: A campaign whose ledgers bear on every bag, even on one outside its folder.
    """

    def __init__(self, campaign: Campaign | None = None) -> None:
        self._campaign_folders: list[Path] = []
        if campaign:
            for path in (campaign.file, campaign.folder):
                if path:
                    self._campaign_folders += folders_above(path)
        self._decisions_by_folder: dict[Path, list[ConsentDecision]] = {}

    def latest_decisions(
        self, bags: Iterable[Path], created: Collection[str] = ()
    ) -> dict[str, ConsentDecision]:
        """Return each operator's latest decision, by ``canonical_name``.

        Of two decisions at the same time, a withdrawal holds.

        Args:
            bags: Bags, sessions, or folders of them.
            created: Their ``creation_times``, by which the user's own ledger knows them.
        """
        folders = set(self._campaign_folders)
        for bag in bags:
            for place in (bag, *ancestors_of(bag)):
                folders.update(folders_above(place))
        decisions = []
        for folder in folders:
            decisions += self._decisions_in(folder)
        for creation_time in created:
            decisions += self._user_decisions.get(creation_time, ())
        decisions.sort(key=lambda decision: (decision.time_ns, decision.withdrawn))
        return {canonical_name(decision.operator): decision for decision in decisions}

    def withdrawn(self, bags: Iterable[Path], created: Collection[str] = ()) -> frozenset[str]:
        """Return the canonical name of each operator whose latest decision is a withdrawal."""
        latest = self.latest_decisions(bags, created)
        return frozenset(name for name, decision in latest.items() if decision.withdrawn)

    def new_decision(
        self,
        operator: str,
        withdrawn: bool,
        note: str,
        bags: Iterable[Path],
        created: Collection[str],
    ) -> ConsentDecision:
        """Return a decision that is dated now, but do not record it.

        It is always dated after the operator's known decisions, even if a clock was wrong.
        ``bags`` and ``created`` say where to look for those, as in ``latest_decisions``.
        """
        previous = self.latest_decisions(bags, created).get(canonical_name(operator))
        earliest_ns = previous.time_ns + 1 if previous else 0
        return ConsentDecision(operator, withdrawn, max(time.time_ns(), earliest_ns), note)

    def _decisions_in(self, folder: Path) -> list[ConsentDecision]:
        if folder not in self._decisions_by_folder:
            path = folder / CONSENT_FILE
            lines = read_ledger(path, _ConsentLine)
            self._decisions_by_folder[folder] = [_checked_decision(line, path) for line in lines]
        return self._decisions_by_folder[folder]

    @cached_property
    def _user_decisions(self) -> dict[str, list[ConsentDecision]]:
        """The decisions in the user's own ledger, by the creation time of each session."""
        path = _user_ledger()
        by_creation_time: dict[str, list[ConsentDecision]] = {}
        for line in read_ledger(path, _UserConsentLine):
            decision = _checked_decision(line, path)
            for creation_time in line.sessions:
                by_creation_time.setdefault(creation_time, []).append(decision)
        return by_creation_time


class _ConsentLine(msgspec.Struct):
    """A line of a folder's ledger."""

    operator: str
    withdrawn: bool
    time_ns: int
    note: str


class _UserConsentLine(_ConsentLine):
    """A line of the user's own ledger. ``sessions`` holds the time at which each was created."""

    sessions: list[str]


def _user_ledger() -> Path:
    return state_folder("consent") / CONSENT_FILE


def _checked_decision(line: _ConsentLine, path: Path) -> ConsentDecision:
    """Return the decision on a line of the ledger ``path``, if its values make sense."""
    if not canonical_name(line.operator) or not 0 <= line.time_ns < 2**63:
        raise ConfigError(
            f"{path} has a decision without an operator or a valid time. "
            "Repair it, or restore the file from a backup."
        )
    return ConsentDecision(line.operator, line.withdrawn, line.time_ns, line.note)
