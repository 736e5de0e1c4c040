"""Something that looks for more than onset and release while a signal is in contact."""

from abc import ABC, abstractmethod

from contact_rig_events.detector import Cue
from contact_rig_events.signals.track import Track


class Watcher(ABC):
    """``Level`` makes one at each onset and drops it at the release.

    Attributes:
        since: The sample number at which the contact was found.
        blind: Whether the track's baseline is a reading under load, for want of a free one.
    """

    def __init__(self, track: Track, since: int, blind: bool) -> None:
        self.track, self.since, self.blind = track, since, blind

    @abstractmethod
    def scan(self, start: int, stop: int) -> list[Cue]:
        """The cues that rows ``start`` to ``stop`` decide."""

    def close(self, end: int, release: Cue) -> list[Cue]:
        """The cues that the release, found before row ``end``, decides. The baseline is new."""
        return []
