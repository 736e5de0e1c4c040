import numpy as np
import pytest
import trimesh
from hands_builders import GRASPED, RELEASED, SIZE, Grasp, bar, hand_points
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from contact_rig.errors import ConfigError
from contact_rig.rig.sections import RigObject, Zone
from contact_rig_data.calibration.snapshot import Intrinsics
from contact_rig_data.hands.cameras import CameraModel
from contact_rig_data.hands.contact import touched_vertices
from contact_rig_data.hands.force_closure import can_exert, contact_wrenches, is_force_closure
from contact_rig_data.hands.meshes import Shape, read_mesh
from contact_rig_data.hands.skeleton import finger_angles, handedness
from contact_rig_data.recording import Recording
from contact_rig_data.required import required_fields


def test_angles_and_handedness_do_not_depend_on_the_frame():
    turns = Rotation.random(5, random_state=0).as_matrix()
    for side, sign in (("right", 1), ("left", -1)):
        points = hand_points((20, 100, 40), side=side) @ turns + 3
        flexion, sideways = finger_angles(points)
        np.testing.assert_allclose(flexion[:, 1], sign * np.array([[20, 100, 40]] * 5), atol=0.5)
        assert np.abs(sideways[:, 1]).max() < 3
        assert (handedness(points) == sign).all()


@pytest.mark.parametrize("inside_out", [False, True])
def test_signed_distance_agrees_with_a_box_s_formula(inside_out):
    box = trimesh.creation.box(SIZE)
    shape = Shape(np.array(box.vertices), np.array(box.faces)[:, :: 1 - 2 * inside_out], {})
    points = np.random.default_rng(0).uniform(-1, 1, (1000, 3)) * (SIZE / 2 + 0.03)
    beyond = np.abs(points) - SIZE / 2
    exact = np.linalg.norm(beyond.clip(0), axis=1) + beyond.max(axis=1).clip(None, 0)
    np.testing.assert_allclose(shape.nearest(points).distance, exact, atol=5e-4)
    assert [shape.encloses(point) for point in points[:100]] == (exact[:100] < 0).tolist()


def test_a_fingertip_touches_a_disc_of_the_radius_that_geometry_gives():
    x, y = np.mgrid[-20:21, -20:21].reshape(2, -1) / 1000
    plate = Shape(np.column_stack([x, y, 0 * x]), np.array([[0, 1, 41]]), {})
    points = hand_points((0, 0, 0), 0)
    points[5:9] = [[0, 0, height] for height in (0.09, 0.05, 0.025, 0)]
    points[np.r_[:5, 9:21], 2] += 0.2
    # The pad is a ball of 8 mm that rests on the plate, and reaches 3 mm further.
    expected = np.flatnonzero(np.hypot(x, y) <= np.sqrt(0.011**2 - 0.008**2))
    np.testing.assert_array_equal(touched_vertices(points, plate), expected)


def test_an_obj_keeps_its_vertex_order_whatever_else_it_holds(tmp_path):
    text = (
        "\ufeffv 0 0 1\r\nmtllib a.mtl\r\nv 9 9 9 # unused\r\nv 1 0 0 0.5 0.5 0.5\r\nv 0 1e0 0\r\n"
        "v 0 0 0\r\nvt 0 0\r\nvt 1 1\r\ng a\r\nusemtl x\r\n"
        "f 5/1 4/2 3/1 1/2\r\ng b\r\nf -1 -2 -5\r\n"
    )
    (tmp_path / "m.OBJ").write_bytes(text.encode())
    vertices, faces = read_mesh(tmp_path / "m.OBJ")
    assert vertices.tolist() == [[0, 0, 1], [9, 9, 9], [1, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert faces.tolist() == [[4, 3, 2], [4, 2, 0], [4, 3, 0]]


@pytest.mark.parametrize("suffix", ["ply", "stl", "off"])
def test_other_formats_units_and_zones(tmp_path, suffix):
    vertices, faces = bar()
    trimesh.Trimesh(1000 * vertices, faces, process=False).export(file := tmp_path / f"m.{suffix}")
    zones = {"end": Zone(sphere=(0, 120, 0, 40)), "one": Zone(vertices=(3,))}
    shape = Shape.load("m", RigObject(str(file), "mm", zones=zones))
    np.testing.assert_allclose(shape.vertices[shape.faces], vertices[faces], atol=1e-7)
    assert len(shape.vertices) == len(vertices) and (
        suffix == "stl" or (shape.faces == faces).all()
    )
    assert shape.vertices[shape.zones["end"], 1].min() > 0.08 and shape.zones["one"].sum() == 1
    with pytest.raises(ConfigError, match="240 m across"):
        Shape.load("m", RigObject(str(file)))
    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(ConfigError, match=file.name):
        read_mesh(file)


def test_a_distorted_camera_projects_a_worked_example_and_back():
    k = [500, 0, 320, 0, 400, 240, 0, 0, 1]
    camera = CameraModel(Intrinsics("c", 640, 480, "plumb_bob", [-0.2, 0, 0.01, 0, 0], k, [], []))
    point = np.array([0.6, 0.8, 2.0])  # x = 0.3, y = 0.4 and r² = 0.25
    pixel = [320 + 500 * (0.3 * 0.95 + 0.0024), 240 + 400 * (0.4 * 0.95 + 0.0057)]
    np.testing.assert_allclose(camera.project(point), pixel)
    np.testing.assert_allclose(camera.rays(np.array(pixel)), point / np.sqrt(5), atol=1e-8)
    assert np.isnan(camera.project(-point)).all()


def on_sphere(*degrees):
    angles = np.radians(degrees)
    return np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / np.sqrt(3)


@pytest.mark.parametrize(
    ("points", "friction", "pad", "closed"),
    [
        pytest.param(on_sphere(0), 5, 0.1, False, id="one finger"),
        pytest.param(on_sphere(0, 180), 0.5, 0, False, id="two points spin about their axis"),
        pytest.param(on_sphere(0, 180), 0.5, 0.1, True, id="two soft fingers do not"),
        pytest.param(on_sphere(0, 140), 0.5, 0.1, True, id="their line is 20° off, in 27° cones"),
        pytest.param(on_sphere(0, 120), 0.5, 0.1, False, id="their line is 30° off"),
        pytest.param(on_sphere(0, 120, 240), 0.1, 0, True, id="three round the equator"),
        pytest.param(on_sphere(0, 30, 60), 0.5, 0, False, id="three on one side"),
        pytest.param(TETRAHEDRON, 0, 0, False, id="a frictionless sphere always spins"),
        pytest.param(np.empty((0, 3)), 1, 0, False, id="none"),
    ],
)
def test_textbook_grasps_of_a_sphere(points, friction, pad, closed):
    assert is_force_closure(contact_wrenches(points, points, friction, pad)) == closed


def test_force_closure_is_the_origin_inside_the_hull_of_wrenches():
    random, outcomes = np.random.default_rng(0), []
    for _ in range(20):
        points = Rotation.random(3, random_state=random.integers(1e6)).apply([1, 0, 0])
        wrenches = contact_wrenches(points, points, 0.7)
        outcomes.append(is_force_closure(wrenches))
        assert (
            outcomes[-1] == (ConvexHull(wrenches.T, qhull_options="QJ").equations[:, -1] < 0).all()
        )
    assert 2 < sum(outcomes) < 18


def test_a_ball_rests_on_a_palm_but_not_against_it():
    up, below, beside = np.eye(6)[2], np.array([[0, 0, -1.0]]), on_sphere(0)
    assert can_exert(contact_wrenches(below, below, 1), up)
    assert not can_exert(contact_wrenches(beside, beside, 1), up)


def test_derived_contact_is_attributed_to_zones(cli, tmp_path):
    grasp = Grasp(noise_m=0)
    grasp.right[100, 3] = np.nan
    source, out = grasp.write(tmp_path / "s"), tmp_path / "derived"
    before = {file: file.read_bytes() for file in source.rglob("*") if file.is_file()}
    assert cli("hands", "contacts", source, "--out", out).status == 0
    assert before == {file: file.read_bytes() for file in source.rglob("*") if file.is_file()}
    recording, grasp.contact[100] = Recording(out), np.nan
    np.testing.assert_array_equal(recording.read("right_on_bar").values, grasp.contact)
    assert not recording.read("left_on_bar").values.any()
    assert recording.episodes() == Recording(source).episodes()
    assert recording.session.provenance == Recording(source).session.provenance
    assert "left_on_bar" not in required_fields(recording) and "touch" in required_fields(recording)
    rows = cli("hands", "zones", out, "--json").json["zones"]
    own = {row["zone"]: row for row in rows if row["channel"] == "right_on_bar"}
    assert (own["handle"]["share"], own["blade"]["frames"]) == (1, 0)
    assert 0 <= own["handle"]["frames"] - (RELEASED - GRASPED) < 10
    assert "never overwritten" in cli("hands", "contacts", source, "--out", out).err


def test_a_coarse_mesh_that_comes_later_is_cut_finer(cli, filmed, tmp_path):
    trimesh.creation.box(1000 * SIZE).export(tmp_path / "cad.stl")
    zones = "{top: {box: [[-30, -130, 24], [30, 130, 26]]}}"
    (tmp_path / "o.yaml").write_text(
        f"objects: {{wood_box: {{mesh: cad.stl, unit: mm, zones: {zones}}}}}"
    )
    words = "--objects", tmp_path / "o.yaml", "--channel", "right", "--out", tmp_path / "d"
    assert "is cut to" in cli("hands", "contacts", filmed[1], *words).out
    rows = cli("hands", "zones", tmp_path / "d", "--json").json["zones"]
    assert [row["zone"] for row in rows] == ["top", "(none)"]
    assert rows[1]["frames"] >= RELEASED - GRASPED


def test_a_hand_without_a_place_touches_nothing(cli, tmp_path):
    grasp = Grasp(maps=False)
    grasp.right -= grasp.right[:, :1]
    result = cli("hands", "contacts", grasp.write(tmp_path / "s"), "--out", tmp_path / "d")
    assert result.status == 2 and "relative to its wrist" in result.err
    assert not (tmp_path / "d").exists()
