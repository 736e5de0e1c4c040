"""What is drawn, and getting about in it."""

import gc
import weakref

import numpy as np
import pytest
from browsable import FRAME_MS, SPIKE_MS
from builders import MS
from labelled import at
from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtGui import QColor
from PyQt5.QtTest import QTest

from contact_rig.rig import load_rig
from contact_rig.samples import Samples
from contact_rig_data.browse import Band, Lane
from contact_rig_data.browse.bands import NO_GAPS
from contact_rig_data.recording import Recording
from contact_rig_rqt.review import ReviewPanel
from contact_rig_rqt.review.curves import lane_curves
from contact_rig_rqt.theme import DARK, LIGHT


def frame(me):
    view = me.desk.pictures.cards["scene"].view
    return view.image and QColor(view.image.pixel(0, 0)).red()


def painted(me, lane, colour):
    """Where a lane shows a colour, below its legend."""
    pixels = me.screen.pixels(lane)[20:].astype(int)
    return np.abs(pixels - QColor(colour).getRgb()[:3]).sum(axis=2) < 110


def test_frame_values_and_cursor_agree_after_latency(viewer):
    lane = viewer.desk.timeline.lanes["wrist force"]
    viewer.click(lane, viewer.point(2000))
    assert viewer.cursor_ms == pytest.approx(2000, abs=3) and frame(viewer) == 2000 // FRAME_MS
    assert lane.values["force.x"] == pytest.approx(2, abs=0.006)
    viewer.go(8950)
    seen = []
    for key in ("Right", "Right", "Left", "Shift+Left"):
        viewer.press(key)
        seen.append((viewer.cursor_ms, frame(viewer)))
    assert seen == [(9000, 180), (9500, 190), (9000, 180), (8995, 180)]
    viewer.go(9250)
    assert frame(viewer) is None and "no data" in viewer.desk.pictures.cards["scene"].view.notice


def test_a_span_that_began_before_the_view_shows_no_boundary(user, session):
    me = user(session)
    spans, edges = me.desk.timeline.spans, []
    for start_ms in (1490, 1700):
        me.desk.view.show(at(start_ms), 1000 * MS)
        me.screen.settle()
        row = me.screen.pixels(spans)[int(spans.rows()["subtasks"].top()) + 1]
        left = int(spans.axis.x(at(max(1500, start_ms)))) + 1
        edges.append(bool((row[left] != row[left + 200]).any()))
    assert edges == [True, False]


def test_a_commanded_effort_without_gravity_does_not_flatten_the_lane():
    def band(*values):
        return Band.of(Samples.at([0, MS], values, ["effort.a"]), NO_GAPS, 1, 9)

    lane = Lane("arm", ("effort.a",), "", "", 0.5, command="command")
    curves = lane_curves(lane, {"arm": band(-47, -45), "command": band(0, 1)}, 0, relative=True)
    assert [curve.values.tolist() for curve in curves] == [[0, 2], [0, 1]]


def test_playback_moves_the_video_and_turns_the_page(viewer):
    viewer.go(1000)
    viewer.press("+ + ] ] Space")
    viewer.screen.until(lambda: viewer.cursor_ms > 2500, "playback")
    viewer.press("Space")
    view, stopped_ms = viewer.desk.view, viewer.cursor_ms
    assert view.start_ns <= view.cursor_ns <= view.end_ns and not viewer.desk.player.playing
    assert viewer.desk.pictures.cards["scene"].time_ns in (None, at(round(stopped_ms / 50) * 50))
    viewer.go(66_000)
    viewer.press("Space")
    viewer.screen.until(lambda: not viewer.desk.player.playing, "the end")
    assert view.cursor_ns == view.last_ns


@pytest.mark.parametrize("theme", [LIGHT, DARK], ids=["light", "dark"])
def test_a_spike_is_painted_in_the_whole_and_the_wheel_zooms_to_its_sample(viewer, theme):
    viewer.screen.theme("dark" if theme.dark else "light")
    viewer.press("0")
    lane, spike = viewer.desk.timeline.lanes["wrist force"], viewer.point(SPIKE_MS)
    assert QColor(*viewer.screen.pixels(lane)[-1, 0].tolist()).name() == theme.surface
    tall = np.flatnonzero(painted(viewer, lane, theme.curve(2)).mean(axis=0) > 0.7)
    assert len(tall) and np.abs(tall - spike.x()).max() <= 2
    viewer.wheel(lane, spike, 18)
    force_z = lane.curves[2]
    assert force_z.exact and np.diff(force_z.seconds) == pytest.approx(0.005)
    assert (force_z.values == 90).sum() == 1


def test_a_gap_is_hatched_and_no_line_crosses_it(viewer):
    viewer.go(20_050)
    viewer.press("+ +")
    viewer.go(19_800)
    lane = viewer.desk.timeline.lanes["wrist force"]
    inside = slice(viewer.point(19_910).x(), viewer.point(20_190).x())
    line = painted(viewer, lane, LIGHT.curve(2)).any(axis=0)
    assert not line[inside].any() and line[inside.stop + 15 : inside.stop + 60].all()
    red = viewer.screen.pixels(lane)[25, inside].astype(int)
    assert (red[:, 0] > red[:, 2] + 10).mean() > 0.9


def test_commands_are_drawn_against_their_joints_and_lanes_are_chosen(viewer):
    viewer.go(30_000)
    achieved, commanded = viewer.desk.timeline.lanes["arm position"].curves[2:]
    in_force = commanded.values[commanded.seconds.searchsorted(achieved.seconds, "right") - 1]
    assert commanded.commanded and in_force[1:-2] == pytest.approx(achieved.values[3:])
    viewer.answer("V", "show wrist torque")
    viewer.answer("V", "hide mic")
    lanes = viewer.desk.timeline.lanes
    assert "mic audio" not in lanes and len(lanes["wrist torque"].curves) == 3


def test_the_map_and_a_right_drag_move_the_view(viewer):
    timeline, view = viewer.desk.timeline, viewer.desk.view
    viewer.click(timeline.minimap, QPoint(84 + timeline.axis.pixels // 2, 10))
    assert viewer.cursor_ms == pytest.approx(33_230, abs=100)
    start_ns, lane = view.start_ns, timeline.lanes["wrist force"]
    viewer.drag(lane, viewer.point(34_000), viewer.point(33_000), Qt.RightButton)
    assert view.start_ns - start_ns == pytest.approx(1e9, rel=0.01)


@pytest.mark.parametrize(
    ("name", "bag", "cards", "lane"),
    [
        ("franka_contacts", "a4", [], "arm_external torque"),
        ("uskin_slip", "02-22-08-10-01", ["left_tip", "right_tip"], "left_tip taxel sums"),
        ("tap_test", "taps", ["scene", "tip"], "wrist force"),
    ],
)
def test_others_bags_are_proposed_in_the_background_and_reviewed(
    user, data, tmp_path, name, bag, cards, lane
):
    recording = Recording(data(name) / bag, load_rig(data(name) / "rig.yaml"))
    me = user(recording, folder=tmp_path)
    me.press("N A 0")
    assert me.told.startswith("✓ Saved: accept") and not me.desk.problems.isVisible()
    assert sorted(me.desk.pictures.cards) == cards and me.desk.pictures.isVisible() == bool(cards)
    drawn = me.desk.timeline.lanes[lane]
    assert painted(me, drawn, LIGHT.curve(2)).any(axis=0).mean() > 0.3
    assert drawn.relative == (name == "uskin_slip")
    assert me.panel.size().width() == 1366 and me.panel.size().height() == 768


def test_the_empty_panel_opens_a_recording_or_says_why_not(screen, session):
    panel = screen.show(ReviewPanel())
    QTest.keyClicks(panel.welcome.name, "op_07")
    QTest.keyClicks(panel.welcome.path, f"{session.path}<b>")
    QTest.mouseClick(panel.welcome.open, Qt.LeftButton)
    assert panel.desk is None and "<b> does not exist" in panel.welcome.message.text()
    for _ in range(3):
        panel.welcome.path.setText(str(session.path))
        QTest.keyClick(panel.welcome.path, Qt.Key_Return)
        desk = panel.desk
        screen.until(lambda: panel.desk.timeline.lanes and panel.focusWidget() is panel.desk)
        desk.player.toggle()
        desk.leaving.emit()
        assert panel.currentWidget() is panel.welcome and not desk.player.playing
        browser, desk = weakref.ref(desk.browser), None
        screen.until(lambda gone=browser: gc.collect() >= 0 and gone() is None, "its memory", 10)
    panel.shutdown()
