"""Each panel in a real window on an X server. Some faults of Qt do not show off screen."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from graph import until
from peers import unavailable

SESSION = Path(__file__).parents[2] / "compatibility" / "format_1" / "session"


@pytest.fixture
def framebuffer(monkeypatch, tmp_path):
    """Start an X server for the commands of one test, and give the file that holds its pixels."""
    for program, package in (("Xvfb", "xvfb"), ("xwininfo", "x11-utils")):
        if not shutil.which(program):
            unavailable(f"needs {program}: install {package}")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    command += ["-screen", "0", "1600x1000x24", "-fbdir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            number = server.stdout.readline().strip()  # It picks a free one, and says when ready.
            assert number.isdigit(), "Xvfb did not start"
            monkeypatch.setenv("DISPLAY", f":{number}")
            monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
            yield tmp_path / "Xvfb_screen0"
        finally:
            server.terminate()


def is_shown(title):
    """Whether the X server shows a window with this title."""
    environment = os.environ | {"LC_ALL": "C"}
    answer = subprocess.run(["xwininfo", "-name", title], env=environment, capture_output=True)
    return b"Map State: IsViewable" in answer.stdout


def is_painted(framebuffer):
    """Whether the upper part of the screen has the many shades that text brings."""
    pixels = framebuffer.read_bytes()[10_000:2_000_000]  # A header and a colour map come first.
    return len(set(pixels)) > 50


@pytest.mark.parametrize("panel", ["monitor", "session", "review"])
def test_a_panel_opens_paints_and_closes_on_x11(panel, framebuffer, start, rig_file, tmp_path):
    if panel == "review":
        words = [shutil.copytree(SESSION, tmp_path / "session"), "--by", "op_07"]
    else:
        words = ["--rig", rig_file("wrist: {kind: wrench, topic: /wrench}")]
    title = f"contact_rig {panel.title()}"
    assert not is_painted(framebuffer)
    run = start(panel, *words)

    def is_open():
        status = run.process.poll()
        assert status is None, f"{panel} ended with status {status}:\n{run.output}"
        return is_shown(title) and is_painted(framebuffer)

    until(is_open, f"the window {title}", every_s=0.2)
    assert run.interrupt() == 0, run.output
    assert "Traceback" not in run.output
