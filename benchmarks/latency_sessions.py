"""Seeded simulated sessions for the latency benchmarks, kept in a folder between runs."""

import pickle
import shutil
from functools import partial
from pathlib import Path

import numpy as np

from contact_rig.rig import Rig
from contact_rig_bringup.sim import Faults, SimSettings, write_session
from contact_rig_bringup.sim.channels import CHANNELS
from contact_rig_bringup.sim.settings import HANDLING_SCENARIOS
from contact_rig_data.recording import Recording
from contact_rig_sync.latency.excerpt import Excerpt, take_excerpt

_settings = partial(SimSettings, audio=True, optical=True, external_torque=True)


def tap_settings(seed: int) -> SimSettings:
    """Return settings for twelve taps, with undeclared latencies from 0 to 250 ms."""
    latencies = np.random.default_rng(seed).uniform(0, 250, len(CHANNELS)).tolist()
    faults = {name: Faults(latency_ms=ms) for name, ms in zip(CHANNELS, latencies, strict=True)}
    return _settings(seed, 1, "taps", faults=faults, declare_latency=False)


def work_settings(seed: int) -> SimSettings:
    """Return settings for three episodes of handling objects, with the true latencies declared."""
    scenarios = np.random.default_rng(seed).permutation(HANDLING_SCENARIOS)[:3].tolist()
    return _settings(seed, 3, scenarios)


def session(folder: Path, settings: SimSettings) -> tuple[Rig, Excerpt]:
    """Return a simulated session's rig and excerpt. Both are made once, and kept on the disk."""
    if not folder.exists():
        draft = folder.with_suffix(".partial")
        shutil.rmtree(draft, ignore_errors=True)
        write_session(draft, settings)
        draft.rename(folder)
    recording = Recording(folder)
    excerpt_file = folder.with_suffix(".pickle")
    if not excerpt_file.exists():
        excerpt_file.write_bytes(pickle.dumps(take_excerpt(recording.rig, recording.blocks())))
    return recording.rig, pickle.loads(excerpt_file.read_bytes())
