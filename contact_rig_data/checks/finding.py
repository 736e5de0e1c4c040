"""One thing that the check found wrong, doubtful, or impossible to verify."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.checks.cures import CURES

Severity = Literal["error", "warning"]
Verdict = Literal["failed", "unverified", "doubtful", "passed"]
_VERDICTS: dict[str, Verdict] = {
    "error": "failed",
    "unverified": "unverified",
    "warning": "doubtful",
}


@dataclass(frozen=True)
class Finding:
    """The codes are described in docs/check.md.

    Attributes:
        channel: None for what concerns no single channel.
        scope: Whether it bears on every episode, on ``episode``, or on time outside all of them.
        start_ns: With ``end_ns``, the longest of ``spans``.
        spans: Every stretch that it stands for, on the rig's clock.
        in_contact: Whether any of those overlaps contact; None where that does not apply.
        unverified: Whether it says that something could not be checked.
        frame: The number, from 0, of its channel's sample at ``start_ns``.
        cure: What to do about it, in whole sentences. If none is given, it is that of the code.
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
        """Whether it counts towards the verdict of an episode."""
        return self.scope == "session" or self.episode == episode

    @property
    def label(self) -> str:
        """``error``, ``warning`` or ``unverified``."""
        return "unverified" if self.unverified else self.severity


def unverified(code: str, channel: str | None, message: str) -> Finding:
    """A warning that something could not be checked."""
    return Finding("warning", code, channel, message, unverified=True)


def error_if(condition: object) -> Severity:
    """``error`` if the condition holds, else ``warning``."""
    return "error" if condition else "warning"


def duration(length_ns: float) -> str:
    """A length of time in the unit that suits it."""
    if abs(length_ns) >= SECOND:
        return f"{length_ns / SECOND:.2f} s"
    return f"{length_ns / MILLISECOND:.{0 if abs(length_ns) >= 10 * MILLISECOND else 1}f} ms"


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    """The worst that the findings say. Only no finding at all is ``passed``."""
    labels = {finding.label for finding in findings}
    return next((verdict for label, verdict in _VERDICTS.items() if label in labels), "passed")
