"""The scenarios without an object: taps and free motion."""

import numpy as np

from contact_rig_bringup.sim.arm import PAD_HALF
from contact_rig_bringup.sim.motion import HOME, Hand, Moves, smooth
from contact_rig_bringup.sim.scene import STEP_S, Block
from contact_rig_bringup.sim.seeds import Random

ANVIL = Block(0.41, 0.0, (0.035, 0.035, 0.015))
_NEARLY_CLOSED = 0.001
_REACH = np.array([0.07, 0.13, 0.06, 0.7, 0.7, 1.0, 0.0])  # m and rad, along each of AXES
_CENTRE = np.array([0.35, 0.0, 0.17, 0.0, 0.0, 0.0, HOME["opening"]])
_CHUNK_STEPS = 250


def taps(hand: Hand, random: Random, count: int) -> Moves:
    """Strike the anvil with both fingertips, at constant speed and at irregular intervals."""
    touch = 2 * ANVIL.half[2] + PAD_HALF
    yield hand.move(0.9, x=ANVIL.x, y=ANVIL.y, z=touch + 0.03, yaw=0.0, opening=_NEARLY_CLOSED)
    for _ in range(count):
        yield hand.wait(random.uniform(0.05, 0.45))
        yield hand.strike(touch - 0.0015, random.uniform(0.08, 0.12), braking=0.001)
        yield hand.wait(random.uniform(0.12, 0.25))
        yield hand.move(random.uniform(0.3, 0.4), z=touch + random.uniform(0.025, 0.04))
    yield hand.move(0.6, **HOME)


def free_motion(hand: Hand, random: Random, duration: float) -> Moves:
    """Wander and turn through the air: three sinusoids per axis, faded in and out."""
    start, steps = hand.command, round(duration / STEP_S)
    hertz = random.uniform([0.06, 0.2, 0.5], [0.2, 0.4, 0.8], (len(start), 3))
    phases = random.uniform(0, 2 * np.pi, hertz.shape)
    for first in range(0, steps, _CHUNK_STEPS):
        times = (np.arange(first, min(first + _CHUNK_STEPS, steps)) + 1.0) * STEP_S
        waves = np.sin(2 * np.pi * hertz * times[:, None, None] + phases) @ [0.6, 0.3, 0.1]
        fade = smooth(np.clip(times / 1.5, 0, 1)) * smooth(np.clip((duration - times) / 1.5, 0, 1))
        yield hand.follow(start + fade[:, None] * (_CENTRE + _REACH * waves - start))
