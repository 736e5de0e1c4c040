"""The result of a check: its findings and verdicts, its opening sentence, and its JSON."""

from __future__ import annotations

import math
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from contact_rig.episodes import Episode
from contact_rig.spans import Spans
from contact_rig.wording import counted
from contact_rig_data.checks.finding import Finding, Verdict, verdict_of

# Every user of this package imports this file, so it loads no measuring code and no scipy.
if TYPE_CHECKING:
    from contact_rig_data.checks.context import CheckContext
    from contact_rig_data.checks.measure.event_witness import EventWitness
    from contact_rig_data.checks.measure.pace import ChannelPace
    from contact_rig_data.checks.track import ChannelTrack
    from contact_rig_sync.latency import ChannelAlignment
    from contact_rig_sync.latency.network import Estimate

# The codes of the errors that a better rig file clears, with no new recording.
_RIG_FILE_CODES = ("empty", "command_order", "undeclared_command", "missing", "clock_offset")


@dataclass(frozen=True, eq=False)
class Result:
    """The findings of a check, and the measurements behind them by the channel's name.

    Attributes:
        path: The session or the bag.
        context: Its rig, episodes and contacts.
        findings: Errors, then warnings, then what could not be verified.
        tracks: What was kept of each channel that has a message.
        paces: The rate and the gaps of each of those channels.
        alignment: Each channel's measured offset, and each command's delay.
        witnesses: What each force, touch and camera channel shows of the events.
        unusable: For each channel that has bad samples, (S, 2) spans [start, end) of their times
            in nanoseconds. They are here whether their finding is an error or a warning, and
            whether they are in an episode or not.
        estimates: The lags between pairs of channels that ``alignment`` rests on.
        rig_file: The rig file that was given, if any, which the next command then needs too.
    """

    path: Path
    context: CheckContext
    findings: list[Finding]
    tracks: dict[str, ChannelTrack] = field(default_factory=dict)
    paces: dict[str, ChannelPace] = field(default_factory=dict)
    alignment: dict[str, ChannelAlignment] = field(default_factory=dict)
    witnesses: dict[str, EventWitness] = field(default_factory=dict)
    unusable: dict[str, Spans] = field(default_factory=dict)
    estimates: list[Estimate] = field(default_factory=list)
    rig_file: Path | None = None

    @property
    def passed(self) -> bool:
        """Whether there is no error. ``verdict`` also tells whether all could be verified."""
        return self.verdict != "failed"

    @property
    def verdict(self) -> Verdict:
        """The verdict on the whole session. Its discarded episodes do not count."""
        return verdict_of(self.counted_findings)

    @property
    def counted_findings(self) -> list[Finding]:
        """All findings except those on discarded episodes."""
        discarded = self.context.discarded
        return [finding for finding in self.findings if finding.episode not in discarded]

    @property
    def summary(self) -> str:
        """One sentence that says how many episodes are usable, and ends in the next command."""
        indices = [episode.index for episode in self.context.episodes]
        kept = [index for index in indices if index not in self.context.discarded]
        discarded_count = len(indices) - len(kept)
        findings = self.counted_findings
        return opening_sentence(self.path, self.rig_file, kept, discarded_count, findings)

    def episode_verdict(self, index: int) -> Verdict:
        """Return the verdict on one episode, from its own findings and those on the session."""
        return verdict_of(finding for finding in self.findings if finding.bears_on(index))

    def fate(self, episode: Episode) -> str:
        """Return an episode's outcome in words, with any discard that a reviewer made later."""
        is_discarded = episode.index in self.context.discarded
        return replace(episode, discarded=is_discarded).fate

    def channel(self, name: str) -> dict[str, Any]:
        """Return one channel's figures, as ``check --json`` prints them. The unknown are None."""
        channel = self.context.rig.channels[name]
        pace = self.paces.get(name)
        alignment = self.alignment.get(name)
        witness = self.witnesses.get(name)
        figures: dict[str, Any] = {
            "kind": channel.kind,
            "messages": len(self.tracks.get(name, ())),
            "rate_hz": pace.rate_hz if pace else None,
            "precision_ms": pace.precision_ms if pace else None,
            "declared_rate_hz": channel.rate_hz,
            "alignment": alignment.verdict if alignment else "unverified",
            "offset_ms": _finite_or_none(alignment.offset_ms) if alignment else None,
            "sigma_ms": _finite_or_none(alignment.sigma_ms) if alignment else None,
            "events_covered": int(witness.covered.sum()) if witness else None,
            "events_shown": int(witness.shown.sum()) if witness else None,
        }
        if channel.spec.is_command:
            delay = alignment.delay if alignment else None
            figures |= {
                "alignment": "command",
                "delay_ms": delay.value if delay else None,
                "delay_sigma_ms": delay.sigma if delay else None,
                "delay_to": delay.channel if delay else None,
                "delay_reason": delay.reason if delay else "it has no messages",
            }
        return figures

    def offsets_ms(self) -> dict[str, float]:
        """Return how much later than declared each channel is, where that could be measured.

        All offsets are against one channel, so removing them all aligns the recording.
        """
        # These need scipy. The check that made this result has imported it already.
        from contact_rig_sync.latency.alignment import CLEAR_SIGMAS
        from contact_rig_sync.latency.network import solve_network

        measured = [
            name
            for name, alignment in self.alignment.items()
            if alignment.verdict in ("aligned", "misaligned")
        ]
        if not measured:
            return {}
        anchor = min(measured, key=self._rank_as_anchor)
        names = list(self.context.rig.channels)
        network = solve_network(names, self.estimates)
        offsets_ms = {}
        for name in names:
            lag_s, sigma_s = network.between(anchor, name)
            if name in measured or abs(lag_s) > CLEAR_SIGMAS * sigma_s:
                offsets_ms[name] = 1e3 * lag_s
        return offsets_ms

    def as_json(self) -> dict[str, Any]:
        """Return what ``check --json`` prints."""
        episodes = [
            {
                **asdict(episode),
                "discarded": episode.index in self.context.discarded,
                "verdict": self.episode_verdict(episode.index),
            }
            for episode in self.context.episodes
        ]
        return {
            "summary": self.summary,
            "passed": self.passed,
            "verdict": self.verdict,
            "tolerance_ms": self.context.rig.tolerance_ms,
            "findings": [asdict(finding) for finding in self.findings],
            "episodes": episodes,
            "channels": {name: self.channel(name) for name in self.context.rig.channels},
        }

    def _rank_as_anchor(self, name: str) -> tuple[int, float]:
        """Rank a channel as the one to measure offsets against. The lowest rank is the best.

        Aligned channels come first, by how well they agree with the others. The rest follow by how
        good a reference their kind is.
        """
        alignment = self.alignment[name]
        if alignment.verdict == "aligned":
            return 0, abs(alignment.offset_ms or 0.0)
        part = self.context.rig.channels[name].spec.latency
        if part is None or part.reference is None:
            return 1, math.inf
        return 1, part.reference


def opening_sentence(
    path: Path,
    rig_file: Path | None,
    kept: Sequence[int],
    discarded_count: int,
    findings: Iterable[Finding],
) -> str:
    """Return one sentence that says how many episodes are usable, and ends in the next command.

    Args:
        path: The session or the bag.
        rig_file: The rig file that it was checked with, if not its own.
        kept: The indices of the episodes that are not discarded.
        discarded_count: How many other episodes there are.
        findings: The findings that count.
    """
    errors = [finding for finding in findings if finding.severity == "error"]
    codes_by_episode = [{error.code for error in errors if error.bears_on(index)} for index in kept]
    usable_count = codes_by_episode.count(set())
    retimable_count = codes_by_episode.count({"misaligned"})
    state = _describe_usable(len(kept), usable_count, retimable_count, discarded_count)

    bag = shlex.quote(str(path))
    rig_option = f" --rig {shlex.quote(str(rig_file))}" if rig_file else ""
    if usable_count or retimable_count:
        retime_option = " --retime" if retimable_count else ""
        export = f"contact-rig export {bag} --format lerobot --out dataset"
        return f"{state}; next, run: {export}{rig_option}{retime_option}"

    # The advice is for the episode that is nearest to being usable.
    fewest_codes = min(codes_by_episode, key=len, default={error.code for error in errors})
    codes = fewest_codes - {"misaligned"}
    if codes.intersection(_RIG_FILE_CODES):
        return (
            f"{state}; next, correct a copy of the rig file as below, and run: "
            f"contact-rig check {bag} --rig RIG"
        )
    if all(code.startswith("label_") for code in codes):
        return f"{state}; next, correct the labels in: contact-rig review {bag}{rig_option}"
    errors_by_channel = Counter(error.channel for error in errors if error.code in codes)
    worst_channel, _ = errors_by_channel.most_common(1)[0]
    cure = f"cure the errors of '{worst_channel}'" if worst_channel else "cure the errors"
    preflight = f"contact-rig preflight{rig_option or ' --rig RIG'}"
    return f"{state}; next, {cure} as below, and try the rig with: {preflight}"


def _describe_usable(kept: int, usable: int, retimable: int, discarded: int) -> str:
    """Put the counts of episodes into words, such as ``1 of 2 episodes is usable``."""
    if kept:
        verb = "is" if usable == 1 or kept == 1 else "are"
        text = f"{usable} of {counted(kept, 'episode')} {verb} usable"
    else:
        text = "There is no episode to use"
    if retimable:
        text += f" without retiming, and {usable + retimable} with it"
    if discarded:
        text += f" ({discarded} more discarded)" if kept else f" ({discarded} discarded)"
    return text


def _finite_or_none(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
