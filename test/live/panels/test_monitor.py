"""The Monitor, against drivers and nodes on real DDS."""

import threading

import numpy as np
import pytest
from builders import WRENCH, image, joints, wrench

pytest.importorskip("rclpy.node")

from PyQt5.QtTest import QTest

from contact_rig.messages.types import encode, header
from contact_rig.rig import load_rig, message_types
from contact_rig_rqt.live.verdict import VerdictLevel
from contact_rig_rqt.monitor import MonitorPanel
from contact_rig_rqt.monitor.table import row_texts
from contact_rig_rqt.qt import Qt
from contact_rig_rqt.theme import LIGHT

WRIST = "wrist: {kind: wrench, topic: /wrench, rate_hz: 200, latency_ms: 2.5}"
NOISE = np.random.default_rng(0)


def force(newtons):
    return lambda stamp_ns: wrench(stamp_ns, NOISE.normal([0, 0, newtons, 0, 0, 0], 0.002))


def taxels(stamp_ns):
    planes = {"normal": [0, 3, 0, 0], "shear_x": [0, 1, 0, 0], "shear_y": [0, -2, 0, 0]}
    planes = {name: np.array(values, np.float32) for name, values in planes.items()}
    shape = {"rows": 2, "columns": 2, "unit": "N"}
    return encode(message_types.TACTILE_ARRAY, header=header(stamp_ns), **shape, **planes)


def has_colour(screen, widget, colour):
    wanted = np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(int)
    return (np.abs(screen.pixels(widget) - wanted).max(axis=2) < 40).sum() > 20


def test_it_follows_a_recording_and_shows_what_dies(screen, start, drive, rig_file, tmp_path):
    def banner(text):
        screen.until(lambda: text in panel.banner.verdict.headline, text)
        return panel.banner.verdict.level

    panel = screen.show(MonitorPanel())
    assert banner("Waiting for a session") == VerdictLevel.UNKNOWN
    wrist = drive("/wrench", WRENCH, 200, force(0))
    drive("/grip", message_types.JOINT_STATE, 50, lambda t: joints(t, ["finger"], [0.04]))
    rig = rig_file(WRIST, "grip: {kind: gripper, topic: /grip}")
    run = start("record", "--rig", rig, "--out", tmp_path / "out", "--override", "a test")
    board = screen.until(lambda: panel.board, "the session's rig")
    screen.until(lambda: board.events.state == "free", "the event node")
    rate = pytest.approx(200, rel=0.05)
    row = screen.until(
        lambda: (r := board.table.rows[0]).gaps is not None and r.rate_hz == rate and r
    )
    assert (row.name, row.declared_hz, row.latency_ms) == ("wrist", 200, 2.5)
    screen.until(lambda: (board.table.rows[0].arrival_ms or 0) > 2.5, "its arrival")

    plot = board.charts[0].plot.area
    screen.until(lambda: len(plot.achieved.time_ns) > 60, "a baseline")
    wrist.make = force(10)
    screen.until(lambda: "onset" in [event.kind for event in board.events.events], "the onset")
    pressed = pytest.approx([0, 0, 10], abs=0.1)
    screen.until(lambda: np.nanmax(plot.achieved.values, axis=0) == pressed, "the press")

    wrist.muted = True
    assert banner("wrist STOPPED") == VerdictLevel.BAD
    assert row_texts(board.table.rows[0])[1:3] == ("✖ STOPPED", "-")
    screen.until(lambda: plot.notice.startswith("no data for"), "the plot to look stale")
    screen.until(lambda: np.isnan(board.charts[0].legend.readings[2].value), "its value to go")
    wrist.muted = False
    screen.until(lambda: board.table.rows[0].verdict.level < VerdictLevel.BAD, "its return")
    screen.until(lambda: np.isnan(plot.achieved.values).any(), "the gap to break the curve")

    assert run.interrupt() == 0
    assert banner("NO SYNC NODE") == banner("NOT RECORDING") == VerdictLevel.BAD
    screen.until(lambda: row_texts(board.table.rows[0])[1] == "○ unchecked", "no stale 'ok'")
    assert board.table.rows[0].drops is None


def test_with_a_rig_file_it_needs_only_the_drivers(screen, drive, rig_file):
    drive("/arm", message_types.JOINT_STATE, 50, lambda t: joints(t, ["a", "b"], [1.0, -1.0]))
    drive("/aim", message_types.JOINT_STATE, 50, lambda t: joints(t, ["b", "a"], [-1.0, 0.75]))
    drive("/pad", message_types.TACTILE_ARRAY, 50, taxels)
    camera = drive("/eye", message_types.IMAGE, 20, lambda t: image(t, "bgr8", 1, 1, [0, 0, 255]))
    drive("/wrench", message_types.JOINT_STATE, 20, lambda t: joints(t, ["a"], [0.0]))
    drive("/old", WRENCH, 20, lambda t: wrench(t - 60 * 10**9))
    rig = rig_file(
        "arm: {kind: joints, topic: /arm}",
        "aim: {kind: joint_command, topic: /aim}",
        "pad: {kind: tactile, topic: /pad, clock: device}",
        "eye: {kind: camera, topic: /eye}",
        "old: {kind: wrench, topic: /old}",
        "absent: {kind: pose, topic: /absent}",
        WRIST,
    )
    panel = screen.show(MonitorPanel(load_rig(rig)))
    board = screen.until(lambda: panel.board)
    states = [*["unchecked"] * 4, "OFF CLOCK", "NO DATA", "UNREADABLE"]
    screen.until(lambda: [row.verdict.headline for row in board.table.rows] == states, states)
    screen.until(lambda: "carries sensor_msgs/msg/JointState" in panel.banner.verdict.detail)
    screen.until(lambda: board.charts[0].plot.area.notice.endswith(" s behind"), "the old stamps")

    arm = next(chart for chart in board.charts if chart.quantity.channel == "arm")
    screen.until(lambda: arm.legend.readings == [("a", 1.0, 0.25), ("b", -1.0, 0.0)], "errors")
    assert arm.plot.area.commanded.values[-1].tolist() == [0.75, -1.0]
    screen.until(lambda: has_colour(screen, arm.plot, LIGHT.curve(1)), "the curve of b")

    pad = board.pads["pad"]
    screen.until(lambda: pad.view.normal is not None, "the taxels")
    assert pad.view.normal.tolist() == [[0, 3], [0, 0]] and pad.view.shear[0, 1].tolist() == [1, -2]
    QTest.mouseClick(pad, Qt.LeftButton)
    assert pad.note == "zeroed" and not pad.view.normal.any()

    eye = board.cameras["eye"].view
    screen.until(lambda: has_colour(screen, eye, "#ff0000"), "a red image")
    camera.muted = True
    screen.until(lambda: eye.notice.startswith("no data for"), "the image to look stale")
    assert not has_colour(screen, eye, "#ff0000")


def test_a_goal_takes_its_grippers_name_and_holds_when_it_falls_silent(screen, drive, rig_file):
    drive("/grip", message_types.JOINT_STATE, 50, lambda t: joints(t, ["finger"], [0.04]))
    goal = drive(
        "/goal", message_types.FLOAT32, 10, lambda _: encode(message_types.FLOAT32, data=0.03)
    )
    rig = rig_file(
        "grip: {kind: gripper, topic: /grip}", "goal: {kind: joint_command, topic: /goal, of: grip}"
    )
    panel = screen.show(MonitorPanel(load_rig(rig)))
    board = screen.until(lambda: panel.board)
    screen.until(lambda: board.table.rows[1].rate_hz, "the goal")
    goal.muted = True
    screen.until(lambda: board.table.rows[1].rate_hz is None, "its pause")
    (chart,) = board.charts
    assert chart.legend.readings == [("finger", 0.04, pytest.approx(0.01))]
    assert (board.table.rows[1].verdict.headline, chart.plot.area.notice) == ("unchecked", "")


def test_it_opens_and_closes_twenty_times_on_a_1_khz_topic(screen, drive, rig_file):
    """Widgets that ROS callbacks update crash, and so do those that outlive their panel."""
    rig = load_rig(rig_file("wrist: {kind: wrench, topic: /wrench, rate_hz: 1000}"))
    unstamped = wrench(0)
    wrist, threads = drive("/wrench", WRENCH, 1000, lambda _: unstamped), threading.active_count()
    for _ in range(4):  # Five at a time, as DDS may take seconds to find each.
        for _ in range(5):
            screen.show(MonitorPanel(rig), (900, 500))
        while screen.widgets:
            panel = screen.widgets[-1]
            screen.until(
                lambda p=panel: p.board and p.board.charts[0].plot.area.achieved.values.size
            )
            screen.widgets.pop().close()
            panel.deleteLater()
        assert threading.active_count() == threads
    screen.until(lambda: not wrist.publisher.get_subscription_count(), "no subscription to be left")
