"""Why an episode is unfit to train on, and what its user can do about it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from contact_rig.rig import Rig
from contact_rig.wording import listed
from contact_rig_data.checks.finding import Finding
from contact_rig_data.export.format import ExportError
from contact_rig_data.required import RequiredFieldError, describe

KEEP_FAULTY = "--keep-faulty exports such episodes anyway, with their bad samples masked."
_RETIME = "Export with --retime, which removes the offsets that were measured."
_MOST_EPISODES = 20


class NoEpisodeError(ExportError):
    """The bags were read, and none of their episodes may be exported."""

    exit_status = 1


@dataclass(frozen=True)
class Reason:
    """One error of an episode. ``code`` is one of those in docs/check.md."""

    code: str
    channel: str | None
    message: str
    cure: str

    @classmethod
    def of(cls, finding: Finding, may_retime: bool) -> "Reason":
        """That of an error which ``check`` found. ``may_retime`` is false once that was tried."""
        cure = _RETIME if finding.code == "misaligned" and may_retime else finding.cure
        return cls(finding.code, finding.channel, finding.message, cure)


@dataclass(frozen=True)
class FaultyEpisode:
    """An episode that is left out. ``episode`` is its index in its own bag."""

    bag: str
    episode: int
    reasons: list[Reason] = field(default_factory=list)


def field_reasons(error: RequiredFieldError | None, rig: Rig) -> Iterator[tuple[int, Reason]]:
    """Each episode that lacks a required field, with the reason."""
    if error is None:
        return
    lacking = {*error.absent, *error.default}
    required = rig.channels if rig.preflight.required is None else rig.preflight.required
    rest = ", ".join(name for name in required if name not in lacking)
    for code, state, found in (
        ("field_absent", "absent", error.absent),
        ("field_default", "all default", error.default),
    ):
        for name, episodes in found.items():
            channel = name.partition(".")[0]
            if name == "subtasks":
                cure = "Subtasks can be added in 'contact-rig review'."
            else:
                cure = (
                    "To export them as they are, give --rig a rig file with the line 'preflight: "
                    f"{{required: [{rest}]}}'. 'contact-rig init' drafts one from a bag."
                )
            if channel in rig.channels:
                cure = f"Leave the channel out with --without {channel}. {cure}"
            message = describe(name, state, episodes)
            for episode in episodes:
                yield (
                    episode,
                    Reason(code, channel if channel in rig.channels else None, message, cure),
                )


def merged_reasons(checked: Sequence[Reason], own: Sequence[Reason]) -> list[Reason]:
    """``check``'s errors, and those of the export's own that are about something else.

    Where both find the same, the export's cure is taken, which names its own options.
    """
    cures = {(reason.code, reason.channel): reason.cure for reason in own}
    blamed = {reason.channel for reason in checked} - {None}
    cured = [replace(r, cure=cures.get((r.code, r.channel), r.cure)) for r in checked]
    return [*cured, *(reason for reason in own if reason.channel not in blamed)]


def verdict_details(
    findings: Sequence[Finding], verdict: str, reasons: Sequence[Reason]
) -> dict[str, Any]:
    """What a dataset keeps of an episode's check. It has no messages, which may quote a person.

    ``findings`` are ``check``'s, and ``reasons`` all that fail the episode.
    """
    entries = [
        {
            "code": finding.code,
            "severity": finding.label,
            "channel": finding.channel,
            "start_ns": finding.start_ns,
            "end_ns": finding.end_ns,
        }
        for finding in findings
    ]
    known = {(finding.code, finding.channel) for finding in findings}
    for reason in reasons:
        if (reason.code, reason.channel) not in known:
            entry = {"code": reason.code, "severity": "error", "channel": reason.channel}
            entries.append({**entry, "start_ns": None, "end_ns": None})
    return {"verdict": "failed" if reasons else verdict, "findings": entries}


def flags_of(details: dict[str, Any]) -> list[str]:
    """An episode's errors and warnings in short, such as ``frozen:wrist``."""
    flagged = (each for each in details["findings"] if each["severity"] != "unverified")
    return sorted({":".join(filter(None, (each["code"], each["channel"]))) for each in flagged})


def faults_text(episodes: Collection[FaultyEpisode]) -> list[str]:
    """Lines that list the episodes with their reasons, and then each cure once."""
    grouped: dict[tuple[str, Reason], list[int]] = {}
    for each in episodes:
        for reason in each.reasons:
            grouped.setdefault((each.bag, reason), []).append(each.episode)
    lines = []
    cures: dict[str, dict[str, None]] = {}
    for (bag, reason), indices in grouped.items():
        noun = "episodes" if len(indices) > 1 else "episode"
        subject = f"'{reason.channel}', {reason.code}" if reason.channel else reason.code
        lines.append(
            f"{bag}, {noun} {listed(indices, _MOST_EPISODES)}: {subject}: {reason.message}"
        )
        cures.setdefault(reason.cure, {})[reason.code] = None
    lines += [f"For {', '.join(codes)}: {cure}" for cure, codes in cures.items() if cure]
    return [*lines, KEEP_FAULTY] if lines else []
