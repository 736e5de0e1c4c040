import json
import runpy
from xml.etree import ElementTree

import numpy as np
import pytest
from hands_builders import FRAMES, TIMES, Grasp, bar, hand_points, seen_from
from scipy.spatial.transform import Rotation

from contact_rig_data.hands.formats.keypoints import KeypointFileOptions
from contact_rig_data.hands.importing import read_keypoints
from contact_rig_data.hands.scene import Scene
from contact_rig_data.hands.skeleton import KEYPOINT_NAMES
from contact_rig_data.recording import Recording

HANDS = hand_points() + np.linspace(0, 0.01, 5)[:, None, None]
PIXELS = 100 + 500 * HANDS[..., :2]
FOUR = ["wrist", "thumb_tip", "INDEX_FINGER_TIP", "pinky_finger4"]


@pytest.fixture
def imported(cli, tmp_path):
    def run(file, *words):
        result = cli("hands", "import", file, *words, "--out", tmp_path / "out")
        assert result.status == 0, result.err
        return Scene(Recording(tmp_path / "out"))

    return run


@pytest.fixture
def refusal(cli, tmp_path):
    def run(file, *words):
        result = cli("hands", "import", file, *words, "--out", tmp_path / "out")
        assert result.status == 2 and not (tmp_path / "out").exists()
        return result.err

    return run


def test_the_real_trajectory_imports_exactly(imported, data):
    file = data("hand_object") / "keypoints" / "human_joint_right.npy"
    hand = imported(file, "--unit", "m", "--rate", 30, "--hand", "right").hands["right"]
    np.testing.assert_array_equal(hand.points, np.load(file))
    assert (hand.side, hand.period_ns) == ("right", 33_333_333)


def test_an_npz_brings_times_flags_and_mano(imported, filmed, tmp_path):
    extras = {"occluded": np.eye(5, 21, dtype=bool), "mano_shape": np.arange(10)}
    points = np.dstack([1000 * HANDS, np.full((5, 21), 0.75)])
    points[3] = 0
    np.savez(tmp_path / "k.npz", keypoints=points, time_ns=TIMES[3:8] + 1, **extras)
    scene = imported(tmp_path / "k.npz", "--unit", "mm", "--into", filmed[1], "--name", "mocap")
    hand = scene.hands["mocap"]
    np.testing.assert_allclose(hand.points[:3], HANDS[:3])
    assert np.isnan(hand.points[3]).all() and (hand.time_ns == TIMES[3:8] + 1).all()
    assert (hand.occluded == extras["occluded"]).all() and hand.confidence[0, 0] == 0.75
    assert scene.recording.read("mocap").field("mano_shape")[4].tolist() == list(range(10))
    assert len(scene.shape("wood_box").vertices) == len(bar()[0])


@pytest.mark.parametrize(
    ("array", "words", "message"),
    [
        (HANDS, (), "Give --unit"),
        (PIXELS, ("--unit", "m"), "2 numbers a point"),
        (np.dstack([PIXELS, np.ones((5, 21))]), ("--unit", "mm"), "z never changes"),
        (np.dstack([PIXELS, HANDS[..., 2]]), ("--unit", "m"), "from wrist to middle fingertip"),
        (PIXELS / 640, (), "not in pixels"),
        (HANDS[:, :20], (), "shape (5, 20, 3)"),
        (np.array([{"a": 1}], object), (), "never loaded"),
        (HANDS.astype(str), (), "real numbers"),
        (PIXELS, ("--points", "wrist,thumb_tip"), "(frames, 2, 2)"),
        (1000 * HANDS[:, :2], ("--unit", "m", "--points", "wrist,thumb_cmc"), "Check --unit"),
        (PIXELS, ("--label", "left"), "no labels"),
        (PIXELS, ("--rate", "nan"), "outside the range"),
    ],
)
def test_arrays_that_are_refused(refusal, tmp_path, array, words, message):
    np.save(tmp_path / "k.npy", array)
    assert message in refusal(tmp_path / "k.npy", "--rate", 30, *words)


def test_pixels_never_become_a_hand_in_metres(imported, refusal, tmp_path):
    np.save(tmp_path / "k.npy", PIXELS.reshape(5, 42))
    assert "needs one clock" in refusal(tmp_path / "k.npy")
    scene = imported(tmp_path / "k.npy", "--rate", 30)
    assert not scene.hands and not scene.recording.read("hand_2d").field("x").size
    np.testing.assert_allclose(scene.hands_2d["hand_2d"].points, PIXELS, atol=1e-4)


def test_files_from_cvat_are_read_once_their_points_are_named(refusal, data):
    images, video = (data("hand_object") / "cvat" / f"for_{k}.xml" for k in ("images", "video"))
    assert "skeleton (4)" in refusal(images, "--rate", 30)
    assert "holds pixels" in refusal(video, "--rate", 30, "--unit", "m")
    (hand,), nan = read_keypoints(images, KeypointFileOptions(points=FOUR)), [np.nan] * 2
    expected = [[nan, [2, 2], [3, 3], [4, 4]], [[3, 3], [4, 4], nan, [6, 6]]]
    np.testing.assert_array_equal(hand.points[:, [0, 4, 8, 20]], expected)
    (hand,) = read_keypoints(video, KeypointFileOptions(points=FOUR))
    assert (hand.frames.tolist(), hand.size) == ([10, 13, 16], (25, 20))
    np.testing.assert_array_equal(hand.points[:, 8], [[83.27, 106.61], nan, nan])
    assert hand.points[:, 20].tolist() == [[89.11, 159.91]] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cvat_tracks_of_skeletons_and_of_points(tmp_path, encoding):
    parts = "".join(
        f'<points label="{i + 1}" outside="0" occluded="{int(i == 2)}" points="{u},{v}"/>'
        for i, (u, v) in reversed(list(enumerate(PIXELS[0])))
    )
    listed = ";".join(f"{u},{v}" for u, v in PIXELS[1])
    text = f"""<annotations><track label="Left hand"><skeleton frame="4">{parts}</skeleton></track>
        <track label="händ"><points frame="5" points="{listed}">
        <attribute name="side">RIGHT</attribute></points></track></annotations>"""
    (tmp_path / "a.XML").write_text(text, encoding)
    left, right = read_keypoints(tmp_path / "a.XML", KeypointFileOptions())
    assert (left.side, right.side, left.extras["occluded"][0].argmax()) == ("left", "right", 2)
    np.testing.assert_array_equal([left.points[0], right.points[1]], PIXELS[:2])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY e "x">]><annotations>&e;</annotations>', "has a DTD"),
        ("a.xml", "<annotations><image", "not valid XML"),
        (
            "a.xml",
            '<annotations><image name="a"><points points="1;2"/></image></annotations>',
            "'1'",
        ),
        ("a.json", "[1]", "not a COCO"),
        ("a.json", '{"images": [], "annotations": []}', "no hand"),
        ("a.zip", "", "Unpack"),
    ],
)
def test_files_that_are_refused(refusal, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    assert message in refusal(tmp_path / name, "--rate", 30)


def test_coco_by_name_and_whole_body(imported, refusal, tmp_path):
    flags = np.array([0, 1, *[2] * 19])
    first, second = (np.column_stack([pixels, flags]) for pixels in PIXELS[:2])
    annotations = [
        {"image_id": 9, "category_id": 1, "keypoints": first[::-1].ravel().tolist()},
        {"image_id": 3, "lefthand_kpts": second.ravel().tolist(), "keypoints": [1] * 51},
    ]
    content = {
        "images": [
            {"id": 3, "file_name": "cam2_0002.jpg"},
            {"id": 9, "file_name": "cam2_0001.jpg"},
        ],
        "categories": [{"id": 1, "name": "left_hand", "keypoints": KEYPOINT_NAMES[::-1]}],
        "annotations": annotations,
    }
    (file := tmp_path / "c.json").write_text(json.dumps(content | {"annotations": annotations * 2}))
    assert "frame 0 has two left hands" in refusal(file, "--rate", 10, "--first-frame", 1)
    file.write_text(json.dumps(content), "utf-8-sig")
    assert "numbered from 1" in refusal(file, "--rate", 10)
    hand = imported(file, "--rate", 10, "--first-frame", 1).hands_2d["left_2d"]
    np.testing.assert_allclose(hand.points[:, 1:], PIXELS[:2, 1:], atol=1e-4)
    assert np.isnan(hand.points[:, 0]).all() and (hand.occluded == (flags == 1)).all()


def coco_file(path, pixels, flags):
    points = np.dstack([pixels, np.broadcast_to(flags, pixels.shape[:2])])
    content = {
        "images": [{"id": i, "file_name": f"{i:08d}.jpg"} for i in range(len(points))],
        "categories": [{"id": 1, "name": "hand", "keypoints": KEYPOINT_NAMES}],
        "annotations": [
            {"image_id": i, "category_id": 1, "keypoints": each.ravel().tolist()}
            for i, each in enumerate(points)
        ],
    }
    path.write_text(json.dumps(content))
    return path


def test_flag_1_is_visible_in_a_coco_file_that_has_no_flag_2(tmp_path):
    flags = np.ones((5, 21))
    flags[:, 3] = 0
    (hand,) = read_keypoints(coco_file(tmp_path / "c.json", PIXELS, flags), KeypointFileOptions())
    assert not hand.extras["occluded"].any()
    assert (np.isnan(hand.points[..., 0]) == (flags == 0)).all()
    flags[4] = 2
    (hand,) = read_keypoints(coco_file(tmp_path / "c.json", PIXELS, flags), KeypointFileOptions())
    assert (hand.extras["occluded"] == (flags == 1)).all()


def test_coco_points_that_are_shares_of_the_image_are_refused(refusal, tmp_path):
    assert "not in pixels" in refusal(coco_file(tmp_path / "c.json", PIXELS / 640, 2), "--rate", 9)


@pytest.mark.parametrize("order", [list(range(21))[::-1], [8, 0, 4]])
def test_an_arrays_points_may_be_named_in_any_order(imported, tmp_path, order):
    confidence = np.tile(np.arange(21) / 32, (5, 1))
    np.savez(tmp_path / "k.npz", keypoints=HANDS[:, order], confidence=confidence[:, order])
    names = ",".join(KEYPOINT_NAMES[index] for index in order)
    hand = imported(tmp_path / "k.npz", "--unit", "m", "--rate", 30, "--points", names).hands[
        "hand"
    ]
    np.testing.assert_array_equal(hand.points[:, order], HANDS[:, order])
    np.testing.assert_array_equal(hand.confidence[:, order], confidence[:, order])
    assert np.isnan(np.delete(hand.points, order, axis=1)).all()


def test_an_array_may_begin_at_a_later_frame_and_have_mano_in_its_own_unit(tmp_path):
    np.savez(tmp_path / "k.npz", keypoints=1000 * HANDS, mano_translation=[400, 100, 250])
    (hand,) = read_keypoints(tmp_path / "k.npz", KeypointFileOptions(unit="mm", first_frame=-3))
    assert hand.frames.tolist() == [3, 4, 5, 6, 7]
    assert hand.extras["mano_translation"][0] == pytest.approx([0.4, 0.1, 0.25])


def test_a_correction_goes_to_cvat_and_back(cli, imported, filmed, tmp_path):
    (grasp, session), task = filmed, tmp_path / "task"
    cli("hands", "cvat", session, "--camera", "front", "--every", 10, "--out", task)
    assert len(list((task / "images").iterdir())) == FRAMES // 10
    assert len(json.loads((task / "labels.json").read_text())[0]["sublabels"]) == 21
    tree = ElementTree.parse(task / "annotations.xml")
    path = "image[@name='frame_000050.png']/skeleton[@label='right_hand']/points[@label='wrist']"
    tree.find(path).attrib |= {"points": "11.5,22.25", "occluded": "1"}
    tree.write(tmp_path / "fixed.xml")
    views = imported(tmp_path / "fixed.xml", "--into", session, "--camera", "front").hands_2d
    expected = grasp.pixels["front"].copy()
    expected[50, 0] = 11.5, 22.25
    np.testing.assert_allclose(views["right_front"].points, expected, atol=0.006)
    assert np.argwhere(views["right_front"].occluded).tolist() == [[50, 0]]
    assert (views["left_front"].time_ns == TIMES[::10]).all()
    projected = seen_from("front", grasp.left[::10])[0]
    np.testing.assert_allclose(views["left_front"].points, projected, atol=0.006)


def test_pixels_of_two_cameras_come_back_to_metres(cli, imported, filmed, tmp_path):
    (grasp, session), task = filmed, tmp_path / "task"
    cli("hands", "cvat", session, "--camera", "side", "--every", 25, "--out", task)
    scene = imported(task / "annotations.xml", "--into", session, "--camera", "side")
    np.testing.assert_allclose(
        scene.hands_2d["right_side"].confidence, grasp.confidence[::25], 1e-3
    )
    assert cli("hands", "triangulate", tmp_path / "out", "--out", tmp_path / "3d").status == 0
    hand = Scene(Recording(tmp_path / "3d")).hands["right_triangulated"]
    np.testing.assert_allclose(hand.points[::25], grasp.right[::25], atol=1e-4)
    assert np.isnan(hand.points[1:25]).all()
    assert (hand.occluded[::25] == grasp.occluded[::25]).all() and hand.frame_id == "world"


def test_mujoco_replays_the_scene(cli, tmp_path):
    mujoco, grasp = pytest.importorskip("mujoco"), Grasp(maps=False, noise_m=0)
    turns = Rotation.from_rotvec(np.linspace(0, 1, FRAMES)[:, None] * [0.3, -1, 2])
    grasp.poses[:, 3:], grasp.left[6] = turns.as_quat(), np.nan
    result = cli("hands", "mujoco", grasp.write(tmp_path / "s"), "--out", tmp_path / "m")
    assert "'left' is unknown in 1 frames" in result.out
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "m" / "scene.xml"))
    state, frames = mujoco.MjData(model), runpy.run_path(tmp_path / "m" / "replay.py")["frames"]
    assert model.nkey == FRAMES
    for i, seconds in enumerate(frames(model, state)):
        assert seconds == pytest.approx(i / 30)
        points = [state.body(f"right/{name}").xpos for name in KEYPOINT_NAMES]
        np.testing.assert_allclose(points, grasp.right[i], atol=1e-6)
        middle = state.geom_xpos[model.body("right/ring_pip").geomadr[0]]
        np.testing.assert_allclose(middle, grasp.right[i, 13:15].mean(axis=0), atol=1e-6)
        assert (state.body("left/wrist").xpos[2] < -1) == (i == 6)
    geom = model.body("bar").geomadr[0]
    drawn = model.mesh_vert @ state.geom_xmat[geom].reshape(3, 3).T + state.geom_xpos[geom]
    expected = turns[-1].apply(bar()[0]) + grasp.poses[-1, :3]
    np.testing.assert_allclose(np.sort(drawn, axis=0), np.sort(expected, axis=0), atol=1e-5)
    assert np.abs(drawn - model.stat.center).max() < model.stat.extent / 2


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_signalling_nan_is_an_unknown_keypoint(tmp_path):
    points = Grasp(maps=False).right[:2]
    points.view(np.uint64)[1, 4, 0] = 0x7FF0_0000_0000_0001
    np.save(tmp_path / "h.npy", points)
    (hand,) = read_keypoints(tmp_path / "h.npy", KeypointFileOptions(unit="m"))
    assert np.argwhere(np.isnan(hand.points).all(axis=2)).tolist() == [[1, 4]]
