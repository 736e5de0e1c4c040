"""Record a decision on consent wherever a later export could look for it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from contact_rig.errors import ConfigError, choices
from contact_rig_data.campaign.consent import Consent, person
from contact_rig_data.campaign.holdings import Holdings, Member


@dataclass(frozen=True)
class Standing:
    """One operator's consent.

    Attributes:
        status: ``given``, if each session of theirs refers to it; ``missing``; or ``withdrawn``.
        episodes: Their own, and all in sessions of theirs.
    """

    operator: str
    status: str
    episodes: int
    references: list[str]
    decided_ns: int | None
    note: str


def standings(holdings: Holdings, paths: Sequence[Path]) -> list[Standing]:
    """Every operator with an episode or a decision. Episodes without one are under no name."""
    decisions = Consent(holdings.campaign).decisions(
        _everywhere(holdings, paths), _created(holdings.readable)
    )
    names = {name: decision.operator for name, decision in decisions.items()}
    references: dict[str, set[str]] = {name: set() for name in names}
    counts, members = Counter[str](), {member.path for member in holdings.members}
    for member in (member for member in holdings.readable if member.path in members):
        for episode in member.episodes:
            names |= {person(name): name for name in (member.summary.operator, episode.operator)}
            for name in episode.operators or [""]:
                host = person(member.summary.operator) in (name, "")
                references.setdefault(name, set()).update([member.summary.consent] * host)
                counts[name] += 1
    found = []
    for name, cited in sorted(references.items()):
        last = decisions.get(name)
        status = "given" if cited and all(cited) else "missing"
        status = "withdrawn" if last and last.withdrawn else status
        when = (last.time_ns, last.note) if last else (None, "")
        found.append(Standing(names[name], status, counts[name], sorted(cited - {""}), *when))
    return found


def record_decision(
    holdings: Holdings, paths: Sequence[Path], operator: str, withdrawn: bool, note: str
) -> tuple[list[Path], list[str]]:
    """Write it in the campaign's folder, in ``paths``, and in each of the operator's sessions.

    So it also holds for sessions that are added, and goes with one that is moved. The
    user's own record gets it too, for copies that lie elsewhere. Returns the folders that have
    it, and warnings. It is an error if one of their sessions stays uncovered.
    """
    decision = Consent(holdings.campaign).decide(
        operator, withdrawn, note, _everywhere(holdings, paths), _created(holdings.readable)
    )
    members = [
        member
        for member in holdings.readable
        if any(episode.is_by([person(operator)]) for episode in member.episodes)
    ]
    theirs = [member.path for member in members]
    top = [holdings.campaign.file.parent] if holdings.campaign.file else []
    folders = (p.resolve() if p.is_dir() else p.resolve().parent for p in (*top, *paths, *theirs))
    written, warnings = [], []
    for folder in dict.fromkeys(folders):
        try:
            decision.record(folder)
            written.append(folder)
        except ConfigError as error:
            warnings.append(f"{error} If that folder is moved, the record will not go with it.")
    try:
        decision.record_for_user(_created(members))
    except ConfigError as error:
        warnings.append(f"{error} Copies of these sessions that lie elsewhere will not know of it.")
    unaided = Consent()
    for path in theirs or paths:
        if unaided.decisions([path]).get(person(operator)) != decision:
            raise ConfigError(
                f"The decision could not be recorded in or above {path}, so an export of it could "
                "miss it. Make the folder writable, or name one above it, and run this again."
            )
    return written, warnings


def check_operator(known: Sequence[Standing], holdings: Holdings, operator: str) -> None:
    """Refuse a name that nobody has, as a slip of the keyboard would protect no one."""
    names = {name for m in holdings.readable for e in m.episodes for name in e.operators}
    names |= {person(standing.operator) for standing in known if standing.operator}
    if person(operator) not in names:
        raise ConfigError(
            f"No episode here is by '{operator}'. {choices(operator, sorted(names))} "
            "To record it all the same, add --unseen."
        )


def _everywhere(holdings: Holdings, paths: Sequence[Path]) -> list[Path]:
    return [*paths, *(member.path for member in holdings.readable)]


def _created(members: Sequence[Member]) -> list[str]:
    return [created for member in members for created in member.summary.created]
