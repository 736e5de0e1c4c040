import time

from builders import WRENCH, joints, wrench
from graph import until

from contact_rig.messages.types import encode
from contact_rig.rig import load_rig, message_types
from contact_rig.ros.interfaces import message_class


def test_a_rig_is_drafted_from_the_live_graph(start, graph, tmp_path):
    wrist = graph.publisher("/wrist", WRENCH, reliable=False)
    arm = graph.publisher("/joint_states", message_types.JOINT_STATE)
    graph.publisher("/idle", WRENCH)
    commands = message_class(message_types.FLOAT64_ARRAY)
    graph.node.create_subscription(commands, "/controller/commands", lambda _: None, 1)
    note = graph.publisher("/note", "std_msgs/msg/String", latched=True)
    note.publish(encode("std_msgs/msg/String", data="once"))
    run = start("init", "--out", tmp_path / "rig.yaml", "--seconds", 3)
    sent = [time.time_ns()]

    def sense():
        """Stamps keep a schedule, however busy the machine is."""
        while sent[0] < time.time_ns():
            wrist.publish(wrench(sent[0] - 10**18))
            arm.publish(joints(sent[0], ["shoulder", "elbow"], [1, 2]))
            sent[0] += 10_000_000
        return run.process.poll() is not None

    until(sense, "the draft", every_s=0.005)
    assert run.wait() == 0, run.output
    channels = load_rig(tmp_path / "rig.yaml").channels
    assert {name: (c.kind, c.rate_hz, c.clock) for name, c in channels.items()} == {
        "controller_commands": ("joint_command", None, "rig"),
        "joint_states": ("joints", 100, "rig"),
        "wrist": ("wrench", 100, "device"),
    }
    assert channels["joint_states"].joints == ("shoulder", "elbow")
    assert channels["controller_commands"].joints == ("shoulder", "elbow")
    text = (tmp_path / "rig.yaml").read_text()
    assert "/idle: it is silent" in text
    assert "/note: std_msgs/msg/String, 1 messages" in text
