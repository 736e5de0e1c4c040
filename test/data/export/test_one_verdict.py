"""Live frames, ``inspect``, ``check`` and the export say the same of every frame."""

from itertools import count

import numpy as np
import pytest
from builders import MS, T0, WRENCH, image, joints, wrench, write_bag
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from signals import ticks

from contact_rig.rig import message_types, parse_rig
from contact_rig.samples import Samples
from contact_rig_data.checks import check
from contact_rig_data.checks.inspection import summarise
from contact_rig_data.recording import Recording
from contact_rig_sync.align import Aligner, Status

SECONDS = 4
CHANNELS = {"scene": "kind: camera", "wrist": "kind: wrench", "arm": "kind: joints"}
CHANNELS["side"] = "kind: camera"
FAULTS = ["bursts", "jitter", "losses", "outage", "fall", "rise", "late", "stray", "swap", "jump"]


def spoiled(rate_hz, faults, random):
    """The stamps and the receive times of a stream with the given faults."""
    times = ticks(rate_hz, SECONDS + 1, -0.5)
    period_ns = 10**9 // rate_hz
    rows = np.arange(len(times))
    at = int(random.integers(rate_hz, 3 * rate_hz))
    kept = np.ones(len(times), bool)
    if "bursts" in faults:
        size = max(1, min(int(random.integers(2, 17)), rate_hz // 20))
        times = times[np.minimum(rows // size * size + size - 1, rows[-1])] + rows % size * 1000
    if "jitter" in faults:
        times = np.sort(times + random.normal(0, 0.1 * period_ns, len(times)).astype(np.int64))
    if "late" in faults:
        times[at:] = np.maximum(times[at:], times[at] + 50 * MS)
    if "losses" in faults:
        kept &= random.random(len(times)) > 0.05
    if "outage" in faults:
        kept[at : at + int(random.integers(1, rate_hz // 2))] = False
    if "fall" in faults:
        kept &= (rows < at) | (rows % min(4, rate_hz // 10) == 0)
    if "rise" in faults:
        kept &= (rows > at // 2) | (rows % 2 == 0)
    stamps = times[kept]
    received = stamps + MS
    row = len(stamps) * 3 // 4
    if "swap" in faults:
        stamps[[row - 9, row - 8]] = stamps[[row - 8, row - 9]]
        received[row - 9] = received[row - 8]
    if "jump" in faults:
        stamps[len(stamps) * 2 // 3 :] += 30 * MS
    # A live frame beside a wild stamp is never valid, although its burst may have other samples.
    if "stray" in faults and "bursts" not in faults:
        stamps[row] += int(random.choice([-100, 100])) * 10**9
    return stamps, received


def write(path, streams):
    noise = np.random.default_rng(0)
    travelled = count()

    def picture(stamp_ns):
        return image(stamp_ns, "mono8", 16, 16, noise.integers(98, 103, 256).tolist())

    messages = {
        "wrist": (WRENCH, lambda t: wrench(t, 3 + noise.normal(0, 0.05, 6))),
        "arm": (
            message_types.JOINT_STATE,
            lambda t: joints(t, "ab", [next(travelled) / 2000] * 2),
        ),
        "side": (message_types.IMAGE, picture),
        "scene": (message_types.IMAGE, picture),
    }
    topics = {}
    for name, (stamps, received) in streams.items():
        msgtype, message = messages[name]
        rows = [(int(at), message(int(t))) for t, at in zip(stamps, received, strict=True)]
        topics[f"/{name}"] = msgtype, rows
    return write_bag(path, topics)


def inside(times, spans):
    return np.array([any(start < t < end for start, end in spans) for t in times], bool)


@pytest.fixture
def answers(tmp_path, export):
    """Export a bag, and give the dataset, the live frames by time and the recording."""
    numbers = count()

    def ask(streams):
        source = write(tmp_path / f"bag_{next(numbers)}", streams)
        channels = {name: CHANNELS[name] for name in streams}
        found = export(source, "--fps", 50, "--keep-faulty", channels=channels)
        recording = Recording(source, parse_rig((tmp_path / "rig.yaml").read_text()))
        aligner = Aligner(recording.rig, stand_in=False)
        for name, samples in recording.blocks():
            aligner.push(name, samples)
        return found, {frame.time_ns: frame for frame in aligner.finish()}, recording

    return ask


faults = st.sets(st.sampled_from(FAULTS), max_size=3)


def stepped(stream, step_ns):
    """The computer's clock steps at 2.2 s."""
    stamps, received = stream
    shift_ns = step_ns * (received > T0 + 2200 * MS)
    return stamps + shift_ns, received + shift_ns


@settings(
    max_examples=12,
    phases=[Phase.explicit, Phase.generate],  # Shrinking a failure takes minutes.
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    wrist=faults,
    arm=faults,
    side=faults,
    step_ms=st.sampled_from([0, 0, 400, -400]),
    seed=st.integers(0, 1000),
)
@example(wrist={"fall"}, arm={"bursts", "outage"}, side={"losses"}, step_ms=0, seed=0)
@example(wrist={"bursts"}, arm={"losses"}, side={"jitter"}, step_ms=-400, seed=0)
@example(
    wrist={"jump", "late", "outage"},
    arm={"late", "stray", "jitter"},
    side={"rise", "late", "jitter"},
    step_ms=400,
    seed=532,
)
def test_all_give_the_same_answer(answers, wrist, arm, side, step_ms, seed):
    random = np.random.default_rng(seed)
    shots = ticks(50, SECONDS, 0.0003)
    streams = {
        "scene": (shots, shots + MS),
        "wrist": spoiled(400, wrist, random),
        "arm": spoiled(100, arm, random),
        "side": spoiled(30, side, random),
    }
    streams = {name: stepped(stream, step_ms * MS) for name, stream in streams.items()}
    found, live, recording = answers(streams)
    frames = np.unique(streams["scene"][0])
    rows = found["time_ns"].searchsorted(frames)
    assert found["time_ns"][rows].tolist() == frames.tolist() == list(live)
    summary = summarise(recording)
    result = check(recording)
    steps = [finding for finding in result.findings if finding.code == "clock_step"]
    assert step_ms or not steps
    # A live rig never sees two passes of its clock mixed up, as a bag holds them.
    # Where most channels lack samples as well, the second pass need not show.
    is_hidden = not steps and sum(bool(f & {"fall", "outage"}) for f in (wrist, arm, side)) > 1
    twice = (step_ms < 0 and not is_hidden) & inside(frames, [(T0 + 1800 * MS, T0 + 2200 * MS)])
    compared = (step_ms >= 0) | ~inside(frames, [(T0 + 1400 * MS, T0 + 2600 * MS)])
    for name in ("wrist", "arm", "side"):
        valid = found[f"valid.{name}"][rows]
        is_ok = np.array([frame.channels[name].status == Status.OK for frame in live.values()])
        assert is_ok[compared].tolist() == valid[compared].tolist(), name
        assert not valid[twice].any()
        gaps = [(gap.start_ns, gap.end_ns) for gap in summary.channels[name].gap_spans]
        in_gap = inside(frames, gaps)
        assert valid[compared & ~in_gap].all()
        assert name == "side" or not valid[in_gap].any()  # An image stands for the frames near it.
        # check has the same gaps, but gives those that a clock made the name of their cause.
        reported = set(result.paces[name].gaps[:, 1].tolist())
        jumps = [f for f in result.findings if f.code == "clock_jump" and f.channel == name]
        assert reported <= {end for _, end in gaps}
        assert len(gaps) - len(reported) <= len(steps) + len(jumps)


def test_a_fall_in_rate_masks_the_same_frames_live_and_exported(answers):
    frames = ticks(50, SECONDS, 0.0003)
    times = np.append(ticks(100, 2), ticks(25, 2.1, 2))
    found, live, _ = answers({"scene": (frames, frames), "wrist": (times, times)})
    assert sum("wrist" in frame.missing for frame in live.values()) == 100
    assert np.count_nonzero(~found["valid.wrist"][:200]) == 100


@pytest.mark.parametrize(
    ("rate_hz", "size", "apart_ns"), [(1000, 16, 0), (1000, 50, 1000), (7000, 7, 1000)]
)
def test_samples_in_bursts_or_sent_again_give_valid_frames(answers, rate_hz, size, apart_ns):
    frames = ticks(50, 1, 0.0203)
    rows = np.arange(rate_hz * 11 // 10)
    times = ticks(rate_hz, 1.1)[rows // size * size] + rows % size * apart_ns
    found, live, recording = answers({"scene": (frames, frames), "wrist": (times, times)})
    assert found["valid.wrist"][found["time_ns"] <= times[-1]].all()
    assert not any(frame.missing for frame in live.values())
    wrist = summarise(recording).channels["wrist"]
    assert (wrist.gaps, wrist.precision_ns) == (0, pytest.approx(size * 1e9 / rate_hz, rel=0.01))
    assert wrist.rate_hz == pytest.approx(rate_hz, rel=0.05)


@pytest.mark.parametrize("step_ms", [-800, -60])
def test_live_frames_start_a_segment_when_the_computers_clock_steps_back(step_ms):
    aligner = Aligner(parse_rig("name: r\nchannels: {arm: {kind: joints, topic: /arm}}"))
    frames = []
    for true_ms in range(0, 4000, 10):
        now_ns = T0 + (true_ms + step_ms * (true_ms >= 2000)) * MS
        aligner.push("arm", Samples.at([now_ns], [true_ms / 4000], ["position.a"]))
        frames += aligner.advance(now_ns)
    angles = np.array([f.channels["arm"].value[0] for f in frames if not f.missing])
    assert len(angles) > 110 and (np.diff(angles) > 0).all()
    assert {(f.segment, bool(f.channels["arm"].value[0] >= 0.5)) for f in frames} == {
        (0, False),
        (1, True),
    }
