"""The outcome of a check, with a verdict for each episode."""

import math
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.spans import Spans
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, Verdict, verdict_of
from contact_rig_data.checks.lineup import Witness
from contact_rig_data.checks.summary import summary
from contact_rig_data.checks.timing import Pace
from contact_rig_data.checks.track import Track
from contact_rig_sync.latency import ChannelAlignment, Delay
from contact_rig_sync.latency.alignment import CLEAR_SIGMAS
from contact_rig_sync.latency.network import Estimate, solve_network


@dataclass(frozen=True, eq=False)
class Result:
    """The findings, errors first, and the measurements behind them by channel.

    Attributes:
        unusable: For each channel that has any, the stretches [start, end) of sample times whose
            samples are bad, whether that is an error or a warning, and in an episode or not.
        estimates: The lags between pairs of channels that ``alignment`` rests on.
        rig_file: The rig file that was given, if any, which the next command then needs too.
    """

    path: Path
    context: Context
    findings: list[Finding]
    tracks: dict[str, Track] = field(default_factory=dict)
    paces: dict[str, Pace] = field(default_factory=dict)
    alignment: dict[str, ChannelAlignment] = field(default_factory=dict)
    witnesses: dict[str, Witness] = field(default_factory=dict)
    unusable: dict[str, Spans] = field(default_factory=dict)
    estimates: list[Estimate] = field(default_factory=list)
    rig_file: Path | None = None

    def offsets_ms(self) -> dict[str, float]:
        """How much later than declared each channel is, where that could be measured.

        All are against the channel that best agrees with the others, or else the reference.
        """
        judged = {n: c for n, c in self.alignment.items() if c.verdict in ("aligned", "misaligned")}
        if not judged:
            return {}
        channels = self.context.rig.channels

        def unfitness(name: str) -> tuple[bool, float]:
            part = channels[name].spec.latency
            if judged[name].verdict == "aligned":
                return False, abs(judged[name].offset_ms or 0.0)
            return True, math.inf if part is None or part.reference is None else part.reference

        anchor = min(judged, key=unfitness)
        network = solve_network(list(channels), self.estimates)
        offsets_ms = {}
        for name in channels:
            lag_s, sigma_s = network.between(anchor, name)
            if name in judged or abs(lag_s) > CLEAR_SIGMAS * sigma_s:
                offsets_ms[name] = 1e3 * lag_s
        return offsets_ms

    @property
    def passed(self) -> bool:
        """Whether there is no error. ``verdict`` also tells whether all could be verified."""
        return self.verdict != "failed"

    @property
    def verdict(self) -> Verdict:
        """The verdict on the whole session, to which its discarded episodes do not count."""
        return verdict_of(self.counted_findings)

    @property
    def counted_findings(self) -> list[Finding]:
        """The findings but for those on discarded episodes."""
        return [f for f in self.findings if f.episode not in self.context.discarded]

    @property
    def summary(self) -> str:
        """One sentence: how many episodes are usable, and the next command."""
        indices = [episode.index for episode in self.context.episodes]
        kept = [index for index in indices if index not in self.context.discarded]
        discarded = len(indices) - len(kept)
        return summary(self.path, self.rig_file, kept, discarded, self.counted_findings)

    def fate(self, episode: Episode) -> str:
        """What became of an episode, which may have been discarded after it was recorded."""
        is_discarded = episode.index in self.context.discarded
        return replace(episode, discarded=is_discarded).fate

    def episode_verdict(self, index: int) -> Verdict:
        """The verdict on one episode, from its own findings and those of the whole session."""
        return verdict_of(finding for finding in self.findings if finding.bears_on(index))

    def channel(self, name: str) -> dict[str, Any]:
        """One channel's figures. What is unknown is None. A command also has its delay."""
        declared = self.context.rig.channels[name]
        aligned, witness = self.alignment.get(name), self.witnesses.get(name)
        figures: dict[str, Any] = {
            "kind": declared.kind,
            "messages": len(self.tracks[name]) if name in self.tracks else 0,
            "rate_hz": self.paces[name].rate_hz if name in self.paces else None,
            "precision_ms": self.paces[name].precision_ms if name in self.paces else None,
            "declared_rate_hz": declared.rate_hz,
            "alignment": aligned.verdict if aligned else "unverified",
            "offset_ms": _finite(aligned.offset_ms if aligned else None),
            "sigma_ms": _finite(aligned.sigma_ms if aligned else None),
            "events_covered": int(witness.asked.sum()) if witness else None,
            "events_shown": int(witness.shown.sum()) if witness else None,
        }
        if declared.spec.is_command:
            delay = (aligned.delay if aligned else None) or Delay(None, reason="it has no messages")
            figures |= {
                "alignment": "command",
                "delay_ms": delay.value,
                "delay_sigma_ms": delay.sigma,
                "delay_to": delay.channel,
                "delay_reason": delay.reason,
            }
        return figures

    def as_json(self) -> dict[str, Any]:
        """What ``check --json`` prints."""
        episodes = [
            asdict(episode)
            | {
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


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and np.isfinite(value) else None
