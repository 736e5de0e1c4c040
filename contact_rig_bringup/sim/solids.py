"""A model's geoms as faces and rods, and the order in which to paint them."""

from typing import Any

import numpy as np

from contact_rig.samples import Floats, Mask

_SPHERE, _CAPSULE, _CYLINDER, _BOX = 2, 3, 5, 6  # mjtGeom
CORNERS = 16


class Solids:
    """The G visible geoms of a model, with the F faces of its boxes and cylinders.

    Attributes:
        geoms: (G,) MuJoCo's ids.
        half: (G, 3) half sizes of each bounding box.
        rods: For spheres and capsules, by index: half length and radius.
        corners: (F, ``CORNERS``, 3) in the geom's frame, anticlockwise from outside, and repeated
            to fill the row.
        sides: (F,) the number of distinct corners.
        owner: (F,) the index of each face's geom.
    """

    def __init__(self, model: Any, chosen: Mask) -> None:
        shapes = np.isin(model.geom_type, (_SPHERE, _CAPSULE, _CYLINDER, _BOX))
        self.geoms = np.flatnonzero(chosen & shapes & (model.geom_group < 3))
        self.half = np.array(model.geom_aabb[self.geoms, 3:])
        self.colours = np.array(model.geom_rgba[self.geoms, :3]) * 255.0
        self.rods: dict[int, tuple[float, float]] = {}
        faces: list[tuple[int, Floats]] = []
        for index, (kind, half) in enumerate(
            zip(model.geom_type[self.geoms], self.half, strict=True)
        ):
            if kind in (_SPHERE, _CAPSULE):
                self.rods[index] = (half[2] - half[0], half[0])
            else:
                faces += [(index, face * half) for face in _PRISMS[kind]]
        self._links = np.flatnonzero(model.geom_type[self.geoms] == _CAPSULE).tolist()
        self.owner = np.array([index for index, _ in faces])
        self.sides = [len(face) for _, face in faces]
        self.corners = np.array([np.resize(face, (CORNERS, 3)) for _, face in faces])
        first, second, third = np.moveaxis(self.corners[:, :3], 1, 0)
        normals = np.cross(second - first, third - second)
        self.normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def back_to_front(self, centres: Floats, axes: Floats) -> list[int]:
        """The geoms' indices for (G, 3) centres and (G, 3, 3) axes in the camera's frame.

        Of two boxes that a face's plane separates, the one on the camera's side is painted later.
        Boxes that overlap count as separated where they overlap least.
        """
        offsets = (centres[None] - centres[:, None]) @ axes
        reach = (np.abs(axes.transpose(0, 2, 1)[:, None] @ axes) @ self.half[..., None])[..., 0]
        gaps = np.abs(offsets) - reach - self.half[:, None]
        eye = -(centres[:, None] @ axes)
        nearer = np.sign(offsets) * eye > self.half[:, None]
        widest = np.maximum(gaps.max(axis=2), gaps.max(axis=2).T)
        apart = gaps >= np.minimum(widest, 0)[..., None] - 1e-6
        # may_hide[i, j]: no separating plane has geom j on the camera's side of geom i.
        may_hide = ~((apart & nearer).any(axis=2) | (apart & ~nearer).any(axis=2).T)
        order = _sorted(may_hide & ~may_hide.T, np.linalg.norm(centres, axis=1))
        # The arm's links overlap at the joints. A fixed order among them keeps those from popping.
        links = iter(self._links)
        return [next(links) if index in self._links else index for index in order]


def _sorted(hides: Mask, distances: Floats) -> list[int]:
    """An order in which each geom follows those it hides. Distance settles ties and cycles."""
    rows, order, seen = hides.tolist(), [], set()
    far_first = np.argsort(-distances).tolist()

    def visit(index: int) -> None:
        seen.add(index)
        for other in far_first:
            if rows[index][other] and other not in seen:
                visit(other)
        order.append(index)

    for index in far_first:
        if index not in seen:
            visit(index)
    return order


def _prism(sides: int, radius: float) -> list[Floats]:
    """The faces of a regular prism along z, from -1 to 1."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    top = np.column_stack([radius * np.cos(angles), radius * np.sin(angles), np.ones(sides)])
    bottom = top * [1, 1, -1]
    walls = [np.array([top[i - 1], bottom[i - 1], bottom[i], top[i]]) for i in range(sides)]
    return [*walls, top, bottom[::-1]]


_PRISMS = {_BOX: _prism(4, np.sqrt(2)), _CYLINDER: _prism(CORNERS, 1.0)}
