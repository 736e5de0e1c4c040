"""What a fault is weighed against: the episodes, the contacts and the tolerance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.rig import Rig
from contact_rig.samples import Mask, Times
from contact_rig.spans import Spans, clipped, covered, lengths, merged, overlap, spans_of
from contact_rig.units import MILLISECOND, SECOND, from_ms
from contact_rig.wording import counted
from contact_rig_data.checks.finding import Finding, duration, error_if
from contact_rig_data.checks.track import Track
from contact_rig_data.labels.contact import Contacts

# The approach and the departure belong to a contact too.
_MARGIN_NS = 50 * MILLISECOND
# A loss this long spoils an episode wherever it falls.
LONG_NS = 3 * SECOND // 2


@dataclass(frozen=True, eq=False)
class Fault:
    """Stretches in which a channel has one kind of fault.

    Attributes:
        what: The start of a sentence, such as "It lacks". ``{amount}`` stands for "3 samples".
        amount: Gives that for some of the spans.
        bearable_ns: The longest stretch that is only a warning in contact.
        long_ns: The longest that is only a warning elsewhere in an episode.
        masks: Whether the samples in the spans are unusable, so that an export masks them.
        cure: In place of the usual one for the code.
    """

    code: str
    channel: str
    spans: Spans
    what: str
    bearable_ns: float
    long_ns: float = LONG_NS
    amount: Callable[[Spans], str] = str
    masks: bool = False
    cure: str = ""


@dataclass(frozen=True, eq=False)
class Context:
    """The session that is being checked.

    Attributes:
        marked: False where the one episode is simply the whole bag.
        unusable: By channel, the spans that have been masked so far. It grows during a check.
        usual_frames: The ``frame_id`` of most samples, for each channel that names several.
        discarded: The indices of the episodes that the operator or a reviewer discarded.
    """

    rig: Rig
    episodes: list[Episode]
    marked: bool
    contacts: Contacts
    unusable: dict[str, Spans] = field(default_factory=dict)
    discarded: frozenset[int] = frozenset()
    usual_frames: dict[str, str] = field(default_factory=dict)

    @property
    def tolerance_ns(self) -> int:
        """How much misalignment the task can bear."""
        return from_ms(self.rig.tolerance_ms)

    @cached_property
    def near_contact(self) -> Spans:
        """The contacts, with a margin on each side."""
        return merged(self.contacts.spans + np.array([-_MARGIN_NS, _MARGIN_NS]))

    def place(self, time_ns: int) -> str:
        """A time as a person finds it: in seconds from the start of the episode before it."""
        begun = [e for e in self.episodes if e.start_ns <= time_ns] or self.episodes[:1]
        seconds = (time_ns - begun[-1].start_ns) / SECOND
        if not self.marked:
            return f"{seconds:.2f} s"
        if seconds < 0:
            return f"{-seconds:.2f} s before episode {begun[-1].index}"
        return f"{seconds:.2f} s from the start of episode {begun[-1].index}"

    def is_kept(self, time_ns: Times) -> Mask:
        """Which times lie in an episode that is not discarded."""
        kept = [e for e in self.episodes if e.index not in self.discarded]
        return covered(time_ns, merged(spans_of((e.start_ns, e.end_ns + 1) for e in kept)))

    def is_masked(self, channel: str, time_ns: Times) -> Mask:
        """Which of a channel's sample times have been masked so far."""
        return covered(time_ns, self.unusable.get(channel, spans_of([])))

    def mask(self, channel: str, spans: Spans) -> None:
        """Note that a channel's samples in the spans are unusable."""
        if len(spans):
            known = self.unusable.get(channel, spans_of([]))
            self.unusable[channel] = merged(np.vstack([known, spans]))

    def loss(
        self, track: Track, code: str, spans: Spans, what: str, masks: bool = False
    ) -> Iterator[Finding]:
        """Weigh stretches in which a channel has no usable data."""
        bearable_ns = track.bearable_ns(self.tolerance_ns)
        long_ns = max(LONG_NS, bearable_ns)
        fault = Fault(code, track.name, spans, what, bearable_ns, long_ns, track.amount, masks)
        return self.weigh(fault)

    def weigh(self, fault: Fault) -> Iterator[Finding]:
        """For each episode, one finding for the serious stretches and one for the rest."""
        if not len(fault.spans):
            return
        if fault.masks:
            self.mask(fault.channel, fault.spans)
        for episode in self.episodes:
            spans = clipped(fault.spans, episode.start_ns, episode.end_ns)
            touching = overlap(spans, self.near_contact) > 0
            limits = np.where(touching, fault.bearable_ns, fault.long_ns)
            serious = lengths(spans) > limits
            for part, is_serious in ((spans[serious], True), (spans[~serious], False)):
                if len(part):
                    yield self._finding(fault, part, episode, is_serious)
        inside = merged(spans_of((e.start_ns, e.end_ns) for e in self.episodes))
        if len(outside := fault.spans[overlap(fault.spans, inside) == 0]):
            yield self._finding(fault, outside, None, False)

    def _finding(
        self, fault: Fault, spans: Spans, episode: Episode | None, serious: bool
    ) -> Finding:
        touching = int(np.count_nonzero(overlap(spans, self.near_contact)))
        start_ns, end_ns = spans[lengths(spans).argmax()].tolist()
        at = f"{(start_ns - episode.start_ns) / SECOND:.2f} s" if episode else self.place(start_ns)
        longest = f"{duration(end_ns - start_ns)} at {at}"
        if len(spans) == 1:
            where = f"for {longest}, {'during' if touching else 'outside'} contact"
        else:
            where = f"in {counted(len(spans), 'place')}, {touching or 'none'} during contact"
            where += f"; the longest is {longest}"
        return Finding(
            severity=error_if(serious),
            code=fault.code,
            channel=fault.channel,
            message=f"{fault.what.replace('{amount}', fault.amount(spans))} {where}.",
            scope="episode" if episode else "outside",
            episode=episode.index if episode else None,
            start_ns=start_ns,
            end_ns=end_ns,
            spans=tuple(map(tuple, spans.tolist())),
            in_contact=bool(touching),
            cure=fault.cure,
        )
