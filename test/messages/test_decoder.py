import numpy as np
import pytest
from builders import T0, WRENCH, image, joints, wrench
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from contact_rig.errors import ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.schema import Schema
from contact_rig.messages.sound import expand_sound
from contact_rig.messages.types import SEPARATOR, definition, encode, header, nanoseconds
from contact_rig.rig import Channel, message_types
from contact_rig.samples import concatenate

NAN = np.nan


def decoder(kind, schema, **keys):
    schema = Schema.standard(schema) if isinstance(schema, str) else schema
    return Decoder("c", Channel(kind, "/t", **keys), schema)


def decode(kind, schema, messages, **keys):
    return decoder(kind, schema, **keys).decode(messages, range(len(messages)))


def serialise(schema, message, **options):
    return bytes(schema.types.serialize_cdr(message, schema.msgtype, **options))


@given(
    rows=st.lists(
        st.tuples(
            st.integers(1, 2**60),
            st.lists(st.floats(allow_nan=False), min_size=6, max_size=6),
            st.text("abc", max_size=9),
            st.booleans(),
        ),
        min_size=1,
    )
)
def test_wrenches_agree_with_rosbags_for_any_frame_id_and_byte_order(rows):
    schema = Schema.standard(WRENCH)
    messages = [serialise(schema, schema.decode(wrench(*r[:3])), little_endian=r[3]) for r in rows]
    samples = decode("wrench", schema, messages)
    assert samples.stamp_ns.tolist() == [
        nanoseconds(schema.decode(m).header.stamp) for m in messages
    ]
    assert samples.values.tolist() == [row[1] for row in rows]


@given(
    names=st.lists(st.lists(st.sampled_from(["a", "bb", "ccccc", "d"]), unique=True), min_size=1),
    size=st.integers(1, 5),
)
def test_joints_map_by_name_for_any_block_size(names, size):
    messages = [joints(T0, row, [len(n) + i for n in row]) for i, row in enumerate(names)]
    whole, blockwise = (
        decode("joints", message_types.JOINT_STATE, messages),
        decoder("joints", message_types.JOINT_STATE),
    )
    blocks = [messages[i : i + size] for i in range(0, len(messages), size)]
    joined = concatenate([blockwise.decode(block, range(len(block))) for block in blocks])
    assert joined.columns == whole.columns
    expected = [
        [len(n) + i if n in row else NAN for n in whole.names("position")]
        for i, row in enumerate(names)
    ]
    assert_array_equal(whole.values, expected)
    assert_array_equal(joined.values, expected)


def test_listed_joints_fix_the_order_and_an_absent_one_is_not_zero():
    message = joints(T0, ["j2", "j3", "j1"], [2, 3, 1])
    samples = decode("joints", message_types.JOINT_STATE, [message], joints=("j1", "j2", "j4"))
    assert_array_equal(samples.field("position"), [[1, 2, NAN]])
    assert samples.field("velocity").shape == (1, 0)


def test_another_publishers_joints_are_no_samples():
    messages = [joints(T0, ["arm"], [1]), joints(T0 + 1, ["finger"], [2]), joints(T0, ["arm"], [3])]
    reader = decoder("gripper", message_types.JOINT_STATE, joints=("finger",))
    assert reader.decode(messages, range(3)).values.tolist() == [[2]]
    assert len(reader.decode(messages[:1], [0])) == reader.malformed == 0


def test_empty_arrays_give_no_columns_and_nan_stays_nan():
    message = joints(T0, ["a", "b"], [1, 2], [], [NAN, NAN])
    samples = decode("joints", message_types.JOINT_STATE, [message])
    assert samples.columns == ("position.a", "position.b", "effort.a", "effort.b")
    assert_array_equal(samples.values, [[1, 2, NAN, NAN]])


def test_commands_map_by_name_too():
    messages = [
        joints(T0, ["j2", "j3", "j1"], [2, 3, 1]),
        joints(T0, ["j1", "j2", "j3"], [1, 2, 3]),
    ]
    samples = decode(
        "joint_command", message_types.JOINT_STATE, messages * 50, joints=("j1", "j2", "j3")
    )
    assert samples.values.tolist() == [[1, 2, 3]] * 100


def test_a_change_of_names_is_seen_in_a_long_block():
    reader, usual = decoder("joints", message_types.JOINT_STATE), joints(T0, ["a", "b"], [1, 2])
    reader.decode([usual], [0])
    samples = reader.decode([usual] * 99 + [joints(T0, ["b", "a"], [2, 1])], range(100))
    assert samples.values.tolist() == [[1, 2]] * 100


def test_controller_state_gives_feedback_and_reference():
    point = "trajectory_msgs/msg/JointTrajectoryPoint"
    text = f"std_msgs/Header header\nstring[] joint_names\n{point} reference\n{point} feedback\n"
    for name in ("std_msgs/msg/Header", point):
        text += f"{SEPARATOR}MSG: {name}\n{definition(name)}"
    schema = Schema(message_types.CONTROLLER_STATE, text)
    types, none = schema.types.types, np.empty(0)
    still = types["builtin_interfaces/msg/Duration"](0, 0)
    points = [types[point](np.array([value]), none, none, none, still) for value in (1.0, 2.0)]
    message = serialise(schema, types[schema.msgtype](header(T0), ["elbow"], *points))
    assert decode("joint_command", schema, [message]).values.tolist() == [[1.0]]
    assert decode("joints", schema, [message]).values.tolist() == [[2.0]]


def test_a_padded_big_endian_image_is_a_taxel_grid():
    cells = np.arange(12).reshape(2, 2, 3).astype(">u2")
    data = b"".join(row.tobytes() + b"\xff" * 4 for row in cells)
    samples = decode("tactile", message_types.IMAGE, [image(T0, "16UC3", 2, 2, data, big_endian=1)])
    assert samples.grid == (2, 2)
    assert samples.field("shear_x").tolist() == [[0, 3, 6, 9]]
    assert samples.field("normal").tolist() == [[2, 5, 8, 11]]


@pytest.fixture
def vendor():
    text = f"Pad[] sensors\n{SEPARATOR}MSG: v/Pad\nstring model\nTaxel[] taxels\n"
    schema = Schema(
        "v/msg/Stream", text + f"{SEPARATOR}MSG: v/Taxel\nuint16 x\nuint16 y\nuint16 z\n"
    )
    stream, pad, taxel = (schema.types.types[f"v/msg/{n}"] for n in ("Stream", "Pad", "Taxel"))
    pads = [pad("m", [taxel(k, k + 1, k + 2), taxel(k + 3, k + 4, k + 5)]) for k in (0, 10)]
    return schema, [serialise(schema, stream(pads))]


def test_a_field_path_reaches_into_any_message(vendor):
    samples = decode("tactile", *vendor, field="sensors[1].taxels")
    assert samples.values.tolist() == [[12, 15, 10, 13, 11, 14]]
    assert samples.stamp_ns.tolist() == [0]
    assert decode("tactile", *vendor, field="sensors.taxels.z").values.tolist() == [[2, 5, 12, 15]]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"field": "sensors[0].taxel"}, "nearest is 'taxels'"),
        ({"field": "sensors[2].taxels"}, r"sensors\[2\], of 2"),
        ({"field": "sensors[0].model"}, "neither numbers"),
        ({"field": "sensors[0].taxels", "grid": (4, 4)}, "does not hold 2 taxels"),
        ({}, "carries v/msg/Stream"),
    ],
)
def test_a_channel_that_cannot_fit_names_the_cause(vendor, keys, expected):
    with pytest.raises(ChannelError, match=f"Channel 'c'.*{expected}"):
        decode("tactile", *vendor, **keys)


def test_damaged_messages_are_masked_and_counted():
    good = wrench(T0, range(6))
    lying = good[:12] + b"\xff\xff\xff\x7f" + good[16:]
    reader = decoder("wrench", WRENCH)
    samples = reader.decode([good, good[:30], b"", lying, good], range(5))
    assert np.isnan(samples.values).all(axis=1).tolist() == [False, True, True, True, False]
    assert reader.malformed == 3


def test_audio_expands_to_one_sample_per_frame():
    fields = {"sample_rate": 1000, "channels": 2, "samples": np.arange(6, dtype=np.float32)}
    sound = expand_sound(
        decode(
            "audio",
            message_types.AUDIO_BLOCK,
            [encode(message_types.AUDIO_BLOCK, header=header(T0), **fields)],
        )
    )
    assert (sound.time_ns - T0).tolist() == [0, 1_000_000, 2_000_000]
    assert sound.values.tolist() == [[0, 1], [2, 3], [4, 5]]
