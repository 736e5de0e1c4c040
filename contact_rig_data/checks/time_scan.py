"""What the check learns about sample times in its pass over the bag, by the shared rules."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.samples import Samples, Times
from contact_rig.wording import counted
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, error_if
from contact_rig_data.checks.strays import LEAST_ASTRAY, AstrayFinder, glance
from contact_rig_data.recording import Recording
from contact_rig_sync.validity.channel_gaps import ChannelGaps
from contact_rig_sync.validity.coverage import Coverage

_CLOCK_CODES = ("clock_offset", "clock_jump", "backwards")
_STRAY = "stamped far from the time of receipt, or far behind an earlier one"


class TimeScan:
    """Takes all of a recording's blocks in order."""

    def __init__(self, recording: Recording) -> None:
        rig = recording.rig
        self._start = glance(recording)
        self._finder = AstrayFinder(rig, self._start)
        self._gaps = {name: ChannelGaps(channel, rig) for name, channel in rig.channels.items()}
        self._astray: dict[str, list[Times]] = {name: [] for name in rig.channels}

    def push(self, name: str, samples: Samples) -> None:
        """Add a channel's next block."""
        self._gaps[name].push(samples)
        _, astray_ns = self._finder.push(name, samples)
        if len(astray_ns):
            self._astray[name].append(astray_ns)

    @cached_property
    def coverages(self) -> dict[str, dict[str, Coverage]]:
        """By channel, the result of its ``ChannelGaps``. Asking ends the scan."""
        return {name: gaps.finish() for name, gaps in self._gaps.items()}

    def stray_findings(self, context: Context, others: Sequence[Finding]) -> Iterator[Finding]:
        """An error for each episode that no export can use, unless ``others`` name the cause."""
        for name, parts in self._astray.items():
            causes = [f for f in others if f.channel == name and f.code in _CLOCK_CODES]
            causes = [finding for finding in causes if finding.severity == "error"]
            if self._finder.has_only_strays(name):
                if not any(finding.scope == "session" for finding in causes):
                    text = "All its samples are stamped far from when they were received."
                    yield Finding("error", "stray", name, text)
                continue
            times = np.concatenate([np.empty(0, np.int64), *parts])
            elsewhere = self._finder.strays[name]
            for episode in context.episodes:
                own = self._during(times, episode, context)
                elsewhere -= len(own)
                if len(own) and not any(finding.bears_on(episode.index) for finding in causes):
                    yield _stray_finding(name, own, episode)
            if elsewhere > 0 and not causes:
                text = (
                    f"An export leaves out {counted(elsewhere, 'sample')} that no episode needs, "
                    "being stamped far from the time of receipt."
                )
                yield Finding("warning", "stray", name, text, "outside")

    def _during(self, times: Times, episode: Episode, context: Context) -> Times:
        if not context.marked:
            return times[times >= self._start.start_ns]
        return times[(times >= episode.start_ns) & (times <= episode.end_ns)]


def _stray_finding(name: str, times: Times, episode: Episode) -> Finding:
    span = (int(times.min()), int(times.max()))
    severity = error_if(len(times) >= LEAST_ASTRAY)
    text = f"It has {counted(len(times), 'sample')} {_STRAY}."
    index = episode.index
    return Finding(severity, "stray", name, text, "episode", index, *span, spans=(span,))
