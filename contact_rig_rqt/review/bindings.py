"""What each key does."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from contact_rig.events import EVENT_KINDS
from contact_rig_rqt.review.keys import Binding, Sections
from contact_rig_rqt.review.questions import Questions
from contact_rig_rqt.review.viewport import DEFAULT_WIDTH_NS

if TYPE_CHECKING:
    from contact_rig_rqt.review.desk import Desk


def _key(key: str, words: str, action: Callable[..., object], *given: object) -> Binding:
    return Binding(words, {key: partial(action, *given)})


def _pair(words: str, back: str, forth: str, step: Callable[[int], object]) -> Binding:
    return Binding(words, {back: partial(step, -1), forth: partial(step, 1)}, repeats=True)


def bindings(desk: Desk) -> Sections:
    """Every key, under its heading."""
    editor, view, player = desk.editor, desk.view, desk.player
    review, ask = editor.review, Questions(editor, desk.prompt)

    def move(end: bool) -> None:
        here_ns = view.cursor_ns
        if end:
            editor.change(lambda item: review.move(item, item.event.time_ns, here_ns), False)
        else:
            editor.change(lambda item: review.move(item, here_ns))

    def anchor() -> None:
        editor.set_anchor(view.cursor_ns if editor.anchor_ns is None else None)

    def episode(direction: int) -> None:
        starts = [view.origin_ns, *(e.start_ns for e in review.labels.episodes), view.last_ns]
        ahead = [t for t in starts if (t - view.cursor_ns) * direction > 0] or [view.cursor_ns]
        view.seek(min(ahead, key=lambda t: t * direction), place=0.05, always=True)

    def whole() -> None:
        everything_ns = view.limits[1] - view.limits[0]
        view.zoom(
            (everything_ns if view.width_ns < everything_ns else DEFAULT_WIDTH_NS) / view.width_ns
        )

    def pan(direction: int) -> None:
        view.seek(view.cursor_ns + direction * view.width_ns // 2, always=True)

    return {
        "events": [
            _pair("waiting", "Shift+N", "N", lambda step: editor.jump(step < 0)),
            _pair("any", "Up", "Down", lambda step: editor.jump(step < 0, pending=False)),
            _key("L", "least confident first", editor.toggle_order),
            _key("A", "accept", editor.judge, True),
            _key("R", "reject", editor.judge, False),
            _key("Shift+A", "accept above…", ask.accept_above),
            _key("M", "move to cursor", move, False),
            _key("E", "end at cursor", move, True),
            _key("S", "snap to signal", editor.change, review.snap),
            _key("K", "kind…", ask.kind),
            _key("U", "undo", editor.undo),
        ],
        "add, label": [
            *(_key(str(n), kind, ask.add, kind) for n, kind in enumerate(EVENT_KINDS, 1)),
            _key("T", "subtask…", ask.span, "subtasks"),
            _key("P", "phase…", ask.span, "phases"),
            _key("G", "grasp…", ask.span, "grasp_types"),
            _key("Y", "primitive…", ask.span, "primitives"),
            _key("C", "contact…", ask.span, "contact_states"),
            _key("I", "anchor", anchor),
            _key("O", "outcome…", ask.outcome),
            _key("X", "discard…", ask.discard),
            _key("Shift+X", "restore", ask.restore),
            _pair("disputed", "Shift+D", "D", lambda step: editor.next_dispute(step < 0)),
            _key("W", "settle…", ask.settle),
        ],
        "timeline": [
            _key("Space", "play", player.toggle),
            _pair("speed", "[", "]", player.change_speed),
            _pair("frame", "Left", "Right", player.step_frame),
            _pair("sample", "Shift+Left", "Shift+Right", player.step_sample),
            _pair("half a view", ",", ".", pan),
            _pair("episode", "PgUp", "PgDown", episode),
            _pair("zoom", "-", "+", lambda step: view.zoom(0.5**step)),
            _key("0", "whole", whole),
            _key("J", "go to…", desk.ask_time),
            _key("V", "lanes…", desk.ask_lanes),
            _key("B", "blind", desk.toggle_blind),
        ],
    }
