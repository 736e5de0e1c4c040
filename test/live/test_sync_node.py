import sys
import time
from itertools import count

import pytest
from builders import MS, T0, WRENCH, image, wrench
from graph import until

from contact_rig import topics
from contact_rig.messages.types import encode, nanoseconds, stamp
from contact_rig.rig import message_types
from contact_rig.ros.interfaces import message_class
from contact_rig_sync.filter import LatencySynchronizer

WRIST = "wrist: {kind: wrench, topic: /wrench, latency_ms: 2, latency_sigma_ms: 0.25}"
SCENE = "scene: {kind: camera, topic: /image, latency_ms: 60}"
SYNC = sys.executable, "-m", "contact_rig_sync.node"
PATIENT = "sync: {max_wait_ms: 900}"


@pytest.fixture
def drivers(graph):
    return graph.publisher("/wrench", WRENCH), graph.publisher("/image", message_types.IMAGE)


def play(drivers):
    """One second of a 1 kHz wrench whose force is its time in ms, and of 25 fps images."""
    wrenches, images = drivers
    until(lambda: all(driver.get_subscription_count() for driver in drivers), "a subscriber")
    for ms in range(1060):
        wrenches.publish(wrench(T0 + (ms + 2) * MS, [ms] * 6))
        if ms >= 60 and (ms - 60) % 40 == 0:
            images.publish(image(T0 + ms * MS, "mono8", 1, 1, [0]))


def listen(graph, topic):
    messages = graph.collect(topic)
    graph.spin_until(lambda: graph.node.count_publishers(topic.name), "the node")
    return messages


def test_frames_and_diagnostics_name_a_dead_channel(start, graph, drivers, rig_file):
    start(
        "--rig",
        rig_file(WRIST, SCENE, "pad: {kind: tactile, topic: /pad}", rest=PATIENT),
        program=SYNC,
    )
    frames, reports = listen(graph, topics.FRAMES), listen(graph, topics.DIAGNOSTICS)
    graph.spin_until(lambda: reports, "diagnostics")
    play(drivers)
    graph.spin_until(lambda: len(frames) >= 25, "frames")
    for index, frame in enumerate(frames[:25]):
        wrist, scene, pad = frame.channels
        assert nanoseconds(frame.header.stamp) == T0 + 40 * index * MS
        assert (frame.missing, pad.valid, wrist.valid) == (["pad"], False, True)
        assert list(wrist.value) == [40 * index] * 6
        assert (wrist.latency_ns, wrist.latency_sigma_ns, wrist.offset_ns) == (2 * MS, 0.25 * MS, 0)
        assert nanoseconds(scene.image_stamp) == T0 + (40 * index + 60) * MS
    assert [v for frame in frames[:25] for v in frame.channels[0].sample_values[::6]] == list(
        range(961)
    )

    def values(status):
        return {pair.key: pair.value for pair in status.values}

    def complete():
        return [r.status for r in reports if values(r.status[0]).get("messages") == "1060"]

    graph.spin_until(complete, "the report")
    wrist, _, pad = complete()[-1]
    assert (float(values(wrist)["jitter_ms"]), values(wrist)["gaps"]) == (0, "0")
    assert (pad.name, pad.level, pad.message) == (
        "contact_rig: pad",
        pad.ERROR,
        "no message on /pad yet",
    )


def test_unstamped_samples_take_simulated_time(start, graph, rig_file):
    rig = rig_file("wrist: {kind: wrench, topic: /wrench}", rest="use_sim_time: true")
    wrenches, clock = (
        graph.publisher("/wrench", WRENCH),
        graph.publisher("/clock", topics.SIM_CLOCK.msgtype),
    )
    start("--rig", rig, program=SYNC)
    frames = listen(graph, topics.FRAMES)
    until(lambda: wrenches.get_subscription_count() and clock.get_subscription_count(), "the node")
    ticks = count(1000 * MS, 5 * MS)

    def simulate():
        clock.publish(encode(topics.SIM_CLOCK.msgtype, clock=stamp(next(ticks))))
        wrenches.publish(wrench(0))
        time.sleep(0.005)  # The simulator's own pace.
        return len(frames) >= 5

    graph.spin_until(simulate, "frames")
    end_ns = next(ticks)
    assert all(1000 * MS <= nanoseconds(frame.header.stamp) < end_ns for frame in frames[:5])


@pytest.mark.upstream
def test_the_rig_file_can_select_the_stock_synchroniser(start, graph, drivers, rig_file):
    rig = rig_file(WRIST, SCENE, rest="sync: {method: message_filters, slop_ms: 5}")
    start("--rig", rig, program=SYNC)
    frames, reports = listen(graph, topics.FRAMES), listen(graph, topics.DIAGNOSTICS)
    graph.spin_until(lambda: reports, "diagnostics")
    play(drivers)
    graph.spin_until(lambda: len(frames) >= 20, "frames")
    for frame in frames:
        true_ms = (nanoseconds(frame.header.stamp) - T0) / MS
        assert true_ms % 40 == 0
        assert frame.channels[0].value[0] == pytest.approx(true_ms, abs=5)


@pytest.mark.upstream
def test_the_filter_takes_message_filters_subscribers(graph, drivers):
    from message_filters import Subscriber

    inputs = [
        Subscriber(graph.node, message_class(WRENCH), "/wrench", qos_profile=2000),
        Subscriber(graph.node, message_class(message_types.IMAGE), "/image", qos_profile=100),
    ]
    sync, pairs = LatencySynchronizer(inputs, 10, 0.02, latencies_ms=[2, 60], max_wait_ms=9000), []
    sync.registerCallback(lambda force, picture: pairs.append(force.wrench.force.x))
    play(drivers)
    graph.spin_until(lambda: len(pairs) == 25, "all pairs")
    assert pairs == list(range(0, 1000, 40))


@pytest.mark.parametrize("script", ["contact-rig-sync", "contact-rig-events"])
def test_the_installed_scripts_run_a_node_alone(script, start, graph, rig_file):
    publisher = graph.publisher("/wrench", WRENCH)
    run = start("--rig", rig_file("wrist: {kind: wrench, topic: /wrench}"), program=[script])
    graph.wait_for_subscribers(publisher, 1)
    assert run.interrupt() == 0, run.output
