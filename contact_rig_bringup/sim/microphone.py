"""The sound of contact: a click at each impact, and scraping while something slides."""

import numpy as np

from contact_rig.samples import Floats
from contact_rig_bringup.sim.scene import STEP_S
from contact_rig_bringup.sim.seeds import Random
from contact_rig_bringup.sim.trace import Trace

SAMPLE_RATE = 16_000
BLOCK_FRAMES = 160
_DECAY_S = 0.003
_FIXTURE_HZ = 3100.0
# Full scale per newton of an impact's first step. Pads on an object are quiet.
_LOUDNESS = {
    "support": 0.02, "left_tip": 0.02, "right_tip": 0.02, "left_face": 0.01, "right_face": 0.01,
}  # fmt: skip


def sound(trace: Trace, starts: Floats, random: Random) -> Floats:
    """(N, ``BLOCK_FRAMES``) samples of the blocks that begin at (N,) times."""
    times = (starts[:, None] + np.arange(BLOCK_FRAMES) / SAMPLE_RATE).ravel()
    wave = _clicks(trace, times)
    if trace.item and trace.signals["sliding"].any():
        speed = trace.at(times, "sliding").mean(axis=1)
        level = (0.05 + trace.item.material.roughness) * np.sqrt(np.abs(speed))
        wave += level * random.standard_normal(len(times))
    return np.tanh(wave).reshape(len(starts), BLOCK_FRAMES)


def _clicks(trace: Trace, times: Floats) -> Floats:
    wave = np.zeros(len(times))
    pitch = trace.item.material.ring_hz if trace.item else _FIXTURE_HZ
    for name, loudness in _LOUDNESS.items():
        force = np.linalg.norm(trace.signals[name], axis=1)
        for row in np.flatnonzero((force[:-1] == 0) & (force[1:] > 0)):
            age = np.maximum(times - (trace.first + row + 0.5) * STEP_S, 0)
            ring = np.sin(2 * np.pi * pitch * age) + 0.5 * np.sin(2 * np.pi * 1.47 * pitch * age)
            wave += loudness * force[row + 1] * ring * np.exp(-age / _DECAY_S)
    return wave
