"""The session node, its client and its keys, over real DDS."""

import json
import os
import pty
import select
import subprocess
import sys
import termios
import time
from contextlib import suppress

import pytest
from graph import PATIENCE_S, until

from contact_rig import topics
from contact_rig.errors import RunError
from contact_rig.marks import Mark, MarkError, tare
from contact_rig.messages.types import build, encode, header, stamp
from contact_rig.processes import SESSION_NODE
from contact_rig.ros.interfaces import message_class
from contact_rig_bringup.operator import interface
from contact_rig_bringup.operator.client import MarkClient
from contact_rig_bringup.sim import SimSettings, Simulation
from contact_rig_data.labels import episodes_of, read_marks

NODE = sys.executable, "-m", "contact_rig_bringup.operator.node"
WRIST = "wrist: {kind: wrench, topic: /wrench}"


@pytest.fixture
def client():
    with MarkClient(timeout_s=PATIENCE_S) as client:
        yield client


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def announce(graph, out):
    """What the recorder does once it is recording."""
    out.mkdir()
    (out / "session.yaml").touch()
    publish(graph, topics.SESSION, encode(topics.SESSION.msgtype, data=""))


def publish(graph, topic, *messages):
    publisher = graph.publisher(topic.name, topic.msgtype, latched=True)
    until(publisher.get_subscription_count, f"a subscriber to {topic.name}")
    for data in messages:
        publisher.publish(data)
    return publisher


def diagnostics(state):
    values = [build("diagnostic_msgs/msg/KeyValue", key="watchdog", value=state)]
    fields = {"level": 2, "message": "silent", "hardware_id": "", "values": values}
    status = [
        build("diagnostic_msgs/msg/DiagnosticStatus", name=name, **fields)
        for name in ("contact_rig: wrist", "wrist")
    ]
    return encode(topics.DIAGNOSTICS.msgtype, header=header(0), status=status)


def trigger(graph, name):
    kind = message_class("std_srvs/srv/Trigger")
    caller = graph.node.create_client(kind, f"{interface.SERVICE}/{name}")
    until(caller.service_is_ready, name)
    answer = caller.call_async(kind.Request())
    graph.spin_until(answer.done, "the answer")
    return answer.result()


def test_marks_wait_for_the_recorder_and_survive_a_kill(start, rig_file, graph, client, out, cli):
    words = "--rig", rig_file(WRIST), "--out", out, "--operator", "op7"
    node = start(*words, program=NODE)
    logged, plain = graph.collect(topics.MARKS), graph.collect(topics.EPISODES)
    with pytest.raises(MarkError, match="has not started"):
        client.mark(Mark("start", "push"))
    publish(graph, topics.MARK_REQUESTS, tare("wrist", by="events").encode())
    assert not out.exists()
    announce(graph, out)
    graph.spin_until(lambda: logged, "the tare that was held")
    before_ns = time.time_ns()
    (began,) = cli("mark", "start", "push", "--object", "mug", "--json").json["marks"]
    assert before_ns <= began["time_ns"] <= time.time_ns()
    refused = cli("mark", "grasp", "hook")
    assert (refused.status, "Valid: pinch, power" in refused.err) == (2, True)
    assert trigger(graph, "next_subtask").message == "episode 0: subtask reach"
    graph.spin_until(lambda: plain, "the start")
    (failure,) = client.mark(Mark("failure", "jam", induced=True)).marks
    node.process.kill()
    node.wait()
    assert read_marks(out)[-1] == failure

    node = start(*words, program=NODE)
    publish(graph, topics.MARK_REQUESTS)
    graph.spin_until(lambda: sum(mark.id == 1 for mark in logged) == 2, "the node to resume")
    client.mark(Mark("recovery", "success"))
    client.mark(Mark("end", "success"))
    graph.spin_until(lambda: len(plain) == 2 and logged[-1].kind == "end", "the end")
    assert cli("mark", "status").out == "1 kept | pedal: start\n"
    assert node.interrupt() == 0
    assert read_marks(out) == read_marks(out / "absent", logged)
    (episode,) = episodes_of(read_marks(out), 0, 0)
    assert (episode.operator, episode.outcome, episode.failures[0].recovered) == (
        "op7",
        "success",
        True,
    )


def test_a_trigger_ends_an_episode_once(start, rig_file, graph, client):
    start("--rig", rig_file(WRIST), program=NODE)
    client.mark(Mark("start", "push"))
    assert trigger(graph, "end_success").success
    assert not trigger(graph, "end_success").success
    client.spin_until(lambda: not client.status.open and client.status.kept, PATIENCE_S)
    assert client.status.outcome == "success"


def test_a_mark_waits_for_the_successor_of_a_killed_node(start, rig_file, client):
    words = "--rig", rig_file(WRIST)
    node = start(*words, program=NODE)
    client.mark(tare("wrist"))
    node.process.kill()
    node.wait()
    client.timeout_s = 0.1
    with pytest.raises(RunError, match="No session node answers"):
        client.mark(tare("wrist"))

    client.timeout_s = PATIENCE_S
    start(*words, program=NODE)
    asked_ns = time.time_ns()
    (mark,) = client.mark(Mark("start", "push")).marks
    assert (mark.id, mark.kind) == (1, "start")
    assert asked_ns <= mark.time_ns <= time.time_ns()


def test_an_incident_flags_each_episode_once(start, rig_file, graph, client):
    start("--rig", rig_file(WRIST), program=NODE)
    logged = graph.collect(topics.MARKS)
    client.mark(Mark("start", "push"))
    states = "ok", "stopped", "stopped", "slow", "ok", "slow", "slow"
    publish(graph, topics.DIAGNOSTICS, *map(diagnostics, states))
    graph.spin_until(lambda: len(logged) == 3, "two flags")
    client.mark(Mark("end"))
    client.mark(Mark("start"))
    graph.spin_until(lambda: len(logged) == 6, "a flag on the next episode")
    episodes = episodes_of(map(Mark.from_message, logged), 0, 0)
    assert [[(flag.channel, flag.label) for flag in e.flags] for e in episodes] == [
        [("wrist", "stopped"), ("wrist", "slow")],
        [("wrist", "slow")],
    ]


def test_marks_are_on_a_replays_timeline(start, rig_file, graph, client):
    replay = graph.publisher(topics.REPLAY.name, topics.REPLAY.msgtype, latched=True)
    start("--rig", rig_file(WRIST), program=NODE)
    until(replay.get_subscription_count, "the node")
    replay.publish(encode(topics.REPLAY.msgtype, source="", offset_ns=10**17))
    before_ns = time.time_ns() - 10**17

    def moved():
        with suppress(MarkError):
            return before_ns < client.mark(tare("wrist")).marks[0].time_ns < before_ns + 10**15

    until(moved, "a mark on the bag's timeline")


def test_marks_are_on_simulated_time(start, rig_file, graph, client):
    node = start("--rig", rig_file(WRIST, rest="use_sim_time: true\n"), program=NODE)
    with pytest.raises(MarkError, match="clock has not started"):
        client.mark(tare("wrist"))
    publish(graph, topics.SIM_CLOCK, encode(topics.SIM_CLOCK.msgtype, clock=stamp(5 * 10**9)))
    client.wait()
    assert client.mark(tare("wrist"), ago_s=2).marks[0].time_ns == 3 * 10**9
    assert node.interrupt() == 0


class Terminal:
    def __init__(self, *words):
        self.keyboard, self.line = pty.openpty()
        self.modes, self._unread = termios.tcgetattr(self.line), ""
        command = sys.executable, "-m", "contact_rig_cli", *words
        self.process = subprocess.Popen(
            command, stdin=self.line, stdout=self.line, stderr=self.line
        )

    def type(self, keys, expected):
        os.write(self.keyboard, keys.encode())
        until(lambda: expected in self._read(), f"{expected!r} in the terminal")
        self._unread = self._unread.partition(expected)[2]

    def _read(self):
        if select.select([self.keyboard], [], [], 0)[0]:
            self._unread += os.read(self.keyboard, 4096).decode()
        else:
            assert self.process.poll() is None, self._unread
        return self._unread


@pytest.mark.parametrize("held", [False, True])
def test_keys_in_a_terminal(start, rig_file, graph, out, tmp_path, request, held):
    plan = tmp_path / "plan.yaml"
    plan.write_text("items: [{task: push, object: mug}, {task: taps, induce: slip}]")
    start("--rig", rig_file(WRIST), "--out", out, "--plan", plan, program=NODE)
    terminal = Terminal("mark", "--keys", "--repeat", "1000" if held else "0")
    request.addfinalizer(terminal.process.kill)
    announce(graph, out)
    terminal.type("", "plan 1/2: push mug | pedal: start")
    if held:
        terminal.type("      ", "Episode 0: push mug > reach")
        terminal.type("q", "An episode is open")
        assert [mark.kind for mark in read_marks(out)] == ["start", "subtask"]
    else:
        terminal.type("s", "NOT MARKED: No episode is open")
        terminal.type(" b\x1b[B\x1b[Dsouf2r\n ", "plan 2/2: taps, INDUCE slip and do not recover")
        (episode,) = episodes_of(read_marks(out), 0, 0)
        assert [span.label for span in episode.subtasks][-1] == "retreat"
        assert [event.label for event in episode.events] == ["slip"]
        assert [(f.cause, f.recovered) for f in episode.failures] == [("drop", True)]
        assert (episode.outcome, episode.discarded) == ("success", False)
    os.write(terminal.keyboard, b"q")
    assert terminal.process.wait(PATIENCE_S) == 0
    assert termios.tcgetattr(terminal.line) == terminal.modes


def test_the_simulated_operator_goes_through_the_node(start, rig_file, graph, out):
    settings = {"scenario": "recover", "episodes": 1, "cameras": False}
    rig, offline = rig_file(WRIST), Simulation(SimSettings(**settings))
    node = start("--rig", rig, "--out", out, "--after", "contact_rig_source", program=NODE)
    announce(graph, out)
    words = "--rig", rig, "--settings", json.dumps(settings), "--wait-for", SESSION_NODE
    assert start(*words, program=(sys.executable, "-m", "contact_rig_bringup.sim.node")).wait() == 0
    assert node.interrupt() == 0
    live = read_marks(out)
    first = next(message for message in offline.messages() if message.topic == topics.MARKS.name)
    list(offline.messages(offline.settings.start_ns + live[0].time_ns - first.time_ns))
    assert live == offline.marks
