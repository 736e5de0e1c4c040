"""The causal verdict on samples: what it rejects, what it lets be, and that blocks never matter."""

import numpy as np
import pytest

from contact_rig.messages.columns import POSE_COLUMNS, WRENCH_COLUMNS
from contact_rig.rig import Channel
from contact_rig.samples import Samples
from contact_rig_sync.validity.unusable import SampleJudge, UnusableReason

JOINTS = ("position.shoulder", "position.elbow", "position.wrist")
HAND = tuple(f"{axis}.{i}" for axis in "xyz" for i in range(21))
SECONDS = np.arange(400) / 100


def rejected(kind, columns, values, seconds=SECONDS, **keys):
    """The reason of each rejected row, which must be the same for every size of block."""
    samples = Samples.at(10**18 + np.rint(seconds * 1e9).astype(np.int64), values, columns)
    verdicts = []
    for size in (len(samples), 1, 7):
        judge = SampleJudge(Channel(kind, "/topic", **keys))
        blocks = [samples[start : start + size] for start in range(0, len(samples), size)]
        verdicts.append(np.concatenate([judge.judge(block) for block in blocks]).tolist())
    assert verdicts[0] == verdicts[1] == verdicts[2]
    return {row: UnusableReason(reason) for row, reason in enumerate(verdicts[0]) if reason}


def noise(width, sigma):
    return sigma * np.random.default_rng(0).standard_normal((len(SECONDS), width))


def arm():
    return [1.0, -1.5, 0.7] + 0.3 * np.sin(SECONDS)[:, None] + noise(3, 1e-4)


def pose():
    position = [0.4, 0.1, 0.2] + 0.1 * np.sin(SECONDS)[:, None]
    return np.hstack([position, np.tile([0, 0.6, 0, 0.8], (len(SECONDS), 1))])


def test_values_that_are_absent_saturated_or_absurd():
    wrench = 8 + noise(6, 0.1)
    wrench[:, 5] = np.nan  # An axis that it never has.
    wrench[[10, 20, 30, 40], 2] = np.nan, np.inf, -50, 1e30
    assert rejected("wrench", WRENCH_COLUMNS, wrench, saturation=(50,)) == {
        10: UnusableReason.NAN,
        20: UnusableReason.NAN,
        30: UnusableReason.SATURATED,
        40: UnusableReason.SATURATED | UnusableReason.IMPLAUSIBLE,
    }


def test_a_signal_may_hold_anything_that_a_dataset_can():
    values = np.full((len(SECONDS), 1), 1e30)
    values[5] = 1e39
    assert rejected("signal", ("data.0",), values) == {5: UnusableReason.IMPLAUSIBLE}


def test_a_noisy_wrench_that_drops_to_exact_zeros():
    wrench = 8 + noise(6, 0.1)
    wrench[100:200] = wrench[205:210] = 0
    rows = [*range(100, 200), *range(205, 210)]
    assert rejected("wrench", WRENCH_COLUMNS, wrench) == dict.fromkeys(rows, UnusableReason.ZEROS)


@pytest.mark.parametrize("sensor", ["dead band", "coarse counts", "simulated"])
def test_a_wrench_that_may_rest_at_zero(sensor):
    press = 10 * np.sin(2 * SECONDS + 1).clip(min=0)[:, None] * np.ones(6)
    noisy = press + noise(6, 0.4)
    wrench = {
        "dead band": np.where(np.abs(noisy) > 2, noisy, 0),
        "coarse counts": np.rint(noisy),
        "simulated": press,
    }[sensor]
    assert rejected("wrench", WRENCH_COLUMNS, wrench) == {}


@pytest.mark.parametrize("unit", [1, 180 / np.pi, 4096 / (2 * np.pi)])
@pytest.mark.parametrize("is_parked", [False, True])
def test_a_second_publisher_of_the_same_joints(unit, is_parked):
    joints = unit * (np.tile([1.0, -1.5, 0.7], (len(SECONDS), 1)) if is_parked else arm())
    joints[35::10] = 0
    assert rejected("joints", JOINTS, joints) == dict.fromkeys(
        range(35, 400, 10), UnusableReason.JUMP
    )


def test_after_a_lasting_jump_the_new_place_is_believed():
    joints = arm()
    joints[100:, 1] += 1
    assert rejected("joints", JOINTS, joints) == dict.fromkeys([100, 101, 102], UnusableReason.JUMP)


def test_joints_that_take_turns_each_have_their_own_past():
    joints = arm()
    joints[::2, :2] = joints[1::2, 2] = np.nan
    joints[200, 2] += 1
    assert rejected("joints", JOINTS, joints) == {200: UnusableReason.JUMP}


@pytest.mark.parametrize("motion", ["wrap", "wheel", "slow sensor", "switch", "coarse", "degrees"])
def test_real_motion_is_no_jump(motion):
    joints = arm()
    if motion == "wrap":
        joints[:, 0] = (2 * np.pi + noise(1, 2e-4)[:, 0]) % (2 * np.pi) - np.pi
    elif motion == "wheel":
        joints[:, 0] = 10 * SECONDS**2
    elif motion == "slow sensor":
        joints = np.repeat(np.sin(3 * SECONDS[::20, None]) * [1, 0.5, 1], 20, axis=0)
    elif motion == "switch":
        joints[:, 2] = SECONDS % 2 > 1
    elif motion == "coarse":
        joints = np.rint(joints * 20) / 20
    else:
        joints = 90 + 80 * np.sin(4 * SECONDS)[:, None] * [1, -1, 0.5]
    assert rejected("joints", JOINTS, joints) == {}


@pytest.mark.parametrize("kind", ["gripper", "joint_command"])
def test_grippers_and_commands_may_step(kind):
    assert rejected(kind, JOINTS, arm() + (SECONDS % 2 > 1)[:, None]) == {}


@pytest.mark.parametrize("sent", [[0] * 7, [0] * 6 + [1], [0.4, 0.1, 0.2, 0, 0, 0, 0]])
def test_what_a_tracker_sends_for_a_lost_marker(sent):
    poses = pose()
    poses[100:150] = sent
    lost = dict.fromkeys(range(100, 150), UnusableReason.LOST)
    assert rejected("object_pose", POSE_COLUMNS, poses) == lost


def test_a_pose_may_rest_at_the_origin_and_flip_its_quaternions_sign():
    poses = pose()
    poses[:, :3] = 0.2 * np.sin(3 * SECONDS).clip(min=0)[:, None]
    poses[::3, 3:] *= -1
    assert rejected("pose", POSE_COLUMNS, poses) == {}


def test_a_pose_that_leaps_or_flips():
    poses = pose()
    poses[100, 0] += 0.3
    poses[200, 3:] = 0.8, 0, -0.6, 0
    assert rejected("pose", POSE_COLUMNS, poses) == {
        100: UnusableReason.JUMP,
        200: UnusableReason.JUMP,
    }


def test_a_hand_of_zeros_is_lost():
    hand = 0.3 + noise(63, 0.001)
    hand[50] = 0
    assert rejected("hand", HAND, hand) == {50: UnusableReason.LOST}
