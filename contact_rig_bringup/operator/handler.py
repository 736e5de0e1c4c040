"""The work of the session node, without ROS: from a request to logged marks, and the answers.

A request is given its time, and the rules turn it into marks. These are written to the disk, and
only then taken into the session's state and published. So no mark is acknowledged that a crash
could lose. The operator gets a receipt for each request, and a status after each change.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from contact_rig import topics
from contact_rig.episodes import Episode, LabelledSpan, encode_episode_mark
from contact_rig.marks import NO_EPISODE, Mark, MarkError
from contact_rig.taxonomy import Taxonomy
from contact_rig.units import SECOND, from_s
from contact_rig_bringup.operator.interface import SessionStatus, describe_marks
from contact_rig_bringup.operator.rules import implied_outcome, marks_for_request
from contact_rig_bringup.operator.state import SessionState
from contact_rig_data.labels import MarkFile

# How far a mark's time may lie after and before now. A time outside these limits is a typing
# mistake, or comes from another clock. Both were chosen by judgement.
_MAX_AHEAD_S = 1
_MAX_BEHIND_S = 600


class MarkHandler:
    """Accepts or refuses requests, and stores and publishes the marks.

    Until ``open`` is called, marks are published but not stored.

    Args:
        state: The session's state, which this keeps up to date.
        publish: Called with a topic's name and a serialised message. The topics are
            ``topics.MARKS`` and ``topics.EPISODES``.
    """

    def __init__(self, state: SessionState, publish: Callable[[str, bytes], None]) -> None:
        self._state = state
        self._publish = publish
        self._file: MarkFile | None = None

    def open(self, folder: Path) -> None:
        """Store marks in a session folder from now on, and resume from those that it holds.

        These are published again, since a crash may have kept the last of them from the bag.
        """
        self._file = MarkFile(folder)
        self._state.add(self._file.found)
        for mark in self._file.found:
            self._publish(topics.MARKS.name, mark.encode())

    def submit(self, request: Mark, now_ns: int, ago_s: float = 0.0) -> list[Mark]:
        """Turn a request into marks, and store and publish them.

        Args:
            request: What to mark. If it has a time of its own, that is kept.
            now_ns: The present, on the rig's clock.
            ago_s: How long before now a request without a time happened.

        Returns:
            The accepted marks, of which there is at least one.

        Raises:
            ContactRigError: If the request is refused, or cannot be stored. Nothing changes then.
        """
        timed_request = replace(request, time_ns=_time_of(request, now_ns, ago_s))
        marks = marks_for_request(self._state, timed_request)
        if self._file is not None:
            self._file.append(marks)
        self._state.add(marks)
        for mark in marks:
            self._publish(topics.MARKS.name, mark.encode())
            self._publish_episode_mark(mark)
        return marks

    def receipt(self, marks: list[Mark]) -> str:
        """Describe marks that were just accepted. After an end, add what the episode lacks."""
        text = describe_marks(marks)
        if marks[0].kind != "end":
            return text
        episode = self._state.episodes[marks[0].episode]
        if episode.discarded:
            return text
        omissions = " ".join(_omissions(self._state, episode))
        return f"{text}. {omissions}" if omissions else text

    def close(self) -> None:
        """Close the label file."""
        if self._file is not None:
            self._file.close()

    def _publish_episode_mark(self, mark: Mark) -> None:
        """Publish the latest episode's start or end in the plain form that other tools read.

        The end is published again when its outcome is corrected.
        """
        episode = self._state.latest_episode
        if episode is None or episode.index != mark.episode:
            return
        if mark.kind == "start":
            data = encode_episode_mark(
                "start", episode.index, episode.start_ns, episode.instruction
            )
            self._publish(topics.EPISODES.name, data)
        elif mark.kind in ("end", "outcome") and episode.complete:
            data = encode_episode_mark(
                "end", episode.index, episode.end_ns, episode.instruction, episode.outcome
            )
            self._publish(topics.EPISODES.name, data)


def _time_of(request: Mark, now_ns: int, ago_s: float) -> int:
    """Return a request's time on the rig's clock. Raise ``MarkError`` if it is far from now."""
    if not 0 <= ago_s <= _MAX_BEHIND_S:  # This form refuses NaN too.
        raise MarkError(f"A mark can be from 0 to {_MAX_BEHIND_S} s ago, not {ago_s:g} s.")
    time_ns = request.time_ns or (now_ns - from_s(ago_s))
    ahead_s = (time_ns - now_ns) / SECOND
    if time_ns < 0 or not -_MAX_BEHIND_S <= ahead_s <= _MAX_AHEAD_S:
        raise MarkError(
            f"The mark's time is {ahead_s:+.1f} s from now. Stamp it on the rig's clock, or "
            "leave the stamp at zero."
        )
    return time_ns


def _omissions(state: SessionState, episode: Episode) -> Iterator[str]:
    """Yield a sentence on each thing that an ended episode lacks, while it can still be added."""
    if state.taxonomy.subtasks and not episode.subtasks:
        yield "It has no subtask marks."
    if not episode.outcome:
        yield "It has no outcome."

    item = state.plan_item(episode.plan_item)
    causes = [failure.cause for failure in episode.failures]
    if item and item.induce and item.induce not in causes:
        yield f"The planned {item.induce} was not marked."
    elif episode.outcome == "failure" and not causes:
        yield "No failure cause was marked."

    lacks_recovery = any(failure.recovered is None for failure in episode.failures)
    if episode.outcome == "success" and lacks_recovery:
        yield "A failure has no recovery mark."


def session_status(state: SessionState, ready: bool, folder: str) -> SessionStatus:
    """Return the status to publish for a session.

    Args:
        state: The session's state.
        ready: Whether marks are accepted.
        folder: The session folder, or "" if nothing is recorded.
    """
    episode = state.latest_episode or Episode(NO_EPISODE, 0, 0)
    next_item = state.plan_item(state.next_item_number)
    plan_total = state.plan.total if state.plan else 0
    return SessionStatus(
        ready=ready,
        folder=folder,
        operator_name=state.operator,
        episode=episode.index,
        open=not episode.complete,
        start_ns=episode.start_ns,
        task=episode.task,
        object=episode.object,
        instruction=episode.instruction,
        subtask=_label_under_way(episode.subtasks, episode),
        phase=_label_under_way(episode.phases, episode),
        outcome=episode.outcome,
        discarded=episode.discarded,
        flags=[f"{flag.channel} {flag.label}".strip() or flag.text for flag in episode.flags],
        kept=len(state.kept_episodes),
        advance=_describe_next_step(state),
        last_mark=describe_marks(state.marks[-1:]),
        plan_next=next_item.describe() if next_item else "",
        plan_done=plan_total - sum(state.episodes_to_collect().values()),
        plan_total=plan_total,
        taxonomy=_taxonomy_json(state.taxonomy),
    )


def _label_under_way(spans: Sequence[LabelledSpan], episode: Episode) -> str:
    """Return the label of the span that still lasts in an open episode, or ""."""
    if spans and not episode.complete and spans[-1].end_ns == episode.end_ns:
        return spans[-1].label
    return ""


def _describe_next_step(state: SessionState) -> str:
    """Return what the pedal does next, in words."""
    if episode := state.open_episode:
        return state.next_subtask(episode) or f"end ({implied_outcome(episode)})"
    knows_task = state.next_item_number or state.latest_episode or len(state.taxonomy.tasks) == 1
    return "start" if knows_task else "start, once a task is chosen (key t)"


def _taxonomy_json(taxonomy: Taxonomy) -> str:
    """Return a taxonomy as JSON that ``parse_taxonomy`` reads. Empty texts are left out."""

    def without_empty_texts(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value != ""}

    return json.dumps(asdict(taxonomy, dict_factory=without_empty_texts), ensure_ascii=False)
