import numpy as np
import pytest

from contact_rig import topics
from contact_rig.marks import Mark
from contact_rig.messages.message import Message
from contact_rig_sync.clocks import ClockPiece


def drift(feed, ppm):
    feed.stamps += np.rint(feed.t * ppm * 1e3).astype(np.int64)


def clock_findings(bench):
    return {found[:3] for found in bench.found() if "clock" in found[1]}


@pytest.mark.parametrize("seconds", [-3, 0.2, 3600])
def test_stamps_on_another_clock_are_an_offset(bench, seconds):
    bench["pad"].stamps += round(seconds * 1e9)
    assert clock_findings(bench) == {("error", "clock_offset", "pad")}
    assert "clock: device" in bench.result.findings[0].cure


def test_a_slow_transport_is_no_clock(bench):
    bench["scene"].delay += 0.09
    bench["wrist"].delay += 0.3 * np.clip(5 - bench["wrist"].t, 0, 1) * (bench["wrist"].t > 4)
    assert bench.found() == set()


@pytest.mark.parametrize(("ppm", "severity"), [(75, "warning"), (-1000, "error")])
def test_a_drift_is_weighed_against_the_tolerance(bench, ppm, severity):
    drift(bench["wrist"], ppm)
    assert bench.found() == {(severity, "clock_drift", "wrist", None)}
    assert float(bench.said().split()[4]) == pytest.approx(ppm, abs=3)


def test_drift_and_a_wrap_are_told_apart(bench):
    feed = bench["wrist"]
    drift(feed, 75)
    feed.stamps[feed.t > 9.0] -= 4295 * 10**9
    assert bench.found() == {
        ("warning", "clock_drift", "wrist", None),
        ("error", "clock_jump", "wrist", 1),
    }
    assert "back by 4295.00 s" in bench.said()


def test_a_jump_forward_is_no_gap(bench):
    bench["pad"].stamps[bench["pad"].t > 4] += 40_000_000
    assert bench.found() == {("error", "clock_jump", "pad", episode) for episode in (0, 1)}


def test_an_offset_that_all_channels_share_is_the_recorders(bench):
    bench.marks = []
    bench.events = []
    for feed in bench.feeds.values():
        feed.stamps -= 10**15
    assert clock_findings(bench) == {("warning", "recorder_clock", None)}
    assert bench.result.passed


def test_marked_episodes_keep_their_times_without_the_episodes_topic(bench):
    shift_ns, times = 10**15, [t for _, _, t in bench.marks]
    for number, (kind, episode, t) in enumerate(bench.marks, 1):
        mark = Mark(kind, "press" * (kind == "start"), bench.ns(t) - shift_ns, number, episode)
        bench.extra.append(Message(topics.MARKS.name, bench.ns(t), mark.encode()))
    bench.marks, bench.events = [], []
    for feed in bench.feeds.values():
        feed.stamps -= shift_ns
    assert clock_findings(bench) == {("warning", "recorder_clock", None)}
    limits = [t for e in bench.result.context.episodes for t in (e.start_ns, e.end_ns)]
    assert limits == [bench.ns(t) - shift_ns for t in times]


def test_a_declared_device_clock_is_no_fault_until_it_jumps(bench):
    bench.rig["channels"]["pad"]["clock"] = "device"
    bench["pad"].stamps += 77 * 10**9
    drift(bench["pad"], 100)
    assert bench.found() == set()
    bench["pad"].stamps[bench["pad"].t > 7.2] -= 20 * 10**9
    assert bench.found() == {("error", "clock_jump", "pad", 1)}


def test_samples_beyond_the_recorded_mapping(bench):
    bench.rig["channels"]["pad"]["clock"] = "device"
    piece = ClockPiece("pad", 0, 0, "start", bench.ns(0), bench.ns(9), 0, 0, 0.0, 1e5)
    bench.extra.append(Message(topics.CLOCK_MAPS.name, bench.ns(0), piece.encode()))
    assert bench.found() == {("warning", "unmapped", "pad", None)}
    assert "100 samples" in bench.said()


def verdicts(result):
    return [result.episode_verdict(episode.index) for episode in result.context.episodes]


def step_the_computers_clock(bench, at, seconds):
    """Stamps, receive times and marks all move together."""
    for feed in bench.feeds.values():
        later = feed.t >= at
        feed.stamps[later] += round(seconds * 1e9)
        feed.t = feed.t + seconds * later
    bench.marks = [(kind, index, t + seconds * (t >= at)) for kind, index, t in bench.marks]
    bench.events = [(kind, t + seconds * (t >= at)) for kind, t in bench.events]


def test_a_jump_spoils_only_the_episodes_in_which_the_stamps_are_off(bench):
    feed = bench["wrist"]
    feed.stamps[feed.t < 5] += 2 * 10**9  # Its host's clock is set right between the episodes.
    bench.check()
    errors = {(f.code, f.episode) for f in bench.result.findings if f.severity == "error"}
    assert ("clock_jump", 0) in errors and not any(code == "clock_offset" for code, _ in errors)
    assert ("clock_jump", 1) not in errors


@pytest.mark.parametrize("seconds", [-0.8, -0.8137, -0.1, -2.5])
@pytest.mark.parametrize("alone", [False, True])
def test_the_computers_clock_steps_back(bench, seconds, alone):
    if alone:
        bench.feeds = {"arm": bench["arm"]}
        bench.rig["channels"] = {"arm": bench.rig["channels"]["arm"]}
    step_the_computers_clock(bench, 7.4, seconds)
    assert ("error", "clock_step", None, 1) in bench.found()
    assert verdicts(bench.result)[0] != "failed"
    for name, track in bench.result.tracks.items():
        masked = sum(
            (track.time_ns >= a) & (track.time_ns < b) for a, b in bench.result.unusable[name]
        )
        seconds_in = (track.time_ns - bench.ns(0)) / 1e9
        assert masked[(seconds_in >= 7.4 + seconds) & (seconds_in < 7.4)].all()
        assert not masked[seconds_in < 7.25 + seconds].any()


def test_the_computers_clock_steps_forward(bench):
    step_the_computers_clock(bench, 6.0, 0.8)
    assert bench.found() == {("error", "clock_step", None, 1)}
    assert "forward by about 800 ms" in bench.said()


def test_a_step_between_episodes_spoils_none(bench):
    step_the_computers_clock(bench, 4.95, -0.3)
    assert ("warning", "clock_step", None, None) in bench.found()
    assert bench.result.passed


def test_a_stall_that_is_made_up_for_and_a_doubled_rate_are_no_steps(bench):
    for feed in bench.feeds.values():  # All are stamped late, and catch up at twice their rate.
        late = feed.between(5.6, 6.4)
        feed.t[late] = 6.0 + (feed.t[late] - 5.6) / 2
        feed.stamps = np.array([bench.ns(t) for t in feed.t])
    assert not clock_findings(bench)
    feed = bench.add("wrist", "wrench", 400)
    feed.sent[1::2] = feed.between(1, 2)[1::2]
    assert not clock_findings(bench)


@pytest.mark.parametrize(("count", "severity"), [(4, "warning"), (5, "error")])
def test_a_few_stray_stamps_are_accidents_and_more_are_an_error(bench, count, severity):
    bench["wrist"].stamps[1200 : 1200 + 20 * count : 20] += 3600 * 10**9
    found = {each for each in bench.found() if each[0] == "error" or each[1] == "stray"}
    assert found == {(severity, "stray", "wrist", 1)}
