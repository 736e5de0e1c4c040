"""A bag whose every sample follows from its time, and what its frames therefore have to hold."""

import numpy as np
from builders import MS, T0, WRENCH, image, joints, wrench, write_bag

from contact_rig import topics
from contact_rig.episodes import encode_episode_mark
from contact_rig.messages.types import encode, header
from contact_rig.rig import message_types

FPS, PERIOD_NS, LATENCY_NS = 20, 50 * MS, 3 * MS
EPISODE_NS, GAP_NS = 500 * MS, (210 * MS, 330 * MS)
OUTCOMES = "success", "failure", "", "success"
TASK = "wipe the café table"
CHANNELS = {
    "wrist": "kind: wrench, latency_ms: 3",
    "tip": "kind: tactile",
    "mic": "kind: audio",
    "arm": "kind: joints, joints: [shoulder, elbow]",
    "goal": "kind: joint_command, of: arm",
    "grip": "kind: gripper",
    "scene": "kind: camera",
    "wide": "kind: camera",
    "gel": "kind: tactile_image",
    "near": "kind: depth",
    "far": "kind: depth",
}


def seconds(time_ns):
    return (np.asarray(time_ns) - T0)[..., None] / 1e9


def forces(time_ns):
    return np.sin(seconds(time_ns) * [37, 91, 211, 401, 13, 7]) * [1, 2, 30, 0.1, 0.2, 0.3]


def taxels(time_ns):
    return (1 + seconds(time_ns) * [1, 2, 3, 4]).astype(np.float32)


def sound(time_ns):
    return np.sin(2000 * seconds(time_ns)).astype(np.float32)


def angles(time_ns):
    return seconds(time_ns) * [0.5, -2] + [0.1, 3]


def goals(time_ns):
    return angles(time_ns) + 0.25


def actions(times):
    """Of one episode's frames: the goal last sent, and the gripper's next position."""
    last_sent = times - (times - T0) % (8 * MS)
    next_times = np.append(times[1:], times[-1])
    return np.hstack([goals(last_sent), seconds(next_times) / 100])


def picture(name, time_ns):
    """(height, width, planes), different in every frame."""
    frame = int(time_ns - T0) // PERIOD_NS
    noise = np.random.default_rng([frame, len(name)])
    if name == "wide":
        y, x = np.mgrid[:240, :288]
        return np.dstack([y, x // 2, np.full_like(x, frame * 37 % 256)]).astype(np.uint8)
    if name == "near":
        return noise.integers(0, 65536, (6, 8, 1), np.uint16)
    if name == "far":
        return np.where(np.eye(6, 8)[..., None], np.nan, noise.random((6, 8, 1))).astype(np.float32)
    return noise.integers(0, 256, (24, 32, 3), np.uint8)


def every(step_ms, start_ns, stop_ns):
    """The times of a channel's samples from ``start_ns`` to ``stop_ns`` inclusive."""
    step = round(step_ms * MS)
    return np.arange(start_ns + (T0 - start_ns) % step, stop_ns + 1, step)


def wrist_times(start_ns, stop_ns):
    """1 kHz, with a gap in the first episode."""
    times = every(1, start_ns, stop_ns)
    return times[(times < T0 + GAP_NS[0]) | (times > T0 + GAP_NS[1])]


def span(episode):
    start_ns = T0 + 100 * MS + episode * (EPISODE_NS + 100 * MS)
    return start_ns, start_ns + EPISODE_NS


def _image(name, encoding):
    def message(t):
        pixels = picture(name, t)
        stored = pixels[..., ::-1] if encoding == "bgr8" else pixels
        return image(t, encoding, *pixels.shape[:2], stored.tobytes())

    return message_types.IMAGE, 50, message


def _tactile(t):
    shear = dict.fromkeys(("shear_x", "shear_y"), np.empty(0, np.float32))
    pad = {"rows": 2, "columns": 2, "normal": taxels(t), "unit": "N"}
    return encode(message_types.TACTILE_ARRAY, header=header(t), **pad, **shear)


def _audio(t):
    samples = sound(every(0.125, t, t + 10 * MS - 1)).ravel()
    return encode(
        message_types.AUDIO_BLOCK, header=header(t), sample_rate=8000, channels=1, samples=samples
    )


_STREAMS = {
    "mic": (message_types.AUDIO_BLOCK, 10, _audio),
    "wrist": (WRENCH, 1, lambda t: wrench(t + LATENCY_NS, forces(t))),
    "tip": (message_types.TACTILE_ARRAY, 4, _tactile),
    "arm": (
        message_types.JOINT_STATE,
        8,
        lambda t: joints(t, ["elbow", "shoulder"], angles(t)[::-1]),
    ),
    "goal": (
        message_types.JOINT_STATE,
        8,
        lambda t: joints(t, ["elbow", "shoulder"], goals(t)[::-1]),
    ),
    "grip": (message_types.JOINT_STATE, 8, lambda t: joints(t, ["finger"], seconds(t) / 100)),
    "scene": _image("scene", "bgr8"),
    "wide": _image("wide", "rgb8"),
    "gel": _image("gel", "rgb8"),
    "near": _image("near", "16UC1"),
    "far": _image("far", "32FC1"),
}


def known_bag(folder, names=tuple(CHANNELS), episodes=range(4)):
    """Write it into ``folder``, and return the words that export it."""
    first_ns, last_ns = span(episodes[0])[0] - 100 * MS, span(episodes[-1])[1] + 100 * MS
    streams, marks = {}, []
    for name in names:
        msgtype, step_ms, message = _STREAMS[name]
        times = (
            wrist_times(first_ns, last_ns) if step_ms == 1 else every(step_ms, first_ns, last_ns)
        )
        streams[f"/{name}"] = msgtype, [(t + 4 * MS, message(t)) for t in times.tolist()]
    for i in episodes:
        for action, t in zip(("start", "end"), span(i), strict=True):
            marks.append(
                (t, encode_episode_mark(action, i, t, TASK, OUTCOMES[i % 4] * (action == "end")))
            )
    folder.mkdir(parents=True)
    write_bag(folder / "bag", streams | {topics.EPISODES.name: (topics.EPISODES.msgtype, marks)})
    lines = "".join(f"  {name}: {{topic: /{name}, {CHANNELS[name]}}}\n" for name in names)
    (folder / "rig.yaml").write_text(f"name: known\nchannels:\n{lines}")
    options = "--fps", FPS, "--jobs", 1, "--keep-faulty"  # The first episode has a gap.
    return "export", folder / "bag", "--rig", folder / "rig.yaml", *options


def episode_of(time_ns):
    return int(time_ns[0] - T0) // (EPISODE_NS + 100 * MS)


def check_force(frames):
    """``frames`` is one episode by key, without the name of the observations' group."""
    times, bounds = frames["time_ns"], span(episode_of(frames["time_ns"]))
    assert times.dtype == np.int64 and times.tolist() == every(50, *bounds)[:-1].tolist()
    valid = np.isin(times, wrist_times(*bounds))
    assert frames["valid_wrist"].tolist() == valid.tolist()
    assert np.array_equal(frames["wrist"][valid], forces(times[valid]).astype(np.float32))
    assert (frames["age_s_wrist"][~valid] > 0.04).all()
    check_windows(frames, "wrist", wrist_times(*bounds), forces)


def check_windows(frames, name, sent, signal):
    filled = frames[f"window_valid_{name}"]
    assert filled.sum(axis=1).tolist() == frames[f"window_count_{name}"].tolist()
    assert frames[f"window_time_ns_{name}"][filled].tolist() == sent.tolist()
    assert np.array_equal(frames[f"{name}_window"][filled], signal(sent).astype(np.float32))


def check_everything(frames, action):
    check_force(frames)
    times = frames["time_ns"]
    check_windows(frames, "tip", every(4, *span(episode_of(times))), taxels)
    check_windows(frames, "mic", every(0.125, *span(episode_of(times))), sound)
    loads = np.hstack([frames["wrist"], taxels(times).sum(axis=1, keepdims=True)])
    np.testing.assert_allclose(frames["state"][:, :2], angles(times), atol=1e-6)
    np.testing.assert_allclose(frames["state"][:, 2:3], seconds(times) / 100, atol=1e-6)
    zeros = loads - frames["state"][:, 3:]
    np.testing.assert_allclose(zeros, np.tile(zeros[0], (len(times), 1)), atol=1e-5)
    np.testing.assert_array_equal(frames["environment_state"][:, -7:], frames["state"][:, 3:])
    np.testing.assert_allclose(frames[action], actions(times), atol=1e-6)
    np.testing.assert_allclose(frames["tip"], taxels(times), rtol=1e-6)
    for name in ("scene", "gel", "near", "far"):
        wanted = np.stack([picture(name, t) for t in times])
        assert frames[name].dtype == wanted.dtype
        np.testing.assert_array_equal(frames[name], wanted)
    assert frames["label_events"].shape == (len(times), 4)


def mean_state(state, is_wrist_valid, parts):
    """The mean of each column of the state, without the wrench's masked frames.

    LeRobot pools the means of a dataset's ``parts``, given for each frame, by their lengths.
    """
    filled = state.copy()
    for part in set(parts.tolist()):
        rows = parts == part
        filled[rows, 3:9] = state[rows & is_wrist_valid.ravel(), 3:9].mean(axis=0)
    return filled.mean(axis=0)
