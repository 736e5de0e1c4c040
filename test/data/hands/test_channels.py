import shutil

import numpy as np
import pytest
from builders import MS, T0, write_bag
from hands_builders import Grasp, hand_points, pose_array

from contact_rig.blending import blend
from contact_rig.errors import ConfigError
from contact_rig.messages.decoder import Decoder
from contact_rig.messages.hands import encode_contact_map, encode_hand
from contact_rig.messages.schema import Schema
from contact_rig.rig import Channel, load_rig, message_types, parse_rig
from contact_rig_data.hands.scene import Scene
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance, Session


def decoded(messages, msgtype=message_types.HAND, kind="hand", **keys):
    decoder = Decoder("h", Channel(kind, "/h", **keys), Schema.standard(msgtype))
    return decoder.decode(messages, [T0] * len(messages)), decoder.malformed


def test_a_hand_gives_every_field_as_columns():
    points, mano = hand_points(), {"mano_pose": np.arange(48), "mano_shape": np.arange(10)}
    flags = {"confidence": np.full(21, 0.5), "occluded": np.arange(21) == 4}
    samples, _ = decoded([encode_hand(T0, points, mano=mano, angles={"pip": 0.3}, **flags)])
    for field, values in (dict(zip("xyz", points.T, strict=True)) | flags | mano).items():
        np.testing.assert_array_equal(samples.field(field)[0], values)
    assert (samples.columns[-1], samples.values[0, -1]) == ("angle.pip", 0.3)
    plain, _ = decoded([pose_array(T0, points)], message_types.POSE_ARRAY)
    assert plain.columns == samples.columns[:63]
    np.testing.assert_array_equal(plain.values, samples.values[:, :63])


def test_a_shared_topic_a_lost_hand_and_a_damaged_one():
    points = hand_points()
    messages = [
        encode_hand(T0, points, "left"),
        encode_hand(T0 + MS, points + 1, "right"),
        encode_hand(T0 + 2 * MS, side="left"),
        encode_hand(T0 + 3 * MS, points[:20], "left"),
    ]
    samples, malformed = decoded(messages, hand="left")
    assert (samples.stamp_ns.tolist(), malformed) == ([T0, T0 + 2 * MS, 0], 1)
    assert np.isnan(samples.values).all(axis=1).tolist() == [False, True, True]


def test_maps_of_other_objects_are_passed_over():
    maps = [encode_contact_map(T0, [0, 1, 1], "cup"), encode_contact_map(T0, [1, 0], "mug")]
    samples, _ = decoded(maps, message_types.CONTACT_MAP, "contact_map", object="mug")
    assert samples.values.tolist() == [[1, 0]]


def test_flags_are_held_and_quaternions_are_found_by_name():
    columns = (*(f"orientation.{axis}" for axis in "wxyz"), "occluded.0", "contact.7", "x.0")
    start, end = np.array([1.0, 0, 0, 0, 0, 1, 0]), np.array([0.0, 0, 0, -1, 1, 0, 4])
    end[0] = -1e-12
    half = np.sqrt(0.5)
    np.testing.assert_allclose(blend(columns, start, end, 0.5), [half, 0, 0, half, 0, 1, 2])
    rows = blend(columns, np.array([start] * 2), np.array([end] * 2), [0.25, 0.75])
    assert rows[:, 4:].tolist() == [[0, 1, 1], [1, 0, 3]]


def test_a_session_stands_alone(tmp_path):
    session = Grasp().write(tmp_path / "first" / "s")
    moved = shutil.move(session, tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / "first")
    assert str(tmp_path) not in (moved / "session.yaml").read_text()
    for path in (moved, moved / "bag"):
        assert list(Scene(Recording(path)).shape("wood_box").zones) == ["handle", "blade"]


def test_a_mesh_is_found_beside_its_rig_file_and_must_exist(tmp_path):
    text = "name: r\nchannels: {m: {kind: object_pose, topic: /m}}\nobjects: {mug: {mesh: m.stl}}"
    (tmp_path / "rig.yaml").write_text(text)
    rig = load_rig(tmp_path / "rig.yaml")
    assert (rig.object_of("m"), rig.objects["mug"].mesh) == ("mug", str(tmp_path / "m.stl"))
    with pytest.raises(ConfigError, match=r"there is no file .*m\.stl"):
        Session(Provenance("test", "offline"), rig).create(tmp_path / "s")
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("channel", "objects", "message"),
    [
        ("object_pose, object: mugg", "mug: {}", "The nearest is 'mug'"),
        ("hand, object: mug", "mug: {}", "'object' is for"),
        ("hand_2d, of: c", "", "no suitable channel"),
        ("hand", "../mug: {}", "object name"),
        ("hand", "mug: {mesh: m.fbx}", "none of .obj"),
        ("hand", "mug: {mesh: m.obj, zones: {rim: {}}}", "exactly one of"),
    ],
)
def test_rigs_with_bad_hands_or_objects_are_refused(channel, objects, message):
    with pytest.raises(ConfigError, match=message):
        parse_rig(
            f"name: r\nchannels: {{c: {{topic: /c, kind: {channel}}}}}\nobjects: {{{objects}}}"
        )


def test_hands_are_inferred_from_what_the_messages_hold(cli, tmp_path):
    times, points = [T0, T0 + 1000, T0 + 2000], hand_points()
    both = [(t, encode_hand(t, points, side)) for t in times for side in ("left", "right")]
    streams = {
        "/tracker": (
            message_types.POSE_ARRAY,
            [(t, pose_array(t, points[: 21 * (t > T0)])) for t in times],
        ),
        "/handles": (message_types.POSE_ARRAY, [(T0, pose_array(T0, points[:3]))]),
        "/glove": (message_types.HAND, both),
    }
    channels = cli("inspect", write_bag(tmp_path / "b", streams), "--json").json["channels"]
    found = {name: (each["kind"], each["messages"]) for name, each in channels.items()}
    assert found == dict.fromkeys(("tracker", "glove_left", "glove_right"), ("hand", 3))
