"""Values, masks and windows."""

import numpy as np
import pytest
from builders import MS, T0, WRENCH, joints, wrench, write_bag
from hands_builders import GRASPED, Grasp
from signals import arm, camera, elapsed, force, shade, ticks

from contact_rig.messages.types import encode, header
from contact_rig.rig import message_types, parse_rig
from contact_rig_data.bags import Reader
from contact_rig_data.export.frames import episode, tracks
from contact_rig_data.recording import Recording
from contact_rig_sync.align import Aligner, Status


def without(times, start, end):
    return times[(elapsed(times) <= start) | (elapsed(times) >= end)]


def test_a_bag_without_marks_has_no_frame_beyond_its_last_sample(bag, export):
    """220 samples at 22 Hz end at 9.955 s, so a 300th frame at 9.967 s would be made up."""
    times = ticks(22, 10)
    found = export(bag(arm=arm(times)), "--fps", "30")
    frames = found["time_ns"]
    assert (len(times), len(frames)) == (220, 299) and found["valid.arm"].all()
    assert frames[0] == times[0] and 0 <= times[-1] - frames[-1] < 1000 * MS / 30


def test_frames_agree_with_the_live_aligner(bag, export):
    random = np.random.default_rng(1)

    def rough(rate_hz, jitter_ns, start):
        times = ticks(rate_hz, 4, start) + random.integers(-jitter_ns, jitter_ns, rate_hz * 4)
        return without(times[random.random(len(times)) > 0.04], start + 1.2, start + 1.3)

    def noise(t):
        values = np.random.default_rng(t).normal(size=6)
        return wrench(t, values * (np.nan if values[0] > 2 else 1))

    source = bag(
        wrist=(WRENCH, rough(500, 100_000, -0.5), noise),
        arm=arm(rough(100, 500_000, -0.2)),
        side=camera(without(ticks(15, 4, -0.31), 2, 2.1)),
        scene=camera(ticks(25, 3)),
    )
    kinds_of = {"scene": "camera", "side": "camera", "wrist": "wrench", "arm": "joints"}
    channels = {name: f"kind: {kind}, latency_ms: {len(name)}" for name, kind in kinds_of.items()}
    found = export(source, "--gaps", "nan", channels=channels)
    recording = Recording(source, parse_rig((source.parent / "rig.yaml").read_text()))
    aligner = Aligner(recording.rig, stand_in=False)
    for name, samples in recording.blocks():
        aligner.push(name, samples)
    frames = aligner.finish()
    rows = np.searchsorted(found["time_ns"], [frame.time_ns for frame in frames])
    assert len(frames) == 75 and found["time_ns"][rows].tolist() == [f.time_ns for f in frames]
    for name in ("wrist", "arm", "side"):
        valid = [frame.channels[name].status == Status.OK for frame in frames]
        assert found[f"valid.{name}"][rows].tolist() == valid and 0 < valid.count(False) < 20
    for name in ("wrist", "arm"):
        live = [frame.channels[name].value for frame in frames]
        np.testing.assert_allclose(found[f"observation.{name}"][rows], live, rtol=1e-6)
    offsets = [-frame.channels["side"].nearest.offset_ns / 1e9 for frame in frames]
    np.testing.assert_allclose(found["age_s.side"][rows], offsets, atol=1e-7)
    counts = [len(frame.channels["wrist"].sample_times_ns) for frame in frames]
    assert found["window_count.wrist"][rows][1:].tolist() == counts[1:]


def test_a_gap_is_masked_and_held_and_never_bridged(bag, export):
    source = bag(wrist=force(without(ticks(200, 3), 1, 2)), scene=camera(ticks(10, 3)))
    found, blank = export(source, "--keep-faulty"), export(source, "--keep-faulty", "--gaps", "nan")
    seconds = elapsed(found["time_ns"])
    inside = (seconds > 1) & (seconds < 2)
    assert found["valid.wrist"].tolist() == (~inside).tolist() and "wrist 9" in found.err
    np.testing.assert_allclose(found["observation.wrist"][:, 0], np.where(inside, 2, 1 + seconds))
    np.testing.assert_allclose(found["age_s.wrist"][inside], seconds[inside] - 1, atol=1e-6)
    assert np.isnan(blank["observation.wrist"]).any(axis=1).tolist() == inside.tolist()
    assert not found["window_count.wrist"][inside].any()


def test_a_channel_that_starts_late_is_masked_until_then(bag, export):
    found = export(
        bag(arm=arm(ticks(50, 3)), wrist=force(ticks(100, 1, 2))), "--fps", 10, "--keep-faulty"
    )
    assert found["valid.wrist"].tolist() == [False] * 20 + [True] * 10
    assert (found["observation.wrist"][:20, 0] == 3).all()


@pytest.mark.parametrize("frames", [1, 7])
def test_neither_chunks_nor_blocks_change_a_result(bag, export, monkeypatch, frames):
    slow = ticks(4, 2, 0.0003)
    both = np.sort(np.concatenate([ticks(100, 2), slow]))
    source = bag(
        wrist=force(without(ticks(333, 2), 0.4, 0.9), stamp=lambda t: t - t % 7 * MS),
        arm=arm(both, lambda t: ["f"] if t in slow else ["j1"]),
        scene=camera(ticks(12, 1.5, 0.3)),
    )
    whole, stretches = export(source, "--keep-faulty"), Reader.stretches

    def small(reader, topics=None, span=None):
        if span is None or span[1] - span[0] > 10**11:
            return stretches(reader, topics, span)
        starts = range(span[0], span[1] + 1, 30 * MS)
        return (s for t in starts for s in stretches(reader, topics, (t, t + 30 * MS - 1)))

    monkeypatch.setattr(episode, "frames_per_chunk", lambda _: frames)
    monkeypatch.setattr(Reader, "stretches", small)
    pieces = export(source, "--keep-faulty")
    for name in whole.features:
        np.testing.assert_array_equal(pieces[name], whole[name], name)


@pytest.mark.parametrize("fps", [1, 30, 977])
def test_every_sample_is_there_once_with_its_time(bag, export, fps):
    times = ticks(1000, 0.7)
    late = {times[300]: times[290] + 5, times[401]: times[400]}
    stamps = np.array([late.get(t, t) for t in times])
    found = export(bag(wrist=force(times, stamp=lambda t: late.get(t, t))), "--fps", fps)
    order, (kept_times, values) = np.argsort(stamps, kind="stable"), found.native("wrist")
    assert kept_times.tolist() == stamps[order].tolist()
    assert values[:, 0].tolist() == (1 + elapsed(times[order])).astype(np.float32).tolist()
    assert (found["window_time_ns.wrist"][:-1] <= found["time_ns"][:-1, None]).all()


def test_audio_keeps_its_order_where_blocks_overlap(bag, export):
    sound = np.random.default_rng(0).uniform(-1, 1, (50, 80, 2)).astype(np.float32)

    def block(t):
        i = round(elapsed(t) * 100)
        fields = {"sample_rate": 8000, "channels": 2, "samples": sound[i].ravel()}
        return encode(message_types.AUDIO_BLOCK, header=header(t + i % 2 * MS), **fields)

    found = export(bag(mic=(message_types.AUDIO_BLOCK, ticks(100, 0.5), block)))
    times, values = found.native("mic")
    assert values.tolist() == sound.reshape(-1, 2).tolist() and found["valid.mic"].all()
    assert times[79:81].tolist() == [T0 + 79 * 125_000, T0 + 11 * MS]


def test_saturated_samples_are_kept_and_masked(bag, export):
    channels = {"wrist": "kind: wrench, saturation: [1.505, 99, 99, 99, 99, 99]"}
    found = export(bag(wrist=force(ticks(100, 1))), "--fps", 10, "--keep-faulty", channels=channels)
    assert found["valid.wrist"].tolist() == [True] * 6 + [False] * 4
    assert (found["window_valid.wrist"].sum(), found["window_count.wrist"].sum()) == (51, 100)


@pytest.mark.parametrize(("steps", "encoding"), [(2, "binary"), (3, "continuous")])
def test_the_grippers_encoding_is_stated_and_a_binary_one_is_not_blended(
    bag, export, steps, encoding
):
    def message(t):
        return joints(t, ["finger"], [round(elapsed(t) * 10) % steps])

    stream = message_types.JOINT_STATE, ticks(10, 1), message
    channels = {"gripper": "kind: gripper", "arm": "kind: joints"}
    channels["wish"] = "kind: joint_command, of: gripper"
    found = export(bag(arm=arm(ticks(50, 1)), gripper=stream, wish=stream), channels=channels)
    assert found.named("action")["finger"].tolist() == (np.arange(30) // 3 % steps).tolist()
    assert found.json("contact_rig.json")["grippers"]["gripper"]["encoding"] == encoding
    assert found.features["observation.state"]["names"] == ["j1", "j2", "j3", "finger"]
    assert (set(found["observation.state"][:, 3]) == {0, 1}) == (encoding == "binary")


def test_frames_fall_on_the_cameras_images_at_its_measured_rate(bag, export):
    times = ticks(15, 1, 0.033)
    found = export(bag(wrist=force(ticks(100, 1)), scene=camera(times)))
    assert found.report["fps"] == 15 and found["time_ns"].tolist() == times.tolist()
    assert np.abs(found["observation.images.scene"][:, 0, 0, 0] - shade(times)).max() < 4


def test_a_clock_that_steps_back_stops_the_export(bag, export):
    source = bag(wrist=force(ticks(100, 4), stamp=lambda t: t - 10**9 * (elapsed(t) > 2)))
    found = export(source)
    assert found.status == 1 and "'wrist', clock_jump" in found.err


def test_stamps_far_from_receive_times_are_fine_if_all_channels_agree(tmp_path, export):
    times = ticks(100, 1)
    rows = [(int(t) + 10**15, force(times)[2](int(t))) for t in times]
    found = export(write_bag(tmp_path / "bag", {"/wrist": (WRENCH, rows)}))
    assert found.native("wrist")[0].tolist() == times.tolist()


def test_hands_keep_their_flags_and_their_mesh_and_are_marked_as_without_touch(tmp_path, export):
    grasp = Grasp()
    grasp.right[GRASPED, 4] = np.nan
    found = export(grasp.write(tmp_path / "human" / "session"), "--fps", 23)
    names, hand = found.features["observation.right"]["names"], found["observation.right"]
    assert set(hand[:, names.index("occluded.20")]) == set(found["observation.touch"].ravel())
    assert set(hand[:, names.index("occluded.20")]) == {0, 1}
    with_nan = export(tmp_path / "human" / "session", "--fps", 23, "--gaps", "nan")
    unseen = np.isnan(with_nan["observation.right"][:, names.index("x.4")])
    assert unseen.any() and not found["valid.right"][unseen].any()
    assert len(set(hand[unseen, names.index("x.4")])) == 1 and np.isfinite(hand).all()
    (recording,) = found.json("contact_rig.json")["recordings"].values()
    assert not recording["has_force_or_touch"] and "has no force or touch" in found.err
    assert "action" not in found.features and list(found.folder.glob("meshes/*/objects/*.obj"))


def test_a_low_frame_rate_does_not_pile_up_a_fast_cameras_images(bag, export, monkeypatch):
    features, held = tracks.ImageTrack.features, []

    def watched(self, frame_ns):
        held.append(len(frame_ns) * 50 // 5)  # The images in the time of one chunk.
        return features(self, frame_ns)

    monkeypatch.setattr(episode, "frames_per_chunk", lambda layout: 25)
    monkeypatch.setattr(tracks.ImageTrack, "features", watched)
    assert export(bag(scene=camera(ticks(50, 6))), "--fps", 5).report["frames"] == 30
    assert max(held) <= 60
