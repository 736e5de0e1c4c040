from dataclasses import replace

import numpy as np
import pytest

from contact_rig.rig import Channel, Rig
from contact_rig.samples import Samples
from contact_rig_data.recording import Recording
from contact_rig_sync.latency import measure_alignment
from contact_rig_sync.latency.alignment import alignment_from_survey
from contact_rig_sync.latency.excerpt import take_excerpt
from contact_rig_sync.latency.network import Estimate, solve_network
from contact_rig_sync.latency.survey import LatencySurvey, survey_excerpt


def named(alignment):
    return [name for name, channel in alignment.channels.items() if channel.verdict == "misaligned"]


@pytest.fixture(scope="module")
def handling(simulated):
    """``handling(without, name=ms)`` judges a simulated session with some channels made late."""
    recording = Recording(simulated(seed=7, episodes=3))
    names = [name for name in recording.rig.channels if name != "scene"]
    excerpt = take_excerpt(recording.rig, recording.blocks(names))

    def check(without=("hand",), **late_ms):
        kept = {name: recording.rig.channels[name] for name in names if name not in without}
        seconds = {name: s + late_ms.get(name, 0) / 1e3 for name, s in excerpt.seconds.items()}
        rig = Rig("handling", kept)
        return alignment_from_survey(rig, survey_excerpt(rig, replace(excerpt, seconds=seconds)))

    return check


def test_a_clean_session_is_aligned_and_its_commands_have_delays(handling):
    channels = handling(()).channels
    commands = [channels.pop(name) for name in ("arm_command", "gripper_command")]
    assert all(c.verdict == "command" and -2 < c.delay.value < 50 for c in commands)
    assert {channel.verdict for channel in channels.values()} == {"aligned"}


@pytest.mark.parametrize(
    ("name", "late_ms"),
    [("wrist", 7.5), ("wrist", 500), ("left_tip", -7.5), ("arm", -7.5)],
)
def test_the_one_shifted_channel_is_named(handling, name, late_ms):
    alignment = handling(**{name: late_ms})
    assert named(alignment) == [name]
    assert alignment.channels[name].offset_ms == pytest.approx(late_ms, abs=1.5)


@pytest.mark.parametrize("late_ms", [7.5, 50, 580])
def test_a_camera_whose_latency_changed_since_calibration_is_named(handling, late_ms):
    assert named(handling(("tool",), hand=late_ms)) == ["hand"]


def test_a_command_that_leads_has_that_delay_and_is_not_misaligned(handling):
    alignment = handling(arm_command=-80)
    assert named(alignment) == []
    assert alignment.channels["arm_command"].delay.value == pytest.approx(80, abs=2)


@pytest.fixture
def pair(make_taps, shifted):
    taps = make_taps(0)
    rig, blocks = taps.recording(("wrist", "tip"))
    return rig, shifted(blocks, **{name: -ms for name, ms in taps.latency_ms.items()})


def test_of_two_channels_either_may_be_off(pair, shifted):
    rig, blocks = pair
    alignment = measure_alignment(rig, shifted(blocks, tip=7.5))
    assert named(alignment) == ["wrist", "tip"]
    assert "one of the two" in alignment.channels["tip"].reason
    assert set(alignment.traces) == {"wrist", "tip"}


@pytest.mark.parametrize(
    ("tip_ms", "scene_ms", "expected"),
    [
        (50, 1, ["tip"]),
        (-50, -48, ["wrist"]),
        (7.5, 3, ["wrist", "tip"]),
        (50, 25, ["wrist", "tip", "scene"]),
    ],
)
def test_a_rough_third_channel_tells_which_of_two_is_off_if_it_can(tip_ms, scene_ms, expected):
    kinds = {"wrist": "wrench", "tip": "tactile", "scene": "camera"}
    rig = Rig("three", {name: Channel(kind, f"/{name}") for name, kind in kinds.items()})
    pairs = [
        Estimate("wrist", "tip", "", tip_ms / 1e3, 1e-4),
        Estimate("wrist", "scene", "", scene_ms / 1e3, 3.3e-3),
    ]
    assert (
        named(
            alignment_from_survey(
                rig, LatencySurvey(solve_network(list(kinds), pairs), pairs, {}, {})
            )
        )
        == expected
    )


def test_a_chance_match_does_not_outvote_a_measurement_that_is_in_step():
    kinds = {"wrist": "wrench", "tip": "tactile", "arm": "joints"}
    rig = Rig("three", {name: Channel(kind, f"/{name}") for name, kind in kinds.items()})
    pairs = [
        Estimate("arm", "wrist", "", 0.0, 1e-4),
        Estimate("arm", "tip", "", 0.4, 1e-4),
        Estimate("wrist", "tip", "", 0.001, 2e-3),
    ]
    alignment = alignment_from_survey(
        rig, LatencySurvey(solve_network(list(kinds), pairs), pairs, {}, {})
    )
    assert named(alignment) == []
    assert alignment.channels["tip"].verdict == "unverified"


@pytest.mark.parametrize("seed", range(10))
def test_slow_waves_that_tell_no_lag_are_not_misaligned(seed):
    random = np.random.default_rng(seed)
    time_ns = np.arange(150) * 20_000_000
    waves = np.sin(2e-9 * time_ns[:, None] + np.arange(6))
    columns = [f"{field}.{axis}" for field in ("force", "torque") for axis in "xyz"]
    rig = Rig("slow", {name: Channel("wrench", f"/{name}") for name in ("wrist", "table")})
    blocks = [
        (name, Samples.at(time_ns, waves + random.normal(0, 1e-3, waves.shape), columns))
        for name in rig.channels
    ]
    assert named(measure_alignment(rig, blocks)) == []


@pytest.mark.parametrize("late_ms", [3000, 1e9])
def test_a_shift_out_of_reach_is_never_called_aligned(pair, shifted, late_ms):
    rig, blocks = pair
    channels = measure_alignment(rig, shifted(blocks, tip=late_ms)).channels.values()
    assert all(channel.verdict != "aligned" for channel in channels)


def test_a_tolerance_finer_than_the_measurement_is_unverified(pair):
    rig, blocks = pair
    channels = measure_alignment(replace(rig, tolerance_ms=0.05), blocks).channels.values()
    assert [channel.verdict for channel in channels] == ["unverified"] * 2


@pytest.mark.parametrize("count", [0, 1, 25, 200])
def test_next_to_no_data_is_unverified(make_taps, count):
    rig, blocks = make_taps(0, count=1).recording()
    channels = measure_alignment(rig, [(name, block[:count]) for name, block in blocks]).channels
    assert {(c.verdict, c.offset_ms) for c in channels.values()} == {("unverified", None)}
    assert measure_alignment(Rig("empty", {}), []).channels == {}


@pytest.mark.parametrize("rate_hz", [1, 2])
def test_a_motion_too_slowly_sampled_to_show_a_touchdown_is_unverified(rate_hz):
    random = np.random.default_rng(0)
    wrist_s = np.arange(0, 110, 0.01)
    force = np.where(np.abs(wrist_s % 13 - 6) < 0.5, 10, 0) + random.normal(0, 0.02, len(wrist_s))
    tool_s = np.arange(0, 110, 1 / rate_hz)
    position = np.clip((tool_s[:, None] - [10, 20, 30]) / 3, 0, 1)
    position += random.normal(0, 1e-4, position.shape)
    rig = Rig("slow", {"wrist": Channel("wrench", "/wrist"), "tool": Channel("pose", "/tool")})
    blocks = [
        ("wrist", Samples.at(wrist_s * 1e9, force, ["force.z"])),
        ("tool", Samples.at(tool_s * 1e9, position, [f"position.{axis}" for axis in "xyz"])),
    ]
    tool = measure_alignment(rig, blocks).channels["tool"]
    assert tool.verdict == "unverified" and "matches another" in tool.reason


def test_a_long_session_is_measured_from_a_bounded_part(make_taps, shifted):
    taps = make_taps(1, count=400)
    taps.rate_hz |= {"wrist": 250.0, "tip": 200.0}
    rig, blocks = taps.recording(("wrist", "tip"))
    assert len(take_excerpt(rig, blocks).samples["wrist"]) <= 120 * 250 + 1 < len(blocks[0][1]) / 3
    alignment = measure_alignment(rig, blocks)
    late_ms = taps.latency_ms["tip"] - taps.latency_ms["wrist"]
    assert alignment.channels["tip"].offset_ms == pytest.approx(late_ms, abs=0.5)
    last_ns = alignment.traces["tip"].time_ns[-1]
    assert abs(blocks[1][1].time_ns - last_ns).min() < 1000
