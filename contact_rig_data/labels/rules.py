"""What a decision must fit: the taxonomy, the rig and the recording's times."""

from collections.abc import Sequence
from dataclasses import dataclass

from contact_rig.episodes import Episode
from contact_rig.errors import ConfigError, choices
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.marks import OUTCOMES, SPAN_GROUPS
from contact_rig.rig import Rig
from contact_rig.taxonomy import NONE, Taxonomy
from contact_rig.units import SECOND
from contact_rig_data.labels.decisions import DiscardEdit, OutcomeEdit, ReviewError, SpanEdit

_MARGIN_NS = 2 * SECOND  # A sample's time precedes its arrival by its latency.


@dataclass(frozen=True)
class Rules:
    """``span`` is the recording's first and last time."""

    taxonomy: Taxonomy
    rig: Rig
    episodes: Sequence[Episode]
    span: tuple[int, int]

    def check(self, change: Event | SpanEdit | OutcomeEdit | DiscardEdit) -> None:
        """Raise ``ReviewError`` unless the change fits."""
        if isinstance(change, OutcomeEdit):
            _among(change.outcome, ("", *OUTCOMES), "outcome")
            self.check_episode(change.episode)
        elif isinstance(change, DiscardEdit):
            self.check_episode(change.episode)
        elif isinstance(change, Event):
            _among(change.kind, EVENT_KINDS, "kind of event")
            _among(change.hand, sorted({"", *(c.hand for c in self.rig.channels.values())}), "hand")
            end_ns = change.time_ns if change.end_ns is None else change.end_ns
            self._check_times(change.kind, change.time_ns, end_ns)
        else:
            self._check_span(change)

    def check_episode(self, index: int) -> None:
        """Raise ``ReviewError`` unless an episode has that index."""
        _among(str(index), [str(episode.index) for episode in self.episodes], "episode")

    def _check_span(self, edit: SpanEdit) -> None:
        check_group(edit.group)
        what = self._placed(edit.label, edit.start_ns)
        try:
            if edit.label != NONE:
                self.taxonomy.check(edit.group, edit.label, f"{what}: ")
        except ConfigError as error:
            raise ReviewError(str(error)) from None
        self._check_times(edit.label, edit.start_ns, edit.end_ns)
        if edit.start_ns == edit.end_ns:
            raise ReviewError(f"{what} has no length.")
        inside = (e.start_ns < edit.end_ns and edit.start_ns < e.end_ns for e in self.episodes)
        if edit.group != "contact_states" and not any(inside):
            raise ReviewError(f"{what} lies in no episode.")

    def _check_times(self, label: str, start_ns: int, end_ns: int) -> None:
        first_ns, last_ns = self.span
        if end_ns < start_ns:
            raise ReviewError(f"{self._placed(label, start_ns)} ends before it begins.")
        if start_ns < first_ns - _MARGIN_NS or end_ns > last_ns + _MARGIN_NS:
            raise ReviewError(
                f"{self._placed(label, start_ns)} is not within the recording, which lasts "
                f"{(last_ns - first_ns) / SECOND:.3f} s."
            )

    def _placed(self, label: str, time_ns: int) -> str:
        return f"'{label}' at {(time_ns - self.span[0]) / SECOND:.3f} s"


def check_group(group: str) -> None:
    """Raise ``ReviewError`` unless ``group`` is one whose labels are spans."""
    _among(group, list(SPAN_GROUPS.values()), "group of labels")


def _among(value: str, valid: Sequence[str], what: str) -> None:
    if value not in valid:
        raise ReviewError(f"There is no {what} '{value}'. {choices(value, filter(None, valid))}")
