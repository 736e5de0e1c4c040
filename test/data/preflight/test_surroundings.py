"""The graph and the disk."""

import pytest

from contact_rig.errors import BagError
from contact_rig.rig import parse_rig
from contact_rig.rig.message_types import JOINT_STATE
from contact_rig_data.preflight.disk import DiskFigures, disk_findings, measure_disk
from contact_rig_data.preflight.graph import Endpoint, TopicConnections, graph_findings
from contact_rig_data.preflight.judge import RunObservations, judge

RIG = parse_rig(
    "name: r\nchannels: {wrist: {kind: wrench, topic: /w}, cmd: {kind: joint_command, topic: /c}}"
)
SENSOR, ARM = Endpoint("ft", "geometry_msgs/msg/WrenchStamped"), Endpoint("arm", JOINT_STATE)
HEALTHY = {"/w": TopicConnections((SENSOR,), (SENSOR,)), "/c": TopicConnections((ARM, ARM))}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"/w": TopicConnections((ARM,))}, [("error", "wrong_type")]),
        ({"/w": TopicConnections((SENSOR, SENSOR))}, [("error", "two_publishers")]),
        ({"/w": TopicConnections((SENSOR._replace(latched=True),))}, [("warning", "qos_latched")]),
        ({"/w": TopicConnections((), (SENSOR,))}, [("error", "topic_absent")]),
        ({"/c": TopicConnections((), (ARM,))}, []),
        ({"/c": TopicConnections((), (SENSOR,))}, [("error", "wrong_type")]),
        ({"/c": TopicConnections(())}, [("error", "topic_absent")]),
        ({"/tf_static": TopicConnections((ARM,))}, [("error", "qos_volatile")]),
        (
            {"/c": TopicConnections((ARM._replace(reliable=False),), (ARM,))},
            [("warning", "qos_best_effort"), ("error", "qos_mismatch")],
        ),
    ],
)
def test_the_graph(change, expected):
    assert [(f.severity, f.code) for f in graph_findings(RIG, HEALTHY | change)] == expected


def test_many_nodes_may_publish_the_transforms_of_a_pose():
    rig = parse_rig("name: r\nchannels: {tool: {kind: pose, topic: /tf, frame: a, parent: b}}")
    broadcaster = Endpoint("state", "tf2_msgs/msg/TFMessage")
    assert not list(graph_findings(rig, {"/tf": TopicConnections((broadcaster, broadcaster))}))


@pytest.mark.parametrize(
    ("free_mb", "speed", "expected"),
    [
        (1e5, 99, []),
        (50, None, ["disk_space"]),
        (9000, 99, ["disk_space"]),
        (1e5, 40, ["disk_slow"]),
    ],
)
def test_the_disk_against_30_mb_a_second(free_mb, speed, expected):
    assert [
        f.code for f in disk_findings(RIG, DiskFigures("d", free_mb, speed), 30, 30)
    ] == expected


def test_the_data_rate_is_that_of_the_recording(trial):
    report = trial("wrist").judge(disk=DiskFigures("d", 1e6, 0.1))
    assert [error.code for error in report.errors] == ["disk_slow"]
    assert 0.08 < report.disk["data_mb_s"] < 0.2  # 1000 messages of about 80 bytes, and indices.


def test_measuring_the_disk_leaves_nothing(tmp_path):
    assert measure_disk(tmp_path / "new", 8).write_mb_s > 0
    assert not list((tmp_path / "new").iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(BagError, match="Cannot write to"):
        measure_disk(tmp_path / "file")


def test_a_run_that_recorded_nothing_never_passes():
    (error,) = judge(RIG, None, RunObservations(HEALTHY, failure="The node died.")).errors
    assert (error.code, error.message) == ("run_failed", "The node died.")
