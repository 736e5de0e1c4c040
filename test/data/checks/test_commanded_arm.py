"""The command line on bags of an arm that follows a headerless array 80 ms later."""

import numpy as np
import pytest
from builders import T0, WRENCH, joints, vector, wrench, write_bag

from contact_rig.messages.types import build, encode, header
from contact_rig.rig import load_rig
from contact_rig.rig.message_types import FLOAT32, FLOAT64_ARRAY, IMU, JOINT_STATE, JOINT_TRAJECTORY

NAMES = ["pan", "lift", "elbow"]
T = np.arange(0, 12, 0.004)
SENT = np.arange(0, 12, 0.01)
RIG = """name: ur
channels:
  wrist: {kind: wrench, topic: /wrench}
  arm: {kind: joints, topic: /joint_states}
  arm_command: {kind: joint_command, topic: /commands, of: arm, joints: [pan, lift, elbow]}
  stiffness: {kind: signal, topic: /stiffness}
"""
GRIPPER = """  gripper: {kind: gripper, topic: /gripper}
  goal: {kind: joint_command, topic: /goal, of: gripper}
"""


def path(t):
    return [0.3, -1.0, 1.4] + 0.3 * np.sin(t[:, None] * [1.1, 1.9, 2.7])


def with_pause(t):
    """The operator slows down, lets go from 5 s to 7 s, and goes on from there."""
    speed = np.clip(np.abs(SENT - 6) - 1, 0, 0.5) / 0.5
    return path(np.interp(t, SENT, np.cumsum(speed) * 0.01))


def rows(times, messages):
    return [(T0 + round(t * 1e9), data) for t, data in zip(times, messages, strict=True)]


def stamped(encoder, values):
    stamps = [T0 + round(t * 1e9) for t in T]
    return rows(T, map(encoder, stamps, values))


def joint_states(names, values, efforts=None):
    efforts = [()] * len(T) if efforts is None else efforts
    pairs = zip(values, efforts, strict=True)
    return JOINT_STATE, stamped(lambda stamp, p: joints(stamp, names, p[0], (), p[1]), pairs)


def array(values):
    layout = build("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    return encode(FLOAT64_ARRAY, layout=layout, data=np.array(values, float))


def numbers(times, values):
    return FLOAT32, rows(times, [encode(FLOAT32, data=value) for value in values])


@pytest.fixture
def bag(tmp_path):
    """``bag(...)`` writes a bag and its rig file, and returns the words that name them."""

    def write(motion=path, command=None, sent=SENT, rig=RIG, stall_s=0.0, **more):
        random = np.random.default_rng(0)
        presses = sum(np.interp(T - t, [0, 0.03, 0.5, 0.53], [0, 9, 9, 0]) for t in (2, 3.3, 8, 10))
        force = presses[:, None] * [0, 0, 1, 0, 0, 0] + random.normal(0, 0.02, (len(T), 6))
        efforts = presses[:, None] * [0.1, 0.5, 0.3] + random.normal(0, 0.01, (len(T), 3))
        goals = (command or motion)(sent + 0.005)
        streams = {
            "/wrench": (WRENCH, stamped(wrench, force)),
            "/joint_states": joint_states(NAMES, motion(T - 0.08), efforts),
            "/commands": (FLOAT64_ARRAY, rows(sent, map(array, goals))),
            "/stiffness": numbers(SENT[::5], [300.0] * len(SENT[::5])),
        }
        for topic, (msgtype, messages) in streams.items():
            # From 4 s on, messages fall behind by up to ``stall_s``.
            late = [
                (t + round(np.clip((t - T0 - 4e9) / 2, 0, stall_s * 1e9)), m) for t, m in messages
            ]
            streams[topic] = msgtype, late
        write_bag(tmp_path / "bag", streams | {f"/{name}": s for name, s in more.items()})
        (tmp_path / "rig.yaml").write_text(rig)
        return tmp_path / "bag", "--rig", tmp_path / "rig.yaml"

    return write


def found(result):
    return [(f["severity"], f["code"], f["channel"]) for f in result.json["findings"]]


def test_a_clean_bag_passes_with_its_delay_through_a_pause(cli, bag, tmp_path):
    words = bag(with_pause, sent=SENT[(np.abs(SENT - 6) > 1) & (SENT > 1.2)])
    result = cli("check", *words, "--json", "--report", tmp_path / "report.html")
    assert found(result) == []
    assert result.json["verdict"] == "passed"
    delay_ms = result.json["channels"]["arm_command"]["delay_ms"]
    assert delay_ms == pytest.approx(80, abs=2)
    assert f"{delay_ms:.1f}" in (tmp_path / "report.html").read_text()
    assert f"{delay_ms:.1f}" in cli("check", *words).out
    summary = cli("inspect", *words, "--json").json["channels"]["arm_command"]
    assert (summary["gaps"], summary["notes"]) == (0, [])


@pytest.mark.parametrize(
    ("topic", "closed", "verdict"),
    [
        (None, 0.03, "passed"),
        ("/both", 0.03, "passed"),
        ("/gripper", 0.08, "passed"),
        ("/gripper", 0.03, "unverified"),
    ],
    ids=["arm alone", "in the arm's messages", "never moves", "moves by itself"],
)
def test_only_what_has_a_timing_of_its_own_needs_verifying(cli, bag, topic, closed, verdict):
    width = np.interp(T, [6.12, 6.7], [0.08, closed])[:, None]
    both = joint_states([*NAMES, "finger"], np.hstack([path(T - 0.08), width]))
    rig = f"""name: ur
channels:
  arm: {{kind: joints, topic: /both, joints: [{", ".join(NAMES)}]}}
  arm_command: {{kind: joint_command, topic: /commands}}
"""
    if topic:
        rig += f"  gripper: {{kind: gripper, topic: {topic}, joints: [finger]}}\n"
    words = bag(rig=rig, both=both, gripper=joint_states(["finger"], width))
    result = cli("check", *words, "--json")
    assert result.json["verdict"] == verdict, found(result)


def test_a_finger_that_is_first_commanded_late_is_no_constant_command(cli, bag):
    def command(time_ns, target):
        names = NAMES if time_ns < T0 + 6e9 else [*NAMES, "finger"]
        return joints(time_ns, names, [*target, 0.03][: len(names)])

    width = np.interp(T, [6.12, 6.7], [0.08, 0.03])[:, None]
    rig = RIG.replace("/commands", "/named") + "  gripper: {kind: gripper, topic: /gripper}\n"
    named = JOINT_STATE, stamped(command, path(T))
    words = bag(rig=rig, named=named, gripper=joint_states(["finger"], width))
    assert cli("check", *words, "--json").json["passed"]


def test_a_gripper_goal_that_is_sent_twice_has_a_delay_and_no_finding(cli, bag):
    width = np.interp(T, [6.12, 6.7], [0.08, 0.03])[:, None]
    gripper = joint_states(["finger"], width)
    words = bag(rig=RIG + GRIPPER, gripper=gripper, goal=numbers([2, 6], [0.0, 1.0]))
    result = cli("check", *words, "--json")
    assert [finding for finding in found(result) if finding[2] != "gripper"] == []
    assert result.json["channels"]["goal"]["delay_ms"] == pytest.approx(120, abs=3)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"command": lambda t: path(0 * t)}, "constant_command"),
        ({"command": lambda t: path(t)[:, ::-1]}, "command_order"),
        ({"command": lambda t: path(t - 0.11)}, "command_late"),
        ({"sent": SENT[np.abs(SENT - 8.2) > 0.3]}, "gap"),
    ],
)
def test_a_faulty_command_is_one_error(cli, bag, change, code):
    result = cli("check", *bag(**change), "--json")
    assert found(result) == [("error", code, "arm_command")]
    assert result.status == 1


def test_a_pause_that_the_arm_shares_is_no_loss_even_if_the_target_then_leaps(cli, bag):
    def leaping(t):
        return path(np.where(np.abs(t - 6) < 0.5, 5.5, t))

    sent = SENT[np.abs(SENT - 6) > 0.495]
    assert "arm_command" not in [
        f[2] for f in found(cli("check", *bag(leaping, sent=sent), "--json"))
    ]


def test_a_command_without_stamps_is_misplaced_when_everything_arrives_late(cli, bag):
    result = cli("check", *bag(stall_s=0.6), "--json")
    assert ("error", "command_backlog", "arm_command") in found(result)


def test_a_stream_with_a_declared_rate_may_not_pause(cli, bag):
    rig = RIG.replace("of: arm,", "of: arm, rate_hz: 100,")
    words = bag(with_pause, sent=SENT[np.abs(SENT - 6) > 1], rig=rig)
    assert found(cli("check", *words, "--json")) == [("error", "gap", "arm_command")]


def test_write_leaves_commands_leaders_and_signals_alone(cli, bag, tmp_path):
    leader = "  gello: {kind: joints, topic: /gello}\n"
    words = bag(rig=RIG + leader, gello=joint_states(NAMES, path(T)))
    before = load_rig(words[2]).channels
    result = cli("calibrate", "latency", *words, "--write", "--json", "--plot", tmp_path / "p.svg")
    after = load_rig(words[2]).channels
    assert [name for name in after if after[name] != before[name]] == ["wrist", "arm"]
    assert result.json["delay_ms"]["arm_command"]["value"] == pytest.approx(80, abs=2)
    assert "kind: joint_command" in result.err
    assert found(cli("check", *words, "--json")) == [("error", "undeclared_command", "gello")]


def trajectory(start_s, times):
    def point(t):
        none = np.empty(0)
        after = build("builtin_interfaces/msg/Duration", sec=int(t), nanosec=round(t % 1 * 1e9))
        rest = {"velocities": none, "accelerations": none, "effort": none, "time_from_start": after}
        positions = path(np.array([start_s + t]))[0]
        return build("trajectory_msgs/msg/JointTrajectoryPoint", positions=positions, **rest)

    points = [point(t) for t in times]
    return encode(JOINT_TRAJECTORY, header=header(0), joint_names=NAMES, points=points)


def test_trajectories_and_an_imu_pass(cli, bag):
    def imu(stamp_ns, acceleration):
        turn = build("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0)
        parts = {"orientation": turn, "angular_velocity": vector()}
        parts["linear_acceleration"] = vector(*acceleration)
        covariances = {f"{name}_covariance": np.zeros(9) for name in parts}
        return encode(IMU, header=header(stamp_ns), **parts, **covariances)

    def shaken(t):
        return path(t) + 0.01 * np.sin(t[:, None] * [11, 13, 17])

    t = T - 0.08
    felt = (shaken(t + 0.01) - 2 * shaken(t) + shaken(t - 0.01)) / 0.01**2
    felt += np.random.default_rng(1).normal(0, 0.01, felt.shape)
    plans = [trajectory(start_s, np.arange(0, 4.01, 0.125)) for start_s in (0, 4, 8)]
    words = bag(
        shaken,
        rig=RIG + "  imu: {kind: imu, topic: /imu}\n",
        imu=(IMU, stamped(imu, felt)),
        commands=(JOINT_TRAJECTORY, rows([0, 4, 8], plans)),
    )
    result = cli("check", *words, "--json")
    assert found(result) == []
    assert result.json["channels"]["imu"]["alignment"] == "aligned"
    assert result.json["channels"]["arm_command"]["delay_ms"] == pytest.approx(80, abs=8)
    assert cli("inspect", *words, "--json").json["channels"]["imu"]["notes"] == []
