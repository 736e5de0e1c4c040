"""The Monitor's charts and rows for commands, fed from a bag as the live feed would."""

import commanded
import numpy as np
import pytest
from builders import MS, T0

pytest.importorskip("rclpy.node")

from contact_rig.rig import KINDS, Channel, Rig
from contact_rig.samples import Samples
from contact_rig_rqt.live.health import RigHealth
from contact_rig_rqt.live.verdict import VerdictLevel
from contact_rig_rqt.monitor.chart_plan import plan_charts
from contact_rig_rqt.monitor.judge import judge_channel, judge_rig
from contact_rig_rqt.monitor.panel import MonitorBoard
from contact_rig_rqt.monitor.streams import ChannelStream, MonitorScene


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return commanded.open_bag(commanded.write(tmp_path_factory.mktemp("commands") / "bag"))


def watch(screen, recording, seconds, step_ms=500):
    """The board after the first ``seconds`` of a recording."""
    rig = recording.rig
    scene = MonitorScene(
        rig, {name: ChannelStream(c) for name, c in rig.channels.items()}, clock=(T0, 0.0)
    )
    board = screen.show(MonitorBoard(rig), (1900, 1000))
    channels = recording.read_all()
    for ms in range(step_ms, seconds * 1000 + 1, step_ms):
        for name, samples in channels.items():
            first, stop = samples.receive_ns.searchsorted([T0 + (ms - step_ms) * MS, T0 + ms * MS])
            if stop > first:
                scene.streams[name].push(samples[first:stop], ms / 1000)
        rows = [judge_channel(n, each, RigHealth(), ms / 1000) for n, each in scene.streams.items()]
        board.show_figures(scene, rows, ms / 1000)
        board.show_signals(scene, ms / 1000)
        screen.settle()
    board.show_signals(scene, seconds)
    screen.settle()
    return board


def test_commands_are_held_long_after_they_were_sent(screen, recording):
    board = watch(screen, recording, 18)
    charts = {(c.quantity.channel, c.quantity.plot.group): c for c in board.charts}
    assert {key: chart.quantity.command for key, chart in charts.items()} == {
        ("wrist", "force"): "push",
        ("wrist", "torque"): "push",
        ("arm", "position"): "goal",
        ("gripper", "position"): "grip_goal",
        ("claw", "position"): None,
        ("speeds", "velocity"): None,
        ("claw_goal", "position"): None,
        ("tool", "position"): "target",
        ("tool", "orientation"): "target",
        ("imu", "linear_acceleration"): None,
        ("imu", "angular_velocity"): None,
        ("jog", "linear"): None,
        ("jog", "angular"): None,
        ("plan", "position"): None,
        ("flange", "position"): None,
        ("stiffness", "data"): None,
    }
    assert {row.verdict.headline for row in board.table.rows} == {"unchecked"}
    assert not any(chart.plot.area.notice for chart in board.charts)
    assert charts["gripper", "position"].legend.readings[0][1:] == pytest.approx((0.08, 0))
    assert charts["claw_goal", "position"].legend.readings[0].value == 255
    assert charts["jog", "linear"].legend.readings[0].value == 0
    inked = screen.pixels(charts["claw_goal", "position"].plot.area).min(axis=2) < 200
    assert inked.any(axis=0).all() and inked.any(axis=1).sum() <= 3  # One level line, right across.
    zeros = screen.pixels(charts["wrist", "torque"].plot.area).min(axis=2) < 200
    assert zeros.any(axis=0).all()


def pushed(blocks, **keys):
    """A command's trace after some blocks, each of which maps milliseconds to a value."""
    stream = ChannelStream(Channel("joint_command", "/goal", **keys))
    for block in blocks:
        times = T0 + MS * np.array(list(block))
        stream.push(Samples.at(times, list(block.values()), ["velocity.a"]), 0)
    return stream.trace


def outline(trace):
    """The distinct corners of a trace's line, with None where it is broken."""
    values = [None if np.isnan(value) else value for value in trace.values[:, 0]]
    return list(dict.fromkeys(zip(((trace.time_ns - T0) // MS).tolist(), values, strict=True)))


def test_when_time_goes_back_a_command_replaces_the_later_ones():
    trace = pushed([{0: 1, 1000: 2, 3000: 3}, {2500: 5}])
    assert outline(trace) == [(0, 1), (1000, 1), (1000, 2), (2500, 2), (2500, 5)]


def test_a_gap_in_a_steady_stream_of_commands_breaks_its_line():
    assert outline(pushed([{0: 1}, {900: 2}], rate_hz=100)) == [(0, 1), (900, None), (900, 2)]


def test_only_a_command_that_declares_a_rate_is_missed():
    rig = Rig("r", {"a": Channel("twist_command", "/a"), "b": Channel("twist_command", "/b", 50)})
    streams = {name: ChannelStream(channel) for name, channel in rig.channels.items()}
    rows = [judge_channel(name, stream, RigHealth(), 60) for name, stream in streams.items()]
    assert [row.verdict[:2] for row in rows] == [
        (VerdictLevel.UNKNOWN, "none yet"),
        (VerdictLevel.BAD, "NO DATA"),
    ]
    assert "Nothing arrives" in judge_rig(MonitorScene(rig, streams), rows, RigHealth(), 60).detail


@pytest.mark.parametrize(
    ("keys", "shown"), [({}, False), ({"frame": "tool0", "parent": "base"}, True)]
)
def test_on_a_full_board_a_pose_without_a_command_shows_only_if_it_is_from_tf(keys, shown):
    channels = {kind: Channel(kind, f"/{kind}") for kind in ("wrench", "joints", "gripper")}
    rig = Rig("r", channels | {"tool": Channel("pose", "/tool", **keys)})
    assert ("tool" in [quantity.channel for quantity in plan_charts(rig, {})]) == shown


@pytest.mark.parametrize("kind", [name for name, spec in KINDS.items() if spec.form == "numbers"])
def test_every_kind_of_numbers_has_a_chart_or_a_tile(screen, kind):
    rig = Rig("r", {"one": Channel(kind, "/one")})
    assert plan_charts(rig, {}) or screen.show(MonitorBoard(rig)).pads
