"""Poses from /tf on real DDS. Where ROS 2 lacks tf2_msgs, as its wheels do, TFMessage is built."""

import os
import subprocess
import sys
from functools import cache

import pytest
from builders import MS, T0
from foreign_bags import S, define, make, tf, transform, write
from numpy.testing import assert_allclose

from contact_rig import topics
from contact_rig.messages.types import PACKAGE, interface_folder, nanoseconds
from contact_rig.processes import SYNC_NODE
from contact_rig.ros.availability import has_symbol
from contact_rig_data.recording import Recording

TOOL = "tool: {kind: pose, topic: /tf, frame: tool0, parent: world}"
UPRIGHT = [0, 0, 0, 1]


@cache
def built_tf2_msgs(folder):
    """Build it as contact_rig_msgs is built, and return where it is installed."""
    source = folder / "tf2_msgs"
    (source / "msg").mkdir(parents=True)
    (source / "msg" / "TFMessage.msg").write_text("geometry_msgs/TransformStamped[] transforms\n")
    for name in ("CMakeLists.txt", "package.xml"):
        (source / name).write_text(
            (interface_folder() / name).read_text().replace(PACKAGE, "tf2_msgs")
        )
    prefix = source / "install"
    build = source / "build"
    options = f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}"
    for command in (
        [
            "cmake",
            "-S",
            source,
            "-B",
            build,
            *options,
            "-DPYTHON_INSTALL_DIR=python",
            "-DBUILD_TESTING=OFF",
        ],
        ["cmake", "--build", build, "--target", "install"],
    ):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr
    return prefix


@pytest.fixture
def tf2_msgs(tmp_path_factory, monkeypatch):
    """Make the package available to the processes that a test starts."""
    if has_symbol("tf2_msgs.msg", "TFMessage"):
        return
    prefix = built_tf2_msgs(tmp_path_factory.getbasetemp())
    folders = {
        "AMENT_PREFIX_PATH": prefix,
        "LD_LIBRARY_PATH": prefix / "lib",
        "PYTHONPATH": prefix / "python",
    }
    for variable, folder in folders.items():
        monkeypatch.setenv(variable, str(folder), prepend=os.pathsep)


def test_a_replayed_chain_is_fused_live_and_recorded_with_its_static_links(
    tf2_msgs, start, rig_file, tmp_path
):
    """The tool's x is the arm's time in seconds plus the base's, and its z is static."""

    def moving(parent, child, period_ms):
        times = range(T0, T0 + 3 * S, period_ms * MS)
        return [
            (t + MS, tf(transform(t, parent, child, [(t - T0) / S, 0, 0, *UPRIGHT]))) for t in times
        ]

    static = [(T0 - 60 * S, tf(transform(T0, "flange", "tool0", [0, 0, 0.5, *UPRIGHT])))]
    splits = (
        {"/tf_static": static},
        {"/tf": moving("base", "flange", 4) + moving("world", "base", 25)},
    )
    for number, streams in enumerate(splits):
        next(write(tmp_path / str(number), streams).glob("*.mcap")).rename(
            tmp_path / f"bag_{number}.mcap"
        )
    bag = tmp_path / "bag_1.mcap"
    rig = rig_file(TOOL, rest="sync: {max_wait_ms: 2000}")
    run = start("record", "--rig", rig, "--replay", bag, "--out", tmp_path / "out")
    assert run.wait() == 0, run.output

    session = Recording(tmp_path / "out")
    assert session.reader.topics["/tf_static"].latched
    offline = Recording(bag, rig).read("tool")
    assert session.read("tool").values.tolist() == offline.values.tolist()
    frames = session.decoded(topics.FRAMES)
    assert [
        ns for frame in frames for ns in frame.channels[0].sample_times_ns
    ] == offline.time_ns.tolist()
    valid = [frame for frame in frames if frame.channels[0].valid]
    assert len(valid) > 80
    for frame in valid:
        seconds = (nanoseconds(frame.header.stamp) - T0) / S
        assert_allclose(frame.channels[0].value, [2 * seconds, 0, 0.5, *UPRIGHT], atol=1e-9)


def test_a_live_frame_that_never_appears_is_named(tf2_msgs, start, rig_file, tmp_path):
    times = range(T0, T0 + 120 * S, 100 * MS)
    rows = [(t, tf(transform(t, "world", "tool_0", [0, 0, 0, *UPRIGHT]))) for t in times]
    start("replay", write(tmp_path / "bag", {"/tf": rows}), "--wait-for", SYNC_NODE)
    rig = rig_file(TOOL, rest="record: {startup_s: 8}")
    run = start("record", "--rig", rig, "--out", tmp_path / "out", "--override", "a test")
    assert run.wait() == 2, run.output
    assert "error: Channel 'tool' (/tf): no frame 'tool0'" in run.output
    assert "Valid: tool_0, world." in run.output


def test_a_channel_whose_type_is_not_installed_is_refused(cli, rig_file, tmp_path):
    define("absent_msgs/msg/State", "float64 stiffness")
    bag = write(tmp_path / "bag", {"/state": [(T0, make("absent_msgs/State", 1.0))]})
    rig = rig_file("stiffness: {kind: signal, topic: /state}")
    result = cli("record", "--rig", rig, "--replay", bag, "--out", tmp_path / "out")
    assert (result.status, "Install or source the package absent_msgs" in result.err) == (2, True)
