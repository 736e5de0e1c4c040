"""Each type of command, from a bag that rosbags wrote to its exact samples."""

import numpy as np
import pytest
from builders import MS, T0
from foreign_bags import (
    S,
    array,
    assert_same_rows,
    assert_spans_are_parts_of_the_whole,
    header,
    jog,
    joint_state,
    lasting,
    make,
    point,
    pose,
    recording_of,
    rig_of,
    trajectory,
    transform,
    twist,
    wrench,
)
from numpy.testing import assert_array_equal

from contact_rig.errors import ChannelError, ConfigError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.measured_joints import OwnerJoints
from contact_rig.messages.row_decoder import DecoderContext
from contact_rig.samples import concatenate

NAN = np.nan
ARM = "arm: {kind: joints, topic: /joint_states}"
SIX = [1, 2, 3, 4, 5, 6]
POSE = [1, 2, 3, 0, 0.6, 0, 0.8]
POSE_COLUMNS = [f"position.{axis}" for axis in "xyz"] + [f"orientation.{axis}" for axis in "xyzw"]


def states(*groups):
    """A second of /joint_states, with a publisher for each group of joints."""
    rows = [
        (T0 + ms * MS + index, joint_state(T0 + ms * MS, names, [0] * len(names)))
        for ms in range(0, 1000, 50)
        for index, names in enumerate(groups)
    ]
    return {"/joint_states": rows}


def command(folder, message, keys="", *others, kind="joint_command", topic="/c", streams=None):
    streams = {topic: [(T0 + 500 * MS, message)], **(streams or {})}
    channel = f"c: {{kind: {kind}, topic: {topic}, {keys}}}"
    return recording_of(folder, streams, channel, *others).read("c")


def row(samples):
    assert len(samples) == 1
    return list(zip(samples.columns, samples.values[0].tolist(), strict=True))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (array([1, 2]), {"position.b": 1, "position.a": 2}),
        (array([0.5, 2], bits=32), {"position.b": 0.5, "position.a": 2}),
        (
            point(S, [1, 2], [3, 4]),
            {"position.b": 1, "position.a": 2, "velocity.b": 3, "velocity.a": 4},
        ),
        (jog(0, "a", [3], [9]), {"velocity.b": 0, "velocity.a": 3}),
        (jog(0, "ab", displacements=[3, 4]), {"displacement.b": 4, "displacement.a": 3}),
        (jog(0, "", [3, 4]), {"velocity.b": 3, "velocity.a": 4}),
        (joint_state(0, "", [3, 4]), {"position.b": 3, "position.a": 4}),
        (trajectory(0, "ab", point(S // 4, [1, 2])), {"position.a": 1, "position.b": 2}),
    ],
)
def test_each_type_of_joint_command_gives_one_row_at_its_receipt(tmp_path, message, expected):
    samples = command(tmp_path, message, "of: arm", ARM, streams=states("ba"))
    assert row(samples) == list(expected.items())
    assert samples.time_ns.tolist() == [T0 + 500 * MS]


@pytest.mark.parametrize(
    ("kind", "message", "columns", "values"),
    [
        (
            "pose_command",
            make("geometry_msgs/PoseStamped", header(T0), pose(POSE)),
            POSE_COLUMNS,
            POSE,
        ),
        ("pose_command", pose(POSE), POSE_COLUMNS, POSE),
        ("pose_command", transform(T0, "a", "b", POSE), POSE_COLUMNS, POSE),
        (
            "twist_command",
            make("geometry_msgs/TwistStamped", header(T0), twist(SIX)),
            "linear angular",
            SIX,
        ),
        ("twist_command", twist(SIX), "linear angular", SIX),
        (
            "wrench_command",
            make("geometry_msgs/WrenchStamped", header(T0), wrench(SIX)),
            "force torque",
            SIX,
        ),
        ("wrench_command", wrench(SIX), "force torque", SIX),
    ],
)
def test_a_cartesian_command_gives_one_row_at_its_stamp_or_its_receipt(
    tmp_path, kind, message, columns, values
):
    if isinstance(columns, str):
        columns = [f"{group}.{axis}" for group in columns.split() for axis in "xyz"]
    samples = command(tmp_path, message, kind=kind)
    assert row(samples) == list(zip(columns, values, strict=True))
    assert samples.time_ns.tolist() == [T0 if hasattr(message, "header") else T0 + 500 * MS]


@pytest.mark.parametrize(
    ("topic", "keys", "group"),
    [
        ("/forward_position_controller/commands", "", "position"),
        ("/forward_velocity_controller/commands", "", "velocity"),
        ("/joint_group_vel_controller/command", "", "velocity"),
        ("/level/commands", "", "position"),
        ("/joint_torque_command", "", "effort"),
        ("/velocity", "interface: effort", "effort"),
    ],
)
def test_the_topic_or_the_interface_says_what_the_numbers_are(tmp_path, topic, keys, group):
    assert row(command(tmp_path, array([7]), f"joints: [a], {keys}", topic=topic)) == [
        (f"{group}.a", 7)
    ]


@pytest.mark.parametrize(
    ("groups", "owner", "other"),
    [
        ([["b", "left_finger", "a"]], "", ""),
        ([["pinch"], ["b", "a"]], "", ""),
        ([["b", "pinch", "a"]], "", "joints: [pinch]"),
        ([["a", "b", "c"]], "joints: [b, a]", ""),
    ],
)
def test_an_arms_command_leaves_out_the_grippers_joints(tmp_path, groups, owner, other):
    channels = [f"arm: {{kind: joints, topic: /joint_states, {owner}}}"]
    channels += [f"grip: {{kind: gripper, topic: /joint_states, {other}}}"] if other else []
    samples = command(tmp_path, array([1, 2]), "", *channels, streams=states(*groups))
    assert row(samples) == [("position.b", 1), ("position.a", 2)]


@pytest.mark.parametrize(
    ("groups", "keys", "expected"),
    [
        (["abc"], "", "2 numbers and no names.*'arm' has the joints a, b, c. Add 'joints"),
        (["ab", "cd"], "", "Add 'joints"),
        (["ab"], "joints: [a, b, c]", "2 numbers, but 'joints' names 3"),
    ],
)
def test_names_that_are_not_plain_are_asked_for(tmp_path, groups, keys, expected):
    with pytest.raises(ChannelError, match=f"Channel 'c'.*{expected}"):
        command(tmp_path, array([1, 2]), keys, ARM, streams=states(*groups))


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize(
    ("fingers", "name"), [(["pinch"], "pinch"), (["left", "right"], "gripper")]
)
def test_a_lone_float_takes_the_name_of_a_grippers_only_joint(tmp_path, bits, fingers, name):
    gripper = "grip: {kind: gripper, topic: /joint_states}"
    message = make(f"std_msgs/Float{bits}", 0.25)
    samples = command(tmp_path, message, "of: grip", gripper, streams=states(fingers))
    assert row(samples) == [(f"position.{name}", 0.25)]


def test_a_span_takes_its_names_from_the_start_of_the_bag(tmp_path):
    streams = {
        "/joint_states": [
            (T0 + s * S, joint_state(T0, "ab" if s else "ba", [0, 0])) for s in range(30)
        ],
        "/c": [(T0 + s * S, array([s, -s])) for s in range(30)],
    }
    recording = recording_of(tmp_path, streams, ARM, "c: {kind: joint_command, topic: /c}")
    assert row(recording.read("c", (T0 + 20 * S, T0 + 20 * S))) == [
        ("position.b", 20),
        ("position.a", -20),
    ]
    assert recording.timeline.unstamped["c"] == 0


@pytest.fixture
def jogged(tmp_path):
    """Joint a is jogged once, and then b for ten seconds, twice."""
    times = [T0 + ms * MS for ms in (*range(1050, 11000, 50), *range(20000, 30000, 50))]
    rows = [(T0 + S + MS, jog(T0 + S, "a", [1]))] + [(t + MS, jog(t, "b", [2])) for t in times]
    streams = {"/c": rows, **states("abc"), **lasting(40)}
    return recording_of(
        tmp_path, streams, ARM, "c: {kind: joint_command, topic: /c, timeout_ms: 100}"
    )


@pytest.mark.parametrize(
    ("measured", "keys", "wanted"),
    [
        (["a", "b", "c", "finger"], "", [[1, 0, 0], [0, 2, 0], [0, 0, 0]]),
        (["a", "b", "c"], "joints: [b]", [[0], [2], [0]]),
        (None, "", [[1, NAN], [0, 2], [0, 0]]),
    ],
)
def test_a_jog_stops_the_joints_that_it_leaves_out(tmp_path, measured, keys, wanted):
    jogs = jog(0, "a", [1]), jog(0, "b", [2]), jog(0, "")
    streams = {"/c": [(T0 + 5 * n * S, message) for n, message in enumerate(jogs, 1)]}
    streams |= states(measured) if measured else {}
    channels = [f"c: {{kind: joint_command, topic: /c, {keys}}}", *([ARM] if measured else [])]
    recording = recording_of(tmp_path, streams, *channels)
    assert_array_equal(recording.read("c").values, wanted)
    assert_array_equal(recording.read("c", (T0 + 9 * S, T0 + 20 * S)).values, wanted[1:])


@pytest.mark.parametrize("arms", [("arm_left", "arm_right"), ("robot1", "robot2")])
def test_a_jog_says_nothing_of_another_arm_on_the_same_topic(tmp_path, arms):
    joints = [f"{arm}_{number}" for arm in arms for number in range(4)]
    samples = command(tmp_path, jog(0, joints[5:6], [1]), "", ARM, streams=states(joints))
    assert samples.names("velocity") == joints[4:]


def test_a_timeout_stops_every_joint_that_was_commanded(jogged):
    samples = jogged.read("c")
    assert_array_equal(samples.values[:2], [[1, 0, 0], [0, 2, 0]])
    stops = samples[(samples.values == 0).all(axis=1)]
    assert stops.time_ns.tolist() == [T0 + 11050 * MS, T0 + 30050 * MS]
    assert (stops.receive_ns - stops.time_ns).tolist() == [MS, MS]
    assert len(samples) == 402
    assert_spans_are_parts_of_the_whole(jogged, "c", [0.9, 10.5, 11.0, 11.051, 15, 29.99, 39.9])


@pytest.mark.parametrize("size", [1, 7])
def test_block_size_does_not_change_a_timeout(jogged, size):
    messages = list(jogged.reader.messages(["/c"]))
    context = DecoderContext(owner_joints=lambda: OwnerJoints("arm", (("a", "b", "c"),)))
    decoder = Decoder("c", jogged.rig.channels["c"], jogged.reader.topics["/c"].schema, context)
    blocks = []
    for start in range(0, len(messages), size):
        _, times, bodies = zip(*messages[start : start + size], strict=True)
        blocks += [decoder.decode([], [], times[0]), decoder.decode(bodies, times)]
    assert_same_rows(concatenate([*blocks, decoder.decode([], [], T0 + 40 * S)]), jogged.read("c"))


@pytest.mark.parametrize(("seconds", "stops"), [(0.599, []), (0.6, [T0 + 600 * MS])])
def test_a_timeout_gives_no_row_past_the_end_of_the_bag(tmp_path, seconds, stops):
    samples = command(
        tmp_path, twist(SIX), "timeout_ms: 100", kind="twist_command", streams=lasting(seconds)
    )
    assert samples.time_ns.tolist() == [T0 + 500 * MS, *stops]
    assert samples.values.tolist() == [SIX] + [[0] * 6] * len(stops)


@pytest.mark.parametrize("message", [array([1]), trajectory(0, "a", point(0, [1]))])
def test_a_timeout_is_refused_for_positions(tmp_path, message):
    with pytest.raises(ChannelError, match="'timeout_ms' is for velocities"):
        command(tmp_path, message, "joints: [a], timeout_ms: 100")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("kind: wrench, topic: /w, sign: 2", "'sign' is 1 or -1"),
        ("kind: joint_command, topic: /c, interface: position, timeout_ms: 9", "stays in force"),
        ("kind: pose_command, topic: /c, timeout_ms: 9", "is for joint_command"),
        ("kind: pose, topic: /tf, frame: tool0", "two different frames"),
        ("kind: pose, topic: /tf, frame: tool0, parent: /tool0", "two different frames"),
        ("kind: pose, topic: /tf_static, frame: a, parent: b", "give 'topic: /tf'"),
    ],
)
def test_keys_that_cannot_work_are_refused(keys, expected):
    with pytest.raises(ConfigError, match=expected):
        rig_of(f"c: {{{keys}}}")


def test_the_command_before_a_time_is_the_latest_for_each_joint(tmp_path):
    rows = [(T0 + 2 * S, joint_state(T0 + 2 * S, "a", [1]))]
    rows += [(T0 + s * S + 9 * MS, joint_state(T0 + s * S, "b", [s])) for s in range(3, 200)]
    streams = {"/c": rows, "/g": [(T0 + S, twist(SIX))], **states("ab"), **lasting(900)}
    channels = "c: {kind: joint_command, topic: /c}", "g: {kind: twist_command, topic: /g}"
    recording = recording_of(tmp_path, streams, ARM, *channels)
    before = recording.command_before("c", T0 + 150 * S + 1)
    assert before.time_ns.tolist() == [T0 + 2 * S, T0 + 150 * S]
    assert_array_equal(before.values, [[1, NAN], [NAN, 150]])
    assert recording.command_before("c", T0 + 150 * S).values[-1, 1] == 149
    assert len(recording.command_before("c", T0 + 2 * S)) == 0
    assert recording.command_before("g", T0 + 5000 * S).values.tolist() == [SIX]


def test_the_search_for_a_command_leaves_the_rest_of_the_bag_unread(tmp_path):
    """A message that cannot be decoded shows how far it goes."""
    rows = [(T0, array([0, 0, 0]))] + [(T0 + s * S, array([s, s])) for s in range(1, 100)]
    streams = {"/c": rows, **states(["a", "b", "finger"])}
    recording = recording_of(
        tmp_path, streams, ARM, "c: {kind: joint_command, topic: /c, joints: [a, b]}"
    )
    assert recording.command_before("c", T0 + 50 * S).values.tolist() == [[49, 49]]
    with pytest.raises(ChannelError, match="3 numbers"):
        recording.read("c")


def test_an_empty_array_is_no_command(tmp_path):
    streams = {"/c": [(T0, array([])), (T0 + 1, array([4]))]}
    recording = recording_of(tmp_path, streams, "c: {kind: joint_command, topic: /c, joints: [a]}")
    assert row(recording.read("c")) == [("position.a", 4)]
