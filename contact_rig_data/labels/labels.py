"""Everything that is known about a recording's labels, with each source kept apart."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.events import EVENT_KINDS, Event
from contact_rig_data.labels.decisions import Decision, ReviewError, in_force
from contact_rig_data.labels.disagreements import Disagreement
from contact_rig_data.labels.discards import discard_conflicts, with_discards
from contact_rig_data.labels.docket import gather
from contact_rig_data.labels.edits import edited, layer, outcome_conflicts, span_conflicts
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.labels.review_files import ReviewFiles, labels_folder
from contact_rig_data.labels.spans import clipped, labelled, painted
from contact_rig_data.labels.states import combined, states_by_hand
from contact_rig_data.labels.verdicts import Case, in_order, outcome_of
from contact_rig_data.recording import Recording
from contact_rig_data.recording.mark_file import MARK_FILE


class Labels:
    """A snapshot. Each part is worked out when first asked for, and events are in order of time.

    Where reviewers differ, the latest decision stands, and ``conflicts`` lists the place.
    Only a discard stands against a later decision.

    Attributes:
        marked_episodes: The episodes as the operator marked them.
        decisions: The review decisions in force, oldest first.
    """

    def __init__(
        self,
        recording: Recording,
        marked_episodes: Sequence[Episode],
        decisions: Iterable[Decision],
        proposed: Sequence[Event] | None = None,
    ) -> None:
        self._recording, self._proposed = recording, proposed
        self.marked_episodes = list(marked_episodes)
        self.decisions = in_force(decisions)

    @cached_property
    def episodes(self) -> list[Episode]:
        """The episodes with reviewed spans, outcomes and discards, and the operator's events."""
        return with_discards(edited(self.marked_episodes, self.decisions), self.decisions)

    @cached_property
    def reviewers(self) -> list[str]:
        """Who has a decision in force on a label. To discard an episode is not to label it."""
        return sorted({decision.by for decision in self.decisions if not decision.discards})

    @cached_property
    def proposed(self) -> list[Event]:
        """The detectors' events, untouched. The first use on a bag may run the detectors."""
        return find_proposals(self._recording) if self._proposed is None else list(self._proposed)

    @cached_property
    def marked(self) -> list[Event]:
        """The operator's events, untouched, and as late as the key was pressed."""
        marks = [mark for episode in self.marked_episodes for mark in episode.events]
        return in_order(Event(k, m.time_ns) for m in marks for k in EVENT_KINDS if k == m.label)

    @property
    def reviewed(self) -> list[Event]:
        """The events that a reviewer accepted, moved or added. Their confidence is 1."""
        return self._outcome[0]

    @property
    def unreviewed(self) -> list[Event]:
        """The proposals that nobody has judged."""
        return self._outcome[1]

    @cached_property
    def events(self) -> list[Event]:
        """What an export should use: ``reviewed`` and ``unreviewed``. A mark counts if accepted."""
        return in_order(self.reviewed + self.unreviewed)

    @cached_property
    def hand_states(self) -> dict[str, list[LabelledSpan]]:
        """Each hand's contact state as it follows from ``events`` alone."""
        return states_by_hand(self._recording.rig, self.events, *self.span)

    @cached_property
    def contact_states(self) -> tuple[LabelledSpan, ...]:
        """What an export should use: reviewed states, over marked ones, over ``hand_states``.

        Touching counts as grasped while a grasp type holds. Where nothing is known is a gap.
        """
        sensed = combined(list(self.hand_states.values()))
        held = [
            replace(span, label="grasped")
            for episode in self.episodes
            for grasp in episode.grasp_types
            for span in clipped(sensed, grasp.start_ns, grasp.end_ns)
            if span.label == "touching"
        ]
        said = [span for episode in self.marked_episodes for span in episode.contact_states]
        return labelled(painted([*sensed, *held, *said, *layer(self.decisions, "contact_states")]))

    @cached_property
    def conflicts(self) -> list[Disagreement]:
        """Where reviewers differ and nobody has settled it, in order of time."""
        found = [conflict for case in self.cases if (conflict := case.conflict())]
        found += span_conflicts(self.decisions)
        found += outcome_conflicts(self.marked_episodes, self.decisions)
        found += discard_conflicts(self.marked_episodes, self.decisions)
        return sorted(found, key=lambda conflict: conflict.start_ns)

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and the last time of the recording and its episodes, on the rig's clock."""
        times = [*map(self._recording.receive_clock.now, self._recording.reader.span or ())]
        times += [t for episode in self.marked_episodes for t in (episode.start_ns, episode.end_ns)]
        return min(times, default=0), max(times, default=0)

    @cached_property
    def cases(self) -> list[Case]:
        """Every proposed, marked or added event, with the verdicts on it."""
        return gather(self.proposed, self.marked, self.decisions)

    @cached_property
    def _outcome(self) -> tuple[list[Event], list[Event]]:
        accepted, waiting = outcome_of(self.cases)
        return [replace(event, confidence=1.0) for event in accepted], waiting


def review_files(recording: Recording, folder: Path | str | None = None) -> ReviewFiles:
    """The review files of a recording: in their usual place, or in ``folder``."""
    place = labels_folder(recording.path) if folder is None else Path(folder).absolute()
    span = recording.reader.span or (0, 0)
    if folder is None and recording.path.is_file() and place.name == MARK_FILE.parent.name:
        span = Recording(place.parent).reader.span or span  # It is one file of a split bag.
    return ReviewFiles(place, span, strict=folder is not None)


def read_labels(recording: Recording, folder: Path | str | None = None) -> Labels:
    """A recording's labels. ``folder`` holds its review files, if not in their usual place."""
    if folder is not None and not Path(folder).is_dir():
        raise ReviewError(f"The labels folder {folder} does not exist.")
    return Labels(recording, recording.episodes(), review_files(recording, folder).read())
