from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest
from builders import MS, T0
from hypothesis import given, settings
from hypothesis import strategies as st

from contact_rig.rig import parse_rig
from contact_rig.samples import Samples, concatenate
from contact_rig_sync.align import Aligner, Status

S = 1000 * MS
RIG = """
name: r
channels:
  wrist: {kind: wrench, topic: /w, latency_ms: 2}
  pad: {kind: tactile, topic: /p, latency_ms: 9}
  scene: {kind: camera, topic: /s, latency_ms: 60}
"""


def stream(rate_hz, latency_ms, seconds=4.0, start_s=0.0, origin=T0, image=False):
    """A ramp whose value is its time in seconds, received as late as it is stamped."""
    elapsed = round(start_s * S) + np.arange(round(seconds * rate_hz)) * round(S / rate_hz)
    late = elapsed + round(latency_ms * MS)
    if image:
        rest = np.empty((len(elapsed), 0)), (), None, tuple(range(len(elapsed)))
    else:
        rest = (elapsed / S)[:, None], ("force.z",)
    return Samples(origin + elapsed, origin + late, T0 + late + MS // 10, *rest)


def streams(seconds=4.0, **keys):
    return {
        "wrist": stream(1000, 2, seconds, **keys),
        "pad": stream(400, 9, seconds, **keys),
        "scene": stream(30, 60, seconds, image=True, **keys),
    }


def fuse(channels, rig=RIG, tick_ms=20):
    aligner, frames = Aligner(parse_rig(rig)), []
    done = dict.fromkeys(channels, 0)
    end_ns = max(samples.receive_ns[-1] for samples in channels.values())
    for now_ns in range(T0, end_ns + tick_ms * MS, tick_ms * MS):
        for name, samples in channels.items():
            count = np.searchsorted(samples.receive_ns, now_ns, side="right")
            aligner.push(name, samples[done[name] : count])
            done[name] = count
        frames += aligner.advance(now_ns)
    return frames + aligner.finish()


def carried(frames, name):
    return np.concatenate([frame.channels[name].sample_times_ns for frame in frames]).tolist()


def without(samples, start_s, end_s):
    return samples[(samples.time_ns < T0 + start_s * S) | (samples.time_ns >= T0 + end_s * S)]


def statuses(frames, name, start_s, end_s):
    return {f.channels[name].status for f in frames if start_s < (f.time_ns - T0) / S < end_s}


def contents(item):
    """Frames as plain data that compares to the bit, NaN included. ``repr`` is slow and rounds."""
    if isinstance(item, np.ndarray):
        return item.dtype, item.shape, item.tobytes()
    if is_dataclass(item):
        return [contents(getattr(item, field.name)) for field in fields(item)]
    if isinstance(item, dict):
        return [(key, contents(value)) for key, value in item.items()]
    if isinstance(item, list):
        return [contents(each) for each in item]
    return item


def test_late_images_get_the_force_of_their_own_instant_and_every_sample():
    channels = streams()
    frames = fuse(channels)
    assert [frame.time_ns for frame in frames[:120]] == channels["scene"].time_ns.tolist()
    for index, frame in enumerate(frames[:120]):
        assert frame.missing == []
        assert frame.channels["scene"].nearest.payload == index
        assert frame.due_ns == channels["scene"].receive_ns[index]
        assert abs(frame.channels["wrist"].nearest.offset_ns) <= MS / 2
        for name in ("wrist", "pad"):
            assert frame.channels[name].value == pytest.approx([(frame.time_ns - T0) / S], abs=1e-9)
    for name in ("wrist", "pad"):
        assert carried(frames, name) == channels[name].time_ns.tolist()


def test_depth_stamped_late_pairs_with_its_own_colour_frame():
    rig = "name: r\nchannels:\n  colour: {kind: camera, topic: /c}\n"
    rig += "  depth: {kind: depth, topic: /d, latency_ms: 50}"
    channels = {"colour": stream(15, 0, image=True), "depth": stream(15, 50, image=True)}
    nearest = [frame.channels["depth"].nearest for frame in fuse(channels, rig)]
    assert [image.payload for image in nearest] == list(range(60))
    assert [image.stamp_ns for image in nearest] == channels["depth"].stamp_ns.tolist()


def test_a_frame_waits_for_the_sample_past_its_instant():
    channels = streams() | {"pad": stream(400, 250)}
    frames = fuse(channels, RIG.replace("latency_ms: 9", "latency_ms: 250"))[:120]
    assert {tuple(frame.missing) for frame in frames} == {()}
    assert max(frame.due_ns - frame.time_ns for frame in frames) <= 253 * MS


def test_a_dead_channel_is_named_and_never_stalls_the_others():
    channels = streams()
    frames = fuse(channels | {"pad": without(channels["pad"], 1, 3)})[:120]
    assert [frame.time_ns for frame in frames] == channels["scene"].time_ns.tolist()
    assert statuses(frames, "pad", 1.0, 1.9) == {Status.LATE}
    assert statuses(frames, "pad", 2.1, 2.9) == {Status.DEAD}
    assert statuses(frames, "pad", 3.0, 4.0) == statuses(frames, "wrist", 0, 4) == {Status.OK}
    assert frames[75].missing == ["pad"]
    assert np.isnan(frames[75].channels["pad"].value).all()
    assert frames[75].due_ns == channels["scene"].receive_ns[75]
    assert max(frame.due_ns - frame.time_ns for frame in frames) < 170 * MS


def test_samples_that_come_too_late_are_carried_by_a_later_frame():
    channels = streams()
    received = channels["pad"].receive_ns.copy()
    received[400:600] = received[600]
    frames = fuse(channels | {"pad": replace(channels["pad"], receive_ns=received)})
    assert statuses(frames, "pad", 1.0, 1.3) == {Status.LATE}
    assert carried(frames, "pad") == channels["pad"].time_ns.tolist()


@pytest.mark.parametrize("silent", [(1, 3), (0, 2), (0, 9)])
def test_frames_go_on_without_the_reference(silent):
    channels = streams()
    channels["scene"] = without(channels["scene"], *silent)
    frames = fuse({name: samples for name, samples in channels.items() if len(samples)})
    intervals = np.diff([frame.time_ns for frame in frames])
    assert 0 < intervals.min() <= intervals.max() < 70 * MS
    assert Status.OK not in statuses(frames, "scene", silent[0] + 0.05, silent[1] - 0.05)
    assert statuses(frames, "scene", silent[1], 3.98) <= {Status.OK}
    assert statuses(frames, "wrist", 0, 3.99) == {Status.OK}
    assert carried(frames, "wrist") == channels["wrist"].time_ns.tolist()


def test_nothing_is_interpolated_across_a_gap_or_nan():
    channels = streams()
    channels["wrist"].values[2000] = np.nan
    frames = fuse(channels | {"wrist": without(channels["wrist"], 0.99, 1.01)})
    gaps = [f.index for f in frames[:120] if f.channels["wrist"].status == Status.GAP]
    assert gaps == [30, 60]
    assert np.isnan(frames[30].channels["wrist"].value).all()


@pytest.mark.parametrize(("kept", "cycle"), [(6, 46), (1, 100)])
def test_recurring_gaps_never_become_normal(kept, cycle):
    channels, rows = streams(), np.arange(4000)
    frames = fuse(channels | {"wrist": channels["wrist"][(rows < 1000) | (rows % cycle < kept)]})
    valid = [f.channels["wrist"] for f in frames if "wrist" not in f.missing]
    assert len(valid) >= 30
    assert max(abs(part.nearest.offset_ns) for part in valid) <= 5 * MS


def test_a_channel_slower_than_the_wait_is_held_and_delays_nothing():
    frames = fuse(streams(6) | {"pad": stream(1, 9, 6)})[65:175]
    assert {tuple(frame.missing) for frame in frames} == {()}
    assert max(frame.due_ns - frame.time_ns for frame in frames) < 61 * MS
    for frame in frames:
        part = frame.channels["pad"]
        assert part.value[0] == pytest.approx(
            (frame.time_ns - T0 + part.nearest.offset_ns) / S, abs=0.06
        )


def test_the_grid_does_not_run_ahead_of_a_pause():
    """It frames only the two instants whose force had come, 60 ms ahead of their images."""
    channels = {
        name: replace(s, receive_ns=s.receive_ns + 700 * MS * (s.receive_ns > T0 + 2 * S))
        for name, s in streams().items()
    }
    assert sum(not frame.missing for frame in fuse(channels)) == 118


@pytest.mark.parametrize("rig", [RIG, RIG + "sync: {rate_hz: 30}"], ids=["reference", "grid"])
def test_time_going_back_starts_a_new_segment(rig):
    before, after = streams(2, origin=100 * S), streams(2, start_s=2, origin=-2 * S)
    frames = fuse({name: concatenate([before[name], after[name]]) for name in before}, rig)
    assert [frame.segment for frame in frames] == sorted(frame.segment for frame in frames)
    second = [frame for frame in frames if frame.segment == 1]
    assert frames[-1].segment == 1
    assert sum(not frame.missing for frame in second) >= 54
    assert max(carried(second, "wrist")) < 2 * S


def test_one_absurd_stamp_costs_one_sample():
    channels = streams()
    channels["wrist"].time_ns[1510] += 10**6 * S
    frames = fuse(channels)
    assert statuses(frames, "wrist", 0, 3.99) == {Status.OK}
    assert carried(frames, "wrist") == np.delete(channels["wrist"].time_ns, 1510).tolist()


def test_a_channel_on_another_clock_is_missing_and_its_buffer_is_bounded():
    aligner, channels = Aligner(parse_rig(RIG + "sync: {buffer_s: 1}")), streams()
    for name, samples in (channels | {"pad": stream(400, 9, origin=T0 + 3600 * S)}).items():
        aligner.push(name, samples)
    frames = aligner.advance(T0 + 4 * S)
    assert {tuple(frame.missing) for frame in frames} == {("pad",)}
    assert aligner.dropped("pad") == pytest.approx(3 * 400, abs=20)


def test_joints_from_two_publishers_have_their_own_timelines():
    arm, finger = stream(500, 0), stream(20, 0, start_s=0.0011)
    both = concatenate([arm, finger])
    values = (
        np.where(np.arange(len(both))[:, None] < len(arm), [1, np.nan], [np.nan, 1]) * both.values
    )
    both = replace(both, values=values, columns=("position.arm", "position.finger"))
    both = both[np.argsort(both.receive_ns)]
    frames = fuse({"j": both}, "name: r\nchannels:\n  j: {kind: joints, topic: /j}")[4:110]
    for frame in frames:
        (arm_value, finger_value), now = frame.channels["j"].value, (frame.time_ns - T0) / S
        assert frame.missing == []
        assert arm_value == pytest.approx(now, abs=0.002)
        assert finger_value == pytest.approx(now, abs=0.05)


def test_orientations_take_the_short_way():
    columns = [f"orientation.{axis}" for axis in "xyzw"]
    turns = [[0, 0, 0, (-1) ** i] for i in range(100)]
    poses = Samples.at(T0 + 7 * MS * np.arange(100), turns, columns)
    frames = fuse({"p": poses}, "name: r\nchannels:\n  p: {kind: pose, topic: /p}")[:15]
    assert [abs(frame.channels["p"].value[3]) for frame in frames] == pytest.approx([1] * 15)


@settings(max_examples=25)
@given(tick_ms=st.integers(1, 4000), seed=st.integers(0, 1000), grid=st.booleans())
def test_block_size_never_changes_a_frame(tick_ms, seed, grid):
    random, channels = np.random.default_rng(seed), {}
    for name, samples in streams(3).items():
        start = random.uniform(0, 3)
        samples = without(samples, start, start + random.exponential(0.5))
        stalls = random.exponential(300 * MS, len(samples)) * (random.random(len(samples)) < 0.003)
        received = np.maximum.accumulate(samples.receive_ns + stalls.astype(np.int64))
        times = samples.time_ns + random.integers(-MS, MS, len(samples))
        times -= 50 * S * (seed % 3 == 0) * (samples.time_ns > T0 + 2 * S)
        channels[name] = replace(samples, receive_ns=received, time_ns=times)
    rig = RIG + "sync: {rate_hz: 25}" * grid
    assert contents(fuse(channels, rig, tick_ms)) == contents(fuse(channels, rig, 7))
