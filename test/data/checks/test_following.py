"""Commands against the motion that they drive, on made-up traces of 20 s."""

import numpy as np
import pytest

from contact_rig.episodes import Episode
from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples
from contact_rig_data.checks.measure.following import CommandFollowing
from contact_rig_data.required import FieldWatch
from contact_rig_sync.commands.pairing import find_joint_order

T = np.arange(0, 20, 0.01)
JOINTS = ["pan", "lift", "elbow"]
HOME = np.array([0.3, -1.2, 1.0])
SWEEP = HOME + 0.4 * np.sin(T[:, None] * [0.9, 1.3, 0.6])
STILL = HOME + 0 * SWEEP
POSE = [*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw")]
TWIST = [f"{group}.{axis}" for group in ("linear", "angular") for axis in "xyz"]
WRENCH = [f"{group}.{axis}" for group in ("force", "torque") for axis in "xyz"]


def ns(seconds):
    return np.rint(np.multiply(seconds, 1e9)).astype(np.int64)


def table(values, columns, t=T):
    return Samples.at(ns(t), values, columns)


def joints(values, names=JOINTS, group="position", t=T):
    return table(values, [f"{group}.{name}" for name in names], t)


def goals(*pairs):
    return joints([value for _, value in pairs], ["gripper"], t=[t for t, _ in pairs])


def finger(times, widths):
    noise = np.random.default_rng(0).normal(0, 2e-5, len(T))
    return joints(np.interp(T, times, widths) + noise, ["finger"])


def rig_of(channels):
    return Rig("test", {n: Channel(c[0], f"/{n}", **dict(*c[2:])) for n, c in channels.items()})


def follow(block=333, **channels):
    """Each channel is its kind, its samples and, if it has any, its other keys."""
    following = CommandFollowing(rig_of(channels))
    for name, (_, samples, *_) in channels.items():
        for first in range(0, len(samples), block):
            following.push(name, samples[first : first + block])
    return following


def faults(following, start=5, end=15):
    return [(f.code, f.channel, f.moved_by) for f in following.faults(ns(start), ns(end))]


@pytest.mark.parametrize(
    "command",
    [
        ("joint_command", joints(STILL)),
        ("joint_command", joints(STILL[:1], t=[1])),
        ("joint_command", joints(STILL[:1], t=[18])),
        ("joint_command", joints(0 * STILL, group="velocity")),
        ("joint_command", joints(0 * STILL, group="effort")),
        ("twist_command", table(np.zeros((len(T), 6)), TWIST)),
        ("twist_command", table([[1] * 6, [0] * 6], TWIST, [1, 1.1])),
        ("pose_command", table([[0, 0, 1, 0, 0, 0, w] for w in (1, -1)], POSE, [1, 9])),
    ],
)
def test_a_constant_command_is_a_fault_only_while_the_arm_really_moves(command):
    moving = follow(arm=("joints", joints(SWEEP)), goal=command)
    assert faults(moving) == [("constant_command", "goal", None)]
    assert "--action next-state" in moving.faults(ns(5), ns(15))[0].text
    touched = STILL + 0.03 * (np.abs(T[:, None] - 9) < 1)
    assert faults(follow(arm=("joints", joints(touched)), goal=command)) == []


def test_changing_efforts_do_not_hide_constant_positions():
    columns = [f"{group}.{name}" for group in ("position", "effort") for name in JOINTS]
    desired = ("joint_command", table(np.hstack([STILL, SWEEP]), columns))
    following = follow(arm=("joints", joints(SWEEP)), desired=desired)
    assert faults(following) == [("constant_command", "desired", None)]


def test_a_steady_speed_and_a_constant_wrench_are_no_fault():
    following = follow(
        arm=("joints", joints(HOME + 0.1 * T[:, None])),
        jog=("joint_command", joints([0.1] * 3, group="velocity", t=[0])),
    )
    assert faults(following) == []
    push = ("wrench_command", table(np.zeros((len(T), 6)), WRENCH))
    assert faults(follow(arm=("joints", joints(SWEEP)), push=push)) == []


def test_beside_a_command_that_moves_the_arm_only_a_stale_target_is_named():
    following = follow(
        arm=("joints", joints(SWEEP)),
        desired=("joint_command", joints(STILL)),
        jog=("twist_command", table(np.zeros((len(T), 6)), TWIST)),
        target=("pose_command", table(np.hstack([SWEEP, 0 * SWEEP, 1 + 0 * T[:, None]]), POSE)),
    )
    assert faults(following) == [("constant_command", "desired", "target")]


def test_the_commands_of_two_arms_are_matched_by_their_joint_names():
    other = [f"right_{name}" for name in JOINTS]
    following = follow(
        left=("joints", joints(SWEEP)),
        right=("joints", joints(SWEEP, other)),
        first=("joint_command", joints(STILL, other)),
        second=("joint_command", joints(SWEEP)),
    )
    assert faults(following) == [("constant_command", "first", None)]


@pytest.mark.parametrize(
    ("sent", "times", "widths", "is_fault"),
    [
        ([(1, 0)], [0], [0.08], False),  # Not used.
        ([(1, 0), (4.9, 255)], [5, 6], [0.08, 0], False),  # Finishes its move.
        ([(4.9, 255)], [5, 6], [0.08, 0], False),
        ([(0, 0), (2, 255)], [2, 3, 10, 11], [0.08, 0.04, 0.04, 0], False),  # Loses its object.
        ([(0, 0), (2, 255)], [2, 3, 10, 11], [0.08, 0.04, 0.04, 0.08], True),
        ([(1, 0)], [8, 9], [0.08, 0], True),
        ([(17, 0)], [8, 9], [0.08, 0], True),
    ],
)
def test_a_gripper_may_rest_or_finish_its_move_under_a_constant_goal(sent, times, widths, is_fault):
    following = follow(
        arm=("joints", joints(SWEEP)),
        gripper=("gripper", finger(times, widths)),
        goal=("joint_command", goals(*sent)),
    )
    assert faults(following) == ([("constant_command", "goal", None)] if is_fault else [])


@pytest.mark.parametrize("group", ["position", "velocity"])
def test_an_array_in_another_order_gets_the_right_list_of_joints(group):
    values = SWEEP if group == "position" else np.gradient(SWEEP, T, axis=0)
    arm = joints(SWEEP, t=T + 0.08)
    swapped = joints(values[:, [2, 0, 1]], group=group)
    (fault,) = follow(arm=("joints", arm), goal=("joint_command", swapped)).faults(ns(5), ns(15))
    assert fault.code == "command_order"
    assert "joints: [elbow, pan, lift]" in fault.text
    cured = joints(swapped.values, ["elbow", "pan", "lift"], group)
    assert faults(follow(arm=("joints", arm), goal=("joint_command", cured))) == []
    assert find_joint_order(joints(values[:, [2, 1]], "01", group), arm) == ["elbow", "lift"]


def test_a_finger_that_an_object_holds_back_does_not_hide_the_order():
    arm = joints(np.column_stack([SWEEP, 0 * T + 5]), [*JOINTS, "finger"])
    goals = joints(np.column_stack([SWEEP[:, ::-1], 0 * T + 6]), "0123")
    assert find_joint_order(goals, arm) == ["elbow", "lift", "pan", "finger"]


def test_no_order_is_made_up_for_joints_that_agree_or_do_not_follow():
    twins = joints(SWEEP[:, [0, 0, 2]])
    assert find_joint_order(twins, twins) == JOINTS
    assert find_joint_order(joints(SWEEP[::-1] + 2), joints(SWEEP)) is None


@pytest.mark.parametrize("block", [1, 7, 5000])
def test_a_trace_is_thin_and_keeps_each_change_of_a_rare_command(block):
    pulse = joints((np.abs(T - 3.025) < 0.01) + 2.0 * (T > 7.015), ["gripper"])
    turns = np.where(np.arange(len(T))[:, None] % 5 == [1, 1, 2], SWEEP, np.nan)
    following = follow(block, goal=("joint_command", pulse), arm=("joints", joints(turns)))
    trace = following.trace("goal")
    changed = np.flatnonzero(np.diff(trace.values[:, 0])) + 1
    assert trace.time_ns[changed].tolist() == ns([3.02, 3.04, 7.02]).tolist()
    assert len(trace) == 403
    assert np.isfinite(following.trace("arm").values).sum(axis=0).tolist() == [400] * 3


def missing(**channels):
    episodes = [Episode(i, ns(start), ns(start + 4)) for i, start in enumerate([1, 8, 15])]
    watch = FieldWatch(["goal"], episodes, rig_of(channels))
    for name, (_, samples, *_) in channels.items():
        watch.push(name, samples)
    error = watch.error()
    return (error.absent.get("goal", []), error.default.get("goal", [])) if error else None


def test_a_required_command_is_present_from_its_first_message_unless_it_is_a_stream():
    once = joints(STILL[:1], t=[6])
    assert missing(goal=("joint_command", once)) == ([0], [])
    assert missing(goal=("joint_command", once, {"rate_hz": 100})) == ([0, 1, 2], [])


def test_a_gripper_needs_no_goal_until_it_moves():
    goal = ("joint_command", goals((16, 0)))
    assert missing(goal=goal, gripper=("gripper", finger([16, 17], [0.08, 0]))) is None
    assert missing(goal=goal, gripper=("gripper", finger([9, 10], [0.08, 0]))) == ([1], [])
    assert missing(goal=("joint_command", goals()), gripper=("gripper", finger([0], [1]))) == (
        [0, 1, 2],
        [],
    )


def test_zero_is_a_real_command_unless_it_is_the_only_target_of_an_arm():
    assert missing(goal=("twist_command", table(np.zeros((len(T), 6)), TWIST))) is None
    assert missing(goal=("joint_command", joints(SWEEP * (T[:, None] > 7)))) is None
    assert missing(goal=("joint_command", joints(0 * SWEEP))) == ([], [0, 1, 2])
