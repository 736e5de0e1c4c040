"""A pinhole camera that paints the scene without OpenGL."""

from collections import defaultdict
from typing import Any

import numpy as np
from PIL import Image

from contact_rig.samples import Floats
from contact_rig_bringup.sim.backdrop import backdrop
from contact_rig_bringup.sim.painter import Box, Colour, Painter, Singles
from contact_rig_bringup.sim.solids import Solids
from contact_rig_bringup.sim.trace import Trace
from contact_rig_bringup.sim.world import load_mujoco

SIZE = (320, 240)
_LIGHT = np.array([0.45, -0.25, 0.86])
_OPTICAL = np.array([1.0, -1.0, -1.0])  # MuJoCo's cameras look along -z, with y up.
_NEAR = 0.005
_MOTIONLESS = 2e-6  # rad or m: less than a hundredth of a pixel
_OVERLAP = 0.15  # pixels added around each face, which closes the seams between faces
_Face = tuple[Singles, Box, Colour]


class Camera:
    """One of the model's cameras. Its frame has x to the right, y down and z ahead."""

    size = SIZE

    def __init__(self, name: str, fovy_degrees: float) -> None:
        self._name, self._mujoco = name, load_mujoco()
        focal = SIZE[1] / 2 / np.tan(np.radians(fovy_degrees) / 2)
        centre = (np.array(SIZE) - 1) / 2
        self.matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1]])
        self._model: Any = None
        self._data: Any = None
        self._latest: Image.Image | None = None
        self._still: Image.Image | None = None

    def picture(self, trace: Trace, time: float) -> Image.Image:
        """What the camera sees at ``time`` seconds."""
        if trace.model is not self._model:
            self._adopt(trace.model)
        qpos = trace.at(np.array([time]), "qpos")[0]
        if self._latest is None or np.abs(qpos - self._data.qpos).max() > _MOTIONLESS:
            self._latest = self._paint(*self._pose(qpos))
        return self._latest

    def _paint(self, eye: Floats, axes: Floats) -> Image.Image:
        geoms = self._solids.geoms
        centres = (self._data.geom_xpos[geoms] - eye) @ axes
        frames = axes.T @ self._data.geom_xmat[geoms].reshape(-1, 3, 3)
        if self._still is None or self._moves:
            self._still = backdrop(self.matrix, eye, axes, SIZE, 2 if self._moves else 1)
        painter = Painter(self._still.copy())
        faces = self._faces(centres, frames, _LIGHT @ axes)
        for index in self._solids.back_to_front(centres, frames):
            if index in self._solids.rods:
                self._rod(painter, index, centres[index], frames[index, :, 2])
            for face in faces[index]:
                painter.polygon(*face)
        return painter.image

    def _pose(self, qpos: Floats) -> tuple[Floats, Floats]:
        """Move the model to ``qpos``. Return the camera's position and axes."""
        self._data.qpos[:] = qpos
        self._mujoco.mj_kinematics(self._model, self._data)
        self._mujoco.mj_camlight(self._model, self._data)
        return self._camera.xpos, self._camera.xmat.reshape(3, 3) * _OPTICAL

    def _adopt(self, model: Any) -> None:
        self._model, self._data, self._latest = model, self._mujoco.MjData(model), None
        self._camera = self._data.camera(self._name)
        mount = int(model.camera(self._name).bodyid[0])
        self._moves = mount > 0
        behind = (model.geom_bodyid > 0) & (model.geom_bodyid <= mount)
        self._solids = Solids(model, ~behind)

    def _faces(self, centres: Floats, frames: Floats, light: Floats) -> dict[int, list[_Face]]:
        """The visible faces of each geom. Edges are homogeneous lines, so none needs clipping."""
        solids = self._solids
        turn = frames[solids.owner].transpose(0, 2, 1)
        corners = solids.corners @ turn + centres[solids.owner, None]
        normals = (solids.normals[:, None] @ turn)[:, 0]
        facing = (normals * corners[:, 0]).sum(axis=1) < -1e-6
        shown = np.flatnonzero(facing & (corners[:, :, 2].max(axis=1) > _NEAR))
        points, owners = corners[shown] @ self.matrix.T, solids.owner[shown]
        edges = np.cross(np.roll(points, -1, axis=1), points)
        edges /= np.hypot(edges[..., :1], edges[..., 1:2]) + 1e-12
        edges = (255 * (edges + np.array([0, 0, 0.5 + _OVERLAP]))).astype(np.float32)
        pixels = points[..., :2] / np.maximum(points[..., 2:], 1e-6)
        boxes = _boxes(pixels.min(axis=1), pixels.max(axis=1))
        colours = solids.colours[owners] * (0.68 + 0.32 * normals[shown] @ light)[:, None]
        faces = defaultdict(list)
        for row, (face, owner, box, colour) in enumerate(
            zip(shown, owners.tolist(), boxes, colours.astype(int).tolist(), strict=True)
        ):
            if box:
                faces[owner].append((edges[row, : solids.sides[face]], box, tuple(colour)))
        return faces

    def _rod(self, painter: Painter, index: int, centre: Floats, axis: Floats) -> None:
        half, radius = self._solids.rods[index]
        ends = np.array([centre - half * axis, centre + half * axis]) @ self.matrix.T
        if ends[:, 2].min() < radius + _NEAR:
            return
        pixels, radii = ends[:, :2] / ends[:, 2:], self.matrix[0, 0] * radius / ends[:, 2:]
        low, high = (pixels - radii).min(axis=0), (pixels + radii).max(axis=0)
        if box := _boxes(low[None], high[None])[0]:
            lit = self._solids.colours[index].tolist()
            shade = tuple(int(0.45 * value) for value in lit)
            painter.capsule(np.hstack([pixels, radii]).tolist(), box, shade, tuple(map(int, lit)))


def _boxes(low: Floats, high: Floats) -> list[Box | None]:
    """The pixels that (N, 2) corners enclose, or None where that is off the image."""
    bounds = np.hstack([low, high + 2]).clip(0, SIZE * 2).astype(int).tolist()
    return [(x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None for x0, y0, x1, y1 in bounds]
