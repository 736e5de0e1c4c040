"""Pictures are geometrically true, finer than a pixel."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from contact_rig_bringup.sim import ChannelFaults, SimSettings
from contact_rig_bringup.sim.cameras import (
    HEADROOM_LEVELS,
    GelCamera,
    NoisyJpegEncoder,
    PinholeCamera,
)
from contact_rig_bringup.sim.episodes import EpisodeRunner
from contact_rig_bringup.sim.footprint import PadFootprint
from contact_rig_bringup.sim.physics import StateTrace, load_mujoco
from contact_rig_bringup.sim.scene import FIELDS_OF_VIEW_DEG


@pytest.fixture(scope="module")
def traces():
    settings = SimSettings(scenario="slip", material="rubber", shape="sphere", episodes=1)
    return [part for part in EpisodeRunner(settings).run() if isinstance(part, StateTrace)]


def now(trace):
    return trace.last_step / 1000


def with_item_at(trace, position):
    qpos = trace.signals["qpos"].copy()
    qpos[:, 8:11] = position
    return replace(trace, signals={**trace.signals, "qpos": qpos})


def centroid(weights):
    rows, columns = np.indices(weights.shape)
    return np.array([(columns * weights).sum(), (rows * weights).sum()]) / weights.sum()


@pytest.mark.parametrize(("name", "depth"), [("scene", 0.3), ("hand", 0.19)])
def test_a_ball_appears_where_the_intrinsics_project_it(traces, name, depth):
    mujoco, trace, camera = load_mujoco(), traces[2], PinholeCamera(name)
    data = mujoco.MjData(trace.model)
    data.qpos[:] = trace.signals["qpos"][-1]
    mujoco.mj_forward(trace.model, data)
    eye, axes = data.camera(name).xpos, data.camera(name).xmat.reshape(3, 3) * [1, -1, -1]
    point = np.array([0.008, -0.006, depth])
    pixels = np.asarray(camera.picture(with_item_at(trace, eye + axes @ point), now(trace)), float)
    blue = pixels[..., 2] > 2 * pixels[..., 0]
    np.testing.assert_allclose(centroid(blue), (camera.matrix @ point)[:2] / depth, atol=0.3)
    radius = camera.matrix[0, 0] * np.tan(np.arcsin(trace.item.radius_m / depth))
    assert np.sqrt(blue.sum() / np.pi) == pytest.approx(radius, abs=1)


@pytest.mark.parametrize("name", FIELDS_OF_VIEW_DEG)
def test_the_picture_changes_in_proportion_to_motion_below_a_pixel(traces, name):
    camera, trace = PinholeCamera(name), traces[2]
    pictures = []
    for turn in (0, 3e-4, 6e-4):
        qpos = trace.signals["qpos"].copy()
        qpos[:, 1] += turn
        moved = replace(trace, signals={"qpos": qpos})
        pictures.append(np.asarray(camera.picture(moved, now(trace)), float))
    half, whole = pictures[1] - pictures[0], pictures[2] - pictures[0]
    assert (half * whole).sum() / (whole * whole).sum() == pytest.approx(0.5, abs=0.05)


def test_pictures_leave_headroom_for_noise(traces):
    for view in (GelCamera(), *map(PinholeCamera, FIELDS_OF_VIEW_DEG)):
        for trace in traces[::12]:
            pixels = np.asarray(view.picture(trace, now(trace)))
            assert HEADROOM_LEVELS <= pixels.min() <= pixels.max() <= 255 - HEADROOM_LEVELS


@pytest.mark.parametrize("noise", [2.0, 20.0])
def test_noise_never_wraps_around(noise):
    encoder = NoisyJpegEncoder(
        (64, 64), ChannelFaults(noise, 0, 0, 0, 0, 0), np.random.default_rng(0)
    )
    picture = encoder.encode(Image.new("RGB", (64, 64), (255 - HEADROOM_LEVELS,) * 3))
    pixels = np.asarray(Image.open(io.BytesIO(picture)))
    assert pixels.min() > 140
    assert 0.2 * noise < pixels.std() < 1.1 * noise


def test_gel_markers_follow_shear(traces):
    gel, trace = GelCamera(), max(traces, key=lambda trace: trace.signals["left_load"][-1, 1])
    unloaded = replace(trace, signals={**trace.signals, "left_load": np.zeros((80, 3))})
    pictures = (np.asarray(gel.picture(state, now(trace)))[..., 2] for state in (unloaded, trace))
    before, after = (centroid(np.maximum(70.0 - picture, 0)) for picture in pictures)
    assert after[1] - before[1] > 0.3


def test_the_footprint_sums_to_the_force_and_follows_a_sliding_ball(traces):
    footprint, centres = PadFootprint("left", 8), []
    for trace in traces:
        pressed = np.linalg.norm(trace.signals["left_face"][-1])
        forces = footprint.forces(trace, np.array([now(trace)]))[0]
        expected = [pressed, *trace.signals["left_load"][-1, :2]]
        np.testing.assert_allclose(forces.sum(axis=1), expected, atol=1e-6)
        if pressed > 3:
            centres.append(centroid(forces[0].reshape(8, 8))[1])
    assert max(centres) - centres[0] > 1
