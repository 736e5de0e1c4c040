"""Turns a fault into findings, by where it falls among the episodes and the contacts.

A check finds the spans of time in which a channel is faulty, and hands them to one of three methods
of ``CheckContext``. Each makes the findings for every episode that the spans touch:

    weigh_loss      An error if the fault lasts too long, which is much sooner during contact.
    fail_episodes   An error, however short the fault is.
    warn            A warning, however long the fault is.

Outside every episode a fault is always just a warning. The context also collects the samples that
checks *mask*, which an export then leaves out.

The numbers in this file were chosen by judgement.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from contact_rig.episodes import Episode
from contact_rig.events import Event
from contact_rig.rig import Rig
from contact_rig.samples import Mask, Times
from contact_rig.spans import Spans, clipped, covered, lengths, merged, overlap, spans_of
from contact_rig.units import MILLISECOND, SECOND, from_ms
from contact_rig.wording import counted
from contact_rig_data.checks.finding import Finding, Severity, duration, error_if, with_spans
from contact_rig_data.checks.track import ChannelTrack
from contact_rig_data.labels.contact import SessionContacts

# The longest episode that an export takes. A longer one is put down to a clock that was set
# meanwhile, and its frames could fill any disk.
MAX_EPISODE_HOURS = 12

# This much time before and after a contact counts as contact, for the approach and the departure.
_CONTACT_MARGIN_NS = 50 * MILLISECOND
# A loss that is longer than this spoils an episode, even far from any contact.
_LONG_LOSS_NS = 1500 * MILLISECOND


@dataclass(frozen=True, eq=False)
class CheckContext:
    """The session that is being checked, and what the checks have masked in it so far.

    Attributes:
        rig: The rig that it is checked with.
        episodes: Its episodes, discarded ones included.
        marked: Whether someone marked the episodes. If not, the one episode is the whole bag.
        contacts: Its events, and the spans of contact that they imply.
        unusable: By channel, the merged spans that have been masked. It grows during a check.
        discarded: The indices of the episodes that the operator or a reviewer discarded.
        usual_frames: The ``frame_id`` of most samples, for each channel that names several. It is
            filled during a check.
    """

    rig: Rig
    episodes: list[Episode]
    marked: bool
    contacts: SessionContacts
    unusable: dict[str, Spans] = field(default_factory=dict)
    discarded: frozenset[int] = frozenset()
    usual_frames: dict[str, str] = field(default_factory=dict)

    @property
    def tolerance_ns(self) -> int:
        """How much misalignment the task can bear."""
        return from_ms(self.rig.tolerance_ms)

    @cached_property
    def near_contact(self) -> Spans:
        """The merged spans of contact, with a margin on each side."""
        return merged(self.contacts.spans + np.array([-_CONTACT_MARGIN_NS, _CONTACT_MARGIN_NS]))

    @cached_property
    def episode_spans(self) -> Spans:
        """The merged spans of all episodes."""
        return merged(spans_of((episode.start_ns, episode.end_ns) for episode in self.episodes))

    @cached_property
    def onsets_and_releases(self) -> list[Event]:
        """The events at which a contact begins or ends, in order of time."""
        return [event for event in self.contacts.events if event.kind in ("onset", "release")]

    def describe_time(self, time_ns: int) -> str:
        """Return a time in words, counted from the start of the latest episode that has begun."""
        begun = [episode for episode in self.episodes if episode.start_ns <= time_ns]
        episode = begun[-1] if begun else self.episodes[0]
        elapsed_s = (time_ns - episode.start_ns) / SECOND
        if not self.marked:
            return f"{elapsed_s:.2f} s"
        if elapsed_s < 0:
            return f"{-elapsed_s:.2f} s before episode {episode.index}"
        return f"{elapsed_s:.2f} s from the start of episode {episode.index}"

    def is_in_kept_episode(self, time_ns: Times) -> Mask:
        """Return which of (N,) times lie in an episode that is not discarded."""
        kept = [episode for episode in self.episodes if episode.index not in self.discarded]
        spans = spans_of((episode.start_ns, episode.end_ns + 1) for episode in kept)
        return covered(time_ns, merged(spans))

    def mask(self, channel: str, spans: Spans) -> None:
        """Note that a channel's samples in the spans are unusable."""
        if len(spans):
            known = self.unusable.get(channel, spans_of([]))
            self.unusable[channel] = merged(np.vstack([known, spans]))

    def is_masked(self, channel: str, time_ns: Times) -> Mask:
        """Return which of a channel's (N,) sample times have been masked so far."""
        return covered(time_ns, self.unusable.get(channel, spans_of([])))

    def weigh_loss(
        self, track: ChannelTrack, code: str, spans: Spans, text: str, *, mask: bool = False
    ) -> list[Finding]:
        """Return the findings on spans in which a channel has no usable data.

        A span is an error if it is longer than ``track.bearable_ns`` near contact, or than 1.5 s
        elsewhere in an episode. The arguments are those of ``weigh``.
        """
        bearable_ns = track.bearable_ns(self.tolerance_ns)
        return self.weigh(
            track,
            code,
            spans,
            text,
            contact_limit_ns=bearable_ns,
            free_limit_ns=max(_LONG_LOSS_NS, bearable_ns),
            mask=mask,
        )

    def fail_episodes(
        self, track: ChannelTrack, code: str, spans: Spans, text: str, *, mask: bool = False
    ) -> list[Finding]:
        """Return an error for each episode that a span touches. The arguments are ``weigh``'s."""
        return self.weigh(track, code, spans, text, contact_limit_ns=0, free_limit_ns=0, mask=mask)

    def warn(self, track: ChannelTrack, code: str, spans: Spans, text: str) -> list[Finding]:
        """Return a warning for each episode that a span touches. The arguments are ``weigh``'s."""
        return self.weigh(
            track, code, spans, text, contact_limit_ns=math.inf, free_limit_ns=math.inf
        )

    def weigh(
        self,
        track: ChannelTrack,
        code: str,
        spans: Spans,
        text: str,
        *,
        contact_limit_ns: float,
        free_limit_ns: float = _LONG_LOSS_NS,
        mask: bool = False,
    ) -> list[Finding]:
        """Return the findings on the spans in which a channel has one sort of fault.

        Args:
            track: The channel.
            code: The findings' code.
            spans: (S, 2) times, usually from ``track.spans_where``. There may be none.
            text: The start of a sentence, such as ``It lacks {amount}``. ``{amount}`` becomes a
                count such as ``3 samples``. The sentence goes on to say when and for how long.
            contact_limit_ns: The longest span that is only a warning near contact.
            free_limit_ns: The longest span that is only a warning elsewhere in an episode.
            mask: Whether the samples in the spans are unusable, so that an export masks them.

        Returns:
            For each episode, one error for all its spans that are too long, and one warning for
            the others. Then one warning for the spans that lie outside every episode.
        """
        if not len(spans):
            return []
        if mask:
            self.mask(track.name, spans)
        groups: list[tuple[Severity, Episode | None, Spans]] = []
        for episode in self.episodes:
            inside = clipped(spans, episode.start_ns, episode.end_ns)
            is_near_contact = overlap(inside, self.near_contact) > 0
            limits_ns = np.where(is_near_contact, contact_limit_ns, free_limit_ns)
            is_too_long = lengths(inside) > limits_ns
            groups.append(("error", episode, inside[is_too_long]))
            groups.append(("warning", episode, inside[~is_too_long]))
        groups.append(("warning", None, spans[overlap(spans, self.episode_spans) == 0]))
        return [
            self._finding_on_spans(severity, code, track, text, episode, group)
            for severity, episode, group in groups
            if len(group)
        ]

    def finding_at(
        self,
        code: str,
        channel: str | None,
        span: tuple[int, int],
        sentence: str,
        *,
        is_serious: bool,
        frame: int | None = None,
    ) -> Finding:
        """Return one finding on one span, whose message opens with the time to jump to.

        It belongs to the first episode that the span touches.

        Args:
            code: The finding's code.
            channel: The channel's name, or None.
            span: The fault's start and end in nanoseconds.
            sentence: What is wrong, as a whole sentence.
            is_serious: Whether it is an error if it is in an episode.
            frame: The number of the channel's sample at the start, if that is known.
        """
        start_ns, end_ns = span
        touched = [
            episode
            for episode in self.episodes
            if episode.start_ns < end_ns and start_ns <= episode.end_ns
        ]
        finding = Finding(
            error_if(is_serious and touched),
            code,
            channel,
            f"At {self.describe_time(start_ns)}: {sentence}",
            scope="episode" if touched else "outside",
            episode=touched[0].index if touched else None,
            frame=frame,
        )
        return with_spans(finding, [span])

    def in_each_episode(self, finding: Finding, span: tuple[int, int]) -> Iterator[Finding]:
        """Yield a finding once for each episode that a span touches, or else as a mere warning."""
        start_ns, end_ns = span
        touched = [
            episode
            for episode in self.episodes
            if episode.start_ns <= end_ns and start_ns <= episode.end_ns
        ]
        for episode in touched:
            part = (max(start_ns, episode.start_ns), min(end_ns, episode.end_ns))
            yield with_spans(replace(finding, scope="episode", episode=episode.index), [part])
        if not touched:
            yield replace(finding, severity="warning", scope="outside")

    def _finding_on_spans(
        self,
        severity: Severity,
        code: str,
        track: ChannelTrack,
        text: str,
        episode: Episode | None,
        spans: Spans,
    ) -> Finding:
        """Return the one finding for some spans of an episode, or for spans outside all of them."""
        in_contact_count = int(np.count_nonzero(overlap(spans, self.near_contact)))
        start_ns, end_ns = spans[lengths(spans).argmax()].tolist()
        if episode:
            start = f"{(start_ns - episode.start_ns) / SECOND:.2f} s"
        else:
            start = self.describe_time(start_ns)
        longest = f"{duration(end_ns - start_ns)} at {start}"
        if len(spans) == 1:
            when = f"for {longest}, {'during' if in_contact_count else 'outside'} contact"
        else:
            when = (
                f"in {counted(len(spans), 'place')}, {in_contact_count or 'none'} during contact; "
                f"the longest is {longest}"
            )
        what = text.replace("{amount}", track.describe_amount(spans))
        return Finding(
            severity,
            code,
            track.name,
            f"{what} {when}.",
            scope="episode" if episode else "outside",
            episode=episode.index if episode else None,
            start_ns=start_ns,
            end_ns=end_ns,
            spans=tuple(map(tuple, spans.tolist())),
            in_contact=bool(in_contact_count),
        )
