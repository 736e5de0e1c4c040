"""An object's surface: its zones, and how far points are from it.

trimesh's own proximity queries need rtree, which is not among the requirements.
"""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from contact_rig.errors import ConfigError
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject, Zone
from contact_rig.samples import Floats, Mask, Times
from contact_rig_data.hands.mesh_file import read_mesh, require_trimesh
from contact_rig_data.hands.skeleton import length

_EXTENT_M = (0.002, 5.0)
_CANDIDATES = 8
_CHUNK = 20_000
# Triangles are cut to this share of the object, so that the nearest centres find the nearest one.
_PIECE = 0.04


class Nearest(NamedTuple):
    """For N points: the nearest point of the surface, its outward normal, and the distance.

    The distance is negative behind the surface.
    """

    points: Floats
    normals: Floats
    distance: Floats


class Shape:
    """A triangle mesh in metres, in the object's own frame.

    Attributes:
        zones: For each named zone, (V,) which vertices belong to it.
    """

    def __init__(self, vertices: Floats, faces: Times, zones: dict[str, Mask]) -> None:
        self.vertices, self.zones = vertices, zones
        corners = vertices[faces] - vertices.mean(axis=0)
        inside_out = np.linalg.det(corners).sum() < 0
        self.faces = faces[:, ::-1] if inside_out else faces
        self._mesh = require_trimesh().Trimesh(vertices, self.faces, process=False)

    @classmethod
    def load(cls, name: str, item: RigObject) -> "Shape":
        """The shape of the rig's object ``name``."""
        vertices, faces = read_mesh(Path(item.mesh or ""))
        extent = float(np.ptp(vertices, axis=0).max()) * METRES_PER_UNIT[item.unit]
        if not _EXTENT_M[0] <= extent <= _EXTENT_M[1]:
            raise ConfigError(
                f"The mesh of '{name}' is {extent:.3g} m across when read in {item.unit}. "
                f"Set objects.{name}.unit to one of {', '.join(METRES_PER_UNIT)}."
            )
        zones = {key: _members(f"{name}.zones.{key}", z, vertices) for key, z in item.zones.items()}
        return cls(vertices * METRES_PER_UNIT[item.unit], faces, zones)

    @cached_property
    def tree(self) -> Any:
        """A k-d tree of the vertices."""
        return cKDTree(self.vertices)

    @cached_property
    def normals(self) -> Floats:
        """(V, 3) outward normals."""
        return np.array(self._mesh.vertex_normals)

    @cached_property
    def centre(self) -> Floats:
        """The centre of mass at even density, or of the surface if that is not closed."""
        return np.array(self._mesh.center_mass if self._mesh.is_volume else self._mesh.centroid)

    @property
    def area_m2(self) -> float:
        """The surface's area."""
        return float(self._mesh.area)

    @cached_property
    def spacing_m(self) -> float:
        """The edge length that nine tenths of the surface keep within."""
        longest = length(self._mesh.triangles - np.roll(self._mesh.triangles, 1, axis=1)).max(1)
        order = np.argsort(longest)
        covered = np.cumsum(self._mesh.area_faces[order])
        return float(longest[order][np.searchsorted(covered, 0.9 * covered[-1])])

    def refined(self, edge_m: float) -> tuple[Floats, Times]:
        """Vertices and triangles of the same surface, with no edge longer than ``edge_m``."""
        cut = require_trimesh().remesh.subdivide_to_size(self.vertices, self.faces, edge_m, 20)
        mesh = require_trimesh().Trimesh(*cut)
        return np.array(mesh.vertices), np.array(mesh.faces, np.int64)

    def is_near(self, points: Floats, reach_m: float) -> Mask:
        """Which (..., 3) points lie within ``reach_m`` of the bounding box."""
        low, high = self._mesh.bounds
        return np.asarray(((points >= low - reach_m) & (points <= high + reach_m)).all(axis=-1))

    def nearest(self, points: Floats) -> Nearest:
        """The surface as seen from (N, 3) finite points."""
        chunks = np.split(points, range(_CHUNK, len(points), _CHUNK))
        return Nearest(*map(np.concatenate, zip(*map(self._nearest, chunks), strict=True)))

    def encloses(self, point: Floats) -> bool:
        """By the winding number, which small holes and stray triangles do not upset."""
        a, b, c = np.moveaxis(self._mesh.triangles - point, 1, 0)
        la, lb, lc = length(a), length(b), length(c)
        below = la * lb * lc + (a * b).sum(1) * lc + (b * c).sum(1) * la + (c * a).sum(1) * lb
        return bool(abs(np.arctan2((a * np.cross(b, c)).sum(1), below).sum()) > np.pi)

    @cached_property
    def _pieces(self) -> tuple[Floats, Floats, Any]:
        vertices, faces = self.refined(_PIECE * float(np.ptp(self.vertices, axis=0).max()))
        normals, valid = require_trimesh().triangles.normals(vertices[faces])
        triangles = vertices[faces][valid]
        return triangles, normals, cKDTree(triangles.mean(axis=1))

    def _nearest(self, points: Floats) -> Nearest:
        if not len(points):
            return Nearest(points, points, points[:, 0])
        triangles, normals, tree = self._pieces
        near = tree.query(points, _CANDIDATES)[1]
        each = np.repeat(points, _CANDIDATES, axis=0)
        # In millimetres, since trimesh takes products of small lengths for zero.
        feet = require_trimesh().triangles.closest_point(1e3 * triangles[near.ravel()], 1e3 * each)
        away = (each - feet / 1e3).reshape(len(points), _CANDIDATES, 3)
        distance, height = length(away), (away * normals[near]).sum(axis=-1)
        # Triangles that meet at the nearest edge tie. The one that faces the point tells its side.
        best = np.arange(len(points)), np.argmin(distance - 1e-6 * np.abs(height), axis=1)
        signed = np.copysign(distance[best], height[best])
        return Nearest(points - away[best], normals[near[best]], signed)


def _members(key: str, zone: Zone, vertices: Floats) -> Mask:
    if zone.box:
        low, high = np.sort(zone.box, axis=0)
        inside = ((vertices >= low) & (vertices <= high)).all(axis=1)
    elif zone.sphere:
        inside = length(vertices - zone.sphere[:3]) <= zone.sphere[3]
    elif (last := max(zone.vertices or ())) >= len(vertices):
        raise ConfigError(f"objects.{key} names vertex {last}, but the mesh has {len(vertices)}.")
    else:
        inside = np.isin(np.arange(len(vertices)), zone.vertices or ())
    if not inside.any():
        raise ConfigError(f"objects.{key} holds no vertex. It is in the mesh's frame and unit.")
    return np.asarray(inside)
