import numpy as np
import pytest


def verdicts(result):
    return [result.episode_verdict(episode.index) for episode in result.context.episodes]


def test_a_clean_session_has_no_finding(bench):
    assert bench.found() == set()
    assert verdicts(bench.result) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("at", "severity", "episode", "expected"),
    [
        (2.5, "error", 0, ["failed", "passed"]),
        (9.0, "warning", 1, ["passed", "doubtful"]),
        (5.0, "warning", None, ["passed", "passed"]),
    ],
)
def test_one_dropped_frame_is_weighed_by_contact(bench, at, severity, episode, expected):
    bench["scene"].sent[round(at * 30)] = False
    assert bench.found() == {(severity, "gap", "scene", episode)}
    (finding,) = bench.result.findings
    assert finding.start_ns == pytest.approx(bench.ns(at), abs=1000, rel=0)
    assert "1 frame " in finding.message
    assert verdicts(bench.result) == expected


def test_single_skipped_samples_are_no_error_even_in_contact(bench):
    bench["wrist"].sent[[450, 500]] = False
    assert bench.found() == {("warning", "gap", "wrist", 0)}


def test_two_seconds_lost_on_all_topics_are_a_gap_in_each(bench):
    bench.events = bench.events[:2]
    for feed in bench.feeds.values():
        feed.sent[feed.between(6.5, 8.5)] = False
    assert bench.found() == {("error", "gap", name, 1) for name in bench.feeds}


def test_a_channel_that_starts_late_or_ends_early(bench):
    bench["pad"].sent[bench["pad"].between(0, 1)] = False
    bench["scene"].sent[bench["scene"].between(7.5, 10)] = False
    assert bench.found() == {("warning", "gap", "pad", 0), ("error", "gap", "scene", 1)}
    assert "starts late" in bench.said() and "ends early" in bench.said()


def test_a_channel_without_messages(bench):
    bench["pad"].sent[:] = False
    assert bench.found() == {("error", "silent", "pad", None)}


def test_a_zero_stamp_takes_its_receive_time_and_is_reported(bench):
    bench.marks = []
    bench["wrist"].stamps[500] = 0
    assert bench.found() == {("warning", "unstamped", "wrist", 0)}
    (episode,) = bench.result.context.episodes
    assert episode.end_ns - episode.start_ns < 11e9


def test_a_channel_with_no_stamps_is_unverified(bench):
    bench["wrist"].stamps[:] = 0
    assert bench.found() == {("warning", "unstamped", "wrist", None)}
    assert verdicts(bench.result) == ["unverified", "unverified"]


def test_a_retained_sample_from_before_the_recording_is_no_error(bench):
    bench["command"].stamps[0] -= 60 * 10**9
    assert bench.check().passed


@pytest.mark.parametrize("name", ["wrist", "scene"])
def test_damaged_messages(bench, name):
    bench[name].cut[bench[name].between(2.4, 2.5)] = True
    assert bench.found() == {("error", "damaged", name, 0)}


def test_a_stamp_that_goes_back(bench):
    bench["wrist"].stamps[[500, 501]] = bench["wrist"].stamps[[501, 500]]
    assert bench.found() == {("warning", "backwards", "wrist", 0)}


def test_a_slow_gel_sensor_that_stalls(bench):
    """18 frames a second against 25, and a stall."""
    feed = bench.add("scene", "camera", 18)
    feed.sent[feed.between(5.6, 9.2)] = False
    bench.rig["channels"]["scene"] |= {"kind": "tactile_image", "rate_hz": 25}
    assert bench.found() == {("error", "rate", "scene", None), ("error", "gap", "scene", 1)}
    assert "18.0 Hz" in bench.said()


@pytest.mark.parametrize(("rate", "severity"), [(22, "error"), (28.5, "warning"), (60, "warning")])
def test_the_real_rate_differs_from_the_declared_one(bench, rate, severity):
    bench.add("scene", "camera", rate)
    bench.rig["channels"]["scene"]["rate_hz"] = 30
    assert bench.found() == {(severity, "rate", "scene", None)}
    assert f"{rate:.1f} Hz" in bench.said()


def test_repeated_frames_that_hide_a_lower_rate_are_counted(bench):
    """A driver pads 22 frames a second to 30."""
    fresh = np.unique((np.arange(300) * 22 // 30), return_index=True, return_inverse=True)
    bench["scene"].values[:] = bench["scene"].values[fresh[1]][fresh[2]]
    assert bench.found() == {("warning", "repeated", "scene", None)}
    assert "22.0 Hz" in bench.said()


@pytest.mark.parametrize("declared", [True, False])
def test_a_fall_in_rate_spoils_only_its_own_episode(bench, declared):
    feed = bench["wrist"]
    feed.sent[(feed.t > 5) & (np.arange(len(feed.t)) % 4 > 0)] = False
    if not declared:
        del bench.rig["channels"]["wrist"]["rate_hz"]
    assert ("error", "rate", "wrist", 1) in bench.found()
    assert verdicts(bench.result) == ["passed", "failed"]


@pytest.mark.parametrize(("size", "apart_ns"), [(16, 0), (16, 20_000), (7, 1000), (100, 0)])
def test_stamps_in_bursts_lose_nothing_and_have_their_precision_told(bench, size, apart_ns):
    feed = bench.add("wrist", "wrench", 1000)
    place = np.arange(len(feed.t)) % size
    feed.t = feed.t + (size - 1 - place) / 1000
    feed.stamps += (size - 1 - place) * 10**6 + place * apart_ns
    feed.delay[:] = 0.002
    assert {each for each in bench.found() if each[2] == "wrist"} == {
        ("warning", "imprecise_stamps", "wrist", None)
    }
    assert f"bursts of about {size}" in bench.said()
    assert bench.result.channel("wrist")["precision_ms"] == pytest.approx(size, abs=0.4)
    feed.sent[size * (2500 // size) :][:size] = False
    assert ("error", "gap", "wrist", 0) in bench.found()


def test_a_stamp_that_is_late_and_made_up_for_is_no_loss(bench):
    feed = bench["wrist"]
    feed.stamps[500:506] = feed.stamps[506] - 1000 * np.arange(6, 0, -1)
    feed.delay[500:506] = feed.t[506] - feed.t[500:506]
    assert bench.found() == {("warning", "imprecise_stamps", "wrist", 0)}
