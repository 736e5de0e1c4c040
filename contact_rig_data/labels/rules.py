"""What a decision must fit before it is saved: the taxonomy, the rig and the recording's times.

A review file is never rewritten, so a mistake is best refused before it gets there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from contact_rig.episodes import Episode
from contact_rig.errors import ConfigError, choices
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.marks import OUTCOMES, SPAN_GROUPS
from contact_rig.rig import Rig
from contact_rig.taxonomy import NONE, Taxonomy
from contact_rig.units import SECOND
from contact_rig_data.labels.decisions import OutcomeEdit, ReviewError, SpanEdit

# A label may lie this far outside the recording. The recording's limits are receive times, and a
# sample's own time precedes its arrival by its latency. The size was chosen by judgement.
_MARGIN_NS = 2 * SECOND


@dataclass(frozen=True)
class DecisionRules:
    """Checks the changes in a decision. Each method raises ``ReviewError`` if one does not fit.

    Attributes:
        taxonomy: The labels that spans may have.
        rig: The rig, whose hands an event may name.
        episodes: The recording's episodes.
        start_ns: The recording's first time, on the rig's clock.
        end_ns: Its last time.
    """

    taxonomy: Taxonomy
    rig: Rig
    episodes: Sequence[Episode]
    start_ns: int
    end_ns: int

    def check_event(self, event: Event) -> None:
        """Check that an event's kind and hand exist, and that it lies in the recording."""
        _check_among(event.kind, EVENT_KINDS, "kind of event")
        _check_among(event.hand, hands_of(self.rig), "hand")
        end_ns = event.time_ns if event.end_ns is None else event.end_ns
        self._check_times(event.kind, event.time_ns, end_ns)

    def check_span(self, edit: SpanEdit) -> None:
        """Check that a span's label is in the taxonomy, and that the span reaches an episode.

        A contact state may also lie between episodes.
        """
        check_span_group(edit.group)
        subject = self._describe(edit.label, edit.start_ns)
        if edit.label != NONE:
            try:
                self.taxonomy.check(edit.group, edit.label, f"{subject}: ")
            except ConfigError as error:
                raise ReviewError(str(error)) from None
        self._check_times(edit.label, edit.start_ns, edit.end_ns)
        if edit.start_ns == edit.end_ns:
            raise ReviewError(f"{subject} has no length.")
        if edit.group != "contact_states" and not self._overlaps_an_episode(edit):
            raise ReviewError(f"{subject} lies in no episode.")

    def check_outcome(self, edit: OutcomeEdit) -> None:
        """Check that an outcome and its episode exist."""
        _check_among(edit.outcome, ("", *OUTCOMES), "outcome")
        self.check_episode(edit.episode)

    def check_episode(self, index: int) -> None:
        """Check that an episode has this index."""
        _check_among(str(index), [str(episode.index) for episode in self.episodes], "episode")

    def _overlaps_an_episode(self, edit: SpanEdit) -> bool:
        return any(
            episode.start_ns < edit.end_ns and edit.start_ns < episode.end_ns
            for episode in self.episodes
        )

    def _check_times(self, label: str, start_ns: int, end_ns: int) -> None:
        if end_ns < start_ns:
            raise ReviewError(f"{self._describe(label, start_ns)} ends before it begins.")
        if start_ns < self.start_ns - _MARGIN_NS or end_ns > self.end_ns + _MARGIN_NS:
            raise ReviewError(
                f"{self._describe(label, start_ns)} is not within the recording, which lasts "
                f"{(self.end_ns - self.start_ns) / SECOND:.3f} s."
            )

    def _describe(self, label: str, time_ns: int) -> str:
        """Return words such as ``'slip' at 2.350 s``, counted from the recording's start."""
        return f"'{label}' at {(time_ns - self.start_ns) / SECOND:.3f} s"


def hands_of(rig: Rig) -> list[str]:
    """Return the hands that an event may name, sorted. The first is the empty name, for none."""
    return sorted({"", *(channel.hand for channel in rig.channels.values())})


def check_span_group(group: str) -> None:
    """Raise ``ReviewError`` unless ``group`` is one whose labels are spans."""
    _check_among(group, list(SPAN_GROUPS.values()), "group of labels")


def _check_among(value: str, valid: Sequence[str], noun: str) -> None:
    if value not in valid:
        raise ReviewError(f"There is no {noun} '{value}'. {choices(value, filter(None, valid))}")
