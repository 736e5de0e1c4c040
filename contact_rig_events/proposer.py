"""Samples in, events out: the same way live and offline."""

from collections import deque
from collections.abc import Iterable

from contact_rig.events import Event, latest_versions
from contact_rig.rig import Rig
from contact_rig.samples import Samples
from contact_rig_events.detector import FOREVER_NS, Setup
from contact_rig_events.fusion.hand import Hand
from contact_rig_events.fusion.ledger import Ledger
from contact_rig_events.registry import choose_detectors
from contact_rig_events.signals.forward import JUMP_NS, Forward
from contact_rig_events.source import SKEW_NS, Source
from contact_rig_events.state import ContactState

PATIENCE_NS = SKEW_NS + JUMP_NS
_KEPT_STATES = 100_000


class Proposer:
    """Runs a detector on each channel that has one, and fuses their cues hand by hand.

    A channel that falls ``patience_ns`` behind the others is not waited for until it returns.

    Attributes:
        channels: The names of the channels that it reads.
        tares: The channel and the time of each re-zeroing seen so far.
    """

    def __init__(self, rig: Rig, patience_ns: int = PATIENCE_NS) -> None:
        self._patience_ns = patience_ns
        self._sources = [
            Source(kind, Setup(rig, name, patience_ns=patience_ns))
            for name, kind in choose_detectors(rig).items()
        ]
        readers = {
            name: [s for s in self._sources if name in (s.name, *s.companions)]
            for name in rig.channels
        }
        self._readers = {name: (Forward(), sources) for name, sources in readers.items() if sources}
        self.channels = tuple(self._readers)
        self.tares: list[tuple[str, int]] = []
        self._ledger = Ledger()
        self._states: deque[ContactState] = deque(maxlen=_KEPT_STATES)
        self._hands: dict[str, Hand] = {}
        for label in dict.fromkeys(rig.channels[source.name].hand for source in self._sources):
            roles = {
                s.name: s.kind.role for s in self._sources if rig.channels[s.name].hand == label
            }
            hand = Hand(label, roles, rig.events, self._ledger, self._states.append)
            self._hands |= dict.fromkeys(roles, hand)
        self._began_ns: int | None = None

    def push(self, name: str, samples: Samples) -> list[Event]:
        """New proposals, and new versions of earlier ones under the same ``id``."""
        if name not in self._readers or not len(samples):
            return []
        forward, sources = self._readers[name]
        samples = forward(samples)
        if self._began_ns is None:
            self._began_ns = int(samples.time_ns[0])
        for source in sources:
            source.push(name, samples)
        if not any(source.queue for source in self._sources):
            return []
        return self._fuse(self._horizon(self._began_ns))

    def finish(self) -> list[Event]:
        """What the end of the data decides."""
        for source in self._sources:
            source.finish()
        return self._fuse(2**63)

    def take_states(self) -> list[ContactState]:
        """The states since the last call: one at each change, and about ten a second per hand."""
        states = list(self._states)
        self._states.clear()
        return states

    def _horizon(self, began_ns: int) -> int:
        """No cue that is still to come has a turn before this."""
        frontiers = [began_ns if s.frontier_ns is None else s.frontier_ns for s in self._sources]
        oldest = max(frontiers) - self._patience_ns
        return min(frontier for frontier in frontiers if frontier >= oldest)

    def _fuse(self, horizon_ns: int) -> list[Event]:
        while due := [s for s in self._sources if s.queue and self._is_due(s, horizon_ns)]:
            source = min(due, key=lambda s: s.queue[0][0])
            _, cue = source.queue.popleft()
            if cue.kind == "tare":
                self.tares.append((source.name, cue.time_ns))
            self._hands[source.name].take(source.name, cue)
        return self._ledger.take_changes()

    def _is_due(self, source: Source, horizon_ns: int) -> bool:
        """A cue far ahead of its own channel is from before a clock jump, and waits for nothing."""
        turn_ns = source.queue[0][0]
        return turn_ns < horizon_ns or turn_ns > (source.frontier_ns or 0) + self._patience_ns


def propose(rig: Rig, blocks: Iterable[tuple[str, Samples]]) -> list[Event]:
    """The final events of a whole recording, in order of time. Blocks may be of any length."""
    proposer = Proposer(rig, FOREVER_NS)
    versions = [event for name, samples in blocks for event in proposer.push(name, samples)]
    return latest_versions(versions + proposer.finish())
