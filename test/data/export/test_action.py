"""From each type of command, in a bag that rosbags wrote, to the exact action."""

import numpy as np
import pytest
from builders import MS, T0
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation
from signals import elapsed, ticks

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.messages.types import standard_types

STORE = get_typestore(Stores.ROS2_JAZZY)
JOG = "control_msgs/msg/JointJog"
JOG_FIELDS = "string[] joint_names\nfloat64[] displacements\nfloat64[] velocities\nfloat64 duration"
STORE.register(get_types_from_msg(f"std_msgs/Header header\n{JOG_FIELDS}", JOG))
JOINTS = ["pan", "lift", "elbow"]
ARM = {"arm": "kind: joints"}
GRIPPER = {"gripper": "kind: gripper"}
SENT = ticks(20, 4)
LAG_NS = 80 * MS


def make(msgtype, **fields):
    return STORE.types[msgtype.replace("/", "/msg/")](**fields)


def header(time_ns, frame=""):
    stamp = make("builtin_interfaces/Time", sec=time_ns // 10**9, nanosec=time_ns % 10**9)
    return make("std_msgs/Header", stamp=stamp, frame_id=frame)


def xyz(values, msgtype="geometry_msgs/Vector3"):
    return make(msgtype, **dict(zip("xyzw", map(float, values), strict=False)))


def joint_state(time_ns, names, positions):
    arrays = {
        "position": np.array(positions, float),
        "velocity": np.empty(0),
        "effort": np.empty(0),
    }
    return make("sensor_msgs/JointState", header=header(time_ns), name=list(names), **arrays)


def array(values):
    layout = make("std_msgs/MultiArrayLayout", dim=[], data_offset=0)
    return make("std_msgs/Float64MultiArray", layout=layout, data=np.array(values, float))


def point(positions, after_ns=0):
    after = make("builtin_interfaces/Duration", sec=after_ns // 10**9, nanosec=after_ns % 10**9)
    unset = dict.fromkeys(("velocities", "accelerations", "effort"), np.empty(0))
    fields = {"positions": np.array(positions, float), "time_from_start": after}
    return make("trajectory_msgs/JointTrajectoryPoint", **fields, **unset)


def trajectory(names, points):
    fields = {"header": header(0), "joint_names": list(names), "points": points}
    return make("trajectory_msgs/JointTrajectory", **fields)


def pose(time_ns, position, quaternion, frame="base_link"):
    place = xyz(position, "geometry_msgs/Point")
    turn = xyz(quaternion, "geometry_msgs/Quaternion")
    body = make("geometry_msgs/Pose", position=place, orientation=turn)
    return make("geometry_msgs/PoseStamped", header=header(time_ns, frame), pose=body)


def goal(time_ns):
    """(..., 3) where each of ``JOINTS`` is told to be."""
    return np.sin(elapsed(time_ns)[..., None] * [1.1, 2.3, 3.7]) * 0.3 + [0.5, -1.0, 2.0]


def following_arm(names=JOINTS):
    order = [JOINTS.index(name) for name in names]
    return ticks(100, 4), lambda t: joint_state(t, names, goal(t - LAG_NS)[order])


def opening(time_ns):
    """The gripper closes after 2 s, and opens again after 3 s."""
    return np.interp(elapsed(time_ns), [2.05, 2.3, 3.05, 3.3], [0.08, 0.0, 0.0, 0.08])


def gripper():
    return ticks(100, 4), lambda t: joint_state(t, ["finger"], [opening(t)])


def last_sent(frames_ns, sent_ns=SENT):
    return sent_ns[sent_ns.searchsorted(frames_ns, "right") - 1]


def at(*seconds):
    return T0 + (np.array(seconds) * 1e9).round().astype(np.int64)


@pytest.fixture
def written(tmp_path_factory):
    """``written(topic=(times, message))``. Each message is received at its time."""

    def write(episodes=(), **streams):
        path = tmp_path_factory.mktemp("rosbags") / "bag"
        rows = []
        with Writer(path, version=9) as writer:
            for name, (times, message) in streams.items():
                msgtype = message(int(times[0])).__msgtype__
                connection = writer.add_connection(f"/{name}", msgtype, typestore=STORE)
                for t in times.tolist():
                    rows.append((t, connection, STORE.serialize_cdr(message(t), msgtype)))
            if episodes:
                marks = writer.add_connection(*topics.EPISODES[:2], typestore=standard_types())
            for index, span in enumerate(episodes):
                for action, t in zip(("start", "end"), at(*span).tolist(), strict=True):
                    rows.append((t, marks, encode_episode_mark(action, index, t, "reach", "")))
            for time_ns, connection, data in sorted(rows, key=lambda row: row[0]):
                writer.write(connection, time_ns, data)
        return path

    return write


def assert_action(found, names, wanted, atol=0.0):
    assert found.status == 0, found.err
    assert found.features["action"]["names"] == names
    np.testing.assert_allclose(found["action"], np.float32(wanted), rtol=0, atol=atol)


@pytest.mark.parametrize(
    "message",
    [
        pytest.param(lambda t: array(goal(t)), id="Float64MultiArray"),
        pytest.param(lambda t: point(goal(t)), id="JointTrajectoryPoint"),
        pytest.param(lambda t: joint_state(t, JOINTS[::-1], goal(t)[::-1]), id="JointState"),
        pytest.param(
            lambda t: trajectory(JOINTS[::-1], [point(goal(t)[::-1], 50 * MS)]),
            id="JointTrajectory of one point",
        ),
    ],
)
def test_joint_positions_are_held_from_when_they_were_sent(written, export, message):
    source = written(arm=following_arm(), go=(SENT, message))
    found = export(source, channels=ARM | {"go": "kind: joint_command, of: arm"})
    assert_action(found, JOINTS, goal(last_sent(found["time_ns"])))
    assert found["command.go"].shape[1] == 3 and found["valid.go"].all()
    assert "observation.go" not in found.features and "no stamp" not in found.err


def test_the_action_has_the_states_order_and_not_the_controllers(written, export):
    published = ["elbow", "lift", "pan"]
    source = written(arm=following_arm(published), go=(SENT, lambda t: array(goal(t))))
    found = export(source, channels=ARM | {"go": "kind: joint_command, joints: [pan, lift, elbow]"})
    assert_action(found, published, goal(last_sent(found["time_ns"]))[:, ::-1])
    assert found.report["state"] == published
    guessed = export(source, channels=ARM | {"go": "kind: joint_command, of: arm"})
    assert guessed.status == 1 and "[pan, lift, elbow]" in guessed.err


def test_a_trajectory_is_sampled_along_its_points(written, export):
    knots = ticks(4, 3, 0.5)
    plan = trajectory(JOINTS, [point(goal(t), int(t - knots[0])) for t in knots])
    source = written(episodes=[(2, 3.9)], arm=following_arm(), go=(knots[:1], lambda t: plan))
    found = export(source, channels=ARM | {"go": "kind: joint_command, of: arm"})
    along = [np.interp(elapsed(found["time_ns"]), elapsed(knots), each) for each in goal(knots).T]
    assert_action(found, JOINTS, np.transpose(along), atol=1.2e-3)
    assert found["valid.go"].all()


def test_a_jog_gives_velocities(written, export):
    def speed(t):
        return (goal(t + 50 * MS) - goal(t)) / 0.05

    def jog(t):
        fields = {"joint_names": JOINTS, "displacements": np.empty(0), "velocities": speed(t)}
        return make("control_msgs/JointJog", header=header(t), duration=0.05, **fields)

    source = written(arm=following_arm(), go=(SENT, jog))
    found = export(source, channels=ARM | {"go": "kind: joint_command, of: arm"})
    assert_action(
        found, [f"velocity.{name}" for name in JOINTS], speed(last_sent(found["time_ns"]))
    )


@pytest.mark.parametrize("msgtype", ["std_msgs/Float32", "std_msgs/Float64"])
@pytest.mark.parametrize(("opened", "closed"), [(0.08, 0.0), (0.0, 1.0)], ids=["metres", "share"])
def test_a_gripper_closes_when_it_is_told_and_no_earlier(written, export, msgtype, opened, closed):
    def grip(t):
        return make(msgtype, data=closed if elapsed(t) < 3 else opened)

    arm_command = SENT, lambda t: array(goal(t))
    source = written(grip=(at(2, 3), grip), gripper=gripper(), go=arm_command, arm=following_arm())
    channels = {"grip": "kind: joint_command, of: gripper", **GRIPPER, **ARM}
    found = export(source, channels=channels | {"go": "kind: joint_command, of: arm"})
    seconds = elapsed(found["time_ns"])
    grips = np.where((seconds >= 2) & (seconds < 3), closed, opened)
    wanted = np.column_stack([goal(last_sent(found["time_ns"])), grips])
    assert_action(found, [*JOINTS, "finger"], wanted)
    assert found["valid.grip"].tolist() == (seconds >= 2).tolist()


def test_a_command_from_long_before_an_episode_is_in_force_in_it(written, export):
    def grip(t):
        return make("std_msgs/Float32", data=0.0 if elapsed(t) > 1 else 0.08)

    def closing(t):
        return joint_state(t, ["finger"], [max(0.01, opening(min(t, int(at(3)[0]))))])

    episodes = [(1.5, 2.5), (20, 21)]
    source = written(episodes, grip=(at(0, 2), grip), gripper=(ticks(50, 22), closing))
    found = export(source, channels={"grip": "kind: joint_command, of: gripper", **GRIPPER})
    seconds = elapsed(found["time_ns"])
    assert_action(found, ["finger"], np.where(seconds < 2, 0.08, 0))
    assert found["valid.grip"].all()
    np.testing.assert_allclose(found["age_s.grip"], seconds - 2 * (seconds >= 2), atol=1e-5)


def test_a_stream_that_declares_its_rate_is_masked_where_it_stops(written, export):
    sent = SENT[(at(1) >= SENT) | (at(1.5) <= SENT)]
    source = written(arm=following_arm(), go=(sent, lambda t: array(goal(t))))
    found = export(
        source, "--keep-faulty", channels=ARM | {"go": "kind: joint_command, of: arm, rate_hz: 20"}
    )
    assert_action(found, JOINTS, goal(last_sent(found["time_ns"], sent)))
    seconds = elapsed(found["time_ns"])
    assert found["valid.go"].tolist() == ((seconds <= 1.075) | (seconds >= 1.5)).tolist()


def spin(time_ns):
    """More than a whole turn, so that every form of four or fewer numbers has to jump."""
    return Rotation.from_rotvec(elapsed(time_ns)[..., None] * [0.3, 0.2, 2.0])


def target(time_ns, frame="base_link"):
    flip = -1 if time_ns // (150 * MS) % 2 else 1
    return pose(time_ns, goal(time_ns), flip * spin(time_ns).as_quat(), frame)


def test_a_target_pose_has_no_sign_flips_and_names_its_frame(written, export):
    source = written(arm=following_arm(), gripper=gripper(), target=(SENT, target))
    found = export(source, channels={**GRIPPER, **ARM, "target": "kind: pose_command"})
    sent = last_sent(found["time_ns"])
    axes = spin(sent).as_matrix()
    next_ns = np.append(found["time_ns"][1:], found["time_ns"][-1])
    wanted = np.column_stack([goal(sent), axes[:, :, 0], axes[:, :, 1], opening(next_ns)])
    names = [f"target.position.{axis}" for axis in "xyz"]
    names += [f"target.rotation.{axis}{part}" for axis in "xy" for part in "xyz"]
    assert_action(found, [*names, "finger"], wanted, atol=1e-6)
    assert np.abs(np.diff(found["action"], axis=0)).max() < 0.11
    assert found.report["action_frames"] == {"target": "base_link"}
    assert "in the frame base_link" in (found.folder / "README.md").read_text()


def test_targets_in_two_frames_do_not_make_one_action(written, export):
    first = written(arm=following_arm(), target=(SENT, target))
    second = written(arm=following_arm(), target=(SENT[1:], lambda t: target(t, "world")))
    found = export(first, second, channels={**ARM, "target": "kind: pose_command"})
    assert found.status == 2 and "'world'" in found.err and "'base_link'" in found.err


@pytest.mark.parametrize(
    ("kind", "msgtype", "field", "groups"),
    [
        ("twist_command", "geometry_msgs/Twist", "twist", ("linear", "angular")),
        ("wrench_command", "geometry_msgs/Wrench", "wrench", ("force", "torque")),
    ],
)
def test_twists_and_wrenches_are_held(written, export, kind, msgtype, field, groups):
    def message(t):
        body = make(msgtype, **{groups[0]: xyz(goal(t)), groups[1]: xyz(-2 * goal(t))})
        return make(f"{msgtype}Stamped", header=header(t, "tool0"), **{field: body})

    sent = SENT[20:]
    source = written(arm=following_arm(), go=(sent, message))
    found = export(source, channels={**ARM, "go": f"kind: {kind}"})
    held = goal(last_sent(found["time_ns"], sent))
    held[found["time_ns"] < sent[0]] = 0
    names = [f"go.{group}.{axis}" for group in groups for axis in "xyz"]
    assert_action(found, names, np.hstack([held, -2 * held]))
    assert found.report["action_frames"] == {"go": "tool0"}


def test_two_arms_have_one_order_in_state_and_action(written, export):
    command = SENT, lambda t: joint_state(t, JOINTS, goal(t))
    streams = {"left": following_arm(), "right": following_arm(JOINTS[::-1])}
    streams |= {"left_go": command, "right_go": command}
    streams |= {"left_grip": gripper(), "right_grip": gripper()}
    streams["right_goal"] = SENT, lambda t: make("std_msgs/Float32", data=opening(t + LAG_NS))
    channels = {
        "right_goal": "kind: joint_command, of: right_grip",
        "right_go": "kind: joint_command, of: right",
        "left": "kind: joints",
        "left_grip": "kind: gripper",
        "left_go": "kind: joint_command, of: left",
        "right": "kind: joints",
        "right_grip": "kind: gripper",
    }
    found = export(written(**streams), channels=channels)
    assert found.report["action"] == found.report["state"] and len(found.report["state"]) == 8
    assert np.abs(found["action"] - found["observation.state"]).max() < 0.1


def test_a_gripper_with_no_command_takes_its_next_position(written, export):
    def with_finger(t):
        return joint_state(t, ["finger_joint", *JOINTS], [opening(t), *goal(t - LAG_NS)])

    command = SENT, lambda t: joint_state(t, JOINTS, goal(t))
    go = {"go": "kind: joint_command, of: arm"}
    apart = export(
        written(arm=following_arm(), gripper=gripper(), go=command), channels=ARM | GRIPPER | go
    )
    within = export(written(arm=(ticks(100, 4), with_finger), go=command), channels=ARM | go)
    for found, column in ((apart, 3), (within, 0)):
        assert found.report["action"] == found.report["state"]
        state = found["observation.state"][:, column]
        assert found["action"][:, column].tolist() == [*state[1:], state[-1]]
        assert "the next position" in found.err


def test_a_gripper_that_first_moves_in_an_appended_bag_is_not_lost(written, export):
    command = SENT, lambda t: array(goal(t))
    still = ticks(100, 4), lambda t: joint_state(t, ["finger"], [0.08])
    channels = ARM | GRIPPER | {"go": "kind: joint_command, of: arm"}
    first = export(
        written(arm=following_arm(), gripper=still, go=command), channels=channels, out="set"
    )
    assert first.report["action"] == JOINTS
    source = written(arm=following_arm(), gripper=gripper(), go=command)
    found = export(source, "--append", channels=channels, out="set")
    assert found.status == 2 and "finger moves with no command" in found.err


def test_a_constant_command_is_refused_and_next_state_is_the_cure(written, export):
    source = written(arm=following_arm(), go=(SENT, lambda t: joint_state(t, JOINTS, goal(T0))))
    channels = ARM | {"go": "kind: joint_command, of: arm"}
    refused = export(source, channels=channels)
    assert refused.status == 1 and "'go'" in refused.err and "next-state" in refused.err
    found = export(source, "--action", "next-state", channels=channels)
    state = found["observation.state"]
    assert_action(found, JOINTS, np.vstack([state[1:], state[-1:]]))


def test_a_constant_command_beside_the_real_one_is_left_out(written, export):
    constant = SENT, lambda t: joint_state(t, JOINTS, goal(T0))
    source = written(arm=following_arm(), desired=constant, go=(SENT, lambda t: array(goal(t))))
    command = "kind: joint_command, of: arm"
    found = export(source, channels=ARM | {"desired": command, "go": command})
    assert_action(found, JOINTS, goal(last_sent(found["time_ns"])))


def test_the_next_state_is_exact_across_chunks_and_turns_a_pose_into_axes(written, export):
    source = written(tool=(ticks(100, 20), target))
    found = export(source, "--action", "next-state", "--fps", 60, channels={"tool": "kind: pose"})
    state = found["observation.state"]
    assert state.shape == (1200, 9)
    assert_action(found, found.report["state"], np.vstack([state[1:], state[-1:]]))


def test_without_a_command_only_hand_guiding_has_an_action(written, export, tmp_path):
    source = written(arm=following_arm())
    plain = export(source)
    assert "action" not in plain.features and "--action next-state" in plain.err
    rig = tmp_path / "guided.yaml"
    channel = "arm: {kind: joints, topic: /arm}"
    rig.write_text(f"name: r\ncapture: {{method: kinesthetic}}\nchannels:\n  {channel}\n")
    assert export(source, "--rig", rig).report["action"] == JOINTS


def test_the_action_can_be_chosen(written, export):
    streams = {"arm": following_arm(), "gripper": gripper(), "target": (SENT, target)}
    source = written(**streams, go=(SENT, lambda t: array(goal(t))))
    channels = (
        ARM | GRIPPER | {"go": "kind: joint_command, of: arm", "target": "kind: pose_command"}
    )
    assert export(source, "--action", "go", channels=channels).report["action"] == JOINTS
    found = export(source, "--action", "go,gripper", channels=channels)
    assert found.report["action"] == [*JOINTS, "finger"] and "command.target" in found.features


ARM_COMMAND = {"go": "kind: joint_command, of: arm"}
GRIP = {"grip": "kind: joint_command, of: gripper"}


def goals(sent):
    """A Float32 at each of some seconds."""
    values = dict(zip(at(*sent).tolist(), sent.values(), strict=True))
    return at(*sent), lambda t: make("std_msgs/Float32", data=values[t])


def fingers(start, at_two, at_three=None, names=("finger",)):
    """They move just after 2 s, and again just after 3 s."""
    places = [start, at_two, at_two, at_two if at_three is None else at_three]

    def message(t):
        place = np.interp(elapsed(t), [2.05, 2.3, 3.05, 3.3], places)
        return joint_state(t, names, [place] * len(names))

    return ticks(100, 4), message


@pytest.fixture
def gripping(written):
    """A bag of a commanded arm, a gripper and its goals."""

    def write(gripper, sent):
        arm_command = SENT, lambda t: array(goal(t))
        return written(arm=following_arm(), go=arm_command, gripper=gripper, grip=goals(sent))

    return write


def last_action(found, *seconds, episode=0):
    assert found.status == 0, found.err
    own = found["episode_index"] == episode
    rows = found["time_ns"][own].searchsorted(at(*seconds))
    return pytest.approx(found["action"][own][rows, -1].tolist())


@pytest.mark.parametrize("keys", ["", ", of: arm", ", hand: left"])
@pytest.mark.parametrize("names", [("finger",), ("finger_a", "finger_b")])
def test_a_lone_goal_finds_its_gripper_and_is_not_brought_forward(gripping, export, keys, names):
    source = gripping(fingers(0.08, 0.03, 0.08, names), {2: 0, 3: 1})
    channels = ARM | ARM_COMMAND | GRIPPER | {"grip": f"kind: joint_command{keys}"}
    found = export(source, channels=channels)
    assert last_action(found, 0, 1.9, 2.1, 3.1) == [1, 1, 0, 1]
    assert found.report["action"] == [*JOINTS, names[0]]


@pytest.mark.parametrize("has_rig", [True, False])
def test_a_goal_drives_the_finger_on_the_arms_topic(written, export, has_rig):
    def with_finger(t):
        return joint_state(t, [*JOINTS, "finger"], [*goal(t - LAG_NS), opening(t)])

    streams = {"arm": (ticks(100, 4), with_finger), "gripper_goal": goals({2: 0, 3: 1})}
    source = written(**streams, go=(SENT, lambda t: array(goal(t))))
    channels = ARM | ARM_COMMAND | {"gripper_goal": "kind: joint_command, of: arm"}
    found = export(source, channels=channels if has_rig else None)
    assert last_action(found, 0, 1.9, 2.1, 3.1) == [1, 1, 0, 1]
    assert found.report["action"] == found.report["state"]


@pytest.mark.parametrize("held_at", [0.01, 0.03, 0.07])
def test_a_gripper_that_starts_closed_on_an_object_keeps_its_squeeze(gripping, export, held_at):
    source = gripping(fingers(held_at, 0.08, 0.0), {2: 1, 3: 0})
    found = export(source, channels=ARM | ARM_COMMAND | GRIPPER | GRIP)
    assert last_action(found, 0, 1.9, 2.1, 3.1) == [0, 0, 1, 0]


@pytest.mark.parametrize("appended", [False, True])
def test_a_bag_with_one_goal_learns_the_other_from_the_dataset(gripping, export, appended):
    both = gripping(fingers(0.08, 0.03, 0.08), {2: 0, 3: 1})
    one = gripping(fingers(0.079, 0.02), {1.99: 0})
    channels = ARM | ARM_COMMAND | GRIPPER | GRIP
    if appended:
        export(both, channels=channels, out="set")
    found = export(*([one, "--append"] if appended else [both, one]), channels=channels, out="set")
    assert last_action(found, 0, 1.9, 2.1, episode=1) == [1, 1, 0]


def test_a_single_goal_that_fits_the_grippers_unit_is_read_in_it_until_disproved(gripping, export):
    channels = ARM | ARM_COMMAND | GRIPPER | GRIP
    found = export(gripping(fingers(0.08, 0.02), {1.99: 0}), channels=channels, out="set")
    assert last_action(found, 1.9, 2.1) == [0.08, 0]
    assert "too few different goals" in found.err
    both = gripping(fingers(0.079, 0.03, 0.08), {2: 0, 3: 1})
    refused = export(both, "--append", channels=channels, out="set")
    assert refused.status == 2 and "show another" in refused.err


def test_a_single_goal_in_an_unknown_unit_gives_way_to_the_next_position(gripping, export):
    source = gripping(fingers(0.08, 0.02), {2: 255})
    channels = ARM | ARM_COMMAND | GRIPPER | GRIP
    found = export(source, channels=channels)
    assert last_action(found, 1.9, 3) == [0.08, 0.02]
    assert "in another unit" in found.err
    assert export(source, "--action", "go,grip", channels=channels).status == 2


def test_a_joint_that_is_first_commanded_late_stays_until_then(written, export):
    def command(t):
        if elapsed(t) < 2:
            return joint_state(t, JOINTS, goal(t))
        return joint_state(t, [*JOINTS, "finger"], [*goal(t), 0.02 if elapsed(t) < 3 else 0.08])

    source = written(arm=following_arm(), gripper=fingers(0.08, 0.02, 0.08), go=(SENT, command))
    found = export(source, channels=ARM | GRIPPER | ARM_COMMAND)
    assert last_action(found, 0, 1.9, 2.1) == [0.08, 0.08, 0.02]


@pytest.fixture
def two_arms(written):
    streams = {}
    for side in ("left", "right"):
        streams |= {side: following_arm(), f"{side}_grip": gripper()}
        streams[f"{side}_go"] = SENT, lambda t: joint_state(t, JOINTS, goal(t))
        streams[f"{side}_goal"] = goals({2: 0, 3: 1})
    return written(**streams)


def test_hands_alone_pair_commands_and_give_the_states_names(two_arms, export):
    kinds = {"": "joints", "_grip": "gripper", "_goal": "joint_command", "_go": "joint_command"}
    channels = {
        f"{side}{part}": f"kind: {kind}, hand: {side}"
        for part, kind in kinds.items()
        for side in (("right", "left") if "go" in part else ("left", "right"))
    }
    found = export(two_arms, channels=channels)
    assert last_action(found, 1, 2.1) == [1, 0]
    assert found.report["action"] == found.report["state"]


def test_commands_that_fit_either_arm_are_refused(two_arms, export):
    channels = dict.fromkeys(["left", "right"], "kind: joints")
    channels |= dict.fromkeys(["right_go", "left_go"], "kind: joint_command")
    found = export(two_arms, channels=channels)
    assert found.status == 2 and "'right_go' may drive left or right" in found.err
    assert export(two_arms, "--action", "next-state", channels=channels).status == 0


def test_a_jog_of_one_joint_stops_the_others(written, export):
    def jog(t):
        names = [JOINTS[int(elapsed(t) >= 2)]]
        fields = {"joint_names": names, "displacements": np.empty(0), "velocities": np.ones(1)}
        return make("control_msgs/JointJog", header=header(t), duration=0.05, **fields)

    def moved(t):
        return joint_state(t, JOINTS, np.clip(elapsed(t) - np.array([1, 2, 9]), 0, [1, 9, 9]))

    source = written(arm=(ticks(100, 4), moved), go=(SENT[20:], jog))
    found = export(source, channels=ARM | {"go": "kind: joint_command"})
    seconds = elapsed(found["time_ns"])
    wanted = np.column_stack([(seconds >= 1) & (seconds < 2), seconds >= 2, 0 * seconds])
    assert_action(found, [f"velocity.{name}" for name in JOINTS], wanted)
    assert found["valid.go"].tolist() == (seconds >= 1).tolist()


def test_a_lone_far_goal_is_approached_from_where_the_arm_is(written, export):
    def place(t):
        return goal(T0) + np.interp(elapsed(t), [1, 3], [0, 0.8])[..., None]

    plan = trajectory(JOINTS, [point(goal(T0) + 0.8, 2000 * MS)])
    arm = ticks(100, 4), lambda t: joint_state(t, JOINTS, place(t - LAG_NS))
    found = export(written(arm=arm, go=(at(1), lambda t: plan)), channels=ARM | ARM_COMMAND)
    assert_action(found, JOINTS, place(found["time_ns"]), atol=1e-3)


@pytest.fixture
def late_target(written):
    """The tool and its arm rest until the first target, at 1 s."""

    def lagging(t):
        return max(t - LAG_NS, int(at(0.9)[0]))

    def write(frame="base_link", episodes=()):
        tool = ticks(100, 4), lambda t: target(lagging(t), frame)
        arm = ticks(100, 4), lambda t: joint_state(t, JOINTS, goal(lagging(t)))
        return written(episodes, arm=arm, tool=tool, target=(SENT[20:], target))

    return write


@pytest.mark.parametrize("keys", ["", ", of: arm", ", of: tool"])
def test_before_the_first_target_the_action_is_the_measured_pose(late_target, export, keys):
    channels = ARM | {"tool": "kind: pose", "target": f"kind: pose_command{keys}"}
    found = export(late_target(), channels=channels)
    early = found["action"][found["time_ns"] < at(1)]
    np.testing.assert_allclose(early[:, :3], np.tile(goal(at(0.9)), (30, 1)), atol=1e-6)


@pytest.mark.parametrize("episodes", [(), [(0.2, 2), (2.5, 3.9)]], ids=["unmarked", "marked"])
@pytest.mark.parametrize("tool", [{}, {"tool": "kind: pose"}], ids=["no pose", "other frame"])
def test_frames_begin_at_a_first_target_that_nothing_stands_in_for(
    late_target, export, episodes, tool
):
    channels = ARM | tool | {"target": "kind: pose_command"}
    found = export(late_target("world", episodes), channels=channels)
    assert at(1) <= found["time_ns"][0] < at(1.034)
    np.testing.assert_allclose(found["action"][:, :3], goal(last_sent(found["time_ns"])), atol=1e-6)
    assert found["valid.target"].all() and "with the first 'target'" in found.err
