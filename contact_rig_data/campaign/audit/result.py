"""The result of one item of the audit, and the measurements behind it.

An item never passes on partial evidence. If some of the data is unknown, a failure stands, and any
other result becomes ``not_measurable``.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, Literal, TypeVar

from contact_rig.errors import ContactRigError
from contact_rig_data.campaign.holdings import MemberSession

AuditStatus = Literal["passed", "failed", "not_applicable", "not_measurable"]
ValueT = TypeVar("ValueT")

# How many sessions or labels a piece of evidence names. It keeps a line short; chosen by judgement.
_MAX_NAMED = 5


@dataclass(frozen=True)
class AuditResult:
    """The result of one item. The fields are keys of the audit's JSON.

    Attributes:
        status: Whether the requirement is met, or why that cannot be said.
        evidence: What was found, in sentences.
        value: The figure that was held against the requirement, where there is one.
        item: The item's name. ``audit`` fills this in, and the requirement too.
        requirement: What the item asks for, in a few words.
    """

    status: AuditStatus
    evidence: str
    value: float | None = None
    item: str = ""
    requirement: str = ""

    @classmethod
    def of(cls, met: bool, evidence: str, value: float | None = None) -> "AuditResult":
        """Return a result that has passed if ``met`` is true, and otherwise has failed."""
        return cls("passed" if met else "failed", evidence, value)

    def doubted(self, reasons: Sequence[str]) -> "AuditResult":
        """Return the result as it is when part of the data is unknown.

        Args:
            reasons: A sentence for each unknown part, which is added to the evidence. If there is
                any, the result is ``not_measurable`` unless it has failed.
        """
        if not reasons:
            return self
        status: AuditStatus = "failed" if self.status == "failed" else "not_measurable"
        evidence = f"{self.evidence} {first_few(reasons, ' ')}".strip()
        return replace(self, status=status, evidence=evidence)


class SessionMeasurements(Generic[ValueT]):
    """One measurement of each of several sessions, of which some may fail.

    Args:
        sessions: The sessions, which are all measured at once.
        measure: Measures a session, or gives None if it has nothing to measure.

    Attributes:
        measured: Each session that gave a value, with that value.
        errors: A sentence for each session whose measurement raised a ``ContactRigError``.
    """

    def __init__(
        self, sessions: Iterable[MemberSession], measure: Callable[[MemberSession], ValueT | None]
    ) -> None:
        self.measured: list[tuple[MemberSession, ValueT]] = []
        self.errors: list[str] = []
        for session in sessions:
            try:
                value = measure(session)
            except ContactRigError as error:
                self.errors.append(f"{session.path}: {error}")
                continue
            if value is not None:
                self.measured.append((session, value))

    @property
    def values(self) -> list[ValueT]:
        """The values without their sessions."""
        return [value for _, value in self.measured]


def first_few(items: Iterable[object], separator: str = ", ") -> str:
    """Join the first few items, and count the rest, such as ``a, b, c, d, e (2 more)``."""
    texts = [str(item) for item in items]
    shown = separator.join(texts[:_MAX_NAMED])
    if len(texts) > _MAX_NAMED:
        return f"{shown} ({len(texts) - _MAX_NAMED} more)"
    return shown
