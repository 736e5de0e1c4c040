"""Decisions from the keyboard and the mouse, as an export then reads them from the disk."""

import labelled
from labelled import at, ms, spans_ms
from PyQt5.QtCore import QEvent, Qt
from PyQt5.QtGui import QKeyEvent

from contact_rig_data.labels import Review, read_labels
from contact_rig_data.recording import Recording


def saved(session):
    return read_labels(Recording(session.path))


def test_accept_and_reject_go_on_to_the_next_and_undo_goes_back(user, session):
    me = user(session)
    me.press("N")
    assert round(me.cursor_ms) == 1000 and "confidence 0.95" in me.desk.inspector.details[1]
    me.press("A R")
    assert me.told.startswith("✓ Saved: reject slip") and me.cursor_ms == 2350
    assert ms(saved(session).reviewed) == [("onset", 1000)]
    assert ("slip", 2000) not in ms(saved(session).events)
    assert [d.by for d in saved(session).decisions] == ["op_07"] * 2
    me.press("Ctrl+Z")
    assert round(me.cursor_ms) == 2000 and ("slip", 2000) in ms(saved(session).unreviewed)
    assert me.desk.inspector.tally == "1 of 7 judged"


def test_least_confident_first(user, session):
    me, visited = user(session), []
    for key in "LANN":
        me.press(key)
        visited.append(me.desk.editor.selected.original.confidence)
    assert [round(c, 2) for c in visited] == [0.6, 0.7, 0.9, 0.95]


def test_move_end_relabel_add_and_snap(user, session):
    me = user(session)
    me.press("N N Shift+Right Shift+Right M")
    me.go(2300)
    me.press("E")
    (slip,) = saved(session).reviewed
    assert (slip.time_ns, slip.end_ns) == (at(2010), at(2300))
    me.go(7000)
    me.press("3")
    me.answer("K", "reg")
    me.press("Up S")
    assert ms(saved(session).reviewed) == [("slip", 2010), ("onset", 6000), ("regrasp", 7000)]
    assert ms(saved(session).marked) == [("slip", 2350), ("onset", 6400)]


def test_accept_all_above_a_confidence(user, session):
    me = user(session)
    me.answer("Shift+A", "high")
    assert "from 0 to 1" in me.desk.prompt.hint.text() and not saved(session).decisions
    me.press("Esc")
    me.answer("Shift+A", "0,8")
    assert ms(saved(session).reviewed) == [("onset", 1000), ("release", 3000), ("release", 8000)]
    me.press("U")
    assert not saved(session).reviewed


def test_subtasks_phases_grasp_type_and_outcome(user, session):
    me = user(session)
    me.go(2500)
    me.answer("T", "trans")
    me.press("I")
    me.go(1200)
    me.answer("P", "contact")
    me.answer("T", "boundary")
    me.press("G Down Return")
    me.answer("O", "fail")
    episode = saved(session).episodes[0]
    subtasks = [("reach", 500, 1200), ("grasp", 1200, 2500), ("transport", 2500, 4000)]
    assert spans_ms(episode.subtasks) == subtasks
    assert spans_ms(episode.phases) == [("contact", 1200, 2500)]
    assert spans_ms(episode.grasp_types) == [("power", 1200, 4000)] and episode.outcome == "failure"
    assert "phases" in me.desk.timeline.spans.rows()


def test_what_is_refused_says_so_and_saves_nothing(user, session):
    me = user(session)
    me.press("A")
    assert me.told.startswith("✕ Not saved: No event is selected")
    me.go(4500)
    me.answer("T", "reach")
    assert "no episode" in me.told
    me.press("N")
    me.go(500)
    me.press("A")
    assert "out of view" in me.told and round(me.cursor_ms) == 6000
    held = QKeyEvent(QEvent.KeyPress, Qt.Key_A, Qt.NoModifier, "a", True)
    me.screen.app.sendEvent(me.desk, held)
    assert not saved(session).decisions
    (session.path / "labels").write_text("in the way")
    me.press("A")
    assert me.told.startswith("✕ Not saved") and me.desk.editor.selected.status == "pending"


def test_the_mouse_selects_moves_and_presses_keys(user, session):
    me = user(session)
    events, spans, keys = me.desk.timeline.events, me.desk.timeline.spans, me.desk.keys
    row = events.rows()["proposed"]
    me.click(events, me.point(3000, row))
    assert me.desk.editor.selected.event.kind == "release" and not saved(session).decisions
    me.click(keys, keys.caps["A"].center().toPoint())
    me.go(2000)
    me.drag(events, me.point(2000, row), me.point(1800, row))
    (slip, release) = saved(session).reviewed
    assert abs(slip.time_ns - at(1800)) < 5e6 and ms([release]) == [("release", 3000)]
    row = spans.rows()["subtasks"]
    me.drag(spans, me.point(1500, row), me.point(2500, row))
    reach, grasp = saved(session).episodes[0].subtasks
    assert reach.end_ns == grasp.start_ns and abs(reach.end_ns - at(2500)) < 5e6


def test_blind_mode_paints_nothing_of_other_labels(user, session, tmp_path):
    user(session, "op_08").press("N A A")
    me = user(session, blind=True)
    bare = user(labelled.write(tmp_path / "bare" / "session", proposals=[]), blind=True)
    pictures = [me.screen.pixels(each.desk.timeline) for each in (me, bare)]
    assert (pictures[0] == pictures[1]).all()
    assert list(me.desk.timeline.spans.rows()) == ["episodes"]
    me.press("B N")
    assert list(me.desk.timeline.events.rows()) == ["reviewed"] and not me.desk.editor.selected
    me.go(1010)
    me.press("1")
    assert saved(session).decisions[-1].blind


def test_going_blind_clears_the_last_verdict_from_the_top_bar(user, session):
    me = user(session)
    me.press("N A B")
    assert me.told == "" and me.desk.inspector.tally == "0 of 0 judged"


def test_two_reviewers_see_each_other_and_settle(user, session):
    one, other = user(session, "op_07"), user(session, "op_08")
    one.press("N A")
    other.press("N R")
    one.screen.until(lambda: "disputed" in one.desk.timeline.events.rows(), "the other's verdict")
    assert saved(session).reviewers == ["op_07", "op_08"] and len(saved(session).conflicts) == 1
    one.press("D")
    assert one.desk.inspector.details[1:] == ["op_07: onset", "op_08: none"]
    one.answer("W", "op_07")
    assert not saved(session).conflicts and ms(saved(session).reviewed) == [("onset", 1000)]
    assert len(saved(session).decisions) == 3 and "disputed" not in one.desk.timeline.events.rows()


def test_an_episode_is_discarded_shaded_restored_and_undone(user, session, screen):
    me = user(session)
    me.press("0")
    me.go(6000)
    plain = screen.pixels(me.desk.timeline.minimap)
    me.answer("X", "cable in view")
    assert me.told.startswith("✓ Saved: discard episode 1")
    assert [e.discard_reason for e in saved(session).episodes] == ["", "cable in view"]
    assert (screen.pixels(me.desk.timeline.minimap) != plain).any()
    me.press("Shift+X")
    assert not saved(session).episodes[1].discarded
    me.go(1000)
    me.press("U")
    assert saved(session).episodes[1].discarded and me.cursor_ms == 5000


def test_restoring_what_another_discarded_is_a_disagreement_to_settle(user, session):
    other = Review(session, "op_08")
    me = user(session)
    for _ in range(2):  # The same disagreement may arise again.
        other.discard(0)
        me.go(1000)
        me.press("Shift+X")
        assert saved(session).episodes[0].discarded and me.desk.inspector.title == "≠ discard"
        me.answer("W", "op_07")
        assert not saved(session).episodes[0].discarded
