"""Commands, leaders, IMUs and signals, on a made-up arm that follows its commands 80 ms later."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples
from contact_rig_sync.latency import calibrate_latency, measure_alignment

T = np.arange(0, 16, 0.004)
DELAY_S = 0.08
JOINTS = ["pan", "lift", "elbow", "wrist"]
POSE = [*(f"position.{axis}" for axis in "xyz"), *(f"orientation.{axis}" for axis in "xyzw")]


def vectors(*groups):
    return [f"{group}.{axis}" for group in groups for axis in "xyz"]


def per_joint(*groups):
    return [f"{group}.{joint}" for group in groups for joint in JOINTS]


def angles(t):
    """Smooth moves between random places, with pauses."""
    random = np.random.default_rng(0)
    starts = np.cumsum(random.uniform(1, 1.6, 11))
    moves = np.diff(random.uniform(-0.3, 0.3, (12, 4)), axis=0)
    share = np.clip((t[:, None] - starts) / random.uniform(0.5, 1, 11), 0, 1)
    return [0.3, -1.0, 1.4, 0.6] + share**3 * (10 - 15 * share + 6 * share**2) @ moves


def pose(t):
    pan, lift, elbow, wrist = angles(t).T
    reach = 0.4 * np.cos(lift) + 0.4 * np.cos(lift + elbow)
    height = 0.4 * np.sin(lift) + 0.4 * np.sin(lift + elbow)
    turn = Rotation.from_euler("ZY", np.column_stack([pan, lift + elbow + wrist])).as_quat()
    return np.column_stack([reach * np.cos(pan), reach * np.sin(pan), height, turn])


def rate(function):
    return lambda t: (function(t + 1e-3) - function(t - 1e-3)) / 2e-3


def twist(t):
    after, before = (Rotation.from_quat(pose(t + step)[:, 3:]) for step in (1e-3, -1e-3))
    return np.hstack([rate(pose)(t)[:, :3], (after * before.inv()).as_rotvec() / 2e-3])


def turned(function):
    """The same vectors in a frame that is turned by a right angle."""
    return lambda t: function(t)[:, [1, 0, 2, 4, 3, 5]] * [1, -1, 1, 1, -1, 1]


def push(t):
    return 10 * angles(t)[:, [0, 1, 2, 3, 3, 3]] * [1, 1, 1, 0.01, 0, 0]


def table(t, values, columns):
    return Samples.at(np.rint((100 + t) * 1e9), values, columns)


def sent(function, columns, period=0.02):
    """A command that, held for each period, is on average the function."""
    t = np.arange(0, T[-1], period)
    return table(t, function(t + period / 2), columns)


def measured(function, columns, noise=1e-5, delay=DELAY_S):
    values = function(T - delay)
    return table(T, values + np.random.default_rng(1).normal(0, noise, values.shape), columns)


def recording(**channels):
    """Each channel is its kind, its samples and, if it has any, its other keys."""
    rig = Rig("test", {n: Channel(c[0], f"/{n}", **dict(*c[2:])) for n, c in channels.items()})
    return rig, [(name, channel[1]) for name, channel in channels.items()]


ARM = "joints", measured(angles, per_joint("position"))
TOOL = "pose", measured(pose, POSE)
WRENCH = vectors("force", "torque")
TWIST = vectors("linear", "angular")
WRIST = "wrench", measured(push, WRENCH, 0.02)
TORQUES = "joints", measured(lambda t: np.hstack([angles(t)] * 2), per_joint("position", "effort"))
CASES = {
    "positions": ("joint_command", sent(angles, per_joint("position")), ARM),
    "positions at 10 Hz": ("joint_command", sent(angles, per_joint("position"), 0.1), ARM),
    "velocities": ("joint_command", sent(rate(angles), per_joint("velocity")), ARM),
    "efforts": ("joint_command", sent(angles, per_joint("effort")), TORQUES),
    "efforts to motion": ("joint_command", sent(rate(rate(angles)), per_joint("effort")), ARM),
    "pose": ("pose_command", sent(pose, POSE), TOOL),
    "pose to joints": ("pose_command", sent(pose, POSE), ARM),
    "twist": ("twist_command", sent(twist, TWIST), TOOL),
    "twist in another frame": ("twist_command", sent(turned(twist), TWIST), TOOL),
    "twist to joints": ("twist_command", sent(twist, TWIST), ARM),
    "wrench": ("wrench_command", sent(lambda t: -push(t), WRENCH), WRIST),
    "wrench in another frame": ("wrench_command", sent(turned(push), WRENCH), WRIST),
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_command_has_its_delay_and_no_verdict(case):
    kind, samples, driven = CASES[case]
    goal = measure_alignment(*recording(goal=(kind, samples), driven=driven)).channels["goal"]
    assert (goal.verdict, goal.offset_ms, goal.delay.channel) == ("command", None, "driven")
    assert goal.delay.value == pytest.approx(80, abs=3)


@pytest.mark.parametrize("case", ["positions", "velocities", "pose to joints", "wrench"])
def test_a_command_that_nothing_follows_has_no_delay(case):
    kind, samples, driven = CASES[case]
    backwards = Samples.at(samples.time_ns, samples.values[::-1], samples.columns)
    goal = measure_alignment(*recording(goal=(kind, backwards), driven=driven)).channels["goal"]
    assert goal.delay.value is None
    assert "does not clearly follow" in goal.delay.reason


@pytest.mark.parametrize("travel_s", [0.001, 0.6])
@pytest.mark.parametrize("goals", [[(1, 0), (5, 255)], [(5, 255), (9, 0)], [(5, 255)]])
def test_a_gripper_goal_in_other_units_is_timed_to_the_start_of_the_motion(goals, travel_s):
    def width(t):
        closed = np.clip((t - 5) / travel_s, 0, 1)
        if (9, 0) in goals:
            closed -= np.clip((t - 9) / travel_s, 0, 1)
        return (0.08 - 0.05 * closed)[:, None]

    times, values = np.array(goals, float).T
    rig, blocks = recording(
        arm=ARM,
        gripper=("gripper", measured(width, ["position.finger"], delay=0.15)),
        goal=("joint_command", table(times, values, ["position.gripper"])),
    )
    delay = measure_alignment(rig, blocks).channels["goal"].delay
    assert (delay.value, delay.channel) == (pytest.approx(150, abs=3), "gripper")


def test_a_gripper_that_an_object_stops_does_not_seem_to_lead_its_goal():
    def goal(t):
        share = np.clip((t[:, None] - 5) / 0.6, 0, 1)
        return 0.08 * (1 - share**2 * (3 - 2 * share))

    gripper = measured(lambda t: np.maximum(goal(t), 0.025), ["position.finger"], delay=0.005)
    rig, blocks = recording(
        gripper=("gripper", gripper), goal=("joint_command", sent(goal, ["position.finger"], 0.002))
    )
    delay = measure_alignment(rig, blocks).channels["goal"].delay
    assert delay.value is None or delay.value > -delay.sigma - 1


def test_a_delay_is_measured_through_lost_messages_and_in_a_long_session():
    def swing(t):
        return 0.3 * np.sin(t[:, None] * [1.1, 1.9, 2.3, 3.1])

    t = np.arange(0, 300, 0.02)
    goals = table(t, swing(t + 0.01), per_joint("position"))[t % 9 > 0.8]
    arm = table(t, swing(t - DELAY_S), per_joint("position"))
    found = measure_alignment(*recording(arm=("joints", arm), goal=("joint_command", goals)))
    assert found.channels["goal"].delay.value == pytest.approx(80, abs=2)


def test_calibration_takes_the_arms_latency_out_of_the_delay():
    late_arm = "joints", measured(angles, per_joint("position"), delay=DELAY_S + 0.03)
    rig, blocks = recording(goal=CASES["positions"][:2], arm=late_arm, tool=TOOL)
    result = calibrate_latency(rig, blocks, "tool")
    assert result.latency_ms["arm"].value == pytest.approx(30, abs=1)
    assert result.latency_ms["goal"].value is None
    assert result.delay_ms["goal"].value == pytest.approx(80, abs=2)
    assert calibrate_latency(rig, blocks).against == "arm"
    with pytest.raises(ChannelError, match="Choose one of arm, tool"):
        calibrate_latency(rig, blocks, "goal")


@pytest.mark.parametrize("stored_ms", [0.0, -79.0])
def test_a_leader_that_is_declared_as_joints_gets_no_latency(stored_ms):
    leader = measured(angles, per_joint("position"), 1e-3, delay=stored_ms / -1e3)
    rig, blocks = recording(gello=("joints", leader, {"latency_ms": stored_ms}), arm=ARM, tool=TOOL)
    result = calibrate_latency(rig, blocks)
    assert result.against == "arm"
    assert result.latency_ms["gello"].value is None
    assert "'kind: joint_command' and 'of: arm'" in result.latency_ms["gello"].reason
    assert measure_alignment(rig, blocks).channels["gello"].verdict == "command"


def test_a_second_report_of_one_arm_or_a_second_arm_is_no_leader():
    copy = "joints", measured(angles, per_joint("position"), delay=DELAY_S + 0.004)
    other = "joints", measured(lambda t: angles(t) + 0.5, per_joint("position"), delay=0)
    assert calibrate_latency(*recording(arm=ARM, copy=copy, other=other)).delay_ms == {}


@pytest.mark.parametrize("mover", [ARM, TOOL])
def test_an_imu_is_timed_by_the_arms_acceleration_and_a_signal_is_not_judged(mover):
    def felt(t):
        acceleration = rate(rate(pose))(t)[:, :3] + [0, 0, 9.81]
        return Rotation.from_quat(pose(t)[:, 3:]).inv().apply(acceleration)

    imu = "imu", measured(felt, vectors("linear_acceleration"), 0.02, DELAY_S + 0.012)
    gain = "signal", measured(angles, per_joint("value"))
    rig, blocks = recording(gain=gain, imu=imu, mover=mover)
    result = calibrate_latency(rig, blocks, "mover")
    assert result.latency_ms["imu"].value == pytest.approx(12, abs=2)
    assert result.latency_ms["gain"].value is None
    assert measure_alignment(rig, blocks).channels["gain"].verdict == "untimed"
