"""The commands that need more than a key, such as a label, a hand, a reason or a time.

Each opens the prompt and returns. The decision is made when the answer comes. It is about the
moment at which the question was asked, wherever the cursor has gone since.
"""

from collections.abc import Callable
from functools import partial

from contact_rig.episodes import Episode
from contact_rig.errors import ConfigError
from contact_rig.events import EVENT_KINDS, EventKind
from contact_rig.marks import OUTCOMES
from contact_rig.taxonomy import NONE
from contact_rig.taxonomy.taxonomy import GROUPS
from contact_rig_data.browse import Browser, find_moment
from contact_rig_data.labels import ReviewError
from contact_rig_data.labels.disagreements import DISCARD
from contact_rig_rqt.review.editor import ReviewEditor, describe_side, nearest_boundary
from contact_rig_rqt.review.prompt import Prompt
from contact_rig_rqt.review.timeline import ReviewTimeline

_MOVE_BOUNDARY = "(move the nearest boundary here)"
_NO_EPISODE = "The cursor is in no episode."
# The confidence that is offered for accepting many proposals at once. It was chosen by judgement.
_DEFAULT_CONFIDENCE = "0.9"


class ReviewQuestions:
    """Asks the reviewer through the prompt, and hands the answer to the editor or the timeline."""

    def __init__(
        self, prompt: Prompt, editor: ReviewEditor, browser: Browser, timeline: ReviewTimeline
    ) -> None:
        self._prompt = prompt
        self._editor = editor
        self._review = editor.review
        self._browser = browser
        self._timeline = timeline

    def add_event(self, kind: EventKind) -> None:
        """Add an event at the cursor. On a rig with several hands, ask first which one it is."""
        channels = self._review.recording.rig.channels.values()
        hands = sorted({channel.hand for channel in channels if channel.hand})
        add = partial(self._editor.add_event, kind, self._editor.view.cursor_ns)
        if len(hands) > 1:
            choices = {hand: partial(add, hand) for hand in hands}
            self._prompt.choose(f"Which hand's {kind}?", choices)
        else:
            add(hands[0] if hands else "")

    def change_kind(self) -> None:
        """Ask for another kind for the selected event."""

        def relabel(kind: EventKind) -> None:
            self._editor.decide_on_selected(lambda item: self._review.relabel(item, kind))

        choices: dict[str, Callable[[], None]] = {
            kind: partial(relabel, kind) for kind in EVENT_KINDS
        }
        self._prompt.choose("This event is a", choices)

    def accept_above(self) -> None:
        """Ask for a confidence, and accept every waiting proposal that has at least that."""

        def accept(text: str) -> None:
            self._editor.refresh()  # Another reviewer may have rejected one meanwhile.
            confidence = _parse_confidence(text)
            if not self._count_acceptable(confidence):
                raise ReviewError("No waiting proposal is that confident.")
            self._editor.save(lambda: self._review.accept_above(confidence))

        def hint_for(text: str) -> str:
            return f"Enter accepts {self._count_acceptable(_parse_confidence(text))}."

        question = "Accept every waiting proposal with a confidence of at least"
        self._prompt.ask(question, _DEFAULT_CONFIDENCE, accept, hint_for)

    def label_span(self, group: str) -> None:
        """Ask for a label of a group, such as ``phases``, for the stretch from the cursor on."""
        editor = self._editor
        time_ns = editor.view.cursor_ns
        labels = (*self._own_task_labels(group), *self._review.taxonomy.labels(group), NONE)
        choices = {label: partial(editor.set_span, group, label, time_ns) for label in labels}
        if editor.anchor_ns is None:
            reach = "the next change"
            boundary_ns = nearest_boundary(editor.spans(group), time_ns)
            if boundary_ns is not None:
                choices[_MOVE_BOUNDARY] = partial(editor.move_boundary, group, boundary_ns, time_ns)
        else:
            reach = "the anchor"
        self._prompt.choose(f"The {GROUPS[group]} from here to {reach}", choices)

    def set_outcome(self) -> None:
        """Ask for the outcome of the episode at the cursor."""
        episode = self._episode_at_cursor()
        if episode is None:
            self._editor.refuse(_NO_EPISODE)
            return

        def save(outcome: str) -> None:
            self._editor.save(lambda: self._review.set_outcome(episode.index, outcome))

        choices = {outcome: partial(save, outcome) for outcome in OUTCOMES}
        choices["not judged"] = partial(save, "")
        self._prompt.choose(f"The outcome of episode {episode.index}", choices)

    def discard_episode(self) -> None:
        """Ask for a reason, which may be left empty, and discard the episode at the cursor."""
        episode = self._episode_at_cursor()
        if episode is None:
            self._editor.refuse(_NO_EPISODE)
            return

        def discard(reason: str) -> None:
            self._editor.save(lambda: self._review.discard(episode.index, reason.strip()))

        question = f"Discard episode {episode.index}? You may give a reason."
        self._prompt.ask(question, "", discard, lambda _text: "Enter discards it. Esc cancels.")

    def restore_episode(self) -> None:
        """Restore the episode at the cursor, and select any disagreement that this causes."""
        episode = self._episode_at_cursor()
        if episode is None:
            self._editor.refuse(_NO_EPISODE)
            return
        if not self._editor.save(lambda: self._review.restore(episode.index)):
            return
        for dispute in self._editor.disputes():
            if dispute.group == DISCARD and dispute.key == str(episode.index):
                self._editor.select_dispute(dispute)
                self._editor.note(
                    "Another reviewer discarded it. It stays so until this is settled."
                )

    def settle_dispute(self) -> None:
        """Ask which side of the selected disagreement is to stand."""
        dispute = self._editor.dispute
        if dispute is None:
            self._editor.refuse("No disagreement is selected. Press D.")
            return
        choices = {
            describe_side(dispute, side): partial(self._editor.settle, dispute, side)
            for side in dispute.sides
        }
        self._prompt.choose("Which is right?", choices)

    def go_to_time(self) -> None:
        """Ask for a time or a frame, as ``--at`` takes it, and centre the cursor there."""

        def go(text: str) -> None:
            self._editor.view.seek(find_moment(self._browser, text), always=True)

        self._prompt.ask("Go to", "", go, lambda _text: "Such as 12.5, 3:20 or scene:412.")

    def toggle_lane(self) -> None:
        """Ask for a lane to show or to hide."""
        choices = {}
        for title, is_shown in self._timeline.lane_visibility().items():
            verb = "hide" if is_shown else "show"
            choices[f"{verb} {title}"] = partial(self._timeline.toggle_lane, title)
        self._prompt.choose("Lanes", choices)

    def _episode_at_cursor(self) -> Episode | None:
        """Return the episode at the cursor. Where two meet, it is the later one."""
        time_ns = self._editor.view.cursor_ns
        for episode in reversed(self._review.labels.episodes):
            if episode.start_ns <= time_ns <= episode.end_ns:
                return episode
        return None

    def _own_task_labels(self, group: str) -> tuple[str, ...]:
        """Return the labels to offer first, which are the subtasks of the episode's own task."""
        episode = self._episode_at_cursor()
        if group != "subtasks" or episode is None:
            return ()
        task = self._review.taxonomy.tasks.get(episode.task)
        return task.subtasks if task else ()

    def _count_acceptable(self, confidence: float) -> int:
        """Count the waiting proposals of at least this confidence that nobody has rejected."""
        count = 0
        for item in self._review.items():
            is_waiting = item.source == "proposed" and item.status == "pending"
            is_opposed = any(event is None for _, event in item.others)
            if is_waiting and not is_opposed and item.original.confidence >= confidence:
                count += 1
        return count


def _parse_confidence(text: str) -> float:
    """Read a number from 0 to 1, with a decimal point or comma, or raise ``ConfigError``."""
    refusal = ConfigError("A confidence is a number from 0 to 1.")
    try:
        confidence = float(text.replace(",", "."))
    except ValueError:
        raise refusal from None
    if not 0 <= confidence <= 1:
        raise refusal
    return confidence
