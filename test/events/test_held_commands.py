"""The divergence detector beside commands that are sent on change, or give no positions."""

import numpy as np
import pytest

from contact_rig.events import latest_versions
from contact_rig_events import Proposer, propose


def arm_with_two_goals(bench, blocked=False):
    """Goals at 0 s and 1 s. The arm takes 2 s to reach the second, and is pushed at 6 s."""
    t = bench.clock(8, 250)
    goals = bench.joints(np.array([0.0, 1.0]), np.array([[0.0, 0.5], [1.0, 0.5]]))
    progress = np.clip((t - 1.05) / 2, 0, 1)
    achieved = np.column_stack([progress**2 * (3 - 2 * progress), np.full(len(t), 0.5)])
    if blocked:
        achieved[:, 0] = np.minimum(achieved[:, 0], 0.5)
    else:
        achieved[:, 1] += 0.003 * bench.press(t, 6, 7, 0.1)
    return bench.joints(t, achieved + bench.random.normal(0, 1e-5, achieved.shape)), goals


def live(rig, channels, step_ns=10_000_000):
    """Each event as a live run gives it, with the time up to which samples had come."""
    proposer = Proposer(rig)
    times = np.concatenate([samples.time_ns for samples in channels.values()])
    for start_ns in range(times.min(), times.max() + 1, step_ns):
        for name, samples in channels.items():
            due = (samples.time_ns >= start_ns) & (samples.time_ns < start_ns + step_ns)
            for event in proposer.push(name, samples[due]):
                yield event, start_ns + step_ns


def test_the_way_to_a_goal_is_no_contact_and_a_push_long_after_it_is(bench):
    arm, goals = arm_with_two_goals(bench)
    events = bench.events(arm=("joints", arm), goal=("joint_command", goals))
    bench.expect(events, "onset", 6, "release", 7, within=0.02)


def test_an_arm_that_stops_short_of_its_goal_is_in_contact(bench):
    arm, goals = arm_with_two_goals(bench, blocked=True)
    events = bench.events(arm=("joints", arm), goal=("joint_command", goals))
    bench.expect(events, "onset", 2.2, within=0.15)


@pytest.mark.parametrize("step_ms", [10, 700])
def test_live_events_equal_offline_ones_and_do_not_wait_for_the_next_goal(bench, step_ms):
    arm, goals = arm_with_two_goals(bench)
    rig = bench.rig(arm="joints", goal="joint_command")
    heard = list(live(rig, {"arm": arm, "goal": goals}, step_ms * 1_000_000))
    onset = propose(rig, [("arm", arm), ("goal", goals)])[0]
    assert latest_versions(event for event, _ in heard)[0].time_ns == onset.time_ns
    assert bench.seconds(heard[0][1]) < 6.4 + 2 * step_ms / 1000


def test_a_command_of_velocities_does_not_hold_up_the_pads(bench):
    t = bench.clock(4, 100)
    still = np.zeros((len(t), 2))
    rig = bench.rig(arm="joints", jog="joint_command, rate_hz: 100", pad="tactile")
    channels = {
        "arm": bench.joints(t, still),
        "jog": bench.joints(t, still, "velocity"),
        "pad": bench.pad(t, 5 * bench.press(t, 2, 3)),
    }
    onset, heard_ns = next(live(rig, channels))
    assert onset.kind == "onset"
    assert bench.seconds(heard_ns) < 2.1


def test_only_the_arms_own_position_command_is_read(bench):
    others = {
        "arm": "joints",
        "gripper": "gripper",
        "grip_goal": "joint_command, of: gripper",
        "speeds": "joint_command, of: arm, interface: velocity",
        "target": "pose_command, of: arm",
    }
    assert Proposer(bench.rig(**others)).channels == ()
    rig = bench.rig(**others, loose="joint_command", goal="joint_command, of: arm")
    assert Proposer(rig).channels == ("arm", "goal")


def test_a_command_whose_joints_have_no_names_proposes_nothing(bench):
    arm, goals = arm_with_two_goals(bench)
    nameless = goals.at(goals.time_ns, goals.values, ["position.0", "position.1"])
    assert bench.events(arm=("joints", arm), goal=("joint_command", nameless)) == []
