"""One episode's work, as any worker can do it: its frames, a bounded chunk at a time."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from contact_rig.rig import Rig
from contact_rig.units import SECOND
from contact_rig_data.checks.measure.strays import BagOpening
from contact_rig_data.export.format import Chunk
from contact_rig_data.export.framer import Framer
from contact_rig_data.export.intake import Intake
from contact_rig_data.export.layout import Layout
from contact_rig_data.export.profile import Profile
from contact_rig_data.export.steps import frames_per_chunk
from contact_rig_data.export.survey import Surveyed
from contact_rig_data.recording import Recording

_RUN_UP_NS = SECOND // 2


@dataclass(frozen=True)
class EpisodeTask:
    """``rig`` is None for the bag's own. The rest is from the bag's survey."""

    path: Path
    rig: Rig | None
    layout: Layout
    episode: Surveyed
    profiles: dict[str, Profile]
    start: BagOpening

    def chunks(self) -> Iterator[Chunk]:
        """The frames, with a ``Picture`` or None for each image, until ``develop`` decodes them."""
        recording = Recording(self.path, self.rig)
        grid = self.episode.grid
        framer = Framer(recording.rig, self.layout, self.episode, self.profiles)
        progress = self._feed(recording, framer)
        received_ns = None
        step = self._frames_at_once()
        for begin in range(0, grid.length, step):
            end = min(begin + step, grid.length)
            needed_ns = max(grid.edges(begin, end)[-1], grid.times(begin, end)[-1]) + framer.lead_ns
            while received_ns is None or received_ns <= needed_ns:
                received_ns = next(progress, needed_ns + 1)
            yield framer.chunk(begin, end)

    def _frames_at_once(self) -> int:
        """Fewer where a camera is faster than the frames, as all its images are held meanwhile."""
        cameras = (self.profiles[f.channel] for f in self.layout.features if f.is_image)
        periods_ns = [profile.period_ns for profile in cameras]
        share = min([1.0, *(ns * self.layout.fps / SECOND for ns in periods_ns if ns)])
        return max(1, round(2 * frames_per_chunk(self.layout) * share))

    def _feed(self, recording: Recording, framer: Framer) -> Iterator[int]:
        """Push blocks, and tell after each up to which receive time all channels are in."""
        grid, intake = self.episode.grid, Intake(recording.rig, self.start)
        from_ns = grid.start_ns - _RUN_UP_NS - framer.lookback_ns
        soonest_ns = min(delay for p in self.profiles.values() for delay in p.delays_ns)
        span = _bag_span(
            recording, from_ns + soonest_ns, grid.stop_ns + framer.lead_ns + _RUN_UP_NS
        )
        latest: dict[str, int] = {}
        for name, block in recording.blocks(framer.channels, span):
            rows = intake.rows(name, block[~intake.strays(name, block)])
            if (wanted := rows.time_ns >= from_ns).any():
                framer.push(name, rows if wanted.all() else rows[wanted])
            if name in latest:  # A channel's next block comes after the others have caught up.
                yield latest[name]
            latest[name] = int(block.receive_ns[-1])


def _bag_span(recording: Recording, from_ns: int, to_ns: int) -> tuple[int, int]:
    """From receive times on the rig's clock to the bag's own."""
    first_ns, last_ns = recording.reader.span or (0, 0)
    times, now = range(first_ns, last_ns + 1), recording.receive_clock.now
    begin, end = (first_ns + bisect_left(times, t, key=now) for t in (from_ns, to_ns))
    return begin, end
