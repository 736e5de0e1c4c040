"""A finding is one thing that a check found wrong or doubtful, or could not verify.

This file also says which verdict a set of findings adds up to, and has the small helpers that
checks use to make findings.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from contact_rig.episodes import Episode
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.cures import CURES

Severity = Literal["error", "warning"]
Verdict = Literal["failed", "unverified", "doubtful", "passed"]

# The verdict that each label of a finding leads to, the worst first.
_VERDICT_BY_LABEL: dict[str, Verdict] = {
    "error": "failed",
    "unverified": "unverified",
    "warning": "doubtful",
}

# A message that lists columns or frames names this many, and counts the rest. Chosen by judgement,
# to keep it short.
MAX_NAMES_IN_MESSAGE = 3

# So many findings of one sort are listed one by one. Chosen by judgement, so that a fault which
# recurs in every frame does not bury the others.
_MAX_LISTED = 20


@dataclass(frozen=True)
class Finding:
    """One fault or doubt. The fields are the keys of a finding in ``check --json``.

    Attributes:
        severity: An ``error`` fails the episodes that it bears on. A ``warning`` does not.
        code: The sort of fault, such as ``gap``. docs/guides/check.md lists the codes.
        channel: The channel's name, or None if it concerns no single channel.
        message: Whole sentences, which call the channel "it".
        scope: Whether it bears on every episode, on ``episode`` alone, or on none, because it lies
            outside all of them.
        episode: The episode's index, if ``scope`` is ``episode``.
        start_ns: The start of the longest of ``spans``.
        end_ns: The end of that span.
        spans: The start and end of every stretch that it stands for, on the rig's clock.
        in_contact: Whether any of the spans overlaps contact. None where that does not apply.
        unverified: Whether it says that something could not be checked.
        frame: The number, from 0, of its channel's sample at ``start_ns``.
        cure: What to do about it, in whole sentences. By default it is the code's, from ``CURES``.
    """

    severity: Severity
    code: str
    channel: str | None
    message: str
    scope: Literal["session", "episode", "outside"] = "session"
    episode: int | None = None
    start_ns: int | None = None
    end_ns: int | None = None
    spans: tuple[tuple[int, int], ...] = ()
    in_contact: bool | None = None
    unverified: bool = False
    frame: int | None = None
    cure: str = ""

    def __post_init__(self) -> None:
        if not self.cure:
            object.__setattr__(self, "cure", CURES.get(self.code, ""))

    def bears_on(self, episode: int) -> bool:
        """Return whether it counts towards the verdict on the episode with this index."""
        return self.scope == "session" or self.episode == episode

    @property
    def label(self) -> str:
        """The word that is printed before it: ``error``, ``warning`` or ``unverified``."""
        return "unverified" if self.unverified else self.severity


def unverified(code: str, channel: str | None, message: str) -> Finding:
    """Return a warning, on the whole session, that something could not be checked."""
    return Finding("warning", code, channel, message, unverified=True)


def episode_finding(
    severity: Severity, code: str, channel: str | None, message: str, episode: Episode
) -> Finding:
    """Return a finding on the whole of one episode, from its start to its end."""
    return Finding(
        severity,
        code,
        channel,
        message,
        scope="episode",
        episode=episode.index,
        start_ns=episode.start_ns,
        end_ns=episode.end_ns,
    )


def with_spans(finding: Finding, spans: Iterable[tuple[int, int]]) -> Finding:
    """Return the finding with these spans of time. The first gives its start and its end."""
    spans = tuple(spans)
    start_ns, end_ns = spans[0]
    return replace(finding, start_ns=start_ns, end_ns=end_ns, spans=spans)


def error_if(condition: object) -> Severity:
    """Return ``error`` if the condition holds, and otherwise ``warning``."""
    return "error" if condition else "warning"


def duration(length_ns: float) -> str:
    """Format a length of time in the unit that suits it: ``1.50 s``, ``25 ms`` or ``2.5 ms``."""
    if abs(length_ns) >= SECOND:
        return f"{length_ns / SECOND:.2f} s"
    if abs(length_ns) >= 10 * MILLISECOND:
        return f"{length_ns / MILLISECOND:.0f} ms"
    return f"{length_ns / MILLISECOND:.1f} ms"


def limit_recurrences(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the first twenty findings of each sort, and then one that stands for all the rest.

    Findings are of one sort if they share their code, channel, severity and episode.
    """
    by_sort: dict[object, list[Finding]] = {}
    for finding in findings:
        sort = (finding.code, finding.channel, finding.severity, finding.episode)
        by_sort.setdefault(sort, []).append(finding)
    for alike in by_sort.values():
        yield from alike[:_MAX_LISTED]
        rest = alike[_MAX_LISTED:]
        if not rest:
            continue
        message = rest[0].message
        if len(rest) > 1:
            message += f" It recurs in {len(rest) - 1} more places."
        spans = tuple(span for finding in rest for span in finding.spans)
        yield replace(rest[0], message=message, spans=spans)


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    """Return the worst verdict that any of the findings leads to. No finding is ``passed``."""
    labels = {finding.label for finding in findings}
    for label, verdict in _VERDICT_BY_LABEL.items():
        if label in labels:
            return verdict
    return "passed"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings: errors, then warnings, then what is unverified, and each of those by episode.

    Findings with no episode come before episode 0. Ties keep their order.
    """

    def rank(finding: Finding) -> tuple[int, int]:
        episode = -1 if finding.episode is None else finding.episode
        return ("error", "warning", "unverified").index(finding.label), episode

    return sorted(findings, key=rank)


def codes_by_cure(findings: Iterable[Finding]) -> dict[str, list[str]]:
    """Return each cure once, in the order of the findings, with the codes that it is for."""
    by_cure: dict[str, list[str]] = {}
    for finding in findings:
        if finding.cure:
            codes = by_cure.setdefault(finding.cure, [])
            if finding.code not in codes:
                codes.append(finding.code)
    return by_cure
