"""What a campaign holds: the episodes that count, and an account of all that do not."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from contact_rig.errors import BagError, ContactRigError
from contact_rig.taxonomy import Taxonomy, load_taxonomy
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig_data.campaign.cache import SummaryCache
from contact_rig_data.campaign.consent import Consent, ancestors_of, person
from contact_rig_data.campaign.counting import Candidate, Count, Exclusion, count_episodes
from contact_rig_data.campaign.discovery import find_bags
from contact_rig_data.campaign.facts import EpisodeFacts
from contact_rig_data.campaign.location import Campaign, common_campaign
from contact_rig_data.campaign.summary import SessionSummary
from contact_rig_data.campaign.tally import Tally, vocabulary_of

Reason = Exclusion | Literal["copy", "faulty", "unreadable"]


@dataclass(frozen=True)
class Member:
    """A session, with those of its episodes that count, and those that would but for ``check``."""

    path: Path
    summary: SessionSummary
    episodes: list[EpisodeFacts] = field(default_factory=list)
    faulty: list[EpisodeFacts] = field(default_factory=list)


@dataclass(frozen=True)
class LeftOut:
    """Episodes that do not count. An unreadable session's are unknown."""

    path: Path
    reason: Reason
    episodes: int | None
    detail: str = ""


@dataclass
class Holdings:
    """The sessions under some folders.

    Attributes:
        members: Those that count, oldest first.
        readable: Every one that could be read, with all its episodes, even if it is a copy.
        measured: How many had no current summary in the cache.
    """

    campaign: Campaign
    members: list[Member] = field(default_factory=list)
    readable: list[Member] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    measured: int = 0

    @cached_property
    def episodes(self) -> list[EpisodeFacts]:
        """All that count."""
        return [episode for member in self.members for episode in member.episodes]

    @property
    def simulated(self) -> int:
        """How many of ``episodes`` are simulated."""
        return sum(len(m.episodes) for m in self.members if m.summary.origin == "simulation")

    @cached_property
    def taxonomies(self) -> list[Taxonomy]:
        """The campaign's; or else the sessions', newest first; or else the default."""
        if name := self.campaign.settings.taxonomy:
            return [load_taxonomy(self.campaign.path(name))]
        distinct = {m.summary.taxonomy_json: m.summary for m in reversed(self.members)}
        return [t for summary in distinct.values() if (t := summary.taxonomy)] or [
            default_taxonomy()
        ]

    @cached_property
    def tally(self) -> Tally:
        """The counts of ``episodes``."""
        return Tally.of(self.episodes, map(vocabulary_of, self.taxonomies))


def read_holdings(
    paths: Sequence[Path],
    campaign: Campaign | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    *,
    keep_faulty: bool = True,
    on_check: Callable[[Path], None] = lambda path: None,
) -> Holdings:
    """Summarise every session in and under ``paths``. It is an error if none can be read.

    Args:
        progress: Is told how many sessions are done, and of how many, while any has to be read.
        keep_faulty: If false, the episodes that ``check`` fails do not count.
        on_check: Is told of each session that has to be checked for that.
    """
    bags = find_bags(paths)
    cache = SummaryCache()
    found = Holdings(campaign or common_campaign(paths))
    for done, path in enumerate(bags):
        try:
            summary = cache.summary(path)
            found.readable.append(Member(path, summary, summary.episodes))
            found.warnings += [f"{path}: {text}" for text in summary.warnings]
        except ContactRigError as error:
            found.left_out.append(LeftOut(path, "unreadable", None, str(error)))
        if cache.measured:
            progress(done + 1, len(bags))
    if not found.readable:
        raise BagError(f"No session can be read. {found.left_out[0].detail}")
    counts = count_episodes(_candidates(found))
    spellings: dict[str, str] = {}
    pairs = zip(found.readable, counts, strict=True)
    for member, count in sorted(pairs, key=lambda pair: pair[0].summary.extent[1]):
        if whole := _left_out_whole(member, count):
            found.left_out.append(whole)
            continue
        kept = [episode for episode in member.episodes if episode.index not in count.excluded]
        found.left_out += _left_out_episodes(member, count)
        counted = replace(member, episodes=[_respelled(e, spellings) for e in kept])
        if kept and not keep_faulty:
            counted = _without_faulty(counted, cache, on_check, found.left_out)
        found.members.append(counted)
    found.measured = cache.measured
    if cache.trouble:
        found.warnings.append(cache.trouble)
    return found


def _candidates(found: Holdings) -> list[Candidate]:
    consent = Consent(found.campaign)
    references = set(found.campaign.references.values())
    return [
        Candidate(
            path=member.path,
            session=member.summary.id,
            episodes=member.episodes,
            decided_ns=member.summary.decided_ns,
            extent=member.summary.extent,
            truncated=member.summary.truncated,
            channels=frozenset(member.summary.channels),
            ancestors=len(ancestors_of(member.path)),
            purpose=member.summary.purpose,
            is_reference=member.path.resolve() in references,
            withdrawn=consent.withdrawn([member.path], member.summary.created),
        )
        for member in found.readable
    ]


def _left_out_whole(member: Member, count: Count) -> LeftOut | None:
    """The entry for a session that is none of the campaign's own."""
    size = len(member.episodes)
    if "not_production" in count.excluded.values():
        return LeftOut(member.path, "not_production", size, member.summary.purpose)
    if "reference" in count.excluded.values():
        return LeftOut(member.path, "reference", size)
    if count.copy_of is None:
        return None
    detail = f"of {count.copy_of.path}"
    is_same_bag = count.copy_of.session == member.summary.id
    if is_same_bag and _labels(count.copy_of.episodes) != _labels(member.episodes):
        detail += ", whose labels differ and are used"
    return LeftOut(member.path, "copy", size, detail)


def _labels(episodes: Sequence[EpisodeFacts]) -> list[EpisodeFacts]:
    """An inferred rig is named after its bag, which a copy need not be. Discards are shared."""
    return [replace(episode, rig="", discarded=False) for episode in episodes]


def _left_out_episodes(member: Member, count: Count) -> Iterator[LeftOut]:
    reasons = Counter(count.excluded.get(episode.index) for episode in member.episodes)
    if reasons["withdrawn"]:
        yield LeftOut(member.path, "withdrawn", reasons["withdrawn"])
    if reasons["discarded"]:
        elsewhere = (f"episode {i} in its copy {path}" for i, path in count.discarded_in.items())
        yield LeftOut(member.path, "discarded", reasons["discarded"], ", ".join(elsewhere))


def _without_faulty(
    member: Member,
    cache: SummaryCache,
    on_check: Callable[[Path], None],
    left_out: list[LeftOut],
) -> Member:
    """The session with only the episodes that pass ``check``. The others go to ``left_out``."""
    path = member.path
    try:
        faults = cache.faults(path, lambda: on_check(path))
    except ContactRigError as error:
        left_out.append(LeftOut(path, "unreadable", None, str(error)))
        return replace(member, episodes=[])
    faulty = [episode for episode in member.episodes if episode.index in faults]
    failed = [episode.index for episode in faulty]
    if failed:
        errors = sorted({error for index in failed for error in faults[index]})
        detail = f"episode(s) {', '.join(map(str, failed))}: {', '.join(errors)}"
        left_out.append(LeftOut(path, "faulty", len(failed), detail))
    sound = [episode for episode in member.episodes if episode.index not in faults]
    return replace(member, episodes=sound, faulty=faulty)


def _respelled(episode: EpisodeFacts, spellings: dict[str, str]) -> EpisodeFacts:
    """``OP_07`` and ``op_07`` are one operator."""
    name = spellings.setdefault(person(episode.operator), episode.operator)
    return episode if name == episode.operator else replace(episode, operator=name)
