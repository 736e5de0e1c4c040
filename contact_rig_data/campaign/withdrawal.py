"""List the operators' consent, and record that one of them withdraws or restores it.

This is the work of ``contact-rig consent``. A decision is written wherever a later export could
look for it. ``consent`` says where that is.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from contact_rig.errors import ConfigError, choices
from contact_rig_data.campaign.consent import ConsentDecision, ConsentLedgers, canonical_name
from contact_rig_data.campaign.holdings import Holdings, MemberSession


@dataclass(frozen=True)
class ConsentStanding:
    """The state of one operator's consent. The fields are keys of the command's JSON.

    Attributes:
        operator: Their pseudonym. It is empty for the episodes that name no operator.
        status: ``withdrawn``; or ``given``, if each of their sessions refers to their consent; or
            else ``missing``.
        episodes: How many episodes need their consent: their own, and all in their sessions.
        references: What their sessions give as the reference to their consent.
        decided_ns: The wall-clock time of their latest decision, if they have made one.
        note: The note of that decision.
    """

    operator: str
    status: str
    episodes: int
    references: list[str]
    decided_ns: int | None
    note: str


def consent_standings(holdings: Holdings, paths: Sequence[Path]) -> list[ConsentStanding]:
    """Return the standing of every operator who has an episode or a decision, sorted by name.

    Args:
        holdings: What ``read_holdings`` found.
        paths: The folders in which it looked.
    """
    decisions = ConsentLedgers(holdings.campaign).latest_decisions(
        _searched_paths(holdings, paths), _creation_times(holdings.readable)
    )
    # These three are by canonical name. A session without a reference adds an empty one.
    spellings = {name: decision.operator for name, decision in decisions.items()}
    references: dict[str, set[str]] = {name: set() for name in decisions}
    episode_counts: Counter[str] = Counter()

    member_paths = {member.path for member in holdings.members}
    # The readable sessions still have their withdrawn episodes, which must be listed too.
    for session in holdings.readable:
        if session.path not in member_paths:
            continue
        session_operator = canonical_name(session.summary.operator)
        for episode in session.episodes:
            spellings[session_operator] = session.summary.operator
            spellings[canonical_name(episode.operator)] = episode.operator
            for name in episode.operators or ("",):
                episode_counts[name] += 1
                references.setdefault(name, set())
                # A session's reference speaks for its own operator, and not for a guest.
                if name == session_operator or not session_operator:
                    references[name].add(session.summary.consent)

    standings = []
    for name in sorted(references):
        decision = decisions.get(name)
        standings.append(
            ConsentStanding(
                # Of the operator of a replay's original, only the canonical name may be known.
                operator=spellings.get(name, name),
                status=_status(decision, references[name]),
                episodes=episode_counts[name],
                references=sorted(references[name] - {""}),
                decided_ns=decision.time_ns if decision else None,
                note=decision.note if decision else "",
            )
        )
    return standings


def _status(latest_decision: ConsentDecision | None, references: set[str]) -> str:
    if latest_decision and latest_decision.withdrawn:
        return "withdrawn"
    return "given" if references and all(references) else "missing"


def check_operator(known: Sequence[ConsentStanding], holdings: Holdings, operator: str) -> None:
    """Raise ``ConfigError`` for a name that nobody has, since a misspelt one protects no one.

    Args:
        known: What ``consent_standings`` gives.
        holdings: What ``read_holdings`` found.
        operator: The name that the user typed.
    """
    names = {canonical_name(standing.operator) for standing in known if standing.operator}
    for session in holdings.readable:
        for episode in session.episodes:
            names.update(episode.operators)
    if canonical_name(operator) not in names:
        raise ConfigError(
            f"No episode here is by '{operator}'. {choices(operator, sorted(names))} "
            "To record it all the same, add --unseen."
        )


def record_decision(
    holdings: Holdings, paths: Sequence[Path], operator: str, withdrawn: bool, note: str
) -> tuple[list[Path], list[str]]:
    """Record that an operator withdraws their consent, or gives it again.

    The decision goes into the campaign's folder and into ``paths``, so that it holds for sessions
    that are added later. It goes into each of the operator's sessions, so that it moves with them.
    And it goes into the user's own ledger, for copies that lie elsewhere.

    Args:
        holdings: What ``read_holdings`` found.
        paths: The folders in which it looked.
        operator: The operator's pseudonym.
        withdrawn: True to withdraw, and false to restore.
        note: A reference to their decision.

    Returns:
        The folders that now have the decision, and a warning for each ledger that does not.

    Raises:
        ConfigError: One of their sessions has the decision neither in it nor above it.
    """
    name = canonical_name(operator)
    decision = ConsentLedgers(holdings.campaign).new_decision(
        operator,
        withdrawn,
        note,
        _searched_paths(holdings, paths),
        _creation_times(holdings.readable),
    )
    their_sessions = [
        session
        for session in holdings.readable
        if any(name in episode.operators for episode in session.episodes)
    ]
    their_paths = [session.path for session in their_sessions]

    places = [*paths, *their_paths]
    if holdings.campaign.file:
        places.insert(0, holdings.campaign.file.parent)
    written = []
    warnings = []
    for folder in dict.fromkeys(map(_real_folder, places)):
        try:
            decision.record(folder)
            written.append(folder)
        except ConfigError as error:
            warnings.append(f"{error} If that folder is moved, the record will not go with it.")
    try:
        decision.record_for_user(_creation_times(their_sessions))
    except ConfigError as error:
        warnings.append(f"{error} Copies of these sessions that lie elsewhere will not know of it.")

    _check_recorded(decision, their_paths or paths)
    return written, warnings


def _check_recorded(decision: ConsentDecision, paths: Sequence[Path]) -> None:
    """Make sure that any user's export of each path would find the decision, in any campaign."""
    ledgers = ConsentLedgers()
    for path in paths:
        if ledgers.latest_decisions([path]).get(canonical_name(decision.operator)) != decision:
            raise ConfigError(
                f"The decision could not be recorded in or above {path}, so an export of it could "
                "miss it. Make the folder writable, or name one above it, and run this again."
            )


def _real_folder(path: Path) -> Path:
    """Return a folder itself, or the folder of a file, with links resolved."""
    return path.resolve() if path.is_dir() else path.resolve().parent


def _searched_paths(holdings: Holdings, paths: Sequence[Path]) -> list[Path]:
    return [*paths, *(session.path for session in holdings.readable)]


def _creation_times(sessions: Iterable[MemberSession]) -> list[str]:
    return [created for session in sessions for created in session.summary.created]
