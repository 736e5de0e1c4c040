"""The decisions that need a second answer: a label, a hand, a reason, a confidence or a side."""

from functools import partial

from contact_rig.episodes import Episode
from contact_rig.errors import ConfigError
from contact_rig.events import EVENT_KINDS, EventKind
from contact_rig.marks import OUTCOMES
from contact_rig.taxonomy import NONE
from contact_rig.taxonomy.taxonomy import GROUPS
from contact_rig.units import MILLISECOND
from contact_rig_data.labels import Disagreement, ReviewError, Side
from contact_rig_data.labels.disagreements import DISCARD
from contact_rig_rqt.review.boundaries import move_boundary, nearest_boundary, spans_of
from contact_rig_rqt.review.editor import Editor
from contact_rig_rqt.review.prompt import Prompt

_BOUNDARY = "(move the nearest boundary here)"


def side_text(dispute: Disagreement, side: Side) -> str:
    """Such as ``op_08: slip +42 ms``."""
    late_ms = (side.event.time_ns - dispute.start_ns) / MILLISECOND if side.event else 0
    return f"{side.by}: {side.label}" + f" +{late_ms:.0f} ms" * (late_ms > 0)


class Questions:
    """Each is about the moment at which it was asked, wherever the cursor goes meanwhile."""

    def __init__(self, editor: Editor, prompt: Prompt) -> None:
        self._editor, self._review, self._prompt = editor, editor.review, prompt

    def add(self, kind: EventKind) -> None:
        """Add an event at the cursor. On a rig with several hands, ask for which."""
        channels = self._review.recording.rig.channels.values()
        hands = sorted({channel.hand for channel in channels} - {""})
        add = partial(self._editor.add, kind, self._editor.view.cursor_ns)
        if len(hands) > 1:
            self._prompt.choose(f"Which hand's {kind}?", {h: partial(add, h) for h in hands})
        else:
            add(*hands)

    def kind(self) -> None:
        """Give the selected event another kind."""

        def relabel(kind: EventKind) -> None:
            self._editor.change(lambda item: self._review.relabel(item, kind))

        self._prompt.choose("This event is a", {k: partial(relabel, k) for k in EVENT_KINDS})

    def accept_above(self) -> None:
        """Accept all waiting proposals from some confidence up."""

        def fitting(text: str) -> int:
            waiting = (
                i for i in self._review.items() if (i.source, i.status) == ("proposed", "pending")
            )
            unopposed = [i for i in waiting if all(event for _, event in i.others)]
            least = _confidence(text)
            return sum(item.original.confidence >= least for item in unopposed)

        def accept(text: str) -> None:
            self._editor.refresh()
            if not fitting(text):
                raise ReviewError("No waiting proposal is that confident.")
            self._editor.save(lambda: self._review.accept_above(_confidence(text)))

        question = "Accept every waiting proposal with a confidence of at least"
        self._prompt.ask(question, "0.9", accept, lambda t: f"Enter accepts {fitting(t)}.")

    def span(self, group: str) -> None:
        """Label a stretch from the cursor. The episode's own subtasks are offered first."""
        editor, taxonomy, time_ns = self._editor, self._review.taxonomy, self._editor.view.cursor_ns
        task = taxonomy.tasks.get(episode.task) if (episode := self._episode()) else None
        first = task.subtasks if task and group == "subtasks" else ()
        labels = (*first, *taxonomy.labels(group), NONE)
        choices = {label: partial(editor.set_span, group, label, time_ns) for label in labels}
        boundary_ns = nearest_boundary(spans_of(self._review, group), time_ns)
        moves = {}
        if boundary_ns is not None and editor.anchor_ns is None:
            move = partial(move_boundary, self._review, group, boundary_ns, time_ns)
            moves[_BOUNDARY] = partial(editor.save, move)
        reach = "the next change" if editor.anchor_ns is None else "the anchor"
        self._prompt.choose(f"The {GROUPS[group]} from here to {reach}", {**choices, **moves})

    def outcome(self) -> None:
        """Judge the episode at the cursor."""
        if (episode := self._episode()) is None:
            self._editor.said.emit("refused", "The cursor is in no episode.")
            return
        judge = partial(self._review.set_outcome, episode.index)
        outcomes = {outcome or "not judged": outcome for outcome in (*OUTCOMES, "")}
        choices = {n: partial(self._editor.save, partial(judge, o)) for n, o in outcomes.items()}
        self._prompt.choose(f"The outcome of episode {episode.index}", choices)

    def discard(self) -> None:
        """Discard the episode at the cursor, with a reason that may be left empty."""
        if (episode := self._episode()) is None:
            self._editor.said.emit("refused", "The cursor is in no episode.")
            return

        def discard(reason: str) -> None:
            self._editor.save(lambda: self._review.discard(episode.index, reason.strip()))

        question = f"Discard episode {episode.index}? You may give a reason."
        self._prompt.ask(question, "", discard, lambda _: "Enter discards it. Esc cancels.")

    def restore(self) -> None:
        """Restore the episode at the cursor. Against another reviewer, show the disagreement."""
        if (episode := self._episode()) is None:
            self._editor.said.emit("refused", "The cursor is in no episode.")
        elif self._editor.save(lambda: self._review.restore(episode.index)):
            for dispute in self._editor.disputes():
                if dispute.group == DISCARD and dispute.key == str(episode.index):
                    self._editor.show_dispute(dispute)
                    text = "Another reviewer discarded it. It stays so until this is settled."
                    self._editor.said.emit("note", text)

    def settle(self) -> None:
        """Choose the side of the disagreement that is to stand."""
        if (dispute := self._editor.dispute) is None:
            self._editor.said.emit("refused", "No disagreement is selected. Press D.")
            return
        settle = partial(self._editor.settle, dispute)
        choices = {side_text(dispute, side): partial(settle, side) for side in dispute.sides}
        self._prompt.choose("Which is right?", choices)

    def _episode(self) -> Episode | None:
        time_ns, episodes = self._editor.view.cursor_ns, self._review.labels.episodes
        return next((e for e in reversed(episodes) if e.start_ns <= time_ns <= e.end_ns), None)


def _confidence(text: str) -> float:
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = -1.0
    if not 0 <= value <= 1:
        raise ConfigError("A confidence is a number from 0 to 1.")
    return value
