"""The Session panel, with real keys and clicks, against a real recording."""

import os
import signal

import pytest
from builders import WRENCH, wrench

pytest.importorskip("rclpy.node")

from PyQt5.QtTest import QTest

from contact_rig.rig import load_rig
from contact_rig_data.labels import read_marks
from contact_rig_data.preflight import Finding, Report, save_report
from contact_rig_data.recording import Recording
from contact_rig_rqt.live.verdict import VerdictLevel
from contact_rig_rqt.qt import Qt, QtCore, QtGui, QtWidgets
from contact_rig_rqt.session import SessionPanel

WRIST = "wrist: {kind: wrench, topic: /wrench}"
TAXONOMY = """
name: lab
version: 1
tasks:
  stack: {instruction: "stack <b>it</b>", subtasks: [reach, lift]}
  poke: {subtasks: [reach]}
subtasks: [reach, lift]
failure_causes: [topple, drop]
"""


def shows(screen, banner, text):
    screen.until(lambda: text in f"{banner.verdict.headline} {banner.verdict.detail}", text)
    return banner.verdict.level


def click(button):
    QTest.mouseClick(button, Qt.LeftButton)


@pytest.fixture
def record(start, drive, rig_file, tmp_path):
    def begin(*words):
        drive("/wrench", WRENCH, 20, wrench)
        (tmp_path / "lab.yaml").write_text(TAXONOMY)
        files = "--rig", rig_file(WRIST), "--taxonomy", tmp_path / "lab.yaml"
        return start("record", *files, "--out", tmp_path / "out", "--override", "a test", *words)

    return begin


def test_keys_and_clicks_run_a_planned_session(screen, record, tmp_path):
    plan = tmp_path / "plan.yaml"
    plan.write_text("items:\n  - {task: stack}\n  - {task: stack, induce: drop}\n")
    run, panel = record("--plan", plan), screen.show(SessionPanel(repeat_s=0))
    page = panel.page
    screen.until(page.controls.isEnabled, "the session")
    assert shows(screen, page.plan, "Plan: 1 of 2 stack")
    # Whatever else writes to the disk counts too, so a burst may bring a warning for some seconds.
    screen.until(lambda: shows(screen, page.disk, "GB free") == VerdictLevel.GOOD, "a good disk")
    assert shows(screen, page.preflight, "Overridden: a test") == VerdictLevel.WARNING
    buttons = page.marks.buttons
    assert [buttons[name].keys for name in [("failure", "drop"), ("event", "slip")]] == ["f 2", "s"]

    click(buttons["event", "slip"])
    assert shows(screen, page.answer, "NOT MARKED") == VerdictLevel.BAD
    QTest.keyClicks(panel, " s")
    QTest.keyClick(panel, "d", Qt.ControlModifier)
    held = QtGui.QKeyEvent(QtCore.QEvent.KeyPress, Qt.Key_Space, Qt.NoModifier, " ", True)
    screen.app.sendEvent(panel, held)
    screen.until(lambda: buttons["subtask", "reach"].lit, "the first subtask")
    assert page.controls.buttons[" "].text() == "next: lift"
    click(buttons["subtask", "lift"])
    QTest.keyClicks(panel, "f")
    shows(screen, page.answer, "[2]\xa0drop")
    QTest.keyClicks(panel, "2u")
    click(page.marks.induced)
    click(buttons["failure", "topple"])
    click(page.controls.buttons["n"])
    shows(screen, page.plan, "INDUCE drop")

    QTest.keyClick(page.controls.task, Qt.Key_End)
    screen.until(lambda: page.controls.buttons[" "].text() == "start poke", "the choice")
    click(page.controls.buttons[" "])
    QTest.keyClicks(panel, "y")
    panel.close()  # What was pressed before is still delivered.
    assert run.process.poll() is None and run.interrupt() == 0
    first, second = Recording(tmp_path / "out").episodes()
    assert [span.label for span in first.subtasks] == ["reach", "lift"]
    assert [(failure.cause, failure.induced) for failure in first.failures] == [("topple", True)]
    assert (first.outcome, first.discarded) == ("failure", False)
    assert (second.task, second.outcome) == ("poke", "success")
    assert [m.label for m in read_marks(tmp_path / "out") if m.kind == "event"] == ["slip"]


def test_a_bouncing_pedal_lost_focus_and_a_hung_node_are_handled(screen, record, tmp_path):
    run, panel = record(), screen.show(SessionPanel(repeat_s=600))
    page = panel.page
    screen.until(page.controls.isEnabled, "the session")
    QTest.keyClicks(panel, "t1   o")
    assert shows(screen, page.answer, "event onset") == VerdictLevel.GOOD
    assert [m.kind for m in read_marks(tmp_path / "out") if m.kind != "flag"] == [
        *("start", "subtask", "event")
    ]

    screen.show(QtWidgets.QLineEdit(), (100, 30))
    assert shows(screen, page.answer, "KEYS AND PEDAL ARE OFF") == VerdictLevel.WARNING
    panel.activateWindow()
    shows(screen, page.answer, "event onset")

    node = run.node("contact_rig_bringup.operator.node")
    os.kill(node, signal.SIGSTOP)
    try:
        assert shows(screen, page.episode, "NO SESSION NODE") == VerdictLevel.BAD
        assert not page.marks.isEnabled()
        QTest.keyClicks(panel, "s")
        assert shows(screen, page.answer, "NOT MARKED No session node") == VerdictLevel.BAD
    finally:
        os.kill(node, signal.SIGCONT)
    screen.until(page.marks.isEnabled, "the node's return")


def test_before_recording_it_shows_the_stored_preflight(screen, rig_file):
    rig = load_rig(rig_file(WRIST))
    save_report(rig, Report(5.0, [Finding("error", "rate", "wrist", "<b>Slow.", "Plug it in.")]))
    panel = SessionPanel(rig)
    assert not panel.page.controls.isEnabled()
    page = screen.show(panel, (380, 700)).page
    assert shows(screen, page.preflight, "PREFLIGHT FAILED") == VerdictLevel.BAD
    assert page.findings.toPlainText() == "✖ rate (wrist): <b>Slow. Plug it in."
    assert page.findings.isVisible() and not page.controls.isEnabled()
    assert shows(screen, page.episode, "NO SESSION NODE") == VerdictLevel.BAD
    save_report(rig, Report(5.0, []))
    assert shows(screen, page.preflight, "Preflight passed") == VerdictLevel.GOOD
