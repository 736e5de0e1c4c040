"""What a preflight found, and the stored result that gives a rig its pass.

The latest report on each rig name is kept in the user's state folder, with the rig's settings at
that time. A report without errors is a *pass*. The pass ends when it is too old, when any value in
the rig file changes, or when a later preflight fails.

The file also keeps how old each channel's stamps were on arrival at the first pass after its
latency was measured. Later preflights compare with that, as ``streams`` explains.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import msgspec

from contact_rig.errors import ContactRigError
from contact_rig.files.atomic import replace_text
from contact_rig.files.folders import state_folder
from contact_rig.files.json_lines import convert_record
from contact_rig.rig import Channel, Rig
from contact_rig.units import utc_now
from contact_rig.wording import beside
from contact_rig_data.session import PreflightPass

# The version of the report's JSON.
FORMAT_VERSION = 1

# How many hours in the future a pass may be dated. It allows for a clock that was set back a
# little since, and was chosen by judgement.
_CLOCK_SLACK_H = 0.1
# How much of a rig's name goes into its file's name. Most file systems allow 255 bytes.
_MAX_FILE_STEM = 200
# How many changed keys an error names. It keeps the message short, and was chosen by judgement.
_MAX_NAMED_KEYS = 5


class NoPassError(ContactRigError):
    """The rig has no preflight pass that still holds."""

    exit_status = 1


@dataclass(frozen=True)
class PreflightFinding:
    """One thing that is wrong with a rig. The fields are keys of the report's JSON.

    A finding of ``check`` is another class. It is about a recording, so it also says when and in
    which episode.

    Attributes:
        severity: An error fails the preflight, and a warning does not.
        code: The kind of fault. The manual's page on preflight lists the codes.
        channel: None for what concerns the rig as a whole.
        message: What was found, in sentences.
        cure: What to do about it, in sentences.
    """

    severity: Literal["error", "warning"]
    code: str
    channel: str | None
    message: str
    cure: str

    @property
    def title(self) -> str:
        """Its code and its channel, such as ``bias (wrist)``."""
        return f"{self.code} ({self.channel})" if self.channel else self.code


@dataclass(frozen=True)
class Report:
    """A preflight's findings, and the figures behind them. The fields are keys of its JSON.

    Attributes:
        seconds: The length of the recording.
        findings: Errors first, and then warnings.
        channels: Each channel's measured figures.
        required: The fields whose removal was shown to raise an error.
        disk: The measured figures of the disk that sessions go to.
        time: When the verdict was reached, in ISO 8601.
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
        """The findings that fail the preflight."""
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def passed(self) -> bool:
        """Whether there is no error."""
        return not self.errors

    def as_pass(self) -> PreflightPass | None:
        """Return what a session keeps of the report; None if it has failed."""
        if not self.passed:
            return None
        warnings = tuple(f"{finding.title}: {finding.message}" for finding in self.findings)
        return PreflightPass(self.time, self.seconds, warnings)

    def as_json(self) -> dict[str, Any]:
        """Return what ``preflight --json`` prints."""
        return {"format_version": FORMAT_VERSION, "passed": self.passed, **asdict(self)}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Report":
        """Read what ``as_json`` gave. Raise ``ValueError`` if a key is missing or invalid."""
        convert_record(content, _RequiredReportKeys)
        return convert_record(content, cls)


class _RequiredReportKeys(msgspec.Struct):
    """The keys that a report's JSON must have, although ``Report`` has defaults for them.

    Above all, a report without its ``time`` must not count as new. The keys on the state and the
    action are not among these, because earlier releases did not write them.
    """

    channels: Any
    required: Any
    disk: Any
    time: Any


class _ResultExtras(msgspec.Struct):
    """What a result file holds beside the keys of its report.

    Attributes:
        rig: The rig's settings at the time.
        arrivals: The reference ``arrival_ms`` of each channel, under its ``_calibration_key``.
    """

    rig: dict[str, Any]
    arrivals: dict[str, float]


@dataclass(frozen=True)
class _StoredResult:
    """A result file that has been read. ``time`` is the report's."""

    report: Report
    time: datetime
    extras: _ResultExtras


def result_file(rig: Rig) -> Path:
    """Return the path of the JSON file with the latest result of a rig of this name."""
    stem = quote(rig.name, safe="")[:_MAX_FILE_STEM]
    return state_folder("preflight") / f"{stem}.json"


def save_report(rig: Rig, report: Report) -> Path:
    """Replace a rig's stored result, and return the file. A failure ends an earlier pass.

    Raises:
        ContactRigError: The file cannot be written.
    """
    # Only a pass can set a channel's reference, and one that is set stays.
    arrivals_ms = {}
    if report.passed:
        for name, figures in report.channels.items():
            if figures.get("arrival_ms") is not None:
                arrivals_ms[name] = figures["arrival_ms"]
    arrivals_ms |= known_arrivals(rig)

    content = report.as_json()
    content["rig"] = _settings_as_json(rig)
    content["arrivals"] = {
        _calibration_key(rig.channels[name]): arrival_ms for name, arrival_ms in arrivals_ms.items()
    }
    path = result_file(rig)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")
    except OSError as error:
        raise ContactRigError(f"Cannot keep the result in {path}: {error.strerror}.") from error
    return path


def find_pass(rig: Rig) -> PreflightPass:
    """Return the rig's pass.

    Raises:
        NoPassError: It has none that still holds. The text says why.
    """
    stored = _load_result(rig)
    if stored is None:
        raise _no_pass_error(rig, f"none has been run, or {result_file(rig)} cannot be read")
    report = stored.report
    preflight_pass = report.as_pass()
    if preflight_pass is None:
        titles = ", ".join(dict.fromkeys(error.title for error in report.errors))
        raise _no_pass_error(rig, f"the last one, at {report.time}, failed with {titles}")
    if reason := _why_lapsed(stored, rig):
        raise _no_pass_error(rig, reason)
    return preflight_pass


def last_report(rig: Rig) -> Report | None:
    """Return the latest report on a rig of this name, passed or not; None if none can be read."""
    stored = _load_result(rig)
    return stored.report if stored else None


def known_arrivals(rig: Rig) -> dict[str, float]:
    """Return each channel's ``arrival_ms`` at the first pass since its latency was calibrated.

    A channel that has had no such pass is left out.
    """
    stored = _load_result(rig)
    if stored is None:
        return {}
    arrivals_ms = {}
    for name, channel in rig.channels.items():
        key = _calibration_key(channel)
        if key in stored.extras.arrivals:
            arrivals_ms[name] = stored.extras.arrivals[key]
    return arrivals_ms


def _load_result(rig: Rig) -> _StoredResult | None:
    """Read a rig's result file. Return None if it is missing or damaged."""
    try:
        content = json.loads(result_file(rig).read_bytes())
        report = Report.from_json(content)
        time = datetime.fromisoformat(report.time).astimezone(timezone.utc)
        return _StoredResult(report, time, convert_record(content, _ResultExtras))
    except (OSError, ValueError):
        return None


def _calibration_key(channel: Channel) -> str:
    """Return a key that changes whenever the channel's latency is calibrated again."""
    return f"{channel.topic} {channel.latency_ms:g} ms {channel.latency_measured}"


def _settings_as_json(rig: Rig) -> dict[str, Any]:
    """Return a rig's settings as they are when read back from JSON, with lists for tuples."""
    return dict(json.loads(json.dumps(asdict(rig))))


def _why_lapsed(stored: _StoredResult, rig: Rig) -> str:
    """Return why a pass no longer holds; empty if it does."""
    if changed := list(_changed_keys(stored.extras.rig, _settings_as_json(rig))):
        keys = ", ".join(changed[:_MAX_NAMED_KEYS])
        return f"the rig file has changed since it passed, in {keys}"
    age_h = (datetime.now(timezone.utc) - stored.time).total_seconds() / 3600
    valid_h = rig.preflight.valid_h
    if age_h < -_CLOCK_SLACK_H:
        return f"the last one is dated {stored.report.time}, which is in the future"
    if age_h > valid_h:
        return f"the last is {beside(age_h, valid_h)} h old, and preflight.valid_h is {valid_h:g}"
    return ""


def _changed_keys(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """Yield the dotted path of each value that differs between two JSON values at ``path``."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _changed_keys(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path


def _no_pass_error(rig: Rig, reason: str) -> NoPassError:
    return NoPassError(
        f"The rig '{rig.name}' has no preflight pass: {reason}. Run 'contact-rig preflight', or "
        "record with --override REASON."
    )
