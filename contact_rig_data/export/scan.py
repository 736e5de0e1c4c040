"""One pass over a bag, which settles the dataset's shapes before anything is written."""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Samples, Times
from contact_rig.units import SECOND
from contact_rig_data.checks.measure.strays import AstrayFinder, BagOpening
from contact_rig_data.export.extent import Extent, Sent, known_values, last_sent
from contact_rig_data.export.intake import Intake, checksum
from contact_rig_data.export.masking import BadStretches
from contact_rig_data.export.profile import Profiler
from contact_rig_sync.validity.gaps import CLOCK_JUMP_NS


class Scan:
    """``bounds`` has each episode's first time, and the time after its last.

    ``bad`` has each channel's stretches of bad samples.

    Attributes:
        extents: For each episode, by channel.
        astray: Counts the samples that were left out for their stamps.
        admitted: Per channel, all other samples, whether in an episode or not.
        content: A sum over the whole bag's values and images, which no latency changes.
    """

    def __init__(
        self,
        rig: Rig,
        bounds: Sequence[tuple[int, int]],
        start: BagOpening,
        fps: int,
        bad: Mapping[str, BadStretches],
    ) -> None:
        self._rig = rig
        self._crowd_ns = 2 * SECOND // fps + 2
        self._bounds = np.array(bounds, np.int64).reshape(-1, 2)
        self._bad = bad
        self._intake = Intake(rig, start)
        self._recent = {name: np.empty(0, np.int64) for name in rig.channels}
        self._latest: dict[str, dict[str, float]] = {name: {} for name in rig.channels}
        self._sent: dict[str, dict[str, Sent]] = {name: {} for name in rig.commands}
        self._unstarted = {name: np.ones(len(bounds), bool) for name in rig.commands}
        self.profilers = {name: Profiler(name, rig) for name in rig.channels}
        self.extents = [{name: Extent() for name in rig.channels} for _ in bounds]
        self.astray = AstrayFinder(rig, start)
        self.admitted: Counter[str] = Counter()
        self.content = 0

    def push(self, name: str, block: Samples) -> Samples:
        """Add a channel's next block, and return it without its strays."""
        strays, astray_ns = self.astray.push(name, block)
        samples = block[~strays] if strays.any() else block
        self._blame(name, astray_ns)
        if len(rows := self._intake.rows(name, samples)):
            good = self._bad[name].masked(rows)
            self.profilers[name].push(rows, good, samples)
            self._share_out(name, rows, good)
            if name in self._sent:
                self._follow_command(name, good)
        return samples

    def finish(self) -> None:
        """After the last block. The last command is in force in every episode that comes later."""
        for name, unstarted in self._unstarted.items():
            for i in np.flatnonzero(unstarted):
                self.extents[i][name].in_force = dict(self._sent[name])

    def _follow_command(self, name: str, rows: Samples) -> None:
        """Note what is in force at the start of each episode that this block reaches."""
        reached = self._unstarted[name] & (self._bounds[:, 0] <= rows.time_ns.max())
        for i in np.flatnonzero(reached):
            earlier = rows[rows.time_ns < self._bounds[i, 0]]
            self.extents[i][name].in_force = self._sent[name] | last_sent(earlier)
        self._unstarted[name] &= ~reached
        self._sent[name] |= last_sent(rows)

    def _blame(self, name: str, times: Times) -> None:
        for i in self._near(times):
            start_ns, stop_ns = self._bounds[i]
            self.extents[i][name].astray += int(((times >= start_ns) & (times < stop_ns)).sum())

    def _near(self, times: Times) -> list[int]:
        if not len(times):
            return []
        near = (self._bounds[:, 0] <= times.max()) & (self._bounds[:, 1] > times.min())
        return [int(i) for i in np.flatnonzero(near)]

    def _share_out(self, name: str, rows: Samples, good: Samples) -> None:
        """``good`` is ``rows`` with the bad ones masked. Only those may stand in for others."""
        times, crowds = rows.time_ns, self._crowds(name, rows.time_ns)
        self.admitted[name] += len(rows)
        self.content += int(checksum(np.zeros(len(rows), np.int64), rows.values)[2])
        self.content += sum(zlib.crc32(picture.data) for picture in rows.payloads)
        for i in self._near(times):
            extent, (start_ns, stop_ns) = self.extents[i][name], self._bounds[i]
            if (inside := (times >= start_ns) & (times < stop_ns)).any():
                if not extent.count:
                    extent.seed = self._latest[name] | known_values(good[times < start_ns], -1)
                extent.add(rows if inside.all() else rows[inside], crowds[inside])
                if len(extent.seed) < len(rows.columns):
                    extent.seed = known_values(good[inside], 0) | extent.seed
        self._latest[name] |= known_values(good, -1)

    def _crowds(self, name: str, times: Times) -> Times:
        """For each sample, how many lie in the two frame periods up to it, or else after it."""
        if not self._rig.channels[name].spec.windows:
            return np.zeros(len(times), np.int64)
        ordered = np.sort(np.concatenate([self._recent[name], times]), kind="stable")
        self._recent[name] = ordered[ordered >= ordered[-1] - self._crowd_ns - CLOCK_JUMP_NS]
        before = ordered.searchsorted(times, "right") - ordered.searchsorted(times - self._crowd_ns)
        after = ordered.searchsorted(times + self._crowd_ns, "right") - ordered.searchsorted(times)
        return np.asarray(np.maximum(before, after), np.int64)
