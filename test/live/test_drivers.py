"""Each driver's node, from its device's protocol to DDS, through losses and an outage."""

import math
import os
import signal
import sys
import time
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from builders import MS, WRENCH
from drivers.fakes import (
    CALIBRATION,
    PAGE,
    SerialPort,
    ago,
    alsa_card,
    anyskin,
    jpeg,
    pcm,
    record,
    video,
)
from graph import alive, until

from contact_rig import topics
from contact_rig.incidents import read_incidents
from contact_rig.messages.types import nanoseconds
from contact_rig.rig import message_types
from contact_rig_data.recording import Recording

NODE = sys.executable, "-m", "contact_rig_bringup.drivers.node"
WORKER = "contact_rig_bringup.drivers.worker"
PATIENT = "timeout_s: 300"


class Driver:
    """A running node, with what it has published on /data and /diagnostics."""

    def __init__(self, start, graph, msgtype, beside):
        self.until = graph.spin_until
        self.messages = graph.collect(topics.Topic("/data", msgtype))
        self.beside = beside and graph.collect(topics.Topic(*beside))
        # Discovery keeps its order, so a report shows that the node knows of the others too.
        self._reports = graph.collect(topics.DIAGNOSTICS)
        self.run = start()
        self.until(lambda: self._reports and all(self._matches(graph)), "diagnostics")

    @staticmethod
    def _matches(graph):
        return [subscription.get_publisher_count() for subscription in graph.node.subscriptions]

    def __getitem__(self, key):
        return {pair.key: pair.value for pair in self._reports[-1].status[0].values}.get(key)

    def reported(self, text):
        states = [report.status[0] for report in self._reports]
        return any(text in state.message and state.level == state.ERROR for state in states)

    def feed(self, send, condition, what):
        """Call ``send`` every few milliseconds, as a device would."""

        def step():
            time.sleep(0.002)
            send()
            return condition()

        self.until(step, what)

    def stop(self):
        worker = self.run.node(WORKER)
        assert self.run.interrupt() == 0, self.run.output
        assert "Traceback" not in self.run.output
        until(lambda: not alive(worker), "the worker to end")


@pytest.fixture
def launch(start, graph, rig_file):
    def run(kind, msgtype, keys, beside=None):
        rig = rig_file(f"sensor: {{kind: {kind}, topic: /data, driver: {{{keys}}}}}")
        words = "--rig", rig, "--channel", "sensor"
        return Driver(lambda: start(*words, program=NODE), graph, msgtype, beside)

    return run


def test_netft_counts_losses_keeps_saturated_values_and_stops_the_box(launch, box):
    driver = launch("wrench", WRENCH, f"{box.keys}, {PATIENT}", ("/data/flagged", WRENCH))
    flagged = driver.beside
    until(box.streaming, "the request")
    numbers = [n for n in range(1, 101) if not 40 <= n < 45]
    before_ns = time.time_ns()
    box.send(*(record(n, 0x80020000 * (n == 70), sample=n) for n in numbers))
    driver.until(
        lambda: flagged and len(driver.messages) == 95 and driver["messages"] == "95", "all"
    )
    forces = [message.wrench.force.x * 1000 for message in driver.messages]
    assert forces == pytest.approx([math.nan if n == 70 else n for n in numbers], nan_ok=True)
    assert flagged[0].wrench.force.x == pytest.approx(0.07)
    assert flagged[0].header == driver.messages[numbers.index(70)].header
    stamps = [nanoseconds(message.header.stamp) for message in driver.messages]
    assert (np.diff([before_ns - 20 * MS, *stamps, time.time_ns()]) > 0).all()
    assert [driver[key] for key in ("lost", "saturated", "serial")] == ["5", "1", "FT00001"]
    driver.stop()
    until(lambda: not box.streaming(), "the stop")


def test_netft_comes_back_from_a_restart_with_its_new_calibration(launch, box):
    driver, numbers = launch("wrench", WRENCH, f"{box.keys}, timeout_s: 0.3"), count(1)

    def send():
        return box.streaming() and box.send(record(next(numbers)))

    driver.feed(send, lambda: driver.messages, "samples")
    box.page = ""
    driver.until(lambda: driver.reported("404"), "the outage")
    box.page, numbers = PAGE.replace("<cfgcpf>1000", "<cfgcpf>500"), count(1)
    driver.feed(send, lambda: driver.messages[-1].wrench.force.z == 6, "the new scale")
    driver.until(lambda: int(driver["reconnects"]) and float(driver["outage_s"]), "the count")


@pytest.mark.parametrize("framing", ["text", "float32"])
def test_serial_taxels_count_losses_and_are_plugged_in_again(launch, tmp_path, framing):
    pytest.importorskip("serial")
    numbers, text = count(1), framing == "text"

    def frame():
        n = next(numbers)
        return f"{n} 25 1 2 {n}\r\n".encode() if text else anyskin([25, 1, 2, n])

    keys = f"framing: {framing}, prefix: [{'counter' * text}], taxels: 1, {PATIENT}"
    keys += ", values: [skip, shear_x, shear_y, normal]"
    with closing(SerialPort(tmp_path / "port")) as port:
        driver = launch(
            "tactile", message_types.TACTILE_ARRAY, f"type: serial, address: port, {keys}"
        )
        driver.feed(lambda: port.write(frame()), lambda: driver.messages, "frames")
        port.write(frame()[-4:])
        driver.feed(lambda: port.write(frame()), lambda: driver["lost"] == "1", "the loss")
        assert driver["damaged"] == "1"
        port.close()
        driver.until(lambda: driver.reported("No such file"), "the outage")
        port.plug()
        driver.feed(lambda: port.write(frame()), lambda: driver["reconnects"] == "1", "the return")
    assert (np.diff([message.normal[0] for message in driver.messages]) > 0).all()
    assert {(m.shear_x[0], m.shear_y[0]) for m in driver.messages} == {(1, 2)}


def test_a_camera_whose_read_hangs_is_opened_again(launch, pipe, tmp_path):
    def stream(shade):
        first = ago(1000)
        return video((first + 40_000 * n, jpeg(shade)) for n in range(12) if n != 8)

    (tmp_path / "gel.yaml").write_text(CALIBRATION)
    keys = "type: uvc, address: pipe, calibration: gel.yaml, timeout_s: 0.5"
    info_topic = "/data/camera_info", message_types.CAMERA_INFO
    driver = launch("tactile_image", message_types.COMPRESSED_IMAGE, keys, info_topic)
    infos = driver.beside
    hung = driver.run.node(WORKER)
    until(lambda: pipe.offer(stream(10)), "the camera to be opened")
    until(lambda: not alive(hung), "the hung worker to end")
    pipe.close()
    until(lambda: pipe.offer(stream(200)), "the camera to be opened again")
    driver.until(lambda: len(infos) == len(driver.messages) == 22, "both streams")
    driver.until(lambda: driver["messages"] == "22", "the report")
    assert [bytes(m.data) for m in driver.messages] == [jpeg(10)] * 11 + [jpeg(200)] * 11
    assert [info.header for info in infos] == [message.header for message in driver.messages]
    assert (driver["lost"], driver["reconnects"], driver.reported("hung")) == ("2", "1", True)
    assert driver.run.interrupt() == 0


def test_a_microphone_is_read_through_alsa_and_outlives_its_worker(launch, pipe, monkeypatch):
    monkeypatch.setenv("ALSA_CONFIG_PATH", alsa_card(pipe))
    keys = f"type: microphone, address: bench, sample_rate: 8000, {PATIENT}"
    driver = launch("audio", message_types.AUDIO_BLOCK, keys)
    until(lambda: pipe.offer(pcm(-400, 800)), "the card to be opened")
    driver.until(lambda: len(driver.messages) == 10, "sound")
    worker = driver.run.node(WORKER)
    os.kill(worker, signal.SIGKILL)
    until(lambda: not alive(worker), "the worker to end")
    pipe.close()
    until(lambda: pipe.offer(pcm(400, 800)), "the card to be opened again")
    driver.until(lambda: len(driver.messages) == 20 and driver["reconnects"] == "1", "more sound")
    assert [v * 2**15 for m in driver.messages for v in m.samples] == list(range(-400, 1200))
    assert {(m.sample_rate, m.channels) for m in driver.messages} == {(8000, 1)}
    driver.stop()


def test_a_worker_that_hangs_ends_with_its_node(launch, pipe):
    driver = launch(
        "camera", message_types.COMPRESSED_IMAGE, f"type: uvc, address: pipe, {PATIENT}"
    )
    until(lambda: pipe.offer(b""), "the camera to be opened")
    worker = driver.run.node(WORKER)
    driver.run.process.kill()
    until(lambda: not alive(worker), "the worker to end")


def test_what_no_retry_can_mend_is_bad_input(start, rig_file):
    driver = "{type: uvc, address: pipe, calibration: absent.yaml}"
    rig = rig_file(f"gel: {{kind: camera, topic: /data, driver: {driver}}}")
    run = start("--rig", rig, "--channel", "gel", program=NODE)
    assert run.wait() == 2
    assert "absent.yaml" in run.output and "Traceback" not in run.output


def test_record_starts_and_restarts_the_driver_and_keeps_flagged_values(
    start, rig_file, box, tmp_path
):
    rig = rig_file(
        f"wrist: {{kind: wrench, topic: /wrench, driver: {{{box.keys}, {PATIENT}}}}}",
        rest="record: {startup_s: 60}",
    )
    run, numbers = (
        start("record", "--rig", rig, "--out", tmp_path / "out", "--override", "a test"),
        count(1),
    )

    def feed_until(condition, what, status=0):
        def fed():
            if box.streaming():
                box.send(record(next(numbers), status))
            return condition()

        until(fed, what)

    def flagged():
        info = Recording(tmp_path / "out").reader.topics.get("/wrench/flagged")
        return info and info.count

    feed_until(lambda: "Recording to" in run.output, "the start")
    feed_until(flagged, "a saturated sample", 0x80020000)
    os.kill(run.node("contact_rig_bringup.drivers.node"), signal.SIGKILL)
    until(
        lambda: any(incident.end_ns for incident in read_incidents(tmp_path / "out")), "the restart"
    )
    assert run.interrupt() == 0, run.output
    assert [incident.node for incident in read_incidents(tmp_path / "out")] == [
        "contact_rig_driver_wrist"
    ]


def test_batched_samples_all_reach_the_bag_and_the_fused_frames(
    start, graph, rig_file, box, tmp_path
):
    keys, numbers = f"{box.keys}, batch_ms: 5, {PATIENT}", count(1)
    rig = rig_file(
        f"wrist: {{kind: wrench, topic: /wrench, driver: {{{keys}}}}}",
        rest="record: {startup_s: 60}",
    )
    frames = graph.collect(topics.FRAMES)
    run = start("record", "--rig", rig, "--out", tmp_path / "out", "--override", "a test")

    def fed():
        if box.streaming():
            box.send(*(record(next(numbers)) for _ in range(5)))
        return "Recording to" in run.output and any(
            len(f.channels[0].sample_times_ns) for f in frames
        )

    graph.spin_until(fed, "frames with samples")
    last = next(numbers)
    box.send(record(last))

    def forces():
        return np.rint(Recording(tmp_path / "out").read("wrist").values[:, :1].ravel() * 1000)

    until(lambda: last in forces(), "the last sample")
    assert run.interrupt() == 0, run.output
    assert list(forces()) == list(range(int(forces()[0]), last + 1))
    assert Recording(tmp_path / "out").reader.topics["/wrench"].count < len(forces())
