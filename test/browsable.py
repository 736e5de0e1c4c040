"""A bag whose every value tells its own time, for the tests of Review and of its data source."""

import numpy as np
from builders import MS, T0, WRENCH, image, joints, wrench, write_bag

from contact_rig.messages.types import encode, header
from contact_rig.rig import message_types, parse_rig
from contact_rig_data.recording import Recording

RIG = """name: bench
channels:
  wrist: {kind: wrench, topic: /wrench, latency_ms: 3}
  pad: {kind: tactile, topic: /pad, clock: device}
  arm: {kind: joints, topic: /arm}
  command: {kind: joint_command, topic: /command, of: arm}
  scene: {kind: camera, topic: /scene, latency_ms: 1500}
  mic: {kind: audio, topic: /mic}
"""
SECONDS, FRAME_MS, SPIKE_MS = 65, 50, 33_335
# Within a second, across the seam of two stretches of the overview, and over a whole stretch.
WRIST_GAPS_MS, PAD_GAP_MS, LOST_FRAMES_MS = (
    [(7000, 7100), (19_900, 20_200)],
    (15_000, 45_000),
    (9000, 9500),
)


def _ticks(step_ms, *gaps):
    times = range(0, SECONDS * 1000, step_ms)
    return [(ms, T0 + ms * MS) for ms in times if not any(a < ms < b for a, b in gaps)]


def _pad(ms, time_ns):
    taxels = np.array([0, 0, 0, ms / 1e4], "<f4").tobytes()
    return image(time_ns - 5000 * MS + ms * 100, "32FC1", 2, 2, taxels)


def _sound(ms, time_ns):
    samples = np.zeros(100, np.float32)
    samples[35] = ms == SPIKE_MS - 35
    fields = {"sample_rate": 1000, "channels": 1, "samples": samples}
    return encode(message_types.AUDIO_BLOCK, header=header(time_ns), **fields)


def write(path):
    """Force x is the time in seconds, with one spike in z. A frame's grey is its number."""
    force = [
        (t + 4 * MS, wrench(t + 3 * MS, (ms / 1000, 0, 90 * (ms == SPIKE_MS), 0, 0, 0)))
        for ms, t in _ticks(5, *WRIST_GAPS_MS)
    ]
    frames = [
        (t + 1510 * MS, image(t + 1500 * MS, "mono8", 6, 8, [ms // FRAME_MS % 256] * 48))
        for ms, t in _ticks(FRAME_MS, LOST_FRAMES_MS)
    ]

    def arm(lead_ms):
        rows = ((t, np.sin((ms + lead_ms) / 500) + np.arange(2)) for ms, t in _ticks(50))
        return message_types.JOINT_STATE, [(t, joints(t, ["a", "b"], q)) for t, q in rows]

    streams = {
        "/wrench": (WRENCH, force),
        "/pad": (message_types.IMAGE, [(t + MS, _pad(ms, t)) for ms, t in _ticks(20, PAD_GAP_MS)]),
        "/arm": arm(0),
        "/command": arm(100),
        "/scene": (message_types.IMAGE, frames),
        "/mic": (
            message_types.AUDIO_BLOCK,
            [(t + 100 * MS, _sound(ms, t)) for ms, t in _ticks(100)],
        ),
    }
    return write_bag(path, streams)


def open_bag(path):
    return Recording(path, parse_rig(RIG))
