"""Which marks a request becomes, or why it is refused.

A request may leave things out, such as its episode, or the task of a start. Each kind of mark has
a rule, in the table at the end of this file. A rule checks a request against the session's state,
and returns it with the rest filled in. It changes nothing, and refuses by raising an error.

A rule finds the episode in one of three ways:

- ``_open_episode``, for an end;
- ``_episode_at``, for what happens at a moment, such as an event or the start of a subtask;
- ``_named_episode``, for what is said about a whole episode, such as its outcome or a discard.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from contact_rig.episodes import Episode
from contact_rig.errors import choices
from contact_rig.events import EVENT_KINDS
from contact_rig.marks import (
    ADVANCE,
    MARK_KINDS,
    NO_EPISODE,
    OUTCOMES,
    SPAN_GROUPS,
    Mark,
    MarkError,
)
from contact_rig.taxonomy import NONE
from contact_rig_bringup.operator.state import SessionState


def marks_for_request(state: SessionState, request: Mark) -> list[Mark]:
    """Return the marks to log for a request. The state is not changed.

    Args:
        state: The session so far.
        request: The request, with its time already set.

    Returns:
        One mark, with its ID. A start by the pedal also gives the mark of its first subtask.

    Raises:
        ContactRigError: If the request is refused. The message says why.
    """
    if request.kind not in _RULES and request.kind != ADVANCE:
        valid = choices(request.kind, (*MARK_KINDS, ADVANCE))
        raise MarkError(f"There is no kind of mark '{request.kind}'. {valid}")
    next_id = state.marks[-1].id + 1 if state.marks else 1
    # The ID, the target and the plan's item are the session's to give, whatever the request says.
    mark = replace(request, id=next_id, target=0, plan_item=0, by=request.by or state.operator)
    if mark.channel or mark.kind == "tare":
        _check_label(mark.channel, state.channels, "channel")
    if mark.kind == ADVANCE:
        return _advance(state, mark)
    return [_RULES[mark.kind](state, mark)]


def implied_outcome(episode: Episode) -> str:
    """Return the outcome that the pedal ends an episode with.

    That is the outcome that was marked, if any. Otherwise it is success, unless a failure was
    marked and not recovered from.
    """
    if episode.outcome:
        return episode.outcome
    return "success" if all(failure.recovered for failure in episode.failures) else "failure"


def _advance(state: SessionState, mark: Mark) -> list[Mark]:
    """Take the pedal's next step: start with the first subtask, go to the next one, or end."""
    episode = state.open_episode
    if episode is None:
        return _start_with_first_subtask(state, replace(mark, kind="start"))
    if subtask := state.next_subtask(episode):
        return [_span(state, replace(mark, kind="subtask", label=subtask))]
    return [_end(state, replace(mark, kind="end", label=implied_outcome(episode)))]


def _start_with_first_subtask(state: SessionState, mark: Mark) -> list[Mark]:
    start = _start(state, mark)
    subtasks = state.taxonomy.tasks[start.label].subtasks
    if not subtasks:
        return [start]
    first_subtask = Mark(
        "subtask",
        subtasks[0],
        time_ns=start.time_ns,
        id=start.id + 1,
        episode=start.episode,
        target=start.id,  # It depends on the start, so one undo takes back both.
        by=mark.by,
    )
    return [start, first_subtask]


def _start(state: SessionState, mark: Mark) -> Mark:
    """Begin the next episode. It counts for the plan if it is what the plan asks for next."""
    latest = state.latest_episode
    if state.open_episode:
        raise MarkError(f"Episode {state.open_episode.index} is still open. End it first.")
    if latest and mark.time_ns < latest.end_ns:
        raise MarkError(f"That time is before the end of episode {latest.index}.")

    task, object_name = _task_and_object(state, mark)
    item_number = state.next_item_number
    item = state.plan_item(item_number)
    follows_plan = item is not None and item.task == task and item.object in ("", object_name)
    return replace(
        mark,
        label=task,
        object=object_name,
        text=mark.text or state.taxonomy.instruction(task, object_name),
        episode=latest.index + 1 if latest else 0,
        plan_item=item_number if follows_plan else 0,
    )


def _task_and_object(state: SessionState, mark: Mark) -> tuple[str, str]:
    """Return the checked task and object of a start. The object may be "".

    What the request leaves out comes from the plan's next item, or else from the latest episode.
    """
    template = state.plan_item(state.next_item_number) or state.latest_episode
    known_tasks = state.taxonomy.labels("tasks")
    if mark.label:
        task = mark.label
    elif template:
        task = template.task
    elif len(known_tasks) == 1:
        task = known_tasks[0]
    else:
        task = ""  # The check refuses this, and lists the tasks.
    state.taxonomy.check("tasks", task)

    object_name = mark.object
    if not object_name and template and template.task == task:
        object_name = template.object
    if object_name:
        state.taxonomy.check("objects", object_name)
    return task, object_name


def _end(state: SessionState, mark: Mark) -> Mark:
    """End the open episode. Without a label, it keeps any outcome that was marked before."""
    if mark.label:
        _check_label(mark.label, OUTCOMES, "outcome")
    episode = _open_episode(state)
    if mark.time_ns <= episode.start_ns:
        raise MarkError(f"That time is not after the start of episode {episode.index}.")
    return replace(mark, episode=episode.index, label=mark.label or episode.outcome)


def _outcome(state: SessionState, mark: Mark) -> Mark:
    _check_label(mark.label, OUTCOMES, "outcome")
    return replace(mark, episode=_named_episode(state, mark).index)


def _span(state: SessionState, mark: Mark) -> Mark:
    """Begin a subtask, a phase or the like. A subtask without a label is the task's next one."""
    label = mark.label
    if mark.kind == "subtask" and not label:
        episode = _open_episode(state)
        label = state.next_subtask(episode)
        if not label:
            raise MarkError(f"The task {episode.task} has no further subtask.")
    if label != NONE:
        state.taxonomy.check(SPAN_GROUPS[mark.kind], label)
    return replace(mark, label=label, episode=_episode_at(state, mark.time_ns).index)


def _event(state: SessionState, mark: Mark) -> Mark:
    _check_label(mark.label, EVENT_KINDS, "event")
    return replace(mark, episode=_episode_at(state, mark.time_ns).index)


def _failure(state: SessionState, mark: Mark) -> Mark:
    """Mark a failure. The first with the cause that the plan asks for counts as induced."""
    cause = mark.label
    state.taxonomy.check("failure_causes", cause)
    episode = _episode_at(state, mark.time_ns)
    item = state.plan_item(episode.plan_item)
    is_first_of_cause = all(failure.cause != cause for failure in episode.failures)
    is_planned = item is not None and item.induce == cause and is_first_of_cause
    return replace(mark, episode=episode.index, induced=mark.induced or is_planned)


def _recovery(state: SessionState, mark: Mark) -> Mark:
    """Say how the latest failure before this mark turned out."""
    _check_label(mark.label, OUTCOMES, "outcome")
    episode = _named_episode(state, mark)
    time_ns = min(mark.time_ns, episode.end_ns)  # One that is marked afterwards goes at the end.
    earlier_failures = [
        each
        for each in state.marks_by_episode[episode.index]
        if each.kind == "failure" and each.time_ns <= time_ns
    ]
    if not earlier_failures:
        raise MarkError(f"Episode {episode.index} has no failure to recover from. Mark it first.")
    failure = max(earlier_failures, key=lambda each: (each.time_ns, each.id))
    return replace(mark, episode=episode.index, target=failure.id, time_ns=time_ns)


def _discard(state: SessionState, mark: Mark) -> Mark:
    episode = _named_episode(state, mark)
    if episode.discarded:
        raise MarkError(f"Episode {episode.index} is discarded already.")
    return replace(mark, episode=episode.index)


def _flag(state: SessionState, mark: Mark) -> Mark:
    if not (mark.label or mark.text):
        raise MarkError("A flag needs a reason.")
    return replace(mark, episode=_named_episode(state, mark).index)


def _note(state: SessionState, mark: Mark) -> Mark:
    """Attach a note to an episode. Before the first episode, it belongs to none."""
    if not mark.text:
        raise MarkError("A note needs a text.")
    if state.latest_episode is None and mark.episode == NO_EPISODE:
        return mark
    return replace(mark, episode=_named_episode(state, mark).index)


def _tare(state: SessionState, mark: Mark) -> Mark:
    """Log that a sensor was zeroed, within the open episode or outside any."""
    episode = state.open_episode
    if episode and mark.time_ns >= episode.start_ns:
        return replace(mark, episode=episode.index)
    return replace(mark, episode=NO_EPISODE)


def _skip(state: SessionState, mark: Mark) -> Mark:
    """Give up the rest of the plan's current item."""
    number = state.next_item_number
    if not number:
        raise MarkError("The plan has no item left." if state.plan else "The session has no plan.")
    return replace(mark, episode=NO_EPISODE, plan_item=number, text=mark.text or f"item {number}")


def _undo(state: SessionState, mark: Mark) -> Mark:
    """Take back the latest request that is still in force."""
    # What a node has flagged or tared did happen, so the operator's undo passes over it.
    undoable = [
        each
        for each in state.marks_in_force
        if each.kind not in ("flag", "tare") or each.by == mark.by
    ]
    if not undoable:
        raise MarkError("There is nothing to undo.")
    undone = undoable[-1]
    if undone.kind == "subtask" and undone.target:
        undone = undoable[-2]  # The pedal marked this subtask with a start. Undo the start.
    return Mark(
        "undo",
        time_ns=mark.time_ns,
        id=mark.id,
        episode=undone.episode,
        target=undone.id,
        text=undone.describe(),
        by=mark.by,
    )


def _open_episode(state: SessionState) -> Episode:
    """Return the episode that is running, or refuse."""
    if state.open_episode is None:
        raise MarkError("No episode is open. Start one first.")
    return state.open_episode


def _episode_at(state: SessionState, time_ns: int) -> Episode:
    """Return the episode that a time falls in, which may have ended since, or refuse."""
    for episode in reversed(state.episodes.values()):
        if episode.start_ns <= time_ns <= episode.end_ns:
            return episode
    open_episode = _open_episode(state)  # If there is none, that is the better reason to give.
    raise MarkError(f"That time is before the start of episode {open_episode.index}.")


def _named_episode(state: SessionState, mark: Mark) -> Episode:
    """Return the episode that a request names, or the latest if it names none, or refuse."""
    latest = state.latest_episode
    if latest is None:
        raise MarkError("There is no episode yet. Start one first.")
    if mark.episode == NO_EPISODE:
        return latest
    if mark.episode not in state.episodes:
        raise MarkError(f"There is no episode {mark.episode}. Valid: 0 to {latest.index}.")
    return state.episodes[mark.episode]


def _check_label(label: str, valid: Sequence[str], what: str) -> None:
    """Refuse a label that is not one of ``valid``. ``what`` is the message's word for it."""
    if not label:
        raise MarkError(f"Name the {what}. Valid: {', '.join(valid)}.")
    if label not in valid:
        raise MarkError(f"There is no {what} '{label}'. {choices(label, valid)}")


# The rule for each of ``MARK_KINDS``.
_RULES: dict[str, Callable[[SessionState, Mark], Mark]] = {
    "start": _start,
    "end": _end,
    "outcome": _outcome,
    **dict.fromkeys(SPAN_GROUPS, _span),
    "event": _event,
    "failure": _failure,
    "recovery": _recovery,
    "discard": _discard,
    "skip": _skip,
    "note": _note,
    "tare": _tare,
    "flag": _flag,
    "undo": _undo,
}
