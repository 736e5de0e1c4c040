import numpy as np
import pytest
from hands_builders import FRAMES, Grasp
from scipy.spatial.distance import dice
from scipy.spatial.transform import Rotation
from sklearn.metrics import precision_score, recall_score

from contact_rig_data.hands.maps import summarise_maps
from contact_rig_data.hands.scores import ContactOverlap, MeasuredErrors, pose_errors
from contact_rig_data.recording import Recording


def test_scores_agree_with_worked_figures_and_other_libraries(cli, tmp_path):
    true, found = Grasp(noise_m=0), Grasp(noise_m=0)
    found.right += [0.003, 0.004, 0]
    found.left += [0, 0, 0.012]
    found.left[:10] = np.nan
    found.poses += [
        0.002,
        0,
        0,
        *Rotation.from_euler("y", 10, degrees=True).as_quat() - [0, 0, 0, 1],
    ]
    found.poses[::2, 3:] *= -1
    flips = np.random.default_rng(0).random(found.contact.shape) < 0.02
    found.contact = np.abs(found.contact - flips)
    found.contact[60:65] = np.nan
    paths = found.write(tmp_path / "found"), "--reference", true.write(tmp_path / "true")
    scores = cli("hands", "score", *paths, "--json").json
    joints = scores["joint_error_mm"]
    assert (joints["count"], joints["missing"]) == (290 * 21, 210)
    assert [joints[key] for key in ("mean", "median", "p90")] == pytest.approx([2430 / 290, 5, 12])
    assert joints["share_within"]["10"] == 0.5
    assert scores["object_position_error_mm"]["mean"] == pytest.approx(2)
    assert scores["object_rotation_error_deg"]["max"] == pytest.approx(10)
    pair = true.contact.ravel() == 1, found.contact.ravel() == 1
    expected = 1 - dice(*pair), precision_score(*pair), recall_score(*pair), 5
    keys = "dice", "precision", "recall", "missing"
    assert [scores["contact"][key] for key in keys] == pytest.approx(expected)
    assert "8.38" in cli("hands", "score", *paths).out


def test_nothing_to_compare_is_no_perfect_score(cli, filmed, tmp_path):
    assert (MeasuredErrors().mean, ContactOverlap().dice, ContactOverlap(false=3).recall) == (
        None,
        None,
        None,
    )
    assert np.isnan(pose_errors(np.full((1, 7), np.nan), np.eye(7)[6:])).all()
    np.save(tmp_path / "k.npy", filmed[0].right)
    words = "--unit", "m", "--rate", 30, "--hand", "right", "--out", tmp_path / "other"
    cli("hands", "import", tmp_path / "k.npy", *words)
    result = cli("hands", "score", filmed[1], "--reference", tmp_path / "other")
    assert result.status == 2 and "share no time" in result.err


def test_the_share_of_frames_with_maps_and_their_consistency(filmed, tmp_path):
    grasp = Grasp(noise_m=0)
    grasp.contact[:60] = grasp.contact[100:] = np.nan
    grasp.contact[[70, 80]] = 0
    summary = summarise_maps(Recording(grasp.write(tmp_path / "s")))
    assert (summary.share, summary.consistency) == (40 / FRAMES, 38 / 40)
    without = summarise_maps(Recording(filmed[1]))
    assert (without.share, without.consistency) == (0, None)
