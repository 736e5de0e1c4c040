"""Which requests become marks, and what the session fills in."""

from collections.abc import Callable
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
from contact_rig_bringup.operator.logbook import Logbook
from contact_rig_bringup.operator.placing import check_label, during, named, running


def decide(book: Logbook, request: Mark) -> list[Mark]:
    """The marks to log for a request that has its time. Raises if it is refused."""
    if request.kind not in _RULES and request.kind != ADVANCE:
        valid = choices(request.kind, (*MARK_KINDS, ADVANCE))
        raise MarkError(f"There is no kind of mark '{request.kind}'. {valid}")
    number = book.marks[-1].id + 1 if book.marks else 1
    mark = replace(request, id=number, target=0, plan_item=0, by=request.by or book.operator)
    if mark.channel or mark.kind == "tare":
        check_label(mark.channel, book.channels, "channel")
    return _advance(book, mark) if mark.kind == ADVANCE else [_RULES[mark.kind](book, mark)]


def implied_outcome(episode: Episode) -> str:
    """What the pedal ends with: success, unless a failure was marked and not recovered from."""
    return episode.outcome or OUTCOMES[any(not f.recovered for f in episode.failures)]


def _advance(book: Logbook, mark: Mark) -> list[Mark]:
    if (episode := book.open) is None:
        start = _start(book, replace(mark, kind="start"))
        first = Mark(
            "subtask", "", start.time_ns, start.id + 1, start.episode, start.id, by=mark.by
        )
        return [start, *(replace(first, label=s) for s in _steps(book, start.label)[:1])]
    if subtask := book.next_subtask(episode):
        return [_span(book, replace(mark, kind="subtask", label=subtask))]
    return [_end(book, replace(mark, kind="end", label=implied_outcome(episode)))]


def _steps(book: Logbook, task: str) -> tuple[str, ...]:
    return book.taxonomy.tasks[task].subtasks


def _start(book: Logbook, mark: Mark) -> Mark:
    """Without a task, it is the plan's next item, or else the latest episode over again."""
    last, item, tasks = book.latest, book.item(book.next_item), book.taxonomy.labels("tasks")
    if book.open:
        raise MarkError(f"Episode {book.open.index} is still open. End it first.")
    if last and mark.time_ns < last.end_ns:
        raise MarkError(f"That time is before the end of episode {last.index}.")
    model = item or last
    task = mark.label or (model.task if model else tasks[0] if len(tasks) == 1 else "")
    book.taxonomy.check("tasks", task)
    if thing := mark.object or (model.object if model and model.task == task else ""):
        book.taxonomy.check("objects", thing)
    planned = item and item.task == task and item.object in ("", thing)
    text = mark.text or book.taxonomy.instruction(task, thing)
    mark = replace(mark, label=task, object=thing, text=text, episode=last.index + 1 if last else 0)
    return replace(mark, plan_item=book.next_item if planned else 0)


def _end(book: Logbook, mark: Mark) -> Mark:
    if mark.label:
        check_label(mark.label, OUTCOMES, "outcome")
    episode = running(book)
    if mark.time_ns <= episode.start_ns:
        raise MarkError(f"That time is not after the start of episode {episode.index}.")
    return replace(mark, episode=episode.index, label=mark.label or episode.outcome)


def _outcome(book: Logbook, mark: Mark) -> Mark:
    check_label(mark.label, OUTCOMES, "outcome")
    return replace(mark, episode=named(book, mark).index)


def _span(book: Logbook, mark: Mark) -> Mark:
    label = mark.label
    if mark.kind == "subtask" and not label:
        label = book.next_subtask(running(book))
        if not label:
            raise MarkError(f"The task {running(book).task} has no further subtask.")
    if label != NONE:
        book.taxonomy.check(SPAN_GROUPS[mark.kind], label)
    return replace(mark, label=label, episode=during(book, mark).index)


def _event(book: Logbook, mark: Mark) -> Mark:
    check_label(mark.label, EVENT_KINDS, "event")
    return replace(mark, episode=during(book, mark).index)


def _failure(book: Logbook, mark: Mark) -> Mark:
    """The first failure of the cause that the plan asks for counts as induced."""
    book.taxonomy.check("failure_causes", mark.label)
    episode = during(book, mark)
    item, causes = book.item(episode.plan_item), [f.cause for f in episode.failures]
    planned = item is not None and item.induce == mark.label and mark.label not in causes
    return replace(mark, episode=episode.index, induced=mark.induced or planned)


def _recovery(book: Logbook, mark: Mark) -> Mark:
    """It belongs to the latest failure before it."""
    check_label(mark.label, OUTCOMES, "outcome")
    episode = named(book, mark)
    time_ns, marks = min(mark.time_ns, episode.end_ns), book.groups[episode.index]
    failures = [(m.time_ns, m.id) for m in marks if m.kind == "failure" and m.time_ns <= time_ns]
    if not failures:
        raise MarkError(f"Episode {episode.index} has no failure to recover from. Mark it first.")
    return replace(mark, episode=episode.index, target=max(failures)[1], time_ns=time_ns)


def _discard(book: Logbook, mark: Mark) -> Mark:
    episode = named(book, mark)
    if episode.discarded:
        raise MarkError(f"Episode {episode.index} is discarded already.")
    return replace(mark, episode=episode.index)


def _flag(book: Logbook, mark: Mark) -> Mark:
    if not (mark.label or mark.text):
        raise MarkError("A flag needs a reason.")
    return replace(mark, episode=named(book, mark).index)


def _note(book: Logbook, mark: Mark) -> Mark:
    if not mark.text:
        raise MarkError("A note needs a text.")
    if book.latest is None and mark.episode == NO_EPISODE:
        return mark
    return replace(mark, episode=named(book, mark).index)


def _tare(book: Logbook, mark: Mark) -> Mark:
    inside = book.open and mark.time_ns >= book.open.start_ns
    return replace(mark, episode=running(book).index if inside else NO_EPISODE)


def _skip(book: Logbook, mark: Mark) -> Mark:
    if not book.next_item:
        raise MarkError("The plan has no item left." if book.plan else "The session has no plan.")
    text = mark.text or f"item {book.next_item}"
    return replace(mark, episode=NO_EPISODE, plan_item=book.next_item, text=text)


def _undo(book: Logbook, mark: Mark) -> Mark:
    """What a node has flagged or tared did happen, so the operator's undo passes over it."""
    own = [m for m in book.standing if m.kind not in ("flag", "tare") or m.by == mark.by]
    if not own:
        raise MarkError("There is nothing to undo.")
    last = own[-2] if own[-1].kind == "subtask" and own[-1].target else own[-1]
    return Mark(
        "undo", "", mark.time_ns, mark.id, last.episode, last.id, text=last.describe(), by=mark.by
    )


_RULES: dict[str, Callable[[Logbook, Mark], Mark]] = {
    **dict.fromkeys(SPAN_GROUPS, _span),
    **{"start": _start, "end": _end, "outcome": _outcome, "event": _event},
    **{"failure": _failure, "recovery": _recovery, "discard": _discard, "skip": _skip},
    **{"note": _note, "tare": _tare, "flag": _flag, "undo": _undo},
}
