import os
import re
import signal
import threading
import time

import pytest
from builders import WRENCH, wrench

from contact_rig.ros.interfaces import message_class
from contact_rig_data.recording import Recording

# 60 MB, which is more than the transport holds. It has to be sent within DDS's lease of 20 s.
FLOOD, PADDING = 1500, "x" * 40_000


def test_nodes_that_fall_behind_say_so_and_count_what_they_lost(start, graph, rig_file, tmp_path):
    publisher = graph.node.create_publisher(message_class(WRENCH), "/wrench", 10)
    rig = rig_file("wrist: {kind: wrench, topic: /wrench}")
    words = "--out", tmp_path / "out", "--override", "a test", "--recorder", "embedded"
    run = start("record", "--rig", rig, *words)
    graph.wait_for_subscribers(publisher, 3)
    publisher.publish(wrench(time.time_ns()))
    run.wait_for("Recording to")
    starved = [pid for module, pid in run.nodes().items() if "operator" not in module]
    for pid in starved:
        os.kill(pid, signal.SIGSTOP)
    try:
        for _ in range(FLOOD):
            publisher.publish(wrench(time.time_ns(), frame=PADDING))
    finally:
        for pid in starved:
            os.kill(pid, signal.SIGCONT)
    for name in ("sync", "event", "recorder"):
        run.wait_for(f"Overload: the {name} node has lost messages")
    assert run.interrupt() == 0, run.output
    recording = Recording(tmp_path / "out")
    (note,) = recording.incidents()
    lost = int(re.search(r"(\d+) on /wrench", note.text)[1])
    assert lost > 0
    assert recording.reader.topics["/wrench"].count + lost == FLOOD + 1


def test_a_write_that_dds_refuses_is_tried_again(graph):
    from rclpy.impl.implementation_singleton import rclpy_implementation
    from rclpy.qos import HistoryPolicy, QoSProfile

    from contact_rig.ros.transport import RawPublisher

    # A subscriber that keeps all and takes nothing fills up, and then so does the publisher.
    profile, kind, received = QoSProfile(history=HistoryPolicy.KEEP_ALL), message_class(WRENCH), []
    stuck = graph.node.create_subscription(kind, "/wrench", print, profile)
    graph.node.create_subscription(kind, "/wrench", received.append, 1)
    publisher = graph.node.create_publisher(kind, "/wrench", profile)
    graph.wait_for_subscribers(publisher, 2)
    with pytest.raises(rclpy_implementation.RCLError, match="cannot publish"):
        for _ in range(50_000):
            publisher.publish(wrench(1))
    last = threading.Thread(target=RawPublisher(publisher).publish, args=[wrench(2)])
    last.start()
    time.sleep(0.3)
    assert last.is_alive()
    graph.node.destroy_subscription(stuck)
    last.join()
    graph.spin_until(lambda: received, "the refused message")
    assert received[0].header.stamp.nanosec == 2
