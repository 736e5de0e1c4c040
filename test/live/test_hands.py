import time
from itertools import count

import numpy as np
from hands_builders import POSE, Grasp, pose_message

from contact_rig import topics
from contact_rig.messages.hands import encode_contact_map, encode_hand
from contact_rig.rig import message_types
from contact_rig.yaml_syntax import yaml_text
from contact_rig_data.hands.scene import Scene
from contact_rig_data.recording import Recording

HELD, PERIOD_NS = 80, 10**9 // 30


def test_two_hands_and_no_force_are_fused_and_recorded(start, graph, tmp_path):
    grasp, rig, out = Grasp(), tmp_path / "rig.yaml", tmp_path / "s"
    rig.write_text(yaml_text(grasp.rig(tmp_path)))
    kinds_of = {
        "/hands": message_types.HAND,
        "/bar/pose": POSE,
        "/bar/contact": message_types.CONTACT_MAP,
    }
    hands, poses, maps = (graph.publisher(*pair) for pair in kinds_of.items())
    frames, stamps, turn = graph.collect(topics.FRAMES), [0], count()

    def whole():
        return [frame for frame in frames if not len(frame.missing)]

    def perform(done):
        if (now := time.time_ns()) >= stamps[-1] + PERIOD_NS:
            stamps.append(now)
            hidden = np.arange(21) == next(turn) % 2
            hands.publish(encode_hand(now, grasp.right[HELD], "right", "world", occluded=hidden))
            hands.publish(encode_hand(now, grasp.left[HELD], "left", "world"))
            poses.publish(pose_message(now, grasp.poses[HELD]))
            maps.publish(encode_contact_map(now, grasp.contact[HELD], "wood_box", "right"))
        assert run.process.poll() is None, run.output
        return done

    run = start("record", "--rig", rig, "--out", out, "--override", "a test")
    graph.spin_until(lambda: perform("Recording to" in run.output), "recording")
    frames.clear()
    graph.spin_until(lambda: perform(len(whole()) >= 10), "whole frames")
    assert run.interrupt() == 0, run.output

    for frame in whole():
        right, left, _, touch = (dict(zip(c.columns, c.value, strict=True)) for c in frame.channels)
        assert {right["occluded.0"], right["occluded.1"]} == set(touch.values()) == {0, 1}
        assert right["y.0"] < 0.1 < left["y.0"]
    scene = Scene(Recording(out))
    assert (out / "objects" / "wood_box.obj").read_bytes() == (tmp_path / "bar.obj").read_bytes()
    for name, points in (("right", grasp.right[HELD]), ("left", grasp.left[HELD])):
        assert set(scene.hands[name].time_ns.tolist()) <= set(stamps)
        assert (scene.hands[name].points == points).all()
    assert (scene.maps["touch"].touched[-1] == np.flatnonzero(grasp.contact[HELD])).all()
