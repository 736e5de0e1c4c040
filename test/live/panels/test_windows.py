"""The panels as processes: their commands, ``--gui``, rqt and the launch argument."""

import os
import signal
import sys
from pathlib import Path

import pytest
from builders import WRENCH, press_bag, wrench
from graph import alive, until

from contact_rig.incidents import read_incidents

WRIST = "wrist: {kind: wrench, topic: /wrench}"
PANELS = "contact_rig_rqt.panels"
RQT = {"rqt_gui.main": "Main"}
ROOT = Path(__file__).parents[3]


def listeners(graph, topic):
    nodes = (info.node_name for info in graph.node.get_subscriptions_info_by_topic(topic))
    return sum(name.startswith("contact_rig_panel_") for name in nodes)


@pytest.fixture
def watched(graph, drive):
    """``watched(n)`` waits until n Monitors and n Session panels are listening."""
    drive("/wrench", WRENCH, 50, wrench)
    return lambda n=1: until(
        lambda: (listeners(graph, "/wrench"), listeners(graph, "/diagnostics")) == (n, 2 * n),
        "panels",
    )


@pytest.fixture
def rqt_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def test_ctrl_c_closes_each_window(start, watched, rig_file, tmp_path):
    words = "--rig", rig_file(WRIST), "--theme", "dark"
    runs = [start(command, *words) for command in ("monitor", "session")]
    run = start("record", *words, "--out", tmp_path / "out", "--override", "a test", "--gui")
    run.wait_for("Recording to")
    watched(2)
    nodes = run.nodes()
    assert [each.interrupt() for each in (*runs, run)] == [0, 0, 0]
    assert not any("Traceback" in each.output for each in (*runs, run))
    assert PANELS in nodes and not any(map(alive, nodes.values()))
    assert read_incidents(tmp_path / "out") == []


def test_killing_the_panels_leaves_the_recording_alone(start, rig_file, tmp_path, watched):
    words = "--rig", rig_file(WRIST), "--out", tmp_path / "out", "--override", "a test"
    run = start("record", *words, "--gui")
    run.wait_for("Recording to")
    watched()
    nodes = run.nodes()
    os.kill(nodes.pop(PANELS), signal.SIGKILL)
    run.wait_for("The panels have closed, and the run goes on.")
    assert run.nodes() == nodes
    assert run.interrupt() == 0
    assert read_incidents(tmp_path / "out") == []


def test_without_a_display_nothing_is_started(cli, monkeypatch, rig_file, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    words = "--rig", rig_file(WRIST), "--replay", press_bag(tmp_path / "bag", seconds=0.1)
    result = cli("record", *words, "--out", tmp_path / "out", "--gui")
    assert result.status == 2 and "error: There is no display" in result.err
    assert not (tmp_path / "out").exists()


@pytest.mark.upstream(RQT)
@pytest.mark.usefixtures("rqt_settings")
def test_rqt_loads_each_plugin(start, graph, drive, rig_file):
    drive("/wrench", WRENCH, 50, wrench)
    rqt = sys.executable, "-m", "rqt_gui.main", "--force-discover", "--verbose", "--standalone"
    runs = {
        name: start(f"contact_rig/{name}", "--args", "--rig", rig_file(WRIST), program=rqt)
        for name in ("Monitor", "Session", "Review")
    }
    for name, run in runs.items():
        run.wait_for(f"PluginManager._load_plugin(contact_rig/{name}#0) successful")
        run.wait_for("propagateSizeHints")  # Shown. Until then, rqt mishandles Ctrl-C.
    until(lambda: listeners(graph, "/wrench"), "the Monitor to subscribe")
    assert [run.interrupt() for run in runs.values()] == [0, 0, 0]
    assert not any("Traceback" in run.output for run in runs.values())


@pytest.mark.upstream(RQT | {"launch_ros.actions": "Node"})
@pytest.mark.usefixtures("rqt_settings")
def test_launch_opens_the_perspective_and_outlives_it(start, watched, rig_file, tmp_path):
    words = f"rig:={rig_file(WRIST)}", f"out:={tmp_path}/out", "override:=a test", "gui:=true"
    run = start("launch", ROOT / "launch" / "rig.launch.py", *words, program=("ros2",))
    run.wait_for("Recording to")
    watched()
    nodes = run.nodes()
    os.kill(nodes.pop("rqt_gui.main"), signal.SIGINT)
    run.wait_for("process has finished cleanly")
    assert run.nodes() == nodes
    run.interrupt()
    assert read_incidents(tmp_path / "out") == []
    assert "Traceback" not in run.output
