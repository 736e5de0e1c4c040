"""Nothing that ``check`` knows to be bad is exported as good."""

import csv
import json
import shutil

import builders
import numpy as np
import pytest
from presses import Presses, pressed

from contact_rig.rig import message_types
from contact_rig_data.checks import run

QUARTER_TURN = (0.0, 0.0, 0.5**0.5, 0.5**0.5)
UNTURNED = (0.0, 0.0, 0.0, 1.0)
WRENCH_FRAMES = {"tool0": ((0, 0, 0), UNTURNED), "ft": ((0, 0, 0), UNTURNED)}


def episodes_of(found):
    return [each["details"] for each in found.json("contact_rig.json")["episodes"]]


def seconds_of(found, presses):
    return (found["time_ns"] - presses.start_ns) / 1e9


@pytest.fixture(scope="module")
def frozen():
    """The wrench repeats one reading from before the second press until after it."""
    presses = Presses()
    rows = presses.rows("wrist", 6, 8.2)
    presses.force[rows] = presses.force[rows[0] - 1]
    return presses


# The tests only read these sessions. Each is written once, and ``check`` keeps its result.
@pytest.fixture(scope="module")
def frozen_session(tmp_path_factory, frozen):
    return frozen.write(tmp_path_factory.mktemp("frozen") / "session")


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    """A clean session."""
    return Presses().write(tmp_path_factory.mktemp("clean") / "monday")


@pytest.fixture(scope="module")
def mounted_monday(tmp_path_factory):
    """A clean session, whose ``/tf_static`` places two frames of the wrench and the camera."""
    presses = Presses(static=WRENCH_FRAMES | {"lens": ((1, 0, 0), UNTURNED)})
    return presses.write(tmp_path_factory.mktemp("mounted") / "monday")


def test_a_clean_session_loses_no_episode_and_no_frame(monday, export):
    found = export(monday)
    assert (found.report["episodes"], found.report["faulty"]) == (3, [])
    assert all(found[f"valid.{name}"].all() for name in ("wrist", "arm", "scene"))


def test_an_episode_that_check_fails_is_left_out_with_its_reason_and_cure(
    tmp_path, frozen_session, cli
):
    session = frozen_session
    result = cli("export", session, "--format", "hdf5", "--jobs", 1, "--out", tmp_path / "set")
    manifest = json.loads((tmp_path / "set/contact_rig.json").read_text())
    checked = cli("check", session, "--json").json
    (error,) = (each for each in checked["findings"] if each["severity"] == "error")
    assert result.status == 0
    assert [each["details"]["episode"] for each in manifest["episodes"]] == [0, 2]
    assert f"{session}, episode 1: 'wrist', frozen: {error['message']}" in result.out
    assert result.out.count(error["cure"]) == 1 and "--keep-faulty" in result.out
    verdicts = [each["verdict"] for each in checked["episodes"]]
    assert [each["details"]["verdict"] for each in manifest["episodes"]] == verdicts[::2]


def test_a_fault_of_a_channel_that_is_left_out_costs_nothing(frozen_session, export):
    assert export(frozen_session, "--without", "wrist").report["episodes"] == 3


def test_a_kept_faulty_episode_is_masked_and_marked(frozen, frozen_session, export):
    found = export(frozen_session, "--keep-faulty")
    seconds = seconds_of(found, frozen)
    assert found["valid.wrist"].tolist() == ((seconds < 6) | (seconds >= 8.2)).tolist()
    times, _ = found.native("wrist")
    good = found["window_time_ns.wrist"][found["window_valid.wrist"]]
    assert len(times) - len(good) == len(frozen.rows("wrist", 6, 8.2))
    assert [row["flags"] for row in found.episodes] == ["", "frozen:wrist", ""]
    assert found.episodes[1]["verdict"] == episodes_of(found)[1]["verdict"] == "failed"
    assert "| 1 | failed | frozen:wrist |" in (found.folder / "README.md").read_text()


@pytest.mark.parametrize("value", [0.0, 1e30])
def test_bad_values_reach_no_frame_and_no_statistic(tmp_path, export, value):
    presses = Presses()
    presses.force[presses.rows("wrist", 6.8, 7.2)] = value
    found = export(presses.write(tmp_path / "session"), "--keep-faulty")
    valid = found["valid.wrist"]
    assert (~valid).sum() == 4
    force = found.named("observation.state")["wrist.force.z"]
    np.testing.assert_allclose(force, pressed(seconds_of(found, presses)), atol=0.3)
    assert np.abs(found["observation.environment_state"]).max() < 11
    stats = found.json("meta/stats.json")
    np.testing.assert_allclose(
        stats["observation.wrist"]["mean"],
        found["observation.wrist"][valid].mean(axis=0),
        atol=1e-5,
    )
    assert stats["observation.state"]["mean"][4] == pytest.approx(force[valid].mean(), abs=1e-5)
    samples = found.window("wrist")[found["window_valid.wrist"]]
    window_mean = stats["observation.wrist.window"]["mean"][:6]
    np.testing.assert_allclose(window_mean, samples.mean(axis=0), atol=1e-4)


def test_a_frozen_stretch_is_never_taken_for_the_zero(tmp_path, export):
    presses = Presses()
    presses.force[presses.rows("wrist", 0.1, 1.3)] = 0
    found = export(presses.write(tmp_path / "session"), "--keep-faulty")
    force = found.named("observation.state")["wrist.force.z"]
    zero = np.median(force - pressed(seconds_of(found, presses)))
    assert zero == pytest.approx(0, abs=0.05)


def test_if_no_episode_remains_the_status_is_1(tmp_path, export):
    presses = Presses()
    presses.force[:] = presses.force[0]
    found = export(presses.write(tmp_path / "session"))
    assert found.status == 1 and "3 faulty" in found.err and "frozen" in found.err
    assert not found.folder.exists()


def test_a_current_result_is_reused_and_a_stale_one_is_not(
    tmp_path, monday, frozen_session, export, cli, monkeypatch
):
    session = shutil.copytree(monday, tmp_path / "session")
    assert cli("check", session).status == 0
    checks = []
    check = run.check
    monkeypatch.setattr(run, "check", lambda bag, *rest: checks.append(bag) or check(bag, *rest))
    assert export(session).report["episodes"] == 3 and not checks
    for file in (frozen_session / "bag").iterdir():
        (session / "bag" / file.name).write_bytes(file.read_bytes())
    assert export(session).report["episodes"] == 2 and len(checks) == 1


def test_a_camera_that_restarts_at_half_size_costs_only_its_episode(tmp_path, export):
    presses = Presses()
    for row in presses.rows("scene", 9, 13):
        presses.pictures[row] = presses.pictures[row][:8, :8]
    session = presses.write(tmp_path / "session")
    found = export(session)
    assert [each["episode"] for each in episodes_of(found)] == [0, 1]
    (faulty,) = found.report["faulty"]
    assert (faulty["bag"], faulty["reasons"][0]["channel"]) == (str(session), "scene")
    kept = export(session, "--keep-faulty")
    assert kept["valid.scene"].tolist() == [True] * 60 + [False] * 30


def test_a_misaligned_bag_is_left_out_and_retiming_saves_it(data, export):
    folder = data("tap_test")
    words = folder / "taps", "--rig", folder / "rig.yaml"
    refused = export(*words)
    assert refused.status == 1 and "misaligned" in refused.err and "--retime" in refused.err
    found = export(*words, "--retime")
    (recording,) = found.json("contact_rig.json")["recordings"].values()
    with (folder / "latency.csv").open() as file:
        true = {row["channel"]: float(row["latency_ms"]) for row in csv.DictReader(file)}
    removed = {name: each["latency_ms"] for name, each in recording["rig"]["channels"].items()}
    assert np.ptp([removed[name] - true[name] for name in true]) < 1.5
    assert episodes_of(found)[0]["verdict"] != "failed"
    assert "are retimed: 0" in (found.folder / "README.md").read_text()
    again = export(*words, "--append", out=found.folder.name)
    assert again.status == 0 and again.report["left_out"] == {"duplicate": 1}


def test_a_sensor_that_was_zeroed_anew_reads_the_same_in_the_state(tmp_path, monday, export):
    second = Presses(day=1)
    second.force[:, 2] -= 12
    found = export(monday, second.write(tmp_path / "tuesday"))
    force = found.named("observation.state")["wrist.force.z"].reshape(2, -1)
    np.testing.assert_allclose(force[0], force[1], atol=0.4)


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({"frame": "ft_sensor"}, "its frame is 'ft_sensor', and was 'tool0'"),
        ({"static": {"tool0": ((0, 0, 0), QUARTER_TURN)}}, "turned by 90 degrees"),
        ({"rig": Presses.rig.replace("/wrist", "/wrist, sign: -1")}, "the opposite"),
    ],
)
def test_changed_axes_stop_an_export_and_an_append(tmp_path, mounted_monday, export, change, text):
    monday = mounted_monday
    tuesday = Presses(day=1, **change).write(tmp_path / "tuesday")
    export(monday, out="set")
    for found in (export(monday, tuesday), export(tuesday, "--append", out="set")):
        assert found.status == 2 and text in found.err and str(tuesday) in found.err
    assert export(monday, tuesday, "--without", "wrist").report["episodes"] == 6


def test_a_renamed_frame_is_accepted_and_a_moved_camera_is_reported(
    tmp_path, mounted_monday, export
):
    tuesday = Presses(day=1, frame="ft", static=WRENCH_FRAMES | {"lens": ((1, 0.3, 0), UNTURNED)})
    found = export(mounted_monday, tuesday.write(tmp_path / "tuesday"))
    text = "The camera 'scene' was moved: in episode 3 it is 0.30 m"
    assert text in found.err and text in (found.folder / "README.md").read_text()


def test_a_stray_frame_id_at_the_end_does_not_hide_changed_axes(
    tmp_path, monday, export, monkeypatch
):
    tuesday = Presses(day=1)

    def mostly_turned(time_ns, row, frame):
        return builders.wrench(time_ns, row, "turned" if time_ns < tuesday.ns(12.9) else frame)

    monkeypatch.setattr("presses.wrench", mostly_turned)
    found = export(monday, tuesday.write(tmp_path / "tuesday"))
    assert found.status == 2 and "its frame is 'turned', and was 'tool0'" in found.err


def test_radians_and_degrees_do_not_go_into_one_dataset(bag, export):
    def arm(angles):
        def message(time_ns):
            return builders.joints(time_ns, ["a", "b", "c"], angles)

        return bag(arm=(message_types.JOINT_STATE, builders.T0 + np.arange(50) * 10**7, message))

    found = export(arm([0.5, -1.0, 1.2]), arm(np.degrees([0.5, -1.0, 1.2])))
    assert found.status == 2 and "in degrees or counts" in found.err


def test_an_append_retimes_what_was_kept_misaligned(data, export):
    folder = data("tap_test")
    words = folder / "taps", "--rig", folder / "rig.yaml"
    assert episodes_of(export(*words, "--keep-faulty", out="set"))[0]["verdict"] == "failed"
    found = export(*words, "--append", "--retime", out="set")
    assert found.status == 0, found.err
    assert [each["verdict"] != "failed" for each in episodes_of(found)] == [True]
