"""Joint angles that wrap are interpolated and subtracted the short way round."""

import numpy as np
import pytest

from contact_rig.angles import unwrapped
from contact_rig.blending import blend
from contact_rig.rig import KINDS, Channel, Rig
from contact_rig.samples import Samples
from contact_rig_data.checks.measure.following import CommandFollowing
from contact_rig_sync.commands.pairing import find_joint_order
from contact_rig_sync.latency import measure_alignment

JOINTS = ("position.shoulder", "position.elbow")
SECONDS = np.arange(0, 12, 0.01)
RIG = Rig(
    "arm",
    {"arm": Channel("joints", "/arm"), "goal": Channel("joint_command", "/goal", of="arm")},
)


def wrapped(radians):
    return (radians + np.pi) % (2 * np.pi) - np.pi


def samples(values):
    return Samples.at(10**18 + np.rint(SECONDS * 1e9).astype(np.int64), values, JOINTS)


def sweep(seconds):
    return np.column_stack([3 + np.sin(1.3 * seconds), 0.5 * np.sin(2.1 * seconds)])


@pytest.mark.parametrize(
    ("start", "end", "quarters"),
    [
        (np.pi - 0.02, 0.02 - np.pi, [np.pi - 0.01, 0.01 - np.pi]),
        (0.02, 2 * np.pi - 0.02, [0.01, 2 * np.pi - 0.01]),
        (178, -178, [179, -179]),
        (358, 2, [359, 1]),
        (4092, 4, [4094, 2]),
    ],
)
def test_between_two_samples_an_angle_goes_the_short_way(start, end, quarters):
    ends = np.array([[[start]] * 2, [[end]] * 2], float)
    assert blend(["position.wrist"], *ends, [0.25, 0.75]).ravel() == pytest.approx(quarters)


@pytest.mark.parametrize(
    ("columns", "kind", "start", "end"),
    [
        (["position.finger"], "joints", [0], [6.1]),
        (["position.rail"], "joints", [0], [355]),
        (["position.motor"], "gripper", [0], [4095]),
        (["position.x"], "pose", [-3.1], [3.1]),
        (["effort.wrist"], "joints", [-3.1], [3.1]),
        (["position.a", "position.b", "position.c"], "joints", [-3.1, 90, 45], [3.1, 90, 45]),
    ],
)
def test_a_real_step_is_no_wrap(columns, kind, start, end):
    middle = blend(columns, np.array(start, float), np.array(end, float), 0.5, KINDS[kind])
    assert middle == pytest.approx(np.add(start, end) / 2)


def test_unwrapping_goes_on_past_missing_values():
    true = sweep(SECONDS)
    true[50:60, 0] = np.nan
    assert unwrapped(wrapped(true), JOINTS) == pytest.approx(true, nan_ok=True)


def test_a_joint_parked_at_the_wrap_does_not_move():
    noise = 2e-4 * np.random.default_rng(0).standard_normal((len(SECONDS), 2))
    following = CommandFollowing(RIG)
    following.push("arm", samples(wrapped(np.pi + noise)))
    following.push("goal", samples(np.full(noise.shape, np.pi)))
    assert following.faults(10**18, 2 * 10**18) == []


@pytest.mark.parametrize("command_wraps", [False, True])
def test_a_command_is_followed_through_a_wrap(command_wraps):
    goal = samples(wrapped(sweep(SECONDS)) if command_wraps else sweep(SECONDS))
    arm = samples(wrapped(sweep(SECONDS - 0.08)))
    assert find_joint_order(goal, arm) == ["shoulder", "elbow"]
    delay = measure_alignment(RIG, [("goal", goal), ("arm", arm)]).channels["goal"].delay
    assert delay.value == pytest.approx(75, abs=2)  # Holding a value ages it by 5 ms.
