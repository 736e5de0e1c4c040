"""Everything that is known about one recording's labels, with each source kept apart.

The sources are the operator's marks, the detectors' proposals and the reviewers' decisions.
``Labels`` gives each as it is, and also the result of laying one over the other, which is what a
dataset gets.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from contact_rig.episodes import Episode, LabelledSpan
from contact_rig.events import EVENT_KINDS, Event
from contact_rig.taxonomy import Taxonomy
from contact_rig.taxonomy.taxonomy import default_taxonomy
from contact_rig_data.labels.contact import states_by_hand, states_of_rig
from contact_rig_data.labels.decisions import Decision, ReviewError, in_force
from contact_rig_data.labels.disagreements import Disagreement
from contact_rig_data.labels.episode_edits import (
    discard_conflicts,
    outcome_conflicts,
    reviewed_spans,
    span_conflicts,
    with_discards,
    with_edits,
)
from contact_rig_data.labels.proposals import find_proposals
from contact_rig_data.labels.review_files import review_files_of
from contact_rig_data.labels.spans import clipped, painted, without_none
from contact_rig_data.labels.verdicts import EventCase, gather_cases, in_order, standing_events
from contact_rig_data.recording import Recording

RESERVED_NAMES = ("proposed", "marked", "reviewed", "final", "truth")
"""The names of the sets of labels that are not one reviewer's. No reviewer may have one."""


class Labels:
    """A recording's labels at one moment. Later decisions do not change it.

    Each part is worked out when it is first asked for. Events are in order of time, and all times
    are on the rig's clock. Where reviewers differ, the latest decision stands and ``conflicts``
    lists the place. Only a discard stands against a later decision.

    Args:
        recording: The recording.
        marked_episodes: Its episodes as the operator marked them.
        decisions: The reviewers' decisions, in any order. Undone ones may be among them.
        proposed: The detectors' events, or None to find them when they are needed.

    Attributes:
        marked_episodes: As given.
        decisions: The decisions in force, oldest first.
    """

    def __init__(
        self,
        recording: Recording,
        marked_episodes: Sequence[Episode],
        decisions: Iterable[Decision],
        proposed: Sequence[Event] | None = None,
    ) -> None:
        self._recording = recording
        self._given_proposals = proposed
        self.marked_episodes = list(marked_episodes)
        self.decisions = in_force(decisions)

    @cached_property
    def episodes(self) -> list[Episode]:
        """The episodes with reviewed spans, outcomes and discards. Their events stay as marked."""
        return with_discards(with_edits(self.marked_episodes, self.decisions), self.decisions)

    @cached_property
    def reviewers(self) -> list[str]:
        """The sorted names of those who have a decision in force, other than on a discard."""
        return sorted({decision.by for decision in self.decisions if not decision.discards})

    @cached_property
    def proposed(self) -> list[Event]:
        """The detectors' events, untouched. The first use on a bag may run the detectors."""
        if self._given_proposals is None:
            return find_proposals(self._recording)
        return list(self._given_proposals)

    @cached_property
    def marked(self) -> list[Event]:
        """The operator's events, untouched, and so as late as the key was pressed."""
        kinds = {str(kind): kind for kind in EVENT_KINDS}
        marks = [mark for episode in self.marked_episodes for mark in episode.events]
        return in_order(
            Event(kinds[mark.label], mark.time_ns) for mark in marks if mark.label in kinds
        )

    @property
    def reviewed(self) -> list[Event]:
        """The events that a reviewer accepted, moved or added. Their confidence is 1."""
        reviewed, _ = self._reviewed_and_unreviewed
        return reviewed

    @property
    def unreviewed(self) -> list[Event]:
        """The proposals that nobody has judged."""
        _, unreviewed = self._reviewed_and_unreviewed
        return unreviewed

    @cached_property
    def events(self) -> list[Event]:
        """The events for a dataset: ``reviewed`` and ``unreviewed``. A mark counts if accepted."""
        return in_order(self.reviewed + self.unreviewed)

    @cached_property
    def hand_states(self) -> dict[str, list[LabelledSpan]]:
        """Each hand's contact states as they follow from ``events`` alone, by the hand's name."""
        start_ns, end_ns = self.span
        return states_by_hand(self._recording.rig, self.events, start_ns, end_ns)

    @cached_property
    def contact_states(self) -> tuple[LabelledSpan, ...]:
        """The contact states for a dataset: reviewed ones, over marked ones, over ``hand_states``.

        Touching counts as grasped while a grasp type holds. Where nothing is known there is no
        span.
        """
        sensed = states_of_rig(list(self.hand_states.values()))
        grasped = []
        for episode in self.episodes:
            for grasp in episode.grasp_types:
                for span in clipped(sensed, grasp.start_ns, grasp.end_ns):
                    if span.label == "touching":
                        grasped.append(replace(span, label="grasped"))
        marked = [span for episode in self.marked_episodes for span in episode.contact_states]
        reviewed = reviewed_spans(self.decisions, "contact_states")
        return without_none(painted([*sensed, *grasped, *marked, *reviewed]))

    @cached_property
    def conflicts(self) -> list[Disagreement]:
        """The places where reviewers differ and that nobody has settled, in order of time."""
        conflicts = []
        for case in self.cases:
            if conflict := case.conflict():
                conflicts.append(conflict)
        conflicts += span_conflicts(self.decisions)
        conflicts += outcome_conflicts(self.marked_episodes, self.decisions)
        conflicts += discard_conflicts(self.marked_episodes, self.decisions)
        return sorted(conflicts, key=lambda conflict: conflict.start_ns)

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and the last time of the recording and its episodes, in nanoseconds."""
        receive_span = self._recording.reader.span or ()
        times_ns = [self._recording.receive_clock.now(time_ns) for time_ns in receive_span]
        for episode in self.marked_episodes:
            times_ns += [episode.start_ns, episode.end_ns]
        return min(times_ns, default=0), max(times_ns, default=0)

    @cached_property
    def cases(self) -> list[EventCase]:
        """Every proposed, marked or added event, with the verdicts on it."""
        return gather_cases(self.proposed, self.marked, self.decisions)

    @cached_property
    def _reviewed_and_unreviewed(self) -> tuple[list[Event], list[Event]]:
        accepted, unjudged = standing_events(self.cases)
        return [replace(event, confidence=1.0) for event in accepted], unjudged


def read_labels(recording: Recording, folder: Path | str | None = None) -> Labels:
    """Read a recording's labels. Nothing is written beside the recording.

    Args:
        recording: The recording.
        folder: Holds its review files, if they are not in their usual place.

    Raises:
        ReviewError: ``folder`` does not exist, or a review file cannot be used.
    """
    if folder is not None and not Path(folder).is_dir():
        raise ReviewError(f"The labels folder {folder} does not exist.")
    return Labels(recording, recording.episodes(), review_files_of(recording, folder).read())


def blind_labels(
    recording: Recording, episodes: Sequence[Episode], decisions: Iterable[Decision]
) -> Labels:
    """Return the labels that a reviewer sees in blind mode.

    There are no proposals, no marks and no inferred contact states. Of each episode only its
    limits and its task remain.

    Args:
        recording: The recording.
        episodes: Its episodes as the operator marked them.
        decisions: The reviewer's decisions in force. Only the blind ones are used.
    """
    bare_episodes = [
        Episode(
            episode.index,
            episode.start_ns,
            episode.end_ns,
            task=episode.task,
            complete=episode.complete,
            object=episode.object,
            instruction=episode.instruction,
        )
        for episode in episodes
    ]
    blind_decisions = [decision for decision in decisions if decision.blind]
    labels = Labels(recording, bare_episodes, blind_decisions, proposed=[])
    labels.hand_states = {}
    return labels


def taxonomy_of(recording: Recording) -> Taxonomy:
    """Return the taxonomy that a recording's labels come from: its session's, or the default."""
    if recording.session and recording.session.taxonomy:
        return recording.session.taxonomy
    return default_taxonomy()
