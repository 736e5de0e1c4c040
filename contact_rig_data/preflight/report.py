"""What a preflight found."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from contact_rig.units import utc_now
from contact_rig_data.session import PreflightPass

FORMAT_VERSION = 1
# A stored result may lack these, and still holds.
_OPTIONAL_KEYS = ("state", "action", "export_notes")


@dataclass(frozen=True)
class PreflightFinding:
    """One thing that is wrong with a rig. The codes are described in docs/preflight.md.

    A ``checks.Finding`` is about a recording, and also says when and in which episode. The fields
    of each are the keys of its command's JSON. ``channel`` is None for the rig as a whole.
    """

    severity: Literal["error", "warning"]
    code: str
    channel: str | None
    message: str
    cure: str

    @property
    def title(self) -> str:
        """Its code and its channel."""
        return self.code + f" ({self.channel})" * bool(self.channel)


@dataclass(frozen=True)
class Report:
    """The findings, errors first, and the figures behind them.

    Attributes:
        channels: Each channel's measured figures.
        required: The fields whose removal was shown to raise an error.
        disk: The measured figures of the disk that sessions go to.
        state: The names of the numbers in a default export's ``observation.state``.
        action: The same for its ``action``. Empty if it will have none.
        export_notes: Sentences on how those were chosen.
    """

    seconds: float
    findings: list[PreflightFinding]
    channels: dict[str, dict[str, Any]] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    disk: dict[str, Any] = field(default_factory=dict)
    time: str = field(default_factory=utc_now)
    state: list[str] = field(default_factory=list)
    action: list[str] = field(default_factory=list)
    export_notes: list[str] = field(default_factory=list)

    @property
    def errors(self) -> list[PreflightFinding]:
        """The findings that fail it."""
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def passed(self) -> bool:
        """Whether there is no error."""
        return not self.errors

    def as_pass(self) -> PreflightPass | None:
        """What a session keeps of it; None if it failed."""
        warnings = tuple(f"{finding.title}: {finding.message}" for finding in self.findings)
        return PreflightPass(self.time, self.seconds, warnings) if self.passed else None

    def as_json(self) -> dict[str, Any]:
        """What ``preflight --json`` prints."""
        return {"format_version": FORMAT_VERSION, "passed": self.passed, **asdict(self)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Report":
        """The inverse of ``as_json``."""
        complete: dict[str, Any] = {key: [] for key in _OPTIONAL_KEYS} | content
        values = {each.name: complete[each.name] for each in fields(cls)}
        values["findings"] = [PreflightFinding(**each) for each in content["findings"]]
        return cls(**values)
