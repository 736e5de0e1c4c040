"""What a campaign holds: the episodes that count, and an account of all that do not.

``read_holdings`` is the first step of the commands coverage, audit, split and consent. It

1. finds the sessions and bags under some folders;
2. gets the summary of each, usually from the cache;
3. asks ``count_episodes`` which episodes count;
4. leaves out those that fail ``check``, if it is asked to.

Nothing is dropped in silence: whatever does not count is listed, with the reason.
"""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from contact_rig.errors import BagError, ContactRigError
from contact_rig.taxonomy import Taxonomy, load_taxonomy
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig_data.campaign.campaign_file import Campaign, common_campaign
from contact_rig_data.campaign.consent import ConsentLedgers, canonical_name
from contact_rig_data.campaign.counting import (
    CandidateRecording,
    CountingVerdict,
    Exclusion,
    count_episodes,
)
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.lineage import ancestors_of
from contact_rig_data.campaign.summaries import SessionSummary, SummaryCache
from contact_rig_data.campaign.tally import LabelTally, vocabulary_of
from contact_rig_data.session import SESSION_FILE

# The name of a bag's file. A bag in several parts numbers them NAME_0, NAME_1 and so on.
_BAG_FILE = re.compile(r"(?P<stem>[^.].*?)(?P<part>_\d+)?\.(mcap|db3|bag)(\.zstd)?", re.IGNORECASE)


@dataclass(frozen=True)
class MemberSession:
    """A session or a bag of the campaign.

    Attributes:
        path: Where it was found.
        summary: Its summary, which has all of its episodes.
        episodes: The episodes that count. In ``Holdings.readable``, all of them.
        faulty: The episodes that would count, but fail ``check``.
    """

    path: Path
    summary: SessionSummary
    episodes: list[EpisodeFacts] = field(default_factory=list)
    faulty: list[EpisodeFacts] = field(default_factory=list)


@dataclass(frozen=True)
class LeftOut:
    """Episodes of one session that do not count. The fields are keys of the commands' JSON.

    Attributes:
        episodes: How many they are; None for a session that cannot be read.
        detail: More about the reason, for the user.
    """

    path: Path
    reason: Exclusion | Literal["copy", "faulty", "unreadable"]
    episodes: int | None
    detail: str = ""


@dataclass
class Holdings:
    """The sessions under some folders, sorted by whether they count.

    Attributes:
        campaign: The campaign that they belong to.
        members: The sessions that count, oldest first.
        readable: Every session that could be read, with all its episodes, even if it is a copy.
        left_out: Everything that does not count, with the reason.
        warnings: For the user.
        measured: How many sessions had to be read, because the cache had no current summary.
    """

    campaign: Campaign
    members: list[MemberSession] = field(default_factory=list)
    readable: list[MemberSession] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    measured: int = 0

    @cached_property
    def episodes(self) -> list[EpisodeFacts]:
        """All episodes that count."""
        return [episode for member in self.members for episode in member.episodes]

    @property
    def members_with_episodes(self) -> list[MemberSession]:
        """The sessions in which at least one episode counts."""
        return [member for member in self.members if member.episodes]

    @property
    def simulated(self) -> int:
        """How many of ``episodes`` are simulated."""
        return sum(
            len(member.episodes) for member in self.members if member.summary.origin == "simulation"
        )

    @cached_property
    def taxonomies(self) -> list[Taxonomy]:
        """The campaign's taxonomy; or else the sessions', newest first; or else the default."""
        if name := self.campaign.settings.taxonomy:
            return [load_taxonomy(self.campaign.path(name))]
        by_text = {
            member.summary.taxonomy_json: member.summary for member in reversed(self.members)
        }
        taxonomies = [summary.taxonomy for summary in by_text.values() if summary.taxonomy]
        return taxonomies or [default_taxonomy()]

    @cached_property
    def tally(self) -> LabelTally:
        """The counts of ``episodes`` by label."""
        return LabelTally.of(self.episodes, map(vocabulary_of, self.taxonomies))


def read_holdings(
    paths: Sequence[Path],
    campaign: Campaign | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    keep_faulty: bool = True,
    on_check: Callable[[Path], None] = lambda path: None,
) -> Holdings:
    """Summarise every session in and under ``paths``, and decide which episodes count.

    Args:
        paths: Sessions, bags, or folders that hold them at any depth.
        campaign: Their campaign. By default, the one that lies above them.
        progress: Is told how many sessions are done, and of how many, once any had to be read.
        keep_faulty: If false, the episodes that fail ``check`` do not count.
        on_check: Is told of each session that has to be checked for that.

    Raises:
        BagError: A path does not exist, or no session can be read.
        ConfigError: The campaign file or a ledger is damaged.
    """
    bags = _find_bags(paths)
    cache = SummaryCache()
    holdings = Holdings(campaign or common_campaign(paths))
    _add_readable(holdings, bags, cache, progress)

    verdicts = count_episodes(_candidates(holdings))
    oldest_first = sorted(
        zip(holdings.readable, verdicts, strict=True),
        key=lambda pair: pair[0].summary.first_received_ns,
    )
    spellings: dict[str, str] = {}
    for session, verdict in oldest_first:
        if whole_session := _left_out_session(session, verdict):
            holdings.left_out.append(whole_session)
            continue
        holdings.left_out += _left_out_episodes(session, verdict)
        counted = [
            _with_first_spelling(episode, spellings)
            for episode in session.episodes
            if episode.index not in verdict.excluded
        ]
        member = replace(session, episodes=counted)
        if counted and not keep_faulty:
            member, failures = _without_faulty(member, cache, on_check)
            holdings.left_out += failures
        holdings.members.append(member)

    holdings.measured = cache.summarised
    if cache.write_warning:
        holdings.warnings.append(cache.write_warning)
    return holdings


def _find_bags(paths: Sequence[Path]) -> list[Path]:
    """Return each session and bag in and under ``paths`` once, however many links lead to it."""
    visited: set[str] = set()
    bags: list[Path] = []
    for path in paths:
        if not os.path.lexists(path):
            raise BagError(f"{path} does not exist.")
        bags += _walk(path, visited)
    if not bags:
        raise BagError(f"There is no session or bag in {', '.join(map(str, paths))}.")
    return bags


def _walk(path: Path, visited: set[str]) -> Iterator[Path]:
    """Yield the sessions and bags in and under ``path``, but not those in hidden folders.

    Args:
        path: A file or a folder.
        visited: The real paths that were walked before. Those that are walked now are added.
    """
    real_path = os.path.realpath(path)
    if real_path in visited:
        return
    visited.add(real_path)
    try:
        with os.scandir(path) as listing:
            is_file = {entry.name: entry.is_file() for entry in listing}
    except OSError:
        # It is a bag's file, a link to nowhere, or a folder that cannot be listed. The last two
        # are then reported as unreadable.
        yield path
        return

    bag_files = []
    folders = []
    for name in sorted(is_file):
        if not is_file[name]:
            if not name.startswith("."):
                folders.append(name)
        elif match := _BAG_FILE.fullmatch(name):
            bag_files.append(match)

    is_session = SESSION_FILE in is_file
    is_bag_folder = bool(bag_files) and "metadata.yaml" in is_file
    stems = {match["stem"] for match in bag_files}
    holds_only_parts = len(stems) == 1 and bag_files[0]["part"] == "_0" and not folders
    if is_session or is_bag_folder or holds_only_parts:
        yield path
        return
    for name in [match.string for match in bag_files] + folders:
        yield from _walk(path / name, visited)


def _add_readable(
    holdings: Holdings,
    bags: Sequence[Path],
    cache: SummaryCache,
    progress: Callable[[int, int], None],
) -> None:
    """Add each bag to ``holdings.readable``, or to ``holdings.left_out`` if it cannot be read."""
    for done, path in enumerate(bags, start=1):
        try:
            summary = cache.summary(path)
        except ContactRigError as error:
            holdings.left_out.append(LeftOut(path, "unreadable", None, str(error)))
        else:
            holdings.readable.append(MemberSession(path, summary, summary.episodes))
            holdings.warnings += [f"{path}: {text}" for text in summary.warnings]
        if cache.summarised:
            progress(done, len(bags))
    if not holdings.readable:
        raise BagError(f"No session can be read. {holdings.left_out[0].detail}")


def _candidates(holdings: Holdings) -> list[CandidateRecording]:
    """Return the readable sessions as ``count_episodes`` takes them."""
    ledgers = ConsentLedgers(holdings.campaign)
    references = set(holdings.campaign.references.values())
    return [
        CandidateRecording(
            path=session.path,
            session=session.summary.id,
            episodes=session.episodes,
            decided_ns=session.summary.decided_ns,
            extent=session.summary.extent,
            truncated=session.summary.truncated,
            channels=frozenset(session.summary.channels),
            ancestors=len(ancestors_of(session.path)),
            purpose=session.summary.purpose,
            is_reference=session.path.resolve() in references,
            withdrawn=ledgers.withdrawn([session.path], session.summary.created),
        )
        for session in holdings.readable
    ]


def _left_out_session(session: MemberSession, verdict: CountingVerdict) -> LeftOut | None:
    """Return why a whole session is left out; None if it is a member of the campaign."""
    episode_count = len(session.episodes)
    if "not_production" in verdict.excluded.values():
        return LeftOut(session.path, "not_production", episode_count, session.summary.purpose)
    if "reference" in verdict.excluded.values():
        return LeftOut(session.path, "reference", episode_count)
    counted_copy = verdict.copy_of
    if counted_copy is None:
        return None
    detail = f"of {counted_copy.path}"
    is_same_bag = counted_copy.session == session.summary.id
    if is_same_bag and _comparable(counted_copy.episodes) != _comparable(session.episodes):
        detail += ", whose labels differ and are used"
    return LeftOut(session.path, "copy", episode_count, detail)


def _comparable(episodes: Sequence[EpisodeFacts]) -> list[EpisodeFacts]:
    """Blank the facts in which two copies may differ with no loss.

    An inferred rig is named after its bag, which a copy need not be. Discards hold for all copies.
    """
    return [replace(episode, rig="", discarded=False) for episode in episodes]


def _left_out_episodes(session: MemberSession, verdict: CountingVerdict) -> Iterator[LeftOut]:
    """Yield an entry for a member's withdrawn episodes, and one for its discarded ones."""
    by_reason = Counter(verdict.excluded.get(episode.index) for episode in session.episodes)
    if by_reason["withdrawn"]:
        yield LeftOut(session.path, "withdrawn", by_reason["withdrawn"])
    if by_reason["discarded"]:
        in_copies = ", ".join(
            f"episode {index} in its copy {path}" for index, path in verdict.discarded_in.items()
        )
        yield LeftOut(session.path, "discarded", by_reason["discarded"], in_copies)


def _without_faulty(
    member: MemberSession, cache: SummaryCache, on_check: Callable[[Path], None]
) -> tuple[MemberSession, list[LeftOut]]:
    """Return the session with only the episodes that pass ``check``, and what is left out."""
    path = member.path
    try:
        faults = cache.faults(path, lambda: on_check(path))
    except ContactRigError as error:
        return replace(member, episodes=[]), [LeftOut(path, "unreadable", None, str(error))]
    faulty = [episode for episode in member.episodes if episode.index in faults]
    if not faulty:
        return member, []
    indices = ", ".join(str(episode.index) for episode in faulty)
    errors = sorted({error for episode in faulty for error in faults[episode.index]})
    left_out = LeftOut(path, "faulty", len(faulty), f"episode(s) {indices}: {', '.join(errors)}")
    passed = [episode for episode in member.episodes if episode.index not in faults]
    return replace(member, episodes=passed, faulty=faulty), [left_out]


def _with_first_spelling(episode: EpisodeFacts, spellings: dict[str, str]) -> EpisodeFacts:
    """Spell the operator as they were first spelt, so that ``OP_07`` and ``op_07`` count as one.

    Args:
        episode: The next episode.
        spellings: The first spelling of each canonical name so far. A new name is added.
    """
    spelling = spellings.setdefault(canonical_name(episode.operator), episode.operator)
    return episode if spelling == episode.operator else replace(episode, operator=spelling)
