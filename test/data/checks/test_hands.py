import sys
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
import pytest
from builders import MS, T0, write_bag
from hands_builders import GRASPED, RELEASED, TIMES, Grasp, bar, hand_points, pose_array, seen_from
from scipy.spatial.transform import Rotation

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.marks import Mark
from contact_rig.messages.hands import encode_hand
from contact_rig.rig import message_types, parse_rig
from contact_rig_data.checks import check
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.hands.run import hand_findings
from contact_rig_data.checks.judgement import judgement_of, remember
from contact_rig_data.labels.contact import find_contacts
from contact_rig_data.preflight.judge import RunObservations, judge
from contact_rig_data.recording import Recording


@pytest.fixture
def found(tmp_path):
    """The (code, channel, frame) of each finding of one severity."""

    def run(grasp, label="error", without=()):
        recording = Recording(grasp.write(tmp_path / "s", without))
        if grasp.cameras:  # Measuring their alignment as well would take seconds.
            context = CheckContext(
                recording.rig, recording.episodes(), True, find_contacts(recording)
            )
            findings = hand_findings(recording, context)
        else:
            findings = check(recording).findings
        return {(f.code, f.channel, f.frame) for f in findings if f.label == label}

    return run


def check_hands(path, streams, as_poses=False, rate=30, extra=None, burst=1):
    """Check a bare bag. ``streams`` maps a channel to its side and its (N, 21, 3) points."""
    topics, lines = {}, ""
    for name, (side, points) in streams.items():
        times = [T0 + (i - i % burst) * 10**9 // rate + i % burst for i in range(len(points))]
        rows = [
            (t, pose_array(t, p) if as_poses else encode_hand(t, p, **(extra(i) if extra else {})))
            for i, (t, p) in enumerate(zip(times, points, strict=True))
        ]
        topics[f"/{name}"] = message_types.POSE_ARRAY if as_poses else message_types.HAND, rows
        lines += f"  {name}: {{kind: hand, topic: /{name}, hand: '{side}'}}\n"
    result = check(Recording(write_bag(path, topics), parse_rig(f"name: t\nchannels:\n{lines}")))
    return [(f.code, f.channel, f.frame) for f in result.findings if f.severity == "error"]


@pytest.fixture
def real(data):
    return np.load(data("hand_object") / "keypoints" / "human_joint_right.npy")


def test_a_sound_session_has_no_fault(tmp_path):
    grasp = Grasp(cameras=("front", "side"), depth=True)
    grasp.pixels = {name: seen_from(name, grasp.filmed)[0] for name in grasp.cameras}
    grasp.press(GRASPED - 2, RELEASED + 2)
    findings = check(Recording(grasp.write(tmp_path / "s"))).findings
    assert {f.code for f in findings} <= {"alignment_unverified", "events_unseen"}


@pytest.mark.parametrize("maps", [True, False])
def test_a_noisy_tracker_raises_no_error(found, maps):
    assert found(Grasp(seed=1, noise_m=0.002, maps=maps)) == set()


@pytest.mark.parametrize(
    ("side", "as_poses", "rate"), [("right", False, 30), ("", True, 120), ("left", True, 10)]
)
def test_the_real_trajectory_raises_no_error(tmp_path, real, side, as_poses, rate):
    points = real * [1, -1 if side == "left" else 1, 1]
    assert check_hands(tmp_path / "b", {"h": (side, points)}, as_poses, rate) == []


def test_faults_planted_in_the_real_trajectory(tmp_path, real):
    real[100:104] *= 1.5
    real[200] += [0.3, 0, 0]
    real[300:320, :, 1] *= -1
    real[400, 8] += 0.04 * (step := real[400, 8] - real[400, 7]) / np.linalg.norm(step)
    errors = check_hands(tmp_path / "b", {"h": ("right", real)})
    planted = [("bone_length", 100), ("hand_speed", 200), ("hands_swapped", 300)]
    assert {(code, "h", frame) for code, frame in [*planted, ("bone_length", 400)]} <= set(errors)
    assert {frame for _, _, frame in errors} <= {100, 200, 300, 400}


@pytest.mark.parametrize("frames", [1, 60])
def test_a_sudden_change_of_length_is_found_where_it_begins(tmp_path, real, frames):
    real[139 : 139 + frames] *= 1.2
    real[349 : 349 + frames, 8] += (real[:, 8] - real[:, 7])[349 : 349 + frames]
    errors = check_hands(tmp_path / "b", {"h": ("", real)}, as_poses=True)
    assert errors == [("bone_length", "h", 139), ("bone_length", "h", 349)]


def test_stamps_that_come_in_bursts_are_no_leaps(tmp_path, real):
    real[200] += [0.3, 0, 0]
    errors = check_hands(tmp_path / "b", {"h": ("", real)}, burst=2)
    assert [fault for fault in errors if fault[0] == "hand_speed"] == [("hand_speed", "h", 200)]


def test_a_name_gives_the_side_that_the_rig_does_not(tmp_path):
    grasp = Grasp()
    grasp.left[30:], grasp.right[30:] = grasp.right[30:].copy(), grasp.left[30:].copy()
    streams = {"left_hand": ("", grasp.left), "right": ("", grasp.right)}
    errors = check_hands(tmp_path / "b", streams, as_poses=True)
    assert errors == [("hands_swapped", "left_hand", 30), ("hands_swapped", "right", 30)]


def test_a_name_that_never_fits_is_a_warning(tmp_path):
    rows = [(t, pose_array(t, p)) for t, p in zip(TIMES.tolist(), Grasp().right, strict=True)]
    bag = write_bag(tmp_path / "b", {"/left_hand": (message_types.POSE_ARRAY, rows)})
    findings = [f for f in check(Recording(bag)).findings if not f.unverified]
    assert [(f.severity, f.code, f.frame) for f in findings] == [("warning", "hands_swapped", 0)]


def test_a_bone_that_grows(found):
    grasp = Grasp()
    grasp.left[20:26, 12] += 0.6 * (grasp.left[20:26, 12] - grasp.left[20:26, 11])
    grasp.left[90, 4] -= 0.5 * (grasp.left[90, 4] - grasp.left[90, 3])
    assert found(grasp) == {("bone_length", "left", 20), ("bone_length", "left", 90)}


def test_a_fault_of_an_occluded_point_is_a_warning(found):
    grasp = Grasp()
    grasp.right[10, 12] += 0.6 * (grasp.right[10, 12] - grasp.right[10, 11])
    grasp.occluded[10, 12] = True
    assert found(grasp, "warning") == {("bone_length", "right", 10)}


def test_hands_and_objects_that_leap_are_found_at_their_frames(found):
    grasp = Grasp()
    grasp.left[30] += [0, 0.12, 0]
    grasp.left[100:] += [0, 0.25, 0]
    grasp.poses[10, 0] += 0.2
    leaps = {("hand_speed", "left", 30), ("hand_speed", "left", 100), ("object_speed", "bar", 10)}
    assert found(grasp) == leaps


@pytest.mark.parametrize("turn", [(0, -110, 0), (50, 0, 50)], ids=["backwards", "sideways"])
def test_a_finger_bent_the_wrong_way(found, turn):
    grasp = Grasp()
    finger = grasp.left[40:45, 7:9] - grasp.left[40:45, 6:7]
    matrix = Rotation.from_rotvec(turn, degrees=True).as_matrix()
    grasp.left[40:45, 7:9] += finger @ matrix.T - finger
    assert found(grasp) == {("joint_angle", "left", 40)}


def test_a_glove_in_degrees(tmp_path):
    def angles(i):
        return {"angles": {"index_pip": 45.0 if i == 7 else 0.5 + i / 100}}

    errors = check_hands(tmp_path / "b", {"h": ("left", [()] * 20)}, extra=angles)
    assert errors == [("joint_angle", "h", 7)]


def test_millimetres_are_not_metres(tmp_path):
    assert check_hands(tmp_path / "b", {"h": ("", Grasp().left * 1000)}) == [("hand_size", "h", 0)]


def test_confidence_without_keypoints(found):
    grasp = Grasp()
    grasp.right[:] = np.nan
    assert found(grasp) == {("nan", "right", None)}


def test_swapped_hands(found):
    grasp = Grasp()
    grasp.left[60:70], grasp.right[60:70] = grasp.right[60:70].copy(), grasp.left[60:70].copy()
    assert found(grasp) == {("hands_swapped", "left", 60), ("hands_swapped", "right", 60)}


def test_swapped_flat_hands_show_by_their_places(tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.0005, (2, 40, 21, 3))
    right = hand_points((0, 0, 0), 0) + noise[0] + [0.1, -0.2, 0]
    left = hand_points((0, 0, 0), 0, "left") + noise[1] + [0.1, 0.2, 0]
    left[12:20], right[12:20] = right[12:20].copy(), left[12:20].copy()
    errors = check_hands(tmp_path / "b", {"l": ("left", left), "r": ("right", right)})
    assert errors == [("hands_swapped", "l", 12), ("hands_swapped", "r", 12)]


def test_one_hand_with_both_labels(found):
    grasp = Grasp()
    grasp.left[5:9] = grasp.right[5:9]
    assert ("label_overlap", "left", 5) in found(grasp)


def test_one_hand_with_both_labels_fails_its_episode_for_the_export_too(tmp_path):
    grasp = Grasp()
    grasp.left[5:9] = grasp.right[5:9]
    errors = judgement_of(Recording(grasp.write(tmp_path / "s"))).errors(0)
    assert ("label_overlap", "left") in {(error.code, error.channel) for error in errors}


def test_a_hand_inside_the_object(found):
    grasp = Grasp()
    grasp.right[70:76, :, 0] -= 0.025
    assert found(grasp) == {("penetration", "right", 70)}


def test_views_that_disagree(found):
    grasp = Grasp(cameras=("front", "side"))
    grasp.pixels = {name: seen_from(name, grasp.filmed)[0] for name in grasp.cameras}
    grasp.pixels["side"][33:40, :, 1] += 12
    assert found(grasp) == {("views_disagree", "right_side", 33)}


def test_two_cameras_disagree_without_a_hand_in_metres(found):
    grasp = Grasp(cameras=("front", "side"))
    grasp.pixels = {name: seen_from(name, grasp.filmed)[0] for name in grasp.cameras}
    grasp.pixels["side"][33:40, :, 1] += 12
    assert found(grasp, without=("right", "left")) == {("views_disagree", "right_side", 33)}


def test_two_trackers_disagree(tmp_path):
    first, second = Grasp(seed=1).right, Grasp(seed=2).right
    second[50:60, :, 1] += 0.04
    errors = check_hands(tmp_path / "b", {"a": ("right", first), "b": ("right", second)})
    assert errors == [("views_disagree", "b", 50)]


def test_a_depth_camera_sees_through_the_hand(found):
    grasp = Grasp(cameras=("front",), depth=True)
    grasp.right[8:12, :, 1] -= 0.1
    assert found(grasp) == {("views_disagree", "right", 8)}


def test_a_flickering_map(found):
    grasp = Grasp()
    grasp.contact[70] = 0
    grasp.contact[90:96] = np.random.default_rng(0).random(grasp.contact[90:96].shape) < 0.1
    assert {fault for fault in found(grasp) if fault[0] == "contact_flicker"} == {
        ("contact_flicker", "touch", 70),
        ("contact_flicker", "touch", 90),
    }


def test_a_map_of_another_mesh(found):
    grasp = Grasp()
    grasp.contact = grasp.contact[:, :-1]
    assert found(grasp) == {("contact_map_size", "touch", 0)}


def test_contact_that_is_not_felt(found):
    grasp = Grasp()
    grasp.press(GRASPED - 2, 80)
    errors = found(grasp)
    assert {fault[:2] for fault in errors} == {
        ("contact_contradicted", "right"),
        ("contact_contradicted", "touch"),
    }
    assert all(abs(frame - 80) <= 1 for _, _, frame in errors)


def test_force_without_contact(found):
    grasp = Grasp()
    grasp.press(12, RELEASED + 2)
    warnings = found(grasp, "warning")
    assert any(w[:2] == ("contact_contradicted", "right") and abs(w[2] - 12) <= 1 for w in warnings)


def test_an_object_carried_by_contacts_on_one_side(found):
    grasp = Grasp()
    grasp.contact[72:90, bar()[0][:, 0] < 0.024] = 0
    assert found(grasp) == {("force_closure", "bar", 72)}


def test_an_object_carried_without_the_thumb(found):
    grasp = Grasp(maps=False)
    lifted = hand_points((35, 50, 15), 95)[:5] - hand_points((35, 50, 15), 60)[:5]
    grasp.right[72:90, :5] += lifted
    assert found(grasp) == {("force_closure", "bar", 72)}


def test_labels_that_are_missing_or_overlap(tmp_path):
    grasp = Grasp()
    grasp.marks[2] = replace(grasp.marks[2], label="none")
    grasp.marks += [
        Mark("start", "push", int(TIMES[140]), episode=1),
        Mark("subtask", "reach", int(TIMES[140]), episode=1),
        Mark("subtask", "push", int(TIMES[140]), episode=1),
        Mark("end", "success", int(TIMES[-1]) + MS, episode=1),
    ]
    grasp.left[20:25] = np.nan
    recording = Recording(grasp.write(tmp_path / "s"))
    result = check(recording)
    assert {
        (f.label, f.code, f.start_ns, f.frame) for f in result.findings if not f.unverified
    } == {
        ("warning", "label_missing", TIMES[30], 30),
        ("error", "label_overlap", TIMES[140], 140),
        ("warning", "label_overlap", TIMES[140], 140),
        ("warning", "nan", TIMES[20], 20),
    }
    # The export gets each of them once, whether it makes the check itself or finds it stored.
    fresh = judgement_of(recording).findings
    assert sorted(f.code for f in fresh) == sorted(f.code for f in result.findings)
    remember(recording, result)
    assert judgement_of(recording).findings == fresh


def test_the_frame_is_in_json_text_and_report(cli, tmp_path):
    grasp = Grasp()
    grasp.left[77] += [0, 0.3, 0]
    session = grasp.write(tmp_path / "s")
    result = cli("check", session, "--json")
    first = result.json["findings"][0]
    assert (result.status, first["frame"], first["start_ns"]) == (1, 77, TIMES[77])
    assert "frame 77: At 2.57 s" in cli("check", session).out
    assert ">77</td>" in (session / "check.html").read_text()


def test_without_the_extra_it_says_what_was_not_verified(cli, tmp_path, monkeypatch):
    session = Grasp().write(tmp_path / "s")
    monkeypatch.setitem(sys.modules, "trimesh", None)
    result = cli("check", session, "--json")
    texts = [f["message"] for f in result.json["findings"] if f["code"] == "geometry_unverified"]
    assert result.status == 0
    assert "Penetration" in texts[0] and "contact_rig[hands]" in texts[0]


def test_a_session_without_force_has_no_events_and_no_error(cli, tmp_path):
    result = cli("events", Grasp().write(tmp_path / "s"), "--json")
    assert (result.status, result.json["events"]) == (0, [])


def test_a_rig_without_force_passes_the_preflight(tmp_path):
    grasp = Grasp()
    grasp.marks = [
        Mark(kind, label, int(TIMES[70 * episode + frame]), episode=episode)
        for episode in (0, 1)
        for kind, label, frame in (("start", "pick_place", 5), ("end", "success", 70))
    ]
    kind = topics.EPISODES.name, topics.EPISODES.msgtype
    ends = [
        (*kind, m.time_ns, encode_episode_mark(m.kind, m.episode, m.time_ns)) for m in grasp.marks
    ]
    grasp.marks += [replace(m, kind="subtask", label="reach") for m in grasp.marks[::2]]
    grasp.messages = partial(chain, grasp.messages(), ends)
    recording = Recording(grasp.write(tmp_path / "s"))
    findings = judge(recording.rig, recording, RunObservations()).findings
    assert [f for f in findings if f.severity == "error"] == []
