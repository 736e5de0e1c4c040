"""One event per physical event, hand by hand; and the state over time."""

from itertools import groupby

import numpy as np
import pytest

from contact_rig.messages.sound import Sound
from contact_rig.messages.types import decode
from contact_rig_events import Proposer, propose, score


def test_channels_that_feel_one_tap_make_one_event(bench):
    t, slow = bench.clock(3), bench.clock(3, 25)
    wave = bench.random.normal(0, 0.002, 48_000)
    wave[[8_000, 16_005]] = 0.5
    sounds = tuple(Sound(16_000, block[:, None]) for block in wave.reshape(-1, 160))
    events = bench.events(
        w=("wrench", bench.wrench(t, 10 * bench.press(t, 1, 2))),
        p=("tactile", bench.pad(t[::4], 10 * bench.press(t[::4], 1, 2))),
        g=("tactile_image", bench.gel(slow, bench.press(slow, 1, 2))),
        m=("audio", bench.samples(t[::10], [], [], payloads=sounds)),
    )
    bench.expect(events, "onset", 1, "release", 2, within=0.04)
    assert (events[0].channels, events[0].fingers) == (("g", "m", "p", "w"), ("g", "p"))
    assert bench.seconds(events[0].time_ns) == pytest.approx(1, abs=0.002)
    assert bench.seconds(events[0].detected_ns) < 1.01


def test_a_held_weight_is_no_contact_and_a_second_grasp_is_a_regrasp(bench):
    t = bench.clock(9, 500)
    grip = 10 * (bench.press(t, 1, 3) + bench.press(t, 4, 5) + bench.press(t, 8, 12))
    events = bench.events(
        w=("wrench", bench.wrench(t, 3 * bench.press(t, 1.5, 2.5, 0.4))),
        a=("tactile", bench.pad(t, grip)),
        b=("tactile", bench.pad(t, grip)),
    )
    bench.expect(
        events, "onset", 1, "release", 3, "onset", 4, "regrasp", 4, "release", 5, "onset", 8
    )


def test_two_hands_are_tracked_apart(bench):
    t = bench.clock(4, 500)
    events = bench.events(
        a=("tactile, hand: left", bench.pad(t, 5 * bench.press(t, 1, 2))),
        b=("tactile, hand: right", bench.pad(t, 5 * bench.press(t, 1.02, 3))),
    )
    assert [(e.hand, e.kind) for e in events] == [
        ("left", "onset"), ("right", "onset"), ("left", "release"), ("right", "release"),
    ]  # fmt: skip


def test_a_finger_that_dies_in_contact_does_not_hold_the_hand(bench):
    t = bench.clock(9, 200)
    grip = 5 * (bench.press(t, 1, 5) + bench.press(t, 7.5, 8.5))
    events = bench.events(
        a=("tactile", bench.pad(t, grip)), b=("tactile", bench.pad(t, grip)[t < 2])
    )
    bench.expect(events, "onset", 1, "release", 5, "onset", 7.5, "release", 8.5)


def test_states_tell_load_and_centre(bench):
    t = bench.clock(3, 400)
    proposer = Proposer(bench.rig(a="tactile", b="tactile"), patience_ns=10**10)
    proposer.push("a", bench.pad(t, 5 * bench.press(t, 0.5, 2), centre=0.25))
    proposer.push("b", bench.pad(t, 5 * bench.press(t, 1, 2)))
    states = proposer.take_states()
    assert [name for name, _ in groupby(s.state for s in states)] == [
        "free",
        "touching",
        "grasped",
        "touching",
        "free",
    ]
    assert 25 <= len(states) <= 40 and proposer.take_states() == []
    held = next(state for state in states if bench.seconds(state.time_ns) > 1.5)
    message = decode("contact_rig_msgs/msg/ContactState", held.encode())
    assert (message.state, message.fingers) == ("grasped", ["a", "b"])
    assert message.load == pytest.approx([5, 5], abs=0.1)
    assert np.hstack([message.centre_x, message.centre_y]) == pytest.approx(
        [0.25, 0, 0, 0], abs=0.04
    )


def test_the_simulated_rig(simulated):
    events = propose(simulated.rig, simulated.blocks(Proposer(simulated.rig).channels))
    scores = score(events, simulated.true_events(), 50)
    assert {kind: result.f1 for kind, result in scores.items()} == dict.fromkeys(scores, 1.0)
    assert scores["onset"].error_ms(100) <= 3 and scores["onset"].delay_ms(100) <= 10
    assert scores["slip"].delay_ms(100) <= 25
    assert sum("environment" in event.evidence for event in events) == 4
