import csv
from dataclasses import replace

import numpy as np
import pytest

from contact_rig.errors import ChannelError
from contact_rig.rig import Channel, load_rig
from contact_rig.samples import Samples
from contact_rig_data.recording import Recording
from contact_rig_sync.latency import calibrate_latency

NUMBERS = ("wrist", "tip", "arm")


def assert_accurate(result, truth, slow=("scene", "hand", "tool")):
    for name, true_ms in truth.items():
        latency = result.latency_ms[name]
        error = abs(latency.value - (true_ms - truth[result.against]))
        assert error <= (1.0 if name in slow else 0.5), name
        assert error <= 3 * latency.sigma + 1e-9 and latency.sigma < 1, name


def only(truth, names):
    return {name: truth[name] for name in names}


def test_tap_test(data):
    folder = data("tap_test")
    recording = Recording(folder / "taps", load_rig(folder / "rig.yaml"))
    lines = csv.DictReader((folder / "latency.csv").read_text().splitlines())
    truth = {line["channel"]: float(line["latency_ms"]) for line in lines}
    assert_accurate(calibrate_latency(recording.rig, recording.blocks()), truth)


@pytest.mark.parametrize("bag", ["a4", "c3"])
def test_a_delay_moves_the_real_arms_estimate(data, shifted, bag):
    folder = data("franka_contacts")
    recording = Recording(folder / bag, load_rig(folder / "rig.yaml"))
    blocks = list(recording.blocks())
    plain, late = (
        calibrate_latency(recording.rig, shifted(blocks, arm_external=ms), "arm").latency_ms
        for ms in (0, 83.3)
    )
    assert late["arm_external"].value - plain["arm_external"].value == pytest.approx(83.3, abs=2)
    assert plain["arm_command"].value is None
    assert "constant" in calibrate_latency(recording.rig, blocks).delay_ms["arm_command"].reason


def test_a_simulated_rig(tmp_path):
    pytest.importorskip("mujoco")
    from contact_rig_bringup.sim import Faults, SimSettings, write_session

    faults = {"left_tip": Faults(latency_ms=250), "arm": Faults(latency_ms=120)}
    settings = SimSettings(3, 1, "taps", cameras=False, audio=True, optical=True, faults=faults)
    run = write_session(tmp_path / "taps", replace(settings, declare_latency=False))
    recording = Recording(tmp_path / "taps")
    result = calibrate_latency(recording.rig, recording.blocks())
    truth = {name: fault.latency_ms for name, fault in run.faults.items()}
    assert_accurate(result, only(truth, ["wrist", "left_tip", "right_tip", "arm", "tool", "mic"]))
    gel = result.latency_ms["left_gel"]
    assert gel.value == pytest.approx(truth["left_gel"] - truth["wrist"], abs=3 * gel.sigma)
    assert "servo" in result.latency_ms["arm_command"].reason
    assert result.latency_ms["gripper"].value is None


def test_a_camera_with_a_passer_by_and_a_microphone(make_taps):
    taps = make_taps(0, count=8)
    assert_accurate(calibrate_latency(*taps.recording()), taps.latency_ms)


@pytest.mark.parametrize("seed", range(5, 10))
def test_other_tap_shapes_and_rates(make_taps, seed):
    taps = make_taps(seed)
    assert_accurate(calibrate_latency(*taps.recording(NUMBERS)), only(taps.latency_ms, NUMBERS))


@pytest.mark.parametrize("seed", range(3))
def test_evenly_spaced_taps_are_not_matched_one_tap_off(make_taps, seed):
    taps = make_taps(seed, period_s=0.9)
    assert_accurate(calibrate_latency(*taps.recording(NUMBERS)), only(taps.latency_ms, NUMBERS))


def test_only_the_references_declared_latency_matters(make_taps, shifted):
    rig, blocks = make_taps(1).recording(NUMBERS)
    plain = calibrate_latency(rig, blocks, "tip").latency_ms
    declared = {"tip": 4.0, "arm": 3000.0}
    channels = {n: replace(c, latency_ms=declared.get(n, 0)) for n, c in rig.channels.items()}
    corrected = shifted(blocks, tip=-4, arm=-3000)
    result = calibrate_latency(replace(rig, channels=channels), corrected, "tip").latency_ms
    assert (result["tip"].value, result["tip"].sigma) == (4.0, 0.0)
    assert [result[n].value for n in NUMBERS] == pytest.approx(
        [plain[n].value + 4 for n in NUMBERS]
    )


def test_block_size_changes_nothing(make_taps):
    rig, blocks = make_taps(2).recording(NUMBERS)
    pieces = [(n, b[i : i + 777]) for n, b in blocks for i in range(0, len(b), 777)]
    assert calibrate_latency(rig, pieces).latency_ms == calibrate_latency(rig, blocks).latency_ms


def test_gaps_nan_and_disordered_stamps_are_survived(make_taps):
    taps = make_taps(3)
    rig, blocks = taps.recording(NUMBERS)
    random, damaged = np.random.default_rng(0), []
    for name, block in blocks:
        block.values[random.integers(len(block), size=20)] = np.nan
        block.time_ns[random.integers(len(block), size=3)] = 1
        rows = np.delete(np.arange(len(block)), np.arange(len(block) // 12) + len(block) // 2)
        damaged.append((name, block[np.concatenate([rows, rows[100:110]])]))
    assert_accurate(calibrate_latency(rig, damaged), only(taps.latency_ms, NUMBERS))


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (lambda random, n: np.ones(n), "constant"),
        (lambda random, n: np.full(n, np.nan), "too few"),
        (lambda random, n: random.normal(size=n), "noise"),
        (lambda random, n: random.normal(size=n).cumsum(), "matches another"),
    ],
)
def test_a_channel_that_missed_the_taps_gets_no_number(make_taps, values, reason):
    rig, blocks = make_taps(4).recording(NUMBERS)
    times = blocks[1][1].time_ns
    idle = Samples.at(times, values(np.random.default_rng(0), len(times)), ["normal.0"])
    extra = {"idle": Channel("tactile", "/idle"), "absent": Channel("camera", "/absent")}
    rig = replace(rig, channels=rig.channels | extra)
    result = calibrate_latency(rig, [*blocks, ("idle", idle)]).latency_ms
    assert (result["idle"].value, result["idle"].sigma) == (None, None)
    assert reason in result["idle"].reason and "no messages" in result["absent"].reason
    against_idle = calibrate_latency(rig, [*blocks, ("idle", idle)], "idle").latency_ms
    assert all(latency.value is None for latency in against_idle.values())


@pytest.mark.parametrize("seed", range(4))
def test_other_taps_are_not_taken_for_these(make_taps, seed):
    rig, blocks = make_taps(seed).recording((*NUMBERS, "mic"))
    _, others = make_taps(seed + 50).recording((*NUMBERS, "mic"))
    result = calibrate_latency(rig, [blocks[0], *others[1:]], "tip").latency_ms
    assert result["wrist"].value is None


def test_an_unknown_reference_is_named(make_taps):
    with pytest.raises(ChannelError, match=r"'wirst'.*'wrist'"):
        calibrate_latency(*make_taps(0).recording(["wrist"]), "wirst")


@pytest.mark.parametrize("seed", [0, 4])
def test_a_camera_is_timed_by_its_tracked_points_when_there_are_no_joints(make_taps, seed):
    taps = make_taps(seed)
    scene = calibrate_latency(*taps.recording(("wrist", "scene")), "wrist").latency_ms["scene"]
    assert scene.value == pytest.approx(taps.latency_ms["scene"] - taps.latency_ms["wrist"], abs=1)
    assert scene.sigma < 2
